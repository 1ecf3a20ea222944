//! Examines changes, and drops what is not news. A new version is scanned whole; only if that finds something are
//! earlier versions read, to see whether they had it too.

use std::collections::HashSet;
use std::fs::File;
use std::io::{self, Read};
use std::path::PathBuf;
use std::process::Stdio;
use std::sync::OnceLock;

use bstr::ByteSlice;
use gix::ObjectId;

use super::Repo;
use super::changes::{self, Change, ChangeSet, Node, blob_at};
use super::history::{AUTHOR, MESSAGE};
use super::objects::{Objects, Printed};
use crate::model::finding::{Finding, Place};
use crate::read::{Examiner, Known, in_parallel};
use crate::sys::errors::Harmless;
use crate::sys::{bytes, exec};

/// What the destination holds can only excuse a finding.
const EXCUSES_NOTHING: &str = "an earlier version that cannot be read excuses nothing";

/// How far back a remote's history is searched for a file that is being restored, and in how many of its refs for
/// the file's own lines.
const RECENT_COMMITS: &str = "--max-count=2000";
const FIRST_REFS: usize = 16;

struct Review<'r> {
    repo: &'r Repo,
    held: &'r [ObjectId],
    examiner: &'r Examiner<'r>,
    held_objects: OnceLock<HashSet<ObjectId>>,
}

/// `held` are the commits that the destination is known to have.
pub fn examine(
    repo: &Repo,
    sets: &[ChangeSet],
    held: &[ObjectId],
    examiner: &Examiner,
) -> anyhow::Result<Vec<Finding>> {
    let review = Review { repo, held, examiner, held_objects: OnceLock::new() };
    let moved_lines: Vec<OnceLock<Known>> = sets.iter().map(|_| OnceLock::new()).collect();
    let mut seen = HashSet::new();
    let changes = sets
        .iter()
        .zip(&moved_lines)
        .flat_map(|(set, moved)| set.changed.iter().map(move |change| (set, moved, change)));
    let mut changes: Vec<_> = changes
        .filter(|(.., change)| !matches!(change.now, Node::Blob(id) if !seen.insert((id, &change.path))))
        .enumerate()
        .collect();
    // Versions of one file are stored as deltas of each other.
    changes.sort_by_key(|(_, (.., change))| &change.path);
    let mut in_files = in_parallel(
        &changes,
        || repo.objects(),
        |objects, (order, (set, moved, change))| {
            let place =
                Place { commit: set.short_id(), file: repo.file(&change.path), ..Place::named(change.path.as_bstr()) };
            let findings = review
                .change(objects, set, moved, change, &place)
                .unwrap_or_else(|cause| vec![Finding::gap(place, cause)]);
            examiner.advance();
            (*order, findings)
        },
    );
    in_files.sort_by_key(|(order, _)| *order);
    let in_texts: anyhow::Result<Vec<_>> = in_parallel(sets, || (), |(), set| review.texts(set)).into_iter().collect();
    Ok(in_texts?.into_iter().chain(in_files.into_iter().map(|(_, findings)| findings)).flatten().collect())
}

