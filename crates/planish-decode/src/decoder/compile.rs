//! From a layout to a tree of builders, so that nothing per record reads the schema again.

use std::sync::Arc;

use arrow_schema::Field;
use planish_schema::{Column, ColumnKind, Dynamic, Layout, Members, Scalar, Slot, Type};

use super::{Extra, Form, Node, Object, Reading};
use crate::builder::{Bytes, Lengths, Values};
use crate::coerce::coerce;
use crate::conform::{Conformer, default_of, is_left_out, is_null};
use crate::json::{Json, Kind};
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
        slot: Slot::new(Type::Record(layout.root.record), false),
        kind: ColumnKind::Struct(layout.root.clone()),
    };
    Compiler { conformer, rules }.node(&column, 0)
}

fn direct_if(is_direct: bool) -> Form {
    if is_direct { Form::Direct } else { Form::Coerced }
}

struct Compiler<'a> {
    conformer: &'a Conformer,
    rules: &'a Rules,
}

impl Compiler<'_> {
    fn node(&self, column: &Column, depth: usize) -> Node {
        let element = |column| {
            let mut node = self.node(column, depth + 1);
            let reading = &mut node.reading;
            reading.drops_null = is_left_out(&reading.slot, self.rules);
            reading.takes_null =
                (reading.takes_null || self.rules.null_elements) && !reading.drops_null;
            Box::new(node)
        };
        let scalar = || Values::scalar(column.field.data_type());
        let range = match &column.kind {
            ColumnKind::Scalar(ty) => ty.range(),
            _ => None,
        };
        let (values, form, element_width) = match &column.kind {
            ColumnKind::Scalar(ty)
                if range.is_some()
                    || matches!(ty, Scalar::Boolean | Scalar::Float64 | Scalar::Text) =>
            {
                (scalar(), Form::Direct, 0)
            }
            ColumnKind::Scalar(_) => (scalar(), Form::Coerced, 0),
            ColumnKind::Dynamic(Dynamic::Mixed | Dynamic::Declared) => (scalar(), Form::Dynamic, 0),
            ColumnKind::Struct(members) => {
                let form = direct_if(self.conformer.twins[members.record.0].is_empty());
                (self.object(members, depth), form, 0)
            }
            ColumnKind::List(inner) => {
                let elements = element(inner);
                let can_be_compared = matches!(
                    elements.values,
                    Values::Bytes(_) | Values::Int32(_) | Values::Int64(_)
                ) && matches!(inner.kind, ColumnKind::Scalar(_));
                let form = direct_if(!inner.slot.collection.is_set || can_be_compared);
                (Values::List(Lengths::default(), elements), form, inner.width())
            }
            ColumnKind::Map(inner) => {
                let values = Values::Map(Lengths::default(), Bytes::default(), element(inner));
                (values, direct_if(inner.slot.collection.key.is_none()), inner.width())
            }
        };
        let slot = column.slot.clone();
        let narrow = |limit: &i128| i64::try_from(*limit).unwrap_or(i64::MAX);
        let range = range.map_or((0, 0), |range| (narrow(range.start()), narrow(range.end())));
        let reading = Reading {
            form,
            range,
            takes_null: slot.nullable,
            drops_null: false,
            is_zeroed: false,
            needed: 0,
            depth,
            element_width,
            slot,
        };
        Node::new(column.field.clone(), values, reading)
    }

    /// Whether a row of `node` that nothing is stored in holds `default`.
    fn is_zero(&self, default: Json, node: &Node) -> bool {
        let is_empty = default.members().next().is_none() && default.elements().next().is_none();
        match (&node.values, &node.reading.slot.ty) {
            (Values::Struct(_, object), _) => is_empty && object.needed == 0,
            (Values::List(..) | Values::Map(..), _) => is_empty,
            (_, Type::Scalar(scalar)) => {
                coerce(default, scalar, &Rules::READER, &self.conformer.schema.times)
                    .is_some_and(|datum| datum.is_zero())
            }
            _ => false,
        }
    }

    fn object(&self, members: &Members, depth: usize) -> Values<Reading, Box<Object>> {
        let fields = &self.conformer.schema[members.record].fields;
        let (mut keys, mut aliases, mut children) = (Keys::default(), Vec::new(), Vec::new());
        for (index, column) in &members.columns {
            let field = &fields[*index];
            let default = default_of(field).filter(|json| json.kind() != Kind::Null);
            let mut child = self.node(column, depth + 1);
            let is_zeroed =
                !field.slot.nullable && default.is_some_and(|json| self.is_zero(json, &child));
            child.reading.is_zeroed = is_zeroed;
            child.reading.takes_null |= is_zeroed;
            child.reading.needed =
                u8::from(!is_zeroed && (default.is_some() || !field.slot.nullable));
            keys.add(self.conformer.schema.key_of(field).as_bytes());
            children.push(child);
        }
        for (child, &(index, _)) in members.columns.iter().enumerate() {
            for alias in fields[index].aliases.iter().map(String::as_bytes) {
                let is_ours = self.conformer.field_of(members.record, alias) == Some(index);
                if is_ours && keys.find(alias).is_none() {
                    keys.add(alias);
                    aliases.push(Some(child));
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
