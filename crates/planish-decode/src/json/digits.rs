//! JSON's numbers, read eight digits at a time. Text is taken as in [`super::scan`].

use super::scan::{byte_at, window};
use super::syntax::{Expected, SyntaxError};

/// An integer of up to 63 bits, or a fraction of up to 18 significant digits: `digits / 10^scale`.
#[derive(Clone, Copy)]
pub struct ShortNumber {
    pub negative: bool,
    pub digits: u64,
    pub scale: usize,
    pub end: usize,
}

pub const POWERS_OF_TEN: [u64; 20] = powers(10);
const POWERS_OF_FIVE: [u64; 28] = powers(5);

const fn powers<const N: usize>(base: u64) -> [u64; N] {
    let mut powers = [1; N];
    let mut index = 1;
    while index < N {
        powers[index] = powers[index - 1] * base;
        index += 1;
    }
    powers
}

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

/// `value` with the first `count` digits of `word` after it, wrapping.
#[inline(always)]
fn append(value: u64, word: u64, count: usize) -> u64 {
    // Pairs of digits, then fours, then all eight; the shift supplies leading zeros.
    let word = word.unbounded_shl(64 - 8 * count as u32);
    let word = (word.wrapping_mul(10 << 8 | 1) >> 8) & 0x00ff_00ff_00ff_00ff;
    let word = (word.wrapping_mul(100 << 16 | 1) >> 16) & 0x0000_ffff_0000_ffff;
    let word = word.wrapping_mul(10_000 << 32 | 1) >> 32;
    value.wrapping_mul(POWERS_OF_TEN[count]).wrapping_add(word)
}

/// The digits from `at` as a number, wrapping, and their end.
#[inline(always)]
fn read_digits(bytes: &[u8], mut at: usize) -> (u64, usize) {
    let mut value = 0;
    loop {
        let word = digit_word(bytes, at);
        let count = leading_digits(word);
        (value, at) = (append(value, word, count), at + count);
        if count < 8 {
            return (value, at);
        }
    }
}

/// Appends the digits from `at` to `whole`, if all stay under 10^18. Returns how many they are too.
#[inline(always)]
fn read_fraction(bytes: &[u8], at: usize, whole: u64) -> Option<(u64, usize)> {
    let first = digit_word(bytes, at);
    let count = leading_digits(first);
    if count < 8 {
        let fits = (count > 0) & (whole < POWERS_OF_TEN[18 - count]);
        return fits.then_some((append(whole, first, count), count));
    }
    // A double in full has 15 to 17 digits at random, so no branch may ask how many more follow.
    let (second, third) = (digit_word(bytes, at + 8), digit_word(bytes, at + 16));
    let more = leading_digits(second);
    let last = std::hint::select_unpredictable(more == 8, leading_digits(third), 0);
    let head = append(whole, first, 8);
    let fits = (whole < POWERS_OF_TEN[10]) & (head < POWERS_OF_TEN[18 - more - last]) & (last < 8);
    fits.then_some((append(append(head, second, more), third, last), 8 + more + last))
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

/// Reads the number at `at` if it is valid, short and has no exponent. Without `FRACTION` it must be
/// an integer.
#[inline(always)]
pub fn short_number<const FRACTION: bool>(bytes: &[u8], at: usize) -> Option<ShortNumber> {
    before_exponent::<FRACTION>(bytes, at)
        .filter(|number| byte_at(bytes, number.end) | 0x20 != b'e')
}

/// As [`short_number`], with any small exponent that leaves a fraction.
#[inline(always)]
pub fn short_float(bytes: &[u8], at: usize) -> Option<ShortNumber> {
    let number = before_exponent::<true>(bytes, at)?;
    if byte_at(bytes, number.end) | 0x20 != b'e' {
        return Some(number);
    }
    let sign = byte_at(bytes, number.end + 1);
    let start = number.end + 1 + usize::from(matches!(sign, b'-' | b'+'));
    let word = digit_word(bytes, start);
    let count = Some(leading_digits(word)).filter(|count| (1..4).contains(count))?;
    let exponent = append(0, word, count) as usize;
    let scale =
        if sign == b'-' { number.scale + exponent } else { number.scale.saturating_sub(exponent) };
    (1..POWERS_OF_FIVE.len()).contains(&scale).then_some(ShortNumber {
        scale,
        end: start + count,
        ..number
    })
}

#[inline(always)]
fn before_exponent<const FRACTION: bool>(bytes: &[u8], at: usize) -> Option<ShortNumber> {
    let negative = byte_at(bytes, at) == b'-';
    let start = at + usize::from(negative);
    let (whole, end) = read_digits(bytes, start);
    let count = end - start;
    let is_padded = (count > 1) & (byte_at(bytes, start) == b'0');
    if !(1..=19).contains(&count) | (whole > i64::MAX as u64) | is_padded {
        return None;
    }
    if byte_at(bytes, end) != b'.' {
        return Some(ShortNumber { negative, digits: whole, scale: 0, end });
    }
    let (digits, scale) = FRACTION.then(|| read_fraction(bytes, end + 1, whole))??;
    Some(ShortNumber { negative, digits, scale, end: end + 1 + scale })
}

impl ShortNumber {
    /// The digits with their sign.
    #[inline(always)]
    pub fn signed(self) -> i64 {
        if self.negative { -(self.digits as i64) } else { self.digits as i64 }
    }

    /// The nearest double.
    #[inline(always)]
    pub fn to_f64(self) -> f64 {
        let sign = u64::from(self.negative) << 63;
        // One division is enough where both operands are exact. The bound is well under that, so
        // that doubles in full all go the other way, and the branch is foreseen.
        if self.digits < POWERS_OF_TEN[13] && self.scale <= 18 {
            let magnitude = self.digits as i64 as f64 / POWERS_OF_TEN[self.scale] as i64 as f64;
            return f64::from_bits(magnitude.to_bits() | sign);
        }
        // Long division by the power of five. The power of two goes to the exponent.
        let divisor = POWERS_OF_FIVE[self.scale];
        let (up, down) = ((self.digits | 1).leading_zeros(), divisor.leading_zeros());
        let (dividend, divisor) =
            (u128::from(self.digits << up) << 62, u128::from(divisor << down));
        // The quotient has nine bits to spare, so its last can tell of a remainder.
        let quotient = (dividend / divisor) as i64;
        let is_inexact = quotient as u128 * divisor != dividend;
        let unit = u64::from(1023 + down - up - 62 - self.scale as u32) << 52 | sign;
        (quotient | i64::from(is_inexact)) as f64 * f64::from_bits(unit)
    }
}
