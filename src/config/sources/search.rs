//! Lists the data files of a project that nobody means to publish. It opens none of them, and gives up in time.

use std::collections::VecDeque;
use std::path::{Path, PathBuf};
use std::time::{Duration, Instant};

use bstr::ByteSlice;

use crate::config::schema::Format;
use crate::git::Repo;
use crate::model::rules::files::GENERATED;
use crate::model::rules::sources::{MADE_UP_FOLDERS, MANIFESTS, MARKS, TOOL_FOLDERS};
use crate::sys::errors::Harmless;
use crate::sys::{files, home};

const TIME_LIMIT: Duration = Duration::from_secs(2);

#[derive(Default)]
pub struct Search {
    /// From the project's folder, those nearest to it first.
    pub files: Vec<(String, Format)>,
    pub is_cut_short: bool,
}

/// The data files that git ignores. Without git, those outside the folders of tests and examples.
pub fn data_files(project: &Path) -> anyhow::Result<Search> {
    let mut search = Search::default();
    if holds_home(project)? {
        return Ok(search);
    }
    let repo = Repo::at(project)?;
    let mut waiting: VecDeque<PathBuf> = match &repo {
        Some(repo) => ignored(repo)?,
        None => children(project, Path::new("")).into(),
    };
    let is_passed_over = |name: &[u8]| {
        GENERATED.has(name)
            || TOOL_FOLDERS.has(name)
            || MANIFESTS.has(name)
            || repo.is_none() && MADE_UP_FOLDERS.has(name)
    };
    // Only these are followed if they are links, as `data` often is. Links further down could go round in a circle.
    let mut starts = waiting.len();
    let deadline = Instant::now() + TIME_LIMIT;
    while let Some(path) = waiting.pop_front() {
        let is_start = starts > 0;
        starts = starts.saturating_sub(1);
        if Instant::now() > deadline {
            search.is_cut_short = true;
            break;
        }
        if path.iter().any(|name| is_passed_over(name.as_encoded_bytes())) {
            continue;
        }
        let full = project.join(&path);
        if full.is_dir() {
            if !full.is_symlink() || is_start && !holds_home(&full)? {
                waiting.extend(children(project, &path));
            }
        } else if let (Some(format), Some(path)) = (data_format(&path), path.to_str())
            && full.is_file()
        {
            search.files.push((path.into(), format));
        }
    }
    Ok(search)
}

/// A whole home is no project's data.
fn holds_home(folder: &Path) -> anyhow::Result<bool> {
    Ok(files::resolved(&home::user_home()?).starts_with(files::resolved(folder)))
}

/// Git names an ignored folder and does not enter it.
fn ignored(repo: &Repo) -> anyhow::Result<VecDeque<PathBuf>> {
    let listed = repo.ask(["ls-files", "-z", "--others", "--ignored", "--exclude-standard", "--directory"])?;
    let paths = listed.split_str("\0").filter(|path| !path.is_empty());
    let mut paths: Vec<PathBuf> = paths.map(|path| crate::sys::bytes::path(path).components().collect()).collect();
    // A folder in which each file is ignored is listed along with those files.
    paths.sort();
    paths.dedup_by(|inner, outer| inner.starts_with(outer));
    Ok(paths.into())
}

/// The folders and data files in a folder, unless it is a tool's.
fn children(project: &Path, folder: &Path) -> Vec<PathBuf> {
    let entries =
        files::entries(&project.join(folder)).ok_because("an agent cannot read it either").unwrap_or_default();
    let is_project = folder.as_os_str().is_empty();
    if !is_project && entries.iter().any(|entry| MARKS.has(entry.file_name().as_encoded_bytes())) {
        return Vec::new();
    }
    let mut children = Vec::new();
    for entry in entries {
        let path = folder.join(entry.file_name());
        let is_file = entry.file_type().ok_because("it is looked at again").is_some_and(|kind| kind.is_file());
        if !is_file || data_format(&path).is_some() {
            children.push(path);
        }
    }
    children.sort();
    children
}

fn data_format(path: &Path) -> Option<Format> {
    if super::is_lock_file(path) {
        return None;
    }
    super::format_of(path).filter(|format| format.has_columns())
}
