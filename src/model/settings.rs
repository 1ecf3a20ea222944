//! What the user has set, as plain values.

pub const CONFIG_NAME: &str = ".looselips-guard.json";
pub const LIST_NAME: &str = ".looselips-guard.list";
