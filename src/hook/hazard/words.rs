//! A step's arguments, in the grammar that the file utilities share.

use std::path::{Path, PathBuf};

use super::operations::{Operation, Verb};
use crate::model::effect::UNKNOWN;
use crate::shell::Step;
use crate::shell::options::{Options, permuted, value};
use crate::sys::bytes;

pub struct Words<'s> {
    pub step: &'s Step,
    pub operands: Vec<&'s [u8]>,
    options: Options<'s>,
}

impl<'s> Words<'s> {
    /// `valued` are the options that take a value.
    pub fn of(step: &'s Step, args: &'s [Vec<u8>], valued: &[&str]) -> Self {
        let (options, mut operands) = permuted(valued, args);
        operands.retain(|word| !word.is_empty());
        Self { step, operands, options }
    }

    pub fn has(&self, names: &[&str]) -> bool {
        self.value(names).is_some()
    }

    pub fn value(&self, names: &[&str]) -> Option<&'s [u8]> {
        value(&self.options, names)
    }

    /// A word that begins with something unknown may name any place at all. So may one of several lines, which is all
    /// that a filter was given.
    pub fn path(&self, word: &[u8]) -> PathBuf {
        let is_guess = word.contains(&b'\n') && !self.step.context.path(bytes::path(word)).exists();
        let word = if is_guess { &[UNKNOWN] } else { word };
        let base = if word.starts_with(&[UNKNOWN]) { Path::new("/") } else { &self.step.context.cwd };
        base.join(bytes::path(word))
    }

    pub fn on_operands(&self, verb: Verb, skipped: usize) -> Vec<Operation<'static>> {
        self.each(verb, self.operands.iter().skip(skipped))
    }

    pub fn each(&self, verb: Verb, files: impl IntoIterator<Item: AsRef<[u8]>>) -> Vec<Operation<'static>> {
        files.into_iter().map(|file| self.operation(verb, file.as_ref())).collect()
    }

    pub fn operation(&self, verb: Verb, word: &[u8]) -> Operation<'static> {
        let is_recursive = self.has(&["-r", "-R", "--recursive"]) || self.step.program() == "rimraf";
        let is_listed = self.step.fed_by.iter().any(|program| program == "find" || program == "ls");
        Operation {
            verb,
            path: self.path(word),
            is_recursive: is_recursive && matches!(verb, Verb::Delete | Verb::ChangeMode),
            follows_link: !matches!(verb, Verb::Delete | Verb::Move) || word.ends_with(b"/"),
            is_found: is_listed && !word.starts_with(&[UNKNOWN]),
            change: None,
        }
    }
}

/// Where `file` lands in `folder`.
pub fn inside(folder: &[u8], file: &[u8]) -> Vec<u8> {
    [folder, b"/", bytes::path(file).file_name().unwrap_or_default().as_encoded_bytes()].concat()
}
