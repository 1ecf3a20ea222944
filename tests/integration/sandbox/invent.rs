//! Makes up credentials at run time, so that the repository holds none.

use std::cell::RefCell;

thread_local!(static RANDOM: RefCell<fastrand::Rng> = const { RefCell::new(fastrand::Rng::with_seed(20_270_101)) });

/// Replaces each `{alphabet:length}` and `{uuid}` of a shape, as in `rules/README.md`. Other braces stay.
pub fn fill(template: &str) -> String {
    let template = template.replace("{uuid}", "{hex:8}-{hex:4}-{hex:4}-{hex:4}-{hex:12}");
    let run =
        regex::Regex::new(r"\{(none|digit|hex|base32|alnum|word|url|base64|visible)(?:\+([^}]*))?:(\d+)(?:-(\d+))?\}")
            .unwrap();
    let filled = run.replace_all(&template, |parts: &regex::Captures| {
        let alphabet = match &parts[1] {
            "none" => &parts[2],
            "digit" => "0123456789",
            "hex" => "0123456789abcdef",
            "base32" => "ABCDEFGHIJKLMNOPQRSTUVWXYZ234567",
            _ => "0123456789ABCDEFGHIJKLMNOPQRSTUVWXYZabcdefghijklmnopqrstuvwxyz",
        };
        let shortest: usize = parts[3].parse().unwrap();
        let length = parts.get(4).map_or(shortest, |longest| shortest.max(32).min(longest.as_str().parse().unwrap()));
        RANDOM.with_borrow_mut(|random| {
            (0..length).map(|_| char::from(*random.choice(alphabet.as_bytes()).unwrap())).collect::<String>()
        })
    });
    filled.into_owned()
}

pub fn noise(length: usize) -> Vec<u8> {
    let mut bytes = vec![0; length];
    RANDOM.with_borrow_mut(|random| random.fill(&mut bytes));
    bytes
}
