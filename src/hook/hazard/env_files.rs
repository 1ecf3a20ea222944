//! Whether the settings in a `.env` that is replaced or deleted would be gone.

use std::path::Path;

use bstr::ByteSlice;

use super::disk::{are_small_and_same, small_content};
use super::operations::{Operation, Verb};
use crate::config::is_env_name;
use crate::hook::follow::{Location, Plan, Step};
use crate::shell::{Options, Unknown, Value};

/// In a copy, in its new content, or as what that is made from.
pub fn lives_on(plan: &Plan, step: &Step, operation: &Operation) -> bool {
    if !matches!(operation.verb, Verb::Overwrite | Verb::Delete)
        || !is_env_name(&operation.place.last_name().to_string())
    {
        return false;
    }
    let place = operation.place.normalized();
    let Some(path) = place.exact() else { return false };
    let is_in = |content: &Value| content.is_made_from(&Unknown::File(path.into()));
    let copy_by = |other: &Step| match &Options::anywhere(&[], other.args()).1[..] {
        [from, to] if ["cp", "mv"].contains(&other.program()) => {
            (other.locate(from).normalized() == place).then(|| other.locate(to))
        }
        _ => other
            .redirection
            .as_ref()
            .filter(|copy| copy.content == Value::from(Unknown::File(path.into())))
            .map(|copy| copy.to.clone()),
    };
    let has_it_all = |new: &Value| is_kept_in(&step.text_in(new), path);
    let earlier = plan.steps.iter().take_while(|other| !std::ptr::eq(*other, step)).enumerate();
    let mut copies = earlier.filter(|(number, _)| step.surely_follows(*number)).filter_map(|(_, other)| copy_by(other));
    let is_made_from_it = |draft: &Value| {
        let content = step.content_of(draft);
        step.locate(draft).normalized() != place && (is_in(&content) || has_it_all(&content))
    };
    copies.any(|copy| !plan.steps.iter().any(|other| may_delete(other, &copy.normalized())))
        || operation.verb == Verb::Overwrite && step.args().iter().any(is_made_from_it)
        || step.redirection.iter().any(|new| has_it_all(&new.content))
        || step.program() == "tee" && has_it_all(&step.stdin)
}

fn may_delete(step: &Step, file: &Location) -> bool {
    let holds_it =
        |word: &Value| step.locate(word).normalized().exact().is_some_and(|path| file.known_part().starts_with(path));
    // A glob has not seen a file that is yet to be made.
    let may_match = step.globbed.iter().any(|folder| file.known_part().parent() == Some(folder));
    step.program() == "rm" && (may_match || step.args().iter().any(holds_it))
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
