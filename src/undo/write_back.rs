//! Writes saved files, links and folders back to their places. It always copies, so that no later edit reaches the
//! store, and it never destroys what is in the way.

use std::collections::{BTreeMap, HashMap, HashSet};
use std::fs::{self, File, Permissions};
use std::io::{self, BufRead, BufReader};
use std::os::unix::fs::{MetadataExt, PermissionsExt};
use std::path::{Path, PathBuf};

use super::manifest::{DamagedCopy, Kind};
use super::paths::{Doomed, Fate};
use super::restore::Outcome;
use super::versions::Version;
use crate::sys::errors::Harmless;
use crate::sys::files;

/// The versions that can come back.
pub(super) struct Plan<'v> {
    steps: Vec<(&'v Version<'v>, Source<'v>)>,
    folder_modes: HashMap<&'v Path, u32>,
    /// The files whose copy is damaged.
    pub damaged: Vec<&'v Path>,
}

enum Source<'v> {
    /// With the file in the store that holds its bytes.
    File(PathBuf),
    Link(&'v Path),
    Folder,
}

enum Written {
    Anew,
    AlreadyThere,
}

/// The folders that are known to be there, and the modes that some are to get once they are filled.
#[derive(Default)]
struct Folders<'v> {
    present: HashSet<&'v Path>,
    modes_due: BTreeMap<&'v Path, u32>,
}

impl<'v> Plan<'v> {
    /// Notes those that cannot come back in `outcome`.
    pub fn of(versions: &'v [Version<'v>], outcome: &mut Outcome) -> Self {
        let mut plan = Self { steps: Vec::new(), folder_modes: HashMap::new(), damaged: Vec::new() };
        for version in versions {
            let path = version.item.path.display();
            match &version.item.kind {
                Kind::File(content) => match content.checked(&version.saved.folder) {
                    Ok(stored) => plan.steps.push((version, Source::File(stored))),
                    Err(cause) => {
                        if cause.is::<DamagedCopy>() {
                            plan.damaged.push(&version.item.path);
                        }
                        outcome.missing.push(format!("Cannot restore {path}: {cause:#}."));
                    }
                },
                Kind::Link(target) => plan.steps.push((version, Source::Link(target))),
                Kind::Folder => plan.steps.push((version, Source::Folder)),
                Kind::Parent => {
                    plan.folder_modes.insert(&version.place, version.item.mode);
                }
                Kind::LeftOut => outcome.missing.push(format!("No copy was kept of {path}.")),
            }
        }
        plan
    }

    /// The files and links that it would replace with something else.
    pub fn in_the_way(&self) -> Vec<Doomed> {
        let replaced = self.steps.iter().filter(|(version, source)| {
            let is_folder = matches!(source, Source::Folder) || (version.place.is_dir() && !version.place.is_symlink());
            !is_folder && !is_vacant(&version.place) && !is_there(version, source)
        });
        replaced.map(|(version, _)| Doomed { path: version.place.clone(), fate: Fate::Unlinked }).collect()
    }

    /// One that fails does not stop the others.
    pub fn carry_out(&self, outcome: &mut Outcome) {
        let mut folders = Folders::default();
        let mut unchanged = Vec::new();
        for (version, source) in &self.steps {
            let path = version.item.path.display();
            match self.write(version, source, &mut folders, outcome) {
                Ok(Written::Anew) => outcome.done.push(format!("Restored {path}.")),
                Ok(Written::AlreadyThere) => unchanged.push(path),
                Err(error) => outcome.missing.push(format!("Cannot restore {path}: {error}.")),
            }
        }
        match &unchanged[..] {
            [] => {}
            [only] => outcome.done.push(format!("{only} is already as it was saved.")),
            [first, rest @ ..] => {
                outcome.done.push(format!("{first} and {} more are already as they were saved.", rest.len()))
            }
        }
        // The deepest come first, since a mode may forbid going further down.
        for (folder, mode) in folders.modes_due.into_iter().rev() {
            if let Err(error) = fs::set_permissions(folder, Permissions::from_mode(mode)) {
                outcome.missing.push(format!("Cannot restore the mode of {}: {error}.", folder.display()));
            }
        }
    }

    fn write(
        &self,
        version: &'v Version,
        source: &Source,
        folders: &mut Folders<'v>,
        outcome: &mut Outcome,
    ) -> io::Result<Written> {
        let place = version.place.as_path();
        let folder = if matches!(source, Source::Folder) { place } else { place.parent().unwrap_or(place) };
        let had_folder = matches!(source, Source::Folder) && is_there(version, source);
        self.make_folder(folder, version, folders, outcome)?;
        match source {
            Source::Folder => {
                folders.modes_due.insert(place, version.item.mode);
                if had_folder {
                    return Ok(Written::AlreadyThere);
                }
            }
            Source::File(stored) if is_there(version, source) => {
                untie(stored, place)?;
                return Ok(Written::AlreadyThere);
            }
            Source::Link(_) if is_there(version, source) => return Ok(Written::AlreadyThere),
            Source::File(stored) => {
                move_folder_aside(version, outcome)?;
                replace(place, |draft| {
                    fs::copy(stored, draft)?;
                    fs::set_permissions(draft, Permissions::from_mode(version.item.mode))
                })?;
            }
            Source::Link(target) => {
                move_folder_aside(version, outcome)?;
                replace(place, |draft| std::os::unix::fs::symlink(target, draft))?;
            }
        }
        Ok(Written::Anew)
    }

    fn make_folder(
        &self,
        folder: &'v Path,
        version: &Version,
        folders: &mut Folders<'v>,
        outcome: &mut Outcome,
    ) -> io::Result<()> {
        let unknown: Vec<&Path> = folder.ancestors().take_while(|above| !folders.present.contains(above)).collect();
        for folder in unknown.into_iter().rev() {
            // In the project a link would lead the files elsewhere. Outside it, one is the user's own arrangement.
            let found = if version.item.path.is_absolute() && folder.is_dir() {
                Some(folder.metadata()?)
            } else {
                files::entry_at(folder)?
            };
            if !found.as_ref().is_some_and(|found| found.is_dir()) {
                if found.is_some() {
                    move_aside(folder, version, outcome)?;
                }
                fs::create_dir(folder)?;
                if let Some(mode) = self.folder_modes.get(folder) {
                    fs::set_permissions(folder, Permissions::from_mode(0o700))?;
                    folders.modes_due.insert(folder, *mode);
                }
            }
            folders.present.insert(folder);
        }
        Ok(())
    }
}

