//! What rsync uploads. Its filters are too rich to model, so the file list is left to a dry run of rsync itself.

use std::ffi::OsString;
use std::path::PathBuf;

use bstr::ByteSlice;

use super::options::{Parsed, RSYNC, Role};
use super::scp::{remote, through_program};
use super::{ReadFile, by_role, of_unknown_options, read_settings};
use crate::model::destination::Destination;
use crate::model::effect::{Input, Invocation, Outbound, Route, Source, Target};
use crate::sys::bytes;
use crate::sys::errors::Harmless;

/// These would hide files from the dry run's list, make it write something, or mean nothing to a local copy.
const NOT_FOR_LISTING: &str = "quiet verbose info debug stderr msgs2stderr progress -P stats itemize-changes out-format \
    log-format log-file log-file-format existing ignore-non-existing compare-dest copy-dest link-dest temp-dir partial-dir \
    backup-dir write-batch only-write-batch rsh rsync-path remote-option password-file early-input port address \
    contimeout copy-as chown usermap groupmap iconv checksum remove-source-files dry-run";

pub fn sends(call: &Invocation, read: ReadFile) -> Vec<Outbound> {
    let (args, unread) = with_aliases(call, read);
    let parsed = RSYNC.options.parse(&args);
    let sends_nothing = parsed.has_any(&["server", "daemon", "dry-run", "list-only", "version", "help"])
        || parsed.has("only-write-batch");
    let mut operands = parsed.operands();
    let Some((target, (host, path))) =
        operands.next_back().and_then(|last| Some((last, remote(last)?))).filter(|_| !sends_nothing)
    else {
        return Vec::new();
    };
    let roots: Vec<PathBuf> = operands.map(|operand| bytes::path(operand).into()).collect();
    if roots.is_empty() && !parsed.has("read-batch") {
        return Vec::new();
    }
    let mut sources: Vec<Source> =
        of_unknown_options(&parsed).chain(parsed.options.iter().filter_map(by_role)).collect();
    sources.extend(unread);
    sources.push(Source::name("the remote path", path.clone()));
    if parsed.value("files-from").is_some_and(|list| list.starts_with(b":") || remote(list).is_some()) {
        sources.push(Source::gap("argument --files-from", "the list is on the other host; fetch it first"));
    } else if !roots.is_empty() {
        let lists = parsed.options.iter().filter_map(|given| match given.name {
            "files-from" | "exclude-from" | "include-from" => Some(&given.value[..]),
            "filter" => given.value.strip_prefix(b". ").or(given.value.strip_prefix(b"merge ")),
            _ => None,
        });
        sources.push(Source::Rsync { args: listing_options(&parsed), roots, lists: lists.map(Input::named).collect() });
    }
    let shell = parsed.value("rsh").or(call.context.var("RSYNC_RSH").map(|shell| shell.as_encoded_bytes()));
    let is_daemon = target.starts_with(b"rsync://") || path.starts_with(':');
    let shell = shell_words::split(&shell.unwrap_or(b"ssh").to_str_lossy());
    let shell = shell.ok_because("it then counts as a program other than ssh").unwrap_or_default();
    let target = match shell.split_first() {
        _ if is_daemon
            && !parsed.has("rsh")
            && ["RSYNC_CONNECT_PROG", "RSYNC_PROXY"].iter().all(|name| call.context.var(name).is_none()) =>
        {
            Target::Known(Destination::host(&host))
        }
        Some((program, options)) if !is_daemon && program.rsplit('/').next() == Some("ssh") => {
            Target::Ssh { host, options: options.iter().map(OsString::from).collect() }
        }
        _ => through_program(&host),
    };
    vec![Outbound { route: Route::Scp, targets: vec![target], sources }]
}

fn listing_options(parsed: &Parsed) -> Vec<OsString> {
    let kept = parsed.options.iter().filter(|given| !NOT_FOR_LISTING.split_whitespace().any(|name| name == given.name));
    let spelled = kept.map(|given| match (given.name.strip_prefix('-'), given.is_on, given.role) {
        (Some(_), true, _) => given.name.into(),
        (short, false, _) => format!("--no-{}", short.unwrap_or(given.name)).into(),
        (None, true, Role::Flag) => format!("--{}", given.name).into(),
        (None, true, _) => bytes::os(&[b"--", given.name.as_bytes(), b"=", &given.value].concat()).into(),
    });
    // An option that the table lacks may change the list, unless what follows it is its value.
    spelled
        .chain(parsed.unknown.iter().filter(|(name, _)| name.starts_with("--no-")).map(|(name, _)| name.into()))
        .collect()
}

/// `rsync alias NAME WORDS…` lines in `~/.popt` stand for other options. Also returns the files that could not be read.
fn with_aliases(call: &Invocation, read: ReadFile) -> (Vec<OsString>, Vec<Source>) {
    let own = call.context.var("HOME").map(|home| PathBuf::from(home).join(".popt"));
    let (mut aliases, mut unread) = (Vec::new(), Vec::new());
    for file in [PathBuf::from("/etc/popt")].into_iter().chain(own) {
        match read_settings(read, &Input::Path(file)) {
            Ok(text) => aliases.extend(text.unwrap_or_default().lines().filter_map(|line| {
                shell_words::split(&line.to_str_lossy()).ok_because("a line with an open quote defines no alias")
            })),
            Err(gap) => unread.push(gap),
        }
    }
    let expand = |word: &OsString| {
        let alias =
            aliases.iter().rfind(|words| words.len() >= 3 && words[..2] == ["rsync", "alias"] && *word == *words[2]);
        alias.map_or(vec![word.clone()], |words| words[3..].iter().map(OsString::from).collect())
    };
    (call.args.iter().flat_map(expand).collect(), unread)
}
