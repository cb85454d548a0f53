//! Finds a column for each value of an array. The values are written as JSON under the names of
//! their columns, and the decoder fills those.

use std::collections::BTreeSet;

use arrow_array::ArrayRef;
use arrow_schema::{DataType, Field, Fields};
use planish_decode::json::{Json, Kind, write};
use planish_decode::{Decoder, Number, Rules, type_of_numbers};
use planish_schema::{Layout, Scalar, Schema, Selection, Type};

use super::columns::{Columns, Namer, Shape};
use super::{Drift, Filled, Table};
use crate::{Cells, Error};

/// The columns that one row's value has been given to, and its JSON.
struct Row<'a> {
    filled: &'a Filled,
    used: Vec<usize>,
    json: &'a mut Vec<u8>,
}

impl Table {
    pub(super) fn place_by_value(
        &mut self,
        field: &Field,
        array: &ArrayRef,
        filled: &mut Filled,
    ) -> Result<(), Error> {
        let cells = Cells::exact(field, array).map_err(Error::usage)?;
        let (mut cell, mut json, mut ends) = (Vec::new(), Vec::new(), Vec::new());
        let (mut touched, mut row) =
            (BTreeSet::new(), Row { filled, used: Vec::new(), json: &mut json });
        for index in 0..array.len() {
            cell.clear();
            cells.json(index, &mut cell);
            row.json.push(b'{');
            self.place_value(field.name(), Json::checked(&cell), &mut row);
            close(b'}', row.json);
            ends.push(row.json.len());
            touched.extend(row.used.drain(..));
        }

        let fields: Fields = touched.iter().map(|&index| self.root.field(index, false)).collect();
        let layout = Layout::new(Schema::from_arrow(&fields).into(), &Selection::All);
        let rules = Rules { objects_as_text: true, ..Rules::LAX };
        let mut decoder =
            Decoder::new(&layout.map_err(Error::Limit)?, rules).map_err(Error::usage)?;
        for (start, end) in std::iter::once(&0).chain(&ends).zip(&ends) {
            let pushed = decoder.push(&json[*start..*end]);
            pushed.map_err(|cause| Error::Query(format!("field `{}`: {cause}", field.name())))?;
        }
        for (index, array) in touched.into_iter().zip(decoder.finish()?.columns()) {
            filled.set(index, array.clone());
        }
        Ok(())
    }

    fn place_value(&mut self, source: &str, value: Json, row: &mut Row) {
        if value.kind() == Kind::Object && self.drift == (Drift::ByValue { is_flat: true }) {
            for (key, member) in value.distinct_members() {
                self.place_value(
                    &format!("{source}.{}", String::from_utf8_lossy(&key)),
                    member,
                    row,
                );
            }
            return;
        }
        let mut text = Vec::new();
        let value = match is_deeper(value, self.namer.limits.depth) {
            true => {
                self.namer.note_depth(source);
                write::string(&value.text(), &mut text);
                Json::checked(&text)
            }
            false => value,
        };
        let is_empty_key = value.bytes() == b"\"\"" && self.keys.iter().any(|key| key == source);
        let barred = is_empty_key.then(|| self.root.first_or_text(source, &mut self.namer));
        let is_free = |index| {
            row.filled.get(index).is_none() && !row.used.contains(&index) && Some(index) != barred
        };
        if let Some(index) = column_for(&mut self.root, source, value, is_free, &mut self.namer) {
            write_member(&mut self.root, index, value, &mut self.namer, row.json);
            row.used.push(index);
        }
    }
}

/// The first column of the family that holds `value`, or else a new one. `None` if it is no value:
/// null, or an object that has none in it.
fn column_for(
    columns: &mut Columns,
    source: &str,
    value: Json,
    is_free: impl Fn(usize) -> bool,
    namer: &mut Namer,
) -> Option<usize> {
    let takes = |&index: &usize| match columns.shape(index) {
        Shape::Scalar(DataType::Utf8) if value.kind() == Kind::Object => false,
        shape => is_free(index) && holds(shape, &[value]),
    };
    match columns.family(source).iter().copied().find(takes) {
        _ if value.kind() == Kind::Null => None,
        None => Some(columns.add(source, shape_of(&[value])?, namer)),
        found => found,
    }
}

fn write_member(
    columns: &mut Columns,
    index: usize,
    value: Json,
    namer: &mut Namer,
    out: &mut Vec<u8>,
) {
    write::string(columns.name(index).as_bytes(), out);
    out.push(b':');
    write_value(columns.shape_mut(index), value, namer, out);
    out.push(b',');
}

