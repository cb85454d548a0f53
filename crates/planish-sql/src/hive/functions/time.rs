//! The functions of dates and times, all in UTC.

use chrono::{DateTime, Datelike, Months, NaiveDate, NaiveTime, TimeDelta, Timelike, Utc, Weekday};
use datafusion::arrow::datatypes::DataType;
use datafusion::common::{Result, ScalarValue, plan_err};
use datafusion::logical_expr::{Expr, Operator, binary_expr, cast, lit};
use planish_schema::Scalar::{Date, Int64, Text};
use planish_schema::hive::TIMESTAMP;
use planish_schema::{DatePattern, Zone};

use super::{Entry, numbers, standard};
use crate::hive::call::{Call, Value};
use crate::hive::convert::{data_type, time_of_day, timestamp};
use crate::hive::decimal::Rounding;

const USUAL_PATTERN: &str = "yyyy-MM-dd HH:mm:ss";

pub(super) const FUNCTIONS: &[Entry] = &[
    ("current_timestamp", 0..=0, |_| Ok(now()?.expr)),
    ("current_date", 0..=0, |_| now()?.to(&DataType::Date32)),
    ("unix_timestamp to_unix_timestamp", 0..=2, |call| match call.arguments.first() {
        None => now()?.to(&DataType::Int64),
        Some(time) if time.ty().is_temporal() => {
            Value::typed(call.get(0, TIMESTAMP)?, data_type(&TIMESTAMP)).to(&DataType::Int64)
        }
        Some(_) => call.or(1, [lit(USUAL_PATTERN)])?.with_pattern(
            &[Text],
            1,
            DatePattern::simple,
            |pattern, row| {
                Some(Ok(pattern.read(row.text(0)?.trim_start(), Zone::UTC)?.timestamp()))
            },
        ),
    }),
    ("from_unixtime", 1..=2, |call| {
        call.or(1, [lit(USUAL_PATTERN)])?.with_pattern(
            &[Int64, Text],
            1,
            DatePattern::simple,
            |pattern, row| {
                Some(Ok(pattern
                    .display(DateTime::from_timestamp(row.long(0)?, 0)?, Zone::UTC)
                    .to_string()))
            },
        )
    }),
    ("date_format", 2..=2, |call| {
        call.with_pattern(&[TIMESTAMP, Text], 1, DatePattern::simple, |pattern, row| {
            Some(Ok(pattern.display(row.time(0)?, Zone::UTC).to_string()))
        })
    }),
    ("to_date", 1..=1, |call| call.get(0, Date)),
    ("year", 1..=1, |call| call.rows(&[Date], |row| Some(row.date(0)?.year()))),
    ("quarter", 1..=1, |call| of_date(call, |date| date.quarter())),
    ("month", 1..=1, |call| of_date(call, |date| date.month())),
    ("day dayofmonth", 1..=1, |call| of_date(call, |date| date.day())),
    ("dayofweek", 1..=1, |call| of_date(call, |date| date.weekday().number_from_sunday())),
    ("weekofyear", 1..=1, |call| of_date(call, |date| date.iso_week().week())),
    ("hour", 1..=1, |call| of_time(call, |time| time.hour())),
    ("minute", 1..=1, |call| of_time(call, |time| time.minute())),
    ("second", 1..=1, |call| of_time(call, |time| time.second())),
    ("datediff", 2..=2, |call| {
        call.rows(&[Date], |row| Some(row.date(0)?.to_epoch_days() - row.date(1)?.to_epoch_days()))
    }),
    ("date_add", 2..=2, |call| {
        call.rows(&[Date, Int64], |row| {
            row.date(0)?.checked_add_signed(TimeDelta::try_days(row.long(1)?)?)
        })
    }),
    ("date_sub", 2..=2, |call| {
        call.rows(&[Date, Int64], |row| {
            row.date(0)?.checked_sub_signed(TimeDelta::try_days(row.long(1)?)?)
        })
    }),
    ("add_months", 2..=2, |call| {
        call.rows(&[Date, Int64], |row| Some(add_months(row.date(0)?, row.long(1)?)?.to_string()))
    }),
    ("last_day", 1..=1, |call| call.rows(&[Date], |row| Some(last_day(row.date(0)?)?.to_string()))),
    ("next_day", 2..=2, |call| {
        call.rows(&[Date, Text], |row| Some(next_day(row.date(0)?, row.text(1)?)?.to_string()))
    }),
    ("trunc", 1..=2, |call| match call.arguments.len() {
        _ if call.arguments[0].ty().is_numeric() => numbers::round(call, Rounding::Down),
        2 => {
            call.rows(&[Date, Text], |row| Some(truncate(row.date(0)?, row.text(1)?)?.to_string()))
        }
        _ => plan_err!("a date needs a unit"),
    }),
    ("months_between", 2..=2, |call| {
        call.rows(&[TIMESTAMP], |row| months_between(row.time(0)?, row.time(1)?))
    }),
    ("from_utc_timestamp", 2..=2, |call| {
        call.with_pattern(&[TIMESTAMP, Text], 1, str::parse::<Zone>, |zone, row| {
            let time = row.time(0)?;
            Some(Ok(time.naive_utc().checked_add_offset(*zone.local(time).offset())?.and_utc()))
        })
    }),
    ("to_utc_timestamp", 2..=2, |call| {
        call.with_pattern(&[TIMESTAMP, Text], 1, str::parse::<Zone>, |zone, row| {
            zone.instant(row.time(0)?.naive_utc()).map(Ok)
        })
    }),
];

