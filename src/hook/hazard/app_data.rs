//! What an app keeps for itself under home. Deleting that is how one starts afresh, so it is saved, not asked about.

use std::path::Path;

use walkdir::WalkDir;

use super::generated::name_of;
use crate::model::rules::files::{APP_FOLDERS, KEY_NAMES, NOT_APP_DATA};
use crate::shell::fields::fits;
use crate::sys::errors::Harmless;
use crate::sys::files::below;

/// With more entries than this, it is worth a question.
const MOST_ENTRIES: usize = 5000;

pub fn is_app_data(path: &Path, home: &Path) -> bool {
    let Some(in_home) = below(path, home) else { return false };
    let is_in_working_tree = crate::git::top_of(path).is_some_and(|top| !home.starts_with(top));
    // The hidden files at the top of home are settings that the user wrote.
    let is_dotfile = path.parent() == Some(home) && !path.is_dir();
    is_in_an_apps_folder(in_home) && !is_dotfile && !is_in_working_tree && holds_only_data(path)
}

/// Whether it is at or below a folder such as `.notes` or `.config/notes`.
fn is_in_an_apps_folder(in_home: &Path) -> bool {
    let in_shared_folder = APP_FOLDERS.iter().find_map(|folder| below(in_home, folder.replace('_', " ")));
    let app = match in_shared_folder {
        Some(rest) => rest.iter().next().map(|name| name.as_encoded_bytes()),
        None => in_home.iter().next().and_then(|name| name.as_encoded_bytes().strip_prefix(b".")),
    };
    app.is_some_and(|app| !NOT_APP_DATA.has(app.to_ascii_lowercase()))
}

/// No key and no repository.
fn holds_only_data(path: &Path) -> bool {
    let key_names: Vec<_> = KEY_NAMES.iter().map(fits).collect();
    for (count, entry) in WalkDir::new(path).follow_root_links(false).into_iter().enumerate() {
        let Some(entry) = entry.ok_because("the user is then asked") else { return false };
        let name = name_of(entry.path()).to_ascii_lowercase();
        if count == MOST_ENTRIES || name == b".git" || key_names.iter().any(|fits| fits(&name)) {
            return false;
        }
    }
    true
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn one_apps_folder_is_told_from_shared_folders_and_keys() {
        for path in [".notes", ".config/notes/a.db", ".local/share/notes", "Library/Application Support/Notes"] {
            assert!(is_in_an_apps_folder(Path::new(path)), "{path}");
        }
        for path in ["", "notes", ".config", ".local", ".local/share", ".local/bin/a", ".ssh/config", ".config/gh"] {
            assert!(!is_in_an_apps_folder(Path::new(path)), "{path}");
        }
    }
}
