//! `--variable` and `{{name:function}}`, from curl 8.3.

use std::collections::HashMap;

use bstr::ByteSlice;

use crate::model::effect::{Input, Source};
use crate::sys::context::Context;
use crate::sys::text::parsed;
use crate::tools::{ReadFile, read_settings};

#[derive(Default)]
pub struct Variables(HashMap<Vec<u8>, Vec<u8>>);

impl Variables {
    /// `name=text`, `name@file` or `%NAME`, which takes the environment's value and may have either as its default.
    pub fn define(&mut self, definition: &[u8], context: &Context, read: ReadFile) -> Result<(), Source> {
        let (imports, definition) = definition.strip_prefix(b"%").map_or((false, definition), |rest| (true, rest));
        let (name, rest) =
            definition.split_at(definition.iter().take_while(|b| b.is_ascii_alphanumeric() || **b == b'_').count());
        let (range, rest) = rest.strip_prefix(b"[").and_then(|rest| rest.split_once_str("]")).unwrap_or((b"", rest));
        let value = match (context.env.get(crate::sys::bytes::os(name)).filter(|_| imports), rest) {
            (Some(imported), _) => imported.as_encoded_bytes().to_vec(),
            (None, [b'@', file @ ..]) => read_settings(read, &Input::named(file))?.unwrap_or_default(),
            (None, rest) => rest.get(1..).unwrap_or_default().to_vec(),
        };
        let mut bounds = range.split_str("-").map(parsed::<usize>);
        let (first, last) = (bounds.next().flatten().unwrap_or(0), bounds.next().flatten().unwrap_or(usize::MAX));
        self.0.insert(name.to_vec(), value.into_iter().take(last.saturating_add(1)).skip(first).collect());
        Ok(())
    }

    /// Functions only encode or trim a value, so the plain value stands for what is sent.
    pub fn fill_in(&self, mut text: &[u8]) -> Vec<u8> {
        let mut filled = Vec::new();
        while let Some((before, (reference, after))) =
            text.split_once_str("{{").and_then(|(before, rest)| Some((before, rest.split_once_str("}}")?)))
        {
            filled.extend(before);
            let mut parts = reference.split_str(":");
            match self.0.get(parts.next().unwrap_or_default()) {
                _ if before.ends_with(b"\\") => filled.extend(reference),
                Some(value) if parts.any(|function| function == b"trim") => filled.extend(value.trim()),
                value => filled.extend(value.into_iter().flatten()),
            }
            text = after;
        }
        [&filled, text].concat()
    }
}
