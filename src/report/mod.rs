//! What looselips says to people and agents. Text that came from a file or an argument is made harmless here.

pub mod entry;
pub mod explanation;
pub mod log;
mod masker;

use std::io::Write;

pub use masker::Masker;

use crate::model::effect::{Invocation, Route, Tool};
use crate::model::finding::{Finding, Kind};
use crate::policy::Judgement;
use crate::sys::context::Context;
use crate::sys::errors::Harmless;
use crate::sys::text::printable;
use crate::tools::git::Split;

/// How many findings a refusal lists before it counts the rest.
const LISTED: usize = 6;

/// Writes text that is already masked to standard error.
pub fn say(text: &str) {
    std::io::stderr().write_all(text.as_bytes()).ignore_because("there is nobody to tell; the exit status says enough");
}

/// For text that is about no judged call, such as the cause of an error.
pub fn masked(text: &str) -> String {
    Masker::for_credentials(&Context::of_this_process()).text(text)
}

pub fn complain(problem: &str) {
    let problem = masked(problem);
    say(&format!("looselips: {}\n", problem.lines().map(printable).collect::<Vec<_>>().join("\n")));
}

/// What was found, where, where it was going, and how to put it right. It names no way round the guard.
pub fn refusal(command: &str, refused: &[&Judgement], asks: bool) -> String {
    let opening = if asks { "looselips: please confirm" } else { "looselips: refused" };
    format!("{opening} {}\n{}", findings(command, refused), advice(refused))
}

/// A headline, and the first few findings.
pub fn findings(command: &str, refused: &[&Judgement]) -> String {
    let mut findings: Vec<&Finding> = refused.iter().flat_map(|judgement| &judgement.findings).collect();
    let only_takes_in = refused.iter().all(|judgement| matches!(judgement.route, Route::GitAdd | Route::GitCommit));
    let headline = match findings.iter().map(|finding| finding.kind).min() {
        Some(Kind::Hazard) | None => "it could do harm that is hard to undo",
        Some(Kind::Gap) => "cannot tell what it would send",
        Some(_) if only_takes_in => "it would put private data in the repository, on its way",
        Some(_) => "it would send private data",
    };
    let mut text = format!("`{command}`: {headline}{}.\n\n", heading_for(refused));
    // One value in one place is one thing to fix, however often and in however many readings it occurs.
    let mut seen = std::collections::HashSet::new();
    findings.retain(|finding| seen.insert((finding.fingerprint, &finding.place.path, &finding.place.members)));
    findings.iter().take(LISTED).for_each(|finding| text += &format!("  {}\n", line(finding)));
    if findings.len() > LISTED {
        text += &format!("  … and {} more\n", findings.len() - LISTED);
    }
    text
}

/// One finding, on one line.
pub fn line(finding: &Finding) -> String {
    let Finding { shown, rule, place, .. } = finding;
    printable(&match finding.kind {
        Kind::Term if rule == Finding::GUARD_FILE => format!("{place}: {shown}, which lists the private terms"),
        Kind::Term => format!("{place}: private term \"{shown}\""),
        Kind::Pattern => format!("{place}: \"{shown}\" matches the private pattern {rule}"),
        Kind::Credential => format!("{place}: credential {shown} ({rule})"),
        Kind::Dump => format!("{place}: {shown} with rows in it"),
        Kind::Size | Kind::Gap => format!("{place}: {shown}"),
        Kind::Hazard => format!("{place}: {shown} ({rule})"),
    })
}

/// The tool and its subcommand. Other words may be private.
pub fn command_name(call: &Invocation) -> String {
    let tool = call.tool.table().names[0];
    let words = call.args.iter().filter_map(|word| word.to_str());
    match call.tool {
        Tool::Git => format!("git {}", printable(&String::from_utf8_lossy(Split::of(&call.args).command))),
        Tool::Gh => words.fold(tool.to_string(), |name, word| {
            let longer = format!("{name} {word}");
            if call.tool.table().leads_to_command(&longer["gh ".len()..]) { longer } else { name }
        }),
        _ => tool.into(),
    }
}

/// " to A and B", or nothing if the call was stopped before that was known.
pub fn heading_for(judgements: &[&Judgement]) -> String {
    let mut names: Vec<String> =
        judgements.iter().flat_map(|judgement| &judgement.destinations).map(|to| printable(&to.to_string())).collect();
    names.sort();
    names.dedup();
    match &names[..] {
        [] => String::new(),
        [first, second, _, _, ..] => format!(" to {first}, {second} and {} others", names.len() - 2),
        _ => format!(" to {}", names.join(" and ")),
    }
}

fn advice(refused: &[&Judgement]) -> String {
    let findings: Vec<&Finding> = refused.iter().flat_map(|judgement| &judgement.findings).collect();
    let (has_data, has_gap) = (
        findings.iter().any(|finding| finding.kind < Kind::Gap),
        findings.iter().any(|finding| finding.kind == Kind::Gap),
    );
    let on = |route: Route| refused.iter().any(|judgement| judgement.route == route);
    let mut lines: Vec<String> = Vec::new();
    if let Some(commit) =
        findings.iter().find_map(|finding| finding.place.commit.as_ref()).filter(|_| on(Route::GitPush))
    {
        lines.push(format!(
            "A push sends every commit, so deleting this in a new commit is not enough: it must come out of the \
             commits named.\n\
             For the last commit, fix the files, stage them and run `git commit --amend`. For an earlier one, run\n\
             `git reset --soft {commit}^`, fix and restage the files, and commit again (or use `git rebase -i`)."
        ));
    } else if on(Route::GitCommit) && has_data {
        lines
            .push("Take it out and stage the file again, or unstage the file with `git restore --staged FILE`.".into());
    } else if on(Route::GitAdd) && has_data {
        lines.push(
            "Take it out of the file, or leave the file out: add it to .gitignore if it should stay private.".into(),
        );
    } else if has_data {
        lines.push("Take it out, or put a made-up value in its place, and run the command again.".into());
    }
    if findings.iter().any(|finding| finding.rule == Finding::NOT_YET_KNOWN) {
        lines.push(
            "Write the content to a file in one command, then send that file by its plain name in the next.".into(),
        );
    } else if has_gap {
        lines.push("What cannot be read is not sent. Mend the cause above if it is yours to mend.".into());
    }
    lines.push(format!(
        "If this needs to {} as it is, stop and ask the user.",
        if has_data || has_gap { "go" } else { "run" }
    ));
    lines.join("\n") + "\n"
}
