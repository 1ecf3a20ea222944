//! Cuts text at whatever divides values in any format, so that no format needs a parser.

use std::ops::Range;

/// No name, header or address is longer.
const LONGEST: usize = 160;

/// The cells in `stretch`, without the space around them.
pub fn within(text: &[u8], stretch: Range<usize>) -> Vec<Range<usize>> {
    let mut cells = Vec::new();
    let (mut start, mut at) = (stretch.start, stretch.start);
    while at <= stretch.end {
        let divider = if at == stretch.end { 1 } else { divider_length(text, at) };
        if divider == 0 {
            at += 1;
            continue;
        }
        let cell = text[start..at].trim_ascii_start();
        let cell_start = at - cell.len();
        if (1..=LONGEST).contains(&cell.len()) {
            cells.push(cell_start..cell_start + cell.trim_ascii_end().len());
        }
        at += divider;
        start = at;
    }
    cells
}

fn divider_length(text: &[u8], at: usize) -> usize {
    match text[at..] {
        [b'\\', b'n' | b'r' | b't', ..] | [b' ', b' ', ..] => 2,
        [b' ', ..] => usize::from(is_label(&text[at + 1..])),
        // As in O'Brien, but not in SQL's N'text'.
        [b'\'', next, ..] if next.is_ascii_alphabetic() => {
            usize::from(!matches!(text[..at], [.., b'a'..=b'z' | b'O' | b'D']))
        }
        [b',' | b';' | b':' | b'=' | b'|' | b'"' | b'\'' | b'`' | b'\\' | b'*' | ..b' ', ..] => 1,
        [b'<' | b'>' | b'(' | b')' | b'[' | b']' | b'{' | b'}' | b'&', ..] => 1,
        // The lines of a drawn table, and the full-width comma and colon.
        [0xe2, 0x94 | 0x95, _, ..] | [0xef, 0xbc, 0x8c | 0x9a, ..] => 3,
        _ => 0,
    }
}

/// Whether `text` begins as `name=` does, which in a log ends the value before it.
fn is_label(text: &[u8]) -> bool {
    let end = text.iter().take(LONGEST).find(|byte| matches!(byte, b' ' | b'=' | b',' | b'"' | b'\n'));
    end == Some(&b'=')
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn every_format_gives_the_same_cells() {
        for text in ["name,Ann O'Hara", r#"{"name": "Ann O'Hara"}\n"#, "│ name │ Ann O'Hara │", "name   Ann O'Hara"]
        {
            let cells: Vec<_> = within(text.as_bytes(), 0..text.len()).into_iter().map(|cell| &text[cell]).collect();
            assert_eq!(cells, ["name", "Ann O'Hara"]);
        }
    }
}
