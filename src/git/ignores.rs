//! The ignore files that an earlier part of the same command writes, which git cannot be asked about yet.

use std::path::Path;

use bstr::ByteSlice;
use gix::glob::Pattern;
use gix::glob::pattern::Case;
use gix::glob::wildmatch::Mode;

use crate::effect::Input;
use crate::read::Inputs;

/// Each with the folder that it is for. The one that decides first comes first.
pub struct NewIgnores<'i>(Vec<(&'i Path, Vec<Pattern>)>);

impl<'i> NewIgnores<'i> {
    pub fn of(inputs: &'i Inputs) -> Self {
        let Inputs::Foreseen { written, .. } = inputs else { return Self(Vec::new()) };
        let mut lists = Vec::new();
        for (name, depth) in [(".gitignore", 1), (".git/info/exclude", 3)] {
            let mut files: Vec<_> = written.keys().filter(|file| file.ends_with(name)).collect();
            files.sort_by_key(|file| std::cmp::Reverse(file.components().count()));
            lists.extend(files.into_iter().filter_map(|file| {
                let text = inputs.read(&Input::Path(file.clone()), &Default::default()).ok()?;
                let lines = text.lines().filter(|line| !line.starts_with(b"#"));
                Some((
                    file.ancestors().nth(depth)?,
                    lines.filter_map(|line| gix::glob::parse(line.trim_ascii_end())).collect(),
                ))
            }));
        }
        Self(lists)
    }

    pub fn is_empty(&self) -> bool {
        self.0.is_empty()
    }

    pub fn cover(&self, file: &Path) -> bool {
        let is_ignored = |path: &Path| {
            self.0.iter().find_map(|(folder, patterns)| {
                let below = path.strip_prefix(folder).ok()?.as_os_str().as_encoded_bytes().as_bstr();
                let (name_at, is_folder) = (below.rfind_byte(b'/').map(|at| at + 1), Some(path != file));
                let last_match = patterns.iter().filter(|_| !below.is_empty()).rfind(|pattern| {
                    pattern.matches_repo_relative_path(
                        below,
                        name_at,
                        is_folder,
                        Case::Sensitive,
                        Mode::NO_MATCH_SLASH_LITERAL,
                    )
                });
                last_match.map(|pattern| !pattern.is_negative())
            })
        };
        file.ancestors().any(|path| is_ignored(path) == Some(true))
    }
}
