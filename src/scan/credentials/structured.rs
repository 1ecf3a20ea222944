//! Credentials that are known by their structure: private keys, signed tokens and logins.

use base64::Engine;
use bstr::ByteSlice;

use super::FileKind;
use super::chosen::host;
use super::chosen::value::{self, Strength};
use crate::scan::context::{char_before, run_end, run_start};
use crate::scan::{Evidence, Hit, decode, random};
use crate::sys::errors::Harmless;

/// Longer than an armoured 8,192-bit key.
const LONGEST_KEY: usize = 16 * 1024;

/// A PEM or PGP block, given the place of "PRIVATE KEY". Its lines may be quoted, escaped or cut short.
pub fn pem_key(text: &[u8], start: usize, end: usize) -> Option<Hit> {
    let label = run_start(text, start, 110, |byte| byte.is_ascii_alphanumeric() || b" _".contains(&byte));
    let dashes = run_start(text, label, 5, |byte| byte == b'-');
    if label - dashes < 4 || !text[label..start].trim().to_ascii_uppercase().starts_with(b"BEGIN") {
        return None;
    }
    let label_end = run_end(text, end, 8, |byte| byte.is_ascii_alphabetic() || byte == b' ');
    let body = run_end(text, label_end, 5, |byte| byte == b'-');
    let mut hit = key_lines(text, body)?;
    let after = &text[hit.span.end..text.len().min(hit.span.end + 200)];
    if let Some(footer) = after.find("-----END") {
        let footer_label = hit.span.end + footer + 5;
        let footer_label_end = run_end(text, footer_label, 60, |byte| byte.is_ascii_alphanumeric() || byte == b' ');
        hit.span.end = run_end(text, footer_label_end, 5, |byte| byte == b'-');
    }
    hit.span.start = dashes;
    Some(hit)
}

pub fn putty_key(text: &[u8], end: usize) -> Option<Hit> {
    key_lines(text, end)
}

/// The base64 lines that begin soon after `from`, past any headers.
fn key_lines(text: &[u8], from: usize) -> Option<Hit> {
    const SHORTEST_LINE: usize = 40;
    let mut key = Vec::new();
    let mut span = from..from;
    let mut at = from;
    // Headers may stand before the first line. Between two lines there are only quotes and indents.
    let mut give_up_at = from + 300;
    while at < text.len().min(give_up_at) && key.len() < LONGEST_KEY {
        let end = run_end(text, at, LONGEST_KEY, |byte| byte.is_ascii_alphanumeric() || b"+/=".contains(&byte));
        if end == at {
            if text[at..].starts_with(b"-----") {
                break;
            }
            // The letter of an escape such as `\n` is no part of the key.
            at += if text[at] == b'\\' { 2 } else { 1 };
            continue;
        }
        let is_last_line = !key.is_empty() && at - span.end <= 4 && !text[end..].starts_with(b" ");
        if end - at >= SHORTEST_LINE || is_last_line {
            if key.is_empty() {
                span.start = at;
            }
            span.end = end;
            give_up_at = end + 100;
            key.extend(&text[at..end]);
        }
        at = end;
    }
    is_real_key(&key).then(|| Hit { value: key, ..Hit::credential(text, span, "private-key", Evidence::Format) })
}

fn is_real_key(key: &[u8]) -> bool {
    // The first bytes of a key describe its kind, and are the same in all. "MII" begins a long description.
    let shortest = if key.starts_with(b"MII") { 100 } else { 60 };
    let own_part = &key[key.len().saturating_sub(120)..];
    key.len() >= shortest
        && random::mixes_case(key)
        && own_part.chunks(40).any(|part| random::looks_random(part) && !random::is_placeholder(part))
}

/// The private member of the JSON Web Key whose "kty" stands at `at`.
pub fn web_key(text: &[u8], at: usize) -> Option<Hit> {
    let object = run_start(text, at, 4096, |byte| byte != b'{');
    let members = &text[object..run_end(text, at, 4096, |byte| byte != b'}')];
    let name = object + members.find("\"d\"").or_else(|| members.find("\"k\""))?;
    let start = run_end(text, name + 3, 8, |byte| b": \"".contains(&byte));
    let end = run_end(text, start, 2048, is_base64_url);
    let is_real = end - start >= 32 && random::looks_random(&text[start..end]);
    is_real.then(|| Hit::credential(text, start..end, "private-key", Evidence::Format))
}

