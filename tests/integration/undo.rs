//! The shim saves what a git command discards, and `undo` brings it back.

use crate::sandbox::Sandbox;

const WORK: &str = r#"git switch -qc topic; echo only > topic; save topic; git switch -q main
    echo stashed >> src/app.py; git stash -q
    printf 'edit\r\n\377' >> src/app.py; echo staged > added; git add added; echo later >> added
    mkdir -p new/deep; echo draft > 'new/deep/a b'; chmod +x 'new/deep/a b'; ln -s nowhere new/link"#;
const STATE: &str = "find . -name .git -prune -o ! -type d -printf '%p %m %l\n' -type f -exec cksum {} + | sort
    git for-each-ref refs/heads; git stash list --format=%H";

#[test]
fn undo_brings_back_every_byte() {
    for command in [
        "reset --hard",
        "checkout -- .",
        "checkout -f",
        "restore -SW .",
        "clean -fd",
        "stash drop",
        "stash clear",
        "branch -D topic",
    ] {
        let sandbox = Sandbox::new();
        sandbox.sh(WORK);
        let (before, outcome) = (sandbox.sh(STATE), sandbox.guarded(&format!("git {command}")));
        assert!(outcome.status == 0 && outcome.stderr.contains("looselips undo"), "{command}: {outcome:?}");
        assert_ne!(sandbox.sh(STATE), before, "{command}");
        sandbox
            .sh("git reflog expire --expire=now --exclude=refs/stash HEAD 2>/dev/null || true; git gc -q --prune=now");
        sandbox.passes("looselips undo last");
        assert_eq!(sandbox.sh(STATE), before, "{command}");
    }
}

#[test]
fn nothing_is_said_or_saved_when_nothing_is_lost() {
    let sandbox = Sandbox::new();
    sandbox.sh("mkdir node_modules; echo x > node_modules/a; git branch merged");
    sandbox.passes("git reset --hard && git clean -fd && git branch -D merged && git checkout -q .");
    assert!(sandbox.passes("looselips undo").starts_with("Nothing"));
}

#[test]
fn saved_work_is_not_pushed() {
    let sandbox = Sandbox::new();
    sandbox.guarded("echo draft-words >> src/app.py; git reset --hard");
    sandbox.passes("git push -q --mirror $EMPTY");
    assert!(!String::from_utf8_lossy(&sandbox.outside()).contains("draft-words"));
}

#[test]
fn a_file_that_cannot_be_copied_stops_a_script_and_is_named_to_a_user() {
    let sandbox = Sandbox::new();
    // Its path is too long for the system once it is below the folder of saved work.
    sandbox.sh(
        "long=$(printf 'folder/%.0s' $(seq $(((4085 - ${#PWD}) / 7)))); mkdir -p $long; touch $long/a; echo draft > b",
    );
    assert!(sandbox.stops("git clean -fdq").contains("cannot copy"));
    assert!(sandbox.passes("cat b && looselips undo").starts_with("draft\nNothing"));

    let said = sandbox.at_terminal("git clean -fd >/dev/null", "").stdout;
    assert!(said.contains("saved uncommitted work in b;") && said.contains("kept no copy of folder/"), "{said}");
    assert_eq!(sandbox.passes("looselips undo last >/dev/null && cat b"), "draft\n");
}

#[test]
fn work_that_git_does_not_show_as_an_edit_is_saved_too() {
    for (work, command, file) in [
        ("mkdir src/build; echo mine > src/build/a.py", "clean -fd", "src/build/a.py"),
        ("echo mine > cube.obj", "clean -fdx -e .looselips-guard.json -e data", "cube.obj"),
        ("git update-index --assume-unchanged src/app.py; echo mine > src/app.py", "reset --hard", "src/app.py"),
        ("rm src/app.py; mkdir src/app.py; echo mine > src/app.py/a", "reset --hard", "src/app.py/a"),
        ("rm -r src; echo mine > src", "checkout -- .", "src"),
        ("git checkout -q --orphan new; echo mine > src/app.py", "reset --hard", "src/app.py"),
        (
            "echo mine > src/app.py; git add src; git show HEAD:src/app.py > src/app.py",
            "reset --hard",
            "<(git show :src/app.py)",
        ),
        (
            "git submodule -q add $PUBLIC lib; git commit -qm lib; echo mine > lib/src/app.py",
            "reset --hard --recurse-submodules",
            "lib/src/app.py",
        ),
        ("echo mine > a; save a", "checkout -B main origin/main", "<(git show $(git branch --list 'main-*'):a)"),
    ] {
        let sandbox = Sandbox::new();
        sandbox.sh(work);
        assert!(sandbox.guarded(&format!("git {command}")).stderr.contains("looselips undo"), "{work}");
        assert_eq!(sandbox.passes(&format!("looselips undo last >/dev/null && cat {file}")), "mine\n", "{work}");
    }
}

