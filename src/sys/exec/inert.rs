//! A command that the hook judges may yet be refused, so the tools that are asked about it get none of its variables
//! or settings that could name a program.

use std::ffi::OsString;

use bstr::ByteSlice;

use crate::model::effect::UNKNOWN;
use crate::model::rules::programs::{INERT_SETTINGS, INERT_VARIABLES};
use crate::sys::context::Context;
use crate::sys::errors::Harmless;

/// In place of a variable that the command sets and that is not inert, this process's own.
pub fn variables(context: &Context) -> impl Iterator<Item = (&OsString, OsString)> {
    let sets_only_inert = || {
        let mut keys = context.env.iter().filter(|(name, _)| name.as_encoded_bytes().starts_with(b"GIT_CONFIG_KEY_"));
        keys.all(|(_, key)| is_inert_setting(key.as_encoded_bytes()))
    };
    context.env.iter().filter_map(move |(name, value)| {
        let is_inert = match name.as_encoded_bytes() {
            _ if value.as_encoded_bytes().contains(&UNKNOWN) => return None,
            _ if !context.is_foreseen => true,
            b"GIT_SSH_COMMAND" => is_plain_ssh(value.as_encoded_bytes()),
            name if [&b"COUNT"[..], b"KEY_", b"VALUE_"]
                .iter()
                .any(|part| name.strip_prefix(b"GIT_CONFIG_").is_some_and(|rest| rest.starts_with(part))) =>
            {
                sets_only_inert()
            }
            name => INERT_VARIABLES.has(name),
        };
        Some((name, if is_inert { value.clone() } else { std::env::var_os(name)? }))
    })
}

/// Whether git is asked in other ways than the command would have it.
pub fn withholds_from_git(options: &[OsString], context: &Context) -> bool {
    let is_gits = |name: &OsString| name.as_encoded_bytes().starts_with(b"GIT_");
    let given = variables(context).filter(|(name, value)| is_gits(name) && context.env.get(*name) == Some(value));
    given.count() < context.env.keys().filter(|name| is_gits(name)).count()
        || git_options(options, context).len() < options.len()
}

/// git's options before the subcommand.
pub fn git_options<'o>(options: &'o [OsString], context: &Context) -> Vec<&'o OsString> {
    let (mut kept, mut words) = (Vec::new(), options.iter());
    while let Some(option) = words.next() {
        let value = (option == "-c" || option == "--config-env").then(|| words.next()).flatten();
        let is_inert = match value {
            Some(setting) => option == "-c" && is_inert_setting(setting.as_encoded_bytes()),
            None => !["--exec-path", "--config-env"].iter().any(|name| option.as_encoded_bytes().starts_with_str(name)),
        };
        if is_inert || !context.is_foreseen {
            kept.push(option);
            kept.extend(value);
        }
    }
    kept
}

fn is_inert_setting(setting: &[u8]) -> bool {
    let (key, value) = setting.split_once_str("=").unwrap_or((setting, b""));
    let key = key.to_str_lossy().to_lowercase();
    let mut patterns = INERT_SETTINGS
        .iter()
        .filter_map(|pattern| glob::Pattern::new(pattern).ok_because("a bad pattern lets no setting through"));
    key == "core.sshcommand" && is_plain_ssh(value) || patterns.any(|pattern| pattern.matches(&key))
}

/// Such as `ssh -i key -o IdentitiesOnly=yes`.
fn is_plain_ssh(command: &[u8]) -> bool {
    let lower = command.to_ascii_lowercase();
    command.starts_with(b"ssh ")
        && command.find_byteset(b";&|$`<>(\n").is_none()
        && !["command", "provider"].iter().any(|word| lower.contains_str(word))
        && !command.contains_str(" -I")
}
