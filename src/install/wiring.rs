//! The edits that make a host call our hook and find our shims.

use std::path::{Path, PathBuf};

use anyhow::{Context, ensure};
use jsonc_parser::cst::{CstArray, CstObject, CstRootNode};
use serde_json::{Value, json};

use super::journal::{Edit, Part};
use crate::config::edit::input;
use crate::config::schema::SYNTAX;
use crate::home;
use crate::hosts::{Host, Shims, Stage, Wiring};

const LOGIN_LINE: &str = r#"[ ! -r "$HOME/.looselips/login.sh" ] || . "$HOME/.looselips/login.sh""#;

/// The hook's arguments. With `--shimmed` it knows that `init` has also seen to PATH.
pub fn hook_args(host: &Host) -> Vec<&'static str> {
    let is_shimmed = matches!(host.shims, Shims::BySession | Shims::ByProfile | Shims::ByRewriting);
    ["hook", "--host", host.name].into_iter().chain(is_shimmed.then_some("--shimmed")).collect()
}

/// The files in which the host may have our hook: the project's, then the user's.
pub fn files(host: &Host, project: &Path) -> Vec<PathBuf> {
    let own = host.project_file.map(|file| project.join(file));
    let users = home::user_home().ok().filter(|_| !host.user_file.is_empty()).map(|home| home.join(host.user_file));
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
    let Ok(json) = crate::config::schema::parse::<Value>(text) else {
        return Vec::from_iter(is_wired(text).then(|| text.into()));
    };
    let events = [&json, &json["hooks"], &json["looselips"]].into_iter().filter_map(Value::as_object).flatten();
    let entries = events
        .flat_map(|(event, list)| list.as_array().into_iter().flatten().map(move |entry| format!("{event} {entry}")));
    entries.filter(|entry| is_wired(entry)).collect()
}

/// Without a project, the user's own file is wired, for all projects.
pub fn edits(host: &Host, project: Option<&Path>, redacts: bool) -> anyhow::Result<Vec<Edit>> {
    let (home, binary) = (home::user_home()?, super::binary()?);
    let file = project.zip(host.project_file).map_or(home.join(host.user_file), |(project, file)| project.join(file));
    let command = shell_words::join([&*binary.to_string_lossy()].into_iter().chain(hook_args(host)));
    let with_command = |template: &str| template.replace("\"CMD\"", &json!(command).to_string());
    let mut edits = match host.wiring {
        Wiring::None => Vec::new(),
        Wiring::Yaml { item } => {
            vec![Edit::of(&file, Part::Lines, |text| with_yaml_item(text.unwrap_or_default(), &with_command(item)))?]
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
            let (file, under) = best_file(host, file.clone(), under);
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
                    let is_wanted = redacts
                        || *stage == Stage::BeforeTool
                        || *stage == Stage::SessionStart && host.shims == Shims::BySession;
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
                        remove_handlers(list, &is_wired);
                        list.append(input(&entry));
                    }
                }
                each_list(&top, &|list| remove_handlers(list, &is_predecessor));
                Ok(root.to_string())
            };
            let mut edits = vec![Edit::of(&file, Part::Hooks, add)?];
            let others = [
                file.with_file_name("looselips-guard.json"),
                file.with_file_name("settings.json"),
                file.with_file_name("settings.local.json"),
            ];
            for other in others.iter().filter(|other| {
                **other != file && std::fs::read_to_string(other).is_ok_and(|text| text.contains("looselips-guard"))
            }) {
                edits.push(Edit::of(other, Part::Hooks, |text| without(text.unwrap_or_default(), &is_predecessor))?);
            }
            edits
        }
    };
    if host.name == "deepseek" {
        let bridge = "id: looselips, name: '@deepseek-ai/dsh-hooks-claude-code'";
        edits.push(Edit::appending(
            &file.with_file_name("cordis.patch.yml"),
            &format!("- insert: [{{{bridge}, config: {{configPath: {}}}}}]", json!(file)),
        )?);
    }
    if matches!(host.shims, Shims::ByProfile | Shims::PerhapsByProfile) {
        let zsh =
            std::env::var_os("SHELL").filter(|shell| Path::new(shell).ends_with("zsh")).map(|_| home.join(".zlogin"));
        for profile in [super::login_profile(&home)].into_iter().chain(zsh) {
            edits.push(Edit::appending(&profile, LOGIN_LINE)?);
        }
    }
    Ok(edits)
}

/// `text` without our hooks, for a file that has changed since they were added.
pub fn without_ours(text: &str) -> anyhow::Result<String> {
    without(text, &is_wired)
}

/// The hook names a path on this machine, so it stays out of a file that the team shares. Droid reads hooks from its
/// settings only while it has no hooks file, so making one would switch those off.
fn best_file(host: &Host, file: PathBuf, under: Option<&'static str>) -> (PathBuf, Option<&'static str>) {
    let has_hooks = |file: &Path| {
        std::fs::read_to_string(file).is_ok_and(|text| {
            parse(&text).is_ok_and(|root| root.object_value().is_some_and(|top| top.get("hooks").is_some()))
        })
    };
    match host.name {
        "claude"
            if crate::git::is_committed(&file).unwrap_or(false)
                && !std::fs::read_to_string(&file).is_ok_and(|text| text.contains("looselips")) =>
        {
            (file.with_file_name("settings.local.json"), under)
        }
        "droid" if !file.exists() && has_hooks(&file.with_file_name("settings.json")) => {
            (file.with_file_name("settings.json"), Some("hooks"))
        }
        "droid" if has_hooks(&file) => (file, Some("hooks")),
        _ => (file, under),
    }
}

