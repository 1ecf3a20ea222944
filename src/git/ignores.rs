//! What git ignores, also by files that an earlier part of the same command writes and git cannot be asked about yet.

use std::path::Path;

use bstr::ByteSlice;
use gix::glob::Pattern;
use gix::glob::pattern::Case;
use gix::glob::wildmatch::Mode;

use super::Repo;
use crate::model::effect::Input;
use crate::read::Inputs;
use crate::sys::errors::Harmless;
use crate::sys::exec;

/// The one that decides first comes first.
pub struct NewIgnores<'i>(Vec<List<'i>>);

struct List<'i> {
    file: &'i Path,
    /// The folder that it is for.
    folder: &'i Path,
    patterns: Vec<Pattern>,
}

impl<'i> NewIgnores<'i> {
    /// Those of the working tree at `top`.
    pub fn of(inputs: &'i Inputs, top: &Path) -> Self {
        let Inputs::Foreseen { written, .. } = inputs else { return Self(Vec::new()) };
        let mut lists = Vec::new();
        for (name, depth) in [(".gitignore", 1), (".git/info/exclude", 3)] {
            let mut files: Vec<_> =
                written.keys().filter(|file| file.ends_with(name) && file.starts_with(top)).collect();
            files.sort_by_key(|file| std::cmp::Reverse(file.components().count()));
            lists.extend(files.into_iter().filter_map(|file| {
                let text = inputs
                    .read(&Input::Path(file.clone()), &Default::default())
                    .ok_because("a list that is not known yet keeps no more files out")?;
                let lines = text.lines().filter(|line| !line.starts_with(b"#"));
                let patterns = lines.filter_map(|line| gix::glob::parse(line.trim_ascii_end())).collect();
                Some(List { file, folder: file.ancestors().nth(depth)?, patterns })
            }));
        }
        Self(lists)
    }

    pub fn is_empty(&self) -> bool {
        self.0.is_empty()
    }

    pub fn has(&self, file: &Path) -> bool {
        self.0.iter().any(|list| list.file == file)
    }

    pub fn cover(&self, file: &Path) -> bool {
        let is_folder = |path: &Path| path != file || file.as_os_str().as_encoded_bytes().ends_with(b"/");
        let verdict = |path: &Path| {
            self.0.iter().find_map(|list| {
                let below = path
                    .strip_prefix(list.folder)
                    .ok_because("the list is for another folder")?
                    .as_os_str()
                    .as_encoded_bytes()
                    .as_bstr();
                let name_at = below.rfind_byte(b'/').map(|at| at + 1);
                let last_match = list.patterns.iter().filter(|_| !below.is_empty()).rfind(|pattern| {
                    pattern.matches_repo_relative_path(
                        below,
                        name_at,
                        Some(is_folder(path)),
                        Case::Sensitive,
                        Mode::NO_MATCH_SLASH_LITERAL,
                    )
                })?;
                Some(!last_match.is_negative() && !self.may_be_overruled(path, list))
            })
        };
        file.ancestors().any(|path| verdict(path) == Some(true))
    }

    /// Whether an ignore file that stays as it is, and that decides before `list`, makes any exception.
    fn may_be_overruled(&self, path: &Path, list: &List) -> bool {
        let nearer = path.ancestors().skip(1).take_while(|folder| folder.starts_with(list.folder));
        let mut files = nearer.map(|folder| folder.join(".gitignore")).filter(|file| !self.has(file));
        files.any(|file| {
            let text =
                crate::sys::home::read_if_present(&file).ok_because("one that cannot be read may make any exception");
            text.is_none_or(|text| text.unwrap_or_default().lines().any(|line| line.starts_with(b"!")))
        })
    }
}

impl Repo {
    pub(super) fn ignores(&self, file: &Path) -> anyhow::Result<bool> {
        Ok(exec::run(self.command()?.args(["check-ignore", "--quiet", "--"]).arg(file), b"")?.status.success())
    }
}

/// Whether the working tree at `top` is known to ignore the path `below` it.
pub fn ignores(top: &Path, below: &Path) -> bool {
    let is_ignored = Repo::at(top).and_then(|repo| repo.map_or(Ok(false), |repo| repo.ignores(below)));
    is_ignored.ok_because("a file that may not be ignored is judged") == Some(true)
}
