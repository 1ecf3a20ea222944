//! The files that an uploader takes from one source.

use std::io;
use std::path::{Path, PathBuf};

use anyhow::Context as _;

use super::{Gathered, Inputs, below, listing};
use crate::model::effect::{Filter, Folders, Glob, Globs, Input, Links, Reading, RootName, Selection, Wildcards};
use crate::model::finding::{Finding, Place, Position};
use crate::sys::context::Context;
use crate::sys::errors::Harmless;
use crate::sys::files;

pub fn add(into: &mut Gathered, selection: &Selection, context: &Context, inputs: &Inputs) -> anyhow::Result<()> {
    let mut roots = vec![selection.root.clone()];
    if selection.wildcards != Wildcards::Literal {
        roots.extend(matches(selection, context)?);
    }
    for root in roots {
        let is_folder = match files::if_present(context.path(&root).metadata())? {
            Some(found) => found.is_dir(),
            // The tool will say so itself.
            None => continue,
        };
        if is_folder && selection.folders == Folders::Skipped {
            continue;
        }
        if selection.root_name == RootName::Kept || selection.root_name == RootName::KeptOfFile && !is_folder {
            let name = root.file_name().unwrap_or_default().as_encoded_bytes();
            into.add_text("the file's name", name.into(), Position::Name);
        }
        if is_folder {
            add_folder(into, &root, selection, context, inputs)?;
        } else {
            into.add_input(&Input::Path(root), Reading::Whole, context, inputs);
        }
    }
    Ok(())
}

fn add_folder(
    into: &mut Gathered,
    root: &Path,
    selection: &Selection,
    context: &Context,
    inputs: &Inputs,
) -> anyhow::Result<()> {
    // The real path says which projects' terms apply.
    let folder = context.path(root).canonicalize()?;
    let paths = match &selection.filter {
        Filter::Asked(asked) => listing::paths(asked, root, context, inputs)?,
        Filter::Globs(globs) => {
            for option in &globs.unapplied {
                let cause = format!("it cannot be applied here, so everything in {} was judged", root.display());
                into.caveats.push(Finding::gap(Place::named(option), cause));
            }
            walk(&folder, selection, &Matcher::of(globs))?
        }
    };
    let mut names = Vec::new();
    for path in paths {
        names.extend([path.as_os_str().as_encoded_bytes(), b"\n;\n"].concat());
        let (shown, full) = (root.join(&path), folder.join(&path));
        let real = if full.is_symlink() { full.canonicalize() } else { Ok(full) };
        into.add_file(&shown, real.with_context(|| shown.display().to_string())?);
    }
    into.add_text(&format!("the file names in {}", root.display()), names, Position::Content);
    Ok(())
}

/// The paths of the files that go, from `folder` on.
fn walk(folder: &Path, selection: &Selection, matcher: &Matcher) -> anyhow::Result<Vec<PathBuf>> {
    let depth = if selection.folders == Folders::TopLevel { 1 } else { usize::MAX };
    let walk = walkdir::WalkDir::new(folder).follow_links(selection.links == Links::Followed).max_depth(depth);
    let mut paths = Vec::new();
    for entry in walk {
        let entry = match entry {
            Ok(entry) => entry,
            // A link that dangles or leads back up adds nothing.
            Err(error) if error.io_error().is_none_or(|error| error.kind() == io::ErrorKind::NotFound) => continue,
            Err(error) => return Err(error.into()),
        };
        let is_followed = selection.links == Links::FollowedToFiles && entry.path_is_symlink();
        let is_file = entry.file_type().is_file() || is_followed && entry.path().is_file();
        let path = below(folder, entry.path());
        if is_file && matcher.takes(path) {
            paths.push(path.into());
        }
    }
    Ok(paths)
}

/// What the wildcards in the source match. `**` crosses folders.
fn matches(selection: &Selection, context: &Context) -> anyhow::Result<Vec<PathBuf>> {
    let written = selection.root.to_str().context("it has wildcards and is not UTF-8")?;
    let is_hidden = |path: &Path| path.file_name().is_some_and(|name| name.as_encoded_bytes().starts_with(b"."));
    let takes_hidden =
        selection.wildcards == Wildcards::WithHidden || written.contains("**") || is_hidden(&selection.root);
    let respelled = written.split('/').map(|part| match part.strip_prefix("**") {
        Some("") if !written.ends_with("**") => part.into(),
        Some(rest) => format!("**/{}", single_stars(&format!("*{rest}"))),
        None => part.into(),
    });
    let respelled = respelled.collect::<Vec<_>>().join("/");
    let pattern = Path::new(&glob::Pattern::escape(&context.cwd.to_string_lossy())).join(respelled);
    let found = match glob::glob(&pattern.to_string_lossy()) {
        Ok(found) => found.collect::<Result<Vec<_>, _>>()?,
        // A file's name may hold a bracket that opens no class.
        Err(_malformed) if context.path(written).exists() => Vec::new(),
        Err(malformed) => return Err(malformed.into()),
    };
    let taken = found.iter().filter(|path| takes_hidden || !is_hidden(path));
    // `**` stands for files only.
    let taken = taken.filter(|path| !written.ends_with("**") || !path.is_dir());
    Ok(taken.map(|path| below(&context.cwd, path).into()).collect())
}

fn single_stars(pattern: &str) -> String {
    let mut letters: Vec<char> = pattern.chars().collect();
    letters.dedup_by(|next, last| *next == '*' && *last == '*');
    String::from_iter(letters)
}

/// [`Globs`], compiled. One that does not compile leaves nothing out.
struct Matcher<'g> {
    include: Vec<(&'g Glob, Option<glob::Pattern>)>,
    exclude: Vec<(&'g Glob, Option<glob::Pattern>)>,
}

impl<'g> Matcher<'g> {
    fn of(globs: &'g Globs) -> Self {
        let compile = |glob: &'g Glob| {
            let (Glob::Path(text) | Glob::Name(text)) = glob;
            (glob, glob::Pattern::new(&single_stars(text)).ok_because("more is then judged, never less"))
        };
        Self {
            include: globs.include.iter().map(compile).collect(),
            exclude: globs.exclude.iter().map(compile).collect(),
        }
    }

    fn takes(&self, path: &Path) -> bool {
        let fits = |(glob, pattern): &(&Glob, Option<glob::Pattern>)| {
            let text = match glob {
                Glob::Path(_) => path.as_os_str(),
                Glob::Name(_) => path.file_name().unwrap_or_default(),
            };
            pattern.as_ref().map(|pattern| pattern.matches(&text.to_string_lossy()))
        };
        let is_included = self.include.is_empty() || self.include.iter().any(|glob| fits(glob) != Some(false));
        is_included && !self.exclude.iter().any(|glob| fits(glob) == Some(true))
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_star_crosses_folders_in_a_path_and_a_broken_glob_leaves_nothing_out() {
        let takes = |include: Vec<Glob>, exclude: Vec<Glob>| {
            Matcher::of(&Globs { include, exclude, unapplied: Vec::new() }).takes(Path::new("logs/a.txt"))
        };
        assert!(!takes(vec![], vec![Glob::Path("l**.txt".into())]));
        assert!(takes(vec![], vec![Glob::Name("l*.txt".into())]));
        assert!(!takes(vec![Glob::Path("*.md".into())], vec![]));
        assert!(takes(vec![Glob::Path("[".into())], vec![Glob::Path("[".into())]));
    }
}
