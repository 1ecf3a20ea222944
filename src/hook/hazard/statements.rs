//! The statements that a database's client is given.

use bstr::ByteSlice;

use super::sql;
use crate::hook::follow::Step;
use crate::shell::Value;

/// Whether one of them destroys data, in its arguments, its input or a script file.
pub fn destroy_data(step: &Step, args: &[&str]) -> bool {
    let values = args.iter().map(|arg| match arg.as_bytes() {
        [b'-', b'-', b'a'..=b'z', ..] => arg.split_once('=').map_or("", |(_, value)| value),
        [b'-', b'c' | b'e', ..] => &arg[2..],
        _ => arg,
    });
    let texts: Vec<Vec<u8>> = values.map(Into::into).chain([step.text_in(&step.stdin)]).collect();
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
    texts.iter().chain(&files).any(|text| sql::destroys_data(text))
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
