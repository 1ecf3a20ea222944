//! The code that a step hands to an interpreter: as an option, on standard input, or in a script that the same command
//! has written. `calls` finds what it deletes and starts.

pub mod calls;
mod expressions;
pub mod tokens;

use super::follow::Step;
use crate::model::rules::inline::{INTERPRETERS, Interpreter};
use crate::shell::{Options, Value};

pub struct InlineCode {
    pub language: Language,
    pub text: Value,
    /// The words that the code gets as its arguments.
    pub args: Vec<Value>,
    /// Empty if the code itself comes that way.
    pub stdin: Value,
}

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Language {
    Python,
    JavaScript,
    Ruby,
    Perl,
    Php,
}

impl InlineCode {
    pub fn of(step: &Step) -> Option<Self> {
        let (interpreter, args) = interpreter_of(step)?;
        let language = Language::named(interpreter.language)?;
        let valued = [interpreter.code, interpreter.valued].concat();
        let args = without_print_before_eval(args);
        let (options, operands) = Options::leading(&valued, &args);
        let code =
            |text, args: &[Value], stdin: &Value| Self { language, text, args: args.into(), stdin: stdin.clone() };

        let mut lines: Vec<Value> = options.values(interpreter.code).into_iter().cloned().collect();
        if !lines.is_empty() {
            if language == Language::Perl {
                let modules = options.values(&["-M", "-m"]).into_iter();
                lines.splice(
                    ..0,
                    modules.map(|module| Value::from("use ").followed_by(module.clone()).followed_by(";")),
                );
            }
            return Some(code(Value::join(&lines, "\n"), operands, &step.stdin));
        }
        if options.has(interpreter.runs_no_code) {
            return None;
        }
        let (options, operands) = match operands.split_first() {
            Some((verb, rest)) if !verb.is_empty() && verb == interpreter.eval_verb => {
                let (text, args) = Options::leading(&valued, rest).1.split_first()?;
                return Some(code(text.clone(), args, &step.stdin));
            }
            Some((verb, rest)) if !verb.is_empty() && verb == interpreter.run_verb => Options::leading(&valued, rest),
            _ => (options, operands),
        };
        match operands.split_first() {
            Some((script, args)) if !options.has(&["-"]) => {
                let text = step.written.get(&step.locate(script).normalized())?;
                Some(code(Value::clone(text), args, &step.stdin))
            }
            _ if step.stdin.is_empty() => None,
            _ => Some(code(step.stdin.clone(), operands, &Value::default())),
        }
    }
}

impl Language {
    /// By its name in `rules/inline.toml`.
    pub fn named(name: &str) -> Option<Self> {
        match name {
            "python" => Some(Self::Python),
            "javascript" => Some(Self::JavaScript),
            "ruby" => Some(Self::Ruby),
            "perl" => Some(Self::Perl),
            "php" => Some(Self::Php),
            _ => None,
        }
    }
}

/// Such as `python` for `python3.12`.
pub fn without_version(program: &str) -> &str {
    program.trim_end_matches(|letter: char| letter.is_ascii_digit() || letter == '.')
}

/// The interpreter that a step starts, and the words for it.
fn interpreter_of(step: &Step) -> Option<(&'static Interpreter, &[Value])> {
    let (program, args) = match (without_version(step.program()), step.args()) {
        // `uv run -` reads Python from standard input.
        ("uv", [run, .., last]) if run == "run" && last == "-" => ("python", std::slice::from_ref(last)),
        call => call,
    };
    let interpreter = INTERPRETERS.iter().find(|interpreter| interpreter.programs.contains(&program))?;
    Some((interpreter, args))
}

/// In `node -p -e CODE`, `-p` takes no value.
fn without_print_before_eval(args: &[Value]) -> Vec<Value> {
    let mut args = args.to_vec();
    if let Some(at) = args.windows(2).position(|pair| pair[0] == *"-p" && pair[1] == *"-e") {
        args.remove(at);
    }
    args
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::hook::follow::Reader;
    use crate::model::rules::inline::REQUESTS;
    use crate::sys::context::Context;

    fn code_in(command: &str) -> Option<(Language, String)> {
        let context = Context { cwd: "/nowhere".into(), ..Context::default() };
        let plan = Reader::BASH.follow(&command.into(), &context).map_err(|error| error.0).unwrap();
        plan.steps.iter().find_map(InlineCode::of).map(|code| (code.language, code.text.to_string().trim().into()))
    }

    #[test]
    fn code_is_found_in_an_option_on_standard_input_and_in_a_new_script() {
        for (language, command) in [
            (Language::Python, "python3.12 -Buc code a"),
            (Language::Python, "uv run --with requests python - a <<END\ncode\nEND"),
            (Language::Python, "echo code | uv run -"),
            (Language::Python, "echo code > a.py; .venv/bin/python a.py"),
            (Language::JavaScript, "node -p -e code"),
            (Language::JavaScript, "node --input-type module --eval=code"),
            (Language::JavaScript, "deno eval -p code"),
            (Language::JavaScript, "echo code | deno run -A -"),
            (Language::Ruby, "ruby -rjson -e code"),
            (Language::Perl, "perl -lne code a"),
            (Language::Php, "php -r code"),
        ] {
            assert_eq!(code_in(command), Some((language, "code".into())), "{command}");
        }
    }

    #[test]
    fn a_scripts_input_and_options_are_no_code() {
        for command in ["echo a | python a.py -c b", "echo a | python -m json.tool", "bun run build", "node"] {
            assert_eq!(code_in(command), None, "{command}");
        }
    }

    #[test]
    fn the_rules_name_only_known_languages() {
        let mut names = INTERPRETERS.iter().map(|row| row.language).chain(REQUESTS.iter().map(|row| row.language));
        assert!(names.all(|name| Language::named(name).is_some()));
    }
}
