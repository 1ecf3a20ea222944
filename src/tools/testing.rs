//! Lets a unit test give a command line and some files, and read what would be sent.

use std::ffi::OsString;
use std::io;

use bstr::ByteSlice;

use crate::model::effect::{Effect, Input, Invocation, Outbound, Source, Target, Tool};
use crate::sys::context::Context;

pub fn words(line: &str) -> Vec<OsString> {
    line.split(' ').map(OsString::from).collect()
}

/// `line` may begin with variables. `files` are paths with their text, and the home folder is `/home`.
pub fn effects_of(line: &str, files: &[(&str, &str)]) -> Vec<Effect> {
    let mut context = Context::default();
    context.set("HOME", "/home");
    let mut args = words(line);
    while let Some((name, value)) = args[0].to_str().unwrap().split_once('=') {
        context.set(name, value);
        args.remove(0);
    }
    let (tool, _name) = Tool::named(args.remove(0).as_encoded_bytes()).unwrap();
    let read = |input: &Input| match files.iter().find(|(path, _)| *path == input.label()) {
        Some((_, text)) => Ok(text.as_bytes().to_vec()),
        None => Err(io::ErrorKind::NotFound.into()),
    };
    super::effects(&Invocation { tool, args, context }, &read)
}

/// Each source, in a few words.
pub fn sent(line: &str, files: &[(&str, &str)]) -> Vec<String> {
    sends(line, files).flat_map(|send| send.sources).map(|source| describe(&source)).collect()
}

pub fn destinations(line: &str) -> Vec<String> {
    let name = |target| match target {
        Target::Known(destination) => destination.to_string(),
        other => format!("{other:?}"),
    };
    sends(line, &[]).flat_map(|send| send.targets).map(name).collect()
}

pub fn describe(source: &Source) -> String {
    match source {
        Source::Text { text, position, .. } => format!("{position:?} {}", text.as_bstr()),
        Source::Input(input, _) => format!("file {}", input.label()),
        Source::Gap { .. } => "gap".into(),
        other => format!("{other:?}"),
    }
}

fn sends(line: &str, files: &[(&str, &str)]) -> impl Iterator<Item = Outbound> {
    effects_of(line, files).into_iter().map(|effect| match effect {
        Effect::Send(send) => send,
        other => panic!("{other:?} is no send"),
    })
}
