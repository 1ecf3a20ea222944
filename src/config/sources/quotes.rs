//! Gets back the rows of a CSV that an unclosed quote has drawn into one cell, up to the next quote.

use super::table::Row;

const LINE_ENDS: [char; 2] = ['\n', '\r'];

/// Each line of one record's `text` as a row, if they seem to be rows. `width` is how many cells a row has.
///
/// A stray quote may leave a record well-formed, so this is no reason to drop the record itself.
pub fn swallowed_rows(text: &str, separator: u8, width: usize) -> anyhow::Result<Vec<Row>> {
    let lines = || text.split(LINE_ENDS).filter(|line| !line.is_empty());
    if !text.contains('"') || (!text.contains(LINE_ENDS) && !has_odd_quotes(text)) {
        return Ok(Vec::new());
    }
    let is_full = |line: &str| count_cells(line, separator) >= width.max(2);
    let full_lines = lines().filter(|line| is_full(line)).count();
    let are_rows = full_lines >= 2 && full_lines * 2 > lines().count() && lines().next_back().is_some_and(is_full);
    if !are_rows && is_well_quoted(text, separator) {
        return Ok(Vec::new());
    }
    lines().map(|line| cells_of(line, separator)).collect()
}

fn has_odd_quotes(text: &str) -> bool {
    text.matches('"').count() % 2 == 1
}

/// In a note or an address, a space or the line's end follows the comma.
fn count_cells(line: &str, separator: u8) -> usize {
    let separator = char::from(separator);
    let sentence = line.strip_suffix(separator).unwrap_or(line);
    let is_prose = sentence.split(separator).skip(1).all(|cell| cell.starts_with(' ')) && !line.contains('@');
    if is_prose { 1 } else { line.split(separator).count() }
}

/// Whether each cell that begins with a quote ends with the quote that closes it.
fn is_well_quoted(text: &str, separator: u8) -> bool {
    let separator = char::from(separator);
    let mut rest = text;
    loop {
        if let Some(quoted) = rest.strip_prefix('"') {
            let Some(after) = after_closing_quote(quoted) else { return false };
            rest = after.trim_start_matches(' ');
            if !rest.is_empty() && !rest.starts_with(separator) {
                return false;
            }
        }
        let Some((_, next_cells)) = rest.split_once(separator) else { return true };
        rest = next_cells;
    }
}

fn after_closing_quote(mut quoted: &str) -> Option<&str> {
    loop {
        let (_, after) = quoted.split_once('"')?;
        let Some(after_doubled) = after.strip_prefix('"') else { return Some(after) };
        quoted = after_doubled;
    }
}

fn cells_of(line: &str, separator: u8) -> anyhow::Result<Row> {
    if !line.contains('"') || !is_well_quoted(line, separator) {
        return Ok(line.split(char::from(separator)).map(|cell| cell.replace('"', "")).collect());
    }
    let mut reader = csv::ReaderBuilder::new().delimiter(separator).from_reader(line.as_bytes());
    Ok(reader.headers()?.iter().map(|cell| cell.trim_end_matches('"').into()).collect())
}

#[cfg(test)]
mod tests {
    use super::*;

    fn rows(text: &str) -> Vec<String> {
        swallowed_rows(text, b',', 2).unwrap().iter().map(|row| row.join("|")).collect()
    }

    #[test]
    fn the_lines_between_a_stray_quote_and_the_next_are_rows() {
        assert_eq!(rows("\"Bo,1\r\nAda,2\r\n\"Lind, Cy\",3"), ["Bo|1", "Ada|2", "Lind, Cy|3"]);
        assert_eq!(rows("Bo,\"tall\nAda,short\nCy,6'2\""), ["Bo|tall", "Ada|short", "Cy|6'2"]);
        assert_eq!(rows("\"Bo,\"tall\""), ["Bo|tall"]);
    }

    #[test]
    fn a_cell_of_several_lines_is_no_rows() {
        for text in [
            "Bo,\"12 Alder Street\nLeeds, UK\"",
            "\"Bo\nLind\",\"says \"\"no\"\"\"",
            "Bo,6'2\"",
            "Bo,\"Flat 4,\nAlder Street,\nLeeds\"",
            "Bo,\"Hello\nit was 1,500\nThanks\"",
        ] {
            assert_eq!(rows(text), [""; 0], "{text}");
        }
    }
}
