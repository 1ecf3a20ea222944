//! Writes the part of an entry that only git can bring back: staged versions, commits and a merge that is under way.

use std::fs;
use std::path::Path;

use bstr::ByteSlice;

use crate::git::Repo;
use crate::git::loss::Loss;
use crate::sys::{exec, home};

/// What git keeps while a merge is under way.
pub(super) const MERGE_FILES: [&str; 3] = ["MERGE_HEAD", "MERGE_MSG", "MERGE_MODE"];

/// git would prune the staged versions and the commits in time, so they are copied out too. Returns their size.
pub(super) fn copy_objects(repo: &Repo, loss: &Loss, to: &Path) -> anyhow::Result<u64> {
    let mut wanted = String::new();
    for blob in loss.staged.iter().filter_map(|line| line.fields().nth(1)) {
        wanted += &format!("{}\n", blob.as_bstr());
    }
    for tip in &loss.tips {
        wanted += &format!("{}\n", tip.id);
        if !loss.takes_ancestors
            && let Some(base) = repo.id_of(&format!("{}~{}", tip.id, tip.commits))?
        {
            wanted += &format!("^{base}\n");
        }
    }
    if wanted.is_empty() {
        return Ok(0);
    }
    let pack =
        exec::output(repo.command()?.args(["pack-objects", "--quiet", "--revs", "--stdout"]), wanted.as_bytes())?;
    fs::write(to.join("objects"), &pack)?;
    fs::write(to.join("staged"), loss.staged.iter().flat_map(|line| [&line[..], b"\0"].concat()).collect::<Vec<u8>>())?;
    Ok(pack.len() as u64)
}

/// The staged removals, the conflicts, and git's notes of a merge that is under way.
pub(super) fn copy_merge_state(repo: &Repo, head: &str, to: &Path) -> anyhow::Result<()> {
    let removed = repo.ask(["diff-index", "--cached", "--name-only", "-z", "--diff-filter=D", head, "--"])?;
    fs::write(to.join("removed"), removed)?;
    if repo.has_conflict()? {
        fs::write(to.join("conflicts"), repo.ask(["ls-files", "-z", "--unmerged", "--full-name", ":/"])?)?;
    }
    for name in MERGE_FILES {
        if let Some(note) = home::read_if_present(&repo.git_dir.join(name))? {
            fs::write(to.join(name), note)?;
        }
    }
    Ok(())
}
