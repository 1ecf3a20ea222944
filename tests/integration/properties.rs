//! Seeded property tests of the parsers and the scanner.

use std::ffi::OsString;
use std::os::unix::ffi::OsStringExt;

use looselips::model::effect::{Invocation, Tool};
use looselips::read::stream;
use looselips::scan::terms::{Index, split_list};
use looselips::scan::{Scanner, What};
use looselips::sys::context::Context;
use proptest::prelude::*;
use proptest::test_runner::{Config, RngSeed};

use crate::sandbox::invent;

/// `LOOSELIPS_FUZZ_CASES` turns a quick test into a long run.
pub fn seeded(cases: u32) -> Config {
    let cases = std::env::var("LOOSELIPS_FUZZ_CASES").map_or(cases, |cases| cases.parse().unwrap());
    Config { cases, rng_seed: RngSeed::Fixed(7), failure_persistence: None, ..Config::default() }
}

fn scanner_for(terms: &[String]) -> Scanner {
    Scanner {
        terms: Index::open(Box::new(Index::build(terms.iter().map(String::as_str)).unwrap()), 0),
        ..Scanner::default()
    }
}

/// Bytes made of the pieces that the scanner's branches look for.
fn awkward_bytes() -> impl Strategy<Value = Vec<u8>> {
    let pieces = [
        "%",
        "%4",
        "\\",
        "\\u",
        "\\ud83d",
        "&#",
        ";",
        "\u{1b}[",
        "=",
        "\n",
        "\0",
        "a\0b\0c\0",
        "ghp_",
        "key",
        "token: \"",
        "://",
        "@",
        ":",
        "eyJ",
        ".",
        "-----BEGIN PRIVATE KEY-----",
        "é",
        "\u{301}",
        "ﷺ",
        "48",
        ",213",
        ".77",
        "CAT",
        " -u ",
        "\"kty\"",
        "QUJDREVGR0hJSktMTU5PUA",
    ];
    let piece = prop_oneof![
        prop::sample::select(pieces.to_vec()).prop_map(|piece| piece.as_bytes().to_vec()),
        prop::collection::vec(any::<u8>(), 1..4)
    ];
    prop::collection::vec(piece, 0..40).prop_map(|pieces| pieces.concat())
}

proptest! {
    #![proptest_config(seeded(1500))]

    #[test]
    fn hits_lie_within_any_input(text in awkward_bytes()) {
        let scanner = scanner_for(&["CAT", "48213.77", "é é", "C++", "key token"].map(String::from));
        for hit in scanner.hits(&text, ".netrc") {
            prop_assert!(hit.span.start <= hit.span.end && hit.span.end <= text.len());
        }
    }

    #[test]
    fn a_credential_is_found_whatever_stands_beside_it(before in awkward_bytes(), after in awkward_bytes()) {
        let token = invent::fill("ghp_{alnum:36}");
        let hits = Scanner::default().hits(&[&before[..], b" ", token.as_bytes(), b" ", &after].concat(), "");
        prop_assert!(hits.iter().any(|hit| hit.span.start <= before.len() + 1 && hit.span.end >= before.len() + 41));
    }

    #[test]
    fn the_index_finds_exactly_the_listed_words(terms in prop::collection::vec("[ab]{2,5}|[ab]{8}|aaaaaaaa[ab]{1,4}", 1..40), words in prop::collection::vec("[ab]{1,8}|aaaaaaaa[ab]{1,4}", 0..30)) {
        let hits = scanner_for(&terms).hits(words.join(" ; ").as_bytes(), "");
        let found: Vec<_> = hits.iter().filter(|hit| matches!(hit.what, What::Term)).map(|hit| String::from_utf8_lossy(&hit.value)).collect();
        prop_assert_eq!(found, words.iter().filter(|word| terms.contains(word)).map(String::as_str).collect::<Vec<_>>());
    }

    #[test]
    fn the_shortcut_never_passes_a_call_that_is_guarded(words in prop::collection::vec(prop::sample::select(vec!["-C", "-c", "--git-dir", "--no-pager", "--", "-p", "status", "push", "add", "x", "branch", "stash", "list", "-a", "-D", "--git-dir=x"]), 0..5)) {
        use looselips::tools::git::{Class, Split, is_plainly_silent};
        let args: Vec<OsString> = words.iter().map(OsString::from).collect();
        prop_assert!(!is_plainly_silent(words.iter().map(|word| word.as_bytes())) || Split::of(&args).class() == Class::Silent);
    }

    #[test]
    fn splitting_a_list_loses_nothing(list in "[A-Za-z0-9é,. ]{0,30}") {
        let kept = |text: &str| text.replace([',', ' '], "");
        prop_assert_eq!(kept(&split_list(&list).concat()), kept(&list));
    }

    #[test]
    fn no_command_line_upsets_a_parser(tool in prop::sample::select(Tool::all().collect::<Vec<_>>()), picks in prop::collection::vec((any::<prop::sample::Index>(), awkward_bytes(), 0..6u8), 0..8)) {
        let table = tool.table();
        let options: Vec<_> = table.options.options.iter().chain(table.commands.iter().flat_map(|(_, table)| table.options)).collect();
        let commands: Vec<&str> = table.commands.iter().flat_map(|(name, _)| name.split(' ')).chain(["h:p", "@-", "--", "{a,b}[1-3]"]).collect();
        let word = |(pick, bytes, kind): &(prop::sample::Index, Vec<u8>, u8)| match kind {
            0 | 1 => format!("--{}", pick.get(&options).name).into_bytes(),
            2 => [&[b'-', pick.get(&options).short.unwrap_or(b'-')], &bytes[..]].concat(),
            3 | 4 => pick.get(&commands).as_bytes().to_vec(),
            _ => bytes.clone(),
        };
        let args: Vec<OsString> = picks.iter().map(word).map(OsString::from_vec).collect();
        let parsed = table.options.parse(&args);
        prop_assert!(parsed.operands.iter().all(|(at, _)| !parsed.options.iter().any(|given| given.words.contains(at))));
        let config = picks.first().map_or(Vec::new(), |(_, bytes, _)| bytes.clone());
        looselips::tools::effects(&Invocation { tool, args, context: Context::default() }, &|_| Ok(config.clone()));
    }
}

proptest! {
    #![proptest_config(seeded(24))]

    #[test]
    fn a_value_is_found_once_and_on_its_line_wherever_a_window_ends(from_edge in prop_oneof![0..100usize, 17_350..17_450usize, 18_380..18_480usize]) {
        let mut text = "plain words\n".repeat(30_000).into_bytes();
        let at = stream::WINDOW - from_edge;
        text.splice(at..at, invent::fill(" ghp_{alnum:36} ").bytes());
        let mut lines = Vec::new();
        stream::scan(&Scanner::default(), Vec::new(), &mut &text[..], "", &mut |found| lines.push(found.line)).unwrap();
        prop_assert_eq!(lines, [at as u64 / 12 + 1]);
    }
}

#[test]
fn values_all_through_a_long_input_are_found_once_each_and_in_order() {
    let text: String = (0..900).map(|_| "plain words\n".repeat(999) + &invent::fill("ghp_{alnum:36}\n")).collect();
    let mut lines = Vec::new();
    stream::scan(&Scanner::default(), Vec::new(), &mut text.as_bytes(), "", &mut |found| lines.push(found.line))
        .unwrap();
    assert_eq!(lines, Vec::from_iter((1..=900).map(|number| number * 1000)));
}
