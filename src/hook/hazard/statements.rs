//! The statements that a database's client is given.

use bstr::ByteSlice;

use crate::model::effect::{Input, Reading, UNKNOWN};
use crate::read::Body;
use crate::shell::Step;
use crate::sys::errors::Harmless;
use crate::sys::files::is_absence;

/// More than the first words of any statement take.
const BEGINNING: usize = 200;

/// Whether one of them begins as a phrase does. One that ends in `*` must end after one more word.
/// `outer` is the step on this machine, whose input reaches `step`.
pub fn has_any(phrases: &[&str], step: &Step, outer: &Step, args: &[&str]) -> bool {
    let read = |step: &Step, input| step.inputs.known_part(&input, &step.context);
    let values = args.iter().map(|arg| match arg.as_bytes() {
        [b'-', b'-', b'a'..=b'z', ..] => arg.split_once('=').map_or("", |(_, value)| value),
        [b'-', b'c' | b'e', ..] => &arg[2..],
        _ => arg,
    });
    let mut texts: Vec<Vec<u8>> = values.map(Into::into).chain([read(step, Input::Stdin)]).collect();
    texts.extend((!std::ptr::eq(step, outer)).then(|| read(outer, Input::Stdin)));
    let words: Vec<&[u8]> = texts.iter().flat_map(|text| text.split(|byte| b" \n;'\"".contains(byte))).collect();
    let is_script = |pair: &&[&[u8]]| match pair[0] {
        b"-f" | b"-i" => true,
        b"-o" | b"\\o" | b".output" | b".once" => false,
        _ => pair[1].ends_with(b".sql"),
    };
    let files = [&[&b""[..]], &words[..]].concat();
    let files: Vec<_> =
        files.windows(2).filter(is_script).take(50).map(|pair| read(step, Input::named(pair[1]))).collect();
    let not_code = regex::bytes::Regex::new(r"(?ms-u)'(?:[^'\\\n]|\\.)*'|(?:--|^\s*#|^\s*//)[^\n]*|/\*.*?\*/");
    let Some(not_code) = not_code.ok_because("the user is then asked") else { return true };
    texts.iter().chain(&files).any(|text| {
        let code = not_code.replace_all(text, b" ").to_ascii_lowercase();
        code.split_str(";").any(|statement| {
            // Some clients end a command with its line, and some call methods.
            let breaks = statement.iter().enumerate().filter(|(_, byte)| b"\n.".contains(byte)).map(|(at, _)| at + 1);
            [0].into_iter().chain(breaks).any(|at| begins(&statement[at..statement.len().min(at + BEGINNING)], phrases))
        })
    })
}

fn begins(statement: &[u8], phrases: &[&str]) -> bool {
    phrases.iter().any(|phrase| {
        let mut words = statement.fields();
        phrase.split(' ').all(|expected| match words.next() {
            Some(_) if expected == "*" => words.next().is_none(),
            word => word.is_some_and(|word| {
                word.strip_suffix(b"()").filter(|_| !expected.ends_with(')')).unwrap_or(word) == expected.as_bytes()
            }),
        })
    })
}

/// Whether a client of databases in files is given one that may hold anything.
pub fn opens_data(step: &Step, args: &[&str]) -> bool {
    let opens_later = step.inputs.known_part(&Input::Stdin, &step.context).contains_str(".open");
    opens_later
        || args.iter().filter(|arg| !arg.ends_with(".sql")).any(|arg| {
            let bodies = step.inputs.open(&Input::Path(arg.into()), Reading::RegularFile, &step.context);
            arg.starts_with(".open")
                || arg.contains([':', UNKNOWN.into()]) && !arg.contains(' ')
                || match bodies {
                    Ok(bodies) => matches!(bodies[..], [Body::Path(_)]),
                    Err(error) => !is_absence(&error),
                }
        })
}
