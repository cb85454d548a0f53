//! Avro's binary records to Arrow batches.
//!
//! [`resolve`] matches the writer's schema with the columns that a job reads, once. [`fill`] then
//! stores those and passes over the rest, and [`spell`] gives the values of the less usual types.

mod fill;
mod resolve;
mod spell;
mod wire;

use std::sync::Arc;

use arrow_array::RecordBatch;
use arrow_schema::{ArrowError, SchemaRef};
use planish_schema::Layout;
use planish_schema::avro::{Wire, Writer};

pub use resolve::Mismatch;
use wire::{Reader, Walk};

use crate::Cause;
use crate::builder::MAX_CELLS;

/// Decodes the records of one writer into one batch at a time.
pub struct AvroDecoder {
    root: fill::Node,
    writer: Arc<Writer>,
    schema: SchemaRef,
    is_lossless: bool,
    width: usize,
    rows: usize,
    /// Values in the batch so far.
    cells: usize,
}

/// A record that has given no row.
#[derive(Debug)]
pub struct BadDatum {
    /// Why not.
    pub cause: Cause,
    /// Where it ends. If that cannot be told, nothing after it can be read.
    pub end: Option<usize>,
}

impl AvroDecoder {
    /// Compiles a decoder of `writer`'s records into `layout`, which may be of another schema. As in
    /// Avro, fields are matched by name or alias, and defaults stand in for those that are missing.
    pub fn new(writer: &Arc<Writer>, layout: &Layout) -> Result<Self, Mismatch> {
        let (root, is_lossless) = resolve::root(writer, layout)?;
        let (schema, width) = (layout.arrow(), layout.root.width().max(1));
        Ok(Self { root, writer: writer.clone(), schema, is_lossless, width, rows: 0, cells: 0 })
    }

    /// Whether the layout has a place for all that the writer's records can hold.
    pub fn is_lossless(&self) -> bool {
        self.is_lossless
    }

    /// Adds a row for the record at `start`, and returns its end.
    #[inline]
    pub fn read(&mut self, bytes: &[u8], start: usize) -> Result<usize, Box<BadDatum>> {
        let mut walk = Walk::new(&self.writer);
        match walk.record(Reader { bytes, at: start }, &mut self.root, self.rows) {
            Ok(end) => {
                self.rows += 1;
                self.cells += self.width + walk.cells;
                Ok(end)
            }
            Err(flaw) => {
                self.root.undo(self.rows..self.rows + 1);
                let (mut reader, record) =
                    (Reader { bytes, at: start }, Wire::Record(self.writer.schema.root));
                let end = walk.skip(&mut reader, &record, 0).ok().map(|()| reader.at);
                Err(BadDatum { cause: flaw.cause(), end }.into())
            }
        }
    }

    /// Adds a row for `datum`, which must be one record and nothing else.
    pub fn push(&mut self, datum: &[u8]) -> Result<(), Cause> {
        if self.read(datum, 0).map_err(|bad| bad.cause)? < datum.len() {
            self.rows -= 1;
            self.root.undo(self.rows..self.rows + 1);
            return Err(Cause::whole("one record", "more bytes after it"));
        }
        Ok(())
    }

    /// Whether the rows so far should be taken before more are read.
    pub fn is_full(&self) -> bool {
        self.cells >= MAX_CELLS
    }

    /// Takes the rows so far.
    pub fn finish(&mut self) -> Result<RecordBatch, ArrowError> {
        self.cells = 0;
        self.root.finish_batch(&self.schema, std::mem::take(&mut self.rows))
    }
}
