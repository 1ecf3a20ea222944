//! An allowed git call says, leaves and starts no more than it does without us.

use crate::sandbox::{Said, Sandbox};

#[test]
fn quiet_flags_are_obeyed_and_the_work_is_saved_all_the_same() {
    let sandbox = Sandbox::new();
    sandbox.sh("git config alias.wipe 'reset -q --hard'");
    for command in [
        "git reset -q --hard",
        "git restore --quiet src",
        "git checkout -fq",
        "git checkout --qui -- src",
        "git wipe",
        "git stash -q && git stash drop -q",
        "git stash -q && git stash drop --qui",
    ] {
        let outcome = sandbox.guarded(&format!("echo mine > src/app.py; {command}"));
        assert_eq!((outcome.status, &*outcome.stdout, &*outcome.stderr), (0, "", ""), "{command}");
        let look = "looselips undo last >/dev/null; git stash pop -q 2>/dev/null; cat src/app.py";
        assert_eq!(sandbox.passes(look), "mine\n", "{command}");
    }
    assert!(sandbox.guarded("git reset -q --no-quiet --hard").stderr.contains("looselips undo"));
}

#[test]
fn a_home_where_we_are_not_installed_stays_empty() {
    let sandbox = Sandbox::new();
    sandbox.sh("mkdir ../other; git config alias.up '!git push -q'; git config user.name A; git config user.email a@example.com");
    sandbox.passes(
        "HOME=~/other; echo 1 > a; git add a && git commit -qm a && git fetch && git up && git reset -q --hard",
    );
    assert_eq!(sandbox.sh("ls -A ../other"), "");
    sandbox.stops(
        "cp data/note.md a; /usr/bin/git commit -qam a; HOME=~/other; git -c alias.up='!git push || exit 126' up",
    );
}

