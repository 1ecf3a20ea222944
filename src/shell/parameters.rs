//! What `$name` and `${name…}` come to.

use bstr::ByteSlice;

use super::Shell;
use crate::model::effect::UNKNOWN;

impl Shell {
    /// Nothing, where the operand takes its place. `pattern` is the operand as a glob.
    /// A variable that is not set here may be set in the agent's own shell, so it is unknown, not empty.
    pub fn parameter(&mut self, name: &str, operator: &[u8], operand: Vec<u8>, pattern: &str) -> Option<Vec<Vec<u8>>> {
        let arguments = self.scope.positional.get(1..).unwrap_or_default();
        let values = match name {
            "@" => Some(arguments.to_vec()),
            "*" => Some(vec![arguments.join(&b' ')]),
            "PWD" => Some(vec![self.scope.context.cwd.as_os_str().as_encoded_bytes().into()]),
            "?" | "$" | "!" | "-" | "RANDOM" | "SECONDS" | "LINENO" | "BASHPID" | "UID" | "EUID" => {
                self.has_stand_in = true;
                Some(vec![b"1".into()])
            }
            "#" => Some(vec![arguments.len().to_string().into()]),
            _ if let Some(measured) = name.strip_prefix('#') => {
                let length = match measured.strip_suffix("[@]") {
                    Some(array) => self.variable(array).map(|values| values.len()),
                    None => self.variable(measured).and_then(|values| Some(values.first()?.chars().count())),
                };
                Some(vec![length.unwrap_or(1).to_string().into()])
            }
            _ if let Some(number) = crate::sys::text::parsed::<usize>(name) => {
                Some(vec![self.scope.positional.get(number).cloned().unwrap_or_default()])
            }
            _ if let Some(array) = name.strip_suffix("[@]") => self.variable(array),
            _ if let Some(array) = name.strip_suffix("[*]") => {
                self.variable(array).map(|values| vec![values.join(&b' ')])
            }
            _ if let Some((array, index)) = name.strip_suffix(']').and_then(|name| name.split_once('[')) => {
                self.variable(array).and_then(|values| Some(vec![values.get(index.parse::<usize>().ok()?)?.clone()]))
            }
            _ => self.variable(name).map(|values| vec![values.into_iter().next().unwrap_or_default()]),
        };
        let is_empty = values.as_ref().is_none_or(|values| values.concat().is_empty());
        let values = values.unwrap_or(vec![vec![UNKNOWN]]);
        let trimmed = |value: &Vec<u8>| {
            let pattern = glob::Pattern::new(pattern)
                .ok()
                .filter(|_| !value.contains(&UNKNOWN) && value.len() <= 1024 && operand.len() <= 64)?;
            let mut cuts: Vec<usize> = (0..=value.len()).collect();
            if matches!(operator, b"##" | b"%") {
                cuts.reverse();
            }
            let halves = cuts
                .into_iter()
                .map(|at| value.split_at(at))
                .map(|(head, tail)| if operator[0] == b'#' { (head, tail) } else { (tail, head) });
            Some(
                halves
                    .into_iter()
                    .find(|(gone, _)| pattern.matches(&gone.to_str_lossy()))
                    .map_or(value.clone(), |(_, kept)| kept.into()),
            )
        };
        Some(match operator {
            b":=" | b"=" if is_empty => {
                self.scope.set(name, vec![operand.clone()]);
                vec![operand]
            }
            b":-" | b"-" if is_empty => return None,
            b":+" | b"+" if is_empty => vec![Vec::new()],
            b":+" | b"+" => return None,
            b"" | b":-" | b"-" | b":=" | b"=" | b":?" | b"?" => values,
            b"#" | b"##" | b"%" | b"%%" => {
                values.iter().map(|value| trimmed(value).unwrap_or([&value[..], &[UNKNOWN]].concat())).collect()
            }
            b"/" | b"//"
                if let Some((old, new)) = operand.split_once_str("/").or(Some((&operand, b"")))
                    && !old.is_empty()
                    && operand.find_byteset(b"*?[#%&\\\0").is_none()
                    && values.concat().len() * new.len() < 1 << 16 =>
            {
                values
                    .iter()
                    .map(|value| value.replacen(old, new, if operator == b"/" { 1 } else { usize::MAX }))
                    .collect()
            }
            b"other" if operand == b",," => values.iter().map(|value| value.to_lowercase()).collect(),
            b"other" if operand == b"^" => {
                let capital =
                    |value: &Vec<u8>| Some([value.get(..1)?.to_ascii_uppercase(), value[1..].to_vec()].concat());
                values.iter().map(|value| capital(value).unwrap_or_default()).collect()
            }
            b"other" if operand == b"^^" => values.iter().map(|value| value.to_uppercase()).collect(),
            b"other"
                if name == "@"
                    && let Some(arguments) = slice(&self.scope.positional, &operand) =>
            {
                arguments.into()
            }
            b"other"
                if name.ends_with("[@]")
                    && let Some(items) = slice(&values, &operand) =>
            {
                items.into()
            }
            b"other"
                if let [value] = &values[..]
                    && value.is_ascii()
                    && !value.contains(&UNKNOWN)
                    && let Some(part) = slice(value, &operand) =>
            {
                vec![part.into()]
            }
            // Any element, since a number may be a stand-in.
            b"other" if operand.starts_with(b"[") => {
                vec![[vec![UNKNOWN], self.variable(name).unwrap_or_default().join(&b' ')].concat()]
            }
            _ => vec![vec![UNKNOWN]],
        })
    }
}

/// `:offset` or `:offset:length`.
fn slice<'v, T>(items: &'v [T], range: &[u8]) -> Option<&'v [T]> {
    let mut numbers = range.to_str().ok()?.strip_prefix(':')?.split(':').map(|number| number.parse::<usize>().ok());
    let rest = items.get(numbers.next()??..).unwrap_or_default();
    Some(&rest[..numbers.next().unwrap_or(Some(usize::MAX))?.min(rest.len())])
}
