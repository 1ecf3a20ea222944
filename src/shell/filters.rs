//! What the plainest uses of `head`, `tail`, `grep`, `cut`, `sed`, `perl -p`, `awk` and `jq` make of a text, so that one
//! which has been scrubbed or cut down is not judged as it was. Any other use is not followed.

use bstr::ByteSlice;
use regex::bytes::{NoExpand, Regex};

use super::options::{Options, split_options, value};
use super::selectors::{awk, cut, jq};

pub struct Filter<'a> {
    pub program: &'a [u8],
    pub files: Vec<&'a [u8]>,
    /// If it changes the files themselves: the ending of their backups, which may be empty.
    pub in_place: Option<&'a [u8]>,
    /// The scripts, which may put words of their own into the text.
    pub scripts: Vec<&'a [u8]>,
    options: Options<'a>,
}

#[derive(Clone, Copy, PartialEq)]
pub enum Dialect {
    Basic,
    Extended,
    Perl,
}

impl<'a> Filter<'a> {
    pub fn of(program: &'a [u8], mut args: &'a [Vec<u8>]) -> Option<Self> {
        let valued: &[&str] = match program {
            b"head" | b"tail" => &["-n", "-c", "--lines"],
            b"grep" | b"egrep" | b"fgrep" | b"sed" | b"perl" => &["-e", "--expression"],
            b"cut" => &["-d", "-f"],
            b"awk" => &["-F"],
            b"jq" => &[],
            _ => return None,
        };
        let (mut options, mut files, mut in_place) = (Options::new(), Vec::new(), None);
        while let [word, rest @ ..] = args {
            let editing = matches!(program, b"sed" | b"perl").then(|| editing_in_place(word)).flatten();
            let count = if valued.iter().any(|option| word.ends_with(&option.as_bytes()[1..]) && word.starts_with(b"-"))
            {
                2
            } else {
                1
            };
            args = match editing {
                Some((letters, ending)) => {
                    options.extend(letters.iter().map(|letter| (vec![b'-', *letter], &b""[..])));
                    in_place = Some(ending);
                    // BSD's sed takes the ending as a word of its own.
                    rest.strip_prefix(&[Vec::new()]).unwrap_or(rest)
                }
                None => {
                    let (taken, after) = args.split_at(count.min(args.len()));
                    let (more, operands) = split_options(valued, taken);
                    options.extend(more);
                    files.extend(operands.iter().map(Vec::as_slice));
                    after
                }
            };
        }
        let given = options.iter().filter(|(option, _)| option == b"-e" || option == b"--expression");
        let mut scripts: Vec<&[u8]> = given.map(|(_, script)| *script).collect();
        if scripts.is_empty() && !matches!(program, b"head" | b"tail" | b"cut") {
            scripts.push((!files.is_empty()).then(|| files.remove(0))?);
        }
        Some(Self { program, files, in_place, scripts, options })
    }

    pub fn applied_to(&self, text: &[u8]) -> Option<Vec<u8>> {
        let has = |names: &[&str]| value(&self.options, names).is_some();
        let only = |letters: &[u8]| {
            self.options.iter().all(|(option, _)| matches!(option[..], [b'-', letter] if letters.contains(&letter)))
        };
        let dialect = match self.program {
            b"perl" => Dialect::Perl,
            _ if self.program == b"egrep" || has(&["-E", "-r"]) => Dialect::Extended,
            _ => Dialect::Basic,
        };
        let lines = text.lines_with_terminator();
        match (self.program, &self.scripts[..]) {
            (b"head" | b"tail", _) if only(b"n0123456789") => {
                let digits =
                    self.options.iter().map(|(option, count)| if option == b"-n" { count } else { &option[1..] });
                let count = digits.collect::<Vec<_>>().concat();
                let count = if count.is_empty() {
                    10
                } else {
                    count.to_str().ok().filter(|count| !count.starts_with('+'))?.parse().ok()?
                };
                let skipped = if self.program == b"tail" { lines.clone().count().saturating_sub(count) } else { 0 };
                Some(lines.skip(skipped).take(count).flatten().copied().collect())
            }
            (b"grep" | b"egrep" | b"fgrep", patterns) if only(b"veiEFh") => {
                let is_fixed = has(&["-F"]) || self.program == b"fgrep";
                let pattern = |text: &&[u8]| {
                    let text = text.to_str().ok().filter(|text| !text.contains('\n'))?;
                    regex_of(&if is_fixed { regex::escape(text) } else { translated(text, dialect)? }, has(&["-i"]))
                };
                let patterns: Vec<Regex> = patterns.iter().map(pattern).collect::<Option<_>>()?;
                let is_kept =
                    |line: &&[u8]| patterns.iter().any(|pattern| pattern.is_match(bare(line))) != has(&["-v"]);
                Some(lines.filter(is_kept).flatten().copied().collect())
            }
            (b"sed" | b"perl", scripts) if only(b"eErp") && has(&["-p"]) == (self.program == b"perl") => {
                let mut commands = scripts.iter().flat_map(|script| script.split_str(";")).map(<[u8]>::trim_ascii);
                commands.try_fold(text.to_vec(), |text, command| edited(&text, command.to_str().ok()?, dialect))
            }
            (b"cut", _) if only(b"df") => cut(text, value(&self.options, &["-d"]), value(&self.options, &["-f"])?),
            (b"awk", [script]) if only(b"F") => awk(text, value(&self.options, &["-F"]), script.to_str().ok()?.trim()),
            (b"jq", [path]) if only(b"rc") => jq(text, path.to_str().ok()?, has(&["-r"])),
            _ => None,
        }
    }
}

