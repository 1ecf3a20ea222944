//! The one option parser. The tables in `shims/` say what each tool's options are and how it spells them.

use std::ffi::OsString;
use std::os::unix::ffi::OsStrExt;

use bstr::ByteSlice;

include!(concat!(env!("OUT_DIR"), "/shims.rs"));

pub struct ToolTable {
    pub names: &'static [&'static str],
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
    pub options: &'static [Opt],
}

pub struct Grammar {
    abbreviations: bool,
    any_case: bool,
    /// `--no-name` switches `--name` off.
    negations: bool,
    stops_at_operand: bool,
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
        let is_last = |given: &&Given| {
            let is_repeat = seen.contains(&given.name);
            seen.extend((!is_repeat && self.replaced.contains(&given.name)).then_some(given.name));
            !is_repeat
        };
        let mut kept: Vec<&Given> = options.iter().rev().filter(is_last).collect();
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
        let (mut at, mut options_ended) = (0, false);
        while let Some(word) = args.get(at).map(|word| word.as_bytes()) {
            let next = args.get(at + 1).map(|next| next.as_bytes());
            let took_next = match word {
                b"--" if !options_ended => {
                    options_ended = true;
                    false
                }
                [b'-', b'-', long @ ..] if !options_ended => self.take_long(long, next, at, &mut parsed),
                [b'-', letters @ ..] if !options_ended && !letters.is_empty() => {
                    self.take_shorts(letters, next, at, &mut parsed)
                }
                _ => {
                    options_ended |= self.grammar.stops_at_operand;
                    parsed.operands.push((at, word.to_vec()));
                    false
                }
            };
            at += 1 + usize::from(took_next);
        }
        parsed
    }

    /// The option that `name` spells, and whether it switches that option on.
    pub fn long(&self, name: &[u8]) -> Option<(&'static Opt, bool)> {
        let name = if self.grammar.any_case { name.to_ascii_lowercase() } else { name.to_vec() };
        let exact = |name: &[u8]| self.options.iter().find(|option| option.name.as_bytes() == name);
        // Versions differ in which beginnings are ambiguous. Where this one finds it so, the call fails anyway.
        let abbreviated = |name: &[u8]| {
            let begins = |option: &&Opt| self.grammar.abbreviations && option.name.as_bytes().starts_with(name);
            self.options.iter().filter(begins).max_by_key(|option| (option.role, std::cmp::Reverse(option.name.len())))
        };
        let opposite = name.strip_prefix(b"no-").map_or([b"no-", &name[..]].concat(), <[u8]>::to_vec);
        let (on, off) = (|option| (option, true), |option| self.grammar.negations.then_some((option, false)));
        let exactly = exact(&name).map(on).or_else(|| exact(&opposite).and_then(off));
        exactly.or_else(|| abbreviated(&name).map(on)).or_else(|| abbreviated(&opposite).and_then(off))
    }

    /// Returns whether the next word was its value.
    fn take_long(&self, word: &[u8], next: Option<&[u8]>, at: usize, parsed: &mut Parsed) -> bool {
        let (name, attached) = word.split_once_str("=").map_or((word, None), |(name, value)| (name, Some(value)));
        match self.long(name) {
            Some((option, is_on)) => parsed.push(option, is_on, attached, next, at),
            None => {
                parsed.unknown.push((format!("--{}", name.as_bstr()), attached.or(next).unwrap_or_default().to_vec()));
                false
            }
        }
    }

    fn take_shorts(&self, letters: &[u8], next: Option<&[u8]>, at: usize, parsed: &mut Parsed) -> bool {
        for (index, letter) in letters.iter().enumerate() {
            let rest = Some(&letters[index + 1..]).filter(|rest| !rest.is_empty());
            match self.options.iter().find(|option| option.short == Some(*letter)) {
                Some(option) if option.role == Role::Flag && !rest.is_some_and(|rest| rest.starts_with(b"=")) => {
                    parsed.push(option, true, None, None, at);
                }
                Some(option) => return parsed.push(option, true, rest, next, at),
                // Reading on keeps a later letter that is known from being missed.
                None if parsed.unknown.len() < 64 => {
                    parsed
                        .unknown
                        .push((format!("-{}", letter.escape_ascii()), rest.or(next).unwrap_or_default().to_vec()));
                }
                None => {}
            }
        }
        false
    }
}

impl Parsed {
    fn push(&mut self, option: &Opt, is_on: bool, attached: Option<&[u8]>, next: Option<&[u8]>, at: usize) -> bool {
        let takes_next = is_on && option.role > Role::Optional && attached.is_none();
        let value = if takes_next { next } else { attached }.unwrap_or_default();
        // gh reads `--flag=false` and `-f=false`.
        let is_denied = option.role == Role::Flag
            && matches!(&*value.trim_start_with(|c| c == '=').to_ascii_lowercase(), b"false" | b"f" | b"0");
        let words = at..at + 1 + usize::from(takes_next);
        self.options.push(Given {
            name: option.name,
            role: option.role,
            value: value.to_vec(),
            is_on: is_on && !is_denied,
            words,
        });
        takes_next
    }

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
