//! Arithmetic, comparisons, casts and the tests for null.

use std::cmp::Ordering;
use std::mem::take;

use super::{Call, Found};
use crate::druid::column::Kind;
use crate::druid::value::{Outcome, Value, refuse, text_order};

pub(super) fn find(call: &Call) -> Found {
    let compare = |holds: fn(Ordering) -> bool| {
        call.strict(2..=2, Kind::Boolean, move |v| Ok(v[0].compare(&v[1]).map(holds).into()))
    };
    let of_double = |function: fn(f64) -> f64| {
        call.strict(1..=1, Kind::Double, move |v| Ok(v[0].double().map(function).into()))
    };
    let binary = |longs: fn(i64, i64) -> Option<i64>, doubles: fn(f64, f64) -> f64| {
        call.strict(2..=2, numeric(call), move |v| arithmetic(v, longs, doubles))
    };
    let unary = |long: fn(i64) -> Option<i64>, double: fn(f64) -> f64| {
        call.strict(1..=1, numeric(call), move |v| match v[0] {
            Value::Long(value) => checked(long(value)),
            _ => Ok(v[0].double().map(double).into()),
        })
    };
    match call.name {
        "<" => compare(Ordering::is_lt),
        "<=" => compare(Ordering::is_le),
        ">" => compare(Ordering::is_gt),
        ">=" => compare(Ordering::is_ge),
        "==" => compare(Ordering::is_eq),
        "!=" => compare(Ordering::is_ne),
        "+" => {
            let kind = if call.common_kind() == Kind::Text { Kind::Text } else { numeric(call) };
            call.strict(2..=2, kind, |v| match &*v {
                [Value::Text(left), Value::Text(right)] => Ok(format!("{left}{right}").into()),
                _ => arithmetic(v, i64::checked_add, |a, b| a + b),
            })
        }
        "-" => binary(i64::checked_sub, |a, b| a - b),
        "*" => binary(i64::checked_mul, |a, b| a * b),
        "/" => binary(i64::checked_div, |a, b| a / b),
        "%" => binary(|a, b| (b != 0).then(|| a.wrapping_rem(b)), |a, b| a % b),
        "^" => binary(|a, b| a.checked_pow(b.try_into().ok()?), f64::powf),
        "min" => binary(|a, b| Some(a.min(b)), f64::min),
        "max" => binary(|a, b| Some(a.max(b)), f64::max),
        "negate" => unary(i64::checked_neg, |a| -a),
        "abs" => unary(i64::checked_abs, f64::abs),
        "ceil" => of_double(f64::ceil),
        "floor" => of_double(f64::floor),
        "sqrt" => of_double(f64::sqrt),
        "cbrt" => of_double(f64::cbrt),
        "exp" => of_double(f64::exp),
        "log" => of_double(f64::ln),
        "log10" => of_double(f64::log10),
        "pow" => call.strict(2..=2, Kind::Double, |v| {
            Ok(v[0].double().zip(v[1].double()).map(|(a, b)| a.powf(b)).into())
        }),
        "div" => call.strict(2..=2, Kind::Long, |v| arithmetic(v, i64::checked_div, |a, b| a / b)),
        "safe_divide" => call.strict(2..=2, numeric(call), |v| match v[1].double() {
            Some(0.0) => Ok(Value::Null),
            _ => arithmetic(v, i64::checked_div, |a, b| a / b),
        }),
        "round" => call.strict(1..=2, numeric_of([call.kind(0)]), |v| {
            round(&v[0], v.get(1).map_or(Ok(0), Value::whole)?)
        }),
        "greatest" => extreme(call, Ordering::Greater),
        "least" => extreme(call, Ordering::Less),
        "isnull" => call.lenient(1..=1, Kind::Boolean, |v| Ok(v[0].is_null().into())),
        "notnull" => call.lenient(1..=1, Kind::Boolean, |v| Ok((!v[0].is_null()).into())),
        "nvl" | "coalesce" => {
            let count = if call.name == "nvl" { 2..=2 } else { 1..=usize::MAX };
            call.lenient(count, call.common_kind(), |v| {
                Ok(v.iter_mut().find(|value| !value.is_null()).map(take).into())
            })
        }
        "cast" => {
            let kind = named_kind(&call.constant(1)?)?;
            call.strict(2..=2, kind.clone(), move |v| cast(&v[0], &kind))
        }
        "parse_long" => call.strict(1..=2, Kind::Long, |v| {
            let (text, radix) = (v[0].str(), v.get(1).map_or(Ok(10), Value::whole)?);
            if !(2..=36).contains(&radix) {
                return v[1].misfit("a radix from 2 to 36");
            }
            let digits =
                text.strip_prefix("0x").or(text.strip_prefix("0X")).filter(|_| radix == 16);
            Ok(i64::from_str_radix(digits.unwrap_or(&text), radix as u32).ok().into())
        }),
        _ => Ok(None),
    }
}

