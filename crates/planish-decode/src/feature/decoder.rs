//! Features to Arrow batches under a schema.

use std::sync::Arc;

use arrow_array::{RecordBatch, RecordBatchOptions};
use arrow_schema::{ArrowError, SchemaRef};
use planish_geo::{Dialect, Geometry};
use planish_schema::{Column, ColumnKind, Layout, Scalar};

use super::{Heading, Splitter};
use crate::builder::{Builder, VALID, Values, cell};
use crate::json::Json;
use crate::{Cause, Decoder, DefaultError, Records, Rules, frame};

/// Decodes features into one batch at a time. The layout's top-level column of geometry, if it has
/// one, gets the geometry; without one that is skipped unread.
pub struct FeatureDecoder {
    splitter: Splitter,
    attributes: Decoder,
    /// That column, and its place among the others.
    geometry: Option<(usize, Builder<(), ()>)>,
    schema: SchemaRef,
    rows: usize,
}

impl FeatureDecoder {
    /// Compiles a decoder. An inferred schema has the types that the documents declare, so it is
    /// read under their rules, whatever `rules` says.
    pub fn new(layout: &Layout, rules: Rules, dialect: Dialect) -> Result<Self, DefaultError> {
        let rules = if layout.schema.is_inferred { Rules::ESRI } else { rules };
        let mut attributes = layout.clone();
        let columns = &mut attributes.root.columns;
        let is_geometry =
            |column: &Column| matches!(column.kind, ColumnKind::Scalar(Scalar::Geometry(_)));
        let geometry = columns.iter().position(|(_, column)| is_geometry(column)).map(|place| {
            let field = columns.remove(place).1.field;
            (place, Builder::new(field.clone(), Values::scalar(field.data_type()), ()))
        });
        let is_read = |name: &&str| columns.iter().any(|(_, column)| column.field.name() == name);
        Ok(Self {
            splitter: Splitter::new(dialect, layout.schema.feature_id.as_deref().filter(is_read)),
            attributes: Decoder::new(&attributes, rules)?,
            geometry,
            schema: layout.arrow(),
            rows: 0,
        })
    }

    /// Adds a row for `message`, which must be one feature and nothing else.
    pub fn push(&mut self, message: &[u8]) -> Result<(), Cause> {
        frame::read_message(message, self).map(|()| self.keep())
    }

    /// Takes the rows so far.
    pub fn finish(&mut self) -> Result<RecordBatch, ArrowError> {
        let rows = std::mem::take(&mut self.rows);
        let mut columns = self.attributes.finish()?.columns().to_vec();
        if let Some((place, column)) = &mut self.geometry {
            columns.insert(*place, column.finish(rows)?);
        }
        let options = RecordBatchOptions::new().with_row_count(Some(rows));
        RecordBatch::try_new_with_options(Arc::clone(&self.schema), columns, &options)
    }

    /// `None` if the column may not be null, and there is no `geometry`.
    fn store(&mut self, geometry: Option<Geometry>) -> Option<()> {
        let Some((_, column)) = &mut self.geometry else { return Some(()) };
        let (Some(geometry), Values::Bytes(values)) = (geometry, &mut column.values) else {
            return column.field.is_nullable().then_some(());
        };
        *cell(&mut column.marks, self.rows) = VALID;
        let start = values.data.len();
        geometry.write_bytes(&mut values.data);
        *cell(&mut values.lengths, self.rows) = (values.data.len() - start) as u32;
        Some(())
    }

    fn undo(&mut self, rows: std::ops::Range<usize>) {
        self.geometry.iter_mut().for_each(|(_, column)| column.undo(rows.clone()));
    }
}

impl Records for FeatureDecoder {
    fn attempt(&mut self, bytes: &[u8], start: usize) -> Option<usize> {
        let (end, geometry) =
            self.splitter.attempt(bytes, start, &mut self.attributes, self.geometry.is_some())?;
        self.store(geometry).map(|()| end)
    }

    fn read(&mut self, feature: Json) -> Result<(), (usize, Cause)> {
        let geometry =
            self.splitter.read(feature, &mut self.attributes, self.geometry.is_some())?;
        let field = "geometry".to_owned();
        self.store(geometry).ok_or((0, Cause { field, ..Cause::whole("a geometry", "none") }))
    }

    fn set_heading(&mut self, heading: Heading) {
        self.splitter.heading = heading;
    }

    fn keep(&mut self) {
        self.attributes.keep();
        self.rows += 1;
    }

    fn abandon(&mut self) {
        self.attributes.abandon();
        self.undo(self.rows..self.rows + 1);
    }

    fn clear(&mut self) {
        self.attributes.clear();
        let rows = std::mem::take(&mut self.rows);
        self.undo(0..rows);
    }

    fn is_full(&self) -> bool {
        self.attributes.is_full()
    }
}
