//! Splits code into words, strings and marks, which is enough to tell a call from a mention of one. It is no parser.

use std::ops::Range;

use super::Language;

#[derive(Clone, Debug, PartialEq)]
pub struct Token<'c> {
    pub kind: Kind,
    /// Of a string, what is between its quotes.
    pub text: &'c str,
    /// Where `text` is in the code.
    pub place: Range<usize>,
}

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Kind {
    Word,
    String,
    /// A string with code between braces in it.
    Template,
    Mark,
}

impl Token<'_> {
    pub fn is_string(&self) -> bool {
        matches!(self.kind, Kind::String | Kind::Template)
    }

    pub fn is_one_of(&self, marks: &str) -> bool {
        self.kind == Kind::Mark && marks.contains(self.text)
    }
}

/// White space and comments are left out.
pub fn split(code: &str, language: Language) -> Vec<Token<'_>> {
    let (mut tokens, mut at) = (Vec::new(), 0);
    while let Some(letter) = code[at..].chars().next() {
        let rest = &code[at..];
        let token =
            |kind, part: Range<usize>| Token { kind, text: &rest[part.clone()], place: at + part.start..at + part.end };
        let length = if letter.is_whitespace() {
            letter.len_utf8()
        } else if let Some(length) = comment_length(rest, &code[..at], language) {
            length
        } else if let Some(Quoted { kind, inside, length }) = quoted(rest, language) {
            tokens.push(token(kind, inside));
            length
        } else if is_in_word(letter) {
            let length = rest.find(|letter| !is_in_word(letter)).unwrap_or(rest.len());
            tokens.push(token(Kind::Word, 0..length));
            length
        } else {
            tokens.push(token(Kind::Mark, 0..letter.len_utf8()));
            letter.len_utf8()
        };
        at += length;
    }
    tokens
}

/// The code without its comments and the text of its strings, with a space only between words.
pub fn without_strings(tokens: &[Token]) -> String {
    let mut code = String::new();
    for token in tokens {
        match token.kind {
            Kind::Word if code.ends_with(is_in_word) => code.extend([" ", token.text]),
            Kind::Word | Kind::Mark => code.push_str(token.text),
            Kind::String => code.push('"'),
            Kind::Template => {
                for part in token.text.split('{').skip(1) {
                    code.extend(["\"", part.split('}').next().unwrap_or_default()]);
                }
                code.push('"');
            }
        }
    }
    code
}

pub fn is_in_word(letter: char) -> bool {
    letter.is_alphanumeric() || letter == '_'
}

fn comment_length(rest: &str, before: &str, language: Language) -> Option<usize> {
    let has_slashes = matches!(language, Language::JavaScript | Language::Php);
    // Perl's `$#list` and a regular expression's `\//` start none.
    if before.ends_with(['$', '\\']) {
        return None;
    }
    if has_slashes && rest.starts_with("/*") {
        return rest.find("*/").map(|end| end + 2);
    }
    let ends_line = has_slashes && rest.starts_with("//") || language != Language::JavaScript && rest.starts_with('#');
    ends_line.then(|| rest.find('\n').unwrap_or(rest.len()))
}

struct Quoted {
    kind: Kind,
    inside: Range<usize>,
    length: usize,
}

/// The string that `rest` begins with. A quote that is never closed, as in a regular expression, begins none.
fn quoted(rest: &str, language: Language) -> Option<Quoted> {
    let is_python = language == Language::Python;
    let prefix = rest.bytes().take(2).take_while(|byte| is_python && b"bfruBFRU".contains(byte)).count();
    let quotes: &[&str] = if is_python { &["'''", "\"\"\"", "'", "\""] } else { &["'", "\"", "`"] };
    let quote = *quotes.iter().find(|quote| rest[prefix..].starts_with(**quote))?;
    let ends_with_line = matches!(language, Language::Python | Language::JavaScript) && matches!(quote, "'" | "\"");

    let start = prefix + quote.len();
    let mut end = start;
    loop {
        match rest.as_bytes().get(end..)? {
            more if more.starts_with(quote.as_bytes()) => break,
            [b'\n', ..] if ends_with_line => return None,
            [b'\\', ..] => end += 2,
            _ => end += 1,
        }
    }
    let has_code = match language {
        Language::Python => rest[..prefix].contains(['f', 'F']),
        Language::JavaScript => quote == "`" && rest[start..end].contains("${"),
        Language::Ruby => quote == "\"" && rest[start..end].contains("#{"),
        Language::Perl | Language::Php => false,
    };
    let kind = if has_code { Kind::Template } else { Kind::String };
    Some(Quoted { kind, inside: start..end, length: end + quote.len() })
}

#[cfg(test)]
mod tests {
    use super::*;

    fn bare(code: &str, language: Language) -> String {
        without_strings(&split(code, language))
    }

    #[test]
    fn strings_and_comments_are_left_out_but_not_the_code_in_a_template() {
        assert_eq!(bare("import a # don't\nb(r'''c'\n''', 'é\\'')", Language::Python), r#"import a b(",")"#);
        assert_eq!(bare("f'x {get(u)} y' // 2", Language::Python), r#""get(u)"//2"#);
        assert_eq!(bare("a(/'/) // b\nc('d' /* e */)", Language::JavaScript), r#"a(/'/)c(")"#);
    }

    #[test]
    fn a_string_that_is_cut_short_is_no_string() {
        assert_eq!(bare("a('é\\", Language::Ruby), "a('é\\");
    }
}