/// The words of a call of `sed`, `awk` or `jq` that prints nothing but some of those and of its input.
pub fn all_that_it_prints_from(program: &[u8], args: &[Vec<u8>]) -> Option<Vec<u8>> {
    let reaches_outside = |arg: &[u8]| match program {
        b"sed" => arg.starts_with(b"--file") || arg.starts_with(b"-") && arg.len() < 5 && arg.ends_with(b"f"),
        b"awk" => {
            let redirects = |after: &[u8]| {
                after.split(|byte| b";}".contains(byte)).next().is_some_and(|print| print.find_byteset(b">|").is_some())
            };
            arg.starts_with(b"-f")
                || arg.starts_with(b"-i")
                || ["system", "getline", "ENVIRON"].iter().any(|word| arg.contains_str(word))
                || arg.split_str("print").skip(1).any(redirects)
        }
        _ => {
            let is_environment = |word: &[u8]| word == b"env" || word.starts_with(b"env.") || word.starts_with(b"$ENV");
            matches!(arg, b"-f" | b"--from-file")
                || arg
                    .split_inclusive(|byte| *byte == b':')
                    .flat_map(|part| part.split(|byte| b" (){}[]|,".contains(byte)))
                    .any(is_environment)
        }
    };
    let is_value =
        |at: usize| program == b"jq" && args[at.saturating_sub(2)..at].iter().any(|arg| arg.starts_with(b"--arg"));
    (matches!(program, b"sed" | b"awk" | b"jq")
        && !args.iter().enumerate().any(|(at, arg)| !is_value(at) && reaches_outside(arg)))
    .then(|| args.join(&b' '))
}

/// For a word that holds the option `-i`: the options before it, and the ending after it.
fn editing_in_place(word: &[u8]) -> Option<(&[u8], &[u8])> {
    if let Some(ending) = word.strip_prefix(b"--in-place") {
        return Some((b"", ending.strip_prefix(b"=").unwrap_or(ending)));
    }
    word.strip_prefix(b"-")?.split_once_str("i").filter(|(letters, _)| letters.find_not_byteset(b"0nEprsuz").is_none())
}

/// `s/old/new/flags` or `/old/d`.
fn edited(text: &[u8], command: &str, dialect: Dialect) -> Option<Vec<u8>> {
    let lines = text.lines_with_terminator();
    if let Some(old) =
        command.strip_prefix('/').and_then(|rest| rest.strip_suffix("/d")).filter(|old| !old.contains('/'))
    {
        let old = regex_of(&translated(old, dialect)?, false)?;
        return Some(lines.filter(|line| !old.is_match(bare(line))).flatten().copied().collect());
    }
    let mark = command.strip_prefix('s')?.chars().next().filter(char::is_ascii_punctuation)?;
    let [_, old, new, flags] = command.split(mark).collect::<Vec<_>>()[..] else { return None };
    if old.is_empty() || new.contains(['&', '\\', '$', '\0']) || !flags.chars().all(|flag| "giI".contains(flag)) {
        return None;
    }
    let (old, most) =
        (regex_of(&translated(old, dialect)?, flags.contains(['i', 'I']))?, usize::from(!flags.contains('g')));
    // Each replacement may be long, and there may be one for each byte.
    let lines = Some(lines).filter(|_| old.find_iter(text).count() * new.len() < 1 << 20)?;
    Some(
        lines
            .flat_map(|line| {
                [&old.replacen(bare(line), most, NoExpand(new.as_bytes())), &line[bare(line).len()..]].concat()
            })
            .collect(),
    )
}

/// Nothing, unless the pattern means the same to the GNU and the BSD program, and can be said to our own engine.
pub fn translated(pattern: &str, dialect: Dialect) -> Option<String> {
    let (mut same, mut letters) = (String::new(), pattern.chars().peekable());
    while let Some(letter) = letters.next() {
        match (letter, dialect) {
            ('\\', _) => match (letters.next()?, dialect) {
                (brace @ ('{' | '}'), Dialect::Basic) => same.push(brace),
                (escaped @ ('.' | '*' | '[' | '$'), _) | (escaped @ ('d' | 'w' | 'b' | '-'), Dialect::Perl) => {
                    same.extend(['\\', escaped])
                }
                _ => return None,
            },
            ('\0', _) | ('@', Dialect::Perl) | ('+' | '?' | '(' | ')' | '{' | '}' | '|', Dialect::Basic) => {
                return None;
            }
            ('$', _) if letters.peek().is_some() => return None,
            _ => same.push(letter),
        }
    }
    Some(same).filter(|same| !same.contains("(?"))
}

pub fn regex_of(pattern: &str, ignores_case: bool) -> Option<Regex> {
    regex::bytes::RegexBuilder::new(pattern)
        .unicode(false)
        .case_insensitive(ignores_case)
        .size_limit(1 << 16)
        .build()
        .ok()
}

fn bare(line: &[u8]) -> &[u8] {
    line.strip_suffix(b"\n").unwrap_or(line)
}
