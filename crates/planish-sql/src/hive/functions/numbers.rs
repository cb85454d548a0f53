//! Arithmetic and the functions of numbers. Text is a double to them, and so is NULL.

use std::sync::Arc;

use datafusion::arrow::array::{ArrowNativeTypeOp, AsArray, BooleanArray, PrimitiveArray};
use datafusion::arrow::compute::{binary, cast, nullif};
use datafusion::arrow::datatypes::{ArrowPrimitiveType, DataType, Float64Type, Int64Type};
use datafusion::common::{Result, ScalarValue, plan_datafusion_err, plan_err};
use datafusion::logical_expr::{Expr, Operator, binary_expr, lit};
use planish_decode::Number;
use planish_schema::Scalar::{self, Float64, Int64};
use planish_schema::hive::type_name;

use super::{Entry, standard, time};
use crate::functions::{Arithmetic, Function};
use crate::hive::call::{Call, Value};
use crate::hive::convert::{common, parts, with_parts};
use crate::hive::decimal::{self, Digits, Rounding};
use crate::hive::rows::on_columns;

pub(super) const FUNCTIONS: &[Entry] = &[
    ("positive", 1..=1, |call| number(&call.arguments[0]).map(|own| own.expr)),
    ("negative", 1..=1, |call| match number(&call.arguments[0])? {
        own if own.ty().is_integer() => {
            Ok(Arithmetic(Operator::Minus).call(vec![lit(0_i64), own.expr]))
        }
        own => Ok(Expr::Negative(own.expr.into())),
    }),
    ("abs", 1..=1, |call| standard("abs", vec![number(&call.arguments[0])?.expr])),
    ("pmod", 2..=2, |call| {
        let [dividend, divisor] = [0, 1].map(|at| call.arguments[at].clone());
        let rest = arithmetic(&dividend, Operator::Modulo, &divisor)?;
        Ok(arithmetic(&arithmetic(&rest, Operator::Plus, &divisor)?, Operator::Modulo, &divisor)?
            .expr)
    }),
    ("round", 1..=2, |call| round(call, Rounding::HalfUp)),
    ("bround", 1..=2, |call| round(call, Rounding::HalfEven)),
    ("floor", 1..=1, |call| whole(call, Rounding::Floor, f64::floor)),
    ("ceil ceiling", 1..=1, |call| whole(call, Rounding::Ceiling, f64::ceil)),
    ("sign", 1..=1, |call| standard("signum", call.all(&[Float64])?)),
    ("exp cbrt sin cos tan asin acos atan degrees radians", 1..=1, |call| {
        standard(call.name, call.all(&[Float64])?)
    }),
    ("sqrt", 1..=1, |call| {
        call.rows(&[Float64], |row| row.double(0).filter(|x| *x >= 0.0).map(f64::sqrt))
    }),
    ("ln", 1..=1, |call| logarithm(call, f64::ln)),
    ("log2", 1..=1, |call| logarithm(call, f64::log2)),
    ("log10", 1..=1, |call| logarithm(call, f64::log10)),
    ("log", 1..=2, |call| match call.arguments.len() {
        1 => logarithm(call, f64::ln),
        _ => call.rows(&[Float64], |row| {
            let (base, x) = (row.double(0)?, row.double(1)?);
            (base > 1.0 && x > 0.0).then(|| x.ln() / base.ln())
        }),
    }),
    ("pow power", 2..=2, |call| {
        call.rows(&[Float64], |row| Some(row.double(0)?.powf(row.double(1)?)))
    }),
    ("pi", 0..=0, |_| Ok(lit(std::f64::consts::PI))),
    ("e", 0..=0, |_| Ok(lit(std::f64::consts::E))),
    ("rand", 0..=0, |_| standard("random", Vec::new())),
    ("shiftleft", 2..=2, |call| bits(call, Operator::BitwiseShiftLeft)),
    ("shiftright", 2..=2, |call| bits(call, Operator::BitwiseShiftRight)),
];

