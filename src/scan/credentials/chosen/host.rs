//! Tells a real host from a local or made-up one, by its name alone.

use std::net::Ipv4Addr;

use bstr::ByteSlice;

use crate::model::rules::passwords;
use crate::scan::context::run_end;
use crate::sys::text;

/// The host in a URL, an email address, `tcp:host,1433`, `mysql:host=…` or `host:port`.
pub fn within(address: &[u8]) -> &[u8] {
    let mut rest = address;
    for opening in ["//", "host=", "tcp:"] {
        rest = rest.split_once_str(opening).map_or(rest, |(_, after)| after);
    }
    let authority = &rest[..rest.find_byteset("/?;").unwrap_or(rest.len())];
    let host = authority.rsplit_str("@").next().unwrap_or_default();
    &host[..run_end(host, 0, 255, |byte| byte.is_ascii_alphanumeric() || b".-_".contains(&byte))]
}

pub fn is_real(host: &[u8]) -> bool {
    let host = host.to_str_lossy().to_ascii_lowercase();
    let host = host.trim_end_matches('.');
    if text::parsed::<Ipv4Addr>(host).is_some() {
        return !passwords::MADE_UP_ADDRESSES.iter().any(|beginning| host.starts_with(beginning));
    }
    let labels: Vec<&str> = host.split('.').collect();
    let [.., registered, last] = labels[..] else { return false };
    let is_domain = last.len() >= 2 && last.bytes().all(|byte| byte.is_ascii_alphabetic());
    let is_stand_in = |label: &&str| {
        label.is_empty() || label.contains("example") || label.starts_with("your") || label.contains("xxx")
    };
    // ".xyz" and ".email" are real, unlike "xyz.com".
    let is_reserved = passwords::MADE_UP_DOMAINS.has(last) && !["xyz", "email", "site"].contains(&last);
    is_domain
        && !is_reserved
        && !passwords::NOT_DOMAINS.has(last)
        && !passwords::MADE_UP_DOMAINS.has(registered.replace('-', ""))
        && !labels.iter().any(is_stand_in)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_host_is_taken_out_of_any_address() {
        for address in ["a.net:22", "jdbc:mysql://a.net/b", "tcp:a.net,1433", "me@a.net", "mysql:host=a.net;b=c"] {
            assert_eq!(within(address.as_bytes()), b"a.net", "{address}");
        }
    }

    #[test]
    fn local_and_made_up_hosts_are_not_real() {
        for host in ["db", "127.0.0.1", "a.example.co.uk", "host.docker.internal", "my-company.com", "config.host"] {
            assert!(!is_real(host.as_bytes()), "{host}");
        }
        for host in ["10.4.18.7", "test.harbourlane.net", "db.prod.internal"] {
            assert!(is_real(host.as_bytes()), "{host}");
        }
    }
}
