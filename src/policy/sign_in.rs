//! Signing in is not leaking: a credential may go to its issuer, in the place where a call authenticates.

use crate::model::destination::Destination;
use crate::model::finding::{Finding, Kind, Position};
use crate::model::issuer::{ISSUERS, Issuer};
use crate::sys::context::Context;

/// Issuers whose self-hosted servers are the ones that a repository's remotes are on.
const FORGES: [&str; 3] = ["github", "gitlab", "atlassian"];
const SERVER_VARIABLES: [&str; 7] = ["URL", "HOST", "ADDR", "ENDPOINT", "BASE", "SERVER", "REGISTRY"];

pub struct SignIn<'a> {
    pub context: &'a Context,
    /// Looked up only if a forge's credential is going somewhere else.
    pub remotes: &'a dyn Fn() -> Vec<Destination>,
}

impl SignIn<'_> {
    pub fn allows(&self, finding: &Finding, destination: &Destination) -> bool {
        let host = &destination.host;
        match (finding.kind, finding.position, finding.issuer.filter(|issuer| !issuer.hosts.is_empty())) {
            (_, Position::Content | Position::Name, _) => false,
            (Kind::Credential, _, Some(issuer)) => self.serves(issuer, host),
            (Kind::Credential, Position::SignIn | Position::Webhook, None) => true,
            // Some services take their key in the path: INFURA_KEY goes to infura.io.
            (Kind::Credential, Position::Address, None) => {
                let variable =
                    finding.rule.trim_start_matches('$').split(' ').next().unwrap_or_default().to_lowercase();
                variable.split('_').any(|word| host.rsplit('.').nth(1) == Some(word))
                    || finding.fingerprint == crate::model::finding::Fingerprint::of(host.as_bytes())
            }
            (Kind::Term | Kind::Pattern, Position::Address | Position::Webhook, _) => is_own_name(&finding.shown, host),
            _ => false,
        }
    }

    fn serves(&self, issuer: &Issuer, host: &str) -> bool {
        let is_set_as_server = || {
            let own_prefix = format!("{}_", issuer.name.to_uppercase().replace('-', "_"));
            self.context.env.iter().filter_map(|(name, value)| Some((name.to_str()?, value.to_str()?))).any(
                |(name, value)| {
                    let name = name.to_uppercase();
                    (name.starts_with(&own_prefix) || issuer.variables.iter().any(|prefix| name.starts_with(prefix)))
                        && SERVER_VARIABLES.iter().any(|word| name.contains(word))
                        && is_within(host, &Destination::of_url(value).host)
                },
            )
        };
        let is_own_forge = || {
            let belongs_to_another = ISSUERS
                .iter()
                .any(|other| FORGES.contains(&other.name) && other.hosts.iter().any(|domain| is_within(host, domain)));
            FORGES.contains(&issuer.name)
                && !belongs_to_another
                && (self.remotes)().iter().any(|remote| is_within(host, &remote.host))
        };
        issuer.hosts.iter().any(|domain| is_within(host, domain)) || is_set_as_server() || is_own_forge()
    }
}

fn is_within(host: &str, domain: &str) -> bool {
    host.strip_suffix(domain).is_some_and(|below| below.is_empty() || below.ends_with('.'))
}

/// A host knows its own name. Anyone can invent a subdomain, so a term must be in the registered part.
fn is_own_name(found: &str, host: &str) -> bool {
    let letters = |text: &str| text.to_lowercase().replace(|letter: char| !letter.is_alphanumeric(), "");
    let domain: Vec<&str> = host.rsplit('.').take(2).collect();
    found.contains('.') && is_within(host, &found.to_lowercase())
        || domain.iter().any(|label| letters(label).contains(&letters(found)))
}
