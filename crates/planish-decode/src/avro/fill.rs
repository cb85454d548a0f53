//! Stores the values that a job reads. A null is a row that nothing is stored in.

use planish_schema::avro::Wire;
use planish_schema::{Slot, TimeFormats, Type};

use super::wire::{Reader, Walk};
use crate::Rules;
use crate::binary::{Flaw, Outcome};
use crate::builder::{Builder, TRUE, VALID, Values, cell};
use crate::coerce::{Datum, coerce};
use crate::json::{Json, Kind};

pub type Node = Builder<Reading, Record>;

/// How a column's values are read.
pub struct Reading {
    /// For a union of one type and null: how many branches it has, and which is that type.
    pub union: Option<(usize, usize)>,
    pub form: Form,
    /// The writer's type, less such a union.
    pub wire: Wire,
    /// The reader's.
    pub slot: Slot,
    /// How many leaf columns it has, and how many containers are around it.
    pub width: usize,
    pub depth: usize,
}

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Form {
    /// The value is stored as it is written: a number, a boolean, bytes or a container.
    Direct,
    /// The same, once it is known to be UTF-8.
    Text,
    /// It is any other value with no parts, or it is widened.
    Converted,
    /// It is stored as JSON.
    Json,
    /// The same, but a string has no quotes.
    JsonAsText,
}

/// How a record's fields find their columns.
#[derive(Default)]
pub struct Record {
    /// For each of the writer's fields.
    pub steps: Vec<Step>,
    /// The columns that the writer lacks and that have a default, with its JSON.
    pub defaults: Vec<(usize, Vec<u8>)>,
}

pub enum Step {
    Column(usize),
    Skip(Wire),
}

