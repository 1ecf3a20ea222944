//! Whether a step runs what has just been downloaded or decoded.

use crate::hook::follow::Step;
use crate::hook::inline::InlineCode;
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

/// Whether decoded text stands where a shell expects a command, or is an interpreter's code.
pub fn runs_decoded_text(step: &Step) -> bool {
    let is_command =
        step.program().is_empty() && step.argv.first().is_some_and(|word| has_line_of(word, &Unknown::Decoded));
    is_command || InlineCode::of(step).is_some_and(|code| has_line_of(&code.text, &Unknown::Decoded))
}

fn begins_a_line(script: &Value) -> bool {
    has_line_of(script, &Unknown::Download)
}

/// A script that is typed out only has `source` as one of its values.
fn has_line_of(script: &Value, source: &Unknown) -> bool {
    let is_from_source = |line: &Value| line.beginning().trim_ascii().is_empty() && line.is_made_from(source);
    script.is_made_from(source) && script.split(b"\n").iter().any(is_from_source)
}

/// `python3.12` is `python`.
pub fn without_version(program: &str) -> &str {
    let name = program.trim_end_matches(|letter: char| letter.is_ascii_digit() || letter == '.');
    if name.is_empty() { program } else { name }
}
