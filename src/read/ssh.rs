//! Where ssh would really connect for a host name, which may be an alias in its config.

use std::ffi::OsString;

use bstr::ByteSlice;

use crate::model::destination::{Destination, Reach};
use crate::sys::context::Context;
use crate::sys::exec;

pub fn destination(host: &str, options: &[OsString], context: &Context) -> Destination {
    let named = Destination::host(host);
    if named.reach == Reach::Unknown {
        return named;
    }
    let settings = match settings(host, options, context) {
        Ok(settings) => settings,
        // The name may be a trusted one that an option or the config sends elsewhere.
        Err(cause) => return Destination::unknown(&format!("wherever ssh takes {} ({cause:#})", named.host)),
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
    if named.host != real.host && !is_redirected {
        real.alias = Some(named.host);
    }
    real
}

fn settings(host: &str, options: &[OsString], context: &Context) -> anyhow::Result<Vec<u8>> {
    let mut ssh = exec::helper("ssh", context)?;
    // The hook may ask before a command has made the folder that it will run in.
    if !context.cwd.is_dir() {
        ssh.current_dir("/");
    }
    exec::output(ssh.args(options).args(["-G", "--", host]), b"")
}
