//! The parts and forms of a request, and the verdict's way through the gate.

use serde_json::json;

use super::Web;
use crate::sandbox::{ACCOUNT, invent};

#[test]
fn every_part_and_framing_of_a_request_is_read() {
    let web = Web::new();
    web.sandbox
        .sh("for kind in note clean; do cp data/$kind.md $kind; gzip -k $kind; python3 -m zipfile -c $kind.zip $kind
        { seq 300000; cat $kind; } > $kind.long; done");
    for form in [
        "-G --data-urlencode q@FILE",
        "--data-urlencode text@FILE",
        "-H \"X-Note: $(cat FILE)\"",
        "-F a=1 -F upload=@FILE.zip",
        "-F 'text=<FILE'",
        "-H 'Content-Encoding: gzip' --data-binary @FILE.gz",
        "--http1.1 -H 'Expect: 100-continue' -T FILE.long",
        "--http1.1 -T - < FILE",
        "-T - < FILE.long",
    ] {
        let post = |file| format!("post https://api.example/in {}", form.replace("FILE", file));
        assert!(web.stops(&post("note")).stderr.contains(ACCOUNT), "{form}");
        let received = web.passes(&post("clean"));
        assert!(!form.contains("long") || received.ends_with("300000\nThe total is off by one.\n\n"), "{form}");
    }
    assert!(web.stops("post https://api.example/ -H 'Content-Encoding: br' -d a").stderr.contains("encoded as br"));
}

#[test]
fn a_refusal_is_a_403_with_the_usual_text_and_can_be_approved_once() {
    let web = Web::new();
    let leak = "post -w '%{http_code}' http://api.example/ -d $ACCT";
    let refused = web.stops(leak);
    let text = refused.stdout.strip_suffix("403").unwrap();
    assert!(text.starts_with("looselips: refused `curl`: it would send private data to api.example.\n"), "{text}");
    assert!(refused.stderr.contains(text));
    assert!(web.sandbox.passes("looselips log").contains("api.example"));

    let id = text.split("looselips approve ").nth(1).unwrap().split('`').next().unwrap();
    web.sandbox.sh(&format!("echo y | script -qec '\"$LOOSELIPS\" approve {id}' /dev/null"));
    assert!(web.passes(leak).contains(ACCOUNT));
    web.stops(leak);
}

#[test]
fn shadow_mode_trust_and_the_stop_hold_as_for_a_shim() {
    let web = Web::new();
    let leak = "post https://api.example/mine/a -d $ACCT";
    for config in [json!({ "mode": "shadow" }), json!({ "trusted": ["api.example/mine"] })] {
        web.sandbox.config(config);
        assert!(web.passes(leak).contains(ACCOUNT));
    }
    web.stops("post https://api.example/other -d $ACCT");
    web.sandbox.sh("\"$LOOSELIPS\" stop");
    assert!(web.stops(leak).stderr.contains("stopped everything"));
}

#[test]
fn signing_in_passes_and_the_same_credential_as_content_does_not() {
    let mut web = Web::new();
    for (name, shape) in [("APP_SECRET", "{alnum:40}"), ("KEY_ID", "AKIA{base32:16}")] {
        web.sandbox.env.insert(name.into(), invent::fill(shape));
    }
    for sign_in in [
        "https://api.github.com/user -H \"Authorization: Bearer $GHP\"",
        "https://api.github.com/user -u me:$GHP",
        "https://api.example/ -b session=$APP_SECRET",
        "https://api.example/token -d grant_type=client_credentials -d client_secret=$APP_SECRET",
        "https://api.example/token --json \"{\\\"refresh_token\\\":\\\"$APP_SECRET\\\"}\"",
        "https://api.example/token -F client_secret=$APP_SECRET",
        "https://api.example/bucket --aws-sigv4 aws:amz:us-east-1:s3 -u $KEY_ID:$APP_SECRET",
    ] {
        web.passes(&format!("post {sign_in}"));
    }
    web.stops("post https://api.example/ -H \"Authorization: Bearer $GHP\"");
    web.stops("post https://api.example/ -d note=$APP_SECRET");
}

#[test]
fn a_dump_of_settings_is_no_sign_in_although_its_fields_are_named_like_one() {
    let mut web = Web::new();
    web.sandbox.env.insert("APP_SECRET".into(), invent::fill("{alnum:40}"));
    let post = |rest: &str| format!("post https://api.example/{}", rest.replace('@', "'$APP_SECRET'"));
    for (dump, sign_in) in [
        (r#"a -d '{"API_KEY":"@","DB_PASSWORD":"b"}'"#, r#"a -d '{"API_KEY":"@","USER_ID":"b"}'"#),
        (r#"a -d '{"db":{"password":"@"},"api_key":"b","secret":"c"}'"#, r#"a -d '{"password":"@","secret":"c"}'"#),
        ("a -d 'API_KEY=@&DB_PASSWORD=b'", "a -d 'client_secret=@&password=b'"),
        (r#"a -d '{"config":{"password":"@"}}'"#, r#"a -d '{"user":{"password":"@"}}'"#),
        (r#"db.json -X PUT -d '{"password":"@"}'"#, r#"v1/auth/login -X PUT -d '{"password":"@"}'"#),
    ] {
        web.stops(&post(dump));
        web.passes(&post(sign_in));
    }
}

#[test]
fn a_response_streams() {
    let script = "post -N https://api.example/events | { read first && post https://api.example/seen && grep data:2; }";
    Web::new().passes(script);
}

#[test]
fn a_change_to_the_config_or_a_source_counts_on_an_open_connection() {
    let web = Web::new();
    web.sandbox.write("data/names.txt", "Quillfern\n");
    web.sandbox.config(json!({ "sources": [{ "type": "txt", "path": "data/names.txt" }] }));
    let client = r#"
import pathlib, requests
session = requests.Session()
post = lambda: print(session.post("https://api.example/", data="Brindlewick").status_code)
post(); post()
pathlib.Path("data/names.txt").write_text("Brindlewick\n"); post()
pathlib.Path(".looselips-guard.json").write_text("{}"); post()
pathlib.Path(".looselips-guard.json").write_text("{"); post()
"#;
    web.sandbox.write("post.py", client);
    assert_eq!(web.run("$PYTHON post.py").stdout, "200\n200\n403\n200\n403\n");
}

#[test]
fn what_cannot_go_through_the_proxy_names_the_setting_that_lets_it_pass() {
    let web = Web::new();
    let clients = [
        "post -k https://dev.example/",
        "post --cacert $ROOT/ca.pem --capath /nowhere https://api.example/",
        "post --cert $ROOT/dev.pem --key $ROOT/key.pem https://mtls.example/",
    ];
    for client in clients {
        let message = web.stops(client).stderr;
        assert!(message.contains("\"unread_hosts\"") && !message.contains("Other("), "{client}: {message}");
    }
    web.sandbox.config(json!({ "unread_hosts": ["*.example"] }));
    for client in clients {
        web.passes(client);
    }
    web.sandbox.stops("curl https://api.example/ -d $ACCT");
}

#[test]
fn a_self_signed_server_that_the_user_trusts_is_accepted_under_its_own_name_only() {
    let mut web = Web::new();
    web.sandbox.env.insert("NODE_EXTRA_CA_CERTS".into(), format!("{}/dev.pem", web.sandbox.root.display()));
    web.tells_apart("post https://dev.example/ -d");
    web.stops("post https://dev.other.example/");

    web.sandbox.env.remove("NODE_EXTRA_CA_CERTS");
    web.stops("post https://dev.example/");
    web.sandbox.sh("echo cafile=$ROOT/dev.pem > ~/.npmrc");
    web.passes("post https://dev.example/");
}

#[test]
fn a_host_in_the_users_no_proxy_is_judged_and_then_reached_directly() {
    let web = Web::new();
    web.tells_apart("post http://127.0.0.1:$PORT/a -d");
    assert!(web.passes("post http://127.0.0.1:$PORT/a").starts_with("GET /a "));
    assert!(web.passes("post http://api.example/a").starts_with("GET http://api.example/a "));
    web.sandbox.config(json!({ "trust_local": true }));
    web.passes("post http://127.0.0.1:$PORT/a -d $ACCT");
}
