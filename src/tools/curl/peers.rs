//! The machines that a URL's traffic reaches: its own host, and those that options and proxies put in its place.

use bstr::ByteSlice;

use crate::model::destination::{Destination, Reach, Url};
use crate::sys::context::Context;
use crate::tools::options::Given;
use crate::tools::proxy;

/// Each of these sets the one proxy, so the last counts.
const PROXY_OPTIONS: [&str; 6] = ["proxy", "proxy1.0", "socks4", "socks4a", "socks5", "socks5-hostname"];

pub fn of(url: &str, options: &[Given], context: &Context) -> Vec<Destination> {
    let named = Destination::of_url(url);
    let mut hops = vec![named.clone()];
    if named.reach == Reach::Local && !is_exempt(&named.host, options, context) {
        hops.extend(proxies(url, options, context));
    }
    // `--resolve` also applies to the names that `--connect-to` and a proxy bring in.
    for name in ["connect-to", "resolve"] {
        let rules = options.iter().filter(|given| given.name == name);
        let diverted: Vec<_> = rules.flat_map(|rule| diverted(&rule.value.to_str_lossy(), &hops)).collect();
        hops.extend(diverted);
    }
    let others = hops.into_iter().skip(1).filter(|hop| hop.reach != Reach::Local);
    [named].into_iter().chain(others).collect()
}

fn proxies(url: &str, options: &[Given], context: &Context) -> Vec<Destination> {
    let scheme = match Url::split(url).scheme {
        "" => last(options, &["proto-default"]).unwrap_or("http".into()).to_lowercase(),
        scheme => scheme.to_lowercase(),
    };
    let variables = match &*scheme {
        // curl ignores HTTP_PROXY, which a web server sets from a request's header.
        "http" => vec!["http_proxy".into()],
        "ws" => ["ws_proxy", "WS_PROXY", "http_proxy"].map(String::from).into(),
        "wss" => ["wss_proxy", "WSS_PROXY", "https_proxy", "HTTPS_PROXY"].map(String::from).into(),
        _ => vec![format!("{scheme}_proxy"), format!("{}_PROXY", scheme.to_uppercase())],
    };
    let from_environment = || variable(context, variables.iter().map(String::as_str).chain(["all_proxy", "ALL_PROXY"]));
    let addresses = [last(options, &["preproxy"]), last(options, &PROXY_OPTIONS).or_else(from_environment)];
    addresses.iter().flatten().filter_map(|address| proxy::at(address)).collect()
}

fn is_exempt(host: &str, options: &[Given], context: &Context) -> bool {
    let list = last(options, &["noproxy"]).or_else(|| variable(context, ["no_proxy", "NO_PROXY"]));
    list.is_some_and(|list| list == "*" || proxy::lists_name(&list, host) || proxy::lists_network(&list, host))
}

/// Where a rule `HOST:PORT:OTHER…` sends the traffic, if it is about one of `hops`.
fn diverted(rule: &str, hops: &[Destination]) -> Vec<Destination> {
    let rule = rule.trim_start_matches('+');
    let host_and_rest = match rule.strip_prefix('[') {
        Some(bracketed) => bracketed.split_once("]:"),
        None => rule.split_once(':'),
    };
    let Some((from, rest)) = host_and_rest else { return Vec::new() };
    let from_host = Destination::host(from);
    // An empty host and `*` stand for all, and one that is not known yet may be any.
    if from_host.reach != Reach::Unknown && !hops.iter().any(|hop| hop.host == from_host.host) {
        return Vec::new();
    }
    let (_port, others) = rest.split_once(':').unwrap_or_default();
    others
        .split(',')
        .map(|other| Url::split(other).host)
        .filter(|host| !host.is_empty())
        .map(Destination::host)
        .collect()
}

fn last(options: &[Given], names: &[&str]) -> Option<String> {
    let given = options.iter().rfind(|given| names.contains(&given.name))?;
    Some(given.value.to_str_lossy().into())
}

fn variable<'n>(context: &Context, names: impl IntoIterator<Item = &'n str>) -> Option<String> {
    names.into_iter().find_map(|name| context.var(name)).map(|value| value.to_string_lossy().into())
}

#[cfg(test)]
mod tests {
    use crate::tools::testing::destinations;

    #[test]
    fn a_proxy_is_a_destination_only_of_what_would_have_stayed_local() {
        assert_eq!(destinations("http_proxy=p.example curl localhost"), ["localhost", "p.example"]);
        assert_eq!(destinations("http_proxy=p.example no_proxy=localhost curl localhost"), ["localhost"]);
        assert_eq!(destinations("http_proxy=p.example curl a.example"), ["a.example"]);
    }

    #[test]
    fn a_rule_diverts_only_the_host_that_it_names() {
        assert_eq!(destinations("curl --connect-to localhost::a.example: localhost"), ["localhost", "a.example"]);
        assert_eq!(destinations("curl --connect-to b.example::a.example: localhost"), ["localhost"]);
    }
}
