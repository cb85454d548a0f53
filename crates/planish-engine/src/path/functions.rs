//! RecordPath's functions. Most map each match of their first argument; the rest give one value.

use base64::Engine;
use base64::prelude::BASE64_STANDARD;
use chrono::{DateTime, SubsecRound};
use planish_decode::json::{Json, Kind};
use planish_schema::Zone;
use planish_schema::path::{Expr, Function};
use uuid::Uuid;

use super::eval::{Evaluator, Found, Matches, Scope};
use super::text::{self, Charset};
use super::value::{Match, Numeric, Value};
use super::{Outcome, refuse, regex};

/// A call in one row.
#[derive(Clone, Copy)]
struct Call<'a> {
    evaluator: Evaluator<'a>,
    function: Function,
    arguments: &'a [Expr],
    scope: Scope<'a>,
}

impl<'a> Evaluator<'a> {
    pub(super) fn call(
        self,
        function: Function,
        arguments: &'a [Expr],
        scope: Scope<'a>,
        out: &mut Matches<'a>,
    ) -> Outcome<()> {
        let call = Call { evaluator: self, function, arguments, scope };
        let value = match function {
            Function::Anchored => {
                let mut roots = self.eval(&arguments[0], scope)?.into_iter();
                let mut from =
                    |root| self.append(&arguments[1], Scope { root, current: root }, out);
                return roots.try_for_each(|root| self.each_root(root, true, &mut from));
            }
            Function::Coalesce => {
                for argument in arguments {
                    if let Some(first) =
                        self.eval(argument, scope)?.first().filter(|first| !first.value.is_null())
                    {
                        out.push(first);
                        break;
                    }
                }
                return Ok(());
            }
            Function::Count => Value::Integer(call.all(0)?.len() as i64),
            Function::ArrayOf => self.array_of(&call.all(0)?),
            Function::Concat => self.joined(&call.all(0)?, "")?,
            Function::Join => {
                let mut opened = self.list();
                for found in call.all(1)? {
                    match self.elements(found) {
                        Some(elements) => opened.extend(elements),
                        None => opened.push(found),
                    }
                }
                self.joined(&opened, call.text(0)?.unwrap_or_default())?
            }
            Function::MapOf | Function::RecordOf => call.object()?,
            Function::ToNumber => call.operand(0)?.map_or(Ok(Value::Null), narrow)?,
            Function::Add | Function::Subtract | Function::Multiply | Function::Divide => {
                let Some((a, b)) = call.operand(0)?.zip(call.operand(1)?) else { return Ok(()) };
                arithmetic(function, a, b)?
            }
            _ => {
                for found in self.eval(&arguments[0], scope)? {
                    out.extend(call.map(found)?.map(|value| self.keep(Match { value, ..*found })));
                }
                return Ok(());
            }
        };
        out.push(self.computed(value));
        Ok(())
    }

    pub(super) fn joined(self, parts: &[Found<'a>], separator: &str) -> Outcome<Value<'a>> {
        let mut joined = bumpalo::collections::String::new_in(self.arena);
        for (index, part) in parts.iter().enumerate() {
            joined.push_str(if index > 0 { separator } else { "" });
            joined.push_str(part.value.text(self.arena).unwrap_or("null"));
            text::check_size(joined.len())?;
        }
        Ok(Value::Text(joined.into_bump_str()))
    }
}

impl<'a> Call<'a> {
    /// The matches of the arguments from `first` on.
    fn all(self, first: usize) -> Outcome<Matches<'a>> {
        let mut all = self.evaluator.list();
        for argument in &self.arguments[first..] {
            self.evaluator.append(argument, self.scope, &mut all)?;
        }
        Ok(all)
    }

    fn value(self, index: usize) -> Outcome<Option<Value<'a>>> {
        self.arguments.get(index).map_or(Ok(None), |expr| self.evaluator.first(expr, self.scope))
    }

