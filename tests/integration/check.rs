//! `check` and `explain` say what is not guarded as plainly as what is.

use serde_json::json;

use crate::sandbox::Sandbox;

fn set_up() -> Sandbox {
    let sandbox = Sandbox::new();
    sandbox.passes("looselips init");
    sandbox
}

#[test]
fn check_fails_for_each_way_of_being_unprotected() {
    let sandbox = set_up();
    let whole = sandbox.passes("looselips check");
    assert!(
        whole.contains("✓ git refused") && whole.contains("! not guarded: ") && whole.ends_with("The guard is on.\n")
    );
    assert!(sandbox.unguarded(r#""$LOOSELIPS" doctor"#).stdout.contains("✗ PATH leads to the real git"));
    for (damage, fault) in [
        ("ln -sf /bin/true ~/.looselips/bin/scp", "✗ scp did not refuse"),
        ("rm ~/.looselips/bin/wget", "✗ wget has no shim"),
        ("echo { > .looselips-guard.json", "line"),
    ] {
        let outcome = sandbox.guarded(&format!("{damage}; looselips check"));
        assert!(outcome.status == 1 && outcome.stdout.contains(fault), "{outcome:?}");
    }
    assert!(sandbox.recorder.received().is_empty());
}

#[test]
fn check_fails_while_terms_lie_where_a_packer_takes_them() {
    let sandbox = set_up();
    sandbox.write(".looselips-guard.json", json!({ "patterns": ["CUST-\\d+"] }).to_string());
    sandbox.passes("looselips check");
    sandbox.write("src/.looselips-guard.list", "Quillfern");
    let outcome = sandbox.guarded("looselips check");
    assert!(outcome.status == 1 && outcome.stdout.contains("src/.looselips-guard.list holds private terms"));
    sandbox.passes("cd src; looselips init && looselips check");
    sandbox.stops("cd src; curl -sd Quillfern http://a.example/");
}

#[test]
fn check_does_not_say_that_the_guard_is_on_where_no_term_is() {
    let said = set_up().passes("git init -q ~/other; cd ~/other; looselips check");
    assert!(said.contains("no private term is listed") && !said.contains("The guard is on"), "{said}");
}

#[test]
fn check_names_a_broken_source_once_keeps_its_status_and_leaves_no_record() {
    let sandbox = set_up();
    sandbox.passes("looselips check; echo Quillfern > data/names.txt; looselips add --source data/names.txt");
    let outcome = sandbox.guarded("rm data/names.txt; looselips check");
    assert_eq!(outcome.stdout.matches('✗').count(), 1, "{}", outcome.stdout);
    assert_eq!(sandbox.guarded("looselips check | true; exit $PIPESTATUS").status, 1);
    assert_eq!(sandbox.passes("looselips log --json; looselips approve --list"), "");
}

#[test]
fn explain_says_what_nothing_would_check() {
    let sandbox = set_up();
    for command in ["hatch publish", "'ls && python3 upload.py'", "/usr/bin/curl a.example", "git svn dcommit"] {
        let said = sandbox.passes(&format!("looselips explain -- {command}"));
        assert!(said.contains("Verdict: not guarded") && !said.contains("sends nothing"), "{said}");
    }
    assert!(
        sandbox.passes("looselips explain -- npm publish").contains("Verdict: not known until the package is built")
    );
    assert!(sandbox.passes("looselips trust b.example:8443").contains("every port"));
    assert!(!sandbox.passes("looselips trust c.example/8443").contains("every port"));
    assert!(sandbox.passes("looselips explain -- 'ls | wc -l'").contains("sends nothing"));
    sandbox.config(json!({ "mode": "shadow" }));
    assert!(
        sandbox.guarded("looselips explain -- curl -d $ACCT a.example").stdout.contains("would go through: shadow")
    );
}

#[test]
fn check_finds_the_hook_working_whatever_is_switched_off_and_logs_nothing() {
    let sandbox = Sandbox::new();
    sandbox.passes("looselips init claude codex gemini");
    let shadow = r#"echo '{"mode": "shadow", "log_allowed": true}' > .looselips-guard.json"#;
    let changes = ["routes disable curl", "trust backup.example", "snooze", "stop"];
    for change in changes.map(|change| format!("looselips {change}")).iter().map(String::as_str).chain([shadow]) {
        sandbox.passes(change);
        let objections = "looselips log --json --event refused; looselips log --json --event shadow";
        let said = sandbox.guarded("looselips check").stdout;
        assert_eq!(said.matches("its hook works").count(), 3, "{change}: {said}");
        assert_eq!(sandbox.passes(objections), "", "{change}");
    }
    let broken = sandbox.guarded(r#"ln -sf /bin/true ~/.looselips/bin/looselips; "$LOOSELIPS" check"#);
    assert!(broken.stdout.contains("its hook did not refuse"), "{broken:?}");
}
