//! Commits and tags that exist. Every version of every file counts: one that was added and then removed is sent too.

use std::ffi::{OsStr, OsString};

use bstr::ByteSlice;
use gix::ObjectId;
use gix::objs::{CommitRef, Kind, TagRef};

use super::Repo;
use super::changes::{Change, ChangeSet, Folder, Label, Node, tree_of};
use super::objects::Objects;
use crate::read::in_parallel;
use crate::sys::errors::Harmless;
use crate::sys::exec;

/// A longer line of commits is left to `git rev-list`.
const LONGEST_LINE: usize = 32;

/// What a commit says of itself.
struct Commit {
    tree: ObjectId,
    parents: Vec<ObjectId>,
    /// With its further headers, such as a merged tag, but without its signature.
    message: Vec<u8>,
    /// Its author and its committer, a line each.
    people: Vec<u8>,
}

/// What each commit adds. The oldest comes first, since that is where a value came in.
pub fn commits(repo: &Repo, newest_first: &[ObjectId]) -> anyhow::Result<Vec<ChangeSet>> {
    // A shallow clone's oldest commits name parents that it does not have.
    let shallow = crate::sys::home::read_if_present(&repo.common_dir.join("shallow"))?.unwrap_or_default();
    let change_set = |objects: &mut Objects, id: &ObjectId| {
        let commit = Commit::read(objects, *id)?;
        let mut old_trees = Vec::new();
        if !shallow.contains_str(id.to_string()) {
            for parent in commit.parents {
                old_trees.push(tree_of(objects, parent)?);
            }
        }
        let texts = vec![(Label::Message, commit.message), (Label::Author, commit.people)];
        let mut set = ChangeSet { commit: Some(*id), texts, ..ChangeSet::default() };
        set.compare(objects, Folder::Tree(commit.tree), &old_trees)?;
        Ok(set)
    };
    in_parallel(newest_first, || repo.objects(), change_set).into_iter().rev().collect()
}

/// The commits from `tip` back to a held one, if they form a short straight line, as in most pushes.
pub fn line_to(objects: &Objects, mut tip: ObjectId, held: &[ObjectId]) -> Option<Vec<ObjectId>> {
    let mut line = Vec::new();
    while !held.contains(&tip) {
        line.push(tip);
        if line.len() > LONGEST_LINE || !objects.has(tip) {
            return None;
        }
        let commit = Commit::read(objects, tip).ok_because("git lists the commits instead")?;
        let [parent] = commit.parents[..] else { return None };
        tip = parent;
    }
    Some(line)
}

pub fn messages(repo: &Repo, commits: &[ObjectId]) -> anyhow::Result<Vec<ChangeSet>> {
    let objects = repo.objects();
    let mut sets = Vec::new();
    for id in commits {
        let message = Commit::read(&objects, *id)?.message;
        sets.push(ChangeSet { commit: Some(*id), ..ChangeSet::of_text(Label::Message, message) });
    }
    Ok(sets)
}

/// The branch's name, and the messages of its commits that are not on the base, pushed or not.
pub fn proposal(repo: &Repo, base: Option<&OsStr>, head: &OsStr) -> anyhow::Result<Vec<ChangeSet>> {
    let names = match base {
        Some(base) => vec![base.to_string_lossy()],
        None => vec!["HEAD".into(), "main".into(), "master".into()],
    };
    let mut bases: Vec<OsString> = names.iter().map(|name| format!("--remotes=*/{name}").into()).collect();
    // The default branch may go by any name. Without one that we know of, all pushed commits are left out.
    if repo.rev_list(&[&["-1".into()], &bases[..]].concat(), b"")?.is_empty() {
        bases = vec!["--remotes".into()];
    }
    let range = [vec![head.into(), "--not".into()], bases].concat();
    let name = match repo.resolve(head)? {
        Some(_) => repo.ask([OsStr::new("rev-parse"), "--abbrev-ref".as_ref(), head])?,
        None => head.as_encoded_bytes().into(),
    };
    let mut sets = messages(repo, &repo.commits_if_any(&range)?)?;
    sets.push(ChangeSet::of_text(Label::other("the branch's name"), name));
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

/// Follows tags from `id` until it meets a held object. Returns the tags, any tree or blob that they mark, and, apart
/// from those, any commit that they mark.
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
                let label = Label::other(format!("the message of the tag {}", tag.name));
                set.texts.push((label, [tag.message.as_bytes(), b"\n", tag.name].concat()));
                set.texts.extend(tag.tagger.map(|tagger| (Label::Author, identity(tagger))));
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
    let mut mails = Vec::new();
    for named in files {
        for entry in walkdir::WalkDir::new(repo.call.context.path(named)).max_depth(1).follow_links(true) {
            let entry = entry?;
            if entry.file_type().is_file() {
                mails.push((Label::other(entry.path().display().to_string()), std::fs::read(entry.path())?));
            }
        }
    }
    if !range.is_empty() {
        let patches = exec::output(repo.command()?.args(["format-patch", "--stdout"]).args(range), b"")?;
        mails.push((Label::other("the patches"), patches));
    }
    Ok(vec![ChangeSet { texts: mails, ..ChangeSet::default() }])
}

impl Commit {
    fn read(objects: &Objects, id: ObjectId) -> anyhow::Result<Self> {
        let (_, data) = objects.read(id)?;
        Self::parse(&data, id.kind())
    }

    fn parse(data: &[u8], hash: gix::hash::Kind) -> anyhow::Result<Self> {
        let commit = CommitRef::from_bytes(data, hash)?;
        let mut message = commit.message.to_vec();
        for (_, value) in commit.extra_headers.iter().filter(|(name, _)| !name.starts_with(b"gpgsig")) {
            message.push(b'\n');
            message.extend(value.as_bytes());
        }
        let people = [identity(commit.author), identity(commit.committer)].join(&b'\n');
        Ok(Self { tree: commit.tree(), parents: commit.parents().collect(), message, people })
    }
}

/// `Name <address>`, without the time.
fn identity(signature: &bstr::BStr) -> Vec<u8> {
    signature[..signature.rfind_byte(b'>').map_or(signature.len(), |at| at + 1)].to_vec()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_commits_text_has_its_merged_tag_but_no_signature_or_time() -> anyhow::Result<()> {
        let hash = gix::hash::Kind::Sha1;
        let data = format!(
            "tree {}\nauthor A <a@x> 1 +0000\ncommitter C <c@x> 2 +0000\nmergetag note\ngpgsig noise\n\nSubject\n",
            ObjectId::empty_tree(hash)
        );
        let commit = Commit::parse(data.as_bytes(), hash)?;
        assert_eq!(commit.message.as_bstr(), "Subject\n\nnote");
        assert_eq!(commit.people.as_bstr(), "A <a@x>\nC <c@x>");
        Ok(())
    }
}
