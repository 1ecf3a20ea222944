//! The tools that a table in `shims/` describes whole. Only the subcommands that the table lists send anything.

use std::ffi::OsString;

use bstr::ByteSlice;

use super::options::{Parsed, Table, ToolTable};
use super::{by_role, file_name, of_unknown_options};
use crate::model::destination::Destination;
use crate::model::effect::{Invocation, Outbound, Source, Target, Tool};
use crate::sys::bytes;

/// What a subcommand sends besides its options' values. Lists are of words.
pub struct Sends {
    pub files: Files,
    /// Where to: the first of these that is set, each an `--option`, a `$VARIABLE` or an address.
    pub to: &'static str,
    /// Options with which nothing is sent.
    pub unless: &'static str,
}

#[derive(Clone, Copy, PartialEq)]
pub enum Files {
    NoFiles,
    /// Each operand is a file, or a pattern that the tool expands.
    Operands,
}

/// Whether no subcommand that sends is among the words. This is all that most calls cost.
pub fn is_plainly_silent(tool: Tool, args: &[OsString]) -> bool {
    let is_given = |word: &str| args.iter().any(|arg| arg == word);
    !tool.table().commands.iter().any(|(name, _)| name.split(' ').all(is_given))
}

pub fn sends(call: &Invocation) -> Vec<Outbound> {
    let table = call.tool.table();
    let (Some(route), Some((command, parsed))) = (table.route, subcommand(table, &call.args)) else {
        return Vec::new();
    };
    if command.sends.unless.split_whitespace().any(|option| parsed.has(option)) {
        return Vec::new();
    }
    let mut sources: Vec<Source> = parsed.options.iter().filter_map(by_role).collect();
    sources.extend(of_unknown_options(&parsed));
    if command.sends.files == Files::Operands {
        for operand in parsed.operands() {
            sources.extend([file_name(operand), Source::Glob(bytes::path(operand).into())]);
        }
    }
    vec![Outbound { route, targets: vec![Target::Known(destination(&command.sends, &parsed, call))], sources }]
}

/// The listed subcommand that `args` run, and their options and operands without its own words.
fn subcommand(table: &'static ToolTable, args: &[OsString]) -> Option<(&'static Table, Parsed)> {
    table.commands.iter().find_map(|(name, command)| {
        let mut parsed = command.parse(args);
        let words = name.split(' ').map(str::as_bytes);
        if !parsed.operands().take(words.clone().count()).eq(words.clone()) {
            return None;
        }
        parsed.operands.drain(..words.count());
        Some((command, parsed))
    })
}

fn destination(sends: &Sends, parsed: &Parsed, call: &Invocation) -> Destination {
    let address = sends.to.split_whitespace().find_map(|place| {
        if let Some(option) = place.strip_prefix("--") {
            parsed.value(option)
        } else if let Some(variable) = place.strip_prefix('$') {
            call.context.text(variable).map(str::as_bytes)
        } else {
            Some(place.as_bytes())
        }
    });
    address.map_or(Destination::unknown("an unknown host"), |address| Destination::of_url(&address.to_str_lossy()))
}
