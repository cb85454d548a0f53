//! One JSON value as one scalar type, under a table of rules.

use std::borrow::Cow;

use base64::Engine;
use base64::engine::{DecodePaddingMode, GeneralPurpose, GeneralPurposeConfig};
use planish_schema::{Scalar, TimeFormats, Unit, Zone};

use crate::json::{Json, Kind, write};
use crate::number::Number;
use crate::temporal::{self, DAYS, SECONDS_PER_DAY};
use crate::{Blanks, Floats, Rules};

/// A scalar in the form in which its column stores it.
#[derive(Clone, Debug, PartialEq)]
pub enum Datum<'a> {
    Null,
    Boolean(bool),
    Int32(i32),
    Int64(i64),
    Float32(f32),
    Float64(f64),
    Decimal(i128),
    /// Text, binary, or the JSON of a decimal that is too wide for `Decimal`.
    Bytes(Cow<'a, [u8]>),
}

/// `value`, which is not null, as a `scalar`; or `None` if the rules do not allow it.
pub fn coerce<'a>(
    value: Json<'a>,
    scalar: &Scalar,
    rules: &Rules,
    times: &TimeFormats,
) -> Option<Datum<'a>> {
    coerce_text(value, value.text(), scalar, rules, times)
}

/// The same, given the value's [`Json::text`].
pub fn coerce_text<'a>(
    value: Json<'a>,
    text: Cow<'a, [u8]>,
    scalar: &Scalar,
    rules: &Rules,
    times: &TimeFormats,
) -> Option<Datum<'a>> {
    let kind = value.kind();
    let is_string = kind == Kind::String;
    match scalar {
        Scalar::Null => None,
        Scalar::EmptyObject => {
            (kind == Kind::Object && *text == *b"{}").then_some(Datum::Bytes(text))
        }
        Scalar::BoundedText(most) if !most.holds(&text) => None,
        Scalar::Text | Scalar::BoundedText(_) => {
            let coerced = match kind {
                Kind::Object => rules.objects_as_text,
                Kind::Array => rules.values_as_text && rules.arrays_as_text,
                _ => rules.values_as_text,
            };
            (is_string || coerced).then_some(Datum::Bytes(text))
        }
        Scalar::Uuid => (is_string && is_uuid(&text)).then_some(Datum::Bytes(text)),
        Scalar::Enum(names) => {
            let known = is_string && names.symbols.iter().any(|symbol| *symbol.as_bytes() == *text);
            known.then_some(Datum::Bytes(text))
        }
        Scalar::Bytes | Scalar::Geometry(_) => {
            binary(value, rules).map(|bytes| Datum::Bytes(bytes.into()))
        }
        Scalar::Fixed(size) => binary(value, rules)
            .filter(|bytes| bytes.len() == *size)
            .map(|bytes| Datum::Bytes(bytes.into())),
        _ if rules.blanks == Blanks::Zero && text.is_empty() => {
            let zero: &[u8] = if *scalar == Scalar::Boolean { b"false" } else { b"0" };
            coerce(Json::checked(zero), scalar, rules, times)
        }
        Scalar::Boolean => {
            let truth = text.eq_ignore_ascii_case(b"true");
            let spelt = truth || text.eq_ignore_ascii_case(b"false");
            (spelt && (!is_string || rules.parse_text)).then_some(Datum::Boolean(truth))
        }
        _ if !is_string && kind != Kind::Number => None,
        _ if rules.blanks == Blanks::Null && text.trim_ascii().is_empty() => Some(Datum::Null),
        Scalar::Timestamp { unit, .. }
            if rules.counts_seconds
                && (!is_string || rules.parse_text)
                && let Some(seconds) = Number::parse(&text) =>
        {
            timestamp_of(seconds.scaled(unit.digits())?.try_into().ok()?, *unit)
        }
        Scalar::Timestamp { .. } if !rules.timestamp_text => None,
        Scalar::Date | Scalar::Timestamp { .. } if rules.counts_millis => {
            millis_or_text(&text, is_string, scalar)
        }
        _ if is_string && let Some(datum) = by_pattern(&text, scalar, times) => Some(datum),
        // Inference takes only what a pattern fits for a time.
        Scalar::Date | Scalar::Time(_) | Scalar::Timestamp { .. }
            if rules.floats == Floats::Inferred && *times != TimeFormats::default() =>
        {
            None
        }
        Scalar::Time(unit) | Scalar::Timestamp { unit, .. }
            if times.counts_millis
                && let Some(count) = integer(&text, is_string, &Rules::STRICT) =>
        {
            // A count that would be past the year 9999 is of microseconds.
            let digits =
                if count > ((*DAYS.end() + 1) * SECONDS_PER_DAY * 1000).into() { 6 } else { 3 };
            in_unit(count, digits, *unit, scalar)
        }
        Scalar::Date => date(&text, is_string),
        Scalar::Time(unit) => time(&text, *unit),
        Scalar::Timestamp { unit, utc } => timestamp(&text, is_string, *unit, *utc),
        _ if is_string && !rules.parse_text => None,
        Scalar::Int8
        | Scalar::Int16
        | Scalar::Int32
        | Scalar::Int64
        | Scalar::UInt8
        | Scalar::UInt16
        | Scalar::UInt32
        | Scalar::UInt64 => in_range(integer(&text, is_string, rules)?, scalar),
        Scalar::Float32 => float(&text, f32::MANTISSA_DIGITS, rules).map(Datum::Float32),
        Scalar::Float64 => float(&text, f64::MANTISSA_DIGITS, rules).map(Datum::Float64),
        Scalar::Decimal { precision, scale } => decimal(&text, *precision, *scale),
        Scalar::FloatingDecimal { digits, max_exponent } => {
            let scale = max_exponent + digits - 2;
            let fits = Number::parse(&text)?.significant_digits() <= *digits as usize;
            decimal(&text, max_exponent + 1 + scale, scale).filter(|_| fits)
        }
        // Java's BigDecimal, which Avro's big-decimal is, has a 32-bit scale.
        Scalar::BigDecimal => decimal(&text, u32::MAX - 1, i32::MAX as u32),
    }
}

