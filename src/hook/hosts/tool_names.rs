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
        let words: Vec<&str> = self.0.iter().map(String::as_str).collect();
        verbs_write(&words) || has_writing_query(input) || (is_given_text(input) && last_may_be_object(&words))
    }
}

/// The first verb decides, unless it may be a noun before a last verb that reads, or another verb is joined to it.
fn verbs_write(words: &[&str]) -> bool {
    if let [first, rest @ ..] = words
        && WRITES_IF_FIRST.has(first)
        && !rest.is_empty()
    {
        return !rest.iter().any(|word| READS.has(word) || *word == "id");
    }
    if matches!(words, ["list", .., "create" | "add" | "update" | "delete"] | [.., "replace"]) {
        return true;
    }
    let Some(&verb) = words.iter().find(|word| READS.has(word) || WRITES.has(word)) else { return true };
    if NOUNS.has(verb) {
        let ends_by_reading = matches!(words, [.., "get" | "list" | "read" | "search" | "query"]);
        return !ends_by_reading || verb == "run" || words.contains(&"to");
    }
    let has_second_verb = words.windows(2).any(|pair| matches!(pair[0], "and" | "or" | "then") && !READS.has(pair[1]));
    // In `status_update`, what looked like the verb is its object.
    let may_be_object = !matches!(verb, "get" | "list" | "read" | "search" | "fetch" | "find");
    let has_writing_verb = words.iter().any(|word| WRITES.has(word) && !NOUNS.has(word));
    WRITES.has(verb) || has_second_verb || (may_be_object && has_writing_verb)
}

/// In `frobnicate_list`, what looks like a verb that reads may be the object of one that is not known.
fn last_may_be_object(words: &[&str]) -> bool {
    let [before @ .., last] = words else { return false };
    let is_only_reading_word = READS.has(last) && !before.iter().any(|word| READS.has(word));
    !before.is_empty() && is_only_reading_word && !matches!(*last, "search" | "log")
}

fn is_given_text(input: &Value) -> bool {
    ["body", "comment", "message", "content", "text", "value"].iter().any(|key| input[key].is_string())
}

/// Whether the tool is given SQL or GraphQL that stores something.
fn has_writing_query(input: &Value) -> bool {
    ["sql", "query"].iter().filter_map(|key| input[key].as_str()).any(|query| {
        let query = query.to_lowercase();
        let start: Vec<&str> = query.split([' ', '\n', '{', '(']).filter(|word| !word.is_empty()).take(3).collect();
        match start[..] {
            ["insert" | "replace", "into", ..] | ["update", _, "set"] => true,
            ["mutation", ..] => query.contains('{'),
            _ => false,
        }
    })
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;

    #[test]
    fn the_verb_in_a_name_says_whether_it_writes() {
        for name in ["create_issue", "status_update", "get_and_post", "frobnicate"] {
            assert!(Name::of(name).writes(&Value::Null), "{name}");
        }
        for name in ["get_issue", "listFiles", "search_code"] {
            assert!(!Name::of(name).writes(&Value::Null), "{name}");
        }
    }

    #[test]
    fn a_query_writes_only_if_its_statement_does() {
        for query in ["INSERT INTO a VALUES (1)", "update a set b = 1", "mutation { add }"] {
            assert!(has_writing_query(&json!({ "query": query })), "{query}");
        }
        for query in ["SELECT 1", "update notes for May", "mutation testing"] {
            assert!(!has_writing_query(&json!({ "query": query })), "{query}");
        }
    }
}
