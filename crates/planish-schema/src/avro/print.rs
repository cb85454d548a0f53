//! From a [`Schema`] to the text of an Avro schema that any Avro library accepts.

use std::collections::{HashMap, HashSet};

use serde_json::{Value, json};

use super::logical::NAMES;
use crate::distinct::{Distinct, identifier};
use crate::limits::MAX_DEPTH;
use crate::{Field, RecordId, Scalar, Schema, Slot, Type};

/// Writes `schema` as indented Avro JSON.
pub fn print(schema: &Schema) -> String {
    let declared = schema.records.iter().filter_map(|record| record.name.clone()).collect();
    let mut printer = Printer {
        schema,
        records: HashMap::new(),
        enums: HashSet::new(),
        type_names: Distinct::new(declared),
        depth: 1,
    };
    format!("{:#}\n", printer.record(schema.root, "Record", ""))
}

struct Printer<'a> {
    schema: &'a Schema,
    /// The named types written so far. A second use gives only the name.
    records: HashMap<RecordId, String>,
    enums: HashSet<&'a str>,
    type_names: Distinct,
    /// How many records, arrays and maps are open.
    depth: usize,
}

impl<'a> Printer<'a> {
    /// `hint` names the types that have no name of their own.
    fn record(&mut self, id: RecordId, hint: &str, enclosing: &str) -> Value {
        if let Some(name) = self.records.get(&id) {
            return json!(name);
        }
        let record = &self.schema[id];
        let name = record.name.clone().unwrap_or_else(|| self.type_name(hint));
        self.records.insert(id, name.clone());

        let valid = record.fields.iter().map(|field| &field.name).filter(|name| is_valid(name));
        let mut field_names = Distinct::new(valid.cloned().collect());
        let namespace = name.rsplit_once('.').map_or("", |(namespace, _)| namespace);
        let fields: Vec<_> = record
            .fields
            .iter()
            .map(|field| self.field(field, &mut field_names, namespace))
            .collect();
        let mut json = named("record", &name, enclosing);
        json["fields"] = json!(fields);
        json
    }

    fn field(&mut self, field: &'a Field, names: &mut Distinct, namespace: &str) -> Value {
        let renamed = (!is_valid(&field.name)).then(|| names.fresh(&identifier(&field.name)));
        let name = renamed.as_ref().unwrap_or(&field.name);
        // Avro wants the default's branch first.
        let null_last = field.default.as_ref().is_some_and(|default| !default.avro.is_null());
        let mut json =
            json!({"name": name, "type": self.slot(&field.slot, null_last, name, namespace)});
        match &field.default {
            Some(default) => json["default"] = default.avro.clone(),
            None if field.slot.nullable => json["default"] = Value::Null,
            None => {}
        }
        let mut aliases = field.aliases.clone();
        if renamed.is_some() {
            json["key"] = json!(field.name);
            aliases.insert(0, field.name.clone());
        }
        if !aliases.is_empty() {
            json["aliases"] = json!(aliases);
        }
        json
    }

    fn slot(&mut self, slot: &'a Slot, null_last: bool, hint: &str, namespace: &str) -> Value {
        let mut branches = match self.ty(&slot.ty, hint, namespace) {
            Value::Array(branches) => branches,
            only if slot.nullable => vec![only],
            only => return only,
        };
        if slot.nullable {
            branches.insert(if null_last { branches.len() } else { 0 }, json!("null"));
        }
        Value::Array(branches)
    }

    fn ty(&mut self, ty: &'a Type, hint: &str, namespace: &str) -> Value {
        let levels = usize::from(matches!(ty, Type::Record(_) | Type::List(_) | Type::Map(_)));
        // Named types can lead on without end, but no record has a value this deep.
        if self.depth + levels > MAX_DEPTH {
            return primitive(&Type::Any);
        }
        self.depth += levels;
        let json = self.spelt(ty, hint, namespace);
        self.depth -= levels;
        json
    }

    fn spelt(&mut self, ty: &'a Type, hint: &str, namespace: &str) -> Value {
        match ty {
            Type::Record(id) => self.record(*id, hint, namespace),
            Type::List(element) => {
                json!({"type": "array", "items": self.slot(element, false, hint, namespace)})
            }
            Type::Map(value) => {
                json!({"type": "map", "values": self.slot(value, false, hint, namespace)})
            }
            Type::Union(branches) => {
                branches.iter().map(|ty| self.ty(ty, hint, namespace)).collect()
            }
            Type::Scalar(Scalar::Enum(names)) if !self.enums.insert(&names.name) => {
                json!(names.name)
            }
            Type::Scalar(Scalar::Enum(names)) => {
                let mut json = named("enum", &names.name, namespace);
                json["symbols"] = json!(names.symbols);
                json
            }
            Type::Scalar(Scalar::Fixed(size)) => {
                json!({"type": "fixed", "name": self.type_name(hint), "size": size})
            }
            Type::Scalar(scalar) if let Scalar::Decimal { precision, scale } = scalar.widened() => {
                json!({"type": "bytes", "logicalType": "decimal", "precision": precision, "scale": scale})
            }
            Type::Scalar(Scalar::EmptyObject) => self.ty(&Type::Any, hint, namespace),
            Type::Scalar(Scalar::Null) => json!("string"),
            Type::Scalar(scalar) => primitive(&Type::Scalar(scalar.widened().clone())),
            Type::Any => primitive(ty),
        }
    }

    /// A capital keeps the name clear of the primitives.
    fn type_name(&mut self, hint: &str) -> String {
        let (first, rest) = hint.split_at(1);
        self.type_names.fresh(&identifier(&(first.to_ascii_uppercase() + rest)))
    }
}

fn primitive(ty: &Type) -> Value {
    match NAMES.iter().find(|row| row.0 == *ty) {
        Some((_, primitive, None)) => json!(primitive),
        Some((_, primitive, logical)) => json!({"type": primitive, "logicalType": logical}),
        None => json!("string"),
    }
}

fn named(kind: &str, name: &str, enclosing: &str) -> Value {
    let mut json = json!({"type": kind, "name": name});
    if !name.contains('.') && !enclosing.is_empty() {
        json["namespace"] = json!("");
    }
    json
}

fn is_valid(name: &str) -> bool {
    identifier(name) == name
}
