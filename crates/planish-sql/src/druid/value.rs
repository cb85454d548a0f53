//! A value as Druid sees it, and what it is as text, as a number and as a truth.

use std::borrow::Cow;
use std::cmp::Ordering;

use planish_decode::json::{Json, Kind, write};
use planish_decode::{Cause, Number};

/// The cause is boxed to keep the usual outcome small.
pub(super) type Outcome<T> = Result<T, Box<Cause>>;

pub(super) fn refuse<T>(expected: impl Into<String>, found: impl Into<String>) -> Outcome<T> {
    Err(Cause::whole(expected, found).into())
}

#[derive(Clone, Debug, Default, PartialEq)]
pub(crate) enum Value<'a> {
    #[default]
    Null,
    /// Only an input has these. To an expression they are 1 and 0.
    Boolean(bool),
    Long(i64),
    Double(f64),
    Text(Cow<'a, str>),
    Array(Vec<Value<'a>>),
    /// As JSON.
    Object(Cow<'a, [u8]>),
}

pub(super) fn utf8(bytes: Cow<[u8]>) -> Cow<str> {
    match bytes {
        Cow::Borrowed(bytes) => String::from_utf8_lossy(bytes),
        Cow::Owned(bytes) => String::from_utf8_lossy(&bytes).into_owned().into(),
    }
}

/// Java orders strings by their UTF-16 units.
pub(super) fn text_order(left: &str, right: &str) -> Ordering {
    left.encode_utf16().cmp(right.encode_utf16())
}

impl<'a> Value<'a> {
    pub fn of_json(json: Json<'a>) -> Self {
        match json.kind() {
            Kind::Null => Self::Null,
            Kind::Boolean => Self::Boolean(json.bytes() == b"true"),
            Kind::Number => Self::of_digits(&utf8(json.bytes().into())),
            Kind::String => Self::Text(utf8(json.text())),
            Kind::Array => Self::Array(json.elements().map(Self::of_json).collect()),
            Kind::Object => Self::Object(json.bytes().into()),
        }
    }

    /// The number that `text` spells, or null.
    pub fn of_digits(text: &str) -> Value<'static> {
        if let Ok(long) = text.parse() {
            return Value::Long(long);
        }
        let is_number = Number::parse(text.as_bytes()).is_some()
            || matches!(text, "NaN" | "Infinity" | "-Infinity");
        text.parse().ok().filter(|_| is_number).map_or(Value::Null, Value::Double)
    }

    pub fn into_owned(self) -> Value<'static> {
        match self {
            Self::Null => Value::Null,
            Self::Boolean(value) => Value::Boolean(value),
            Self::Long(value) => Value::Long(value),
            Self::Double(value) => Value::Double(value),
            Self::Text(text) => Value::Text(text.into_owned().into()),
            Self::Array(items) => Value::Array(items.into_iter().map(Self::into_owned).collect()),
            Self::Object(json) => Value::Object(json.into_owned().into()),
        }
    }

    pub fn is_null(&self) -> bool {
        matches!(self, Self::Null)
    }

    pub fn is_scalar(&self) -> bool {
        !matches!(self, Self::Array(_) | Self::Object(_))
    }

    /// Makes booleans 1 and 0, in an array too.
    pub fn count_booleans(&mut self) {
        match self {
            Self::Boolean(value) => *self = Self::Long((*value).into()),
            Self::Array(items) => items.iter_mut().for_each(Self::count_booleans),
            _ => {}
        }
    }

    /// An array's elements. Null has none, and any other value is its own only one.
    pub fn items(&self) -> &[Self] {
        match self {
            Self::Null => &[],
            Self::Array(items) => items,
            other => std::slice::from_ref(other),
        }
    }

    /// As Java prints it, with a container as JSON.
    pub fn text(&self) -> Option<Cow<'a, str>> {
        let mut out = Vec::new();
        match self {
            Self::Null => return None,
            Self::Text(text) => return Some(text.clone()),
            Self::Long(long) => return Some(long.to_string().into()),
            Self::Double(double) => write::java_float(*double, &mut out),
            other => other.write_json(&mut out),
        }
        Some(utf8(out.into()))
    }

    /// The text of an argument that is not null.
    pub fn str(&self) -> Cow<'a, str> {
        self.text().unwrap_or_default()
    }

    /// A long or a double, if it is or spells one; else null.
    pub fn number(&self) -> Value<'static> {
        match self {
            Self::Boolean(value) => Value::Long((*value).into()),
            Self::Long(long) => Value::Long(*long),
            Self::Double(double) => Value::Double(*double),
            Self::Text(text) => Self::of_digits(text.trim()),
            _ => Value::Null,
        }
    }

    pub fn double(&self) -> Option<f64> {
        match self.number() {
            Value::Long(long) => Some(long as f64),
            Value::Double(double) => Some(double),
            _ => None,
        }
    }

    /// The number, with its fraction cut off, if 64 bits hold that.
    pub fn long(&self) -> Option<i64> {
        match self.number() {
            Value::Long(long) => Some(long),
            // -2^63 is left out: it is also what the integers just below it are rounded to.
            Value::Double(double) => (double.abs() < i64::MAX as f64).then_some(double as i64),
            _ => None,
        }
    }

    /// An argument that must be a number.
    pub fn whole(&self) -> Outcome<i64> {
        self.long().map_or_else(|| self.misfit("a number of 64 bits"), Ok)
    }

    pub fn truth(&self) -> Option<bool> {
        match self {
            Self::Null => None,
            Self::Text(text) => Some(text.eq_ignore_ascii_case("true")),
            Self::Array(items) => Some(matches!(&items[..], [only] if only.truth() == Some(true))),
            other => Some(other.double().is_some_and(|number| number > 0.0)),
        }
    }

    /// Two strings compare as text, two longs exactly, and any other scalars as doubles.
    pub fn compare(&self, other: &Value) -> Option<Ordering> {
        match (self, other) {
            (Self::Text(left), Value::Text(right)) => Some(text_order(left, right)),
            (Self::Long(left), Value::Long(right)) => Some(left.cmp(right)),
            (Self::Array(left), Value::Array(right)) => {
                let order = |(left, right): (&Value, &Value)| {
                    left.compare(right).unwrap_or(right.is_null().cmp(&left.is_null()))
                };
                let unequal = left.iter().zip(right).map(order).find(|order| order.is_ne());
                Some(unequal.unwrap_or(left.len().cmp(&right.len())))
            }
            _ => {
                let (left, right) = (self.double()?, other.double()?);
                Some(left.partial_cmp(&right).unwrap_or(left.is_nan().cmp(&right.is_nan())))
            }
        }
    }

    /// Whether it is equal to `other`, as a null is to a null.
    pub fn is_same(&self, other: &Value) -> bool {
        (self.is_null() && other.is_null()) || self.compare(other) == Some(Ordering::Equal)
    }

    pub fn write_json(&self, out: &mut Vec<u8>) {
        match self {
            Self::Null => out.extend_from_slice(b"null"),
            Self::Boolean(value) => write::boolean(*value, out),
            Self::Long(long) => write::integer(*long, out),
            Self::Double(double) => write::float(*double, out),
            Self::Text(text) => write::string(text.as_bytes(), out),
            Self::Array(items) => write_parts(*b"[]", items, out, Self::write_json),
            Self::Object(json) => Json::checked(json).write_compact(out),
        }
    }

    pub fn json(&self) -> Vec<u8> {
        let mut json = Vec::new();
        self.write_json(&mut json);
        json
    }

    /// The failure of finding this value where another was `expected`.
    pub fn misfit<T>(&self, expected: impl Into<String>) -> Outcome<T> {
        refuse(expected, Json::checked(&self.json()).describe())
    }
}

/// Appends the parts of a JSON container, with commas between and `brackets` around.
pub(super) fn write_parts<T>(
    brackets: [u8; 2],
    parts: impl IntoIterator<Item = T>,
    out: &mut Vec<u8>,
    mut write: impl FnMut(T, &mut Vec<u8>),
) {
    out.push(brackets[0]);
    for part in parts {
        write(part, out);
        out.push(b',');
    }
    out.pop_if(|last| *last == b',');
    out.push(brackets[1]);
}

macro_rules! from {
    ($($type:ty => $variant:ident),*) => {$(
        impl<'a> From<$type> for Value<'a> {
            fn from(value: $type) -> Self {
                Self::$variant(value.into())
            }
        }
    )*};
}
from!(bool => Boolean, i64 => Long, f64 => Double, String => Text, Cow<'a, str> => Text,
    Vec<Value<'a>> => Array);

impl<'a, T: Into<Value<'a>>> From<Option<T>> for Value<'a> {
    fn from(value: Option<T>) -> Self {
        value.map_or(Self::Null, Into::into)
    }
}
