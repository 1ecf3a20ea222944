//! Whether a step runs what has just been downloaded.

use crate::hook::follow::Step;
use crate::model::rules::hazards::INTERPRETERS;
use crate::shell::{Options, Unknown, Value};

/// `curl … | sh`, `bash <(curl …)` and `sh -c "$(curl …)"`, but not `curl … | python -m json.tool`.
pub fn is_run_by(step: &Step) -> bool {
    let program = without_version(step.program());
    if program == "eval" {
        return begins_a_line(&Value::join(step.args(), " "));
    }
    if !INTERPRETERS.has(program) {
        return false;
    }
    let is_shell = program.ends_with("sh");
    let inline: &[&str] = match program {
        "python" => &["-c", "-m"],
        "node" => &["-e", "-p", "--eval", "--print"],
        "php" => &["-r"],
        _ if is_shell => &[],
        _ => &["-e", "-E"],
    };
    let (options, operands) = Options::leading(&[inline, &["-o", "+o", "-O", "-W", "-X"]].concat(), step.args());
    let reads_input = options.has(&["-"]) || is_shell && options.has(&["-s"]);
    match (options.value(inline), operands.first()) {
        _ if is_shell && options.has(&["-n"]) => false,
        (Some(script), _) => begins_a_line(script),
        (None, Some(script)) if is_shell && options.has(&["-c"]) => begins_a_line(script),
        (None, Some(file)) if !reads_input && file != "/dev/stdin" => {
            file.beginning().starts_with(b"/dev/") && begins_a_line(&step.content_of(file))
        }
        (None, _) => begins_a_line(&step.stdin),
    }
}

/// A script that is typed out only has a download as one of its values.
fn begins_a_line(script: &Value) -> bool {
    let is_download = |line: &Value| line.beginning().trim_ascii().is_empty() && line.is_made_from(&Unknown::Download);
    script.split(b"\n").iter().any(is_download)
}

/// `python3.12` is `python`.
pub fn without_version(program: &str) -> &str {
    let name = program.trim_end_matches(|letter: char| letter.is_ascii_digit() || letter == '.');
    if name.is_empty() { program } else { name }
}
