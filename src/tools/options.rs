//! The one option parser. The tables in `shims/` say what each tool's options are and how it spells them.

use std::ffi::OsString;
use std::os::unix::ffi::OsStrExt;

use bstr::ByteSlice;

use super::by_table::{Sends, Uploads};
use crate::model::effect::Route;

include!(concat!(env!("OUT_DIR"), "/shims.rs"));

pub struct ToolTable {
    pub names: &'static [&'static str],
    /// Set for a tool that its table describes whole.
    pub route: Option<Route>,
    /// For such a tool, the arguments with which `looselips check` has it send `FILE` to `HOST`.
    pub canary: &'static str,
    /// If each option can also be given as a variable, how those begin.
    pub variables: &'static str,
    /// Subcommands that send nothing.
    pub silent: &'static [&'static str],
    /// Subcommands that send nothing, but start programs that may.
    pub spawning: &'static [&'static str],
    /// Options of which only the last value is sent. Of any other, every value is taken to be.
    pub replaced: &'static [&'static str],
    pub options: Table,
    pub commands: &'static [(&'static str, Table)],
}

pub struct Table {
    pub grammar: Grammar,
    pub sends: Sends,
    pub uploads: Option<&'static Uploads>,
    pub options: &'static [Opt],
}

pub struct Grammar {
    abbreviations: bool,
    any_case: bool,
    /// `--no-name` switches `--name` off.
    negations: bool,
    pub stops_at_operand: bool,
}

pub struct Opt {
    /// The long name, or `-x` if there is none.
    pub name: &'static str,
    pub short: Option<u8>,
    pub role: Role,
}

/// What an option's value is, from the least to the most that it can send.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Role {
    Flag,
    /// Has a value only if it is attached.
    Optional,
    Local,
    Auth,
    Text,
    File,
    /// The tool's own module knows.
    Special,
}

#[derive(Clone, Debug, PartialEq)]
pub struct Given {
    pub name: &'static str,
    pub role: Role,
    pub value: Vec<u8>,
    pub is_on: bool,
    /// The words that it took, by number.
    pub words: std::ops::Range<usize>,
}

#[derive(Debug, Default)]
pub struct Parsed {
    pub options: Vec<Given>,
    /// Each with its word's number.
    pub operands: Vec<(usize, Vec<u8>)>,
    /// Options that the table lacks, each with what may be its value.
    pub unknown: Vec<(String, Vec<u8>)>,
}

impl ToolTable {
    /// `options`, less those that a later one replaces.
    pub fn in_force<'o>(&self, options: &'o [Given]) -> Vec<&'o Given> {
        let mut seen = Vec::new();
        let mut kept = Vec::new();
        for given in options.iter().rev() {
            if seen.contains(&given.name) {
                continue;
            }
            if self.replaced.contains(&given.name) {
                seen.push(given.name);
            }
            kept.push(given);
        }
        kept.reverse();
        kept
    }

    /// Whether `words` are a subcommand, or the first words of one.
    pub fn leads_to_command(&self, words: &str) -> bool {
        let mut rests = self.commands.iter().filter_map(|(listed, _)| listed.strip_prefix(words));
        rests.any(|rest| rest.is_empty() || rest.starts_with(' '))
    }

    pub fn command(&self, name: &[u8]) -> Option<&Table> {
        self.commands.iter().find(|(listed, _)| listed.as_bytes() == name).map(|(_, table)| table)
    }
}

impl Table {
    pub fn parse(&self, args: &[OsString]) -> Parsed {
        let mut parsed = Parsed::default();
        let mut options_ended = false;
        let mut at = 0;
        while at < args.len() {
            let word = Word { at, next: args.get(at + 1).map(|next| next.as_bytes()) };
            match args[at].as_bytes() {
                b"--" if !options_ended => options_ended = true,
                [b'-', b'-', long @ ..] if !options_ended => self.take_long(long, word, &mut parsed),
                [b'-', letters @ ..] if !options_ended && !letters.is_empty() => {
                    self.take_shorts(letters, word, &mut parsed)
                }
                operand => {
                    options_ended |= self.grammar.stops_at_operand;
                    parsed.operands.push((at, operand.to_vec()));
                }
            }
            // The last option may have taken the next word for its value.
            let taken_to = parsed.options.last().map_or(0, |given| given.words.end);
            at = taken_to.max(at + 1);
        }
        parsed
    }

    /// The option that `name` spells, and whether it switches that option on.
    pub fn long(&self, name: &[u8]) -> Option<(&'static Opt, bool)> {
        let name = if self.grammar.any_case { name.to_ascii_lowercase() } else { name.to_vec() };
        let opposite = match name.strip_prefix(b"no-") {
            Some(plain) => plain.to_vec(),
            None => [b"no-", &name[..]].concat(),
        };
        for look_up in [Self::exact, Self::abbreviated] {
            if let Some(option) = look_up(self, &name) {
                return Some((option, true));
            }
            if self.grammar.negations
                && let Some(option) = look_up(self, &opposite)
            {
                return Some((option, false));
            }
        }
        None
    }

