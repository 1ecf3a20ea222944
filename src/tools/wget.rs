//! What wget sends. Its config files and `-e` set the same things as its options, and the last word counts.

use std::path::PathBuf;

use bstr::ByteSlice;

use super::options::{Given, Parsed, WGET};
use super::{ReadFile, by_role, of_unknown_options, read_settings, web};
use crate::bytes;
use crate::destination::Destination;
use crate::effect::{Input, Invocation, Outbound, Reading, Route, Source, Target, UNKNOWN};

pub fn sends(call: &Invocation, read: ReadFile) -> Vec<Outbound> {
    let mut parsed = WGET.options.parse(&call.args);
    if parsed.has_any(&["help", "version"]) {
        return Vec::new();
    }
    let mut sources: Vec<Source> = of_unknown_options(&parsed).collect();
    let mut lines = |input: &Input| {
        let text = read_settings(read, input).unwrap_or_else(|unread| {
            sources.push(unread);
            None
        });
        text.unwrap_or_default().lines().map(|line| line.trim().to_vec()).collect::<Vec<_>>()
    };
    let mut options: Vec<Given> = Vec::new();
    for file in config_files(call, &parsed) {
        options.extend(lines(&file).iter().filter_map(|line| command(line)));
    }
    for given in std::mem::take(&mut parsed.options) {
        options.extend(if given.name == "execute" { command(&given.value) } else { Some(given) });
    }
    parsed.options = options;
    let mut urls: Vec<Vec<u8>> = parsed.operands().map(<[u8]>::to_vec).collect();
    let mut targets = Vec::new();
    if let Some(list) = parsed.value("input-file") {
        if list.contains_str("://") {
            urls.push(list.to_vec());
            targets.push(Destination::unknown("the addresses in a remote list"));
        } else {
            urls.extend(lines(&Input::named(list)).into_iter().filter(|url| !url.is_empty()));
        }
        urls.extend(parsed.value("base").map(<[u8]>::to_vec));
    }
    let mut sends = Vec::new();
    for url in &urls {
        let destination = Destination::of_url(&url.to_str_lossy());
        sends.push(Outbound {
            route: Route::Curl,
            targets: vec![Target::Known(destination.clone())],
            sources: web::url("the URL", url),
        });
        targets.push(destination);
    }
    if !urls.is_empty() {
        sources.extend(shared_sources(&parsed));
    }
    match &mut sends[..] {
        [only] if targets.len() == 1 => only.sources.extend(sources),
        _ => sends.push(Outbound {
            route: Route::Curl,
            targets: targets.into_iter().map(Target::Known).collect(),
            sources,
        }),
    }
    sends
}

fn shared_sources(parsed: &Parsed) -> Vec<Source> {
    // An empty header clears those before it. Any other option replaces its earlier value, and a header replaces
    // whatever else gives one of its name.
    let is_header = |given: &&Given| given.name == "header";
    let headers = parsed.options.iter().rev().filter(is_header).take_while(|given| !given.value.is_empty());
    let mut names = std::collections::HashSet::new();
    let headers = headers.filter(|given| {
        let name = given.value.split_str(":").next().unwrap_or_default();
        name.contains(&UNKNOWN) || names.insert(name.to_ascii_lowercase())
    });
    let mut sources: Vec<Source> = headers.map(|given| web::header(&given.label(), &given.value)).collect();
    for given in WGET.options.options.iter().filter_map(|option| parsed.last(option.name)).filter(|given| given.is_on) {
        match given.name {
            "user-agent" | "referer" if names.contains(given.name.as_bytes()) => {}
            "post-data" | "body-data" => sources.extend(web::body(&given.label(), &given.value)),
            // wget needs to seek in a body, and `-` is an ordinary name to it.
            "post-file" | "body-file" => {
                sources.push(Source::Input(Input::Path(bytes::path(&given.value).into()), Reading::RegularFile))
            }
            _ => sources.extend(by_role(given)),
        }
    }
    sources
}

fn config_files(call: &Invocation, parsed: &Parsed) -> Vec<Input> {
    let variable = |name| call.context.var(name).map(PathBuf::from);
    match parsed.options.iter().find(|given| given.name == "config" || given.name == "no-config") {
        Some(given) if given.name == "config" => vec![Input::Path(bytes::path(&given.value).into())],
        Some(_) => Vec::new(),
        None => {
            let own = variable("WGETRC").or_else(|| Some(variable("HOME")?.join(".wgetrc")));
            [variable("SYSTEM_WGETRC").unwrap_or("/etc/wgetrc".into())]
                .into_iter()
                .chain(own)
                .map(Input::Usual)
                .collect()
        }
    }
}

/// A `name = value` line. Names ignore case, `-` and `_`.
fn command(line: &[u8]) -> Option<Given> {
    let (name, value) = line.split_once_str("=").filter(|_| !line.starts_with(b"#"))?;
    let letters = |name: &[u8]| {
        name.iter().filter(|byte| byte.is_ascii_alphanumeric()).map(u8::to_ascii_lowercase).collect::<Vec<_>>()
    };
    let name = match &letters(name)[..] {
        b"input" => b"inputfile".to_vec(),
        b"httppasswd" | b"ftppasswd" | b"passwd" => b"password".to_vec(),
        name => name.to_vec(),
    };
    let option = WGET.options.options.iter().find(|option| letters(option.name.as_bytes()) == name)?;
    Some(Given { name: option.name, role: option.role, value: value.trim().to_vec(), is_on: true, words: 0..0 })
}