fn now() -> Result<Value> {
    let ty = data_type(&TIMESTAMP);
    Ok(Value::typed(cast(standard("now", Vec::new())?, ty.clone()), ty))
}

fn of_date(call: &Call, part: fn(NaiveDate) -> u32) -> Result<Expr> {
    call.rows(&[Date], move |row| Some(part(row.date(0)?) as i32))
}

/// Text may be a time of day alone.
fn of_time(call: &Call, part: fn(NaiveTime) -> u32) -> Result<Expr> {
    let ty = if call.arguments[0].ty() == DataType::Utf8 { Text } else { TIMESTAMP };
    call.rows(&[ty], move |row| {
        let time = row.time(0).or_else(|| timestamp(row.text(0)?)).map(|time| time.time());
        Some(part(time.or_else(|| time_of_day(row.text(0)?))?) as i32)
    })
}

/// The sum or difference of a time and an interval, if one side is an interval. A date stays one
/// only beside months.
pub(super) fn with_interval(
    left: &Value,
    operator: Operator,
    right: &Value,
) -> Result<Option<Expr>> {
    let is_interval = |side: &Value| matches!(side.field.data_type(), DataType::Interval(_));
    let (time, interval) = match operator {
        _ if !is_interval(left) && !is_interval(right) => return Ok(None),
        Operator::Plus | Operator::Minus if !is_interval(left) => (left, right),
        Operator::Plus if !is_interval(right) => (right, left),
        _ => return plan_err!("an interval can only be added to a time, or taken from one"),
    };
    let is_months = matches!(interval.literal(), Some(ScalarValue::IntervalMonthDayNano(Some(own))) if own.months != 0);
    let ty = if is_months && time.ty() == DataType::Date32 { Date } else { TIMESTAMP };
    Ok(Some(binary_expr(time.to(&data_type(&ty))?, operator, interval.expr.clone())))
}

fn last_day(date: NaiveDate) -> Option<NaiveDate> {
    date.with_day(date.num_days_in_month().into())
}

/// The last day of a month leads to the last of another.
fn add_months(date: NaiveDate, count: i64) -> Option<NaiveDate> {
    let months = Months::new(count.unsigned_abs().try_into().ok()?);
    let moved =
        if count < 0 { date.checked_sub_months(months) } else { date.checked_add_months(months) }?;
    if last_day(date)? == date { last_day(moved) } else { Some(moved) }
}

/// `name` is that of a day of the week, or its first letters.
fn next_day(date: NaiveDate, name: &str) -> Option<NaiveDate> {
    let is_named =
        |day: Weekday| name.parse() == Ok(day) || name.eq_ignore_ascii_case(&day.to_string()[..2]);
    date.iter_days().skip(1).take(7).find(|day| is_named(day.weekday()))
}

fn truncate(date: NaiveDate, unit: &str) -> Option<NaiveDate> {
    let months = match unit {
        "MONTH" | "MON" | "MM" => 1,
        "QUARTER" | "Q" => 3,
        "YEAR" | "YYYY" | "YY" => 12,
        _ => return None,
    };
    date.with_day(1)?.with_month0(date.month0() / months * months)
}

/// The rest is in months of 31 days, and counts for nothing between the same days or the last.
fn months_between(late: DateTime<Utc>, early: DateTime<Utc>) -> Option<f64> {
    let months = |time: DateTime<Utc>| f64::from(time.year() * 12 + time.month0() as i32);
    let seconds =
        |time: DateTime<Utc>| f64::from(time.day() * 86_400 + time.num_seconds_from_midnight());
    let is_last = |time: DateTime<Utc>| last_day(time.date_naive()) == Some(time.date_naive());
    let is_whole = late.day() == early.day() || (is_last(late) && is_last(early));
    let rest = if is_whole { 0.0 } else { (seconds(late) - seconds(early)) / (31.0 * 86_400.0) };
    Some(((months(late) - months(early) + rest) * 1e8).round() / 1e8)
}
