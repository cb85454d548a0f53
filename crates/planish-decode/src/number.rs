//! Numbers as their digits, for deciding exactly what a type can hold.

use std::cmp::Ordering;

/// A finite number in decimal notation.
#[derive(Clone, Copy, Debug)]
pub struct Number<'a> {
    negative: bool,
    /// The significant digits, on either side of the point: no zero leads or trails them.
    digits: [&'a [u8]; 2],
    /// The power of ten of the last significant digit.
    exponent: i64,
    /// Whether it is spelt with neither a point nor an exponent.
    pub is_integer_literal: bool,
}

impl<'a> Number<'a> {
    /// Reads JSON's numbers, and those that people put in strings: `+8`, `007`, `.5`, `5.`.
    pub fn parse(text: &'a [u8]) -> Option<Self> {
        let (negative, rest) = sign(text);
        let (whole, rest) = digits(rest);
        let is_integer_literal = rest.is_empty();
        let (fraction, rest) = rest.strip_prefix(b".").map_or((&[][..], rest), digits);
        let exponent = match rest {
            [] => 0,
            [b'e' | b'E', rest @ ..] => exponent(rest)?,
            _ => return None,
        };
        if whole.is_empty() && fraction.is_empty() {
            return None;
        }

        let fraction = without_trailing_zeros(fraction);
        let kept = if fraction.is_empty() { without_trailing_zeros(whole) } else { whole };
        let exponent = exponent + (whole.len() - kept.len()) as i64 - fraction.len() as i64;
        let digits = match without_leading_zeros(kept) {
            [] => [&[][..], without_leading_zeros(fraction)],
            whole => [whole, fraction],
        };
        let exponent = if digits.iter().all(|part| part.is_empty()) { 0 } else { exponent };
        Some(Self { negative, digits, exponent, is_integer_literal })
    }

    /// How many digits it has, less the zeros at either end.
    pub fn significant_digits(&self) -> usize {
        self.digits[0].len() + self.digits[1].len()
    }

    /// How many digits the value needs before the point.
    pub fn whole_digits(&self) -> u64 {
        (self.significant_digits() as i64 + self.exponent).max(0) as u64
    }

    /// How many digits the value needs after the point.
    pub fn scale(&self) -> u64 {
        (-self.exponent).max(0) as u64
    }

    /// The value times `10^scale`, if that is a whole number that fits.
    pub fn scaled(&self, scale: u32) -> Option<i128> {
        let shift = u32::try_from(self.exponent + i64::from(scale)).ok()?;
        let mut all = self.digits[0].iter().chain(self.digits[1]).map(|digit| digit - b'0');
        let digits = match self.significant_digits() {
            ..20 => all.fold(0, |sum, digit| 10 * sum + u64::from(digit)).into(),
            _ => {
                all.try_fold(0_i128, |sum, digit| sum.checked_mul(10)?.checked_add(digit.into()))?
            }
        };
        let magnitude = digits.checked_mul(10_i128.checked_pow(shift)?)?;
        Some(if self.negative { -magnitude } else { magnitude })
    }

    /// Whether `rounded`, this number as a float, has kept its magnitude.
    pub fn is_in_range_of(&self, rounded: f64) -> bool {
        rounded.is_finite() && (rounded != 0.0 || self.significant_digits() == 0)
    }

    /// Whether inference may hold this number as `rounded`: it is in range, and it is an integer
    /// that stays the same or a fraction with no more digits than a double is written with.
    pub fn survives_as(&self, rounded: f64) -> bool {
        if !self.is_in_range_of(rounded) || self.significant_digits() > 17 {
            return false;
        }
        // The same both as a double's exact value and as the digits that it is written with.
        let same = |text: String| {
            Number::parse(text.as_bytes())
                .is_some_and(|n| n.digits.concat() == self.digits.concat())
        };
        !self.is_integer_literal
            || self.whole_digits() <= 15
            || (same(format!("{rounded:.0}")) && same(format!("{rounded}")))
    }

    /// Orders two numbers by their exact values.
    pub fn compare(&self, other: &Self) -> Ordering {
        let sign =
            |n: &Self| i8::from(n.significant_digits() > 0) * if n.negative { -1 } else { 1 };
        let size = |n: &Self| (n.significant_digits() as i64 + n.exponent, n.digits.concat());
        sign(self).cmp(&sign(other)).then_with(|| match sign(self) {
            -1 => size(other).cmp(&size(self)),
            _ => size(self).cmp(&size(other)),
        })
    }

    /// Appends bytes that sort as the value does. The first is below 3, and no key starts another.
    pub fn write_sort_key(&self, out: &mut Vec<u8>) {
        if self.significant_digits() == 0 {
            return out.push(1);
        }
        let size = (self.significant_digits() as i64 + self.exponent) ^ i64::MIN;
        let key = size.to_be_bytes().into_iter().chain(self.digits.concat()).chain([0]);
        out.push(if self.negative { 0 } else { 2 });
        out.extend(key.map(|byte| if self.negative { !byte } else { byte }));
    }

    /// Appends the exact value as a JSON number.
    pub fn write(&self, out: &mut Vec<u8>) {
        /// Beyond this many zeros an exponent is used, so that `1e999999999` stays short.
        const MAX_PADDING: i64 = 100;
        let digits = self.digits.concat();
        let point = digits.len() as i64 + self.exponent;
        let zeros = |count: i64| std::iter::repeat_n(b'0', count.max(0) as usize);
        if self.negative && !digits.is_empty() {
            out.push(b'-');
        }
        if self.exponent > MAX_PADDING || point < -MAX_PADDING {
            out.extend(digits);
            return out.extend(format!("e{}", self.exponent).bytes());
        }
        let (whole, fraction) = digits.split_at(point.clamp(0, digits.len() as i64) as usize);
        out.extend(whole.iter().copied().chain(zeros(if whole.is_empty() {
            1
        } else {
            self.exponent
        })));
        if !fraction.is_empty() {
            out.push(b'.');
            out.extend(zeros(-point).chain(fraction.iter().copied()));
        }
    }
}

fn sign(text: &[u8]) -> (bool, &[u8]) {
    match text {
        [b'-', rest @ ..] => (true, rest),
        [b'+', rest @ ..] => (false, rest),
        _ => (false, text),
    }
}

fn digits(text: &[u8]) -> (&[u8], &[u8]) {
    text.split_at(text.iter().take_while(|byte| byte.is_ascii_digit()).count())
}

/// Stops growing at [`HUGE_EXPONENT`], which is out of every type's range.
fn exponent(text: &[u8]) -> Option<i64> {
    let (negative, rest) = sign(text);
    let (digits, rest) = digits(rest);
    let magnitude =
        digits.iter().fold(0, |sum, digit| (sum * 10 + i64::from(digit - b'0')).min(HUGE_EXPONENT));
    (!digits.is_empty() && rest.is_empty()).then_some(if negative { -magnitude } else { magnitude })
}

const HUGE_EXPONENT: i64 = 1 << 40;

fn without_leading_zeros(digits: &[u8]) -> &[u8] {
    &digits[digits.iter().take_while(|&&digit| digit == b'0').count()..]
}

fn without_trailing_zeros(digits: &[u8]) -> &[u8] {
    &digits[..digits.len() - digits.iter().rev().take_while(|&&digit| digit == b'0').count()]
}
