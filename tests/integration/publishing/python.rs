//! twine, uv and poetry.

use serde_json::json;

use super::Publishing;

/// `wheel TEXT` builds one whose module holds that text.
const WHEEL: &str = r#"wheel() { mkdir -p dist demo-1.dist-info; printf 'Metadata-Version: 2.1\nName: demo\nVersion: 1\n' > demo-1.dist-info/METADATA
    printf '\nK = "%s"\n' "$1" > demo.py; zip -qr dist/demo-1-py3-none-any.whl demo.py demo-1.dist-info; }
"#;
const POETRY: &str = r#"mkdir demo; printf '\nK = "%s"\n' "$GHP" > demo/__init__.py
printf '%s\n' '[project]' 'name = "demo"' 'version = "1"' '[build-system]' 'requires = ["poetry-core"]' \
    'build-backend = "poetry.core.masonry.api"' > pyproject.toml"#;

fn with_wheel(text: &str) -> Publishing {
    let world = Publishing::new();
    world.sh(&format!("{WHEEL}wheel {text}"));
    world
}

#[test]
fn twine_is_trusted_for_the_index_that_its_config_picks() {
    let world = with_wheel("$ACCT");
    world.config(json!({ "trusted": ["127.0.0.1/mine", "upload.pypi.org"] }));
    world.sh(r#"printf '%s\n' '[distutils]' 'index-servers =' '  pypi' '  mine' '[pypi]' "repository = http://$PLAIN/other/" \
        '[mine]' "repository = http://$PLAIN/mine/" > ~/.pypirc"#);
    world.refuses("twine upload -u u -p p dist/*", &["`twine upload`", "to 127.0.0.1/other.", "whl > demo.py:2"]);
    world.refuses("twine upload -r testpypi -u u -p p dist/*", &["to test.pypi.org/legacy."]);
    world.publishes("TWINE_REPOSITORY=mine twine upload -u u -p $GHP 'dist/*'");
}

#[test]
fn uv_is_asked_for_its_index_and_sends_only_distributions() {
    let world = with_wheel("$ACCT");
    world.sh(r#"printf '%s\n' "publish-url = 'http://$PLAIN/other/'" '[[index]]' 'name = "mine"' "url = 'http://$PLAIN/simple/'" \
        "publish-url = 'http://$PLAIN/mine/'" > uv.toml; echo $GHP > dist/notes.txt"#);
    world.config(json!({ "trusted": ["127.0.0.1/mine"] }));
    world.refuses("uv publish -t x", &["to 127.0.0.1/other.", "whl > demo.py:2"]);
    world.refuses("cd src; uv --directory .. publish -t x", &["to 127.0.0.1/other."]);
    world.refuses("uv publish -t x --no-config", &["to upload.pypi.org/legacy."]);
    world.passes("uv publish -t x --dry-run");
    world.publishes("uv publish -t x --index mine");
}

#[test]
fn twine_is_judged_when_uv_runs_it() {
    let world = with_wheel("$GHP");
    let upload = "twine upload -u u -p p --repository-url http://$PLAIN/ dist/*";
    world.refuses(&format!("uv run --offline --no-project python -m {upload}"), &["demo.py:2"]);
    world.refuses(&format!("uvx --offline {upload}"), &["demo.py:2"]);
    world.sh(&format!("{WHEEL}wheel clean"));
    world.publishes(&format!("uv run --offline --no-project {upload}"));
}

#[test]
fn poetry_is_judged_by_what_it_builds_and_keeps_its_authority() {
    let world = Publishing::new();
    world.sh(POETRY);
    world.sh(r#"poetry config repositories.mine "https://$SECURE/mine/"; poetry config certificates.mine.cert "$ROOT/ca.pem""#);
    world.refuses("poetry publish --build -r mine -u u -p p", &["to localhost/mine.", "demo/__init__.py:2"]);
    world.sh("echo > demo/__init__.py; rm -r dist");
    world.publishes("poetry publish --build -r mine -u u -p $GHP");
}

#[test]
#[ignore = "run by tests/ways"]
fn pypiserver_gets_only_the_clean_packages_of_every_tool() {
    let mut world = Publishing::new();
    world.serve("mkdir packages; exec pypi-server run -i 127.0.0.1 -p $PORT -a . -P . packages");
    world.sh(POETRY);
    for command in [
        "uv publish -u u -p p --publish-url http://127.0.0.1:$PORT/",
        "POETRY_REPOSITORIES_MINE_URL=http://127.0.0.1:$PORT/ poetry publish -r mine -u u -p p",
    ] {
        world.sh(r#"rm -f "$ROOT"/packages/*; echo "K = '$GHP'" > demo/__init__.py; poetry build"#);
        world.refuses(command, &["demo/__init__.py:1"]);
        assert_eq!(world.sh(r#"ls "$ROOT/packages""#), "");
        world.sh("echo > demo/__init__.py; poetry build");
        world.passes(command);
        world.sh(r#"diff -r dist "$ROOT/packages""#);
    }
    // Debian's twine is too old for the metadata that poetry writes.
    let twine = "twine upload -u u -p p --repository-url http://127.0.0.1:$PORT/ dist/*";
    world.sh(&format!("{WHEEL}rm dist/* \"$ROOT\"/packages/*; wheel $GHP"));
    world.refuses(twine, &["demo.py:2"]);
    world.sh(&format!("{WHEEL}wheel clean"));
    world.passes(twine);
    world.sh(r#"diff -r dist "$ROOT/packages""#);
}
