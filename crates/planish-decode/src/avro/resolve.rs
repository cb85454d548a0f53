//! Matches a writer's schema with a layout, so that nothing per record reads a name.

use std::sync::Arc;

use arrow_schema::{DataType, Field};
use hashbrown::HashMap;
use planish_schema::avro::{Encoding, Wire, Writer};
use planish_schema::{Column, ColumnKind, Layout, Members, RecordId, Scalar, Slot, Type};

use super::fill::{Form, Node, Reading, Record, Step};
use crate::Rules;
use crate::builder::{Bytes, Lengths, Values};
use crate::conform::{Conformer, default_of};
use crate::json::Kind;

/// What a writer has for a column that it lacks.
static NOTHING: Wire = Wire::Leaf(Encoding::Fixed(0), Scalar::Null);

/// A field that the writer's records cannot fill.
#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
#[error("`{field}` is read as {expected}, and was written {found}")]
pub struct Mismatch {
    field: String,
    expected: String,
    found: String,
}

struct Resolver<'a> {
    writer: &'a Writer,
    conformer: Conformer,
    /// The writer's records that are being resolved, and the names of the fields in them.
    open: Vec<RecordId>,
    path: Vec<&'a str>,
    is_lossless: bool,
}

/// The tree of builders, and whether it has a place for all that can be written.
pub fn root(writer: &Writer, layout: &Layout) -> Result<(Node, bool), Mismatch> {
    let column = Column {
        field: Arc::new(Field::new_struct("", layout.root.fields(), false)),
        slot: Slot::new(Type::Record(layout.root.record), false),
        kind: ColumnKind::Struct(layout.root.clone()),
    };
    let conformer = Conformer::new(layout.schema.clone());
    let mut resolver =
        Resolver { writer, conformer, open: Vec::new(), path: Vec::new(), is_lossless: true };
    let root = resolver.node(&column, &Wire::Record(writer.schema.root), 0)?;
    Ok((root, resolver.is_lossless))
}

impl<'a> Resolver<'a> {
    fn node(&mut self, column: &'a Column, written: &Wire, depth: usize) -> Result<Node, Mismatch> {
        let (union, wire) = without_null(written);
        self.is_lossless &= column.field.is_nullable() || !written.slot().nullable;
        let scalar = || Values::scalar(column.field.data_type());
        let direct = if wire.is_null() { Form::Converted } else { Form::Direct };
        let (values, form) = match (&column.kind, wire) {
            (ColumnKind::Dynamic(_), _) => (scalar(), Form::Json),
            (ColumnKind::Scalar(ty), _) if let Some(form) = self.form(ty, wire) => (scalar(), form),
            (ColumnKind::Struct(members), Wire::Record(id)) => {
                (self.record(members, Some(*id), depth)?, direct)
            }
            (ColumnKind::Struct(members), _) if wire.is_null() => {
                (self.record(members, None, depth)?, direct)
            }
            (ColumnKind::List(inner), Wire::Array(_) | Wire::Leaf(_, Scalar::Null)) => {
                (Values::List(Lengths::default(), self.items(inner, wire, depth)?), direct)
            }
            (ColumnKind::Map(inner), Wire::Map(_) | Wire::Leaf(_, Scalar::Null)) => {
                let values = self.items(inner, wire, depth)?;
                (Values::Map(Lengths::default(), Bytes::default(), values), direct)
            }
            _ => return Err(self.mismatch(&column.slot, format!("as {}", written.slot().ty))),
        };
        let (wire, slot, width) = (wire.clone(), column.slot.clone(), column.width());
        Ok(Node::new(
            column.field.clone(),
            values,
            Reading { union, form, wire, slot, width, depth },
        ))
    }

    fn items(&mut self, inner: &'a Column, of: &Wire, depth: usize) -> Result<Box<Node>, Mismatch> {
        let item = if let Wire::Array(item) | Wire::Map(item) = of { item } else { &NOTHING };
        self.node(inner, item, depth + 1).map(Box::new)
    }

