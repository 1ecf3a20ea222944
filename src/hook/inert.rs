//! A command that the hook judges may yet be refused, so the tools that are asked about it get none of its variables
//! or settings that could name a program.

use std::ffi::OsString;

use bstr::ByteSlice;

use crate::config::CALLER_VARIABLE;
use crate::model::effect::GitCall;
use crate::model::rules::programs::{INERT_SETTINGS, INERT_VARIABLES};
use crate::shell::fields::fits;
use crate::sys::context::Context;

/// The endings of variables that name a server, to which a credential may then go.
const SERVER_ENDINGS: [&str; 6] = ["_URL", "_HOST", "_ADDR", "_ENDPOINT", "_SERVER", "_REGISTRY"];

/// The folder of `step`, and the variables of the command's `start` with only the inert changes since.
pub fn context(step: &Context, start: &Context) -> Context {
    let mut inert = Context { cwd: step.cwd.clone(), ..start.clone() };
    // The terms of the place where a command starts hold wherever it goes.
    if start.var(CALLER_VARIABLE).is_none() {
        inert.set(CALLER_VARIABLE, &start.cwd);
    }
    for name in INERT_VARIABLES.iter().filter(|name| step.var(name).is_none()) {
        inert.unset(name);
    }
    let mut keys = step.env.iter().filter(|(name, _)| name.as_encoded_bytes().starts_with(b"GIT_CONFIG_KEY_"));
    let sets_only_inert = keys.all(|(_, key)| is_inert_setting(key.as_encoded_bytes()));
    for (name, value) in step.env.iter().filter(|(name, value)| start.env.get(*name) != Some(value)) {
        let is_inert = match &*name.to_string_lossy() {
            "GIT_SSH_COMMAND" => is_plain_ssh(value.as_encoded_bytes()),
            "GIT_CONFIG_COUNT" => sets_only_inert,
            name if name.starts_with("GIT_CONFIG_KEY_") || name.starts_with("GIT_CONFIG_VALUE_") => sets_only_inert,
            name => INERT_VARIABLES.has(name) || SERVER_ENDINGS.iter().any(|ending| name.ends_with(ending)),
        };
        if is_inert && is_known(value) {
            inert.set(name, value);
        }
    }
    inert
}

pub fn git_call(call: GitCall, start: &Context) -> GitCall {
    let (mut options, mut words) = (Vec::new(), call.options.into_iter());
    while let Some(option) = words.next() {
        let value = if option == "-c" || option == "--config-env" { words.next() } else { None };
        let is_inert = match &value {
            Some(setting) => option == "-c" && is_known(setting) && is_inert_setting(setting.as_encoded_bytes()),
            None => {
                is_known(&option)
                    && !["--exec-path", "--config-env"]
                        .iter()
                        .any(|name| option.as_encoded_bytes().starts_with_str(name))
            }
        };
        if is_inert {
            options.extend([option].into_iter().chain(value));
        }
    }
    GitCall { context: context(&call.context, start), options }
}

fn is_known(word: &OsString) -> bool {
    !crate::shell::Placeholders::are_in(word.as_encoded_bytes())
}

fn is_inert_setting(setting: &[u8]) -> bool {
    let (key, value) = setting.split_once_str("=").unwrap_or((setting, b""));
    let key = key.to_ascii_lowercase();
    key == b"core.sshcommand" && is_plain_ssh(value) || INERT_SETTINGS.iter().any(|pattern| fits(pattern)(&key))
}

/// Such as `ssh -i key -o IdentitiesOnly=yes`.
fn is_plain_ssh(command: &[u8]) -> bool {
    let lower = command.to_ascii_lowercase();
    command.starts_with(b"ssh ")
        && command.find_byteset(b";&|$`<>(\n").is_none()
        && !["command", "provider"].iter().any(|word| lower.contains_str(word))
        && !command.contains_str(" -I")
}
