//! The text that a page draws. A PDF places pieces of words, so only their distance tells where a word or line ends.

use std::rc::Rc;

use bstr::ByteSlice;
use lopdf::Object;
use lopdf::content::Content;

use super::font::Font;

/// Distances, as shares of the font's size, from which a piece begins a new word or a new line.
const WORD_GAP: f32 = 0.15;
const LINE_GAP: f32 = 0.6;
const END: &str = "looselipsEnd";

/// The part of the graphics state that `q` saves and `Q` restores.
#[derive(Clone, Default)]
struct Style<'d> {
    font: Option<Rc<Font<'d>>>,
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
    text: String,
}

/// `font` finds a font by the name that `content` calls it.
pub fn of<'d>(content: &[u8], font: &mut dyn FnMut(&[u8]) -> Option<Rc<Font<'d>>>) -> lopdf::Result<String> {
    let (mut pen, mut saved) = (Pen::default(), Vec::new());
    // Drawings without text can be long.
    let content = if content.contains_str("BT") { content } else { b"" };
    // The parser stops in silence at what it cannot read, so only a mark of ours shows that it came to the end.
    for operation in Content::decode_iter(&[content, b"\n", END.as_bytes()].concat()) {
        let operation = operation?;
        let numbers: Vec<f32> = operation.operands.iter().filter_map(|operand| operand.as_float().ok()).collect();
        match (&*operation.operator, &numbers[..], &operation.operands[..]) {
            (END, ..) => return Ok(pen.text + "\n"),
            ("q", ..) => saved.push(pen.style.clone()),
            ("Q", ..) => pen.style = saved.pop().unwrap_or(pen.style),
            ("cm" | "T*", ..) => pen.last_end = None,
            ("BT", ..) => (pen.line, pen.along) = ([1.0, 0.0, 0.0, 1.0, 0.0, 0.0], 0.0),
            ("Tm", &[a, b, c, d, e, f], _) => (pen.line, pen.along) = ([a, b, c, d, e, f], 0.0),
            ("Td" | "TD", &[x, y], _) => {
                [pen.line[4], pen.line[5]] = pen.point(x, y);
                pen.along = 0.0;
            }
            ("Tf", &[size], [Object::Name(name), _]) => (pen.style.font, pen.style.size) = (font(name), size),
            ("Tc", &[spacing], _) => pen.style.letter_spacing = spacing,
            ("Tw", &[spacing], _) => pen.style.word_spacing = spacing,
            ("Tj", _, pieces) => pen.show(pieces),
            ("TJ", _, [Object::Array(pieces)]) => pen.show(pieces),
            ("'" | "\"", _, [.., piece]) => {
                pen.last_end = None;
                pen.show(std::slice::from_ref(piece));
            }
            _ => {}
        }
    }
    Err(lopdf::ParseError::InvalidContentStream.into())
}

impl Pen<'_> {
    /// A number among the pieces moves the pen back by so many thousandths of the font's size.
    fn show(&mut self, pieces: &[Object]) {
        let Style { font: Some(font), size, letter_spacing, word_spacing } = self.style.clone() else { return };
        for piece in pieces {
            let Object::String(codes, _) = piece else {
                self.along -= piece.as_float().unwrap_or_default() * size / 1000.0;
                continue;
            };
            self.text.extend(self.separator().filter(|_| !self.text.is_empty()));
            // Ghostscript writes the letters on both sides of a space as a pair that is spaced out.
            let is_pair = codes.len() == 2 * font.code_length && letter_spacing > WORD_GAP * size.abs();
            let words = codes.chunks(if is_pair { font.code_length } else { usize::MAX });
            self.text += &words.map(|word| font.letters(word)).collect::<Vec<_>>().join(" ");
            let advance =
                |code: &[u8]| font.width(code) * size + letter_spacing + if code == b" " { word_spacing } else { 0.0 };
            self.along += codes.chunks(font.code_length).map(advance).sum::<f32>();
            // The spacing after the last letter is no part of it.
            self.last_end = Some(self.point(self.along - if is_pair { letter_spacing } else { 0.0 }, 0.0));
        }
    }

    /// What stands between the last piece and one that begins here.
    fn separator(&self) -> Option<char> {
        let (Some([end_x, end_y]), [x, y], [a, b, ..]) = (self.last_end, self.point(self.along, 0.0), self.line) else {
            return Some('\n');
        };
        let unit = (a * a + b * b) * self.style.size.abs();
        let (ahead, aside) = (((x - end_x) * a + (y - end_y) * b) / unit, ((y - end_y) * a - (x - end_x) * b) / unit);
        match () {
            () if aside.abs() > LINE_GAP => Some('\n'),
            // Kerning steps back a little.
            () if !(-LINE_GAP..WORD_GAP).contains(&ahead) && !self.text.ends_with(' ') => Some(' '),
            () => None,
        }
    }

    fn point(&self, x: f32, y: f32) -> [f32; 2] {
        let [a, b, c, d, e, f] = self.line;
        [a * x + c * y + e, b * x + d * y + f]
    }
}
