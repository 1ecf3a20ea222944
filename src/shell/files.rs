//! What `cp`, `tar` and their kin make of the files that exist and of those that the command has written.

use std::path::{Path, PathBuf};

use bstr::ByteSlice;

use super::options::{TAR_VALUED, permuted, split_options, value, with_tar_dashes};
use super::{Shell, Stream};
use crate::read::{Body, paths_below};

/// A copied folder with more entries than this is not followed file by file.
const MOST_COPIED: usize = 3000;

impl Shell {
    pub fn copy(&mut self, source: &[u8], target: &[u8], moves: bool) {
        self.copy_except(source, target, moves, &|_| false)
    }

    /// Nothing, unless it copies from here to here and chooses its files in no other way than by their names.
    pub fn local_rsync(&mut self, args: &[Vec<u8>]) -> Option<()> {
        let (options, operands) = permuted(&["--exclude"], args);
        let mut excluded = Vec::new();
        for (option, pattern) in &options {
            match &option[..] {
                b"--exclude" => excluded.push(
                    glob::Pattern::new(pattern.to_str().ok()?.trim_end_matches('/'))
                        .ok()
                        .filter(|glob| !glob.as_str().contains('/'))?,
                ),
                b"--delete" | b"--progress" | [b'-', b'a' | b'r' | b'v' | b'z' | b'h' | b'q' | b'P'] => {}
                _ => return None,
            }
        }
        let (target, sources) = operands.split_last().filter(|_| !operands.iter().any(|path| path.contains(&b':')))?;
        let is_excluded =
            |path: &Path| excluded.iter().any(|glob| glob.matches_path(path.file_name().unwrap_or_default().as_ref()));
        for source in sources {
            let source = [*source, if source.ends_with(b"/") { &b"."[..] } else { b"" }].concat();
            self.copy_except(&source, target, false, &is_excluded);
        }
        Some(())
    }

    fn copy_except(&mut self, source: &[u8], target: &[u8], moves: bool, is_left_out: &dyn Fn(&Path) -> bool) {
        let (from, to) = (self.path(source), self.path(target));
        let is_folder = to.is_dir() || target.ends_with(b"/") || self.written.contains_key(&to.join("…"));
        let to = if is_folder && !source.ends_with(b"/.") { to.join(from.file_name().unwrap_or_default()) } else { to };
        for file in self.files_below(&from, is_left_out) {
            let below = file.strip_prefix(&from).unwrap_or(Path::new(""));
            self.write(
                to.components().chain(below.components()).collect(),
                self.file(file.as_os_str().as_encoded_bytes()),
                false,
            );
            if moves {
                self.write(file, Stream::default(), false);
            }
        }
    }

    /// Its files count as empty from now on, if that is sure and may matter.
    pub fn remove_folder(&mut self, folder: &Path, is_recursive: bool) {
        self.files_may_appear = true;
        if is_recursive && !self.has_stand_in && self.bytes_to_filter > 0 {
            self.files_below(folder, &|_| false)
                .into_iter()
                .for_each(|file| self.write(file, Stream::default(), false));
        }
    }

    /// What `tar` packs, if this call creates an archive or adds to one.
    pub fn tar(&mut self, args: &[Vec<u8>]) -> Option<Stream> {
        let args = with_tar_dashes(args);
        let (mut options, mut roots, mut folder, mut rest) = (Vec::new(), Vec::new(), self.path(b"."), &args[..]);
        while !rest.is_empty() {
            let (more, after) = split_options(TAR_VALUED, rest);
            value(&more, &["-C", "--directory"])
                .into_iter()
                .for_each(|next| folder.push(crate::sys::bytes::path(next)));
            // An exclusion holds for the names after it.
            options.extend(more);
            roots.extend(after.first().map(|name| (folder.clone(), name, options.len())));
            rest = after.get(1..).unwrap_or_default();
        }
        value(&options, &["-c", "--create", "-r", "--append", "-u", "--update"])?;
        let is_plain = value(&options, &["-T", "--files-from", "-h", "--dereference"]).is_none();
        let archive = value(&options, &["-f", "--file"]);
        let mut files = Vec::from_iter(
            archive.filter(|_| value(&options, &["-c", "--create"]).is_none()).map(|name| self.path(name)),
        );
        for (folder, name, earlier) in roots {
            let excluded = options[..earlier].iter().flat_map(|(option, pattern)| match &option[..] {
                b"--exclude" => vec![*pattern],
                b"--exclude-vcs" => vec![&b".git"[..], b".gitignore"],
                _ => Vec::new(),
            });
            let excluded: Vec<_> =
                excluded.filter_map(|pattern| glob::Pattern::new(pattern.to_str().ok()?).ok()).collect();
            let root = crate::sys::files::normalized(&folder.join(crate::sys::bytes::path(name)));
            // A pattern may match the name as it is stored, or any end of it that follows a slash.
            let is_excluded = |path: &Path| {
                let stored = crate::sys::bytes::path(name).join(path.strip_prefix(&root).unwrap_or(path));
                let stored = stored.to_string_lossy();
                let stored = stored.trim_end_matches('/');
                let mut ends = stored.match_indices('/').map(|(at, _)| &stored[at + 1..]).chain([stored]);
                ends.any(|end| excluded.iter().any(|pattern| pattern.matches(end)))
            };
            files.extend(self.files_below(&root, &is_excluded));
        }
        Some(self.archive(archive, files, is_plain))
    }