fn parse(text: &str) -> anyhow::Result<CstRootNode> {
    CstRootNode::parse(text, &SYNTAX).context("it does not parse")
}

fn without(text: &str, is_it: &dyn Fn(&str) -> bool) -> anyhow::Result<String> {
    let root = parse(text)?;
    root.object_value().into_iter().for_each(|top| each_list(&top, &|list| remove_handlers(list, is_it)));
    Ok(root.to_string())
}

/// Visits the lists of hooks, at the top or one object down, and drops those that the visit empties.
fn each_list(top: &CstObject, visit: &dyn Fn(&CstArray)) {
    for property in [top.clone()]
        .into_iter()
        .chain(["hooks", "looselips"].iter().filter_map(|key| top.object_value(key)))
        .flat_map(|object| object.properties())
    {
        if let Some(list) = property.array_value().filter(|list| !list.elements().is_empty()) {
            visit(&list);
            if list.elements().is_empty() {
                property.remove();
            }
        }
    }
}

/// A group may hold other people's handlers beside the one that goes.
fn remove_handlers(list: &CstArray, is_it: &dyn Fn(&str) -> bool) {
    for entry in list.elements() {
        let group =
            entry.as_object().and_then(|entry| entry.array_value("hooks")).filter(|group| !group.elements().is_empty());
        group.iter().for_each(|group| remove_handlers(group, is_it));
        let runs_it = entry
            .to_serde_value()
            .is_some_and(|handler| ["command", "bash"].iter().any(|key| handler[key].as_str().is_some_and(is_it)));
        if runs_it || group.is_some_and(|group| group.elements().is_empty()) {
            entry.remove();
        }
    }
}

fn is_predecessor(command: &str) -> bool {
    let names_it = |word: &String| {
        ["looselips-guard", "looselips_guard", "looselips_guard.py"]
            .contains(&word.rsplit('/').next().unwrap_or_default())
    };
    shell_words::split(command).is_ok_and(|words| words.iter().any(names_it))
}

/// Edits the lines, since no YAML library keeps comments, and then checks the result by parsing it.
fn with_yaml_item(text: &str, item: &str) -> anyhow::Result<String> {
    let hooks_of = |text: &str| {
        serde_saphyr::from_str::<Option<Value>>(text)
            .map(|config| config.unwrap_or_default()["hooks"]["pre_tool_call"].to_string())
    };
    hooks_of(text).context("it does not parse")?;
    if text.contains(item) {
        return Ok(text.into());
    }
    let mut lines: Vec<String> = text.lines().map(String::from).collect();
    let indent = |line: &str| line.len() - line.trim_start().len();
    let is_content = |line: &&String| !line.trim().is_empty() && !line.trim_start().starts_with('#');
    if let Some(old) = lines
        .iter()
        .position(|line| line.contains("looselips") && line.contains("command") && !line.trim_start().starts_with('#'))
    {
        let start = lines[..=old].iter().rposition(|line| line.trim_start().starts_with("- ")).unwrap_or(old);
        let length = 1 + lines[start + 1..].iter().take_while(|line| indent(line) > indent(&lines[start])).count();
        lines.drain(start..start + length);
    }
    let (mut at, mut depth) = (0, 0);
    for key in ["hooks:", "pre_tool_call:"] {
        let mut within = lines
            .iter()
            .enumerate()
            .skip(at)
            .filter(|(_, line)| is_content(line))
            .take_while(|(_, line)| indent(line) >= depth);
        let found = within
            .find(|(_, line)| indent(line) == depth && line.trim_start().starts_with(key))
            .map(|(number, _)| number);
        let number = found.unwrap_or(if depth == 0 { lines.len() } else { at });
        match found {
            Some(_) => {
                lines[number] = [" {}", " []", " null"]
                    .iter()
                    .fold(lines[number].clone(), |line, empty| line.replacen(&format!("{key}{empty}"), key, 1))
            }
            None => lines.insert(number, format!("{}{key}", " ".repeat(depth))),
        }
        at = number + 1;
        let child = lines[at..]
            .iter()
            .find(is_content)
            .filter(|line| indent(line) > depth || indent(line) == depth && line.trim_start().starts_with("- "));
        depth = child.map_or(depth + 2, |line| indent(line));
    }
    lines.insert(at, format!("{}- {item}", " ".repeat(depth)));
    let edited = lines.join("\n") + "\n";
    ensure!(
        hooks_of(&edited).is_ok_and(|hooks| is_wired(&hooks)),
        "its hooks are written in a way that cannot be edited safely; add this to hooks.pre_tool_call: {item}"
    );
    Ok(edited)
}
