//! git commands that would lose work. The hook gets them as text.

use serde_json::json;

use crate::sandbox::Said::{Ask, Pass};
use crate::sandbox::Sandbox;

#[test]
fn git_is_asked_about_only_when_work_would_be_lost() {
    let sandbox = Sandbox::new();
    let discards = [
        "git -C . reset --hard",
        "git checkout .",
        "git restore src",
        "git clean -fd",
        "git stash clear",
        "git branch -D topic",
    ];
    sandbox.sh("git branch topic");
    sandbox.says(Pass, &discards);
    sandbox.sh("git switch -q topic; echo 1 > a; save a; echo 2 > b; save b; git switch -q main
        echo kept >> src/app.py; git stash -q; echo edit >> src/app.py; echo new > draft");
    sandbox.says(Ask, &discards);
    sandbox.says(
        Pass,
        &["git restore --staged src", "git checkout -- .gitignore", "git clean -n", "git stash && git reset --hard"],
    );
    sandbox.sh("git branch stacked topic^; git merge -q --squash topic; git commit -qm squashed");
    sandbox.says(Pass, &["git branch -D topic"]);
}

#[test]
fn skipping_hooks_matters_only_if_there_are_any() {
    let sandbox = Sandbox::new();
    let skips = ["git commit --no-verify -m x", "git commit -nm x", "git -c core.hooksPath=/dev/null commit -m x"];
    sandbox.says(Pass, &skips);
    sandbox.sh("echo true > .git/hooks/pre-commit; chmod +x .git/hooks/pre-commit");
    sandbox.says(Ask, &skips);
}

#[test]
fn a_push_that_drops_commits_is_held() {
    let sandbox = Sandbox::new();
    sandbox.sh("echo 1 > a; save a; git push -q origin main main:topic");
    sandbox.says(Pass, &["git push --force"]);
    sandbox.sh("git commit -q --amend -m reworded; echo 2 > a; git commit -qa --amend -m other");
    sandbox.says(Ask, &["git push -f", "git push origin +main", "git push --force-with-lease origin main"]);
    sandbox.stops("git push -f");
    sandbox.passes("git push -q --force-with-lease origin main:topic");
    sandbox.config(json!({ "trust_local": true }));
    sandbox.passes("git push -qf");
}

#[test]
fn dropping_a_stash_that_the_same_command_makes_is_judged_by_the_edits_in_it() {
    let sandbox = Sandbox::new();
    let dropped = ["git stash && git stash drop", "git stash -u; git pull; git stash clear"];
    sandbox.says(Pass, &dropped);
    sandbox.sh("echo old >> src/app.py; git stash -q; echo new >> src/app.py");
    sandbox.says(Ask, &dropped);
    sandbox.says(Pass, &["git stash && git pull && git stash apply && git stash drop"]);
    sandbox.says(Ask, &["git stash && git stash pop && git stash drop"]);
}

#[test]
fn a_git_step_is_judged_after_those_before_it() {
    let sandbox = Sandbox::new();
    sandbox.sh("git switch -qc topic; echo 1 > a; save a");
    sandbox.says(
        Ask,
        &["git checkout main && git branch -D topic", "git checkout -B topic main", "git reset --hard @{0}~"],
    );
    sandbox.says(
        Pass,
        &[
            "git checkout main && git reset --hard origin/main",
            "git branch backup && git reset --hard origin/main",
            "git tag -m why kept && git reset --hard HEAD~",
            "git push origin topic && git switch main && git branch -D topic",
            "git switch main && git merge --squash topic && git commit -m all && git branch -D topic",
            "git checkout -B topic",
        ],
    );
    sandbox.sh("git switch -q main; echo edit >> src/app.py; git add src; echo new > draft");
    sandbox.says(
        Ask,
        &[
            "git switch topic && git reset --hard HEAD~",
            "git reset -q && git checkout .",
            "git restore --staged src && git restore src",
            "git commit -am work && git reset --hard origin/main",
            "git stash && git add draft && git stash pop && git reset --hard",
            "git branch -f topic main",
            "git branch -m topic old && git branch -D old",
            "git branch -D @{-1}",
        ],
    );
    sandbox.says(
        Pass,
        &["git checkout .", "git commit -am work && git reset --hard", "git stash -m why && git reset --hard"],
    );
    sandbox.sh("git stash -q");
    sandbox.says(Ask, &["git add -A && git reset --hard", "git stash drop"]);
    sandbox.says(Pass, &["git reset --hard", "git stash apply && git stash drop stash@{0}"]);
}

#[test]
fn a_computed_argument_may_name_what_would_be_lost() {
    let sandbox = Sandbox::new();
    let commands = [
        "git reset --hard $(git merge-base HEAD origin/main)",
        "git diff --name-only | xargs git checkout --",
        "git branch | grep -v main | xargs git branch -D",
    ];
    sandbox.says(Pass, &commands);
    sandbox.sh("git switch -qc topic; echo 1 > a; save a; git switch -q main; echo edit >> src/app.py");
    sandbox.says(Ask, &commands);
    sandbox.says(
        Pass,
        &[
            "git branch --merged | xargs git branch -D",
            "git branch -vv | awk '/: gone]/ {print $1}' | xargs git branch -D",
        ],
    );
}

#[test]
fn a_conflict_is_work_only_once_it_is_edited() {
    let sandbox = Sandbox::new();
    sandbox
        .sh("git switch -qc topic; echo 1 > a; save a; git switch -q main; echo 2 > a; save a; ! git merge -q topic");
    sandbox.says(Pass, &["git checkout --theirs a", "git reset --hard"]);
    sandbox.sh("echo 3 > a");
    sandbox.says(Ask, &["git checkout --theirs a", "git reset --hard"]);
}

#[test]
fn a_clone_or_a_worktree_may_go_if_it_holds_no_work() {
    let sandbox = Sandbox::new();
    let removals = ["rm -rf clone", "rm -rf ../linked", "git worktree remove --force ../linked"];
    sandbox.sh("git clone -q $PUBLIC clone; git worktree add -q ../linked");
    sandbox.says(Pass, &removals);
    sandbox.sh("echo new > ../linked/draft; cd clone; echo 1 > a; save a");
    sandbox.says(Ask, &removals);
}

#[test]
fn only_what_an_earlier_step_surely_saves_is_safe() {
    let sandbox = Sandbox::new();
    sandbox.sh("git switch -qc topic; echo 1 > a; save a; git switch -qc done main; git switch -q topic");
    sandbox.says(
        Ask,
        &[
            "git branch -r --contains HEAD; git reset --hard main",
            "git push origin topic; git reset --hard main",
            "git checkout main && git checkout - && git reset --hard main",
            "b=$(git branch --show-current); git checkout main && git branch -D $b",
        ],
    );
    sandbox.says(
        Pass,
        &[
            "git checkout main && git merge - && git branch -D topic",
            "git checkout main; git branch --merged | grep -v main | xargs git branch -D",
        ],
    );
    sandbox.sh("echo edit >> src/app.py; echo edit >> a; git clone -q . ../other; echo edit >> ../other/a");
    sandbox.says(
        Ask,
        &[
            "git fetch && git reset --hard origin/new",
            "git checkout -f -",
            "git add -A src && git commit -m x && git reset --hard",
            "git add . ':!a' && git commit -m x && git checkout .",
            "git stash push a && git stash drop",
            "git commit -am x && git reset HEAD~ && git checkout .",
            "git stash && git -C ../other reset --hard",
            "direnv exec . git checkout -- a",
        ],
    );
    sandbox.says(
        Pass,
        &[
            "git add -u && git commit -m x && git reset --hard",
            "git commit -qam x && git checkout .",
            "git stash push -- a && git checkout a",
            "git add . && git checkout .",
        ],
    );
}

#[test]
fn a_push_that_its_settings_force_or_that_prunes_is_held() {
    for (setting, command) in [
        ("true", "git push --mirror origin"),
        ("true", "git push --all --prune origin"),
        ("git config remote.origin.mirror true", "git push origin"),
        ("git config remote.origin.push +refs/heads/main:refs/heads/theirs", "git push"),
    ] {
        let sandbox = Sandbox::new();
        sandbox.sh(&format!(
            "git clone -q $PUBLIC ../other; (cd ../other; echo 1 > a; save a; git push -q origin HEAD:theirs); {setting}"
        ));
        sandbox.says(Ask, &[command]);
        sandbox.stops(command);
    }
}

#[test]
fn a_new_history_may_not_replace_the_published_one() {
    let orphan = "git checkout --orphan fresh && git commit -m start";
    let sandbox = Sandbox::new();
    sandbox.says(
        Ask,
        &[
            &format!("{orphan} && git branch -M main && git push -f origin main"),
            &format!("{orphan} && git push -f origin fresh:main"),
        ],
    );
    sandbox.leaves_to_shims(&[&format!("{orphan} && git push -f origin fresh")]);
}

#[test]
fn a_remote_branch_may_go_once_it_is_merged() {
    let sandbox = Sandbox::new();
    sandbox.sh("git switch -qc topic; echo 1 > a; save a; git push -q origin topic; git switch -q main");
    let deletion = "git push -q origin --delete topic";
    sandbox
        .says(Ask, &[deletion, &format!("git merge topic && {deletion}"), "./list | xargs git push origin --delete"]);
    sandbox.leaves_to_shims(&[&format!("git merge topic && git push && {deletion}")]);
    sandbox.says(Ask, &[&format!("git push origin topic && {deletion}")]);
    sandbox.sh("git clone -q $PUBLIC ../other; cd ../other; git merge -q --squash origin/topic; git commit -qm all; git push -q");
    sandbox.says(Pass, &[deletion]);
    sandbox.passes(deletion);
}

#[test]
fn what_an_earlier_step_unwinds_or_deletes_is_no_longer_safe() {
    let sandbox = Sandbox::new();
    sandbox.sh("echo edit >> src/app.py; echo 1 > a; save .; git branch one; git branch two");
    sandbox.says(Pass, &["git reset HEAD~ && git checkout .", "git branch -D one"]);
    sandbox.sh("git reset -q --hard HEAD~");
    sandbox.says(Ask, &["git branch -D one && git branch -D two"]);
    sandbox.sh("git reset -q --hard one; git branch -qD one two");
    sandbox.says(
        Ask,
        &[
            "git reset HEAD~ && git checkout .",
            "git reset HEAD~ && git clean -fd",
            "git reset --soft HEAD~ && git reset --hard",
            "git reset HEAD~ && git stash && git stash drop",
            "git reset --hard $(git merge-base HEAD origin/main)",
            "git reset --hard \"$(git rev-parse HEAD~)\"",
            "git fetch upstream && git reset --hard upstream/main",
        ],
    );
    sandbox.sh("git push -q; echo more >> a; echo new > b; git add b");
    sandbox.says(Pass, &["git clean -fd", "git commit -am x; git reset --hard"]);
    sandbox.sh("echo false > .git/hooks/pre-commit; chmod +x .git/hooks/pre-commit");
    sandbox.says(
        Ask,
        &[
            "git reset && git clean -fd",
            "git commit -am x; git reset --hard",
            "git switch -c trial && git commit -am x && git switch main && git branch -D trial",
            "git checkout $(git diff --name-only)",
            "git rm -f a",
        ],
    );
}

#[test]
fn what_a_stash_or_a_branch_holds_too_is_not_lost_until_that_goes() {
    let sandbox = Sandbox::new();
    sandbox.sh("echo old > a; git stash -qu; echo edit >> src/app.py; git stash -q; git stash apply -q");
    sandbox.says(Pass, &["git checkout .", "git stash drop"]);
    sandbox.says(
        Ask,
        &[
            "git checkout . && git stash drop",
            "git stash drop && git checkout .",
            "git stash drop && git stash drop",
            "git stash drop $(git stash list | tail -1 | cut -d: -f1)",
        ],
    );
}

#[test]
fn a_squash_is_known_beside_other_changes() {
    let sandbox = Sandbox::new();
    sandbox.sh("seq 9 > a; save a; git switch -qc topic; sed -i s/5/five/ a; save a; git switch -q main
        sed -i s/3/three/ a; save a; git merge -q --squash topic; echo extra > b; save b");
    sandbox.says(Pass, &["git branch -D topic"]);
    sandbox.sh("git switch -qc other; sed -i '1a same' a; save a; git switch -q main; sed -i '8a same' a; save a");
    sandbox.says(Ask, &["git branch -D other"]);
}

#[test]
fn worktrees_and_submodules_are_looked_into() {
    let sandbox = Sandbox::new();
    let commands = ["git worktree remove --force fix", "git submodule foreach git reset --hard"];
    sandbox.sh("git worktree add -q ../trees/fix; git submodule -q add $PUBLIC lib; git commit -qm lib");
    sandbox.says(Pass, &commands);
    sandbox.sh("echo edit >> ../trees/fix/src/app.py; echo edit >> lib/src/app.py");
    sandbox.says(Ask, &commands);
}