    fn text(self, index: usize) -> Outcome<Option<&'a str>> {
        Ok(self.value(index)?.and_then(|value| value.text(self.evaluator.arena)))
    }

    fn refuse<T>(self, expected: &str, found: Option<Value>) -> Outcome<T> {
        let found = found.map_or("no match".to_owned(), Value::describe);
        refuse(format!("{expected} for {}", self.function.name()), found)
    }

    fn needed_text(self, index: usize) -> Outcome<&'a str> {
        self.text(index)?.map_or_else(|| self.refuse("text", self.value(index)?), Ok)
    }

    fn whole(self, index: usize) -> Outcome<i128> {
        let value = self.value(index)?;
        value.and_then(Value::whole).map_or_else(|| self.refuse("a whole number", value), Ok)
    }

    /// A number, or `None` for null.
    fn operand(self, index: usize) -> Outcome<Option<Numeric>> {
        match self.value(index)? {
            Some(Value::Null) => Ok(None),
            None if self.function == Function::ToNumber => Ok(None),
            Some(value) if let Some(number) = value.numeric() => Ok(Some(number)),
            other => self.refuse("a number", other),
        }
    }

    fn zone(self) -> Outcome<Zone> {
        let name = self.text(2)?.filter(|name| !name.is_empty());
        name.map_or(Ok(Zone::UTC), |name| self.evaluator.constants.borrow_mut().zone(name))
    }

    fn owned(self, text: impl AsRef<str>) -> Value<'a> {
        Value::Text(self.evaluator.arena.alloc_str(text.as_ref()))
    }

    fn object(self) -> Outcome<Value<'a>> {
        let arena = self.evaluator.arena;
        let mut members: Vec<(&str, Value)> = Vec::new();
        for index in (0..self.arguments.len()).step_by(2) {
            let key = self.needed_text(index)?;
            let first =
                self.evaluator.eval(&self.arguments[index + 1], self.scope)?.first().copied();
            let mut value = first.map_or(Value::Null, |found| found.value);
            if self.function == Function::MapOf {
                value = Value::Text(value.text(arena).unwrap_or("null"));
            }
            members.retain(|member| member.0 != key);
            members.push((key, value));
        }
        Ok(self.evaluator.object_of(members))
    }

    /// What becomes of one match of the first argument, if anything.
    fn map(self, found: Found<'a>) -> Outcome<Option<Value<'a>>> {
        let Evaluator { arena, constants, .. } = self.evaluator;
        let value = found.value.resolve(arena);
        let text = || value.text(arena).unwrap_or_default();
        let bytes = |bytes: &[u8]| Value::Bytes(arena.alloc_slice_copy(bytes));
        let unfit = |expected: &str| self.refuse(expected, Some(found.value));
        Ok(Some(match (self.function, value) {
            (Function::FieldName, _) => Value::Text(found.name),
            (Function::ToUpperCase, _) => self.owned(text().to_uppercase()),
            (Function::ToLowerCase, _) => self.owned(text().to_lowercase()),
            (Function::Trim, _) => Value::Text(text().trim_matches(|c| c <= ' ')),
            (Function::Uuid5, _) => {
                let namespace = self.text(1)?.map_or(Ok(Uuid::nil()), text::namespace)?;
                self.owned(Uuid::new_v5(&namespace, text().as_bytes()).to_string())
            }
            (Function::ReplaceNull, Value::Null) => {
                let others = self.evaluator.eval(&self.arguments[1], self.scope)?;
                others.first().map_or(Value::Null, |first| first.value)
            }
            (Function::PadLeft | Function::PadRight, Value::Null) => Value::Null,
            (_, Value::Null) => return Ok(None),

            (Function::PadLeft | Function::PadRight, _) => {
                let padding = text::padding(text(), self.whole(1)?, self.text(2)?.unwrap_or("_"))?;
                let is_left = self.function == Function::PadLeft;
                self.owned(if is_left { padding + text() } else { [text(), &padding].concat() })
            }
            (Function::Substring, _) => {
                Value::Text(text::substring(text(), self.whole(1)?, self.whole(2)?))
            }
            (Function::SubstringBefore, _) => {
                self.side(text(), |text, at| Some(text.split_once(at)?.0))?
            }
            (Function::SubstringAfter, _) => {
                self.side(text(), |text, at| Some(text.split_once(at)?.1))?
            }
            (Function::SubstringBeforeLast, _) => {
                self.side(text(), |text, at| Some(text.rsplit_once(at)?.0))?
            }
            (Function::SubstringAfterLast, _) => {
                self.side(text(), |text, at| Some(text.rsplit_once(at)?.1))?
            }
            (Function::Replace | Function::ReplaceRegex, _) => match (self.text(1)?, self.text(2)?)
            {
                (Some(from), Some(to)) if self.function == Function::Replace => {
                    self.owned(text::replace(text(), from, to)?)
                }
                (Some(from), Some(to)) => self.owned(regex::replace_all(
                    constants.borrow_mut().regex(from, false)?,
                    text(),
                    to,
                )?),
                _ => Value::Text(text()),
            },

            (Function::ToDate, Value::Text(text)) => {
                let (pattern, zone) = (self.needed_text(1)?, self.zone()?);
                match constants.borrow_mut().pattern(pattern)?.read(text, zone) {
                    Some(instant) => Value::Instant(instant.trunc_subsecs(3)),
                    None => return unfit(&format!("a time that fits `{pattern}`")),
                }
            }
            (Function::Format, _)
                if matches!(value, Value::Instant(_)) || value.number().is_some() =>
            {
                let instant = match value {
                    Value::Instant(instant) => Some(instant),
                    _ => value
                        .whole()
                        .and_then(|ms| DateTime::from_timestamp_millis(ms.try_into().ok()?)),
                };
                let Some(instant) = instant else { return unfit("a time or whole milliseconds") };
                let (pattern, zone) = (self.needed_text(1)?, self.zone()?);
                self.owned(
                    constants.borrow_mut().pattern(pattern)?.display(instant, zone).to_string(),
                )
            }

            (Function::ToBytes, Value::Bytes(_)) => value,
            (Function::ToBytes, _) => match Charset::named(self.needed_text(1)?)?.encode(text()) {
                Some(encoded) => bytes(&encoded),
                None => return unfit("text that the character set has"),
            },
            (Function::ToString, Value::Bytes(encoded)) => {
                match Charset::named(self.needed_text(1)?)?.decode(encoded) {
                    Some(text) => self.owned(text),
                    None => return unfit("bytes of the character set"),
                }
            }
            (Function::ToString, _) => Value::Text(text()),
            (Function::Base64Encode, Value::Text(text)) => self.owned(BASE64_STANDARD.encode(text)),
            (Function::Base64Encode, Value::Bytes(plain)) => {
                bytes(BASE64_STANDARD.encode(plain).as_bytes())
            }
            (Function::Base64Decode, Value::Bytes(encoded)) => {
                match planish_decode::base64(encoded) {
                    Some(plain) => bytes(&plain),
                    None => return unfit("base64"),
                }
            }
            (Function::Base64Decode, Value::Text(encoded)) => {
                match planish_decode::base64(encoded.as_bytes()).map(String::from_utf8) {
                    Some(Ok(plain)) => self.owned(plain),
                    _ => return unfit("UTF-8 text in base64"),
                }
            }
            (Function::Base64Encode | Function::Base64Decode, _) => return unfit("text or bytes"),
            (Function::Hash, Value::Bytes(plain)) => {
                self.owned(text::digest(self.needed_text(1)?, plain)?)
            }
            (Function::Hash, _) => {
                self.owned(text::digest(self.needed_text(1)?, text().as_bytes())?)
            }

            (Function::EscapeJson, _) => {
                let mut json = Vec::new();
                found.value.write_json(&mut json);
                self.owned(String::from_utf8_lossy(&json))
            }
            (Function::UnescapeJson, Value::Text(text))
                if let Some(json) = Json::parse(text.as_bytes(), 0) =>
            {
                if json.kind() == Kind::Null { Value::Null } else { Value::Json(json) }
            }
            (Function::UnescapeJson, _) => return unfit("text that is JSON"),
            _ => found.value,
        }))
    }

    /// The part of `text` that `split` takes at the second argument, or else all of it.
    fn side(
        self,
        text: &'a str,
        split: fn(&'a str, &str) -> Option<&'a str>,
    ) -> Outcome<Value<'a>> {
        let separator = self.text(1)?.filter(|separator| !separator.is_empty());
        Ok(Value::Text(separator.and_then(|separator| split(text, separator)).unwrap_or(text)))
    }
}

