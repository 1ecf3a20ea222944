//! The real jj, which pushes by starting git.

use crate::sandbox::Sandbox;

fn with_jj(init: &str) -> Sandbox {
    let mut sandbox = Sandbox::new();
    let path = format!("{}:{}/target/ways/conda/bin", sandbox.env["PATH"], env!("CARGO_MANIFEST_DIR"));
    sandbox.env.extend([
        ("PATH".into(), path),
        ("JJ_USER".into(), "Dev".into()),
        ("JJ_EMAIL".into(), "dev@example.com".into()),
    ]);
    sandbox.sh(&format!(
        r#""$LOOSELIPS" install; {init}; jj git remote add empty "$EMPTY"; jj config set --user git.push empty
        jj config set --user aliases.ship '["git", "push"]'; cp data/note.md src/note.md; jj commit -m work"#
    ));
    sandbox
}

#[test]
#[ignore = "run by tests/ways"]
fn a_push_by_jj_is_judged_with_the_projects_terms_colocated_or_not() {
    for init in ["jj git init --colocate", "rm -rf .git; jj git init --no-colocate"] {
        let sandbox = with_jj(init);
        for push in [
            "jj git push -c @-",
            "cd src; jj ship -c @-",
            "cd $ROOT; jj -R home/project git push -c @-",
            "jj git push -c @- --config git.executable-path=/usr/bin/git",
        ] {
            let message = sandbox.stops(push);
            assert_eq!(message.matches("src/note.md:1").count(), 1, "{push}\n{message}");
            assert!(message.contains("`jj edit ") && !message.contains("git commit"), "{message}");
        }
        sandbox.passes(
            "jj git push --dry-run -c @-; cp data/clean.md src/note.md; jj squash; jj git push --named topic=@-",
        );
        // jj rewrites commits as a matter of course, and pushes them under a lease.
        sandbox.passes("echo more >> src/note.md; jj squash; jj git push -b topic");
        assert!(sandbox.sh("git -C $EMPTY show topic:src/note.md").ends_with("more\n"));
    }
}

#[test]
#[ignore = "run by tests/ways"]
fn the_git_that_jj_is_told_to_run_makes_the_push() {
    let sandbox = with_jj("jj git init --colocate");
    let checked = sandbox.guarded("looselips check").stdout;
    assert!(checked.contains("jj refused") && checked.contains("glab refused"), "{checked}");
    sandbox.sh(
        r#"printf '#!/bin/sh\necho "$*" >> $ROOT/calls; exec /usr/bin/git "$@"\n' > $ROOT/own-git; chmod +x $ROOT/own-git
        jj config set --user git.executable-path $ROOT/own-git"#,
    );
    sandbox.stops("jj git push -c @-");
    sandbox.passes("rm $ROOT/calls src/note.md; echo a > a; jj squash; jj git push -c @-; grep ' push ' $ROOT/calls");
}
