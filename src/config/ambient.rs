//! The secrets that are known with no config at all: those in the environment and in the project's `.env` files.

use std::collections::BTreeSet;
use std::fs;
use std::path::{Path, PathBuf};
use std::sync::Arc;

use super::Layer;
use super::sources::{env, read_text};
use crate::effect::Context;
use crate::scan::names::{self, Secrecy};
use crate::scan::{KnownValue, random};

const SHORTEST: usize = 12;
/// How many of a project's subfolders are tried for a `.env` of their own.
const MOST_SUBFOLDERS: usize = 48;

pub fn values(context: &Context, starts: &[PathBuf], layers: &[Arc<Layer>]) -> Vec<KnownValue> {
    let mut known = Vec::new();
    for (name, value) in context.env.iter().filter_map(|(name, value)| Some((name.to_str()?, value.to_str()?))) {
        known.extend(secret_in(name, value).map(|value| KnownValue {
            value,
            rule: format!("${name}"),
            found_in: None,
        }));
    }
    for file in env_files(starts, layers) {
        // Nobody asked for these files, and an agent cannot leak one that cannot be read.
        for (name, value) in env::entries(&read_text(&file).unwrap_or_default()) {
            let rule = || format!("{name} in {}", file.strip_prefix(&context.cwd).unwrap_or(&file).display());
            known.extend(secret_in(&name, &value).map(|value| KnownValue {
                value,
                rule: rule(),
                found_in: Some(file.clone()),
            }));
        }
    }
    known
}

fn secret_in(name: &str, value: &str) -> Option<Vec<u8>> {
    let begins_path = |text: &str| text.starts_with(['/', '~', '.']);
    let is_plain_path = |text: &str| {
        begins_path(text) && !text[1..].split('/').next().is_some_and(|first| random::mixes_case(first.as_bytes()))
    };
    // Most variables are short or hold paths, which is quicker to see than what their names mean.
    let secret = match env::url_password(value) {
        Some(password) => password,
        None if value.len() >= SHORTEST && !is_plain_path(value) && sounds_secret(name) && !value.contains("://") => {
            value.into()
        }
        None => return None,
    };
    let is_path = is_plain_path(&secret) || begins_path(&secret) && Path::new(&secret).exists();
    let secret = secret.into_bytes();
    let is_generated =
        random::leans_random(&secret) && !random::is_placeholder(&secret) && !random::is_reference(&secret);
    (secret.len() >= SHORTEST && is_generated && !is_path && !secret.contains(&b' ') && !secret.contains(&0))
        .then_some(secret)
}

/// Variables are often named `TOKEN_FOR_X` or `SECRET_KEY_BASE`, with the telling word anywhere.
fn sounds_secret(name: &str) -> bool {
    let is_about_one = ["_ID", "_FILE", "_PATH", "_DIR", "_SOCK", "_NAME", "_USER", "_HASH", "_SHA256", "_ARN"]
        .iter()
        .any(|end| name.ends_with(end));
    let mut ends = name.match_indices('_').map(|(at, _)| at).chain([name.len()]);
    names::secrecy(name.as_bytes()) != Secrecy::Harmless
        && !is_about_one
        && (name.ends_with("_PAT") || ends.any(|end| names::secrecy(&name.as_bytes()[..end]) >= Secrecy::Key))
}

/// Those from each start up to its project's root, and one level below the root.
fn env_files(starts: &[PathBuf], layers: &[Arc<Layer>]) -> BTreeSet<PathBuf> {
    let (mut files, mut listed) = (BTreeSet::new(), BTreeSet::new());
    for start in starts {
        let is_root = |folder: &Path| folder.join(".git").exists() || layers.iter().any(|layer| layer.folder == folder);
        let depth = start.ancestors().position(is_root);
        for (level, folder) in
            start.ancestors().take(depth.unwrap_or(0) + 1).enumerate().filter(|(_, folder)| listed.insert(*folder))
        {
            let mut subfolders = Vec::new();
            for entry in fs::read_dir(folder).into_iter().flatten().flatten().take(2_000) {
                if is_env_name(&entry.file_name().to_string_lossy()) {
                    files.insert(entry.path());
                } else if Some(level) == depth
                    && entry.file_name() != ".git"
                    && entry.file_type().is_ok_and(|kind| kind.is_dir())
                {
                    subfolders.push(entry.path());
                }
            }
            let holds_packages =
                |folder: &&PathBuf| ["apps", "packages", "services"].iter().any(|name| folder.ends_with(name));
            let packages: Vec<PathBuf> = subfolders
                .iter()
                .filter(holds_packages)
                .flat_map(fs::read_dir)
                .flatten()
                .flatten()
                .map(|entry| entry.path())
                .collect();
            files.extend(
                subfolders
                    .iter()
                    .chain(&packages)
                    .take(MOST_SUBFOLDERS)
                    .flat_map(|folder| [folder.join(".env"), folder.join(".env.local")]),
            );
        }
    }
    // A virtualenv may be called .env, and a password manager may serve one through a pipe.
    files.retain(|file| file.metadata().is_ok_and(|found| found.is_file() && found.len() < 1 << 20));
    files
}

pub fn is_env_name(name: &str) -> bool {
    let is_template =
        || ["example", "sample", "template", "dist", "defaults", "schema"].iter().any(|word| name.contains(word));
    (name.starts_with(".env.") || name.ends_with(".env") || name == ".envrc" || name == ".dev.vars") && !is_template()
}
