//! ISO 8601 as Joda-Time reads it: any leading part of a time, with fields of one digit or two.

use chrono::{DateTime, NaiveDate, NaiveTime, Utc, Weekday};

use super::read::digits;
use super::{Zone, zone};

/// The time that `text` spells, to the millisecond, in `zone` unless it has an offset. One of
/// `separators` stands between the date and the time of day.
pub fn iso_time(text: &str, separators: &[char], mut zone: Zone) -> Option<DateTime<Utc>> {
    let (date, rest) = date(text)?;
    let mut local = date.and_time(NaiveTime::MIN);
    if !rest.is_empty() {
        let rest = rest.strip_prefix(separators)?;
        let (millis, rest) = match rest.starts_with(|c: char| c.is_ascii_digit()) {
            true => time_of_day(rest)?,
            false => (0, rest),
        };
        let (seconds, nanos) = ((millis / 1000) as u32, (millis % 1000) as u32 * 1_000_000);
        local = date.and_time(NaiveTime::from_num_seconds_from_midnight_opt(seconds, nanos)?);
        if !rest.is_empty() {
            let (offset, "") = zone::offset(rest)? else { return None };
            zone = Zone::Fixed(offset);
        }
    }
    zone.instant(local)
}

/// The number after `mark`, if that comes next, and otherwise 1.
#[inline]
fn next_or_first<'a>(text: &'a str, mark: &str, most: usize) -> Option<(u32, &'a str)> {
    let (number, rest) =
        text.strip_prefix(mark).map_or(Some((1, text)), |at| digits(at, 1, most))?;
    Some((number as u32, rest))
}

fn date(text: &str) -> Option<(NaiveDate, &str)> {
    let (year, rest) = digits(text.strip_prefix(['-', '+']).unwrap_or(text), 1, 9)?;
    let year = if text.starts_with('-') { -year } else { year } as i32;
    if rest.starts_with("-W") {
        let (week, rest) = next_or_first(rest, "-W", 2)?;
        let (day, rest) = next_or_first(rest, "-", 1)?;
        let day = Weekday::try_from(day.checked_sub(1)? as u8).ok()?;
        return Some((NaiveDate::from_isoywd_opt(year, week, day)?, rest));
    }
    let (number, after) = next_or_first(rest, "-", 3)?;
    if rest.len() - after.len() == "-DDD".len() {
        return Some((NaiveDate::from_yo_opt(year, number)?, after));
    }
    let (day, rest) = next_or_first(after, "-", 2)?;
    Some((NaiveDate::from_ymd_opt(year, number, day)?, rest))
}

/// Milliseconds from midnight. A fraction is of the last field that is there.
fn time_of_day(text: &str) -> Option<(i64, &str)> {
    let (hour, mut rest) = digits(text, 1, 2).filter(|(hour, _)| *hour < 24)?;
    let (mut millis, mut unit) = (hour * 3_600_000, 3_600_000);
    while unit > 1000
        && let Some(after) = rest.strip_prefix(':')
    {
        let number;
        (number, rest) = digits(after, 1, 2).filter(|(number, _)| *number < 60)?;
        unit /= 60;
        millis += number * unit;
    }
    if let Some(fraction) = rest.strip_prefix(['.', ',']) {
        let (number, after) = digits(fraction, 1, 9)?;
        millis += number * unit / 10_i64.pow((fraction.len() - after.len()) as u32);
        rest = after.trim_start_matches(|c: char| c.is_ascii_digit());
    }
    Some((millis, rest))
}
