//! The files that a glob names now, with those that the command's redirections have written.

use std::path::{Path, PathBuf};

use super::{Follower, listings};
use crate::shell::fields::{self, Letter};
use crate::shell::{Parsed, Value};
use crate::sys::errors::Harmless;
use crate::sys::files;

/// Past this many, the rest is only known to be below where the glob starts.
const MOST_MATCHES: usize = 20_000;
const LONGEST_GLOB: usize = 1024;

impl Follower<'_> {
    pub fn matching_paths(&mut self, field: &[Letter]) -> Parsed<Vec<Value>> {
        let word = fields::value_of(field);
        if !fields::is_glob(field) || field.len() > LONGEST_GLOB || self.state.folder.join(&word).exact().is_none() {
            return Ok(vec![word]);
        }
        if self.is_elsewhere() {
            return Ok(vec![word]);
        }
        let pattern = fields::pattern_of(field);
        let fixed = word.beginning().split(|byte| b"*?[".contains(byte)).next().unwrap_or_default();
        let somewhere = listings::any_of(&[fixed.into()]);
        self.globbed.push(self.state.folder.join(&somewhere).known_part().into());
        // zsh always recurses at `**/`, and bash may have been told to.
        let is_deep = pattern.contains("**/") || pattern.split('/').filter(|part| part.contains('*')).count() > 2;
        if is_deep && !self.may_look_up() {
            return Ok(vec![somewhere]);
        }
        let (cwd, takes_hidden) =
            (self.state.folder.known_part().to_path_buf(), self.state.globs_hidden || field.contains(&Letter::Hidden));
        let whole =
            Path::new(&glob::Pattern::escape(&cwd.to_string_lossy())).join(&pattern).to_string_lossy().into_owned();
        let Some(paths) = glob::glob(&whole).ok_because("the shell too leaves a malformed glob as it is") else {
            return Ok(vec![word]);
        };
        let mut paths: Vec<PathBuf> =
            paths.filter_map(|path| path.ok_because("the shell cannot list it either")).take(MOST_MATCHES).collect();
        self.spend((1 << 16) + 1024 * paths.len())?;
        let is_cut_short = paths.len() == MOST_MATCHES;
        let written = self.state.written.keys().filter_map(|file| file.exact()).filter(|file| !file.exists());
        paths.extend(written.map(Into::into));
        // With this option, the listing above would leave out even the hidden names that the pattern spells.
        let options = glob::MatchOptions {
            require_literal_separator: true,
            require_literal_leading_dot: !takes_hidden,
            ..glob::MatchOptions::new()
        };
        let plain = glob::Pattern::new(&Path::new(&whole).components().collect::<PathBuf>().to_string_lossy())
            .ok_because("it was read above");
        paths.retain(|path| {
            plain
                .as_ref()
                .is_some_and(|plain| plain.matches_path_with(&path.components().collect::<PathBuf>(), options))
                && !path.as_os_str().as_encoded_bytes().ends_with(b"/.")
                && !path.ends_with("..")
        });
        let (before, after) =
            (if pattern.starts_with("./") { "./" } else { "" }, if pattern.ends_with('/') { "/" } else { "" });
        let spelled = |path: &PathBuf| {
            let path = if pattern.starts_with('/') { path } else { files::below(path, &cwd).unwrap_or(path) };
            Value::from(before).followed_by(path.as_os_str().as_encoded_bytes()).followed_by(after)
        };
        let found: Vec<Value> = paths.iter().map(spelled).chain(is_cut_short.then_some(somewhere)).collect();
        Ok(if found.is_empty() { vec![word] } else { found })
    }
}
