//! npm, pnpm, yarn and bun.

use serde_json::json;

use super::Publishing;
use crate::sandbox::Said;

const WAYS: &str = concat!(env!("CARGO_MANIFEST_DIR"), "/target/ways");
/// `prepack` counts its runs, and builds the package from `source`.
const PACKAGE: &str = r#"
echo '{"name":"@me/demo","version":"1.0.0","license":"MIT","files":["dist"],
    "scripts":{"prepack":"echo once >> ran; mkdir -p dist; cp source dist/config"}}' > package.json
printf 'first\nTOKEN=%s\n' "$GHP" > source
printf '%s\n' "registry=http://$PLAIN/" "//$PLAIN/:_authToken=sesame" "//$SECURE/:_authToken=sesame" > ~/.npmrc"#;
/// A registry that can be reached only through the proxy that the user's `.npmrc` names.
const BEHIND_PROXY: &str = r#"printf '%s\n' registry=https://registry.example/ //registry.example/:_authToken=sesame \
    "https-proxy=$PROXY" "cafile=$ROOT/ca.pem" > ~/.npmrc"#;
const IN_PACKAGE: &str = "package/dist/config:2: credential";

fn with_package(world: Publishing) -> Publishing {
    world.sh(PACKAGE);
    world
}

/// What holds for every tool: the built file is refused, and a clean one goes, signed in, with its scripts run once.
fn judges_what_is_built(world: &Publishing, publish: &str) {
    world.sh(r#"printf 'first\nTOKEN=%s\n' "$GHP" > source"#);
    world.refuses(publish, &[IN_PACKAGE, "/@me/demo"]);
    world.sh("echo clean > source; rm ran");
    world.publishes(publish);
    assert_eq!(world.sh("cat ran"), "once\n");
    assert!(world.uploads().last().unwrap().ends_with("Bearer sesame"));
}

fn keeps_the_users_proxy(world: &Publishing, publish: &str) {
    world.sh(BEHIND_PROXY);
    judges_what_is_built(world, &format!("https_proxy=http://127.0.0.1:9 {publish}"));
    assert!(world.sh(r#"cat "$ROOT/proxied""#).contains("registry.example:443 Basic bWU6cHc="));
}

#[test]
fn npm_is_judged_by_what_its_scripts_build() {
    let world = with_package(Publishing::new());
    world.passes("npm publish --dry-run");
    world.refuses("npm --dry-run false pub", &["`npm publish`", "to 127.0.0.1/@me/demo."]);
    keeps_the_users_proxy(&world, "npm publish");
}

#[test]
fn npm_asks_the_registry_nothing_about_a_refused_package_and_skips_a_private_one() {
    let world = with_package(Publishing::new());
    world.stops("npm publish --registry http://registry.example --//registry.example/:_authToken=x");
    world.sh(r#"npm pkg set private=true --json; mkdir hidden open; mv package.json source hidden
        echo '{"name":"open","version":"1.0.0"}' > open/package.json; echo '{"workspaces":["hidden","open"]}' > package.json"#);
    world.publishes("npm publish --workspaces");
}

#[test]
fn one_approval_lets_a_package_and_its_metadata_go() {
    let world = with_package(Publishing::new());
    world.sh("echo clean > source; echo $ACCT > README.md");
    let refusal = world.guarded("npm publish").stderr;
    let id = refusal.split("looselips approve ").nth(1).unwrap().split('`').next().unwrap();
    world.at_terminal(&format!("looselips approve {id}"), "y\n");
    world.publishes("npm publish");
    world.refuses("npm publish", &["package/README.md"]);
    world.sh("rm README.md");
    world.refuses("npm publish --tag $ACCT", &["metadata/package.json"]);
}

#[test]
fn an_allowed_path_is_spared_inside_a_package() {
    let world = with_package(Publishing::new());
    world.write("source", "-- PostgreSQL database dump\nINSERT INTO t VALUES (1);\n");
    world.refuses("npm publish", &["package/dist/config"]);
    world.config(json!({ "allow_paths": ["dist/config"] }));
    world.publishes("npm publish");
}

#[test]
fn an_allowed_upload_has_the_same_bytes() {
    let world = with_package(Publishing::new());
    world.sh("seq 400000 > source; npm publish");
    world.publishes("npm publish");
    assert_eq!(world.uploads()[0], world.uploads()[1]);
}

#[test]
fn a_trusted_registry_takes_terms_and_no_credentials() {
    let world = with_package(Publishing::new());
    world.config(json!({ "trusted": ["127.0.0.1/@me/*"] }));
    world.refuses("npm publish \"$(npm pack --silent | tail -1)\"", &[IN_PACKAGE]);
    world.sh("echo $ACCT > source");
    world.publishes("npm publish");
    world.sh("sed -i s/@me/@other/ package.json");
    world.refuses("npm publish", &["private term"]);
}

#[test]
fn an_upload_that_is_tried_again_is_logged_once() {
    let world = with_package(Publishing::new());
    world.config(json!({ "log_allowed": true }));
    world.sh("echo clean > source; sed -i s/demo/flaky/ package.json");
    world.publishes("npm publish --fetch-retry-mintimeout 1");
    assert_eq!(world.passes("looselips log --json").matches("\"npm publish\"").count(), 1);
}

#[test]
fn under_run_a_package_is_judged_once_and_its_scripts_requests_still_are() {
    let world = with_package(Publishing::new());
    world.config(json!({ "routes": { "publish": false } }));
    world.publishes("looselips run -- npm publish");
    world.config(json!({}));
    world.refuses("looselips run -- npm publish", &[IN_PACKAGE]);
    world.write(
        "post.py",
        "import os, urllib.request as u; u.urlopen('http://' + os.environ['PLAIN'], os.environ['ACCT'].encode())",
    );
    world.sh("npm pkg set 'scripts.prepack=python3 post.py'");
    world.refuses("looselips run -- npm publish", &["private term"]);
}

#[test]
fn a_release_script_is_watched_though_it_meets_no_shim() {
    let world = with_package(Publishing::new());
    world.sh(r#"mkdir member; mv package.json source member
        echo "{\"private\":true,\"workspaces\":[\"member\"],\"scripts\":{\"release\":\"$(command -v npm) publish -w member\"}}" > package.json"#);
    world.refuses("npm run release", &[IN_PACKAGE]);
    world.sh(
        "npm pkg set 'scripts.ship=yarn --cwd member publish --non-interactive' 'scripts.dev=printenv NODE_OPTIONS'",
    );
    world.refuses("cd src; YARN_AUTH_TOKEN=sesame YARN_REGISTRY=http://$PLAIN/ yarn ship", &[IN_PACKAGE]);
    assert_eq!(world.guarded("npm run -s dev").stdout, "");
    world.sh("echo clean > member/source");
    world.publishes("npm run release");
}

#[test]
fn yarn_classic_is_judged_even_in_what_it_takes_for_no_dry_run() {
    let world = with_package(Publishing::new());
    world.refuses("yarn publish --non-interactive --dry-run", &[IN_PACKAGE]);
    keeps_the_users_proxy(&world, r#"YARN_CAFILE="$ROOT/ca.pem" yarn publish --non-interactive"#);
}

#[test]
fn pnpm_is_judged_whatever_it_is_told_of_proxies() {
    let world = with_package(Publishing::new());
    world.sh(r#"echo noproxy=127.0.0.1 >> ~/.npmrc; echo 'noProxy: 127.0.0.1' > pnpm-workspace.yaml"#);
    judges_what_is_built(&world, "pnpm publish --no-git-checks --no-proxy 127.0.0.1");
    world.sh("rm pnpm-workspace.yaml");
    keeps_the_users_proxy(&world, "pnpm publish --no-git-checks");
}

#[test]
fn bun_is_judged_with_its_own_authority_and_proxy() {
    let world = with_package(Publishing::new());
    world.sh("echo NO_PROXY=127.0.0.1 > .env; echo no_proxy=127.0.0.1 >> .env");
    judges_what_is_built(&world, "bun publish");
    world.sh(r#"sed -i "s|^registry=.*|registry=https://$SECURE/|" ~/.npmrc"#);
    assert_ne!(world.guarded("bun publish").status, 0, "a server that bun would not trust was trusted");
    judges_what_is_built(&world, r#"bun publish --cafile "$ROOT/ca.pem""#);
    world.sh(BEHIND_PROXY);
    judges_what_is_built(&world, r#"bun publish --cafile "$ROOT/ca.pem""#);
}

#[test]
fn without_shims_the_hook_stops_only_what_publishes() {
    let world = with_package(Publishing::new());
    world.says(Said::Block, &["npm publish", "cargo publish"]);
    world.says(Said::Pass, &["npm test", "npm publish --dry-run", "cargo build --release", "uv run pytest"]);
}

#[test]
#[ignore = "run by tests/ways"]
fn pnpm_10_and_11_are_judged() {
    for version in ["pnpm10", "pnpm11"] {
        let folders = format!("{WAYS}/{version}/node_modules/.bin:{WAYS}/node/bin");
        let world = with_package(Publishing::with_first_on_path(&folders));
        judges_what_is_built(&world, "pnpm publish --no-git-checks");
    }
}

#[test]
#[ignore = "run by tests/ways"]
fn yarn_berry_is_judged() {
    let world = with_package(Publishing::with_first_on_path(&format!("{WAYS}/berry/node_modules/.bin")));
    world.sh(r#"printf '%s\n' 'npmRegistryServer: https://registry.example' 'npmAuthToken: sesame' "httpsCaFilePath: $ROOT/ca.pem" \
        "networkSettings: { registry.example: { httpsProxy: '$PROXY' } }" > .yarnrc.yml; yarn install"#);
    judges_what_is_built(&world, "yarn npm publish");
    judges_what_is_built(&world, "yarn workspaces foreach -A npm publish");
}

#[test]
#[ignore = "run by tests/ways"]
fn verdaccio_gets_only_the_clean_packages_of_every_tool() {
    let folders = format!("{WAYS}/release/node_modules/.bin:{}/node_modules/.bin:{WAYS}/node/bin", super::TOOLS);
    let mut world = with_package(Publishing::with_first_on_path(&folders));
    world.serve(
        r#"printf '%s\n' 'storage: storage' 'packages: { "**": { access: $all, publish: $all } }' > verdaccio.yaml
        exec verdaccio --config verdaccio.yaml --listen 127.0.0.1:$PORT"#,
    );
    world.sh(r#"printf '%s\n' "registry=http://127.0.0.1:$PORT/" "//127.0.0.1:$PORT/:_authToken=sesame" > ~/.npmrc
        npm pkg set 'scripts.release=changeset publish --no-git-tag' 'scripts.release:lerna=lerna publish from-package --yes'
        mkdir .changeset; echo '{}' > .changeset/config.json; echo '{"version":"independent","packages":["."]}' > lerna.json
        printf '%s\n' ran source dist .nx >> .gitignore"#);
    let commands = [
        "npm publish",
        "pnpm publish --no-git-checks",
        "yarn publish --non-interactive",
        "bun publish",
        "npm run release",
        "NX_DAEMON=false npm run release:lerna",
    ];
    for (number, command) in commands.iter().enumerate() {
        let stored = format!(r#"test -e "$ROOT/storage/@me/demo/demo-1.0.{number}.tgz""#);
        world.sh(&format!(
            r#"npm pkg set version=1.0.{number}; git add .; git commit -qm next; printf '\n%s\n' "$GHP" > source"#
        ));
        // changesets keeps npm's standard error to itself, and shows it on standard output.
        world.refuses(&format!("{command} >&2"), &[IN_PACKAGE]);
        assert_eq!(world.unguarded(&stored).status, 1, "{command}");
        world.sh("git checkout -q .; echo clean > source");
        world.passes(command);
        world.sh(&stored);
    }
}
