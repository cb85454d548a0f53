//! Types as SPL text.

use std::collections::HashSet;
use std::fmt::{self, Write};

use super::translate::translate;
use super::types::PRIMITIVES;
use super::written::KEY_NOTE;
use super::{Attribute, Tuple, Type};
use crate::{Length, Scalar, Schema, SchemaError, printable};

/// Writes `schema` as SPL definitions. The records' type comes last.
pub fn print(schema: &Schema) -> Result<String, SchemaError> {
    let root = schema.spl.clone().map_or_else(|| translate(schema), Ok)?;
    let mut definitions = Vec::new();
    define(&root, root.name.as_deref().unwrap_or("Record"), &mut HashSet::new(), &mut definitions);
    Ok(definitions.join("\n"))
}

fn define<'a>(tuple: &'a Tuple, name: &str, seen: &mut HashSet<&'a str>, out: &mut Vec<String>) {
    let mut text = format!("type {name} =\n");
    for (index, attribute) in tuple.attributes.iter().enumerate() {
        define_within(&attribute.ty, seen, out);
        let end = if index + 1 == tuple.attributes.len() { ';' } else { ',' };
        let lead = if attribute.remark.is_empty() { "" } else { " // " };
        _ = writeln!(text, "    {attribute}{end}{lead}{}", printable(&attribute.remark));
    }
    out.push(text);
}

fn define_within<'a>(ty: &'a Type, seen: &mut HashSet<&'a str>, out: &mut Vec<String>) {
    match ty {
        Type::Scalar(_) | Type::Ustring | Type::Enum(_) => {}
        Type::List { element: inner, .. }
        | Type::Map { value: inner, .. }
        | Type::Optional(inner) => {
            define_within(inner, seen, out);
        }
        Type::Tuple(tuple) => match &tuple.name {
            Some(name) if seen.insert(name) => define(tuple, name, seen, out),
            Some(_) => {}
            None => tuple.attributes.iter().for_each(|own| define_within(&own.ty, seen, out)),
        },
    }
}

impl fmt::Display for Type {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let bounded =
            |bound: &Option<usize>| bound.map_or(String::new(), |most| format!("[{most}]"));
        match self {
            Self::Scalar(Scalar::BoundedText(Length::Bytes(most))) => write!(f, "rstring[{most}]"),
            Self::Scalar(_) | Self::Ustring => f.write_str(
                PRIMITIVES.iter().find(|row| row.1 == *self).map_or("rstring", |row| row.0),
            ),
            Self::Enum(members) => write!(f, "enum{{{}}}", members.join(", ")),
            Self::List { element, is_set, bound } => {
                write!(f, "{}<{element}>{}", if *is_set { "set" } else { "list" }, bounded(bound))
            }
            Self::Map { key, value, bound } => write!(f, "map<{key}, {value}>{}", bounded(bound)),
            Self::Optional(inner) => write!(f, "optional<{inner}>"),
            Self::Tuple(tuple) if let Some(name) = &tuple.name => f.write_str(name),
            Self::Tuple(tuple) => {
                let attributes: Vec<_> =
                    tuple.attributes.iter().map(Attribute::to_string).collect();
                write!(f, "tuple<{}>", attributes.join(", "))
            }
        }
    }
}

impl fmt::Display for Attribute {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{} {}", self.ty, self.name)?;
        self.key.iter().try_for_each(|key| {
            // No key may end the comment that it is in.
            let json = serde_json::Value::from(key.as_str()).to_string().replace("*/", "*\\/");
            write!(f, "{KEY_NOTE}{json} */")
        })
    }
}
