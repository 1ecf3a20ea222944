//! Whether a step runs what has just been downloaded.

use bstr::ByteSlice;

use crate::model::effect::UNKNOWN;
use crate::model::rules::hazards::INTERPRETERS;
use crate::read::{Body, Inputs};
use crate::shell::Step;
use crate::shell::options::{split_options, value};

/// `curl … | sh`, `bash <(curl …)` and `sh -c "$(curl …)"`, but not `curl … | python -m json.tool`.
pub fn is_run_by(step: &Step) -> bool {
    let program = without_version(step.program());
    if !(INTERPRETERS.has(program) || program == "eval") || !step.fed_by.iter().any(|by| by == "curl" || by == "wget") {
        return false;
    }
    let (args, is_shell) = (step.args(), program.ends_with("sh"));
    let inline: &[&str] = match program {
        "python" => &["-c", "-m"],
        "node" => &["-e", "-p", "--eval", "--print"],
        "php" => &["-r"],
        _ if is_shell => &[],
        _ => &["-e", "-E"],
    };
    let (options, operands) = split_options(&[inline, &["-o", "+o", "-O", "-W", "-X"]].concat(), &args);
    let has = |names| value(&options, names).is_some();
    let reads_input = has(&["-"]) || is_shell && has(&["-s"]);
    match value(&options, inline).or(operands.first().filter(|_| !reads_input).map(Vec::as_slice)) {
        _ if is_shell && has(&["-n"]) => false,
        Some(script) => script.starts_with(b"/dev/") || script.trim_ascii_start().starts_with(&[UNKNOWN]),
        // A script that is typed out only has a download as one of its values.
        _ => !matches!(&step.inputs, Inputs::Foreseen { stdin, .. }
            if matches!(stdin.first(), Some(Body::Bytes(text)) if !text.lines().any(|line| line.trim_ascii_start().starts_with(&[UNKNOWN])))),
    }
}

/// `python3.12` is `python`.
pub fn without_version(program: &str) -> &str {
    Some(program.trim_end_matches(|letter: char| letter.is_ascii_digit() || letter == '.'))
        .filter(|name| !name.is_empty())
        .unwrap_or(program)
}
