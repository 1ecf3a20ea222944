//! Tells generated secrets from words, identifiers and stand-ins.

use bstr::ByteSlice;

use crate::model::rules::secrets;

/// Whether a value with nothing else in its favour was made by a random generator.
pub fn looks_random(value: &[u8]) -> bool {
    let score = score(value);
    value.len() >= 8 && score >= 45 && score >= 2 * value.len().min(64) as i32
}

/// For a value of just the right length under a vendor's name.
pub fn leans_random(value: &[u8]) -> bool {
    score(value) >= 10
}

/// The weakest test, for a value whose shape already says much.
pub fn could_be_random(value: &[u8]) -> bool {
    2 * score(value) >= -3 * value.len().min(64) as i32
}

pub fn mixes_case(value: &[u8]) -> bool {
    value.iter().any(u8::is_ascii_uppercase) && value.iter().any(u8::is_ascii_lowercase)
}

pub fn is_placeholder(value: &[u8]) -> bool {
    let head = value[..value.len().min(200)].to_ascii_lowercase();
    let mut seen = [false; 256];
    for byte in &head {
        seen[usize::from(*byte)] = true;
    }
    let distinct = seen.iter().filter(|is_seen| **is_seen).count();
    let has_its_letters = |word: &&str| word.bytes().all(|byte| seen[usize::from(byte)]);
    let repeats_itself = (1..=head.len() / 2).take(16).any(|period| head[period..] == head[..head.len() - period]);
    distinct < (head.len() / 3).min(6)
        || repeats_itself
        || secrets::PLACEHOLDERS.iter().filter(has_its_letters).any(|word| head.contains_str(word))
}

/// A variable, a template or a format string where the value will go.
pub fn is_reference(value: &[u8]) -> bool {
    let is_name = |name: &[u8]| name.iter().all(|byte| byte.is_ascii_alphanumeric() || *byte == b'_');
    let opens_and_closes = |open: &str, close: u8| value.find(open).is_some_and(|at| value[at..].contains(&close));
    match value {
        [b'$', name @ ..] if is_name(name) => !(mixes_case(name) && looks_random(name)),
        [b'$', b'{' | b'(', ..] | [b'{', b'{', ..] | [b'<' | b'[' | b'{' | b'%', .., b'>' | b']' | b'}' | b'%'] => true,
        [b'%', b's' | b'v'] | [b'%', b'(', ..] => true,
        _ => opens_and_closes("${", b'}') || opens_and_closes("#{", b'}') || opens_and_closes("{{", b'}'),
    }
}

/// Any password at all, other than a stand-in.
pub fn is_own_password(value: &[u8]) -> bool {
    if value.len() < 4 || is_reference(value) || is_placeholder(value) {
        return false;
    }
    // A long generated value may spell "test" by chance.
    if value.len() >= 16 && looks_random(value) {
        return true;
    }
    let lower = value.to_ascii_lowercase();
    let letters: Vec<u8> = lower.iter().copied().filter(u8::is_ascii_alphabetic).collect();
    let names_itself =
        ["pass", "p@ss", "pa55", "secret", "s3cr", "token", "test"].iter().any(|word| lower.contains_str(word));
    !names_itself && !secrets::STOCK_PASSWORDS.has(letters)
}

/// A password that a person chose to be hard to guess, or a generated one.
pub fn is_strong_password(value: &[u8]) -> bool {
    let mixed = value.iter().any(u8::is_ascii_digit) && value.iter().any(u8::is_ascii_alphabetic);
    value.len() >= 8 && (mixed || looks_random(value)) && is_own_password(value) && !is_disguised_stand_in(value)
}

/// A stand-in that is spelled so as to look strong. A generated value may have a few letters that spell a filler.
pub fn is_disguised_stand_in(value: &[u8]) -> bool {
    let letters = value.iter().filter(|byte| byte.is_ascii_alphabetic()).count();
    value.len() <= 40 && letters >= 6 && 2 * letters >= value.len() && is_made_of_fillers(value)
}

/// As in `MyStr0ngP@ssw0rd!` and `admin123`.
pub fn is_made_of_fillers(value: &[u8]) -> bool {
    let lower = value.to_ascii_lowercase();
    let Some(last_letter) = lower.iter().rposition(u8::is_ascii_alphabetic) else {
        return b"1234567890".starts_with(value);
    };
    let as_letter = |byte: &u8| match byte {
        b'0' => b'o',
        b'1' => b'i',
        b'3' => b'e',
        b'4' | b'@' => b'a',
        b'5' | b'$' => b's',
        other => *other,
    };
    let letters: Vec<u8> = lower.iter().copied().filter(u8::is_ascii_alphabetic).collect();
    let spelled =
        |end: usize| lower.iter().take(end).map(as_letter).filter(u8::is_ascii_alphabetic).collect::<Vec<_>>();
    // The digit after the last letter may end the word, as in "s3cur3", or begin a number.
    [letters, spelled(last_letter + 1), spelled(last_letter + 2)].iter().any(|reading| splits_into_fillers(reading))
}

fn splits_into_fillers(letters: &[u8]) -> bool {
    const LONGEST_FILLER: usize = 12;
    let mut ends_a_word = vec![true];
    for end in 1..=letters.len() {
        let mut starts = end.saturating_sub(LONGEST_FILLER)..end;
        ends_a_word.push(starts.any(|start| ends_a_word[start] && secrets::FILLERS.has(&letters[start..end])));
    }
    ends_a_word[letters.len()]
}

/// In tenths, roughly the log of how much likelier a generator is to write `value` than a programmer.
fn score(value: &[u8]) -> i32 {
    value[..value.len().min(64)].windows(2).map(|pair| pair_score(pair[0], pair[1])).sum()
}

fn pair_score(first: u8, second: u8) -> i32 {
    let is_joiner = |byte: u8| b"_-./: ".contains(&byte);
    match (first, second) {
        (b'a'..=b'z', b'A'..=b'Z') => 8,
        (b'a'..=b'z' | b'A'..=b'Z', b'a'..=b'z' | b'A'..=b'Z') => {
            let followers = secrets::FOLLOWERS[usize::from(first.to_ascii_lowercase() - b'a')];
            if followers.as_bytes().contains(&second.to_ascii_lowercase()) { -6 } else { 21 }
        }
        (b'0'..=b'9', b'0'..=b'9') => 1,
        (b'0'..=b'9', b'a'..=b'z' | b'A'..=b'Z') => 16,
        (b'a'..=b'z' | b'A'..=b'Z', b'0'..=b'9') => 10,
        _ if is_joiner(first) || is_joiner(second) => -4,
        _ if !first.is_ascii() || !second.is_ascii() => -10,
        _ => 6,
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::scan::tests::generated;

    #[test]
    fn a_generated_value_looks_random_and_an_identifier_does_not() {
        assert!(looks_random(generated(24).as_bytes()));
        assert!(!looks_random(b"AbstractSingletonProxyFactory2"));
    }

    #[test]
    fn stand_ins_references_and_stock_passwords_are_nobodys_own() {
        for value in ["abcabcabcabc", "your-key", "${DB_KEY}", "<fill in>", "admin123", "MyTest2031"] {
            assert!(!is_own_password(value.as_bytes()), "{value}");
        }
        assert!(is_own_password(b"winter") && !is_strong_password(b"winter"));
        assert!(is_strong_password(b"winter2031"));
    }

    #[test]
    fn a_generated_value_whose_few_letters_spell_a_filler_is_no_stand_in() {
        assert!(is_disguised_stand_in(b"Sup3rS3cur3!"));
        assert!(!is_disguised_stand_in(b"72a9db8861a2"));
    }
}
