//! The files that sftp's `put` takes for a pattern, by the rules of glob(3).

use std::io;
use std::path::{Path, PathBuf};

use super::{Gathered, Inputs, below};
use crate::model::effect::{Depth, Input, Reading};
use crate::model::finding::{Finding, Place, Position};
use crate::sys::context::Context;
use crate::sys::{bytes, files};

pub fn add_matching(gathered: &mut Gathered, pattern: &Path, depth: Depth, context: &Context, inputs: &Inputs) {
    let paths = match matching(pattern, context) {
        Ok(paths) => paths,
        Err(error) => return gathered.gaps.push(Finding::gap(Place::named(pattern.display()), error)),
    };
    for path in paths {
        let is_folder = context.path(&path).is_dir();
        if is_folder && depth == Depth::FilesOnly {
            continue;
        }
        let name = path.file_name().unwrap_or_default();
        gathered.add_text("the file's name", name.as_encoded_bytes().into(), Position::Name);
        if is_folder {
            add_folder(gathered, &path, context, inputs);
        } else {
            gathered.add_input(&Input::Path(path), Reading::RegularFile, context, inputs);
        }
    }
}

/// Unlike scp, sftp skips the links that it meets in a folder.
fn add_folder(gathered: &mut Gathered, folder: &Path, context: &Context, inputs: &Inputs) {
    let full = context.path(folder);
    let mut names = Vec::new();
    for entry in walkdir::WalkDir::new(&full).min_depth(1) {
        match entry {
            Ok(entry) if entry.path_is_symlink() => {}
            Ok(entry) => {
                names.extend([entry.file_name().as_encoded_bytes(), b"\n;\n"].concat());
                let path = folder.join(below(&full, entry.path()));
                gathered.add_input(&Input::Path(path), Reading::RegularFile, context, inputs);
            }
            Err(error) => gathered.gaps.push(Finding::gap(Place::named(folder.display()), error)),
        }
    }
    gathered.add_text(&format!("the file names in {}", folder.display()), names, Position::Content);
}

/// The paths that `pattern` stands for. Those with no wildcard in their last part need not exist.
fn matching(pattern: &Path, context: &Context) -> io::Result<Vec<PathBuf>> {
    let mut paths = vec![PathBuf::new()];
    for part in pattern {
        let part = part.as_encoded_bytes();
        let mut longer = Vec::new();
        for folder in &paths {
            match literal(part) {
                Some(name) => longer.push(folder.join(bytes::path(&name))),
                None => longer.extend(matching_in(folder, part, context)?),
            }
        }
        paths = longer;
    }
    Ok(paths)
}

fn matching_in(folder: &Path, pattern: &[u8], context: &Context) -> io::Result<Vec<PathBuf>> {
    // Braces mean nothing to sftp.
    let text = str::from_utf8(pattern).map_err(io::Error::other)?.replace('{', r"\{").replace('}', r"\}");
    let glob = globset::GlobBuilder::new(&text).allow_unclosed_class(true).build().map_err(io::Error::other)?;
    let glob = glob.compile_matcher();
    let mut names: Vec<_> = files::entries(&context.path(folder))?.iter().map(|entry| entry.file_name()).collect();
    if pattern.starts_with(b".") {
        // `.*` matches the folder itself and its parent, which `put -r` then uploads.
        names.extend([".".into(), "..".into()]);
    } else {
        names.retain(|name| !name.as_encoded_bytes().starts_with(b"."));
    }
    Ok(names.iter().filter(|name| glob.is_match(name)).map(|name| folder.join(name)).collect())
}

/// The name that `pattern` spells, if it has no wildcard.
fn literal(pattern: &[u8]) -> Option<Vec<u8>> {
    let (mut name, mut rest) = (Vec::new(), pattern.iter());
    while let Some(byte) = rest.next() {
        match byte {
            b'*' | b'?' | b'[' => return None,
            b'\\' => name.extend(rest.next()),
            _ => name.push(*byte),
        }
    }
    Some(name)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_wildcard_skips_hidden_files_and_an_escaped_one_is_a_letter() {
        let folder = tempfile::tempdir().unwrap();
        for name in [".env", "a.md", "*.md", "{b}"] {
            std::fs::write(folder.path().join(name), "").unwrap();
        }
        let context = Context { cwd: folder.path().into(), ..Context::default() };
        let names = |pattern: &str| {
            let mut paths = matching(Path::new(pattern), &context).unwrap();
            paths.sort();
            paths.iter().map(|path| path.display().to_string()).collect::<Vec<_>>()
        };
        assert_eq!(names("*"), ["*.md", "a.md", "{b}"]);
        assert_eq!(names(r"\*.md"), ["*.md"]);
        assert_eq!(names(".*"), [".", "..", ".env"]);
        assert_eq!(names("{?}"), ["{b}"]);
    }
}
