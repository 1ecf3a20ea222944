//! `looselips hook`: one event on standard input, one answer in the host's own form.

use std::io::{Read, Write};
use std::path::Path;

use anyhow::Context as _;
use serde_json::Value;

use super::gate::{self, Decision, Gate};
use super::{cli, inbound};
use crate::check::Check;
use crate::config::{Config, START_VARIABLE};
use crate::effect::Context;
use crate::foresee::{Plan, tool_call};
use crate::hazard::{self, Guard, Hazard};
use crate::hosts::event::{Action, Event};
use crate::hosts::reply::{Answer, Reply, reply};
use crate::hosts::{CLAUDE, Dialect, Host, Shims, Stage};
use crate::install::{self, canary};
use crate::os::LastWord;
use crate::oversight::approvals::{Layer, PASS_VARIABLE};
use crate::policy::Judgement;
use crate::read::Inputs;
use crate::{home, os, report};

/// Short of the 15 seconds after which the least patient host gives up. Most of those then go on as if we had agreed.
const DEADLINE_SECONDS: u32 = 12;
const LARGEST_EVENT: u64 = 256 << 20;

pub struct Hook {
    pub host: &'static Host,
    pub event: Event,
    pub context: Context,
    /// Whether `init` has seen to it that commands meet the shims.
    is_shimmed: bool,
}

pub fn run(named: Option<&'static Host>, is_shimmed: bool) -> u8 {
    os::prepare_for_work();
    let failure = |host, stage, name: &str, cause: &str| {
        let reason = format!(
            "looselips: refused, because the call could not be checked: {}.\nStop and ask the user.\n",
            report::printable(cause)
        );
        reply(
            host,
            stage,
            name,
            if matches!(stage, Stage::SessionStart | Stage::Other) {
                Answer::NoObjection
            } else {
                inbound::withheld(host, stage, reason)
            },
        )
    };
    let late =
        |host, stage, name: &str| set_if_late(failure(host, stage, name, "it took too long; try it in smaller steps"));
    late(named.unwrap_or(&CLAUDE), Stage::BeforeTool, "");
    os::end_after(DEADLINE_SECONDS);

    let mut text = Vec::new();
    let json = std::io::stdin()
        .take(LARGEST_EVENT)
        .read_to_end(&mut text)
        .map_err(anyhow::Error::from)
        .and_then(|_| parse(&text));
    // Some hosts run the hooks that are configured for Claude Code or Copilot CLI, with events of their own.
    let sender = json.as_ref().ok().and_then(Host::that_sent);
    let is_borrowed = |named: &Host| {
        ["claude", "copilot", "vscode"].contains(&named.name)
            && sender.is_some_and(|sender| {
                sender.name != named.name && ["cursor", "copilot", "vscode"].contains(&sender.name)
            })
    };
    let host = named.filter(|named| !is_borrowed(named)).or(sender).unwrap_or(&CLAUDE);
    let answer = match json.and_then(|json| Event::read(&json)) {
        Ok(event) => {
            let (stage, name) = (event.stage, event.name.clone());
            late(host, stage, &name);
            let is_shimmed = is_shimmed && named.is_some_and(|named| named.name == host.name);
            std::panic::set_hook(Box::new(|_| {}));
            let answer = std::panic::catch_unwind(|| Hook::new(host, event, is_shimmed).answer())
                .unwrap_or_else(|_| Err(anyhow::anyhow!("looselips itself failed")));
            answer.map_or_else(
                |cause| failure(host, stage, &name, &format!("{cause:#}")),
                |answer| reply(host, stage, &name, answer),
            )
        }
        Err(cause) => failure(host, Stage::BeforeTool, "", &format!("{cause:#}")),
    };
    // Held until the end, so that the deadline cannot add a second answer.
    std::mem::forget(os::last_word());
    let LastWord { stdout, stderr, status } = rendered(answer);
    report::say(&stderr);
    if std::io::stdout().write_all(stdout.as_bytes()).and_then(|()| std::io::stdout().flush()).is_ok() {
        status
    } else {
        2
    }
}

/// JavaScript hosts cut long strings anywhere, and write the half character that is left as an escape.
pub(super) fn parse(text: &[u8]) -> anyhow::Result<Value> {
    let mended = || {
        let half = regex::bytes::Regex::new(r"(?i-u)\\\\|\\ud[89ab]..\\ud[c-f]..|(\\ud[89a-f]..)").ok()?;
        let mended = half.replace_all(text, |found: &regex::bytes::Captures| {
            found.get(1).map_or(found[0].to_vec(), |_| b"\\ufffd".into())
        });
        serde_json::from_slice(&mended).ok()
    };
    serde_json::from_slice(text).or_else(|error| mended().ok_or(error)).context("the event is not JSON")
}

fn set_if_late(answer: Reply) {
    *os::last_word() = rendered(answer);
}

fn rendered(Reply { stdout, stderr, status }: Reply) -> LastWord {
    LastWord { stdout: stdout.map_or(String::new(), |json| format!("{json}\n")), stderr, status }
}

