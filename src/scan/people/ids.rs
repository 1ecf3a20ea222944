//! The formats and checksums of national ids and account numbers. Digits come as ASCII, without separators.

use crate::model::rules::people;

fn value(digit: u8) -> u32 {
    u32::from(digit - b'0')
}

/// The remainder of a number in which a letter stands for 10 to 35.
fn remainder<'a>(code: impl IntoIterator<Item = &'a u8>, divisor: u32) -> u32 {
    let places = code.into_iter().filter_map(|byte| char::from(*byte).to_digit(36));
    places.fold(0, |rest, place| (rest * if place < 10 { 10 } else { 100 } + place) % divisor)
}

/// In `pattern`, `9` is a digit and `A` a capital.
fn fits(code: &[u8], pattern: &str) -> bool {
    let fits_place =
        |(byte, place): (&u8, u8)| if place == b'9' { byte.is_ascii_digit() } else { byte.is_ascii_uppercase() };
    code.len() == pattern.len() && code.iter().zip(pattern.bytes()).all(fits_place)
}

pub fn is_card(digits: &[u8]) -> bool {
    let is_issued = matches!(
        (digits, digits.len()),
        ([b'4', ..], 13 | 16 | 19) | ([b'3', ..], 14..=16) | ([b'2' | b'5' | b'6', ..], 16)
    );
    let luhn = |(place, digit): (usize, &u8)| {
        let weighted = value(*digit) << (place % 2);
        weighted / 10 + weighted % 10
    };
    is_issued && digits.iter().rev().enumerate().map(luhn).sum::<u32>().is_multiple_of(10)
}

pub fn is_test_card(digits: &[u8]) -> bool {
    let repeats = digits.windows(3).filter(|three| three[0] == three[2]).count();
    repeats * 2 > digits.len() || people::TEST_CARDS.has(digits)
}

pub fn is_iban(code: &[u8]) -> bool {
    (15..=34).contains(&code.len())
        && fits(&code[..4], "AA99")
        && remainder(code[4..].iter().chain(&code[..4]), 97) == 1
}

/// The United States' social security number.
pub fn is_ssn(digits: &[u8]) -> bool {
    let (area, group, serial) = (&digits[..3], &digits[3..5], &digits[5..]);
    area != b"000" && area != b"666" && area[0] != b'9' && group != b"00" && serial != b"0000"
}

/// An id that is digits alone, and whose checksum holds.
pub fn is_numeric_id(digits: &[u8]) -> bool {
    match digits.len() {
        9 => is_bsn(digits),
        11 => is_cpf(digits) || is_steuer_id(digits),
        12 => is_aadhaar(digits) || is_my_number(digits),
        15 => is_nir(digits),
        18 => is_resident_id(digits),
        _ => false,
    }
}

/// An id that has letters in it.
pub fn is_lettered_id(code: &[u8]) -> bool {
    let is_nino = fits(code, "AA999999A") && b"ABCDT".contains(&code[8]);
    let is_indian_pan = fits(code, "AAAAA9999A") && code[3] == b'P';
    let is_german_pension_number = fits(code, "99999999A999");
    is_nino
        || is_indian_pan
        || is_german_pension_number
        || is_dni(code)
        || is_codice_fiscale(code)
        || is_resident_id(code)
}

/// The Netherlands.
fn is_bsn(digits: &[u8]) -> bool {
    let sum: u32 = digits[..8].iter().zip((2..=9).rev()).map(|(digit, weight)| value(*digit) * weight).sum();
    sum % 11 == value(digits[8])
}

/// Brazil.
pub fn is_cpf(digits: &[u8]) -> bool {
    let holds_at = |place: usize| {
        let sum: u32 = digits[..place].iter().rev().zip(2..).map(|(digit, weight)| value(*digit) * weight).sum();
        sum * 10 % 11 % 10 == value(digits[place])
    };
    holds_at(9) && holds_at(10)
}

/// Germany: ISO 7064, MOD 11,10.
fn is_steuer_id(digits: &[u8]) -> bool {
    let step = |product: u32, digit: &u8| ((value(*digit) + product + 9) % 10 + 1) * 2 % 11;
    digits[0] != b'0' && (11 - digits[..10].iter().fold(10, step)) % 10 == value(digits[10])
}

