//! Functions of text. Lengths and positions count UTF-16 units, as in Java.

use planish_engine::path::replace_all;

use super::{Call, Found, check_size, format};
use crate::druid::column::Kind;
use crate::druid::pattern::Pattern;
use crate::druid::value::{Outcome, Value};

pub(super) fn find(call: &Call) -> Found {
    let of_text = |function: fn(&str) -> String| {
        call.strict(1..=1, Kind::Text, move |v| Ok(function(&v[0].str()).into()))
    };
    let test = |count, pattern: Pattern| {
        call.strict(count, Kind::Boolean, move |v| Ok(pattern.is_in(&v[0].str())?.into()))
    };
    match call.name {
        "concat" => call
            .strict(1.., Kind::Text, |v| Ok(v.iter().map(Value::str).collect::<String>().into())),
        "lower" => of_text(str::to_lowercase),
        "upper" => of_text(str::to_uppercase),
        "reverse" => of_text(|text| text.chars().rev().collect()),
        "strlen" => call.strict(1..=1, Kind::Long, |v| Ok((units(&v[0]).len() as i64).into())),
        "trim" | "ltrim" | "rtrim" => {
            let (start, end) = (call.name != "rtrim", call.name != "ltrim");
            call.strict(1..=2, Kind::Text, move |v| {
                let (text, set) = (v[0].str(), v.get(1).map_or(" ".into(), Value::str));
                let text = text.trim_start_matches(|c| start && set.contains(c));
                Ok(text.trim_end_matches(|c| end && set.contains(c)).to_owned().into())
            })
        }
        "replace" => call.strict(3..=3, Kind::Text, |v| {
            let (text, old, new) = (v[0].str(), v[1].str(), v[2].str());
            if old.is_empty() {
                return Ok(text.into());
            }
            check_size(text.matches(&*old).count().saturating_mul(new.len()))?;
            Ok(text.replace(&*old, &new).into())
        }),
        "left" | "right" => {
            let is_left = call.name == "left";
            call.strict(2..=2, Kind::Text, move |v| {
                let all = units(&v[0]);
                let kept = count(&v[1])?.min(all.len());
                Ok(of_units(if is_left { &all[..kept] } else { &all[all.len() - kept..] }))
            })
        }
        "repeat" => call.strict(2..=2, Kind::Text, |v| {
            let (text, times) = (v[0].str(), v[1].whole()?.max(0) as usize);
            check_size(text.len().saturating_mul(times))?;
            Ok((times > 0).then(|| text.repeat(times)).into())
        }),
        "lpad" | "rpad" => {
            let is_left = call.name == "lpad";
            call.strict(3..=3, Kind::Text, move |v| {
                let (mut all, length) = (units(&v[0]), count(&v[1])?);
                check_size(length)?;
                all.truncate(length);
                let padding = units(&v[2]).into_iter().cycle().take(length - all.len());
                let at = if is_left { 0 } else { all.len() };
                all.splice(at..at, padding);
                Ok(of_units(&all))
            })
        }
        "substring" => call.strict(3..=3, Kind::Text, |v| {
            let (all, length) =
                (units(&v[0]), usize::try_from(v[2].whole()?).unwrap_or(usize::MAX));
            let rest = all.get(count(&v[1])?..).filter(|rest| !rest.is_empty());
            Ok(rest.map(|rest| of_units(&rest[..length.min(rest.len())])).into())
        }),
        "strpos" => call.strict(2..=3, Kind::Long, |v| {
            let (all, part) = (units(&v[0]), units(&v[1]));
            let from = (v.get(2).map_or(Ok(0), Value::whole)?.max(0) as usize).min(all.len());
            let found = (from..=all.len()).find(|&at| all[at..].starts_with(&part));
            Ok(found.map_or(-1, |at| at as i64).into())
        }),
        "format" => {
            let template = format::Template::parse(&call.constant(0)?, call.arguments.len() - 1)?;
            call.strict(1.., Kind::Text, move |v| Ok(template.fill(&v[1..])?.into()))
        }
        "contains_string" => {
            call.strict(2..=2, Kind::Boolean, |v| Ok(v[0].str().contains(&*v[1].str()).into()))
        }
        "icontains_string" => call.strict(2..=2, Kind::Boolean, |v| {
            Ok(v[0].str().to_lowercase().contains(&v[1].str().to_lowercase()).into())
        }),
        "like" => test(2..=3, Pattern::like(&call.constant(1)?, call.option(2)?.as_deref())?),
        "regexp_like" => test(2..=2, Pattern::java(&call.constant(1)?)?),
        "regexp_extract" => {
            let pattern = Pattern::java(&call.constant(1)?)?;
            call.strict(2..=3, Kind::Text, move |v| {
                Ok(pattern.group(&v[0].str(), v.get(2).map_or(Ok(0), count)?)?.into())
            })
        }
        "regexp_replace" => {
            let Pattern(regex) = Pattern::java(&call.constant(1)?)?;
            call.strict(3..=3, Kind::Text, move |v| {
                Ok(replace_all(&regex, &v[0].str(), &v[2].str())?.into())
            })
        }
        _ => Ok(None),
    }
}

fn units(value: &Value) -> Vec<u16> {
    value.str().encode_utf16().collect()
}

fn of_units(units: &[u16]) -> Value<'static> {
    String::from_utf16_lossy(units).into()
}

fn count(value: &Value) -> Outcome<usize> {
    usize::try_from(value.whole()?).or_else(|_| value.misfit("a number that is not negative"))
}
