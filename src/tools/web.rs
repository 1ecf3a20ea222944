//! The parts of a web request, with those that sign the call in set apart from the rest.

use bstr::ByteSlice;
use serde_json::Value;

use super::presigned;
use crate::model::destination::Url;
use crate::model::effect::Source;
use crate::model::finding::Position;
use crate::model::names::{self, Secrecy};
use crate::sys::errors::Harmless;

const WEBHOOK_WORDS: [&str; 6] = ["hook", "/bot", "ping.", "/ping/", "/trigger", "/notify"];

/// What JSON has under one of these names describes a program, as in a crash report, and signs nobody in.
const REPORT_SECTIONS: [&str; 10] =
    ["config", "configuration", "settings", "env", "environ", "environment", "request", "extra", "locals", "vars"];

pub fn url(label: &str, url: &[u8]) -> Vec<Source> {
    let url = url.to_str_lossy();
    let Url { userinfo, host, path, query, .. } = Url::split(&url);
    let mut sources = form(label, &query_to_scan(query.as_bytes()), Position::Name);
    let address = format!("{host}{path}");
    let is_webhook = WEBHOOK_WORDS.iter().any(|word| address.to_ascii_lowercase().contains(word));
    sources.push(part(label, address.as_bytes(), if is_webhook { Position::Webhook } else { Position::Address }));
    if !userinfo.is_empty() {
        // Written as curl's option, which the scanner knows for a login.
        sources.push(part(label, format!("-u {userinfo}").as_bytes(), Position::SignIn));
    }
    sources
}

fn query_to_scan(query: &[u8]) -> Vec<u8> {
    if !presigned::is_signed(query) {
        return query.to_vec();
    }
    let pairs = query.split_str("&").map(|pair| presigned::without_key_prefix(pair).unwrap_or_else(|| pair.to_vec()));
    bstr::join("&", pairs)
}

pub fn header(label: &str, header: &[u8]) -> Source {
    let name = header.split(|byte| *byte == b':').next().unwrap_or_default().trim_ascii();
    let signs_in =
        name.eq_ignore_ascii_case(b"cookie") || is_login_field(name) || name.to_ascii_lowercase().contains_str("auth");
    part(label, header, if signs_in { Position::SignIn } else { Position::Name })
}

/// A body that is given on the command line, as JSON or as a form.
pub fn body(label: &str, body: &[u8]) -> Vec<Source> {
    if !body.trim_ascii_start().starts_with(b"{") {
        if is_environment(body.split_str("&").filter_map(|pair| Some(pair.split_once_str("=")?.0))) {
            return vec![part(label, body, Position::Content)];
        }
        return form(label, body, Position::Content);
    }
    let mut logins = Vec::new();
    if let Some(json) = serde_json::from_slice(body).ok_because("all of it is then scanned as content") {
        collect_logins("", &json, &mut logins);
        let secrets = logins.iter().filter(|(name, _)| names::secrecy(name.as_bytes()) == Secrecy::Secret);
        // Only OAuth's grants need more than a client's secret and a user's.
        if secrets.count() > 2 && json.get("grant_type").is_none() {
            logins.clear();
        }
    }
    // The text is scanned as it was written, less one copy of each login field's value.
    let mut rest = body.to_vec();
    let mut sources = Vec::new();
    for (name, quoted) in logins {
        rest = rest.replacen(&quoted, "\"\"", 1);
        sources.push(part(label, format!("{name}: {quoted}").as_bytes(), Position::SignIn));
    }
    sources.push(part(label, &rest, Position::Content));
    sources
}

/// One `name=value` whose value may hold anything, `&` included.
pub fn field(label: &str, field: &[u8]) -> Source {
    if let Some(key_id) = presigned::without_key_prefix(field)
        && presigned::is_signed(field)
        && !field.contains(&b'\n')
    {
        return part(label, &key_id, Position::SignIn);
    }
    let signs_in =
        field.split_once_str("=").is_some_and(|(name, value)| is_login_field(name) && !value.contains(&b'\n'));
    part(label, field, if signs_in { Position::SignIn } else { Position::Content })
}

