//! What everyday programs print and write, so that a later command's input is known.

use std::path::{Path, PathBuf};

use bstr::ByteSlice;

use super::parse::Parsed;
use super::{Shell, Stream};
use crate::bytes;
use crate::effect::UNKNOWN;
use crate::read::{Body, paths_below};
use crate::rules::programs::{HARMLESS, READING, SELECTING};

/// A copied folder with more entries than this is not followed file by file.
const MOST_COPIED: usize = 3000;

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
            (b"tar", _)
                if args
                    .first()
                    .is_some_and(|mode| mode == b"--create" || !mode.starts_with(b"--") && mode.contains(&b'c')) =>
            {
                self.pack(args, args[0].contains(&b'f') || has_option(b'f'))
            }
            (b"zip", _) => self.pack(args, true),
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
            _ if SELECTING.has(name) => self.made_from(&operands, stdin, Body::Reworked),
            _ => {
                let is_git_lookup = name == b"git"
                    && operands.first().is_some_and(|verb| {
                        matches!(*verb, b"status" | b"diff" | b"log" | b"show" | b"add" | b"commit" | b"push")
                    });
                self.files_may_appear |= !READING.has(name) && !is_git_lookup;
                self.made_from(&operands, stdin, Body::Unknown)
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

    fn copy(&mut self, source: &[u8], target: &[u8], moves: bool) {
        let (from, to) = (self.path(source), self.path(target));
        let is_folder = to.is_dir() || target.ends_with(b"/") || self.written.contains_key(&to.join("…"));
        let to = if is_folder && !source.ends_with(b"/.") { to.join(from.file_name().unwrap_or_default()) } else { to };
        for file in self.files_below(&from) {
            let below = file.strip_prefix(&from).unwrap_or(Path::new(""));
            self.write(
                to.components().chain(below.components()).collect(),
                self.file(file.as_os_str().as_encoded_bytes()),
                false,
            );
            if moves {
                self.write(file, Stream::default(), false);
            }
        }
    }

    /// tar and zip. The archive is the first operand, if `names_archive`.
    fn pack(&mut self, args: &[Vec<u8>], names_archive: bool) -> Stream {
        let has_mode_word = args.first().is_some_and(|mode| {
            !mode.contains(&b'.') && mode.len() < 6 && mode.contains(&b'c') && !mode.starts_with(b"-")
        });
        let mut operands =
            args.iter().skip(usize::from(has_mode_word)).filter(|arg| !arg.starts_with(b"-") || *arg == b"-");
        let archive = names_archive.then(|| operands.next()).flatten().filter(|archive| *archive != b"-");
        // Options that choose among the files, or move elsewhere first, are not followed.
        let is_plain = !args.iter().any(|arg| {
            arg.starts_with(b"--") && arg != b"--create"
                || [&b"-C"[..], b"-T", b"-X", b"-x", b"-i", b"-@"].contains(&&arg[..])
        });
        let mut content =
            Stream { bodies: vec![if is_plain { Body::Reworked } else { Body::Unknown }], from: Vec::new() };
        let roots: Vec<PathBuf> = operands.map(|operand| self.path(operand)).collect();
        for file in roots.iter().flat_map(|root| self.files_below(root)).collect::<Vec<_>>() {
            content.bodies.extend(self.file(file.as_os_str().as_encoded_bytes()).bodies);
        }
        match archive {
            Some(archive) => self.write(self.path(archive), std::mem::take(&mut content), false),
            None => return content,
        }
        content
    }

    /// If there are too many, the last is unknown.
    fn files_below(&mut self, root: &Path) -> Vec<PathBuf> {
        // A single file is always followed, and may be both written and on disk.
        let most = self.files_to_follow.clamp(3, MOST_COPIED);
        let on_disk = walkdir::WalkDir::new(root).into_iter().flatten().map(walkdir::DirEntry::into_path);
        let mut files: Vec<_> = paths_below(&self.written, root).cloned().chain(on_disk).take(most).collect();
        let has_more = files.len() == most;
        self.files_to_follow = self.files_to_follow.saturating_sub(files.len());
        files.retain(|path| self.written.contains_key(path) || path.is_file());
        files.extend(has_more.then(|| root.join("\0")));
        files.extend((files.is_empty() && !root.is_dir()).then(|| root.into()));
        files
    }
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
