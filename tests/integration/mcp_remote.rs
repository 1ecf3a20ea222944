//! `looselips mcp --url` between the official SDK's client and server, and `init` for the apps that have no hooks.

use std::io::{BufRead, BufReader, Read, Write};
use std::net::TcpListener;

use serde_json::{Value, json};

use crate::sandbox::{ACCOUNT, Sandbox};

const ROOT: &str = env!("CARGO_MANIFEST_DIR");

/// What the host prints in each of `modes`, and then what the server has received.
fn through_the_sdk(kind: &str, modes: &str) -> String {
    let sandbox = Sandbox::new();
    sandbox.config(json!({ "redact": true, "trust_local": true }));
    let printed = sandbox.sh(&format!(
        r#"python={ROOT}/target/tools/bin/python; echo "key $GHP" > key; mkfifo port
        $python {ROOT}/tests/mcp/server.py {kind} > port & trap "kill $!" EXIT; read -r port < port
        for mode in {modes}; do
            SIGN_IN="Bearer abc" $python {ROOT}/tests/mcp/host.py $mode "$LOOSELIPS" mcp --name notes \
                --url http://127.0.0.1:$port/mcp --header-from Authorization=SIGN_IN
        done; cat received"#
    ));
    assert!(!printed.contains(ACCOUNT) && !printed.contains(&sandbox.env["GHP"]), "{printed}");
    printed
}

#[track_caller]
fn assert_judged(printed: &str, version: &str) {
    for line in ["False posted in Malmö", "True looselips: refused", "False key "] {
        assert!(printed.contains(&format!("{version} {line}")), "{printed}");
    }
    assert!(printed.ends_with("hello Bearer abc\n"), "{printed}");
}

#[test]
fn calls_are_judged_and_results_redacted_with_a_session_and_without() {
    for kind in ["stream", "json"] {
        let printed = through_the_sdk(kind, "legacy auto");
        assert_judged(&printed, "2025-11-25");
        assert_judged(&printed, "2026-07-28");
    }
}

#[test]
fn a_server_of_the_older_kind_is_reached_too() {
    assert_judged(&through_the_sdk("older", "auto"), "2025-11-25");
}

fn call(text: &str) -> String {
    let params = json!({ "name": "post", "arguments": { "text": text } });
    format!("{}\n", json!({ "jsonrpc": "2.0", "id": 1, "method": "tools/call", "params": params }))
}

