//! The command line of `mcp`.

use std::ffi::OsString;

use anyhow::Context as _;
use clap::Args;

use crate::entry::mcp;
use crate::sys::context::Context;

#[derive(Args)]
pub struct Mcp {
    /// The server's name, for `trusted` and messages
    #[arg(long, allow_hyphen_values = true)]
    name: Option<String>,
    /// The address of a remote server, in place of a command
    #[arg(long, conflicts_with = "server")]
    url: Option<String>,
    /// A header for the remote server
    #[arg(long, value_name = "NAME: VALUE", conflicts_with = "server")]
    header: Vec<String>,
    /// A header whose value is in a variable, which keeps a token off the command line
    #[arg(long, value_name = "NAME=VARIABLE", conflicts_with = "server")]
    header_from: Vec<String>,
    /// The server's command
    #[arg(required_unless_present = "url", trailing_var_arg = true, allow_hyphen_values = true)]
    server: Vec<OsString>,
}

impl Mcp {
    pub fn run(self) -> anyhow::Result<u8> {
        let Some(url) = &self.url else { return mcp::run(self.name, &self.server) };
        let (context, mut headers) = (Context::of_this_process(), Vec::new());
        for header in &self.header {
            let (name, value) = header.split_once(':').context("--header takes `NAME: VALUE`")?;
            headers.push((name.trim().into(), value.trim().into()));
        }
        for header in &self.header_from {
            let (name, variable) = header.split_once('=').context("--header-from takes `NAME=VARIABLE`")?;
            let value =
                context.text(variable).with_context(|| format!("the variable for the header {name} is not set"))?;
            headers.push((name.into(), value.trim().into()));
        }
        mcp::run_remote(self.name, url, headers)
    }
}