impl Hook {
    fn new(host: &'static Host, event: Event, is_shimmed: bool) -> Self {
        let mut context = Context::of_this_process();
        context.cwd = event.cwd.as_ref().map_or(context.cwd.clone(), |cwd| context.path(cwd));
        if let (Some(project), None) = (event.roots.first(), context.var(START_VARIABLE)) {
            context.set(START_VARIABLE, project);
        }
        if let [_, others @ ..] = &event.roots[..] {
            crate::config::add_roots(&mut context, others);
        }
        // What the user set for the host is not for the agent to use.
        context.unset(gate::OVERRIDE);
        Self { host, event, context, is_shimmed }
    }

    fn answer(mut self) -> anyhow::Result<Answer> {
        if self.context.var(canary::VARIABLE).is_none()
            && let Ok(heard) = install::heard(self.host, &self.context.cwd)
            && !heard.exists()
        {
            // `check` then reports the hook as never called, which is all that depends on it.
            home::write_atomically(&heard, b"").ok();
        }
        match self.event.stage {
            Stage::BeforeTool => self.before_tool(),
            Stage::SessionStart => {
                self.put_shims_first()?;
                inbound::at_start(&self)
            }
            Stage::Prompt => inbound::on_prompt(&self),
            Stage::AfterTool => inbound::after_tool(&self),
            Stage::Other => Ok(Answer::NoObjection),
        }
    }

    /// Claude Code runs this file before each command.
    fn put_shims_first(&self) -> anyhow::Result<()> {
        let Some(file) = self.context.var("CLAUDE_ENV_FILE") else { return Ok(()) };
        let mut file = std::fs::File::options().append(true).create(true).open(file)?;
        Ok(writeln!(file, "\n{}\n{}", self.exports()?, inbound::filter_for_failures(self)?)?)
    }

    fn exports(&self) -> anyhow::Result<String> {
        let project = [START_VARIABLE, "CLAUDE_PROJECT_DIR", "GEMINI_PROJECT_DIR"]
            .iter()
            .find_map(|name| self.context.var(name))
            .map_or(&*self.context.cwd, Path::new);
        let [bin, project] =
            [&*install::bin()?, project].map(|path| shell_words::quote(&path.to_string_lossy()).into_owned());
        Ok(format!("export PATH={bin}:\"$PATH\" LOOSELIPS_AGENT=1 {START_VARIABLE}={project}"))
    }

    fn before_tool(&mut self) -> anyhow::Result<Answer> {
        let config = Config::anchored_at(&self.context).ok();
        let servers: Vec<&String> =
            config.iter().flat_map(Config::layers).flat_map(|layer| &layer.settings.mcp_servers).collect();
        let action = self.event.action(self.host, &servers)?;
        // Cursor sends shell and MCP calls twice, and only this event of the two can rewrite them.
        if self.host.dialect == Dialect::Cursor
            && self.event.name == "preToolUse"
            && matches!(action, Action::Shell { .. } | Action::Mcp { .. })
            && self.is_judged_by_own_event()
        {
            return Ok(self.rewritten(&action, config.as_ref(), None)?.map_or(Answer::NoObjection, Answer::Rewrite));
        }
        let (event, inputs) =
            (&self.event, Inputs::Foreseen { stdin: Vec::new(), written: Default::default(), files_may_appear: false });
        let mut hazards: Vec<Hazard> =
            config.iter().flat_map(|config| hazard::of_tool_name(&event.tool, &event.input, config)).collect();
        let (mut judgements, mut command, mut prefix) = (Vec::new(), event.tool.clone(), None);
        let sends = match &action {
            Action::Shell { command: text, folder, .. } => {
                let context = self.shell_context(folder.as_deref())?;
                match Plan::of(text, &context) {
                    Ok(plan) => {
                        hazards.extend(
                            hazard::of_plan(&plan, &self.context, config.as_ref())
                                .into_iter()
                                .chain(loosenings(&plan))
                                .chain(inbound::markers_written_by(&plan)),
                        );
                        if hazards.is_empty() && plan.is_all_shimmed() && self.host.shims != Shims::ByRewriting {
                            set_if_late(reply(self.host, Stage::BeforeTool, &event.name, Answer::NoObjection));
                        }
                        judgements = plan.judge(false);
                        let is_first_already = context.var("PATH") == self.context.var("PATH");
                        prefix = (self.host.shims == Shims::ByRewriting
                            && self.is_shimmed
                            && !is_first_already
                            && plan.may_hide_sends())
                        .then(|| self.exports())
                        .transpose()?;
                        judgements.extend(hazard::judged(std::mem::take(&mut hazards), &self.context));
                        command = name_of(&plan, &judgements);
                    }
                    Err(error) => hazards.push(Guard::Unparsed.blocks(
                        "its text",
                        format!("it cannot be read as shell: {}; mend it, or put it in a script", error.0),
                    )),
                }
                Vec::new()
            }
            Action::Edit(edits) => {
                hazards.extend(
                    hazard::of_edits(edits, &self.context).into_iter().chain(inbound::markers_in(edits, &self.context)),
                );
                Vec::new()
            }
            Action::Mcp { server, tool } => {
                hazards.extend(hazard::of_edits(&tool_call::local_edits(server, tool, &event.input), &self.context));
                tool_call::of_mcp(&event.tool, server, tool, &event.input, config.as_ref(), &self.context)
            }
            Action::Fetch => tool_call::of_web_tool(&event.input),
            Action::Read(_) | Action::Other => Vec::new(),
        };
        judgements.extend(
            sends.iter().map(|send| Check { context: &self.context, inputs: &inputs, explains: false }.judge(send)),
        );
        judgements.extend(hazard::judged(hazards, &self.context));

        let may_ask = self.host.asks && !(self.host.dialect == Dialect::Cursor && event.name == "preToolUse");
        let gate =
            Gate { command: &command, context: &self.context, layer: Layer::Hook(event.call_id.as_deref()), may_ask };
        Ok(match gate.decide(&judgements) {
            Decision::Refuse(reason) => Answer::Refuse(reason),
            Decision::Ask(reason, request) => {
                let is_asked_again = judgements
                    .iter()
                    .flat_map(|judgement| &judgement.findings)
                    .any(|finding| finding.rule == Guard::ForcePush.name());
                let pass = is_asked_again
                    .then(|| request.grant_on_pass().ok())
                    .flatten()
                    .map(|pass| format!("export {PASS_VARIABLE}={pass}"));
                Answer::Ask(reason, self.rewritten(&action, config.as_ref(), pass)?)
            }
            Decision::Pass if let Some(reason) = inbound::refusal_to_read(self, &action, config.as_ref())? => {
                Answer::Refuse(reason)
            }
            Decision::Pass => {
                self.rewritten(&action, config.as_ref(), prefix)?.map_or(Answer::NoObjection, Answer::Rewrite)
            }
        })
    }

