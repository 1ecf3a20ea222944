//! Programs that run another command: `env`, `sudo`, `timeout`, `xargs`, `bash -c` and the like.

use bstr::ByteSlice;

use super::branches::turns;
use super::options::{Options, split_options, value};
use super::parse::Parsed;
use super::{Shell, Stream};
use crate::model::effect::UNKNOWN;
use crate::model::rules::programs::{WRAPPERS, Wrapper};
use crate::read::Body;

/// What `sudo`, `env -i` and a login shell's profile leave of PATH.
const SYSTEM_PATH: &str = "/usr/local/bin:/usr/bin:/bin";

impl Shell {
    /// What `argv` prints, if it is a wrapper with a command inside.
    pub fn wrapped(&mut self, argv: &[Vec<u8>], stdin: &Stream) -> Parsed<Option<Stream>> {
        let (name, args) = (argv[0].rsplit_str("/").next().unwrap_or_default(), &argv[1..]);
        let script = self.written.get(&self.path(&argv[0])).filter(|_| argv[0].contains(&b'/'));
        let is_shell = |first_line: &[u8]| !first_line.starts_with(b"#!") || first_line.ends_with(b"sh");
        if let Some([Body::Bytes(text)]) = script.map(Vec::as_slice)
            && text.lines().next().is_some_and(is_shell)
        {
            return self.shell(&[&[b"sh".to_vec()], argv].concat(), stdin).map(Some);
        }
        match (name, args) {
            (b"bash" | b"sh" | b"zsh" | b"dash" | b"ksh" | b"ash" | b"su", _) => self.shell(argv, stdin).map(Some),
            (b"find", _) => self.find(argv).map(Some),
            _ => match WRAPPERS.iter().find_map(|wrapper| Some((wrapper, words_for(wrapper, name, args)?))) {
                Some((wrapper, args)) => {
                    let (options, mut rest) = split_options(wrapper.valued, args);
                    // The user's own rules may name it.
                    self.record(argv.to_vec(), &Stream::default(), Vec::new());
                    if let Some(script) = value(&options, wrapper.script) {
                        return self.subshell(|shell| shell.evaluate(script, stdin)).map(Some);
                    }
                    let mut operands = wrapper.operands;
                    if let Some(at) =
                        args.iter().position(|word| wrapper.after.iter().any(|mark| mark.as_bytes() == word))
                    {
                        (rest, operands) = (&args[at + 1..], 0);
                    }
                    let only_looks =
                        name == b"command" && options.iter().any(|(option, _)| option.eq_ignore_ascii_case(b"-v"));
                    let has_command = rest.len() > operands || name == b"env" && value(&options, &["-S"]).is_some();
                    (has_command && !only_looks)
                        .then(|| self.subshell(|shell| shell.inside(name, wrapper, &options, &rest[operands..], stdin)))
                        .transpose()
                }
                None => Ok(None),
            },
        }
    }

    fn inside(
        &mut self,
        name: &[u8],
        wrapper: &Wrapper,
        options: &Options,
        mut rest: &[Vec<u8>],
        stdin: &Stream,
    ) -> Parsed<Stream> {
        self.scope.functions.clear();
        if name == b"env" {
            if value(options, &["-i", "-", "--ignore-environment"]).is_some() {
                self.scope.context.env = Default::default();
            }
            for (_, variable) in options.iter().filter(|(option, _)| option == b"-u" || option == b"--unset") {
                self.scope.context.unset(crate::sys::bytes::os(variable));
            }
        }
        if wrapper.resets_path
            || self.scope.context.var("PATH").is_none()
            || name == b"command" && value(options, &["-p"]).is_some()
        {
            self.scope.context.set("PATH", SYSTEM_PATH);
            self.scope.login_shell = None;
        }
        if let Some(folder) = value(options, &["--chdir", "--directory", if name == b"env" { "-C" } else { "-D" }]) {
            self.scope.context.cwd = self.path(folder);
        }
        while let Some((variable, value)) = rest
            .first()
            .and_then(|word| word.split_once_str("="))
            .filter(|(variable, _)| super::words::name_length(variable) == variable.len())
        {
            self.scope.context.set(crate::sys::bytes::os(variable), crate::sys::bytes::os(value));
            rest = &rest[1..];
        }
        match (name, rest) {
            (b"xargs", _) => self.xargs(options, rest, stdin),
            (b"parallel", _) => self.parallel(rest, stdin),
            (b"watch", _) => self.evaluate(&rest.join(&b' '), stdin),
            (b"flock", [option, script]) if option == b"-c" => self.evaluate(script, stdin),
            (b"env", _) if let Some(words) = value(options, &["-S"]) => {
                let words =
                    shell_words::split(&words.to_str_lossy()).unwrap_or_default().into_iter().map(String::into_bytes);
                self.invoke([b"env".to_vec()].into_iter().chain(words).chain(rest.iter().cloned()).collect(), stdin)
            }
            (b"env", []) => self.invoke(vec![b"printenv".into()], stdin),
            _ => self.invoke(rest.to_vec(), stdin),
        }
    }

