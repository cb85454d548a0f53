//! Java's format strings, as far as `%s`, `%d`, `%x` and `%f` go.

use super::numbers::round;
use crate::druid::value::{Outcome, Value};

pub(crate) struct Template(Vec<Part>);

enum Part {
    Literal(String),
    Argument { index: usize, flags: String, width: usize, precision: Option<usize>, letter: char },
}

impl Template {
    /// `count` is the number of values that it will be filled with.
    pub fn parse(text: &str, count: usize) -> Result<Self, String> {
        let (mut parts, mut rest, mut next) = (Vec::new(), text, 0..);
        while let Some((before, after)) = rest.split_once('%') {
            parts.push(Part::Literal(before.to_owned()));
            let end = after.find(|c: char| c.is_ascii_alphabetic() || c == '%');
            let unsupported = || format!("the format `{text}` is not supported");
            let (spec, tail) = after.split_at(end.ok_or_else(unsupported)?);
            let letter = char::from(tail.as_bytes()[0]);
            rest = &tail[1..];
            if matches!(letter, '%' | 'n') {
                parts.push(Part::Literal(if letter == 'n' { "\n" } else { "%" }.to_owned()));
                continue;
            }
            let number = |digits: &str| digits.parse::<u16>().map(usize::from).ok();
            let mut argument = || {
                let (index, spec) = match spec.split_once('$') {
                    Some((index, spec)) => (number(index)?.checked_sub(1)?, spec),
                    None => (next.next()?, spec),
                };
                let sizes = spec.trim_start_matches(['-', '0', '+', ',']);
                let flags = spec[..spec.len() - sizes.len()].to_owned();
                let (width, precision) = match sizes.split_once('.') {
                    Some((width, precision)) => (width, Some(number(precision)?)),
                    None => (sizes, None),
                };
                let width = if width.is_empty() { 0 } else { number(width)? };
                (index < count && "sSdxXf".contains(letter)).then_some(Part::Argument {
                    index,
                    flags,
                    width,
                    precision,
                    letter,
                })
            };
            parts.push(argument().ok_or_else(unsupported)?);
        }
        parts.push(Part::Literal(rest.to_owned()));
        Ok(Self(parts))
    }

    pub fn fill(&self, values: &[Value]) -> Outcome<String> {
        let part = |part: &Part| match part {
            Part::Literal(text) => Ok(text.clone()),
            Part::Argument { index, flags, width, precision, letter } => {
                let text = convert(&values[*index], *letter, *precision)?;
                let text = if letter.is_uppercase() { text.to_uppercase() } else { text };
                Ok(match text.strip_prefix('-') {
                    _ if !matches!(letter, 'd' | 'f') => pad("", &text, flags, *width),
                    Some(digits) => pad("-", digits, flags, *width),
                    None => pad(if flags.contains('+') { "+" } else { "" }, &text, flags, *width),
                })
            }
        };
        self.0.iter().map(part).collect()
    }
}

fn convert(value: &Value, letter: char, precision: Option<usize>) -> Outcome<String> {
    Ok(match (letter, value) {
        ('s' | 'S', _) => value.str().chars().take(precision.unwrap_or(usize::MAX)).collect(),
        ('d', Value::Long(long)) => long.to_string(),
        ('x' | 'X', Value::Long(long)) => format!("{long:x}"),
        ('f', Value::Double(_) | Value::Long(_)) => {
            let places = precision.unwrap_or(6);
            format!("{:.places$}", round(value, places as i64)?.double().unwrap_or(f64::NAN))
        }
        _ => return value.misfit(format!("a value for `%{letter}`")),
    })
}

fn pad(sign: &str, text: &str, flags: &str, width: usize) -> String {
    let mut text = text.to_owned();
    if flags.contains(',') {
        let whole = text.bytes().take_while(u8::is_ascii_digit).count();
        (1..whole).rev().skip(2).step_by(3).for_each(|at| text.insert(at, ','));
    }
    let room = width.saturating_sub(sign.len() + text.chars().count());
    match (flags.contains('-'), flags.contains('0')) {
        (true, _) => format!("{sign}{text}{}", " ".repeat(room)),
        (_, true) => format!("{sign}{}{text}", "0".repeat(room)),
        _ => format!("{}{sign}{text}", " ".repeat(room)),
    }
}
