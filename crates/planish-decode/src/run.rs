//! A run of bytes that is expected in the text, and confirmed with one vector compare.

use fearless_simd::prelude::*;
use fearless_simd::u8x32;

use crate::json::scan::{BLOCK, load, window};

#[derive(Clone, Copy, PartialEq, Eq)]
pub struct Run {
    blocks: [[u8; BLOCK]; 2],
    /// A bit for each byte of the first block that counts.
    mask: u64,
    pub length: usize,
}

impl Run {
    pub const MAX_LENGTH: usize = 2 * BLOCK;

    /// Asks for a bit that no block has.
    pub const NEVER: Self = Self { blocks: [[0; BLOCK]; 2], mask: 1 << BLOCK, length: 0 };

    pub fn new(bytes: &[u8]) -> Option<Self> {
        let length = bytes.len();
        (length <= Self::MAX_LENGTH).then(|| Self {
            blocks: [window(bytes, 0), window(bytes, BLOCK)],
            mask: (1 << length.min(BLOCK)) - 1,
            length,
        })
    }

    pub fn starts_with(&self, other: &Self) -> bool {
        self.blocks.as_flattened()[..self.length]
            .starts_with(&other.blocks.as_flattened()[..other.length])
    }

    /// Whether it stands at `at`, from where `block` has been loaded.
    #[inline(always)]
    pub fn is_at<S: Simd>(&self, simd: S, block: u8x32<S>, bytes: &[u8], at: usize) -> bool {
        let same = block.simd_eq(u8x32::load_array_ref(simd, &self.blocks[0])).to_bitmask();
        self.mask & !same == 0
            && (self.length <= BLOCK || {
                let second = u8x32::load_array_ref(simd, &self.blocks[1]);
                let same = load(simd, bytes, at + BLOCK).simd_eq(second).to_bitmask();
                same.trailing_ones() as usize >= self.length - BLOCK
            })
    }
}