    /// Whether Cursor's own hook file is the one that runs us, since that also has the shell and MCP events.
    fn is_judged_by_own_event(&self) -> bool {
        let project = self.event.roots.first().unwrap_or(&self.context.cwd);
        install::wiring::files(self.host, project).iter().any(|file| {
            std::fs::read_to_string(file).is_ok_and(|text| {
                install::wiring::our_part(&text).iter().any(|part| part.contains("beforeShellExecution"))
            })
        })
    }

    /// The context of a command, whose PATH has the shims first exactly if there is evidence that it will.
    fn shell_context(&self, folder: Option<&Path>) -> anyhow::Result<Context> {
        let (mut context, bin) = (self.context.clone(), install::bin().unwrap_or_default());
        context.cwd = crate::read::normalized(&context.path(folder.unwrap_or(Path::new(""))));
        let mut folders: Vec<_> = std::env::split_paths(context.var("PATH").unwrap_or_default()).collect();
        if self.is_shimmed && folders.first() != Some(&bin) {
            folders.insert(0, bin);
        } else if !self.is_shimmed && !self.host.keeps_path {
            folders.retain(|folder| !crate::exec::is_looselips(&folder.join("git")) && *folder != bin);
        }
        context.set("PATH", std::env::join_paths(folders)?);
        Ok(context)
    }

    /// The tool's input with `prefix` before its command and its output filtered, if either is called for.
    fn rewritten(
        &self,
        action: &Action,
        config: Option<&Config>,
        prefix: Option<String>,
    ) -> anyhow::Result<Option<Value>> {
        let Action::Shell { command, key, .. } = action else { return Ok(None) };
        let filtered = inbound::filtered_command(self, command, config)?;
        if prefix.is_none() && filtered.is_none() {
            return Ok(None);
        }
        let mut input = self.event.input.clone();
        input[*key] =
            prefix.into_iter().chain([filtered.unwrap_or(command.clone())]).collect::<Vec<_>>().join("; ").into();
        Ok(Some(input))
    }
}

/// The guard's own commands and variables, as far as they loosen it.
fn loosenings(plan: &Plan) -> Option<Hazard> {
    plan.steps.iter().find_map(|step| {
        let subject: String = match () {
            () if step.context.var(gate::OVERRIDE).is_some() => "the override variable".into(),
            () if step.program() == "looselips" && cli::loosens(&step.argv) => {
                format!("`looselips {}`", step.argv[1].display())
            }
            () => return None,
        };
        Some(Guard::SelfProtection.blocks(subject, "it loosens the guard, which only the user may do"))
    })
}

/// The step that is objected to, or else the first.
fn name_of(plan: &Plan, judgements: &[Judgement]) -> String {
    let objected = judgements
        .iter()
        .find(|judgement| !judgement.findings.is_empty() && !judgement.command.is_empty())
        .or(judgements.first());
    let first = plan
        .steps
        .iter()
        .map(crate::shell::Step::program)
        .find(|program| !program.is_empty() && !program.contains('\0'));
    objected
        .map(|judgement| &*judgement.command)
        .filter(|command| !command.is_empty())
        .or(first)
        .map_or("the command".into(), report::printable)
}
