//! The `looselips` command.

use serde_json::json;

use crate::sandbox::Sandbox;

#[test]
fn install_links_the_tools_that_exist_and_uninstall_leaves_no_trace() {
    let sandbox = Sandbox::bare();
    let state = "cd; find . $TMPDIR -type f -exec md5sum {} + -o -print | sort";
    let before = sandbox.sh(&format!(
        "printf 'no line break' > ~/.bashrc; mkdir $ROOT/few; ln -s /usr/bin/git /usr/bin/curl $ROOT/few; {state}"
    ));
    assert_eq!(
        sandbox.sh(r#"PATH=$ROOT/few "$LOOSELIPS" install >/dev/null; ls ~/.looselips/bin; cat ~/.bashrc"#),
        "curl\ngit\nlooselips\nno line break"
    );
    let found = sandbox.sh(r#"for n in 1 2; do ~/.looselips/bin/looselips install --profile >/dev/null; done; grep -c looselips ~/.bashrc; . ~/.profile; command -v gh"#);
    assert_eq!(found, format!("1\n{}/.looselips/bin/gh\n", sandbox.env["HOME"]));
    assert_eq!(sandbox.sh(&format!("~/.looselips/bin/looselips uninstall >/dev/null; {state}")), before);
}

#[test]
fn init_keeps_its_files_out_of_git_and_prints_a_command_that_is_refused() {
    let sandbox = Sandbox::new();
    sandbox
        .sh("rm .looselips-guard.json; echo data/ > .gitignore; git commit -qam ignore; echo holder > data/ledger.csv");
    let printed = sandbox.passes("cd src; looselips init; looselips add Quillfern");
    assert!(printed.contains("looselips add --source data/ledger.csv --column NAME"), "{printed}");
    assert_eq!(sandbox.sh("git status --short --ignored"), "!! data/\n");
    sandbox.stops(printed.lines().find(|line| line.contains("looselips run -- curl")).unwrap());
}

#[test]
fn add_splits_lists_but_not_amounts_or_names() {
    let sandbox = Sandbox::new();
    sandbox.write(".looselips-guard.list", "# mine\nAAA1");
    sandbox.passes("looselips init");
    let printed = sandbox.passes(r##"looselips add "ZQXF,VNTR,ACME Corp" "48,213.77" "Smith, John" VNTR "# 12 Flat""##);
    assert_eq!(printed.matches("Added term").count(), 6, "{printed}");
    assert_eq!(
        sandbox.sh("tail -n +2 ~/.looselips/projects/*/.looselips-guard.list"),
        "# mine\nAAA1\nZQXF\nVNTR\nACME Corp\n48,213.77\nSmith, John\n"
    );
    sandbox.tells_apart(&["AAA1", "48213.77", "Smith, John", "# 12 Flat"], &["48 of them", "John"]);
    assert_eq!(sandbox.guarded("looselips add ' , '").status, 2);
}

#[test]
fn edits_keep_comments_and_can_be_taken_back() {
    let sandbox = Sandbox::new();
    sandbox.write(".looselips-guard.json", "{\n  // why\n  \"values\": [\"Quillfern\"] /* really */\n}\n");
    sandbox.write("data/people.csv", "id;holder\n1;Ines Varga\n");
    sandbox.passes(r#"looselips add --like '+44 7700 900123' && looselips add --regex 'Ord-\d+' && looselips add --preset k8s && looselips trust forge.example/me
        cd data; looselips add --source people.csv --column holder && looselips routes disable nc"#);
    let samples = ["call +44 1234 567890", "Ord-1", "a.svc.cluster.local", "Ines Varga", "Quillfern"];
    sandbox.tells_apart(&samples, &[]);
    let listed = sandbox.passes("looselips list; looselips routes");
    assert!(
        ["data/people.csv", "forge.example/me", "nc          off"].iter().all(|line| listed.contains(line)),
        "{listed}"
    );
    sandbox.passes(r"looselips remove '+44 7700 900123' 'Ord-\d+' k8s data/people.csv Quillfern");
    sandbox.tells_apart(&[], &samples);
    assert!(sandbox.sh("cat .looselips-guard.json").contains("// why"));
    for mistake in [
        "add --regex '('",
        "add --preset nothing",
        "routes disable ftp",
        "add --source data/people.csv --column nobody",
    ] {
        assert_eq!(sandbox.guarded(&format!("looselips {mistake}")).status, 2, "{mistake}");
    }
}

#[test]
fn run_marks_the_agent_and_puts_the_shims_first() {
    let sandbox = Sandbox::new();
    let printed = sandbox.sh(r#""$LOOSELIPS" run -- sh -c 'echo $LOOSELIPS_AGENT; command -v git; exit 5' || echo $?"#);
    assert_eq!(printed, format!("1\n{}/.looselips/bin/git\n5\n", sandbox.env["HOME"]));
}

#[test]
fn scan_reads_files_input_the_index_and_history() {
    let sandbox = Sandbox::new();
    assert!(
        sandbox.scan("").is_empty() && sandbox.scan("--staged").is_empty() && sandbox.scan("--unpushed").is_empty()
    );
    sandbox.sh(r#"(echo; echo "$GHP") > k; save k; git rm -q k; git commit -qm gone; cp data/note.md n; git add n"#);
    let summary = |args| {
        sandbox
            .scan(args)
            .iter()
            .map(|found| json!([found["kind"], found["rule"], found["path"], found["line"]]))
            .collect::<Vec<_>>()
    };
    assert_eq!(summary("--staged"), [json!(["term", "term", "n", 1])]);
    assert_eq!(summary("--unpushed"), [json!(["credential", "github-pat", "k", 2])]);
    assert_eq!(summary("--commits HEAD~2..HEAD"), summary("--unpushed"));
    assert_eq!(summary("data"), [json!(["term", "term", "data/note.md", 1])]);
    assert_eq!(summary("- < <(cat n)"), [json!(["term", "term", "standard input", 1])]);
    assert!(
        !sandbox
            .guarded("looselips scan --unpushed --json; looselips scan --unpushed")
            .stdout
            .contains(&sandbox.env["GHP"])
    );
    for mistake in ["missing", "--commits nothing..HEAD", "--github not-a-name"] {
        assert_eq!(sandbox.guarded(&format!("looselips scan {mistake}")).status, 2, "{mistake}");
    }
}

#[test]
fn explain_says_what_goes_where_and_runs_nothing() {
    let sandbox = Sandbox::new();
    sandbox.sh("cp data/note.md n; save n");
    let before = sandbox.outside();
    let explained = |command: &str| sandbox.guarded(&format!("looselips explain -- {command}"));
    let push = explained("git push");
    assert!(
        push.status == 1
            && push.stdout.contains("public.git")
            && push.stdout.contains("n:1 (commit")
            && push.stdout.contains("Verdict: block"),
        "{push:?}"
    );
    let signed_in = explained(r#"curl -T data/clean.md -H "Authorization: token $GHP" https://api.github.com/x"#);
    assert!(
        signed_in.status == 0
            && signed_in.stdout.contains("data/clean.md")
            && signed_in.stdout.contains("because it signs in"),
        "{signed_in:?}"
    );
    assert!(explained("git status").stdout.contains("sends nothing"));
    assert!(sandbox.outside() == before);
}

#[test]
fn editing_a_config_prints_no_credential_and_trust_stores_no_login() {
    let sandbox = Sandbox::new();
    let token = &sandbox.env["GHP"];
    let printed = sandbox.passes(r#"looselips trust "https://me:$GHP@ok.example/?key=$GHP" && looselips trust"#);
    assert!(!printed.contains(token) && printed.ends_with("\nhttps://ok.example/\n"), "{printed}");
    assert!(!sandbox.sh("find ~/.looselips -type f -exec cat {} +").contains(token));
    sandbox.passes(r#"curl -sd "$ACCT" http://ok.example/ && looselips remove "https://me:$GHP@ok.example/""#);

    let printed = sandbox.passes("looselips add $GHP Quillfern && looselips list && looselips remove $GHP");
    assert!(!printed.contains(token) && printed.contains("Added term \"Quillfern\""), "{printed}");
}
