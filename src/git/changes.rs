//! What one commit, made or about to be, has that none of its parents has.

use std::collections::{BTreeSet, HashMap};
use std::ops::Range;
use std::path::PathBuf;

use bstr::ByteSlice;
use gix::ObjectId;

use super::index::CachedTree;
use super::objects::Objects;
use crate::sys::errors::Harmless;

#[derive(Default)]
pub struct ChangeSet {
    pub commit: Option<ObjectId>,
    /// For a commit that is not made yet, the ones that it will follow.
    pub parents: Vec<ObjectId>,
    /// Messages, identities and new names, each with its label.
    pub texts: Vec<(String, Vec<u8>)>,
    pub changed: Vec<Change>,
    /// What it takes away, which it may only have moved.
    pub removed: Vec<Node>,
}

pub struct Change {
    pub path: Vec<u8>,
    pub now: Node,
    /// The parents' versions at the same path.
    pub before: Vec<ObjectId>,
}

#[derive(Clone, Debug)]
pub enum Node {
    Blob(ObjectId),
    Tree(ObjectId),
    Submodule,
    /// In the index, but not to be committed.
    Absent,
    OnDisk(PathBuf),
}

/// Gives each file by its number, with its full path, in the index's order. Most are never asked for.
pub type Listing<'l> = &'l dyn Fn(usize) -> (&'l [u8], Node);

/// A folder of the new version.
pub enum Folder<'l> {
    Tree(ObjectId),
    /// With git's cache of the trees that the index comes to, if the listing is the whole index.
    Listed(Listing<'l>, Range<usize>, Option<CachedTree<'l>>),
}

struct Comparison<'c> {
    objects: &'c Objects<'c>,
    set: &'c mut ChangeSet,
    new_names: Vec<Vec<u8>>,
    removed_names: BTreeSet<Vec<u8>>,
    notes_removals: bool,
}

impl ChangeSet {
    pub fn of_text(label: &str, text: Vec<u8>) -> Self {
        Self { texts: vec![(label.into(), text)], ..Self::default() }
    }

    pub fn of_file(path: PathBuf) -> Self {
        let change =
            Change { path: path.as_os_str().as_encoded_bytes().into(), now: Node::OnDisk(path), before: Vec::new() };
        Self { changed: vec![change], ..Self::default() }
    }

    pub fn short_id(&self) -> Option<String> {
        self.commit.map(|id| id.to_hex_with_len(10).to_string())
    }

    /// Adds what `new` has and the trees `old` lack.
    pub fn compare(&mut self, objects: &Objects, new: Folder, old: &[ObjectId]) -> anyhow::Result<()> {
        let notes_removals = matches!(new, Folder::Tree(_));
        let mut comparison =
            Comparison { objects, set: self, new_names: Vec::new(), removed_names: BTreeSet::new(), notes_removals };
        comparison.folder(b"", new, old)?;
        let Comparison { mut new_names, removed_names, .. } = comparison;
        new_names.retain(|name| !removed_names.contains(name));
        self.texts.extend((!new_names.is_empty()).then(|| (NEW_NAMES.into(), new_names.join(&b"\n;\n"[..]))));
        Ok(())
    }
}

pub const NEW_NAMES: &str = "the name of a new file";

