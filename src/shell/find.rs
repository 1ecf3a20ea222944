//! What `find` and the other programs that list files print, delete and run.

use bstr::ByteSlice;

use super::options::{permuted, value};
use super::parse::Parsed;
use super::{Shell, Stream};
use crate::model::effect::UNKNOWN;
use crate::model::rules::files::GENERATED_EXTENSIONS;
use crate::model::settings::{CONFIG_NAME, LIST_NAME};
use crate::read::{Body, paths_below};

const MOST_WALKED: usize = 500;

impl Shell {
    /// What it finds is somewhere below where it starts.
    pub fn find(&mut self, argv: &[Vec<u8>]) -> Parsed<Stream> {
        let args = &argv[1 + argv[1..].iter().take_while(|arg| matches!(&arg[..], b"-H" | b"-L" | b"-P")).count()..];
        let (starts, expression) =
            args.split_at(args.iter().take_while(|arg| !matches!(arg.first(), Some(b'-' | b'(' | b'!'))).count());
        let here = [b".".to_vec()];
        let starts = if starts.is_empty() { &here } else { starts };
        let found: Vec<Vec<u8>> =
            starts.iter().map(|start| [start, &[b'/', UNKNOWN][..], &known_name(expression)].concat()).collect();
        let is_sent = self.bytes_to_filter > 0 && !expression.iter().any(|word| word == b"rm" || word == b"-delete");
        let is_used = self.is_captured || expression.iter().any(|word| word.starts_with(b"-exec"));
        let found = (is_sent && is_used).then(|| self.really_found(starts, expression)).flatten().unwrap_or(found);
        self.record(argv.to_vec(), &Stream::default(), Vec::new());
        let (from, mut is_first) = (Stream { bodies: Vec::new(), from: vec!["find".into()] }, true);
        let mut printed = from.clone();
        for (at, word) in expression.iter().enumerate() {
            let command: Vec<_> = match &word[..] {
                b"-delete" => vec![b"rm".into(), b"-r".into(), b"{}".into()],
                // Like `-print`.
                b"-exec"
                    if expression
                        .get(at + 1)
                        .is_some_and(|program| matches!(&program[..], b"echo" | b"ls" | b"realpath")) =>
                {
                    continue;
                }
                b"-exec" | b"-execdir" | b"-ok" | b"-okdir" => {
                    expression[at + 1..].iter().take_while(|word| *word != b";" && *word != b"+").cloned().collect()
                }
                _ => continue,
            };
            // A later action, or a pipe, may come after a choice.
            let deletes = command.first().is_some_and(|program| program == b"rm");
            let sure =
                if std::mem::take(&mut is_first) { self.surely_found(starts, expression, deletes) } else { Vec::new() };
            printed.append(self.for_each(&command, Some(b"{}"), [&found[..], &sure].concat(), &from)?);
            if deletes && !expression.iter().any(|word| word.ends_with(b"name")) && surely_finds(expression, "") {
                self.for_each(&[b"rm".into(), b"-r".into()], None, starts.to_vec(), &from)?;
            }
        }
        let prints = is_first || expression.iter().any(|word| word.starts_with(b"-print"));
        printed.bodies.extend(prints.then(|| as_lines(&found)));
        Ok(printed)
    }

    /// Nothing, unless its tests are plain and the folders are small and as they will be.
    fn really_found(&self, starts: &[Vec<u8>], expression: &[Vec<u8>]) -> Option<Vec<Vec<u8>>> {
        let (mut found, mut room) = (Vec::new(), if self.files_may_appear { 0 } else { MOST_WALKED });
        for start in starts {
            let root = Some(self.path(start)).filter(|root| paths_below(&self.written, root).next().is_none())?;
            for entry in walkdir::WalkDir::new(&root).follow_root_links(false) {
                let entry = entry.ok().filter(|entry| !entry.path_is_symlink())?;
                room = room.checked_sub(1)?;
                if finds(expression, entry.file_name().to_str()?, entry.depth(), entry.file_type().is_dir())? {
                    let path = crate::sys::bytes::path(start).join(entry.path().strip_prefix(&root).ok()?);
                    found.push(path.into_os_string().into_encoded_bytes());
                }
            }
        }
        Some(found)
    }

    /// Those of a project's vital files that `find` comes to. An edit of every file seldom changes the guard's own.
    fn surely_found(&self, starts: &[Vec<u8>], expression: &[Vec<u8>], deletes: bool) -> Vec<Vec<u8>> {
        let names = &[".git", ".env", CONFIG_NAME, LIST_NAME][..if deletes { 4 } else { 2 }];
        let names = names.iter().filter(|name| surely_finds(expression, name));
        let paths = names.flat_map(|name| starts.iter().map(|start| [start, &b"/"[..], name.as_bytes()].concat()));
        paths.filter(|path| self.path(path).exists()).collect()
    }

