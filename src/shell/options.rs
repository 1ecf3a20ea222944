//! Reads the options of everyday programs loosely. The guarded tools have exact tables in `shims/` instead.

use bstr::ByteSlice;

/// Options by name, each with its value if it has one.
pub type Options<'a> = Vec<(Vec<u8>, &'a [u8])>;

/// The options that `args` begins with, and the words after them.
pub fn split_options<'a>(valued: &[&str], mut args: &'a [Vec<u8>]) -> (Options<'a>, &'a [Vec<u8>]) {
    let (mut options, takes_value) =
        (Options::new(), |option: &[u8]| valued.iter().any(|listed| listed.as_bytes() == option));
    while let [word, rest @ ..] = args
        && (word.starts_with(b"-") || word == b"+o")
    {
        args = rest;
        let mut push = |option: Vec<u8>, attached: Option<&'a [u8]>| {
            let value = attached
                .or_else(|| takes_value(&option).then(|| args.split_off_first().map(|next| &next[..])).flatten());
            options.push((option, value.unwrap_or_default()));
        };
        match &word[..] {
            b"--" => break,
            [b'-', b'-', ..] | b"-" => match word.split_once_str("=") {
                Some((option, value)) => push(option.into(), Some(value)),
                None => push(word.clone(), None),
            },
            [mark, letters @ ..] => {
                let valued_at = letters.iter().position(|letter| takes_value(&[*mark, *letter]));
                for (at, letter) in letters.iter().enumerate().take(valued_at.map_or(usize::MAX, |at| at + 1)) {
                    push(
                        vec![*mark, *letter],
                        Some(&letters[at + 1..]).filter(|rest| valued_at == Some(at) && !rest.is_empty()),
                    );
                }
            }
            [] => {}
        }
    }
    (options, args)
}

pub fn value<'a>(options: &Options<'a>, names: &[&str]) -> Option<&'a [u8]> {
    options.iter().rfind(|(option, _)| names.iter().any(|name| name.as_bytes() == option)).map(|(_, value)| *value)
}

/// The options and the operands of a program that takes options anywhere before a `--`.
pub fn permuted<'a>(valued: &[&str], args: &'a [Vec<u8>]) -> (Options<'a>, Vec<&'a [u8]>) {
    let (mut rest, last) = args.split_at(args.iter().position(|arg| arg == b"--").unwrap_or(args.len()));
    let (mut options, mut operands) = (Options::new(), Vec::new());
    while !rest.is_empty() {
        let (more, after) = split_options(valued, rest);
        options.extend(more);
        operands.extend(after.first());
        rest = after.get(1..).unwrap_or_default();
    }
    (options, operands.into_iter().chain(last.iter().skip(1)).map(Vec::as_slice).collect())
}

pub const COPY_VALUED: &[&str] = &["-t", "--target-directory", "-m", "--mode", "-o", "--owner", "-g", "--group"];
pub const TAR_VALUED: &[&str] =
    &["-f", "--file", "-C", "--directory", "--exclude", "-T", "-X", "-I", "--owner", "--group", "--strip-components"];

/// In tar's old form, the first word is letters without a dash, whose values follow in their order.
pub fn with_tar_dashes(args: &[Vec<u8>]) -> Vec<Vec<u8>> {
    let Some((letters, mut rest)) = args.split_first().filter(|(first, _)| !first.starts_with(b"-")) else {
        return args.to_vec();
    };
    let mut words = Vec::new();
    for option in letters.iter().map(|letter| vec![b'-', *letter]) {
        let has_value = TAR_VALUED.iter().any(|valued| valued.as_bytes() == option);
        words.push(option);
        words.extend(has_value.then(|| rest.split_off_first().cloned()).flatten());
    }
    [&words, rest].concat()
}
