//! What curl and wget share about proxies. To a proxy on another machine, "localhost" is that machine.
//!
//! A proxy on the way to a remote host is only transport, so that host stays the destination.

use std::net::IpAddr;

use crate::model::destination::{Destination, Url};
use crate::sys::text::parsed;

/// The machine that a proxy's address names. An empty address switches the proxy off.
pub fn at(address: &str) -> Option<Destination> {
    (!address.is_empty()).then(|| Destination::host(Url::split(address).host))
}

/// Whether a `no_proxy` list has `host`, or a domain above it.
pub fn lists_name(list: &str, host: &str) -> bool {
    entries(list).any(|entry| {
        let domain = entry.trim_matches('.').to_lowercase();
        !domain.is_empty() && (host == domain || host.ends_with(&format!(".{domain}")))
    })
}

/// Whether a `no_proxy` list has a network such as `127.0.0.0/8` with `host` in it. Only curl reads these.
pub fn lists_network(list: &str, host: &str) -> bool {
    let holds_host = |entry: &str| {
        let (network, prefix) = entry.split_once('/')?;
        let shared_bits = match (parsed(network)?, parsed(host)?) {
            (IpAddr::V4(network), IpAddr::V4(host)) => (network.to_bits() ^ host.to_bits()).leading_zeros(),
            (IpAddr::V6(network), IpAddr::V6(host)) => (network.to_bits() ^ host.to_bits()).leading_zeros(),
            _ => return None,
        };
        Some((1..=shared_bits).contains(&parsed(prefix)?))
    };
    entries(list).any(|entry| holds_host(entry) == Some(true))
}

fn entries(list: &str) -> impl Iterator<Item = &str> {
    list.split(',').map(str::trim)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_list_names_whole_hosts_domains_and_networks() {
        assert!(lists_name("a.example, LocalHost", "app.localhost"));
        assert!(!lists_name("host,,127.0.0.1", "localhost"));
        assert!(lists_network("10.0.0.0/8,127.0.0.0/8", "127.0.0.1"));
        assert!(!lists_network("10.0.0.0/8,::1/128", "127.0.0.1"));
    }
}