impl Datum<'_> {
    /// Whether it is what a zeroed buffer holds.
    pub fn is_zero(&self) -> bool {
        match self {
            Self::Boolean(false) | Self::Int32(0) | Self::Int64(0) | Self::Decimal(0) => true,
            Self::Float32(value) => value.to_bits() == 0,
            Self::Float64(value) => value.to_bits() == 0,
            Self::Bytes(bytes) => bytes.is_empty(),
            _ => false,
        }
    }

    /// Appends the value as JSON output spells a `scalar`.
    pub fn write_json(&self, scalar: &Scalar, out: &mut Vec<u8>) {
        match (self, scalar.widened()) {
            (Self::Null, _) => out.extend_from_slice(b"null"),
            (Self::Boolean(value), _) => write::boolean(*value, out),
            (Self::Int32(value), _) => Self::Int64((*value).into()).write_json(scalar, out),
            (Self::Int64(days), Scalar::Date) => write::quoted(out, |out| write::date(*days, out)),
            (Self::Int64(units), Scalar::Time(unit)) => {
                write::quoted(out, |out| write::time(*units, unit.digits(), out));
            }
            (Self::Int64(units), Scalar::Timestamp { unit, utc }) => {
                write::quoted(out, |out| write::timestamp(*units, unit.digits(), *utc, out));
            }
            (Self::Int64(value), _) => write::integer(*value, out),
            (Self::Float32(value), _) => write::json_float(*value, out),
            (Self::Float64(value), _) => write::json_float(*value, out),
            (Self::Decimal(unscaled), Scalar::Decimal { scale, .. }) => {
                write::decimal(*unscaled, *scale as usize, out);
            }
            (Self::Decimal(value), _) => write::integer(*value, out),
            (Self::Bytes(json), Scalar::Decimal { .. } | Scalar::BigDecimal) => {
                out.extend_from_slice(json);
            }
            (Self::Bytes(bytes), Scalar::Bytes | Scalar::Fixed(_)) => {
                write::quoted(out, |out| write::base64(bytes, out));
            }
            (Self::Bytes(text), _) => write::string(text, out),
        }
    }
}

fn integer(text: &[u8], is_string: bool, rules: &Rules) -> Option<i128> {
    let number = Number::parse(text)?;
    (number.is_integer_literal || (rules.whole_fractions && !is_string))
        .then(|| number.scaled(0))?
}

