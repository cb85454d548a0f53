//! Thrift types for a schema that came from elsewhere.
//!
//! Where Thrift lacks a type, another holds all of its values, and a note says how.

use std::collections::HashMap;
use std::sync::Arc;

use serde_json::Value;

use super::declared::{Literal, invalid};
use super::defaults::scalar;
use super::names::capitalised;
use super::{Constant, Enumeration, Member, Need, Struct, Types, Wire};
use crate::distinct::Distinct;
use crate::{Enum, Field, RecordId, Scalar, Schema, SchemaError, Slot, Type};

/// Comments on members, by struct and field id.
pub(super) type Notes = HashMap<(RecordId, i16), String>;

pub(super) fn translate(schema: &Schema) -> Result<(Types, Notes), SchemaError> {
    let mut translator = Translator {
        schema,
        planned: Vec::new(),
        records: HashMap::new(),
        enums: HashMap::new(),
        type_names: Distinct::default(),
    };
    let root = translator.record(schema.root, "Record");
    let (mut structs, mut notes) = (Vec::new(), Notes::new());
    while let Some(Plan { name, is_union, fields }) = translator.planned.get(structs.len()).cloned()
    {
        if fields.len() > i16::MAX as usize {
            let cause = "it has more fields than the 32,767 that Thrift can number";
            return Err(invalid(&format!("record `{name}`"), cause));
        }
        let mut members = Vec::new();
        for (field, id) in fields.iter().zip(1..=i16::MAX) {
            let mut remarks = Vec::new();
            members.push(translator.member(field, id, &mut remarks));
            if !remarks.is_empty() {
                notes.insert((RecordId(structs.len()), id), remarks.join("; "));
            }
        }
        structs.push(Struct { name, is_union, members });
    }
    Ok((Types { structs, root }, notes))
}

/// A struct whose fields are yet to be translated.
#[derive(Clone)]
struct Plan {
    name: String,
    is_union: bool,
    fields: Vec<Field>,
}

struct Translator<'a> {
    schema: &'a Schema,
    /// By the [`RecordId`] that each will have.
    planned: Vec<Plan>,
    /// From the schema's numbers to those of the structs.
    records: HashMap<RecordId, RecordId>,
    enums: HashMap<String, Arc<Enumeration>>,
    type_names: Distinct,
}

