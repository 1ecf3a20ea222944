//! The text that sets off each check that is written in Rust. A check is named as in the scanner's own `Check`.

use serde::Deserialize;

use crate::credentials::Trigger;
use crate::rules::Result;

/// Each check, and the texts that set it off.
const FIXED: &[(&str, &[&str])] = &[
    ("PrivateKey", &["private key"]),
    ("PuttyKey", &["private-lines"]),
    ("WebKey", &["\"kty\""]),
    ("XmlKey", &["</Modulus>"]),
    ("Wallet", &["kdfparams"]),
    ("Jwt", &["eyJ"]),
    ("UrlPassword", &["://"]),
    ("UserOption", &[" -u ", "--user "]),
    (
        "Name",
        &["key", "token", "secret", "pass", "pwd", "_pw", "auth", "cred", "bearer", "_api", "salt", "psk", "pepper"],
    ),
    // "api" by itself is far too common.
    ("CamelCaseApi", &["api =", "api: ", "api=\"", "api\":"]),
    ("CookieHeader", &["cookie", " -b "]),
    ("CookieRecord", &["httponly"]),
    // In a jar, a path follows TRUE or FALSE. Those words themselves are far too common.
    ("CookieJar", &["ue\t/", "se\t/"]),
    // Each of `names` in passwords.toml holds one of these.
    ("PasswordSetting", &["pass", "pwd", "_pw", "psk=", "bindpw"]),
    ("Chpasswd", &["chpasswd"]),
    ("GoDsn", &["@tcp("]),
    ("OracleUrl", &[":thin:"]),
];

/// The part of `positions.toml` that sets off checks.
#[derive(Deserialize)]
struct Positions {
    call: Vec<Callees>,
    command: Vec<Callees>,
}

#[derive(Deserialize)]
struct Callees {
    names: Vec<String>,
}

pub fn built_in() -> Result<Vec<Trigger>> {
    let mut triggers = Vec::new();
    for (check, texts) in FIXED {
        triggers.extend(texts.iter().map(|text| Trigger::new(text, check)));
    }
    let positions: Positions = toml::from_str(&std::fs::read_to_string("rules/positions.toml")?)?;
    for (index, call) in positions.call.iter().enumerate() {
        let check = format!("Call({index})");
        triggers.extend(call.names.iter().map(|name| Trigger::new(&format!("{name}("), &check)));
    }
    for (index, command) in positions.command.iter().enumerate() {
        let check = format!("Command({index})");
        triggers.extend(command.names.iter().map(|name| Trigger::new(&format!("{name} "), &check)));
    }
    Ok(triggers)
}
