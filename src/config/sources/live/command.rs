//! A command's output as a source.

use std::collections::BTreeMap;
use std::os::unix::fs::PermissionsExt;
use std::path::Path;
use std::sync::LazyLock;

use anyhow::{Context as _, ensure};
use regex::Regex;

use super::output::{ensure_not_ruled, format_of_output, is_header_alone};
use super::{Emptied, LiveSource, Rows, process, variables};
use crate::model::finding::Fingerprint;
use crate::scan::{Scanner, mask};
use crate::sys::context::Context;
use crate::sys::errors::Harmless;
use crate::sys::{files, home};

const FORMATS: [&str; 5] = ["txt", "csv", "tsv", "json", "jsonl"];
const SCRIPT_EXTENSIONS: [&str; 11] = ["sh", "bash", "py", "js", "mjs", "cjs", "ts", "rb", "php", "pl", "sql"];

pub(super) fn rows(source: &LiveSource, command: &str, folder: &Path, context: &Context) -> anyhow::Result<Rows> {
    // The hook runs outside an agent's sandbox, and must not run what the agent has written since.
    for (script, fingerprint) in &source.scripts {
        let is_same = fingerprint_of(&folder.join(script))?.as_ref() == Some(fingerprint);
        ensure!(is_same, "{script} has changed, so it is not run; the user can review it, and add the command again");
    }
    variables::ensure_same(&source.variables, context)?;
    source.rows_in(&output_of(command, folder, context)?)
}

pub fn output_of(command: &str, folder: &Path, context: &Context) -> anyhow::Result<Vec<u8>> {
    let mut shell = process::command("/bin/sh", context);
    process::output(shell.args(["-c", command]).current_dir(folder), b"", without_passwords)
}

impl LiveSource {
    /// Reads what its command has printed.
    pub fn rows_in(&self, output: &[u8]) -> anyhow::Result<Rows> {
        let format = match &self.format {
            Some(format) => format,
            None => format_of_output(self, output)?,
        };
        ensure!(FORMATS.contains(&&*format.to_lowercase()), "a command's output is of the type txt, csv or json");
        ensure!(!output.trim_ascii().is_empty(), Emptied("it printed nothing"));
        let is_table = format.ends_with("sv");
        let has_no_rows = is_table && is_header_alone(output) && self.names_columns();
        ensure!(!has_no_rows && output.trim_ascii() != b"[]", Emptied("it printed no rows"));
        if is_table {
            ensure_not_ruled(output)?;
        }
        let mut rows = Rows::default();
        rows.read(output, format, self.column.as_ref(), &self.name())?;
        Ok(rows)
    }

    /// Columns that are given by number need no header.
    fn names_columns(&self) -> bool {
        self.column.as_ref().is_none_or(|column| column.to_string().contains('"'))
    }
}

/// The scripts in `folder` that the command names, with their fingerprints.
pub fn scripts_of(command: &str, folder: &Path) -> anyhow::Result<BTreeMap<String, String>> {
    let mut words: Vec<String> = shell_words::split(command).ok_because("the shell reports it").unwrap_or_default();
    words.extend(
        command.split(|letter: char| letter.is_whitespace() || ";|&<>()`'\"=".contains(letter)).map(Into::into),
    );
    let mut scripts = BTreeMap::new();
    for word in words {
        let file = match word.strip_prefix("~/") {
            Some(below) => home::user_home()?.join(below),
            None => files::normalized(&folder.join(word)),
        };
        let Some(name) = files::below(&file, folder) else { continue };
        let Some(found) = file.metadata().ok_because("most words are no file") else { continue };
        let has_extension = SCRIPT_EXTENSIONS.iter().any(|extension| file.extension() == Some(extension.as_ref()));
        if found.is_file() && (has_extension || found.permissions().mode() & 0o111 != 0) {
            scripts.insert(name.to_string_lossy().into(), fingerprint_of(&file)?.context("it has just gone")?);
        }
    }
    Ok(scripts)
}

fn fingerprint_of(file: &Path) -> anyhow::Result<Option<String>> {
    Ok(home::read_if_present(file)?.map(|content| Fingerprint::of(&content).to_string()))
}

/// Its program and a short id. Any other word of it may be a password.
pub(super) fn name_of(command: &str) -> String {
    format!(
        "{}-{}",
        program_of(command).unwrap_or("command".into()),
        &Fingerprint::of(command.as_bytes()).to_string()[..6]
    )
}

fn program_of(command: &str) -> Option<String> {
    let words = shell_words::split(command).ok_because("the id alone then names it")?;
    // After a substitution has begun, only a shell can tell where the assignment ends.
    let is_plain_assignment = |word: &String| word.contains('=') && !word.contains(['(', '{', '`']);
    let program = words.into_iter().find(|word| !is_plain_assignment(word))?;
    let is_plain = program.chars().all(|letter| letter.is_alphanumeric() || "/._-~".contains(letter));
    if !is_plain {
        return None;
    }
    Some(Path::new(&program).file_name()?.to_string_lossy().into())
}

/// Hides what stands where a password does, however little it looks like one.
pub fn without_passwords(text: &str) -> String {
    static PLACES: LazyLock<Option<Regex>> = LazyLock::new(|| {
        let before = r"(?i:pass|pwd|secret|token|key)[A-Za-z_]*(?:=|: ?)|--password |\s-p|(?i:bearer|basic) |(?:-u|--user) ?[^\s:]+:";
        Regex::new(&format!(r#"(://[^\s:/]*:)\S+(@)|({before})(?:'[^']*'|"[^"]*"|[^\s'"]+)"#))
            .ok_because("nothing of the text is then shown")
    });
    let Some(places) = &*PLACES else { return "…".into() };
    mask::text(&Scanner::default(), &places.replace_all(text, "${1}${3}…${2}"))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn only_a_commands_program_is_named() {
        let commands = ["A='x heron' ./bin/crm -a heron", "A=$(echo heron x) crm", "(crm heron)"];
        assert_eq!(commands.map(program_of), [Some("crm".into()), None, None]);
    }

    #[test]
    fn a_command_is_shown_without_its_passwords() {
        for command in
            ["PGPASSWORD=heron psql", "psql postgres://me:heron@db/app", "mysql -pheron", "curl -u me:heron a.example"]
        {
            assert!(!without_passwords(command).contains("heron"), "{command}");
        }
        assert_eq!(without_passwords("cut -d, -f2 data/a.csv"), "cut -d, -f2 data/a.csv");
    }
}
