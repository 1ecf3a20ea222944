//! Asks the publishers what their own configs make of a call. No question sends anything.

use std::ffi::OsString;
use std::path::Path;
use std::process::Output;

use anyhow::Context as _;
use bstr::ByteSlice;

use crate::model::destination::{Destination, Reach};
use crate::model::effect::{Effect, Input, Invocation, Outbound, Source, Target};
use crate::sys::bytes;
use crate::sys::context::Context;
use crate::sys::errors::Harmless;
use crate::sys::exec;
use crate::tools::publish::{self, Job, Publisher};

/// cargo itself refuses aliases that lead in a circle.
const MOST_ALIASES: usize = 16;

/// Puts the registry that uv or gem is set up for in place of one that the command does not name.
pub fn name_registry(publisher: Publisher, call: &Invocation, effect: &mut Effect) {
    let Effect::Send(send) = effect else { return };
    if !matches!(&send.targets[..], [Target::Known(Destination { reach: Reach::Unknown, .. })]) {
        return;
    }
    let answer = match publisher {
        Publisher::Uv if publisher.twine_inside(&call.args).is_none() => index_of_uv(call),
        Publisher::Gem => server_of_gem(send, &call.context),
        _ => return,
    };
    if let Some(url) = answer.ok_because("an unknown destination is the strictest") {
        send.targets = vec![Target::Known(Destination::of_url(&url))];
    }
}

/// A dry run names the index first. It is given an empty file, at which it then stops.
fn index_of_uv(call: &Invocation) -> anyhow::Result<String> {
    let mut uv = exec::helper("uv", &call.context)?;
    uv.args(["publish", "--dry-run", "--color=never", "--trusted-publishing=never", "--keyring-provider=disabled"]);
    for given in Publisher::Uv.table().options.parse(&call.args).options {
        match given.name {
            "config-file" | "directory" | "index" | "project" => {
                uv.arg(format!("--{}", given.name)).arg(bytes::os(&given.value))
            }
            "no-config" => uv.arg("--no-config"),
            _ => continue,
        };
    }
    let scratch = tempfile::tempdir()?;
    let empty = scratch.path().join("empty-0.tar.gz");
    std::fs::write(&empty, "")?;
    let said = exec::run(uv.arg(empty), b"")?.stderr;
    let url = said.lines().find_map(|line| line.strip_prefix(b"Checking 1 file against "));
    Ok(url.context("uv named no index")?.to_str()?.into())
}

/// In the order of `gem push`: what the gem itself says, the variable, the default.
fn server_of_gem(send: &Outbound, context: &Context) -> anyhow::Result<String> {
    let Some(Source::Input(Input::Path(file), _)) = send.sources.last() else { anyhow::bail!("no gem is named") };
    let environment = exec::output(exec::helper("gem", context)?.arg("environment"), b"")?;
    let mut settings = environment.lines().filter(|line| line.contains_str(" => "));
    anyhow::ensure!(!settings.any(|line| line.contains_str("--ho") || line.contains_str(":host")), "a gemrc sets it");

    let mut gem = exec::helper("gem", context)?;
    let metadata = exec::output(gem.arg("specification").arg(context.path(file)).arg("metadata"), b"")?;
    let metadata: std::collections::BTreeMap<String, String> = serde_saphyr::from_str(metadata.to_str()?)?;
    let in_gem = metadata.get("default_gem_server").or(metadata.get("allowed_push_host")).map(String::as_str);
    Ok(in_gem.or(context.text("RUBYGEMS_HOST")).unwrap_or("https://rubygems.org").into())
}

/// Whether the call runs a script that publishes, by the `package.json` that is nearest to where it works.
pub fn runs_release_script(publisher: Publisher, call: &Invocation) -> bool {
    let parsed = publisher.table().options.parse(&call.args);
    let named = ["prefix", "dir", "cwd"].iter().find_map(|option| parsed.value(option));
    let folder = call.context.path(bytes::path(named.unwrap_or_default()));
    let read = |folder: &Path| std::fs::read(folder.join("package.json")).ok_because("the tool cannot read it either");
    let words: Vec<String> = parsed.operands().map(|word| word.to_str_lossy().into()).collect();
    folder.ancestors().find_map(read).is_some_and(|manifest| publish::scripts::lead_to_release(&manifest, &words))
}

/// `cargo --list`, with the toolchain and the settings that precede the call's subcommand.
pub fn commands_of_cargo(call: &Invocation) -> anyhow::Result<Output> {
    let mut cargo = exec::helper("cargo", &call.context)?;
    if let Job::MayBeAlias(at) = Publisher::Cargo.job(&call.args) {
        cargo.args(&call.args[..at]);
    }
    exec::run(cargo.arg("--list"), b"").context("cannot ask cargo for its aliases")
}

/// `args`, with an alias replaced by what cargo's `list` says that it stands for.
pub fn without_cargo_alias(mut args: Vec<OsString>, list: &[u8]) -> Vec<OsString> {
    let list = without_colors(&list.to_str_lossy());
    for _ in 0..MOST_ALIASES {
        let Job::MayBeAlias(at) = Publisher::Cargo.job(&args) else { break };
        let Some(words) = publish::cargo_alias(&list, &args[at].to_string_lossy()) else { break };
        args.splice(at..=at, words);
    }
    args
}

/// The user may have set cargo to colour all that it prints.
fn without_colors(text: &str) -> String {
    let mut pieces = text.split('\x1b');
    let first = pieces.next().unwrap_or_default();
    let others = pieces.map(|piece| piece.split_once('m').map_or(piece, |(_, rest)| rest));
    std::iter::once(first).chain(others).collect()
}
