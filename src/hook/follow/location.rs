//! Where a word points, as far as that is known.

use std::fmt;
use std::path::{Path, PathBuf};

use bstr::ByteSlice;

use crate::shell::{Piece, Unknown, Value};
use crate::sys::{bytes, files};

#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Location {
    Exact(PathBuf),
    /// Somewhere in or below `folder`. `rest` is the way on, whose first name is not known.
    Below {
        folder: PathBuf,
        rest: Value,
    },
}

impl Location {
    /// Where `word` leads from this folder.
    pub fn join(&self, word: &Value) -> Self {
        let may_be_absolute = match word.pieces().first() {
            Some(Piece::Text(text)) => text.starts_with(b"/"),
            Some(Piece::Unknown(unknown)) => !matches!(unknown, Unknown::Harmless | Unknown::NewName(_)),
            None => false,
        };
        let base = if may_be_absolute { Value::default() } else { self.spelled() };
        let whole = base.followed_by("/").followed_by(word.clone());
        let clean = |path: &[u8]| bytes::path(path).components().collect();
        match whole.known() {
            Some(path) => Self::Exact(clean(path)),
            None => {
                let length = whole.beginning().rfind_byte(b'/').map_or(0, |slash| slash + 1);
                Self::Below { folder: clean(&whole.beginning()[..length]), rest: whole.after(length) }
            }
        }
    }

    pub fn exact(&self) -> Option<&Path> {
        if let Self::Exact(path) = self { Some(path) } else { None }
    }

    /// The path itself, or the folder that it is known to be in.
    pub fn known_part(&self) -> &Path {
        let (Self::Exact(path) | Self::Below { folder: path, .. }) = self;
        path
    }

    pub fn normalized(&self) -> Self {
        match self {
            Self::Exact(path) => Self::Exact(files::normalized(path)),
            Self::Below { folder, rest } => Self::Below { folder: files::normalized(folder), rest: rest.clone() },
        }
    }

    /// Whether all that is not known of it is of a kind that `is_it`. That holds for an exact one.
    pub fn only_lacks(&self, is_it: impl Fn(&Unknown) -> bool) -> bool {
        match self {
            Self::Exact(_) => true,
            Self::Below { rest, .. } => rest.unknowns().all(is_it),
        }
    }

    /// Whether it is one file for sure, so that two that are equal are the same.
    pub fn is_definite(&self) -> bool {
        self.only_lacks(|unknown| matches!(unknown, Unknown::NewName(_)))
    }

    pub fn spelled(&self) -> Value {
        let known = Value::from(self.known_part().as_os_str().as_encoded_bytes());
        match self {
            Self::Exact(_) => known,
            Self::Below { folder, rest } if folder.parent().is_none() => known.followed_by(rest.clone()),
            Self::Below { rest, .. } => known.followed_by("/").followed_by(rest.clone()),
        }
    }

    pub fn last_name(&self) -> Value {
        self.spelled().split(b"/").pop().unwrap_or_default()
    }
}

impl fmt::Display for Location {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        self.spelled().fmt(f)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn an_unknown_name_is_somewhere_below_what_is_known() {
        let from_project = |word: Value| Location::Exact("/p".into()).join(&word);
        let dated = from_project(Value::from("/home/u").followed_by(Unknown::Harmless).followed_by("/x"));
        assert_eq!(
            (dated.known_part(), dated.exact(), dated.to_string()),
            (Path::new("/home"), None, "/home/u…/x".into())
        );
        assert_eq!(from_project(Unknown::Harmless.into()).known_part(), Path::new("/p"));
        assert_eq!(from_project(Unknown::Anything.into()).known_part(), Path::new("/"));
    }
}
