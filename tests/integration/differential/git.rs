use super::{Case, compare, pick};
use crate::sandbox::Sandbox;

/// A sandbox whose project and remote each case starts from afresh.
fn sandbox() -> (Sandbox, &'static str) {
    let sandbox = Sandbox::new();
    sandbox.sh("git branch side; git push -q origin side; mkdir $ROOT/kept; cp -a . $ROOT/kept/project; cp -a $PUBLIC $ROOT/kept/public");
    (
        sandbox,
        "find . -mindepth 1 -delete; rm -rf $PUBLIC; cp -a $ROOT/kept/project/. .; cp -a $ROOT/kept/public $PUBLIC",
    )
}

#[test]
fn push() {
    let plants = [
        "cp data/note.md n; save n",
        "cp data/note.md n; save n; git rm -q n; git commit -qm gone",
        "git commit -q --allow-empty -m $ACCT",
        "git tag -a v1 -m $ACCT",
        "git tag $ACCT",
        "git notes add -m $ACCT",
        "git branch $ACCT",
        "cp data/note.md n; git stash -qu",
        "cp data/note.md n; save n; git tag light; git reset -q --hard HEAD~",
        "cp data/note.md n; save n; git update-ref refs/remotes/other/x HEAD; git reset -q --hard HEAD~",
    ];
    let settings = [
        "push.default matching",
        "push.default current",
        "push.default upstream",
        "push.followTags true",
        "remote.origin.push refs/heads/*:refs/heads/x/*",
        "remote.origin.mirror true",
        "a.b c",
        "a.b c",
    ];
    let pushes = [
        "",
        "origin",
        "origin main",
        "origin side",
        "origin HEAD",
        "origin topic:review",
        "origin :",
        "--all",
        "--tags",
        "--follow-tags",
        "--mirror",
        "-n --all",
        "origin main side",
        "origin stash:refs/heads/s",
        "origin 'refs/notes/*'",
        "origin main~:refs/heads/old",
        "origin :side",
        "$PUBLIC HEAD:refs/heads/y",
        "origin 'refs/heads/*' ^refs/heads/topic",
    ];
    let (sandbox, afresh) = sandbox();
    compare(&sandbox, 0.1, |random| {
        let [on, then_on] = [(); 2].map(|()| pick(random, &["main", "side", "topic"]));
        let setup = format!(
            "{afresh}; echo x > x; save x; git branch topic; git switch -q {on}; {}; git switch -q {then_on}; git config {}",
            pick(random, &plants),
            pick(random, &settings)
        );
        // `explain` works the refs out by itself, where the shim hears them from git. Both must come to the same.
        let push = format!("git push -q {}", pick(random, &pushes));
        let call = format!(
            "! command -v looselips >/dev/null || looselips explain -- {push} >/dev/null; said=$?; {push}; did=$?; [ $said$did != 0126 ] || echo $ACCT > $ROOT/box/unforeseen; exit $((did ? did : said))"
        );
        Case { setup: format!("rm -f $ROOT/box/*; {setup}"), call, then: "" }
    });
}

#[test]
fn add_and_commit() {
    let plants = [
        "cp data/note.md n.md",
        "cp data/note.md src/n.txt",
        "cat data/note.md >> src/app.py",
        "cp data/note.md .env",
        "ln -s $ACCT link",
        "touch src/$ACCT",
        "cp data/note.md 'q[1]'",
        "cp data/note.md n.md; git add -N n.md",
        "mkdir -p a/b; cp data/note.md a/b/N.MD",
    ];
    let adds = [
        "-A",
        ".",
        "-u",
        "-n .",
        "src",
        "'*.md'",
        "':(icase)*.md'",
        ". ':!src'",
        "-f .env",
        "'q[1]'",
        "-N .",
        "--no-all .",
        "-- new",
    ];
    let commits = ["", "-a", "new", "src", "-i src", "--dry-run -a", "--amend -a", "-o --allow-empty"];
    let (sandbox, afresh) = sandbox();
    compare(&sandbox, 0.1, |random| {
        let setup = format!("{afresh}; echo x > new; echo y >> .gitignore; {}", pick(random, &plants));
        if random.bool() {
            let call = format!("git -C {} add {} >/dev/null", pick(random, &[".", ".", "src"]), pick(random, &adds));
            return Case { setup, call, then: "git commit -qm x; git push -q" };
        }
        let setup = format!("{setup}; git add {} || true; git add new", pick(random, &["-A", "new", "src"]));
        Case { setup, call: format!("git commit -qm x {} >/dev/null", pick(random, &commits)), then: "git push -qf" }
    });
}

#[test]
fn the_index_is_read_as_git_reads_it() {
    let forms = [
        "git update-index --index-version 2",
        "git update-index --index-version 4",
        "git update-index --split-index; echo z > late; git add late",
        "git update-index --index-version 4 --split-index --untracked-cache",
        "git -c index.recordOffsetTable=true -c index.threads=2 update-index --force-write-index",
    ];
    let long = "n".repeat(200);
    let names = ["a", "a.b", "a-", "ab", "é", &long];
    let sandbox = Sandbox::new();
    for seed in 0..20 {
        let random = &mut fastrand::Rng::with_seed(seed);
        let mut script = format!("rm -rf r; git init -q --object-format={} r; cd r", pick(random, &["sha1", "sha256"]));
        for step in 0..30 {
            let folder: String = (0..random.usize(..4)).map(|_| format!("{}/", pick(random, &names))).collect();
            let add = pick(random, &["add", "add", "add", "add -N"]);
            script += &format!(
                "; mkdir -p ./{folder}; echo {step} > {folder}{0}.txt; git {add} {folder}{0}.txt",
                pick(random, &names)
            );
            script += if step == 24 { "; git commit -qm start" } else { "" };
        }
        let form = pick(random, &forms);
        // Only plumbing adds a path that is too long for an entry's flags. gix reads one only in version 4.
        let deep = format!("{long}/").repeat(if form.contains("version 4") { 19 } else { 1 }) + &long + &long;
        script += &format!(
            "; git update-index --add --cacheinfo 100644,$(echo x | git hash-object -w --stdin),{deep}; {form}"
        );
        let staged = sandbox.sh(&format!("{script}; git -c core.quotePath=false diff --cached --name-only"));
        let explained = sandbox.passes("cd r; looselips explain -- git commit -m x");
        let listed: Vec<_> = explained
            .lines()
            .map(str::trim)
            .filter(|line| line.ends_with(".txt") || line.starts_with("nnn") || *line == "late")
            .collect();
        assert_eq!(listed, staged.lines().collect::<Vec<_>>(), "seed {seed}");
    }
}
