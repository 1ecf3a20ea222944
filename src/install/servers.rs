//! Puts `looselips mcp` in front of the MCP servers of the apps that have no hooks, and takes it away again.

use std::path::{Path, PathBuf};

use anyhow::Context;
use jsonc_parser::cst::CstObject;
use serde_json::{Map, Value, json};

use super::handlers::parse;
use super::journal::{Edit, Part};
use crate::config::edit::input;
use crate::sys::home;

pub struct App {
    pub name: &'static str,
    pub title: &'static str,
    /// Where its servers may be listed, from the home folder.
    files: &'static [&'static str],
}

pub const APPS: [App; 3] = [
    App {
        name: "claude-desktop",
        title: "Claude Desktop",
        files: &[
            "Library/Application Support/Claude/claude_desktop_config.json",
            ".config/Claude/claude_desktop_config.json",
        ],
    },
    App { name: "zed", title: "Zed", files: &[".config/zed/settings.json"] },
    App { name: "lm-studio", title: "LM Studio", files: &[".lmstudio/mcp.json", ".cache/lm-studio/mcp.json"] },
];

/// The keys under which the apps list their servers.
const LISTS: [&str; 2] = ["mcpServers", "context_servers"];
/// A header moves to a variable, since every user of the machine can read a command line.
const HEADER_VARIABLE: &str = "LOOSELIPS_HEADER_";

pub struct Server {
    pub name: String,
    pub state: State,
}

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum State {
    Wrapped,
    Unwrapped,
    /// And why not.
    CannotWrap(&'static str),
}

impl App {
    pub fn named(name: &str) -> Option<&'static Self> {
        APPS.iter().find(|app| app.name == name)
    }

    /// Those that are there.
    pub fn files(&self) -> anyhow::Result<Vec<PathBuf>> {
        let (home, mut files) = (home::user_home()?, Vec::new());
        for file in self.files.iter().map(|file| home.join(file)) {
            if file.try_exists().with_context(|| format!("cannot look for {}", file.display()))? {
                files.push(file);
            }
        }
        Ok(files)
    }
}

pub fn listed_in(file: &Path) -> anyhow::Result<Vec<Server>> {
    let read = || -> anyhow::Result<Vec<Server>> {
        let root = parse(&std::fs::read_to_string(file)?)?;
        let entries = entries(root.object_value()).into_iter();
        Ok(entries.map(|entry| Server { state: state_of(&entry.value), name: entry.name }).collect())
    };
    read().with_context(|| format!("cannot read {}", file.display()))
}

pub fn edit(file: &Path) -> anyhow::Result<Edit> {
    let binary = super::binary()?;
    Edit::of(file, Part::Servers, |text| wrapped(text.unwrap_or_default(), &binary.to_string_lossy()))
}

fn wrapped(text: &str, binary: &str) -> anyhow::Result<String> {
    let root = parse(text)?;
    for Entry { name, object, value } in entries(root.object_value()) {
        if state_of(&value) != State::Unwrapped {
            continue;
        }
        let mut args = vec![json!("mcp"), json!("--name"), json!(name)];
        if let Some(command) = value.get("command") {
            args.extend([json!("--"), command.clone()]);
            args.extend(value["args"].as_array().cloned().unwrap_or_default());
        } else {
            args.extend([json!("--url"), value["url"].clone()]);
            let mut env = value["env"].as_object().cloned().unwrap_or_default();
            for (number, (header, content)) in value["headers"].as_object().into_iter().flatten().enumerate() {
                args.extend([json!("--header-from"), json!(format!("{header}={HEADER_VARIABLE}{number}"))]);
                env.insert(format!("{HEADER_VARIABLE}{number}"), content.clone());
            }
            set(&object, "env", &env.into());
            remove(&object, &["url", "headers"]);
        }
        set(&object, "command", &json!(binary));
        set(&object, "args", &args.into());
    }
    Ok(root.to_string())
}

