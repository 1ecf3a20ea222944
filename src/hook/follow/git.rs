//! git as a part of a command: the commands that it runs in turn, and what it is asked for a later step's words.

use std::ffi::OsString;

use bstr::ByteSlice;

use super::state::Status;
use super::{Disk, Follower, Location, listings};
use crate::git::alias::{self, Expansion};
use crate::git::{self, Repo};
use crate::hook::inert;
use crate::model::effect::{GitCall, Invocation, Tool};
use crate::model::rules::programs::{QUESTIONS, Question};
use crate::shell::fields::fits;
use crate::shell::{Parsed, Placeholders, SyntaxError, Unknown, Value};
use crate::sys::bytes;
use crate::sys::errors::Harmless;
use crate::tools::git::{Class, Split};

const MOST_QUESTIONS: usize = 20;
const LONGEST_ANSWER: usize = 1 << 20;

impl Follower<'_> {
    /// What an alias or `submodule foreach` prints. Nothing, for any other call.
    pub fn inside_git(&mut self, argv: &[Value], stdin: &Value) -> Parsed<Option<Value>> {
        if self.is_elsewhere() {
            return Ok(None);
        }
        let args = argv[1..].iter().map(|word| bytes::os(&self.placeholders.put_in(word)).into()).collect();
        let call = Invocation { tool: Tool::Git, args, context: self.state.context.clone() };
        let split = Split::of(&call.args);
        let is_foreach = split.command == b"submodule" && split.args.iter().any(|arg| arg == "foreach");
        if split.class() != Class::Other && !is_foreach || Placeholders::are_in(split.command) {
            return Ok(None);
        }
        let (git, unread) = (inert::git_call(split.call(&call), self.start), |cause| SyntaxError(format!("{cause:#}")));
        let (script, folders) = match alias::expand(&call, |call| inert::git_call(call, self.start)).map_err(unread)? {
            _ if !git.context.cwd.is_dir() => return Ok(None),
            _ if is_foreach => {
                let submodules =
                    Repo::open(&git).and_then(|repo| repo.map_or(Ok(Vec::new()), |repo| repo.submodules()));
                (script_for_each(split.args), submodules.map_err(unread)?)
            }
            Expansion::Shell(script) => {
                (script, vec![git::top_of(&git.context.cwd).unwrap_or(&git.context.cwd).into()])
            }
            Expansion::Args(args) if args == call.args => return Ok(None),
            Expansion::Args(args) => {
                let args = args.iter().map(|arg| self.placeholders.take_out(arg.as_encoded_bytes()));
                let argv: Vec<Value> = argv[..1].iter().cloned().chain(args).collect();
                return self.deeper(|follower| follower.program(&argv, stdin)).map(Some);
            }
        };
        // git puts its own programs first on its children's PATH, and only a shim can keep its git out of them.
        let is_behind_shim = self.record(argv, stdin).reaches_shim();
        let script = self.placeholders.take_out(script);
        for folder in folders {
            self.subshell(|follower| {
                follower.state.go_to(Location::Exact(folder));
                if !is_behind_shim {
                    follower.state.set("PATH", [super::wrappers::SYSTEM_PATH.into()]);
                }
                follower.evaluate(&script, stdin)
            })?;
        }
        Ok(Some(Unknown::Anything.into()))
    }

    /// What a call of git prints.
    pub fn git(&mut self, args: &[Value]) -> Value {
        let words: Vec<String> = args.iter().map(Value::to_string).collect();
        let words: Vec<&str> = words.iter().map(String::as_str).collect();
        let has = |options: &[&str]| words.iter().any(|word| options.contains(word));
        if has(&["--quiet", "--exit-code"]) && has(&["diff"]) || has(&["show-ref", "rev-parse", "merge-base"]) {
            self.state.status = Status::Unsure;
        }
        if let (["rev-parse", "--show-toplevel"], Some(top)) =
            (&words[..], self.state.folder.exact().and_then(git::top_of))
        {
            self.state.status = Status::Succeeded;
            return top.as_os_str().as_encoded_bytes().into();
        }
        let some_files = listings::as_lines(&[listings::below(".".into())]);
        let Some(question) = QUESTIONS.iter().find(|question| is_put_by(question, &words)) else {
            self.disk = self.disk.max(match words[..] {
                ["status" | "diff" | "log" | "show" | "rev-parse" | "ls-files" | "grep" | "blame", ..] => Disk::AsNow,
                ["add" | "commit" | "push" | "tag" | "fetch" | "branch" | "remote" | "config", ..] => {
                    Disk::RepositoryChanged
                }
                _ => Disk::FilesChanged,
            });
            return if has(&["ls-files", "--name-only"]) || has(&["grep"]) && has(&["-l"]) {
                some_files
            } else {
                Unknown::Anything.into()
            };
        };
        // A commit or a push leaves the same branch checked out.
        let names_branch = has(&["--show-current", "--abbrev-ref", "symbolic-ref"]);
        let is_as_now =
            self.disk == Disk::AsNow && self.state.written.is_empty() || names_branch && !self.has_switched();
        match if is_as_now { self.answer(args) } else { None } {
            Some(answer) => answer,
            None if question.lists_files => some_files,
            None if question.prints_name => Unknown::Harmless.into(),
            None => Unknown::Anything.into(),
        }
    }

    fn has_switched(&self) -> bool {
        let switches = |word: &Value| ["checkout", "switch", "-M", "--move"].iter().any(|verb| word == *verb);
        self.plan.steps.iter().flat_map(|step| step.args()).any(switches)
    }

    fn answer(&mut self, args: &[Value]) -> Option<Value> {
        let words: Vec<Vec<u8>> = args.iter().map(|arg| arg.known().map(<[u8]>::to_vec)).collect::<Option<_>>()?;
        self.questions += 1;
        if self.state.folder.exact().is_none() || self.questions > MOST_QUESTIONS || !self.may_look_up() {
            return None;
        }
        let call = GitCall::at(&inert::context(&self.state.context, self.start), "".as_ref());
        let answer = git::answer(&call, &words).ok_because("its output then stays unknown")?;
        (answer.len() < LONGEST_ANSWER).then(|| Value::from(&answer.replace("\0", "\n")))
    }
}

fn is_put_by(question: &Question, words: &[&str]) -> bool {
    let is_among = |globs: &[&str], word: &str| globs.iter().any(|glob| fits(glob)(word.as_bytes()));
    // `%G` has a program check signatures.
    let is_plain = |word: &&str| {
        !word.contains("%G")
            && (!word.starts_with('-') || is_among(question.needs, word) || is_among(question.options, word))
    };
    let has_what_it_needs = question.needs.is_empty() || words.iter().any(|word| is_among(question.needs, word));
    words.starts_with(question.verbs) && words.iter().all(is_plain) && has_what_it_needs
}

fn script_for_each(args: &[OsString]) -> String {
    let words = args.iter().map(|arg| arg.to_string_lossy()).skip_while(|word| word != "foreach").skip(1);
    match &words.skip_while(|word| word.starts_with('-')).collect::<Vec<_>>()[..] {
        [text] => text.to_string(),
        words => shell_words::join(words),
    }
}
