//! What everyday programs print and write, so that a later command's input is known.

use std::io::Read;
use std::path::Path;

use bstr::ByteSlice;

use super::filters::Filter;
use super::parse::Parsed;
use super::{Shell, Stream};
use crate::bytes;
use crate::effect::UNKNOWN;
use crate::read::Body;
use crate::rules::programs::{HARMLESS, READING, SCRIPTED, SELECTING};

const LARGEST_FILTERED: u64 = 256 << 10;

impl Shell {
    pub fn program(&mut self, argv: Vec<Vec<u8>>, stdin: &Stream) -> Parsed<Stream> {
        if let Some(printed) = self.wrapped(&argv, stdin)? {
            return Ok(printed);
        }
        self.record(argv.clone(), stdin, Vec::new());
        let name = argv[0].rsplit_str("/").next().unwrap_or_default();
        let printed = self.effects_of(name, &argv[1..], stdin)?;
        // What a download pipes on is still that download, however it is filtered on the way.
        Ok(Stream { from: [&stdin.from[..], &[name.to_str_lossy().into()]].concat(), ..printed })
    }

    fn effects_of(&mut self, name: &[u8], args: &[Vec<u8>], stdin: &Stream) -> Parsed<Stream> {
        let operands: Vec<&[u8]> =
            args.iter().map(|arg| &arg[..]).filter(|arg| !arg.starts_with(b"-") || *arg == b"-").collect();
        let has_option = |letter: u8| {
            args.iter().any(|arg| matches!(&arg[..], [b'-', first, ..] if *first != b'-') && arg.contains(&letter))
        };
        let line = |text: &[u8]| Stream::of([text, b"\n"].concat());
        let cwd = self.scope.context.cwd.clone();
        Ok(match (name, &operands[..]) {
            (b"echo", _) => {
                let options = args
                    .iter()
                    .take_while(|arg| {
                        arg.len() > 1 && arg[0] == b'-' && arg[1..].iter().all(|byte| b"neE".contains(byte))
                    })
                    .count();
                let (is_set, text) = (|letter| args[..options].concat().contains(letter), args[options..].join(&b' '));
                Stream::of(
                    [
                        if is_set(&b'e') { unescape(&text) } else { text },
                        if is_set(&b'n') { vec![] } else { vec![b'\n'] },
                    ]
                    .concat(),
                )
            }
            (b"printf", _) => match args {
                [option, variable, rest @ ..] if option == b"-v" => {
                    self.scope.set(&variable.to_str_lossy(), vec![printf(rest)]);
                    Stream::default()
                }
                _ => Stream::of(printf(args.strip_prefix(&[b"--".to_vec()]).unwrap_or(args))),
            },
            (b"cat", []) => stdin.clone(),
            (b"cat", files) => files.iter().fold(Stream::default(), |mut all, file| {
                all.append(if *file == b"-" { stdin.clone() } else { self.file(file) });
                all
            }),
            (b"tee", files) => {
                files.iter().for_each(|file| self.write(self.path(file), stdin.clone(), has_option(b'a')));
                stdin.clone()
            }
            (b"cp" | b"mv" | b"ln" | b"install", [sources @ .., target]) if !has_option(b't') => {
                sources.iter().for_each(|source| self.copy(source, target, name == b"mv"));
                Stream::default()
            }
            (b"rm" | b"touch" | b"mkdir" | b"chmod", files) => {
                for path in files.iter().map(|file| self.path(file)).collect::<Vec<_>>() {
                    match name {
                        b"mkdir" => self.write(path.join("…"), Stream::default(), false),
                        b"rm" if path.is_dir() => self.files_may_appear = true,
                        b"rm" | b"touch" => self.write(path, Stream::default(), name == b"touch"),
                        _ => {}
                    }
                }
                Stream::default()
            }
            (b"pwd", _) => line(cwd.as_os_str().as_encoded_bytes()),
            (b"realpath", [path]) => line(self.path(path).as_os_str().as_encoded_bytes()),
            (b"basename", [path, suffix @ ..]) => line(
                path.rsplit_str("/")
                    .find(|part| !part.is_empty())
                    .map(|name| suffix.first().and_then(|end| name.strip_suffix(*end)).unwrap_or(name))
                    .unwrap_or_default(),
            ),
            (b"dirname", [path]) => line(
                bytes::path(path)
                    .parent()
                    .map(|folder| folder.as_os_str().as_encoded_bytes())
                    .filter(|folder| !folder.is_empty())
                    .unwrap_or(b"."),
            ),
            (b"mktemp", _) => {
                let path = Path::new(self.scope.context.var("TMPDIR").unwrap_or("/tmp".as_ref()))
                    .join(format!("tmp.not-made-yet-{}", self.written.len()));
                self.write(if has_option(b'd') { path.join("…") } else { path.clone() }, Stream::default(), false);
                line(path.as_os_str().as_encoded_bytes())
            }
            (b"seq", _) => line(b"1"),
            (b"env" | b"printenv", []) => Stream::of(
                self.scope
                    .context
                    .env
                    .iter()
                    .flat_map(|(name, value)| [name.as_encoded_bytes(), b"=", value.as_encoded_bytes(), b"\n"].concat())
                    .collect::<Vec<_>>(),
            ),
            (b"printenv", [variable]) => {
                line(&self.scope.get(&variable.to_str_lossy()).map_or(vec![UNKNOWN], |values| values.concat()))
            }
            (b"git", [b"rev-parse"]) if args.iter().any(|arg| arg == b"--show-toplevel") => line(
                cwd.ancestors()
                    .find(|folder| folder.join(".git").exists())
                    .map_or(&[UNKNOWN], |top| top.as_os_str().as_encoded_bytes()),
            ),
            (b"git", [b"rev-parse" | b"describe" | b"symbolic-ref", ..]) => line(b"HEAD"),
            (b"git", [b"branch"]) if args.iter().any(|arg| arg == b"--show-current") => line(b"HEAD"),
            (b"tar", _) if let Some(printed) = self.tar(args) => printed,
            (b"zip", _) => self.zip(args),
            (b"rsync", [sources @ .., target]) if is_plain_local_rsync(args) => {
                for source in sources {
                    self.copy(&[*source, if source.ends_with(b"/") { &b"."[..] } else { b"" }].concat(), target, false);
                }
                Stream::default()
            }
            (b"which" | b"command", [program]) => {
                let found = which::which_in(bytes::os(program), self.scope.context.var("PATH"), &cwd);
                line(found.as_ref().map_or(program, |found| found.as_os_str().as_encoded_bytes()))
            }
            (b"ls", _)
                if args.iter().all(|arg| !arg.starts_with(b"-") || arg[1..].find_not_byteset(b"1Artd").is_none()) =>
            {
                self.listing(
                    &operands,
                    &Vec::from_iter(args.iter().filter(|arg| arg.starts_with(b"-")).flatten().copied()),
                )
            }
            _ if let Some(filter) = Filter::of(name, args)
                && let Some(printed) = self.filtered(&filter, stdin)? =>
            {
                printed
            }
            // It prints nothing but what it is given.
            (b"jq", _)
                if has_option(b'n')
                    && !args
                        .iter()
                        .any(|arg| ["env", "ENV", "input", "file"].iter().any(|word| arg.contains_str(word))) =>
            {
                Stream { bodies: vec![Body::Bytes(args.join(&b' ')), Body::Reworked], ..Stream::default() }
            }
            (b"gzip" | b"bzip2" | b"xz" | b"zstd", [_, ..]) if !has_option(b'c') && !has_option(b'd') => {
                let suffix: &[u8] = [&b".gz"[..], b".bz2", b".xz", b".zst"]
                    .into_iter()
                    .find(|suffix| suffix[1] == name[0])
                    .unwrap_or_default();
                operands
                    .iter()
                    .for_each(|file| self.write(self.path(&[file, suffix].concat()), self.file(file), false));
                Stream::default()
            }
            _ if HARMLESS.has(name) || name.ends_with(b"grep") && has_option(b'c') => line(b"1"),
            _ if SELECTING.has(name) || only_selects(name, args) => self.made_from(&operands, stdin, Body::Reworked),
            _ => {
                let is_git_lookup = name == b"git"
                    && operands.first().is_some_and(|verb| {
                        matches!(*verb, b"status" | b"diff" | b"log" | b"show" | b"add" | b"commit" | b"push")
                    });
                self.files_may_appear |= !READING.has(name) && !is_git_lookup;
                let mut printed = self.made_from(&operands, stdin, Body::Unknown);
                let script = SCRIPTED.has(name).then(|| args.join(&b' ').replace([UNKNOWN], " "));
                printed.bodies.extend(script.map(Body::Bytes));
                printed
            }
        })
    }

