//! Hazards that a command's own words show, by the tables in `rules/hazards.toml`.

use super::{Guard, Hazard, downloads, elsewhere, statements};
use crate::config::Config;
use crate::hook::follow::Step;
use crate::model::rules::hazards::{COMMANDS, Command, LAUNCHERS, SERVICES};
use crate::scan::mask;
use crate::shell::{Options, Value};
use crate::sys::errors::Harmless;

pub fn of_step(step: &Step, earlier: &[Step], config: Option<&Config>) -> Vec<Hazard> {
    let (program, args) = (step.program(), step.shown_args());
    let args: Vec<&str> = args.iter().map(|arg| &**arg).collect();
    if program.is_empty() || args.contains(&"--help") || args.contains(&"-help") || args.first() == Some(&"help") {
        return Vec::new();
    }
    let mut hazards = Vec::new();
    let words: Vec<&str> = [program].into_iter().chain(args.iter().copied()).collect();
    for rule in rules_against(step, step, earlier, 0) {
        let guard = serde_json::from_value(rule.guard.into()).ok_because("the test of the table's examples fails");
        let guard: Guard = guard.unwrap_or(Guard::System);
        hazards.push(if rule.blocks {
            guard.blocks(subject(step), rule.reason)
        } else {
            guard.asks(subject(step), rule.reason)
        });
    }
    if downloads::is_run_by(step) {
        hazards.push(
            Guard::PipeToShell
                .asks(subject(step), "it runs a download unread; save it to a file, read that, and then run it"),
        );
    }
    let all_rules = || config.into_iter().flat_map(Config::layers).map(|layer| &layer.settings.rules);
    let is_init_script = step.argv[0].beginning().starts_with(b"/etc/init.d/");
    if (["systemctl", "service", "rc-service"].contains(&program)
        || is_init_script
        || words.starts_with(&["brew", "services"]))
        && args.iter().any(|arg| ["stop", "disable", "mask", "kill"].contains(arg))
    {
        let is_listed = |name: &&str| {
            SERVICES.has(name.to_lowercase())
                || all_rules().any(|rules| rules.services.iter().any(|listed| listed == name))
        };
        let stopped = words.iter().filter_map(|arg| arg.split(['.', '@']).next());
        let stopped =
            stopped.map(|name| downloads::without_version(name).strip_suffix('-').unwrap_or(name)).find(is_listed);
        hazards.extend(
            stopped.map(|name| {
                Guard::Services.asks(subject(step), format!("it stops {name}, which other things depend on"))
            }),
        );
    }
    hazards
}

/// The command without its passwords, which only its separate words show.
pub fn subject(step: &Step) -> String {
    let args = step.shown_args();
    let words = mask::command(&[step.program().into()].into_iter().chain(args).collect::<Vec<_>>());
    let shown = |word: &String| if word.is_empty() || word.contains(' ') { format!("'{word}'") } else { word.clone() };
    format!("`{}`", words.iter().map(shown).collect::<Vec<_>>().join(" "))
}

/// `outer` is the step on this machine, whose input reaches `step`.
fn rules_against(step: &Step, outer: &Step, earlier: &[Step], depth: usize) -> Vec<&'static Command> {
    let words: Vec<_> = step.argv.iter().map(Value::to_string).collect();
    let words: Vec<&str> = words.iter().map(|word| &**word).collect();
    let launched = words.iter().take(if LAUNCHERS.has(step.program()) { 5 } else { 1 });
    let starts = launched.take_while(|word| !["add", "install", "remove", "why"].contains(word)).count();
    let is_against = |rule: &&Command| {
        (0..starts).any(|at| {
            // A package runner may name a version, and a script its folder.
            let name = words[at].rsplit('/').next().and_then(|name| name.split('@').next()).unwrap_or_default();
            rule.programs.iter().any(|glob| fits(glob, name))
                && (at + depth == 0 || ["database", "infrastructure"].contains(&rule.guard))
                && applies(rule, step, outer, earlier, &words[at + 1..])
        })
    };
    let inside = if depth < 3 { elsewhere::steps_of(step) } else { Vec::new() };
    COMMANDS
        .iter()
        .filter(is_against)
        .chain(inside.iter().flat_map(|inner| rules_against(inner, outer, &[], depth + 1)))
        .collect()
}

fn applies(rule: &Command, step: &Step, outer: &Step, earlier: &[Step], args: &[&str]) -> bool {
    let occurs = |phrase: &&str| {
        let is_value = |at: usize| at > 0 && rule.valued.iter().any(|glob| fits(glob, args[at - 1]));
        let mut rest = (0..args.len()).filter(|at| !is_value(*at)).map(|at| args[at]);
        phrase.split(' ').all(|glob| rest.any(|arg| fits(glob, arg)))
            || phrase.split_once('=').is_some_and(|(name, value)| step.context.text(name) == Some(value))
    };
    let has_come = |phrase: &&str| {
        earlier.iter().any(|other| {
            let is_shared = || {
                other.chain == step.chain
                    && Options::anywhere(rule.valued, other.args())
                        .1
                        .first()
                        .is_some_and(|name| args.contains(&&*name.to_string()))
            };
            let mut rest = other.argv.iter().map(Value::to_string);
            phrase.split(' ').all(|glob| if glob == "@" { is_shared() } else { rest.any(|word| fits(glob, &word)) })
        })
    };
    let asks_for_help = rule.guard == "infrastructure" && args.last() == Some(&"-h");
    !asks_for_help
        && !rule.unless.iter().any(occurs)
        && (rule.words.is_empty() || rule.words.iter().any(occurs))
        && (rule.after.is_empty() || rule.after.iter().any(has_come))
        && !rule.unless_after.iter().any(has_come)
        && (!rule.opens_files || !std::ptr::eq(step, outer) || statements::opens_data(step, earlier))
        && (rule.statements.is_empty() || statements::has_any(rule.statements, step, outer, args))
}

fn fits(glob: &str, word: &str) -> bool {
    match glob.bytes().position(|byte| b"*?[".contains(&byte)) {
        // Most words are ruled out before the glob is compiled.
        Some(first) => word.starts_with(&glob[..first]) && crate::shell::fields::fits(glob)(word.as_bytes()),
        None => glob == word,
    }
}
