//! The commands that a step has run in a container or on another machine.

use crate::hook::follow::{Reader, Step};
use crate::shell::{Options, Value};
use crate::sys::context::Context;
use crate::sys::errors::Harmless;
use crate::tools::options::SSH;

/// The options of `exec` and `run` that take a value.
#[rustfmt::skip]
const VALUED: &[&str] = &[
    "-e", "--env", "--env-file", "-u", "--user", "-w", "--workdir", "-v", "--volume", "-p", "--publish", "--name",
    "--network", "--entrypoint", "--platform", "-n", "--namespace", "-c", "--container", "--context",
];

pub fn steps_of(step: &Step) -> Vec<Step> {
    let script = match step.program() {
        "ssh" => {
            let args: Vec<_> = step.shown_args().into_iter().map(Into::into).collect();
            let words = SSH.options.parse(&args).operands().skip(1).collect::<Vec<_>>().join(&b' ');
            Value::from(&words)
        }
        "docker" | "docker-compose" | "podman" | "kubectl" | "oc" => {
            Value::from(&in_container(step).unwrap_or_default())
        }
        _ => return Vec::new(),
    };
    // No file or variable of this machine is there.
    let context = Context { cwd: "/nonexistent".into(), ..Context::default() };
    Reader::BASH
        .follow(&script, &context)
        .ok_because("the shell over there will not run it either")
        .unwrap_or_default()
        .steps
}

/// The words after the container's name, behind the variables that are set for them.
fn in_container(step: &Step) -> Option<String> {
    let verb = step.args().iter().position(|word| word == "exec" || word == "run")?;
    let (options, rest) = Options::leading(VALUED, &step.args()[verb + 1..]);
    let (_, command) = Options::leading(VALUED, rest.get(1..)?);
    let variables = options.values(&["-e", "--env"]).into_iter().filter(|value| value.beginning().contains(&b'='));
    Some(format!("env {}", shell_words::join(variables.chain(command).map(Value::to_string))))
}
