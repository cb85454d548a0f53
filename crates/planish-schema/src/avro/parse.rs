//! From the text of an Avro schema to a [`Schema`].
//!
//! Like NiFi, this takes any string as a name, and a default that fits any branch of a union.

use std::collections::{HashMap, HashSet};
use std::sync::Arc;

use serde::Deserialize;
use serde_json::{Map, Value};

use super::{Encoding, Wire, WireRecord, Writer, default, logical};
use crate::limits::MAX_DEPTH;
use crate::{
    Enum, Fallback, Field, Record, RecordId, Scalar, Schema, SchemaError, Type, did_you_mean,
};

type Object = Map<String, Value>;

/// Reads an Avro schema. `type_name` picks the record type that describes the data; without it,
/// that is the outermost one, or the last of a list.
pub fn parse(text: &str, type_name: Option<&str>) -> Result<Schema, SchemaError> {
    let json = read_json(text)?;
    let mut parser = Parser::default();
    let mut outermost = Type::Any;
    for definition in json.as_array().map_or(std::slice::from_ref(&json), Vec::as_slice) {
        match parser.wire(definition, "")?.slot().ty {
            Type::Scalar(Scalar::Null) => {}
            Type::List(element) => outermost = element.ty,
            ty => outermost = ty,
        }
    }
    let root = match type_name {
        Some(name) => parser.lookup(name, "")?.slot().ty,
        None => outermost,
    };
    let Type::Record(root) = root else {
        return Err(parser.invalid(format!("the data must be described by a record, not {root}")));
    };
    Ok(parser.finish(root))
}

impl Writer {
    /// Reads the schema of some binary data, which must be a record.
    pub fn parse(text: &str) -> Result<Self, SchemaError> {
        let mut parser = Parser::default();
        let Wire::Record(root) = parser.wire(&read_json(text)?, "")? else {
            return Err(parser.invalid("the data must be described by a record"));
        };
        Ok(Self { schema: parser.finish(root).into(), records: parser.wires })
    }
}

fn read_json(text: &str) -> Result<Value, SchemaError> {
    // A record inside a record costs four levels of JSON, so serde_json's own limit of 128 is too
    // low; this one keeps its recursion within the stack.
    const MAX_JSON_DEPTH: usize = 4 * MAX_DEPTH + 8;
    let (mut depth, mut quoted, mut escaped) = (0_usize, false, false);
    for byte in text.bytes() {
        match byte {
            _ if escaped => escaped = false,
            b'\\' => escaped = true,
            b'"' => quoted = !quoted,
            b'{' | b'[' if !quoted => depth += 1,
            b'}' | b']' if !quoted => depth = depth.saturating_sub(1),
            _ => {}
        }
        if depth > MAX_JSON_DEPTH {
            return Err(SchemaError::TooDeep);
        }
    }
    let mut reader = serde_json::Deserializer::from_str(text);
    reader.disable_recursion_limit();
    Value::deserialize(&mut reader).and_then(|json| reader.end().map(|()| json)).map_err(|error| {
        SchemaError::Invalid { place: "not valid JSON".to_owned(), cause: error.to_string() }
    })
}

#[derive(Default)]
struct Parser {
    records: Vec<Record>,
    wires: Vec<WireRecord>,
    /// Named types, by full name.
    named: HashMap<String, Wire>,
    /// The names of the fields being read, for messages.
    trail: Vec<String>,
}

impl Parser {
    fn invalid(&self, cause: impl Into<String>) -> SchemaError {
        let place = match self.trail.as_slice() {
            [] => "at the top level".to_owned(),
            trail => format!("field `{}`", trail.join(".")),
        };
        SchemaError::Invalid { place, cause: cause.into() }
    }

