//! The parts of a web request, with those that sign the call in set apart from the rest.

use bstr::ByteSlice;
use serde_json::Value;

use crate::model::destination::Url;
use crate::model::effect::Source;
use crate::model::finding::Position;
use crate::model::names::{self, Secrecy};
use crate::sys::errors::Harmless;

const WEBHOOK_WORDS: [&str; 6] = ["hook", "/bot", "ping.", "/ping/", "/trigger", "/notify"];

pub fn url(label: &str, url: &[u8]) -> Vec<Source> {
    let url = url.to_str_lossy();
    let Url { userinfo, host, path, query, .. } = Url::split(&url);
    let mut sources = form(label, query.as_bytes(), Position::Name);
    let address = format!("{host}{path}");
    let is_webhook = WEBHOOK_WORDS.iter().any(|word| address.to_ascii_lowercase().contains(word));
    sources.push(part(label, address.as_bytes(), if is_webhook { Position::Webhook } else { Position::Address }));
    sources.extend((!userinfo.is_empty()).then(|| part(label, format!("-u {userinfo}").as_bytes(), Position::SignIn)));
    sources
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
        return form(label, body, Position::Content);
    }
    let mut logins = Vec::new();
    if let Some(json) = serde_json::from_slice(body).ok_because("all of it is then scanned as content") {
        collect_logins(&json, &mut logins);
    }
    // The text is scanned as it was written, less one copy of each login field's value.
    let rest = logins.iter().fold(body.to_vec(), |rest, (_, quoted)| rest.replacen(quoted, "\"\"", 1));
    let fields =
        logins.iter().map(|(name, quoted)| part(label, format!("{name}: {quoted}").as_bytes(), Position::SignIn));
    fields.chain([part(label, &rest, Position::Content)]).collect()
}

/// One `name=value` whose value may hold anything, `&` included.
pub fn field(label: &str, field: &[u8]) -> Source {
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
    let rest = Some(rest.join(&b'&')).filter(|rest| !rest.is_empty()).map(|rest| part(label, &rest, others));
    logins.into_iter().map(|pair| part(label, pair, Position::SignIn)).chain(rest).collect()
}

fn collect_logins(json: &Value, logins: &mut Vec<(String, String)>) {
    for (name, value) in json.as_object().into_iter().flatten() {
        match value {
            Value::String(text) if is_login_field(name.as_bytes()) && !text.contains('\n') => {
                logins.push((name.clone(), value.to_string()))
            }
            _ => collect_logins(value, logins),
        }
    }
}

fn is_login_field(name: &[u8]) -> bool {
    const OTHERS: [&[u8]; 10] = [
        b"jwt",
        b"assertion",
        b"sig",
        b"signature",
        b"code",
        b"verifier",
        b"appid",
        b"session",
        b"pat",
        b"awsaccesskeyid",
    ];
    let lower = name.to_ascii_lowercase();
    let is_name = name.len() <= 64 && name.iter().all(|byte| byte.is_ascii_alphanumeric() || b"_-.[]%".contains(byte));
    let ends_like_one =
        || names::words(name).last().is_some_and(|word| OTHERS.contains(&&lower[word])) || OTHERS.contains(&&lower[..]);
    // In "source_code", a code is not what OAuth means by it.
    is_name
        && (names::secrecy(name) >= Secrecy::Key || ends_like_one() && (lower == b"code" || !lower.ends_with(b"code")))
}

fn part(label: &str, text: &[u8], position: Position) -> Source {
    Source::Text { label: label.into(), text: text.to_vec(), position }
}