impl Review<'_> {
    fn texts(&self, set: &ChangeSet) -> anyhow::Result<Vec<Finding>> {
        let mut all = Vec::new();
        for (label, text) in &set.texts {
            let place = Place { commit: set.short_id(), ..Place::named(label) };
            let examine = |text: &[u8]| {
                Examiner { size_limit: None, ..*self.examiner }.examine(&place, &mut &*text, &Known::default())
            };
            if examine(text).is_empty() || label == MESSAGE && self.holds_message(text)? {
                continue;
            }
            let text = if label == changes::NEW_NAMES {
                self.without_held_names(set, text)?
            } else {
                self.without_own_identity(label, text)?
            };
            let has_lines = label != AUTHOR && label != changes::NEW_NAMES && text.trim_end().contains(&b'\n');
            all.extend(examine(&text).into_iter().map(|mut finding| {
                finding.place.line = finding.place.line.filter(|_| has_lines);
                finding
            }));
        }
        Ok(all)
    }

    fn without_own_identity(&self, label: &str, text: &[u8]) -> anyhow::Result<Vec<u8>> {
        let (name, email) =
            (self.repo.setting("user.name")?.unwrap_or_default(), self.repo.setting("user.email")?.unwrap_or_default());
        if label != AUTHOR {
            return Ok(text.replace([name, b" <", email, b">"].concat(), ""));
        }
        let parts = text.split(|byte| b"<>\n".contains(byte)).map(ByteSlice::trim);
        Ok(parts.filter(|part| *part != name && *part != email).collect::<Vec<_>>().join(&b"\n;\n"[..]))
    }

    /// A file that moves to another folder keeps a name that is known already.
    fn without_held_names(&self, set: &ChangeSet, names: &[u8]) -> anyhow::Result<Vec<u8>> {
        let mut paths = Vec::new();
        for commit in set.parents.iter().chain(self.held.iter().take(FIRST_REFS)) {
            paths.extend(
                self.repo
                    .ask(["ls-tree", "-r", "-z", "--name-only", "--full-tree", &commit.to_string()])
                    .ok_because(EXCUSES_NOTHING)
                    .unwrap_or_default(),
            );
        }
        let held: HashSet<&[u8]> = paths.split(|byte| b"\0/".contains(byte)).collect();
        Ok(names.split_str("\n;\n").filter(|name| !held.contains(name)).collect::<Vec<_>>().join(&b"\n;\n"[..]))
    }

    /// A published commit that is rebased or picked keeps its message.
    fn holds_message(&self, message: &[u8]) -> anyhow::Result<bool> {
        if self.held.is_empty() {
            return Ok(false);
        }
        let tips: String = self.held.iter().map(|tip| format!("{tip}\n")).collect();
        let messages = exec::output(
            self.repo.command()?.args(["rev-list", "--stdin", "--format=%x00%B%x00", RECENT_COMMITS]),
            tips.as_bytes(),
        )?;
        Ok(messages.split_str("\0").any(|held| held.trim() == message.trim()))
    }

    fn change(
        &self,
        objects: &Objects,
        set: &ChangeSet,
        moved: &OnceLock<Known>,
        change: &Change,
        place: &Place,
    ) -> anyhow::Result<Vec<Finding>> {
        let examine = |known: &Known, filter: Option<&[u8]>| {
            let Some((mut content, is_large_file)) = self.open(objects, change, filter)? else {
                return anyhow::Ok(Vec::new());
            };
            let size_limit = self.examiner.size_limit.filter(|_| change.before.is_empty() && !is_large_file);
            let mut findings = Examiner { size_limit, ..*self.examiner }.examine(place, &mut content, known);
            findings.retain(|finding| finding.rule != Finding::GUARD_FILE || change.before.is_empty());
            Ok(findings)
        };
        let mut known = Known::default();
        if examine(&known, None)?.is_empty() {
            return Ok(Vec::new());
        }
        let filter = self.filter_of(change)?;
        let filter = filter.as_deref();
        self.learn(objects, change.before.iter().copied(), place, true, &mut known);
        if examine(&known, filter)?.is_empty() {
            return Ok(Vec::new());
        }
        let published = self
            .held
            .iter()
            .take(FIRST_REFS)
            .filter_map(|tip| blob_at(objects, *tip, &change.path).ok_because(EXCUSES_NOTHING)?);
        self.learn(objects, published, place, false, &mut known);
        known.lines.extend(&moved.get_or_init(|| self.lines_taken_away(objects, set)).lines);
        let findings = examine(&known, filter)?;
        Ok(if findings.is_empty() || self.is_held(set, change)? { Vec::new() } else { findings })
    }

    /// The name of the filter that git will put a working copy through.
    fn filter_of(&self, change: &Change) -> anyhow::Result<Option<Vec<u8>>> {
        let file = match &change.now {
            Node::OnDisk(file) => Some(file.clone()),

            _ => None,
        };
        let is_working_copy =
            |file: &PathBuf| self.repo.path_of(file).is_some() && !file.starts_with(&self.repo.common_dir);
        let Some(file) = file.filter(is_working_copy) else { return Ok(None) };
        let mut git = self.repo.command()?;
        let answer = exec::output(git.args(["check-attr", "-z", "filter", "--"]).arg(file), b"")?;
        Ok(answer.split_str("\0").nth(2).filter(|name| *name != b"unspecified").map(<[u8]>::to_vec))
    }

    /// The content that git would store, and whether Git LFS stores it instead. Nothing, if the file is gone.
    fn open<'c>(
        &self,
        objects: &Objects,
        change: &'c Change,
        filter: Option<&[u8]>,
    ) -> anyhow::Result<Option<(Box<dyn Read + 'c>, bool)>> {
        let content: Box<dyn Read> = match &change.now {
            Node::Blob(id) => return objects.file(*id).map(Some),

            Node::OnDisk(path) => match path.symlink_metadata() {
                Ok(found) if found.is_symlink() => {
                    Box::new(io::Cursor::new(path.read_link()?.into_os_string().into_encoded_bytes()))
                }
                Ok(found) if found.is_file() => self.cleaned(File::open(path)?, &change.path, filter)?,
                Err(error) if !matches!(error.kind(), io::ErrorKind::NotFound | io::ErrorKind::NotADirectory) => {
                    return Err(error.into());
                }
                _ => return Ok(None),
            },
            Node::Tree(_) | Node::Submodule | Node::Absent => return Ok(None),
        };
        Ok(Some((content, filter == Some(b"lfs"))))
    }

    /// git stores what a file's clean filter prints, which may be encrypted or stripped.
    fn cleaned(&self, file: File, path: &[u8], filter: Option<&[u8]>) -> anyhow::Result<Box<dyn Read>> {
        let key = filter.filter(|name| *name != b"lfs").map(|name| format!("filter.{}.clean", name.as_bstr()));
        let Some(script) = key.map(|key| self.repo.setting(&key)).transpose()?.flatten() else {
            return Ok(Box::new(file));
        };
        let mut command = std::process::Command::new("/bin/sh");
        command.arg("-c").arg(bytes::os(&script.replace("%f", shell_words::quote(&path.to_str_lossy()).as_bytes())));
        command.current_dir(self.repo.worktree.as_ref().unwrap_or(&self.repo.git_dir));
        Ok(Box::new(Printed(command.stdin(file).stdout(Stdio::piped()).stderr(Stdio::null()).spawn()?)))
    }

    fn learn(
        &self,
        objects: &Objects,
        blobs: impl Iterator<Item = ObjectId>,
        place: &Place,
        own: bool,
        known: &mut Known,
    ) {
        for (mut content, _) in blobs.filter_map(|id| objects.file(id).ok_because(EXCUSES_NOTHING)) {
            Examiner { size_limit: None, ..*self.examiner }.learn(place, &mut content, own, known);
        }
    }

    /// The lines of every file that the same commit changes or removes, which it may have moved to another.
    fn lines_taken_away(&self, objects: &Objects, set: &ChangeSet) -> Known {
        let mut blobs: Vec<ObjectId> = set.changed.iter().flat_map(|change| &change.before).copied().collect();
        let mut removed = set.removed.clone();
        while let Some(node) = removed.pop() {
            match node {
                Node::Blob(id) => blobs.push(id),
                Node::Tree(id) if let Some((_, tree)) = objects.read(id).ok_because(EXCUSES_NOTHING) => {
                    let entries = changes::entries(objects, &tree).ok_because(EXCUSES_NOTHING).unwrap_or_default();
                    removed.extend(entries.into_iter().map(|(_, node)| node));
                }
                _ => {}
            }
        }
        for parent in &set.parents {
            let raw = self.repo.ask(["diff-index", "--diff-filter=DM", &parent.to_string(), "--"]);
            let raw = raw.ok_because(EXCUSES_NOTHING).unwrap_or_default();
            blobs.extend(
                raw.lines()
                    .filter(|line| !line.starts_with(b":16"))
                    .filter_map(|line| ObjectId::from_hex(line.fields().nth(2)?).ok_because(EXCUSES_NOTHING)),
            );
        }
        blobs.sort_unstable();
        blobs.dedup();
        let mut known = Known::default();
        self.learn(objects, blobs.into_iter(), &Place::default(), false, &mut known);
        known
    }

    /// Whether the very same content is in a parent, or in the remote's recent history, under any name.
    fn is_held(&self, set: &ChangeSet, change: &Change) -> anyhow::Result<bool> {
        let held = self.held_objects.get_or_init(|| {
            let tips: String = self.held.iter().chain(&set.parents).map(|tip| format!("{tip}\n")).collect();
            let depth = if self.held.is_empty() { "--no-walk" } else { RECENT_COMMITS };
            let args = ["--objects", "--no-object-names", "--missing=allow-any", depth].map(Into::into);
            self.repo
                .rev_list(&args, tips.as_bytes())
                .ok_because(EXCUSES_NOTHING)
                .unwrap_or_default()
                .into_iter()
                .collect()
        });
        Ok(match &change.now {
            Node::Blob(id) => held.contains(id),
            Node::OnDisk(path) if !held.is_empty() && !path.is_symlink() => {
                let (mut file, never) = (File::open(path)?, std::sync::atomic::AtomicBool::new(false));
                let length = file.metadata()?.len();
                let mut progress = gix::utils::progress::Discard;
                held.contains(&gix::objs::compute_stream_hash(
                    self.repo.hash,
                    gix::objs::Kind::Blob,
                    &mut file,
                    length,
                    &mut progress,
                    &never,
                )?)
            }
            _ => false,
        })
    }
}
