//! Whether text for a database holds a statement that destroys data. Strings and comments hold none.

use bstr::ByteSlice;

/// What `ALTER TABLE` may drop with no loss of data.
const NOT_COLUMNS: [&str; 12] = [
    "constraint",
    "index",
    "key",
    "primary",
    "foreign",
    "check",
    "default",
    "not",
    "identity",
    "expression",
    "trigger",
    "projection",
];
/// A statement may begin after these. `.` is for clients that call methods.
const BEFORE_STATEMENT: [&str; 8] = [";", ".", "(", ")", "begin", "loop", "analyze", "else"];

struct Token<'t> {
    /// A string is `'`.
    text: &'t [u8],
    starts_line: bool,
}

/// Databases differ in whether a backslash escapes a quote.
#[derive(Clone, Copy, PartialEq)]
enum Backslash {
    Escapes,
    IsPlain,
}

struct Reading<'t> {
    tokens: Vec<Token<'t>>,
    has_open_quote: bool,
}

pub fn destroys_data(text: &[u8]) -> bool {
    let text = text.to_ascii_lowercase();
    let mut readings = vec![read(&text, Backslash::Escapes)];
    if text.contains_str("\\'") {
        readings.push(read(&text, Backslash::IsPlain));
    }
    if readings.iter().any(|reading| !reading.has_open_quote) {
        readings.retain(|reading| !reading.has_open_quote);
    }
    readings.iter().any(|reading| has_destroying_statement(&reading.tokens))
}

fn has_destroying_statement(tokens: &[Token]) -> bool {
    let words: Vec<&str> = tokens.iter().map(|token| crate::sys::text::utf8(token.text).unwrap_or("?")).collect();
    // A table that the text itself makes holds nothing yet.
    let mut new_tables = Vec::new();
    for (at, token) in tokens.iter().enumerate() {
        // Some clients end a command with its line.
        if at > 0 && !token.starts_line && !BEFORE_STATEMENT.contains(&words[at - 1]) {
            continue;
        }
        match &words[at..] {
            ["create", "table", name, "(" | "as", ..] | ["create", "temp" | "temporary", "table", name, ..] => {
                new_tables.push(*name);
            }
            ["drop", "table", name, after @ ..]
            | ["delete", "from", name, after @ ..]
            | ["update", name, after @ ..]
                if new_tables.contains(name) && !matches!(after, ["," | ".", ..]) => {}
            statement if destroys(statement) => return true,
            _ => {}
        }
    }
    false
}

/// `words` begin with the statement, and go on past its end.
fn destroys(words: &[&str]) -> bool {
    match words {
        ["drop", "table" | "database" | "schema" | "keyspace" | "owned", ..] => true,
        ["truncate", next, ..] => !["(", ",", ";", "on", "-"].contains(next),
        ["delete", "from", rest @ ..] => takes_every_row(&clauses(rest)),
        ["update", table, rest @ ..] if *table != "set" => {
            let clauses = clauses(rest);
            clauses.contains(&"set") && clauses.contains(&"=") && takes_every_row(&clauses)
        }
        ["alter", "table", rest @ ..] => {
            clauses(rest).windows(2).any(|pair| pair[0] == "drop" && !NOT_COLUMNS.contains(&pair[1]))
        }
        ["flushall" | "flushdb" | "dropdatabase", ..] | ["drop", "(", ")", ..] => true,
        ["deletemany" | "remove", "(", "{", "}", ..] => true,
        _ => false,
    }
}

/// The rest of a statement, without what is in brackets.
fn clauses<'w>(words: &[&'w str]) -> Vec<&'w str> {
    let (mut outermost, mut depth) = (Vec::new(), 0);
    for word in words {
        match *word {
            ";" => break,
            ")" | "select" | "go" | "delete" | "update" | "alter" if depth == 0 => break,
            "(" => depth += 1,
            ")" => depth -= 1,
            _ if depth == 0 => outermost.push(*word),
            _ => {}
        }
    }
    outermost
}

fn takes_every_row(clauses: &[&str]) -> bool {
    // What the shell fills in may be the condition.
    let may_end_in_condition = matches!(clauses, [.., before, "…"] if !["=", "."].contains(before));
    match clauses.iter().position(|word| *word == "where") {
        Some(at) => matches!(clauses[at + 1..], ["true" | "1"] | ["1", "=", "1"]),
        None => !may_end_in_condition && !clauses.contains(&"limit") && !clauses.contains(&"join"),
    }
}

