//! What a call of an MCP tool, or of a host's web tool, would send.

use std::path::{Path, PathBuf};

use serde_json::Value;

use super::tool_names::Name;
use crate::config::Config;
use crate::destination::{Destination, Reach};
use crate::effect::{Context, Input, Outbound, Reading, Route, Source, Target};
use crate::hosts::edits::{FileEdit, edits};
use crate::rules::mcp::{IN_PLACE, LOCAL_SERVERS, MESSAGES};
use crate::tools::web;

/// `full_name` has the server's name in it, as looselips-guard's `mcp_tools` expects.
pub fn of_mcp(
    full_name: &str,
    server: &str,
    tool: &str,
    input: &Value,
    config: Option<&Config>,
    context: &Context,
) -> Vec<Outbound> {
    let chosen = |settings: &crate::config::schema::Settings| {
        settings.mcp_tools.as_ref().map(|tools| tools.0.as_ref().is_some_and(|pattern| pattern.is_match(full_name)))
    };
    let (name, method) = (Name::of(tool), input["method"].as_str().unwrap_or_default().to_uppercase());
    let is_request = ["POST", "PUT", "PATCH"].contains(&&*method)
        || input["headers"].is_object()
        || input["options"]["method"].is_string();
    let requested = input["url"].as_str().filter(|_| is_request);
    let by_name = name.writes(input) || requested.is_some();
    let own = Destination { reach: Reach::Remote, host: "mcp".into(), path: server.into(), alias: None };
    if !config.map_or(by_name, |config| config.strictest(by_name, chosen)) {
        if name.has_any(&["search"]) && (name.is_search_engine() || Name::of(server).is_search_engine()) {
            return of_web_tool(input);
        }
        let address = |(key, text): (String, String)| match text.split_once("://") {
            Some((scheme, _))
                if !text.contains(' ') && !["http", "https", "ws", "wss", "ftp"].contains(&&*scheme.to_lowercase()) =>
            {
                vec![send(own.clone(), web::url("the address", text.as_bytes()))]
            }
            Some(_) if !text.contains(' ') => fetches(&text),
            _ if key.to_lowercase().contains("url") => fetches(&text),
            _ => Vec::new(),
        };
        return leaves(input).into_iter().flat_map(address).collect();
    }
    let (mut rest, mut sources) = (std::borrow::Cow::Borrowed(input), Vec::new());
    if let Some(headers) = input["headers"].as_object().filter(|_| requested.is_some()) {
        let header =
            |(name, value): (_, &Value)| format!("{name}: {}", value.as_str().map_or(value.to_string(), Into::into));
        sources.extend(headers.iter().map(|pair| web::header("argument headers", header(pair).as_bytes())));
        rest.to_mut()["headers"].take();
    }
    let leaves = leaves(&rest);
    let has_content = leaves.iter().any(|(key, text)| (key == "content" || key == "contents") && !text.is_empty());
    let call = Call { name, input, context, has_content };
    for (key, text) in leaves {
        sources.extend(paths_in(&text, context).into_iter().filter_map(|path| call.local_source(&key, path)));
        sources.push(Source::text(format!("argument {key}"), text));
    }
    let destination = match (input["owner"].as_str(), input["repo"].as_str()) {
        _ if let Some(url) = requested => Destination::of_url(url),
        _ if config.is_some_and(|config| config.trusts(&own)) => own,
        (Some(owner), Some(repo)) if server.to_lowercase().contains("github") => {
            Destination::host("github.com").with_path(&format!("{owner}/{repo}"))
        }
        _ if LOCAL_SERVERS.has(server)
            && ["path", "file_path", "relative_path"].iter().any(|key| input[key].is_string())
            && input["command"].is_null() =>
        {
            Destination { reach: Reach::Local, ..own }
        }
        _ => own,
    };
    vec![send(destination, sources)]
}

/// What a server that works on this machine's files is asked to write.
pub fn local_edits(server: &str, tool: &str, input: &Value) -> Vec<FileEdit> {
    if LOCAL_SERVERS.has(server) && Name::of(tool).has_any(&["write", "edit"]) { edits(input) } else { Vec::new() }
}

struct Call<'c> {
    name: Name,
    input: &'c Value,
    context: &'c Context,
    has_content: bool,
}

