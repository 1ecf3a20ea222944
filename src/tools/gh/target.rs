//! Where a gh call publishes, by gh's own order: a URL operand, `-R`, `GH_REPO`, then the git remotes.

use bstr::ByteSlice;

use crate::model::destination::{Destination, Reach};
use crate::model::effect::{Invocation, Target};
use crate::tools::options::Parsed;

/// These act on an account, or on something that no repository holds.
const WITHOUT_REPOSITORY: [&str; 11] =
    ["", "gist", "project", "search", "ssh-key", "gpg-key", "codespace", "org", "status", "copilot", "skill"];

pub fn of(call: &Invocation, command: &str, parsed: &Parsed) -> Vec<Target> {
    let text = |value: &[u8]| value.to_str_lossy().into_owned();
    let set_host = parsed.value("hostname").map(text).or(call.context.text("GH_HOST").map(String::from));
    let host = set_host.clone().unwrap_or("github.com".into());
    let known = |destination| vec![Target::Known(on_github(destination))];
    let account = || known(Destination::host(&host));
    let named = |name: &str| known(repository(name, &host));
    let current = || match parsed.value("repo").map(text).or(call.context.text("GH_REPO").map(String::from)) {
        Some(name) if !name.is_empty() => named(&name),
        _ => vec![Target::GhRemote { host: set_host.clone() }],
    };
    let first = parsed.operands().next().map(text).unwrap_or_default();
    let group = command.split(' ').next().unwrap_or_default();
    let mut targets = match command {
        // A trusted repository stops being a private place with this very call.
        _ if makes_public(command, parsed) || command == "repo create" && parsed.has("public") => {
            return vec![Target::Known(Destination::unknown("a public repository"))];
        }
        "api" if first.contains("://") => vec![Target::Known(Destination::of_url(&first))],
        "api" => match first.trim_start_matches('/').strip_prefix("repos/").and_then(|path| path.split('?').next()) {
            Some(path)
                if ["{owner}/{repo}", ":owner/:repo"].iter().any(|blank| path.starts_with(blank))
                    && !path.contains("..") =>
            {
                current()
            }
            Some(path) => known(Destination::host(&host).with_path(path)),
            None => account(),
        },
        "repo create" | "repo edit" | "repo view" | "repo clone" | "repo sync" if first.contains('/') => named(&first),
        "repo create" | "repo fork" | "repo list" => account(),
        "repo edit" if !first.is_empty() => account(),
        _ if WITHOUT_REPOSITORY.contains(&group) || parsed.has("org") => account(),
        _ if first.starts_with("http") && first.contains("://") && ["issue", "pr", "discussion"].contains(&group) => {
            parsed
                .operands()
                .flat_map(|operand| if operand.contains_str("://") { named(&text(operand)) } else { current() })
                .collect()
        }
        _ => current(),
    };
    targets.extend(parsed.value("branch-repo").into_iter().flat_map(|name| named(&text(name))));
    targets
}

pub fn makes_public(command: &str, parsed: &Parsed) -> bool {
    command == "repo edit"
        && parsed.value("visibility").is_some_and(|visibility| visibility.eq_ignore_ascii_case(b"public"))
}

/// `[HOST/]OWNER/REPO` or a URL.
fn repository(name: &str, default_host: &str) -> Destination {
    match name.split_once('/') {
        _ if name.contains("://") || name.contains('@') => Destination::of_remote(name),
        Some((host, path)) if path.contains('/') => Destination::host(host).with_path(path),
        _ => Destination::host(default_host).with_path(name),
    }
}

/// What gh calls "github.localhost" stands in for GitHub, and is as public.
fn on_github(destination: Destination) -> Destination {
    if destination.host == "github.localhost" {
        Destination { reach: Reach::Remote, ..destination }
    } else {
        destination
    }
}

/// The repository that the call names, if it does not leave that to the remotes.
pub fn named_repository(call: &Invocation, parsed: &Parsed) -> Option<Destination> {
    let name = parsed.operands().next().or(parsed.value("repo")).map(ByteSlice::to_str_lossy)?;
    Some(repository(&name, call.context.text("GH_HOST").unwrap_or("github.com")))
}
