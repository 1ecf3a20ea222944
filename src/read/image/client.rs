//! Runs the real docker or podman against the daemon or store that the call uses. Nothing here pushes to a registry.

use std::ffi::OsString;
use std::fs::File;
use std::io::{self, Seek};
use std::path::Path;
use std::process::{Command, Stdio};

use anyhow::Context as _;
use bstr::ByteSlice;

use crate::model::effect::{ImagePush, Input, Reading};
use crate::read::{Inputs, scratch_file};
use crate::sys::context::Context;
use crate::sys::exec::{self, Failed};

pub struct Client<'a> {
    pub push: &'a ImagePush,
    pub context: &'a Context,
    pub inputs: &'a Inputs,
}

#[derive(Clone, Copy, PartialEq)]
pub enum Driver {
    /// buildx's `docker` driver, which may be unable to write an archive, and leaves its result in the daemon.
    Daemon,
    Other,
}

impl Client<'_> {
    pub fn command(&self, args: &[&str]) -> anyhow::Result<Command> {
        let mut command = exec::helper(self.push.engine.program(), self.context)?;
        command.args(&self.push.globals).args(args);
        Ok(command)
    }

    pub fn ask(&self, args: &[&str]) -> anyhow::Result<Vec<u8>> {
        exec::output(&mut self.command(args)?, b"")
    }

    /// What `command` prints, given the call's own input.
    pub fn output(&self, command: &mut Command) -> anyhow::Result<Vec<u8>> {
        exec::output(command.stdin(self.stdin()?), b"")
    }

    /// A build may take long and may fail, so its progress is shown.
    pub fn build(&self, command: &mut Command) -> anyhow::Result<()> {
        let status = command.stdin(self.stdin()?).stdout(Stdio::null()).stderr(Stdio::inherit()).status()?;
        anyhow::ensure!(status.success(), "the build failed ({status}); its own message is above");
        Ok(())
    }

    pub fn save(&self, image: &str) -> anyhow::Result<File> {
        let file = scratch_file()?;
        let done = self.command(&["save", "--", image])?.stdout(file.try_clone()?).output()?;
        anyhow::ensure!(done.status.success(), Failed::of(self.push.engine.program(), &done));
        Ok(file)
    }

    /// podman answers 1 for no such name, and 125 for a plain image or a failure, which `save` then meets too.
    pub fn is_list(&self, name: &str) -> anyhow::Result<bool> {
        Ok(exec::run(&mut self.command(&["manifest", "exists", "--", name])?, b"")?.status.success())
    }

    pub fn driver(&self, builder: &[OsString]) -> anyhow::Result<Driver> {
        let description = exec::output(self.command(&["buildx", "inspect"])?.args(builder), b"")?;
        let driver = description.lines().find_map(|line| line.strip_prefix(b"Driver:"));
        Ok(match driver.context("buildx does not name its driver")?.trim() {
            b"docker" => Driver::Daemon,
            _ => Driver::Other,
        })
    }

    /// A copy, since the real call reads it again.
    fn stdin(&self) -> io::Result<Stdio> {
        if !self.push.reads_stdin {
            return Ok(Stdio::null());
        }
        let Some(body) = self.inputs.open(&Input::Stdin, Reading::Whole, self.context)? else {
            return Ok(Stdio::null());
        };
        let mut copy = scratch_file()?;
        io::copy(&mut body.reader()?, &mut copy)?;
        copy.rewind()?;
        Ok(copy.into())
    }
}

/// The value of `--output` that writes an archive to `file`. It is a line of CSV.
pub fn oci_output(file: &Path) -> String {
    format!("type=oci,\"dest={}\"", file.display().to_string().replace('"', "\"\""))
}
