//! Where a file is now that a later step knows by another name, as `b` is at `a` in `mv a b && rm b`.

use std::collections::{BTreeMap, BTreeSet};
use std::path::{Path, PathBuf};

use crate::hook::follow::Location;
use crate::sys::files::{below, in_resolved_folder};

/// The moves and links of the steps so far, by the known part of the new name.
#[derive(Default)]
pub struct Renames(BTreeMap<PathBuf, Vec<Rename>>);

struct Rename {
    step: usize,
    from: Location,
    is_new_name_known: bool,
}

/// How much of what is at a place is meant.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Extent {
    Entry,
    Tree,
}

impl Renames {
    pub fn add(&mut self, step: usize, from: Location, to: &Location) {
        let rename = Rename { step, from, is_new_name_known: to.exact().is_some() };
        self.0.entry(in_resolved_folder(to.known_part())).or_default().push(rename);
    }

    /// The other places that hold, now, what `step` may find at `place`.
    pub fn origins(&self, step: usize, place: &Location, extent: Extent) -> BTreeSet<(Location, Extent)> {
        if self.0.is_empty() {
            return BTreeSet::new();
        }
        let (mut seen, mut waiting) = (BTreeSet::new(), vec![(step, place.clone(), extent)]);
        while let Some((step, place, extent)) = waiting.pop() {
            for origin in self.one_step_back(step, &place, extent) {
                if seen.insert(origin.clone()) {
                    waiting.push(origin);
                }
            }
        }
        seen.into_iter().map(|(_, place, extent)| (place, extent)).collect()
    }

    fn one_step_back(&self, step: usize, place: &Location, extent: Extent) -> Vec<(usize, Location, Extent)> {
        let path = in_resolved_folder(place.known_part());
        let is_exact = place.exact().is_some();
        let extent = if is_exact { extent } else { Extent::Tree };
        let around = path.ancestors().filter_map(|folder| self.0.get_key_value(folder));
        let inside = self.0.range(path.clone()..).take_while(|(to, _)| extent == Extent::Tree && to.starts_with(&path));
        let mut origins = Vec::new();
        for (to, renames) in around.chain(inside) {
            for rename in renames.iter().filter(|rename| rename.step < step) {
                let rest = below(&path, to).unwrap_or(Path::new(""));
                match rename.from.exact() {
                    Some(from) if rename.is_new_name_known => {
                        origins.extend(at_old_name(from, rest).map(|old| (rename.step, Location::Exact(old), extent)));
                    }
                    _ if rename.is_new_name_known || !is_exact || to.starts_with(&path) => {
                        origins.push((rename.step, rename.from.clone(), extent));
                    }
                    _ => {}
                }
            }
        }
        origins
    }
}

/// `rest` is below the new name of `from`. An earlier step may make that a folder, into which `from` then moves.
fn at_old_name(from: &Path, rest: &Path) -> impl Iterator<Item = PathBuf> {
    let moved_into = from.file_name().and_then(|name| below(rest, name));
    [Some(rest), moved_into].into_iter().flatten().map(|rest| from.components().chain(rest.components()).collect())
}

#[cfg(test)]
mod tests {
    use super::*;

    fn origins(moves: &[(&str, &str)], name: &str, extent: Extent) -> Vec<String> {
        let place = |name: &str| Location::Exact(Path::new("/nonexistent").join(name));
        let mut renames = Renames::default();
        for (step, (from, to)) in moves.iter().enumerate() {
            renames.add(step, place(from), &place(to));
        }
        let found = renames.origins(moves.len(), &place(name), extent);
        found.iter().map(|(place, _)| place.to_string().replace("/nonexistent/", "")).collect()
    }

    #[test]
    fn a_file_is_followed_back_through_moves_of_itself_and_its_folder() {
        assert_eq!(origins(&[("a", "d/b"), ("d", "e")], "e/b", Extent::Entry), ["a", "d/b"]);
        assert_eq!(origins(&[("a", "d/b")], "d", Extent::Tree), ["a"]);
        assert_eq!(origins(&[("a", "b"), ("b", "a")], "a", Extent::Entry), ["a", "b"]);
        assert!(origins(&[("a", "d/b")], "d/c", Extent::Tree).is_empty());
    }
}
