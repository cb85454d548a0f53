//! The least and greatest value of a column chunk, as its statistics state them.

use parquet::basic::Type;
use parquet::data_type::{ByteArray, FixedLenByteArray};
use parquet::file::statistics::{Statistics, ValueStatistics};
use parquet::schema::types::ColumnDescriptor;

use super::dictionary::Value;

/// Longer strings are stated by a bound of about this many bytes.
const MAX_LENGTH: usize = 64;

#[derive(Clone, Debug, Default)]
pub enum Bounds {
    /// There is no value.
    #[default]
    Empty,
    /// Of booleans, integers, decimals and times.
    Integer(i128, i128),
    Float(f64, f64),
    /// There is a NaN. Engines that sort it above all numbers would skip it by a finite bound.
    Unordered,
    /// No longer than is needed to shorten them.
    Bytes(Vec<u8>, Vec<u8>),
}

impl Bounds {
    pub fn of_integers<T: Copy + Ord + Into<i128>>(values: &[T]) -> Self {
        let Some(&first) = values.first() else { return Self::Empty };
        let (min, max) = values
            .iter()
            .fold((first, first), |(min, max), &value| (min.min(value), max.max(value)));
        Self::Integer(min.into(), max.into())
    }

    pub fn of_floats(values: impl Iterator<Item = f64>) -> Self {
        // In this order floats compare as integers, which vector instructions can do, and NaN lies
        // beyond the infinities.
        let flip = |bits: i64| bits ^ ((bits >> 63) as u64 >> 1) as i64;
        let keys = values.map(|value| flip(value.to_bits() as i64));
        let (min, max) =
            keys.fold((i64::MAX, i64::MIN), |(min, max), key| (min.min(key), max.max(key)));
        match [min, max].map(|key| f64::from_bits(flip(key) as u64)) {
            _ if min > max => Self::Empty,
            [min, max] if min.is_nan() || max.is_nan() => Self::Unordered,
            [min, max] => Self::Float(min, max),
        }
    }

    #[inline(always)]
    pub fn of_bytes<'a>(mut values: impl Iterator<Item = Value<'a>>) -> Self {
        // The first 16 bytes, as a number, settle most comparisons; for times and URLs, the next do.
        let key = |value: Value<'a>| (value.head.swap_bytes(), value.second_key(), value.bytes);
        let Some(first) = values.next().map(key) else { return Self::Empty };
        let (mut min, mut max) = (first, first);
        for value in values {
            let head = value.head.swap_bytes();
            if head >= max.0 || head <= min.0 {
                let value = key(value);
                (min, max) = (min.min(value), max.max(value));
            }
        }
        let head = |value: &[u8]| value[..value.len().min(MAX_LENGTH + 1)].to_vec();
        Self::Bytes(head(min.2), head(max.2))
    }

    pub fn merge(&mut self, other: Self) {
        *self = match (std::mem::take(self), other) {
            (Self::Empty, only) | (only, Self::Empty) => only,
            (Self::Integer(a, b), Self::Integer(c, d)) => Self::Integer(a.min(c), b.max(d)),
            (Self::Float(a, b), Self::Float(c, d)) => Self::Float(a.min(c), b.max(d)),
            (Self::Bytes(a, b), Self::Bytes(c, d)) => Self::Bytes(a.min(c), b.max(d)),
            _ => Self::Unordered,
        };
    }

    pub fn into_statistics(self, column: &ColumnDescriptor, nulls: u64) -> Statistics {
        let is_signed = column.sort_order().is_signed();
        fn state<T>(bounds: Option<[T; 2]>, nulls: u64, is_signed: bool) -> ValueStatistics<T> {
            let [min, max] = bounds.map_or([None, None], |bounds| bounds.map(Some));
            ValueStatistics::new(min, max, None, Some(nulls), false)
                .with_backwards_compatible_min_max(is_signed)
        }
        let integers = if let Self::Integer(min, max) = self { Some([min, max]) } else { None };
        // The format wants a zero bound to admit both zeros.
        let floats = match self {
            Self::Float(min, max) => Some([if min == 0.0 { -0.0 } else { min }, max + 0.0]),
            _ => None,
        };
        match (column.physical_type(), self) {
            (Type::BOOLEAN, _) => {
                Statistics::Boolean(state(integers.map(|b| b.map(|n| n != 0)), nulls, false))
            }
            (Type::INT32, _) => {
                Statistics::Int32(state(integers.map(|b| b.map(|n| n as i32)), nulls, is_signed))
            }
            (Type::INT64, _) => {
                Statistics::Int64(state(integers.map(|b| b.map(|n| n as i64)), nulls, is_signed))
            }
            (Type::FLOAT, _) => {
                Statistics::Float(state(floats.map(|b| b.map(|x| x as f32)), nulls, is_signed))
            }
            (Type::DOUBLE, _) => Statistics::Double(state(floats, nulls, is_signed)),
            (Type::FIXED_LEN_BYTE_ARRAY, _) => {
                let skipped = 16 - column.type_length() as usize;
                let bytes = |n: i128| FixedLenByteArray::from(n.to_be_bytes()[skipped..].to_vec());
                Statistics::FixedLenByteArray(state(integers.map(|b| b.map(bytes)), nulls, false))
            }
            (_, Self::Bytes(min, max)) => {
                let exact = [min.len() <= MAX_LENGTH, max.len() <= MAX_LENGTH];
                let is_text = column.logical_type_ref().is_some();
                let max =
                    if exact[1] { Some(max) } else { just_above(shortened(max, is_text), is_text) };
                let bounds = max.map(|max| [ByteArray::from(shortened(min, is_text)), max.into()]);
                let stated = state(bounds, nulls, false);
                Statistics::ByteArray(
                    stated.with_min_is_exact(exact[0]).with_max_is_exact(exact[1]),
                )
            }
            _ => Statistics::ByteArray(state(None, nulls, false)),
        }
    }
}

fn shortened(mut value: Vec<u8>, is_text: bool) -> Vec<u8> {
    value.truncate(MAX_LENGTH);
    if is_text && let Err(error) = str::from_utf8(&value) {
        value.truncate(error.valid_up_to());
    }
    value
}

/// A short value above all that start with `prefix`, if there is one.
fn just_above(mut prefix: Vec<u8>, is_text: bool) -> Option<Vec<u8>> {
    if !is_text {
        prefix.truncate(prefix.iter().rposition(|&byte| byte < u8::MAX)? + 1);
        *prefix.last_mut()? += 1;
        return Some(prefix);
    }
    let mut text = String::from_utf8(prefix).ok()?;
    loop {
        if let Some(next) = (text.pop()?..=char::MAX).nth(1) {
            text.push(next);
            return Some(text.into_bytes());
        }
    }
}
