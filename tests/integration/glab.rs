//! The real glab, against the recorder as its GitLab.

use bstr::ByteSlice;
use looselips::model::effect::Tool;
use looselips::tools::options::Role;
use regex::Regex;
use serde_json::json;

use crate::sandbox::Sandbox;

fn with_glab() -> Sandbox {
    let mut sandbox = Sandbox::new();
    let path = format!("{}:{}/target/ways/conda/bin", sandbox.env["PATH"], env!("CARGO_MANIFEST_DIR"));
    let host = format!("127.0.0.1:{}", sandbox.recorder.web_port);
    let settings = [
        ("PATH", &*path),
        ("GITLAB_HOST", &host),
        ("GITLAB_TOKEN", "dummy"),
        ("API_PROTOCOL", "http"),
        ("GLAB_CHECK_UPDATE", "false"),
        ("GLAB_SEND_TELEMETRY", "false"),
    ];
    sandbox.env.extend(settings.map(|(name, value)| (name.into(), value.into())));
    sandbox.sh(r#""$LOOSELIPS" install; git remote set-url origin http://$GITLAB_HOST/team/sub/app.git"#);
    sandbox
}

/// The recorder's answers are not GitLab's, so glab may fail once it has sent.
#[track_caller]
fn sends(sandbox: &Sandbox, script: &str, text: &str) -> Vec<u8> {
    let outcome = sandbox.guarded(script);
    let sent = sandbox.recorder.take();
    assert!(outcome.status != 126 && sent.contains_str(text), "{script}\n{outcome:?}\n{}", sent.as_bstr());
    sent
}

#[test]
#[ignore = "run by tests/ways"]
fn glab_is_refused_a_private_text_wherever_it_comes_from_and_sends_a_clean_one() {
    let sandbox = with_glab();
    sandbox.sh("glab alias set bug 'issue new -y -t Bug -d'");
    for script in [
        r#"glab issue create -y -t Bug -d "$(cat FILE)""#,
        r#"glab bug "$(cat FILE)""#,
        r#"glab issue comment 1 -m "$(cat FILE)""#,
        r#"glab mr note 1 -m "$(cat FILE)""#,
        "glab snippet create -t Notes FILE",
        "cat FILE | glab snippet new -t Notes -f notes.md",
        "glab api projects/:fullpath/issues -F description=@FILE",
        "glab api projects/:fullpath/uploads --form file=@FILE",
        "cat FILE | glab api projects/1/issues --input -",
        "glab ci run -b main --variables-file NOTES:FILE",
    ] {
        sandbox.stops(&script.replace("FILE", "data/note.md"));
        sends(&sandbox, &script.replace("FILE", "data/clean.md"), "off by one");
    }
    sandbox.stops("glab release create v1 -F data/note.md");
    sandbox.stops("glab release upload v1 'data/note.md#Notes#other'");
    sandbox.stops("glab issue list --search $ACCT");
    sends(&sandbox, "glab variable set TOKEN $GHP", "ghp_");
    sandbox.sh(r#"git switch -qc topic; git commit -q --allow-empty -m "Fix $ACCT""#);
    sandbox.stops("glab mr create --fill -y -b main");
}

#[test]
#[ignore = "run by tests/ways"]
fn only_the_project_that_glab_picks_is_trusted() {
    let sandbox = with_glab();
    sandbox.config(json!({ "trusted": ["127.0.0.1/team/sub/app"] }));
    let create = "glab issue create -y -t $ACCT -d text";
    assert!(sends(&sandbox, create, "Acct").contains_str("team%2Fsub%2Fapp"));
    sandbox.stops(&format!("{create} -R team/other"));
    sandbox.stops(&format!("GITLAB_REPO=team/other {create}"));
    sandbox.stops("glab snippet create --personal -t Notes data/note.md");
    sandbox.sh("git remote add upstream http://$GITLAB_HOST/public/app.git");
    sandbox.stops(create);
    sandbox.sh("git config remote.origin.glab-resolved base");
    assert!(sends(&sandbox, create, "Acct").contains_str("team%2Fsub%2Fapp"));
}

#[test]
#[ignore = "run by tests/ways"]
fn a_private_text_from_glabs_editor_is_not_sent() {
    let sandbox = with_glab();
    sandbox.sh("git config remote.origin.glab-resolved base");
    // Ctrl-E opens the editor from glab's prompt, and Enter ends the prompt once that is back.
    let edit = |file: &str| {
        sandbox.write("editor", format!("#!/bin/sh\ncp {file} $1; echo edited\n"));
        r#"chmod +x editor; : > screen
        shows() { until tr -d '\n' < screen | grep -q "$1"; do sleep 0.1; done; }
        (shows 'open editor'; printf '\005'; shows 'edited.*open editor'; printf '\r') |
        LOOSELIPS_AGENT=1 TERM=xterm EDITOR=$PWD/editor \
            timeout 60 script -qefc 'stty rows 30 cols 100; glab issue note 1' screen"#
    };
    let outcome = sandbox.guarded(edit("data/note.md"));
    assert!(outcome.status == 126 && !sandbox.recorder.take().contains_str("Acct"), "{outcome:?}");
    sends(&sandbox, edit("data/clean.md"), "off by one");
}

/// glab's help does not show which options take a value, but it complains of one that is missing.
#[test]
#[ignore = "run by tests/ways"]
fn glab_has_no_command_or_option_that_we_misread() {
    let (sandbox, glab) = (with_glab(), Tool::Glab.table());
    let option = Regex::new(r"(?m)^    (?:-(\w) )?--([\w-]+) ").unwrap();
    let (mut wrong, mut commands) = (Vec::new(), vec![String::new()]);
    while let Some(command) = commands.pop() {
        let help = sandbox.unguarded(&format!("glab {command} --help < /dev/null")).stdout;
        if help.contains("COMMANDS") {
            let below = sandbox.sh(&format!("glab __complete {command} '' | grep -v ^: | cut -f1"));
            let below = below.lines().map(|word| format!("{command} {word}").trim().to_string());
            // The last two hand their words to another program.
            commands.extend(
                below.filter(|name| !glab.silent.contains(&&**name) && name != "duo cli" && name != "cluster graph"),
            );
        }
        let Some(table) = glab.command(command.as_bytes()) else {
            wrong.extend((!help.contains("COMMANDS")).then_some(command));
            continue;
        };
        let mut given = String::new();
        for listed in option.captures_iter(help.rsplit("FLAGS").next().unwrap()) {
            match table.long(listed[2].as_bytes()) {
                Some((known, _)) if known.short == listed.get(1).map(|short| short.as_str().as_bytes()[0]) => {
                    // An option that takes a value uses up the unknown one after it; a flag leaves it to be refused.
                    let is_flag = known.role <= Role::Optional;
                    let probe = format!("glab {command} --help --{} --no-such-option < /dev/null 2>&1", known.name);
                    given += &format!(
                        "{probe} | grep -qi 'unknown flag'; [ $? = {} ] || echo {command} {}\n",
                        u8::from(!is_flag),
                        known.name
                    );
                }
                _ => wrong.push(format!("{command} {}", &listed[0])),
            }
        }
        wrong.extend(sandbox.unguarded(&given).stdout.lines().map(String::from));
    }
    assert_eq!(wrong, [""; 0]);
}
