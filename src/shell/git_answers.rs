//! What git prints about a repository, where a later step takes that for its words.

use std::path::Path;

use bstr::ByteSlice;

use super::{Shell, Stream};
use crate::model::effect::{GitCall, UNKNOWN};
use crate::model::rules::programs::{QUESTIONS, Question};
use crate::read::paths_below;

const MOST_QUESTIONS: usize = 20;
const LONGEST_ANSWER: usize = 1 << 20;

impl Shell {
    pub fn git_answer(&mut self, args: &[Vec<u8>], operands: &[&[u8]]) -> Option<Stream> {
        let line = |text: &[u8]| Some(Stream::of([text, b"\n"].concat()));
        let has = |option: &str| args.iter().any(|arg| arg == option.as_bytes());
        let cwd = &self.scope.context.cwd.clone();
        let is_as_now = self.is_captured && !self.files_may_appear && !self.has_committed;
        let top = || crate::git::top_of(cwd);
        match operands {
            [b"rev-parse"] if has("--show-toplevel") => {
                line(top().map_or(&[UNKNOWN], |top| top.as_os_str().as_encoded_bytes()))
            }
            [b"branch"] | [b"rev-parse" | b"symbolic-ref", b"HEAD"]
                if has("--show-current") || has("--abbrev-ref") || has("--short") && operands[0] != b"rev-parse" =>
            {
                // After a step that may have switched branches, only this word is sure to name the right one.
                let has_switched = self.reading.steps.iter().any(|step| {
                    !["git", "", "echo"].contains(&step.program()) && self.files_may_appear
                        || step.argv.iter().any(|word| word == "checkout" || word == "switch")
                });
                let now = Some(cwd).filter(|_| !has_switched).and_then(|cwd| crate::git::branches_at(cwd)?.current);
                line(now.as_deref().unwrap_or(b"HEAD"))
            }
            [b"rev-parse"] if has("--git-dir") => line(top()?.join(".git").as_os_str().as_encoded_bytes()),
            [b"rev-parse", b"HEAD"] if is_as_now && let Some(id) = crate::git::head_at(cwd) => line(id.as_bytes()),
            // A revision's name does for its id.
            [b"rev-parse" | b"symbolic-ref", revision] => line(revision),
            [b"rev-parse" | b"symbolic-ref", ..] => line(b"HEAD"),
            [b"branch", patterns @ ..]
                if args.len() == 1 || args[1] == b"--list" && args.len() == 2 + patterns.len() =>
            {
                self.branch_list(patterns)
            }
            _ => {
                let answer = is_as_now.then(|| self.ask(args, top()?)).flatten();
                answer.or_else(|| line(b"HEAD").filter(|_| operands.first() == Some(&&b"describe"[..])))
            }
        }
    }

    fn ask(&mut self, args: &[Vec<u8>], top: &Path) -> Option<Stream> {
        let question = QUESTIONS.iter().find(|question| is_put_by(question, args))?;
        let is_stale = question.of_files && paths_below(&self.written, top).next().is_some();
        if is_stale || question.is_text && self.bytes_to_filter == 0 || self.answers.len() == MOST_QUESTIONS {
            return None;
        }
        let call = GitCall::at(&self.scope.context, "".as_ref());
        let ask = || {
            let answer = crate::git::answer(&call, args).ok().filter(|answer| answer.len() < LONGEST_ANSWER)?;
            Some(Stream::of(answer.replace("\0", "\n")))
        };
        self.answers.entry((self.scope.context.cwd.clone(), args.to_vec())).or_insert_with(ask).clone()
    }

    fn branch_list(&self, patterns: &[&[u8]]) -> Option<Stream> {
        let branches = crate::git::branches_at(&self.scope.context.cwd)?;
        let fits = |name: &[u8], glob: &[u8]| {
            glob::Pattern::new(&glob.to_str_lossy()).is_ok_and(|glob| glob.matches(&name.to_str_lossy()))
        };
        let listed =
            branches.all.iter().filter(|name| patterns.is_empty() || patterns.iter().any(|glob| fits(name, glob)));
        let mark = |name| if !self.files_may_appear && branches.current.as_ref() == Some(name) { b"* " } else { b"  " };
        Some(Stream::of(listed.flat_map(|name| [&mark(name)[..], name, b"\n"].concat()).collect::<Vec<u8>>()))
    }
}

fn is_put_by(question: &Question, args: &[Vec<u8>]) -> bool {
    let fits = |glob: &&str, arg: &str| glob::Pattern::new(glob).is_ok_and(|glob| glob.matches(arg));
    let Some(args) = args.iter().map(|arg| arg.to_str().ok()).collect::<Option<Vec<_>>>() else { return false };
    // `%G` has a program check signatures.
    let is_plain = |arg: &&str| {
        !arg.contains('\0')
            && !arg.contains("%G")
            && (!arg.starts_with('-') || question.needs.iter().chain(question.options).any(|glob| fits(glob, arg)))
    };
    args.starts_with(question.verbs)
        && args.iter().all(is_plain)
        && (question.needs.is_empty() || question.needs.iter().any(|glob| args.iter().any(|arg| fits(glob, arg))))
}
