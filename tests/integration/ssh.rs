//! ssh and sftp, against a real sshd.

use serde_json::json;

use crate::sandbox::{Sandbox, invent};

const SSH: &str = "ssh -F $SSH box.example";
const SFTP: &str = "sftp -q -F $SSH";

fn sandbox() -> Sandbox {
    Sandbox::new().with_ssh()
}

fn has_leaked(sandbox: &Sandbox) -> bool {
    String::from_utf8_lossy(&sandbox.outside()).contains("Acct-")
}

#[test]
fn input_and_the_remote_command_are_judged_before_ssh_connects() {
    let sandbox = sandbox();
    sandbox.sh("tar cz data > data.tgz; (seq 100000; cat data/note.md) > long");
    for call in [
        r#"cat data.tgz | SSH "tar xz -C $ROOT/box""#,
        r#"cat long | SSH "cat > $ROOT/box/a""#,
        r#"SSH "cat > $ROOT/box/a" < data/note.md"#,
        r#"SSH -n "echo $ACCT > $ROOT/box/a""#,
        r#"SSH -o "SetEnv A=$GHP" true"#,
    ] {
        assert!(sandbox.stops(&call.replace("SSH ", &format!("{SSH} "))).contains("refused `ssh`"), "{call}");
    }
    sandbox.passes(&format!(r#"tar cz src | {SSH} "tar xz -C $ROOT/box" && cmp src/app.py $ROOT/box/src/app.py"#));
}

#[test]
fn input_that_comes_late_is_cut_off() {
    let sandbox = sandbox();
    let late = "until [ -e $ROOT/box/a ]; do sleep 0.05; done; tar c data";
    assert_eq!(sandbox.guarded(&format!(r#"({late}) | {SSH} "cat > $ROOT/box/a""#)).status, 126);
    assert!(!has_leaked(&sandbox));
}

#[test]
fn a_clean_call_is_the_same_as_without_the_shim() {
    let sandbox = sandbox();
    sandbox.write("noise", invent::noise(5_000_000));
    for script in [
        "git log -p | SSH 'cksum; echo aside >&2; exit 7'",
        "cat noise | SSH cksum",
        "(echo first; sleep 0.5; printf last) | SSH cat",
        "SSH echo input is never written",
        "SSH echo input is closed <&-",
        "yes | SSH head -2",
        "SSH -n cat < data/note.md",
        "SSH -G < data/note.md",
        "SSH -O check < data/note.md",
        "ssh -V; ssh -Q cipher; ssh",
        "seq 3 | while read n; do SSH -n echo $n; done",
        "seq 3 > list; while read n; do SSH -o ProxyCommand=false true 2> /dev/null; echo $n; done < list",
        "while read n; do SSH -o ProxyCommand=false true 2> /dev/null; echo $n; done <<< $'1\n2\n3'",
        "SSH \"touch $ROOT/up; cat\" <&0 2> /dev/null & until rm $ROOT/up 2> /dev/null; do sleep 0.05; done; kill $!; wait $!",
    ] {
        let script = script.replace("SSH ", &format!("{SSH} "));
        assert_eq!(sandbox.guarded(&script), sandbox.unguarded(&script), "{script}");
    }
}

#[test]
fn a_dialogue_goes_on_whichever_side_speaks_first() {
    let script = format!(
        r#"coproc {SSH} 'echo hello; cat'; read -u $COPROC word; echo $word
        for message in 'line\n' 'words' '\0\1\2ab'; do printf "$message" >&${{COPROC[1]}}; head -c 5 <&$COPROC; done"#
    );
    assert_eq!(sandbox().passes(&script), "hello\nline\nwords\0\x01\x02ab");
}

#[test]
fn a_terminal_session_keeps_its_terminal_even_while_the_config_is_broken() {
    let sandbox = sandbox();
    let in_terminal = |call: &str| format!("script -qec \"{call}\" /dev/null");
    sandbox.write("../tools/ssh", "#!/bin/sh\n[ -t 0 ] && echo terminal\n");
    sandbox.sh("chmod +x ../tools/ssh; cp ../tools/ssh ../tools/sftp");
    sandbox.write(".looselips-guard.json", "{");
    for call in ["ssh box.example", "sftp box.example"] {
        let script = format!("PATH=~/.looselips/bin:~/tools:$PATH; {}", in_terminal(call));
        assert!(sandbox.passes(&script).contains("terminal"), "{call}");
    }
}

#[test]
fn the_ssh_that_other_tools_start_is_not_judged_again() {
    let sandbox = sandbox();
    sandbox.config(json!({ "routes": { "git-push": false, "scp": false } }));
    sandbox.sh("cp data/note.md n; save n; echo 'note' > data/$ACCT");
    sandbox.passes(
        "set -e; git push -q box.example:$EMPTY main; git clone -q box.example:$EMPTY ../clone
        git push -q --receive-pack=\"env git-receive-pack\" box.example:$PUBLIC main
        rsync -a data $BOX/$ACCT; scp -S ssh -F $SSH data/note.md $BOX/a; scp -O -S ssh -F $SSH data/note.md $BOX/$ACCT.md
        sftp -S ssh -F $SSH $BOX <<< 'put data/note.md'",
    );
}

#[test]
fn the_ssh_that_a_git_hook_or_alias_starts_is_judged() {
    let sandbox = sandbox();
    let upload = format!(r#"exec {SSH} "cat > $ROOT/box/a" < data/note.md"#);
    sandbox.write(".git/hooks/pre-push", format!("#!/bin/sh\n{upload}\n"));
    sandbox.sh(&format!("chmod +x .git/hooks/pre-push; git config alias.up '!{upload}'"));
    for call in ["git up", "git push -q box.example:$EMPTY main"] {
        assert!(sandbox.guarded(call).stderr.contains("refused `ssh`"), "{call}");
    }
    assert!(!has_leaked(&sandbox));
}

#[test]
fn a_jump_host_works_and_a_tunnel_by_hand_is_judged() {
    let sandbox = sandbox();
    sandbox.stops(&format!("{SSH} -W 127.0.0.1:$SINK < data/note.md"));
    let script = r#"port=$(python3 -c 'import socket; s = socket.socket(); s.bind(("127.0.0.1", 0)); print(s.getsockname()[1])')
        /usr/sbin/sshd -D -f $ROOT/sshd_config -o PidFile=none -o ListenAddress=127.0.0.1:$port & trap "kill $!" EXIT
        until /usr/bin/nc -z 127.0.0.1 $port; do sleep 0.05; done
        ssh -F $SSH -J box.example -p $port 127.0.0.1 echo jumped"#;
    assert_eq!(sandbox.passes(script), "jumped\n");
}

#[test]
fn a_trusted_host_is_known_by_its_alias() {
    let sandbox = sandbox();
    sandbox.sh(r"printf 'Host books\nHostName store.corp.example\n' >> $SSH");
    sandbox.config(json!({ "trusted": ["store.corp.example"] }));
    sandbox.stops("ssh -F $SSH store.corp.example -o HostName=other.example cat < data/note.md");
    sandbox.stops("ssh -F $SSH books -W other.invalid:9 -o ProxyCommand=false < data/note.md");
    sandbox.passes("cat data/note.md | ssh -F $SSH books cat && sftp -F $SSH books:$ROOT/box <<< 'put data/note.md'");
}

#[test]
fn ssh_follows_the_switch_of_nc_unless_it_has_its_own() {
    let (sandbox, call) = (sandbox(), format!("{SSH} cat < data/note.md"));
    for routes in [json!({ "nc": false }), json!({ "ssh": false })] {
        sandbox.config(json!({ "routes": routes }));
        sandbox.passes(&call);
    }
    sandbox.config(json!({ "routes": { "nc": false, "ssh": true } }));
    sandbox.stops(&call);
    assert!(sandbox.passes("looselips log --route ssh").contains("box.example"));
}

#[test]
fn sftp_is_judged_by_the_files_that_it_uploads() {
    let sandbox = sandbox();
    sandbox.sh("cp data/note.md 'a b'; cp data/note.md src/.hidden; mkdir -p safe/deep; echo a > 'safe/*'
        ln -s ../../data/note.md safe/deep/link; ln -s ../data/note.md safe/link");
    let batch = |commands: &str| {
        sandbox.write("batch", commands);
        format!("{SFTP} -b batch $BOX")
    };
    for commands in [
        "put data/note.md",
        "lcd data\n-mput *.md",
        "-lcd missing\n@reput \"a b\"",
        "PUT a\\ b",
        "put -r src",
        "put d*/n???.md",
        "put safe/link",
        "put data/clean.md Acct-50417733",
        "!cp data/note.md new\nput new",
    ] {
        sandbox.stops(&batch(commands));
    }
    sandbox.stops(&format!("{SFTP} -r $BOX <<< 'put data'"));
    sandbox.stops(&format!("{SFTP} -b <(echo put data/note.md) $BOX"));
    for commands in
        ["mput src/*", "put 'safe/*'", "put -r safe/deep", "-put data", "put data/clean.md # note", "bye\nput 'a b'"]
    {
        sandbox.passes(&batch(commands));
    }
    sandbox.passes(&format!("echo put src/app.py piped | {SFTP} -b - $BOX && cmp src/app.py $ROOT/box/piped"));
    assert!(!has_leaked(&sandbox));
}

#[test]
fn sftp_takes_commands_as_they_come_and_downloads_pass() {
    let sandbox = sandbox();
    let commands =
        "echo put data/clean.md; until [ -e $ROOT/box/clean.md ]; do sleep 0.05; done; echo put data/note.md";
    assert_eq!(sandbox.guarded(&format!("({commands}) | {SFTP} $BOX")).status, 126);
    assert!(!has_leaked(&sandbox));
    sandbox.sh("cp data/note.md $ROOT/box/$ACCT");
    sandbox.passes(&format!("{SFTP} $BOX/$ACCT a && {SFTP} $BOX <<< \"get $ACCT b\" && cmp a b"));
}

#[test]
fn an_install_from_before_the_ssh_shims_is_noticed_and_mended() {
    let sandbox = sandbox();
    sandbox.sh("rm ~/.looselips/bin/{ssh,sftp}");
    let report = sandbox.guarded("looselips check").stdout;
    assert!(report.contains("ssh has no shim") && report.contains("sftp has no shim"), "{report}");
    assert!(sandbox.guarded("looselips explain -- ssh -F $SSH -n box.example ls").stdout.contains("meets no shim"));
    let report = sandbox.guarded("looselips init; looselips check").stdout;
    assert!(report.contains("ssh refused a made-up") && report.contains("sftp refused a made-up"), "{report}");
}
