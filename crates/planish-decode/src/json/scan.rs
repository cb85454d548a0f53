//! The tokens of JSON, found a vector at a time. Every function takes the whole text and a
//! position, and reads zeros past the end, so that no caller needs padding.

use fearless_simd::prelude::*;
use fearless_simd::u8x32;

use super::escapes;
use super::syntax::{Expected, SyntaxError};

/// How many bytes are looked at in one step.
pub const BLOCK: usize = 32;

/// The byte at `at`, or zero past the end. Zero is valid nowhere in JSON.
#[inline(always)]
pub fn byte_at(bytes: &[u8], at: usize) -> u8 {
    bytes.get(at).copied().unwrap_or(0)
}

/// The `N` bytes from `at`.
#[inline(always)]
pub fn window<const N: usize>(bytes: &[u8], at: usize) -> [u8; N] {
    #[cold]
    fn padded<const N: usize>(bytes: &[u8], at: usize) -> [u8; N] {
        let (mut block, tail) = ([0; N], bytes.get(at..).unwrap_or_default());
        block[..tail.len()].copy_from_slice(tail);
        block
    }
    match bytes.get(at..).and_then(<[u8]>::first_chunk) {
        Some(block) => *block,
        None => padded(bytes, at),
    }
}

/// The block of text from `at`, as a vector.
#[inline(always)]
pub fn load<S: Simd>(simd: S, bytes: &[u8], at: usize) -> u8x32<S> {
    match bytes.get(at..).and_then(<[u8]>::first_chunk) {
        Some(block) => u8x32::load_array_ref(simd, block),
        None => u8x32::load_array(simd, window(bytes, at)),
    }
}

/// A bit for each byte that a string cannot hold as it is: a quote, a backslash or a control.
#[inline(always)]
pub fn string_stops<S: Simd>(block: u8x32<S>) -> u32 {
    // Flipping bit 1 moves the quote to 0x20, next to the controls.
    ((block ^ 2).simd_le(0x20) | block.simd_eq(b'\\')).to_bitmask() as u32
}

#[inline(always)]
pub fn is_space(byte: u8) -> bool {
    matches!(byte, b' ' | b'\n' | b'\r' | b'\t')
}

/// The first position from `at` that holds no white space.
#[inline(always)]
pub fn skip_space(bytes: &[u8], mut at: usize) -> usize {
    while is_space(byte_at(bytes, at)) {
        at += 1;
    }
    at
}

/// Checks the string whose opening quote is at `at`, and returns the position after it.
#[inline(always)]
pub fn skip_string<S: Simd>(simd: S, bytes: &[u8], mut at: usize) -> Result<usize, SyntaxError> {
    at += 1;
    loop {
        let stops = string_stops(load(simd, bytes, at));
        if stops == 0 {
            at += BLOCK;
            continue;
        }
        at += stops.trailing_zeros() as usize;
        match byte_at(bytes, at) {
            b'"' => return Ok(at + 1),
            b'\\' => at = escapes::escape(bytes, at)?.1,
            _ => return Err(SyntaxError::new(at, Expected::StringEnd)),
        }
    }
}

/// As [`skip_string`], appending the string's text to `out`. After an error, `out` ends in junk.
#[inline(always)]
pub fn read_string<S: Simd>(
    simd: S,
    bytes: &[u8],
    mut at: usize,
    out: &mut Vec<u8>,
) -> Result<usize, SyntaxError> {
    at += 1;
    loop {
        // Storing the whole block and taking back the excess beats a copy of the right length.
        let block = load(simd, bytes, at);
        let written = out.len();
        out.extend_from_slice(&block.to_array());
        let stops = string_stops(block);
        if stops == 0 {
            at += BLOCK;
            continue;
        }
        let plain = stops.trailing_zeros() as usize;
        out.truncate(written + plain);
        at += plain;
        match byte_at(bytes, at) {
            b'"' => return Ok(at + 1),
            b'\\' => at = escapes::read(simd, bytes, at, out)?,
            _ => return Err(SyntaxError::new(at, Expected::StringEnd)),
        }
    }
}
