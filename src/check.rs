//! The pipeline that every entry shares: effects, to content, to findings, to a judgement.

mod throwaway;

use std::path::Path;

use crate::check::throwaway::is_throwaway;
use crate::config::{Config, Judged, Origin};
use crate::git::{self, Listed, Repo};
use crate::hook::hazard;
use crate::model::destination::{Destination, Reach};
use crate::model::effect::{
    Effect, Force, GitCall, GitContent, Input, Invocation, Outbound, Prospect, Route, Source, Target,
};
use crate::model::finding::{Finding, Place};
use crate::model::judgement::{Exemption, Judgement};
use crate::policy::{self, SignIn};
use crate::read::{self, Examiner, Gathered, Inputs};
use crate::scan::Scanner;
use crate::sys::context::Context;
use crate::sys::errors::Harmless;
use crate::tools;

pub struct Check<'a> {
    pub context: &'a Context,
    pub inputs: &'a Inputs,
    /// Whether to list what would be sent, and to look even where nothing could be refused.
    pub explains: bool,
}

/// A config with the scanner that it asks for.
pub struct Inspector {
    pub config: Config,
    pub scanner: Scanner,
}

impl Check<'_> {
    pub fn effects(&self, call: &Invocation) -> Vec<Effect> {
        tools::effects(call, &|input| self.inputs.read(input, self.context))
    }

    pub fn judge_all(&self, effects: &[Effect]) -> Vec<Judged> {
        let judge = |effect: &Effect| match effect {
            Effect::Send(send) => vec![self.judge(send)],
            Effect::Discard(..) => Vec::new(),
            Effect::Push(push) if git::is_unknown(&push.call, &[push.remote.as_slice(), &push.refspecs].concat()) => {
                match hazard::git::of_unknown_deletion(push) {
                    Some(hazard) => Vec::from_iter(hazard::judged(vec![hazard], self.context)),
                    None => vec![refusal(Route::GitPush, Finding::not_yet_known(Place::named("what is pushed")))],
                }
            }
            Effect::Push(push) => match git::plan::sends(push) {
                Ok((sends, force)) => {
                    sends.iter().flat_map(|send| self.judge_push(send, force, &push.prospect)).collect()
                }
                Err(cause) => vec![refusal(Route::GitPush, Finding::gap(Place::named("the repository"), cause))],
            },
        };
        effects.iter().flat_map(judge).collect()
    }

    /// A push may both send what is private and drop what is there.
    pub fn judge_push(&self, send: &Outbound, force: Force, prospect: &Prospect) -> Vec<Judged> {
        let hazards = send.sources.iter().flat_map(|source| match source {
            Source::Git(call, GitContent::Updates { url, updates, .. }) => {
                hazard::git::of_push(call, url, updates, force, prospect)
            }
            _ => Vec::new(),
        });
        let sends_nothing = match &send.sources[..] {
            [Source::Git(_, GitContent::Updates { updates, .. })] => updates.iter().all(|update| update.new.is_none()),
            _ => false,
        };
        let sent = if sends_nothing && !self.explains {
            Judged::new(Judgement::new(send.route, Vec::new()), None)
        } else {
            self.judge(send)
        };
        [sent].into_iter().chain(hazard::judged(hazards.collect(), self.context)).collect()
    }

    pub fn judge(&self, send: &Outbound) -> Judged {
        self.try_to_judge(send).unwrap_or_else(|cause| {
            // A source may be missing while the config itself can still say that nothing is to be refused.
            let refused = refusal(send.route, Finding::gap(Place::named("the config"), cause));
            let config = Config::load(self.context).ok_because("the refusal names the cause");
            Judged::new(refused.judgement, config.as_ref())
        })
    }

    fn try_to_judge(&self, send: &Outbound) -> anyhow::Result<Judged> {
        let mut config = self.config_for(send)?;
        // Asking git for a repository's remotes costs more than a small scan, so it waits until there is a finding.
        let is_cheap = self.explains
            || !send.targets.iter().any(|target| matches!(target, Target::Remotes(_) | Target::GhRemote { .. }));
        let mut judgement = Judgement::new(send.route, if is_cheap { self.destinations(send) } else { Vec::new() });
        let settings = config.settings_for(send.route, &judgement.destinations);
        judgement.unexamined = policy::exemption_of_send(&settings, send.route, &judgement.destinations);
        if is_kept_in_throwaway(send, &config) {
            judgement.unexamined = Some(Exemption::Throwaway);
        }
        if judgement.unexamined.is_some() && !self.explains {
            return Ok(Judged::new(judgement, Some(&config)));
        }

        let (gathered, listed) = self.gather(send);
        gathered.folders().try_for_each(|folder| config.search(folder))?;
        listed.iter().flat_map(Listed::folders).try_for_each(|folder| config.search(&folder))?;
        if self.explains {
            judgement.contents = gathered.names().chain(listed.iter().flat_map(Listed::names)).collect();
        }
        if judgement.unexamined.is_some() {
            return Ok(Judged::new(judgement, None));
        }

        let inspector = Inspector::new(config, self.context)?;
        let size_limit = policy::has_size_limit(send.route).then(|| inspector.config.size_limit());
        let findings = inspector.examine(size_limit, |examiner| {
            // What a commit has besides its files is its message, which may be of any length.
            let size_limit = if send.route == Route::GitCommit { None } else { examiner.size_limit };
            gathered
                .examine(&Examiner { size_limit, ..examiner })
                .into_iter()
                .chain(listed.into_iter().flat_map(|listed| listed.examine(&examiner)))
                .collect()
        });
        if !is_cheap && !findings.is_empty() {
            judgement.destinations = self.destinations(send);
        }
        inspector.weigh(&mut judgement, findings, self.context);
        Ok(Judged::new(judgement, Some(&inspector.config)))
    }

    /// The configs of the call's folder, and of the files and repositories that it names.
    pub fn config_for(&self, send: &Outbound) -> anyhow::Result<Config> {
        let mut config = Config::load(self.context)?;
        for source in &send.sources {
            let named = match source {
                Source::Input(Input::Path(path), _) | Source::Tree(path) | Source::Glob(path) => {
                    vec![self.context.path(path)]
                }
                Source::Rsync { roots, .. } => roots.iter().map(|root| self.context.path(root)).collect(),
                Source::Git(call, _) => {
                    let named = ["GIT_DIR", "GIT_WORK_TREE"].iter().filter_map(|name| call.context.var(name));
                    named.map(|path| call.context.path(path)).chain([call.context.cwd.clone()]).collect()
                }
                _ => Vec::new(),
            };
            for path in named {
                let real = path.canonicalize().ok_because("reading the file reports it").filter(|real| *real != path);
                for path in [path].iter().chain(&real) {
                    config.start_from(&crate::sys::files::normalized(if path.is_dir() {
                        path
                    } else {
                        path.parent().unwrap_or(path)
                    }))?;
                }
            }
            // A repository that is named apart from its working tree is not found from any file.
            if let Source::Git(call, _) = source
                && call.context.var("GIT_DIR").is_some()
                && let Some(repo) = Repo::open(call)?
            {
                repo.folders().try_for_each(|folder| config.start_from(&folder))?;
                for layer in config.layers().iter().filter(|layer| layer.origin == Origin::InProject) {
                    if repo.tracks(&layer.file)? {
                        layer.distrust();
                    }
                }
            }
        }
        Ok(config)
    }

    pub fn destinations(&self, send: &Outbound) -> Vec<Destination> {
        let resolve = |target: &Target| match target {
            Target::Known(destination) => vec![destination.clone()],
            Target::Ssh { host, options } => vec![read::ssh::destination(host, options, self.context)],
            Target::Remotes(call) => {
                let remotes: Vec<_> = remotes(call).into_iter().filter(|remote| remote.reach != Reach::Local).collect();
                if remotes.is_empty() {
                    vec![Destination::unknown("wherever this repository is pushed")]
                } else {
                    remotes
                }
            }
            Target::GhRemote { host } => {
                let found = Repo::open(&GitCall::at(self.context, Path::new("")))
                    .and_then(|repo| repo.map_or(Ok(Vec::new()), |repo| repo.gh_default(host.as_deref())));
                let Some(found) = found.ok_because("an unknown destination is the strictest") else {
                    return vec![Destination::unknown("whichever repository gh picks")];
                };
                let found = Some(found).filter(|found| !found.is_empty());
                found.unwrap_or(vec![Destination::host(host.as_deref().unwrap_or("github.com"))])
            }
        };
        let mut destinations: Vec<Destination> = send.targets.iter().flat_map(resolve).collect();
        destinations.sort();
        destinations.dedup();
        destinations
    }

    fn gather(&self, send: &Outbound) -> (Gathered, Vec<Listed>) {
        let (mut gathered, mut listed) = (Gathered::default(), Vec::new());
        for source in &send.sources {
            match source {
                Source::Git(call, content) if git::is_unknown(call, content.words()) => {
                    gathered.gaps.push(Finding::not_yet_known(Place::named("what git takes in")));
                }
                Source::Git(call, content) => match Listed::of(call, content, self.inputs) {
                    Ok(None) if matches!(content, GitContent::Hosted(_)) => {
                        gathered.gaps.push(Finding::gap(Place::named("the repository"), git::NOT_CLONED))
                    }
                    Ok(found) => listed.extend(found),
                    Err(cause) => gathered.gaps.push(Finding::gap(Place::named("the repository"), cause)),
                },
                source => gathered.add(source, self.context, self.inputs),
            }
        }
        (gathered, listed)
    }
}

