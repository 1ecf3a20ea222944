//! `list` and `presets`.

use std::io::Write;

use crate::config::{Config, Layer, Origin, sources};
use crate::model::rules::presets::PRESETS;
use crate::sys::context::Context;
use crate::sys::text::printable;

/// Why a config's exceptions do not count, if they do not.
pub fn why_it_only_tightens(layer: &Layer) -> Option<&'static str> {
    match layer.origin {
        _ if layer.may_loosen() => None,
        Origin::InProject => Some("git tracks it"),
        _ => Some("it is another clone's"),
    }
}

pub fn list(out: &mut dyn Write) -> anyhow::Result<()> {
    let config = Config::load(&Context::of_this_process())?;
    if config.layers().is_empty() {
        writeln!(
            out,
            "There is no config here, so only credentials and database dumps are guarded. Run `looselips init`."
        )?;
    }
    for layer in config.layers() {
        let settings = &layer.settings;
        let limit = why_it_only_tightens(layer).map(|why| format!(" ({why}, so it can only tighten)"));
        writeln!(out, "{}{}", layer.file.display(), limit.unwrap_or_default())?;
        let switched_off =
            settings.routes.iter().filter(|(_, switch)| !switch.0).map(|(route, _)| route.name().to_string());
        let sections: [(&str, Vec<String>); 9] = [
            ("term", layer.values()?.iter().cloned().chain(sources::listed(layer)?).collect()),
            ("pattern", settings.patterns.iter().map(|pattern| pattern.source.clone()).collect()),
            ("source", sources::of(layer).map(|source| source.path.clone()).collect()),
            ("rule file", settings.rules.files.clone()),
            ("allowed", settings.allow.clone()),
            ("spared path", settings.allow_paths.iter().map(|glob| glob.written.clone()).collect()),
            ("trusted", settings.trusted.iter().map(|trusted| trusted.written.clone()).collect()),
            ("rule off", settings.rules.off.clone()),
            ("route off", switched_off.collect()),
        ];
        let lines: String = sections
            .iter()
            .flat_map(|(kind, items)| items.iter().map(move |item| format!("  {kind:<12} {}\n", printable(item))))
            .collect();
        write!(out, "{}", if lines.is_empty() { "  nothing yet\n" } else { &lines })?;
    }
    Ok(())
}

pub fn presets(out: &mut dyn Write) -> anyhow::Result<()> {
    PRESETS.iter().try_for_each(|preset| writeln!(out, "{:<9} {}", preset.name, preset.about))?;
    Ok(writeln!(out, "\nAdd one with `looselips add --preset NAME`.")?)
}