#[test]
fn commits_go_back_only_to_the_branch_that_they_were_on() {
    let sandbox = Sandbox::new();
    let tip = sandbox.sh("git switch -qc topic; echo 1 > a; save a; git rev-parse HEAD");
    sandbox.guarded("git reset -q --hard main; git switch -q main");
    sandbox.passes("looselips undo last");
    assert_eq!(sandbox.sh("git rev-parse recovered"), tip);
    assert_eq!(sandbox.sh("git rev-parse main"), sandbox.sh("git rev-parse origin/main"));
}

#[test]
fn saved_work_goes_back_to_its_worktree_and_outlives_it() {
    let sandbox = Sandbox::new();
    sandbox.guarded("git worktree add -q ../linked; cd ../linked; echo mine > src/app.py; git reset -q --hard");
    assert_eq!(sandbox.passes("looselips undo last >/dev/null; cat ../linked/src/app.py; git status -s"), "mine\n");
    sandbox.sh("git worktree remove --force ../linked");
    assert_eq!(sandbox.passes("looselips undo last >/dev/null; cat src/app.py"), "mine\n");
}

#[test]
fn what_version_0_1_saved_in_a_linked_worktree_is_still_found() {
    let sandbox = Sandbox::new();
    let about = r#"{"id":"abc123","time":{"secs_since_epoch":4000000000,"nanos_since_epoch":0},"command":"git clean",
        "summary":"work","left_out":0,"bytes":5,"tips":[]}"#;
    sandbox.sh(&format!(
        "git worktree add -q ../linked; mkdir -p .git/worktrees/linked/looselips-undo/abc123/files
        cd .git/worktrees/linked/looselips-undo/abc123; echo mine > files/a; echo '{about}' > about.json"
    ));
    assert_eq!(sandbox.passes("cd ../linked; looselips undo abc123 >/dev/null; cat a"), "mine\n");
}

#[test]
fn renames_folder_modes_and_several_commands_come_back() {
    let sandbox = Sandbox::new();
    let state = "git status -s; stat -c %a keys";
    sandbox.sh("git mv src/app.py moved; echo edit >> moved; mkdir -m 700 keys; echo 1 > keys/a");
    let before = sandbox.sh(state);
    sandbox.guarded("git reset -q --hard && git clean -fdq");
    sandbox.passes("looselips undo last && looselips undo last");
    assert_eq!(sandbox.sh(state), before);
}

#[test]
fn a_merge_comes_back_whole() {
    let sandbox = Sandbox::new();
    sandbox.sh("git switch -qc topic; echo 1 | tee a > b; save .; git switch -q main; echo 2 > a; save a
        ! git merge -q topic; echo 3 > a; git add a");
    sandbox.guarded("git reset -q --hard");
    sandbox.passes("looselips undo last && git commit -q --no-edit");
    assert_eq!(sandbox.sh("git show HEAD:a HEAD:b HEAD^2:a"), "3\n1\n1\n");
}

#[test]
fn a_newer_staged_version_is_saved_before_it_is_replaced() {
    let sandbox = Sandbox::new();
    sandbox.guarded("echo old > a; git add a; rm a; git reset -q --hard; echo new > a; git add a; rm a");
    let said = sandbox.passes("looselips undo last");
    let id = said.split_once("first, as ").unwrap().1.split('.').next().unwrap();
    assert_eq!(sandbox.sh("git show :a"), "old\n");
    assert_eq!(sandbox.passes(&format!("looselips undo {id} >/dev/null; git show :a")), "new\n");
}

#[test]
fn a_merge_comes_back_with_its_conflicts_or_not_at_all() {
    let sandbox = Sandbox::new();
    sandbox.sh("git switch -qc topic; echo 1 | tee a > b; save .; git switch -q main; echo 2 > a; save a; ! git merge -q topic");
    sandbox.guarded("git reset -q --hard HEAD~");
    assert_eq!(sandbox.passes("looselips undo last >/dev/null; ls .git | grep -c MERGE_HEAD || true"), "0\n");
    let before = sandbox.sh("! git merge -q topic >/dev/null; echo 3 >> a; git status -s; cat a");
    sandbox.guarded("git reset -q --hard");
    assert_eq!(sandbox.passes("looselips undo last >/dev/null; git status -s; cat a"), before);
}
