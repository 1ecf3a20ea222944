//! Where a gh call publishes, by gh's own order: a URL operand, `-R`, `GH_REPO`, then the git remotes.

use bstr::ByteSlice;

use crate::model::destination::{Destination, Reach};
use crate::model::effect::{Invocation, Target};
use crate::tools::options::Parsed;

/// These act on an account, or on something that no repository holds.
const WITHOUT_REPOSITORY: [&str; 11] =
    ["", "gist", "project", "search", "ssh-key", "gpg-key", "codespace", "org", "status", "copilot", "skill"];

pub fn of(call: &Invocation, command: &str, parsed: &Parsed) -> Vec<Target> {
    // A trusted repository stops being a private place with this very call.
    if makes_public(command, parsed) || (command == "repo create" && parsed.has("public")) {
        return vec![Target::Known(Destination::unknown("a public repository"))];
    }
    let setting = |option, variable| match parsed.value(option) {
        Some(value) => Some(value.to_str_lossy().into_owned()),
        None => call.context.text(variable).map(String::from),
    };
    let chosen = Chosen { host: setting("hostname", "GH_HOST"), repository: setting("repo", "GH_REPO") };
    let first = parsed.operands().next().unwrap_or_default().to_str_lossy();
    let group = command.split(' ').next().unwrap_or_default();
    let takes_urls = ["issue", "pr", "discussion"].contains(&group);
    let mut targets = match command {
        "api" => vec![chosen.endpoint(&first)],
        "repo create" | "repo edit" | "repo view" | "repo clone" | "repo sync" if first.contains('/') => {
            vec![chosen.named(&first)]
        }
        "repo create" | "repo fork" | "repo list" => vec![chosen.account()],
        "repo edit" if !first.is_empty() => vec![chosen.account()],
        _ if WITHOUT_REPOSITORY.contains(&group) || parsed.has("org") => vec![chosen.account()],
        _ if takes_urls && first.starts_with("http") && first.contains("://") => {
            parsed.operands().map(|operand| chosen.url_or_number(&operand.to_str_lossy())).collect()
        }
        _ => vec![chosen.current()],
    };
    if let Some(name) = parsed.value("branch-repo") {
        targets.push(chosen.named(&name.to_str_lossy()));
    }
    targets
}

/// The host and the repository that options or variables choose.
struct Chosen {
    host: Option<String>,
    repository: Option<String>,
}

impl Chosen {
    fn host(&self) -> &str {
        self.host.as_deref().unwrap_or("github.com")
    }

    fn account(&self) -> Target {
        on_github(Destination::host(self.host()))
    }

    fn named(&self, name: &str) -> Target {
        on_github(repository(name, self.host()))
    }

    fn current(&self) -> Target {
        match &self.repository {
            Some(name) if !name.is_empty() => self.named(name),
            _ => Target::GhRemote { host: self.host.clone() },
        }
    }

    fn url_or_number(&self, operand: &str) -> Target {
        if operand.contains("://") { self.named(operand) } else { self.current() }
    }

    fn endpoint(&self, endpoint: &str) -> Target {
        if endpoint.contains("://") {
            return Target::Known(Destination::of_url(endpoint));
        }
        let without_query = endpoint.split('?').next().unwrap_or_default();
        let Some(path) = without_query.trim_start_matches('/').strip_prefix("repos/") else { return self.account() };
        let has_placeholders = path.starts_with("{owner}/{repo}") || path.starts_with(":owner/:repo");
        if has_placeholders && !path.contains("..") {
            return self.current();
        }
        on_github(Destination::host(self.host()).with_path(path))
    }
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
fn on_github(mut destination: Destination) -> Target {
    if destination.host == "github.localhost" {
        destination.reach = Reach::Remote;
    }
    Target::Known(destination)
}

/// The repository that the call names, if it does not leave that to the remotes.
pub fn named_repository(call: &Invocation, parsed: &Parsed) -> Option<Destination> {
    let name = parsed.operands().next().or(parsed.value("repo")).map(ByteSlice::to_str_lossy)?;
    Some(repository(&name, call.context.text("GH_HOST").unwrap_or("github.com")))
}

#[cfg(test)]
mod tests {
    use crate::tools::testing::destinations;

    #[test]
    fn a_url_wins_over_the_option_and_the_option_over_the_variable() {
        assert_eq!(destinations("GH_REPO=a/b gh issue comment 1 -b x"), ["github.com/a/b"]);
        assert_eq!(destinations("GH_REPO=a/b gh issue comment 1 -R c/d -b x"), ["github.com/c/d"]);
        assert_eq!(destinations("gh issue comment https://h.example/e/f/issues/1 -R c/d -b x"), ["h.example/e/f"]);
    }

    #[test]
    fn a_gist_and_an_endpoint_that_climbs_are_not_the_current_repository() {
        assert_eq!(destinations("GH_REPO=a/b gh api repos/{owner}/{repo}/issues"), ["github.com/a/b"]);
        assert_eq!(destinations("GH_REPO=a/b gh api repos/{owner}/{repo}/../../c/d"), ["github.com"]);
        assert_eq!(destinations("GH_REPO=a/b gh gist create x"), ["github.com"]);
    }
}
