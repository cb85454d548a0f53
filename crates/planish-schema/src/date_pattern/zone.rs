//! Time zones, as Java names them.

use std::str::FromStr;

use chrono::{DateTime, FixedOffset, NaiveDateTime, Offset, TimeDelta, TimeZone, Utc};
use chrono_tz::Tz;

/// Abbreviations that name an offset, in hours.
const ABBREVIATIONS: [(&str, i32); 10] = [
    ("EST", -5),
    ("EDT", -4),
    ("CST", -6),
    ("CDT", -5),
    ("MST", -7),
    ("MDT", -6),
    ("PST", -8),
    ("PDT", -7),
    ("CET", 1),
    ("CEST", 2),
];

/// A zone of the tz database, or a fixed offset.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Zone {
    /// One whose offset has a history.
    Named(Tz),
    /// One whose offset never changes.
    Fixed(FixedOffset),
}

impl Zone {
    /// UTC.
    pub const UTC: Self = Self::Fixed(FixedOffset::east_opt(0).unwrap());

    /// The zone that follows a time in text, where `PDT` and its like name an offset.
    pub fn abbreviated(name: &str) -> Option<Self> {
        match ABBREVIATIONS.iter().find(|known| known.0 == name) {
            Some((_, hours)) => FixedOffset::east_opt(hours * 3600).map(Self::Fixed),
            None => name.parse().ok(),
        }
    }

    /// `instant` on this zone's clocks.
    pub fn local(self, instant: DateTime<Utc>) -> DateTime<FixedOffset> {
        match self {
            Self::Named(zone) => instant.with_timezone(&zone).fixed_offset(),
            Self::Fixed(offset) => instant.with_timezone(&offset),
        }
    }

    /// When the clocks show `local`. As in Java, the offset from before a change of the clocks
    /// decides a time that the change repeats or skips.
    pub fn instant(self, local: NaiveDateTime) -> Option<DateTime<Utc>> {
        let offset = match self {
            Self::Fixed(offset) => offset,
            Self::Named(zone) => match zone.offset_from_local_datetime(&local).earliest() {
                Some(offset) => offset.fix(),
                None => {
                    let before = local.checked_sub_signed(TimeDelta::days(1))?;
                    zone.offset_from_utc_datetime(&before).fix()
                }
            },
        };
        Some(local.checked_sub_offset(offset)?.and_utc())
    }
}

impl FromStr for Zone {
    type Err = String;

    fn from_str(name: &str) -> Result<Self, String> {
        let after = ["GMT", "UTC", "UT", ""].iter().find_map(|prefix| name.strip_prefix(prefix));
        match after.and_then(offset) {
            Some((offset, "")) => Ok(Self::Fixed(offset)),
            _ if matches!(name, "UTC" | "GMT") => Ok(Self::UTC),
            // Java's short names for regions. Its others, such as `EST`, are the database's too.
            _ if name == "PST" => Ok(Self::Named(Tz::America__Los_Angeles)),
            _ if name == "CST" => Ok(Self::Named(Tz::America__Chicago)),
            _ if name == "IST" => Ok(Self::Named(Tz::Asia__Kolkata)),
            _ if name == "JST" => Ok(Self::Named(Tz::Asia__Tokyo)),
            _ => name.parse().map(Self::Named).map_err(|_| {
                let names = chrono_tz::TZ_VARIANTS.iter().map(|zone| zone.name());
                format!("there is no time zone `{name}`{}", crate::did_you_mean(name, names))
            }),
        }
    }
}

/// `Z`, `+2`, `+02`, `+0200` or `+02:00` at the start of `text`, and what follows it.
pub(super) fn offset(text: &str) -> Option<(FixedOffset, &str)> {
    if let Some(rest) = text.strip_prefix('Z') {
        return Some((Utc.fix(), rest));
    }
    let sign = if text.starts_with('-') { -1 } else { 1 };
    let (hours, rest) = super::read::digits(text.strip_prefix(['+', '-'])?, 1, 2)?;
    let (minutes, rest) =
        super::read::digits(rest.strip_prefix(':').unwrap_or(rest), 2, 2).unwrap_or((0, rest));
    let seconds = (hours <= 18 && minutes < 60).then_some(hours * 3600 + minutes * 60)?;
    Some((FixedOffset::east_opt(sign * seconds as i32)?, rest))
}