fn in_range<'a>(integer: i128, scalar: &Scalar) -> Option<Datum<'a>> {
    scalar.range()?.contains(&integer).then(|| match scalar.widened() {
        Scalar::Int32 => Datum::Int32(integer as i32),
        Scalar::Int64 => Datum::Int64(integer as i64),
        _ => Datum::Decimal(integer),
    })
}

fn float<F>(text: &[u8], mantissa_bits: u32, rules: &Rules) -> Option<F>
where
    F: fast_float2::FastFloat + Into<f64> + Copy,
{
    let text = if rules.trim_text { text.trim_ascii() } else { text };
    let rounded: F = fast_float2::parse(text).ok()?;
    let Some(number) = Number::parse(text) else {
        return matches!(text, b"NaN" | b"Infinity" | b"+Infinity" | b"-Infinity")
            .then_some(rounded);
    };
    let allowed = match rules.floats {
        _ if number.is_integer_literal && !rules.integer_floats => false,
        Floats::Inferred => number.survives_as(rounded.into()),
        Floats::SmallIntegers if number.is_integer_literal => {
            number.scaled(0).is_some_and(|integer| integer.unsigned_abs() <= 1 << mantissa_bits)
        }
        Floats::SmallIntegers | Floats::Nearest => number.is_in_range_of(rounded.into()),
    };
    allowed.then_some(rounded)
}

fn decimal<'a>(text: &[u8], precision: u32, scale: u32) -> Option<Datum<'a>> {
    let number = Number::parse(text)?;
    if number.scale() > scale.into() || number.whole_digits() > (precision - scale).into() {
        return None;
    }
    if precision <= Scalar::MAX_PRECISION {
        return number.scaled(scale).map(Datum::Decimal);
    }
    let mut json = Vec::new();
    number.write(&mut json);
    Some(Datum::Bytes(json.into()))
}

/// `text` as a date, time or timestamp, if the pattern for that type fits it.
pub fn by_pattern<'a>(text: &[u8], scalar: &Scalar, times: &TimeFormats) -> Option<Datum<'a>> {
    let (pattern, unit) = match scalar {
        Scalar::Date => (&times.date, None),
        Scalar::Time(unit) => (&times.time, Some(unit)),
        Scalar::Timestamp { unit, .. } => (&times.timestamp, Some(unit)),
        _ => return None,
    };
    let instant = pattern.as_ref()?.read(str::from_utf8(text).ok()?, Zone::UTC)?;
    let nanos = i128::from(instant.timestamp()) * 1_000_000_000
        + i128::from(instant.timestamp_subsec_nanos());
    let day = i128::from(SECONDS_PER_DAY) * 1_000_000_000;
    match (scalar, unit) {
        (Scalar::Time(_), Some(unit)) => in_unit(nanos.rem_euclid(day), 9, *unit, scalar),
        (_, Some(unit)) => in_unit(nanos, 9, *unit, scalar),
        (_, None) => (nanos % day == 0).then_some(Datum::Int32((nanos / day) as i32)),
    }
}

/// A count of `digits` decimals of a second as a time or timestamp, if `unit` holds it.
fn in_unit<'a>(count: i128, digits: u32, unit: Unit, scalar: &Scalar) -> Option<Datum<'a>> {
    let (scaled, step) = (count.checked_mul(10_i128.pow(unit.digits()))?, 10_i128.pow(digits));
    let units = i64::try_from((scaled % step == 0).then_some(scaled / step)?).ok()?;
    if matches!(scalar, Scalar::Time(_)) { time_of(units, unit) } else { timestamp_of(units, unit) }
}

/// A date or a timestamp under [`Rules::counts_millis`].
fn millis_or_text<'a>(text: &[u8], is_string: bool, scalar: &Scalar) -> Option<Datum<'a>> {
    let millis = || integer(text, false, &Rules::ESRI);
    let days = match (scalar, is_string) {
        (Scalar::Timestamp { unit, .. }, false) => return in_unit(millis()?, 3, *unit, scalar),
        (Scalar::Timestamp { unit, .. }, true) => {
            let (units, _) = temporal::read_timestamp(text, unit.digits())?;
            return timestamp_of(units.try_into().ok()?, *unit);
        }
        (_, false) => i64::try_from(millis()?).ok()?.div_euclid(SECONDS_PER_DAY * 1000),
        (_, true) => match temporal::read_date(text)? {
            (days, [] | [b' ' | b'T' | b't', ..]) => days,
            _ => return None,
        },
    };
    DAYS.contains(&days).then_some(Datum::Int32(days as i32))
}

