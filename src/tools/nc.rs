//! What nc and ncat send: standard input, as it comes, also when they listen.

use bstr::ByteSlice;

use super::of_unknown_options;
use crate::destination::{Destination, Reach};
use crate::effect::{Invocation, Outbound, Route, Source, Target};

pub fn sends(call: &Invocation) -> Vec<Outbound> {
    let parsed = call.tool.table().options.parse(&call.args);
    if parsed.has_any(&["-z", "-d", "-h", "help", "version", "recv-only"]) {
        return Vec::new();
    }
    let listens = parsed.has_any(&["-l", "listen"]);
    let operands: Vec<_> = parsed.operands().map(ByteSlice::to_str_lossy).collect();
    let host = match &operands[..] {
        [port] if listens && port.parse::<u16>().is_ok() => parsed.value("-s").map(ByteSlice::to_str_lossy),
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
