//! Shell text as a tree, with only what decides which commands may run and with what words.

use std::cell::OnceCell;
use std::rc::Rc;

pub type Script = Vec<Pipeline>;
pub type Word = Vec<Part>;

#[derive(Debug)]
pub struct Pipeline {
    pub commands: Vec<Command>,
    pub runs: Runs,
    pub is_negated: bool,
    pub in_background: bool,
}

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Runs {
    Always,
    /// It follows `&&`.
    OnSuccess,
    /// It follows `||`.
    OnFailure,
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
    If {
        condition: Script,
        then: Script,
        otherwise: Script,
    },
    /// `words` are its subject and all its patterns.
    Case {
        words: Vec<Word>,
        arms: Vec<Script>,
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
    pub shape: Shape,
    pub values: Vec<Word>,
}

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Shape {
    Scalar,
    Array,
    /// `name[index]=…`.
    Element,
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
    pub expansion: Expansion,
    pub is_quoted: bool,
}

#[derive(Debug)]
pub enum Expansion {
    Text(Vec<u8>),
    Parameter(Parameter),
    /// zsh's qualifier `(D)`, with which a glob also matches hidden names.
    Hidden,
    Output(Script),
    /// `<(…)`.
    Process(Script),
    /// `>(…)`.
    Sink(Rc<Script>),
    Arithmetic(Word),
    /// `name=(…)` as an argument of `declare` and the like.
    Array(Vec<Word>),
}

/// `$name` or `${name…}`.
#[derive(Debug)]
pub struct Parameter {
    pub name: String,
    /// Empty, or such as `:-` or `%%`.
    pub operator: String,
    pub operand: Word,
}

/// Why text is no shell command.
#[derive(Debug)]
pub struct SyntaxError(pub String);

impl Pipeline {
    pub fn of(command: Command) -> Self {
        Self { commands: vec![command], runs: Runs::Always, is_negated: false, in_background: false }
    }
}

impl Command {
    /// The first word of a simple command, if it is plain.
    pub fn name(&self) -> Option<&[u8]> {
        if let Kind::Simple { words, .. } = &self.kind { plain(words.first()?) } else { None }
    }
}

/// The text of a word that is all plain and unquoted, as a keyword must be.
pub fn plain(word: &Word) -> Option<&[u8]> {
    match &word[..] {
        [Part { expansion: Expansion::Text(text), is_quoted: false }] => Some(text),
        _ => None,
    }
}
