//! The functions of text. Any other primitive value is first made text, and positions count
//! characters from 1.

use std::collections::HashMap;
use std::sync::Arc;

use datafusion::arrow::array::{Array, ArrayRef, AsArray, StringArray};
use datafusion::arrow::datatypes::DataType;
use datafusion::common::{Result, plan_datafusion_err};
use datafusion::logical_expr::{Expr, Operator, binary_expr, cast, lit};
use fancy_regex::Regex;
use planish_decode::Cause;
use planish_engine::path::{check_size, compile_regex, gave_up, replace_all};
use planish_schema::Scalar::{Bytes, Float64, Int64, Text};

use super::{Entry, MANY, standard};
use crate::druid::{self, Template};
use crate::hive::call::Call;
use crate::hive::decimal::{self, Rounding};
use crate::hive::rows::{Cell, Row, Tried, on_columns};

pub(super) const FUNCTIONS: &[Entry] = &[
    ("concat ||", 1..=MANY, |call| Ok(concat(&call.all(&[Text])?))),
    ("concat_ws", 2..=MANY, concat_ws),
    ("length char_length character_length", 1..=1, |call| match call.arguments[0].ty() {
        DataType::Binary => call.rows(&[Bytes], |row| Some(row.bytes(0)?.len() as i32)),
        _ => standard("character_length", call.all(&[Text])?),
    }),
    ("octet_length", 1..=1, |call| call.rows(&[Bytes], |row| Some(row.bytes(0)?.len() as i32))),
    ("lower lcase", 1..=1, |call| standard("lower", call.all(&[Text])?)),
    ("upper ucase", 1..=1, |call| standard("upper", call.all(&[Text])?)),
    ("trim ltrim rtrim reverse ascii", 1..=1, |call| standard(call.name, call.all(&[Text])?)),
    ("instr", 2..=2, |call| standard("strpos", call.all(&[Text])?)),
    ("levenshtein find_in_set", 2..=2, |call| standard(call.name, call.all(&[Text])?)),
    ("replace translate", 3..=3, |call| standard(call.name, call.all(&[Text])?)),
    ("substring_index", 3..=3, |call| standard(call.name, call.all(&[Text, Text, Int64])?)),
    ("substr substring", 2..=3, |call| {
        call.or(2, [lit(i64::MAX)])?
            .parts(&[Text, Int64], |row| Some(substring(row.text(0)?, row.long(1)?, row.long(2)?)))
    }),
    ("locate", 2..=3, |call| {
        call.or(2, [lit(1)])?.rows(&[Text, Text, Int64], |row| {
            let (part, text, from) = (row.text(0)?, row.text(1)?, row.long(2)?);
            let rest = substring(text, from, i64::MAX);
            let found = rest.find(part).filter(|_| from > 0).map(|at| text.len() - rest.len() + at);
            Some(found.map_or(0, |at| text[..at].chars().count() as i32 + 1))
        })
    }),
    ("lpad", 3..=3, |call| call.try_rows(&[Text, Int64, Text], |row| pad(row, true))),
    ("rpad", 3..=3, |call| call.try_rows(&[Text, Int64, Text], |row| pad(row, false))),
    ("repeat", 2..=2, |call| {
        call.try_rows(&[Text, Int64], |row| repeat(row.text(0)?, row.long(1)?))
    }),
    ("space", 1..=1, |call| call.try_rows(&[Int64], |row| repeat(" ", row.long(0)?))),
    ("chr", 1..=1, |call| {
        call.rows(&[Int64], |row| {
            row.long(0).map(|code| String::from_iter((code >= 0).then_some(code as u8 as char)))
        })
    }),
    ("initcap", 1..=1, |call| {
        call.rows(&[Text], |row| {
            let lower = row.text(0)?.to_lowercase();
            let words = lower
                .split_inclusive(char::is_whitespace)
                .map(|word| word.split_at(word.ceil_char_boundary(1)));
            Some(words.map(|(first, rest)| first.to_uppercase() + rest).collect::<String>())
        })
    }),
    ("elt", 2..=MANY, |call| {
        call.parts(&[Int64, Text], |row| row.text(row.long(0)?.try_into().ok()?))
    }),
    ("split", 2..=2, |call| {
        call.with_pattern(&[Text], 1, regex, |regex, row| Some(split(regex, row.text(0)?)))
    }),
    ("regexp_replace", 3..=3, |call| {
        call.with_pattern(&[Text], 1, regex, |regex, row| {
            Some(replace_all(regex, row.text(0)?, row.text(2)?))
        })
    }),
    ("regexp_extract", 2..=3, |call| {
        call.or(2, [lit(1)])?.with_pattern(&[Text, Text, Int64], 1, regex, extract)
    }),
    ("str_to_map", 1..=3, |call| {
        let call = call.or(1, [lit(","), lit(":")])?;
        let between = call.arguments[2]
            .text()
            .ok_or_else(|| plan_datafusion_err!("the delimiters must be literals"))?;
        let between = regex(between).map_err(|cause| plan_datafusion_err!("{cause}"))?;
        call.with_pattern(&[Text], 1, regex, move |regex, row| {
            Some(entries(regex, &between, row.text(0)?))
        })
    }),
    ("format_number", 2..=2, |call| {
        call.rows(&[Text, Int64], |row| {
            format_number(
                row.text(0)?,
                row.long(1)?.try_into().ok().filter(|places| *places <= 38)?,
            )
        })
    }),
    ("printf", 1..=MANY, printf),
];

