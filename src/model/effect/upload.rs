//! Which files an uploader takes from one of its sources.

use std::ffi::OsString;
use std::path::PathBuf;

use super::Input;

#[derive(Clone, Debug)]
pub struct Selection {
    /// A file, a pipe or a folder.
    pub root: PathBuf,
    pub wildcards: Wildcards,
    pub folders: Folders,
    pub links: Links,
    pub root_name: RootName,
    pub filter: Filter,
}

/// Whether the tool expands `*`, `**`, `?` and brackets in a source.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Wildcards {
    Literal,
    /// Only `**` or a leading dot matches a hidden file.
    SparingHidden,
    WithHidden,
}

/// What is taken of a source that is a folder.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Folders {
    Skipped,
    TopLevel,
    Whole,
}

/// Which links inside a folder are followed.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Links {
    Followed,
    FollowedToFiles,
    Ignored,
}

/// Whether the source's own name becomes part of an object's name.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum RootName {
    Kept,
    KeptOfFile,
    Replaced,
}

#[derive(Clone, Debug)]
pub enum Filter {
    Globs(Globs),
    Asked(Listing),
}

/// A file goes if it fits one of `include`, or there is none, and fits none of `exclude`.
#[derive(Clone, Debug, Default)]
pub struct Globs {
    pub include: Vec<Glob>,
    pub exclude: Vec<Glob>,
    /// The tool's further filters, which cannot be applied here.
    pub unapplied: Vec<String>,
}

/// A pattern of fnmatch(3), whose `*` also matches a slash.
#[derive(Clone, Debug)]
pub enum Glob {
    /// For the path from the source on.
    Path(String),
    Name(String),
}

/// A call of the real tool that lists what its filters let through, and connects to nothing.
#[derive(Clone, Debug)]
pub struct Listing {
    pub tool: &'static str,
    pub recipe: &'static Recipe,
    pub filters: Vec<OsString>,
    /// The filters that are given as variables. How those combine with options is for the tool to say.
    pub variables: Vec<(String, OsString)>,
    /// The files that the filters name.
    pub lists: Vec<Input>,
}

/// How a tool is asked for a [`Listing`]. Lists are of words.
#[derive(Debug)]
pub struct Recipe {
    /// `FILTERS` and `SOURCE` stand for the call's, and `EMPTY` for the path of an empty folder.
    pub args: &'static str,
    /// `NAME=value` to set a variable, and `PREFIX*` to drop those that begin so.
    pub env: &'static str,
    /// How a line begins that ends in a file's path below `EMPTY`. If empty, each line is a path.
    pub line: &'static str,
}
