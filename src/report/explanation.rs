//! What `explain` prints: what a call would send, where, and why that passes or not.

use super::{heading_for, line, printable};
use crate::policy::{Judgement, Leave, Verdict};

const LISTED: usize = 50;

pub fn of(command: &str, judgements: &[Judgement]) -> String {
    let mut lines = Vec::new();
    for judgement in judgements {
        if judgement.route == crate::effect::Route::Hazard {
            lines.push("Hazards:".into());
            list(&mut lines, judgement.findings.iter().map(line).collect());
            continue;
        }
        let command = if judgement.command.is_empty() { command } else { &judgement.command };
        lines.push(format!(
            "`{command}` would send{}, by the route {}:",
            heading_for(&[judgement]),
            judgement.route.name()
        ));
        let mut contents = judgement.contents.clone();
        contents.dedup();
        if contents.is_empty() {
            contents.push("nothing that is not there already".into());
        }
        list(&mut lines, contents.iter().map(|name| printable(name)).collect());
        if !judgement.findings.is_empty() || !judgement.passed.is_empty() {
            lines.push("Found:".into());
        }
        let passed =
            judgement.passed.iter().map(|(finding, leave)| format!("{} (passes: {})", line(finding), reason(*leave)));
        list(&mut lines, judgement.findings.iter().map(line).chain(passed).collect());
    }
    let leave = judgements
        .iter()
        .find_map(|judgement| judgement.unexamined.or(judgement.passed.first().map(|(_, leave)| *leave)));
    lines.push(match (judgements.iter().map(Judgement::verdict).max(), leave) {
        (None, _) => format!("Verdict: allow. `{command}` sends nothing."),
        (Some(Verdict::Allow), Some(leave)) => format!("Verdict: allow, because {}.", reason(leave)),
        (Some(Verdict::Allow), None) => "Verdict: allow. Nothing private was found.".into(),
        (Some(Verdict::Ask), _) => "Verdict: ask. It needs the user's yes.".into(),
        (Some(_), _) => "Verdict: block. It would be refused for what was found.".into(),
    });
    lines.join("\n") + "\n"
}

fn list(lines: &mut Vec<String>, items: Vec<String>) {
    lines.extend(items.iter().take(LISTED).map(|item| format!("  {item}")));
    lines.extend((items.len() > LISTED).then(|| format!("  … and {} more", items.len() - LISTED)));
}

fn reason(leave: Leave) -> &'static str {
    match leave {
        Leave::RouteOff => "the route is switched off",
        Leave::Local => "the destination is local to this machine",
        Leave::Trusted => "the destination is trusted",
        Leave::SignsIn => "it signs in to the service that it belongs to",
    }
}
