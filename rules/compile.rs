//! Turns the lists in this folder into Rust statics. The schemas are in README.md.

use std::collections::BTreeMap;
use std::error::Error;
use std::fmt::Write;
use std::fs;

use toml::Value;

pub type Result<T> = std::result::Result<T, Box<dyn Error>>;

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

/// The type of a record's field, and the value of a row that leaves it out, both as Rust code.
struct Field {
    type_name: &'static str,
    default: &'static str,
}

/// For `[[key]]`, a struct `Key` and a static `KEYS`.
fn records(key: &str, rows: &[Value]) -> Result<String> {
    let kind = key[..1].to_uppercase() + &key[1..];
    let mut fields = BTreeMap::new();
    for (name, value) in rows.iter().filter_map(Value::as_table).flatten() {
        let is_example = name == "stops" || name == "passes";
        if is_example {
            continue;
        }
        let (type_name, default) = match value {
            Value::String(_) => ("&'static str", "\"\""),
            Value::Integer(_) => ("usize", "0"),
            Value::Boolean(_) => ("bool", "false"),
            _ => ("&'static [&'static str]", "&[]"),
        };
        fields.insert(name, Field { type_name, default });
    }
    let mut code = format!("pub struct {kind} {{");
    for (field, Field { type_name, .. }) in &fields {
        write!(code, "pub {field}: {type_name},")?;
    }
    write!(code, "}}\npub static {}S: &[{kind}] = &[", key.to_uppercase())?;
    for row in rows {
        write!(code, "{kind} {{")?;
        for (field, Field { default, .. }) in &fields {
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

/// The text of each TOML file in `folder`, by its name without the extension.
pub fn toml_files(folder: &str) -> Result<BTreeMap<String, String>> {
    let mut files = BTreeMap::new();
    for entry in fs::read_dir(folder)? {
        let path = entry?.path();
        if let Some(stem) = path.file_name().and_then(|name| name.to_str()?.strip_suffix(".toml")) {
            files.insert(stem.to_string(), fs::read_to_string(&path)?);
        }
    }
    Ok(files)
}
