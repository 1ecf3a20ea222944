//! Where data is going, and how URLs and git remotes name that.

use std::fmt;
use std::net::IpAddr;

use serde::{Deserialize, Serialize};

use crate::sys::text::parsed;

#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
pub struct Destination {
    pub reach: Reach,
    /// Lower-case, without a port. For a bucket, its address, as in `s3://name`. For a socket, a local remote or an
    /// unknown place, a description.
    pub host: String,
    /// Such as `owner/repo`, without slashes at its ends.
    pub path: String,
    /// The name that the user's ssh config has for the host.
    pub alias: Option<String>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum Reach {
    /// Loopback, a unix socket or a folder.
    Local,
    Remote,
    Unknown,
}

/// The parts of a URL, split the way curl, wget and git agree on. The scheme is optional.
pub struct Url<'u> {
    pub scheme: &'u str,
    pub userinfo: &'u str,
    pub host: &'u str,
    /// What follows the host's colon, which need not be a number.
    pub port: &'u str,
    pub path: &'u str,
    pub query: &'u str,
}

impl Destination {
    pub fn host(host: &str) -> Self {
        let host = host.trim_matches(['[', ']']).trim_end_matches('.').to_lowercase();
        let is_plain = |letter: char| letter.is_alphanumeric() || "-._:%".contains(letter);
        if host.is_empty() || !host.chars().all(is_plain) {
            return Self::unknown("an unknown host");
        }
        let is_loopback = |address: IpAddr| address.to_canonical().is_loopback() || address.is_unspecified();
        let is_local = host == "localhost" || host.ends_with(".localhost") || parsed(&host).is_some_and(is_loopback);
        Self { reach: if is_local { Reach::Local } else { Reach::Remote }, host, path: String::new(), alias: None }
    }

    /// A bucket on its own service. `key` is the name of an object in it.
    pub fn bucket(scheme: &str, name: &str, key: &str) -> Self {
        if name.is_empty() {
            return Self::unknown("an unknown bucket");
        }
        let host = format!("{scheme}://{}", name.to_lowercase());
        Self { reach: Reach::Remote, host, path: String::new(), alias: None }.with_path(key)
    }

    pub fn is_bucket(&self) -> bool {
        self.reach == Reach::Remote && is_bucket_address(&self.host)
    }

    pub fn local(description: impl Into<String>) -> Self {
        Self { reach: Reach::Local, host: description.into(), path: String::new(), alias: None }
    }

    pub fn unknown(description: &str) -> Self {
        Self { reach: Reach::Unknown, ..Self::local(description) }
    }

    /// A path that climbs with `..` may end anywhere on the host, so it is dropped.
    pub fn with_path(self, path: &str) -> Self {
        let climbs = path.split('/').any(|part| part.to_lowercase().replace("%2e", ".") == "..");
        if climbs {
            return Self { path: String::new(), ..self };
        }
        let path = path.trim_matches('/');
        Self { path: path.strip_suffix(".git").unwrap_or(path).into(), ..self }
    }

    pub fn of_url(text: &str) -> Self {
        let url = Url::split(text);
        if url.scheme.eq_ignore_ascii_case("file") {
            return Self::local(url.path);
        }
        let host = Self::host(url.host);
        // In `https://me:win/ter@host`, what looks like a port and a path is a password.
        let has_bad_port = !url.port.bytes().all(|byte| byte.is_ascii_digit());
        if has_bad_port && url.userinfo.is_empty() && text.contains('@') {
            return host;
        }
        if ["api.github.com", "uploads.github.com"].contains(&url.host)
            && let Some(repository) = url.path.strip_prefix("/repos/")
        {
            return Self { alias: Some("github.com".into()), ..host.with_path(repository) };
        }
        host.with_path(url.path)
    }

    /// A git remote: a URL, `user@host:path`, `helper::address` or a folder.
    pub fn of_remote(remote: &str) -> Self {
        let Some((before, after)) = remote.split_once(':') else { return Self::local(remote) };
        if before.contains('/') {
            return Self::local(remote);
        }
        if after.starts_with("//") {
            return Self::of_url(remote);
        }
        // In `[::1]:path`, the two colons are part of an address.
        if let Some(address) = after.strip_prefix(':')
            && !before.contains('[')
        {
            return Self::through_helper(before, address);
        }
        match split_host(remote) {
            Some((host, path)) => Self::host(host).with_path(path),
            None => Self::unknown(remote),
        }
    }

