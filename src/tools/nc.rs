//! What nc and ncat send: standard input, as it comes, also when they listen.

use bstr::ByteSlice;

use super::of_unknown_options;
use super::options::{NC, NCAT, Parsed};
use crate::model::destination::{Destination, Reach};
use crate::model::effect::{Invocation, Outbound, Route, Source, Target, Tool};
use crate::sys::text;

pub fn sends(call: &Invocation) -> Vec<Outbound> {
    let parsed = options(call);
    if parsed.has_any(&["-z", "-d", "-h", "help", "version", "recv-only"]) {
        return Vec::new();
    }
    let listens = parsed.has_any(&["-l", "listen"]);
    let operands: Vec<_> = parsed.operands().map(ByteSlice::to_str_lossy).collect();
    let host = match &operands[..] {
        [port] if listens && text::parsed::<u16>(&**port).is_some() => {
            parsed.value("-s").or(parsed.value("source")).map(ByteSlice::to_str_lossy)
        }
        operands => operands.first().cloned(),
    };
    let destination = match host {
        Some(path) if parsed.has_any(&["-U", "unixsock"]) => Destination::local(path),
        Some(host) if listens && ["0.0.0.0", "::"].contains(&&*host) => Destination::unknown("whoever connects"),
        // Through a proxy, "localhost" is the proxy's own machine.
        Some(host) if parsed.has_any(&["-x", "proxy"]) => {
            Destination { reach: Reach::Remote, ..Destination::host(&host) }
        }
        Some(host) => Destination::host(&host),
        None if listens => Destination::unknown("whoever connects"),
        None => return Vec::new(),
    };
    let payload = match ["-c", "-e", "sh-exec", "exec", "lua-exec"].iter().find_map(|name| parsed.last(name)) {
        Some(given) => Source::gap(
            given.label(),
            "the program's output goes straight to the network; pipe it into the tool instead",
        ),
        None => Source::Stream,
    };
    let sources = of_unknown_options(&parsed).chain([payload]).collect();
    vec![Outbound { route: Route::Nc, targets: vec![Target::Known(destination)], sources }]
}

/// On Fedora and its kin, `nc` is ncat. A call that makes sense only to ncat is read as one.
fn options(call: &Invocation) -> Parsed {
    let as_ncat = NCAT.options.parse(&call.args);
    if call.tool == Tool::Ncat {
        return as_ncat;
    }
    let as_nc = NC.options.parse(&call.args);
    // To nc, `-d` is a flag that leaves standard input unread.
    let has_delay = as_ncat.value("delay").is_some_and(may_be_time);
    if has_delay || as_ncat.unknown.len() < as_nc.unknown.len() { as_ncat } else { as_nc }
}

/// Such as `0.01` or `500ms`.
fn may_be_time(value: &[u8]) -> bool {
    let number = value.trim_end_with(|unit| "mshMSH".contains(unit));
    text::parsed::<f64>(number).is_some()
}
