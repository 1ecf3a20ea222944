//! Password hashes, where they belong to accounts: in a line of `shadow` or `.htpasswd`, or in a table of users.
//! A hash by itself is a test vector or an example, and passes.

use std::collections::HashSet;
use std::ops::Range;

use bstr::ByteSlice;

use super::key_files::is_named;
use crate::model::rules::keys;
use crate::scan::context::{run_end, run_start};
use crate::scan::{Evidence, Hit, random};

/// A table with fewer different hashes is a fixture.
const FEWEST_ROWS: usize = 3;
/// How far a row's other fields may be from its hash.
const ROW: usize = 200;

/// Those of `hashes`, which are in order, that belong to accounts.
pub fn of_accounts(text: &[u8], path: &str, mut hashes: Vec<Range<usize>>) -> Vec<Hit> {
    let is_account_file = keys::ACCOUNT_FILES.iter().any(|name| is_named(path, name));
    hashes.retain(|hash| is_generated(&text[hash.clone()]));
    let mut found = if is_account_file { unmarked_hashes(text) } else { Vec::new() };
    let mut rows = Vec::new();
    for hash in hashes {
        match account_of(text, &hash) {
            Some(account) if is_account_file || !keys::STAND_IN_ACCOUNTS.has(account.to_ascii_lowercase()) => {
                found.push(hash);
            }
            Some(_) => {}
            None => rows.push(hash),
        }
    }
    found.extend(in_table_of_users(text, rows));
    found.into_iter().map(|hash| Hit::credential(text, hash, "password-hash", Evidence::Structure)).collect()
}

fn is_generated(hash: &[u8]) -> bool {
    let digest = &hash[hash.len().saturating_sub(22)..];
    random::could_be_random(digest) && !random::is_placeholder(digest)
}

/// The name in a line `name:hash` or `name:hash:more`. A locked account has `!` or `*` before its hash, and is none.
fn account_of<'t>(text: &'t [u8], hash: &Range<usize>) -> Option<&'t [u8]> {
    if !matches!(text.get(hash.end), None | Some(b':' | b'\r' | b'\n')) {
        return None;
    }
    // Dovecot and LDAP name the scheme in braces.
    let scheme = run_start(text, hash.start, 20, |byte| byte.is_ascii_alphanumeric() || b"{}-".contains(&byte));
    let field = if text[scheme] == b'{' { scheme } else { hash.start };
    let colon = text[..field].strip_suffix(b":")?.len();
    let name = run_start(text, colon, 100, |byte| byte.is_ascii_alphanumeric() || b"._-@+$".contains(&byte));
    // The line may be indented in YAML, or quoted in a mail.
    let line = run_start(text, name, 40, |byte| b" \t>".contains(&byte));
    let begins_line = matches!(text[..line], [] | [.., b'\n'] | [0xef, 0xbb, 0xbf]);
    (begins_line && name < colon).then_some(&text[name..colon])
}

/// DES hashes and htdigest's MD5, which have no prefix to be known by.
fn unmarked_hashes(text: &[u8]) -> Vec<Range<usize>> {
    let is_des = |field: &[u8]| {
        field.len() == 13 && field.iter().all(|byte| byte.is_ascii_alphanumeric() || b"./".contains(byte))
    };
    let is_md5 = |field: &[u8]| field.len() == 32 && field.iter().all(u8::is_ascii_hexdigit);
    let mut found = Vec::new();
    for line in text.lines().filter(|line| !line.starts_with(b"#")) {
        let fields: Vec<&[u8]> = line.split_str(":").collect();
        let hash = match fields[..] {
            [_, hash, ..] if is_des(hash) && random::mixes_case(hash) => hash,
            [_, _, hash] if is_md5(hash) => hash,
            _ => continue,
        };
        if !random::is_placeholder(hash) {
            let start = hash.as_ptr().addr() - text.as_ptr().addr();
            found.push(start..start + hash.len());
        }
    }
    found
}

fn in_table_of_users(text: &[u8], mut hashes: Vec<Range<usize>>) -> Vec<Range<usize>> {
    if hashes.len() < FEWEST_ROWS {
        return Vec::new();
    }
    let has_heading = has_heading_of_users(&text[hashes[0].start.saturating_sub(4096)..hashes[0].start]);
    hashes.retain(|hash| {
        let row = text[hash.start.saturating_sub(ROW)..text.len().min(hash.end + ROW)].to_ascii_lowercase();
        let is_made_up = keys::MADE_UP_DOMAINS.iter().any(|domain| row.contains_str(domain));
        !is_made_up && (has_heading || has_email(&row) || row.contains_str("\"username\":"))
    });
    // Seed data gives every account the same hash.
    let different: HashSet<&[u8]> = hashes.iter().map(|hash| &text[hash.clone()]).collect();
    if different.len() >= FEWEST_ROWS { hashes } else { Vec::new() }
}

/// Whether `before` has SQL that fills a table of accounts, or a line of columns for an account and its password.
fn has_heading_of_users(before: &[u8]) -> bool {
    let names_accounts = |text: &[u8]| keys::ACCOUNT_WORDS.iter().any(|word| text.contains_str(word));
    let is_heading = |line: &[u8]| {
        if let Some(statement) = line.strip_prefix(b"insert into ").or(line.strip_prefix(b"copy ")) {
            return statement.split_str(" ").next().is_some_and(names_accounts);
        }
        let columns: Vec<&[u8]> = line.split(|byte| b",;|\t".contains(byte)).map(|cell| cell.trim()).collect();
        let is_name = |cell: &&[u8]| cell.iter().all(|byte| byte.is_ascii_alphanumeric() || b"_\"".contains(byte));
        let is_password = |cell: &&[u8]| cell.contains_str("pass") || cell.contains_str("hash");
        columns.iter().all(is_name)
            && columns.iter().any(is_password)
            && columns.iter().any(|cell| !is_password(cell) && names_accounts(cell))
    };
    before.to_ascii_lowercase().lines().any(|line| is_heading(line.trim()))
}

fn has_email(row: &[u8]) -> bool {
    row.find_iter("@").any(|at| {
        let domain =
            &row[at + 1..run_end(row, at + 1, 64, |byte| byte.is_ascii_alphanumeric() || b".-".contains(&byte))];
        let ending = domain.rsplit_once_str(".").map_or(&[][..], |(_, ending)| ending);
        row[..at].last().is_some_and(u8::is_ascii_alphanumeric) && matches!(ending, [b'a'..=b'z', b'a'..=b'z', ..])
    })
}

#[cfg(test)]
mod tests {
    use crate::scan::tests::{credentials_in, generated};

    #[test]
    fn only_the_hash_of_an_open_account_is_covered() {
        let hash = format!("$2b$12${}", generated(53));
        assert_eq!(credentials_in(&format!("marta:{{BLF-CRYPT}}{hash}:1000::"), "")[0].1, hash);
        assert_eq!(credentials_in(&format!("marta:!{hash}:1000::"), "shadow"), []);
    }

    #[test]
    fn a_des_hash_counts_only_in_a_file_of_accounts() {
        let line = format!("marta:{}\n", generated(13));
        assert_eq!(credentials_in(&line, "www/.htpasswd").len(), 1);
        assert_eq!(credentials_in(&line, "notes"), []);
    }
}