pub(super) const INTERNAL: &[Entry] = &[
    ("+", 2..=2, |call| operate(call, Operator::Plus)),
    ("-", 2..=2, |call| operate(call, Operator::Minus)),
    ("*", 2..=2, |call| operate(call, Operator::Multiply)),
    ("/", 2..=2, |call| operate(call, Operator::Divide)),
    ("%", 2..=2, |call| operate(call, Operator::Modulo)),
    ("div", 2..=2, |call| {
        if call.arguments.iter().all(|side| side.ty().is_integer()) {
            return call.rows(&[Int64], |row| row.long(0)?.checked_div(row.long(1)?));
        }
        arithmetic(&call.arguments[0], Operator::Divide, &call.arguments[1])?.to(&DataType::Int64)
    }),
    ("&", 2..=2, |call| bits(call, Operator::BitwiseAnd)),
    ("|", 2..=2, |call| bits(call, Operator::BitwiseOr)),
    ("^", 2..=2, |call| bits(call, Operator::BitwiseXor)),
    ("~", 1..=1, |call| bits(&call.or(1, [lit(-1)])?, Operator::BitwiseXor)),
    // A literal with a point, or with too many digits for a `bigint`.
    ("bd", 1..=1, |call| {
        let digits = call.arguments[0].text().unwrap_or_default();
        let fits = |number: &Number| number.whole_digits() + number.scale() <= 38;
        let Some(number) = Number::parse(digits.as_bytes()).filter(fits) else {
            return call.get(0, Float64);
        };
        let (scale, precision) = (number.scale(), (number.whole_digits() + number.scale()).max(1));
        Ok(lit(ScalarValue::Decimal128(number.scaled(scale as u32), precision as u8, scale as i8)))
    }),
    // For the functions of geometry, to which a literal with a point is the double that it spells.
    ("without_decimals", 1..=1, |call| {
        let value = &call.arguments[0];
        let wanted = without_decimals(&value.ty());
        wanted.map_or_else(|| Ok(value.expr.clone()), |ty| value.to(&ty))
    }),
    ("summand", 1..=1, |call| match number(&call.arguments[0])? {
        own if own.ty().is_integer() => own.to(&DataType::Int64),
        own => Ok(own.expr),
    }),
    // What `avg` adds up, and its sum over its count.
    ("fraction", 1..=1, |call| match call.arguments[0].ty() {
        DataType::Decimal128(..) => Ok(call.arguments[0].expr.clone()),
        _ => call.get(0, Float64),
    }),
    ("mean", 2..=2, |call| {
        let (sum, count) = (&call.arguments[0], &call.arguments[1]);
        let DataType::Decimal128(precision, _) = sum.ty() else {
            return operate(call, Operator::Divide);
        };
        let Digits { whole, scale } = Digits::of(&sum.ty());
        // A sum has ten more digits than its values, as far as there is room.
        let mean =
            Digits { whole: if precision < 38 { whole - 10 } else { whole }, scale: scale + 4 };
        let sides = vec![sum.expr.clone(), count.to(&Digits::of(&count.ty()).data_type())?];
        Ok(decimal::compute(Operator::Divide, sides, mean.data_type()))
    }),
];

fn without_decimals(ty: &DataType) -> Option<DataType> {
    match ty {
        DataType::Decimal128(..) => Some(DataType::Float64),
        DataType::List(_) => Some(with_parts(ty, vec![without_decimals(&parts(ty)[0])?])),
        _ => None,
    }
}

/// `value` as an integer, a decimal or a double.
fn number(value: &Value) -> Result<Value> {
    let ty = match value.ty() {
        DataType::Utf8 | DataType::Null | DataType::Float32 => DataType::Float64,
        own if own.is_numeric() => own,
        other => return plan_err!("{} is no number", type_name(&other)),
    };
    Ok(Value::typed(value.to(&ty)?, ty))
}

fn operate(call: &Call, operator: Operator) -> Result<Expr> {
    match time::with_interval(&call.arguments[0], operator, &call.arguments[1])? {
        Some(time) => Ok(time),
        None => Ok(arithmetic(&call.arguments[0], operator, &call.arguments[1])?.expr),
    }
}

/// Integers are computed in 64 bits, where Hive would wrap those of 32.
fn arithmetic(left: &Value, operator: Operator, right: &Value) -> Result<Value> {
    let sides = [number(left)?, number(right)?];
    let call = Call { name: &operator.to_string(), arguments: sides.to_vec() };
    let (expr, ty) = match (common(sides.iter().map(Value::ty))?, operator) {
        (DataType::Decimal128(..), _) => {
            let [left, right] = sides.each_ref().map(|side| match side.integer() {
                Some(literal) => {
                    Digits { whole: literal.unsigned_abs().to_string().len() as i32, scale: 0 }
                }
                None => Digits::of(&side.ty()),
            });
            let sides = vec![sides[0].to(&left.data_type())?, sides[1].to(&right.data_type())?];
            let ty = left.after(operator, right).data_type();
            (decimal::compute(operator, sides, ty.clone()), ty)
        }
        (_, Operator::Divide) => {
            (dividing::<Float64Type>(&call, Float64, |a, b| a / b)?, DataType::Float64)
        }
        (DataType::Float64, Operator::Modulo) => {
            (dividing::<Float64Type>(&call, Float64, |a, b| a % b)?, DataType::Float64)
        }
        (DataType::Float64, _) => {
            (binary_expr(call.get(0, Float64)?, operator, call.get(1, Float64)?), DataType::Float64)
        }
        (_, Operator::Modulo) => (
            dividing::<Int64Type>(&call, Int64, |a, b| a.checked_rem(b).unwrap_or(0))?,
            DataType::Int64,
        ),
        _ => (Arithmetic(operator).call(sides.map(|side| side.expr).into()), DataType::Int64),
    };
    Ok(Value::typed(expr, ty))
}

