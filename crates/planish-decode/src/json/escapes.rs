//! The escapes in JSON's strings. Text is taken as in [`super::scan`].

use fearless_simd::prelude::*;
use fearless_simd::{mask8x64, u8x64};
use fearless_simd_macros::simd;

use super::scan::{byte_at, load, window};
use super::syntax::{Expected, SyntaxError};

/// Appends the character of the escape at `at`, and maybe more of the string. Returns how far it got.
#[inline(always)]
pub fn read<S: Simd>(
    simd: S,
    bytes: &[u8],
    at: usize,
    out: &mut Vec<u8>,
) -> Result<usize, SyntaxError> {
    let slashes = load(simd, bytes, at).simd_eq(b'\\').to_bitmask();
    if slashes.count_ones() > 1 {
        let end = read_blocks(simd, bytes, at, out);
        if end > at {
            return Ok(end);
        }
    }
    let (character, at) = escape(bytes, at)?;
    let mut encoded = [0; 4];
    let end = out.len() + character.encode_utf8(&mut encoded).len();
    out.extend_from_slice(&encoded);
    out.truncate(end);
    Ok(at)
}

/// Appends text for as long as it has usual escapes and nothing else of note. Those are the `\u` of
/// letters, as some writers spell all that is not ASCII, and the `\"`, `\/` and `\n` of documents
/// within strings.
#[simd]
#[inline(never)]
fn read_blocks<S: Simd>(simd: S, bytes: &[u8], mut at: usize, out: &mut Vec<u8>) -> usize {
    while let Some(text) = bytes.get(at..).and_then(<[u8]>::first_chunk::<65>) {
        let block = u8x64::from_slice(simd, &text[..64]);
        let (digit, next) = (hex_values(block), hex_values(u8x64::from_slice(simd, &text[1..])));
        let is_hex = (block - b'0').simd_le(9) | ((block | 0x20) - b'a').simd_le(5);
        let is_hex = is_hex.to_bitmask();
        let slashes = block.simd_eq(b'\\').to_bitmask();

        // Each of these has its bit at an escape's backslash.
        let leads_low = next.simd_le(7).to_bitmask();
        let zeros = digit.simd_eq(0).to_bitmask();
        let is_short = (zeros & leads_low) >> 2;
        let is_ascii = is_short & (zeros & leads_low) >> 3;
        let is_surrogate = (digit.simd_eq(0xd).to_bitmask() & !leads_low) >> 2;
        let has_digits = is_hex >> 2 & is_hex >> 3 & is_hex >> 4 & is_hex >> 5;
        let usual = slashes & block.simd_eq(b'u').to_bitmask() >> 1 & has_digits;
        let usual = usual & !(is_ascii | is_surrogate);

        let line_ends = slashes & block.simd_eq(b'n').to_bitmask() >> 1;
        let marks = (block.simd_eq(b'"') | block.simd_eq(b'/')).to_bitmask();
        let brief = slashes & marks >> 1 | line_ends;

        // An escaped backslash is a stop, so none before the first stop is taken for an escape's.
        let stops = (block ^ 2).simd_le(0x20).to_bitmask() & !(brief << 1);
        let stops = stops | slashes & !(usual | brief);
        let taken = !stops & stops.wrapping_sub(1);
        if (usual | brief) & taken == 0 {
            break;
        }
        // The bytes of UTF-8 take the places of an escape's first three digits.
        let at_bits = |bits| mask8x64::from_bitmask(simd, bits);
        let (first, second) = (digit | 0xe0, digit << 2 | next >> 2 | 0x80);
        let spelt = at_bits(usual << 2).select(first, block);
        let spelt = at_bits(usual << 3).select(second, spelt);
        let spelt = at_bits((usual & is_short) << 3).select(second | 0x40, spelt);
        let spelt = at_bits(usual << 4).select((digit & 3) << 4 | next | 0x80, spelt);
        let spelt = at_bits(line_ends << 1).select(u8x64::splat(simd, b'\n'), spelt);
        let kept = taken & !(brief | usual | usual << 1 | (usual & is_short) << 2 | usual << 5);
        let end = out.len() + kept.count_ones() as usize;
        out.extend_from_slice(&spelt.compress(at_bits(kept)).to_array());
        out.truncate(end);
        let length = stops.trailing_zeros() as usize;
        at += length;
        // A stop near the end may be an escape that the block has cut.
        if length < 59 {
            break;
        }
    }
    at
}

/// The value of each byte that is a hex digit.
#[inline(always)]
fn hex_values<S: Simd>(block: u8x64<S>) -> u8x64<S> {
    block.simd_le(b'9').select(block, block + 9) & 15
}

/// The character that the escape at `at` stands for, and the position after it.
#[inline(always)]
pub fn escape(bytes: &[u8], at: usize) -> Result<(char, usize), SyntaxError> {
    let character = match byte_at(bytes, at + 1) {
        b'u' => return unicode_escape(bytes, at),
        same @ (b'"' | b'\\' | b'/') => same,
        b'n' => b'\n',
        b'r' => b'\r',
        b't' => b'\t',
        b'b' => 0x08,
        b'f' => 0x0c,
        _ => return Err(SyntaxError::new(at + 1, Expected::Escape)),
    };
    Ok((character.into(), at + 2))
}

#[inline]
fn unicode_escape(bytes: &[u8], at: usize) -> Result<(char, usize), SyntaxError> {
    let first = code_unit(bytes, at + 2)?;
    if let Some(character) = char::from_u32(first) {
        return Ok((character, at + 6));
    }
    let lone = |at| SyntaxError::new(at, Expected::Surrogate);
    if first >= 0xdc00 {
        return Err(lone(at));
    }
    if window(bytes, at + 6) != *b"\\u" {
        return Err(lone(if at + 7 >= bytes.len() { bytes.len() } else { at + 6 }));
    }
    let second = code_unit(bytes, at + 8)?;
    let code = 0x10000 + ((first & 0x3ff) << 10 | second & 0x3ff);
    match char::from_u32(code) {
        Some(character) if second & 0xfc00 == 0xdc00 => Ok((character, at + 12)),
        _ => Err(lone(at + 6)),
    }
}

#[inline(always)]
fn hex(digits: [u8; 4]) -> u32 {
    /// All ones for what is no hex digit, which survives the shifts below.
    const HEX: [u32; 256] = {
        let mut table = [u32::MAX; 256];
        let mut byte = 0;
        while byte < 128 {
            if let Some(digit) = (byte as u8 as char).to_digit(16) {
                table[byte] = digit;
            }
            byte += 1;
        }
        table
    };
    digits.iter().fold(0, |unit, &digit| unit << 4 | HEX[usize::from(digit)])
}

#[inline(always)]
fn code_unit(bytes: &[u8], at: usize) -> Result<u32, SyntaxError> {
    let digits = window(bytes, at);
    let unit = hex(digits);
    if unit > 0xffff {
        let good = digits.iter().take_while(|digit| digit.is_ascii_hexdigit()).count();
        return Err(SyntaxError::new(at + good, Expected::HexDigit));
    }
    Ok(unit)
}
