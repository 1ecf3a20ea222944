//! Where data is going, and how URLs and git remotes name that.

use std::fmt;
use std::net::IpAddr;

use serde::{Deserialize, Serialize};

use crate::sys::text::parsed;

#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
pub struct Destination {
    pub reach: Reach,
    /// Lower-case, without a port. For a socket, a local remote or an unknown place, a description.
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

    pub fn local(description: impl Into<String>) -> Self {
        Self { reach: Reach::Local, host: description.into(), path: String::new(), alias: None }
    }

    pub fn unknown(description: &str) -> Self {
        Self { reach: Reach::Unknown, ..Self::local(description) }
    }

    /// A path that climbs with `..` may end anywhere on the host, so it is dropped.
    pub fn with_path(self, path: &str) -> Self {
        let climbs = path.split('/').any(|part| part.to_lowercase().replace("%2e", ".") == "..");
        let path = path.trim_matches('/');
        Self { path: if climbs { String::new() } else { path.strip_suffix(".git").unwrap_or(path).into() }, ..self }
    }

    pub fn of_url(url: &str) -> Self {
        let url = Url::split(url);
        match url.path.strip_prefix("/repos/") {
            _ if url.scheme.eq_ignore_ascii_case("file") => Self::local(url.path),
            Some(repository) if ["api.github.com", "uploads.github.com"].contains(&url.host) => {
                Self { alias: Some("github.com".into()), ..Self::host(url.host).with_path(repository) }
            }
            _ => Self::host(url.host).with_path(url.path),
        }
    }

    /// A git remote: a URL, `user@host:path`, `helper::address` or a folder.
    pub fn of_remote(remote: &str) -> Self {
        match remote.split_once(':').filter(|(before, _)| !before.contains('/')) {
            Some((_, address)) if address.starts_with("//") => Self::of_url(remote),
            Some((helper, address)) if address.starts_with(':') && !helper.contains('[') => match &address[1..] {
                url if url.contains("://") && helper != "ext" => Self::of_url(url),
                _ => Self::unknown(&format!("a remote reached through git-remote-{helper}")),
            },
            Some(_) => {
                split_host(remote).map_or(Self::unknown(remote), |(host, path)| Self::host(host).with_path(path))
            }
            None => Self::local(remote),
        }
    }
}

impl fmt::Display for Destination {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        f.write_str(self.alias.as_ref().filter(|_| self.path.is_empty()).unwrap_or(&self.host))?;
        // What follows an owner and a repository may be a webhook's secret.
        self.path.split_terminator('/').take(2).try_for_each(|part| write!(f, "/{part}"))
    }
}

impl<'u> Url<'u> {
    pub fn split(url: &'u str) -> Self {
        let is_scheme =
            |scheme: &str| scheme.chars().all(|letter| letter.is_ascii_alphanumeric() || "+-.".contains(letter));
        let (scheme, rest) = match url.split_once(":/").filter(|(scheme, _)| is_scheme(scheme)) {
            Some((scheme, rest)) if scheme.eq_ignore_ascii_case("file") => {
                (scheme, rest.strip_prefix('/').unwrap_or(rest))
            }
            Some((scheme, rest)) => (scheme, rest.trim_start_matches('/')),
            None => ("", url),
        };
        // The fragment is never sent.
        let rest = rest.split('#').next().unwrap_or_default();
        let (rest, query) = rest.split_once('?').unwrap_or((rest, ""));
        let (authority, path) = rest.split_at(rest.find('/').unwrap_or(rest.len()));
        let (userinfo, address) = authority.rsplit_once('@').unwrap_or(("", authority));
        let host = address.rsplit_once(':').filter(|(_, port)| !port.contains(']')).map_or(address, |(host, _)| host);
        Self { scheme, userinfo, host, path, query }
    }
}

/// The host and path of `[user@]host:path`, as scp, rsync and git read it. A slash before the colon makes it local.
pub fn split_host(operand: &str) -> Option<(&str, &str)> {
    let colon = match operand.find("]:") {
        Some(bracket) if operand.starts_with('[') || operand[..bracket].contains("@[") => bracket + 1,
        _ => operand.find(':')?,
    };
    let login = Some(&operand[..colon]).filter(|login| !login.is_empty() && !login.contains('/'))?;
    Some((login.rsplit('@').next()?.trim_matches(['[', ']']), &operand[colon + 1..]))
}
