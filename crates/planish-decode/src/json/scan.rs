//! The tokens of JSON, found a vector at a time. Every function takes the whole text and a
//! position, and reads zeros past the end, so that no caller needs padding.

use fearless_simd::prelude::*;
use fearless_simd::u8x32;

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
            b'\\' => at = escape(bytes, at)?.1,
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
            b'\\' => at = read_escapes(bytes, at, out)?,
            _ => return Err(SyntaxError::new(at, Expected::StringEnd)),
        }
    }
}

/// Appends a run of escapes, which is how some writers spell every word that is not ASCII.
fn read_escapes(bytes: &[u8], mut at: usize, out: &mut Vec<u8>) -> Result<usize, SyntaxError> {
    loop {
        while let Some((encoded, length)) = usual_escape(window(bytes, at)) {
            let end = out.len() + length;
            out.extend_from_slice(&encoded.to_le_bytes());
            out.truncate(end);
            at += 6;
        }
        if byte_at(bytes, at) != b'\\' {
            return Ok(at);
        }
        let character;
        (character, at) = escape(bytes, at)?;
        let mut encoded = [0; 4];
        let end = out.len() + character.encode_utf8(&mut encoded).len();
        out.extend_from_slice(&encoded);
        out.truncate(end);
    }
}

/// The UTF-8 of a `\u` escape that takes two or three bytes, and that number.
#[inline(always)]
fn usual_escape([slash, letter, digits @ ..]: [u8; 6]) -> Option<(u32, usize)> {
    let unit = hex(digits);
    if [slash, letter] != *b"\\u" || !matches!(unit, 0x80..0xd800) {
        return None;
    }
    let (last, middle) = (0x80 | unit & 0x3f, 0x80 | unit >> 6 & 0x3f);
    Some(match unit {
        ..0x800 => (0x40 | middle | last << 8, 2),
        _ => (0xe0 | unit >> 12 | middle << 8 | last << 16, 3),
    })
}

