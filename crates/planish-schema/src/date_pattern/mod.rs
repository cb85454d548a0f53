//! Java's date patterns, such as `yyyy-MM-dd'T'HH:mm:ssXXX`: parsed once, then used to read and
//! write times. Names are English.

mod iso;
mod joda;
mod read;
mod write;
mod zone;

use std::fmt;

pub use iso::iso_time;
pub use zone::Zone;

const MONTHS: [&str; 12] = [
    "January",
    "February",
    "March",
    "April",
    "May",
    "June",
    "July",
    "August",
    "September",
    "October",
    "November",
    "December",
];
const WEEKDAYS: [&str; 7] =
    ["Monday", "Tuesday", "Wednesday", "Thursday", "Friday", "Saturday", "Sunday"];

/// A pattern of Java's `DateTimeFormatter`, or of Joda-Time.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct DatePattern {
    text: String,
    parts: Vec<Part>,
    is_joda: bool,
    /// Whether text may go on after the time.
    reads_start: bool,
}

#[derive(Clone, Debug, PartialEq, Eq)]
enum Part {
    Literal(String),
    /// A letter, and how often it is repeated.
    Field(char, usize),
    /// `[...]`: always written, and read if it is there.
    Optional(Vec<Part>),
}

/// How some text spells its dates and times, besides in RFC 3339.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct TimeFormats {
    /// The pattern of dates.
    pub date: Option<DatePattern>,
    /// The pattern of times of day.
    pub time: Option<DatePattern>,
    /// The pattern of timestamps.
    pub timestamp: Option<DatePattern>,
    /// Whether a whole number counts milliseconds, as NiFi writes it, whatever its type's unit.
    pub counts_millis: bool,
}

impl DatePattern {
    /// Parses `text`, or says what is wrong with it.
    pub fn java(text: &str) -> Result<Self, String> {
        Self::parse(text, false, field)
    }

    /// The same for a pattern of Joda-Time, which has other letters and reads shorter numbers.
    pub fn joda(text: &str) -> Result<Self, String> {
        Self::parse(text, true, joda::field)
    }

    /// The same for a pattern of `SimpleDateFormat`, which reads numbers as Joda-Time does, and only
    /// the start of a text. `Y` is the calendar's year, which is what those who write it mean.
    pub fn simple(text: &str) -> Result<Self, String> {
        let field = |letter, count| match letter {
            'u' => joda::field('e', count),
            'X' | 'L' => field(letter, count),
            'Z' => joda::field(letter, 1),
            'w' | 'e' | 'x' => Err(format!("a date pattern cannot have `{letter}`")),
            _ => joda::field(letter, count),
        };
        Ok(Self { reads_start: true, ..Self::parse(text, true, field)? })
    }

    fn parse(
        text: &str,
        is_joda: bool,
        field: fn(char, usize) -> Result<Part, String>,
    ) -> Result<Self, String> {
        const MAX_NESTING: usize = 8;
        let (mut parts, mut outer) = (Vec::new(), Vec::new());
        let mut characters = text.chars().peekable();
        while let Some(c) = characters.next() {
            let part = match c {
                '[' | ']' if is_joda => Part::Literal(c.into()),
                '[' if outer.len() < MAX_NESTING => {
                    outer.push(std::mem::take(&mut parts));
                    continue;
                }
                ']' if let Some(above) = outer.pop() => {
                    Part::Optional(std::mem::replace(&mut parts, above))
                }
                '[' | ']' => return Err("the date pattern's brackets do not pair".to_owned()),
                '\'' if characters.next_if_eq(&'\'').is_some() => Part::Literal(c.into()),
                '\'' => {
                    let mut literal = String::new();
                    loop {
                        match characters
                            .next()
                            .ok_or("a quote in the date pattern is not closed")?
                        {
                            '\'' if characters.next_if_eq(&'\'').is_none() => break,
                            c => literal.push(c),
                        }
                    }
                    Part::Literal(literal)
                }
                _ if c.is_ascii_alphabetic() => {
                    field(c, 1 + std::iter::from_fn(|| characters.next_if_eq(&c)).count())?
                }
                _ => Part::Literal(c.into()),
            };
            parts.push(part);
        }
        if !outer.is_empty() {
            return Err("the date pattern's brackets do not pair".to_owned());
        }
        Ok(Self { text: text.to_owned(), parts, is_joda, reads_start: false })
    }
}

fn field(letter: char, count: usize) -> Result<Part, String> {
    let most = match letter {
        'y' | 'u' | 'S' => 9,
        'M' | 'L' | 'E' | 'a' | 'z' => 4,
        'D' | 'X' | 'x' | 'G' => 3,
        'd' | 'H' | 'h' | 'k' | 'K' | 'm' | 's' | 'V' | 'Q' => 2,
        'Z' => 5,
        'Y' => return Err("`Y` in a date pattern is the year of the week; write `y`".to_owned()),
        _ => 0,
    };
    if count > most {
        return Err(format!("a date pattern cannot have `{}`", letter.to_string().repeat(count)));
    }
    Ok(Part::Field(letter, count))
}

impl fmt::Display for DatePattern {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(&self.text)
    }
}
