//! What the user has set, as plain values.

use super::destination::Destination;

pub const CONFIG_NAME: &str = ".looselips-guard.json";
pub const LIST_NAME: &str = ".looselips-guard.list";

/// What the configs say about one send, with their layers already combined.
#[derive(Clone, Debug)]
pub struct SendSettings {
    pub route_is_on: bool,
    /// Whether anything may go to loopback, a unix socket or a folder.
    pub trusts_local: bool,
    /// Those of the send's destinations that the user trusts.
    pub trusted: Vec<Destination>,
}