pub fn jwt(text: &[u8], start: usize) -> Option<Hit> {
    if char_before(text, start).is_some_and(|before| before.is_ascii_alphanumeric()) {
        return None;
    }
    let part = |from: usize, limit| from..run_end(text, from, limit, is_base64_url);
    let after_dot = |end: usize| (text.get(end) == Some(&b'.')).then_some(end + 1);
    let header = part(start, 4096);
    let claims = part(after_dot(header.end)?, 8192);
    let signature = part(after_dot(claims.end)?, 2048);
    let is_real = header.len() >= 15
        && claims.len() >= 3
        && !is_for_anyone(&text[claims])
        && signature.len() >= 20
        && random::looks_random(&text[signature.clone()])
        && !random::is_placeholder(&text[signature.clone()]);
    is_real.then(|| Hit::credential(text, start..signature.end, "jwt", Evidence::Structure))
}

/// Supabase gives every visitor a token for the role "anon".
fn is_for_anyone(claims: &[u8]) -> bool {
    let claims = decode::BASE64_URL.decode(claims).ok_because("claims that cannot be read exempt nothing");
    claims.is_some_and(|claims| claims.contains_str("\"role\":\"anon\""))
}

/// The password in `user:password@host`, given the place after "://".
pub fn url_password(text: &[u8], authority: usize, file: FileKind) -> Option<Hit> {
    let end = run_end(text, authority, 512, |byte| byte.is_ascii_graphic() && !b"/\"'`<>\\".contains(&byte));
    let at_sign = authority + text[authority..end].rfind_byte(b'@')?;
    let start = authority + text[authority..at_sign].find_byte(b':')? + 1;
    let host_end = run_end(text, at_sign + 1, 255, |byte| byte.is_ascii_alphanumeric() || b".-".contains(&byte));
    let (written, host) = (&text[start..at_sign], &text[at_sign + 1..host_end]);
    // In "https://host:8080?to=a@b", what looks like a password is a port and a query.
    let is_port = written.iter().take_while(|byte| !b"?#,;".contains(byte)).all(u8::is_ascii_digit);
    if is_port || host.is_empty() {
        return None;
    }
    let password: Vec<u8> = percent_encoding::percent_decode(written).collect();
    let is_real = match file {
        FileKind::Logins => random::is_own_password(&password),
        FileKind::Other => {
            let is_generated = password.len() >= 12 && random::looks_random(&password);
            let is_strong = random::is_strong_password(&password);
            let is_chosen = is_strong || value::strength(&password) >= Some(Strength::Mixed);
            (is_strong && is_generated) || (is_chosen && host::is_real(host))
        }
    };
    is_real.then(|| Hit::credential(text, start..at_sign, "url-password", Evidence::Structure))
}

/// The password in a written-out `curl -u user:password`.
pub fn user_option(text: &[u8], after_option: usize) -> Option<Hit> {
    let user = run_end(text, after_option, 2, |byte| b"\"' ".contains(&byte));
    let end = run_end(text, user, 256, |byte| byte.is_ascii_graphic() && !b"\"'`\\".contains(&byte));
    let start = user + text[user..end].find_byte(b':')? + 1;
    let password = &text[start..end];
    let is_real = password.len() >= 12
        && !password.starts_with(b"//")
        && random::looks_random(password)
        && random::is_own_password(password);
    is_real.then(|| Hit::credential(text, start..end, "login-password", Evidence::Structure))
}

/// The last field of each `host:port:database:user:password` line.
pub fn pgpass(text: &[u8]) -> impl Iterator<Item = Hit> {
    text.lines().filter(|line| !line.starts_with(b"#")).filter_map(|line| {
        let password = line.splitn(5, |byte| *byte == b':').nth(4)?;
        if !random::is_own_password(password) {
            return None;
        }
        let start = password.as_ptr().addr() - text.as_ptr().addr();
        Some(Hit::credential(text, start..start + password.len(), "login-password", Evidence::Structure))
    })
}

fn is_base64_url(byte: u8) -> bool {
    byte.is_ascii_alphanumeric() || byte == b'_' || byte == b'-'
}

#[cfg(test)]
mod tests {
    use crate::scan::tests::{credentials_in, generated};

    #[test]
    fn a_private_key_is_covered_from_header_to_footer_also_when_escaped() {
        let label = "PRIVATE KEY-----";
        for line_break in ["\n", "\\n"] {
            let key =
                [&format!("-----BEGIN {label}"), &generated(64), "Qx7=", &format!("-----END {label}")].join(line_break);
            assert_eq!(credentials_in(&format!("a {key} b"), ""), [("private-key".to_string(), key)]);
        }
        assert_eq!(credentials_in(&format!("-----BEGIN {label}\n...\n-----END {label}"), ""), []);
    }

    #[test]
    fn a_chosen_password_in_a_url_counts_only_with_a_real_host() {
        let url = |host: &str| format!("amqp://shop:{}@{host}", "Winter2031");
        assert_eq!(credentials_in(&url("queue.acme.net"), "")[0].1, "Winter2031");
        assert_eq!(credentials_in(&url("localhost"), ""), []);
        assert_eq!(credentials_in("https://acme.net:8080?to=marta1@acme.net", ""), []);
    }
}
