//! The files of a table whose log says what they hold.

use arrow_array::{ArrayRef, StructArray, UInt32Array};
use arrow_schema::{ArrowError, Field, Fields};
use planish_schema::Reference;

use super::{Input, Place};
use crate::store::Object;
use crate::{Error, Target};

/// What a table knows of one of its Parquet files.
#[derive(Debug)]
pub struct TablePart {
    /// The table's columns. The file may lack some.
    pub fields: Fields,
    /// Those that hold geometries as WKB.
    pub geometries: Vec<(String, Reference)>,
    /// Those that partition it, each with its one value.
    pub constants: Vec<(String, ArrayRef)>,
}

impl Input {
    /// Files whose sizes are known, so that no store is asked about them.
    pub fn stored_at(files: &[(Target, u64)]) -> Result<Vec<Self>, Error> {
        let store = |file: &Target| match file {
            Target::Remote(location) => Some(location.url().authority().to_owned()),
            _ => None,
        };
        let mut inputs = Vec::new();
        for files in files.chunk_by(|a, b| store(&a.0) == store(&b.0)) {
            let remote = files.iter().filter_map(|(file, size)| match file {
                Target::Remote(location) => Some((location, *size)),
                _ => None,
            });
            let mut objects = Object::known(&remote.collect::<Vec<_>>())?.into_iter();
            inputs.extend(files.iter().map(|(file, size)| Self {
                name: file.name(),
                place:
                    objects.next().map_or_else(|| Place::Path(file.name().into()), Place::Remote),
                size: Some(*size),
                part: None,
            }));
        }
        Ok(inputs)
    }

    /// The same file, as a part of a table.
    #[must_use]
    pub fn in_table(self, part: TablePart) -> Self {
        Self { part: Some(part.into()), ..self }
    }

    /// Whether it is such a part, and so Parquet whatever its name.
    pub fn is_part_of_table(&self) -> bool {
        self.part.is_some()
    }
}

impl TablePart {
    /// `rows` with the constants too, which win over columns of the same names.
    pub(super) fn completed(&self, rows: StructArray) -> Result<StructArray, ArrowError> {
        let count = arrow_array::Array::len(&rows);
        let first = UInt32Array::from_value(0, count);
        let (mut fields, mut columns) = (Vec::new(), Vec::new());
        for (name, value) in &self.constants {
            fields.push(Field::new(name, value.data_type().clone(), true).into());
            columns.push(arrow_select::take::take(value, &first, None)?);
        }
        for (field, column) in rows.fields().iter().zip(rows.columns()) {
            if self.constants.iter().all(|(name, _)| name != field.name()) {
                fields.push(field.clone());
                columns.push(column.clone());
            }
        }
        StructArray::try_new_with_length(fields.into(), columns, None, count)
    }
}