    /// The names that `ls` prints, with nothing about them.
    pub fn listing(&self, operands: &[&[u8]], options: &[u8]) -> Stream {
        const MOST: usize = 200;
        let in_folder = |word: &&[u8]| match self.path(word).read_dir().ok().filter(|_| !options.contains(&b'd')) {
            Some(entries) => {
                let names = entries.flatten().take(MOST).map(|entry| entry.file_name().into_encoded_bytes());
                names.filter(|name| !name.starts_with(b".") || options.contains(&b'A')).collect()
            }
            None => vec![word.to_vec()],
        };
        let mut names: Vec<_> =
            operands.iter().chain(operands.is_empty().then_some(&&b"."[..])).flat_map(in_folder).collect();
        names.sort_unstable();
        if options.contains(&b't') {
            let folder = self.path(
                if let [only] = operands
                    && self.path(only).is_dir()
                    && !options.contains(&b'd')
                {
                    only
                } else {
                    b"."
                },
            );
            let changed = |name: &Vec<u8>| {
                folder.join(crate::sys::bytes::path(name)).symlink_metadata().and_then(|found| found.modified()).ok()
            };
            names.sort_by_cached_key(|name| std::cmp::Reverse(changed(name)));
        }
        if options.contains(&b'r') {
            names.reverse();
        }
        let mut listing = Stream::of(names.iter().flat_map(|name| [name, &b"\n"[..]].concat()).collect::<Vec<u8>>());
        listing.bodies.extend(
            (names.len() >= MOST || self.files_may_appear || !self.written.is_empty()).then_some(Body::Unknown),
        );
        listing
    }

    /// Nothing, unless it is a call of `grep`, `rg`, `fd` or git that prints only the names of files.
    pub fn search(&mut self, program: &[u8], args: &[Vec<u8>]) -> Parsed<Option<Stream>> {
        let runs = |word: &Vec<u8>| matches!(&word[..], b"-x" | b"-X" | b"--exec" | b"--exec-batch");
        let (args, command) = match program {
            b"fd" | b"fdfind" => args.split_at(args.iter().position(runs).unwrap_or(args.len())),
            b"grep" | b"rg" | b"git" => (args, &[][..]),
            _ => return Ok(None),
        };
        let (options, operands) = permuted(&["-e", "-t", "-g", "--type", "--glob", "--include", "--exclude"], args);
        let has = |names| value(&options, names).is_some();
        let (lists, patterns) = (has(&["-l", "--files-with-matches"]), usize::from(!has(&["-e"])));
        let skipped = match (program, operands.first()) {
            (b"fd" | b"fdfind", _) => 1,
            (b"rg", _) if has(&["--files"]) => 0,
            (b"grep" | b"rg", _) if lists => patterns,
            (b"git", Some(&b"ls-files")) if !has(&["-s", "--stage"]) => operands.len(),
            (b"git", Some(&b"diff")) if has(&["--name-only"]) => operands.len(),
            (b"git", Some(&b"grep")) if lists => operands.len(),
            _ => return Ok(None),
        };
        let below =
            |path: &[u8]| if self.path(path).is_dir() { [path, &[b'/', UNKNOWN]].concat() } else { path.into() };
        let mut found: Vec<_> = operands.iter().skip(skipped).map(|path| below(path)).collect();
        found.extend(found.is_empty().then(|| below(b".")));
        let from = Stream { bodies: Vec::new(), from: vec!["find".into()] };
        match command {
            [_, command @ ..] => {
                let blank = command.iter().any(|word| word.contains_str("{}")).then_some(&b"{}"[..]);
                self.for_each(command, blank, found, &from).map(Some)
            }
            [] => Ok(Some(Stream { bodies: vec![as_lines(&found), Body::Reworked], ..from })),
        }
    }
}

fn as_lines(names: &[Vec<u8>]) -> Body {
    Body::Bytes(names.iter().flat_map(|name| [name, &b"\n"[..]].concat()).collect())
}

/// The end of each path that it finds, since deleting every `.git` or `*.pyc` is not deleting just anything.
fn known_name(expression: &[Vec<u8>]) -> Vec<u8> {
    let is_one_test = !expression.iter().any(|word| matches!(&word[..], b"-o" | b"-or" | b"," | b"!" | b"-not"));
    match expression.windows(2).find(|pair| pair[0] == b"-name" && is_one_test).map(|pair| &pair[1][..]) {
        Some([b'*', b'.', extension @ ..]) if GENERATED_EXTENSIONS.has(extension) || extension == b"lock" => {
            [b".", extension].concat()
        }
        Some(name) if name.find_byteset(b"*?[").is_none() => [b"/", name].concat(),
        _ => Vec::new(),
    }
}

/// Whether `find` comes to the entry with this name in the folder where it starts, or to the files in it.
fn surely_finds(expression: &[Vec<u8>], name: &str) -> bool {
    let is_folder = matches!(name, ".git" | "");
    finds(expression, name, 1, is_folder) == Some(true)
        || is_folder
            && !expression.iter().any(|word| word.ends_with(b"name"))
            && finds(expression, "", 9, false) == Some(true)
}

/// Nothing, unless the tests are plain.
fn finds(expression: &[Vec<u8>], name: &str, depth: usize, is_folder: bool) -> Option<bool> {
    let mut words = expression.iter().take_while(|word| !word.starts_with(b"-exec") && !word.starts_with(b"-ok"));
    let (mut holds, mut is_negated) = (true, false);
    while let Some(test) = words.next() {
        let mut operand = || words.next()?.to_str().ok();
        let result = match &test[..] {
            b"!" | b"-not" => {
                is_negated = !is_negated;
                continue;
            }
            b"-delete" | b"-depth" | b"-print" | b"-print0" => true,
            b"-maxdepth" => depth <= operand()?.parse().ok()?,
            b"-mindepth" => depth >= operand()?.parse().ok()?,
            b"-type" => operand().filter(|kind| ["f", "d"].contains(kind))? == if is_folder { "d" } else { "f" },
            b"-name" => glob::Pattern::new(&operand()?.replace("[^", "[!")).ok()?.matches(name),
            b"-iname" => {
                glob::Pattern::new(&operand()?.to_lowercase().replace("[^", "[!")).ok()?.matches(&name.to_lowercase())
            }
            _ => return None,
        };
        holds &= result != std::mem::take(&mut is_negated);
    }
    Some(holds)
}
