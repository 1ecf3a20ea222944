//! Text of which some parts are not known until the command runs.
//!
//! A word, a variable and the content of a pipe are all a [`Value`]. No stand-in ever takes the place of a part that
//! is not known, so whoever uses a value has to decide what an [`Unknown`] means for them.

use std::fmt;
use std::path::PathBuf;
use std::rc::Rc;

use bstr::ByteSlice;

/// No piece of text is empty, and no two are next to each other.
#[derive(Clone, Debug, Default, PartialEq, Eq, PartialOrd, Ord)]
pub struct Value(Vec<Piece>);

#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Piece {
    Text(Vec<u8>),
    Unknown(Unknown),
}

#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Unknown {
    /// Something short that is not the user's data, such as a date or a number.
    Harmless,
    /// The name of a new temporary file. The number tells one from another.
    NewName(usize),
    /// The name of a file that a program such as `find` has listed.
    FoundName,
    /// The content of a file as it is now.
    File(PathBuf),
    /// Any part of these, in any form.
    MadeFrom(Rc<[Piece]>),
    /// Marks the output of a program such as `base64 -d`. What that is given is among the sources beside it.
    Decoded,
    Download,
    Anything,
}

impl Value {
    /// What a program may print that is given `values`, or what a variable may hold that has had them.
    pub fn made_from<'v>(values: impl IntoIterator<Item = &'v Self>) -> Self {
        let mut sources: Vec<Piece> = values.into_iter().flat_map(Self::sources).cloned().collect();
        sources.sort();
        sources.dedup();
        Unknown::MadeFrom(sources.into()).into()
    }

    pub fn pieces(&self) -> &[Piece] {
        &self.0
    }

    /// Its pieces, with what each is made from in its place.
    pub fn sources(&self) -> impl Iterator<Item = &Piece> {
        self.0.iter().flat_map(|piece| match piece {
            Piece::Unknown(Unknown::MadeFrom(sources)) => sources,
            piece => std::slice::from_ref(piece),
        })
    }

    pub fn is_made_from(&self, unknown: &Unknown) -> bool {
        self.sources().any(|piece| matches!(piece, Piece::Unknown(source) if source == unknown))
    }

    pub fn unknowns(&self) -> impl Iterator<Item = &Unknown> {
        self.0.iter().filter_map(|piece| if let Piece::Unknown(unknown) = piece { Some(unknown) } else { None })
    }

    /// The text, if all of it is known.
    pub fn known(&self) -> Option<&[u8]> {
        self.unknowns().next().is_none().then(|| self.beginning())
    }

    /// The text before the first part that is not known.
    pub fn beginning(&self) -> &[u8] {
        if let Some(Piece::Text(text)) = self.0.first() { text } else { b"" }
    }

    pub fn is_empty(&self) -> bool {
        self.0.is_empty()
    }

    /// Roughly what it takes to copy it.
    pub fn size(&self) -> usize {
        self.sources().map(|piece| if let Piece::Text(text) = piece { 32 + text.len() } else { 32 }).sum()
    }

    pub fn push(&mut self, piece: Piece) {
        match (self.0.last_mut(), piece) {
            (_, Piece::Text(more)) if more.is_empty() => {}
            (Some(Piece::Text(text)), Piece::Text(more)) => text.extend(more),
            (_, piece) => self.0.push(piece),
        }
    }

    pub fn followed_by(mut self, more: impl Into<Self>) -> Self {
        more.into().0.into_iter().for_each(|piece| self.push(piece));
        self
    }

    pub fn join(values: &[Self], separator: &str) -> Self {
        let Some((first, rest)) = values.split_first() else { return Self::default() };
        rest.iter().fold(first.clone(), |joined, value| joined.followed_by(separator).followed_by(value.clone()))
    }

    /// All after the first `length` bytes, which must be known.
    pub fn after(&self, length: usize) -> Self {
        let rest = self.0.iter().skip(usize::from(!self.beginning().is_empty())).cloned().collect();
        Self::from(&self.beginning()[length..]).followed_by(Self(rest))
    }

    /// The known text before the first `separator`, and all after it.
    pub fn split_once(&self, separator: u8) -> Option<(&[u8], Self)> {
        let at = self.beginning().find_byte(separator)?;
        Some((&self.beginning()[..at], self.after(at + 1)))
    }

    /// The parts between any of `separators`, less the empty ones.
    pub fn split(&self, separators: &[u8]) -> Vec<Self> {
        let (mut parts, mut part) = (Vec::new(), Self::default());
        for piece in &self.0 {
            let Piece::Text(text) = piece else {
                part.push(piece.clone());
                continue;
            };
            for (number, run) in text.split(|byte| separators.contains(byte)).enumerate() {
                if number > 0 {
                    parts.push(std::mem::take(&mut part));
                }
                part.push(Piece::Text(run.into()));
            }
        }
        parts.push(part);
        parts.retain(|part| !part.is_empty());
        parts
    }

    pub fn replace(&self, old: &[u8], new: &Self) -> Self {
        let replaced = |piece: &Piece| match piece {
            Piece::Text(text) => {
                let mut parts = text.split_str(old).map(Self::from);
                let first = parts.next().unwrap_or_default();
                parts.fold(first, |all, part| all.followed_by(new.clone()).followed_by(part))
            }
            Piece::Unknown(unknown) => unknown.clone().into(),
        };
        self.0.iter().map(replaced).fold(Self::default(), Self::followed_by)
    }

    pub fn without_final_line_breaks(mut self) -> Self {
        if let Some(Piece::Text(text)) = self.0.last_mut() {
            text.truncate(text.trim_end_with(|letter| letter == '\n').len());
        }
        self.0.retain(|piece| *piece != Piece::Text(Vec::new()));
        self
    }
}

/// For people, with an ellipsis for each part that is not known.
impl fmt::Display for Value {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        self.0.iter().try_for_each(|piece| match piece {
            Piece::Text(text) => f.write_str(&text.to_str_lossy()),
            Piece::Unknown(_) => f.write_str("…"),
        })
    }
}

impl<T: AsRef<[u8]> + ?Sized> From<&T> for Value {
    fn from(text: &T) -> Self {
        let mut value = Self::default();
        value.push(Piece::Text(text.as_ref().into()));
        value
    }
}

impl From<Unknown> for Value {
    fn from(unknown: Unknown) -> Self {
        Self(vec![Piece::Unknown(unknown)])
    }
}

impl PartialEq<str> for Value {
    fn eq(&self, text: &str) -> bool {
        self.known() == Some(text.as_bytes())
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn an_unknown_part_stays_in_its_word_and_equals_no_text() {
        let words = Value::from("a /home/").followed_by(Unknown::Harmless).followed_by("/x  b").split(b" ");
        assert_eq!(words.iter().map(Value::to_string).collect::<Vec<_>>(), ["a", "/home/…/x", "b"]);
        assert!(words[1].known().is_none() && words[1] != *"/home/…/x");
        assert_eq!(words[1].after(1).beginning(), b"home/");
    }

    #[test]
    fn what_is_made_from_itself_does_not_grow() {
        let once = Value::made_from([&Value::from("a").followed_by(Unknown::Download)]);
        assert_eq!(Value::made_from([&once, &once]), once);
        assert!(once.is_made_from(&Unknown::Download));
    }
}
