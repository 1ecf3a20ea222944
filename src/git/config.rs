//! git's settings, as the real git resolves them. It is asked once for all of them, when the first is needed.

use std::collections::BTreeSet;

use bstr::ByteSlice;

use super::Repo;
use super::command::command;
use crate::model::effect::GitCall;
use crate::sys::exec;

/// Keys and values in order, as `git config --list` has them. Section and key are lower-case.
pub type Settings = Vec<(String, Vec<u8>)>;

impl Repo {
    /// The last value of `key`, which is the one that counts.
    pub fn setting(&self, key: &str) -> anyhow::Result<Option<&[u8]>> {
        Ok(self.values(key)?.pop())
    }

    pub(super) fn values(&self, key: &str) -> anyhow::Result<Vec<&[u8]>> {
        if self.known_unset.iter().any(|pattern| matches(pattern, key)) {
            return Ok(Vec::new());
        }
        Ok(self.all_settings()?.iter().filter(|(listed, _)| listed == key).map(|(_, value)| &value[..]).collect())
    }

    /// Whether a boolean setting is on.
    pub(super) fn is_set(&self, key: &str) -> anyhow::Result<bool> {
        Ok(self.setting(key)?.is_some_and(is_true))
    }

    /// Whether any key fits one of `patterns`, in which a `*` stands for any name.
    pub fn sets_any(&self, patterns: &[&str]) -> anyhow::Result<bool> {
        Ok(self.all_settings()?.iter().any(|(key, _)| patterns.iter().any(|pattern| matches(pattern, key))))
    }

    pub fn remote_names(&self) -> anyhow::Result<Vec<&str>> {
        let with_url = in_section(self.all_settings()?, "remote").filter(|set| matches!(set.key, "url" | "pushurl"));
        let names: BTreeSet<&str> = with_url.map(|set| set.subsection).collect();
        Ok(names.into_iter().collect())
    }

    pub(super) fn filter_names(&self) -> anyhow::Result<BTreeSet<&str>> {
        Ok(in_section(self.all_settings()?, "filter").map(|set| set.subsection).collect())
    }

    /// The names of the hooks that the config sets up for `event`.
    pub fn configured_hooks(&self, event: &str) -> anyhow::Result<Vec<String>> {
        let hooks = in_section(self.all_settings()?, "hook");
        let for_event = hooks.filter(|set| set.key == "event" && set.value == event.as_bytes());
        Ok(for_event.map(|set| set.subsection.into()).collect())
    }

    pub(super) fn all_settings(&self) -> anyhow::Result<&Settings> {
        if let Some(settings) = self.settings.get() {
            return Ok(settings);
        }
        let settings = list(&self.call)?;
        Ok(self.settings.get_or_init(|| settings))
    }
}

/// Every setting, also outside a repository.
pub(super) fn list(call: &GitCall) -> anyhow::Result<Settings> {
    Ok(parse(&exec::output(command(call)?.args(["config", "--null", "--list"]), b"")?))
}

/// Splits what `git config --null` prints. A key with no value means true.
pub(super) fn parse(printed: &[u8]) -> Settings {
    let mut settings = Settings::new();
    for entry in printed.split_str("\0").filter(|entry| !entry.is_empty()) {
        let (key, value) = entry.split_once_str("\n").unwrap_or((entry, b"true"));
        settings.push((key.to_str_lossy().into(), value.to_vec()));
    }
    settings
}

/// A setting of the form `section.subsection.key`.
pub(super) struct Setting<'s> {
    pub subsection: &'s str,
    pub key: &'s str,
    pub value: &'s [u8],
}

pub(super) fn in_section<'s>(settings: &'s Settings, section: &str) -> impl Iterator<Item = Setting<'s>> {
    settings.iter().filter_map(move |(name, value)| {
        let (subsection, key) = name.strip_prefix(section)?.strip_prefix('.')?.rsplit_once('.')?;
        Some(Setting { subsection, key, value })
    })
}

fn matches(pattern: &str, key: &str) -> bool {
    match pattern.split_once('*') {
        Some((start, end)) => key.starts_with(start) && key.ends_with(end),
        None => pattern == key,
    }
}

fn is_true(value: &[u8]) -> bool {
    !matches!(&value.to_ascii_lowercase()[..], b"false" | b"no" | b"off" | b"0" | b"")
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_value_may_span_lines_be_empty_or_be_left_out() {
        let expected =
            [("a.b", "one\ntwo"), ("a.c", ""), ("a.d", "true")].map(|(key, value)| (key.into(), value.into()));
        assert_eq!(parse(b"a.b\none\ntwo\0a.c\n\0a.d\0"), expected);
    }

    #[test]
    fn a_subsection_may_hold_dots() {
        let settings = parse(b"remote.my.fork.url\nx\0remote.pushdefault\ny\0remotes.all.url\nz\0");
        let found: Vec<_> = in_section(&settings, "remote").map(|set| (set.subsection, set.key)).collect();
        assert_eq!(found, [("my.fork", "url")]);
    }

    #[test]
    fn a_star_stands_for_the_subsection_only() {
        assert!(matches("remote.*.push", "remote.origin.push"));
        assert!(!matches("remote.*.push", "remote.origin.pushurl"));
        assert!(!matches("core.hookspath", "core.hooks"));
    }

    #[test]
    fn gits_words_for_false_count_in_any_case() {
        assert!(["False", "NO", "off", "0", ""].iter().all(|word| !is_true(word.as_bytes())));
        assert!(["true", "yes", "2"].iter().all(|word| is_true(word.as_bytes())));
    }
}
