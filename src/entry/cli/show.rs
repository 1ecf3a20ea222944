//! `list`, `presets` and `explain`.

use std::ffi::OsString;
use std::io::Write;
use std::path::Path;

use clap::Args;

use crate::check::Check;
use crate::config::{Config, sources};
use crate::effect::{Context, Effect, Invocation, Source, Tool};
use crate::foresee::Plan;
use crate::hazard;
use crate::policy::{Judgement, Verdict};
use crate::read::Inputs;
use crate::report::{self, explanation, printable};
use crate::rules::presets::PRESETS;

#[derive(Args)]
pub struct Explain {
    /// The command, such as `git push origin main`, or shell text as one argument. Exits 1 if it would be refused
    #[arg(required = true, trailing_var_arg = true, allow_hyphen_values = true)]
    command: Vec<OsString>,
}

impl Explain {
    pub fn run(self, out: &mut dyn Write) -> anyhow::Result<u8> {
        let context = Context::of_this_process();
        let program = Path::new(&self.command[0]).file_name().unwrap_or_default();
        let words: Vec<_> = self.command.iter().map(|word| word.to_string_lossy()).collect();
        // One argument is shell text, with its pipes and chains.
        let text = if let [text] = &words[..] { text.to_string() } else { shell_words::join(&words) };
        let (mut judgements, mut hazards, mut command) =
            (Vec::new(), Vec::new(), printable(&program.to_string_lossy()));
        match (Plan::of(&text, &context), Tool::named(program.as_encoded_bytes())) {
            (Err(error), _) => anyhow::bail!("that cannot be read as shell: {}", error.0),
            (Ok(plan), Some((tool, _))) if plan.steps.len() == 1 => {
                let call = Invocation { tool, args: plan.steps[0].argv[1..].to_vec(), context: context.clone() };
                let check = Check { context: &context, inputs: &Inputs::live(), explains: true };
                let mut effects = check.effects(&call);
                for effect in &mut effects {
                    if let Effect::Send(send) = effect
                        && send.sources.extract_if(.., |source| matches!(source, Source::Editor(_))).count() > 0
                    {
                        writeln!(out, "What is written in an editor is checked when the editor closes.")?;
                    }
                }
                (judgements, command) = (check.judge_all(&effects), report::command_name(&call));
                hazards = crate::foresee::hazards_of_lone_call(&call, &effects);
                hazards.extend(hazard::of_plan(&plan, &context, Config::load(&context).ok().as_ref()));
            }
            (Ok(plan), _) => {
                hazards.extend(hazard::of_plan(&plan, &context, Config::anchored_at(&context).ok().as_ref()));
                judgements.extend(plan.judge(true));
            }
        }
        judgements.extend(hazard::judged(hazards, &context));
        write!(out, "{}", explanation::of(&command, &judgements))?;
        Ok(u8::from(judgements.iter().map(Judgement::verdict).max() > Some(Verdict::Allow)))
    }
}

pub fn list(out: &mut dyn Write) -> anyhow::Result<()> {
    let config = Config::load(&Context::of_this_process())?;
    if config.layers().is_empty() {
        writeln!(
            out,
            "There is no config here, so only credentials and database dumps are guarded. Run `looselips init`."
        )?;
    }
    for layer in config.layers() {
        let settings = &layer.settings;
        writeln!(
            out,
            "{}{}",
            layer.file.display(),
            if layer.may_loosen() { "" } else { " (git tracks it, so it can only tighten)" }
        )?;
        let switched_off =
            settings.routes.iter().filter(|(_, switch)| !switch.0).map(|(route, _)| route.name().to_string());
        let sections: [(&str, Vec<String>); 9] = [
            ("term", layer.values()?.iter().cloned().chain(sources::listed(layer)?).collect()),
            ("pattern", settings.patterns.iter().map(|pattern| pattern.source.clone()).collect()),
            ("source", sources::of(layer).map(|source| source.path.clone()).collect()),
            ("rule file", settings.rules.files.clone()),
            ("allowed", settings.allow.clone()),
            ("spared path", settings.allow_paths.iter().map(|glob| glob.written.clone()).collect()),
            ("trusted", settings.trusted.iter().map(|trusted| trusted.written.clone()).collect()),
            ("rule off", settings.rules.off.clone()),
            ("route off", switched_off.collect()),
        ];
        let lines: String = sections
            .iter()
            .flat_map(|(kind, items)| items.iter().map(move |item| format!("  {kind:<12} {}\n", printable(item))))
            .collect();
        write!(out, "{}", if lines.is_empty() { "  nothing yet\n" } else { &lines })?;
    }
    Ok(())
}

pub fn presets(out: &mut dyn Write) -> anyhow::Result<()> {
    PRESETS.iter().try_for_each(|preset| writeln!(out, "{:<9} {}", preset.name, preset.about))?;
    Ok(writeln!(out, "\nAdd one with `looselips add --preset NAME`.")?)
}
