//! What the words of a tool's name say that it does.

use serde_json::Value;

use crate::model::names;
use crate::model::rules::mcp::{ENGINES, NOUNS, READS, WRITES, WRITES_IF_FIRST};

/// Its words, in lower case.
pub struct Name(Vec<String>);

impl Name {
    pub fn of(name: &str) -> Self {
        Self(names::words(name.as_bytes()).map(|word| name[word].to_lowercase()).collect())
    }

    pub fn has(&self, is_it: impl Fn(&str) -> bool) -> bool {
        self.0.iter().any(|word| is_it(word))
    }

    pub fn has_any(&self, words: &[&str]) -> bool {
        self.has(|word| words.contains(&word))
    }

    /// Google also has servers that search the user's own files and mail.
    pub fn is_search_engine(&self) -> bool {
        self.has(|word| ENGINES.has(word)) || self.0 == ["google", "search"]
    }

    pub fn writes(&self, input: &Value) -> bool {
        let words: Vec<&[u8]> = self.0.iter().map(String::as_bytes).collect();
        // In `frobnicate_list`, what looks like the verb may be the object of one that is not known.
        let is_given_text =
            ["body", "comment", "message", "content", "text", "value"].iter().any(|key| input[key].is_string());
        let may_be_object =
            words.iter().position(|word| READS.has(word)).is_some_and(|at| at > 0 && at + 1 == words.len());
        let changes_data = ["sql", "query"].iter().filter_map(|key| input[key].as_str()).any(|text| {
            let mut words = text.split([' ', '\n', '{', '(']).filter(|word| !word.is_empty()).map(str::to_lowercase);
            let start = [(); 3].map(|()| words.next().unwrap_or_default());
            matches!(start.each_ref().map(String::as_str), ["insert" | "replace", "into", _] | ["update", _, "set"])
                || start[0] == "mutation" && text.contains('{')
        });
        writes(&words)
            || changes_data
            || is_given_text && may_be_object && !words.last().is_some_and(|last| matches!(*last, b"search" | b"log"))
    }
}

/// The first verb decides, unless it may be a noun before a last verb that reads, or another verb is joined to it.
fn writes(words: &[&[u8]]) -> bool {
    if let [first, rest @ ..] = words
        && WRITES_IF_FIRST.has(first)
        && !rest.is_empty()
    {
        return !rest.iter().any(|word| READS.has(word) || *word == b"id");
    }
    if matches!(words, [b"list", .., b"create" | b"add" | b"update" | b"delete"] | [.., b"replace"]) {
        return true;
    }
    let also_writes = words.windows(2).any(|pair| matches!(pair[0], b"and" | b"or" | b"then") && !READS.has(pair[1]));
    match words.iter().find(|word| READS.has(word) || WRITES.has(word)) {
        Some(verb) if NOUNS.has(verb) => {
            !words.last().is_some_and(|last| matches!(*last, b"get" | b"list" | b"read" | b"search" | b"query"))
                || *verb == b"run"
                || words.contains(&&b"to"[..])
        }
        // In `status_update`, what looked like the verb is its object.
        Some(verb) => {
            WRITES.has(verb)
                || also_writes
                || !matches!(*verb, b"get" | b"list" | b"read" | b"search" | b"fetch" | b"find")
                    && words.iter().any(|word| WRITES.has(word) && !NOUNS.has(word))
        }
        None => true,
    }
}
