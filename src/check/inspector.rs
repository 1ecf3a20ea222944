//! A config with the scanner that it asks for.

use std::path::Path;

use super::destinations::remotes;
use crate::config::Config;
use crate::model::effect::GitCall;
use crate::model::finding::Finding;
use crate::model::judgement::Judgement;
use crate::policy::{self, SignIn};
use crate::read::Examiner;
use crate::scan::Scanner;
use crate::sys::context::Context;

pub struct Inspector {
    pub config: Config,
    pub scanner: Scanner,
}

impl Inspector {
    pub fn new(config: Config, context: &Context) -> anyhow::Result<Self> {
        Ok(Self { scanner: config.scanner(context)?, config })
    }

    pub fn examine(&self, size_limit: Option<u64>, work: impl FnOnce(Examiner) -> Vec<Finding>) -> Vec<Finding> {
        let is_allowlisted = |finding: &Finding| self.config.is_allowlisted(finding, &self.scanner);
        work(Examiner {
            scanner: &self.scanner,
            is_allowlisted: &is_allowlisted,
            size_limit,
            keeps_all: false,
            progress: None,
        })
    }

    pub fn weigh(&self, judgement: &mut Judgement, findings: Vec<Finding>, context: &Context) {
        let remotes = || remotes(&GitCall::at(context, Path::new("")));
        let settings = self.config.settings_for(judgement.route, &judgement.destinations);
        policy::weigh(judgement, findings, &settings, &SignIn { context, remotes: &remotes });
    }
}