impl Walk<'_> {
    /// Makes the next value that of `row`.
    #[inline(always)]
    fn value(&mut self, reader: &mut Reader, node: &mut Node, row: usize) -> Outcome {
        if let Some((count, value)) = node.reading.union
            && reader.choice(count, "branches")? != value
        {
            return null(node);
        }
        let mark = cell(&mut node.marks, row);
        *mark = VALID;
        match (&mut node.values, node.reading.form) {
            (Values::Int64(values), Form::Direct) => *cell(values, row) = reader.long()?,
            (Values::Int32(values), Form::Direct) => *cell(values, row) = reader.int()?,
            (Values::Float64(values), Form::Direct) => {
                *cell(values, row) = f64::from_le_bytes(reader.array()?);
            }
            (Values::Float32(values), Form::Direct) => {
                *cell(values, row) = f32::from_le_bytes(reader.array()?);
            }
            (Values::Boolean, Form::Direct) => *mark |= TRUE * u8::from(reader.boolean()?),
            (Values::Bytes(values), Form::Text) => {
                let length = reader.sized()?.len();
                values.push_text(row, &reader.bytes[reader.at - length..], length)?;
            }
            (Values::Bytes(values), Form::Direct) => values.push(row, reader.sized()?),
            (Values::Struct(..), Form::Direct) => reader.at = self.record(*reader, node, row)?,
            (_, Form::Direct) => reader.at = self.items(*reader, node, row)?,
            _ => reader.at = self.other(*reader, node, row)?,
        }
        Ok(())
    }

    /// Stores a record, and returns its end. So do the next two.
    pub fn record(&mut self, mut reader: Reader, node: &mut Node, row: usize) -> Outcome<usize> {
        *cell(&mut node.marks, row) = VALID;
        let Values::Struct(children, record) = &mut node.values else { return Ok(reader.at) };
        for (position, step) in record.steps.iter().enumerate() {
            let outcome = match step {
                Step::Column(index) => self.value(&mut reader, &mut children[*index], row),
                Step::Skip(wire) => self.skip(&mut reader, wire, node.reading.depth + 1),
            };
            outcome.map_err(|flaw| match &node.reading.wire {
                Wire::Record(id) => flaw.under(&self.writer.schema[*id].fields[position].name),
                _ => flaw,
            })?;
        }
        for (index, json) in &record.defaults {
            store_default(&mut children[*index], row, Json::checked(json));
        }
        Ok(reader.at)
    }

    fn items(&mut self, mut reader: Reader, node: &mut Node, row: usize) -> Outcome<usize> {
        let (lengths, mut keys, items) = match &mut node.values {
            Values::List(lengths, elements) => (lengths, None, elements),
            Values::Map(lengths, keys, values) => (lengths, Some(keys), values),
            _ => unreachable!("{} is no container", node.field),
        };
        let (before, width) = (lengths.total, items.reading.width.max(1));
        let are_empty = keys.is_none()
            && items.reading.union.is_none()
            && items.reading.wire.is_empty(&self.writer.records);
        while let count @ 1.. = reader.block()? {
            if are_empty {
                self.count_empty(count.saturating_mul(width as u64))?;
            }
            for _ in 0..count {
                let item = lengths.push(row);
                if let Some(keys) = &mut keys {
                    keys.push(item, reader.text()?);
                }
                self.value(&mut reader, items, item)
                    .map_err(|flaw| flaw.at_index(item - before))?;
            }
        }
        self.cells += (lengths.total - before) * width;
        Ok(reader.at)
    }

    #[inline(never)]
    fn other(&mut self, mut reader: Reader, node: &mut Node, row: usize) -> Outcome<usize> {
        let Node { marks, values, reading, .. } = node;
        match (reader.branch(&reading.wire)?, values, reading.form) {
            (wire, ..) if wire.is_null() => {
                marks[row] = 0;
                null(node)?;
            }
            (wire, Values::Bytes(texts), form @ (Form::Json | Form::JsonAsText)) => {
                texts.append(row, |out| {
                    let start = out.len();
                    self.json(&mut reader, wire, reading.depth, out)?;
                    if form == Form::JsonAsText {
                        let json = out.split_off(start);
                        out.extend_from_slice(&Json::checked(&json).text());
                    }
                    Outcome::Ok(())
                })?;
            }
            (Wire::Leaf(encoding, scalar), values, _) => {
                let mut own = reader;
                match (values, own.datum(*encoding, scalar)?) {
                    (Values::Bytes(texts), Datum::Bytes(value)) => texts.push(row, &value),
                    (Values::Decimal(values), Datum::Decimal(value)) => *cell(values, row) = value,
                    (Values::Int64(values), Datum::Int32(value)) => {
                        *cell(values, row) = value.into()
                    }
                    (Values::Float64(values), Datum::Int32(value)) => {
                        *cell(values, row) = value.into()
                    }
                    (Values::Float64(values), Datum::Float32(value)) => {
                        *cell(values, row) = value.into()
                    }
                    (_, datum) => unreachable!("{datum:?} was resolved to another type"),
                }
                reader.at = own.at;
            }
            _ => unreachable!("only a leaf is converted"),
        }
        Ok(reader.at)
    }
}

#[inline(always)]
fn null(node: &Node) -> Outcome {
    if node.field.is_nullable() { Ok(()) } else { Err(Flaw::new(&node.reading.slot.ty, "null")) }
}

/// Stores `json`, which is spelt as output would have a value of the column.
fn store_default(node: &mut Node, row: usize, json: Json) {
    if json.kind() == Kind::Null {
        return;
    }
    *cell(&mut node.marks, row) = VALID;
    match (&mut node.values, &node.reading.slot.ty) {
        (Values::Bytes(texts), _) if node.reading.form == Form::Json => {
            texts.push(row, json.bytes())
        }
        (Values::Struct(children, _), _) => {
            for child in children {
                if let Some(member) = json.get(child.field.name()) {
                    store_default(child, row, member);
                }
            }
        }
        (Values::List(lengths, elements), _) => {
            json.elements().for_each(|element| store_default(elements, lengths.push(row), element));
        }
        (Values::Map(lengths, keys, values), _) => {
            for (key, value) in json.members() {
                let entry = lengths.push(row);
                keys.push(entry, &key.text());
                store_default(values, entry, value);
            }
        }
        (_, Type::Scalar(scalar)) => {
            let datum = coerce(json, scalar, &Rules::READER, &TimeFormats::default());
            node.set(row, datum.unwrap_or(Datum::Null));
        }
        _ => {}
    }
}
