//! Delta Lake has no type for geometry. Such a column is WKB, with the engine's mark in its metadata.

use std::collections::HashMap;

use arrow_schema::{DataType, Field, FieldRef, Fields};
use planish_io::drift::SOURCE;
use planish_schema::Reference;

/// For each field that fills a binary column: its reference system, if it has geometries.
pub(super) struct Geometries(HashMap<String, Option<Reference>>);

fn source(column: &Field) -> &String {
    column.metadata().get(SOURCE).unwrap_or(column.name())
}

fn binary(fields: &Fields) -> impl Iterator<Item = &FieldRef> {
    fields.iter().filter(|field| *field.data_type() == DataType::Binary)
}

impl Geometries {
    /// Those of a table with these columns.
    pub fn of(columns: &Fields) -> Self {
        Self(binary(columns).map(|own| (source(own).clone(), Reference::of(own))).collect())
    }

    /// Takes note of rows with `fields`, unless a column of geometry would then mislabel them.
    pub fn expect(&mut self, fields: &Fields) -> Result<(), String> {
        for field in binary(fields) {
            let ours = Reference::of(field);
            let Some(theirs) = self.0.entry(field.name().clone()).or_insert(ours.clone()) else {
                continue;
            };
            let found = match ours {
                Some(ours) if ours == *theirs || ours == Reference::Unknown => continue,
                Some(_) if *theirs == Reference::Unknown => continue,
                Some(ours) => format!("the SRID {}", ours.id()),
                None => "plain bytes".to_owned(),
            };
            let (name, srid) = (field.name(), theirs.id());
            return Err(format!(
                "`{name}` has geometries with the SRID {srid}, and the rows have {found}"
            ));
        }
        Ok(())
    }

    /// `columns`, with the mark on each that has geometries.
    pub fn marked(&self, columns: &Fields) -> Fields {
        let mark = |column: &FieldRef| match self.0.get(source(column)) {
            Some(Some(reference)) if *column.data_type() == DataType::Binary => {
                let mut marked = reference.field(column.name(), true);
                marked.metadata_mut().extend(column.metadata().clone());
                marked.into()
            }
            _ => column.clone(),
        };
        columns.iter().map(mark).collect()
    }
}