    /// Output that may hold anything from the input or from the files that are named.
    fn made_from(&self, operands: &[&[u8]], stdin: &Stream, how: Body) -> Stream {
        let is_there = |word: &&&[u8]| {
            self.path(word).is_file() || self.written.contains_key(&self.path(word)) || word.contains(&UNKNOWN)
        };
        let mut bodies: Vec<Body> = operands.iter().filter(is_there).flat_map(|file| self.file(file).bodies).collect();
        let is_unnamed = bodies.is_empty() && stdin.bodies.is_empty()
            || operands.iter().any(|word| self.path(word).is_dir() && !word.is_empty());
        bodies.extend(stdin.bodies.iter().cloned().chain([if is_unnamed { Body::Unknown } else { how }]));
        Stream { bodies, from: Vec::new() }
    }

    /// Nothing, unless it is a use of a filter that is followed, or that changes files in place.
    fn filtered(&mut self, filter: &Filter, stdin: &Stream) -> Parsed<Option<Stream>> {
        if !filter.is_in_place {
            return match filter.files {
                [] => self.through(filter, stdin),
                [file] => self.through(filter, &self.file(file)),
                _ => Ok(None),
            };
        }
        self.files_may_appear = true;
        for file in filter.files {
            let mut content = self.file(file);
            if !content.bodies.is_empty() {
                let guess = [Body::Bytes(filter.scripts.join(&b'\n')), Body::Reworked];
                let followed = self.through(filter, &content)?;
                content.bodies.extend(guess);
                self.write(self.path(file), followed.unwrap_or(content), false);
            }
        }
        Ok(Some(Stream::default()))
    }

