//! Signing in is not leaking: a credential may go to its issuer, in the place where a call authenticates.

use crate::model::destination::Destination;
use crate::model::finding::{Finding, Fingerprint, Kind, Position};
use crate::model::issuer::{ISSUERS, Issuer};
use crate::sys::context::Context;

/// Issuers whose self-hosted servers are the ones that a repository's remotes are on.
const FORGES: [&str; 3] = ["github", "gitlab", "atlassian"];
/// A variable with one of these words in its name holds the address of a server.
const SERVER_WORDS: [&str; 7] = ["URL", "HOST", "ADDR", "ENDPOINT", "BASE", "SERVER", "REGISTRY"];

/// What shows which servers are the user's own.
pub struct SignIn<'a> {
    pub context: &'a Context,
    /// The remotes of the call's repository. Asked for only if a forge's credential is going somewhere else.
    pub remotes: &'a dyn Fn() -> Vec<Destination>,
}

impl SignIn<'_> {
    pub fn allows(&self, finding: &Finding, destination: &Destination) -> bool {
        match (finding.kind, finding.position) {
            (_, Position::Content | Position::Name) => false,
            (Kind::Credential, _) => self.allows_credential(finding, &destination.host),
            (Kind::Term | Kind::Pattern, Position::Address | Position::Webhook) => {
                is_own_name(&finding.shown, &destination.host)
            }
            _ => false,
        }
    }

    fn allows_credential(&self, finding: &Finding, host: &str) -> bool {
        if let Some(issuer) = finding.issuer
            && !issuer.hosts.is_empty()
        {
            return is_hosted_by(issuer, host)
                || self.is_set_as_server(issuer, host)
                || self.is_own_forge(issuer, host);
        }
        if finding.position != Position::Address {
            return true;
        }
        let is_the_host_itself = finding.fingerprint == Fingerprint::of(host.as_bytes());
        is_the_host_itself || finding.variable.as_deref().is_some_and(|variable| names_service(variable, host))
    }

    /// Whether a variable such as `GITLAB_HOST` names `host` as the issuer's server.
    fn is_set_as_server(&self, issuer: &Issuer, host: &str) -> bool {
        let own_prefix = format!("{}_", issuer.name.to_uppercase().replace('-', "_"));
        let names_server = |name: &str| {
            let is_issuers =
                name.starts_with(&own_prefix) || issuer.variables.iter().any(|prefix| name.starts_with(prefix));
            is_issuers && SERVER_WORDS.iter().any(|word| name.contains(word))
        };
        let mut variables = self.context.env.iter().filter_map(|(name, value)| name.to_str().zip(value.to_str()));
        variables
            .any(|(name, url)| names_server(&name.to_uppercase()) && is_within(host, &Destination::of_url(url).host))
    }

    /// Whether `host` is a self-hosted forge that holds the call's repository.
    fn is_own_forge(&self, issuer: &Issuer, host: &str) -> bool {
        let is_forge = |issuer: &Issuer| FORGES.contains(&issuer.name);
        if !is_forge(issuer) || ISSUERS.iter().any(|other| is_forge(other) && is_hosted_by(other, host)) {
            return false;
        }
        (self.remotes)().iter().any(|remote| is_within(host, &remote.host))
    }
}

fn is_hosted_by(issuer: &Issuer, host: &str) -> bool {
    issuer.hosts.iter().any(|domain| is_within(host, domain))
}

fn is_within(host: &str, domain: &str) -> bool {
    host.strip_suffix(domain).is_some_and(|below| below.is_empty() || below.ends_with('.'))
}

/// Some services take their key in the path: `INFURA_KEY` goes to infura.io.
fn names_service(variable: &str, host: &str) -> bool {
    let Some(service) = host.rsplit('.').nth(1) else { return false };
    variable.to_lowercase().split('_').any(|word| word == service)
}

/// A host knows its own name. Anyone can invent a subdomain, so a term must be in the registered part.
fn is_own_name(term: &str, host: &str) -> bool {
    if term.contains('.') && is_within(host, &term.to_lowercase()) {
        return true;
    }
    let letters = |text: &str| text.to_lowercase().replace(|letter: char| !letter.is_alphanumeric(), "");
    host.rsplit('.').take(2).any(|label| letters(label).contains(&letters(term)))
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::model::finding::Place;

    fn credential(issuer: Option<&str>, position: Position) -> Finding {
        let issuer = issuer.map(|name| ISSUERS.iter().find(|issuer| issuer.name == name).unwrap());
        Finding { issuer, position, ..Finding::new(Kind::Credential, "rule", "****".into(), Place::default()) }
    }

    fn allows(finding: &Finding, host: &str) -> bool {
        let mut context = Context::default();
        context.set("GITHUB_API_URL", "https://set.example/api");
        let remotes = || vec![Destination::host("forge.example"), Destination::host("gitlab.com")];
        SignIn { context: &context, remotes: &remotes }.allows(finding, &Destination::host(host))
    }

    #[test]
    fn a_credential_signs_in_to_its_issuer_and_the_users_own_servers() {
        let token = credential(Some("github"), Position::SignIn);
        for host in ["api.github.com", "set.example", "forge.example"] {
            assert!(allows(&token, host), "{host}");
        }
        for host in ["notgithub.com", "other.example", "gitlab.com"] {
            assert!(!allows(&token, host), "{host}");
        }
    }

    #[test]
    fn a_credential_in_the_content_is_no_sign_in() {
        assert!(!allows(&credential(Some("github"), Position::Content), "api.github.com"));
        assert!(!allows(&credential(None, Position::Content), "other.example"));
        assert!(allows(&credential(None, Position::SignIn), "other.example"));
    }

    #[test]
    fn a_key_in_an_address_goes_by_its_variable_and_not_by_the_wording_of_its_rule() {
        let key = Finding { rule: "infura_key".into(), ..credential(None, Position::Address) };
        assert!(!allows(&key, "mainnet.infura.io"));

        let key = Finding { variable: Some("INFURA_KEY".into()), ..credential(None, Position::Address) };
        assert!(allows(&key, "mainnet.infura.io"));
        assert!(!allows(&key, "infura.other.example"));
    }

    #[test]
    fn a_term_may_be_in_the_registered_name_of_a_host_and_not_in_a_subdomain() {
        assert!(is_own_name("Quill Fern", "api.quill-fern.example"));
        assert!(!is_own_name("Quill Fern", "quillfern.other.example"));
    }
}