fn read(text: &[u8], backslash: Backslash) -> Reading<'_> {
    let mut reading = Reading { tokens: Vec::new(), has_open_quote: false };
    let (mut rest, mut starts_line, mut open_block) = (text, true, None);
    while let Some(&first) = rest.first() {
        let up_to = |end: &[u8], from: usize| rest[from..].find(end).map(|at| from + at + end.len());
        let is_line_comment = rest.starts_with(b"--") || starts_line && (first == b'#' || rest.starts_with(b"//"));
        let (length, token): (usize, &[u8]) = if first.is_ascii_whitespace() {
            starts_line |= first == b'\n';
            (1, b"")
        } else if is_line_comment {
            (rest.find_byte(b'\n').unwrap_or(rest.len()), b"")
        } else if rest.starts_with(b"/*") {
            (up_to(b"*/", 2).unwrap_or(rest.len()), b"")
        } else if let Some(tag) = dollar_tag(rest) {
            // The body of a `DO` runs at once.
            if open_block == Some(tag) {
                open_block = None;
                (tag.len(), b";")
            } else if reading.tokens.last().is_some_and(|last| last.text == b"do") {
                open_block = Some(tag);
                (tag.len(), b";")
            } else {
                (up_to(tag, tag.len()).unwrap_or(tag.len()), b"'")
            }
        } else if b"'\"`".contains(&first) {
            let length = quoted_length(rest, backslash);
            reading.has_open_quote |= length.is_none();
            let length = length.unwrap_or(1);
            (length, if first == b'\'' { b"'" } else { &rest[..length] })
        } else {
            let length = rest.iter().take_while(|byte| is_in_word(**byte)).count().max(1);
            (length, &rest[..length])
        };
        if !token.is_empty() {
            reading.tokens.push(Token { text: token, starts_line });
            starts_line = false;
        }
        rest = &rest[length..];
    }
    reading
}

fn quoted_length(text: &[u8], backslash: Backslash) -> Option<usize> {
    let mut at = 1;
    while *text.get(at)? != text[0] {
        at += if text[at] == b'\\' && backslash == Backslash::Escapes { 2 } else { 1 };
    }
    Some(at + 1)
}

/// PostgreSQL's `$$` or `$name$`.
fn dollar_tag(text: &[u8]) -> Option<&[u8]> {
    let name = text.strip_prefix(b"$")?.iter().take_while(|byte| is_in_word(**byte)).count();
    (text.get(name + 1) == Some(&b'$')).then(|| &text[..name + 2])
}

fn is_in_word(byte: u8) -> bool {
    byte.is_ascii_alphanumeric() || byte == b'_' || !byte.is_ascii()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_statement_that_takes_a_table_a_column_or_every_row_destroys() {
        for text in [
            "ALTER TABLE a ADD b int, DROP COLUMN IF EXISTS c",
            "alter table a drop c",
            "UPDATE public.a SET b = (SELECT 1 FROM c WHERE d)",
            "UPDATE a SET b = 'where' -- where c",
            "UPDATE a SET b = …",
            "DELETE FROM \"a\" WHERE 1=1",
            "WITH gone AS (DELETE FROM a RETURNING *) SELECT 1 FROM gone WHERE b",
            "DO $$ BEGIN DROP TABLE a; END $$",
            r"SELECT 'C:\'; DROP TABLE a; SELECT 'b'",
            "CREATE TABLE IF NOT EXISTS a (b int); DROP TABLE a",
            "db.a.deleteMany({})",
        ] {
            assert!(destroys_data(text.as_bytes()), "{text}");
        }
    }

    #[test]
    fn a_condition_a_string_or_a_comment_makes_it_harmless() {
        for text in [
            "ALTER TABLE a DROP CONSTRAINT b, ALTER c DROP NOT NULL",
            "UPDATE a\nSET b = 1\nWHERE c = 2",
            "DELETE FROM a …",
            "INSERT INTO a VALUES (1) ON CONFLICT (b) DO\nUPDATE SET c = 1",
            "INSERT INTO a VALUES ('it''s\nDROP TABLE b;') /* ; drop table c */",
            r"INSERT INTO a VALUES ('it\'s; drop table b')",
            "CREATE FUNCTION f() RETURNS void AS $f$ DELETE FROM a; $f$ LANGUAGE sql",
            "CREATE TEMP TABLE a (b int); UPDATE a SET b = 1; DROP TABLE a",
            "EXPLAIN DELETE FROM a",
            "db.a.deleteMany({ b: 1 })",
        ] {
            assert!(!destroys_data(text.as_bytes()), "{text}");
        }
    }
}