impl Translator<'_> {
    /// `hint` names the types that have no name of their own.
    fn record(&mut self, id: RecordId, hint: &str) -> RecordId {
        if let Some(&known) = self.records.get(&id) {
            return known;
        }
        let record = &self.schema[id];
        let name = record.name.as_deref().map_or(hint, without_namespace);
        let planned = self.plan(name, false, record.fields.clone());
        self.records.insert(id, planned);
        planned
    }

    fn plan(&mut self, name: &str, is_union: bool, fields: Vec<Field>) -> RecordId {
        self.planned.push(Plan { name: self.type_names.fresh(name), is_union, fields });
        RecordId(self.planned.len() - 1)
    }

    fn member(&mut self, field: &Field, id: i16, remarks: &mut Vec<String>) -> Member {
        let hint: String =
            field.name.split(|c: char| !c.is_ascii_alphanumeric()).map(capitalised).collect();
        let hint = if hint.starts_with(char::is_alphabetic) { hint } else { format!("Type{hint}") };
        let ty = self.wire(&field.slot.ty, &hint, remarks);
        let stated = field.default.as_ref().filter(|default| !default.avro.is_null());
        let default = stated.and_then(|it| constant(&serde_json::from_str(&it.json).ok()?, &ty));
        if let (Some(stated), None) = (stated, &default) {
            remarks.push(format!("defaults to {}", stated.json));
        }
        let need = match (field.slot.nullable, &default) {
            (true, _) => Need::Optional,
            // A `required` field may not be left out, even if it has a default.
            (false, Some(_)) => Need::Unstated,
            (false, None) => Need::Required,
        };
        Member { id, name: field.name.clone(), ty, need, default }
    }

    fn wire(&mut self, ty: &Type, hint: &str, remarks: &mut Vec<String>) -> Wire {
        match ty {
            Type::Record(id) => Wire::Struct(self.record(*id, hint)),
            Type::List(element) => Wire::List(self.element(element, hint, remarks).into()),
            Type::Map(value) => {
                Wire::Map(Wire::Text.into(), self.element(value, hint, remarks).into())
            }
            Type::Union(branches) => {
                let mut names = Distinct::default();
                let fields = branches.iter().map(|branch| {
                    let name = names.fresh(&format!("as_{}", self.branch_name(branch)));
                    Field::new(name, Slot::nullable(branch.clone()))
                });
                Wire::Struct(self.plan(hint, true, fields.collect()))
            }
            Type::Any => {
                remarks.push("any JSON, as text".to_owned());
                Wire::Text
            }
            Type::Scalar(scalar) => {
                let (wire, how) = self.scalar(scalar);
                remarks.extend(how.map(|how| format!("{scalar}, {how}")));
                wire
            }
        }
    }

    /// Thrift's containers hold no nulls, so an element that may be one is put in a struct.
    fn element(&mut self, slot: &Slot, hint: &str, remarks: &mut Vec<String>) -> Wire {
        if !slot.nullable {
            return self.wire(&slot.ty, hint, remarks);
        }
        // Inference calls every element nullable, whatever it saw.
        if self.schema.is_inferred {
            let remark = "null elements have no place".to_owned();
            remarks.extend((!remarks.contains(&remark)).then_some(remark));
            return self.wire(&slot.ty, hint, remarks);
        }
        remarks.push("a null element is one with no `value`".to_owned());
        let fields = vec![Field::new("value", slot.clone())];
        Wire::Struct(self.plan(&format!("{hint}Element"), false, fields))
    }

    /// The type that holds `scalar`, and how it does if that is not plain.
    fn scalar(&mut self, scalar: &Scalar) -> (Wire, Option<&'static str>) {
        match scalar {
            Scalar::Boolean => (Wire::Bool, None),
            Scalar::Int8 => (Wire::I8, None),
            Scalar::Int16 => (Wire::I16, None),
            Scalar::Int32 => (Wire::I32, None),
            Scalar::Int64 => (Wire::I64, None),
            Scalar::Float64 => (Wire::Double, None),
            Scalar::Text => (Wire::Text, None),
            Scalar::Bytes | Scalar::Geometry(_) => (Wire::Binary, None),
            Scalar::Enum(names) => (Wire::Enum(self.enumeration(names)), None),
            Scalar::UInt8 => (Wire::I16, Some("widened")),
            Scalar::UInt16 => (Wire::I32, Some("widened")),
            Scalar::UInt32 => (Wire::I64, Some("widened")),
            Scalar::BoundedText(_) => (Wire::Text, Some("never longer")),
            Scalar::Float32 => (Wire::Double, Some("widened")),
            Scalar::Null => (Wire::Text, Some("never set")),
            Scalar::Fixed(_) => (Wire::Binary, Some("always of that length")),
            // Compilers before 0.19 have no `uuid`.
            Scalar::Uuid
            | Scalar::EmptyObject
            | Scalar::Decimal { .. }
            | Scalar::BigDecimal
            | Scalar::FloatingDecimal { .. }
            | Scalar::UInt64 => (Wire::Text, Some("as text")),
            Scalar::Date => (Wire::I32, Some("in days from 1970-01-01")),
            Scalar::Time(_) => (Wire::I64, Some("counted from midnight")),
            Scalar::Timestamp { .. } => (Wire::I64, Some("counted from 1970-01-01")),
        }
    }

    fn enumeration(&mut self, names: &Enum) -> Arc<Enumeration> {
        let translated = self.enums.entry(names.name.clone()).or_insert_with(|| {
            let name = self.type_names.fresh(without_namespace(&names.name));
            Arc::new(Enumeration { name, values: (0..).zip(names.symbols.clone()).collect() })
        });
        translated.clone()
    }

    fn branch_name(&self, branch: &Type) -> String {
        let declared = match branch {
            Type::Record(id) => self.schema[*id].name.as_deref(),
            Type::Scalar(Scalar::Enum(names)) => Some(names.name.as_str()),
            _ => None,
        };
        let first_word = || branch.to_string().split([' ', '(']).take(1).collect();
        declared.map_or_else(first_word, |name| without_namespace(name).to_owned())
    }
}

fn without_namespace(name: &str) -> &str {
    name.rsplit_once('.').map_or(name, |(_, last)| last)
}

/// A default, where its JSON is plainly a value of `ty`.
fn constant(json: &Value, ty: &Wire) -> Option<Constant> {
    let literal = match (json, ty) {
        (Value::Array(items), Wire::List(element)) => {
            let items = items.iter().map(|item| constant(item, element));
            return items.collect::<Option<_>>().map(Constant::List);
        }
        (Value::Object(entries), Wire::Map(_, values)) => {
            let entries = entries.iter().map(|(key, value)| {
                Some((Constant::Bytes(key.clone().into_bytes()), constant(value, values)?))
            });
            return entries.collect::<Option<_>>().map(Constant::Map);
        }
        (Value::String(symbol), Wire::Enum(names)) => {
            Literal::Integer(names.values.iter().find(|(_, name)| name == symbol)?.0.into())
        }
        (Value::String(text), Wire::Text) => Literal::Text(text.clone()),
        (Value::Bool(flag), _) => Literal::Integer((*flag).into()),
        (Value::Number(number), Wire::Double) => Literal::Double(number.as_f64()?),
        (Value::Number(number), _) => Literal::Integer(number.as_i64()?),
        _ => return None,
    };
    scalar(&literal, ty)
}
