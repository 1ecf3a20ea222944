//! Turns `credentials/` into Rust statics: the issuers, their formats, and the prefilter that finds those quickly.

use std::collections::BTreeMap;
use std::fmt::Write;

use serde::Deserialize;

use crate::gram;
use crate::rules::{Result, toml_files};

#[derive(Deserialize, Default)]
#[serde(deny_unknown_fields, default)]
pub struct Issuer {
    hosts: Vec<String>,
    variables: Vec<String>,
    context: Vec<String>,
    alone: BTreeMap<String, String>,
    named: BTreeMap<String, String>,
}

struct Shape {
    rule: String,
    parts: Vec<Part>,
}

enum Part {
    Literal(String),
    Run { alphabet: u128, min: usize, max: usize },
}

struct Trigger {
    text: String,
    check: String,
    /// What may come after a text that is shorter than the four bytes that are hashed.
    followed_by: Option<u128>,
}

impl Trigger {
    fn new(text: &str, check: &str) -> Self {
        Self { text: text.into(), check: check.into(), followed_by: None }
    }

    /// Where in the text the four hashed bytes start. Only every other position of the input is tested, so a trigger
    /// is filed under two neighbouring offsets: those whose bytes are rarest. -1 takes in the byte before the text.
    fn offsets(&self) -> Result<[isize; 2]> {
        let bytes = self.text.as_bytes();
        let cost = |offset: isize| {
            let fixed = &bytes[offset.max(0) as usize..bytes.len().min((offset + 4) as usize)];
            let unknown_bytes = 4 - fixed.len();
            commonness(fixed) + 30 * unknown_bytes + 20 * usize::from(offset < 0)
        };
        let last = (bytes.len() as isize - 4).max(-1);
        let first = (-1..=last).min_by_key(|offset| cost(*offset) + cost(offset + 1)).ok_or("an empty trigger")?;
        Ok([first, first + 1])
    }

    /// Every four bytes that the input may have at `offset` from the start of the text.
    fn grams(&self, offset: isize) -> Vec<[u8; 4]> {
        let mut grams = vec![[0; 4]];
        for place in 0..4 {
            let mut longer = Vec::new();
            for byte in (0..=255).filter(|byte| self.allows(*byte, offset + place as isize)) {
                for mut gram in grams.iter().copied() {
                    gram[place] = byte;
                    longer.push(gram);
                }
            }
            grams = longer;
        }
        grams
    }