/// Avro counts days and NiFi milliseconds. No day count up to the year 9999 reaches 3,000,000.
fn date<'a>(text: &[u8], is_string: bool) -> Option<Datum<'a>> {
    let days = match Number::parse(text) {
        Some(number) if number.is_integer_literal || !is_string => {
            let count = i64::try_from(number.scaled(0)?).ok()?;
            if count.unsigned_abs() < 3_000_000 {
                count
            } else {
                count.div_euclid(SECONDS_PER_DAY * 1000)
            }
        }
        _ if let Some((days, [])) = temporal::read_date(text) => days,
        _ => {
            let seconds = temporal::read_timestamp(text, 0)?.0 as i64;
            (seconds % SECONDS_PER_DAY == 0).then_some(seconds / SECONDS_PER_DAY)?
        }
    };
    DAYS.contains(&days).then_some(Datum::Int32(days as i32))
}

fn time<'a>(text: &[u8], unit: Unit) -> Option<Datum<'a>> {
    let units = match temporal::read_time(text, unit.digits()) {
        Some((units, [])) => units,
        _ => i64::try_from(Number::parse(text)?.scaled(0)?).ok()?,
    };
    time_of(units, unit)
}

fn time_of<'a>(units: i64, unit: Unit) -> Option<Datum<'a>> {
    let datum = if unit == Unit::Millis { Datum::Int32(units as i32) } else { Datum::Int64(units) };
    (0..SECONDS_PER_DAY * 10_i64.pow(unit.digits())).contains(&units).then_some(datum)
}

/// An integer is in the type's own unit, and a number with a fraction is seconds.
fn timestamp<'a>(text: &[u8], is_string: bool, unit: Unit, utc: bool) -> Option<Datum<'a>> {
    let units = match temporal::read_timestamp(text, unit.digits()) {
        // A local timestamp has nowhere to keep a zone.
        Some((units, zoned)) => (utc || !zoned).then_some(units)?,
        None => match Number::parse(text)? {
            number if number.is_integer_literal => number.scaled(0)?,
            _ if is_string => return None,
            number => number.scaled(unit.digits())?,
        },
    };
    timestamp_of(units.try_into().ok()?, unit)
}

pub fn timestamp_of<'a>(units: i64, unit: Unit) -> Option<Datum<'a>> {
    let days = units.div_euclid(SECONDS_PER_DAY * 10_i64.pow(unit.digits()));
    DAYS.contains(&days).then_some(Datum::Int64(units))
}

/// The bytes that `text` spells in base64, padded or not.
pub fn base64(text: &[u8]) -> Option<Vec<u8>> {
    const BASE64: GeneralPurpose = GeneralPurpose::new(
        &base64::alphabet::STANDARD,
        GeneralPurposeConfig::new().with_decode_padding_mode(DecodePaddingMode::Indifferent),
    );
    BASE64.decode(text).ok()
}

/// NiFi writes bytes as an array of numbers, signed; planish writes base64.
fn binary(value: Json, rules: &Rules) -> Option<Vec<u8>> {
    let byte = |element: Json| {
        let number = Number::parse(element.bytes())?.scaled(0)?;
        (-128..=255).contains(&number).then_some(number as u8)
    };
    match value.kind() {
        Kind::String => base64(&value.text()),
        Kind::Array if rules.byte_arrays => value.elements().map(byte).collect(),
        _ => None,
    }
}

fn is_uuid(text: &[u8]) -> bool {
    const FORM: &[u8; 36] = b"00000000-0000-0000-0000-000000000000";
    // With no early exit, this becomes vector instructions.
    let fits = |all, (byte, form): (&u8, &u8)| {
        all & if *form == b'-' { byte == form } else { byte.is_ascii_hexdigit() }
    };
    text.len() == FORM.len() && text.iter().zip(FORM).fold(true, fits)
}
