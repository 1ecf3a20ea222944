//! The shell reader, held against real bash with a recording stand-in for curl.

use looselips::hook::follow::Reader;
use looselips::sys::context::Context;
use proptest::prelude::*;

use crate::properties::seeded;
use crate::sandbox::Sandbox;

const SET_UP: &str = "a='x  y'; e=; list=(p 'q r'); f=data/note.md; set -- one 't wo'; ";
#[rustfmt::skip]
const WORDS: &[&str] = &[
    "w", "'s $a'", "\"d $a\"", "$a", "${a}", "$e", "\"$e\"", "\\ ", "\\\"", "$'t\\t\\x41'", "${e:-z z}", "\"${a:+set}\"", "${f%.md}",
    "${f##*/}", "${a/x/k}", "${#a}", "\"${list[@]}\"", "${list[1]}", "\"$@\"", "$*", "$1", "$#", ".{b,c}", ".{1..3}", "data/*.md", "nothing*",
    "$(echo s  t)", "\"$(printf '%s-%s' u v)\"", "`echo bq`", "\"$(cat data/clean.md)\"", "$(basename $f)", "\"$(cat <<'E'\nit's $a)\nE\n)\"",
    "\"$(cat <<E\n$a \\$ \"q\"\nE\n)\"", "=", "a#b", "\\\n", "é", "$HOME",
    "\"${@:2}\"", "${f:5:4}", "${a^^}", "${a:+-d \"$a\"}", "$(echo k,l,m | cut -d, -f2-)", "$(echo k l | awk '{print $2, $1}')",
    "\"$(IFS=, read -r r s <<< ' k, l,m '; echo \"$s|$r\")\"", "\"$(read -ra r <<< ' k  l '; echo ${r[1]})\"",
];
#[rustfmt::skip]
const FRAMES: &[&str] = &[
    "CALL", "true && CALL", "(CALL)", "{ CALL; } 2>&1", "echo | CALL | cat", "if true; then CALL; fi", "for i in 1 2; do CALL $i; done",
    "case x in x) CALL;; esac", "g() { CALL; }; g one 't wo'", "A=1 env B=2 timeout 5 CALL", "command CALL # curl no", "x=$(CALL)",
    "echo curl no; CALL", "cat <<'Z' >/dev/null\ncurl no\nZ\nCALL", "echo m n | xargs CALL", "! CALL </dev/null",
    "g() { local a=n list=(o); shift 2; CALL; }; g 1 2 3; CALL", "trap 'curl last' EXIT; CALL",
];

fn script() -> impl Strategy<Value = String> {
    let word = prop::collection::vec(prop::sample::select(WORDS), 1..3).prop_map(|parts| parts.concat());
    (prop::sample::select(FRAMES), prop::collection::vec(word, 1..4))
        .prop_map(|(frame, words)| SET_UP.to_string() + &frame.replace("CALL", &format!("curl {}", words.join(" "))))
}

#[test]
fn the_reader_knows_the_arguments_that_bash_passes() {
    let sandbox = Sandbox::new();
    sandbox.sh(
        r#"mkdir ~/bin; printf '#!/bin/sh\nprintf "[%%s]" curl "$@" >> ~/calls\n' > ~/bin/curl; chmod +x ~/bin/curl"#,
    );
    let context = Context {
        cwd: sandbox.project.clone(),
        env: std::sync::Arc::new(sandbox.env.iter().map(|(name, value)| (name.into(), value.into())).collect()),

        cwd_is_deleted: false,
    };
    let exact = std::cell::Cell::new(0);
    proptest!(seeded(400), |(script in script())| {
        let real = sandbox.unguarded(&format!("PATH=~/bin:$PATH; : > ~/calls; ({script}\n) >/dev/null; cat ~/calls")).stdout;
        let steps = Reader::BASH.follow(&(&script).into(), &context).unwrap().steps;
        let words: Vec<_> = steps.iter().filter(|step| step.program() == "curl").flat_map(|step| &step.argv).collect();
        // Saying that a word cannot be known is safe. Saying the wrong word is not.
        if words.iter().all(|word| word.known().is_some()) {
            exact.set(exact.get() + 1);
            prop_assert_eq!(words.iter().map(|word| format!("[{word}]")).collect::<String>(), real);
        }
    });
    assert!(exact.get() > 200, "only {} were known", exact.get());
}

#[rustfmt::skip]
const SYNTAX: &[&str] = &[
    " ", "\n", ";", "&&", "|", "&", "(", ")", "{ ", " }", "$(", "${", "$((", "))", "`", "'", "\"", "\\", "<<E", "<<-", "<<<", "\nE\n", "<(", ">", "2>&", "[[ ", " ]]",
    "if ", "then ", "fi", "for i in ", "while ", "do ", "done", "case ", " in ", ";;", "esac", "f()", "f ", "a=", "a+=", "$a", "$a$a", "{1..99999}", "{a,b}", "[", "]",
    ":", "-", "#", "%", "/", "eval ", "bash -c ", "xargs ", "env -S ", "printf %9999999s ", "echo ", "cat ", "read ", "shift ", "set -- ", "cd ", "seq 9", "é", "9",
    "||", "else ", "exit", "return", "continue", "local ", "trap ", "IFS=", ">(", ">>f", "[ -f f ]", "cut -f", "awk ", "jq ", "find ", "${@:", "shift 2",
];

proptest! {
    #![proptest_config(seeded(3000))]

    #[test]
    fn no_text_upsets_the_shell_reader(pieces in prop::collection::vec(prop::sample::select([SYNTAX, WORDS, FRAMES].concat()), 0..24)) {
        let context = Context { cwd: "/nonexistent".into(), ..Context::default() };
        match Reader::BASH.follow(&(&pieces.concat()).into(), &context) {
            Ok(plan) => prop_assert!(plan.steps.iter().all(|step| step.context.cwd.is_absolute())),
            Err(error) => prop_assert!(!error.0.is_empty()),
        }
    }
}
