//! A judged call as the log keeps it, with the private terms masked too: in a file's name, a URL or a reason.

use std::collections::BTreeSet;
use std::path::Path;

use super::Masker;
use crate::model::finding::{Finding, Fingerprint, Kind, mask};
use crate::oversight::log::{Entry, Noted};
use crate::policy::Judgement;
use crate::sys::errors::Harmless;

/// Of findings, destinations and configs.
const MOST: usize = 20;
const LONGEST_TEXT: usize = 300;

/// Fills `entry` in.
pub fn about(entry: Entry, judgements: &[Judgement], folder: &Path, masker: &Masker) -> Entry {
    let destinations = judgements.iter().flat_map(|judgement| &judgement.destinations);
    let findings = judgements.iter().flat_map(|judgement| &judgement.findings);
    let layers = judgements.iter().flat_map(|judgement| &judgement.config).flat_map(|config| config.layers());
    let files: BTreeSet<&Path> = layers.map(|layer| layer.file.as_path()).collect();
    Entry {
        command: masker.without_terms(&entry.command).unwrap_or(entry.command.clone()),
        folder: masked(&folder.to_string_lossy(), masker),
        routes: distinct(judgements.iter().map(|judgement| judgement.route.name().into())),
        destinations: distinct(destinations.take(MOST).map(|to| masked(&to.to_string(), masker))),
        findings: findings.take(MOST).map(|finding| noted(finding, masker)).collect(),
        configs: distinct(files.into_iter().map(|file| config(file, masker))),
        ..entry
    }
}

fn noted(finding: &Finding, masker: &Masker) -> Noted {
    let is_private = matches!(finding.kind, Kind::Term | Kind::Pattern) && finding.rule != Finding::GUARD_FILE;
    let rule = match finding.kind {
        Kind::Pattern => "pattern".into(),
        _ => masker.without_terms(&finding.rule).unwrap_or(finding.rule.clone()),
    };
    Noted {
        kind: finding.kind,
        rule,
        found: if is_private { mask(finding.shown.as_bytes()) } else { masked(&finding.shown, masker) },
        place: masked(&finding.place.to_string(), masker),
    }
}

/// Its name, and the beginning of its content's hash.
fn config(file: &Path, masker: &Masker) -> String {
    let content = std::fs::read(file).ok_because("a list may have no config beside it").unwrap_or_default();
    format!("{} {}", masked(&file.to_string_lossy(), masker), &Fingerprint::of(&content).to_string()[..12])
}

fn masked(text: &str, masker: &Masker) -> String {
    match masker.without_terms(text) {
        Some(masked) => masked.chars().take(LONGEST_TEXT).collect(),
        None => "(withheld, since the config could not be read)".into(),
    }
}

fn distinct(all: impl Iterator<Item = String>) -> Vec<String> {
    all.collect::<BTreeSet<_>>().into_iter().take(MOST).collect()
}
