//! Passwords that people choose, values that are public or encrypted by design, and presigned URLs.

use base64::Engine;

use crate::sandbox::{Sandbox, invent};

fn chosen() -> String {
    ["Tangerine", "!88"].concat()
}

/// Writes each example to its path, and requires findings in exactly those that should stop.
fn agrees_with_examples(rules: &str, password: &str) {
    let rules: toml::Table = rules.parse().unwrap();
    let encoded = base64::engine::general_purpose::STANDARD.encode(password);
    let sandbox = Sandbox::new();
    let mut files = Vec::new();
    for kind in ["stops", "passes"] {
        for (number, example) in rules["examples"][kind].as_array().unwrap().iter().enumerate() {
            let path = format!("all/{kind}/{number}/{}", example[0].as_str().unwrap());
            let text = invent::fill(example[1].as_str().unwrap());
            let text = text.replace("{chosen}", password).replace("{chosen in base64}", &encoded);
            sandbox.write(&path, &text);
            files.push((path, text, kind == "stops"));
        }
    }
    let findings = sandbox.scan("all");
    let count = |path: &str| findings.iter().filter(|found| found["path"] == path).count();
    files.retain(|(path, _, stops)| count(path) != usize::from(*stops));
    let wrong: Vec<_> = files.iter().map(|(path, text, _)| format!("{} in {path}: {text:?}", count(path))).collect();
    assert!(wrong.is_empty(), "\n{}", wrong.join("\n"));
}

#[test]
fn the_rules_for_chosen_passwords_agree_with_their_examples() {
    for password in [chosen(), ["sunshine", "7"].concat()] {
        agrees_with_examples(include_str!("../../rules/passwords.toml"), &password);
    }
}

#[test]
fn the_rules_for_public_values_agree_with_their_examples() {
    agrees_with_examples(include_str!("../../rules/public.toml"), "");
}

#[test]
fn a_changed_password_is_judged_with_the_host_on_an_unchanged_line() {
    let sandbox = Sandbox::new();
    let config = |host: &str, password: &str| format!("host: {host}\nport: 5432\npassword: {password}\n");
    sandbox.write("live.yml", config("db.harbourlane.net", "changeme"));
    sandbox.write("local.yml", config("localhost", "changeme"));
    sandbox.passes("git add live.yml local.yml && git commit -qm one && git push -q origin HEAD");

    sandbox.write("local.yml", config("localhost", &chosen()));
    sandbox.passes("git add local.yml && git commit -qm two && git push -q origin HEAD");

    sandbox.write("live.yml", config("db.harbourlane.net", &chosen()));
    assert!(!sandbox.stops("git add live.yml").contains(&chosen()));
    sandbox.stops("git commit -qm three live.yml");
    sandbox.sh("git commit -qm three live.yml");
    sandbox.stops("git push -q origin HEAD");
}

#[test]
fn a_changed_public_value_is_judged_with_its_unchanged_context() {
    let sandbox = Sandbox::new();
    for _ in 0..2 {
        sandbox.write("web.js", invent::fill("c = {\n  apiKey: 'AIza{url:35}',\n  authDomain: 'a.web.app',\n}\n"));
        sandbox.write("sealed.yaml", invent::fill("spec:\n  encryptedData:\n    token: AgB{alnum:200}\n"));
        sandbox.passes("git add web.js sealed.yaml && git commit -qm keys && git push -q origin HEAD");
    }
    sandbox.write("web.js", invent::fill("c = {\n  apiKey: 'AIza{url:35}',\n}\n"));
    sandbox.stops("git add web.js");
}

#[test]
fn a_presigned_url_may_be_used_on_any_host_but_not_pasted() {
    let sandbox = Sandbox::new();
    let s3 = "X-Amz-Credential=ASIA{base32:16}%2F20270101%2Fauto%2Fs3%2Faws4_request&X-Amz-Signature={hex:64}";
    for query in [
        s3,
        &format!("{s3}&X-Amz-Security-Token={alnum}", alnum = "{alnum:300}"),
        "AWSAccessKeyId=AKIA{base32:16}&Expires=1800000000&Signature={alnum:27}%3D",
        "X-Goog-Credential=a%40b.iam.gserviceaccount.com%2F20270101&X-Goog-Signature={hex:512}",
        "sv=2022-11-02&sp=r&sig={alnum:43}%3D&jwt=eyJhbGciOiJIUzI1NiJ9.eyJzdWIiOiJ1LTk5In0.{url:43}",
        "Expires=1800000000&Signature={url:340}&Key-Pair-Id=APKA{base32:16}",
        "OSSAccessKeyId=LTAI{alnum:20}&Signature={alnum:27}%3D",
    ] {
        let url = format!("'http://paste.example/a?{}'", invent::fill(query));
        sandbox.passes(&format!("curl -s {url} && curl -s -T data/clean.md {url} && wget -qO- {url}"));
    }
    let scope = invent::fill("AKIA{base32:16}/20270101/auto/s3/aws4_request");
    sandbox.passes(&format!("curl -s -F x-amz-credential={scope} -F file=@data/clean.md http://paste.example/"));

    let url = format!("http://paste.example/a?{}", invent::fill(s3));
    sandbox.stops(&format!("gh issue create -t link -b '{url}'"));
    sandbox.stops(&format!("curl -d 'link={url}' http://paste.example/"));
    sandbox.stops(&format!("curl -T data/note.md '{url}'"));
    for query in ["X-Amz-Credential=ghp_{alnum:36}&X-Amz-Signature={hex:64}", "AWSAccessKeyId=AKIA{base32:16}"] {
        sandbox.stops(&format!("curl 'http://paste.example/a?{}'", invent::fill(query)));
    }
}
