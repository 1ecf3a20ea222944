//! Compiles `shims/` and `rules/` into the binary, so that nothing is parsed at start-up.

#![expect(clippy::disallowed_methods, reason = "a build decides no verdict")]

use std::error::Error;
use std::path::PathBuf;

#[path = "rules/compile_credentials.rs"]
mod credentials;
#[path = "src/scan/credentials/gram.rs"]
mod gram;
#[path = "rules/compile.rs"]
mod rules;
#[path = "shims/compile.rs"]
mod shims;
#[path = "rules/compile_triggers.rs"]
mod triggers;

fn main() -> Result<(), Box<dyn Error>> {
    println!("cargo::rerun-if-changed=shims");
    println!("cargo::rerun-if-changed=rules");
    let out = PathBuf::from(std::env::var("OUT_DIR")?);
    std::fs::write(out.join("shims.rs"), shims::compile()?)?;
    std::fs::write(out.join("lists.rs"), rules::compile_lists()?)?;
    let issuers = credentials::read_issuers()?;
    std::fs::write(out.join("issuers.rs"), credentials::compile_issuers(&issuers)?)?;
    std::fs::write(out.join("credentials.rs"), credentials::compile_formats(&issuers)?)?;
    Ok(())
}
