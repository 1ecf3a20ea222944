//! The user's own private keys. Packages in an image come with test keys, and only this tells the two apart.

use std::fs::File;
use std::path::{Path, PathBuf};
use std::sync::OnceLock;

use walkdir::{DirEntry, WalkDir};

use crate::model::finding::{Finding, Fingerprint, Kind, Place};
use crate::read::{Examiner, Known};
use crate::sys::context::Context;
use crate::sys::errors::Harmless;

const RULES: [&str; 2] = ["private-key", "key-store"];
const ENDINGS: [&str; 10] = ["pem", "key", "der", "p8", "p12", "pfx", "jks", "ppk", "asc", "json"];
/// The keys in these are other people's, or are made for tests.
const SKIPPED_FOLDERS: [&str; 8] =
    ["node_modules", "site-packages", "dist-packages", "vendor", "target", "test", "tests", "testdata"];
const LARGEST_FILE: u64 = 32 << 10;
const DEEPEST_FOLDER: usize = 8;

pub struct OwnKeys {
    folders: Vec<PathBuf>,
    /// Looked for only once an image turns out to have a key in a package.
    found: OnceLock<Vec<Fingerprint>>,
}

impl OwnKeys {
    /// Those in `~/.ssh` and in the call's folder.
    pub fn of(context: &Context) -> Self {
        let home = context.var("HOME").map(Path::new);
        let mut folders = Vec::from_iter(home.map(|home| home.join(".ssh")));
        // The home folder is no project, and holds all that the user has downloaded.
        if !home.is_some_and(|home| home.starts_with(&context.cwd)) {
            folders.push(context.cwd.clone());
        }
        Self { folders, found: OnceLock::new() }
    }

    pub fn include(&self, finding: &Finding, examiner: &Examiner) -> bool {
        if !is_key(finding) {
            return false;
        }
        // `get_or_init` could wait for itself, since a thread that scans may take up another layer meanwhile.
        let keys = match self.found.get() {
            Some(keys) => keys,
            None => {
                let keys = self.folders.iter().flat_map(|folder| keys_below(folder, examiner)).collect();
                self.found.get_or_init(|| keys)
            }
        };
        keys.contains(&finding.fingerprint)
    }
}

fn is_key(finding: &Finding) -> bool {
    finding.kind == Kind::Credential && RULES.contains(&&*finding.rule)
}

fn keys_below(folder: &Path, examiner: &Examiner) -> Vec<Fingerprint> {
    const UNREADABLE: &str = "what this user cannot read, their build could not copy";
    let walk = WalkDir::new(folder).max_depth(DEEPEST_FOLDER).into_iter().filter_entry(|entry| !is_skipped(entry));
    let mut keys = Vec::new();
    for entry in walk.filter_map(|entry| entry.ok_because(UNREADABLE)).filter(may_hold_key) {
        let Some(about) = entry.path().metadata().ok_because(UNREADABLE) else { continue };
        if !about.is_file() || about.len() > LARGEST_FILE {
            continue;
        }
        let Some(mut file) = File::open(entry.path()).ok_because(UNREADABLE) else { continue };
        let findings = examiner.examine(&Place::named(entry.path().display()), &mut file, &Known::default());
        keys.extend(findings.into_iter().filter(is_key).map(|key| key.fingerprint));
    }
    keys
}

fn is_skipped(entry: &DirEntry) -> bool {
    let name = entry.file_name().to_string_lossy();
    let is_hidden = name.starts_with('.') && name != ".ssh";
    entry.depth() > 0 && entry.file_type().is_dir() && (is_hidden || SKIPPED_FOLDERS.contains(&&*name))
}

/// `id_ed25519` and `.env` have no ending.
fn may_hold_key(entry: &DirEntry) -> bool {
    entry.path().extension().is_none_or(|ending| ENDINGS.iter().any(|known| ending == *known))
}
