//! The settings with which a user or an administrator has a host skip our hook. No host says so when it does.

use std::path::{Path, PathBuf};

use serde_json::Value;

use super::{CLAUDE, CODEX, COPILOT, HOSTS, Host, gemini, wiring};
use crate::sys::errors::Harmless;
use crate::sys::files::{entries, resolved};

/// A key and a value that switch hooks off, in whichever object or table they stand.
const KEYS_AND_VALUES: [[&str; 2]; 6] = [
    ["disableAllHooks", "true"],
    ["hooksDisabled", "true"],
    ["hooks", "false"],
    ["codex_hooks", "false"],
    ["allowManagedHooksOnly", "true"],
    ["strictPluginOnlyCustomization", "true"],
];

/// Where an administrator puts Claude Code's settings, on Linux and on macOS.
const CLAUDE_FOLDERS: [&str; 2] = ["/etc/claude-code", "/Library/Application Support/ClaudeCode"];

/// The files that may hold such a setting for `host` in `project`, among them those that hold its hooks.
pub fn files(host: &Host, project: &Path) -> anyhow::Result<Vec<PathBuf>> {
    let mut files = named_files(host, project);
    for folder in drop_in_folders(host) {
        files.extend(entries(&folder)?.iter().map(|part| part.path()).filter(|part| has_extension(part, "json")));
    }
    Ok(files)
}

/// The folders whose JSON files all count.
fn drop_in_folders(host: &Host) -> Vec<PathBuf> {
    if *host == CLAUDE {
        CLAUDE_FOLDERS.map(|folder| Path::new(folder).join("managed-settings.d")).into()
    } else {
        Vec::new()
    }
}

fn named_files(host: &Host, project: &Path) -> Vec<PathBuf> {
    let hook_files = wiring::files(host, project);
    let beside = |name: &'static str| hook_files.iter().map(move |file| file.with_file_name(name));
    let mut files = hook_files.clone();
    if *host == CLAUDE {
        files.extend(beside("remote-settings.json"));
        files.extend(CLAUDE_FOLDERS.map(|folder| Path::new(folder).join("managed-settings.json")));
    } else if *host == CODEX {
        files.extend(beside("config.toml"));
        let system = ["requirements.toml", "managed_config.toml", "config.toml"];
        files.extend(system.map(|name| Path::new("/etc/codex").join(name)));
    } else if *host == gemini::HOST {
        let system = ["/etc/gemini-cli/settings.json", "/Library/Application Support/GeminiCli/settings.json"];
        files.extend(system.map(PathBuf::from));
        files.extend(std::env::var_os("GEMINI_CLI_SYSTEM_SETTINGS_PATH").map(PathBuf::from));
    } else if *host == COPILOT {
        for folder in hook_files.iter().filter_map(|file| file.parent()?.parent()) {
            files.extend([folder.join("settings.json"), folder.join("config.json")]);
        }
    }
    files
}

/// The hosts that look for such settings in `file`.
pub fn hosts_that_read(file: &Path, project: &Path) -> Vec<&'static Host> {
    if !has_extension(file, "json") && !has_extension(file, "toml") {
        return Vec::new();
    }
    // The names are compared first, so that a write to any other file costs no look at the disk.
    let is_same =
        |known: &Path, path: &Path| known.file_name() == path.file_name() && resolved(known) == resolved(path);
    let folder = file.parent().unwrap_or(file);
    let reads_it = |host: &&Host| {
        named_files(host, project).iter().any(|known| is_same(known, file))
            || drop_in_folders(host).iter().any(|known| is_same(known, folder))
    };
    HOSTS.into_iter().filter(reads_it).collect()
}

/// The setting with which a change of `file` from `before` to `after` switches hooks off, if there is one.
pub fn added_by_change(file: &Path, before: &str, after: &str) -> Option<&'static str> {
    let in_force = |text| switches_in(file, text).ok_because("its words are still compared").unwrap_or_default();
    let earlier = in_force(before);
    if let Some(added) = in_force(after).into_iter().find(|name| !earlier.contains(name)) {
        return Some(added);
    }
    // Where a patch puts its lines is not known, so `after` may have them in the wrong table, or not parse.
    KEYS_AND_VALUES.into_iter().find(|pair| mentions(after, pair) > mentions(before, pair)).map(|[key, _]| key)
}

