//! A record's time, by its `timestampSpec`.

use std::str::FromStr;

use chrono::{DateTime, Utc};
use planish_decode::Number;
use planish_schema::{DatePattern, Zone, iso_time};

use super::column::Kind;
use super::operation::Typed;
use super::value::Value;

/// Where a record's time is, and how it is spelt.
#[derive(Clone, Debug)]
pub struct Timestamp {
    /// A flatten field or a top-level key.
    pub column: String,
    /// Its form.
    pub format: TimeFormat,
    /// The time of a record that has none, in milliseconds.
    pub missing: Option<i64>,
}

/// A way to spell a time.
#[derive(Clone, Debug)]
pub enum TimeFormat {
    /// Milliseconds, or ISO 8601 with some liberties.
    Auto,
    /// ISO 8601.
    Iso,
    /// A whole number of units, of which a second has so many.
    Count(i64),
    /// Seconds with a fraction.
    Ruby,
    /// A Joda pattern.
    Pattern(DatePattern),
}

/// An ISO 8601 time in a spec, as milliseconds.
pub fn iso_millis(text: &str) -> Option<i64> {
    iso_time(text, &['T', ' '], Zone::UTC).map(|time| time.timestamp_millis())
}

pub(super) fn instant(millis: i64) -> Option<DateTime<Utc>> {
    DateTime::from_timestamp_millis(millis)
}

/// `millis`, if the calendar reaches so far.
pub(super) fn on_calendar(millis: i64) -> Option<i64> {
    const FIRST: i64 = DateTime::<Utc>::MIN_UTC.timestamp_millis();
    const LAST: i64 = DateTime::<Utc>::MAX_UTC.timestamp_millis();
    (FIRST..=LAST).contains(&millis).then_some(millis)
}

impl FromStr for TimeFormat {
    type Err = String;

    fn from_str(text: &str) -> Result<Self, String> {
        Ok(match &*text.to_ascii_lowercase() {
            "auto" => Self::Auto,
            "iso" => Self::Iso,
            "posix" => Self::Count(1),
            "millis" => Self::Count(1000),
            "micro" => Self::Count(1_000_000),
            "nano" => Self::Count(1_000_000_000),
            "ruby" => Self::Ruby,
            _ => Self::Pattern(DatePattern::joda(text)?),
        })
    }
}

impl TimeFormat {
    fn read(&self, value: &Value) -> Option<i64> {
        match (self, value) {
            (_, Value::Text(text)) => {
                let text = text.trim();
                let unquoted = text.strip_prefix('"').and_then(|rest| rest.strip_suffix('"'));
                self.read_text(unquoted.unwrap_or(text).trim())
            }
            (Self::Auto, Value::Long(_) | Value::Double(_)) => value.long(),
            (Self::Count(per_second), Value::Long(_) | Value::Double(_)) => {
                to_millis(value.long()?, *per_second)
            }
            (_, Value::Long(_) | Value::Double(_)) => self.read_text(&value.str()),
            _ => None,
        }
    }

    fn read_text(&self, text: &str) -> Option<i64> {
        let is_digits = text.bytes().all(|byte| byte.is_ascii_digit());
        let time = match self {
            _ if text.is_empty() => None,
            Self::Auto if is_digits => return text.parse().ok(),
            Self::Iso if is_digits && text.len() > 9 => return text.parse().ok(),
            Self::Count(per_second) => return to_millis(text.parse().ok()?, *per_second),
            Self::Ruby => {
                // By its digits: as a double, 0.123 of a second may be 122.99 milliseconds.
                let exact = Number::parse(text.as_bytes())?.scaled(18);
                let rounded = || Value::from(text.parse::<f64>().ok()? * 1e3).long();
                return exact.map_or_else(rounded, |all| (all / 10_i128.pow(15)).try_into().ok());
            }
            Self::Auto => iso_time(text, &['T', ' '], Zone::UTC).or_else(|| {
                let (time, name) = text.rsplit_once(' ')?;
                let is_name = name.starts_with(char::is_alphabetic);
                iso_time(time, &['T', ' '], Zone::abbreviated(name).filter(|_| is_name)?)
            }),
            Self::Iso => iso_time(text, &['T'], Zone::UTC),
            Self::Pattern(pattern) => pattern.read(text, Zone::UTC),
        };
        time.map(|time| time.timestamp_millis())
    }
}

fn to_millis(count: i64, per_second: i64) -> Option<i64> {
    if per_second == 1 { count.checked_mul(1000) } else { Some(count / (per_second / 1000)) }
}

impl Timestamp {
    /// The milliseconds that `column` stands for.
    pub(super) fn parse(&self, column: Typed) -> Typed {
        let Self { column: name, format, missing } = self.clone();
        column.then("timestamp", Kind::Long, move |values| {
            let value = &values[0];
            match if value.is_null() { missing } else { format.read(value) }.and_then(on_calendar) {
                Some(millis) => Ok(millis.into()),
                None => value.misfit(format!("a timestamp in `{name}`")),
            }
        })
    }
}
