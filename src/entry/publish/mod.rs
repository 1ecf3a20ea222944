//! Watches a publisher that builds its package and uploads it in one call, so that what is judged is the archive that
//! really goes, after its scripts have run once.
//!
//! A tool that runs on Node is watched from inside, which leaves its network settings alone. Any other gets a proxy.

pub mod judge;
mod node;
mod questions;

use super::gate;
use super::shim::Launch;
use crate::check::{Check, Purpose};
use crate::install::canary;
use crate::model::destination::Destination;
use crate::model::effect::{Invocation, Outbound, Route, Source, Target, Tool};
use crate::read::Inputs;
use crate::report;
use crate::sys::context::Context;
use crate::sys::exec::REFUSED;
use crate::tools::publish::{Job, Publisher};
pub use questions::name_registry;

/// Runs a call whose `job` is not just to send files.
pub fn run(publisher: Publisher, mut job: Job, tool: Tool, mut launch: Launch) -> anyhow::Result<u8> {
    let call = &Invocation { tool, args: launch.args.clone(), context: Context::of_this_process() };
    let mut args = call.args.clone();
    if let Job::MayBeAlias(_) = job {
        args = questions::without_cargo_alias(call)?;
        job = publisher.job(&args);
    }
    if !matches!(job, Job::BuildsAndSends | Job::RunsRelease) {
        return Ok(launch.exec());
    }
    let command = publisher.command_name(&args);
    if let Some(token) = call.context.text(canary::VARIABLE) {
        return Ok(answer_canary(token, &command, &call.context));
    }
    let folder = launch.callbacks(&call.context)?.to_path_buf();
    if publisher.runs_node_scripts() {
        launch.env.extend(node::settings(&folder, &command, &call.context)?);
    }
    launch.supervise()
}

/// `looselips check` must not start the tool, so its token is judged in place of a package.
fn answer_canary(token: &str, command: &str, context: &Context) -> u8 {
    let send = Outbound {
        route: Route::Publish,
        targets: vec![Target::Known(Destination::host(canary::NOWHERE))],
        sources: vec![Source::text("the package", token)],
    };
    let check = Check { context, inputs: &Inputs::default(), purpose: Purpose::Decide };
    if gate::lets_through(command, &[check.judge(&send)]) {
        report::complain(&format!("`{command}` is not started while {} is set", canary::VARIABLE));
    }
    REFUSED
}
