//! Knows archives and compressed data by their first bytes, whatever they are called.

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Packing {
    Gzip,
    Zlib,
    Bzip2,
    Xz,
    Zstd,
    Tar,
    Zip,
    GitPack,
    Pdf,
    /// A kind that cannot be opened here, by name.
    Closed(&'static str),
}

/// How many bytes [`of`] needs to see.
pub const HEAD: usize = 512;

pub fn of(head: &[u8]) -> Option<Packing> {
    Some(match head {
        [0x1f, 0x8b, 8, ..] => Packing::Gzip,
        [0x78, 0x01 | 0x9c | 0xda, ..] => Packing::Zlib,
        [b'B', b'Z', b'h', b'1'..=b'9', b'1', b'A', b'Y', ..] => Packing::Bzip2,
        [0xfd, b'7', b'z', b'X', b'Z', 0, ..] => Packing::Xz,
        [0x28, 0xb5, 0x2f, 0xfd, ..] => Packing::Zstd,
        [b'P', b'K', 3, 4, ..] => Packing::Zip,
        [b'P', b'A', b'C', b'K', 0, 0, 0, 2, ..] => Packing::GitPack,
        [b'%', b'P', b'D', b'F', b'-', ..] => Packing::Pdf,
        [b'7', b'z', 0xbc, 0xaf, 0x27, 0x1c, ..] => Packing::Closed("a 7-Zip archive"),
        [b'R', b'a', b'r', b'!', 0x1a, 7, ..] => Packing::Closed("a RAR archive"),
        [0x04, 0x22, 0x4d, 0x18, ..] => Packing::Closed("an LZ4 stream"),
        _ if head.starts_with(b"# v2 git bundle\n") || head.starts_with(b"# v3 git bundle\n") => Packing::GitPack,
        _ if matches!(head.get(257..263), Some(b"ustar\0" | b"ustar ")) => Packing::Tar,
        _ => return None,
    })
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn text_that_begins_like_an_archive_is_none() {
        assert_eq!(of(b"PK\x03\x04"), Some(Packing::Zip));
        for text in ["PKCS is a standard", "PACKAGE=a", "BZh9 and more", ""] {
            assert_eq!(of(text.as_bytes()), None);
        }
    }
}