impl Call<'_> {
    /// The file or folder that an argument names, if the call may send it.
    fn local_source(&self, key: &str, path: PathBuf) -> Option<Source> {
        let Self { name, input, context, has_content } = self;
        let key_has = |words: &[&str]| words.iter().any(|word| key.to_lowercase().contains(word));
        let uploads = name.has_any(&["upload", "attach"]);
        // Beside a file's content or a repository, a path says where something is to go.
        let is_elsewhere =
            *has_content && !name.has(|word| MESSAGES.has(word)) && (path.is_relative() || key.contains("path"))
                || key == "path" && path.is_relative() && input.get("repo").is_some() && !uploads
                || input.get("repo_path").is_some()
                || ["new_path", "old_path", "relative_path"].contains(&key)
                || !uploads && name.has(|word| IN_PLACE.has(word)) && key_has(&["path", "source", "destination"]);
        let may_be_local =
            path.is_absolute() || key_has(&["file", "path", "attach", "source", "upload", "image", "dir", "folder"]);
        let found =
            (may_be_local && (key_has(&["attach"]) || !is_elsewhere)).then(|| context.path(&path).metadata())?.ok()?;
        let takes_folder = uploads && name.has_any(&["directory", "folder", "dir"])
            || (uploads || name.has_any(&["deploy"])) && key_has(&["dir"]);
        // The folder that an upload goes to may have the name of one that is here.
        let is_ours =
            !key_has(&["remote", "dest", "target", "parent"]) && context.path(&path).starts_with(&context.cwd);
        match found.is_dir() {
            true => (takes_folder && is_ours).then_some(Source::Tree(path)),
            false => found.is_file().then_some(Source::Input(Input::Path(path), Reading::RegularFile)),
        }
    }
}

/// The paths that a text may be: itself, or the items of a list.
fn paths_in(text: &str, context: &Context) -> Vec<PathBuf> {
    let listed = text.split(',').map(|item| item.trim_matches([' ', '"', '[', ']'])).filter(|item| *item != text);
    let path = |item: &str| match (item.strip_prefix("file://"), item.strip_prefix("~/").zip(context.var("HOME"))) {
        (Some(encoded), _) => percent_encoding::percent_decode_str(encoded).decode_utf8_lossy().into_owned().into(),
        (_, Some((below, home))) => Path::new(home).join(below),
        _ => item.into(),
    };
    [text].into_iter().chain(listed).filter(|item| !item.is_empty() && text.len() < 4096).map(path).collect()
}

fn send(destination: Destination, sources: Vec<Source>) -> Outbound {
    Outbound { route: Route::Mcp, targets: vec![Target::Known(destination)], sources }
}

/// A web tool sends the URLs that it is given, wherever they stand, and a search sends its words.
pub fn of_web_tool(input: &Value) -> Vec<Outbound> {
    let is_search = |key: &str| key == "q" || Name::of(key).has_any(&["query", "queries", "term", "keywords"]);
    let send = |(key, text): (String, String)| match &*key {
        key if is_search(key) && input.get("urls").is_none() => {
            vec![Outbound {
                route: Route::Fetch,
                targets: vec![Target::Known(Destination::unknown("a search engine"))],
                sources: vec![Source::text("the search", text)],
            }]
        }
        _ if key.to_lowercase().contains("url") => fetches(&text),
        _ => text
            .split_whitespace()
            .filter_map(|word| Some(&word[word.find("http://").or(word.find("https://"))?..]))
            .flat_map(fetches)
            .collect(),
    };
    leaves(input).into_iter().flat_map(send).collect()
}

fn fetches(url: &str) -> Vec<Outbound> {
    vec![Outbound {
        route: Route::Fetch,
        targets: vec![Target::Known(Destination::of_url(url))],
        sources: web::url("the URL", url.as_bytes()),
    }]
}

/// Every string and number, and every key that is not a plain field name, with the key that it stands under.
pub fn leaves(input: &Value) -> Vec<(String, String)> {
    let (mut leaves, mut todo) = (Vec::new(), vec![("input", input)]);
    while let Some((key, value)) = todo.pop() {
        match value {
            Value::String(text) => leaves.push((key.into(), text.clone())),
            Value::Number(number) => leaves.push((key.into(), number.to_string())),
            Value::Array(items) => todo.extend(items.iter().rev().map(|item| (key, item))),
            Value::Object(members) => {
                let is_plain = |name: &str| {
                    name.starts_with(char::is_lowercase)
                        && name.chars().all(|letter| letter.is_ascii_alphabetic() || letter == '_')
                };
                leaves.extend(members.keys().filter(|name| !is_plain(name)).map(|name| (key.into(), name.clone())));
                todo.extend(
                    members
                        .iter()
                        .rev()
                        .map(|(name, member)| (if is_plain(name) || name == "Url" { &**name } else { key }, member)),
                );
            }
            Value::Null | Value::Bool(_) => {}
        }
    }
    leaves
}
