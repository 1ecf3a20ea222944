//! The variables that lead a child to the proxy, and the way back to the user's own.
//!
//! Each variable that is replaced keeps its old value under `LOOSELIPS_OUTER_` and its name.

use std::ffi::{OsStr, OsString};
use std::path::{Path, PathBuf};

use bstr::ByteSlice;

use super::roots::Bundles;
use crate::sys::context::Context;
use crate::sys::errors::Harmless;
use crate::sys::{home, os};

/// The proxy's address, which also shows that a process has been given one.
pub const URL: &str = "LOOSELIPS_PROXY";
/// The folder of its bundles.
const FOLDER: &str = "LOOSELIPS_PROXY_FOLDER";
const LOOPBACK: &str = "localhost,127.0.0.1,::1";
const NODE_PRELOAD: &str = include_str!("node.cjs");
const NODE_PRELOAD_NAME: &str = "node-proxy.cjs";

/// Whether requests to this machine go through the proxy.
#[derive(Clone, Copy, PartialEq)]
pub enum Loopback {
    Proxied,
    Direct,
}

struct Variable {
    name: &'static str,
    saved_as: &'static str,
    holds: Holds,
}

#[derive(Clone, Copy, PartialEq)]
enum Holds {
    Proxy,
    Exceptions,
    WholeBundle,
    ExtraBundle,
    Switch,
}

macro_rules! variables {
    ($($holds:ident: $($name:literal)+;)+) => {
        &[$($(Variable { name: $name, saved_as: concat!("LOOSELIPS_OUTER_", $name), holds: Holds::$holds }),+),+]
    };
}

const VARIABLES: &[Variable] = variables! {
    Proxy: "http_proxy" "HTTP_PROXY" "https_proxy" "HTTPS_PROXY";
    Exceptions: "no_proxy" "NO_PROXY";
    WholeBundle: "SSL_CERT_FILE" "REQUESTS_CA_BUNDLE" "CURL_CA_BUNDLE" "GIT_SSL_CAINFO" "AWS_CA_BUNDLE"
        "CARGO_HTTP_CAINFO" "PIP_CERT" "HTTPLIB2_CA_CERTS" "GRPC_DEFAULT_SSL_ROOTS_FILE_PATH" "NIX_SSL_CERT_FILE"
        "CLOUDSDK_CORE_CUSTOM_CA_CERTS_FILE";
    ExtraBundle: "NODE_EXTRA_CA_CERTS" "DENO_CERT";
    Switch: "NODE_USE_ENV_PROXY";
};

pub(super) fn naming_bundles() -> impl Iterator<Item = &'static str> {
    let names_bundle = |variable: &&Variable| matches!(variable.holds, Holds::WholeBundle | Holds::ExtraBundle);
    VARIABLES.iter().filter(names_bundle).map(|variable| variable.name)
}

/// `context` is outside any proxy of ours.
pub(super) fn for_children(
    context: &Context,
    url: &str,
    bundles: &Bundles,
    loopback: Loopback,
) -> anyhow::Result<Vec<(&'static str, OsString)>> {
    let folder = bundles.whole.parent().unwrap_or(&bundles.whole);
    let node_options = node_options(context, &write_node_preload(folder)?);
    let mut variables = vec![(URL, url.into()), (FOLDER, folder.into()), ("NODE_OPTIONS", node_options)];
    for variable in VARIABLES {
        let value = match variable.holds {
            Holds::Proxy => url.into(),
            Holds::Exceptions if loopback == Loopback::Direct => LOOPBACK.into(),
            Holds::Exceptions => OsString::new(),
            Holds::WholeBundle => bundles.whole.clone().into(),
            Holds::ExtraBundle => bundles.extra.clone().into(),
            Holds::Switch => "1".into(),
        };
        variables.push((variable.name, value));
        variables.extend(context.var(variable.name).map(|old| (variable.saved_as, old.into())));
    }
    Ok(variables)
}

