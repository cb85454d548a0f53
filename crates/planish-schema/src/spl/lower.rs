//! An SPL tuple type in the model. Every attribute that is not optional gets its type's default.

use std::collections::HashMap;
use std::sync::Arc;

use serde_json::{Value, json};

use super::{Attribute, Tuple, Type};
use crate::distinct::Distinct;
use crate::{Collection, Enum, Fallback, Field, Record, RecordId, Scalar, Schema, Slot};

impl From<Arc<Tuple>> for Schema {
    fn from(tuple: Arc<Tuple>) -> Self {
        let mut lowering = Lowering::default();
        let root = lowering.record(&tuple);
        Self { spl: Some(tuple.clone()), ..Self::new(lowering.records, root) }
    }
}

#[derive(Default)]
struct Lowering<'a> {
    records: Vec<Record>,
    named: HashMap<&'a str, RecordId>,
    enums: HashMap<&'a [String], Arc<Enum>>,
    enum_names: Distinct,
}

impl<'a> Lowering<'a> {
    fn record(&mut self, tuple: &'a Tuple) -> RecordId {
        if let Some(&id) = tuple.name.as_deref().and_then(|name| self.named.get(name)) {
            return id;
        }
        let fields = tuple.attributes.iter().map(|attribute| self.field(attribute)).collect();
        let id = RecordId(self.records.len());
        self.records.push(Record { name: tuple.name.clone(), fields });
        self.named.extend(tuple.name.as_deref().map(|name| (name, id)));
        id
    }

    fn field(&mut self, Attribute { name, ty, key, .. }: &'a Attribute) -> Field {
        let aliases = key.iter().cloned().collect();
        Field { aliases, default: default_of(ty), ..Field::new(name, self.slot(ty, name)) }
    }

    /// `hint` names an enum, which has no name of its own.
    fn slot(&mut self, ty: &'a Type, hint: &str) -> Slot {
        let ty = match ty {
            Type::Optional(inner) => return Slot { nullable: true, ..self.slot(inner, hint) },
            Type::Scalar(scalar) => crate::Type::Scalar(scalar.clone()),
            Type::Ustring => crate::Type::Scalar(Scalar::Text),
            Type::Enum(members) => {
                let names = self.enums.entry(members).or_insert_with(|| {
                    let name = self.enum_names.fresh(&format!("{hint}_enum"));
                    Enum { name, symbols: members.to_vec() }.into()
                });
                crate::Type::Scalar(Scalar::Enum(names.clone()))
            }
            &Type::List { ref element, is_set, bound } => {
                let collection = Collection { is_set, bound, key: None };
                crate::Type::List(Slot { collection, ..self.slot(element, hint) }.into())
            }
            Type::Map { key, value, bound } => {
                let key = match self.slot(key, hint).ty {
                    crate::Type::Scalar(scalar) if scalar != Scalar::Text => Some(scalar),
                    _ => None,
                };
                let collection = Collection { is_set: false, bound: *bound, key };
                crate::Type::Map(Slot { collection, ..self.slot(value, hint) }.into())
            }
            Type::Tuple(tuple) => crate::Type::Record(self.record(tuple)),
        };
        Slot::new(ty, false)
    }
}

fn default_of(ty: &Type) -> Option<Fallback> {
    let json = match ty {
        Type::Optional(_) => return None,
        Type::Scalar(Scalar::Boolean) => json!(false),
        Type::Scalar(Scalar::Text | Scalar::BoundedText(_) | Scalar::Bytes) | Type::Ustring => {
            json!("")
        }
        Type::Scalar(_) => json!(0),
        Type::Enum(members) => json!(members[0]),
        Type::List { .. } => json!([]),
        Type::Map { .. } | Type::Tuple(_) => json!({}),
    };
    // Avro has these as bytes: the digits, and for the second their count and the scale too.
    let avro = match ty {
        Type::Scalar(Scalar::UInt64) => Value::from("\0"),
        Type::Scalar(Scalar::FloatingDecimal { .. }) => Value::from("\x02\0\0"),
        _ => json.clone(),
    };
    Some(Fallback { json: json.to_string(), avro })
}