impl Comparison<'_> {
    fn folder(&mut self, prefix: &[u8], new: Folder, old: &[ObjectId]) -> anyhow::Result<()> {
        let id = match new {
            Folder::Tree(id) => Some(id),
            Folder::Listed(_, _, cached) => cached.and_then(|cached| cached.id()),
        };
        if id.is_some_and(|id| old.contains(&id)) {
            return Ok(());
        }
        anyhow::ensure!(prefix.len() < 4096, "folders nest deeper than any file system allows");
        let trees: Vec<Vec<u8>> = old.iter().map(|id| Ok(self.objects.read(*id)?.1)).collect::<anyhow::Result<_>>()?;
        let old: Vec<Entries> = trees.iter().map(|tree| entries(self.objects, tree)).collect::<anyhow::Result<_>>()?;
        match new {
            Folder::Tree(id) => {
                let tree = self.objects.read(id)?.1;
                let new = entries(self.objects, &tree)?;
                for (name, node) in &new {
                    self.entry(prefix, name, node, &old)?;
                }
                for (name, node) in
                    old.iter().flatten().filter(|(name, _)| self.notes_removals && find(&new, name).is_none())
                {
                    self.removed_names.insert(name.to_vec());
                    self.set.removed.push(node.clone());
                }
            }
            Folder::Listed(listing, Range { start: mut next, end }, cached) => {
                let cached: HashMap<_, _> = cached.iter().flat_map(CachedTree::children).collect();
                while next < end {
                    let (path, node) = listing(next);
                    // A sparse index lists a whole folder as "name/".
                    let (name, below) =
                        path[prefix.len()..].split_once_str("/").unwrap_or((&path[prefix.len()..], b""));
                    if below.is_empty() {
                        self.entry(prefix, name, &node, &old)?;
                        next += 1;
                        continue;
                    }
                    let inner = &path[..path.len() - below.len()];
                    let (mut low, mut high) = (next + 1, end);
                    while low < high {
                        let middle = low.midpoint(high);
                        if listing(middle).0.starts_with(inner) { low = middle + 1 } else { high = middle }
                    }
                    self.subfolder(prefix, name, Folder::Listed(listing, next..low, cached.get(name).copied()), &old)?;
                    next = low;
                }
            }
        }
        Ok(())
    }

    fn entry(&mut self, prefix: &[u8], name: &[u8], node: &Node, old: &[Entries]) -> anyhow::Result<()> {
        match node {
            Node::Tree(id) => return self.subfolder(prefix, name, Folder::Tree(*id), old),
            Node::Absent => return Ok(()),
            _ => {}
        }
        let before = self.earlier(name, old, |node| if let Node::Blob(id) = node { Some(*id) } else { None });
        if !matches!(node, Node::Submodule) && !matches!(node, Node::Blob(id) if before.contains(id)) {
            self.set.changed.push(Change { path: [prefix, name].concat(), now: node.clone(), before });
        }
        Ok(())
    }

    fn subfolder(&mut self, prefix: &[u8], name: &[u8], new: Folder, old: &[Entries]) -> anyhow::Result<()> {
        let before = self.earlier(name, old, |node| if let Node::Tree(id) = node { Some(*id) } else { None });
        if matches!(new, Folder::Tree(id) if before.contains(&id)) {
            return Ok(());
        }
        self.folder(&[prefix, name, b"/"].concat(), new, &before)
    }

    /// What the parents have under `name`. If none has anything, the name itself is new.
    fn earlier(&mut self, name: &[u8], old: &[Entries], id_of: fn(&Node) -> Option<ObjectId>) -> Vec<ObjectId> {
        let mut found = old.iter().filter_map(|entries| find(entries, name)).peekable();
        if found.peek().is_none() {
            self.new_names.push(name.to_vec());
        }
        found.filter_map(id_of).collect()
    }
}

/// A tree's entries, sorted by plain name.
pub type Entries<'t> = Vec<(&'t [u8], Node)>;

pub fn entries<'t>(objects: &Objects, tree: &'t [u8]) -> anyhow::Result<Entries<'t>> {
    let mut entries = Vec::with_capacity(tree.len() / 32);
    for entry in gix::objs::TreeRefIter::from_bytes(tree, objects.repo.hash) {
        let (entry, id) = entry.map(|entry| (entry, entry.oid.to_owned()))?;
        let node = if entry.mode.is_tree() {
            Node::Tree(id)
        } else if entry.mode.is_commit() {
            Node::Submodule
        } else {
            Node::Blob(id)
        };
        entries.push((entry.filename.as_bytes(), node));
    }
    entries.sort_by_key(|(name, _)| *name);
    Ok(entries)
}

pub fn find<'e>(entries: &'e Entries, name: &[u8]) -> Option<&'e Node> {
    entries
        .binary_search_by_key(&name, |(name, _)| name)
        .ok_because("the tree has no such name")
        .map(|at| &entries[at].1)
}

/// The tree of a commit, or of the commit that a tag leads to.
pub fn tree_of(objects: &Objects, id: ObjectId) -> anyhow::Result<ObjectId> {
    let (kind, data) = objects.read(id)?;
    let first_field =
        || ObjectId::from_hex(data.lines().next().and_then(|line| line.fields().nth(1)).unwrap_or_default());
    match kind {
        gix::objs::Kind::Commit => Ok(first_field()?),
        gix::objs::Kind::Tag => tree_of(objects, first_field()?),
        _ => Ok(id),
    }
}

pub fn blob_at(objects: &Objects, commit: ObjectId, path: &[u8]) -> anyhow::Result<Option<ObjectId>> {
    let mut node = Node::Tree(tree_of(objects, commit)?);
    for name in path.split_str("/") {
        let Node::Tree(id) = node else { return Ok(None) };
        let tree = objects.read(id)?.1;
        node = find(&entries(objects, &tree)?, name).cloned().unwrap_or(Node::Absent);
    }
    Ok(if let Node::Blob(id) = node { Some(id) } else { None })
}
