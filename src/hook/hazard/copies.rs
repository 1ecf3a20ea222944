//! What a copy, a download or an unpacked archive would replace.

use std::ffi::OsStr;
use std::path::Path;

use bstr::ByteSlice;

use super::disk::{are_small_and_same, may_exist};
use super::operations::{Operation, Verb};
use super::words::{Words, inside};
use crate::model::destination::split_host;
use crate::model::effect::{Tool, UNKNOWN};
use crate::sys::errors::Harmless;
use crate::sys::text::{parsed, utf8};
use crate::sys::{bytes, exec, files};

const MOST_COMPARED: usize = 2000;
/// A larger archive takes too long to list.
const LARGEST_LISTED: u64 = 64 << 20;

type Operations = Vec<Operation<'static>>;

/// `cp`, `mv`, `install` and `ln`.
pub fn of_copy(words: &Words) -> Operations {
    let (program, mut sources) = (words.step.program(), words.operands.clone());
    if program == "install" && words.has(&["-d", "--directory"]) {
        return words.on_operands(Verb::Create, 0);
    }
    let Some(target) = words.value(&["-t", "--target-directory"]).or_else(|| sources.pop()) else { return Vec::new() };
    let keeps_existing = if program == "ln" {
        !words.has(&["-f", "--force"])
    } else {
        words.has(&["-n", "--no-clobber", "-b", "--backup"])
            || words.value(&["--update"]).is_some_and(|when| when.starts_with(b"none"))
    };
    let is_folder = words.path(target).is_dir()
        && !words.has(&["-T", "--no-target-directory"])
        && !(program == "ln" && words.has(&["-n", "--no-dereference"]));
    let written = sources.iter().flat_map(|source| {
        let path = if is_folder && !source.ends_with(b"/.") { inside(target, source) } else { target.to_vec() };
        let is_kept = keeps_existing && (path.contains(&UNKNOWN) || may_exist(&words.path(&path)));
        let verb = if is_kept { Verb::Create } else { Verb::Overwrite };
        let below =
            if program == "cp" && !is_kept { overwritten_below(words, source, &path, &|_| false) } else { Vec::new() };
        [Operation { follows_link: program == "cp", ..words.operation(verb, &path) }].into_iter().chain(below)
    });
    written.chain(words.each(Verb::Move, sources.iter().filter(|_| program == "mv"))).collect()
}

pub fn of_scp(words: &Words) -> Operations {
    let parsed = Tool::Scp.table().options.parse(&words.step.argv[1..]);
    let mut sources: Vec<&[u8]> = parsed.operands().collect();
    let Some(target) = sources.pop().filter(|target| is_local(target)) else { return Vec::new() };
    words.each(Verb::Overwrite, sources.iter().map(|source| landing(words, source, target)))
}

pub fn of_rsync(words: &Words) -> Operations {
    let parsed = Tool::Rsync.table().options.parse(&words.step.argv[1..]);
    let mut sources: Vec<&[u8]> = parsed.operands().collect();
    let Some(target) = sources.pop().filter(|_| !parsed.has("dry-run")) else { return Vec::new() };
    let deletes = parsed.options.iter().any(|given| given.name.starts_with("del") && given.name != "delay-updates");
    let chooses_otherwise = parsed.options.iter().any(|given| {
        ["include", "filter", "-from", "ignore-existing", "backup"].iter().any(|part| given.name.contains(part))
    });
    let excluded = parsed.options.iter().filter(|given| given.name == "exclude");
    let pattern = |text: &[u8]| glob::Pattern::new(utf8(text)?.trim_matches('/')).ok_because("it then spares nothing");
    let excluded: Vec<_> = excluded.filter_map(|given| pattern(&given.value)).collect();
    let is_spared = |below: &Path| {
        let name = Path::new(below.file_name().unwrap_or_default());
        chooses_otherwise || excluded.iter().any(|glob| glob.matches_path(below) || glob.matches_path(name))
    };
    let mut operations = Operations::new();
    for source in &sources {
        if parsed.has("remove-source-files") && is_local(source) {
            operations.push(words.operation(Verb::Move, source));
        }
        if !is_local(target) {
            continue;
        }
        let is_whole = source.ends_with(b"/") || source.ends_with(b"/.") || *source == b".";
        let mirror = if is_whole { target.to_vec() } else { landing(words, source, target) };
        let some_inside = |verb| Operation { is_found: true, ..words.operation(verb, &inside(&mirror, &[UNKNOWN])) };
        if deletes && words.path(&mirror).is_dir() {
            let is_going = |name: &OsStr| {
                words.path(source).is_dir() && !is_spared(name.as_ref()) && !words.path(source).join(name).exists()
            };
            let entries = files::entries(&words.path(&mirror)).ok_because("the folder as a whole is judged too");
            let going = entries.into_iter().flatten().filter(|entry| is_going(&entry.file_name())).take(MOST_COMPARED);
            operations.push(some_inside(Verb::Delete));
            operations.extend(going.map(|entry| Operation {
                is_recursive: true,
                ..words.operation(Verb::Delete, entry.path().as_os_str().as_encoded_bytes())
            }));
        } else if !parsed.has_any(&["ignore-existing", "backup"]) {
            operations.push(words.operation(Verb::Overwrite, &mirror));
        }
        operations.extend(overwritten_below(words, source, &mirror, &is_spared));
    }
    operations
}

