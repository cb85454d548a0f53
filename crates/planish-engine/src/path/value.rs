//! A value that a path has reached, and what it is as text, as a number and as JSON.

use std::borrow::Cow;

use bumpalo::Bump;
use chrono::{DateTime, Utc};
use planish_decode::Number;
use planish_decode::json::{Json, Kind, write};

use super::tree::{Node, View};
use crate::steps::times;

/// A value, with the name and the holder that it was reached by.
#[derive(Clone, Copy)]
pub(super) struct Match<'a> {
    pub value: Value<'a>,
    pub name: &'a str,
    pub parent: Option<&'a Match<'a>>,
}

#[derive(Clone, Copy)]
pub(super) enum Value<'a> {
    Null,
    Boolean(bool),
    Integer(i64),
    Float(f64),
    Text(&'a str),
    Bytes(&'a [u8]),
    Instant(DateTime<Utc>),
    /// Once resolved: an array, an object, or a number with its own digits.
    Json(Json<'a>),
    /// A row of a column. Once resolved: a struct, a list or a map.
    Cell(&'a Node<'a>, usize),
}

#[derive(Clone, Copy)]
pub(super) enum Numeric {
    Integer(i128),
    Float(f64),
}

impl<'a> Match<'a> {
    pub fn root(value: Value<'a>) -> Self {
        Self { value, name: "root", parent: None }
    }
}

impl Numeric {
    pub fn parse(text: &[u8]) -> Option<Self> {
        let number = Number::parse(text)?;
        match number.scaled(0) {
            Some(integer) if number.is_integer_literal => Some(Self::Integer(integer)),
            _ => {
                let float = str::from_utf8(text).ok()?.parse().ok()?;
                number.is_in_range_of(float).then_some(Self::Float(float))
            }
        }
    }

    pub fn to_f64(self) -> f64 {
        match self {
            Self::Integer(integer) => integer as f64,
            Self::Float(float) => float,
        }
    }
}

/// Text that came from checked JSON or from a writer.
pub(super) fn as_str<'a>(text: Cow<'a, [u8]>, arena: &'a Bump) -> &'a str {
    match text {
        Cow::Borrowed(text) => str::from_utf8(text).unwrap_or_default(),
        Cow::Owned(text) => arena.alloc_str(&String::from_utf8_lossy(&text)),
    }
}

impl<'a> Value<'a> {
    /// JSON that `write` appends to a buffer.
    pub fn written(arena: &'a Bump, write: impl FnOnce(&mut Vec<u8>)) -> Self {
        let mut json = Vec::new();
        write(&mut json);
        Self::Json(Json::checked(arena.alloc_slice_copy(&json)))
    }

    #[inline]
    pub fn is_null(self) -> bool {
        match self {
            Self::Null => true,
            Self::Cell(node, row) => node.is_null(row),
            Self::Json(json) => json.kind() == Kind::Null,
            _ => false,
        }
    }

    /// Whether it is a record, a map or a JSON object.
    pub fn is_object(self) -> bool {
        match self {
            Self::Cell(Node { view: View::Struct | View::Map { .. }, .. }, _) => !self.is_null(),
            _ => self.json().is_some_and(|json| json.kind() == Kind::Object),
        }
    }

    pub fn is_array(self) -> bool {
        match self {
            Self::Cell(Node { view: View::List(_), .. }, _) => !self.is_null(),
            _ => self.json().is_some_and(|json| json.kind() == Kind::Array),
        }
    }

    /// The JSON, if the value is held as that.
    #[inline]
    pub fn json(self) -> Option<Json<'a>> {
        match self {
            Self::Json(json) => Some(json),
            Self::Cell(node @ Node { view: View::Json(texts), .. }, row) if !node.is_null(row) => {
                Some(Json::checked(texts.value(row).as_bytes()))
            }
            _ => None,
        }
    }

    /// The same value, with a scalar taken out of its column or its JSON.
    #[inline]
    pub fn resolve(self, arena: &'a Bump) -> Self {
        let Self::Cell(node, row) = self else {
            return self.json().map_or(self, |json| Self::of_json(json, arena));
        };
        match node.view {
            _ if node.is_null(row) => Self::Null,
            View::Text(texts) => Self::Text(texts.value(row)),
            View::Int64(values) => Self::Integer(values[row]),
            View::Int32(values) => Self::Integer(values[row].into()),
            View::Float64(values) => Self::Float(values[row]),
            View::Boolean(values) => Self::Boolean(values.value(row)),
            View::Binary(values) => Self::Bytes(values.value(row)),
            View::Struct | View::List(_) | View::Map { .. } => self,
            View::Json(texts) => Self::of_json(Json::checked(texts.value(row).as_bytes()), arena),
            View::Temporal | View::Digits => Self::of_rare_type(node, row, arena),
        }
    }

    fn of_json(json: Json<'a>, arena: &'a Bump) -> Self {
        match json.kind() {
            Kind::Null => Self::Null,
            Kind::Boolean => Self::Boolean(json.bytes() == b"true"),
            Kind::String => Self::Text(as_str(json.text(), arena)),
            Kind::Number | Kind::Array | Kind::Object => Self::Json(json),
        }
    }

    fn of_rare_type(node: &'a Node<'a>, row: usize, arena: &'a Bump) -> Self {
        if let Some(instant) = times::instant(node.array, row) {
            return Self::Instant(instant);
        }
        let mut digits = Vec::new();
        node.cells.write_text(row, &mut digits);
        // By its digits, a 32-bit 0.1 is the 64-bit 0.1.
        let float = || str::from_utf8(&digits).ok()?.parse().ok();
        match node.field.data_type().is_floating().then(float).flatten() {
            Some(float) => Self::Float(float),
            None => Self::Json(Json::checked(arena.alloc_slice_copy(&digits))),
        }
    }

    /// The text of a value that is not null. A time is milliseconds, and a container JSON.
    #[inline]
    pub fn text(self, arena: &'a Bump) -> Option<&'a str> {
        let mut out = Vec::new();
        match self.resolve(arena) {
            Self::Null => return None,
            Self::Text(text) => return Some(text),
            Self::Integer(integer) => {
                return Some(arena.alloc_str(itoa::Buffer::new().format(integer)));
            }
            Self::Instant(instant) => write::integer(instant.timestamp_millis(), &mut out),
            Self::Float(float) => write::java_float(float, &mut out),
            Self::Bytes(bytes) => write::base64(bytes, &mut out),
            other => other.write_json(&mut out),
        }
        Some(as_str(out.into(), arena))
    }

    /// A resolved value that is a number.
    #[inline]
    pub fn number(self) -> Option<Numeric> {
        match self {
            Self::Integer(integer) => Some(Numeric::Integer(integer.into())),
            Self::Float(float) => Some(Numeric::Float(float)),
            Self::Json(json) if json.kind() == Kind::Number => Numeric::parse(json.bytes())
                .or_else(|| {
                    str::from_utf8(json.bytes())
                        .ok()?
                        .parse()
                        .ok()
                        .filter(|_| !json.bytes().iter().any(u8::is_ascii_digit))
                        .map(Numeric::Float)
                }),
            _ => None,
        }
    }

    /// A resolved value that counts as a number: numeric text does, and a time as milliseconds.
    #[inline]
    pub fn numeric(self) -> Option<Numeric> {
        match self {
            Self::Text(text) => Numeric::parse(text.as_bytes()),
            Self::Instant(instant) => Some(Numeric::Integer(instant.timestamp_millis().into())),
            _ => self.number(),
        }
    }

    /// The same, if it is a whole number.
    pub fn whole(self) -> Option<i128> {
        match (self, self.numeric()?) {
            (_, Numeric::Integer(integer)) => Some(integer),
            (Self::Json(json), _) => Number::parse(json.bytes())?.scaled(0),
            (Self::Float(float), _) => (float.fract() == 0.0).then_some(float as i128),
            _ => None,
        }
    }

    pub fn write_json(self, out: &mut Vec<u8>) {
        match self {
            Self::Null => out.extend_from_slice(b"null"),
            Self::Boolean(value) => write::boolean(value, out),
            Self::Integer(integer) => write::integer(integer, out),
            Self::Float(float) => write::json_float(float, out),
            Self::Text(text) => write::string(text.as_bytes(), out),
            Self::Bytes(bytes) => write::quoted(out, |out| write::base64(bytes, out)),
            Self::Instant(instant) => {
                write::quoted(out, |out| write::timestamp(instant.timestamp_millis(), 3, true, out))
            }
            Self::Json(json) => json.write_compact(out),
            Self::Cell(node, row) => node.cells.json(row, out),
        }
    }

    /// The value as a message names it.
    pub fn describe(self) -> String {
        let mut json = Vec::new();
        self.write_json(&mut json);
        Json::checked(&json).describe()
    }
}
