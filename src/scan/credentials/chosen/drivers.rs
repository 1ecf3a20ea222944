//! Passwords in the connection strings of database drivers that write no URL.

use std::ops::Range;

use bstr::ByteSlice;

use super::{Beside, judge};
use crate::scan::Hit;
use crate::scan::context::{run_end, run_start};

const LONGEST: usize = 200;

/// Go's `user:password@tcp(host)`, given the place of "@tcp(".
pub fn in_go_dsn(text: &[u8], trigger: Range<usize>, path: &str) -> Option<Hit> {
    let login = run_start(text, trigger.start, LONGEST, is_inside_string);
    let user = text[login..trigger.start].find("://").map_or(login, |scheme| login + scheme + 3);
    let start = user + text[user..trigger.start].find_byte(b':')? + 1;
    let address = &text[trigger.end..run_end(text, trigger.end, LONGEST, is_inside_string)];
    judge(text, start..trigger.start, Beside::address(address), path)
}

/// Oracle's `jdbc:oracle:thin:user/password@host`, given the place of the user.
pub fn in_oracle_url(text: &[u8], user: usize, path: &str) -> Option<Hit> {
    let end = run_end(text, user, LONGEST, is_inside_string);
    let at_sign = user + text[user..end].rfind_byte(b'@')?;
    let start = user + text[user..at_sign].find_byte(b'/')? + 1;
    judge(text, start..at_sign, Beside::address(&text[at_sign + 1..end]), path)
}

fn is_inside_string(byte: u8) -> bool {
    byte > b' ' && !b"\"'`".contains(&byte)
}