    /// How a `wire` fills a column of `ty`, if it can and nothing is lost.
    fn form(&self, ty: &Scalar, wire: &Wire) -> Option<Form> {
        let has_no_column = match wire {
            Wire::Leaf(_, own) => own.to_arrow().is_none(),
            Wire::Record(id) => {
                self.open.contains(id) || self.writer.records[id.0].fields.is_empty()
            }
            Wire::Json | Wire::Union(_) => true,
            Wire::Array(_) | Wire::Map(_) => false,
        };
        if has_no_column {
            return (*ty == Scalar::Text).then_some(Form::JsonAsText);
        }
        let Wire::Leaf(encoding, own) = wire else { return None };
        Some(match (own, ty) {
            (Scalar::Null, _) => Form::Converted,
            (Scalar::Text | Scalar::Bytes, Scalar::Text) => Form::Text,
            (Scalar::Text | Scalar::Bytes, Scalar::Bytes) => Form::Direct,
            (Scalar::Int32, Scalar::Int64 | Scalar::Float64)
            | (Scalar::Float32, Scalar::Float64) => Form::Converted,
            (Scalar::Enum(own), Scalar::Enum(known)) => {
                let are_known =
                    own == known || own.symbols.iter().all(|it| known.symbols.contains(it));
                are_known.then_some(Form::Converted)?
            }
            (Scalar::Enum(_) | Scalar::Uuid, Scalar::Text) | (Scalar::Fixed(_), Scalar::Bytes) => {
                Form::Converted
            }
            _ if own != ty => return None,
            _ if *encoding == Encoding::Varint => Form::Direct,
            _ => match own.to_arrow()? {
                DataType::Boolean | DataType::Float32 | DataType::Float64 => Form::Direct,
                _ => Form::Converted,
            },
        })
    }

    /// `written` is the writer's record, unless it has none here.
    fn record(
        &mut self,
        members: &'a Members,
        written: Option<RecordId>,
        depth: usize,
    ) -> Result<Values<Reading, Record>, Mismatch> {
        let (writer, schema) = (self.writer, self.conformer.schema.clone());
        let wires = written.map_or(&[][..], |id| &writer.records[id.0].fields);
        let names = written.iter().flat_map(|&id| &writer.schema[id].fields).map(|own| &*own.name);
        let mut unread: HashMap<_, _> = names.zip(0..).collect();
        let steps = wires.iter().cloned().map(Step::Skip).collect();
        let (mut record, mut children) = (Record { steps, defaults: Vec::new() }, Vec::new());

        self.open.extend(written);
        for (index, column) in &members.columns {
            let field = &schema[members.record].fields[*index];
            let is_ours = |key: &&String| {
                self.conformer.field_of(members.record, key.as_bytes()) == Some(*index)
            };
            let mut keys = [&field.name].into_iter().chain(field.aliases.iter().filter(is_ours));
            let position = keys.find_map(|key| unread.remove(key.as_str()));
            self.path.push(column.field.name());
            children.push(match position {
                Some(position) => {
                    record.steps[position] = Step::Column(children.len());
                    self.node(column, &wires[position], depth + 1)?
                }
                None => {
                    let default =
                        written.map(|_| self.default(field, depth)).transpose()?.flatten();
                    record.defaults.extend(default.map(|json| (children.len(), json)));
                    let is_lossless = self.is_lossless;
                    let node = self.node(column, &NOTHING, depth + 1)?;
                    self.is_lossless = is_lossless;
                    node
                }
            });
            self.path.pop();
        }
        self.open.truncate(self.open.len() - usize::from(written.is_some()));
        self.is_lossless &= unread.is_empty();
        Ok(Values::Struct(children, record))
    }

    /// What stands in for `field` where the writer lacks it, unless that is null.
    fn default(
        &self,
        field: &planish_schema::Field,
        depth: usize,
    ) -> Result<Option<Vec<u8>>, Mismatch> {
        let lacking =
            || self.mismatch(&field.slot, "without it, and it has no usable default".into());
        let Some(default) = default_of(field).filter(|json| json.kind() != Kind::Null) else {
            return if field.slot.nullable { Ok(None) } else { Err(lacking()) };
        };
        let mut json = Vec::new();
        let fit = self.conformer.write(default, &field.slot.ty, &Rules::READER, depth, &mut json);
        fit.map(|()| Some(json)).map_err(|_| lacking())
    }

    fn mismatch(&self, slot: &Slot, found: String) -> Mismatch {
        Mismatch { field: self.path.join("."), expected: slot.ty.to_string(), found }
    }
}

/// If `wire` is a union of one type and null: the number of its branches and that of this type's,
/// and this type. Otherwise `wire`.
fn without_null(wire: &Wire) -> (Option<(usize, usize)>, &Wire) {
    let Wire::Union(branches) = wire else { return (None, wire) };
    let mut values = branches.iter().enumerate().filter(|(_, branch)| !branch.is_null());
    match (values.next(), values.next()) {
        (None, _) => (Some((branches.len(), 0)), &NOTHING),
        (Some((index, only)), None) => (Some((branches.len(), index)), only),
        _ => (None, wire),
    }
}
