//! Key containers, password hashes and keys in binary data, as the real tools write them.

use crate::sandbox::{Sandbox, invent};

/// Runs `script` in a folder, and requires one finding in each file under `stops` and none under `passes`.
#[track_caller]
fn sorts(sandbox: &Sandbox, script: &str) {
    sandbox.sh(&format!("set -e; mkdir -p stops passes\n{script}"));
    let paths = |folder| -> Vec<String> {
        let path = |found: &serde_json::Value| found["path"].as_str().unwrap().to_string();
        let mut paths: Vec<_> =
            sandbox.scan(folder).iter().filter(|found| found["kind"] == "credential").map(path).collect();
        paths.sort();
        paths
    };
    let files = sandbox.sh("find stops -type f | LC_ALL=C sort");
    assert_eq!(paths("stops"), files.lines().collect::<Vec<_>>());
    assert_eq!(paths("passes"), [""; 0]);
}

fn rules() -> toml::Table {
    include_str!("../../rules/keys.toml").parse().unwrap()
}

fn examples(rule: &toml::Value, key: &str) -> Vec<String> {
    let listed = rule.get(key).and_then(toml::Value::as_array).into_iter().flatten();
    listed.map(|text| text.as_str().unwrap().to_string()).collect()
}

#[test]
fn binary_private_keys_are_found_raw_or_encoded_and_their_public_halves_pass() {
    let sandbox = Sandbox::new();
    sorts(
        &sandbox,
        r#"openssl req -x509 -newkey rsa:2048 -nodes -subj /CN=x -keyout k -out c 2>/dev/null
        openssl rsa -in k -traditional -outform DER -out stops/pkcs1
        openssl pkcs8 -topk8 -in k -nocrypt -outform DER -out stops/pkcs8
        openssl pkcs8 -topk8 -in k -passout pass:a -outform DER -out stops/encrypted
        openssl ecparam -name prime256v1 -genkey -noout -outform DER -out stops/sec1
        openssl genpkey -algorithm ed25519 -outform DER -out stops/ed25519
        openssl rsa -in k -outform MSBLOB -out stops/snk
        openssl pkcs12 -export -inkey k -in c -passout pass:a -out stops/store
        openssl pkcs12 -export -inkey k -in c -passout pass: -keypbe NONE -out stops/open-store
        openssl pkcs12 -export -nokeys -in c -passout pass:a -out passes/trusted
        openssl pkcs12 -export -inkey k -in c -name androiddebugkey -passout pass:android -out passes/debug
        openssl x509 -in c -outform DER -out passes/certificate
        openssl req -new -key k -subj /CN=x -outform DER -out passes/request
        openssl rsa -in k -pubout -outform DER -out passes/public
        openssl rsa -in k -RSAPublicKey_out -outform DER -out passes/public-pkcs1
        openssl rsa -in k -pubout -outform MSBLOB -out passes/snk
        for file in stops/* passes/*; do
            printf 'env:\n  SIGNING: %s\n' "$(openssl base64 -A -in $file)" > $file.yml
            openssl base64 -in $file -out $file.txt
        done
        openssl genpkey -algorithm ed25519 -out stops/armoured
        sed s/PRIVATE/TESTING/ stops/armoured > passes/labelled
        ssh-keygen -q -t ed25519 -N '' -f ssh; grep -v '^-' ssh | tr -d '\n' > stops/ssh; cp ssh.pub passes"#,
    );
    sandbox.sh("zip -q keys.zip stops/store passes/trusted");
    assert_eq!(sandbox.scan("keys.zip").len(), 1);
    assert!(sandbox.stops("git add stops/store").contains("key-store"));
}

#[test]
fn gpgs_secret_keys_are_found_and_its_public_keys_and_signatures_pass() {
    sorts(
        &Sandbox::new(),
        r#"GNUPGHOME=$(mktemp -d /tmp/gpg.XXXXXX); export GNUPGHOME
        trap 'gpgconf --kill gpg-agent; rm -rf "$GNUPGHOME"' EXIT
        for kind in ed25519 rsa2048; do
            gpg -q --batch --passphrase '' --quick-generate-key $kind $kind
            gpg --batch --export-secret-keys $kind > stops/$kind
            gpg --batch --export-secret-keys --armor $kind > stops/$kind.asc
            gpg --export $kind > passes/$kind
        done
        cp "$GNUPGHOME"/private-keys-v1.d/* stops
        echo a | gpg --batch --detach-sign > passes/signature"#,
    );
}

#[test]
fn the_containers_and_key_files_agree_with_their_examples() {
    let sandbox = Sandbox::new();
    for verdict in ["stops", "passes"] {
        for hex in rules()["container"].as_array().unwrap().iter().flat_map(|rule| examples(rule, verdict)) {
            let head = (0..hex.len()).step_by(2).map(|at| u8::from_str_radix(&hex[at..at + 2], 16).unwrap());
            sandbox.write(&format!("{verdict}/{hex}"), head.chain(invent::noise(200)).collect::<Vec<_>>());
        }
        for path in rules()["file"].as_array().unwrap().iter().flat_map(|rule| examples(rule, verdict)) {
            sandbox.write(&format!("{verdict}/{path}"), invent::fill("{hex:32}\n"));
        }
    }
    sandbox.write("passes/a/.vault_pass", "#!/bin/sh\nexec keyring get ansible vault\n");
    sandbox.write("passes/a/master.key", "your-master-key-here\n");
    let wallet = r#"{"crypto":{"ciphertext":"VALUE","kdf":"scrypt","kdfparams":{"n":8}},"version":3}"#;
    sandbox.write("stops/wallet", wallet.replace("VALUE", &invent::fill("{hex:64}")));
    sandbox.write("passes/wallet", wallet.replace("VALUE", "..."));
    sorts(&sandbox, "");
}

#[test]
fn a_hash_counts_in_an_accounts_line_and_not_by_itself() {
    let sandbox = Sandbox::new();
    let first_choice = regex::Regex::new(r"\(([^|()]*)[^()]*\)").unwrap();
    for (name, format) in rules()["hashes"].as_table().unwrap() {
        let hash = invent::fill(&first_choice.replace_all(format.as_str().unwrap(), "$1")).replace("SHA}", "{SHA}");
        sandbox.write(&format!("stops/{name}"), format!("marta:{hash}\n"));
        sandbox.write(&format!("passes/{name}"), format!("assert verify('a', '{hash}')\n"));
    }
    sorts(
        &sandbox,
        r#"for scheme in 1 5 6 apr1; do
            hash=$(openssl passwd -$scheme a)
            printf 'daemon:*:19000:0:::::\nroot:%s:19000:0:99999:7:::\n' $hash > stops/$scheme
            printf 'root:!%s:19000:0:99999:7:::\n' $hash > passes/$scheme
        done"#,
    );
}

#[test]
fn several_accounts_hashes_are_a_dump_and_test_vectors_and_seeds_are_not() {
    let table = |heading: &str, row: &str| {
        let rows = ["ana", "bo", "cy"].map(|name| row.replace("NAME", name).replace("HASH", "$2b$12${alnum:53}"));
        invent::fill(&format!("{heading}\n{}\n", rows.join("\n")))
    };
    let one_hash = invent::fill("$2b$12${alnum:53}");
    Sandbox::new().tells_apart(
        &[
            table("INSERT INTO `wp_users` VALUES", "(1,'NAME','HASH'),"),
            table("id,login,password_digest", "1,NAME,HASH"),
            table("[", r#"{"email": "NAME@harbourlane.net", "digest": "HASH"},"#),
        ],
        &[
            table("VECTORS = [", "('NAME', 'HASH'),"),
            table("INSERT INTO users VALUES", "('NAME@example.com','HASH'),"),
            table("id,login,password_digest", &format!("1,NAME,{one_hash}")),
        ],
    );
}

#[test]
fn a_key_is_found_between_letters_in_compiled_code_and_databases() {
    let sandbox = Sandbox::new();
    let formats = ["sk-ant-api03-{alnum:95}", "AKIA{base32:16}", "hf_{alnum:34}", "gsk_{alnum:52}", "AIza{alnum:35}"];
    for (number, key) in formats.map(invent::fill).iter().enumerate() {
        let words = "connectionrefusedinvalidargument".repeat(20);
        sandbox.write(&format!("stops/{number}.bin"), format!("\0{words}{key}{words}"));
        sandbox.write(&format!("source/{number}.py"), format!("T = '{key}'; U = 'a b'"));
        sandbox.sh(&format!(
            r#"python3 -c "import pickle, py_compile; py_compile.compile('source/{number}.py', 'stops/{number}.pyc')
pickle.dump(['{key}', 1], open('stops/{number}.pickle', 'wb'), 2)"
            sqlite3 stops/{number}.db "create table t(a, b, c); insert into t values ('live', '{key}', 'ok')""#
        ));
    }
    sandbox.write("stops/token", invent::fill("\0liveeyJhbGciOiJIUzI1NiJ9.eyJzdWIiOiJ1LTk5In0.{url:43}\0"));
    sandbox.write("passes/mangled", invent::fill("\0_ZN2nx16restore_terminal_1931f17h{hex:16}E\0"));
    sandbox.write("passes/symbols", "\0_ZN4core3fmt9hf_internalserverconfigurationreaderstate\0");
    sorts(&sandbox, "");
}

#[test]
fn vendors_keys_are_found_as_their_tools_print_them() {
    let stops = [
        "Unseal Key 1: {base64:44}",
        "Initial Root Token: s.{alnum:24}",
        "{\n  \"unseal_keys_b64\": [\n    \"{base64:44}\",\n    \"{base64:44}\"\n  ],",
        "PASS oauth:{alnum:30}",
        "client.login('MTI{alnum:23}.{url:6}.{url:38}')",
        "-----BEGIN USER NKEY SEED-----\nSUA{base32:55}\n",
        "otpauth://totp/Harbour:marta?secret={base32:32}&issuer=Harbour",
        "It fails with {alnum:52}JQQJ99{alnum:18}AZDO{alnum:4}",
        "https://prod-1.westus.logic.azure.com/workflows/{hex:32}/triggers/manual/paths/invoke?api-version=2016-06-01&sp=%2Ftriggers%2Fmanual%2Frun&sv=1.0&sig={url:43}",
    ];
    let passes = [
        "Unseal Key 1: <the first key>",
        "PASS oauth:your_oauth_token",
        "The user is UA{base32:54}",
        "otpauth://totp/Harbour:marta?secret=JBSWY3DPEHPK3PXP&issuer=Harbour",
        "class=\"as-buttonPrimaryContained ws-connectionStatusBadge\"",
    ];
    Sandbox::new().tells_apart(&stops.map(invent::fill), &passes.map(invent::fill));
}
