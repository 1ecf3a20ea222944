//! Judges each package that a watched publisher uploads, once: a tool sends it again with a one-time password, or
//! after a fault, and that must neither use up a second approval nor repeat a refusal.

use std::ffi::OsString;
use std::io::Read;
use std::path::Path;

use anyhow::Context as _;
use sha2::{Digest, Sha256};

use crate::check::{Check, Purpose};
use crate::entry::gate;
use crate::model::effect::{Outbound, Source};
use crate::model::finding::Fingerprint;
use crate::read::Inputs;
use crate::sys::context::Context;
use crate::sys::exec::REFUSED;
use crate::sys::exec::supervise::Callbacks;
use crate::sys::home;
use crate::tools::publish::upload;

/// The name under which Node calls us back.
pub const NAME: &str = "looselips-publish";
/// In the folder of callbacks, holds the command's name for messages.
pub const COMMAND_FILE: &str = "command";

const PASSED: &[u8] = b"passed";

#[derive(Clone, Copy, PartialEq)]
pub enum Stage {
    /// The archive is ready. If nothing is found in it, the verdict waits for the metadata.
    Packed,
    Upload,
}

/// The callback. Its arguments are the request's URL and the stage, and its standard input the body.
pub fn run(program: &Path, args: &[OsString]) -> anyhow::Result<u8> {
    let folder = program.parent().context("called from no folder")?;
    let url = args.first().context("called with no URL")?.to_string_lossy();
    let mut body = Vec::new();
    std::io::stdin().read_to_end(&mut body).context("cannot read the upload")?;
    let command = std::fs::read_to_string(folder.join(COMMAND_FILE)).context("cannot tell which call uploads")?;
    let Some(send) = upload::package(&url, &body) else { return Ok(0) };
    let stage = if args.get(1).is_some_and(|stage| stage == "packed") { Stage::Packed } else { Stage::Upload };
    Ok(if lets_through(folder, &command, &send, stage)? { 0 } else { REFUSED })
}

/// If the request may not go, this has said why, and has marked the call as refused in `folder`.
pub fn lets_through(folder: &Path, command: &str, send: &Outbound, stage: Stage) -> anyhow::Result<bool> {
    let verdict_file = folder.join(fingerprint(send).to_string());
    if let Some(verdict) = home::read_if_present(&verdict_file)? {
        return Ok(verdict == PASSED);
    }
    let check = Check { context: &Context::of_this_process(), inputs: &Inputs::default(), purpose: Purpose::Decide };
    let judged = check.judge(send);
    if stage == Stage::Packed && judged.judgement.findings.is_empty() {
        return Ok(true);
    }
    let passes = gate::lets_through(command, &[judged]);
    if !passes {
        Callbacks::mark_refused(folder);
    }
    home::write_atomically(&verdict_file, if passes { PASSED } else { b"refused" })?;
    Ok(passes)
}

/// Of the archives and not the request, whose signature and form boundary are new each time.
fn fingerprint(send: &Outbound) -> Fingerprint {
    let mut digest = Sha256::new_with_prefix(format!("{:?}", send.targets));
    for source in &send.sources {
        if let Source::Text { label, text, .. } = source
            && !label.starts_with(upload::METADATA)
        {
            digest.update(text.len().to_le_bytes());
            digest.update(text);
        }
    }
    Fingerprint::from_digest(digest)
}
