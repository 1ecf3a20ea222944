//! The edits that make a host call our hook and find our shims.

use std::path::{Path, PathBuf};

use anyhow::{Context, ensure};
use serde_json::{Value, json};

use super::handlers::{self, parse};
use super::journal::{Edit, Part};
use super::{shells, yaml};
use crate::config::edit::input;
use crate::hook::hosts::{Host, Shims, Stage, Wiring};
use crate::sys::errors::Harmless;
use crate::sys::home;

const BRIDGE: &str = "id: looselips, name: '@deepseek-ai/dsh-hooks-claude-code'";

/// The hook's arguments. With `--shimmed` it knows that `init` has also seen to PATH.
pub fn hook_args(host: &Host) -> Vec<&'static str> {
    let is_shimmed = matches!(host.shims, Shims::BySession | Shims::ByProfile | Shims::ByRewriting);
    ["hook", "--host", host.name].into_iter().chain(is_shimmed.then_some("--shimmed")).collect()
}

/// The files in which the host may have our hook: the project's, then the user's.
pub fn files(host: &Host, project: &Path) -> Vec<PathBuf> {
    let own = host.project_file.map(|file| project.join(file));
    let users = match host.user_file {
        "" => None,
        _ => users_file(host).ok_because("without a home, the user has no such file"),
    };
    let beside = |file: &PathBuf| match host.name {
        "claude" => Some(file.with_file_name("settings.local.json")),
        "droid" => Some(file.with_file_name("settings.json")),
        _ => None,
    };
    own.iter().chain(&users).flat_map(|file| [Some(file.clone()), beside(file)]).flatten().collect()
}

/// Whether a host's file runs our hook.
pub fn is_wired(text: &str) -> bool {
    text.contains(" hook --host ") && text.contains("looselips") || text.contains(".looselips/bridge.mjs")
}

/// All in a host's file that decides whether our hook runs: each of our entries under its event, or the whole file.
pub fn our_part(text: &str) -> Vec<String> {
    let Some(json) = crate::config::schema::parse::<Value>(text).ok_because("it may be YAML or a plugin") else {
        return match yaml::hooks(text) {
            Ok(hooks) if !hooks.is_empty() => {
                hooks.iter().map(Value::to_string).filter(|item| is_wired(item)).collect()
            }
            _ => Vec::from_iter(is_wired(text).then(|| text.into())),
        };
    };
    handlers::entries(&json)
        .map(|(_, event, entry)| format!("{event} {entry}"))
        .filter(|entry| is_wired(entry))
        .collect()
}