    /// The archive is the first operand. Of the options that choose among the files, only a last `-x` is followed.
    pub fn zip(&mut self, args: &[Vec<u8>]) -> Stream {
        let (args, excluded) = args.split_at(args.iter().position(|arg| arg == b"-x").unwrap_or(args.len()));
        let mut operands = args.iter().filter(|arg| !arg.starts_with(b"-") || *arg == b"-");
        let archive = operands.next().map(|archive| &archive[..]);
        let is_plain = !args.iter().any(|arg| arg.starts_with(b"--") || matches!(&arg[..], b"-i" | b"-@"))
            && !excluded.iter().skip(1).any(|arg| arg.starts_with(b"-"));
        let excluded: Vec<_> =
            excluded.iter().filter_map(|glob| glob::Pattern::new(glob.to_str().ok()?).ok()).collect();
        let cwd = self.scope.context.cwd.clone();
        let is_excluded =
            |file: &PathBuf| excluded.iter().any(|glob| glob.matches_path(file.strip_prefix(&cwd).unwrap_or(file)));
        // It adds to an archive that is there.
        let earlier = archive.map(|name| self.path(name)).filter(|earlier| earlier.is_file());
        let files = operands.flat_map(|root| self.files_below(&self.path(root), &|_| false));
        let files = files.filter(|file| !is_excluded(file)).chain(earlier).collect();
        self.archive(archive, files, is_plain)
    }

    /// Returns what is printed, which is the archive unless that has a name.
    fn archive(&mut self, name: Option<&[u8]>, files: Vec<PathBuf>, is_plain: bool) -> Stream {
        let contents = files.iter().flat_map(|file| self.file(file.as_os_str().as_encoded_bytes()).bodies);
        let stored = |file: &PathBuf| {
            file.strip_prefix(&self.scope.context.cwd)
                .ok()
                .or(file.file_name().map(Path::new))
                .map(|name| name.as_os_str().as_encoded_bytes().replace("\0", ""))
        };
        let names = Body::Bytes(files.iter().filter_map(stored).collect::<Vec<_>>().join(&b"\n;\n"[..]));
        let bodies =
            [if is_plain { Body::Reworked } else { Body::Unknown }, names].into_iter().chain(contents).collect();
        let mut printed = Stream { bodies, from: Vec::new() };
        if let Some(name) = name.filter(|name| *name != b"-") {
            self.write(self.path(name), std::mem::take(&mut printed), false);
        }
        printed
    }

    /// If there are too many, the last is unknown.
    fn files_below(&mut self, root: &Path, is_left_out: &dyn Fn(&Path) -> bool) -> Vec<PathBuf> {
        // A single file is always followed, and may be both written and on disk.
        let most = self.files_to_follow.clamp(3, MOST_COPIED);
        let on_disk = walkdir::WalkDir::new(root).into_iter().filter_entry(|entry| !is_left_out(entry.path()));
        let is_taken = |file: &&PathBuf| !file.ancestors().take_while(|path| path.starts_with(root)).any(is_left_out);
        let written = paths_below(&self.written, root).filter(is_taken).cloned();
        let mut files: Vec<_> = written.chain(on_disk.flatten().map(walkdir::DirEntry::into_path)).take(most).collect();
        let has_more = files.len() == most;
        self.files_to_follow = self.files_to_follow.saturating_sub(files.len());
        files.retain(|path| self.written.contains_key(path) || path.is_file());
        files.extend(has_more.then(|| root.join("\0")));
        files.extend((files.is_empty() && !root.is_dir() && !is_left_out(root)).then(|| root.into()));
        files
    }
}