/// `curl` and `wget`.
pub fn of_download(words: &Words, tool: Tool) -> Operations {
    let parsed = tool.table().options.parse(&words.step.argv[1..]);
    let folder = parsed.value("output-dir").or(parsed.value("directory-prefix")).unwrap_or(b".");
    let named = parsed.options.iter().filter(|given| ["output", "output-document"].contains(&given.name));
    let mut operations = words.each(
        Verb::Overwrite,
        named
            .filter(|given| given.value != b"-")
            .map(|given| joined(parsed.value("output-dir").unwrap_or(b""), &given.value)),
    );
    let is_named_by_url = match tool {
        Tool::Curl => parsed.has_any(&["remote-name", "remote-name-all"]),
        _ => !parsed.has_any(&["output-document", "spider"]),
    };
    // wget numbers a file whose name is taken.
    let verb = if tool == Tool::Curl && !parsed.has("continue-at") { Verb::Overwrite } else { Verb::Create };
    let paths = parsed.operands().filter_map(|url| url.split(|byte| b"?#".contains(byte)).next());
    operations.extend(words.each(verb, paths.filter(|_| is_named_by_url).map(|path| inside(folder, path))));
    operations
}

pub fn of_tar(words: &Words) -> Operations {
    let (archive, folder) = (words.value(&["-f", "--file"]), words.value(&["-C", "--directory"]).unwrap_or(b"."));
    if words.has(&["-c", "--create"]) {
        let removed = words.operands.iter().filter(|_| words.has(&["--remove-files"]));
        let removed = words.each(Verb::Move, removed.map(|name| joined(folder, name)));
        return words.each(Verb::Overwrite, archive.filter(|name| *name != b"-")).into_iter().chain(removed).collect();
    }
    if !words.has(&["-x", "--extract"]) || words.has(&["-O", "--to-stdout"]) {
        return Vec::new();
    }
    let stripped = words.value(&["--strip-components"]).and_then(parsed);
    let replacing = archive.filter(|_| !words.has(&["-k", "--keep-old-files", "--skip-old-files"]));
    let names = replacing.and_then(|archive| members(words, "-tf", archive, &words.operands));
    unpacked(words, folder, &names.unwrap_or_default(), stripped.unwrap_or(0))
}

/// Without `-o` it asks before it replaces a file, and takes no answer for a no.
pub fn of_unzip(words: &Words) -> Operations {
    let Some((archive, chosen)) = words.operands.split_first() else { return Vec::new() };
    if words.has(&["-l", "-t", "-p", "-c", "-v", "-Z"]) {
        return Vec::new();
    }
    let names = (words.has(&["-o"]) && !words.has(&["-x"])).then(|| members(words, "-Z1", archive, chosen)).flatten();
    unpacked(words, words.value(&["-d"]).unwrap_or(b"."), &names.unwrap_or_default(), 0)
}

/// The names in an archive, a line each, as the program itself lists them. One that is there and cannot be listed may
/// hold any name.
fn members(words: &Words, listing: &str, archive: &[u8], chosen: &[&[u8]]) -> Option<Vec<u8>> {
    let archive = words.path(archive);
    let chosen = chosen.iter().filter(|name| !name.starts_with(b"-")).map(|name| bytes::os(name));
    let list = || {
        let Some(found) = files::if_present(archive.metadata())?.filter(|found| found.is_file()) else {
            return Ok(None);
        };
        anyhow::ensure!(found.len() <= LARGEST_LISTED, "it is too large to list");
        // The command's own variables could tell the program to run others.
        let mut command = exec::helper(words.step.program(), &crate::sys::context::Context::of_this_process())?;
        exec::output(command.arg(listing).arg(&archive).args(chosen), b"").map(Some)
    };
    list().ok_because("it is then taken to hold any name").unwrap_or(Some(vec![UNKNOWN]))
}

fn unpacked(words: &Words, folder: &[u8], names: &[u8], stripped: usize) -> Operations {
    let files = names.lines().filter_map(|name| {
        name.splitn_str(stripped + 1, "/").nth(stripped).or(Some(name).filter(|name| *name == [UNKNOWN]))
    });
    let replaced =
        files.map(|name| joined(folder, name)).filter(|path| path.ends_with(&[UNKNOWN]) || words.path(path).is_file());
    let replaced = words.each(Verb::Overwrite, replaced.take(MOST_COMPARED));
    replaced.into_iter().chain([words.operation(Verb::Create, folder)]).collect()
}

/// The files that differ between two folders, when the first is copied over the second.
fn overwritten_below(words: &Words, source: &[u8], target: &[u8], is_spared: &dyn Fn(&Path) -> bool) -> Operations {
    let (from, to) = (words.path(source), words.path(target));
    let below = |entry: &walkdir::DirEntry| files::below(entry.path(), &from).unwrap_or(entry.path()).to_path_buf();
    let in_both = walkdir::WalkDir::new(&from)
        .min_depth(1)
        .into_iter()
        .filter_entry(|entry| !is_spared(&below(entry)) && to.join(below(entry)).exists());
    let differing = in_both
        .filter_map(|entry| entry.ok_because("the copy cannot read it either"))
        .take(if to.is_dir() { MOST_COMPARED } else { 0 })
        .filter(|entry| entry.file_type().is_file())
        .map(|entry| (to.join(below(&entry)), entry))
        .filter(|(old, entry)| !are_small_and_same(entry.path(), old));
    words.each(Verb::Overwrite, differing.map(|(old, _)| old.into_os_string().into_encoded_bytes()))
}

/// The path here of a source that may be on another machine.
fn landing(words: &Words, source: &[u8], target: &[u8]) -> Vec<u8> {
    let source = source.to_str_lossy();
    let path = split_host(&source).map_or(&*source, |(_, path)| path);
    if words.path(target).is_dir() { inside(target, path.as_bytes()) } else { target.to_vec() }
}

fn joined(folder: &[u8], name: &[u8]) -> Vec<u8> {
    bytes::path(folder).join(bytes::path(name)).into_os_string().into_encoded_bytes()
}

fn is_local(word: &[u8]) -> bool {
    split_host(&word.to_str_lossy()).is_none()
}