    /// Where a shim will see the real thing, only what costs nothing is followed. A file from elsewhere is kept as a file, so that its own config is found.
    fn through(&mut self, filter: &Filter, input: &Stream) -> Parsed<Option<Stream>> {
        let is_exact = |body: &Body| match body {
            Body::Bytes(bytes) => bytes.len() as u64 <= LARGEST_FILTERED,
            Body::Path(path) => {
                path.starts_with(&self.scope.context.cwd)
                    && path.metadata().is_ok_and(|found| found.len() <= LARGEST_FILTERED)
            }
            _ => false,
        };
        if self.shims_follow && filter.program != b"jq" || input.bodies.is_empty() || !input.bodies.iter().all(is_exact)
        {
            return Ok(None);
        }
        let mut text = Vec::new();
        let is_read =
            input.bodies.iter().all(|body| body.reader().and_then(|mut reader| reader.read_to_end(&mut text)).is_ok());
        self.spend(text.len())?;
        Ok(Some(text)
            .filter(|text| is_read && !text.contains(&UNKNOWN))
            .and_then(|text| filter.applied_to(&text))
            .map(Stream::of))
    }

    /// The names that `ls` prints, with nothing about them.
    fn listing(&self, operands: &[&[u8]], options: &[u8]) -> Stream {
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
        let mut listing = Stream::of(names.iter().flat_map(|name| [name, &b"\n"[..]].concat()).collect::<Vec<u8>>());
        listing.bodies.extend(
            (names.len() >= MOST || self.files_may_appear || !self.written.is_empty()).then_some(Body::Unknown),
        );
        listing.bodies.extend(options.find_byteset(b"rt").map(|_| Body::Reworked));
        listing
    }
}

