//! Functions of times, which are milliseconds.

use chrono::{Datelike, Timelike};
use planish_schema::{DatePattern, Zone, iso_time};

use super::{Call, Found};
use crate::druid::column::Kind;
use crate::druid::granularity::{Granularity, Period};
use crate::druid::timestamp::{instant, iso_millis};
use crate::druid::value::{Outcome, Value, refuse};

pub(super) fn find(call: &Call) -> Found {
    let zone = |position| call.option(position)?.map_or(Ok(Zone::UTC), |name| name.parse());
    let pattern = || call.option(1)?.as_deref().map(DatePattern::joda).transpose();
    match call.name {
        "timestamp" | "unix_timestamp" | "timestamp_parse" => {
            let (pattern, zone, tries) = (pattern()?, zone(2)?, call.name == "timestamp_parse");
            let unit = if call.name == "unix_timestamp" { 1000 } else { 1 };
            call.strict_in(1, 1..=2 + usize::from(tries), Kind::Long, move |v| {
                let time = match &pattern {
                    Some(pattern) => pattern.read(&v[0].str(), zone),
                    None => iso_time(&v[0].str(), &['T', ' '], zone),
                };
                match time {
                    None if !tries => v[0].misfit("a time"),
                    _ => Ok(time.map(|time| time.timestamp_millis() / unit).into()),
                }
            })
        }
        "timestamp_format" => {
            let zone = zone(2)?;
            let iso = if zone == Zone::UTC { "'Z'" } else { "ZZ" };
            let iso = || DatePattern::joda(&format!("yyyy-MM-dd'T'HH:mm:ss.SSS{iso}"));
            let pattern = pattern()?.map_or_else(iso, Ok)?;
            call.strict_in(1, 1..=3, Kind::Text, move |v| {
                Ok(pattern.display(in_range(instant(millis(&v[0])?))?, zone).to_string().into())
            })
        }
        "timestamp_floor" | "timestamp_ceil" => {
            let origin = call.option(2)?.filter(|text| !text.is_empty());
            let origin = origin.map(|text| iso_millis(&text).ok_or(format!("`{text}` is no time")));
            let buckets =
                Granularity::period(call.constant(1)?.parse()?, zone(3)?, origin.transpose()?)?;
            let is_floor = call.name == "timestamp_floor";
            call.strict_in(1, 2..=4, Kind::Long, move |v| {
                let time = millis(&v[0])?;
                Ok(in_range(if is_floor { buckets.floor(time) } else { buckets.ceil(time) })?
                    .into())
            })
        }
        "timestamp_shift" => {
            let (period, zone): (Period, _) = (call.constant(1)?.parse()?, zone(3)?);
            call.strict_in(3, 3..=4, Kind::Long, move |v| {
                Ok(in_range(period.add_to(millis(&v[0])?, v[2].whole()?, zone))?.into())
            })
        }
        "timestamp_extract" => {
            let (unit, zone) = (call.constant(1)?, zone(2)?);
            let part: fn(chrono::DateTime<chrono::FixedOffset>) -> i64 =
                match &*unit.to_ascii_uppercase() {
                    "EPOCH" => |time| time.timestamp(),
                    "MILLISECOND" => |time| time.timestamp_subsec_millis().into(),
                    "SECOND" => |time| time.second().into(),
                    "MINUTE" => |time| time.minute().into(),
                    "HOUR" => |time| time.hour().into(),
                    "DAY" => |time| time.day().into(),
                    "DOW" | "ISODOW" => |time| time.weekday().number_from_monday().into(),
                    "DOY" => |time| time.ordinal().into(),
                    "WEEK" => |time| time.iso_week().week().into(),
                    "MONTH" => |time| time.month().into(),
                    "QUARTER" => |time| time.quarter().into(),
                    "YEAR" => |time| time.year().into(),
                    "ISOYEAR" => |time| time.iso_week().year().into(),
                    _ => return Err(format!("the unit `{unit}` is not supported")),
                };
            call.strict_in(1, 2..=3, Kind::Long, move |v| {
                Ok(part(zone.local(in_range(instant(millis(&v[0])?))?)).into())
            })
        }
        _ => Ok(None),
    }
}

fn millis(value: &Value) -> Outcome<i64> {
    value.long().or_else(|| iso_millis(&value.str())).map_or_else(|| value.misfit("a time"), Ok)
}

fn in_range<T>(time: Option<T>) -> Outcome<T> {
    time.map_or_else(|| refuse("a time within the calendar", "one beyond it"), Ok)
}
