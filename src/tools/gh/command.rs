//! Which subcommand a call of gh or glab runs. Options may stand before it, and aliases expand inside the tool.

use std::collections::BTreeMap;
use std::ffi::OsString;
use std::path::PathBuf;

use bstr::ByteSlice;

use crate::model::effect::{Input, Invocation, Source};
use crate::sys::bytes;
use crate::sys::context::Context;
use crate::sys::errors::Harmless;
use crate::tools::options::ToolTable;
use crate::tools::{ReadFile, read_settings};

type Aliases = BTreeMap<String, String>;

/// What gh and glab differ in.
pub struct Client {
    pub table: &'static ToolTable,
    /// Words of the form `other=usual`. One counts wherever the usual name is a command and the other is not.
    pub synonyms: &'static str,
    pub aliases: fn(&Context, ReadFile) -> Result<Aliases, Source>,
}

pub struct Command {
    /// Such as "issue create". For one that the table lacks, as much of it as is known.
    pub name: String,
    pub args: Vec<OsString>,
}

impl Client {
    /// Nothing, for a call that sends nothing by itself. The error stands for aliases that cannot be read.
    pub fn find(&self, call: &Invocation, read: ReadFile) -> Result<Option<Command>, Source> {
        let mut args = call.args.clone();
        // An alias may name another.
        for _ in 0..10 {
            let (command, at) = match self.descend(args) {
                Descent::SendsNothing => return Ok(None),
                Descent::Known(command) => return Ok(Some(command)),
                Descent::Unknown { so_far, word } => (so_far, word),
            };
            let word = command.args[at].to_string_lossy();
            let mut aliases = (self.aliases)(&call.context, read)?;
            let Some(alias) = aliases.remove(format!("{} {word}", command.name).trim_start()) else {
                return Ok(Some(command));
            };
            // A shell alias finds the tools that it calls through PATH, and so through the shims.
            if alias.starts_with('!') {
                return Ok(None);
            }
            let mut given = command.args;
            given.remove(at);
            args = expand(&alias, given);
        }
        match self.descend(args) {
            Descent::SendsNothing => Ok(None),
            Descent::Known(command) | Descent::Unknown { so_far: command, .. } => Ok(Some(command)),
        }
    }

    /// Follows the words down the tree of commands.
    fn descend(&self, mut args: Vec<OsString>) -> Descent {
        let is_command = |name: &str| self.table.command(name.as_bytes()).is_some();
        let mut name = String::new();
        while let Some(at) = first_word(&args) {
            let Some(longer) = self.step(&name, &args[at].to_string_lossy()) else {
                if is_command(&name) {
                    break;
                }
                return Descent::Unknown { so_far: Command { name, args }, word: at };
            };
            if self.table.silent.contains(&&*longer) {
                return Descent::SendsNothing;
            }
            args.remove(at);
            name = longer;
        }
        // A group alone only prints its help.
        if is_command(&name) { Descent::Known(Command { name, args }) } else { Descent::SendsNothing }
    }

    /// The command or group that `word` names below `group`.
    fn step(&self, group: &str, word: &str) -> Option<String> {
        let usual = self.synonyms.split_whitespace().filter_map(|pair| pair.strip_prefix(word)?.strip_prefix('='));
        let mut names = [word].into_iter().chain(usual).map(|word| format!("{group} {word}").trim_start().to_string());
        names.find(|name| self.table.silent.contains(&name.as_str()) || self.table.leads_to_command(name))
    }
}

enum Descent {
    SendsNothing,
    Known(Command),
    /// The argument number `word` is no command of the tool's own: an alias, an extension or something new.
    Unknown {
        so_far: Command,
        word: usize,
    },
}

/// Before it knows the subcommand, gh takes any lone option to have a value.
fn first_word(args: &[OsString]) -> Option<usize> {
    let mut at = 0;
    loop {
        at += match args.get(at)?.as_encoded_bytes() {
            b"--" => return None,
            b"--help" | b"--version" | b"" => 1,
            option @ ([b'-', b'-', ..] | [b'-', _]) if !option.contains(&b'=') => 2,
            [b'-', ..] => 1,
            _ => return Some(at),
        };
    }
}

/// gh puts arguments in for `$1`, `$2`… as text, splits the result, and appends the arguments that are left.
fn expand(alias: &str, args: Vec<OsString>) -> Vec<OsString> {
    let (mut text, mut left) = (alias.as_bytes().to_vec(), Vec::new());
    for (index, arg) in args.into_iter().enumerate() {
        if text.contains(&b'$') {
            text = text.replace(format!("${}", index + 1), arg.as_encoded_bytes());
        } else {
            left.push(arg);
        }
    }
    let words =
        shell_words::split(&text.to_str_lossy()).ok_because("gh too stops at an open quote").unwrap_or_default();
    words.iter().map(|word| bytes::os(word.as_bytes()).into()).chain(left).collect()
}

pub fn aliases_of_gh(context: &Context, read: ReadFile) -> Result<Aliases, Source> {
    #[derive(serde::Deserialize)]
    struct Config {
        aliases: Option<BTreeMap<String, String>>,
    }
    let folders = [("GH_CONFIG_DIR", ""), ("XDG_CONFIG_HOME", "gh"), ("HOME", ".config/gh")];
    let folder = folders.iter().find_map(|(variable, below)| Some(PathBuf::from(context.var(variable)?).join(below)));
    let Some(folder) = folder else { return Ok(BTreeMap::new()) };
    let file = Input::Path(folder.join("config.yml"));
    let Some(text) = read_settings(read, &file)? else { return Ok(BTreeMap::new()) };
    // gh's parser may accept what ours does not. The error is not repeated, since it quotes the file.
    let config = serde_saphyr::from_slice::<Option<Config>>(&text)
        .map_err(|_quotes_the_file| Source::gap(file.label(), "its aliases cannot be read as YAML"))?;
    Ok(config.and_then(|config| config.aliases).unwrap_or_default())
}

#[cfg(test)]
mod tests {
    use crate::tools::testing::sent;

    const CONFIG: &str = "/home/.config/gh/config.yml";

    #[test]
    fn an_alias_is_expanded_with_its_arguments() {
        let config = [(CONFIG, "aliases:\n  bug: issue new -t $1\n")];
        assert_eq!(sent("gh bug one -b two", &config), ["Content one", "Content two"]);
    }

    #[test]
    fn unreadable_aliases_are_a_gap_only_for_a_word_that_may_be_one() {
        let config = [(CONFIG, "aliases: [")];
        assert_eq!(sent("gh bug", &config), ["gap"]);
        assert_eq!(sent("gh -R a/b issue create -b one", &config), ["Content one"]);
    }
}