    fn wire(&mut self, json: &Value, namespace: &str) -> Result<Wire, SchemaError> {
        match json {
            Value::String(name) => self.lookup(name, namespace),
            Value::Object(object) => self.definition(object, namespace),
            Value::Array(branches) if branches.is_empty() => {
                Err(self.invalid("a union needs at least one branch"))
            }
            Value::Array(branches) if branches.iter().any(Value::is_array) => {
                Err(self.invalid("a union cannot hold another union"))
            }
            Value::Array(branches) => {
                let branches = branches.iter().map(|branch| self.wire(branch, namespace));
                branches.collect::<Result<_, _>>().map(Wire::Union)
            }
            other => Err(self.invalid(format!("expected a type, found {other}"))),
        }
    }

    fn lookup(&self, name: &str, namespace: &str) -> Result<Wire, SchemaError> {
        if let Some(ty) = logical::primitive(name, None) {
            return Ok(Wire::of(ty));
        }
        let exact = self.named.get(&full_name(name, namespace)).or_else(|| self.named.get(name));
        if let Some(ty) = exact {
            return Ok(ty.clone());
        }
        let mut alike = self.named.iter().filter(|(full, _)| short_name(full) == name);
        match (alike.next(), alike.next()) {
            (Some((_, ty)), None) => Ok(ty.clone()),
            (Some(_), Some(_)) => {
                Err(self.invalid(format!("several types are named `{name}`; give the full name")))
            }
            (None, _) => {
                let mut known: Vec<_> = self.named.keys().map(|full| short_name(full)).collect();
                known.sort_unstable();
                known.extend(logical::NAMES.iter().map(|row| row.1));
                Err(self.invalid(format!("unknown type `{name}`{}", did_you_mean(name, known))))
            }
        }
    }

    fn definition(&mut self, object: &Object, namespace: &str) -> Result<Wire, SchemaError> {
        let logical_type = object.get("logicalType").and_then(Value::as_str);
        let kind = match self.attribute(object, "type")? {
            Value::String(kind) => kind.as_str(),
            nested => return self.wire(nested, namespace),
        };
        Ok(match kind {
            "record" | "error" => self.record(object, namespace)?,
            "array" => Wire::Array(self.wire(self.attribute(object, "items")?, namespace)?.into()),
            "map" => Wire::Map(self.wire(self.attribute(object, "values")?, namespace)?.into()),
            "enum" => {
                let name = self.name(object, namespace)?;
                let symbols = self.strings(self.attribute(object, "symbols")?, "symbols")?;
                let names = Arc::new(Enum { name: name.clone(), symbols });
                self.define(name, Wire::Leaf(Encoding::Varint, Scalar::Enum(names)))?
            }
            "fixed" => {
                let size = self.count(object, "size")? as usize;
                let scalar = match logical_type {
                    Some("decimal") => self.decimal(object)?,
                    Some("uuid") if size == 16 => Scalar::Uuid,
                    _ => Scalar::Fixed(size),
                };
                self.define(
                    self.name(object, namespace)?,
                    Wire::Leaf(Encoding::Fixed(size), scalar),
                )?
            }
            "bytes" if logical_type == Some("decimal") => {
                Wire::Leaf(Encoding::Sized, self.decimal(object)?)
            }
            _ => match logical::primitive(kind, logical_type) {
                Some(ty) => Wire::of(ty),
                None => self.lookup(kind, namespace)?,
            },
        })
    }

    fn record(&mut self, object: &Object, namespace: &str) -> Result<Wire, SchemaError> {
        let name = self.name(object, namespace)?;
        let id = RecordId(self.records.len());
        self.records.push(Record { name: Some(name.clone()), fields: Vec::new() });
        self.wires.push(WireRecord::default());
        self.define(name.clone(), Wire::Record(id))?;

        let namespace = name.rsplit_once('.').map_or("", |(namespace, _)| namespace);
        let Value::Array(fields) = self.attribute(object, "fields")? else {
            return Err(self.invalid("`fields` must be an array"));
        };
        let mut names = HashSet::new();
        for field in fields {
            let (field, wire) = self.field(field, namespace)?;
            if !names.insert(field.name.clone()) {
                return Err(self.invalid(format!("`{name}` has two fields named `{}`", field.name)));
            }
            self.records[id.0].fields.push(field);
            self.wires[id.0].fields.push(wire);
        }
        self.wires[id.0].is_empty =
            self.wires[id.0].fields.iter().all(|wire| wire.is_empty(&self.wires));
        Ok(Wire::Record(id))
    }