fn narrow<'a>(number: Numeric) -> Outcome<Value<'a>> {
    match number {
        Numeric::Float(float) => Ok(Value::Float(float)),
        Numeric::Integer(wide) => match wide.try_into() {
            Ok(integer) => Ok(Value::Integer(integer)),
            Err(_) => refuse("a result within 64 bits", format!("an overflow, {wide}")),
        },
    }
}

fn arithmetic<'a>(function: Function, a: Numeric, b: Numeric) -> Outcome<Value<'a>> {
    if function == Function::Divide && b.to_f64() == 0.0 {
        return refuse("a divisor", "zero");
    }
    type Operators = (fn(i128, i128) -> Option<i128>, fn(f64, f64) -> f64);
    let (whole, float): Operators = match function {
        Function::Add => (i128::checked_add, |a, b| a + b),
        Function::Subtract => (i128::checked_sub, |a, b| a - b),
        Function::Multiply => (i128::checked_mul, |a, b| a * b),
        _ => (i128::checked_div, |a, b| a / b),
    };
    let result = match (a, b, a.to_f64(), b.to_f64()) {
        (Numeric::Integer(a), Numeric::Integer(b), ..) => whole(a, b).map(Numeric::Integer),
        (.., a, b) => Some(float(a, b))
            .filter(|result| result.is_finite() || !a.is_finite() || !b.is_finite())
            .map(Numeric::Float),
    };
    result.map_or_else(|| refuse("a result that a number can hold", "an overflow"), narrow)
}
