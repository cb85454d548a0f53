//! Short cuts for the usual spelling of the less usual scalars. They are kept out of line, so that
//! the loops of [`super::fast`] stay small.

use fearless_simd::prelude::*;
use fearless_simd_macros::simd;
use planish_schema::{Scalar, TimeFormats, Type, Unit};

use super::{Context, Form, Node, fast};
use crate::builder::{Values, cell};
use crate::coerce::{coerce_text, timestamp_of};
use crate::json::Json;
use crate::json::digits::{POWERS_OF_TEN, ShortNumber, short_number, usual_number};
use crate::json::scan::{BLOCK, byte_at, load, read_string, string_stops};
use crate::json::syntax::{skip_number, skip_value};
use crate::{Floats, Rules};

/// Stores the value at `at` and returns its end, if its type surely takes it as it stands.
/// Otherwise nothing is stored.
#[simd]
#[inline(never)]
pub(super) fn value<S: Simd>(
    simd: S,
    node: &mut Node,
    context: &Context,
    bytes: &[u8],
    at: usize,
    row: usize,
) -> Option<usize> {
    let first = byte_at(bytes, at);
    if let (Values::Bytes(json), Type::Any) = (&mut node.values, &node.reading.slot.ty) {
        let end = skip_value(simd, bytes, at, node.reading.depth).ok()?;
        match first {
            b'n' => return None,
            b'{' | b'[' if bytes[at..end].iter().any(|&byte| byte <= b' ') => return None,
            _ => json.push_within(row, bytes, at..end),
        }
        return Some(end);
    }
    if let Some(end) = usual(simd, node, context, bytes, at, row) {
        return Some(end);
    }
    let (Type::Scalar(scalar), Form::Direct | Form::Coerced) =
        (&node.reading.slot.ty, node.reading.form)
    else {
        return None;
    };
    let (text, end) = match first {
        b'"' => plain_string(simd, bytes, at)?,
        _ => usual_number(bytes, at).map(|end| (&bytes[at..end], end))?,
    };
    // A blank may stand for null, and so for a default.
    text.first().filter(|first| !first.is_ascii_whitespace())?;
    let (value, times) = (Json::checked(&bytes[at..end]), &context.conformer.schema.times);
    node.set(row, coerce_text(value, text.into(), scalar, &context.rules, times)?);
    Some(end)
}

/// The text and the end of a string that has no escape.
#[inline(always)]
fn plain_string<S: Simd>(simd: S, bytes: &[u8], start: usize) -> Option<(&[u8], usize)> {
    let mut at = start + 1;
    loop {
        let plain = string_stops(load(simd, bytes, at)).trailing_zeros() as usize;
        at += plain;
        if plain < BLOCK {
            return (byte_at(bytes, at) == b'"').then(|| (&bytes[start + 1..at], at + 1));
        }
    }
}

/// A short number, which may be in quotes if the rules allow that. Its end is after them.
#[inline(always)]
fn number<const FRACTION: bool>(bytes: &[u8], at: usize, rules: &Rules) -> Option<ShortNumber> {
    if byte_at(bytes, at) != b'"' {
        return short_number::<FRACTION>(bytes, at);
    }
    let number = short_number::<FRACTION>(bytes, at + 1)?;
    (rules.parse_text && byte_at(bytes, number.end) == b'"')
        .then_some(ShortNumber { end: number.end + 1, ..number })
}

/// The spellings that are common enough to be worth a way round [`coerce_text`].
#[inline(always)]
fn usual<S: Simd>(
    simd: S,
    node: &mut Node,
    context: &Context,
    bytes: &[u8],
    at: usize,
    row: usize,
) -> Option<usize> {
    let (Type::Scalar(scalar), rules) = (&node.reading.slot.ty, &context.rules) else {
        return None;
    };
    let (is_direct, range) = (node.reading.form == Form::Direct, node.reading.range);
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
        (Values::Int64(values), _) if is_direct => {
            let (integer, end) = fast::integer(number::<false>(bytes, at, rules)?, range)?;
            *cell(values, row) = integer;
            Some(end)
        }
        (Values::Int32(values), _) if is_direct => {
            let (integer, end) = fast::integer(number::<false>(bytes, at, rules)?, range)?;
            *cell(values, row) = integer as i32;
            Some(end)
        }
        (Values::Float64(values), _) if is_direct => {
            let (float, end) = match byte_at(bytes, at) {
                b'"' => fast::double(number::<true>(bytes, at, rules)?, rules)?,
                _ => long_fraction(bytes, at, rules)?,
            };
            *cell(values, row) = float;
            Some(end)
        }
        (Values::Decimal(values), Scalar::UInt64) => {
            let number = short_number::<false>(bytes, at).filter(|number| !number.negative)?;
            *cell(values, row) = number.digits.into();
            Some(number.end)
        }
        (Values::Decimal(values), Scalar::Decimal { precision, scale }) => {
            let number = number::<true>(bytes, at, rules)?;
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
        (Values::Int64(values), Scalar::Timestamp { unit, .. })
            if rules.timestamp_text
                && !(rules.counts_seconds || rules.counts_millis)
                && context.conformer.schema.times == TimeFormats::default() =>
        {
            let number = short_number::<false>(bytes, at)?;
            timestamp_of(number.signed(), *unit)?;
            *cell(values, row) = number.signed();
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