/// `divide` on two sides of the type `scalar`, with NULL wherever the second is zero.
fn dividing<T: ArrowPrimitiveType>(
    call: &Call,
    scalar: Scalar,
    divide: impl Fn(T::Native, T::Native) -> T::Native + Send + Sync + 'static,
) -> Result<Expr> {
    Ok(on_columns(call.name, call.all(&[scalar])?, T::DATA_TYPE, move |sides| {
        let [dividends, divisors] = [0, 1].map(|side| sides[side].as_primitive::<T>());
        let results: PrimitiveArray<T> = binary(dividends, divisors, &divide)?;
        Ok(nullif(&results, &BooleanArray::from_unary(divisors, |divisor| divisor.is_zero()))?)
    }))
}

fn bits(call: &Call, operator: Operator) -> Result<Expr> {
    let ty = common(call.arguments.iter().map(Value::ty).chain([DataType::Int32]))?;
    if !ty.is_integer() {
        return plan_err!("{} is no integer", type_name(&ty));
    }
    Ok(binary_expr(call.arguments[0].to(&ty)?, operator, call.arguments[1].to(&ty)?))
}

fn logarithm(call: &Call, function: fn(f64) -> f64) -> Result<Expr> {
    call.rows(&[Float64], move |row| row.double(0).filter(|x| *x > 0.0).map(function))
}

/// A decimal stays one, and any other number becomes a `bigint`.
fn whole(call: &Call, rounding: Rounding, function: fn(f64) -> f64) -> Result<Expr> {
    match call.arguments[0].ty() {
        DataType::Decimal128(..) => round(call, rounding),
        own if own.is_integer() => call.get(0, Int64),
        _ => call.rows(&[Float64], move |row| {
            Some(function(row.double(0)?)).filter(|x| x.abs() < i64::MAX as f64).map(|x| x as i64)
        }),
    }
}

pub(super) fn round(call: &Call, rounding: Rounding) -> Result<Expr> {
    let places = call.arguments.get(1).map_or(Some(0), Value::integer);
    let places =
        places.ok_or_else(|| plan_datafusion_err!("the number of places must be a literal"))?;
    let (value, places) = (number(&call.arguments[0])?, places.clamp(-400, 400) as i32);
    let (name, ty) = (format!("{}_to_{places}", call.name), value.ty());
    if ty.is_floating() {
        return Ok(on_columns(name, vec![value.expr], ty, move |doubles| {
            let doubles = doubles[0].as_primitive::<Float64Type>();
            Ok(Arc::new(doubles.unary::<_, Float64Type>(|x| round_double(x, places, rounding))))
        }));
    }
    let own = Digits::of(&ty);
    let rounded =
        Digits { whole: own.whole + i32::from(places < own.scale), scale: places.clamp(0, 38) }
            .data_type();
    let (exact, scale) = (value.to(&own.data_type())?, Digits::of(&rounded).scale);
    let result = if ty.is_integer() { ty } else { rounded.clone() };
    Ok(on_columns(name, vec![exact], result.clone(), move |decimals| {
        let places = places.min(scale).max(-39);
        let round = |unscaled| {
            decimal::shift(
                decimal::shift(unscaled?, places - own.scale, rounding)?,
                scale - places,
                rounding,
            )
        };
        Ok(cast(&decimal::column(decimal::values(&decimals[0]).map(round), &rounded), &result)?)
    }))
}

/// By its shortest decimal digits, as Hive does: 1.005 is nearer to 1.00 only in binary.
fn round_double(x: f64, places: i32, rounding: Rounding) -> f64 {
    let unit = 10_f64.powi(places);
    let scaled = x * unit;
    let is_clear = (scaled.fract().abs() - 0.5).abs() > 1e-3 && scaled.abs() < 1e12;
    if is_clear && (0..=15).contains(&places) && rounding != Rounding::Down {
        // Adding zero drops the sign of a negative one.
        return scaled.round() / unit + 0.0;
    }
    let digits = decimal::parse(&format!("{x:e}"), places, rounding);
    digits.and_then(|digits| format!("{digits}e{}", -places).parse().ok()).unwrap_or(x)
}