#[test]
fn a_remote_servers_destination_is_its_host() {
    let sandbox = Sandbox::new();
    // The recorder is the sandbox's proxy, so it gets all that is meant for that host.
    let post = || sandbox.fed(r#""$LOOSELIPS" mcp --url http://notes.example/k3y/mcp"#, call(ACCOUNT)).stdout;
    let refusal = post();
    assert!(refusal.contains("to notes.example") && !refusal.contains("k3y"), "{refusal}");
    assert!(sandbox.recorder.received().is_empty());

    sandbox.config(json!({ "trusted": ["notes.example"] }));
    assert!(!post().contains("refused"));
    assert!(String::from_utf8_lossy(&sandbox.recorder.received()).contains(ACCOUNT));
}

/// Answers each POST with the next of `replies`, each a status, headers and a body. The thread returns the requests.
fn scripted_server(replies: Vec<[&'static str; 3]>) -> (u16, std::thread::JoinHandle<Vec<String>>) {
    let listener = TcpListener::bind("127.0.0.1:0").unwrap();
    let port = listener.local_addr().unwrap().port();
    let serve = move || {
        let mut requests = Vec::new();
        while requests.len() < replies.len() {
            let mut stream = BufReader::new(listener.accept().unwrap().0);
            let head: Vec<_> =
                stream.by_ref().lines().map(Result::unwrap).take_while(|line| !line.is_empty()).collect();
            let length = head.iter().find_map(|line| line.strip_prefix("content-length: ")).unwrap_or("0");
            let mut request = head.join("\n");
            stream.by_ref().take(length.parse().unwrap()).read_to_string(&mut request).unwrap();
            let is_post = request.starts_with("POST");
            let [status, headers, body] = if is_post { replies[requests.len()] } else { ["405 No", "", ""] };
            write!(stream.get_mut(), "HTTP/1.1 {status}\r\n{headers}connection: close\r\n\r\n{body}").unwrap();
            requests.extend(is_post.then_some(request));
        }
        requests
    };
    (port, std::thread::spawn(serve))
}

#[test]
fn a_session_that_has_expired_is_replaced_unseen() {
    let opened = r#"{"id":0,"result":{"protocolVersion":"2025-06-18"}}"#;
    let (port, server) = scripted_server(vec![
        ["200 OK", "mcp-session-id: first\r\n", opened],
        ["404 Gone", "", ""],
        ["200 OK", "mcp-session-id: second\r\n", opened],
        ["202 Accepted", "", ""],
        ["200 OK", "", "{\"id\":1,\n\"result\":{}}"],
    ]);
    let input = format!("{}\n{}", json!({ "id": 0, "method": "initialize" }), call("hello"));
    let outcome = Sandbox::new().fed(&format!(r#""$LOOSELIPS" mcp --url http://127.0.0.1:{port}/"#), input);
    assert_eq!(outcome.stdout, format!("{opened}\n{{\"id\":1, \"result\":{{}}}}\n"), "{}", outcome.stderr);
    let last = server.join().unwrap().pop().unwrap();
    assert!(last.contains("mcp-session-id: second") && last.contains("mcp-protocol-version: 2025-06-18"), "{last}");
    assert!(last.contains("user-agent: looselips/"), "{last}");
}

#[test]
fn a_request_that_gets_no_answer_gets_an_error_that_says_why() {
    let sandbox = Sandbox::new();
    for (reply, why) in [
        (["401 Unauthorized", "", ""], "does no OAuth"),
        (["307 Moved", "location: http://127.0.0.1:1/\r\n", ""], "redirects"),
        (["200 OK", "content-type: text/event-stream\r\n", ": bye\n\n"], "without an answer"),
        (["200 OK", "", "<html>"], "not JSON"),
    ] {
        let (port, _server) = scripted_server(vec![reply]);
        let outcome = sandbox.fed(&format!(r#""$LOOSELIPS" mcp --url http://127.0.0.1:{port}/"#), call("hello"));
        let answer: Value = serde_json::from_str(&outcome.stdout).unwrap();
        assert!(answer["id"] == 1 && answer["error"]["message"].as_str().unwrap().contains(why), "{answer}");
    }
}

const DESKTOP: &str = "../.config/Claude/claude_desktop_config.json";
const ZED: &str = "../.config/zed/settings.json";

#[test]
fn init_wraps_an_apps_servers_once_and_uninstall_restores_them() {
    let sandbox = Sandbox::new();
    let read = |file| std::fs::read_to_string(sandbox.project.join(file)).unwrap();
    let zed = r#"// mine
{ "context_servers": {
    "issues": { "url": "https://a.example/mcp", "headers": { "Authorization": "Bearer abc" } },
    "signs-in": { "url": "https://b.example/mcp" },
} }"#;
    sandbox.write(ZED, zed);
    sandbox.write(DESKTOP, json!({ "mcpServers": { "crm": { "command": "cat", "args": ["-u"] } } }).to_string());
    assert!(sandbox.guarded("looselips check").stdout.contains("Claude Desktop: the MCP server crm is not guarded"));
    assert!(!sandbox.passes("looselips init --dry-run zed").contains("Bearer"));
    assert_eq!(read(ZED), zed);

    sandbox.passes("looselips init claude-desktop zed");
    let once = [read(DESKTOP), read(ZED)];
    sandbox.passes("looselips init");
    assert_eq!([read(DESKTOP), read(ZED)], once);
    let checked = sandbox.guarded("looselips check").stdout;
    assert!(checked.contains("crm is behind") && checked.contains("issues is behind"), "{checked}");
    assert!(checked.contains("signs-in is not guarded") && checked.contains("OAuth"), "{checked}");

    let mut desktop: Value = serde_json::from_str(&once[0]).unwrap();
    let entry = &desktop["mcpServers"]["crm"];
    let words = [&entry["command"]].into_iter().chain(entry["args"].as_array().unwrap());
    let command = shell_words::join(words.map(|word| word.as_str().unwrap()));
    assert!(sandbox.fed(&command, call(ACCOUNT)).stdout.contains("looselips: refused"));
    assert_eq!(sandbox.fed(&command, call("hello")).stdout, call("hello"));

    desktop["mcpServers"]["crm"]["args"].as_array_mut().unwrap().push("-v".into());
    desktop["mcpServers"]["new"] = json!({ "command": "new" });
    sandbox.write(DESKTOP, desktop.to_string());
    sandbox.passes("looselips uninstall");
    let servers = json!({ "crm": { "command": "cat", "args": ["-u", "-v"] }, "new": { "command": "new" } });
    assert_eq!(serde_json::from_str::<Value>(&read(DESKTOP)).unwrap()["mcpServers"], servers);
    assert_eq!(read(ZED), zed);
}

#[test]
fn an_apps_file_that_does_not_parse_is_left_as_it_is() {
    let sandbox = Sandbox::new();
    sandbox.write(DESKTOP, "{ \"mcpServers\": ");
    let outcome = sandbox.guarded("looselips init claude-desktop");
    assert!(outcome.status == 1 && outcome.stderr.contains("does not parse"), "{outcome:?}");
    assert_eq!(sandbox.sh(&format!("cat {DESKTOP}")), "{ \"mcpServers\": ");
}
