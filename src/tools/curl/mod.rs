//! What curl sends. The method proves nothing: `-X GET` sends a body, and `-G` moves one into the URL.

mod config;
mod form;
mod glob;
mod peers;
mod variables;

use std::ffi::OsString;

use bstr::ByteSlice;

use super::options::{CURL, Given};
use super::{ReadFile, by_role, file, file_name, streamed_file, web};
use crate::model::destination::{Destination, Url};
use crate::model::effect::{Input, Invocation, Outbound, Reading, Route, Source, Target};
use crate::model::finding::Position;
use crate::sys::context::Context;

pub fn sends(call: &Invocation, read: ReadFile) -> Vec<Outbound> {
    let mut settings = config::settings(call, read);
    if settings.options.iter().any(|given| ["help", "manual", "version"].contains(&given.name) && given.is_on) {
        return Vec::new();
    }
    let unread = (!settings.unread.is_empty()).then(|| Outbound {
        route: Route::Curl,
        targets: vec![Target::Known(Destination::unknown("wherever its config says"))],
        sources: std::mem::take(&mut settings.unread),
    });
    // curl 7 carries the options over a `--next` that has no URL before it.
    let mut has_url = false;
    let transfers = settings.options.split(|given| {
        has_url |= given.name == "url";
        given.name == "next" && std::mem::take(&mut has_url)
    });
    transfers.flat_map(|options| transfer(options, &call.context, read)).chain(unread).collect()
}

/// The number of the argument that ends in `name` and has curl upload that file.
pub fn upload_word(args: &[OsString], name: &[u8]) -> Option<usize> {
    let parsed = CURL.options.parse(args);
    let upload = parsed.options.iter().find(|given| given.name == "upload-file" && given.value == name)?;
    Some(upload.words.end - 1)
}

/// The options up to a `--next`. Data goes to every URL, but the first upload goes to the first URL, and so on.
fn transfer(options: &[Given], context: &Context, read: ReadFile) -> Vec<Outbound> {
    let last = |name: &str| options.iter().rfind(|given| given.name == name).filter(|given| given.is_on);
    let all = |name: &'static str| options.iter().filter(move |given| given.name == name).map(|given| &given.value[..]);
    let expand =
        |pattern: &[u8]| if last("globoff").is_some() { Some(vec![pattern.to_vec()]) } else { glob::expand(pattern) };
    let socket = last("unix-socket").or(last("abstract-unix-socket"));

    let mut uploads = all("upload-file");
    let (mut sends, mut all_targets) = (Vec::new(), Vec::new());
    for pattern in all("url") {
        let urls = expand(pattern).unwrap_or_else(|| vec![pattern.to_vec()]);
        let mut destinations: Vec<Destination> = match socket {
            Some(socket) => vec![Destination::local(socket.value.to_str_lossy())],
            None => urls.iter().flat_map(|url| peers::of(&url.to_str_lossy(), options, context)).collect(),
        };
        destinations.dedup();
        let text = pattern.to_str_lossy();
        let scheme = Some(Url::split(&text).scheme.as_bytes()).filter(|scheme| !scheme.is_empty());
        let scheme =
            scheme.or(last("proto-default").map(|given| &given.value[..])).unwrap_or_default().to_ascii_lowercase();
        if scheme == b"file" && !text.contains('{') {
            uploads.next();
            continue;
        }
        let mut sources: Vec<Source> = urls.iter().flat_map(|url| web::url("the URL", url)).collect();
        if let Some(upload) = uploads.next() {
            let Some(names) = expand(upload) else {
                return vec![outbound(
                    destinations,
                    vec![Source::gap("argument --upload-file", "its glob names too many files")],
                )];
            };
            // curl adds the file's name to a URL that ends in a folder.
            let names_file = Url::split(&text).path.rsplit('/').next().is_none_or(str::is_empty);
            sources.extend(names.iter().flat_map(|name| upload_sources(name, names_file)));
        } else if scheme == b"telnet" {
            sources.push(Source::Stream);
        }
        all_targets.extend(destinations.iter().cloned());
        sends.push(outbound(destinations, sources));
    }
    // `-G` puts the data in place of the query that `--url-query` has built.
    let has_data = options.iter().any(|given| given.name.starts_with("data") || given.name == "json");
    let is_sent = |given: &&Given| given.is_on && !(given.name == "url-query" && has_data && last("get").is_some());
    let sent = CURL.in_force(options).into_iter().filter(is_sent);
    let shared: Vec<Source> = sent.flat_map(|given| sources_of(given, read)).collect();
    match &mut sends[..] {
        [] => {}
        [only] => only.sources.extend(shared),
        _ => sends.push(outbound(all_targets, shared)),
    }
    sends
}

fn outbound(destinations: Vec<Destination>, sources: Vec<Source>) -> Outbound {
    Outbound { route: Route::Curl, targets: destinations.into_iter().map(Target::Known).collect(), sources }
}

fn upload_sources(name: &[u8], sends_name: bool) -> Vec<Source> {
    match name {
        b"" => Vec::new(),
        b"-" => vec![streamed_file(name)],
        // This is standard input too, read without blocking so that the two sides can talk.
        b"." => vec![Source::Stream],
        _ => [streamed_file(name)].into_iter().chain(sends_name.then(|| file_name(name))).collect(),
    }
}

fn sources_of(given: &Given, read: ReadFile) -> Vec<Source> {
    let (label, value) = (&given.label(), &given.value[..]);
    match (given.name, value) {
        ("data" | "data-ascii", [b'@', name @ ..]) => {
            vec![file(name), Source::Input(Input::named(name), Reading::LinesJoined)]
        }
        ("data-binary" | "json" | config::UNLISTED, [b'@', name @ ..]) => vec![file(name)],
        ("data" | "data-ascii" | "data-binary" | "data-raw" | "json" | config::UNLISTED, _)
        | ("url-query", [b'+', ..]) => web::body(label, value),
        ("data-urlencode" | "url-query", _) => match value.split_once_str("@").filter(|_| !value.contains(&b'=')) {
            Some((name, path)) => vec![Source::text(label, name), file(path)],
            None => vec![web::field(label, value)],
        },
        ("form", _) => form::sources(label, value),
        ("form-string", _) => vec![web::field(label, value)],
        ("header" | "proxy-header", [b'@', name @ ..]) => match super::read_settings(read, &Input::named(name)) {
            Ok(text) => {
                text.unwrap_or_default().lines().map(|line| web::header(&Input::named(name).label(), line)).collect()
            }
            Err(unread) => vec![unread],
        },
        ("header" | "proxy-header", _) => vec![web::header(label, value)],
        ("cookie", _) if value.contains(&b'=') => {
            vec![Source::Text { label: label.clone(), text: value.to_vec(), position: Position::SignIn }]
        }
        // Of a cookie jar, only what the site itself set goes back to it.
        _ => by_role(given).into_iter().collect(),
    }
}
