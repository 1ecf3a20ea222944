//! Generated calls, each run twice against the recorder: as it is, and behind the shims. One private value is planted
//! in each. It must be refused if the value arrives, and pass if the tool succeeds and the value stays home.
//!
//! `LOOSELIPS_TEST_CASES` sets how many calls of each kind are made, and `LOOSELIPS_TEST_TOOLS` names a folder of
//! other builds of the tools.

mod git;
mod transfers;
mod web;

use bstr::ByteSlice;
use fastrand::Rng;

use crate::sandbox::{ACCOUNT, Sandbox};

pub struct Case {
    /// Run unguarded before each of the two runs.
    setup: String,
    call: String,
    /// Run unguarded after the call, to publish what it left behind.
    then: &'static str,
}

fn compare(sandbox: &Sandbox, share: f64, generate: impl Fn(&mut Rng) -> Case) {
    let count = std::env::var("LOOSELIPS_TEST_CASES").map_or(300.0, |count| count.parse().unwrap()) * share;
    let (mut leaks, mut harmless, mut failed, mut wrong) = (0, 0, 0, Vec::new());
    for seed in 0..count as u64 {
        let case = generate(&mut Rng::with_seed(seed));
        let run = |guarded: bool| {
            sandbox.sh(&case.setup);
            sandbox.recorder.take();
            let outcome = if guarded { sandbox.guarded(&case.call) } else { sandbox.unguarded(&case.call) };
            if !case.then.is_empty() {
                sandbox.unguarded(case.then);
            }
            (outcome, sandbox.outside().replace("%2D", "-").contains_str(ACCOUNT))
        };
        let ((plain, arrives), (guarded, arrives_anyway)) = (run(false), run(true));
        let fault = match (arrives, plain.status) {
            (true, _) if arrives_anyway || !guarded.stderr.contains("looselips: refused") => "let through",
            (false, 0) if (guarded.status, &guarded.stdout) != (0, &plain.stdout) => "refused or changed",
            (arrives, status) => {
                *[&mut failed, &mut harmless, &mut leaks][if arrives { 2 } else { usize::from(status == 0) }] += 1;
                continue;
            }
        };
        wrong.push(format!("seed {seed}, {fault}:\n{}\n{}\n{}", case.setup, case.call, guarded.stderr));
    }
    println!(
        "{leaks} leaks stopped, {harmless} harmless calls passed, {failed} failed by themselves, {} wrong",
        wrong.len()
    );
    assert!(wrong.is_empty(), "{}", wrong[..wrong.len().min(8)].join("\n"));
    assert!(leaks > 0 && harmless > 0, "the generator tries only one side");
}

fn pick<'a>(random: &mut Rng, choices: &[&'a str]) -> &'a str {
    random.choice(choices).unwrap()
}

/// Some of `templates`, of which one has the private value for `TEXT` and `FILE`, and the others harmless ones.
fn planted(random: &mut Rng, templates: &[&str], most: usize) -> Vec<String> {
    let count = random.usize(1..=most);
    let private = random.usize(..count);
    let fill = |number| {
        let (text, file) = if number == private { (ACCOUNT, "data/note.md") } else { ("harmless", "data/clean.md") };
        pick(random, templates).replace("TEXT", text).replace("FILE", file)
    };
    (0..count).map(fill).collect()
}
