//! Hive's conversions, which give NULL where they fail, and the type that several values share.

use std::sync::Arc;

use chrono::{DateTime, NaiveDate, NaiveTime, Utc};
use datafusion::arrow::array::{Array, ArrayRef, AsArray, new_null_array};
use datafusion::arrow::compute::{can_cast_types, cast};
use datafusion::arrow::datatypes::DataType::{self, *};
use datafusion::arrow::datatypes::{
    Decimal128Type, Field, Float32Type, Float64Type, Int64Type, TimestampMicrosecondType,
};
use datafusion::common::{Result, plan_err};
use datafusion::logical_expr::Expr;
use planish_decode::Number;
use planish_decode::json::write;
use planish_io::columns::by_position;
use planish_schema::hive::{TIMESTAMP, type_name};
use planish_schema::{Scalar, list_of, map_of};

use super::call::Value;
use super::decimal::{self, Digits, Rounding};
use super::rows::{Cell, on_columns};

pub(super) fn data_type(scalar: &Scalar) -> DataType {
    scalar.to_arrow().unwrap_or(Utf8)
}

/// The types within a list, a map or a struct. A map's keys are always text.
pub(super) fn parts(ty: &DataType) -> Vec<DataType> {
    let of = |field: &Field| {
        if planish_schema::is_always_null(field) { Null } else { field.data_type().clone() }
    };
    match ty {
        List(element) => vec![of(element)],
        Map(entry, _) => parts(entry.data_type()).split_off(1),
        Struct(fields) => fields.iter().map(|field| of(field)).collect(),
        _ => Vec::new(),
    }
}

/// The container `ty` with other types within.
pub(super) fn with_parts(ty: &DataType, parts: Vec<DataType>) -> DataType {
    let field = |name: &str, ty: &DataType| {
        Field::new(name, if ty.is_null() { Utf8 } else { ty.clone() }, true)
    };
    match ty {
        List(_) => list_of("", field("", &parts[0])).data_type().clone(),
        Map(..) => map_of("", field("", &parts[0])).data_type().clone(),
        Struct(own) => {
            Struct(own.iter().zip(&parts).map(|(own, ty)| field(own.name(), ty)).collect())
        }
        other => other.clone(),
    }
}

fn is_same_container(a: &DataType, b: &DataType) -> bool {
    a.is_nested()
        && std::mem::discriminant(a) == std::mem::discriminant(b)
        && parts(a).len() == parts(b).len()
}

/// The type that all of `types` are given where they are alternatives, as in `CASE`.
pub(super) fn common(types: impl IntoIterator<Item = DataType>) -> Result<DataType> {
    types.into_iter().try_fold(Null, |a, b| {
        Ok(match (&a, &b) {
            (Null, _) => b,
            _ if a == b || b == Null => a,
            _ if is_same_container(&a, &b) => {
                let parts = parts(&a).into_iter().zip(parts(&b)).map(|(a, b)| common([a, b]));
                with_parts(&a, parts.collect::<Result<_>>()?)
            }
            (Utf8, other) | (other, Utf8) if !other.is_nested() => Utf8,
            (Date32 | Timestamp(..), Date32 | Timestamp(..)) => data_type(&TIMESTAMP),
            _ if !a.is_numeric() || !b.is_numeric() => {
                return plan_err!("{} and {} have no type in common", type_name(&a), type_name(&b));
            }
            _ if a.is_floating() || b.is_floating() => Float64,
            _ if a.is_integer() && b.is_integer() => Int64,
            _ => {
                let (a, b) = (Digits::of(&a), Digits::of(&b));
                Digits { whole: a.whole.max(b.whole), scale: a.scale.max(b.scale) }.data_type()
            }
        })
    })
}

/// The type in which values of `types` are compared. Text gives way to a number or a time.
pub(super) fn compared(types: impl IntoIterator<Item = DataType>) -> Result<DataType> {
    types.into_iter().try_fold(Null, |a, b| {
        Ok(match (&a, &b) {
            (Utf8, time) | (time, Utf8) if time.is_temporal() => time.clone(),
            (Utf8 | Boolean, other) | (other, Utf8 | Boolean) if other.is_numeric() => Float64,
            // A 32-bit 0.1 is not the 64-bit one.
            (Float32, Decimal128(..)) | (Decimal128(..), Float32) => Float32,
            _ => common([a, b])?,
        })
    })
}

