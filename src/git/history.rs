//! Commits and tags that exist. Every version of every file counts: one that was added and then removed is sent too.

use std::ffi::{OsStr, OsString};

use bstr::ByteSlice;
use gix::ObjectId;
use gix::objs::{CommitRef, Kind, TagRef};

use super::Repo;
use super::changes::{Change, ChangeSet, Folder, Node, tree_of};
use super::objects::Objects;
use crate::read::in_parallel;
use crate::sys::errors::Harmless;

pub const MESSAGE: &str = "the commit message";
pub const AUTHOR: &str = "the author";

/// Oldest first, which is where a value came in.
pub fn commits(repo: &Repo, newest_first: &[ObjectId]) -> anyhow::Result<Vec<ChangeSet>> {
    // A shallow clone's oldest commits name parents that it does not have.
    let shallow = crate::sys::home::read_if_present(&repo.common_dir.join("shallow"))?.unwrap_or_default();
    let change_set = |objects: &mut Objects, id: &ObjectId| {
        let (mut set, tree, parents) = described(objects, *id)?;
        let parents = if shallow.contains_str(id.to_string()) { Vec::new() } else { parents };
        let old: Vec<ObjectId> =
            parents.into_iter().map(|parent| tree_of(objects, parent)).collect::<anyhow::Result<_>>()?;
        set.compare(objects, Folder::Tree(tree), &old)?;
        Ok(set)
    };
    in_parallel(newest_first, || repo.objects(), change_set).into_iter().rev().collect()
}

/// The commits from `tip` back to a held one, if they form a short straight line, as in most pushes.
pub fn line_to(objects: &Objects, mut tip: ObjectId, held: &[ObjectId]) -> Option<Vec<ObjectId>> {
    let mut line = Vec::new();
    while !held.contains(&tip) {
        line.push(tip);
        if line.len() > 32 || !objects.has(tip) {
            return None;
        }
        let (_, data) = objects.read(tip).ok_because("git lists the commits instead")?;
        let commit = CommitRef::from_bytes(&data, tip.kind()).ok_because("git lists the commits instead")?;
        let [parent] = commit.parents().collect::<Vec<_>>()[..] else { return None };
        tip = parent;
    }
    Some(line)
}

pub fn messages(repo: &Repo, commits: &[ObjectId]) -> anyhow::Result<Vec<ChangeSet>> {
    let objects = repo.objects();
    let mut sets: Vec<ChangeSet> =
        commits.iter().map(|id| Ok(described(&objects, *id)?.0)).collect::<anyhow::Result<_>>()?;
    sets.iter_mut().for_each(|set| set.texts.retain(|(label, _)| label == MESSAGE));
    Ok(sets)
}

/// The branch's name, and the messages of its commits that are not on the base, pushed or not.
pub fn proposal(repo: &Repo, base: Option<&OsStr>, head: &OsStr) -> anyhow::Result<Vec<ChangeSet>> {
    let bases = base.map_or(vec!["HEAD".into(), "main".into(), "master".into()], |base| vec![base.to_string_lossy()]);
    let mut range = vec![head.into(), "--not".into()];
    // The default branch may go by any name. Without one that we know of, all pushed commits are left out.
    let mut bases: Vec<OsString> = bases.iter().map(|base| format!("--remotes=*/{base}").into()).collect();
    if repo.rev_list(&[&["-1".into()], &bases[..]].concat(), b"")?.is_empty() {
        bases = vec!["--remotes".into()];
    }
    range.extend(bases);
    let name = match repo.resolve(head)? {
        Some(_) => repo.ask([OsStr::new("rev-parse"), "--abbrev-ref".as_ref(), head])?,
        None => head.as_encoded_bytes().into(),
    };
    let mut sets = messages(repo, &repo.commits_if_any(&range)?)?;
    sets.push(ChangeSet::of_text("the branch's name", name));
    Ok(sets)
}

