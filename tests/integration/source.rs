//! Rules for the source that clippy cannot check.

use std::path::{Path, PathBuf};

/// Each file of `src`, from there, without its unit tests.
fn sources() -> Vec<(PathBuf, String)> {
    let root = Path::new(env!("CARGO_MANIFEST_DIR")).join("src");
    let paths = walkdir::WalkDir::new(&root).into_iter().map(|entry| entry.unwrap().into_path());
    let read = |path: PathBuf| {
        let text = std::fs::read_to_string(&path).unwrap();
        (path.strip_prefix(&root).unwrap().into(), text.split("#[cfg(test)]").next().unwrap().into())
    };
    paths.filter(|path| path.extension().is_some_and(|extension| extension == "rs")).map(read).collect()
}

#[test]
fn no_pattern_drops_an_error_unmarked() {
    let drops = regex::Regex::new(r"let Ok\(|Err\((_|\.\.)\)|unwrap_or_else\(\|_\||matches!\(.*\bOk\(").unwrap();
    let files = sources();
    assert!(files.len() > 100);
    let lines = files.iter().flat_map(|(path, text)| text.lines().map(move |line| (path, line.trim())));
    let found: Vec<_> = lines.filter(|(_, line)| drops.is_match(line)).collect();
    assert!(found.is_empty(), "pass these errors on, or use `ok_because`: {found:#?}");
}
