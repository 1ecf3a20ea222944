//! The settings with which a user or an administrator has a host skip our hook. No host says so when it does.

use std::path::{Path, PathBuf};

use serde_json::Value;

use super::Host;

/// The files that may hold such a setting, beside `hook_files` themselves.
pub fn files(host: &Host, hook_files: &[PathBuf]) -> anyhow::Result<Vec<PathBuf>> {
    let beside = |name: &'static str| hook_files.iter().map(move |file| file.with_file_name(name));
    let mut files = hook_files.to_vec();
    match host.name {
        "claude" => {
            files.extend(beside("remote-settings.json"));
            for folder in ["/etc/claude-code", "/Library/Application Support/ClaudeCode"].map(Path::new) {
                files.push(folder.join("managed-settings.json"));
                let parts = crate::sys::files::entries(&folder.join("managed-settings.d"))?;
                files.extend(parts.iter().map(|part| part.path()).filter(|part| has_extension(part, "json")));
            }
        }
        "codex" => {
            files.extend(beside("config.toml"));
            let system = ["requirements.toml", "managed_config.toml", "config.toml"];
            files.extend(system.map(|name| Path::new("/etc/codex").join(name)));
        }
        "gemini" => {
            let system = ["/etc/gemini-cli/settings.json", "/Library/Application Support/GeminiCli/settings.json"];
            files.extend(system.map(PathBuf::from));
            files.extend(std::env::var_os("GEMINI_CLI_SYSTEM_SETTINGS_PATH").map(PathBuf::from));
        }
        "copilot" => {
            let own_folders = hook_files.iter().filter_map(|file| file.parent()?.parent());
            files.extend(own_folders.flat_map(|folder| ["settings.json", "config.json"].map(|name| folder.join(name))));
        }
        _ => {}
    }
    Ok(files)
}

/// The setting in `text` that keeps our hook from running, if there is one.
pub fn switched_off_by(file: &Path, text: &str) -> anyhow::Result<Option<&'static str>> {
    let settings: Value = if has_extension(file, "toml") {
        toml::from_str(text)?
    } else if has_extension(file, "json") && !text.trim().is_empty() {
        crate::config::schema::parse(text)?
    } else {
        return Ok(None);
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
    Ok(switches.into_iter().find(|(_, is_set)| *is_set).map(|(name, _)| name))
}

fn has_extension(file: &Path, extension: &str) -> bool {
    file.extension().is_some_and(|found| found == extension)
}

#[cfg(test)]
mod tests {
    use super::*;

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