/// `text` with each server that `binary` stands in front of as it was, whatever else has changed since.
pub fn unwrapped(text: &str, binary: &Path) -> anyhow::Result<String> {
    let root = parse(text)?;
    for Entry { name, object, value } in entries(root.object_value()) {
        if value["command"].as_str().map(Path::new) != Some(binary) || value["args"][0] != "mcp" {
            continue;
        }
        let args = value["args"].as_array().map_or(&[][..], Vec::as_slice);
        match args.iter().position(|arg| arg == "--").map(|at| &args[at + 1..]) {
            Some([command, rest @ ..]) => {
                set(&object, "command", command);
                set(&object, "args", &rest.into());
            }
            _ => restore_remote(&object, args, &value).with_context(|| format!("cannot tell what {name} was"))?,
        }
    }
    Ok(root.to_string())
}

fn restore_remote(object: &CstObject, args: &[Value], entry: &Value) -> Option<()> {
    let values_of = |option: &'static str| args.windows(2).filter(move |pair| pair[0] == option).map(|pair| &pair[1]);
    let (mut env, mut headers) = (entry["env"].as_object().cloned().unwrap_or_default(), Map::new());
    for header in values_of("--header-from") {
        let (name, variable) = header.as_str()?.split_once('=')?;
        headers.insert(name.into(), env.shift_remove(variable)?);
    }
    for header in values_of("--header") {
        let (name, content) = header.as_str()?.split_once(':')?;
        headers.insert(name.into(), content.trim().into());
    }
    set(object, "url", values_of("--url").next()?);
    set(object, "headers", &headers.into());
    remove(object, &["command", "args", "env"]);
    if !env.is_empty() {
        set(object, "env", &env.into());
    }
    Some(())
}

fn state_of(entry: &Value) -> State {
    if let Some(command) = entry["command"].as_str() {
        if Path::new(command).ends_with("looselips") && entry["args"][0] == "mcp" {
            return State::Wrapped;
        }
        let has_list = entry["args"].is_null() || entry["args"].is_array();
        return if has_list { State::Unwrapped } else { State::CannotWrap("its arguments are not a list") };
    }
    if !entry["url"].is_string() || !entry["command"].is_null() {
        return State::CannotWrap("its entry has no plain command or URL");
    }
    let mut headers = entry["headers"].as_object().into_iter().flat_map(Map::keys);
    if !headers.any(|name| name.eq_ignore_ascii_case("authorization")) {
        return State::CannotWrap("it has no Authorization header, so the app may sign in to it by OAuth");
    }
    if entry.get("type").is_some() { State::CannotWrap("its entry fixes the transport") } else { State::Unwrapped }
}

struct Entry {
    name: String,
    object: CstObject,
    value: Value,
}

fn entries(top: Option<CstObject>) -> Vec<Entry> {
    let lists = LISTS.iter().filter_map(|key| top.as_ref()?.object_value(key));
    let mut entries = Vec::new();
    for list in lists {
        let Some(Value::Object(servers)) = list.to_serde_value() else { continue };
        for (name, value) in servers {
            entries.extend(list.object_value(&name).map(|object| Entry { name, object, value }));
        }
    }
    entries
}

fn set(object: &CstObject, key: &str, value: &Value) {
    if let Some(member) = object.get(key) {
        member.set_value(input(value));
    } else {
        object.append(key, input(value));
    }
}

fn remove(object: &CstObject, keys: &[&str]) {
    for member in keys.iter().filter_map(|key| object.get(key)) {
        member.remove();
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::config::schema;

    const BINARY: &str = "/opt/looselips";

    #[test]
    fn wrapping_twice_changes_nothing_and_unwrapping_gives_the_servers_back() {
        let servers = json!({ "context_servers": {
            "local": { "command": "npx", "args": ["-y", "--", "a"], "env": { "A": "1" } },
            "remote": { "url": "https://a.example/mcp", "headers": { "Authorization": "Bearer a" } },
        } });
        let once = wrapped(&format!("// mine\n{servers:#}"), BINARY).unwrap();
        assert!(once.starts_with("// mine\n") && once.matches(BINARY).count() == 2);
        assert_eq!(wrapped(&once, BINARY).unwrap(), once);
        assert_eq!(schema::parse::<Value>(&unwrapped(&once, BINARY.as_ref()).unwrap()).unwrap(), servers);
    }

    #[test]
    fn a_server_that_may_sign_in_by_oauth_or_is_an_extension_is_left_alone() {
        let text = r#"{ "mcpServers": { "a": { "url": "https://a.example" }, "b": { "settings": {} } } }"#;
        assert_eq!(wrapped(text, BINARY).unwrap(), text);
    }
}
