//! `-F name=text`, `name=@file,file` and `name=<file`, each with `;type=`, `;filename=` and `;headers=`.

use bstr::ByteSlice;

use crate::model::effect::Source;
use crate::tools::{file, file_name, streamed_file, web};

pub fn sources(label: &str, field: &[u8]) -> Vec<Source> {
    let (name, content) = field.split_once_str("=").unwrap_or((field, b""));
    let (mut rest, is_attachment) = match content {
        [b'@', files @ ..] => (files, true),
        [b'<', file @ ..] => (file, false),
        _ => {
            let header_files = content.split_str(";").skip(1).filter_map(header_file);
            return [web::field(label, field)].into_iter().chain(header_files).collect();
        }
    };
    let mut sources = vec![Source::text(label, name)];
    // Only attachments come in lists.
    let ends: &[u8] = if is_attachment { b";," } else { b";" };
    loop {
        let (path, after_path) = word(rest, ends);
        let (parameters, after) = parameters(after_path, ends);
        let is_renamed = parameters.iter().any(|parameter| parameter.trim_start().starts_with(b"filename="));
        for parameter in parameters {
            sources.push(header_file(&parameter).unwrap_or(Source::text(label, parameter)));
        }
        // curl reads all of standard input for a form first, and any other pipe as it sends.
        sources.push(if path == b"-" { file(&path) } else { streamed_file(&path) });
        if is_attachment && !is_renamed {
            sources.push(file_name(&path));
        }
        match after.strip_prefix(b",") {
            Some(next) => rest = next,
            None => return sources,
        }
    }
}

/// Each `;name=value` that `text` begins with, without its quotes, and what follows the last.
fn parameters<'t>(mut text: &'t [u8], ends: &[u8]) -> (Vec<Vec<u8>>, &'t [u8]) {
    let mut parameters = Vec::new();
    while let Some(parameter) = text.strip_prefix(b";") {
        let value_start = parameter.find_byteset(b"=;").map_or(0, |at| at + usize::from(parameter[at] == b'='));
        let (value, rest) = word(&parameter[value_start..], ends);
        parameters.push([&parameter[..value_start], &value].concat());
        text = rest;
    }
    (parameters, text)
}

fn header_file(parameter: &[u8]) -> Option<Source> {
    let value = parameter.trim_start().strip_prefix(b"headers=")?;
    let path = value.strip_prefix(b"@").or(value.strip_prefix(b"<"))?;
    Some(file(&word(path, b";").0))
}

/// A word, quoted or not, and what follows from the first of `ends` after it.
fn word<'t>(text: &'t [u8], ends: &[u8]) -> (Vec<u8>, &'t [u8]) {
    let until_end = |text: &'t [u8]| text.split_at(text.find_byteset(ends).unwrap_or(text.len()));
    let text = text.trim_start();
    if let Some((word, after)) = quoted_word(text) {
        let (_ignored, rest) = until_end(after);
        return (word, rest);
    }
    let (word, rest) = until_end(text);
    (word.trim_end().to_vec(), rest)
}

/// The word and what follows its closing quote. To curl, a quote that is never closed is an ordinary character.
fn quoted_word(text: &[u8]) -> Option<(Vec<u8>, &[u8])> {
    let mut rest = text.strip_prefix(b"\"")?;
    let mut word = Vec::new();
    loop {
        match rest {
            [] => return None,
            [b'"', after @ ..] => return Some((word, after)),
            [b'\\', byte @ (b'"' | b'\\'), after @ ..] | [byte, after @ ..] => {
                word.push(*byte);
                rest = after;
            }
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::tools::testing::describe;

    fn parts(field: &str) -> Vec<String> {
        sources("", field.as_bytes()).iter().map(describe).collect()
    }

    #[test]
    fn each_attachment_sends_its_name_unless_it_is_renamed() {
        let expected = ["Content f", "file d/a;\"b", "Name a;\"b", "Content filename=x", "file c"];
        assert_eq!(parts(r#"f=@"d/a;\"b",c;filename=x"#), expected);
    }

    #[test]
    fn a_file_is_also_sent_as_a_value_or_as_headers() {
        assert_eq!(parts("f=<a,b"), ["Content f", "file a,b"]);
        assert_eq!(parts("f=x;headers=@h"), ["Content f=x;headers=@h", "file h"]);
    }
}
