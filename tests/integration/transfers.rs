//! scp and rsync.

use serde_json::json;

use crate::sandbox::Sandbox;

#[test]
fn scp_uploads_are_read_through_links() {
    let sandbox = Sandbox::new().with_ssh();
    sandbox.passes("scp -F $SSH -r src data/clean.md $BOX/");
    sandbox.stops("scp -F $SSH -p data/*.md $BOX/");
    sandbox.stops(r#"scp -F $SSH data/clean.md "$BOX/$ACCT.md""#);
    sandbox.stops("scp -F $SSH data/note.md scp://box.example/tmp");
    sandbox.stops("ln -s ../data src/sample; scp -F $SSH -r src $BOX/");
    assert!(sandbox.stops("seq 200000 > rows.csv; scp -F $SSH rows.csv $BOX/").contains("over the limit"));
}

#[test]
fn rsync_is_judged_by_its_own_file_list() {
    let sandbox = Sandbox::new().with_ssh();
    sandbox.sh("ln -s ../data/note.md src/link; cp data/note.md $'data/odd\\nname'; echo '- data' > .rsync-filter");
    for call in [
        "-aq data/ $BOX/",
        "-aL src $BOX/",
        "-a $PWD/data src $BOX/",
        "-a --files-from=- . $BOX/ <<< data/note.md",
        "-a --exclude note.md data $BOX/",
        "-aR ./data/./note.md $BOX/",
    ] {
        assert!(sandbox.stops(&format!("rsync {call}")).contains("Acct-"), "{call}");
    }
    for call in [
        "-a src $BOX/",
        "-aF --exclude '.looselips*' . $BOX/",
        "-a --files-from=<(echo data/clean.md) . $BOX/",
        "-an data $BOX/",
        "data $BOX/",
        "-a data ../backup",
    ] {
        sandbox.passes(&format!("rsync {call}"));
    }
    assert!(!String::from_utf8_lossy(&sandbox.outside()).contains("Acct-"));
}

#[test]
fn a_copied_repository_is_read_inside_its_objects() {
    let sandbox = Sandbox::new().with_ssh();
    sandbox.sh("cp data/note.md n; save n; git rm -q n; git commit -qm gone");
    sandbox.stops("rsync -a .git $BOX/");
    sandbox.stops("git gc -q; rsync -a .git $BOX/");
    sandbox.stops("git bundle create -q all.bundle main; scp -F $SSH all.bundle $BOX/");
}

#[test]
fn downloads_pass() {
    let sandbox = Sandbox::new().with_ssh();
    sandbox.sh("cp data/note.md $ROOT/box");
    sandbox.passes("scp -F $SSH $BOX/note.md a && rsync $BOX/note.md b && cmp a b");
}

#[test]
fn ssh_aliases_are_resolved() {
    let sandbox = Sandbox::new().with_ssh();
    sandbox.sh(r#"printf 'Host books\nHostName store.corp.example\nHost near\nHostName 127.0.0.1\n' >> $SSH"#);
    sandbox.config(json!({ "trust_local": true, "trusted": ["store.corp.example"] }));
    sandbox.passes("scp -F $SSH data/note.md books:$ROOT/box/ && rsync data/note.md books:$ROOT/box/");
    sandbox.stops("scp -F $SSH -o HostName=other.example data/note.md store.corp.example:$ROOT/box/x");
    // It is reached through a proxy command, so its loopback is not ours.
    sandbox.stops("scp -F $SSH data/note.md near:$ROOT/box/x");
}

#[test]
fn the_size_limit_is_not_applied_to_the_list_of_names() {
    let sandbox = Sandbox::new().with_ssh();
    sandbox.config(serde_json::json!({ "max_added_file_bytes": 200 }));
    sandbox.sh("mkdir many; touch many/file-{1..50}.dat");
    sandbox.passes("rsync -a many $BOX/ && scp -qr -F $SSH many $BOX/again");
    sandbox.stops("seq 100 > many/long.dat; rsync -a many $BOX/");
}