/// `tr -d`, and `sed -n` of a range of lines.
fn only_selects(name: &[u8], args: &[Vec<u8>]) -> bool {
    match (name, args) {
        (b"tr", [option, _]) => option == b"-d",
        (b"sed", [option, script, ..]) => {
            option == b"-n"
                && script.strip_suffix(b"p").is_some_and(|range| range.find_not_byteset(b"0123456789,$").is_none())
        }
        _ => false,
    }
}

fn is_plain_local_rsync(args: &[Vec<u8>]) -> bool {
    args.iter().all(|arg| match &arg[..] {
        b"--delete" | b"--progress" => true,
        [b'-', letters @ ..] => letters.find_not_byteset(b"arvzhqP").is_none(),
        path => !path.contains(&b':'),
    })
}

/// Every conversion prints its argument as it is, which is all that a scan needs.
fn printf(args: &[Vec<u8>]) -> Vec<u8> {
    let Some((format, mut args)) = args.split_first() else { return Vec::new() };
    let (format, mut printed) = (unescape(format), Vec::new());
    loop {
        let (mut rest, before) = (&format[..], args.len());
        while let Some((text, conversion)) = rest.split_once_str("%") {
            printed.extend(text);
            let end = conversion
                .iter()
                .position(|byte| byte.is_ascii_alphabetic() || *byte == b'%')
                .map_or(conversion.len(), |at| at + 1);
            match (conversion[..end].last(), args.split_first()) {
                (Some(b'%'), _) => printed.push(b'%'),
                (kind, Some((arg, others))) => {
                    printed.extend(if kind == Some(&b'b') { unescape(arg) } else { arg.clone() });
                    args = others;
                }
                (_, None) => {}
            }
            rest = &conversion[end..];
        }
        printed.extend(rest);
        if args.is_empty() || args.len() == before || printed.len() > 1 << 24 {
            return printed;
        }
    }
}

/// The escapes of `$'…'`, `echo -e` and `printf`. A NUL becomes a line break, since ours means "unknown".
pub fn unescape(mut text: &[u8]) -> Vec<u8> {
    let mut plain = Vec::new();
    while let Some((before, escape)) = text.split_once_str("\\") {
        plain.extend(before);
        let (skip, radix, most) = match escape.first() {
            Some(b'x') => (1, 16, 2),
            Some(b'u') => (1, 16, 4),
            Some(b'U') => (1, 16, 8),
            _ => (0, 8, 3),
        };
        let digits: Vec<u32> =
            escape[skip..].iter().take(most).map_while(|digit| char::from(*digit).to_digit(radix)).collect();
        let code = digits.iter().fold(0, |code, digit| code * radix + digit);
        text = match escape {
            _ if !digits.is_empty() => {
                let letter =
                    char::from_u32(code).filter(|_| most > 3 && code > 0).map(|letter| letter.to_string().into_bytes());
                plain.extend(letter.unwrap_or(vec![if code as u8 == 0 { b'\n' } else { code as u8 }]));
                &escape[skip + digits.len()..]
            }
            [letter, rest @ ..] if let Some(at) = b"abefnrtv\\'\"".find_byte(*letter) => {
                plain.push(b"\x07\x08\x1b\x0c\n\r\t\x0b\\'\""[at]);
                rest
            }
            _ => {
                plain.push(b'\\');
                escape
            }
        };
    }
    [&plain, text].concat()
}