fn write_value(shape: &mut Shape, value: Json, namer: &mut Namer, out: &mut Vec<u8>) {
    match (shape, value.kind()) {
        (Shape::Record(columns), Kind::Object) => {
            out.push(b'{');
            for (key, member) in value.distinct_members() {
                let source = String::from_utf8_lossy(&key);
                if let Some(index) = column_for(columns, &source, member, |_| true, namer) {
                    write_member(columns, index, member, namer, out);
                }
            }
            close(b'}', out);
        }
        (Shape::Map(inner), Kind::Object) => {
            out.push(b'{');
            for (key, member) in value.distinct_members() {
                write::string(&key, out);
                out.push(b':');
                write_value(inner, member, namer, out);
                out.push(b',');
            }
            close(b'}', out);
        }
        (Shape::List(inner), Kind::Array) => {
            out.push(b'[');
            for element in value.elements() {
                write_value(inner, element, namer, out);
                out.push(b',');
            }
            close(b']', out);
        }
        _ => out.extend_from_slice(value.bytes()),
    }
}

fn close(bracket: u8, out: &mut Vec<u8>) {
    out.pop_if(|last| *last == b',');
    out.push(bracket);
}

fn is_deeper(value: Json, depth: usize) -> bool {
    let mut parts = value.elements().chain(value.members().map(|member| member.1));
    value.bytes().len() / 2 > depth && parts.any(|part| depth == 0 || is_deeper(part, depth - 1))
}

fn present<'a>(values: &[Json<'a>]) -> impl Iterator<Item = Json<'a>> + Clone {
    values.iter().copied().filter(|value| value.kind() != Kind::Null)
}

fn elements<'a>(arrays: &[Json<'a>]) -> Vec<Json<'a>> {
    arrays.iter().flat_map(|array| array.elements()).collect()
}

fn members<'a>(objects: &[Json<'a>]) -> Vec<Json<'a>> {
    objects.iter().flat_map(|object| object.distinct_members()).map(|member| member.1).collect()
}

/// The shape that inference would give `values`, with no member in its records yet.
fn shape_of(values: &[Json]) -> Option<Shape> {
    let kind = present(values).next()?.kind();
    Some(match kind {
        _ if present(values).any(|value| value.kind() != kind) => Shape::TEXT,
        Kind::Boolean => Shape::Scalar(DataType::Boolean),
        Kind::Number => match type_of_numbers(present(values).map(Json::bytes)) {
            Type::Scalar(scalar) => scalar.to_arrow().map_or(Shape::TEXT, Shape::Scalar),
            _ => Shape::TEXT,
        },
        Kind::Array => Shape::List(shape_of(&elements(values)).unwrap_or(Shape::TEXT).into()),
        Kind::Object => {
            members(values).into_iter().find_map(|member| shape_of(&[member]))?;
            Shape::Record(Columns::default())
        }
        _ => Shape::TEXT,
    })
}

/// Whether a column of `shape` holds each of `values` exactly, once its records have grown.
fn holds(shape: &Shape, values: &[Json]) -> bool {
    let are_all = |kind| present(values).all(|value| value.kind() == kind);
    match shape {
        Shape::Record(_) => are_all(Kind::Object),
        Shape::Map(inner) => are_all(Kind::Object) && holds(inner, &members(values)),
        Shape::List(inner) => are_all(Kind::Array) && holds(inner, &elements(values)),
        Shape::Scalar(DataType::Utf8) => {
            matches!(shape_of(values), None | Some(Shape::Scalar(DataType::Utf8)))
        }
        Shape::Scalar(DataType::Boolean) => are_all(Kind::Boolean),
        Shape::Scalar(own) => {
            are_all(Kind::Number) && present(values).all(|value| holds_number(own, value.bytes()))
        }
    }
}

fn holds_number(column: &DataType, text: &[u8]) -> bool {
    let scaled = |scale| Number::parse(text)?.scaled(scale);
    match *column {
        DataType::Int32 => scaled(0).is_some_and(|whole| i32::try_from(whole).is_ok()),
        DataType::Int64 => scaled(0).is_some_and(|whole| i64::try_from(whole).is_ok()),
        DataType::Decimal128(digits, scale @ 0..) => {
            scaled(scale as u32).is_some_and(|all| all.unsigned_abs() < 10_u128.pow(digits.into()))
        }
        DataType::Float64 => {
            type_of_numbers([text, b"0.5"].into_iter()) == Type::Scalar(Scalar::Float64)
        }
        _ => false,
    }
}
