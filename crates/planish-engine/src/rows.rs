//! Rows on their way through a job, each of which knows its source record.

use arrow_array::{ArrayRef, RecordBatch, RecordBatchOptions};
use arrow_schema::{ArrowError, SchemaRef};

/// A batch, and where its rows came from.
#[derive(Clone)]
pub(crate) struct Rows {
    pub batch: RecordBatch,
    /// Each row's record, as a position among those decoded together; `None` while the two are the
    /// same. Exploding needs these numbers anyway, so tracing costs nothing.
    pub records: Option<Vec<u32>>,
    /// Whether other batches have rows of the same records, which then cannot be taken back.
    pub is_partial: bool,
}

impl Rows {
    /// One row for each record.
    pub fn of_records(batch: RecordBatch) -> Self {
        Self { batch, records: None, is_partial: false }
    }

    pub fn record(&self, row: usize) -> usize {
        self.records.as_ref().map_or(row, |records| records[row] as usize)
    }
}

/// A batch that has its number of rows even with no column.
pub(crate) fn batch(
    schema: &SchemaRef,
    columns: Vec<ArrayRef>,
    rows: usize,
) -> Result<RecordBatch, ArrowError> {
    RecordBatch::try_new_with_options(
        schema.clone(),
        columns,
        &RecordBatchOptions::new().with_row_count(Some(rows)),
    )
}
