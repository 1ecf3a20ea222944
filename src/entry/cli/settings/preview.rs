//! What a new source would flag in the files that git tracks. Many findings there mean a badly chosen column.

use std::path::{Path, PathBuf};

use bstr::ByteSlice;

use crate::config::sources::Loaded;
use crate::git::Repo;
use crate::model::finding::{Finding, Kind};
use crate::read::{Examiner, Gathered};
use crate::report;
use crate::sys::files;
use crate::sys::text::counted;

const PLACES_SHOWN: usize = 5;
/// In a larger project, a part shows as much.
const MOST_BYTES: u64 = 100 << 20;

/// Nothing, outside a repository. The source's `own_files` are left out.
pub fn lines(loaded: &Loaded, own_files: &[PathBuf], project: &Path) -> anyhow::Result<Vec<String>> {
    let Some(repo) = Repo::at(project)? else { return Ok(Vec::new()) };
    let tracked = repo.ask(["ls-files", "-z", "--deduplicate"])?;
    let (mut gathered, mut count, mut room) = (Gathered::default(), 0, MOST_BYTES);
    for path in tracked.split_str("\0").map(crate::sys::bytes::path) {
        let full = project.join(path);
        let Some(found) = files::entry_at(&full)? else { continue };
        if found.is_file() && found.len() <= room && !own_files.contains(&full) {
            room -= found.len();
            count += 1;
            gathered.add_file(path, full);
        }
    }
    let is_of_something_else = |finding: &Finding| finding.kind != Kind::Term || finding.rule == Finding::GUARD_FILE;
    let scanner = loaded.scanner()?;
    let examiner = Examiner {
        scanner: &scanner,
        is_allowlisted: &is_of_something_else,
        size_limit: None,
        keeps_all: true,
        progress: None,
    };
    let mut findings = gathered.examine(&examiner);
    findings.retain(|finding| !is_of_something_else(finding));

    let files = counted(count, "tracked file");
    if findings.is_empty() {
        return Ok(vec![format!("  It flags nothing in {files}.")]);
    }
    let mut lines = vec![format!("  It flags {} in {files}:", counted(findings.len(), "place"))];
    lines.extend(findings.iter().take(PLACES_SHOWN).map(|finding| format!("    {}", report::line(finding))));
    if findings.len() > PLACES_SHOWN {
        lines.push(format!("    and {} more, which `looselips scan` shows", findings.len() - PLACES_SHOWN));
    }
    Ok(lines)
}
