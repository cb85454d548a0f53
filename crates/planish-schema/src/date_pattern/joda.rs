//! Where Joda-Time's patterns differ from Java's: some letters, and how numbers are read.

use std::time::SystemTime;

use chrono::{DateTime, Datelike, Utc};

use super::Part;
use super::read::Reading;

/// The field in Java's letters. Java has none for the ISO week's year, which is `W` here.
pub(super) fn field(letter: char, count: usize) -> Result<Part, String> {
    let (letter, count) = match (letter, count) {
        ('y' | 'Y', _) => ('y', count),
        ('x', _) => ('W', count),
        ('Z', 1 | 2) => ('x', count + 1),
        ('Z', _) => ('V', 2),
        ('M' | 'E' | 'a' | 'z' | 'G', _) => (letter, count.min(4)),
        ('S' | 'd' | 'D' | 'H' | 'h' | 'k' | 'K' | 'm' | 's' | 'w' | 'e', _) => (letter, count),
        _ => (letter, usize::MAX),
    };
    match count {
        ..=9 => Ok(Part::Field(letter, count)),
        usize::MAX => Err(format!("a date pattern cannot have `{letter}`")),
        _ => Err(format!("a date pattern cannot have `{letter}` {count} times")),
    }
}

fn is_number(part: &Part) -> bool {
    matches!(part, Part::Field('M', ..=2))
        || matches!(part, Part::Field(letter, _) if "yWSdDHhkKmswe".contains(*letter))
}

/// The year with these last digits that is from 80 years ago to 19 years ahead.
fn near_today(digits: i64) -> i64 {
    let first = i64::from(DateTime::<Utc>::from(SystemTime::now()).year()) - 80;
    first + (digits - first).rem_euclid(100)
}

impl Reading<'_> {
    pub fn joda_parts(&mut self, parts: &[Part]) -> Option<()> {
        for (index, part) in parts.iter().enumerate() {
            match part {
                Part::Literal(literal) => {
                    let (next, rest) = self.rest.split_at_checked(literal.len())?;
                    self.rest = next.eq_ignore_ascii_case(literal).then_some(rest)?;
                }
                Part::Field(letter, count) if is_number(part) => {
                    self.joda_number(*letter, *count, parts.get(index + 1).is_some_and(is_number))?
                }
                Part::Field(letter, count) => self.field(*letter, *count)?,
                Part::Optional(_) => return None,
            }
        }
        // A leap year, so that any day of the year can be read.
        let fields = &mut self.fields;
        if fields.month().or(fields.day()).is_some() {
            _ = fields.set_year(fields.isoyear().map_or(2000, i64::from));
        }
        Some(())
    }

    /// `is_crowded` says that another number follows at once.
    fn joda_number(&mut self, letter: char, count: usize, is_crowded: bool) -> Option<()> {
        let is_year = matches!(letter, 'y' | 'W');
        let usual = match letter {
            'S' => count,
            _ if is_year => {
                if is_crowded {
                    count
                } else {
                    9
                }
            }
            'D' => 3,
            'e' => 1,
            _ => 2,
        };
        let before = self.rest.len();
        let number = self.number(1, usual.max(count))?;
        match (letter, before - self.rest.len()) {
            ('S', length) => self.set(letter, number * 10_i64.pow(9 - length as u32)),
            ('e', _) => self.set('E', number - 1),
            (_, 2) if is_year && count == 2 => self.set(letter, near_today(number)),
            _ => self.set(letter, number),
        }
    }
}
