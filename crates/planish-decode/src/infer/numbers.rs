//! The narrowest type that holds a column's numbers without changing any.

use planish_schema::{Scalar, Type};
use serde::{Deserialize, Serialize};

use crate::json::digits::{POWERS_OF_TEN, ShortNumber};
use crate::number::Number;

/// What is known of some numbers. Every part only grows.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
pub(super) struct Numbers {
    has_integer: bool,
    has_fraction: bool,
    exceeds_int64: bool,
    exceeds_float64: bool,
    /// The most digits before the point, and after it. NaN and the infinities have too many.
    whole_digits: u64,
    scale: u64,
}

/// The type that inference gives a column of these JSON numbers.
pub fn type_of_numbers<'a>(numbers: impl Iterator<Item = &'a [u8]>) -> Type {
    numbers.map(Numbers::of).fold(Numbers::default(), Numbers::and).to_type()
}

impl Numbers {
    pub fn of(text: &[u8]) -> Self {
        let Some(number) = Number::parse(text) else {
            return Self { has_fraction: true, whole_digits: u64::MAX, ..Self::default() };
        };
        let fits_int64 = number.scaled(0).is_some_and(|integer| i64::try_from(integer).is_ok());
        Self {
            has_integer: number.is_integer_literal,
            has_fraction: !number.is_integer_literal,
            exceeds_int64: number.is_integer_literal && !fits_int64,
            exceeds_float64: !fast_float2::parse(text).is_ok_and(|float| number.survives_as(float)),
            whole_digits: number.whole_digits(),
            scale: number.scale(),
        }
    }

    #[must_use]
    pub fn and(self, other: Self) -> Self {
        Self {
            has_integer: self.has_integer || other.has_integer,
            has_fraction: self.has_fraction || other.has_fraction,
            exceeds_int64: self.exceeds_int64 || other.exceeds_int64,
            exceeds_float64: self.exceeds_float64 || other.exceeds_float64,
            whole_digits: self.whole_digits.max(other.whole_digits),
            scale: self.scale.max(other.scale),
        }
    }

    /// A quick test that `number` would add nothing. It may miss some that do not.
    #[inline(always)]
    pub fn surely_cover(&self, number: ShortNumber) -> bool {
        let digits = self.whole_digits.saturating_add(number.scale as u64).min(19) as usize;
        let float_safe = if number.scale == 0 { 1 << 53 } else { POWERS_OF_TEN[17] };
        number.digits < POWERS_OF_TEN[digits]
            && (number.scale > 0 || self.has_integer)
            && (number.scale == 0 || (self.has_fraction && number.scale as u64 <= self.scale))
            && (self.exceeds_float64 || number.digits < float_safe)
    }

    /// A type in which each integer is still known for one.
    pub fn to_verbatim_type(self) -> Type {
        match self.to_type() {
            whole @ Type::Scalar(Scalar::Int64) => whole,
            float @ Type::Scalar(Scalar::Float64) if !self.has_integer => float,
            _ => Type::Any,
        }
    }

    pub fn to_type(self) -> Type {
        let precision = Scalar::MAX_PRECISION;
        Type::Scalar(if !self.has_fraction && !self.exceeds_int64 {
            Scalar::Int64
        } else if self.has_fraction && !self.exceeds_float64 {
            Scalar::Float64
        } else if self.whole_digits.saturating_add(self.scale) <= precision.into() {
            Scalar::Decimal { precision, scale: self.scale as u32 }
        } else {
            return Type::Any;
        })
    }
}
