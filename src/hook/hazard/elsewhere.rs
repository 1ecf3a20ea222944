//! The commands that a step has run in a container or on another machine.

use crate::shell::{self, Step};
use crate::sys::context::Context;
use crate::sys::errors::Harmless;
use crate::tools::options::SSH;

/// The options of `exec` and `run` that take a value.
const VALUED: [&str; 20] = [
    "-e",
    "--env",
    "--env-file",
    "-u",
    "--user",
    "-w",
    "--workdir",
    "-v",
    "--volume",
    "-p",
    "--publish",
    "--name",
    "--network",
    "--entrypoint",
    "--platform",
    "-n",
    "--namespace",
    "-c",
    "--container",
    "--context",
];

pub fn steps_of(step: &Step) -> Vec<Step> {
    let script = match step.program() {
        "ssh" => Some(SSH.options.parse(&step.argv[1..]).operands().skip(1).collect::<Vec<_>>().join(&b' ')),
        "docker" | "docker-compose" | "podman" | "kubectl" | "oc" => in_container(step).map(String::into_bytes),
        _ => None,
    };
    // No file or variable of this machine is there.
    let context = Context { cwd: "/nonexistent".into(), ..Context::default() };
    script
        .and_then(|script| {
            shell::read(&script, &context, false).ok_because("the shell over there will not run it either")
        })
        .map(|reading| reading.steps)
        .unwrap_or_default()
}

/// The words after the container's name, behind the variables that are set for them.
fn in_container(step: &Step) -> Option<String> {
    let words: Vec<_> = step.argv.iter().map(|word| word.to_string_lossy()).collect();
    let mut rest = &words[words.iter().position(|word| word == "exec" || word == "run")? + 1..];
    let (mut command, mut has_container) = (vec!["env"], false);
    while let [word, after @ ..] = rest
        && (word.starts_with('-') || !has_container)
    {
        let value = after.first().filter(|_| VALUED.contains(&&**word));
        command.extend(
            value.filter(|value| ["-e", "--env"].contains(&&**word) && value.contains('=')).map(|value| &**value),
        );
        has_container |= !word.starts_with('-');
        rest = &after[usize::from(value.is_some())..];
    }
    Some(shell_words::join(command.into_iter().chain(rest.iter().map(|word| &**word))))
}
