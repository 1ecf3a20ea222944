//! The statements that a database's client is given.

use bstr::ByteSlice;

use crate::hook::follow::Step;
use crate::shell::Value;
use crate::sys::errors::Harmless;

/// More than the first words of any statement take.
const BEGINNING: usize = 200;

/// Whether one of them begins as a phrase does. One that ends in `*` must end after one more word.
/// `outer` is the step on this machine, whose input reaches `step`.
pub fn has_any(phrases: &[&str], step: &Step, outer: &Step, args: &[&str]) -> bool {
    let values = args.iter().map(|arg| match arg.as_bytes() {
        [b'-', b'-', b'a'..=b'z', ..] => arg.split_once('=').map_or("", |(_, value)| value),
        [b'-', b'c' | b'e', ..] => &arg[2..],
        _ => arg,
    });
    let mut texts: Vec<Vec<u8>> = values.map(Into::into).chain([step.text_in(&step.stdin)]).collect();
    texts.extend((!std::ptr::eq(step, outer)).then(|| outer.text_in(&outer.stdin)));
    let words: Vec<&[u8]> = texts.iter().flat_map(|text| text.split(|byte| b" \n;'\"".contains(byte))).collect();
    let is_script = |pair: &&[&[u8]]| match pair[0] {
        b"-f" | b"-i" => true,
        b"-o" | b"\\o" | b".output" | b".once" => false,
        _ => pair[1].ends_with(b".sql"),
    };
    let files = [&[&b""[..]], &words[..]].concat();
    let files: Vec<_> = files
        .windows(2)
        .filter(is_script)
        .take(50)
        .map(|pair| step.text_in(&step.content_of(&pair[1].into())))
        .collect();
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
                word == expected.as_bytes() || word.strip_suffix(b"()") == Some(expected.as_bytes())
            }),
        })
    })
}

/// Whether a client of databases in files is given one that may hold anything.
pub fn opens_data(step: &Step, earlier: &[Step]) -> bool {
    let removals = earlier.iter().filter(|other| other.program() == "rm");
    let removed: Vec<_> = removals.flat_map(|rm| rm.args().iter().map(|file| rm.locate(file))).collect();
    let may_be_database = |arg: &Value| {
        let shown = arg.to_string();
        let is_address = (shown.contains(':') || arg.known().is_none()) && !shown.contains(' ') && shown != ":memory:";
        let is_there = step.locate(arg).exact().is_some_and(|path| !path.is_dir() && super::disk::may_exist(path));
        shown.starts_with(".open")
            || !shown.ends_with(".sql") && (is_address || is_there && !removed.contains(&step.locate(arg)))
    };
    step.text_in(&step.stdin).contains_str(".open") || step.args().iter().any(may_be_database)
}
