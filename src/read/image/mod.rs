//! The container images that a call would push. The tool itself writes each to an archive, which is then read.

mod archive;
mod bake;
mod client;
mod history;
mod layers;
mod own_keys;

use std::collections::BTreeMap;

use anyhow::Context as _;
use bstr::ByteSlice;
use serde::Deserialize;

use super::{Gathered, Inputs};
use crate::model::destination::Destination;
use crate::model::effect::{Compose, Engine, ImagePush, Images, repository_of};
use crate::model::finding::Position;
use crate::sys::context::Context;
use client::{Client, Driver};
pub use layers::Image;
use own_keys::OwnKeys;

pub fn add_pushed(into: &mut Gathered, push: &ImagePush, context: &Context, inputs: &Inputs) -> anyhow::Result<()> {
    let client = Client { push, context, inputs };
    match &push.images {
        Images::Stored { name, pushed_as } => add_stored(into, &client, name, pushed_as.as_deref().unwrap_or(name)),
        Images::AllTags(repository) => {
            let tags = client.ask(&["image", "ls", "--format", "{{.Repository}}:{{.Tag}}", "--", repository])?;
            let tags = tags.to_str_lossy();
            add_named(into, &client, tags.lines().filter(|tag| !tag.contains("<none>")).map(String::from).collect())
        }
        Images::Build { builder, args, names } => {
            let folder = tempfile::tempdir()?;
            let result = folder.path().join("result");
            let mut build = client.command(&["buildx", "build"])?;
            build.args(builder);
            let file = match client.driver(builder)? {
                Driver::Daemon => {
                    client.build(build.args(["--output", "type=image", "--iidfile"]).arg(&result).args(args))?;
                    client.save(std::fs::read_to_string(&result)?.trim())?
                }
                Driver::Other => {
                    client.build(build.arg("--output").arg(client::oci_output(&result)).args(args))?;
                    std::fs::File::open(&result)?
                }
            };
            add_archive(into, &client, file, names.last().context("the image has no name")?)
        }
        Images::Bake { builder, args, kept, .. } => bake::add_built(into, &client, builder, args, kept),
        Images::Compose(compose) => {
            if let Some(args) = &compose.build {
                client.build(client.command(&["compose"])?.args(&compose.project).arg("build").args(args))?;
            }
            add_named(into, &client, images_of_services(&client, compose)?)
        }
    }
}

/// Where the images go, for a call that does not name them in full.
pub fn destinations(push: &ImagePush, context: &Context, inputs: &Inputs) -> anyhow::Result<Vec<Destination>> {
    let client = Client { push, context, inputs };
    let names = match &push.images {
        Images::Stored { pushed_as: Some(name), .. } | Images::AllTags(name) => vec![name.clone()],
        Images::Stored { name, pushed_as: None } => full_names(&client, name)?,
        Images::Build { names, .. } => names.clone(),
        Images::Bake { builder, args, .. } => bake::pushed_names(&client, builder, args)?,
        Images::Compose(compose) => images_of_services(&client, compose)?,
    };
    Ok(names.iter().map(|name| repository_of(name)).collect())
}

/// The names in podman's store that a short name may stand for.
fn full_names(client: &Client, short: &str) -> anyhow::Result<Vec<String>> {
    let listed = client.ask(&["image", "inspect", "--format", "{{json .RepoTags}}", "--", short])?;
    let mut names: Vec<String> = serde_json::from_slice(&listed)?;
    let ending = if short.contains(':') { format!("/{short}") } else { format!("/{short}:latest") };
    names.retain(|name| name.ends_with(&ending));
    anyhow::ensure!(!names.is_empty(), "the image has no name that ends in {ending}");
    Ok(names)
}

/// Compose pushes the services that it builds, and that name an image.
fn images_of_services(client: &Client, compose: &Compose) -> anyhow::Result<Vec<String>> {
    #[derive(Deserialize)]
    struct Project {
        services: BTreeMap<String, Service>,
    }
    #[derive(Deserialize)]
    struct Service {
        image: Option<String>,
        build: Option<Build>,
    }
    #[derive(Deserialize)]
    struct Build {
        #[serde(default)]
        tags: Vec<String>,
    }
    let mut config = client.command(&["compose"])?;
    config.args(&compose.project).args(["config", "--format", "json", "--"]).args(&compose.services);
    let project: Project = serde_json::from_slice(&client.output(&mut config)?)?;
    let mut images = Vec::new();
    for (name, service) in project.services {
        let is_chosen = compose.services.is_empty() || compose.with_dependencies || compose.services.contains(&name);
        if is_chosen && let (Some(image), Some(build)) = (service.image, service.build) {
            images.push(image);
            images.extend(build.tags);
        }
    }
    Ok(images)
}

/// Images under their own names. One that has several is read once.
fn add_named(into: &mut Gathered, client: &Client, names: Vec<String>) -> anyhow::Result<()> {
    let mut seen = Vec::new();
    for name in names {
        into.add_text("the image's name", name.clone().into(), Position::Name);
        let id = client.ask(&["image", "inspect", "--format", "{{.Id}}", "--", &name])?;
        if !seen.contains(&id) {
            seen.push(id);
            add_stored(into, client, &name, &name)?;
        }
    }
    Ok(())
}

fn add_stored(into: &mut Gathered, client: &Client, name: &str, pushed_as: &str) -> anyhow::Result<()> {
    if client.push.engine == Engine::Docker {
        return add_archive(into, client, client.save(name)?, pushed_as);
    }
    if client.is_list(name)? {
        let folder = tempfile::tempdir()?;
        let file = folder.path().join("list.tar");
        client.ask(&[
            "manifest",
            "push",
            "--all",
            "--quiet",
            "--",
            name,
            &format!("oci-archive:{}", file.display()),
        ])?;
        return add_archive(into, client, std::fs::File::open(file)?, pushed_as);
    }
    // What podman saves has no place for them.
    let annotations = client.ask(&["image", "inspect", "--format", "{{json .Annotations}}", "--", name])?;
    into.add_text(&format!("{pushed_as}, its annotations"), annotations, Position::Content);
    add_archive(into, client, client.save(name)?, pushed_as)
}

fn add_archive(into: &mut Gathered, client: &Client, file: std::fs::File, name: &str) -> anyhow::Result<()> {
    let contents = archive::read(file).with_context(|| format!("cannot read the archive of {name}"))?;
    into.add_text(&format!("{name}, its annotations"), contents.annotations.into(), Position::Content);
    for manifest in contents.manifests {
        let image = Image::of(name, manifest, OwnKeys::of(client.context))?;
        for (label, text) in &image.texts {
            into.add_text(label, text.clone().into(), Position::Content);
        }
        into.images.push(image);
    }
    Ok(())
}