fn regex(text: &str) -> Result<Regex, String> {
    compile_regex(text, false)
}

/// In halves, so that many parts make no deep expression.
fn concat(parts: &[Expr]) -> Expr {
    match parts.split_at(parts.len() / 2) {
        ([], [only]) => cast(only.clone(), DataType::Utf8),
        (left, right) => binary_expr(concat(left), Operator::StringConcat, concat(right)),
    }
}

/// NULL is passed over, in an array too.
fn concat_ws(call: &Call) -> Result<Expr> {
    let wanted =
        |ty| if let DataType::List(_) = ty { Vec::<String>::data_type() } else { DataType::Utf8 };
    let parts = call.arguments[1..].iter().map(|part| part.to(&wanted(part.ty())));
    let arguments = [call.get(0, Text)].into_iter().chain(parts).collect::<Result<_>>()?;
    Ok(on_columns(call.name, arguments, DataType::Utf8, |arrays| {
        let join = |(row, separator): (usize, Option<&str>)| {
            let parts = arrays[1..]
                .iter()
                .filter(|part| part.is_valid(row))
                .flat_map(|part| texts(part, row));
            Some(parts.collect::<Vec<_>>().join(separator?))
        };
        Ok(Arc::new(
            arrays[0].as_string::<i32>().iter().enumerate().map(join).collect::<StringArray>(),
        ))
    }))
}

/// The text of a row, or those of its array.
fn texts(array: &ArrayRef, row: usize) -> impl Iterator<Item = &str> {
    let (texts, rows) = match array.as_list_opt::<i32>() {
        Some(list) => (
            list.values(),
            list.value_offsets()[row] as usize..list.value_offsets()[row + 1] as usize,
        ),
        None => (array, row..row + 1),
    };
    rows.filter(|&at| texts.is_valid(at)).map(|at| texts.as_string::<i32>().value(at))
}

/// A negative `start` counts from the end.
fn substring(text: &str, start: i64, length: i64) -> &str {
    let skipped = start.unsigned_abs().saturating_sub(1) as usize;
    if start >= 0 && text.is_ascii() {
        let rest = text.get(skipped..).unwrap_or_default();
        return rest.get(..length.max(0) as usize).unwrap_or(rest);
    }
    let mut starts = text.char_indices().map(|(at, _)| at);
    let rest = if start < 0 { starts.nth_back(skipped) } else { starts.nth(skipped) }
        .map_or("", |at| &text[at..]);
    rest.char_indices().nth(length.max(0) as usize).map_or(rest, |(at, _)| &rest[..at])
}

fn repeat(text: &str, times: i64) -> Tried<String> {
    let times = times.max(0) as usize;
    Some(check_size(text.len().saturating_mul(times)).map(|()| text.repeat(times)))
}