pub(super) fn can_convert(from: &DataType, to: &DataType) -> bool {
    match is_same_container(from, to) {
        true => parts(from).iter().zip(&parts(to)).all(|(from, to)| can_convert(from, to)),
        false => from.is_null() || !(from.is_nested() || to.is_nested()),
    }
}

pub(super) fn converted(value: &Value, to: &DataType) -> Result<Expr> {
    let (expr, own) = (value.expr.clone(), to.clone());
    Ok(match (value.field.data_type(), to) {
        (from, _) if from == to || to.is_null() => expr,
        // DataFusion can see through its own casts, and these cannot fail.
        (Null, _) | (Int32, Int64) | (Int32 | Int64 | Float32, Float64) => {
            datafusion::logical_expr::cast(expr, own)
        }
        _ if !can_convert(&value.ty(), to) => {
            return plan_err!("{} cannot be made {}", type_name(&value.ty()), type_name(to));
        }
        _ => on_columns(type_name(to), vec![expr], own.clone(), move |arrays| {
            by_position(&arrays[0], &own, &scalars)
        }),
    })
}

/// As `CAST` does it.
pub(super) fn scalars(array: &ArrayRef, to: &DataType) -> Result<ArrayRef> {
    let through = |between: DataType| scalars(&scalars(array, &between)?, to);
    let (time, seconds) = (data_type(&TIMESTAMP), Decimal128(18, 6));
    Ok(match (array.data_type(), to) {
        (from, _) if from == to => array.clone(),
        (Timestamp(..), _) if *array.data_type() != time => scalars(&cast(array, &time)?, to)?,
        (_, Utf8) => as_text(array)?,
        (Utf8, _) => of_text(array, to)?,
        (Float32 | Float64, Decimal128(..)) => through(Utf8)?,
        (&Decimal128(_, scale), Float64) => {
            let decimals = array.as_primitive::<Decimal128Type>();
            Arc::new(decimals.unary::<_, Float64Type>(|unscaled| decimal::double(unscaled, scale)))
        }
        (Decimal128(..), Float32 | Boolean) | (Boolean, Decimal128(..)) => through(Float64)?,
        // A time is seconds as a number. But as a time, an integer is milliseconds.
        (Timestamp(..), _) if to.is_numeric() => {
            let micros = array.as_primitive::<TimestampMicrosecondType>();
            let whole = micros.unary::<_, Int64Type>(|micros| micros.div_euclid(1_000_000));
            let exact = micros.unary::<_, Decimal128Type>(i128::from).with_data_type(seconds);
            scalars(
                &if to.is_integer() { Arc::new(whole) as ArrayRef } else { Arc::new(exact) },
                to,
            )?
        }
        (number, Timestamp(..)) if number.is_numeric() => {
            let (between, unit) =
                if number.is_integer() { (Decimal128(15, 0), 1000) } else { (seconds, 1) };
            let counts = scalars(array, &between)?;
            let counts = counts.as_primitive::<Decimal128Type>().iter();
            Cell::column(counts.map(|count| DateTime::from_timestamp_micros(count? as i64 * unit)))
        }
        (Date32, other) | (other, Date32) if !other.is_temporal() => {
            new_null_array(to, array.len())
        }
        (from, _) if !can_cast_types(from, to) || *to == Binary => new_null_array(to, array.len()),
        _ => cast(array, to)?,
    })
}

fn java_text(value: f64) -> String {
    let mut out = Vec::new();
    write::java_float(value, &mut out);
    String::from_utf8_lossy(&out).into_owned()
}

fn time_text(micros: i64) -> Option<String> {
    let text = DateTime::from_timestamp_micros(micros)?.naive_utc().to_string();
    Some(if text.contains('.') { text.trim_end_matches('0').to_owned() } else { text })
}