impl Inspector {
    pub fn new(config: Config, context: &Context) -> anyhow::Result<Self> {
        Ok(Self { scanner: config.scanner(context)?, config })
    }

    pub fn examine(&self, size_limit: Option<u64>, work: impl FnOnce(Examiner) -> Vec<Finding>) -> Vec<Finding> {
        let excuses = |finding: &Finding| self.config.excuses(finding, &self.scanner);
        work(Examiner { scanner: &self.scanner, excuses: &excuses, size_limit, keeps_all: false, progress: None })
    }

    pub fn weigh(&self, judgement: &mut Judgement, findings: Vec<Finding>, context: &Context) {
        let remotes = || remotes(&GitCall::at(context, Path::new("")));
        let settings = self.config.settings_for(judgement.route, &judgement.destinations);
        policy::weigh(judgement, findings, &settings, &SignIn { context, remotes: &remotes });
    }
}

pub fn refusal(route: Route, finding: Finding) -> Judged {
    Judged::new(Judgement { findings: vec![finding], ..Judgement::new(route, Vec::new()) }, None)
}

fn is_kept_in_throwaway(send: &Outbound, config: &Config) -> bool {
    match (send.route, &send.targets[..]) {
        (Route::GitAdd | Route::GitCommit, [Target::Remotes(call)]) => is_throwaway(call, config),
        _ => false,
    }
}

fn remotes(call: &GitCall) -> Vec<Destination> {
    let remotes = Repo::open(call).and_then(|repo| repo.map_or(Ok(Vec::new()), |repo| repo.remotes()));
    remotes.ok_because("with none known, the destination is unknown, which is the strictest").unwrap_or_default()
}
