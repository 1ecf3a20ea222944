//! What `git add` would stage and what `git commit` would record.

use std::collections::BTreeMap;
use std::ffi::OsString;

use bstr::ByteSlice;
use gix::ObjectId;

use super::changes::{ChangeSet, Folder, Node, tree_of};

use super::index::Index;
use super::{Repo, failure, stat_cache};
use crate::model::effect::{Committed, Follows, Untracked};
use crate::sys::errors::Harmless;
use crate::sys::exec;

type Files = BTreeMap<Vec<u8>, Node>;

pub fn added(repo: &Repo, paths: &[OsString], untracked: Untracked) -> anyhow::Result<ChangeSet> {
    let files = working_copies(repo, paths, untracked)?;
    of_files(repo, parents(repo, Follows::Head)?, &files)
}

pub fn committed(repo: &Repo, files: &Committed, follows: Follows) -> anyhow::Result<Vec<ChangeSet>> {
    let (index, parents) = (repo.index()?, parents(repo, follows)?);
    let entry = |number: usize| index.entry(number);
    let staged = || against(repo, parents.clone(), Folder::Listed(&entry, 0..index.len(), index.tree()));
    match files {
        Committed::Staged => Ok(vec![staged()?]),
        Committed::StagedAnd(paths) => {
            let (copies, mut rest) = (working_copies(repo, paths, Untracked::Left)?, staged()?);
            rest.changed.retain(|change| !copies.contains_key(&change.path));
            Ok(vec![rest, of_files(repo, parents, &copies)?])
        }
        Committed::Only(paths) => {
            let named = tracked_as_they_are(repo, &index, paths)?;
            let mut sets = vec![of_files(repo, parents.clone(), &named)?];
            if follows == Follows::ParentsOfHead
                && let Some(head) = repo.resolve("HEAD".as_ref())?
            {
                // The rest of the amended commit stays as it is.
                let mut kept = against(repo, parents, Folder::Tree(tree_of(&repo.objects(), head)?))?;
                kept.changed.retain(|change| !named.contains_key(&change.path));
                sets.push(kept);
            }
            Ok(sets)
        }
    }
}

/// The tracked files under `paths`, each as its working copy where that differs from the index.
fn tracked_as_they_are(repo: &Repo, index: &Index, paths: &[OsString]) -> anyhow::Result<Files> {
    let mut files = Files::new();
    if paths.is_empty() {
        return Ok(files);
    }
    for path in ls_files(repo, &["--cached"], paths)? {
        let staged = index.find(&path).map_or(Node::Absent, |number| index.entry(number).1);
        files.insert(path, staged);
    }
    files.extend(working_copies(repo, paths, Untracked::Left)?);
    for path in hidden_edits(repo, index, paths)? {
        files.extend(repo.file(&path).map(|file| (path, Node::OnDisk(file))));
    }
    Ok(files)
}

fn of_files(repo: &Repo, parents: Vec<ObjectId>, files: &Files) -> anyhow::Result<ChangeSet> {
    let listed: Vec<(&[u8], &Node)> = files.iter().map(|(path, node)| (&path[..], node)).collect();
    let entry = |number: usize| (listed[number].0, listed[number].1.clone());
    against(repo, parents, Folder::Listed(&entry, 0..listed.len(), None))
}

fn against(repo: &Repo, parents: Vec<ObjectId>, new: Folder) -> anyhow::Result<ChangeSet> {
    let objects = repo.objects();
    let trees: Vec<ObjectId> =
        parents.iter().map(|commit| tree_of(&objects, *commit)).collect::<anyhow::Result<_>>()?;
    let mut set = ChangeSet { parents, ..ChangeSet::default() };
    set.compare(&objects, new, &trees)?;
    Ok(set)
}

/// The commits whose content the next one may repeat: its parents, and a published commit that it replaces.
fn parents(repo: &Repo, follows: Follows) -> anyhow::Result<Vec<ObjectId>> {
    let noted = |name: &str| {
        let why = "a parent that is not known excuses nothing";
        let text = std::fs::read(repo.git_dir.join(name)).ok_because(why).unwrap_or_default();
        text.lines().filter_map(|line| ObjectId::from_hex(line).ok_because(why)).collect::<Vec<_>>()
    };
    let (mut parents, mut replaced) = (noted("MERGE_HEAD"), [noted("REBASE_HEAD"), noted("CHERRY_PICK_HEAD")].concat());
    match repo.resolve("HEAD".as_ref())? {
        Some(head) if follows == Follows::ParentsOfHead => {
            parents.extend(repo.rev_list(&["--no-walk".into()], format!("{head}^@\n").as_bytes())?);
            replaced.push(head);
        }
        head => parents.extend(head),
    }
    for commit in replaced.into_iter().filter(|commit| repo.objects().has(*commit)) {
        let unpublished =
            repo.rev_list(&["-1".into(), commit.to_string().into(), "--not".into(), "--remotes".into()], b"")?;
        parents.extend(unpublished.is_empty().then_some(commit));
    }
    Ok(parents)
}

