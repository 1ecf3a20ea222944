//! Tells the format of a command's output. A table must not pass for a list, of which only whole lines match.

use anyhow::ensure;

use super::LiveSource;
use crate::scan::people::Field;
use crate::sys::errors::Harmless;

const SEPARATORS: [char; 4] = [',', ';', '\t', '|'];
const SAMPLE_LINES: usize = 50;
const LAID_OUT: &str = "its output is laid out for reading, so its cells cannot be told apart; \
    have it print CSV or JSON, as `sqlite3 -csv -header`, `psql --csv` and `mysql --batch` do, \
    or give `--type txt` if each whole line is a term";

/// The format, where the user has named none.
pub fn format_of_output(source: &LiveSource, output: &[u8]) -> anyhow::Result<&'static str> {
    if is_json(output.trim_ascii()) {
        return Ok("json");
    }
    ensure_not_ruled(output)?;
    let lines = top_lines(output);
    let has_header = lines.first().is_some_and(|line| is_header(line));
    let count = |holds: fn(&str) -> bool| lines.iter().filter(|line| holds(line)).count();
    if has_header || source.column.is_some() || count(is_separated) * 2 > lines.len() {
        return Ok("csv");
    }
    ensure!(count(is_spaced) * 2 <= lines.len(), LAID_OUT);
    Ok("txt")
}

/// Database clients draw a rule above or below the header.
pub(super) fn ensure_not_ruled(output: &[u8]) -> anyhow::Result<()> {
    ensure!(!top_lines(output).iter().take(3).any(|line| is_rule(line)), LAID_OUT);
    Ok(())
}

/// Whether it is one line, with nothing of a person in it.
pub(super) fn is_header_alone(output: &[u8]) -> bool {
    matches!(&top_lines(output)[..], [line] if !has_value(line))
}

fn is_json(output: &[u8]) -> bool {
    let mut values = serde_json::Deserializer::from_slice(output).into_iter::<serde::de::IgnoredAny>();
    let begins_with_value = values.next().and_then(|value| value.ok_because("it is then no JSON")).is_some();
    matches!(output.first(), Some(b'[' | b'{')) && begins_with_value
}

fn top_lines(output: &[u8]) -> Vec<String> {
    let lines = output.split(|byte| *byte == b'\n').map(<[u8]>::trim_ascii);
    let filled = lines.filter(|line| !line.is_empty() && !line.starts_with(b"# "));
    filled.take(SAMPLE_LINES).map(|line| String::from_utf8_lossy(line).into()).collect()
}

fn has_value(line: &str) -> bool {
    line.split(SEPARATORS).any(|cell| Field::of_value(cell.trim().trim_matches('"')).is_some())
}

fn is_header(line: &str) -> bool {
    line.contains(SEPARATORS) && !has_value(line) && line.split(SEPARATORS).any(|cell| Field::of_header(cell).is_some())
}

/// In a term such as "Acme, Inc.", a space follows the comma.
fn is_separated(line: &str) -> bool {
    let has_email_cell = line.contains(SEPARATORS) && line.split(SEPARATORS).any(is_email);
    has_email_cell || line.replace(", ", "").replace("; ", "").contains(SEPARATORS)
}

/// Cells with only spaces between them, or `column = value`.
fn is_spaced(line: &str) -> bool {
    let has_email_word = line.contains(' ') && line.split([' ', '<', '>']).any(is_email);
    has_email_word || line.contains("  ") || line.contains(" = ")
}

fn is_email(text: &str) -> bool {
    Field::of_value(text.trim()) == Some(Field::Email)
}

fn is_rule(line: &str) -> bool {
    let is_drawn = |letter: char| "-=+|: ".contains(letter) || ('\u{2500}'..='\u{257f}').contains(&letter);
    let begins_record = line.starts_with("-[ RECORD ") || line.ends_with(". row ***************************");
    begins_record || line.chars().count() >= 3 && line.chars().all(is_drawn)
}

#[cfg(test)]
mod tests {
    use super::*;

    fn format(output: &str) -> anyhow::Result<&'static str> {
        format_of_output(&LiveSource::default(), output.as_bytes())
    }

    #[test]
    fn the_format_is_told_by_the_output() {
        for (expected, outputs) in [
            ("json", &["[{\"a\": 1}]", "{\"a\": 1}\n{\"a\": 2}"][..]),
            ("csv", &["id,email\n1,a@b.example", "Ines Varga|iv@post.test", "Ines Varga, iv@post.test"]),
            ("txt", &["[old] Acme\n", "Acme, Bolt", "iv@post.test\noh@post.test"]),
        ] {
            outputs.iter().for_each(|output| assert_eq!(format(output).unwrap(), expected, "{output}"));
        }
    }

    #[test]
    fn a_table_that_is_laid_out_for_reading_is_refused() {
        for output in [
            " name | email\n------+------\n Ines Varga | iv@post.test\n(1 row)",
            "-[ RECORD 1 ]---\nname | Ines Varga",
            "Ines Varga iv@post.test",
        ] {
            assert!(format(output).unwrap_err().to_string().contains("print CSV"), "{output}");
        }
    }
}