/// Node does not start if a preload is missing, so it is kept in our home, which outlasts the proxy and is seen from
/// sandboxes that have a temporary folder of their own. It does nothing outside a proxy of ours.
fn write_node_preload(spare_folder: &Path) -> anyhow::Result<PathBuf> {
    let write = |file: PathBuf| {
        if std::fs::read(&file).ok_because("it is then written").as_deref() != Some(NODE_PRELOAD.as_bytes()) {
            home::write_atomically(&file, NODE_PRELOAD.as_bytes())?;
        }
        anyhow::Ok(file)
    };
    let in_home = home::path("state").and_then(|state| write(state.join(NODE_PRELOAD_NAME)));
    in_home.or_else(|_read_only| write(spare_folder.join(NODE_PRELOAD_NAME)))
}

fn node_options(context: &Context, preload: &Path) -> OsString {
    let old = context.var("NODE_OPTIONS").unwrap_or_default().as_encoded_bytes();
    let escaped = preload.as_os_str().as_encoded_bytes().replace("\\", "\\\\").replace("\"", "\\\"");
    let option = [b"--require \"", &escaped[..], b"\""].concat();
    let options = if old.contains_str(&option) { old.to_vec() } else { [&option[..], b" ", old].concat() };
    crate::sys::bytes::path(options.trim_ascii_end()).into()
}

/// `context` as it would be without our proxy.
pub fn outside(context: &Context) -> Context {
    let mut outside = context.clone();
    for (name, value) in way_back(context) {
        match value {
            Some(value) => outside.set(name, value),
            None => outside.unset(name),
        }
    }
    outside
}

/// Gives this process, and so its children, the user's own variables back. No other thread may be at work.
pub fn leave_proxy() {
    if std::env::var_os(URL).is_some() {
        os::change_variables(&way_back(&Context::of_this_process()));
    }
}

/// Each variable with its old value, if it had one. One that has been set to something else since then stays.
fn way_back(context: &Context) -> Vec<(&'static str, Option<OsString>)> {
    let (Some(url), Some(folder)) = (context.var(URL), context.var(FOLDER)) else { return Vec::new() };
    let mut changes = vec![(URL, None), (FOLDER, None)];
    for variable in VARIABLES {
        let is_ours = |value: &OsString| match variable.holds {
            Holds::Proxy => value == url,
            Holds::Exceptions => value.is_empty() || value == LOOPBACK,
            Holds::WholeBundle | Holds::ExtraBundle => Path::new(value).starts_with(folder),
            Holds::Switch => value == "1",
        };
        if context.env.get(OsStr::new(variable.name)).is_some_and(is_ours) {
            changes.push((variable.name, context.var(variable.saved_as).map(OsString::from)));
        }
        changes.push((variable.saved_as, None));
    }
    changes
}

#[cfg(test)]
mod tests {
    use super::*;

    fn context(variables: &[(&str, &str)]) -> Context {
        let mut context = Context::default();
        variables.iter().for_each(|(name, value)| context.set(name, value));
        context
    }

    #[test]
    fn the_way_back_restores_what_was_replaced_and_keeps_what_was_set_since() {
        let inside = context(&[
            (URL, "http://ours"),
            (FOLDER, "/run"),
            ("https_proxy", "http://ours"),
            ("LOOSELIPS_OUTER_https_proxy", "http://company"),
            ("SSL_CERT_FILE", "/run/roots.pem"),
            ("http_proxy", "http://set-since"),
        ]);
        assert_eq!(outside(&inside), context(&[("https_proxy", "http://company"), ("http_proxy", "http://set-since")]));
    }

    #[test]
    fn the_preload_is_quoted_and_added_once() {
        let options = node_options(&context(&[("NODE_OPTIONS", "--no-warnings")]), Path::new("/a \"b/c"));
        assert_eq!(options, r#"--require "/a \"b/c" --no-warnings"#);
        let nested = context(&[("NODE_OPTIONS", options.to_str().unwrap())]);
        assert_eq!(node_options(&nested, Path::new("/a \"b/c")), options);
    }
}
