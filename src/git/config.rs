//! git's settings, as the real git resolves them, and the remotes that they describe.

use std::path::Path;

use bstr::ByteSlice;
use gix::config::File;

use super::Repo;
use crate::model::destination::Destination;
use crate::model::effect::GitCall;
use crate::sys::exec;

/// Keys and values in order, as `git config --list` has them. Section and key are lower-case.
pub type Settings = Vec<(String, Vec<u8>)>;

/// Every setting, also outside a repository.
pub(super) fn list(call: &GitCall) -> anyhow::Result<Settings> {
    let listed = exec::output(super::repo::command(call)?.args(["config", "--null", "--list"]), b"")?;
    let entries = listed.split_str("\0").map(|entry| entry.split_once_str("\n").unwrap_or((entry, b"true")));
    Ok(entries.map(|(key, value)| (key.to_str_lossy().into(), value.to_vec())).collect())
}

/// What one file sets, without the files that it includes.
pub(super) fn in_file(path: &Path) -> anyhow::Result<Settings> {
    let Some(text) = crate::sys::home::read_if_present(path)? else { return Ok(Settings::new()) };
    let file = File::from_bytes_no_includes(&text, gix::config::file::Metadata::api(), Default::default())?;
    let mut settings = Settings::new();
    for section in file.sections() {
        let (name, subsection) = (section.header().name().to_ascii_lowercase(), section.header().subsection_name());
        let prefix = subsection.map_or(name.clone(), |subsection| [&name[..], subsection].join(&b'.'));
        settings.extend(section.body().into_iter().map(|(key, value)| {
            let is_bare_key = value.is_empty() && section.value_implicit(&key) == Some(None);
            (
                format!("{}.{}", prefix.as_bstr(), key.to_ascii_lowercase()),
                if is_bare_key { b"true".into() } else { value.into() },
            )
        }));
    }
    Ok(settings)
}

pub(super) fn last<'s>(settings: &'s Settings, key: &str) -> Option<&'s [u8]> {
    settings.iter().rfind(|(listed, _)| listed == key).map(|(_, value)| &value[..])
}

/// A `*` in `pattern` stands for any name.
fn is_key(pattern: &str, key: &str) -> bool {
    pattern.split_once('*').map_or(pattern == key, |(section, name)| key.starts_with(section) && key.ends_with(name))
}

pub(super) fn is_true(value: Option<&[u8]>) -> bool {
    value.is_some_and(|value| !matches!(&value.to_ascii_lowercase()[..], b"false" | b"no" | b"off" | b"0" | b""))
}

impl Repo {
    pub fn setting(&self, key: &str) -> anyhow::Result<Option<&[u8]>> {
        Ok(self.values(key)?.pop())
    }

    pub(super) fn values(&self, key: &str) -> anyhow::Result<Vec<&[u8]>> {
        if self.known_unset.iter().any(|unset| is_key(unset, key)) {
            return Ok(Vec::new());
        }
        Ok(self.all_settings()?.iter().filter(|(listed, _)| listed == key).map(|(_, value)| &value[..]).collect())
    }

    pub fn sets_any(&self, patterns: &[&str]) -> anyhow::Result<bool> {
        Ok(self.all_settings()?.iter().any(|(key, _)| patterns.iter().any(|pattern| is_key(pattern, key))))
    }

    pub(super) fn is_set(&self, key: &str) -> anyhow::Result<bool> {
        self.setting(key).map(is_true)
    }

    pub fn remote_names(&self) -> anyhow::Result<Vec<&str>> {
        let keys = self.all_settings()?.iter().filter_map(|(key, _)| key.strip_prefix("remote.")?.rsplit_once('.'));
        let mut names: Vec<&str> =
            keys.filter(|(_, key)| *key == "url" || *key == "pushurl").map(|(name, _)| name).collect();
        names.sort_unstable();
        names.dedup();
        Ok(names)
    }

    pub(super) fn filter_names(&self) -> anyhow::Result<std::collections::BTreeSet<&str>> {
        let keys = self.all_settings()?.iter().filter_map(|(key, _)| key.strip_prefix("filter.")?.rsplit_once('.'));
        Ok(keys.map(|(name, _)| name).collect())
    }

    /// The names of the hooks that the config sets up for `event`.
    pub fn configured_hooks(&self, event: &str) -> anyhow::Result<Vec<String>> {
        let settings = self.all_settings()?.iter().filter(|(_, value)| value == event.as_bytes());
        Ok(settings.filter_map(|(key, _)| Some(key.strip_prefix("hook.")?.strip_suffix(".event")?.into())).collect())
    }

    /// Everywhere that this repository pushes to.
    pub fn remotes(&self) -> anyhow::Result<Vec<Destination>> {
        let urls: anyhow::Result<Vec<_>> =
            self.remote_names()?.into_iter().map(|name| self.push_urls(name.as_bytes())).collect();
        Ok(urls?.iter().flatten().map(|url| Destination::of_remote(&url.to_str_lossy())).collect())
    }

    /// Every `pushurl`, else every `url`, of a remote; or `remote` itself if it names none.
    pub(super) fn push_urls(&self, remote: &[u8]) -> anyhow::Result<Vec<Vec<u8>>> {
        let configured = |key| self.values(&format!("remote.{}.{key}", remote.as_bstr()));
        let (push_urls, urls) = (configured("pushurl")?, configured("url")?);
        if !push_urls.is_empty() {
            return push_urls.iter().map(|url| self.rewritten(url, "insteadof")).collect();
        }
        let for_pushing = |url: &&[u8]| match self.rewritten(url, "pushinsteadof")? {
            same if same == *url => self.rewritten(url, "insteadof"),
            rewritten => Ok(rewritten),
        };
        if urls.is_empty() { vec![remote] } else { urls }.iter().map(for_pushing).collect()
    }

    /// Hosts keep a second `--git-dir` of the project, with no remote, to undo their edits from.
    pub(super) fn is_private_snapshot(&self) -> anyhow::Result<bool> {
        let is_separate = self.call.context.var("GIT_DIR").is_some()
            && self.common_dir == self.git_dir
            && !self.git_dir.components().any(|part| part.as_os_str() == ".git");
        Ok(is_separate && self.remote_names()?.is_empty())
    }

    pub(super) fn rewritten(&self, url: &[u8], key: &str) -> anyhow::Result<Vec<u8>> {
        let rules = self.all_settings()?.iter().filter_map(|(listed, prefix)| {
            let base = listed.strip_prefix("url.")?.strip_suffix(key)?.strip_suffix('.')?;
            Some((base, url.strip_prefix(&prefix[..])?))
        });
        Ok(rules
            .min_by_key(|(_, rest)| rest.len())
            .map_or(url.to_vec(), |(base, rest)| [base.as_bytes(), rest].concat()))
    }

    fn all_settings(&self) -> anyhow::Result<&[(String, Vec<u8>)]> {
        if let Some(settings) = self.settings.get() {
            return Ok(settings);
        }
        list(&self.call).map(|settings| &self.settings.get_or_init(|| settings)[..])
    }
}
