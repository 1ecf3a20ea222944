//! gh.

use serde_json::json;

use crate::sandbox::{Said, Sandbox};

#[test]
fn every_subcommand_that_publishes_is_read() {
    let sandbox = Sandbox::new();
    sandbox.sh(
        r#"git tag -a v0 -m "for $ACCT"; git switch -qc topic; echo x > x; save x "fix $ACCT"; echo "A=$ACCT" > vars"#,
    );
    for call in [
        r#"issue new -t bug -b="$ACCT""#,
        r#"-R o/r issue -b "$ACCT" create -t bug"#,
        r#"issue create --help=false -t bug -b --help -l "$ACCT""#,
        r#"issue close 1 -c "$ACCT""#,
        "pr review 1 -c -F data/note.md",
        "pr merge 1 -F - < data/note.md",
        "pr create --fill",
        "issue comment 1 -b x --attach 'data/note.md#a picture'",
        "release create v1 'data/note.md#label'",
        "release upload v1 'data/n*.md'",
        "release create v0 --notes-from-tag",
        "gist create < <(cat data/note.md)",
        "gist edit 1 -a data/note.md",
        "api repos/o/r/issues -F body=@data/note.md",
        r#"api "search/issues?q=$ACCT""#,
        r#"search issues "$ACCT""#,
        r#"label create x -d "$ACCT""#,
        "variable set A < data/note.md",
        "variable set -f vars",
        "workflow run ci --json < data/note.md",
        "repo create x --public --source . --push",
        r#"command-of-the-future --note "$ACCT""#,
    ] {
        assert!(sandbox.stops(&format!("gh {call}")).contains("Acct-"), "{call}");
    }
}

#[test]
fn what_gh_keeps_local_or_encrypts_passes() {
    let sandbox = Sandbox::new();
    for call in [
        r#"secret set A -b "$GHP""#,
        "api x -f body=@data/note.md",
        "issue comment 1 -b @data/note.md",
        r#"api x --jq ".\"$ACCT\"""#,
        r#"alias set mine "issue list -S $ACCT""#,
        r#"issue create -b "$ACCT" --help"#,
    ] {
        sandbox.passes(&format!("gh {call}"));
    }
    sandbox.passes("cat data/clean.md | gh issue create -t bug -F -");
    assert!(String::from_utf8_lossy(&sandbox.recorder.received()).contains("off by one.\\n"));
}

