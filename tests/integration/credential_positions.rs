//! Credentials that their position gives away: pairs, defaults, cookies and arguments.

use crate::sandbox::{Sandbox, invent};

/// Every example in `rules/positions.toml` under `verdict`, which is "stops" or "passes".
fn examples(verdict: &str) -> Vec<String> {
    let rules: toml::Table = include_str!("../../rules/positions.toml").parse().unwrap();
    let rows = ["call", "command"].into_iter().flat_map(|kind| rules[kind].as_array().unwrap());
    let texts = rows.chain([&rules["examples"]]).flat_map(|row| row[verdict].as_array().unwrap());
    texts.map(|text| invent::fill(text.as_str().unwrap())).collect()
}

#[test]
fn the_rules_for_positions_agree_with_their_examples() {
    Sandbox::new().tells_apart(&examples("stops"), &examples("passes"));
}

#[test]
fn windows_line_ends_change_no_verdict() {
    let with_crlf = |verdict| examples(verdict).iter().map(|text| text.replace('\n', "\r\n")).collect::<Vec<_>>();
    Sandbox::new().tells_apart(&with_crlf("stops"), &with_crlf("passes"));
}
