//! cargo.

use super::Publishing;

const WORKSPACE: &str = r#"mkdir -p .cargo member/src; printf '[workspace]\nmembers = ["member"]\nresolver = "2"\n' > Cargo.toml
printf '[package]\nname = "demo"\nversion = "1.0.0"\nedition = "2021"\n' > member/Cargo.toml
printf '\n// %s\n' "$GHP" > member/src/lib.rs"#;
const PUBLISH: &str = "publish --registry mine --allow-dirty --no-verify";

fn with_config(lines: &str) -> Publishing {
    let mut world = Publishing::new();
    world.env.insert("CARGO_REGISTRIES_MINE_TOKEN".into(), "sesame".into());
    world.sh(&format!("{WORKSPACE}\ncat > .cargo/config.toml <<END\n{lines}\nEND"));
    world
}

#[test]
fn cargo_is_judged_by_any_alias() {
    let world = with_config(&format!(
        "registries.mine.index = 'sparse+http://$PLAIN/index/'\nhttp.proxy = ''\nterm.color = 'always'\n\
         alias = {{ ship = '{PUBLISH}', go = 'ship --workspace', where = 'locate-project' }}"
    ));
    world.refuses("cargo go", &["`cargo publish`", "to 127.0.0.1.", "demo-1.0.0/src/lib.rs:2"]);
    world.refuses(&format!("cargo {PUBLISH} --config 'http.proxy=\"\"'"), &["lib.rs:2"]);
    world.passes("cargo ship --dry-run");
    assert_eq!(world.guarded("cargo where"), world.unguarded("cargo where"));
    assert_eq!(world.guarded("cargo --config broken where"), world.unguarded("cargo --config broken where"));
    world.sh("echo > member/src/lib.rs");
    world.publishes("cargo go");
}

#[test]
fn cargo_keeps_its_own_proxy_and_authority() {
    let world = with_config(
        "registries.mine.index = 'sparse+https://registry.example/index/'\nhttp = { proxy = '$PROXY', cainfo = '../../ca.pem' }",
    );
    let publish = format!("cd member; https_proxy=http://127.0.0.1:9 cargo {PUBLISH}");
    world.refuses(&publish, &["to registry.example.", "lib.rs:2"]);
    world.sh("echo > member/src/lib.rs");
    world.publishes(&publish);
    assert!(world.uploads()[0].ends_with(" sesame"));
}
