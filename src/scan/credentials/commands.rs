//! Passwords in the written-out command lines of well-known programs.

use std::ops::Range;

use bstr::ByteSlice;

use super::chosen::{self, Beside, host};
use super::{generated, syntax};
use crate::model::rules::positions::{self, Command};
use crate::scan::context::{char_before, continues_word, run_end, run_start};
use crate::scan::{Evidence, Hit, random};

/// How far from the program's name an argument may begin.
const REACH: usize = 400;
const RULE: &str = "login-password";

/// The password in the command line that begins with `program`.
pub fn find(text: &[u8], program: Range<usize>, command: &Command, path: &str) -> Option<Hit> {
    if continues_word(char_before(text, program.start)) {
        return None;
    }
    let mut words = words(text, program.end);
    let mut span = password(text, &words, command)?;
    if !command.after.is_empty() {
        span.start += text[span.clone()].find(command.after)? + command.after.len();
    }
    let value = &text[span.clone()];
    if is_expanded(value) {
        return None;
    }
    if is_generated(value) {
        return Some(Hit::credential(text, span, RULE, Evidence::Structure));
    }
    words.retain(|word| word.end <= span.start || word.start >= span.end);
    let others: Vec<&[u8]> = words.into_iter().map(|word| &text[word]).collect();
    chosen::judge(text, span, beside(&others, command), path)
}

/// The password in `echo "user:password" | chpasswd`, given the place of that program's name.
pub fn piped_to_chpasswd(text: &[u8], program: usize) -> Option<Hit> {
    let before = text[..program].strip_suffix(b"sudo ").unwrap_or(&text[..program]);
    let pipe = text[..syntax::skip_back(text, before.len(), b" ")].strip_suffix(b"|")?.len();
    let end = syntax::skip_back(text, pipe, b"\"' ");
    let login = run_start(text, end, REACH, |byte| byte > b' ' && !b"\"'".contains(&byte));
    let span = login + text[login..end].find_byte(b':')? + 1..end;
    let value = &text[span.clone()];
    (!is_expanded(value) && is_generated(value)).then(|| Hit::credential(text, span, RULE, Evidence::Structure))
}

fn is_expanded(value: &[u8]) -> bool {
    value.starts_with(b"$") || value.contains_str("$(") || random::is_reference(value)
}

fn is_generated(value: &[u8]) -> bool {
    generated::is_secret(value) && !generated::is_digest_or_address(value)
}

/// Where a command with these arguments signs in.
fn beside(arguments: &[&[u8]], command: &Command) -> Beside {
    let addresses = addresses(arguments);
    if addresses.iter().any(|address| host::is_real(host::within(address))) {
        return Beside::RealHost;
    }
    let is_local = |word: &&[u8]| positions::LOCAL_HOSTS.iter().any(|host| word.contains_str(host));
    if arguments.iter().any(is_local) || addresses.iter().any(|address| !address.contains(&b'$')) {
        return Beside::MadeUpHost;
    }
    if command.is_remote { Beside::RealHost } else { Beside::Nothing }
}

/// The arguments that name a host. A dot alone does not show that: files and tables have dots too.
fn addresses<'t>(arguments: &[&'t [u8]]) -> Vec<&'t [u8]> {
    let mut addresses = Vec::new();
    let mut previous: &[u8] = b"";
    for argument in arguments {
        let word = argument.trim_with(|letter| "\"'\\".contains(letter));
        if positions::HOST_OPTIONS.has(previous) || word.contains(&b'@') || word.contains_str("//") {
            addresses.push(word);
        } else if let Some(attached) =
            positions::HOST_OPTIONS.iter().find_map(|option| word.strip_prefix(option.as_bytes()))
            && !attached.is_empty()
        {
            addresses.push(attached.trim_start_with(|letter| "=\"'".contains(letter)));
        }
        previous = word;
    }
    addresses
}

/// The words from `at` to the end of the command, with their quotes.
fn words(text: &[u8], mut at: usize) -> Vec<Range<usize>> {
    let limit = text.len().min(at + REACH);
    let mut words = Vec::new();
    while at < limit {
        match text[at..] {
            [b' ' | b'\t', ..] => at += 1,
            [b'\\', b'\n', ..] => at += 2,
            [b'\\', b'\r', b'\n', ..] => at += 3,
            [b'\r' | b'\n' | b';' | b'|' | b'&' | b'`', ..] => break,
            _ => {
                let end = run_end(text, at + 1, REACH, |byte| !byte.is_ascii_whitespace());
                words.push(at..end);
                if text[end - 1] == b';' {
                    break;
                }
                at = end;
            }
        }
    }
    words
}

/// The value of the first option that takes the password.
fn password(text: &[u8], words: &[Range<usize>], command: &Command) -> Option<Range<usize>> {
    for (index, word) in words.iter().enumerate() {
        let written = &text[word.clone()];
        if command.separate.iter().any(|option| written == option.as_bytes()) {
            return unquoted(text, words.get(index + 1)?.start);
        }
        if let Some(option) = command.attached.iter().find(|option| written.starts_with(option.as_bytes())) {
            return unquoted(text, word.start + option.len());
        }
    }
    if command.is_first { syntax::quoted(text, words.first()?.start) } else { None }
}

fn unquoted(text: &[u8], at: usize) -> Option<Range<usize>> {
    match text.get(at)? {
        b'"' | b'\'' => syntax::quoted(text, at),
        // The command itself stands in a string.
        b'\\' => syntax::literal(text, at),
        // Another option: the program will ask for the password.
        b'-' => None,
        _ => Some(at..run_end(text, at, REACH, |byte| byte > b' ' && !b"\"'`;\\|&<>)".contains(&byte))),
    }
}

#[cfg(test)]
mod tests {
    use crate::scan::tests::{credentials_in, generated};

    #[test]
    fn the_whole_password_is_covered_and_nothing_else() {
        for password in [generated(24), format!("{},{}", generated(14), &generated(30)[20..])] {
            assert_eq!(credentials_in(&format!("$(mysql -u app -p{password}) shop"), "")[0].1, password);
        }
        let phrase = ["Tangerine!88", "at noon"].join(" ");
        assert_eq!(credentials_in(&format!("sshpass -p '{phrase}' ssh ops@10.4.18.7"), "")[0].1, phrase);
    }
}