fn numeric(call: &Call) -> Kind {
    numeric_of(call.arguments.iter().map(|argument| argument.kind.plain()))
}

/// The kind of a result that is a long if all operands are.
fn numeric_of(kinds: impl IntoIterator<Item = Kind>) -> Kind {
    kinds.into_iter().fold(Kind::Long, |all, kind| match (all, kind) {
        (all, Kind::Long | Kind::Null) => all,
        (Kind::Any, _) | (_, Kind::Any) => Kind::Any,
        _ => Kind::Double,
    })
}

fn checked(result: Option<i64>) -> Outcome<Value<'static>> {
    match result {
        Some(long) => Ok(long.into()),
        None => refuse("a whole result of 64 bits", "an overflow or a division by zero"),
    }
}

fn arithmetic(
    values: &[Value],
    longs: fn(i64, i64) -> Option<i64>,
    doubles: fn(f64, f64) -> f64,
) -> Outcome<Value<'static>> {
    match values {
        [Value::Long(left), Value::Long(right)] => checked(longs(*left, *right)),
        _ if let Some(other) = values.iter().find(|value| !value.is_scalar()) => {
            other.misfit("a number")
        }
        _ => Ok(values[0].double().zip(values[1].double()).map(|(a, b)| doubles(a, b)).into()),
    }
}

/// Half away from zero, by the decimal digits: 1.005 is nearer to 1.00 only in binary.
pub(super) fn round(value: &Value, places: i64) -> Outcome<Value<'static>> {
    let places = places.clamp(-400, 400);
    let without_digits = |whole: i128, count: i64| {
        let unit = 10_i128.pow(count.clamp(0, 30) as u32);
        (whole + whole.signum() * (unit / 2)) / unit * unit
    };
    match (value, value.double()) {
        (Value::Long(long), _) => checked(without_digits((*long).into(), -places).try_into().ok()),
        (_, Some(double)) if double.is_finite() => {
            let spelt = format!("{double:e}");
            let (mantissa, exponent) = spelt.split_once('e').unwrap_or_default();
            let scale = mantissa.split_once('.').map_or(0, |(_, fraction)| fraction.len() as i64);
            let exponent = exponent.parse().unwrap_or(0) - scale;
            let digits = mantissa.replace('.', "").parse().unwrap_or(0);
            Ok(Value::of_digits(&format!(
                "{}e{exponent}",
                without_digits(digits, -places - exponent)
            )))
        }
        (_, other) => Ok(other.into()),
    }
}

/// With any text among them the values compare as text, and else with any double as doubles.
fn extreme(call: &Call, wanted: Ordering) -> Found {
    call.lenient(.., call.common_kind(), move |v| {
        let is_text = v.iter().any(|value| matches!(value, Value::Text(_)));
        let is_double = v.iter().any(|value| matches!(value, Value::Double(_)));
        let beats = |one: &Value, best: &Value| match is_text {
            true => text_order(&one.str(), &best.str()) == wanted,
            false => one.compare(best) == Some(wanted),
        };
        let values = v.iter().filter(|value| !value.is_null());
        Ok(match values.reduce(|best, one| if beats(one, best) { one } else { best }) {
            Some(best) if is_text => best.text().into(),
            Some(best) if is_double => best.double().into(),
            best => best.cloned().into(),
        })
    })
}

pub(super) fn named_kind(name: &str) -> Result<Kind, String> {
    let upper = name.to_ascii_uppercase();
    let item = upper.strip_prefix("ARRAY<").and_then(|rest| rest.strip_suffix('>'));
    let item = item.or(upper.strip_suffix("_ARRAY"));
    let scalar = match item.unwrap_or(&upper) {
        "LONG" => Kind::Long,
        "DOUBLE" | "FLOAT" => Kind::Double,
        "STRING" => Kind::Text,
        _ => return Err(format!("the type `{name}` is not supported")),
    };
    Ok(if item.is_some() { scalar.list() } else { scalar })
}

pub(super) fn cast<'a>(value: &Value<'a>, to: &Kind) -> Outcome<Value<'a>> {
    Ok(match (value, to) {
        (Value::Null, _) => Value::Null,
        (_, Kind::List(item)) => {
            Value::Array(value.items().iter().map(|one| cast(one, item)).collect::<Outcome<_>>()?)
        }
        (Value::Array(items), _) if let [only] = &items[..] => cast(only, to)?,
        (Value::Array(_) | Value::Object(_), _) => return value.misfit("one value to cast"),
        (_, Kind::Text) => value.text().into(),
        (_, Kind::Long) if !value.number().is_null() => value.whole()?.into(),
        _ => value.double().into(),
    })
}
