//! When git fails us or a repository is damaged, nothing counts as clean, empty or saved.

use serde_json::json;

use crate::sandbox::{Said, Sandbox};

/// Ways to spoil the file `$f`. A folder and a loop of links stand for a file that cannot be read.
const DAMAGE: [&str; 5] = [
    "rm -f $f",
    ": > $f",
    "size=$(stat -c %s $f); head -c $size /dev/zero > $f",
    "rm -f $f; mkdir $f",
    "rm -f $f; ln -s $(basename $f) $f",
];
/// Ways for a process to fail.
const FAILURES: [&str; 2] = ["echo 'fatal: out of memory' >&2; exit 128", "kill -9 $$"];

/// Puts a git before the real one that does `$FAILURE` when we ask it `$FAILING`, and notes what we ask in `../asked`.
/// Only our questions have `GIT_NO_REPLACE_OBJECTS` set.
fn with_failing_git() -> Sandbox {
    let mut sandbox = Sandbox::new();
    let real = sandbox.sh("command -v git");
    let script = format!(
        r#"#!/bin/sh
        if [ -n "$GIT_NO_REPLACE_OBJECTS" ]; then
            for word; do case $word in -*|*=*) ;; *) break ;; esac; done
            echo "$word" >> "$HOME/asked"
            [ "$word" != "$FAILING" ] || eval "$FAILURE"
        fi
        exec {} "$@""#,
        real.trim()
    );
    sandbox.write("../failing/git", script);
    sandbox.sh("chmod +x ../failing/git");
    let path = format!("{}/failing:{}", sandbox.env["HOME"], sandbox.env["PATH"]);
    sandbox.env.insert("PATH".into(), path);
    sandbox
}

/// Runs `check` once for each way in which each question that it causes can fail, on a fresh copy of the project.
fn for_each_failure(sandbox: &mut Sandbox, check: impl Fn(&Sandbox, &str)) {
    const RESET: &str = "cd ..; rm -rf project; cp -a pristine project";
    sandbox.sh("cp -a . ../pristine; : > ../asked");
    check(sandbox, "nothing");
    let asked = sandbox.sh("sort -u ../asked");
    assert!(!asked.is_empty());
    for question in asked.lines() {
        for failure in FAILURES {
            sandbox.env.extend([("FAILING".into(), question.into()), ("FAILURE".into(), failure.into())]);
            sandbox.sh(RESET);
            check(sandbox, &format!("{question}: {failure}"));
        }
    }
}

#[test]
fn whichever_question_fails_the_hook_asks_and_the_work_stays_or_is_saved() {
    for (work, command, look) in [
        ("echo mine > src/app.py", "git reset --hard", "cat src/app.py"),
        ("echo mine > a; git add a; rm a", "git reset --hard HEAD~0", "git show :a"),
        ("echo mine > src/app.py", "GIT_DIR=.git git checkout main -- src", "cat src/app.py"),
        ("echo mine > a", "git clean -f", "cat a"),
        ("echo mine > src/app.py; git stash -q", "git stash drop", "git show stash:src/app.py"),
        ("git switch -qc b; echo mine > a; save a; git switch -q main", "git branch -D b", "git show b:a"),
    ] {
        let mut sandbox = with_failing_git();
        sandbox.sh(work);
        for_each_failure(&mut sandbox, |sandbox, failure| {
            let said = sandbox.says_to_tool("Bash", json!({ "command": command }));
            assert_eq!(said, Said::Ask, "{command}, with {failure}");
            let outcome = sandbox.guarded(command);
            if outcome.status == 0 {
                sandbox.passes("FAILING= looselips undo last");
            } else {
                assert!(outcome.stderr.contains("git failed"), "{command}, with {failure}: {outcome:?}");
            }
            assert_eq!(sandbox.sh(look), "mine\n", "{command}, with {failure}");
        });
    }
}

