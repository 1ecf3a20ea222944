//! Whether the settings in a `.env` that is replaced or deleted would be gone.

use std::io::Read;
use std::path::Path;

use bstr::ByteSlice;

use super::disk::{are_small_and_same, small_content};
use super::operations::{Operation, Verb};
use crate::config::is_env_name;
use crate::hook::foresee::Plan;
use crate::read::{Body, Inputs};
use crate::shell::Step;
use crate::sys::errors::Harmless;
use crate::sys::files::normalized;

const LARGEST: u64 = 1 << 20;

/// In a copy, in its new content, or as what that is made from.
pub fn lives_on(plan: &Plan, step: &Step, operation: &Operation) -> bool {
    let name = operation.path.file_name().unwrap_or_default();
    if !matches!(operation.verb, Verb::Overwrite | Verb::Delete) || !is_env_name(&name.to_string_lossy()) {
        return false;
    }
    let path = normalized(&operation.path);
    let names = |step: &Step, file: &Path| step.argv.iter().any(|arg| normalized(&step.context.path(arg)) == file);
    let is_it = |body: &Body| matches!(body, Body::Path(from) if *from == path);
    let reads_it = |step: &Step| {
        names(step, &path) || matches!(&step.inputs, Inputs::Foreseen { stdin, .. } if stdin.iter().any(is_it))
    };
    let is_made_from_it = |redirection: &Step| {
        let mut same_chain = plan.steps.iter().filter(|other| other.chain == redirection.chain);
        redirection.redirects.iter().any(|(draft, _)| *draft != path && names(step, draft))
            && same_chain.any(|other| !std::ptr::eq(other, step) && reads_it(other))
    };
    let is_in_new_content = |bodies: &Vec<Body>| {
        let mut new = Vec::new();
        let mut read = |body: &Body| body.reader()?.take(LARGEST).read_to_end(&mut new);
        bodies.iter().all(|body| {
            !matches!(body, Body::Reworked) && read(body).ok_because("it is then not known to be kept").is_some()
        }) && is_kept_in(&new, &path)
    };
    plan.written.iter().any(|(copy, bodies)| *copy != path && matches!(&bodies[..], [only] if is_it(only)))
        || plan.written.get(&path).is_some_and(is_in_new_content)
        || plan.steps.iter().any(is_made_from_it)
}

/// Whether `text` has each line of `file` that gives something a value.
pub fn is_kept_in(text: &[u8], file: &Path) -> bool {
    let lines: std::collections::HashSet<&[u8]> = text.lines().map(<[u8]>::trim_ascii).collect();
    let is_kept = |line: &[u8]| line.is_empty() || line.starts_with(b"#") || lines.contains(line);
    small_content(file).is_some_and(|old| old.lines().map(<[u8]>::trim_ascii).all(is_kept))
}

pub fn is_copy_of_template(settings: &Path) -> bool {
    let templates = ["example", "sample", "template", "dist"].map(|ending| settings.with_added_extension(ending));
    templates.iter().any(|template| are_small_and_same(template, settings))
}