    fn through_helper(helper: &str, address: &str) -> Self {
        // The address of `ext` is a command line.
        if address.contains("://") && helper != "ext" {
            return Self::of_url(address);
        }
        Self::unknown(&format!("a remote reached through git-remote-{helper}"))
    }
}

impl fmt::Display for Destination {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        if self.is_bucket() {
            return f.write_str(&self.host);
        }
        match &self.alias {
            Some(alias) if self.path.is_empty() => f.write_str(alias)?,
            _ => f.write_str(&self.host)?,
        }
        // What follows an owner and a repository may be a webhook's secret.
        self.path.split_terminator('/').take(2).try_for_each(|part| write!(f, "/{part}"))
    }
}

impl<'u> Url<'u> {
    pub fn split(url: &'u str) -> Self {
        let (scheme, rest) = split_scheme(url);
        // The fragment is never sent.
        let rest = rest.split('#').next().unwrap_or_default();
        let (rest, query) = rest.split_once('?').unwrap_or((rest, ""));
        let (authority, path) = rest.split_at(rest.find('/').unwrap_or(rest.len()));
        let (userinfo, address) = authority.rsplit_once('@').unwrap_or(("", authority));
        let (host, port) = match address.rsplit_once(':') {
            Some((host, port)) if !port.contains(']') => (host, port),
            _ => (address, ""),
        };
        Self { scheme, userinfo, host, port, path, query }
    }
}

/// Whether `address` names a place in a store. Such a name is no host's, even if it is spelled like one.
pub fn is_bucket_address(address: &str) -> bool {
    address.split_once("://").is_some_and(|(scheme, _)| ["s3", "gs", "az", "hf", "rclone"].contains(&scheme))
}

/// The scheme, which may be empty, and what follows its slashes. curl accepts one slash too few or too many.
fn split_scheme(url: &str) -> (&str, &str) {
    let Some((scheme, rest)) = url.split_once(":/") else { return ("", url) };
    if !scheme.chars().all(|letter| letter.is_ascii_alphanumeric() || "+-.".contains(letter)) {
        return ("", url);
    }
    if scheme.eq_ignore_ascii_case("file") {
        return (scheme, rest.strip_prefix('/').unwrap_or(rest));
    }
    (scheme, rest.trim_start_matches('/'))
}

/// The host and path of `[user@]host:path`, as scp, rsync and git read it. A slash before the colon makes it local.
pub fn split_host(operand: &str) -> Option<(&str, &str)> {
    let colon = match operand.find("]:") {
        Some(bracket) if operand.starts_with('[') || operand[..bracket].contains("@[") => bracket + 1,
        _ => operand.find(':')?,
    };
    let (login, path) = (&operand[..colon], &operand[colon + 1..]);
    if login.is_empty() || login.contains('/') {
        return None;
    }
    let host = login.rsplit('@').next()?;
    Some((host.trim_matches(['[', ']']), path))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn only_loopback_itself_is_local() {
        for url in ["localhost:3000", "http://app.localhost./", "http://[::1]:80/", "http://127.0.0.2", "file:///a"] {
            assert_eq!(Destination::of_url(url).reach, Reach::Local, "{url}");
        }
        for url in ["http://localhost@a.example/", "http://localhost.a.example", "http://a.example#@localhost"] {
            assert_eq!(Destination::of_url(url).reach, Reach::Remote, "{url}");
        }
    }

    #[test]
    fn every_spelling_of_a_remote_names_the_same_place() {
        for remote in
            ["git@Forge.example:me/app.git", "ssh://git@forge.example:22/me/app", "hg::https://forge.example/me/app/"]
        {
            assert_eq!(Destination::of_remote(remote).to_string(), "forge.example/me/app");
        }
        assert_eq!(Destination::of_remote("./a:b").reach, Reach::Local);
        assert_eq!(Destination::of_remote("ext::ssh://localhost").reach, Reach::Unknown);
    }

    #[test]
    fn a_path_that_climbs_or_is_part_of_a_password_is_dropped() {
        assert_eq!(Destination::of_url("https://a.example/me/%2E./other").path, "");
        assert_eq!(Destination::of_url("https://me:win/ter#1@a.example/").path, "");
        assert_eq!(Destination::of_url("https://a.example:4873/@scope/app").path, "@scope/app");
    }
}
