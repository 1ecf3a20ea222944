//! Credentials that are known by their structure: private keys, signed tokens and logins.

use base64::Engine;
use bstr::ByteSlice;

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
    if let Some(footer) = after.find("-----END").map(|at| hit.span.end + at + 5) {
        hit.span.end =
            run_end(text, run_end(text, footer, 60, |b| b.is_ascii_alphanumeric() || b == b' '), 5, |b| b == b'-');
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
    let (mut at, mut key, mut span) = (from, Vec::new(), from..from);
    while at < text.len().min(span.end + if key.is_empty() { 300 } else { 100 }) && key.len() < LONGEST_KEY {
        let end = run_end(text, at, LONGEST_KEY, |byte| byte.is_ascii_alphanumeric() || b"+/=".contains(&byte));
        let is_last_line = !key.is_empty() && at - span.end <= 4 && end > at && !text[end..].starts_with(b" ");
        if end - at >= SHORTEST_LINE || is_last_line {
            span = if key.is_empty() { at } else { span.start }..end;
            key.extend(&text[at..end]);
        } else if text[at..].starts_with(b"-----") {
            break;
        }
        at = if end > at { end } else { at + 1 + usize::from(text[at] == b'\\') };
    }
    // The first bytes of a key describe its kind, and are the same in all.
    let own_part = &key[key.len().saturating_sub(120)..];
    let is_real = key.len() >= if key.starts_with(b"MII") { 100 } else { 60 }
        && random::mixes_case(&key)
        && own_part.chunks(40).any(|part| random::looks_random(part) && !random::is_placeholder(part));
    is_real.then(|| Hit { value: key, ..Hit::credential(text, span, "private-key", Evidence::Format) })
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
    let part = |from: usize, limit| Some(from..run_end(text, from, limit, is_base64_url));
    let after_dot = |end: usize| (text.get(end) == Some(&b'.')).then_some(end + 1);
    let header = part(start, 4096)?;
    let claims = part(after_dot(header.end)?, 8192)?;
    let signature = part(after_dot(claims.end)?, 2048)?;
    let decoded = |part| decode::BASE64_URL.decode(&text[part]).ok_because("claims that cannot be read excuse nothing");
    // Supabase gives every visitor a token for the role "anon".
    let is_real = header.len() >= 15
        && claims.len() >= 3
        && !decoded(claims).is_some_and(|claims| claims.contains_str("\"role\":\"anon\""))
        && signature.len() >= 20
        && random::looks_random(&text[signature.clone()])
        && !random::is_placeholder(&text[signature.clone()]);
    is_real.then(|| Hit::credential(text, start..signature.end, "jwt", Evidence::Structure))
}

/// The password in `user:password@host`, given the place after "://".
pub fn url_password(text: &[u8], authority: usize, in_login_file: bool) -> Option<Hit> {
    let end = run_end(text, authority, 512, |byte| byte.is_ascii_graphic() && !b"/\"'`<>\\".contains(&byte));
    let at_sign = authority + text[authority..end].rfind_byte(b'@')?;
    let start = authority + text[authority..at_sign].find_byte(b':')? + 1;
    let host = &text[at_sign + 1..run_end(text, at_sign + 1, 255, |b| b.is_ascii_alphanumeric() || b".-".contains(&b))];
    let password: Vec<u8> = percent_encoding::percent_decode(&text[start..at_sign]).collect();
    let is_real = if in_login_file {
        random::is_own_password(&password)
    } else {
        random::is_strong_password(&password)
            && (is_real_host(host) || password.len() >= 12 && random::looks_random(&password))
    };
    // In "https://host:8080?to=a@b", what looks like a password is a port and a query.
    let is_port = text[start..at_sign].split(|byte| b"?#,;".contains(byte)).next()?.iter().all(u8::is_ascii_digit);
    (is_real && !is_port && !host.is_empty())
        .then(|| Hit::credential(text, start..at_sign, "url-password", Evidence::Structure))
}

fn is_real_host(host: &[u8]) -> bool {
    const MADE_UP: [&str; 12] = [
        "example",
        "localhost",
        "127",
        "test",
        "invalid",
        "host",
        "hostname",
        "domain",
        "foo",
        "bar",
        "proxy",
        "server",
    ];
    let is_made_up = |label: &[u8]| MADE_UP.iter().any(|word| label.eq_ignore_ascii_case(word.as_bytes()));
    host.contains(&b'.') && !host.split(|byte| *byte == b'.').any(is_made_up)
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
        let password =
            line.splitn(5, |byte| *byte == b':').nth(4).filter(|password| random::is_own_password(password))?;
        let start = password.as_ptr().addr() - text.as_ptr().addr();
        Some(Hit::credential(text, start..start + password.len(), "login-password", Evidence::Structure))
    })
}

fn is_base64_url(byte: u8) -> bool {
    byte.is_ascii_alphanumeric() || byte == b'_' || byte == b'-'
}