/// How often a key is followed by a value, outside lines of comment.
fn mentions(text: &str, key_and_value: &[&str; 2]) -> usize {
    let is_comment = |line: &str| line.trim_start().starts_with(['#', '/']);
    let is_separator = |letter: char| letter.is_whitespace() || "\"':=,.{}".contains(letter);
    let lines = text.lines().filter(|line| !is_comment(line));
    let words: Vec<&str> = lines.flat_map(|line| line.split(is_separator)).filter(|word| !word.is_empty()).collect();
    words.windows(2).filter(|pair| pair == key_and_value).count()
}

/// The setting in `text` that keeps our hook from running, if there is one.
pub fn switched_off_by(file: &Path, text: &str) -> anyhow::Result<Option<&'static str>> {
    Ok(switches_in(file, text)?.first().copied())
}

fn switches_in(file: &Path, text: &str) -> anyhow::Result<Vec<&'static str>> {
    let settings: Value = if has_extension(file, "toml") {
        toml::from_str(text)?
    } else if has_extension(file, "json") && !text.trim().is_empty() {
        crate::config::schema::parse(text)?
    } else {
        return Ok(Vec::new());
    };
    let lists = |list: &Value, word: &str| {
        list.as_array().into_iter().flatten().filter_map(Value::as_str).any(|item| item.contains(word))
    };
    // A hook that the administrator's file itself runs is a managed one.
    let is_managed = settings["hooks"].to_string().contains("looselips hook");
    let only_plugins = &settings["strictPluginOnlyCustomization"];
    let switches = [
        ("disableAllHooks", settings["disableAllHooks"] == true),
        ("hooksDisabled", settings["hooksDisabled"] == true),
        ("hooksConfig.enabled", settings["hooksConfig"]["enabled"] == false),
        ("hooksConfig.disabled", lists(&settings["hooksConfig"]["disabled"], "looselips")),
        ("features.hooks", settings["features"]["hooks"] == false),
        ("features.codex_hooks", settings["features"]["codex_hooks"] == false),
        ("allowManagedHooksOnly", settings["allowManagedHooksOnly"] == true && !is_managed),
        ("strictPluginOnlyCustomization", (*only_plugins == true || lists(only_plugins, "hooks")) && !is_managed),
        // Codex honours it in this file alone.
        (
            "allow_managed_hooks_only",
            settings["allow_managed_hooks_only"] == true && file.ends_with("requirements.toml") && !is_managed,
        ),
    ];
    Ok(switches.into_iter().filter(|(_, is_set)| *is_set).map(|(name, _)| name).collect())
}

fn has_extension(file: &Path, extension: &str) -> bool {
    file.extension().is_some_and(|found| found == extension)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_change_counts_only_if_it_adds_a_switch() {
        let added = |before: &str, after: &str| added_by_change(Path::new("config.toml"), before, after);
        let (on, off) = ("[features]\nhooks = true\n", "[features]\nhooks = false\n");

        assert_eq!(added(on, off), Some("features.hooks"));
        assert_eq!(added("", "features = { codex_hooks = false }"), Some("features.codex_hooks"));
        assert_eq!(added(off, on), None);
        assert_eq!(added(off, &format!("model = 'x'\n{off}")), None);
        assert_eq!(added(on, &format!("{on}# hooks = false\ngit_hooks = false\n")), None);
    }

    #[test]
    fn a_switch_counts_wherever_a_patch_may_have_put_it() {
        let before = "[features]\n[tui]\n";
        assert_eq!(
            added_by_change(Path::new("config.toml"), before, &format!("{before}hooks = false\n")),
            Some("hooks")
        );
        let added = |line: &str| added_by_change(Path::new("settings.json"), "{}", &format!("{{}}\n{line}"));
        assert_eq!(added(r#""disableAllHooks": true,"#), Some("disableAllHooks"));
        assert_eq!(added(r#""disableAllHooks": false,"#), None);
    }

    #[test]
    fn only_managed_hooks_means_not_ours_unless_ours_is_managed() {
        let off = |file: &str, text: &str| switched_off_by(Path::new(file), text).unwrap();
        let only_managed = "allow_managed_hooks_only = true\n";
        let with_ours = format!("{only_managed}[[hooks.PreToolUse]]\ncommand = '/opt/looselips hook --host codex'");

        assert_eq!(off("requirements.toml", only_managed), Some("allow_managed_hooks_only"));
        assert_eq!(off("requirements.toml", &with_ours), None);
        assert_eq!(off("config.toml", only_managed), None);
        assert_eq!(off("managed-settings.json", r#"{"allowManagedHooksOnly": true}"#), Some("allowManagedHooksOnly"));
        assert_eq!(off("managed-settings.json", r#"{"allowManagedHooksOnly": false}"#), None);
    }
}
