//! Stores the values that a job reads.

use std::sync::Arc;

use planish_schema::thrift::Wire;
use planish_schema::{Column, ColumnKind, Layout, Members, RecordId};

use super::wire::{Code, Reader};
use super::{Outcome, Shapes};
use crate::builder::{Builder, Bytes, Lengths, TRUE, VALID, Values, cell};

pub type Node = Builder<Reading, Box<Record>>;

/// How a column's values are read.
pub struct Reading {
    ty: Wire,
    code: Code,
    form: Form,
    /// How many leaf columns it has.
    width: usize,
}

/// What a column of strings holds.
#[derive(Clone, Copy)]
enum Form {
    Text,
    Binary,
    /// The text of an enum or a uuid.
    Spelt,
    Json,
}

/// How a struct's members find their columns.
pub struct Record {
    id: RecordId,
    /// The column of each member, or a number past the last.
    columns: Vec<usize>,
    /// The members that are read and have a default.
    defaulted: Vec<usize>,
}

pub fn root(layout: &Layout, shapes: &Shapes) -> Node {
    let field = arrow_schema::Field::new_struct("", layout.root.fields(), false);
    let ty = Wire::Struct(layout.root.record);
    let reading = Reading { ty, code: Code::Struct, form: Form::Json, width: layout.root.width() };
    Builder::new(Arc::new(field), record(&layout.root, shapes), reading)
}

fn record(members: &Members, shapes: &Shapes) -> Values<Reading, Box<Record>> {
    let (id, declared) = (members.record, &shapes.types.structs[members.record.0].members);
    let mut record =
        Record { id, columns: vec![usize::MAX; declared.len()], defaulted: Vec::new() };
    let children = members.columns.iter().enumerate().map(|(index, (position, column))| {
        record.columns[*position] = index;
        record.defaulted.extend(shapes[id].members[*position].default.as_ref().map(|_| position));
        node(column, &declared[*position].ty, shapes)
    });
    Values::Struct(children.collect(), record.into())
}

fn node(column: &Column, ty: &Wire, shapes: &Shapes) -> Node {
    let values = match (&column.kind, ty) {
        (ColumnKind::Struct(members), _) => record(members, shapes),
        (ColumnKind::List(inner), Wire::List(element) | Wire::Set(element)) => {
            Values::List(Lengths::default(), node(inner, element, shapes).into())
        }
        (ColumnKind::Map(inner), Wire::Map(_, value)) => {
            Values::Map(Lengths::default(), Bytes::default(), node(inner, value, shapes).into())
        }
        _ => Values::scalar(column.field.data_type()),
    };
    let form = match ty {
        _ if *column.field.data_type() == arrow_schema::DataType::Binary => Form::Binary,
        Wire::Text | Wire::Binary => Form::Text,
        Wire::Enum(_) | Wire::Uuid => Form::Spelt,
        _ => Form::Json,
    };
    let reading = Reading { ty: ty.clone(), code: Code::of(ty), form, width: column.width() };
    Builder::new(column.field.clone(), values, reading)
}

pub struct Filler<'s> {
    pub shapes: &'s Shapes,
    /// Values in the batch so far.
    pub cells: &'s mut usize,
}

impl Filler<'_> {
    /// Makes the next value, which the message says is a `code`, that of `row`.
    #[inline(always)]
    pub fn value<const P: bool>(
        &mut self,
        reader: &mut Reader<P>,
        code: Code,
        node: &mut Node,
        row: usize,
    ) -> Outcome {
        code.expect(node.reading.code)?;
        // Of a field that is written twice, the last counts.
        if *cell(&mut node.marks, row) != 0 {
            node.undo(row..row + 1);
        }
        let mark = &mut node.marks[row];
        *mark = VALID;
        match (&mut node.values, node.reading.form) {
            (Values::Int64(values), _) => *cell(values, row) = reader.integer(code)?,
            (Values::Int32(values), _) => *cell(values, row) = reader.integer(code)? as i32,
            (Values::Float64(values), _) => *cell(values, row) = reader.double()?,
            (Values::Boolean, _) => *mark |= TRUE * reader.integer(code)? as u8,
            (Values::Bytes(values), Form::Text) => reader.text_into(values, row)?,
            (Values::Bytes(values), Form::Binary) => values.push(row, reader.bytes()?),
            _ => reader.at = self.compound(*reader, code, node, row)?,
        }
        Ok(())
    }

    /// Returns the value's end.
    fn compound<const P: bool>(
        &mut self,
        mut reader: Reader<P>,
        code: Code,
        node: &mut Node,
        row: usize,
    ) -> Outcome<usize> {
        let (shapes, Reading { ty, form, .. }) = (self.shapes, &node.reading);
        match (&mut node.values, ty) {
            (Values::Struct(children, record), _) => {
                shapes.members(
                    &mut reader,
                    record.id,
                    true,
                    #[inline(always)]
                    |reader, position, code| match children.get_mut(record.columns[position]) {
                        Some(child) => self.value(reader, code, child, row).map(|()| true),
                        None => Ok(false),
                    },
                )?;
                for &position in &record.defaulted {
                    let (child, member) = (
                        &mut children[record.columns[position]],
                        &shapes[record.id].members[position],
                    );
                    if let (0, Some(default)) = (*cell(&mut child.marks, row), &member.default) {
                        self.value(&mut reader.of_default(default), member.code, child, row)?;
                    }
                }
            }
            (Values::List(lengths, elements), _) => reader.nested(|reader| {
                let (code, count) = reader.list()?;
                *self.cells += count * elements.reading.width;
                (0..count).try_for_each(|index| {
                    let outcome = self.value(reader, code, elements, lengths.push(row));
                    outcome.map_err(|flaw| flaw.at_index(index))
                })
            })?,
            (Values::Map(lengths, keys, values), Wire::Map(key, _)) => {
                shapes.entries(&mut reader, key, |key, reader, code| {
                    *self.cells += 1 + values.reading.width;
                    let entry = lengths.push(row);
                    keys.push(entry, key);
                    self.value(reader, code, values, entry)
                })?
            }
            (Values::Bytes(values), _) => values.append(row, |out| match form {
                Form::Json => shapes.json(&mut reader, code, ty, out),
                _ => shapes.text(&mut reader, code, ty, out),
            })?,
            _ => unreachable!("{} holds no Thrift type", node.field),
        }
        Ok(reader.at)
    }
}
