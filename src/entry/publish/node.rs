//! Has every Node process of a call load `installer/publish.cjs`, which shows us each package before it is uploaded.

use std::ffi::OsString;
use std::path::{Path, PathBuf};

use anyhow::Context as _;

use super::judge;
use crate::git::exec_path;
use crate::model::finding::Fingerprint;
use crate::sys::context::Context;
use crate::sys::errors::Harmless;
use crate::sys::exec::supervise::Callbacks;
use crate::sys::home;

/// Names the callback.
pub const JUDGE_VARIABLE: &str = "LOOSELIPS_PUBLISH_JUDGE";
const PRELOAD: &str = include_str!("../../../installer/publish.cjs");

/// The variables for the tool. `folder` is that of the call's callbacks.
pub fn settings(folder: &Path, command: &str, context: &Context) -> anyhow::Result<[(&'static str, OsString); 2]> {
    let judge = Callbacks::link(folder, judge::NAME).context("cannot set up the check of the upload")?;
    std::fs::write(folder.join(judge::COMMAND_FILE), command).context("cannot set up the check of the upload")?;

    let preload = preload_file(folder)?;
    let path = preload.to_str().context("Node cannot load a file whose path is not UTF-8")?;
    // Node splits this variable at spaces, but for those in double quotes.
    let mut options = OsString::from(format!("--require \"{}\"", path.replace('\\', "\\\\").replace('"', "\\\"")));
    if let Some(users) = context.var("NODE_OPTIONS") {
        options.push(" ");
        options.push(users);
    }
    Ok([("NODE_OPTIONS", options), (JUDGE_VARIABLE, judge.into())])
}

/// In the cache if it can be, since a daemon that a script starts goes on loading it after the call has ended.
fn preload_file(folder: &Path) -> anyhow::Result<PathBuf> {
    let write_in = |folder: &Path| -> anyhow::Result<PathBuf> {
        let file = folder.join(format!("publish-{}.cjs", Fingerprint::of(PRELOAD.as_bytes())));
        if home::read_if_present(&file)?.as_deref() != Some(PRELOAD.as_bytes()) {
            home::write_atomically(&file, PRELOAD.as_bytes())?;
        }
        Ok(file)
    };
    let cached = exec_path::installed_cache()
        .and_then(|cache| write_in(&cache).ok_because("a sandbox may not write there, and the call's folder will do"));
    cached.map_or_else(|| write_in(folder), Ok)
}
