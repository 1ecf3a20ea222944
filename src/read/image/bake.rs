//! The images that `buildx bake` would push, from a trial of the definition that it prints, less its outputs.

use std::ffi::OsString;

use anyhow::Context as _;
use serde_json::Value;

use super::client::{Client, Driver, oci_output};
use super::{Gathered, add_archive};
use crate::model::effect::Exporter;
use crate::model::finding::Position;

pub fn pushed_names(client: &Client, builder: &[OsString], args: &[OsString]) -> anyhow::Result<Vec<String>> {
    let definition = definition(client, builder, args)?;
    Ok(definition["target"].as_object().into_iter().flat_map(|targets| targets.values()).flat_map(names).collect())
}

pub fn add_built(
    into: &mut Gathered,
    client: &Client,
    builder: &[OsString],
    args: &[OsString],
    kept: &[OsString],
) -> anyhow::Result<()> {
    let mut definition = definition(client, builder, args)?;
    let targets = definition["target"].as_object_mut().context("bake printed no targets")?;
    if targets.values().all(|target| names(target).is_empty()) {
        return Ok(());
    }
    let (folder, driver) = (tempfile::tempdir()?, client.driver(builder)?);
    let file = folder.path().join("docker-bake.json");
    let mut bake = client.command(&["buildx", "bake"])?;
    bake.args(builder).args(kept).arg("--file").arg(&file);
    let mut results = Vec::new();
    for (number, (target, settings)) in targets.iter_mut().enumerate() {
        let (names, archive) = (names(settings), folder.path().join(format!("{number}.tar")));
        let settings = settings.as_object_mut().context("bake printed a target that is no object")?;
        settings.retain(|key, _| key != "output" && key != "cache-to");
        let output = match (names.last(), driver) {
            (None, _) => "type=cacheonly".into(),
            (Some(_), Driver::Daemon) => "type=image".into(),
            (Some(_), Driver::Other) => oci_output(&archive),
        };
        // bake allows a write outside the project only where its command line names the file.
        bake.arg("--set").arg(format!("{target}.output={output}"));
        if let Some(name) = names.last() {
            settings.insert("tags".into(), Value::from([name.as_str()]));
            into.add_text("the image's name", names.join("\n").into(), Position::Name);
            results.push((name.clone(), archive));
        }
    }
    bake.arg("--").args(targets.keys());
    std::fs::write(&file, definition.to_string())?;
    client.build(&mut bake)?;
    for (name, archive) in results {
        let file = if driver == Driver::Daemon { client.save(&name)? } else { std::fs::File::open(archive)? };
        add_archive(into, client, file, &name)?;
    }
    Ok(())
}

fn definition(client: &Client, builder: &[OsString], args: &[OsString]) -> anyhow::Result<Value> {
    let mut print = client.command(&["buildx", "bake", "--print"])?;
    // Progress would hide the reason for a failure.
    print.args(builder).args(args).env("BUILDKIT_PROGRESS", "quiet");
    let definition: Value = serde_json::from_slice(&client.output(&mut print)?)?;
    anyhow::ensure!(definition.is_object(), "bake printed no definition");
    Ok(definition)
}

/// The names under which a target goes to a registry.
fn names(target: &Value) -> Vec<String> {
    let list = |key| target[key].as_array().into_iter().flatten();
    let mut names: Vec<String> = list("cache-to").filter_map(|cache| exporter(cache).cache_image()).collect();
    for output in list("output").map(exporter).filter(Exporter::pushes) {
        names.extend(output.names().chain(list("tags").filter_map(Value::as_str).map(String::from)));
    }
    names
}

/// Older versions print an exporter as text, and newer ones as an object.
fn exporter(value: &Value) -> Exporter {
    let text = |value: &Value| value.as_str().map_or_else(|| value.to_string(), String::from);
    match value.as_object() {
        Some(fields) => Exporter(fields.iter().map(|(key, value)| (key.clone(), text(value))).collect()),
        None => Exporter::parse(&text(value)),
    }
}
