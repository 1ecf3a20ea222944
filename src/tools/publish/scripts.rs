//! Tells by a `package.json` whether a call runs a release script, whatever that script is called.

use std::collections::{BTreeMap, BTreeSet};

use serde::Deserialize;

use crate::sys::errors::Harmless;

/// Programs and scripts that publish, by their names less the folder, the ending and the version.
const RELEASERS: [&str; 6] = ["publish", "release", "semantic-release", "release-it", "np", "shipit"];

#[derive(Deserialize)]
struct Manifest {
    #[serde(default)]
    scripts: BTreeMap<String, serde_json::Value>,
}

/// Whether one of `words` names a script that publishes, by itself or by the scripts that it runs.
pub fn lead_to_release(manifest: &[u8], words: &[String]) -> bool {
    let manifest = manifest.strip_prefix("\u{feff}".as_bytes()).unwrap_or(manifest);
    let parsed = serde_json::from_slice(manifest).ok_because("the tool then runs no script either");
    let Some(Manifest { scripts }) = parsed else { return false };
    let mut pending: Vec<&str> = words.iter().map(String::as_str).collect();
    let mut seen = BTreeSet::new();
    while let Some(name) = pending.pop() {
        if !seen.insert(name) {
            continue;
        }
        let with_hooks = ["pre", "", "post"].map(|stage| scripts.get(&format!("{stage}{name}")));
        for script in with_hooks.into_iter().flatten().filter_map(serde_json::Value::as_str) {
            let words = script.split(|letter: char| letter.is_whitespace() || ";&|()'\"".contains(letter));
            if words.clone().any(is_releaser) {
                return true;
            }
            pending.extend(words);
        }
    }
    false
}

fn is_releaser(word: &str) -> bool {
    let file = word.rsplit('/').next().unwrap_or_default();
    RELEASERS.contains(&file.split(['.', '@']).next().unwrap_or_default())
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_script_publishes_by_its_own_words_its_hooks_or_the_scripts_that_it_runs() {
        let manifest = br#"{"scripts": {
            "ship": "tsc&&lerna publish", "all": "run-s build ship", "postversion": "node tools/release.mjs",
            "build": "cargo build --release && npm run build", "dev": "nodemon src/publisher.ts", "//": ["a note"]
        }}"#;
        let publishes = |name: &str| lead_to_release(manifest, &["run".into(), name.into()]);
        assert!(["ship", "all", "version"].into_iter().all(publishes));
        assert!(!["build", "dev", "missing"].into_iter().any(publishes));
    }
}
