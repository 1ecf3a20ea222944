//! What everyday programs print and write, so that a later command's input is known.

use std::io::Read;
use std::path::Path;

use bstr::ByteSlice;

use super::filters::{Filter, all_that_it_prints_from};
use super::options::{COPY_VALUED, permuted, value};
use super::parse::Parsed;
use super::printing::{echo, printf};
use super::{Shell, Stream};
use crate::model::effect::UNKNOWN;
use crate::model::rules::programs::{DUMPERS, HARMLESS, READING, SCRIPTED, SELECTING};
use crate::model::settings::{CONFIG_NAME, LIST_NAME};
use crate::read::Body;
use crate::sys::bytes;

impl Shell {
    pub fn program(&mut self, argv: Vec<Vec<u8>>, stdin: &Stream) -> Parsed<Stream> {
        // Each word may be looked for on disk.
        self.spend(1024 * argv.len())?;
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
        Ok(match (name, &operands[..]) {
            (b"echo", _) => Stream::of(echo(args)),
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
            (b"cp" | b"mv" | b"ln" | b"install", [_, _, ..]) => {
                let (options, mut sources) = permuted(COPY_VALUED, args);
                let target =
                    value(&options, &["-t", "--target-directory"]).or_else(|| sources.pop()).unwrap_or_default();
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
            (b"realpath" | b"readlink", [path]) if name == b"realpath" || has_option(b'f') => {
                line(crate::sys::files::resolved(&self.path(path)).as_os_str().as_encoded_bytes())
            }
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
            (b"git", _) if let Some(printed) = self.git_answer(args, &operands) => printed,
            _ if let Some(printed) = self.search(name, args)? => printed,
            (b"tar", _) if let Some(printed) = self.tar(args) => printed,
            (b"zip", _) => self.zip(args),
            (b"rsync", _) if self.local_rsync(args).is_some() => Stream::default(),
            (b"dd", _) if let Some(target) = args.iter().find_map(|arg| arg.strip_prefix(b"of=")) => {
                let source = args.iter().find_map(|arg| arg.strip_prefix(b"if="));
                self.write(self.path(target), self.made_from(source.as_slice(), stdin, Body::Reworked), false);
                Stream::default()
            }
            (b"sort", _)
                if let Some(at) = args.iter().position(|arg| arg == b"-o").filter(|at| at + 1 < args.len()) =>
            {
                let sorted = self.effects_of(name, &[&args[..at], &args[at + 2..]].concat(), stdin)?;
                self.write(self.path(&args[at + 1]), sorted, false);
                Stream::default()
            }
            (b"sqlite3", [database, command])
                if let [b".backup" | b".clone" | b".save", copy] = command.fields().collect::<Vec<_>>()[..] =>
            {
                self.copy(database, copy.trim_with(|letter| letter == '\'' || letter == '"'), false);
                Stream::default()
            }
            _ if let Some(printed) = self.dump(name, args) => printed,
            (b"split", _) => {
                let (_, names) = permuted(&["-l", "-b", "-a", "-C"], args);
                let first = [names.get(1).copied().unwrap_or(b"x"), b"aa"].concat();
                self.write(self.path(&first), self.made_from(&operands, stdin, Body::Reworked), false);
                Stream::default()
            }
            (b"yes", _) => line(&args.join(&b' ')),
            (b"openssl", [b"rand", ..]) => line(b"1"),
            (b"which" | b"command", [program]) => {
                let found = which::which_in(bytes::os(program), self.scope.context.var("PATH"), &cwd);
                line(found.as_ref().map_or(program, |found| found.as_os_str().as_encoded_bytes()))
            }
            (b"ls", _)
                if args.iter().all(|arg| !arg.starts_with(b"-") || arg[1..].find_not_byteset(b"1Artd").is_none()) =>
            {
                if let [file] = operands[..] {
                    self.note_test(&[b"-e".into(), file.into()]);
                }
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
            _ if let Some(given) = all_that_it_prints_from(name, args) => {
                let reads_input =
                    !(name == b"jq" && (has_option(b'n') || args.iter().any(|arg| arg == b"--null-input")));
                let words = operands.iter().copied().chain(given.fields().take(100));
                let mut words: Vec<&[u8]> = words.filter(|word| !self.path(word).is_dir()).collect();
                words.sort_unstable();
                words.dedup();
                let stdin = if reads_input { stdin } else { &Stream::of(b"") };
                let mut printed = self.made_from(&words, stdin, Body::Reworked);
                printed.append(Stream::of([b"\n", &given[..]].concat()));
                printed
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
            _ if HARMLESS.has(name) => line(b"1"),
            _ if name.ends_with(b"grep") && has_option(b'c') => Stream { from: vec!["wc".into()], ..line(b"1") },
            _ if SELECTING.has(name) => self.made_from(&operands, stdin, Body::Reworked),
            _ => {
                let is_git_lookup = name == b"git"
                    && operands.first().is_some_and(|verb| {
                        matches!(*verb, b"status" | b"diff" | b"log" | b"show" | b"add" | b"commit" | b"push")
                    });
                self.has_committed |= name == b"git" && matches!(operands.first(), Some(&(b"add" | b"commit")));
                self.files_may_appear |= !READING.has(name) && !is_git_lookup;
                let mut printed = self.made_from(&operands, stdin, Body::Unknown);
                let script = SCRIPTED.has(name).then(|| args.join(&b' ').replace([UNKNOWN], " "));
                printed.bodies.extend(script.map(Body::Bytes));
                printed
            }
        })
    }

    /// Nothing, unless it dumps a database with its rows.
    fn dump(&mut self, name: &[u8], args: &[Vec<u8>]) -> Option<Stream> {
        let dumper = DUMPERS.iter().find(|dumper| dumper.names.iter().any(|listed| listed.as_bytes() == name))?;
        let (options, _) = permuted(&[dumper.output, &["-p", "-u", "-U", "-h", "-F"]].concat(), args);
        value(&options, dumper.unless).is_none().then_some(())?;
        let mut printed = Stream { bodies: vec![Body::Bytes(dumper.prints.into()), Body::Unknown], from: Vec::new() };
        if let Some(file) = value(&options, dumper.output) {
            self.write(self.path(file), std::mem::take(&mut printed), false);
        }
        Some(printed)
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
        // A script may read in a file.
        let scripts = filter.scripts.join(&b'\n');
        let named = scripts.fields().take(100).filter(|word| self.path(word).is_file());
        let mut brought_in: Vec<Body> = named.flat_map(|word| self.file(word).bodies).collect();
        brought_in.extend([Body::Bytes(scripts), Body::Reworked]);
        self.spend(filter.files.len() * super::weight(&brought_in)).ok()?;
        for file in &filter.files {
            let mut content = self.file(file);
            if !content.bodies.is_empty() {
                if !backup.is_empty() {
                    self.write(self.path(&[file, backup].concat()), content.clone(), false);
                }
                let followed = self.through(filter, &content);
                content.bodies.extend(brought_in.iter().cloned());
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
        let is_plain_path = filter.program == b"jq" && !filter.scripts.concat().iter().any(u8::is_ascii_digit);
        if input.bodies.is_empty() || self.has_stand_in && !is_plain_path {
            return None;
        }
        self.bytes_to_filter =
            self.bytes_to_filter.checked_sub(input.bodies.iter().map(size_of).sum::<Option<u64>>()?)?;
        let mut text = Vec::new();
        input.bodies.iter().try_for_each(|body| body.reader()?.read_to_end(&mut text).map(drop)).ok()?;
        self.spend(16 * text.len()).ok()?;
        filter.applied_to(Some(&text).filter(|text| !text.contains(&UNKNOWN))?).map(Stream::of)
    }
}