fn move_folder_aside(version: &Version, outcome: &mut Outcome) -> io::Result<()> {
    if files::entry_at(&version.place)?.is_some_and(|found| found.is_dir()) {
        move_aside(&version.place, version, outcome)?;
    }
    Ok(())
}

fn move_aside(obstacle: &Path, version: &Version, outcome: &mut Outcome) -> io::Result<()> {
    let mut aside = obstacle.to_path_buf();
    while files::entry_at(&aside)?.is_some() {
        aside.add_extension(format!("before-{}", version.saved.id));
    }
    fs::rename(obstacle, &aside)?;
    outcome.done.push(format!("Moved {} out of the way, to {}.", obstacle.display(), aside.display()));
    Ok(())
}

/// Has `make` write a new file beside `place`, and renames that. So a failure leaves what was there.
fn replace(place: &Path, make: impl FnOnce(&Path) -> io::Result<()>) -> io::Result<()> {
    let draft = place.with_file_name(format!(".undo-{}", &crate::sys::random::nonce()[..12]));
    let replaced = make(&draft).and_then(|()| fs::rename(&draft, place));
    replaced.inspect_err(|_| fs::remove_file(&draft).ignore_because("there may be no draft to remove"))
}

/// A file that was not removed after all still shares its bytes with the store, which now gets its own.
fn untie(stored: &Path, place: &Path) -> io::Result<()> {
    let (kept, live) = (stored.metadata()?, place.metadata()?);
    if (kept.dev(), kept.ino()) == (live.dev(), live.ino()) {
        let copy = |draft: &Path| {
            fs::copy(stored, draft)?;
            File::open(draft)?.set_modified(kept.modified()?)
        };
        replace(stored, copy).ignore_because("the file is in its place, and an edit to it would still be noticed");
    }
    Ok(())
}

fn is_vacant(place: &Path) -> bool {
    let found = files::entry_at(place).ok_because("what cannot be looked at counts as there, and is saved");
    found.is_some_and(|found| found.is_none())
}

/// Whether its place already has this very version.
fn is_there(version: &Version, source: &Source) -> bool {
    let compare = || {
        let found = version.place.symlink_metadata()?;
        match source {
            Source::File(stored) => {
                let is_alike = found.is_file() && super::manifest::mode_of(&found) == version.item.mode;
                Ok(is_alike && found.len() == stored.metadata()?.len() && have_same_bytes(stored, &version.place)?)
            }
            Source::Link(target) => Ok(version.place.read_link()?.as_os_str() == target.as_os_str()),
            Source::Folder => io::Result::Ok(found.is_dir()),
        }
    };
    compare().ok_because("what cannot be compared counts as different, and is saved") == Some(true)
}

fn have_same_bytes(one: &Path, other: &Path) -> io::Result<bool> {
    let (mut one, mut other) = (BufReader::new(File::open(one)?), BufReader::new(File::open(other)?));
    loop {
        let (these, those) = (one.fill_buf()?, other.fill_buf()?);
        let length = these.len().min(those.len());
        if length == 0 || these[..length] != those[..length] {
            return Ok(these.is_empty() && those.is_empty());
        }
        one.consume(length);
        other.consume(length);
    }
}
