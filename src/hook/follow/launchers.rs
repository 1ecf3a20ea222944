//! How a publisher or an uploader gets ahead of its shim: by a version manager, a virtual environment, `npx` or
//! `python -m`. And `looselips guard`, which puts the shim back in front.

use std::rc::Rc;

use super::step::program_name;
use super::wrappers::wrapper_of;
use crate::hook::inline::without_version;
use crate::model::effect::Tool;
use crate::model::rules::programs::{ACTIVATING_SCRIPTS, ACTIVATORS, MODULES};
use crate::shell::{Options, Value};

/// With one of these the tool runs in another folder than its launcher.
const FOLDER_OPTIONS: [&str; 8] = ["-C", "--dir", "--directory", "--prefix", "-w", "--workspace", "--filter", "-F"];

/// How a step would find a tool that [comes in packages](Tool::comes_in_packages).
#[derive(Clone, PartialEq)]
pub enum Search {
    OnPath,
    /// On a PATH that may have other folders before those that the hook knows.
    Shadowed,
    /// By this call, which runs a package's program.
    Package(Rc<[Value]>),
    /// By `looselips guard`.
    Guarded,
    /// As under `sudo`, where a shim would not have this user's terms.
    AsOtherUser,
}

/// A call of a tool that comes in packages.
pub struct PackageCall<'a> {
    pub name: &'static str,
    /// The tool's own words, which end the call.
    pub args: &'a [Value],
}

impl<'a> PackageCall<'a> {
    /// Any call that `looselips guard` takes.
    pub fn of(argv: &'a [Value]) -> Option<Self> {
        let (program, args) = argv.split_first()?;
        Self::launched_by(argv).or_else(|| Self::named(program_name(program), args))
    }

    /// Such as `npx pnpm@9 publish` or `python -m twine upload`.
    pub fn launched_by(argv: &'a [Value]) -> Option<Self> {
        let (program, args) = argv.split_first()?;
        if without_version(program_name(program)) == "python" {
            let at =
                args.iter().position(|word| word.beginning().starts_with(b"-") && word.beginning().ends_with(b"m"))?;
            let is_pythons_own = Options::leading(&["-W", "-X"], &args[..at]).1.is_empty();
            let (module, args) = args[at + 1..].split_first()?;
            return if is_pythons_own { Self::of_package(module, args) } else { None };
        }
        let (wrapper, args) = wrapper_of(program_name(program), args)?;
        let (options, command) = Options::leading(wrapper.valued, args);
        let runs_package = wrapper.runs_package || wrapper.changes_path && options.has(&["-m", "--module"]);
        let moves = argv[..argv.len() - command.len()]
            .iter()
            .any(|word| FOLDER_OPTIONS.contains(&word.to_string().split('=').next().unwrap_or_default()));
        if !runs_package || moves || options.has(wrapper.script) {
            return None;
        }
        let (package, args) = command.split_first()?;
        // In `npm exec pnpm -- publish`, the dashes are npm's.
        match args.split_first() {
            Some((dashes, rest)) if dashes == "--" && program_name(program) == "npm" => Self::of_package(package, rest),
            _ => Self::of_package(package, args),
        }
    }

    fn of_package(package: &Value, args: &'a [Value]) -> Option<Self> {
        let package = package.to_string();
        let name = package.split(['@', '=', '[', '<', '>', '~']).next().unwrap_or_default();
        let module = MODULES.iter().find(|module| module.names.contains(&name));
        Self::named(module.map_or(name, |module| module.tool), args)
    }

    fn named(name: &str, args: &'a [Value]) -> Option<Self> {
        let (tool, name) = Tool::named(name.as_bytes())?;
        tool.comes_in_packages().then_some(Self { name, args })
    }

    pub fn argv(&self) -> Vec<Value> {
        [&[self.name.into()], self.args].concat()
    }
}

/// The command in `looselips guard -- COMMAND`.
pub fn guarded_by(argv: &[Value]) -> Option<&[Value]> {
    match argv {
        [program, verb, rest @ ..] if program_name(program) == "looselips" && verb == "guard" => {
            Some(Options::leading(&[], rest).1)
        }
        _ => None,
    }
}

/// Whether it changes the PATH of the shell that runs it, as `nvm use` does.
pub fn activates(argv: &[Value]) -> bool {
    let [program, first, ..] = argv else { return false };
    if program == "source" || program == "." {
        return ACTIVATING_SCRIPTS.has(program_name(first));
    }
    ACTIVATORS.iter().any(|activator| {
        activator.names.iter().any(|name| program == *name) && activator.verbs.iter().any(|verb| first == *verb)
    })
}

#[cfg(test)]
mod tests {
    use super::*;

    fn launched(command: &str) -> Option<String> {
        let argv: Vec<Value> = command.split(' ').map(Value::from).collect();
        PackageCall::launched_by(&argv).map(|call| Value::join(&call.argv(), " ").to_string())
    }

    #[test]
    fn a_package_is_known_under_any_launcher_and_version() {
        for command in
            ["python3.12 -I -m twine", "uvx twine@6", "uv tool run twine", "pipx run --spec a twine", "uv run -m twine"]
        {
            assert_eq!(launched(&format!("{command} upload a")).as_deref(), Some("twine upload a"), "{command}");
        }
    }

    #[test]
    fn other_programs_and_a_scripts_own_words_are_no_such_package() {
        for command in ["python a.py -m twine", "python -m pytest", "npx curl", "uv tool install twine", "twine upload"]
        {
            assert_eq!(launched(command), None, "{command}");
        }
    }
}
