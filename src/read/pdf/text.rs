//! The text that a page draws. A PDF places pieces of words, so only their distance tells where a word or line ends.

use std::io;
use std::rc::Rc;

use bstr::ByteSlice;
use lopdf::Object;
use lopdf::content::Content;

use super::font::Font;
use super::{number, unreadable};

/// Distances, as shares of the font's size, from which a piece begins a new word or a new line.
const WORD_GAP: f32 = 0.15;
const LINE_GAP: f32 = 0.6;
/// For text whose size was set by the page that draws it.
const USUAL_SIZE: f32 = 10.0;
const END: &str = "looselipsEnd";

/// The part of the graphics state that `q` saves and `Q` restores.
#[derive(Clone, Default)]
struct Style<'d> {
    font: Option<Rc<Font<'d>>>,
    has_chosen_font: bool,
    size: f32,
    letter_spacing: f32,
    word_spacing: f32,
}

#[derive(Default)]
struct Pen<'d> {
    style: Style<'d>,
    /// The matrix of the line's start, and how far along the line the pen is.
    line: [f32; 6],
    along: f32,
    /// Where the last piece ended. Nothing, after a move that is surely to another place.
    last_end: Option<[f32; 2]>,
    drawn: Drawn,
}

#[derive(Default)]
pub struct Drawn {
    pub text: String,
    /// Some text is in a font whose name was not found.
    pub lacks_font: bool,
    /// Some text is shown before any font is chosen.
    pub inherits_font: bool,
}

/// `font` finds a font by the name that `content` calls it. `first_font` is in force when `content` begins.
pub fn of<'d>(
    content: &[u8],
    first_font: Option<Rc<Font<'d>>>,
    font: &mut dyn FnMut(&[u8]) -> Option<Rc<Font<'d>>>,
) -> io::Result<Drawn> {
    let style = Style { font: first_font, size: USUAL_SIZE, ..Style::default() };
    let (mut pen, mut saved) = (Pen { style, ..Pen::default() }, Vec::new());
    // Drawings without text can be long.
    let content = if content.contains_str("BT") { content } else { b"" };
    // The parser stops in silence at what it cannot read, so only a mark of ours shows that it came to the end.
    for operation in Content::decode_iter(&[content, b"\n", END.as_bytes()].concat()) {
        let operation = operation.map_err(unreadable)?;
        let numbers: Vec<f32> = operation.operands.iter().filter_map(number).collect();
        match (&*operation.operator, &numbers[..], &operation.operands[..]) {
            (END, ..) => {
                pen.drawn.text.push('\n');
                return Ok(pen.drawn);
            }
            ("q", ..) => saved.push(pen.style.clone()),
            ("Q", ..) => pen.style = saved.pop().unwrap_or(pen.style),
            ("cm" | "T*", ..) => pen.last_end = None,
            ("BT", ..) => (pen.line, pen.along) = ([1.0, 0.0, 0.0, 1.0, 0.0, 0.0], 0.0),
            ("Tm", &[a, b, c, d, e, f], _) => (pen.line, pen.along) = ([a, b, c, d, e, f], 0.0),
            ("Td" | "TD", &[x, y], _) => {
                [pen.line[4], pen.line[5]] = pen.point(x, y);
                pen.along = 0.0;
            }
            ("Tf", &[size], [Object::Name(name), _]) => {
                pen.style = Style { font: font(name), has_chosen_font: true, size, ..pen.style };
            }
            ("Tc", &[spacing], _) => pen.style.letter_spacing = spacing,
            ("Tw", &[spacing], _) => pen.style.word_spacing = spacing,
            ("Tj", _, pieces) => pen.show(pieces)?,
            ("TJ", _, [Object::Array(pieces)]) => pen.show(pieces)?,
            ("'" | "\"", _, [.., piece]) => {
                pen.last_end = None;
                pen.show(std::slice::from_ref(piece))?;
            }
            _ => {}
        }
    }
    Err(unreadable(lopdf::ParseError::InvalidContentStream.into()))
}

impl Pen<'_> {
    /// A number among the pieces moves the pen back by so many thousandths of the font's size.
    fn show(&mut self, pieces: &[Object]) -> io::Result<()> {
        let Style { font, has_chosen_font, size, letter_spacing, word_spacing } = self.style.clone();
        self.drawn.lacks_font |= font.is_none() && has_chosen_font;
        self.drawn.inherits_font |= !has_chosen_font;
        let font = font.unwrap_or_else(|| Font::substitute().into());
        for piece in pieces {
            let Object::String(codes, _) = piece else {
                self.along -= number(piece).unwrap_or_default() * size / 1000.0;
                continue;
            };
            if !self.drawn.text.is_empty() {
                self.drawn.text.extend(self.separator());
            }
            // Ghostscript writes the letters on both sides of a space as a pair that is spaced out.
            let is_pair = codes.len() == 2 * font.code_length && letter_spacing > WORD_GAP * size.abs();
            let words = codes.chunks(if is_pair { font.code_length } else { usize::MAX });
            self.drawn.text += &words.map(|word| font.letters(word)).collect::<io::Result<Vec<_>>>()?.join(" ");
            let advance =
                |code: &[u8]| font.width(code) * size + letter_spacing + if code == b" " { word_spacing } else { 0.0 };
            self.along += codes.chunks(font.code_length).map(advance).sum::<f32>();
            // The spacing after the last letter is no part of it.
            self.last_end = Some(self.point(self.along - if is_pair { letter_spacing } else { 0.0 }, 0.0));
        }
        Ok(())
    }

    /// What stands between the last piece and one that begins here.
    fn separator(&self) -> Option<char> {
        let Some([end_x, end_y]) = self.last_end else { return Some('\n') };
        let [x, y] = self.point(self.along, 0.0);
        let (moved_x, moved_y) = (x - end_x, y - end_y);
        // The move along the line and across it, as shares of the font's size.
        let [a, b, ..] = self.line;
        let unit = (a * a + b * b) * self.style.size.abs();
        let ahead = (moved_x * a + moved_y * b) / unit;
        let aside = (moved_y * a - moved_x * b) / unit;
        if aside.abs() > LINE_GAP {
            return Some('\n');
        }
        // Kerning steps back a little.
        let is_same_word = (-LINE_GAP..WORD_GAP).contains(&ahead);
        if is_same_word || self.drawn.text.ends_with(' ') { None } else { Some(' ') }
    }

    fn point(&self, x: f32, y: f32) -> [f32; 2] {
        let [a, b, c, d, e, f] = self.line;
        [a * x + c * y + e, b * x + d * y + f]
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn drawn(content: &str) -> io::Result<String> {
        Ok(of(content.as_bytes(), None, &mut |_| None)?.text)
    }

    #[test]
    fn distance_tells_kerning_from_a_space_and_a_new_line() {
        let text = drawn("BT /F 10 Tf [(Mar) 20 (ta) -300 (Okonkwo)] TJ 0 -12 Td (owes) Tj ET").unwrap();
        assert_eq!(text, "Marta Okonkwo\nowes\n");
    }

    #[test]
    fn content_that_cannot_be_read_to_its_end_is_an_error() {
        assert!(drawn("BT (one) Tj (two").unwrap_err().to_string().contains("cannot be read"));
    }
}
