//! Values into a column of the type that was settled for them.

use std::sync::Arc;

use arrow_array::builder::{
    ArrayBuilder, BinaryBuilder, BooleanBuilder, Float32Builder, Float64Builder, Int32Builder,
    Int64Builder, StringBuilder, UInt32Builder,
};
use arrow_array::{ArrayRef, StringArray};
use arrow_schema::{DataType, Field};
use arrow_select::take::take;
use bumpalo::Bump;
use planish_decode::{Decoder, Rules};
use planish_io::columns::fit;
use planish_schema::{Dynamic, Layout, Schema, Selection};

use super::tree::Node;
use super::value::Value;
use super::{Outcome, Want, refuse, unbuilt};

pub(super) enum Builder<'t> {
    /// The rows of one column.
    Picked(&'t ArrayRef, UInt32Builder),
    Text(StringBuilder),
    Boolean(BooleanBuilder),
    Int32(Int32Builder),
    Int64 {
        values: Int64Builder,
        takes_text: bool,
    },
    Float32(Float32Builder),
    Float64(Float64Builder),
    Json(BinaryBuilder, Vec<u8>),
    /// Any other type, which the decoder fills from each value's JSON.
    Decoded(Box<Decoder>, DataType, Vec<u8>),
}

impl<'t> Builder<'t> {
    /// `picked` is the column that every value lies in, if one is.
    pub fn new(field: &Field, picked: Option<&Node<'t>>, want: Option<Want>) -> Outcome<Self> {
        Ok(match (picked, field.data_type()) {
            (Some(node), _) => Self::Picked(node.array, UInt32Builder::new()),
            _ if Dynamic::of(field).is_some() => Self::Json(BinaryBuilder::new(), Vec::new()),
            (_, DataType::Utf8) => Self::Text(StringBuilder::new()),
            (_, DataType::Boolean) => Self::Boolean(BooleanBuilder::new()),
            (_, DataType::Int32) => Self::Int32(Int32Builder::new()),
            (_, DataType::Int64) => {
                Self::Int64 { values: Int64Builder::new(), takes_text: want != Some(Want::Millis) }
            }
            (_, DataType::Float32) => Self::Float32(Float32Builder::new()),
            (_, DataType::Float64) => Self::Float64(Float64Builder::new()),
            (_, other) => {
                let schema = Schema::from_arrow(&[Arc::new(field.clone().with_name(""))].into());
                let layout = Layout::new(schema.into(), &Selection::All).map_err(unbuilt)?;
                let decoder = Decoder::new(&layout, Rules::READER).map_err(unbuilt)?;
                Self::Decoded(decoder.into(), other.clone(), Vec::new())
            }
        })
    }

    pub fn push<'a>(&mut self, found: Value<'a>, arena: &'a Bump) -> Outcome<()> {
        /// `convert` of the value, unless that is null.
        fn converted<'a, T>(
            value: Value<'a>,
            expected: &str,
            convert: impl FnOnce(Value<'a>) -> Option<T>,
        ) -> Outcome<Option<T>> {
            match value {
                Value::Null => Ok(None),
                _ => convert(value)
                    .map_or_else(|| refuse(expected, value.describe()), |to| Ok(Some(to))),
            }
        }
        let value = || found.resolve(arena);
        let float = |value: Value| match value {
            Value::Text("NaN" | "Infinity" | "-Infinity") => value.text(arena)?.parse().ok(),
            _ => Some(value.numeric()?.to_f64()),
        };
        match self {
            Self::Picked(_, rows) => match found {
                Value::Cell(node, row) if !node.is_null(row) => rows.append_value(row as u32),
                _ => rows.append_null(),
            },
            Self::Text(values) => {
                let text = found.text(arena);
                has_room(values.values_slice().len() + text.map_or(0, str::len))?;
                values.append_option(text);
            }
            Self::Boolean(values) => {
                values.append_option(converted(value(), "a boolean", |value| {
                    if let Value::Boolean(truth) = value { Some(truth) } else { None }
                })?)
            }
            Self::Int32(values) => {
                values.append_option(converted(value(), "a 32-bit integer", |value| {
                    value.whole()?.try_into().ok()
                })?)
            }
            Self::Int64 { values, takes_text } => {
                let expected =
                    if *takes_text { "a 64-bit integer" } else { "a time or milliseconds" };
                values.append_option(converted(value(), expected, |value| match value {
                    Value::Text(_) if !*takes_text => None,
                    _ => value.whole()?.try_into().ok(),
                })?)
            }
            Self::Float32(values) => {
                values.append_option(converted(value(), "a 32-bit float", |value| {
                    let (wide, narrow) = float(value).map(|wide: f64| (wide, wide as f32))?;
                    let is_in_range =
                        wide.is_finite() == narrow.is_finite() && (wide == 0.0) == (narrow == 0.0);
                    is_in_range.then_some(narrow)
                })?)
            }
            Self::Float64(values) => values.append_option(converted(value(), "a number", float)?),
            Self::Json(values, _) if found.is_null() => values.append_null(),
            Self::Json(values, json) => {
                json.clear();
                found.write_json(json);
                has_room(values.values_slice().len() + json.len())?;
                values.append_value(json);
            }
            Self::Decoded(decoder, _, json) => {
                json.clear();
                json.extend_from_slice(b"{\"\":");
                found.write_json(json);
                json.push(b'}');
                decoder.push(json)?;
            }
        }
        Ok(())
    }

    pub fn finish(self) -> Outcome<ArrayRef> {
        let finish = |builder: &mut dyn ArrayBuilder| Ok(builder.finish());
        let column = match self {
            Self::Picked(array, mut rows) => take(array, &rows.finish(), None),
            Self::Text(mut values) => finish(&mut values),
            Self::Boolean(mut values) => finish(&mut values),
            Self::Int32(mut values) => finish(&mut values),
            Self::Int64 { mut values, .. } => finish(&mut values),
            Self::Float32(mut values) => finish(&mut values),
            Self::Float64(mut values) => finish(&mut values),
            Self::Json(mut values, _) => {
                StringArray::try_from_binary(values.finish()).map(|json| Arc::new(json) as _)
            }
            Self::Decoded(mut decoder, to, _) => {
                decoder.finish().and_then(|rows| fit(rows.column(0), &to))
            }
        };
        column.map_err(unbuilt)
    }
}

fn has_room(bytes: usize) -> Outcome<()> {
    if bytes > i32::MAX as usize { Err(unbuilt("over 2 GiB of text in one batch")) } else { Ok(()) }
}