/// A tag's own message or, if it has none, its commit's.
pub fn tag_message(repo: &Repo, tag: &OsStr) -> anyhow::Result<Vec<ChangeSet>> {
    let Some(id) = repo.resolve(tag)? else { return Ok(Vec::new()) };
    match peel(&repo.objects(), id, &[])? {
        (sets, Some(commit)) if sets.is_empty() => messages(repo, &[commit]),
        (sets, _) => Ok(sets),
    }
}

/// The tags on the way from `id` to what they mark, and that too unless it is a commit, which is returned instead.
pub fn peel(
    objects: &Objects,
    mut id: ObjectId,
    held: &[ObjectId],
) -> anyhow::Result<(Vec<ChangeSet>, Option<ObjectId>)> {
    let mut sets = Vec::new();
    while !held.contains(&id) {
        let (kind, data) = objects.read(id)?;
        let mut set = ChangeSet::default();
        match kind {
            Kind::Commit => return Ok((sets, Some(id))),
            Kind::Tag => {
                let tag = TagRef::from_bytes(&data, id.kind())?;
                set.texts.push((
                    format!("the message of the tag {}", tag.name),
                    [tag.message.as_bytes(), b"\n", tag.name].concat(),
                ));
                set.texts.extend(tag.tagger.map(|tagger| (AUTHOR.into(), identity(tagger))));
                id = tag.target();
            }
            Kind::Tree => set.compare(objects, Folder::Tree(id), &[])?,
            Kind::Blob => set.changed.push(Change {
                path: format!("the object {id}").into(),
                now: Node::Blob(id),
                before: Vec::new(),
            }),
        }
        sets.push(set);
        if kind != Kind::Tag {
            break;
        }
    }
    Ok((sets, None))
}

/// What `git send-email` mails: files, the files in folders, or what `format-patch` makes of the other arguments.
pub fn patches(repo: &Repo, args: &[OsString]) -> anyhow::Result<Vec<ChangeSet>> {
    let (files, range): (Vec<_>, Vec<_>) = args.iter().partition(|arg| repo.call.context.path(arg).exists());
    let found = files
        .iter()
        .flat_map(|file| walkdir::WalkDir::new(repo.call.context.path(file)).max_depth(1).follow_links(true));
    let mut mails = Vec::new();
    for entry in found {
        let entry = entry?;
        mails.extend(
            entry
                .path()
                .is_file()
                .then(|| std::fs::read(entry.path()).map(|mail| (entry.path().display().to_string(), mail)))
                .transpose()?,
        );
    }
    if !range.is_empty() {
        let args = [OsStr::new("format-patch"), "--stdout".as_ref()]
            .into_iter()
            .chain(range.into_iter().map(OsString::as_os_str));
        mails.push(("the patches".into(), repo.ask(args)?));
    }
    Ok(vec![ChangeSet { texts: mails, ..ChangeSet::default() }])
}

/// A commit's own text, its tree and its parents.
fn described(objects: &Objects, id: ObjectId) -> anyhow::Result<(ChangeSet, ObjectId, Vec<ObjectId>)> {
    let data = objects.read(id)?.1;
    let commit = CommitRef::from_bytes(&data, id.kind())?;
    let merged_tags =
        commit.extra_headers.iter().filter(|(name, _)| !name.starts_with(b"gpgsig")).map(|(_, value)| value.as_bytes());
    let message = [commit.message.as_bytes()].into_iter().chain(merged_tags).collect::<Vec<_>>().join(&b'\n');
    let people = [identity(commit.author), identity(commit.committer)].join(&b'\n');
    let texts = vec![(MESSAGE.into(), message), (AUTHOR.into(), people)];
    Ok((ChangeSet { commit: Some(id), texts, ..ChangeSet::default() }, commit.tree(), commit.parents().collect()))
}

/// `Name <address>`, without the time.
fn identity(signature: &bstr::BStr) -> Vec<u8> {
    signature[..signature.rfind_byte(b'>').map_or(signature.len(), |at| at + 1)].to_vec()
}