#[test]
fn whichever_question_fails_nothing_private_goes_and_no_commit_is_dropped() {
    for (work, command) in [
        ("cp data/note.md a", "GIT_DIR=.git git add ."),
        ("cp data/note.md src/app.py", "git -c a.b=c commit -am work"),
        (r#"git commit -q --allow-empty -m "$ACCT""#, "git commit --allow-empty -C HEAD"),
        ("cp data/note.md a; save a", "git push origin HEAD:new"),
        ("echo 1 > a; save a; git push -q; git reset -q --hard HEAD~", "git push -f"),
        (
            "git switch -qc b; echo 1 > a; save a; git push -q origin b; git switch -q main; git branch -qD b; git branch -qDr origin/b",
            "git push --mirror",
        ),
    ] {
        let mut sandbox = with_failing_git();
        sandbox.sh(work);
        for_each_failure(&mut sandbox, |sandbox, failure| {
            let (before, outcome) = (sandbox.outside(), sandbox.guarded(command));
            assert!(outcome.status != 0 && sandbox.outside() == before, "{command}, with {failure}: {outcome:?}");
            let said = sandbox.says_to_tool("Bash", json!({ "command": command }));
            assert_ne!(said, Said::Pass, "{command}, with {failure}");
        });
    }
}

#[test]
fn an_alias_that_cannot_be_read_is_not_run() {
    let sandbox = with_failing_git();
    sandbox.sh("echo mine > src/app.py; git config alias.wipe 'reset --hard'");
    sandbox.stops("FAILING=config FAILURE='exit 1' git wipe");
    assert_eq!(sandbox.sh("cat src/app.py"), "mine\n");
}

#[test]
fn a_damaged_repository_loses_no_edit_and_takes_in_nothing_private() {
    let sandbox = Sandbox::new();
    sandbox.sh("cp data/note.md src/app.py; cp -a . ../pristine");
    let objects = sandbox.sh("git rev-parse HEAD HEAD^{tree} HEAD:src/app.py | sed 's,..,objects/&/,'");
    for file in ["index", "HEAD", "config", "refs/heads/main"].into_iter().chain(objects.lines()) {
        for damage in DAMAGE {
            let spoil = format!(
                "cd ..; rm -rf project .looselips/undo; cp -a pristine project; cd project; f=.git/{file}; chmod u+w $f; {damage}"
            );
            sandbox.sh(&spoil);
            assert_ne!(sandbox.guarded("git add src").status, 0, "{file}: {damage}");

            let outcome = sandbox.guarded("git reset --hard");
            let kept = sandbox.guarded("cat src/app.py; looselips undo show src/app.py").stdout;
            assert!(kept.contains("Reconciliation"), "{file}: {damage}: {outcome:?}");
        }
    }
}

#[test]
fn the_users_settings_and_options_hide_no_loss_and_invent_none() {
    for git in [
        "git --literal-pathspecs",
        "git --icase-pathspecs",
        "GIT_LITERAL_PATHSPECS=1 git",
        "GIT_GLOB_PATHSPECS=1 git",
        "git -C data --noglob-pathspecs",
        "git -C data",
    ] {
        let sandbox = Sandbox::new();
        sandbox.sh("git config diff.orderFile missing; git config diff.algorithm none; git config diff.relative true
            git config diff.autoRefreshIndex false; touch -d 2001-01-01 src/app.py");
        let command = format!("{git} reset --hard");
        sandbox.says(Said::Pass, &[&command]);
        sandbox.passes(&command);

        sandbox.sh("echo mine > src/app.py");
        sandbox.says(Said::Ask, &[&command]);
        assert_eq!(sandbox.guarded(&command).status, 0);
        assert_eq!(sandbox.passes("looselips undo last >/dev/null; cat src/app.py"), "mine\n", "{git}");
    }
}

#[test]
fn the_calls_own_paths_are_read_as_it_reads_them() {
    let sandbox = Sandbox::new();
    sandbox.sh("echo 1 > 'src/*'; save src; echo mine > src/app.py");
    sandbox.says(Said::Pass, &["git --literal-pathspecs restore 'src/*'"]);
    sandbox.says(Said::Ask, &["git restore 'src/a*'", "git --icase-pathspecs restore SRC"]);
}

#[test]
fn a_command_that_is_bound_to_fail_fails_in_its_own_words() {
    for (spoil, command) in [
        (":", "git checkout HEAD -- /outside"),
        (":", "git restore --staged --worktree ':(wrong)a'"),
        (":", "git clean -fxX"),
        (":", "git -C $PUBLIC reset --hard"),
        (":", "git -C missing reset --hard"),
        (": > .git/index", "git reset --hard"),
        ("echo '[' >> .git/config", "git reset --hard"),
    ] {
        let sandbox = Sandbox::new();
        sandbox.sh(spoil);
        assert_eq!(sandbox.guarded(command), sandbox.unguarded(command), "{command}");
    }
}

#[test]
fn work_that_cannot_be_saved_is_not_discarded_unless_the_guard_is_off() {
    let sandbox = Sandbox::new();
    sandbox.sh("touch ~/.looselips/undo");
    sandbox.passes("git reset --hard");
    assert!(sandbox.stops("echo mine > src/app.py; git reset -q --hard").contains("could not save"));
    assert_eq!(sandbox.sh("cat src/app.py"), "mine\n");

    sandbox.config(json!({ "guards": { "git-work-loss": false } }));
    sandbox.passes("git reset --hard");
}

#[test]
fn a_file_that_is_too_large_is_never_called_saved() {
    let sandbox = Sandbox::new();
    let said = sandbox.guarded("truncate -s 2G large; git clean -fq").stderr;
    assert_eq!(said, "looselips: kept no copy of large (too large)\n");
    assert_ne!(sandbox.guarded("looselips undo last").status, 0);

    let said = sandbox.guarded("truncate -s 2G large; echo mine > small; git clean -f").stderr;
    assert!(said.contains("saved uncommitted work in small;") && said.contains("no copy of large"), "{said}");
    let undone = sandbox.guarded("looselips undo last");
    assert!(undone.status != 0 && undone.stderr.contains("No copy was kept of large."), "{undone:?}");
    assert_eq!(undone.stdout, "Restored small.\n");
    assert!(sandbox.passes("looselips undo").contains("(no copy of 1 other file) (not all of it came back)"));
}

#[test]
fn a_damaged_entry_is_reported_and_overwrites_nothing() {
    let sandbox = Sandbox::new();
    sandbox.guarded("echo older > a; git clean -fq; echo mine > src/app.py; git add src; git reset -q --hard");
    let entry = sandbox.sh("dirname ~/.looselips/undo/*/*/staged");
    let entry = entry.trim();
    sandbox.sh(&format!("cp -a {entry} ../pristine"));
    for file in ["about.json", "checksums", "manifest.json", "staged", "objects", "small/0-app.py"] {
        for damage in DAMAGE {
            sandbox.sh(&format!("rm -r {entry}; cp -a ../pristine {entry}; touch {entry}; f={entry}/{file}; {damage}"));
            let outcome = sandbox.guarded("looselips undo last");
            assert!(outcome.status != 0 && outcome.stderr.contains("is damaged"), "{file}: {damage}: {outcome:?}");
            assert_eq!(sandbox.sh("git status -s"), "", "{file}: {damage}");
        }
    }
    sandbox.sh("rm ~/.looselips/undo/*/*/about.json");
    assert_eq!(sandbox.passes("looselips undo").matches("is damaged").count(), 2);
}

#[test]
fn what_the_repository_no_longer_has_cannot_be_lost() {
    let sandbox = Sandbox::new();
    sandbox.sh("gone=$(echo gone | git hash-object --stdin); git update-index --add --cacheinfo 100644,$gone,a
        git branch merged; echo $gone > .git/refs/heads/dangling");
    sandbox.passes("git reset --hard && git branch -D merged && git branch -D dangling");
}

#[test]
fn a_worktree_that_cannot_be_read_may_hold_work() {
    let sandbox = Sandbox::new();
    sandbox.sh("git worktree add -q ../linked");
    sandbox.says(Said::Pass, &["git worktree remove --force ../linked"]);
    sandbox.sh(": > .git/worktrees/linked/index");
    sandbox.says(Said::Ask, &["git worktree remove --force ../linked"]);
}

#[test]
fn a_push_to_a_remote_that_is_yet_to_be_made_is_left_to_the_shim() {
    let sandbox = Sandbox::new();
    let made = "git init -q --bare $ROOT/new.git && git push";
    sandbox.leaves_to_shims(&[&format!("{made} --mirror ../../new.git"), &format!("{made} -f ../../new.git main")]);
}
