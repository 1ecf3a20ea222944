//! Shell text as a tree, with only what decides which commands may run and with what words.

use std::cell::OnceCell;
use std::rc::Rc;

pub type Script = Vec<Pipeline>;
pub type Word = Vec<Part>;

#[derive(Debug)]
pub struct Pipeline {
    pub commands: Vec<Command>,
    /// It follows `||`.
    pub is_fallback: bool,
    /// It follows `&&`.
    pub needs_success: bool,
    pub is_negated: bool,
    pub in_background: bool,
}

#[derive(Debug)]
pub struct Command {
    pub kind: Kind,
    pub redirects: Vec<Redirect>,
}

#[derive(Debug)]
pub enum Kind {
    Simple {
        assignments: Vec<Assignment>,
        words: Vec<Word>,
    },
    Subshell(Script),
    Group(Script),
    /// The conditions of an `if`, or the subject of a `case`, and the branches.
    Choice {
        first: Script,
        branches: Vec<Script>,
    },
    While {
        condition: Script,
        body: Script,
    },
    /// Without words, it goes through the positional parameters.
    For {
        name: String,
        words: Option<Vec<Word>>,
        body: Script,
    },
    Function {
        name: Vec<u8>,
        body: Rc<Command>,
    },
    /// `[[ ]]` and `(( ))`, whose words are only expanded.
    Test(Vec<Word>),
}

#[derive(Debug)]
pub struct Assignment {
    pub name: String,
    pub appends: bool,
    pub is_array: bool,
    pub values: Vec<Word>,
}

#[derive(Debug)]
pub struct Redirect {
    pub descriptor: u32,
    pub to: Target,
}

#[derive(Debug)]
pub enum Target {
    Read(Word),
    Write {
        path: Word,
        appends: bool,
    },
    Duplicate(Word),
    HereString(Word),
    /// Filled in when the parser reaches the end of the line.
    HereDocument(Rc<OnceCell<Word>>),
}

#[derive(Debug)]
pub struct Part {
    pub piece: Piece,
    pub is_quoted: bool,
}

#[derive(Debug)]
pub enum Piece {
    Text(Vec<u8>),
    /// `$name` or `${name…}`. `operator` is empty, or such as `:-` or `%%`.
    Parameter {
        name: String,
        operator: Vec<u8>,
        operand: Word,
    },
    Output(Script),
    /// `<(…)`.
    Process(Script),
    /// `>(…)`.
    Sink(Rc<Script>),
    Arithmetic(Word),
    /// `name=(…)` as an argument of `declare` and the like.
    Array(Vec<Word>),
}

/// Why text is no shell command.
#[derive(Debug)]
pub struct SyntaxError(pub String);

impl Command {
    /// The first word of a simple command, if it is plain.
    pub fn name(&self) -> Option<&[u8]> {
        if let Kind::Simple { words, .. } = &self.kind { plain(words.first()?) } else { None }
    }
}

/// The text of a word that is all plain and unquoted, as a keyword must be.
pub fn plain(word: &Word) -> Option<&[u8]> {
    match &word[..] {
        [Part { piece: Piece::Text(text), is_quoted: false }] => Some(text),
        _ => None,
    }
}