/// The character that the escape at `at` stands for, and the position after it.
#[inline(always)]
fn escape(bytes: &[u8], at: usize) -> Result<(char, usize), SyntaxError> {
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

/// A number with no exponent and at most 18 digits: `digits / 10^scale`.
#[derive(Clone, Copy)]
pub struct ShortNumber {
    pub negative: bool,
    pub digits: u64,
    pub scale: usize,
    pub end: usize,
}

pub const POWERS_OF_TEN: [u64; 20] = {
    let mut powers = [1; 20];
    let mut index = 1;
    while index < powers.len() {
        powers[index] = powers[index - 1] * 10;
        index += 1;
    }
    powers
};

/// How many of the eight bytes in `word`, each less `b'0'`, are digits from the first on.
#[inline(always)]
fn leading_digits(word: u64) -> usize {
    let not_digit = (word.wrapping_add(0x7676_7676_7676_7676) | word) & 0x8080_8080_8080_8080;
    not_digit.trailing_zeros() as usize / 8
}

#[inline(always)]
fn digit_word(bytes: &[u8], at: usize) -> u64 {
    u64::from_le_bytes(window(bytes, at)) ^ 0x3030_3030_3030_3030
}

/// Appends the digits from `at` to `value`, eight at a time, wrapping. Returns their end too.
#[inline(always)]
fn read_digits(bytes: &[u8], mut at: usize, mut value: u64) -> (u64, usize) {
    loop {
        let word = digit_word(bytes, at);
        let count = leading_digits(word);
        // Pairs of digits, then fours, then all eight; the shift supplies leading zeros.
        let word = word.unbounded_shl(64 - 8 * count as u32);
        let word = (word.wrapping_mul(10 << 8 | 1) >> 8) & 0x00ff_00ff_00ff_00ff;
        let word = (word.wrapping_mul(100 << 16 | 1) >> 16) & 0x0000_ffff_0000_ffff;
        let word = word.wrapping_mul(10_000 << 32 | 1) >> 32;
        value = value.wrapping_mul(POWERS_OF_TEN[count]).wrapping_add(word);
        at += count;
        if count < 8 {
            return (value, at);
        }
    }
}

/// The end of the run of digits from `at`, which must not be empty.
#[inline(always)]
pub fn skip_digits(bytes: &[u8], start: usize) -> Result<usize, SyntaxError> {
    let mut at = start;
    loop {
        let count = leading_digits(digit_word(bytes, at));
        at += count;
        if count < 8 {
            return if at > start { Ok(at) } else { Err(SyntaxError::new(at, Expected::Digit)) };
        }
    }
}

/// The end of the number at `at`, if it is valid and has no exponent.
///
/// Each value's end is the next one's start, so what counts is how soon it is known. It is found
/// without waiting for the sign, which is checked beside that.
#[inline(always)]
pub fn usual_number(bytes: &[u8], at: usize) -> Option<usize> {
    let word = digit_word(bytes, at);
    let count = leading_digits(word & !0xff);
    let mut end = if count < 8 { at + count } else { skip_digits(bytes, at + 7).ok()? };
    let sign = usize::from(word as u8 == b'-' ^ b'0');
    let lead = (word >> (8 * sign)) as u8;
    if (lead > 9) | ((lead == 0) & (end > at + sign + 1)) {
        return None;
    }
    if byte_at(bytes, end) == b'.' {
        end = skip_digits(bytes, end + 1).ok()?;
    }
    (byte_at(bytes, end) | 0x20 != b'e').then_some(end)
}

/// Reads the number at `at` if it is valid and short. Without `FRACTION` it must be an integer.
#[inline(always)]
pub fn short_number<const FRACTION: bool>(bytes: &[u8], at: usize) -> Option<ShortNumber> {
    let negative = byte_at(bytes, at) == b'-';
    let start = at + usize::from(negative);
    let (mut digits, mut end) = read_digits(bytes, start, 0);
    let whole = end - start;
    if whole == 0 || (whole > 1 && byte_at(bytes, start) == b'0') {
        return None;
    }
    let mut scale = 0;
    if byte_at(bytes, end) == b'.' {
        if !FRACTION {
            return None;
        }
        let point = end;
        (digits, end) = read_digits(bytes, point + 1, digits);
        scale = end - point - 1;
        if scale == 0 {
            return None;
        }
    }
    (whole + scale <= 18 && byte_at(bytes, end) | 0x20 != b'e').then_some(ShortNumber {
        negative,
        digits,
        scale,
        end,
    })
}

impl ShortNumber {
    /// The digits with their sign.
    #[inline(always)]
    pub fn signed(self) -> i64 {
        if self.negative { -(self.digits as i64) } else { self.digits as i64 }
    }

    /// The nearest double, where one division gives it: both operands must be exact.
    #[inline(always)]
    pub fn to_f64(self) -> Option<f64> {
        let magnitude = self.digits as i64 as f64 / POWERS_OF_TEN[self.scale] as i64 as f64;
        let signed = f64::from_bits(magnitude.to_bits() | u64::from(self.negative) << 63);
        (self.digits <= 1 << 53).then_some(signed)
    }

    /// The nearest double to digits that are not zero, by long division.
    #[inline(always)]
    pub fn nearest(self) -> f64 {
        let divisor = POWERS_OF_TEN[self.scale];
        let (up, down) = (self.digits.leading_zeros(), divisor.leading_zeros());
        let (dividend, divisor) =
            (u128::from(self.digits << up) << 62, u128::from(divisor << down));
        // The quotient has nine bits to spare, so its last can tell of a remainder.
        let quotient = (dividend / divisor) as i64;
        let is_inexact = quotient as u128 * divisor != dividend;
        let unit = u64::from(1023 + down - up - 62) << 52 | u64::from(self.negative) << 63;
        (quotient | i64::from(is_inexact)) as f64 * f64::from_bits(unit)
    }
}
