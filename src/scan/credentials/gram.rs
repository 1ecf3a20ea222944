//! The hash behind the credential prefilter. The build script includes this file to fill the bitmap.

const BITS: u32 = 20;
pub const SLOTS: usize = 1 << BITS;

/// The slot of four bytes, whatever their case and top bits.
#[inline(always)]
pub fn slot(bytes: [u8; 4]) -> usize {
    ((u32::from_le_bytes(bytes) & 0x5f5f_5f5f).wrapping_mul(0x9e37_79b1) >> (32 - BITS)) as usize % SLOTS
}
