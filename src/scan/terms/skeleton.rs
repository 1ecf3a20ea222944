//! Reduces text to its letters and digits, lower-cased and without accents, and remembers where each came from.

use unicode_normalization::char::{decompose_compatible, is_combining_mark};

#[derive(Default)]
pub struct Skeleton {
    bytes: Vec<u8>,
    /// For each byte, where its character starts in the text.
    sources: Vec<u32>,
    len: usize,
}

/// What a single byte becomes, or 0. A byte that is not UTF-8 is read as Windows-1252, as spreadsheets save it.
static FOLDED: [u8; 256] = {
    let from_c0 = b"aaaaaaaceeeeiiiidnooooo\0ouuuuy\0saaaaaaaceeeeiiiidnooooo\0ouuuuy\0y";
    let mut table = [0; 256];
    let mut byte = 0;
    while byte < 256 {
        if (byte as u8).is_ascii_alphanumeric() {
            table[byte] = (byte as u8).to_ascii_lowercase();
        } else if byte >= 0xc0 {
            table[byte] = from_c0[byte - 0xc0];
        }
        byte += 1;
    }
    table
};

impl Skeleton {
    /// Zeros after the end, so that eight bytes can be loaded at any position.
    const PADDING: usize = 8;

    pub fn of(text: &[u8]) -> Self {
        let mut skeleton = Self::default();
        skeleton.fill(text);
        skeleton
    }

    pub fn fill(&mut self, text: &[u8]) {
        const BLOCK: usize = 16;
        self.len = 0;
        self.reserve(text.len() + BLOCK);
        let mut at = 0;
        while at < text.len() {
            let block_end = text.len().min(at + BLOCK);
            if let Some(block) = text[at..].first_chunk::<BLOCK>().filter(|block| block.is_ascii()) {
                let (bytes, sources) = (&mut self.bytes[self.len..][..BLOCK], &mut self.sources[self.len..][..BLOCK]);
                let mut kept = 0;
                for (offset, byte) in block.iter().enumerate() {
                    let folded = FOLDED[usize::from(*byte)];
                    (bytes[kept % BLOCK], sources[kept % BLOCK]) = (folded, (at + offset) as u32);
                    kept += usize::from(folded != 0);
                }
                (self.len, at) = (self.len + kept, block_end);
            }
            while at < block_end {
                at += self.push_character(text, at);
            }
        }
        self.bytes[self.len..][..Self::PADDING].fill(0);
    }

    pub fn bytes(&self) -> &[u8] {
        &self.bytes[..self.len]
    }

    pub fn padded(&self) -> &[u8] {
        &self.bytes[..self.len + Self::PADDING]
    }

    pub fn source(&self, index: usize) -> usize {
        self.sources[index] as usize
    }

    /// Where the character behind byte `index` ends in the text, with its accents.
    pub fn source_end(&self, text: &[u8], index: usize) -> usize {
        let start = self.source(index);
        let mut end = start + if let (Some(_), width) = bstr::decode_utf8(&text[start..]) { width } else { 1 };
        while let (Some('\u{300}'..='\u{36f}'), width) = bstr::decode_utf8(&text[end..]) {
            end += width;
        }
        end
    }

    /// What was dropped between the bytes `index - 1` and `index`.
    pub fn gap_before<'t>(&self, text: &'t [u8], index: usize) -> &'t [u8] {
        text.get(self.source_end(text, index - 1)..self.source(index)).unwrap_or_default()
    }

    /// Returns the character's width in the text.
    fn push_character(&mut self, text: &[u8], at: usize) -> usize {
        let may_be_wide = text[at] >= 0xc2 && text.get(at + 1).is_some_and(|next| next & 0xc0 == 0x80);
        let Some((Some(letter), width)) = may_be_wide.then(|| bstr::decode_utf8(&text[at..])) else {
            let folded = FOLDED[usize::from(text[at])];
            (self.bytes[self.len], self.sources[self.len]) = (folded, at as u32);
            self.len += usize::from(folded != 0);
            return 1;
        };
        // No character decomposes into more than this.
        self.reserve(self.len + 64 + text.len() - at);
        match letter {
            '\u{4e00}'..='\u{9fff}' | 'а'..='и' | 'к'..='я' => self.push_letter(letter, at),
            _ if letter.is_alphanumeric() || is_combining_mark(letter) => {
                decompose_compatible(letter, |part| part.to_lowercase().for_each(|part| self.push_letter(part, at)));
            }
            _ => {}
        }
        width
    }

    fn push_letter(&mut self, letter: char, at: usize) {
        let mut buffer = [0; 4];
        let plain = match letter {
            '\u{300}'..='\u{36f}' => "",
            'ß' => "ss",
            'ς' => "σ",
            'ø' => "o",
            'ł' => "l",
            'ı' => "i",
            'đ' | 'ð' => "d",
            _ if letter.is_ascii() && !letter.is_ascii_alphanumeric() => "",
            _ => letter.encode_utf8(&mut buffer),
        };
        for byte in plain.bytes() {
            (self.bytes[self.len], self.sources[self.len]) = (byte, at as u32);
            self.len += 1;
        }
    }

    fn reserve(&mut self, len: usize) {
        if self.bytes.len() < len + 16 + Self::PADDING {
            let len = len + len / 8 + 16 + Self::PADDING;
            self.bytes.resize(len, 0);
            self.sources.resize(len, 0);
        }
    }
}
