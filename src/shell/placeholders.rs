//! Carries the unknown parts of a value through a parser that takes only bytes: the shell's own, for `eval`, or a
//! tool's. Each goes in as a number between two NULs, which no argument can hold, and must be taken out again.

use super::value::{Piece, Unknown, Value};
use crate::sys::text::parsed;

#[derive(Default)]
pub struct Placeholders(Vec<Unknown>);

impl Placeholders {
    pub fn are_in(text: impl AsRef<[u8]>) -> bool {
        text.as_ref().contains(&0)
    }

    pub fn put_in(&mut self, value: &Value) -> Vec<u8> {
        let mut text = Vec::new();
        for piece in value.pieces() {
            match piece {
                Piece::Text(known) => text.extend(known.iter().map(|byte| if *byte == 0 { b'\n' } else { *byte })),
                Piece::Unknown(unknown) => {
                    text.extend(format!("\0{}\0", self.0.len()).bytes());
                    self.0.push(unknown.clone());
                }
            }
        }
        text
    }

    pub fn take_out(&self, text: impl AsRef<[u8]>) -> Value {
        let mut value = Value::default();
        for (number, part) in text.as_ref().split(|byte| *byte == 0).enumerate() {
            if number % 2 == 0 {
                value.push(Piece::Text(part.into()));
            } else {
                // A parser may have cut one in two.
                let unknown = parsed(part).and_then(|index: usize| self.0.get(index));
                value.push(Piece::Unknown(unknown.cloned().unwrap_or(Unknown::Anything)));
            }
        }
        value
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn what_goes_in_comes_out_and_a_damaged_one_may_be_anything() {
        let (mut placeholders, value) = (Placeholders::default(), Value::from("a").followed_by(Unknown::Harmless));
        let text = placeholders.put_in(&value);
        assert_eq!(placeholders.take_out(&text), value);
        assert_eq!(placeholders.take_out(&text[..2]), Value::from("a").followed_by(Unknown::Anything));
    }
}