fn form(label: &str, form: &[u8], others: Position) -> Vec<Source> {
    let is_login = |pair: &&[u8]| {
        pair.split_once_str("=")
            .is_some_and(|(name, value)| is_login_field(name) && !value.iter().any(u8::is_ascii_whitespace))
    };
    let (logins, rest): (Vec<&[u8]>, Vec<&[u8]>) = form.split_str("&").partition(is_login);
    let mut sources: Vec<Source> = logins.into_iter().map(|pair| part(label, pair, Position::SignIn)).collect();
    let rest = rest.join(&b'&');
    if !rest.is_empty() {
        sources.push(part(label, &rest, others));
    }
    sources
}

/// Adds the name and the quoted value of each login field, at any depth.
fn collect_logins(section: &str, json: &Value, logins: &mut Vec<(String, String)>) {
    let (Some(fields), section) = (json.as_object(), section.to_lowercase()) else { return };
    // Cognito's fields are written like variables.
    let is_cognitos = ["authparameters", "challengeresponses"].contains(&&*section);
    let is_dump = !is_cognitos && is_environment(fields.keys().map(String::as_bytes));
    if is_dump || REPORT_SECTIONS.contains(&&*section) {
        return;
    }
    for (name, value) in fields {
        match value {
            Value::String(text) if is_login_field(name.as_bytes()) && !text.contains('\n') => {
                logins.push((name.clone(), value.to_string()))
            }
            _ => collect_logins(name, value, logins),
        }
    }
}

/// Whether several secrets are named like variables, as `API_KEY` and `DB_PASSWORD` are.
fn is_environment<'n>(names: impl Iterator<Item = &'n [u8]>) -> bool {
    let is_variable = |name: &[u8]| name.contains(&b'_') && !name.iter().any(u8::is_ascii_lowercase);
    names.filter(|name| is_variable(name) && is_login_field(name)).count() > 1
}

fn is_login_field(name: &[u8]) -> bool {
    // In "source_code", a code is not what OAuth means by it, so that counts only as a whole name.
    const CODE: &[u8] = b"code";
    const OTHERS: [&[u8]; 9] =
        [b"jwt", b"assertion", b"sig", b"signature", b"verifier", b"appid", b"session", b"pat", b"awsaccesskeyid"];
    let is_name = name.len() <= 64 && name.iter().all(|byte| byte.is_ascii_alphanumeric() || b"_-.[]%".contains(byte));
    if !is_name {
        return false;
    }
    let lower = name.to_ascii_lowercase();
    let last_word = names::words(name).last().map_or(&[][..], |word| &lower[word]);
    names::secrecy(name) >= Secrecy::Key || lower == CODE || OTHERS.contains(&&lower[..]) || OTHERS.contains(&last_word)
}

fn part(label: &str, text: &[u8], position: Position) -> Source {
    Source::Text { label: label.into(), text: text.to_vec(), position }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::tools::testing::describe;

    fn parts(sources: Vec<Source>) -> Vec<String> {
        sources.iter().map(describe).collect()
    }

    #[test]
    fn a_urls_login_and_key_are_set_apart_from_its_query() {
        let sources = url("", b"https://me:x@a.example/b?q=1&api_key=2#c");
        assert_eq!(parts(sources), ["SignIn api_key=2", "Name q=1", "Address a.example/b", "SignIn -u me:x"]);
    }

    #[test]
    fn a_second_copy_of_a_login_in_a_body_stays_content() {
        let sources = body("", br#"{"token":"x","note":"x"}"#);
        assert_eq!(parts(sources), [r#"SignIn token: "x""#, r#"Content {"token":"","note":"x"}"#]);
    }

    #[test]
    fn a_code_signs_in_but_source_code_does_not() {
        assert!(is_login_field(b"code") && is_login_field(b"code_verifier") && is_login_field(b"appId"));
        assert!(!is_login_field(b"source_code") && !is_login_field(b"my token"));
    }
}