#[test]
fn aliases_are_followed() {
    let sandbox = Sandbox::new();
    sandbox.sh(r#"gh alias set note 'issue comment $1 -F "$2"'; gh alias set -s shout 'gh gist create "$1"'"#);
    sandbox.stops("gh note 1 data/note.md");
    sandbox.stops("gh shout data/note.md");
    sandbox.passes("gh note 1 data/clean.md");
}

#[test]
fn text_from_an_editor_is_judged_when_it_closes() {
    let sandbox = Sandbox::new();
    sandbox.stops("GH_EDITOR='cp data/note.md' gh issue comment 1 -e");
    sandbox.stops("gh config set editor 'cp data/note.md'; EDITOR=true gh issue comment 1 -e");
    sandbox.stops("GH_EDITOR='cp data/note.md' gh gist edit 1");
    sandbox.passes("GH_EDITOR='cp data/clean.md' gh issue comment 1 -e");
    assert!(String::from_utf8_lossy(&sandbox.recorder.received()).contains("off by one"));
}

#[test]
fn the_target_is_the_one_that_gh_picks() {
    let sandbox = Sandbox::new();
    sandbox.config(json!({ "trusted": ["github.localhost/me/*"] }));
    sandbox.sh("git remote set-url origin http://github.localhost/me/fork.git");
    let comment = r#"gh issue comment -b "$ACCT""#;
    sandbox.passes(&format!("{comment} 1 -R me/books"));
    sandbox.passes(&format!("GH_REPO= {comment} 1"));
    sandbox.passes(r#"gh api repos/me/books/issues -f body="$ACCT""#);
    sandbox.stops(&format!("{comment} 1"));
    sandbox.stops(&format!("{comment} -R me/books http://github.localhost/o/r/issues/1"));
    sandbox.stops(r#"GH_REPO=me/books gh gist create data/note.md"#);
    sandbox.stops(r#"gh api repos/me/books/../../o/r/issues -f body="$ACCT""#);
    sandbox.stops(r#"gh issue comment 1 -R me/books -b "$GHP""#);
    sandbox.stops(&format!("git remote add upstream http://github.localhost/o/r.git; GH_REPO= {comment} 1"));
    sandbox.passes(&format!("git config remote.origin.gh-resolved base; GH_REPO= {comment} 1"));
}

#[test]
fn making_a_repository_public_exposes_its_history() {
    let sandbox = Sandbox::new();
    sandbox.config(json!({ "trusted": ["github.localhost/o/r"] }));
    sandbox.sh("git remote add hub http://github.localhost/o/r.git");
    sandbox.passes("gh repo edit o/r --visibility public --accept-visibility-change-consequences 2>/dev/null || gh repo edit o/r --visibility public");
    sandbox.sh("cp data/note.md n; save n; git rm -q n; git commit -qm gone; git push -q");
    assert!(sandbox.stops("gh repo edit o/r --visibility public").contains("Acct-"));
    assert!(sandbox.stops("gh repo edit other/one --visibility public").contains("in a clone"));
}

#[test]
fn what_is_already_published_can_be_searched_across_pages() {
    let findings = Sandbox::new().scan("--github o/r");
    assert_eq!(
        findings.iter().map(|finding| finding["path"].as_str().unwrap()).collect::<Vec<_>>(),
        ["issue-7", "comment-3"]
    );
}

#[test]
fn a_remote_counts_under_the_host_that_ssh_finds_for_it() {
    let mut sandbox = Sandbox::new();
    sandbox.config(json!({ "trusted": ["github.com/me/*"] }));
    // ssh reads its config from the home in passwd, so it is handed ours. The verdict is all that is asked for.
    sandbox.write("../bin/ssh", "#!/bin/sh\n[ ! -e ~/broken ] && exec /usr/bin/ssh -F ~/ssh_config \"$@\"\n");
    sandbox.write("../ssh_config", "Host work\nHostName github.com\nHost lab\nHostName git.example.com\n");
    sandbox
        .sh("chmod +x ../bin/ssh; git remote set-url origin https://github.com/me/fork.git; git remote add upstream x");
    let path = format!("{}/bin:{}", sandbox.env["HOME"], sandbox.env["PATH"]);
    sandbox.env.insert("PATH".into(), path);
    sandbox.env.retain(|name, _| name != "GH_HOST" && name != "GH_REPO");
    let signed_in =
        r"mkdir -p ~/.config/gh; printf 'git.example.com:\n  user: me\n  oauth_token: x\n' > ~/.config/gh/hosts.yml";
    for (upstream, more, expected) in [
        ("git@work:big/public.git", ":", Said::Block),
        ("git@work:me/other.git", ":", Said::Pass),
        ("ssh://git@ssh.github.com:443/big/public.git", ":", Said::Block),
        ("https://www.github.com/big/public", ":", Said::Block),
        ("git@lab:big/public.git", ":", Said::Pass),
        ("git@lab:big/public.git", "touch ~/broken", Said::Block),
        ("git@lab:big/public.git", &format!("rm ~/broken; {signed_in}"), Said::Block),
    ] {
        sandbox.sh(&format!("git remote set-url upstream {upstream}; {more}"));
        let said = sandbox.says_to_tool("Bash", json!({ "command": "gh issue comment 1 -F data/note.md" }));
        assert_eq!(said, expected, "{upstream}, {more}");
    }
}
