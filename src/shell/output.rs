//! What everyday programs print and write, so that a later command's input is known.

use std::io::Read;
use std::path::Path;

use bstr::ByteSlice;

use super::filters::Filter;
use super::parse::Parsed;
use super::{Shell, Stream};
use crate::bytes;
use crate::config::{CONFIG_NAME, LIST_NAME};
use crate::effect::UNKNOWN;
use crate::read::Body;
use crate::rules::programs::{HARMLESS, READING, SCRIPTED, SELECTING};

impl Shell {
    pub fn program(&mut self, argv: Vec<Vec<u8>>, stdin: &Stream) -> Parsed<Stream> {
        if let Some(printed) = self.wrapped(&argv, stdin)? {
            return Ok(printed);
        }
        self.record(argv.clone(), stdin, Vec::new());
        let name = argv[0].rsplit_str("/").next().unwrap_or_default();
        let printed = self.effects_of(name, &argv[1..], stdin)?;
        // What a download pipes on is still that download, however it is filtered on the way.
        Ok(Stream { from: [&stdin.from[..], &printed.from, &[name.to_str_lossy().into()]].concat(), ..printed })
    }

    fn effects_of(&mut self, name: &[u8], args: &[Vec<u8>], stdin: &Stream) -> Parsed<Stream> {
        let operands: Vec<&[u8]> =
            args.iter().map(|arg| &arg[..]).filter(|arg| !arg.starts_with(b"-") || *arg == b"-").collect();
        let has_option = |letter: u8| {
            args.iter().any(|arg| matches!(&arg[..], [b'-', first, ..] if *first != b'-') && arg.contains(&letter))
        };
        let line = |text: &[u8]| Stream::of([text, b"\n"].concat());
        let cwd = self.scope.context.cwd.clone();
        self.is_uncertain |= name == b"grep" && has_option(b'q');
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
                        b"rm" if path.is_dir() => self.remove_folder(&path, has_option(b'r')),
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
            (b"git", [b"branch"] | [b"rev-parse" | b"symbolic-ref", b"HEAD"])
                if args.iter().any(|arg| {
                    matches!(&arg[..], b"--show-current" | b"--abbrev-ref")
                        || arg == b"--short" && operands[0] != b"rev-parse"
                }) =>
            {
                // After a step that may have switched branches, only this word is sure to name the right one.
                let now =
                    Some(&cwd).filter(|_| !self.files_may_appear).and_then(|cwd| crate::git::branches_at(cwd)?.current);
                line(now.as_deref().unwrap_or(b"HEAD"))
            }
            (b"git", [b"rev-parse" | b"describe" | b"symbolic-ref", ..]) => line(b"HEAD"),
            (b"git", [b"branch", patterns @ ..])
                if (args.len() == 1 || args[1] == b"--list" && args.len() == 2 + patterns.len())
                    && let Some(printed) = self.branch_list(patterns) =>
            {
                printed
            }
            // It finds some of the files that it is given.
            (b"grep", [_, files @ ..]) if has_option(b'l') && !files.is_empty() => {
                let found =
                    files.iter().map(|file| [*file, if self.path(file).is_dir() { b"/\0" } else { &b""[..] }].concat());
                Stream {
                    bodies: vec![Body::Bytes(found.collect::<Vec<_>>().join(&b'\n')), Body::Reworked],
                    from: vec!["find".into()],
                }
            }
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
                && let Some(printed) = self.filtered(&filter, stdin) =>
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
    fn filtered(&mut self, filter: &Filter, stdin: &Stream) -> Option<Stream> {
        let Some(backup) = filter.in_place else {
            return match filter.files[..] {
                [] => self.through(filter, stdin),
                [file] => self.through(filter, &self.file(file)),
                _ => None,
            };
        };
        self.files_may_appear = true;
        for file in &filter.files {
            let mut content = self.file(file);
            if !content.bodies.is_empty() {
                if !backup.is_empty() {
                    self.write(self.path(&[file, backup].concat()), content.clone(), false);
                }
                let followed = self.through(filter, &content);
                content.bodies.extend([Body::Bytes(filter.scripts.join(&b'\n')), Body::Reworked]);
                self.write(self.path(file), followed.unwrap_or(content), false);
            }
        }
        Some(Stream::default())
    }

    fn through(&mut self, filter: &Filter, input: &Stream) -> Option<Stream> {
        // A file under another config is kept as a file, so that the config is found.
        let has_config = |folder: &Path| [CONFIG_NAME, LIST_NAME].iter().any(|name| folder.join(name).exists());
        let size_of = |body: &Body| match body {
            Body::Bytes(bytes) => Some(bytes.len() as u64).filter(|length| *length < 1 << 16).map(|_| 0),
            Body::Path(path) if self.bytes_to_filter > 0 => {
                let mut others = path.ancestors().take_while(|folder| !self.start.starts_with(folder));
                path.metadata().ok().filter(|_| !others.any(has_config)).map(|found| found.len())
            }
            _ => None,
        };
        if input.bodies.is_empty() || self.is_uncertain && filter.program != b"jq" {
            return None;
        }
        self.bytes_to_filter =
            self.bytes_to_filter.checked_sub(input.bodies.iter().map(size_of).sum::<Option<u64>>()?)?;
        let mut text = Vec::new();
        input.bodies.iter().try_for_each(|body| body.reader()?.read_to_end(&mut text).map(drop)).ok()?;
        self.spend(16 * text.len()).ok()?;
        filter.applied_to(Some(&text).filter(|text| !text.contains(&UNKNOWN))?).map(Stream::of)
    }

    fn branch_list(&self, patterns: &[&[u8]]) -> Option<Stream> {
        let branches = crate::git::branches_at(&self.scope.context.cwd)?;
        let fits = |name: &[u8], glob: &[u8]| {
            glob::Pattern::new(&glob.to_str_lossy()).is_ok_and(|glob| glob.matches(&name.to_str_lossy()))
        };
        let listed =
            branches.all.iter().filter(|name| patterns.is_empty() || patterns.iter().any(|glob| fits(name, glob)));
        let mark = |name| if !self.files_may_appear && branches.current.as_ref() == Some(name) { b"* " } else { b"  " };
        Some(Stream::of(listed.flat_map(|name| [&mark(name)[..], name, b"\n"].concat()).collect::<Vec<u8>>()))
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
