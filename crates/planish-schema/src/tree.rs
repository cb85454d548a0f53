//! A schema as a tree for people to read.

use std::collections::HashSet;
use std::fmt;

use crate::limits::MAX_DEPTH;
use crate::{RecordId, Schema, Type, printable};

impl fmt::Display for Schema {
    /// One line for each field. A record type shows its fields where it first appears.
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        writeln!(f, "{}", printable(self[self.root].name.as_deref().unwrap_or("record")))?;
        self.write_fields(f, self.root, ("", 1), &mut HashSet::from([self.root]))
    }
}

impl Schema {
    fn write_fields(
        &self,
        f: &mut fmt::Formatter<'_>,
        record: RecordId,
        (indent, depth): (&str, usize),
        shown: &mut HashSet<RecordId>,
    ) -> fmt::Result {
        let fields = &self[record].fields;
        for (index, field) in fields.iter().enumerate() {
            let (branch, stem) =
                if index + 1 == fields.len() { ("└─ ", "   ") } else { ("├─ ", "│  ") };
            let mut records = Vec::new();
            collect_records(&field.slot.ty, &mut records);
            let (new, repeated): (Vec<_>, Vec<_>) =
                records.into_iter().partition(|&id| shown.insert(id));

            let mut line = format!("{}: {}", field.name, field.slot.ty);
            for name in repeated.iter().filter_map(|&id| self[id].name.as_ref()) {
                line += &format!(" ({name}, as above)");
            }
            if !field.slot.nullable {
                line += ", not null";
            }
            if let Some(default) = field.default.as_ref().filter(|default| default.json != "null") {
                line += &format!(", default {}", default.json);
            }
            if !field.aliases.is_empty() {
                line += &format!(", also read from {}", field.aliases.join(", "));
            }
            writeln!(f, "{indent}{branch}{}", printable(&line))?;
            let inner = format!("{indent}{stem}");
            for id in new {
                if depth < MAX_DEPTH {
                    self.write_fields(f, id, (&inner, depth + 1), shown)?;
                } else {
                    writeln!(f, "{inner}└─ (past the limit of {MAX_DEPTH} levels)")?;
                }
            }
        }
        Ok(())
    }
}

fn collect_records(ty: &Type, records: &mut Vec<RecordId>) {
    match ty {
        Type::Scalar(_) | Type::Any => {}
        Type::Record(id) => records.push(*id),
        Type::List(inner) | Type::Map(inner) => collect_records(&inner.ty, records),
        Type::Union(branches) => branches.iter().for_each(|ty| collect_records(ty, records)),
    }
}
