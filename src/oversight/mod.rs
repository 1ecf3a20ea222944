//! What keeps the user in charge: who is calling, approvals, the snooze, the emergency stop, the log and its alerts.

pub mod approvals;
pub mod log;
mod notes;
pub mod notify;
pub mod switches;

use std::io::IsTerminal;

use serde::{Deserialize, Serialize};

use crate::hook::hosts::HOSTS;
use crate::sys::context::Context;
use crate::sys::errors::Harmless;

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum Caller {
    Agent,
    User,
    Script,
}

impl Caller {
    pub fn of(context: &Context) -> Self {
        let markers = HOSTS.iter().flat_map(|host| host.markers).chain(&["LOOSELIPS_AGENT", "AI_AGENT"]);
        if markers.into_iter().any(|marker| context.var(marker).is_some()) {
            return Self::Agent;
        }
        let has_terminal = || std::fs::File::open("/dev/tty").ok_because("there is then nobody to ask").is_some();
        if (std::io::stdin().is_terminal() || std::io::stderr().is_terminal()) && has_terminal() {
            return Self::User;
        }
        // Editors set this in the person's own terminal too, so it counts only away from one.
        if context.var("CLAUDECODE").is_some() { Self::Agent } else { Self::Script }
    }
}

fn now() -> i64 {
    jiff::Timestamp::now().as_second()
}
