//! Buckets of time, and the ISO 8601 periods that they are made of. Times are milliseconds.

use std::str::FromStr;

use chrono::{DateTime, Datelike, Months, NaiveDateTime, TimeDelta};
use planish_schema::Zone;

use super::timestamp::instant;

const DAY: i64 = 86_400_000;

/// A length of time, such as `P1M` or `PT15M`. Months and days vary in length.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct Period {
    months: i64,
    days: i64,
    millis: i64,
    is_one_week: bool,
}

/// A division of time into buckets.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Granularity {
    /// Each millisecond is one.
    None,
    /// All of time is one.
    All,
    /// Each has the same length.
    Duration {
        /// That length, which is above zero.
        millis: i64,
        /// The start of one.
        origin: i64,
    },
    /// They follow a zone's clocks.
    Period {
        /// The length of each.
        period: Period,
        /// The zone.
        zone: Zone,
        /// The start of one, on those clocks.
        origin: NaiveDateTime,
    },
}

impl FromStr for Period {
    type Err = String;

    fn from_str(text: &str) -> Result<Self, String> {
        Self::parse(&text.to_ascii_uppercase()).ok_or_else(|| format!("`{text}` is no ISO period"))
    }
}

impl Period {
    fn parse(text: &str) -> Option<Self> {
        let parts = text.strip_prefix('P').filter(|parts| !matches!(*parts, "" | "T"))?;
        let (date, time) = parts.split_once('T').unwrap_or((parts, ""));
        let mut period = Self { is_one_week: parts == "1W", ..Self::default() };
        for (parts, is_time) in [(date, false), (time, true)] {
            for part in parts.split_inclusive(char::is_alphabetic) {
                let (digits, letter) = part.split_at_checked(part.len() - 1)?;
                let (total, unit) = match (letter, is_time) {
                    ("Y", false) => (&mut period.months, 12),
                    ("M", false) => (&mut period.months, 1),
                    ("W", false) => (&mut period.days, 7),
                    ("D", false) => (&mut period.days, 1),
                    ("H", true) => (&mut period.millis, 3_600_000),
                    ("M", true) => (&mut period.millis, 60_000),
                    ("S", true) => (&mut period.millis, 1000),
                    _ => return None,
                };
                let scaled = planish_decode::Number::parse(digits.as_bytes())?.scaled(3)?;
                let scaled = i64::try_from(scaled).ok()?.checked_mul(unit)?;
                *total = total.checked_add((scaled % 1000 == 0).then_some(scaled / 1000)?)?;
            }
        }
        Some(period)
    }

    /// `time` moved by `count` periods on the clocks of `zone`.
    pub fn add_to(self, time: i64, count: i64, zone: Zone) -> Option<i64> {
        let moved = match (self.months, self.days) {
            (0, 0) => time,
            _ => utc(Self { millis: 0, ..self }.add_local(local(time, zone)?, count)?, zone)?,
        };
        moved.checked_add(self.millis.checked_mul(count)?)
    }

    fn add_local(self, time: NaiveDateTime, count: i64) -> Option<NaiveDateTime> {
        let months = self.months.checked_mul(count)?;
        let size = Months::new(months.unsigned_abs().try_into().ok()?);
        let time =
            if months < 0 { time.checked_sub_months(size) } else { time.checked_add_months(size) };
        time?.checked_add_signed(TimeDelta::try_milliseconds(self.fixed()?.checked_mul(count)?)?)
    }

    /// Its days and what is smaller, on clocks that are never changed.
    fn fixed(self) -> Option<i64> {
        self.days.checked_mul(DAY)?.checked_add(self.millis)
    }
}

fn local(time: i64, zone: Zone) -> Option<NaiveDateTime> {
    let time = zone.local(instant(time)?);
    time.naive_utc().checked_add_offset(*time.offset())
}

fn utc(local: NaiveDateTime, zone: Zone) -> Option<i64> {
    zone.instant(local).map(|time| time.timestamp_millis())
}

impl Granularity {
    /// Buckets of `period`. Without an `origin` they count from 1970, and weeks from Monday.
    pub fn period(period: Period, zone: Zone, origin: Option<i64>) -> Result<Self, String> {
        let usual = DateTime::UNIX_EPOCH + TimeDelta::days(if period.is_one_week { 4 } else { 0 });
        let start = origin.map_or(Some(usual.naive_utc()), |origin| local(origin, zone));
        let start = start.ok_or("the origin is beyond the calendar")?;
        match (period.months, period.fixed(), origin) {
            (0, Some(millis @ 1..), Some(origin)) if period.days == 0 => {
                Ok(Self::Duration { millis, origin })
            }
            (0, Some(millis @ 1..), _) if let Zone::Fixed(_) = zone => {
                Ok(Self::Duration { millis, origin: utc(start, zone).unwrap_or_default() })
            }
            (0, Some(1..), _) | (1.., Some(0), _) => {
                Ok(Self::Period { period, zone, origin: start })
            }
            _ => {
                Err("a period must be above zero, and cannot mix months with smaller units".into())
            }
        }
    }

    /// The start of the bucket of `time`, and that of the next.
    fn bucket(self, time: i64) -> Option<[i64; 2]> {
        match self {
            Self::None => Some([time, time.checked_add(1)?]),
            Self::All => Some([i64::MIN, i64::MAX]),
            Self::Duration { millis, origin } => {
                let start = time.checked_sub(time.checked_sub(origin)?.rem_euclid(millis))?;
                Some([start, start.checked_add(millis)?])
            }
            Self::Period { period, zone, origin } => {
                let here = local(time, zone)?;
                let month = |time: NaiveDateTime| i64::from(time.year() * 12 + time.month() as i32);
                let mut count = match period.months {
                    0 => (here - origin).num_milliseconds().div_euclid(period.fixed()?),
                    months => (month(here) - month(origin)).div_euclid(months),
                };
                count -= i64::from(period.add_local(origin, count)? > here);
                let (start, end) =
                    (period.add_local(origin, count)?, period.add_local(origin, count + 1)?);
                match (period.months, period.days) {
                    // An hour that the clocks repeat is two buckets.
                    (0, 0) => {
                        Some([start, end].map(|edge| time + (edge - here).num_milliseconds()))
                    }
                    _ => Some([utc(start, zone)?, utc(end, zone)?]),
                }
            }
        }
    }

    /// The start of the bucket of `time`.
    pub fn floor(self, time: i64) -> Option<i64> {
        self.bucket(time).map(|[start, _]| start)
    }

    /// The first start of a bucket from `time` on.
    pub fn ceil(self, time: i64) -> Option<i64> {
        self.bucket(time).map(|[start, end]| if start == time { start } else { end })
    }
}
