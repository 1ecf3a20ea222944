//! An agent may tighten the guard, and may not touch it otherwise: its files, its binary, its hook entries.

use std::path::Path;

use bstr::ByteSlice;

use super::files::resolved;
use super::operations::{Operation, Verb};
use super::{Guard, Hazard};
use crate::config::LIST_NAME;
use crate::hosts::HOSTS;
use crate::hosts::event::Change;
use crate::install::wiring;
use crate::rules::hazards::INTERPRETERS;
use crate::shell::Step;

const ADVICE: &str = "only the user may change it; `looselips add` adds a term";

/// `own` is where `~/.looselips` really is.
pub(super) fn hazard_of(operation: &Operation, path: &Path, own: &Path, project: &Path) -> Option<Hazard> {
    let name = path.file_name().unwrap_or_default().as_encoded_bytes();
    let removes = |file: &Path| {
        matches!(operation.verb, Verb::Delete | Verb::Move) && file.starts_with(path) && !project.starts_with(path)
    };
    let is_ours = name.starts_with(b".looselips-guard.")
        || path.starts_with(own)
        || path.iter().any(|part| {
            part.as_encoded_bytes().starts_with(b"looselips-") && *part == *crate::home::private_temp_name()
        });
    if is_ours && !(name == LIST_NAME.as_bytes() && only_adds(operation)) {
        return Some(
            Guard::SelfProtection.blocks(path.display(), format!("it is one of the guard's own files, and {ADVICE}")),
        );
    }
    // All hosts keep their hooks in hidden folders.
    if !path.iter().any(|part| part.as_encoded_bytes().starts_with(b".")) {
        return None;
    }
    let mut hook_files = HOSTS
        .iter()
        .flat_map(|host| wiring::files(host, project))
        .filter(|file| file.file_name() == path.file_name() || removes(file));
    let is_unhooked = |file: std::path::PathBuf| {
        let (file, before) = (resolved(&file, true), std::fs::read_to_string(&file).unwrap_or_default());
        let after = match operation.change.filter(|_| file == path) {
            Some(Change::Write(text)) => text.clone(),
            Some(Change::Replace(pairs)) => pairs.iter().fold(before.clone(), |text, (old, new)| {
                if text.contains(old) && !old.is_empty() { text.replace(old, new) } else { text + new }
            }),
            _ => {
                return (file == path && operation.verb != Verb::Create || removes(&file)) && wiring::is_wired(&before);
            }
        };
        after.contains("disableAllHooks") && !before.contains("disableAllHooks")
            || wiring::our_part(&after) != wiring::our_part(&before)
    };
    hook_files.any(is_unhooked).then(|| {
        Guard::SelfProtection.blocks(path.display(), "it holds the guard's hook, which only the user may change")
    })
}

/// What a one-line script does with a file is not known, so naming one of ours is enough.
pub(super) fn named_by_script(step: &Step) -> Option<Hazard> {
    let is_shell = step.program().ends_with("sh") || [".", "source"].contains(&step.program());
    if is_shell
        || !(INTERPRETERS.has(step.program())
            || ["ed", "ex", "vi", "vim", "patch", "apply_patch", "sponge"].contains(&step.program()))
    {
        return None;
    }
    let input = step.inputs.read(&crate::effect::Input::Stdin, &step.context).unwrap_or_default();
    let mut texts = step.argv.iter().map(|arg| arg.as_encoded_bytes()).chain([&input[..]]);
    let names_ours = texts.any(|text| {
        [".looselips-guard.json", ".looselips-guard.list", ".looselips-guard.snooze", ".looselips/"]
            .iter()
            .any(|name| text.contains_str(name))
    });
    names_ours.then(|| {
        Guard::SelfProtection
            .blocks(format!("`{}`", step.program()), format!("it is given one of the guard's own files, and {ADVICE}"))
    })
}

fn only_adds(operation: &Operation) -> bool {
    matches!(operation.verb, Verb::Append | Verb::Create)
}
