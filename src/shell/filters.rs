//! What the plainest uses of `head`, `tail`, `grep`, `sed`, `perl -p` and `jq` make of a text, so that one which has
//! been scrubbed or cut down is not judged as it was. Any other use is not followed.

use bstr::ByteSlice;
use regex::bytes::{NoExpand, Regex};

use super::wrappers::{Options, split_options, value};

pub struct Filter<'a> {
    pub files: &'a [Vec<u8>],
    pub is_in_place: bool,
    /// The scripts, which may put words of their own into the text.
    pub scripts: Vec<&'a [u8]>,
    pub program: &'a [u8],
    options: Options<'a>,
}

impl<'a> Filter<'a> {
    pub fn of(program: &'a [u8], args: &'a [Vec<u8>]) -> Option<Self> {
        let valued: &[&str] = match program {
            b"head" | b"tail" => &["-n", "-c", "--lines"],
            b"grep" | b"egrep" | b"fgrep" | b"sed" | b"perl" => &["-e", "--expression"],
            b"jq" => &[],
            _ => return None,
        };
        // What follows `-i` in the same word is the ending of a backup, as is an empty word after it.
        let (mut options, mut rest) = (Options::new(), args);
        while rest.first().is_some_and(|word| word.is_empty() || word.len() > 1 && word[0] == b'-') {
            let (more, after) = split_options(valued, &rest[usize::from(rest[0].is_empty())..]);
            options.extend(more);
            rest = after;
        }
        let is_editor = matches!(program, b"sed" | b"perl");
        let is_in_place = is_editor && value(&options, &["-i", "--in-place"]).is_some();
        let given = options.iter().filter(|(option, _)| option == b"-e" || option == b"--expression");
        let mut scripts: Vec<&[u8]> = given.map(|(_, script)| *script).collect();
        if scripts.is_empty() && !matches!(program, b"head" | b"tail") {
            scripts.push(rest.split_off_first()?);
        }
        Some(Self { files: rest, is_in_place, scripts, program, options })
    }

    pub fn applied_to(&self, text: &[u8]) -> Option<Vec<u8>> {
        let has = |names: &[&str]| value(&self.options, names).is_some();
        let only = |letters: &[u8]| {
            self.options.iter().all(|(option, _)| matches!(option[..], [b'-', letter] if letters.contains(&letter)))
        };
        let is_extended = has(&["-E", "-r"]) || matches!(self.program, b"egrep" | b"perl");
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
                    regex_of(&if is_fixed { regex::escape(text) } else { translated(text, is_extended)? }, has(&["-i"]))
                };
                let patterns: Vec<Regex> = patterns.iter().map(pattern).collect::<Option<_>>()?;
                let is_kept =
                    |line: &&[u8]| patterns.iter().any(|pattern| pattern.is_match(bare(line))) != has(&["-v"]);
                Some(lines.filter(is_kept).flatten().copied().collect())
            }
            (b"sed" | b"perl", scripts) if only(b"eEirp.bak") && has(&["-p"]) == (self.program == b"perl") => {
                let mut commands = scripts.iter().flat_map(|script| script.split_str(";")).map(<[u8]>::trim_ascii);
                commands.try_fold(text.to_vec(), |text, command| edited(&text, command.to_str().ok()?, is_extended))
            }
            (b"jq", [path]) if only(b"rc") => {
                let path = path.to_str().ok().filter(|path| path.starts_with('.') && !path.contains(".."))?;
                let json: serde_json::Value = serde_json::from_slice(text).ok()?;
                let found = path.split('.').filter(|key| !key.is_empty()).try_fold(&json, |json, key| {
                    json.get(key).filter(|_| key.chars().all(|letter| letter.is_alphanumeric() || letter == '_'))
                })?;
                Some((found.as_str().filter(|_| has(&["-r"])).map_or(found.to_string(), Into::into) + "\n").into())
            }
            _ => None,
        }
    }
}

/// `s/old/new/flags` or `/old/d`.
fn edited(text: &[u8], command: &str, is_extended: bool) -> Option<Vec<u8>> {
    let lines = text.lines_with_terminator();
    if let Some(old) =
        command.strip_prefix('/').and_then(|rest| rest.strip_suffix("/d")).filter(|old| !old.contains('/'))
    {
        let old = regex_of(&translated(old, is_extended)?, false)?;
        return Some(lines.filter(|line| !old.is_match(bare(line))).flatten().copied().collect());
    }
    let mark = command.strip_prefix('s')?.chars().next().filter(char::is_ascii_punctuation)?;
    let [_, old, new, flags] = command.split(mark).collect::<Vec<_>>()[..] else { return None };
    if old.is_empty() || new.contains(['&', '\\', '$', '\0']) || !flags.chars().all(|flag| "giI".contains(flag)) {
        return None;
    }
    let (old, most) =
        (regex_of(&translated(old, is_extended)?, flags.contains(['i', 'I']))?, usize::from(!flags.contains('g')));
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

/// Nothing, unless the pattern means the same to all of these programs and to our own engine.
fn translated(pattern: &str, is_extended: bool) -> Option<String> {
    let mut escapes = pattern.split('\\').skip(1);
    let is_plain = escapes.all(|after| after.starts_with(['.', '-', '*', '[', '$']))
        && !pattern.contains(['\0', '@'])
        && !pattern.contains("(?")
        && (is_extended || !pattern.contains(['+', '?', '(', ')', '{', '}', '|']))
        && !pattern.trim_end_matches('$').replace("\\$", "").contains('$');
    is_plain.then(|| pattern.into())
}

fn regex_of(pattern: &str, ignores_case: bool) -> Option<Regex> {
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
