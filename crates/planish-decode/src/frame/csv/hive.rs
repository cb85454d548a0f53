//! The cells of Hive's delimited text, which only their columns' types can tell apart.

use std::borrow::Cow;
use std::sync::Arc;

use planish_schema::hive::Delimiters;
use planish_schema::{Scalar, Schema, Type};

use crate::json::{Json, write};

/// A table's columns, in the order of its cells, and how they are spelt.
#[derive(Clone, Debug, PartialEq)]
pub struct HiveCells {
    /// The type of a row.
    pub schema: Arc<Schema>,
    /// The spelling.
    pub delimiters: Delimiters,
}

impl HiveCells {
    /// Appends the cell of the column at `index` as JSON.
    pub(super) fn write(&self, cell: &[u8], index: usize, out: &mut Vec<u8>) {
        self.write_value(cell, &self.schema[self.schema.root].fields[index].slot.ty, 1, out);
    }

    /// `level` is that of the separator between the value's parts.
    fn write_value(&self, text: &[u8], ty: &Type, level: usize, out: &mut Vec<u8>) {
        if self.delimiters.null.as_ref().is_some_and(|null| null.as_bytes() == text) {
            return out.extend_from_slice(b"null");
        }
        let key = |name: &[u8], out: &mut Vec<u8>| {
            write::string(name, out);
            out.push(b':');
        };
        let part = |text: Option<&[u8]>, ty: &Type, level: usize, out: &mut Vec<u8>| {
            match text {
                Some(text) => self.write_value(text, ty, level, out),
                None => out.extend_from_slice(b"null"),
            }
            out.push(b',');
        };
        let parts = || self.split(text, level).filter(|_| !text.is_empty());
        let closing = match ty {
            Type::List(element) => {
                out.push(b'[');
                parts().for_each(|text| part(Some(text), &element.ty, level + 1, out));
                b']'
            }
            Type::Map(value) => {
                out.push(b'{');
                for entry in parts() {
                    let name = self.split(entry, level + 1).next().unwrap_or_default();
                    key(&self.unescaped(name), out);
                    part(entry.get(name.len() + 1..), &value.ty, level + 2, out);
                }
                b'}'
            }
            Type::Record(id) => {
                out.push(b'{');
                for (field, text) in self.schema[*id].fields.iter().zip(self.split(text, level)) {
                    key(field.name.as_bytes(), out);
                    part(Some(text), &field.slot.ty, level + 1, out);
                }
                b'}'
            }
            Type::Scalar(Scalar::Text | Scalar::BoundedText(_)) => {
                return write::string(&self.unescaped(text), out);
            }
            _ if text.is_empty() => return out.extend_from_slice(b"null"),
            Type::Scalar(
                Scalar::Date | Scalar::Timestamp { .. } | Scalar::Bytes | Scalar::Geometry(_),
            ) => {
                return write::string(&self.unescaped(text), out);
            }
            _ if Json::is_number(text) || matches!(text, b"true" | b"false") => {
                return out.extend_from_slice(text);
            }
            _ => return write::string(&self.unescaped(text), out),
        };
        out.pop_if(|last| *last == b',');
        out.push(closing);
    }

    fn split<'a>(&self, text: &'a [u8], level: usize) -> impl Iterator<Item = &'a [u8]> {
        let (separator, escape) =
            (self.delimiters.separators.get(level).copied(), self.delimiters.escape);
        let mut is_escaped = false;
        text.split(move |&byte| {
            let is_plain = std::mem::take(&mut is_escaped);
            is_escaped = !is_plain && Some(byte) == escape;
            !is_plain && Some(byte) == separator
        })
    }

    fn unescaped<'a>(&self, text: &'a [u8]) -> Cow<'a, [u8]> {
        let Some(escape) = self.delimiters.escape.filter(|escape| text.contains(escape)) else {
            return text.into();
        };
        let mut bytes = text.iter().copied();
        std::iter::from_fn(|| {
            bytes
                .next()
                .map(|byte| if byte == escape { bytes.next().unwrap_or(byte) } else { byte })
        })
        .collect()
    }
}