/// The files under `paths` that differ from the index. One that is gone is listed without content.
fn working_copies(repo: &Repo, paths: &[OsString], untracked: Untracked) -> anyhow::Result<Files> {
    let Some(worktree) = &repo.worktree else { return Ok(Files::new()) };
    let index = repo.index()?;
    let new: &[&str] = match untracked {
        Untracked::Left | Untracked::Picked => &[],
        Untracked::Taken => &["--others", "--exclude-standard"],
        Untracked::TakenEvenIfIgnored => &["--others"],
    };
    let from_stat_cache = match untracked {
        Untracked::Left => stat_cache::maybe_edited(repo, &index, paths),
        _ => stat_cache::maybe_edited_among_named(repo, &index, paths),
    };
    let listed = match from_stat_cache {
        Some(listed) => listed,
        // git looks for the two kinds one after the other.
        None if index.len() > stat_cache::MOST_ENTRIES && !new.is_empty() => {
            let (edited, new) = rayon::join(|| ls_files(repo, &["--modified"], paths), || ls_files(repo, new, paths));
            [edited?, new?].concat()
        }
        None => ls_files(repo, &[&["--modified"], new].concat(), paths)?,
    };
    // A name that ends in a slash is a repository of its own, of which only the commit's id is taken.
    let listed = listed.into_iter().filter(|path| !path.ends_with(b"/"));
    let on_disk = |path: Vec<u8>| {
        let file = worktree.join(crate::sys::bytes::path(&path));
        (path, Node::OnDisk(file))
    };
    Ok(listed.map(on_disk).collect())
}

/// The files under `paths` that are edited although git is told to assume otherwise, and so does not list.
pub fn hidden_edits(repo: &Repo, index: &Index, paths: &[OsString]) -> anyhow::Result<Vec<Vec<u8>>> {
    if !index.assumes_any_unchanged() {
        return Ok(Vec::new());
    }
    let mut edited = Vec::new();
    for line in ls_files(repo, &["-v"], paths)? {
        if let Some(path) = line.strip_prefix(b"h ")
            && let Some(number) = index.find(path)
            && let (_, Node::Blob(id)) = index.entry(number)
            && has_content(repo, path, id).ok_because("it then counts as edited") != Some(true)
        {
            edited.push(path.to_vec());
        }
    }
    Ok(edited)
}

fn has_content(repo: &Repo, path: &[u8], blob: ObjectId) -> anyhow::Result<bool> {
    let Some(file) = repo.file(path) else { return Ok(false) };
    let (_, staged) = repo.objects().read(blob)?;
    Ok(staged == std::fs::read(file)?)
}

/// Pathspecs, ignore rules and sparse checkouts are git's own to interpret.
pub fn ls_files(repo: &Repo, kinds: &[&str], paths: &[OsString]) -> anyhow::Result<Vec<Vec<u8>>> {
    const AT_ONCE: usize = 2000;
    let excludes = |path: &&OsString| {
        [&b":!"[..], b":^", b":(exclude"].iter().any(|magic| path.as_encoded_bytes().starts_with(magic))
    };
    let (excluded, included): (Vec<_>, Vec<_>) = paths.iter().partition(excludes);
    let batches = if included.is_empty() { vec![&[][..]] } else { included.chunks(AT_ONCE).collect() };
    let mut files = Vec::new();
    for batch in batches {
        let mut command = repo.comparing(paths)?;
        command.args(["ls-files", "-z", "--full-name"]).args(kinds).arg("--").args(batch).args(&excluded);
        // Without a path, add and commit take the whole tree, wherever they are run.
        if included.is_empty() {
            command.args(&repo.worktree);
        }
        let done = exec::run(command.env("LC_ALL", "C"), b"")?;
        // The call itself is about to fail on the same words.
        let failed = exec::Failed::of("git", &done);
        let is_callers_mistake = failure::rejects_a_path(&failed) || failure::finds_no_repository(&failed);
        anyhow::ensure!(done.status.success() || is_callers_mistake, failed);
        files.extend(done.stdout.split_str("\0").filter(|path| !path.is_empty()).map(<[u8]>::to_vec));
    }
    Ok(files)
}
