//! `-F name=text`, `name=@file,file` and `name=<file`, each with `;type=`, `;filename=` and `;headers=`.

use bstr::ByteSlice;

use crate::model::effect::Source;
use crate::tools::{file, file_name, streamed_file, web};

pub fn sources(label: &str, field: &[u8]) -> Vec<Source> {
    let (name, content) = field.split_once_str("=").unwrap_or((field, b""));
    let Some((&mark @ (b'@' | b'<'), mut rest)) = content.split_first() else {
        let header_files = content.split_str(";").skip(1).filter_map(header_file);
        return [web::field(label, field)].into_iter().chain(header_files).collect();
    };
    let mut sources = vec![Source::text(label, name)];
    let ends: &[u8] = if mark == b'@' { b";," } else { b";" };
    loop {
        let (path, mut after) = word(rest, ends);
        let mut is_renamed = false;
        while let Some(parameter) = after.strip_prefix(b";") {
            let value_start = parameter.find_byteset(b"=;").map_or(0, |at| at + usize::from(parameter[at] == b'='));
            let (value, next) = word(&parameter[value_start..], ends);
            let whole = [&parameter[..value_start], &value].concat();
            is_renamed |= whole.trim_start().starts_with(b"filename=");
            sources.push(header_file(&whole).unwrap_or(Source::text(label, whole)));
            after = next;
        }
        // curl reads all of standard input for a form first, and any other pipe as it sends.
        sources.push(if path == b"-" { file(&path) } else { streamed_file(&path) });
        sources.extend((mark == b'@' && !is_renamed).then(|| file_name(&path)));
        match after.strip_prefix(b",") {
            Some(next) => rest = next,
            None => return sources,
        }
    }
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
    if let Some(mut rest) = text.strip_prefix(b"\"") {
        let mut word = Vec::new();
        while let [first, after @ ..] = rest {
            match (first, after) {
                (b'"', _) => return (word, until_end(after).1),
                (b'\\', [plain @ (b'"' | b'\\'), ..]) => {
                    word.push(*plain);
                    rest = &after[1..];
                    continue;
                }
                _ => word.push(*first),
            }
            rest = after;
        }
    }
    let (word, rest) = until_end(text);
    (word.trim_end().to_vec(), rest)
}
