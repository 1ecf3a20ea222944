//! Agents write back what they were shown, so a redaction marker may end up where a real credential was.

use std::path::Path;

use super::{Guard, Hazard};
use crate::hook::follow::Step;
use crate::hook::hosts::edits::{Change, FileEdit};
use crate::scan::redact::marker_in;
use crate::shell::Value;
use crate::sys::context::Context;
use crate::sys::errors::Harmless;

const EDIT_ROUND_IT: &str = "it would put a redaction marker where a real credential belongs; \
    change only the lines around it, or edit that line with a command such as sed";

pub fn in_edits(edits: &[FileEdit], context: &Context) -> Vec<Hazard> {
    let of_edit = |edit: &FileEdit| match &edit.change {
        Change::Write(text) => hazard(&context.path(&edit.path), text.as_bytes()),
        Change::Replace(pairs) => pairs.iter().find_map(|(_, new)| hazard(&context.path(&edit.path), new.as_bytes())),
        Change::Other | Change::Delete => None,
    };
    edits.iter().filter_map(of_edit).collect()
}

pub fn written_by(step: &Step) -> Option<Hazard> {
    let in_value = |file: &Path, value: &Value| hazard(file, value.to_string().as_bytes());
    if step.argv.is_empty() {
        return step.redirection.iter().find_map(|written| in_value(written.to.exact()?, &written.content));
    }
    let edits = step.program() == "apply_patch"
        || ["tee", "sed", "perl"].contains(&step.program()) && !super::operations::of_step(step).is_empty();
    if !edits {
        return None;
    }
    let file = step.locate(step.argv.last()?);
    step.args().iter().chain([&step.stdin]).find_map(|value| in_value(file.known_part(), value))
}

/// A file that has the marker already, such as a test of ours, may keep it.
fn hazard(file: &Path, text: &[u8]) -> Option<Hazard> {
    if marker_in(text).is_none() || file.starts_with("/dev") {
        return None;
    }
    let existing = std::fs::read(file).ok_because("every marker then counts as new").unwrap_or_default();
    let mut markers = text.split_inclusive(|byte| *byte == b']').filter_map(marker_in);
    let is_new = markers.any(|marker| memchr::memmem::find(&existing, marker).is_none());
    is_new.then(|| Guard::RedactionMarker.blocks(file.display(), EDIT_ROUND_IT))
}