fn as_text(array: &ArrayRef) -> Result<ArrayRef> {
    Ok(match *array.data_type() {
        Float64 => Cell::column(
            array.as_primitive::<Float64Type>().iter().map(|value| value.map(java_text)),
        ),
        Float32 => {
            let values = array.as_primitive::<Float32Type>().iter();
            Cell::column(values.map(|value| value?.to_string().parse().ok().map(java_text)))
        }
        Decimal128(_, scale) => Cell::column(
            array
                .as_primitive::<Decimal128Type>()
                .iter()
                .map(|value| Some(decimal::text(value?, scale))),
        ),
        Timestamp(..) => Cell::column(
            array
                .as_primitive::<TimestampMicrosecondType>()
                .iter()
                .map(|micros| time_text(micros?)),
        ),
        _ => cast(array, &Utf8)?,
    })
}

fn of_text(array: &ArrayRef, to: &DataType) -> Result<ArrayRef> {
    let texts = array.as_string::<i32>().iter();
    Ok(match *to {
        Int32 | Int64 => cast(&Cell::column(texts.map(|text| integer(text?))), to)?,
        Float32 | Float64 => cast(&Cell::column(texts.map(|text| double(text?.trim()))), to)?,
        Decimal128(_, scale) => decimal::column(
            texts.map(|text| decimal::parse(text?, scale.into(), Rounding::HalfUp)),
            to,
        ),
        Boolean => {
            let is_false = |text: &str| {
                ["", "0", "false", "no", "off"].iter().any(|own| own.eq_ignore_ascii_case(text))
            };
            Cell::column(texts.map(|text| Some(!is_false(text?))))
        }
        Date32 => Cell::column(texts.map(|text| Some(date(text?)?.0))),
        Timestamp(..) => cast(&Cell::column(texts.map(|text| timestamp(text?))), to)?,
        _ => cast(array, to)?,
    })
}

/// A fraction is cut off.
fn integer(text: &str) -> Option<i64> {
    let (whole, fraction) = text.split_once('.').unwrap_or((text, ""));
    let is_zero = matches!(whole, "" | "-" | "+") && !fraction.is_empty();
    if is_zero { Some(0) } else { whole.parse().ok() }
        .filter(|_| fraction.bytes().all(|byte| byte.is_ascii_digit()))
}

fn double(text: &str) -> Option<f64> {
    let is_number = Number::parse(text.as_bytes()).is_some()
        || matches!(text, "NaN" | "Infinity" | "-Infinity");
    text.parse().ok().filter(|_| is_number)
}

/// Three numbers with `separator` between, and the text after them.
fn three_numbers(text: &str, separator: char, first_digits: usize) -> Option<([u32; 3], &str)> {
    let (mut numbers, mut rest) = ([0; 3], text);
    for (index, number) in numbers.iter_mut().enumerate() {
        rest = if index == 0 { rest } else { rest.strip_prefix(separator)? };
        let length = rest.bytes().take_while(u8::is_ascii_digit).count();
        *number = rest[..length]
            .parse()
            .ok()
            .filter(|_| length <= if index == 0 { first_digits } else { 2 })?;
        rest = &rest[length..];
    }
    Some((numbers, rest))
}

fn date(text: &str) -> Option<(NaiveDate, &str)> {
    let ([year, month, day], rest) = three_numbers(text.trim(), '-', 4)?;
    Some((NaiveDate::from_ymd_opt(year as i32, month, day)?, rest))
}

/// `H:m:s[.f]`, with nothing after it but the `Z` of UTC.
pub(super) fn time_of_day(text: &str) -> Option<NaiveTime> {
    let ([hour, minute, second], rest) = three_numbers(text.trim_end_matches('Z'), ':', 2)?;
    let fraction = if rest.is_empty() { rest } else { rest.strip_prefix('.')? };
    let digits =
        fraction.chars().chain(std::iter::repeat('0')).take(fraction.len().max(6)).enumerate();
    let micros = digits.into_iter().try_fold(0, |sum, (at, c)| {
        c.to_digit(10).map(|digit| if at < 6 { sum * 10 + digit } else { sum })
    });
    NaiveTime::from_hms_micro_opt(hour, minute, second, micros?)
}

pub(super) fn timestamp(text: &str) -> Option<DateTime<Utc>> {
    let (day, rest) = date(text)?;
    let time =
        if rest.is_empty() { NaiveTime::MIN } else { time_of_day(rest.strip_prefix([' ', 'T'])?)? };
    Some(day.and_time(time).and_utc())
}