    fn allows(&self, byte: u8, at: isize) -> bool {
        if at < 0 {
            return true;
        }
        match self.text.as_bytes().get(at as usize) {
            Some(fixed) => byte == *fixed,
            None => self.followed_by.is_none_or(|alphabet| byte < 128 && alphabet >> byte & 1 == 1),
        }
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
const NAME_TRIGGERS: [&str; 13] =
    ["key", "token", "secret", "pass", "pwd", "_pw", "auth", "cred", "bearer", "_api", "salt", "psk", "pepper"];
const COOKIE_TRIGGERS: [(&str, &str); 5] = [
    ("cookie", "CookieHeader"),
    (" -b ", "CookieHeader"),
    ("httponly", "CookieRecord"),
    // In a jar, a path follows TRUE or FALSE. Those words themselves are far too common.
    ("ue\t/", "CookieJar"),
    ("se\t/", "CookieJar"),
];

/// The part of `positions.toml` that sets off checks.
#[derive(Deserialize)]
struct Positions {
    call: Vec<Callees>,
    command: Vec<Callees>,
}

#[derive(Deserialize)]
struct Callees {
    names: Vec<String>,
}

fn position_triggers() -> Result<Vec<Trigger>> {
    let positions: Positions = toml::from_str(&std::fs::read_to_string("rules/positions.toml")?)?;
    let mut triggers = Vec::from(COOKIE_TRIGGERS.map(|(text, check)| Trigger::new(text, check)));
    for (index, call) in positions.call.iter().enumerate() {
        triggers.extend(call.names.iter().map(|name| Trigger::new(&format!("{name}("), &format!("Call({index})"))));
    }
    for (index, command) in positions.command.iter().enumerate() {
        let check = format!("Command({index})");
        triggers.extend(command.names.iter().map(|name| Trigger::new(&format!("{name} "), &check)));
    }
    Ok(triggers)
}
const KEY_TRIGGERS: [(&str, &str); 2] = [("</Modulus>", "XmlKey"), ("kdfparams", "Wallet")];

pub fn read_issuers() -> Result<BTreeMap<String, Issuer>> {
    let mut issuers = BTreeMap::new();
    for (file, text) in toml_files("rules/credentials")? {
        let listed: BTreeMap<String, Issuer> = toml::from_str(&text).map_err(|e| format!("{file}.toml: {e}"))?;
        for (name, issuer) in listed {
            if issuers.insert(name.clone(), issuer).is_some() {
                return Err(format!("issuer {name} is listed twice").into());
            }
        }
    }
    Ok(issuers)
}

/// `ISSUERS`, for `src/model/issuer.rs`.
pub fn compile_issuers(issuers: &BTreeMap<String, Issuer>) -> Result<String> {
    let mut code = String::from("pub static ISSUERS: &[Issuer] = &[");
    for (name, Issuer { hosts, variables, .. }) in issuers {
        writeln!(code, "Issuer {{ name: {name:?}, hosts: &{hosts:?}, variables: &{variables:?} }},")?;
    }
    Ok(code + "];\n")
}

/// `FORMATS` and the prefilter, for `src/scan/credentials/mod.rs`.
pub fn compile_formats(issuers: &BTreeMap<String, Issuer>) -> Result<String> {
    let mut triggers = Vec::new();
    triggers.extend(BUILT_IN_TRIGGERS.map(|(text, check)| Trigger::new(text, check)));
    triggers.extend(NAME_TRIGGERS.map(|text| Trigger::new(text, "Name")));
    triggers.extend(position_triggers()?);
    triggers.extend(password_triggers()?);
    let mut code = String::from("static FORMATS: &[Formats] = &[");
    for (index, (name, issuer)) in issuers.iter().enumerate() {
        let (alone, named) = (shapes(name, &issuer.alone)?, shapes(name, &issuer.named)?);
        if named.is_empty() != issuer.context.is_empty() {
            return Err(format!("{name}: `named` and `context` need each other").into());
        }
        for (number, Shape { rule, parts }) in alone.iter().enumerate() {
            let (part, text) =
                anchor(parts).ok_or(format!("{rule} needs a prefix, or three fixed characters in a row"))?;
            let check = format!("Shape {{ issuer: {index}, shape: {number}, part: {part} }}");
            let mut trigger = Trigger::new(text, &check);
            if let Some(Part::Run { alphabet, min: 2.., .. }) = parts.get(part + 1) {
                trigger.followed_by = Some(*alphabet);
            }
            triggers.push(trigger);
        }
        triggers.extend(issuer.context.iter().map(|word| Trigger::new(word, "Name")));
        write!(code, "Formats {{ issuer: &ISSUERS[{index}], context: &{:?},", issuer.context)?;
        writeln!(code, "alone: &[{}], named: &[{}] }},", shapes_code(&alone), shapes_code(&named))?;
    }
    triggers.extend(KEY_TRIGGERS.map(|(text, check)| Trigger::new(text, check)));
    let hashes = compile_hashes(&mut triggers)?;
    Ok(code + "];\n" + &hashes + &prefilter(&triggers)?)
}

/// `HASHES`, from `keys.toml`. Adds a trigger for each.
fn compile_hashes(triggers: &mut Vec<Trigger>) -> Result<String> {
    #[derive(Deserialize)]
    struct Keys {
        hashes: BTreeMap<String, String>,
    }
    let keys: Keys = toml::from_str(&std::fs::read_to_string("rules/keys.toml")?)?;
    let hashes = shapes("hash", &keys.hashes)?;
    for (number, Shape { rule, parts }) in hashes.iter().enumerate() {
        let Some((0, prefix)) = anchor(parts) else { return Err(format!("{rule} needs a prefix").into()) };
        triggers.push(Trigger::new(prefix, &format!("Hash({number})")));
    }
    Ok(format!("static HASHES: &[Shape] = &[{}];\n", shapes_code(&hashes)))
}

/// What sets off the checks for passwords that people choose.
fn password_triggers() -> Result<Vec<Trigger>> {
    let rules: toml::Table = toml::from_str(&std::fs::read_to_string("rules/passwords.toml")?)?;
    let mut triggers = vec![Trigger::new("@tcp(", "GoDsn"), Trigger::new(":thin:", "OracleUrl")];
    let words = rules["triggers"].as_str().ok_or("passwords.toml: `triggers` is no string")?;
    triggers.extend(words.split_whitespace().map(|word| Trigger::new(word, "PasswordSetting")));
    for (table, key, check) in [("command", "program", "PasswordCommand"), ("call", "opening", "PasswordCall")] {
        for (index, row) in rules[table].as_array().into_iter().flatten().enumerate() {
            let text = row[key].as_str().ok_or(format!("passwords.toml: `{key}` is no string"))?;
            triggers.push(Trigger::new(text, &format!("{check}({index})")));
        }
    }
    Ok(triggers)
}

/// One slot of the bitmap that a trigger is filed under. It prints as the scanner's own `Entry`.
#[derive(Debug, PartialEq, Eq, PartialOrd, Ord)]
struct Entry {
    slot: usize,
    trigger: usize,
    offset: isize,
}

/// The bitmap that every position of the input is tested against, and what a set bit leads to.
fn prefilter(triggers: &[Trigger]) -> Result<String> {
    let mut code = String::from("static TRIGGERS: &[Trigger] = &[");
    let mut entries = Vec::new();
    for (index, trigger) in triggers.iter().enumerate() {
        for offset in trigger.offsets()? {
            for gram in trigger.grams(offset) {
                entries.push(Entry { slot: gram::slot(gram), trigger: index, offset });
            }
        }
        writeln!(code, "Trigger {{ text: b{:?}, check: Check::{} }},", trigger.text, trigger.check)?;
    }
    entries.sort_unstable();
    entries.dedup();
    let mut bitmap = vec![0u64; gram::SLOTS / 64];
    for Entry { slot, .. } in &entries {
        bitmap[slot / 64] |= 1 << (slot % 64);
    }
    let starts: Vec<_> =
        (0..=bitmap.len()).map(|word| entries.partition_point(|entry| entry.slot / 64 < word)).collect();
    writeln!(code, "];\nstatic BITMAP: [u64; {}] = {bitmap:?};", bitmap.len())?;
    writeln!(code, "static FIRST_ENTRY: [u16; {}] = {starts:?};", starts.len())?;
    writeln!(code, "static ENTRIES: &[Entry] = &{entries:?};")?;
    Ok(code)
}

fn commonness(bytes: &[u8]) -> usize {
    let rarest_first = b"zqjxkwvybghfmpu_dlcsnirotae";
    bytes.iter().map(|byte| rarest_first.iter().position(|b| *b == byte.to_ascii_lowercase()).unwrap_or(4)).sum()
}

/// The first fixed text that is long enough to be a trigger, and its number among the parts.
fn anchor(parts: &[Part]) -> Option<(usize, &str)> {
    for (index, part) in parts.iter().enumerate() {
        let shortest = if index == 0 { 2 } else { 3 };
        if let Part::Literal(text) = part
            && text.len() >= shortest
        {
            return Some((index, text));
        }
    }
    None
}

fn shapes(issuer: &str, templates: &BTreeMap<String, String>) -> Result<Vec<Shape>> {
    let mut shapes = Vec::new();
    for (name, template) in templates {
        for spelling in alternatives(&template.replace("{uuid}", "{hex:8}-{hex:4}-{hex:4}-{hex:4}-{hex:12}")) {
            let parts = parts(&spelling).ok_or(format!("{issuer}.{name}: cannot read {template:?}"))?;
            shapes.push(Shape { rule: format!("{issuer}-{name}"), parts });
        }
    }
    Ok(shapes)
}

/// Each spelling of a template with choices such as `(a|b)` in it.
fn alternatives(template: &str) -> Vec<String> {
    if let Some((before, rest)) = template.split_once('(')
        && let Some((choices, after)) = rest.split_once(')')
    {
        return choices.split('|').flat_map(|choice| alternatives(&format!("{before}{choice}{after}"))).collect();
    }
    vec![template.to_string()]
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

fn shapes_code(shapes: &[Shape]) -> String {
    let part_code = |part: &Part| match part {
        Part::Literal(text) => format!("Part::Literal(b{text:?})"),
        Part::Run { alphabet, min, max } => format!("Part::Run {{ alphabet: {alphabet}, min: {min}, max: {max} }}"),
    };
    let shape_code = |Shape { rule, parts }: &Shape| {
        format!("Shape {{ rule: {rule:?}, parts: &[{}] }}", parts.iter().map(part_code).collect::<Vec<_>>().join(","))
    };
    shapes.iter().map(shape_code).collect::<Vec<_>>().join(",")
}
