//! Checks that a command which says it is for tests really leaves other data alone. What cannot be checked is no
//! exemption.

use std::collections::BTreeMap;
use std::path::{Path, PathBuf};

use bstr::ByteSlice;

use super::disk::{may_exist, small_content};
use crate::config::sources::env;
use crate::hook::follow::{Disk, Step};
use crate::shell::{Options, Value};

const COMPOSE_FILES: [&str; 4] = ["compose.yaml", "compose.yml", "docker-compose.yaml", "docker-compose.yml"];
/// Together, these say which database Laravel uses.
const LARAVEL_SETTINGS: [&str; 6] = ["DB_URL", "DATABASE_URL", "DB_CONNECTION", "DB_HOST", "DB_PORT", "DB_DATABASE"];

/// By the name of its check in `rules/hazards.toml`. `folder` has the project's files, if they are on this machine.
pub fn holds(check: &str, step: &Step, folder: Option<&Path>) -> bool {
    match check {
        "" => true,
        "database-url" => has_no_other_url(step, folder),
        "laravel" => folder.is_some_and(|folder| has_own_laravel_database(step, folder)),
        "symfony" => folder.is_some_and(|folder| has_own_symfony_database(step, folder)),
        "no-named-volumes" => folder.is_some_and(|folder| has_no_named_volumes(step, folder)),
        _ => false,
    }
}

/// `DATABASE_URL` wins over the settings for tests, and dotenv loads it from the first of these files that has it.
fn has_no_other_url(step: &Step, folder: Option<&Path>) -> bool {
    if let Some(url) = variable(step, "DATABASE_URL") {
        return is_for_tests(&url);
    }
    let Some(folder) = folder else { return false };
    for name in [".env.test.local", ".env.test", ".env"] {
        let Some(settings) = settings_in(step, &folder.join(name)) else { return false };
        if let Some(url) = settings.get("DATABASE_URL") {
            return is_for_tests(url);
        }
    }
    true
}

/// Laravel falls back on `.env` if there is no `.env.testing`, and reads neither if its config is cached. Variables
/// that are already set win over both.
fn has_own_laravel_database(step: &Step, folder: &Path) -> bool {
    let artisan = step.argv.iter().map(Value::to_string).find(|word| word.ends_with("artisan")).unwrap_or_default();
    let root = folder.join(Path::new(&artisan).parent().unwrap_or(Path::new("")));
    let file = root.join(".env.testing");
    let is_overridden = ["DB_URL", "DATABASE_URL", "DB_DATABASE"]
        .iter()
        .any(|name| variable(step, name).is_some_and(|value| !is_for_tests(&value)));
    let is_there = file.is_file() || step.has_written(&file);
    if !is_there || is_overridden || may_exist(&root.join("bootstrap/cache/config.php")) {
        return false;
    }
    let Some((testing, usual)) = settings_in(step, &file).zip(settings_in(step, &root.join(".env"))) else {
        return false;
    };
    let names_one = LARAVEL_SETTINGS.iter().any(|name| usual.contains_key(*name));
    !names_one || LARAVEL_SETTINGS.iter().any(|name| testing.get(*name) != usual.get(*name))
}

/// With `dbname_suffix`, Doctrine adds to the name of whatever database it is given.
fn has_own_symfony_database(step: &Step, folder: &Path) -> bool {
    let has_suffix =
        |file: &&str| small_content(&folder.join(file)).is_some_and(|text| text.contains_str("dbname_suffix"));
    ["config/packages/doctrine.yaml", "config/packages/test/doctrine.yaml"].iter().any(has_suffix)
        || has_no_other_url(step, Some(folder))
}

fn has_no_named_volumes(step: &Step, folder: &Path) -> bool {
    let (options, _) = Options::anywhere(&["-f", "--file"], step.args());
    let mut files: Vec<PathBuf> =
        options.values(&["-f", "--file"]).iter().map(|file| folder.join(file.to_string())).collect();
    let Some(settings) = settings_in(step, &folder.join(".env")) else { return false };
    let is_set = |name: &str| variable(step, name).is_some() || settings.contains_key(name);
    if options.has(&["--project-directory", "--env-file"]) || files.is_empty() && is_set("COMPOSE_FILE") {
        return false;
    }
    if files.is_empty() {
        files = folder.ancestors().map(compose_files_in).find(|found| !found.is_empty()).unwrap_or_default();
    }
    if files.is_empty() {
        // With neither a file nor a project's name, Compose does nothing.
        let names_project = options.has(&["-p", "--project-name"]) || is_set("COMPOSE_PROJECT_NAME");
        return !names_project && step.disk < Disk::FilesChanged && step.written.is_empty();
    }
    let may_name_volumes = |line: &[u8]| {
        let key = line.strip_prefix(b"\"").unwrap_or(line);
        key.starts_with(b"volumes") || key.starts_with(b"include") || key.starts_with(b"{")
    };
    let has_none = |file: &PathBuf| small_content(file).is_some_and(|text| !text.lines().any(may_name_volumes));
    files.iter().all(has_none)
}

fn compose_files_in(folder: &Path) -> Vec<PathBuf> {
    let names = COMPOSE_FILES.iter().flat_map(|name| [name.to_string(), name.replace(".y", ".override.y")]);
    names.map(|name| folder.join(name)).filter(|file| may_exist(file)).collect()
}

/// Rake also takes variables among its arguments.
fn variable(step: &Step, name: &str) -> Option<String> {
    let given = step.shown_args().into_iter().find_map(|arg| Some(arg.strip_prefix(name)?.strip_prefix('=')?.into()));
    let unknown = step.unknown_variables.iter().find(|(other, _)| other == name).map(|(_, value)| value.to_string());
    given.or(unknown).or(step.context.text(name).map(Into::into)).filter(|value| !value.is_empty())
}

/// Nothing, if the file cannot be read. One that is not there has no settings.
fn settings_in(step: &Step, file: &Path) -> Option<BTreeMap<String, String>> {
    let text = if step.has_written(file) {
        step.text_in(&step.content_of(&file.as_os_str().as_encoded_bytes().into()))
    } else if may_exist(file) {
        small_content(file)?
    } else {
        Vec::new()
    };
    Some(env::entries(&env::text_of_file(&text)).into_iter().collect())
}

/// By the database's own name, and not its host's or its user's.
fn is_for_tests(address: &str) -> bool {
    let name = address.split('?').next().and_then(|path| path.rsplit('/').next()).unwrap_or_default();
    name.split(|letter: char| !letter.is_ascii_alphabetic()).any(|word| ["test", "testing", "memory"].contains(&word))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn only_a_databases_own_name_says_that_it_is_for_tests() {
        assert!(is_for_tests("postgres://db/shop_test?sslmode=require") && is_for_tests(":memory:"));
        assert!(!is_for_tests("postgres://test@test.example/shop") && !is_for_tests("mysql://db/contest"));
    }
}