/// Without a project, the user's own file is wired, for all projects.
pub fn edits(host: &Host, project: Option<&Path>, redacts: bool) -> anyhow::Result<Vec<Edit>> {
    let command = command(host)?;
    let file = project.zip(host.project_file).map_or(users_file(host)?, |(project, file)| project.join(file));
    let with_command = |template: &str| template.replace("\"CMD\"", &json!(command).to_string());
    let mut edits = match host.wiring {
        Wiring::None => Vec::new(),
        Wiring::Yaml { item } => {
            let (item, goes) = (with_command(item), |listed: &str| is_wired(listed) || is_predecessor(listed));
            let add = |text: Option<&str>| match text.unwrap_or_default() {
                text if yaml::hooks(text)?.contains(&yaml::parse(&item)?) => Ok(text.into()),
                text => yaml::edited(text, &goes, std::slice::from_ref(&item), text),
            };
            vec![Edit::of(&file, Part::Lines, add)?]
        }
        Wiring::Plugin { source, beside } => {
            let source = source.replace("from \"./bridge.mjs\"", &format!("from {}", json!(home::path("bridge.mjs")?)));
            let whole = |(path, text): (PathBuf, String)| Edit::of(&path, Part::Whole, |_| Ok(text));
            beside
                .iter()
                .map(|(name, text)| (file.with_file_name(name), format!("{text}\n")))
                .chain([(file.clone(), source)])
                .map(whole)
                .collect::<anyhow::Result<_>>()?
        }
        Wiring::Json { under, has_version, is_grouped, handler, events } => {
            let (file, under) = best_file(host, file.clone(), under)?;
            let handler: Value = serde_json::from_str(&with_command(handler))?;
            let add = |text: Option<&str>| {
                let root = parse(text.unwrap_or_default())?;
                let top = root.object_value_or_create().context("it is not a JSON object")?;
                if has_version && top.get("version").is_none() {
                    top.append("version", input(&json!(1)));
                }
                let hooks = under
                    .map_or(Some(top.clone()), |key| top.object_value_or_create(key))
                    .context("its hooks are not an object")?;
                for (event, stage) in events {
                    let is_wanted = redacts || is_needed(host, *stage);
                    let mut entry =
                        if is_grouped { json!({ "matcher": ".*", "hooks": [handler] }) } else { handler.clone() };
                    if let Some(entry) =
                        entry.as_object_mut().filter(|_| matches!(stage, Stage::SessionStart | Stage::Prompt))
                    {
                        entry.shift_remove("matcher");
                    }
                    let list = if is_wanted {
                        Some(
                            hooks
                                .array_value_or_create(event)
                                .with_context(|| format!("its {event} hooks are not a list"))?,
                        )
                    } else {
                        None
                    };
                    for list in list.iter().filter(|list| {
                        !list.elements().iter().any(|listed| listed.to_serde_value().as_ref() == Some(&entry))
                    }) {
                        handlers::remove(list, &is_wired);
                        list.append(input(&entry));
                    }
                }
                handlers::remove_all(&top, &is_predecessor, &Value::Null);
                Ok(root.to_string())
            };
            let mut edits = vec![Edit::of(&file, Part::Hooks, add)?];
            let others = [
                file.with_file_name("looselips-guard.json"),
                file.with_file_name("settings.json"),
                file.with_file_name("settings.local.json"),
            ];
            let in_project = project
                .filter(|_| host.name == "copilot")
                .map(|project| project.join(".github/hooks/looselips-guard.json"));
            let without_predecessor = |text: Option<&str>| {
                let root = parse(text.unwrap_or_default())?;
                root.object_value().iter().for_each(|top| handlers::remove_all(top, &is_predecessor, &Value::Null));
                Ok(root.to_string())
            };
            for other in others.iter().chain(&in_project).filter(|other| **other != file) {
                if text_of(other)?.contains("looselips-guard") {
                    edits.push(Edit::of(other, Part::Hooks, without_predecessor)?);
                }
            }
            edits
        }
    };
    if host.name == "deepseek" {
        let line = format!("- insert: [{{{BRIDGE}, config: {{configPath: {}}}}}]", json!(file));
        let mut patch = Edit::appending(&patch_file(&file), &line)?;
        patch.after = patch.after.split_inclusive('\n').filter(|line| line.trim_end() != "[]").collect();
        ensure!(
            yaml::parse(&patch.after).ok_because("this reports it").is_some_and(|list| list.is_array()),
            "{} is left as it is: it does not parse as a list",
            patch.path.display()
        );
        edits.push(patch);
    }
    edits.extend(cover_edits(&[host])?);
    Ok(edits)
}

/// What the hosts that an earlier version set up still lack.
pub fn upgrade_edits() -> anyhow::Result<Vec<Edit>> {
    let journal = super::journal::read()?;
    let was_wired = |host: &&Host| {
        let marks = [format!("hook --host {}", host.name), format!("\"--host\", \"{}\"", host.name)];
        journal.iter().any(|edit| marks.iter().any(|mark| edit.after.contains(mark)))
    };
    let wired: Vec<&Host> = crate::hook::hosts::HOSTS.into_iter().filter(was_wired).collect();
    if wired.is_empty() { Ok(Vec::new()) } else { cover_edits(&wired) }
}

/// Under any host an agent may start a shell whose start-up files replace PATH, or put other folders first.
fn cover_edits(hosts: &[&Host]) -> anyhow::Result<Vec<Edit>> {
    let mut edits = shells::edits(shells::Audience::Agents)?;
    if let Some(codex) = hosts.iter().find(|host| host.name == "codex") {
        edits.push(codex_rule(codex)?);
    }
    Ok(edits)
}

/// Codex lets a command skip its prompt only if a rule allows each part of it. Without this rule for the hook's prefix,
/// none of the user's own would apply. It allows nothing that comes after the prefix.
fn codex_rule(host: &Host) -> anyhow::Result<Edit> {
    let file = users_file(host)?.with_file_name("rules/looselips.rules");
    let rule = format!("prefix_rule(pattern = {}, decision = \"allow\")\n", json!([".", super::agent_snippet()?]));
    Edit::of(&file, Part::Whole, |_| Ok(format!("# Lets looselips put its shims first before a command.\n{rule}")))
}

/// A host's file. One that is not there is empty.
pub fn text_of(file: &Path) -> anyhow::Result<String> {
    Ok(String::from_utf8_lossy(&home::read_if_present(file)?.unwrap_or_default()).into_owned())
}

/// A file that has changed since it was wired, without our hooks and with those that they replaced.
pub fn unwired_json(text: &str, original: &str) -> anyhow::Result<String> {
    let root = parse(text)?;
    let original = crate::config::schema::parse(original).ok_because("it was empty, or it would not have been edited");
    let original = original.unwrap_or_default();
    if let Some(top) = root.object_value() {
        handlers::remove_all(&top, &is_wired, &original);
        handlers::put_back(&top, &is_predecessor, &original).context("its hooks are not lists")?;
    }
    Ok(root.to_string())
}

