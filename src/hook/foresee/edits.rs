//! The words of a step that edits files in unknown ways, which may end up in what a later one sends.

use bstr::ByteSlice;

use crate::model::effect::{Input, Outbound, Route, Source, UNKNOWN};
use crate::model::rules::programs::SCRIPTED;
use crate::shell::Step;
use crate::shell::options::permuted;
use crate::sys::errors::Harmless;

pub struct Edit {
    label: String,
    /// All that it is given, and the part of that which may be written.
    given: Vec<u8>,
    written: Vec<u8>,
}

impl Edit {
    /// Of a patch, only the lines that it adds are written.
    pub fn by(step: &Step) -> Option<Self> {
        let (program, args) = (step.program(), step.argv.get(1..).unwrap_or_default());
        let verb = args.first().map_or(&[][..], |verb| verb.as_encoded_bytes());
        let patches = matches!((program, verb), ("patch" | "apply_patch", _) | ("git", b"apply" | b"am"));
        let edits = matches!((program, verb), ("npm" | "pnpm", b"pkg") | ("git", b"mv") | ("yq", b"-i"));
        if !(patches || edits || SCRIPTED.has(program))
            || args.iter().any(|arg| patches && (arg == "-R" || arg == "--reverse" || arg == "--check"))
        {
            return None;
        }
        let files = args.iter().filter(|_| patches).map(|file| Input::Path(file.into()));
        let read = [Input::Stdin].into_iter().chain(files).map(|input| step.inputs.known_part(&input, &step.context));
        let words =
            args.iter().skip(if verb == b"mv" { args.len() - 1 } else { 0 }).map(|arg| arg.as_encoded_bytes().to_vec());
        let given = words.chain(read).collect::<Vec<_>>().join(&b'\n').replace([UNKNOWN], " ");
        let added =
            || given.lines_with_terminator().filter_map(|line| line.strip_prefix(b"+")).collect::<Vec<_>>().concat();
        let writes = ["write", "dump(", "dump "].iter().any(|word| given.contains_str(word));
        (patches || edits || writes).then(|| Self {
            label: format!("what `{program}` is given before this"),
            written: if patches { added() } else { without_replaced(&given) },
            given: given.clone(),
        })
    }

    /// A commit may take in any file. Another call sends only those that it names.
    pub fn share_in(&self, send: &Outbound) -> Option<Source> {
        let is_edited = |source: &Source| match source {
            Source::Input(Input::Path(path), _) | Source::Tree(path) => path
                .extension()
                .and(path.file_name())
                .is_some_and(|name| self.given.contains_str(name.as_encoded_bytes())),
            _ => false,
        };
        (send.route == Route::GitCommit || send.sources.iter().any(is_edited))
            .then(|| Source::text(&self.label, self.written.clone()))
    }
}

/// What `git tag`, `git notes` or `git merge` is to record.
pub fn messages_of(step: &Step) -> Vec<Vec<u8>> {
    let records = step.argv.iter().any(|word| word == "tag" || word == "notes" || word == "merge");
    let args = if step.program() == "git" && records { step.args() } else { Vec::new() };
    let message = |(option, value): (Vec<u8>, &[u8])| match &option[..] {
        b"-F" | b"--file" => {
            let read = step.inputs.read(&Input::named(value), &step.context);
            Some(read.ok_because("the message then counts as unknown").unwrap_or(vec![UNKNOWN]))
        }
        b"-m" | b"--message" => Some(value.replace([UNKNOWN], " ")),
        _ => None,
    };
    permuted(&["-F", "--file", "-m", "--message"], &args).0.into_iter().filter_map(message).collect()
}

/// What a script only looks for, to put something else in its place, is not written.
fn without_replaced(script: &[u8]) -> Vec<u8> {
    let replaced =
        regex::bytes::Regex::new(r#"(?-u)\b(?:replace|replaceAll|sub|gsub)\(\s*r?(?:'[^'\n]*'|"[^"\n]*"|/[^/\n]*/)"#);
    replaced
        .ok_because("all of the script is then judged")
        .map_or(script.into(), |replaced| replaced.replace_all(script, b"").into())
}
