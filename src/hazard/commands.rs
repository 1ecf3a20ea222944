//! Hazards that a command's own words show: those in `rules/hazards.toml`, and the user's.

use bstr::ByteSlice;

use super::{Guard, Hazard, elsewhere};
use crate::config::Config;
use crate::config::schema::{CommandRule, RuleVerdict};
use crate::effect::Input;
use crate::rules::hazards::{COMMANDS, Command, INTERPRETERS, LAUNCHERS, SERVICES};
use crate::shell::Step;

pub fn of_step(step: &Step, config: Option<&Config>) -> Vec<Hazard> {
    let (program, args): (_, Vec<_>) =
        (step.program(), step.argv.iter().skip(1).map(|arg| arg.to_string_lossy()).collect());
    let args: Vec<&str> = args.iter().map(|arg| &**arg).collect();
    if program.is_empty() || args.contains(&"--help") || args.contains(&"-help") {
        return Vec::new();
    }
    // Enough of it to recognise, which also binds an approval to this very command.
    let whole = shell_words::join([program].iter().chain(&args));
    let subject = format!("`{}`", &whole[..whole.floor_char_boundary(200)]);
    let mut hazards = Vec::new();
    let words: Vec<&str> = [program].into_iter().chain(args.iter().copied()).collect();
    for rule in rules_against(step, step, 0) {
        // A misspelt guard in the table fails the test of its examples.
        let guard: Guard = serde_json::from_value(rule.guard.into()).unwrap_or(Guard::System);
        hazards.push(if rule.blocks { guard.blocks(&subject, rule.reason) } else { guard.asks(&subject, rule.reason) });
    }
    if runs_download(step, &args) {
        hazards.push(
            Guard::PipeToShell
                .asks(&subject, "it runs a download unread; save it to a file, read that, and then run it"),
        );
    }
    let all_rules = || config.into_iter().flat_map(Config::layers).map(|layer| &layer.settings.rules);
    let is_init_script = step.argv[0].as_encoded_bytes().starts_with(b"/etc/init.d/");
    if (["systemctl", "service", "rc-service"].contains(&program)
        || is_init_script
        || words.starts_with(&["brew", "services"]))
        && args.iter().any(|arg| ["stop", "disable", "mask", "kill"].contains(arg))
    {
        let is_listed = |name: &&str| {
            SERVICES.has(name.to_lowercase())
                || all_rules().any(|rules| rules.services.iter().any(|listed| listed == name))
        };
        let stopped = words.iter().filter_map(|arg| arg.split(['.', '@']).next()).find(is_listed);
        hazards.extend(
            stopped
                .map(|name| Guard::Services.asks(&subject, format!("it stops {name}, which other things depend on"))),
        );
    }
    let spelled = [&[program][..], &args].concat().join(" ");
    let users = all_rules()
        .flat_map(|rules| &rules.commands)
        .filter(|rule| rule.tool.is_none() && rule.matches.as_ref().is_some_and(|pattern| pattern.is_match(&spelled)));
    hazards.extend(users.map(|rule| by_user(rule, &subject)));
    hazards
}

/// The user's rules for a host's or an MCP server's tool.
pub fn of_tool_name(tool: &str, input: &serde_json::Value, config: &Config) -> Vec<Hazard> {
    let rules = config.layers().iter().flat_map(|layer| &layer.settings.rules.commands);
    let applies = |rule: &&CommandRule| {
        rule.tool.as_ref().is_some_and(|name| name.is_match(tool))
            && rule.matches.as_ref().is_none_or(|pattern| pattern.is_match(&input.to_string()))
    };
    rules.filter(applies).map(|rule| by_user(rule, &format!("the tool {tool}"))).collect()
}

fn by_user(rule: &CommandRule, subject: &str) -> Hazard {
    match rule.verdict {
        RuleVerdict::Ask => Guard::UserRules.asks(subject, &rule.reason),
        RuleVerdict::Block => Guard::UserRules.blocks(subject, &rule.reason),
    }
}