pub fn unwired_yaml(text: &str, original: &str) -> anyhow::Result<String> {
    let replaced = yaml::hooks(original)?.into_iter().filter(|item| handlers::runs(item, &is_predecessor));
    let replaced: Vec<String> = replaced.map(|item| item.to_string()).collect();
    yaml::edited(
        text,
        &|command| is_wired(command) || !replaced.is_empty() && is_predecessor(command),
        &replaced,
        original,
    )
}

/// Whether `file` has the host run this installation's hook before each tool, and at the start if the shims depend on that.
pub fn runs_hook(host: &Host, file: &Path) -> anyhow::Result<bool> {
    let (text, command) = (text_of(file)?, command(host)?);
    if !is_wired(&text) {
        return Ok(false);
    }
    let is_ours = |entry: &Value| {
        let takes_all = entry["matcher"].as_str().is_none_or(|matcher| ["", "*", ".*"].contains(&matcher));
        takes_all && handlers::runs(entry, &|listed| listed == command)
    };
    Ok(match host.wiring {
        Wiring::None => false,
        Wiring::Yaml { .. } => yaml::hooks(&text)?.iter().any(is_ours),
        Wiring::Plugin { .. } => {
            let bridge = home::path("bridge.mjs")?;
            text_of(&bridge)? == super::BRIDGE && text.contains(&json!(bridge).to_string())
        }
        Wiring::Json { events, .. } => {
            let json: Value = crate::config::schema::parse(&text)?;
            let mut needed = events.iter().filter(|(_, stage)| is_needed(host, *stage));
            let is_hidden =
                host.name == "droid" && file.ends_with("settings.json") && file.with_file_name("hooks.json").exists();
            needed.all(|(name, _)| handlers::entries(&json).any(|(_, event, entry)| event == name && is_ours(entry)))
                && !is_hidden
                && (host.name != "deepseek" || text_of(&patch_file(file))?.contains(BRIDGE))
        }
    })
}

/// The hook names a path on this machine, so it stays out of a file that the team shares. Droid reads hooks from its
/// settings only while it has no hooks file, so making one would switch those off.
fn best_file(
    host: &Host,
    file: PathBuf,
    under: Option<&'static str>,
) -> anyhow::Result<(PathBuf, Option<&'static str>)> {
    let has_hooks = |file: &Path| -> anyhow::Result<bool> {
        let root = parse(&text_of(file)?).with_context(|| format!("{} is left as it is", file.display()))?;
        Ok(root.object_value().is_some_and(|top| top.get("hooks").is_some()))
    };
    let is_shared = || crate::git::is_committed(&file).ok_because("`init` then warns against committing the hook");
    Ok(match host.name {
        "claude" if is_shared() == Some(true) && !is_wired(&text_of(&file)?) => {
            (file.with_file_name("settings.local.json"), under)
        }
        "droid" if !file.exists() && has_hooks(&file.with_file_name("settings.json"))? => {
            (file.with_file_name("settings.json"), Some("hooks"))
        }
        "droid" if has_hooks(&file)? => (file, Some("hooks")),
        _ => (file, under),
    })
}

/// The other events are only for redaction.
fn is_needed(host: &Host, stage: Stage) -> bool {
    stage == Stage::BeforeTool || stage == Stage::SessionStart && host.shims == Shims::BySession
}

fn is_predecessor(command: &str) -> bool {
    let names_it = |word: &String| {
        ["looselips-guard", "looselips_guard", "looselips_guard.py"]
            .contains(&word.rsplit('/').next().unwrap_or_default())
    };
    shell_words::split(command)
        .ok_because("a command with an open quote runs nothing")
        .is_some_and(|words| words.iter().any(names_it))
}

fn users_file(host: &Host) -> anyhow::Result<PathBuf> {
    let moved = std::env::var_os(host.moved_by).filter(|folder| !folder.is_empty()).zip(host.user_file.split_once('/'));
    moved.map_or_else(
        || Ok(home::user_home()?.join(host.user_file)),
        |(folder, (_, below))| Ok(Path::new(&folder).join(below)),
    )
}

fn command(host: &Host) -> anyhow::Result<String> {
    Ok(shell_words::join([&*super::binary()?.to_string_lossy()].into_iter().chain(hook_args(host))))
}

/// DeepSeek Harness loads its bridge for hooks from this file.
fn patch_file(hooks: &Path) -> PathBuf {
    hooks.with_file_name("cordis.patch.yml")
}
