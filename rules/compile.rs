//! Turns the files in this folder into Rust statics. The schemas are in README.md.

use std::collections::BTreeMap;
use std::error::Error;
use std::fmt::Write;
use std::fs;

use serde::Deserialize;
use toml::Value;

use crate::gram;

type Result<T> = std::result::Result<T, Box<dyn Error>>;

/// One module a file. A string is a sorted word list, and an array of tables is a slice of structs.
pub fn compile_lists() -> Result<String> {
    let mut code = String::new();
    for (module, text) in toml_files("rules")? {
        let file: toml::Table = toml::from_str(&text).map_err(|e| format!("rules/{module}.toml: {e}"))?;
        writeln!(code, "pub mod {module} {{")?;
        for (key, value) in &file {
            let name = key.to_uppercase();
            match value {
                Value::String(words) => {
                    let mut words: Vec<_> = words.split_whitespace().collect();
                    words.sort_unstable();
                    writeln!(
                        code,
                        "pub static {name}: crate::model::rules::Words = crate::model::rules::Words(&{words:?});"
                    )?;
                }
                Value::Array(rows) if rows.iter().all(Value::is_table) => code += &records(key, rows)?,
                Value::Array(_) => writeln!(code, "pub static {name}: &[&str] = {};", literal(value))?,
                // A table holds examples, which only the tests read.
                _ => {}
            }
        }
        code += "}\n";
    }
    Ok(code)
}

fn records(key: &str, rows: &[Value]) -> Result<String> {
    let kind = key[..1].to_uppercase() + &key[1..];
    let mut fields = BTreeMap::new();
    for (field, value) in rows.iter().filter_map(Value::as_table).flatten() {
        let type_and_default = match value {
            _ if field == "stops" || field == "passes" => continue,
            Value::String(_) => ("&'static str", "\"\""),
            Value::Integer(_) => ("usize", "0"),
            Value::Boolean(_) => ("bool", "false"),
            _ => ("&'static [&'static str]", "&[]"),
        };
        fields.insert(field, type_and_default);
    }
    let mut code = format!("pub struct {kind} {{");
    for (field, (type_name, _)) in &fields {
        write!(code, "pub {field}: {type_name},")?;
    }
    write!(code, "}}\npub static {}S: &[{kind}] = &[", key.to_uppercase())?;
    for row in rows {
        write!(code, "{kind} {{")?;
        for (field, (_, default)) in &fields {
            write!(code, "{field}: {},", row.get(field).map_or(default.to_string(), literal))?;
        }
        code += "},";
    }
    Ok(code + "];\n")
}

fn literal(value: &Value) -> String {
    match value {
        Value::String(text) => format!("{text:?}"),
        Value::Array(items) => format!("&[{}]", items.iter().map(literal).collect::<Vec<_>>().join(",")),
        other => other.to_string(),
    }
}

fn toml_files(folder: &str) -> Result<BTreeMap<String, String>> {
    let mut files = BTreeMap::new();
    for entry in fs::read_dir(folder)? {
        let path = entry?.path();
        if let Some(stem) = path.file_name().and_then(|name| name.to_str()?.strip_suffix(".toml")) {
            files.insert(stem.to_string(), fs::read_to_string(&path)?);
        }
    }
    Ok(files)
}

#[derive(Deserialize, Default)]
#[serde(deny_unknown_fields, default)]
struct Issuer {
    hosts: Vec<String>,
    variables: Vec<String>,
    context: Vec<String>,
    alone: BTreeMap<String, String>,
    named: BTreeMap<String, String>,
}

enum Part {
    Literal(String),
    Run { alphabet: u128, min: usize, max: usize },
}

struct Trigger {
    text: String,
    check: String,
    /// What may come after a text that is shorter than the four bytes that are hashed.
    followed_by: u128,
}

impl Trigger {
    fn new(text: &str, check: &str) -> Self {
        Self { text: text.into(), check: check.into(), followed_by: u128::MAX }
    }
}

/// Text that sets off a check written in Rust, and the check.
const BUILT_IN_TRIGGERS: [(&str, &str); 7] = [
    ("private key", "PrivateKey"),
    ("private-lines", "PuttyKey"),
    ("\"kty\"", "WebKey"),
    ("eyJ", "Jwt"),
    ("://", "UrlPassword"),
    (" -u ", "UserOption"),
    ("--user ", "UserOption"),
];
const NAME_TRIGGERS: [&str; 9] = ["key", "token", "secret", "pass", "pwd", "_pw", "auth", "cred", "bearer"];

