//! Rows on their way through a job, each of which knows its source record.

use arrow_array::{BooleanArray, RecordBatch, UInt32Array};
use arrow_schema::ArrowError;
use arrow_select::filter::filter_record_batch;
use arrow_select::take::take_arrays;
use planish_decode::Cause;
use planish_io::columns::batch;

use crate::{Applied, Transform};

/// A batch, and where its rows came from.
#[derive(Clone)]
pub(crate) struct Rows {
    pub batch: RecordBatch,
    /// Each row's record, as a position among those decoded together; `None` while the two are the
    /// same. Exploding needs these numbers anyway, so tracing costs nothing.
    pub records: Option<Vec<u32>>,
}

impl Rows {
    /// One row for each record.
    pub fn of_records(batch: RecordBatch) -> Self {
        Self { batch, records: None }
    }

    pub fn len(&self) -> usize {
        self.batch.num_rows()
    }

    pub fn record(&self, row: usize) -> usize {
        self.records.as_ref().map_or(row, |records| records[row] as usize)
    }

    pub fn slice(&self, start: usize, count: usize) -> Self {
        let records = (start..start + count).map(|row| self.record(row) as u32).collect();
        Self { batch: self.batch.slice(start, count), records: Some(records) }
    }

    pub fn filter(&self, keeps: impl Fn(usize) -> bool) -> Result<Self, ArrowError> {
        let kept: BooleanArray = (0..self.len()).map(keeps).collect();
        Ok(self.after(Applied::keeping(filter_record_batch(&self.batch, &kept)?, kept)))
    }

    /// The rows that a transform has made of these.
    pub fn after(&self, Applied { batch, kept, .. }: Applied) -> Self {
        let records = kept
            .map(|kept| kept.values().set_indices().map(|row| self.record(row) as u32).collect());
        Self { batch, records: records.or_else(|| self.records.clone()) }
    }

    /// The rows on which `transform` fails, in order, and why. With `stops`, only the first.
    pub fn failing(
        &self,
        transform: &dyn Transform,
        stops: bool,
    ) -> Result<Vec<(usize, Cause)>, ArrowError> {
        let (mut failing, mut suspects) = (Vec::new(), Vec::from_iter(Some(0..self.len())));
        while let Some(rows) = suspects.pop().filter(|_| !stops || failing.is_empty()) {
            // A slice would bring along the elements of every other row's lists.
            let positions = UInt32Array::from_iter_values(rows.start as u32..rows.end as u32);
            let columns = take_arrays(self.batch.columns(), &positions, None)?;
            match transform.apply(&batch(self.batch.schema_ref(), columns, rows.len())?) {
                Ok(_) => {}
                Err(cause) if rows.len() == 1 => failing.push((rows.start, cause)),
                Err(_) => {
                    let middle = rows.start.midpoint(rows.end);
                    suspects.extend([middle..rows.end, rows.start..middle]);
                }
            }
        }
        Ok(failing)
    }
}
