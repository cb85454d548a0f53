//! From a layout to a tree of builders, so that nothing per record reads the schema again.

use std::sync::Arc;

use arrow_schema::Field;
use planish_schema::{Column, ColumnKind, Dynamic, Layout, Members, Scalar, Slot, Type};

use super::{Extra, Form, Node, Object, Reading};
use crate::builder::{Bytes, Lengths, Values};
use crate::conform::{Conformer, default_of, is_null};
use crate::json::Kind;
use crate::keys::Keys;
use crate::{Floats, Rules};

/// How many keys outside the schema an object learns to predict.
const SKIPPED_KEYS: usize = 512;

/// A field whose default is not of the field's type.
#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
#[error("the default of field `{field}` does not fit: expected {expected}, found {found}")]
pub struct DefaultError {
    field: String,
    expected: String,
    found: String,
}

pub(super) fn check_defaults(conformer: &Conformer) -> Result<(), DefaultError> {
    for field in conformer.schema.records.iter().flat_map(|record| &record.fields) {
        let ty = &field.slot.ty;
        let Some(default) = default_of(field).filter(|&json| !is_null(json, ty, &Rules::READER))
        else {
            continue;
        };
        if let Err(misfit) = conformer.write(default, ty, &Rules::READER, 0, &mut Vec::new()) {
            let cause = misfit.locate(default.bytes()).1;
            let field = field.name.clone();
            return Err(DefaultError { field, expected: cause.expected, found: cause.found });
        }
    }
    Ok(())
}

pub(super) fn root(layout: &Layout, conformer: &Conformer, rules: &Rules) -> Node {
    let column = Column {
        field: Arc::new(Field::new_struct("", layout.root.fields(), false)),
        slot: Slot { ty: Type::Record(layout.root.record), nullable: false },
        kind: ColumnKind::Struct(layout.root.clone()),
    };
    Compiler { conformer, rules }.node(&column, 0)
}

struct Compiler<'a> {
    conformer: &'a Conformer,
    rules: &'a Rules,
}

impl Compiler<'_> {
    fn node(&self, column: &Column, depth: usize) -> Node {
        let element = |column| {
            let mut node = self.node(column, depth + 1);
            node.reading.takes_null |= self.rules.null_elements;
            Box::new(node)
        };
        let scalar = || Values::scalar(column.field.data_type());
        let (values, form, element_width) = match &column.kind {
            ColumnKind::Scalar(
                Scalar::Boolean | Scalar::Int32 | Scalar::Int64 | Scalar::Float64 | Scalar::Text,
            ) => (scalar(), Form::Direct, 0),
            ColumnKind::Scalar(_) => (scalar(), Form::Coerced, 0),
            ColumnKind::Dynamic(Dynamic::Mixed | Dynamic::Declared) => (scalar(), Form::Dynamic, 0),
            ColumnKind::Struct(members) => (self.object(members, depth), Form::Direct, 0),
            ColumnKind::List(inner) => {
                (Values::List(Lengths::default(), element(inner)), Form::Direct, inner.width())
            }
            ColumnKind::Map(inner) => {
                let values = Values::Map(Lengths::default(), Bytes::default(), element(inner));
                (values, Form::Direct, inner.width())
            }
        };
        let slot = column.slot.clone();
        let reading =
            Reading { form, takes_null: slot.nullable, needed: 0, depth, element_width, slot };
        Node::new(column.field.clone(), values, reading)
    }

    fn object(&self, members: &Members, depth: usize) -> Values<Reading, Box<Object>> {
        let fields = &self.conformer.schema[members.record].fields;
        let (mut keys, mut aliases, mut children) = (Keys::default(), Vec::new(), Vec::new());
        for (index, column) in &members.columns {
            let field = &fields[*index];
            let has_default = default_of(field).is_some_and(|json| json.kind() != Kind::Null);
            let mut child = self.node(column, depth + 1);
            child.reading.needed = u8::from(has_default || !field.slot.nullable);
            keys.add(field.name.as_bytes());
            children.push(child);
        }
        for (child, &(index, _)) in members.columns.iter().enumerate() {
            for alias in fields[index].aliases.iter().map(String::as_bytes) {
                let is_ours = self.conformer.field_of(members.record, alias) == Some(index);
                if is_ours && keys.find(alias).is_none() {
                    keys.add(alias);
                    aliases.push(child);
                }
            }
        }
        let extra = match &members.asked {
            _ if self.rules.extra_fields => Extra::None,
            Some(asked) if self.rules.near_names => Extra::Near(asked.clone()),
            Some(asked) if self.rules.floats == Floats::Inferred => Extra::Asked(asked.clone()),
            _ => Extra::All,
        };
        let object = Object {
            room: keys.len() + SKIPPED_KEYS,
            keys,
            aliases,
            needed: children.iter().map(|child| usize::from(child.reading.needed)).sum(),
            record: members.record,
            fields: members.columns.iter().map(|&(index, _)| index).collect(),
            extra,
        };
        Values::Struct(children, Box::new(object))
    }
}
