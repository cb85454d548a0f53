//! Hive's decimals: the type of each result, rounding, and NULL for what does not fit.

use std::sync::Arc;

use datafusion::arrow::array::{ArrayRef, AsArray, Decimal128Array};
use datafusion::arrow::datatypes::{DataType, Decimal128Type, i256};
use datafusion::logical_expr::{Expr, Operator};
use planish_decode::Number;
use planish_decode::json::write;

use super::rows::on_columns;

/// How many digits a decimal has before its point and after it.
#[derive(Clone, Copy, Debug)]
pub(super) struct Digits {
    pub whole: i32,
    pub scale: i32,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) enum Rounding {
    HalfUp,
    HalfEven,
    Floor,
    Ceiling,
    Down,
}

impl Digits {
    /// Those that hold every value of a decimal or integer type.
    pub fn of(ty: &DataType) -> Self {
        match *ty {
            DataType::Decimal128(precision, scale) => {
                Self { whole: i32::from(precision) - i32::from(scale), scale: scale.into() }
            }
            DataType::Int64 => Self { whole: 19, scale: 0 },
            _ => Self { whole: 10, scale: 0 },
        }
    }

    /// Beyond 38 digits, those after the point give way, down to six.
    pub fn data_type(self) -> DataType {
        let scale = self.scale.min((38 - self.whole).max(6));
        DataType::Decimal128((self.whole + scale).clamp(1, 38) as u8, scale as i8)
    }

    /// Those of the result of `operator`.
    pub fn after(self, operator: Operator, other: Self) -> Self {
        let scale = self.scale.max(other.scale);
        match operator {
            Operator::Multiply => {
                Self { whole: self.whole + other.whole + 1, scale: self.scale + other.scale }
            }
            Operator::Divide => Self {
                whole: self.whole + other.scale,
                scale: (self.scale + other.whole + other.scale + 1).max(6),
            },
            Operator::Modulo => Self { whole: self.whole.min(other.whole), scale },
            _ => Self { whole: self.whole.max(other.whole) + 1, scale },
        }
    }
}

fn power(exponent: i32) -> Option<i256> {
    let small = 10_i128.checked_pow(exponent as u32).map(i256::from_i128);
    small.or_else(|| i256::from_i128(10).checked_pow(exponent as u32))
}

fn divide(dividend: i256, divisor: i256, rounding: Rounding) -> Option<i256> {
    let quotient = dividend.checked_div(divisor)?;
    let rest = (dividend - quotient * divisor).wrapping_abs();
    let (is_negative, to_half) = (
        dividend.is_negative() != divisor.is_negative(),
        rest.cmp(&(divisor.wrapping_abs() - rest)),
    );
    let goes_away = match rounding {
        _ if rest == i256::ZERO => false,
        Rounding::HalfUp => to_half.is_ge(),
        Rounding::HalfEven => to_half.is_gt() || (to_half.is_eq() && quotient.as_i128() % 2 != 0),
        Rounding::Floor => is_negative,
        Rounding::Ceiling => !is_negative,
        Rounding::Down => false,
    };
    Some(
        quotient
            + i256::from_i128(if !goes_away {
                0
            } else if is_negative {
                -1
            } else {
                1
            }),
    )
}

/// `unscaled` with `places` more digits after its point, or fewer.
pub(super) fn shift(unscaled: i256, places: i32, rounding: Rounding) -> Option<i256> {
    match places {
        0 => Some(unscaled),
        1.. => unscaled.checked_mul(power(places)?),
        _ => divide(unscaled, power(places.saturating_neg().min(76))?, rounding),
    }
}

/// The number that `text` spells, times `10^scale`.
pub(super) fn parse(text: &str, scale: i32, rounding: Rounding) -> Option<i256> {
    let number = Number::parse(text.trim().as_bytes())?;
    let own = i32::try_from(number.scale()).ok()?;
    shift(i256::from_i128(number.scaled(own as u32)?), scale.checked_sub(own)?, rounding)
}

/// With no zeros at the end of its fraction.
pub(super) fn text(unscaled: i128, scale: i8) -> String {
    let mut out = Vec::new();
    write::decimal(unscaled, scale as usize, &mut out);
    let text = String::from_utf8_lossy(&out);
    if scale > 0 { text.trim_end_matches('0').trim_end_matches('.') } else { &text }.to_owned()
}

/// The nearest double.
pub(super) fn double(unscaled: i128, scale: i8) -> f64 {
    // With both parts exact, the one division rounds correctly.
    if unscaled.unsigned_abs() < 1 << 53 && (0..=22).contains(&scale) {
        return unscaled as f64 / 10_i128.pow(scale as u32) as f64;
    }
    format!("{unscaled}e{}", -i32::from(scale)).parse().unwrap_or(f64::NAN)
}

/// A column of the decimal type `ty`, with NULL for the values that have too many digits.
pub(super) fn column(values: impl Iterator<Item = Option<i256>>, ty: &DataType) -> ArrayRef {
    let Digits { whole, scale } = Digits::of(ty);
    let limit = 10_u128.pow((whole + scale) as u32);
    let values = values.map(|value| value?.to_i128().filter(|value| value.unsigned_abs() < limit));
    Arc::new(values.collect::<Decimal128Array>().with_data_type(ty.clone()))
}

/// The unscaled values of a decimal column.
pub(super) fn values(array: &ArrayRef) -> impl Iterator<Item = Option<i256>> {
    array.as_primitive::<Decimal128Type>().iter().map(|value| value.map(i256::from_i128))
}

/// `operator` on two decimals, rounded to `result`.
pub(super) fn compute(operator: Operator, sides: Vec<Expr>, result: DataType) -> Expr {
    on_columns(operator.to_string(), sides, result.clone(), move |sides| {
        let [left, right, wanted] =
            [sides[0].data_type(), sides[1].data_type(), &result].map(|ty| Digits::of(ty).scale);
        let (common, rounding) = (left.max(right), Rounding::HalfUp);
        let compute = |(a, b): (Option<i256>, Option<i256>)| {
            let (a, b) = (a?, b?);
            let aligned =
                || Some((shift(a, common - left, rounding)?, shift(b, common - right, rounding)?));
            let (exact, scale) = match operator {
                Operator::Multiply => (a.checked_mul(b), left + right),
                Operator::Divide => {
                    let places = wanted + right - left;
                    let (a, b) =
                        (shift(a, places.max(0), rounding)?, shift(b, (-places).max(0), rounding)?);
                    (divide(a, b, rounding), wanted)
                }
                Operator::Plus => (aligned().and_then(|(a, b)| a.checked_add(b)), common),
                Operator::Minus => (aligned().and_then(|(a, b)| a.checked_sub(b)), common),
                _ => (aligned().and_then(|(a, b)| a.checked_rem(b)), common),
            };
            shift(exact?, wanted - scale, rounding)
        };
        Ok(column(values(&sides[0]).zip(values(&sides[1])).map(compute), &result))
    })
}
