//! Dates and times to and from RFC 3339 text. The years are those that it can spell, 0 to 9999.

use std::ops::RangeInclusive;

use chrono::{DateTime, Datelike, NaiveDate, NaiveTime, Timelike};

pub const SECONDS_PER_DAY: i64 = 86_400;

/// The days from 0000-01-01 to 9999-12-31, counted from 1970.
pub const DAYS: RangeInclusive<i64> = -719_528..=2_932_896;

/// Splits `text` after `count` digits, and reads them.
fn number(text: &[u8], count: usize) -> Option<(u32, &[u8])> {
    let (digits, rest) = text.split_at_checked(count)?;
    let value =
        digits.iter().try_fold(0, |sum, &digit| Some(sum * 10 + char::from(digit).to_digit(10)?));
    Some((value?, rest))
}

/// `yyyy-MM-dd` as days from 1970, and the text after it.
pub fn read_date(text: &[u8]) -> Option<(i64, &[u8])> {
    let (year, rest) = number(text, 4)?;
    let (month, rest) = number(rest.strip_prefix(b"-")?, 2)?;
    let (day, rest) = number(rest.strip_prefix(b"-")?, 2)?;
    Some((NaiveDate::from_ymd_opt(year as i32, month, day)?.to_epoch_days().into(), rest))
}

/// `HH:mm[:ss[.f]]` in units of `digits` decimals of a second, and the text after it. A fraction
/// that the unit cannot hold is refused.
pub fn read_time(text: &[u8], digits: u32) -> Option<(i64, &[u8])> {
    let (hour, rest) = number(text, 2)?;
    let (minute, rest) = number(rest.strip_prefix(b":")?, 2)?;
    let (second, mut rest) =
        rest.strip_prefix(b":").map_or(Some((0, rest)), |rest| number(rest, 2))?;
    let seconds = NaiveTime::from_hms_opt(hour, minute, second)?.num_seconds_from_midnight();
    let mut units = i64::from(seconds) * 10_i64.pow(digits);
    if let [b'.' | b',', after @ ..] = rest {
        let length = after.iter().take_while(|byte| byte.is_ascii_digit()).count();
        let kept = length.min(digits as usize);
        if length == 0 || after[kept..length].iter().any(|&digit| digit != b'0') {
            return None;
        }
        units += i64::from(number(after, kept)?.0) * 10_i64.pow(digits - kept as u32);
        rest = &after[length..];
    }
    Some((units, rest))
}

/// A date, then optionally a time after `T` or a space, then optionally `Z` or an offset. Gives
/// units from 1970 in UTC, and whether a zone was named.
pub fn read_timestamp(text: &[u8], digits: u32) -> Option<(i128, bool)> {
    let (days, rest) = read_date(text)?;
    let (time, zone) = match rest {
        [b'T' | b't' | b' ', time @ ..] => read_time(time, digits)?,
        [] => (0, rest),
        _ => return None,
    };
    let offset = match zone.strip_prefix(b" ").unwrap_or(zone) {
        [] | b"Z" | b"z" | b"UTC" => 0,
        [sign @ (b'+' | b'-'), rest @ ..] => {
            let (hours, rest) = number(rest, 2)?;
            let (minutes, rest) = match rest {
                [] => (0, rest),
                _ => number(rest.strip_prefix(b":").unwrap_or(rest), 2)?,
            };
            let seconds = i64::from(hours * 3600 + minutes * 60);
            (rest.is_empty() && hours < 24 && minutes < 60).then_some(if *sign == b'-' {
                -seconds
            } else {
                seconds
            })?
        }
        _ => return None,
    };
    let seconds = i128::from(days * SECONDS_PER_DAY - offset);
    Some((seconds * 10_i128.pow(digits) + i128::from(time), !zone.is_empty()))
}

fn write_padded(mut value: u64, width: usize, out: &mut Vec<u8>) {
    let start = out.len();
    out.resize(start + width, b'0');
    for digit in out[start..].iter_mut().rev() {
        *digit += (value % 10) as u8;
        value /= 10;
    }
}

/// Appends the day that is `days` after 1970-01-01.
pub fn write_date(days: i64, out: &mut Vec<u8>) {
    match DateTime::from_timestamp(days.saturating_mul(SECONDS_PER_DAY), 0) {
        Some(day) if DAYS.contains(&days) => {
            write_padded(day.year() as u64, 4, out);
            for part in [day.month(), day.day()] {
                out.push(b'-');
                write_padded(part.into(), 2, out);
            }
        }
        Some(day) => out.extend(day.date_naive().to_string().bytes()),
        None => out.extend(format!("1970-01-01{days:+}d").bytes()),
    }
}

/// Appends a time of day, given in units of `digits` decimals of a second. The fraction has three,
/// six or nine digits, or is left out when it is zero.
pub fn write_time(units: i64, mut digits: u32, out: &mut Vec<u8>) {
    let per_second = 10_u64.pow(digits);
    let (seconds, mut fraction) = (units as u64 / per_second, units as u64 % per_second);
    write_padded(seconds / 3600, 2, out);
    for part in [seconds / 60 % 60, seconds % 60] {
        out.push(b':');
        write_padded(part, 2, out);
    }
    if fraction > 0 {
        while fraction % 1000 == 0 {
            (fraction, digits) = (fraction / 1000, digits - 3);
        }
        out.push(b'.');
        write_padded(fraction, digits as usize, out);
    }
}

/// Appends a date and time, given in units of `digits` decimals of a second from 1970.
pub fn write_timestamp(units: i64, digits: u32, utc: bool, out: &mut Vec<u8>) {
    let per_day = SECONDS_PER_DAY * 10_i64.pow(digits);
    write_date(units.div_euclid(per_day), out);
    out.push(b'T');
    write_time(units.rem_euclid(per_day), digits, out);
    if utc {
        out.push(b'Z');
    }
}