    fn exact(&self, name: &[u8]) -> Option<&'static Opt> {
        self.options.iter().find(|option| option.name.as_bytes() == name)
    }

    /// Of the options that begin with `name`, the one that can send the most. Versions differ in which beginnings are
    /// ambiguous, and where the installed one finds it so, the call fails anyway.
    fn abbreviated(&self, name: &[u8]) -> Option<&'static Opt> {
        if !self.grammar.abbreviations {
            return None;
        }
        let candidates = self.options.iter().filter(|option| option.name.as_bytes().starts_with(name));
        candidates.max_by_key(|option| (option.role, std::cmp::Reverse(option.name.len())))
    }

    fn take_long(&self, text: &[u8], word: Word, parsed: &mut Parsed) {
        let (name, attached) = match text.split_once_str("=") {
            Some((name, value)) => (name, Some(value)),
            None => (text, None),
        };
        match self.long(name) {
            Some((option, true)) => parsed.options.push(word.giving(option, attached)),
            Some((option, false)) => parsed.options.push(word.negating(option, attached)),
            None => parsed.unknown.push((format!("--{}", name.as_bstr()), word.possible_value(attached))),
        }
    }

    fn take_shorts(&self, letters: &[u8], word: Word, parsed: &mut Parsed) {
        for (index, letter) in letters.iter().enumerate() {
            let rest = &letters[index + 1..];
            let attached = if rest.is_empty() { None } else { Some(rest) };
            match self.options.iter().find(|option| option.short == Some(*letter)) {
                Some(option) if option.role == Role::Flag && !rest.starts_with(b"=") => {
                    parsed.options.push(word.giving(option, None));
                }
                Some(option) => return parsed.options.push(word.giving(option, attached)),
                // Reading on keeps a later letter that is known from being missed.
                None if parsed.unknown.len() < MOST_UNKNOWN => {
                    parsed.unknown.push((format!("-{}", letter.escape_ascii()), word.possible_value(attached)));
                }
                None => {}
            }
        }
    }
}

/// Each unknown letter keeps the rest of its word, so a long word of them would take much memory.
const MOST_UNKNOWN: usize = 64;

/// Where an option stands among the arguments.
#[derive(Clone, Copy)]
struct Word<'a> {
    at: usize,
    next: Option<&'a [u8]>,
}

impl Word<'_> {
    fn giving(self, option: &Opt, attached: Option<&[u8]>) -> Given {
        let takes_next = option.role > Role::Optional && attached.is_none();
        let value = if takes_next { self.next } else { attached }.unwrap_or_default();
        // gh reads `--flag=false` and `-f=false`.
        let is_false = option.role == Role::Flag
            && matches!(&*value.trim_start_with(|c| c == '=').to_ascii_lowercase(), b"false" | b"f" | b"0");
        let words = self.at..self.at + 1 + usize::from(takes_next);
        Given { name: option.name, role: option.role, value: value.to_vec(), is_on: !is_false, words }
    }

    /// `--no-name` never takes the next word.
    fn negating(self, option: &Opt, attached: Option<&[u8]>) -> Given {
        let value = attached.unwrap_or_default().to_vec();
        Given { name: option.name, role: option.role, value, is_on: false, words: self.at..self.at + 1 }
    }

    fn possible_value(self, attached: Option<&[u8]>) -> Vec<u8> {
        attached.or(self.next).unwrap_or_default().to_vec()
    }
}

impl Parsed {
    /// The last word on an option decides.
    pub fn last(&self, name: &str) -> Option<&Given> {
        self.options.iter().rfind(|given| given.name == name)
    }

    pub fn has(&self, name: &str) -> bool {
        self.value(name).is_some()
    }

    pub fn has_any(&self, names: &[&str]) -> bool {
        names.iter().any(|name| self.has(name))
    }

    pub fn value(&self, name: &str) -> Option<&[u8]> {
        self.last(name).filter(|given| given.is_on).map(|given| &given.value[..])
    }

    pub fn operands(&self) -> impl DoubleEndedIterator<Item = &[u8]> + ExactSizeIterator {
        self.operands.iter().map(|(_, operand)| &operand[..])
    }
}

impl Given {
    /// How messages name it.
    pub fn label(&self) -> String {
        format!("argument {}{}", if self.name.starts_with('-') { "" } else { "--" }, self.name)
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::tools::testing::words;

    #[test]
    fn a_cluster_ends_at_the_first_letter_that_takes_a_value() {
        let parsed = CURL.options.parse(&words("-sdv -Ld -s url"));
        let given: Vec<_> = parsed.options.iter().map(|given| (given.name, given.value.to_str().unwrap())).collect();
        assert_eq!(given, [("silent", ""), ("data", "v"), ("location", ""), ("data", "-s")]);
        assert_eq!(parsed.operands, [(3, b"url".to_vec())]);
    }

    #[test]
    fn an_abbreviated_negation_switches_off_and_takes_no_value() {
        let parsed = GIT.command(b"commit").unwrap().parse(&words("--mess a --no-mess b -- -m"));
        assert!(parsed.last("message").is_some() && !parsed.has("message"));
        assert_eq!(parsed.operands().collect::<Vec<_>>(), [&b"b"[..], b"-m"]);
    }

    #[test]
    fn the_word_after_an_unknown_option_is_both_its_value_and_an_operand() {
        let parsed = CURL.options.parse(&words("--brand-new a"));
        assert_eq!(parsed.unknown, [("--brand-new".to_string(), b"a".to_vec())]);
        assert_eq!(parsed.operands().len(), 1);
    }
}
