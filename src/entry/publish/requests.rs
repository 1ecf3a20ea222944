//! Judges the requests of a publisher that is behind a proxy of its own.

use std::io::Read;
use std::path::PathBuf;
use std::sync::Arc;

use super::judge;
use crate::config::Config;
use crate::model::destination::Destination;
use crate::model::effect::Route;
use crate::proxy::{Access, Judge, Refusal};
use crate::read::http::Outgoing;
use crate::report;
use crate::sys::exec::supervise::Callbacks;
use crate::tools::publish::upload;

pub struct Requests {
    /// That of the call's callbacks.
    pub folder: PathBuf,
    pub command: String,
    /// Nothing if it cannot be loaded.
    pub config: Option<Config>,
    /// For what is no package that we know.
    pub general: Arc<dyn Judge>,
    pub others: OtherRequests,
}

#[derive(Clone, Copy, PartialEq)]
pub enum OtherRequests {
    /// This proxy stands in for that of `looselips run`.
    AllJudged,
    /// Only what may be a package in a form that is new to us.
    UploadsJudged,
}

impl Judge for Requests {
    fn access(&self, destination: &Destination) -> Access {
        let Some(config) = &self.config else { return Access::Read };
        let has_nothing_to_judge = self.others == OtherRequests::UploadsJudged && !config.route_is_on(Route::Publish);
        if has_nothing_to_judge || config.leaves_unread(destination) { Access::Unread } else { Access::Read }
    }

    fn verdict(&self, outgoing: &Outgoing) -> Result<(), Refusal> {
        self.judge(outgoing).unwrap_or_else(|cause| {
            report::complain(&format!("refused `{}`: cannot check its upload: {cause:#}", self.command));
            Callbacks::mark_refused(&self.folder);
            Err(refusal())
        })
    }
}

impl Requests {
    fn judge(&self, outgoing: &Outgoing) -> anyhow::Result<Result<(), Refusal>> {
        let mut may_be_upload = false;
        if let Outgoing::Request { head, body } = outgoing {
            let mut content = Vec::new();
            body.reader()?.read_to_end(&mut content)?;
            let is_encoded = !head.text("content-encoding").is_empty();
            if !is_encoded && let Some(send) = upload::package(&head.url, &content) {
                let passes = judge::lets_through(&self.folder, &self.command, &send, judge::Stage::Upload)?;
                return Ok(if passes { Ok(()) } else { Err(refusal()) });
            }
            may_be_upload = head.method == "PUT" || is_encoded && !head.url.ends_with("/git-upload-pack");
        }
        if may_be_upload || self.others == OtherRequests::AllJudged {
            return Ok(self.general.verdict(outgoing));
        }
        Ok(Ok(()))
    }
}

/// The tool prints this, after the whole refusal has been shown.
fn refusal() -> Refusal {
    Refusal("the upload was refused by looselips".into())
}