    fn field(&mut self, json: &Value, namespace: &str) -> Result<(Field, Wire), SchemaError> {
        let Value::Object(object) = json else {
            return Err(self.invalid(format!("expected a field, found {json}")));
        };
        let declared = self.string(object, "name")?;
        let name = object.get("key").and_then(Value::as_str).unwrap_or(declared);
        self.trail.push(name.to_owned());
        let wire = self.wire(self.attribute(object, "type")?, namespace)?;
        let mut field = Field::new(name, wire.slot());
        if let Some(aliases) = object.get("aliases") {
            field.aliases = self.strings(aliases, "aliases")?;
            field.aliases.retain(|alias| alias != name);
        }
        field.default =
            object.get("default").map(|avro| Fallback { json: String::new(), avro: avro.clone() });
        self.trail.pop();
        Ok((field, wire))
    }

    /// Respells the defaults, which needs every record to be complete.
    fn finish(&self, root: RecordId) -> Schema {
        let mut records = self.records.clone();
        for field in records.iter_mut().flat_map(|record| &mut record.fields) {
            if let Some(fallback) = &mut field.default {
                fallback.json = default::to_input(&fallback.avro, &field.slot.ty, &self.records);
            }
        }
        Schema::new(records, root)
    }

    fn decimal(&self, object: &Object) -> Result<Scalar, SchemaError> {
        let precision = self.count(object, "precision")?;
        let scale = if object.contains_key("scale") { self.count(object, "scale")? } else { 0 };
        if precision == 0 || scale > precision {
            return Err(
                self.invalid("a decimal's precision must be at least 1 and at least its scale")
            );
        }
        Ok(Scalar::Decimal { precision, scale })
    }

    fn name(&self, object: &Object, enclosing: &str) -> Result<String, SchemaError> {
        let namespace = object.get("namespace").and_then(Value::as_str).unwrap_or(enclosing);
        Ok(full_name(self.string(object, "name")?, namespace))
    }

    fn define(&mut self, name: String, wire: Wire) -> Result<Wire, SchemaError> {
        if self.named.contains_key(&name) {
            return Err(self.invalid(format!("the type `{name}` is defined twice")));
        }
        self.named.insert(name, wire.clone());
        Ok(wire)
    }

    fn attribute<'a>(&self, object: &'a Object, key: &str) -> Result<&'a Value, SchemaError> {
        object.get(key).ok_or_else(|| self.invalid(format!("`{key}` is missing")))
    }

    fn string<'a>(&self, object: &'a Object, key: &str) -> Result<&'a str, SchemaError> {
        let value = self.attribute(object, key)?;
        value.as_str().ok_or_else(|| self.invalid(format!("`{key}` must be a string")))
    }

    fn count(&self, object: &Object, key: &str) -> Result<u32, SchemaError> {
        let count = self.attribute(object, key)?.as_u64().and_then(|n| u32::try_from(n).ok());
        count.ok_or_else(|| self.invalid(format!("`{key}` must be a whole number")))
    }

    fn strings(&self, json: &Value, key: &str) -> Result<Vec<String>, SchemaError> {
        Vec::deserialize(json)
            .map_err(|_| self.invalid(format!("`{key}` must be an array of strings")))
    }
}

fn full_name(name: &str, namespace: &str) -> String {
    if name.contains('.') || namespace.is_empty() {
        name.to_owned()
    } else {
        format!("{namespace}.{name}")
    }
}

fn short_name(full: &str) -> &str {
    full.rsplit_once('.').map_or(full, |(_, short)| short)
}
