use fastrand::Rng;

use super::{Case, compare, pick};
use crate::sandbox::Sandbox;

/// A small tree with the private file in one place, or behind one link.
fn tree(random: &mut Rng) -> String {
    let plant = pick(
        random,
        &[
            "cp data/note.md t/a.md",
            "cp data/note.md t/sub/b.log",
            "cp data/note.md t/.hidden",
            "cp data/note.md 't/sub/deep/c d.md'",
            "ln -s ../data/note.md t/link",
            "ln -s ../../data t/sub/folder",
            "touch t/sub/$ACCT",
            "cp data/note.md t/core",
        ],
    );
    format!(
        "rm -rf t $ROOT/box/* $ROOT/box/.[a-z]*; mkdir -p t/sub/deep; echo x | tee t/a.md t/sub/b.log; echo '- *.log' > t/.rsync-filter; {plant}"
    )
}

#[test]
fn rsync() {
    let options = [
        "-a",
        "-a",
        "-r",
        "-d",
        "-L",
        "-k",
        "--copy-unsafe-links",
        "-q",
        "-n",
        "-R",
        "-C",
        "-F",
        "--no-r",
        "--exclude '*.md'",
        "--exclude=sub/",
        "--exclude '.*'",
        "--include '*/' --include '*.md' --exclude '*'",
        "-f '- deep'",
        "--max-size=10",
        "--exclude-from=<(echo b.log)",
        "-z",
        "--delete",
    ];
    compare(&Sandbox::new().with_ssh(), 0.07, |random| {
        let chosen: Vec<_> = (0..random.usize(1..4)).map(|_| pick(random, &options)).collect();
        let sources = pick(
            random,
            &["-a t", "-r t/", "t/*", "-a $PWD/t/sub t/a.md", "-a --files-from=<(printf 'a.md\\nsub/\\n') t"],
        );
        Case { setup: tree(random), call: format!("rsync {sources} {} $BOX/ >/dev/null", chosen.join(" ")), then: "" }
    });
}

#[test]
fn scp() {
    compare(&Sandbox::new().with_ssh(), 0.03, |random| {
        let call = format!(
            "scp -F $SSH {} {} $BOX/",
            pick(random, &["-r", "-rp", "-qrC", "-O -r", "-l 9000 -r"]),
            pick(random, &["t", "t/sub", "t/*", "t/a.md", "-- t/sub/deep t/a.md"])
        );
        Case { setup: tree(random), call, then: "" }
    });
}
