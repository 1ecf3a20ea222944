//! `--variable` and `{{name:function}}`, from curl 8.3.

use std::collections::HashMap;

use bstr::ByteSlice;

use crate::model::effect::{Input, Source};
use crate::sys::bytes;
use crate::sys::context::Context;
use crate::sys::text::parsed;
use crate::tools::{ReadFile, read_settings};

#[derive(Default)]
pub struct Variables(HashMap<Vec<u8>, Vec<u8>>);

impl Variables {
    /// `name=text`, `name@file` or `%NAME`, which takes the environment's value and may have either as its default.
    pub fn define(&mut self, definition: &[u8], context: &Context, read: ReadFile) -> Result<(), Source> {
        let imports = definition.starts_with(b"%");
        let definition = &definition[usize::from(imports)..];
        let name_length = definition.iter().take_while(|byte| byte.is_ascii_alphanumeric() || **byte == b'_').count();
        let (name, rest) = definition.split_at(name_length);
        let (range, rest) = rest.strip_prefix(b"[").and_then(|rest| rest.split_once_str("]")).unwrap_or((b"", rest));
        let value = if imports && let Some(imported) = context.env.get(bytes::os(name)) {
            imported.as_encoded_bytes().to_vec()
        } else if let Some(file) = rest.strip_prefix(b"@") {
            read_settings(read, &Input::named(file))?.unwrap_or_default()
        } else {
            rest.get(1..).unwrap_or_default().to_vec()
        };
        self.0.insert(name.to_vec(), cut(value, range));
        Ok(())
    }

    /// Functions only encode or trim a value, so the plain value stands for what is sent.
    pub fn fill_in(&self, mut text: &[u8]) -> Vec<u8> {
        let mut filled = Vec::new();
        while let Some((before, rest)) = text.split_once_str("{{")
            && let Some((reference, after)) = rest.split_once_str("}}")
        {
            filled.extend(before);
            let is_escaped = before.ends_with(b"\\");
            filled.extend(if is_escaped { reference } else { self.value_of(reference) });
            text = after;
        }
        filled.extend(text);
        filled
    }

    fn value_of(&self, reference: &[u8]) -> &[u8] {
        let mut parts = reference.split_str(":");
        let name = parts.next().unwrap_or_default();
        let Some(value) = self.0.get(name) else { return b"" };
        if parts.any(|function| function == b"trim") { value.trim() } else { value }
    }
}

/// The bytes of `value` in a range `first-last`, of which either end may be missing.
fn cut(mut value: Vec<u8>, range: &[u8]) -> Vec<u8> {
    let mut bounds = range.split_str("-");
    let first = bounds.next().and_then(parsed).unwrap_or(0);
    let last = bounds.next().and_then(parsed).unwrap_or(usize::MAX);
    value.truncate(last.saturating_add(1));
    value.split_off(value.len().min(first))
}

#[cfg(test)]
mod tests {
    use crate::tools::testing::sent;

    #[test]
    fn a_variable_comes_from_the_environment_a_file_or_its_default() {
        let line =
            "A=one curl --variable %A=x --variable %B=two --variable c[1-5]@f --expand-data {{A}},{{B}},{{c:trim}} h";
        assert_eq!(sent(line, &[("f", "x six more")]), ["Address h", "Content one,two,six"]);
    }

    #[test]
    fn only_an_expand_option_is_filled_in() {
        assert_eq!(sent("curl --variable a=b -d x{{a}} h", &[]), ["Address h", "Content x{{a}}"]);
    }
}