#[test]
fn discarding_starts_no_filter_or_file_monitor_of_its_own() {
    let starts = |is_guarded: bool| {
        let sandbox = Sandbox::new();
        sandbox.sh(r#"git config filter.note.clean 'echo clean >> ~/started; cat'; git config filter.note.required true
            git config filter.note.smudge cat; git config core.fsmonitor 'echo monitor >> ~/started; false'
            echo '*.txt filter=note' > .gitattributes; echo 1 | tee a.txt > b.txt; touch -d 2001-01-01 *.txt; save .gitattributes; git add .; git commit -qm a
            echo 2 > a.txt; touch -d 2002-01-01 *.txt; : > ~/started"#);
        // Files that git writes are as new as its index, which makes the count vary, so only the start is compared.
        let command = "git checkout -q HEAD -- a.txt missing";
        if is_guarded {
            sandbox.guarded(command)
        } else {
            sandbox.unguarded(command)
        };
        (sandbox.sh("cat ~/started"), sandbox.guarded("looselips undo show a.txt").stdout)
    };
    assert_eq!(starts(true), (starts(false).0, "2\n".into()));
}

/// A copy of git's programs under `~/NAME`, in which `git which` prints the name.
fn install_git(sandbox: &Sandbox, name: &str) {
    sandbox.sh(&format!(
        r#"mkdir -p ~/{name}/libexec/git-core ~/{name}/share/perl5; cd ~/{name}/libexec/git-core; ln -s $(git --exec-path)/* .
        printf '#!/bin/sh\necho {name}\n' > git-which; chmod +x git-which"#
    ));
}

#[test]
fn the_programs_behind_a_stub_may_change() {
    let sandbox = Sandbox::new();
    install_git(&sandbox, "one");
    install_git(&sandbox, "two");
    let stub = r#"#!/bin/sh
        programs=~/$(cat ~/selected)/libexec/git-core
        GIT_EXEC_PATH=${GIT_EXEC_PATH:-$programs} exec $programs/git "$@""#;
    sandbox.write("../stub/git", stub);
    let which = |change: &str| {
        sandbox.passes(&format!("chmod +x ~/stub/git; {change}; PATH=~/.looselips/bin:~/stub:/usr/bin:/bin git which"))
    };
    assert_eq!(which("echo one > ~/selected"), "one\n");
    assert_eq!(which("echo two > ~/selected"), "two\n");
    assert_eq!(which("rm -r ~/two; echo one > ~/selected"), "one\n");
    assert_eq!(which("find ~/.looselips/cache -name git-which -delete"), "one\n");
}

#[test]
fn a_relocatable_git_finds_its_modules_from_the_exec_path() {
    let sandbox = Sandbox::new();
    install_git(&sandbox, "one");
    sandbox.sh(r#"touch ~/one/share/perl5/Git.pm; git config alias.modules '!ls "${GIT_EXEC_PATH%libexec/git-core}/share/perl5"'"#);
    assert_eq!(sandbox.passes("GIT_EXEC_PATH=~/one/libexec/git-core git modules"), "Git.pm\n");
}

#[test]
fn the_schedule_of_maintenance_names_gits_own_programs() {
    let sandbox = Sandbox::new();
    sandbox.write("../bin/crontab", "#!/bin/sh\n[ \"$1\" = -l ] || cat \"$@\" > ~/table\n");
    sandbox.sh("chmod +x ../bin/crontab; git config alias.tidy 'maintenance start'");
    for command in ["maintenance start", "tidy"] {
        let script = format!(
            "rm -f ~/table; PATH=$PATH:~/bin GIT_TEST_MAINT_SCHEDULER=crontab:$HOME/bin/crontab \
            git {command} --scheduler=crontab && sed 's/^[0-9]* //' ~/table"
        );
        let table = sandbox.sh(&script);
        assert!(table.contains("--exec-path"));
        assert_eq!(sandbox.passes(&script), table, "{command}");
    }
}

#[test]
fn a_hunk_that_is_skipped_is_no_reason_to_refuse_and_one_that_is_picked_stops_the_commit() {
    let sandbox = Sandbox::new();
    sandbox.sh("sed -i 1s/1/one/ src/app.py; cat data/note.md >> src/app.py");
    sandbox.says(Said::Pass, &["git add -p"]);
    sandbox.says(Said::Block, &["yes | git add -p && git commit -m all"]);
    sandbox.passes(r"printf 'y\nn\n' | git add -p && git commit -qm first");
    sandbox.passes("echo q | git add -i && GIT_EDITOR=true git add -e");
    sandbox.stops("git commit -qm second");
}

#[test]
fn a_commit_message_may_be_of_any_length() {
    let sandbox = Sandbox::new();
    sandbox.passes("seq 220000 > long; git commit -q --allow-empty -F long && git commit -q --allow-empty -F - < long");
    sandbox.stops("git add long");
    sandbox.stops("cat data/note.md >> long; git commit -q --allow-empty -F long");
}

#[test]
fn a_clean_filter_applies_to_what_is_added() {
    let sandbox = Sandbox::new();
    sandbox.sh(r"printf '*.enc filter=hide\n*.txt filter=keep\n' > .gitattributes
        git config filter.hide.clean sha256sum; git config filter.keep.clean cat");
    sandbox.passes("cp data/note.md a.enc && git add a.enc");
    sandbox.says(Said::Block, &["cp data/note.md a.txt && git add a.txt", "cp data/note.md a && git add a"]);
}

#[test]
fn without_a_temporary_folder_nothing_of_ours_appears_in_the_working_tree() {
    let sandbox = Sandbox::new();
    sandbox.write("../look", "#!/bin/sh\ngit status -s --ignored > ~/seen; ls -A >> ~/seen; echo work > \"$1\"\n");
    let script = "chmod +x ~/look; TMPDIR=/missing GIT_EDITOR=~/look git commit -q --allow-empty && cat ~/seen";
    assert_eq!(sandbox.passes(script), sandbox.sh(script));
}
