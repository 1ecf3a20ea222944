//! Where ssh would really connect for a host name, which may be an alias in its config.

use std::ffi::OsString;

use bstr::ByteSlice;

use crate::destination::{Destination, Reach};
use crate::effect::Context;
use crate::exec;

pub fn destination(host: &str, options: &[OsString], context: &Context) -> Destination {
    let named = Destination::host(host);
    let ask = || exec::output(exec::helper("ssh", context)?.args(options).args(["-G", "--", host]), b"");
    let Ok(settings) = ask() else {
        return Destination { reach: named.reach.max(Reach::Remote), ..named };
    };
    let setting = |name: &str| settings.lines().find_map(|line| line.strip_prefix(name.as_bytes())?.strip_prefix(b" "));
    let mut real = Destination::host(&setting("hostname").unwrap_or_default().to_str_lossy());
    // Beyond a jump host, "localhost" is another machine.
    if setting("proxyjump").or(setting("proxycommand")).is_some_and(|proxy| proxy != b"none") {
        real.reach = real.reach.max(Reach::Remote);
    }
    // The user's config may give a host a name. A command line may not lend it a trusted one.
    let is_redirected =
        options.iter().any(|option| option.as_encoded_bytes().to_ascii_lowercase().contains_str("hostname"));
    real.alias = Some(named.host).filter(|alias| *alias != real.host && !is_redirected);
    real
}