/// `outer` is the step on this machine, whose input reaches `step`.
fn rules_against(step: &Step, outer: &Step, depth: usize) -> Vec<&'static Command> {
    let words: Vec<_> = step.argv.iter().map(|word| word.to_string_lossy()).collect();
    let words: Vec<&str> = words.iter().map(|word| &**word).collect();
    let launched = words.iter().take(if LAUNCHERS.has(step.program()) { 5 } else { 1 });
    let starts = launched.take_while(|word| !["add", "install", "remove", "why"].contains(word)).count();
    let is_against = |rule: &&Command| {
        (0..starts).any(|at| {
            // A package runner may name a version, and a script its folder.
            let name = words[at].rsplit('/').next().and_then(|name| name.split('@').next()).unwrap_or_default();
            rule.programs.iter().any(|glob| fits(glob, name))
                && (at + depth == 0 || ["database", "infrastructure"].contains(&rule.guard))
                && applies(rule, step, outer, &words[at + 1..])
        })
    };
    let inside = if depth < 3 { elsewhere::steps_of(step) } else { Vec::new() };
    COMMANDS
        .iter()
        .filter(is_against)
        .chain(inside.iter().flat_map(|inner| rules_against(inner, outer, depth + 1)))
        .collect()
}

fn applies(rule: &Command, step: &Step, outer: &Step, args: &[&str]) -> bool {
    let occurs = |phrase: &&str| {
        let is_value = |at: usize| at > 0 && rule.valued.contains(&args[at - 1]);
        let mut rest = (0..args.len()).filter(|at| !is_value(*at)).map(|at| args[at]);
        phrase.split(' ').all(|glob| rest.any(|arg| fits(glob, arg)))
            || phrase.split_once('=').is_some_and(|(name, value)| step.context.text(name) == Some(value))
    };
    let has_statement = || {
        let files = args
            .windows(2)
            .filter(|pair| ["-f", "--file", "-i"].contains(&pair[0]))
            .map(|pair| Input::Path(pair[1].into()));
        let inputs = [Input::Stdin]
            .into_iter()
            .chain(files)
            .map(|input| step.inputs.read(&input, &step.context).unwrap_or_default());
        let piped = outer.inputs.read(&Input::Stdin, &outer.context).ok().filter(|_| !std::ptr::eq(step, outer));
        let text = [args.join(";").into_bytes()]
            .into_iter()
            .chain(inputs)
            .chain(piped)
            .collect::<Vec<_>>()
            .join(&b';')
            .to_ascii_lowercase();
        // A statement starts with its verb, so a quoted "drop table" and the function truncate() are none.
        text.split(|byte| b";=\n.".contains(byte)).any(|statement| {
            let words = statement.fields().take(2).collect::<Vec<_>>().join(&b' ');
            let words = words.strip_prefix(b"-e").or(words.strip_prefix(b"-c")).unwrap_or(&words);
            rule.statements.iter().any(|verb| {
                words
                    .strip_prefix(verb.as_bytes())
                    .is_some_and(|rest| rest.is_empty() || rest.starts_with(b" ") || rest == b"()")
            })
        })
    };
    !rule.unless.iter().any(occurs)
        && (rule.words.is_empty() || rule.words.iter().any(occurs))
        && (rule.statements.is_empty() || has_statement())
}

/// `curl … | sh`, `bash <(curl …)` and `sh -c "$(curl …)"`, but not `curl … | python -m json.tool`.
fn runs_download(step: &Step, args: &[&str]) -> bool {
    let takes_script = match args.iter().find(|arg| !arg.starts_with('-')) {
        _ if args.contains(&"-") || args.contains(&"-s") => true,
        Some(first) => first.starts_with("/dev/") || first.trim_start().starts_with('\0'),
        None => !args.iter().any(|arg| arg.starts_with("-m")),
    };
    (INTERPRETERS.has(step.program()) || step.program() == "eval")
        && takes_script
        && step.fed_by.iter().any(|program| program == "curl" || program == "wget")
}

fn fits(glob: &str, word: &str) -> bool {
    match glob.bytes().position(|byte| b"*?[".contains(&byte)) {
        Some(first) => {
            word.starts_with(&glob[..first]) && glob::Pattern::new(glob).is_ok_and(|glob| glob.matches(word))
        }
        None => glob == word,
    }
}
