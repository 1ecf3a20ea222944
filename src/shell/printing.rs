//! What `echo` and `printf` make of their arguments.

use bstr::ByteSlice;

pub fn echo(args: &[Vec<u8>]) -> Vec<u8> {
    let is_option = |arg: &&Vec<u8>| matches!(&arg[..], [b'-', letters @ ..] if !letters.is_empty() && letters.find_not_byteset(b"neE").is_none());
    let (options, words) = args.split_at(args.iter().take_while(is_option).count());
    let (options, text) = (options.concat(), words.join(&b' '));
    let mut printed = if options.contains(&b'e') { unescape(&text) } else { text };
    printed.extend((!options.contains(&b'n')).then_some(b'\n'));
    printed
}

/// Every conversion prints its argument as it is, which is all that a scan needs.
pub fn printf(args: &[Vec<u8>]) -> Vec<u8> {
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
