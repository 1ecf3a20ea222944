//! Gets a call that is ahead of its shim to go through it, by way of `looselips guard`. That is for the sends that the
//! hook cannot judge: those of a tool that builds what it uploads, and those of files that are yet to be made.

use super::call::Call;
use super::follow::launchers::{self, PackageCall, Search};
use super::follow::{Disk, Plan, Reader, Step};
use crate::model::effect::{Source, Tool};
use crate::model::rules::programs::BUILDERS;
use crate::shell::Value;
use crate::sys::context::Context;
use crate::sys::errors::Harmless;
use crate::tools::publish::{Job, Publisher};

/// Each try follows the whole command again.
const MOST_TRIES: usize = 24;

/// Whether the step sends something that only its shim can see, and will meet no shim.
pub fn needs_guard(step: &Step) -> bool {
    BUILDERS.has(step.program()) && sends_unshimmed(step)
}

/// What stands for the content of a step that [needs the guard](needs_guard).
pub fn gap(step: &Step) -> Source {
    let words: Vec<String> = start_of(step).iter().map(Value::to_string).collect();
    let cause = format!(
        "this call would not meet the shim, which alone sees that. In its place, run: {}{}",
        guard_words(),
        shell_words::join(words)
    );
    Source::gap(format!("what `{}` uploads", step.program()), cause)
}

/// The command with `looselips guard --` before each step that is better judged by its shim, and its new plan.
///
/// The parser keeps no positions. So each place where the program is named is tried, and one is taken only if the
/// command then does just what it did before.
pub fn rewritten(command: &str, plan: &Plan, reader: Reader, start: &Context) -> Option<(String, Plan)> {
    let (mut best, mut tries) = (None, 0..MOST_TRIES);
    loop {
        let (text, plan): (&str, &Plan) =
            best.as_ref().map_or((command, plan), |(text, plan): &(String, Plan)| (text, plan));
        let places: Vec<usize> = unguarded(plan).flat_map(|step| places_of(&start_of(step)[0], text)).collect();
        let better = places.into_iter().zip(&mut tries).find_map(|(at, _)| {
            let text = format!("{}{}{}", &text[..at], guard_words(), &text[at..]);
            let changed = reader.follow(&Value::from(&text), start).ok_because("that was the wrong place")?;
            let is_better = does_the_same(plan, &changed) && unguarded(&changed).count() < unguarded(plan).count();
            is_better.then_some((text, changed))
        });
        if better.is_none() {
            return best;
        }
        best = better;
    }
}

fn unguarded(plan: &Plan) -> impl Iterator<Item = &Step> {
    let takes_new_files = |step: &Step| step.disk == Disk::FilesChanged && sends_unshimmed(step);
    plan.steps.iter().filter(move |step| needs_guard(step) || takes_new_files(step) || releases_unshimmed(step))
}

/// The shim of a package manager watches the release script that it runs.
fn releases_unshimmed(step: &Step) -> bool {
    let Some(publisher) = step.tool().and_then(Publisher::of) else { return false };
    // In `npx pnpm publish`, the next step is the one to guard.
    !step.reaches_shim()
        && PackageCall::launched_by(&step.argv).is_none()
        && Call::of(step).is_some_and(|call| publisher.job(&call.invocation.args) == Job::RunsRelease)
}

fn sends_unshimmed(step: &Step) -> bool {
    step.tool().is_some_and(Tool::comes_in_packages)
        && !step.reaches_shim()
        && Call::of(step).is_some_and(|call| !call.effects().is_empty())
}

/// The call that the guard goes before.
fn start_of(step: &Step) -> &[Value] {
    match &step.search {
        Search::Package(launcher) => launcher,
        _ => &step.argv,
    }
}

/// Our own path, since a PATH without the shims has no `looselips` either.
fn guard_words() -> String {
    let own = std::env::current_exe().ok_because("the shell then looks for it").unwrap_or("looselips".into());
    format!("{} guard -- ", shell_words::quote(&own.to_string_lossy()))
}

/// Where a word of `text` that ends with the name of `program` may begin.
fn places_of(program: &Value, text: &str) -> Vec<usize> {
    let program = program.to_string();
    let name = program.rsplit('/').next().unwrap_or_default();
    let mut places = Vec::new();
    for (at, _) in text.match_indices(name) {
        // A quote may begin the word itself, or a script that begins with it.
        for ends in [" \t\n;&|(`", "'\""] {
            places.push(text[..at].rfind(|letter| ends.contains(letter)).map_or(0, |end| end + 1));
        }
        places.extend(text[..at].rfind(['\'', '"']));
    }
    places.dedup();
    places
}

/// Whether two plans differ in nothing but `looselips guard`. A wrapper's words hold those of the step after it.
fn does_the_same(one: &Plan, other: &Plan) -> bool {
    let guard = guard_words();
    let doings = |plan: &Plan| -> Vec<[String; 3]> {
        let steps = plan.steps.iter().filter(|step| launchers::guarded_by(&step.argv).is_none());
        let doing = |step: &Step| {
            let written = step.redirection.as_ref().map(|redirection| redirection.content.to_string());
            let [words, input] = [Value::join(&step.argv, " ").to_string(), step.stdin.to_string()];
            [words.replace(&guard, ""), input.replace(&guard, ""), written.unwrap_or_default()]
        };
        steps.map(doing).collect()
    };
    doings(one) == doings(other)
}
