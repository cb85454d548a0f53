//! A time as text, by a pattern.

use std::fmt::{self, Write};

use chrono::{DateTime, Datelike, FixedOffset, Timelike, Utc};

use super::{DatePattern, MONTHS, Part, WEEKDAYS, Zone};

impl DatePattern {
    /// `instant` as the clocks of `zone` show it.
    pub fn display(&self, instant: DateTime<Utc>, zone: Zone) -> impl fmt::Display {
        fmt::from_fn(move |f| write(&self.parts, zone.local(instant), zone, f))
    }
}

fn write(
    parts: &[Part],
    time: DateTime<FixedOffset>,
    zone: Zone,
    out: &mut impl Write,
) -> fmt::Result {
    parts.iter().try_for_each(|part| match part {
        Part::Literal(literal) => out.write_str(literal),
        Part::Optional(parts) => write(parts, time, zone, out),
        Part::Field(letter, count) => field(*letter, *count, time, zone, out),
    })
}

fn field(
    letter: char,
    count: usize,
    time: DateTime<FixedOffset>,
    zone: Zone,
    out: &mut impl Write,
) -> fmt::Result {
    let name = |name: &'static str| if count == 4 { name } else { &name[..3] };
    let number = match (letter, zone) {
        ('y' | 'u', _) if count == 2 => time.year().rem_euclid(100) as u32,
        ('y' | 'u', _) => return write!(out, "{:0count$}", time.year()),
        ('M' | 'L', _) if count > 2 => return out.write_str(name(MONTHS[time.month0() as usize])),
        ('E', _) => return out.write_str(name(WEEKDAYS[time.weekday() as usize])),
        ('a', _) => return out.write_str(if time.hour12().0 { "PM" } else { "AM" }),
        ('G', _) => return out.write_str(if time.year_ce().0 { "AD" } else { "BC" }),
        ('V', Zone::Named(zone)) => return out.write_str(zone.name()),
        ('z', Zone::Named(zone)) => return write!(out, "{}", time.with_timezone(&zone).offset()),
        ('z' | 'V', Zone::UTC) => return out.write_str("UTC"),
        ('X' | 'x' | 'Z' | 'z' | 'V', _) => return offset(letter, count, time, out),
        ('W', _) if count == 2 => time.iso_week().year().rem_euclid(100) as u32,
        ('W', _) => return write!(out, "{:0count$}", time.iso_week().year()),
        ('w', _) => time.iso_week().week(),
        ('e', _) => time.weekday().number_from_monday(),
        ('Q', _) => time.quarter(),
        ('M' | 'L', _) => time.month(),
        ('d', _) => time.day(),
        ('D', _) => time.ordinal(),
        ('H', _) => time.hour(),
        ('k', _) => (time.hour() + 23) % 24 + 1,
        ('h', _) => time.hour12().1,
        ('K', _) => time.hour() % 12,
        ('m', _) => time.minute(),
        ('s', _) => time.second(),
        _ => time.nanosecond() / 10_u32.pow(9 - count as u32),
    };
    write!(out, "{number:0count$}")
}

fn offset(
    letter: char,
    count: usize,
    time: DateTime<FixedOffset>,
    out: &mut impl Write,
) -> fmt::Result {
    let east = time.offset().local_minus_utc() / 60;
    let (sign, hours, minutes) =
        (if east < 0 { '-' } else { '+' }, east.abs() / 60, east.abs() % 60);
    match (letter, count) {
        ('X', _) | ('Z', 5) if east == 0 => out.write_char('Z'),
        ('Z', 4) if east == 0 => out.write_str("GMT"),
        ('X' | 'x', 1) if minutes == 0 => write!(out, "{sign}{hours:02}"),
        ('X' | 'x', 1 | 2) | ('Z', 1..=3) => write!(out, "{sign}{hours:02}{minutes:02}"),
        ('Z', 4) | ('z' | 'V', _) => write!(out, "GMT{sign}{hours:02}:{minutes:02}"),
        _ => write!(out, "{sign}{hours:02}:{minutes:02}"),
    }
}
