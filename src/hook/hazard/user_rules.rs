//! The user's own rules, for commands and for tool calls.

use serde_json::Value;

use super::{Guard, Hazard};
use crate::config::Config;
use crate::config::schema::{CommandRule, RuleVerdict};
use crate::hook::call::Call;
use crate::hook::follow::Step;
use crate::hook::repository::Refs;
use crate::model::effect::Push;
use crate::tools::git::Split;

/// A rule may spell a step as it is typed, or more plainly.
pub fn of_step(step: &Step, config: &Config) -> Vec<Hazard> {
    if step.argv.is_empty() || !are_set(config) || step.argv.iter().any(|word| word == "--help") {
        return Vec::new();
    }
    let spelled = |first: &str, rest: &[std::ffi::OsString]| {
        rest.iter().fold(first.to_string(), |text, word| text + " " + &word.to_string_lossy())
    };
    let args: Vec<_> = step.shown_args().into_iter().map(Into::into).collect();
    let set =
        step.context.env.iter().filter(|(name, value)| *name != "PATH" && step.start.env.get(*name) != Some(value));
    let set: String = set.map(|(name, value)| format!("{}={} ", name.display(), value.display())).collect();
    let typed = spelled(&step.argv[0].to_string(), &args);
    let mut spellings = vec![spelled(step.program(), &args), set + &typed, typed];
    if step.program() == "git" {
        let split = Split::of(&args);
        spellings.push(spelled(&format!("git {}", String::from_utf8_lossy(split.command)), split.args));
    }
    matching(config, &spellings, &super::commands::subject(step))
}

/// However a push is typed, it also counts as `git push REMOTE BRANCH` for each branch that it sets.
pub fn of_push(push: &Push, call: &Call, refs: &Refs, config: &Config) -> Vec<Hazard> {
    let Some(today) = refs.push_in_todays_terms(push, call) else { return Vec::new() };
    let (remote, branches) = match crate::git::plan::branches(&today.push) {
        Ok(pushed) => pushed,
        Err(cause) => {
            let reason = format!("cannot tell whether your rules allow these branches: {cause:#}");
            return vec![Guard::UserRules.asks("`git push`", reason)];
        }
    };
    let spellings = branches.iter().map(|branch| format!("git push {remote} {branch}"));
    spellings.flat_map(|spelled| matching(config, std::slice::from_ref(&spelled), &format!("`{spelled}`"))).collect()
}

/// A rule's `match` is tried on the arguments as JSON, and on each of their values.
pub fn of_tool_name(tool: &str, input: &Value, config: &Config) -> Vec<Hazard> {
    let texts = || crate::hook::tool_call::leaves(input).into_iter().map(|(_, text)| text).chain([input.to_string()]);
    let applies = |rule: &&CommandRule| {
        rule.tool.as_ref().is_some_and(|name| name.is_match(tool))
            && rule.matches.as_ref().is_none_or(|pattern| texts().any(|text| pattern.is_match(&text)))
    };
    rules(config).filter(applies).map(|rule| by_user(rule, &format!("the tool {tool}"))).collect()
}

fn matching(config: &Config, spellings: &[String], subject: &str) -> Vec<Hazard> {
    let applies = |rule: &&CommandRule| {
        rule.tool.is_none()
            && rule.matches.as_ref().is_some_and(|pattern| spellings.iter().any(|spelled| pattern.is_match(spelled)))
    };
    rules(config).filter(applies).map(|rule| by_user(rule, subject)).collect()
}

pub fn are_set(config: &Config) -> bool {
    rules(config).next().is_some()
}

fn rules(config: &Config) -> impl Iterator<Item = &CommandRule> {
    config.layers().iter().flat_map(|layer| &layer.settings.rules.commands)
}

fn by_user(rule: &CommandRule, subject: &str) -> Hazard {
    match rule.verdict {
        RuleVerdict::Ask => Guard::UserRules.asks(subject, &rule.reason),
        RuleVerdict::Block => Guard::UserRules.blocks(subject, &rule.reason),
    }
}
