//! Parquet, with each batch encoded into pages on the thread that decoded it.
//!
//! The `parquet` crate's writer keeps one encoder for each column, which must be fed in order, so
//! it cannot use the cores or the cache that way. Only that encoder is ours: the schema, the page
//! headers and the footer are the crate's. Pages are version 1, plain or dictionary encoded, which
//! every reader from Hive on takes. The file is the same for any number of threads.

mod bounds;
mod chunk;
mod compress;
mod dictionary;
mod hybrid;
mod indexes;
mod levels;
mod page;
mod runs;
mod writer;

use std::io;
use std::sync::Arc;

use arrow_array::RecordBatch;
use arrow_schema::{Schema, SchemaRef};
use parking_lot::Mutex;
use parquet::arrow::ArrowSchemaConverter;
use parquet::schema::types::SchemaDescriptor;

use super::{Encoder, Out, dynamic_as_text, text_schema};
use crate::geoparquet::Survey;
use dictionary::Dictionary;
use page::{Advice, Page};
pub use writer::ParquetWriter;

/// What the two halves share.
struct Columns {
    descriptor: Arc<SchemaDescriptor>,
    /// For each leaf.
    advice: Vec<Mutex<Advice>>,
}

pub(super) fn start(out: Out, schema: &Schema) -> io::Result<(ParquetEncoder, ParquetWriter)> {
    let encoder = ParquetEncoder::new(schema)?;
    encoder.writer(out).map(|writer| (encoder, writer))
}

/// Encodes batches of one schema, on any thread, for any number of files.
pub struct ParquetEncoder {
    schema: SchemaRef,
    columns: Arc<Columns>,
    /// That of no rows.
    survey: Survey,
}

/// A batch as a page for each leaf.
pub struct Pages {
    leaves: Vec<Page>,
    rows: usize,
    survey: Survey,
}

impl ParquetEncoder {
    /// One for batches of `schema`.
    pub fn new(schema: &Schema) -> io::Result<Self> {
        let (survey, schema) = (Survey::new(schema), text_schema(schema));
        let descriptor = ArrowSchemaConverter::new().schema_root("schema").convert(&schema)?;
        let columns = descriptor.columns().iter();
        let advice =
            columns.map(|column| Advice::Index(Dictionary::empty(column)).into()).collect();
        Ok(Self {
            schema,
            survey,
            columns: Arc::new(Columns { descriptor: descriptor.into(), advice }),
        })
    }

    /// Starts a file for its pages.
    pub fn writer(&self, out: Box<dyn io::Write + Send>) -> io::Result<ParquetWriter> {
        ParquetWriter::new(out, self.columns.clone(), self.survey.clone())
    }

    /// Encodes and compresses `batch`.
    pub fn encode_pages(&self, batch: &RecordBatch) -> io::Result<Pages> {
        self.encode(batch).map(|(pages, _)| pages)
    }
}

impl Encoder for ParquetEncoder {
    type Part = Pages;

    fn encode(&self, batch: &RecordBatch) -> io::Result<(Self::Part, usize)> {
        let (batch, survey) = Survey::take(batch).map_err(io::Error::other)?;
        let batch = dynamic_as_text(&batch, &self.schema).map_err(io::Error::other)?;
        let Columns { descriptor, advice } = &*self.columns;
        let mut pages = Vec::with_capacity(descriptor.num_columns());
        for (field, array) in self.schema.fields().iter().zip(batch.columns()) {
            levels::for_each_leaf(field, array, &mut |leaf| {
                let index = pages.len();
                let advice = advice[index].lock().clone();
                pages.push(page::encode(leaf, &descriptor.columns()[index], advice)?);
                Ok(())
            })?;
        }
        let size = pages.iter().map(Page::memory).sum();
        Ok((Pages { leaves: pages, rows: batch.num_rows(), survey }, size))
    }
}
