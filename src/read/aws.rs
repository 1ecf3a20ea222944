//! Whether the installed aws follows an endpoint that a variable or a profile sets. Older ones go to Amazon regardless.

use anyhow::Context as _;
use bstr::ByteSlice;

use crate::model::destination::Destination;
use crate::sys::context::Context;
use crate::sys::exec;
use crate::sys::text::parsed;

pub fn destination(endpoint: &Destination, bucket: &Destination, context: &Context) -> Destination {
    match version(context) {
        Ok((1, 29..) | (2, 13..) | (3.., _)) => endpoint.clone(),
        Ok(_) => bucket.clone(),
        Err(cause) => Destination::unknown(&format!("{endpoint} or {bucket} ({cause:#})")),
    }
}

/// From `aws-cli/2.9.19 Python/3.11.2 …`.
fn version(context: &Context) -> anyhow::Result<(u32, u32)> {
    let printed = exec::output(exec::helper("aws", context)?.current_dir("/").arg("--version"), b"")?;
    let mut numbers = printed.strip_prefix(b"aws-cli/").unwrap_or_default().split_str(".").map(parsed);
    let mut number = || numbers.next()?;
    number().zip(number()).context("aws does not say which version it is")
}
