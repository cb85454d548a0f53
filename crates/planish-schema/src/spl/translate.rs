//! The SPL type that is nearest to a schema of another language, with a remark where it differs.

use std::collections::HashMap;
use std::sync::Arc;

use super::types::PRIMITIVES;
use super::{Attribute, Tuple, Type};
use crate::distinct::{Distinct, identifier};
use crate::limits::MAX_DEPTH;
use crate::{Collection, Field, Length, RecordId, Scalar, Schema, SchemaError, Slot};

/// The words that SPL reserves, besides the primitive types.
const KEYWORDS: [&str; 46] = [
    "as",
    "attribute",
    "break",
    "complex32",
    "complex64",
    "composite",
    "config",
    "continue",
    "else",
    "enum",
    "expression",
    "false",
    "for",
    "function",
    "graph",
    "if",
    "in",
    "input",
    "list",
    "logic",
    "map",
    "mutable",
    "namespace",
    "null",
    "onProcess",
    "onPunct",
    "onTuple",
    "operator",
    "optional",
    "output",
    "param",
    "public",
    "return",
    "set",
    "state",
    "stateful",
    "static",
    "stream",
    "true",
    "tuple",
    "type",
    "use",
    "void",
    "while",
    "window",
    "xml",
];

pub(super) fn translate(schema: &Schema) -> Result<Arc<Tuple>, SchemaError> {
    let mut translator = Translator { schema, tuples: HashMap::new(), names: Distinct::default() };
    translator.tuple(schema.root, "Record", 0)?.ok_or_else(|| SchemaError::Invalid {
        place: "the records' type".to_owned(),
        cause: "it has no field, and SPL has no tuple without attributes".to_owned(),
    })
}

struct Translator<'a> {
    schema: &'a Schema,
    /// `None` for one that has no field, or is being translated.
    tuples: HashMap<RecordId, Option<Arc<Tuple>>>,
    names: Distinct,
}

impl Translator<'_> {
    fn tuple(
        &mut self,
        id: RecordId,
        hint: &str,
        depth: usize,
    ) -> Result<Option<Arc<Tuple>>, SchemaError> {
        let record = &self.schema[id];
        if self.tuples.contains_key(&id) || record.fields.is_empty() {
            return Ok(self.tuples.get(&id).cloned().flatten());
        }
        self.tuples.insert(id, None);
        let declared = record.name.as_deref().and_then(|name| name.rsplit('.').next());
        let mut name = identifier(declared.unwrap_or(hint).trim_start_matches('_'));
        name[..1].make_ascii_uppercase();
        let name = Some(self.names.fresh(&name));

        let valid = record.fields.iter().map(|field| &field.name).filter(|name| is_valid(name));
        let mut names = Distinct::new(valid.cloned().collect());
        let attributes = record.fields.iter().map(|field| self.attribute(field, &mut names, depth));
        let tuple = Arc::new(Tuple { name, attributes: attributes.collect::<Result<_, _>>()? });
        self.tuples.insert(id, Some(tuple.clone()));
        Ok(Some(tuple))
    }

    fn attribute(
        &mut self,
        field: &Field,
        names: &mut Distinct,
        depth: usize,
    ) -> Result<Attribute, SchemaError> {
        let mut remarks = Vec::new();
        let ty = self.slot(&field.slot, &field.name, depth + 1, &mut remarks)?;
        let stated = field.default.as_ref().filter(|default| default.json != "null");
        remarks.extend(stated.map(|default| format!("defaulted to {}", default.json)));
        let key = (!is_valid(&field.name)).then(|| field.name.clone());
        let name = match &key {
            None => field.name.clone(),
            Some(keyword) if identifier(keyword) == *keyword => {
                remarks.push("Streams needs prefixToIgnore : \"__\"".to_owned());
                names.fresh(&format!("__{keyword}"))
            }
            Some(key) => {
                remarks.push("Streams cannot read this key".to_owned());
                let plain = identifier(key);
                names.fresh(&if is_valid(&plain) { plain } else { plain + "_" })
            }
        };
        Ok(Attribute { name, ty, key, remark: remarks.join("; ") })
    }

    fn slot(
        &mut self,
        slot: &Slot,
        hint: &str,
        depth: usize,
        remarks: &mut Vec<String>,
    ) -> Result<Type, SchemaError> {
        if depth > MAX_DEPTH {
            return Err(SchemaError::TooDeep);
        }
        let ty = match &slot.ty {
            crate::Type::Scalar(own) => scalar(own, remarks),
            crate::Type::Record(id) if let Some(tuple) = self.tuple(*id, hint, depth)? => {
                Type::Tuple(tuple)
            }
            crate::Type::List(inner) => {
                let Collection { is_set, bound, .. } = inner.collection;
                let element = self.slot(inner, hint, depth + 1, remarks)?.into();
                Type::List { element, is_set, bound }
            }
            crate::Type::Map(inner) => {
                let Collection { key, bound, .. } = &inner.collection;
                let key = scalar(key.as_ref().unwrap_or(&Scalar::Text), remarks).into();
                let value = self.slot(inner, hint, depth + 1, remarks)?.into();
                Type::Map { key, value, bound: *bound }
            }
            crate::Type::Any => remarked(Type::RSTRING, "any JSON, as text", remarks),
            other => remarked(Type::RSTRING, format!("{other}, as text"), remarks),
        };
        Ok(if slot.nullable { Type::Optional(ty.into()) } else { ty })
    }
}

fn scalar(scalar: &Scalar, remarks: &mut Vec<String>) -> Type {
    let own = Type::Scalar(scalar.clone());
    let (nearest, how) = match scalar {
        _ if PRIMITIVES.iter().any(|row| row.1 == own) => return own,
        Scalar::BoundedText(Length::Bytes(_)) => return own,
        Scalar::Enum(names)
            if !names.symbols.is_empty() && names.symbols.iter().all(|symbol| is_valid(symbol)) =>
        {
            return Type::Enum(names.symbols.as_slice().into());
        }
        Scalar::Decimal { precision: ..=7, .. } => ("decimal32", "with no fixed scale"),
        Scalar::Decimal { precision: ..=16, .. } => ("decimal64", "with no fixed scale"),
        Scalar::Decimal { .. } | Scalar::BigDecimal => ("decimal128", "up to 34 digits"),
        Scalar::Timestamp { .. } => ("timestamp", "in seconds"),
        Scalar::Fixed(_) => ("blob", "of any length"),
        _ => ("rstring", "as text"),
    };
    let nearest = Type::primitive(nearest).expect("it is in the table").clone();
    remarked(nearest, format!("{scalar}, {how}"), remarks)
}

fn remarked(ty: Type, remark: impl Into<String>, remarks: &mut Vec<String>) -> Type {
    remarks.push(remark.into());
    ty
}

fn is_valid(name: &str) -> bool {
    identifier(name) == name && !KEYWORDS.contains(&name) && Type::primitive(name).is_none()
}
