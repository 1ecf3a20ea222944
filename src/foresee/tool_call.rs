//! What a call of an MCP tool, or of a host's web tool, would send.

use serde_json::Value;

use crate::config::Config;
use crate::destination::{Destination, Reach};
use crate::effect::{Context, Input, Outbound, Reading, Route, Source, Target};
use crate::rules::mcp::{ENGINES, IN_PLACE, NOUNS, READS, WRITES, WRITES_IF_FIRST};
use crate::scan::names;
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
    let lower = tool.to_ascii_lowercase();
    let words: Vec<&[u8]> = names::words(tool.as_bytes()).map(|word| &lower.as_bytes()[word]).collect();
    let method = input["method"].as_str().unwrap_or_default().to_uppercase();
    let posted_to = input["url"].as_str().filter(|_| ["POST", "PUT", "PATCH"].contains(&&*method));
    // In `frobnicate_list`, what looks like the verb may be the object of one that is not known.
    let is_given_text = ["body", "comment", "message", "content", "text"].iter().any(|key| input[key].is_string());
    let may_be_object = words.iter().position(|word| READS.has(word)).is_some_and(|at| at > 0 && at + 1 == words.len());
    let by_name = writes(&words)
        || posted_to.is_some()
        || is_given_text && may_be_object && !words.last().is_some_and(|last| matches!(*last, b"search" | b"log"));
    if !config.map_or(by_name, |config| config.strictest(by_name, chosen)) {
        let is_engine = |name: &str| names::words(name.as_bytes()).any(|word| ENGINES.has(name[word].to_lowercase()));
        if words.contains(&&b"search"[..]) && (is_engine(server) || is_engine(tool)) {
            return of_web_tool(input);
        }
        let is_address = |(key, text): &(String, String)| {
            key.to_lowercase().contains("url") || text.contains("://") && !text.contains(' ')
        };
        return leaves(input).into_iter().filter(is_address).flat_map(|(_, text)| fetches(&text)).collect();
    }
    let has_own_content = ["content", "contents", "files"].iter().any(|key| input.get(key).is_some());
    let uploads = words.iter().any(|word| matches!(*word, b"upload" | b"attach"));
    let uploads_folder = uploads && words.iter().any(|word| matches!(*word, b"directory" | b"folder" | b"dir"));
    let publishes = uploads || words.contains(&&b"deploy"[..]);
    let only_names_files = !uploads && words.iter().any(|word| IN_PLACE.has(word));
    let mut sources = Vec::new();
    for (key, text) in leaves(input) {
        let path = text.strip_prefix("file://").unwrap_or(&text);
        let path = path
            .strip_prefix("~/")
            .and_then(|below| Some(std::path::Path::new(context.var("HOME")?).join(below)))
            .unwrap_or(path.into());
        let key_has = |words: &[&str]| words.iter().any(|word| key.to_lowercase().contains(word));
        // Beside the content or a repository, a path says where something is to go.
        let is_elsewhere = has_own_content && (path.is_relative() || key.contains("path"))
            || key == "path" && path.is_relative() && input.get("repo").is_some() && !uploads
            || only_names_files && ["path", "relative_path", "source", "destination"].contains(&&*key);
        let may_be_local =
            path.is_absolute() || key_has(&["file", "path", "attach", "source", "upload", "image", "dir", "folder"]);
        if may_be_local && !is_elsewhere && (1..4096).contains(&text.len()) {
            match context.path(&path).metadata() {
                Ok(found) if found.is_file() => sources.push(Source::Input(Input::Path(path), Reading::RegularFile)),
                Ok(found)
                    if found.is_dir()
                        && (uploads_folder || publishes && key_has(&["dir"]))
                        && is_local_folder(&key, &path, context) =>
                {
                    sources.push(Source::Tree(path))
                }
                _ => {}
            }
        }
        sources.push(Source::text(format!("argument {key}"), text));
    }
    let destination = match (input["owner"].as_str(), input["repo"].as_str()) {
        _ if let Some(url) = posted_to => Destination::of_url(url),
        (Some(owner), Some(repo)) if server.to_lowercase().contains("github") => {
            Destination::host("github.com").with_path(&format!("{owner}/{repo}"))
        }
        _ => Destination { reach: Reach::Remote, host: "mcp".into(), path: server.into(), alias: None },
    };
    vec![Outbound { route: Route::Mcp, targets: vec![Target::Known(destination)], sources }]
}

/// A web tool sends the URLs that it is given, wherever they stand, and a search sends its words.
pub fn of_web_tool(input: &Value) -> Vec<Outbound> {
    let send = |(key, text): (String, String)| match &*key {
        "query" | "queries" | "q" if input.get("urls").is_none() => {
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

/// The folder that an upload goes to may have the name of one that is here.
fn is_local_folder(key: &str, path: &std::path::Path, context: &Context) -> bool {
    let is_target = ["remote", "dest", "target", "parent"].iter().any(|word| key.to_lowercase().contains(word));
    !is_target && context.path(path).starts_with(&context.cwd)
}

fn fetches(url: &str) -> Vec<Outbound> {
    vec![Outbound {
        route: Route::Fetch,
        targets: vec![Target::Known(Destination::of_url(url))],
        sources: web::url("the URL", url.as_bytes()),
    }]
}

/// The first verb decides, unless it may be a noun before a last verb that reads, or another verb is joined to it.
fn writes(words: &[&[u8]]) -> bool {
    if let [first, rest @ ..] = words
        && WRITES_IF_FIRST.has(first)
        && !rest.is_empty()
    {
        return !rest.iter().any(|word| READS.has(word) || *word == b"id");
    }
    if matches!(words, [b"list", .., b"create" | b"add" | b"update" | b"delete"]) {
        return true;
    }
    let also_writes = words.windows(2).any(|pair| matches!(pair[0], b"and" | b"or" | b"then") && !READS.has(pair[1]));
    match words.iter().find(|word| READS.has(word) || WRITES.has(word)) {
        Some(verb) if NOUNS.has(verb) => {
            !words.last().is_some_and(|last| matches!(*last, b"get" | b"list" | b"read" | b"search"))
                || *verb == b"run"
                || words.contains(&&b"to"[..])
        }
        // In `status_update`, what looked like the verb is its object.
        Some(verb) => {
            WRITES.has(verb)
                || also_writes
                || !matches!(*verb, b"get" | b"list" | b"read" | b"search" | b"fetch" | b"find")
                    && words.iter().any(|word| WRITES.has(word) && !NOUNS.has(word))
        }
        None => true,
    }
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
