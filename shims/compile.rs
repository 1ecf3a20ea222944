//! Turns the tables in this folder into Rust statics, for `src/tools/options.rs`.

use std::collections::BTreeMap;
use std::error::Error;
use std::fmt::Write;

use serde::Deserialize;

use crate::rules::toml_files;

#[path = "compile_uploads.rs"]
mod uploads;

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
struct ToolFile {
    names: Vec<String>,
    /// A tool that names its route here needs no module of its own.
    route: Option<Route>,
    #[serde(default)]
    canary: String,
    #[serde(default)]
    variables: String,
    /// What the `uploads` of all its commands have in common.
    #[serde(default)]
    uploads: toml::Table,
    #[serde(default)]
    grammar: Grammar,
    #[serde(default)]
    silent: String,
    #[serde(default)]
    spawning: String,
    #[serde(default)]
    replaced: String,
    options: Options,
    #[serde(default)]
    commands: BTreeMap<String, Options>,
}

#[derive(Deserialize, Debug)]
#[serde(rename_all = "kebab-case")]
enum Route {
    Publish,
    Upload,
}

/// It prints as the `Sends` of `src/tools/by_table`, which says what the fields mean.
#[derive(Deserialize, Default, Debug)]
#[serde(deny_unknown_fields, default)]
struct Sends {
    to: String,
    unless: String,
}

/// It prints as the parser's own `Grammar`.
#[derive(Deserialize, Default, Debug, Clone, Copy)]
#[serde(deny_unknown_fields, default)]
struct Grammar {
    abbreviations: bool,
    any_case: bool,
    negations: bool,
    stops_at_operand: bool,
}

/// Options by role. Each is `long`, `long,s` or `-s`.
#[derive(Deserialize, Default)]
#[serde(deny_unknown_fields, default)]
struct Options {
    grammar: Grammar,
    sends: Sends,
    uploads: Option<toml::Table>,
    /// Another command, whose options this one has too.
    like: Option<String>,
    flag: String,
    optional: String,
    local: String,
    text: String,
    auth: String,
    file: String,
    special: String,
}

pub fn compile() -> Result<String, Box<dyn Error>> {
    let mut code = String::new();
    let mut by_table = Vec::new();
    for (tool, text) in toml_files("shims")? {
        let file: ToolFile = toml::from_str(&text).map_err(|e| format!("shims/{tool}.toml: {e}"))?;
        let route = match &file.route {
            Some(route) => {
                by_table.push(format!("&{}", tool.to_uppercase()));
                format!("Some(Route::{route:?})")
            }
            None => "None".into(),
        };
        // Every tool but git hands its root options down to its commands.
        let inherited = (tool != "git").then_some(&file.options);
        let mut commands = String::new();
        for (name, options) in &file.commands {
            let at = |error| format!("shims/{tool}.toml, {name}: {error}");
            let like = match &options.like {
                Some(other) => Some(file.commands.get(other).ok_or(at(format!("there is no command {other}")))?),
                None => None,
            };
            let uploads = uploads::compile(&file.uploads, options.uploads.as_ref()).map_err(|e| at(e.to_string()))?;
            let table = table(options.grammar, options, like.into_iter().chain(inherited), &uploads);
            for name in name.split(", ") {
                write!(commands, "({name:?}, {table}),")?;
            }
        }
        writeln!(
            code,
            "pub static {}: ToolTable = ToolTable {{ names: &{:?}, route: {route}, canary: {:?}, variables: {:?}, silent: &{:?}, spawning: &{:?}, replaced: &{:?}, options: {}, commands: &[{commands}] }};",
            tool.to_uppercase(),
            file.names,
            file.canary,
            file.variables,
            sorted_words(&file.silent),
            sorted_words(&file.spawning),
            sorted_words(&file.replaced),
            table(file.grammar, &file.options, None, "None"),
        )?;
    }
    writeln!(code, "pub static BY_TABLE: &[&ToolTable] = &[{}];", by_table.join(","))?;
    Ok(code)
}

fn sorted_words(text: &str) -> Vec<&str> {
    let mut words: Vec<_> = text.split_whitespace().collect();
    words.sort_unstable();
    words
}

fn table<'o>(
    grammar: Grammar,
    own: &'o Options,
    inherited: impl IntoIterator<Item = &'o Options>,
    uploads: &str,
) -> String {
    let mut rows = Vec::new();
    for options in std::iter::once(own).chain(inherited) {
        let Options { flag, optional, local, text, auth, file, special, .. } = options;
        let roles = [
            ("Flag", flag),
            ("Optional", optional),
            ("Local", local),
            ("Text", text),
            ("Auth", auth),
            ("File", file),
            ("Special", special),
        ];
        for (role, list) in roles {
            for option in list.split_whitespace() {
                let (name, short) = match option.split_once(',') {
                    Some((long, short)) => (long, short),
                    None => (option, option.strip_prefix('-').unwrap_or_default()),
                };
                let short = short.bytes().next();
                rows.push(format!("Opt {{ name: {name:?}, short: {short:?}, role: Role::{role} }}"));
            }
        }
    }
    format!(
        "Table {{ grammar: {grammar:?}, sends: {:?}, uploads: {uploads}, options: &[{}] }}",
        own.sends,
        rows.join(",")
    )
}