fn pad(row: Row, is_left: bool) -> Tried<String> {
    let (length, filler) = (row.long(1)?.max(0), row.text(2)?);
    let text = substring(row.text(0)?, 1, length);
    let missing = length as usize - text.chars().count();
    (missing == 0 || !filler.is_empty()).then(|| {
        check_size(missing)?;
        let padding: String = filler.chars().cycle().take(missing).collect();
        Ok(if is_left { padding + text } else { text.to_owned() + &padding })
    })
}

/// As in Java, a match of nothing at the very start makes no part.
fn split(regex: &Regex, text: &str) -> Result<Vec<String>, Box<Cause>> {
    let (mut parts, mut start) = (Vec::new(), 0);
    for found in regex.find_iter(text) {
        let found = found.map_err(gave_up)?;
        parts.extend((found.end() > 0).then(|| text[start..found.start()].to_owned()));
        start = found.end();
    }
    parts.push(text[start..].to_owned());
    Ok(parts)
}

fn extract(regex: &Regex, row: Row) -> Tried<String> {
    let (text, number) = (row.text(0)?, row.long(2)?);
    let Some(number) = usize::try_from(number).ok().filter(|number| *number < regex.captures_len())
    else {
        return Some(Err(Cause::whole(
            "a group of the regular expression",
            format!("the number {number}"),
        )
        .into()));
    };
    let group = |groups: Option<fancy_regex::Captures<str>>| {
        groups.map_or(Some(""), |all| Some(all.get(number)?.as_str())).map(str::to_owned)
    };
    regex.captures(text).map_err(gave_up).map(group).transpose()
}

/// Of equal keys, the last gives the value.
fn entries(
    apart: &Regex,
    between: &Regex,
    text: &str,
) -> Result<Vec<(String, Option<String>)>, Box<Cause>> {
    let (mut entries, mut places) = (Vec::new(), HashMap::new());
    for pair in split(apart, text)?.into_iter().filter(|pair| !pair.is_empty()) {
        let found = between.find(&pair).map_err(gave_up)?;
        let (key, value) = found.map_or((&*pair, None), |found| {
            (&pair[..found.start()], Some(pair[found.end()..].to_owned()))
        });
        let place = *places.entry(key.to_owned()).or_insert(entries.len());
        entries.extend((place == entries.len()).then(|| (key.to_owned(), None)));
        entries[place].1 = value;
    }
    Ok(entries)
}

/// With commas between the thousands.
fn format_number(digits: &str, places: u8) -> Option<String> {
    let unscaled = decimal::parse(digits, places.into(), Rounding::HalfEven)?;
    let mut text = format!(
        "{:0>width$}",
        unscaled.wrapping_abs().to_string(),
        width = usize::from(places) + 1
    );
    let point = text.len() - usize::from(places);
    text.insert_str(point, if places > 0 { "." } else { "" });
    (1..point).rev().skip(2).step_by(3).for_each(|at| text.insert(at, ','));
    Some(if unscaled.is_negative() { format!("-{text}") } else { text })
}

fn printf(call: &Call) -> Result<Expr> {
    let count = call.arguments.len() - 1;
    let template =
        call.arguments[0].text().ok_or_else(|| "the format must be a literal".to_owned());
    let template = template
        .and_then(|text| Template::parse(text, count))
        .map_err(|cause| plan_datafusion_err!("{cause}"))?;
    let wanted = |ty: DataType| {
        if ty.is_integer() {
            Int64
        } else if ty.is_numeric() {
            Float64
        } else {
            Text
        }
    };
    let types: Vec<_> = call.arguments.iter().map(|value| wanted(value.ty())).collect();
    call.try_rows(&types, move |row| {
        let value = |at| {
            let number =
                row.long(at).map(druid::Value::Long).or(row.double(at).map(druid::Value::Double));
            number.or_else(|| Some(druid::Value::Text(row.text(at)?.into())))
        };
        Some(template.fill(&(1..=count).map(value).collect::<Option<Vec<_>>>()?))
    })
}
