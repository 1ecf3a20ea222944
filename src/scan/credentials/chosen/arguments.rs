//! Passwords that have no name, only a place: in a command line, a call or a driver's connection string.

use std::ops::Range;

use bstr::ByteSlice;

use super::file::File;
use super::neighbours::Beside;
use super::{counts, hit, host, value};
use crate::model::rules::passwords::{Call, Command};
use crate::scan::Hit;
use crate::scan::context::{run_end, run_start};

const LONGEST_LINE: usize = 500;

/// `after_program` is the place after the program's name.
pub fn in_command(text: &[u8], after_program: usize, command: &Command, path: &str) -> Option<Hit> {
    let line_end = run_end(text, after_program, LONGEST_LINE, |byte| byte != b'\n');
    let line = &text[after_program - 1..line_end];
    let option = line.find_iter(command.option).find(|at| line[..*at].ends_with(b" "))?;
    let mut start = after_program - 1 + option + command.option.len();
    if !command.attached {
        start = run_end(text, start, 4, |byte| byte == b' ');
    }
    let mut span = shell_word(text, start);
    if !command.after.is_empty() {
        span.start += text[span.clone()].find(command.after)? + 1;
    }
    let arguments = text[after_program..start].fields().chain(text[span.end.min(line_end)..line_end].fields());
    let mut hosts = arguments.map(|word| host::within(word.trim_start_with(|letter| "\"'".contains(letter))));
    let is_remote = hosts.any(|host| host::is_real(host) && !is_file_name(host));
    judge(text, span, if is_remote { Beside::RealHost } else { Beside::Nothing }, path)
}

fn is_file_name(word: &[u8]) -> bool {
    [".sql", ".gz", ".sh", ".log", ".csv", ".tar", ".zip", ".dump"].iter().any(|ending| word.ends_with_str(ending))
}

fn shell_word(text: &[u8], start: usize) -> Range<usize> {
    match text.get(start) {
        Some(quote @ (b'"' | b'\'')) => start + 1..run_end(text, start + 1, 200, |byte| byte != *quote && byte > b' '),
        _ => start..run_end(text, start, 200, |byte| byte > b' ' && !b"\"'`;\\".contains(&byte)),
    }
}

/// `at` is the place after the opening parenthesis. The arguments up to the password must all be literals.
pub fn in_call(text: &[u8], mut at: usize, call: &Call, path: &str) -> Option<Hit> {
    let mut arguments = Vec::new();
    while arguments.len() < call.password {
        at = run_end(text, at, 80, |byte| byte.is_ascii_whitespace() || byte == b',');
        if !matches!(text.get(at), Some(b'"' | b'\'')) {
            return None;
        }
        let argument = shell_word(text, at);
        if text.get(argument.end) != text.get(at) {
            return None;
        }
        at = argument.end + 1;
        arguments.push(argument);
    }
    let beside = beside_host(&text[arguments.first()?.clone()]);
    judge(text, arguments.pop()?, beside, path)
}

/// Go's `user:password@tcp(host)`, given the place of "@tcp(".
pub fn in_go_dsn(text: &[u8], trigger: Range<usize>, path: &str) -> Option<Hit> {
    let login = run_start(text, trigger.start, 200, |byte| byte > b' ' && !b"\"'`".contains(&byte));
    let user = text[login..trigger.start].find("://").map_or(login, |scheme| login + scheme + 3);
    let start = user + text[user..trigger.start].find_byte(b':')? + 1;
    judge(text, start..trigger.start, beside_host(&text[shell_word(text, trigger.end)]), path)
}

/// Oracle's `jdbc:oracle:thin:user/password@host`, given the place of the user.
pub fn in_oracle_url(text: &[u8], user: usize, path: &str) -> Option<Hit> {
    let rest = shell_word(text, user);
    let at_sign = rest.start + text[rest.clone()].rfind_byte(b'@')?;
    let start = rest.start + text[rest.start..at_sign].find_byte(b'/')? + 1;
    judge(text, start..at_sign, beside_host(&text[at_sign + 1..rest.end]), path)
}

fn beside_host(address: &[u8]) -> Beside {
    if host::is_real(host::within(address)) { Beside::RealHost } else { Beside::MadeUpHost }
}

fn judge(text: &[u8], span: Range<usize>, beside: Beside, path: &str) -> Option<Hit> {
    let strength = value::strength(&text[span.clone()])?;
    counts(&File::at(path), beside, strength).then(|| hit(text, span))
}