    /// `-c TEXT`, a script on standard input, or one that this same command has written.
    fn shell(&mut self, argv: &[Vec<u8>], stdin: &Stream) -> Parsed<Stream> {
        let (options, mut rest) = split_options(&["-o", "+o", "-O", "--rcfile", "--init-file"], &argv[1..]);
        let is_su = argv[0].ends_with(b"su");
        if is_su && let Some(at) = rest.iter().position(|word| word == b"-c") {
            rest = &rest[at + 1..];
        }
        let has = |names| value(&options, names).is_some();
        let (script, positional, input) = match rest {
            [text, arguments @ ..] if has(&["-c"]) || is_su => {
                (Stream::of(text.clone()), arguments.to_vec(), stdin.clone())
            }
            [file, ..] if !has(&["-s", "-"]) => (
                if self.written.contains_key(&self.path(file)) { self.file(file) } else { Stream::unknown() },
                rest.to_vec(),
                stdin.clone(),
            ),
            _ => (stdin.clone(), [&argv[..1], rest].concat(), Stream::default()),
        };
        self.record(argv.to_vec(), stdin, Vec::new());
        if has(&["-n"]) {
            return Ok(Stream::default());
        }
        self.files_may_appear |= script.bodies.iter().any(|body| !matches!(body, Body::Bytes(_)));
        let text = script
            .bodies
            .iter()
            .find_map(|body| if let Body::Bytes(text) = body { Some(&text[..]) } else { None })
            .unwrap_or(&[UNKNOWN]);
        let resets_path = has(&["-l", "--login"]) || is_su;
        self.subshell(|shell| {
            (shell.scope.variables, shell.scope.choices, shell.scope.functions) = Default::default();
            shell.scope.positional = if positional.is_empty() { vec![argv[0].clone()] } else { positional };
            if resets_path {
                shell.scope.context.set("PATH", SYSTEM_PATH);
                let name = argv[0].rsplit_str("/").next().unwrap_or_default();
                shell.scope.login_shell = if is_su { None } else { Some(name.to_str_lossy().into()) };
            }
            shell.evaluate(text, &input)
        })
    }

    fn xargs(&mut self, options: &Options, command: &[Vec<u8>], stdin: &Stream) -> Parsed<Stream> {
        let text = self.text(&value(options, &["-a", "--arg-file"]).map_or(stdin.clone(), |file| self.file(file)))?;
        let blank =
            value(options, &["-I", "--replace", "-i"]).map(|blank| if blank.is_empty() { b"{}" } else { blank });
        let by_line = blank.is_some()
            || value(options, &["-0", "--null", "-d", "--delimiter"]).is_some()
            || stdin.from.iter().any(|program| program == "find");
        let items: Vec<Vec<u8>> = if by_line {
            text.lines().map(<[u8]>::to_vec).collect()
        } else {
            text.fields().map(<[u8]>::to_vec).collect()
        };
        self.for_each(command, blank, items, &Stream { bodies: Vec::new(), from: stdin.from.clone() })
    }

    fn parallel(&mut self, words: &[Vec<u8>], stdin: &Stream) -> Parsed<Stream> {
        let mut lists = words.split(|word| word == b":::");
        let mut script = lists.next().unwrap_or_default().join(&b' ');
        let mut items: Vec<Vec<u8>> = lists.flatten().cloned().collect();
        if items.is_empty() {
            items = self.text(stdin)?.lines().map(<[u8]>::to_vec).collect();
        }
        script =
            if script.contains_str("{}") { script.replace("{}", "\"$1\"") } else { [&script[..], b" \"$1\""].concat() };
        let command = [b"sh".to_vec(), b"-c".into(), script, b"sh".into(), b"{}".into()];
        self.for_each(&command, Some(b"{}"), items, &Stream { bodies: Vec::new(), from: stdin.from.clone() })
    }

    /// Runs `command` once for each item in place of `blank`, or once with all of them after it.
    pub fn for_each(
        &mut self,
        command: &[Vec<u8>],
        blank: Option<&[u8]>,
        items: Vec<Vec<u8>>,
        stdin: &Stream,
    ) -> Parsed<Stream> {
        let Some(blank) = blank else { return self.invoke([command, &items].concat(), stdin) };
        turns(items).iter().try_fold(Stream::default(), |mut printed, item| {
            self.spend(command.iter().map(|word| word.len() * (item.len() + 1)).sum())?;
            printed.append(self.invoke(command.iter().map(|word| word.replace(blank, item)).collect(), stdin)?);
            Ok(printed)
        })
    }
}

/// The words that follow the wrapper's name and verb, if this call is one of that wrapper.
fn words_for<'a>(wrapper: &Wrapper, name: &[u8], args: &'a [Vec<u8>]) -> Option<&'a [Vec<u8>]> {
    let is_among = |list: &[&str], word: &[u8]| list.iter().any(|listed| listed.as_bytes() == word);
    let args = Some(args).filter(|_| is_among(wrapper.names, name))?;
    if wrapper.verbs.is_empty() {
        return Some(args);
    }
    let (verb, rest) = split_options(wrapper.valued, args).1.split_first()?;
    is_among(wrapper.verbs, verb).then_some(rest)
}