pub fn compile_credentials() -> Result<String> {
    let mut issuers = BTreeMap::new();
    for (file, text) in toml_files("rules/credentials")? {
        let listed: BTreeMap<String, Issuer> = toml::from_str(&text).map_err(|e| format!("{file}.toml: {e}"))?;
        for (name, issuer) in listed {
            if issuers.insert(name.clone(), issuer).is_some() {
                return Err(format!("issuer {name} is listed twice").into());
            }
        }
    }
    let mut triggers = Vec::new();
    triggers.extend(BUILT_IN_TRIGGERS.map(|(text, check)| Trigger::new(text, check)));
    triggers.extend(NAME_TRIGGERS.map(|text| Trigger::new(text, "Name")));
    let mut code = String::from("pub static ISSUERS: &[Issuer] = &[");
    for (index, (name, issuer)) in issuers.iter().enumerate() {
        let (alone, named) = (shapes(name, &issuer.alone)?, shapes(name, &issuer.named)?);
        if named.is_empty() != issuer.context.is_empty() {
            return Err(format!("{name}: `named` and `context` need each other").into());
        }
        for (number, (rule, parts)) in alone.iter().enumerate() {
            let (part, text) =
                anchor(parts).ok_or(format!("{rule} needs a prefix, or three fixed characters in a row"))?;
            let mut trigger =
                Trigger::new(text, &format!("Shape {{ issuer: {index}, shape: {number}, part: {part} }}"));
            if let Some(Part::Run { alphabet, min: 2.., .. }) = parts.get(part + 1) {
                trigger.followed_by = *alphabet;
            }
            triggers.push(trigger);
        }
        triggers.extend(issuer.context.iter().map(|word| Trigger::new(word, "Name")));
        let Issuer { hosts, variables, context, .. } = issuer;
        write!(code, "Issuer {{ name: {name:?}, hosts: &{hosts:?}, variables: &{variables:?}, context: &{context:?},")?;
        writeln!(code, "alone: &[{}], named: &[{}] }},", shapes_code(&alone), shapes_code(&named))?;
    }
    Ok(code + "];\n" + &prefilter(&triggers)?)
}

/// The bitmap that every position of the input is tested against, and what a set bit leads to.
fn prefilter(triggers: &[Trigger]) -> Result<String> {
    let mut code = String::from("static TRIGGERS: &[Trigger] = &[");
    let mut entries = Vec::new();
    for (index, Trigger { text, check, followed_by }) in triggers.iter().enumerate() {
        // Only every other position is tested, so the text is filed under two neighbouring ones.
        let bytes = text.as_bytes();
        let letters = |offset: isize| &bytes[offset.max(0) as usize..bytes.len().min((offset + 4) as usize)];
        let cost = |offset: isize| {
            commonness(letters(offset)) + 30 * (4 - letters(offset).len()) + 20 * usize::from(offset < 0)
        };
        let last = bytes.len() as isize - if bytes.len() > 3 { 4 } else { bytes.len() as isize + 1 };
        let first = (-1..=last).min_by_key(|offset| cost(*offset) + cost(offset + 1)).ok_or("an empty trigger")?;
        for offset in [first, first + 1] {
            let mut grams = vec![Vec::new()];
            for at in offset..offset + 4 {
                let fits = |byte: &u8| match usize::try_from(at).map(|at| bytes.get(at)) {
                    Ok(Some(fixed)) => byte == fixed,
                    Ok(None) => *followed_by == u128::MAX || *byte < 128 && followed_by >> byte & 1 == 1,
                    Err(_) => true,
                };
                grams = grams
                    .iter()
                    .flat_map(|gram| (0..=255).filter(fits).map(move |byte| [&gram[..], &[byte]].concat()))
                    .collect();
            }
            entries.extend(grams.iter().filter_map(|gram| Some((gram::slot(*gram.first_chunk()?), index, offset))));
        }
        writeln!(code, "Trigger {{ text: b{text:?}, check: Check::{check} }},")?;
    }
    entries.sort_unstable();
    entries.dedup();
    let mut bitmap = vec![0u64; gram::SLOTS / 64];
    for (slot, ..) in &entries {
        bitmap[slot / 64] |= 1 << (slot % 64);
    }
    let starts: Vec<_> =
        (0..=bitmap.len()).map(|word| entries.partition_point(|(slot, ..)| slot / 64 < word)).collect();
    writeln!(code, "];\nstatic BITMAP: [u64; {}] = {bitmap:?};", bitmap.len())?;
    writeln!(code, "static FIRST_ENTRY: [u16; {}] = {starts:?};", starts.len())?;
    writeln!(code, "static ENTRIES: &[(u32, u16, i8)] = &{entries:?};")?;
    Ok(code)
}

