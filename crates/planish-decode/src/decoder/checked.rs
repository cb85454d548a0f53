//! Short cuts for the usual spelling of the less usual scalars. They are kept out of line, so that
//! the loops of [`super::fast`] stay small.

use fearless_simd::prelude::*;
use fearless_simd_macros::simd;
use planish_schema::{Scalar, Type, Unit};

use super::{Form, Node};
use crate::builder::{Values, cell};
use crate::json::digits::{POWERS_OF_TEN, short_number};
use crate::json::scan::{byte_at, read_string};
use crate::json::syntax::skip_number;
use crate::{Floats, Rules};

/// Stores the value at `at` and returns its end, if its type surely takes it as it stands.
/// Otherwise nothing is stored.
#[simd]
#[inline(never)]
pub(super) fn value<S: Simd>(
    simd: S,
    node: &mut Node,
    rules: &Rules,
    bytes: &[u8],
    at: usize,
    row: usize,
) -> Option<usize> {
    let Type::Scalar(scalar) = &node.reading.slot.ty else { return None };
    match (&mut node.values, scalar) {
        (Values::Bytes(texts), Scalar::BoundedText(_) | Scalar::Enum(_))
            if byte_at(bytes, at) == b'"' =>
        {
            let start = texts.data.len();
            texts
                .append(
                    row,
                    #[inline(always)]
                    |out| {
                        let end = read_string(simd, bytes, at, out).map_err(drop)?;
                        if takes_text(scalar, &out[start..]) { Ok(end) } else { Err(()) }
                    },
                )
                .ok()
        }
        (Values::Float32(values), _) if rules.floats == Floats::Nearest && rules.integer_floats => {
            // No short number is out of a single's range.
            let end = short_number::<true>(bytes, at)?.end;
            *cell(values, row) = fast_float2::parse(&bytes[at..end]).ok()?;
            Some(end)
        }
        (Values::Float64(values), _) if node.reading.form == Form::Direct => {
            let (float, end) = long_fraction(bytes, at, rules)?;
            *cell(values, row) = float;
            Some(end)
        }
        (Values::Decimal(values), Scalar::UInt64) => {
            let number = short_number::<false>(bytes, at).filter(|number| !number.negative)?;
            *cell(values, row) = number.digits.into();
            Some(number.end)
        }
        (Values::Decimal(values), Scalar::Decimal { precision, scale }) => {
            let number = short_number::<true>(bytes, at)?;
            let shift = POWERS_OF_TEN.get((*scale as usize).checked_sub(number.scale)?)?;
            let unscaled = i128::from(number.signed()) * i128::from(*shift);
            let digits = unscaled.unsigned_abs().checked_ilog10().map_or(0, |log| log + 1);
            (digits <= *precision).then(|| *cell(values, row) = unscaled)?;
            Some(number.end)
        }
        (Values::Bytes(json), Scalar::FloatingDecimal { digits, .. }) => {
            let number = short_number::<true>(bytes, at)?;
            let most = POWERS_OF_TEN.get(*digits as usize).unwrap_or(&u64::MAX);
            let mut text = &bytes[at..number.end];
            if number.scale > 0 {
                let zeros = text.iter().rev().take_while(|&&byte| byte == b'0').count();
                text = &text[..text.len() - zeros - usize::from(zeros == number.scale)];
            }
            (number.digits < *most && text != b"-0").then(|| json.push(row, text))?;
            Some(number.end)
        }
        (Values::Int64(values), Scalar::Timestamp { unit: Unit::Nanos, .. })
            if rules.counts_seconds =>
        {
            let number = short_number::<true>(bytes, at)?;
            let shift = POWERS_OF_TEN[9_usize.checked_sub(number.scale)?];
            *cell(values, row) = number.signed().checked_mul(shift as i64)?;
            Some(number.end)
        }
        _ => None,
    }
}

/// A double with a large exponent or many digits, if it is in range and the rules surely take it.
#[inline(always)]
fn long_fraction(bytes: &[u8], at: usize, rules: &Rules) -> Option<(f64, usize)> {
    let text = &bytes[at..skip_number(bytes, at).ok()?];
    let point = text.iter().position(|&byte| matches!(byte, b'.' | b'e' | b'E'))?;
    if rules.floats == Floats::Inferred {
        let first = text.iter().position(|byte| matches!(byte, b'1'..=b'9'))?;
        let end = text.iter().rposition(|&byte| byte | 0x20 == b'e').unwrap_or(text.len());
        let has_point = first < point && point < end;
        (end.checked_sub(first)? - usize::from(has_point) <= 17).then_some(())?;
    }
    let float: f64 = fast_float2::parse(text).ok()?;
    float.is_normal().then_some((float, at + text.len()))
}

pub(super) fn takes_text(scalar: &Scalar, text: &[u8]) -> bool {
    match scalar {
        Scalar::Text => true,
        Scalar::BoundedText(most) => most.holds(text),
        Scalar::Enum(names) => names.symbols.iter().any(|symbol| symbol.as_bytes() == text),
        _ => false,
    }
}
