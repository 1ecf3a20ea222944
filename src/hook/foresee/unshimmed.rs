//! Uploads by ssh and sftp, which have no shim, so that only the hook sees them.

use std::ffi::OsString;
use std::path::PathBuf;

use bstr::ByteSlice;

use crate::model::destination::{Url, split_host};
use crate::model::effect::{Input, Outbound, Reading, Route, Source, Target};
use crate::shell::Step;
use crate::sys::errors::Harmless;
use crate::tools::options::{SFTP, SSH};

pub fn send_of(step: &Step) -> Option<Outbound> {
    match step.program() {
        "ssh" => by_ssh(step),
        "sftp" => by_sftp(step),
        _ => None,
    }
}

fn by_ssh(step: &Step) -> Option<Outbound> {
    let parsed = SSH.options.parse(&step.argv[1..]);
    let (at, login) = parsed.operands.first()?;
    let host = Url::split(&String::from_utf8_lossy(login)).host.to_string();
    let command = parsed.operands().skip(1).collect::<Vec<_>>().join(&b' ');
    let stdin = (!parsed.has_any(&["-n", "-N", "-f", "-G"])).then_some(Source::Input(Input::Stdin, Reading::Whole));
    let options: Vec<OsString> = step.argv[1..=*at].to_vec();
    let sources: Vec<Source> = stdin.into_iter().chain([Source::name("the remote command", command)]).collect();
    Some(Outbound { route: Route::Nc, targets: vec![Target::Ssh { host, options }], sources })
}

/// Its commands come from a batch file or from standard input.
fn by_sftp(step: &Step) -> Option<Outbound> {
    let parsed = SFTP.options.parse(&step.argv[1..]);
    let login = parsed.operands().next()?.to_str_lossy();
    let host = split_host(&login).filter(|_| !login.contains("://")).map_or(Url::split(&login).host, |(host, _)| host);
    let batch = parsed.value("-b").filter(|file| *file != b"-");
    let batch = batch.map_or(Input::Stdin, |file| Input::Path(crate::sys::bytes::path(file).into()));
    let commands = step.inputs.read(&batch, &step.context).ok_because("the check reads it again, and reports the gap");
    let sources = match commands {
        Some(commands) => uploads(&commands.to_str_lossy(), step),
        None => vec![Source::Input(batch, Reading::Whole)],
    };
    let targets = vec![crate::tools::scp::target(&parsed, host.into())];
    (!sources.is_empty()).then_some(Outbound { route: Route::Scp, targets, sources })
}

fn uploads(commands: &str, step: &Step) -> Vec<Source> {
    let (mut folder, mut sources) = (PathBuf::new(), Vec::new());
    for line in commands.lines() {
        // A command may begin with marks that silence it or let it fail.
        let words = shell_words::split(line.trim_start().trim_start_matches(['-', '@']));
        let words = words.ok_because("sftp too rejects a line with an open quote").unwrap_or_default();
        let mut words = words.iter().filter(|word| !word.starts_with('-'));
        let (Some(verb), Some(local)) = (words.next(), words.next()) else { continue };
        let in_home = local.strip_prefix("~/").zip(step.context.var("HOME"));
        let local = in_home.map_or(folder.join(local), |(below, home)| PathBuf::from(home).join(below));
        match &*verb.to_lowercase() {
            "lcd" | "lchdir" => folder = local,
            "put" | "mput" | "reput" => {
                sources.extend(words.next().map(|remote| Source::name("the remote path", remote.clone())));
                let pattern = glob::Pattern::escape(&step.context.cwd.to_string_lossy());
                let matching = glob::glob(&PathBuf::from(pattern).join(&local).to_string_lossy());
                let matching = matching.ok_because("what is no pattern is a plain name, which is added below");
                // A folder that cannot be listed is named, so that the check reports it.
                let matching =
                    matching.into_iter().flatten().map(|found| found.unwrap_or_else(|error| error.path().into()));
                let mut paths: Vec<PathBuf> = matching.filter(|path| *path != step.context.path(&local)).collect();
                paths.push(local);
                sources.extend(paths.into_iter().map(Source::Tree));
            }
            _ => {}
        }
    }
    sources
}
