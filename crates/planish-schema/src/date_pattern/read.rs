//! Text to a time, by a pattern. The whole text must fit, and the day must exist.

use chrono::format::Parsed;
use chrono::{DateTime, Utc, Weekday};

use super::{DatePattern, MONTHS, Part, WEEKDAYS, Zone, zone};

#[derive(Clone)]
pub(super) struct Reading<'a> {
    pub rest: &'a str,
    pub fields: Parsed,
    zone: Zone,
}

impl DatePattern {
    /// The time that `text` spells, in `zone` unless it names its own. What the pattern lacks is
    /// as in 1970-01-01T00:00.
    pub fn read(&self, text: &str, zone: Zone) -> Option<DateTime<Utc>> {
        let mut reading = Reading { rest: text, fields: Parsed::new(), zone };
        if self.is_joda { reading.joda_parts(&self.parts) } else { reading.parts(&self.parts) }?;
        let Reading { rest, mut fields, zone } = reading;
        if !rest.is_empty() && !self.reads_start {
            return None;
        }
        // A field that has been read refuses another value.
        if fields.isoyear().is_some() && fields.month().is_none() {
            _ = (fields.set_isoweek(1), fields.set_weekday(Weekday::Mon));
        } else {
            _ = fields.set_year(1970);
            if fields.ordinal().is_none() {
                _ = (fields.set_month(1), fields.set_day(1));
            }
        }
        _ = (fields.set_ampm(false), fields.set_hour12(12));
        _ = (fields.set_minute(0), fields.set_second(0));
        zone.instant(fields.to_naive_date().ok()?.and_time(fields.to_naive_time().ok()?))
    }
}

/// The number that `text` starts with, of `least` to `most` digits, and what follows it.
#[inline]
pub(super) fn digits(text: &str, least: usize, most: usize) -> Option<(i64, &str)> {
    let (mut number, mut count) = (0_i64, 0);
    while count < most
        && let Some(digit @ b'0'..=b'9') = text.as_bytes().get(count)
    {
        number = number.checked_mul(10)?.checked_add((digit - b'0').into())?;
        count += 1;
    }
    (count >= least.max(1)).then(|| (number, &text[count..]))
}

impl Reading<'_> {
    fn parts(&mut self, parts: &[Part]) -> Option<()> {
        for part in parts {
            match part {
                Part::Literal(literal) => self.rest = self.rest.strip_prefix(literal.as_str())?,
                Part::Field(letter, count) => self.field(*letter, *count)?,
                Part::Optional(parts) => {
                    let mut attempt = self.clone();
                    if attempt.parts(parts).is_some() {
                        *self = attempt;
                    }
                }
            }
        }
        Some(())
    }

    pub fn number(&mut self, least: usize, most: usize) -> Option<i64> {
        let number;
        (number, self.rest) = digits(self.rest, least, most.max(least))?;
        Some(number)
    }

    /// The position among `names` of the one that comes next, whole or cut to three letters.
    fn name(&mut self, names: &[&str]) -> Option<usize> {
        let is_next = |name: &str| {
            self.rest.get(..name.len()).is_some_and(|next| next.eq_ignore_ascii_case(name))
        };
        let (index, name) = [usize::MAX, 3].into_iter().find_map(|length| {
            let cut = names.iter().map(|name| &name[..name.len().min(length)]);
            cut.enumerate().find(|(_, name)| is_next(name))
        })?;
        self.rest = &self.rest[name.len()..];
        Some(index)
    }

    pub fn field(&mut self, letter: char, count: usize) -> Option<()> {
        let value = match letter {
            'y' | 'u' if count == 2 => 2000 + self.number(2, 2)?,
            'y' | 'u' => self.number(count, 4)?,
            'M' | 'L' if count > 2 => 1 + self.name(&MONTHS)? as i64,
            'E' => self.name(&WEEKDAYS)? as i64,
            'a' => self.name(&["AM", "PM"])? as i64,
            'G' => self.name(&["AD"])? as i64,
            'D' => self.number(count, 3)?,
            'S' => self.number(count, count)? * 10_i64.pow(9 - count as u32),
            'X' | 'x' | 'Z' | 'z' | 'V' => return self.zone(matches!(letter, 'z' | 'V')),
            _ => self.number(count, 2)?,
        };
        self.set(letter, value)
    }

    pub fn set(&mut self, letter: char, value: i64) -> Option<()> {
        let fields = &mut self.fields;
        let outcome = match letter {
            'y' | 'u' => fields.set_year(value),
            'W' => fields.set_isoyear(value),
            'w' => fields.set_isoweek(value),
            'Q' => fields.set_quarter(value),
            'M' | 'L' => fields.set_month(value),
            'd' => fields.set_day(value),
            'D' => fields.set_ordinal(value),
            'E' => fields.set_weekday(Weekday::try_from(value as u8).ok()?),
            'a' => fields.set_ampm(value == 1),
            'H' => fields.set_hour(value),
            'k' => fields.set_hour((1..=24).contains(&value).then_some(value % 24)?),
            'h' => fields.set_hour12(value),
            'K' => fields.set_hour12((value < 12).then_some((value + 11) % 12 + 1)?),
            'm' => fields.set_minute(value),
            's' => fields.set_second((value < 60).then_some(value)?),
            'S' => fields.set_nanosecond(value),
            _ => Ok(()),
        };
        outcome.ok()
    }

    fn zone(&mut self, may_be_named: bool) -> Option<()> {
        if !may_be_named {
            let (offset, rest) = zone::offset(self.rest.strip_prefix("GMT").unwrap_or(self.rest))?;
            (self.zone, self.rest) = (Zone::Fixed(offset), rest);
            return Some(());
        }
        let ends = |c: char| !c.is_ascii_alphanumeric() && !"/_+-:".contains(c);
        let name;
        (name, self.rest) = self.rest.split_at(self.rest.find(ends).unwrap_or(self.rest.len()));
        self.zone = Zone::abbreviated(name)?;
        Some(())
    }
}