/// India: Verhoeff's check, which multiplies in the symmetries of a pentagon.
fn is_aadhaar(digits: &[u8]) -> bool {
    const PERMUTATION: [u32; 10] = [1, 5, 7, 6, 2, 8, 3, 0, 9, 4];
    let mut product = 0;
    for (place, digit) in digits.iter().rev().enumerate() {
        let factor = (0..place % 8).fold(value(*digit), |digit, _| PERMUTATION[digit as usize]);
        let turn = if product < 5 { product + factor } else { product + 10 - factor } % 5;
        product = if (product < 5) == (factor < 5) { turn } else { turn + 5 };
    }
    digits[0] >= b'2' && product == 0
}

/// Japan.
fn is_my_number(digits: &[u8]) -> bool {
    let weights = [6, 5, 4, 3, 2, 7, 6, 5, 4, 3, 2];
    let rest = digits.iter().zip(weights).map(|(digit, weight)| value(*digit) * weight).sum::<u32>() % 11;
    value(digits[11]) == if rest <= 1 { 0 } else { 11 - rest }
}

/// France.
fn is_nir(digits: &[u8]) -> bool {
    matches!(digits[0], b'1' | b'2') && 97 - remainder(&digits[..13], 97) == remainder(&digits[13..], 100)
}

/// China: a place, a date of birth and a serial number, by ISO 7064, MOD 11-2.
fn is_resident_id(code: &[u8]) -> bool {
    if code.len() != 18 || !code[..17].iter().all(u8::is_ascii_digit) || !matches!(&code[6..8], b"19" | b"20") {
        return false;
    }
    let rest = code[..17].iter().fold(0, |rest, digit| (rest + value(*digit)) * 2 % 11);
    b"10X98765432"[rest as usize] == code[17]
}

/// Spain. A foreigner's number begins with X, Y or Z for 0, 1 or 2.
fn is_dni(code: &[u8]) -> bool {
    let first = match code {
        [first @ b'X'..=b'Z', rest @ ..] if fits(rest, "9999999A") => first - b'X' + b'0',
        [first, ..] if fits(code, "99999999A") => *first,
        _ => return false,
    };
    b"TRWAGMYFPDXBNJZSQVHLCKE"[remainder([&first].into_iter().chain(&code[1..8]), 23) as usize] == code[8]
}

/// Italy.
fn is_codice_fiscale(code: &[u8]) -> bool {
    const IN_ODD_PLACES: [u8; 26] =
        [1, 0, 5, 7, 9, 13, 15, 17, 19, 21, 2, 4, 18, 20, 11, 3, 6, 8, 12, 14, 16, 10, 22, 25, 24, 23];
    if !fits(code, "AAAAAA99A99A999A") {
        return false;
    }
    let worth = |(place, byte): (usize, &u8)| {
        let index = byte - if byte.is_ascii_digit() { b'0' } else { b'A' };
        u32::from(if place % 2 == 0 { IN_ODD_PLACES[usize::from(index)] } else { index })
    };
    code[..15].iter().enumerate().map(worth).sum::<u32>() % 26 == u32::from(code[15] - b'A')
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn each_checksum_holds_for_its_specimen_and_fails_for_another_last_character() {
        type Check = fn(&[u8]) -> bool;
        let specimens: [(Check, &str); 11] = [
            (is_card, "4111111111111111"),
            (is_iban, "DE89370400440532013000"),
            (is_bsn, "111222333"),
            (is_cpf, "52998224725"),
            (is_steuer_id, "86095742719"),
            (is_aadhaar, "234123412346"),
            (is_my_number, "123456789018"),
            (is_nir, "255081416802538"),
            (is_resident_id, "11010519491231002X"),
            (is_dni, "X1234567L"),
            (is_codice_fiscale, "RSSMRA85T10A562S"),
        ];
        for (holds, specimen) in specimens {
            let mut code = specimen.as_bytes().to_vec();
            assert!(holds(&code), "{specimen}");
            code[specimen.len() - 1] ^= 1;
            assert!(!holds(&code), "{specimen}");
        }
    }
}