fn commonness(bytes: &[u8]) -> usize {
    let rarest_first = b"zqjxkwvybghfmpu_dlcsnirotae";
    bytes.iter().map(|byte| rarest_first.iter().position(|b| *b == byte.to_ascii_lowercase()).unwrap_or(4)).sum()
}

fn anchor(parts: &[Part]) -> Option<(usize, &str)> {
    parts.iter().enumerate().find_map(|(index, part)| match part {
        Part::Literal(text) if text.len() >= 3 || index == 0 && text.len() == 2 => Some((index, text.as_str())),
        _ => None,
    })
}

fn shapes(issuer: &str, templates: &BTreeMap<String, String>) -> Result<Vec<(String, Vec<Part>)>> {
    let mut shapes = Vec::new();
    for (name, template) in templates {
        for spelling in alternatives(&template.replace("{uuid}", "{hex:8}-{hex:4}-{hex:4}-{hex:4}-{hex:12}")) {
            let parts = parts(&spelling).ok_or(format!("{issuer}.{name}: cannot read {template:?}"))?;
            shapes.push((format!("{issuer}-{name}"), parts));
        }
    }
    Ok(shapes)
}

fn alternatives(template: &str) -> Vec<String> {
    let Some((before, (choices, after))) =
        template.split_once('(').and_then(|(before, rest)| Some((before, rest.split_once(')')?)))
    else {
        return vec![template.to_string()];
    };
    choices.split('|').flat_map(|choice| alternatives(&format!("{before}{choice}{after}"))).collect()
}

fn parts(mut template: &str) -> Option<Vec<Part>> {
    let mut parts = Vec::new();
    while !template.is_empty() {
        let Some(inside) = template.strip_prefix('{') else {
            let (text, rest) = template.split_at(template.find('{').unwrap_or(template.len()));
            parts.push(Part::Literal(text.into()));
            template = rest;
            continue;
        };
        let (run, rest) = inside.split_once('}')?;
        let (class, length) = run.rsplit_once(':')?;
        let (min, max) = length.split_once('-').unwrap_or((length, length));
        parts.push(Part::Run { alphabet: alphabet(class)?, min: min.parse().ok()?, max: max.parse().ok()? });
        template = rest;
    }
    Some(parts)
}

fn alphabet(class: &str) -> Option<u128> {
    let (name, extra) = class.split_once('+').unwrap_or((class, ""));
    let holds: fn(u8) -> bool = match name {
        "none" => |_| false,
        "digit" => |b| b.is_ascii_digit(),
        "hex" => |b| b.is_ascii_hexdigit(),
        "base32" => |b| b.is_ascii_uppercase() || (b'2'..=b'7').contains(&b),
        "alnum" => |b| b.is_ascii_alphanumeric(),
        "word" => |b| b.is_ascii_alphanumeric() || b == b'_',
        "url" => |b| b.is_ascii_alphanumeric() || b"_-".contains(&b),
        "base64" => |b| b.is_ascii_alphanumeric() || b"+/=".contains(&b),
        "visible" => |b| b.is_ascii_graphic(),
        _ => return None,
    };
    Some((0..128).filter(|byte| holds(*byte) || extra.as_bytes().contains(byte)).map(|byte| 1 << byte).sum())
}

fn shapes_code(shapes: &[(String, Vec<Part>)]) -> String {
    let part_code = |part: &Part| match part {
        Part::Literal(text) => format!("Part::Literal(b{text:?})"),
        Part::Run { alphabet, min, max } => format!("Part::Run {{ alphabet: {alphabet}, min: {min}, max: {max} }}"),
    };
    let shape_code = |(rule, parts): &(String, Vec<Part>)| {
        format!("Shape {{ rule: {rule:?}, parts: &[{}] }}", parts.iter().map(part_code).collect::<Vec<_>>().join(","))
    };
    shapes.iter().map(shape_code).collect::<Vec<_>>().join(",")
}
