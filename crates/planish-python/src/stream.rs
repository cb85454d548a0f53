//! A job's rows, for another Arrow library to take.

use std::sync::Arc;
use std::thread::ThreadId;

use arrow_array::{RecordBatch, RecordBatchIterator, RecordBatchReader};
use arrow_schema::{ArrowError, SchemaRef};
use parking_lot::Mutex;
use planish::{Batches, Error, Progress, Summary};
use pyo3::prelude::*;
use pyo3::types::PyCapsule;

use crate::capsule;
use crate::errors::{exception, usage};
use crate::wait::{PULSE, raise_later};

/// Where a job leaves something for Python to find.
pub type Slot<T> = Arc<Mutex<Option<T>>>;

/// The rows of one run, which can be taken once.
#[pyclass(frozen, module = "planish._engine")]
pub struct Stream {
    rows: Mutex<Option<Box<dyn RecordBatchReader + Send>>>,
    failure: Slot<Error>,
}

impl Stream {
    pub fn of_finished(schema: SchemaRef, batches: Vec<RecordBatch>) -> Self {
        let rows = RecordBatchIterator::new(batches.into_iter().map(Ok), schema);
        Self { rows: Mutex::new(Some(Box::new(rows))), failure: Slot::default() }
    }

    pub fn of_running(batches: Batches, progress: Arc<Progress>, summary: Slot<Summary>) -> Self {
        let (failure, caller) = (Slot::default(), std::thread::current().id());
        let rows = Running {
            batches,
            progress,
            caller,
            summary,
            failure: failure.clone(),
            has_failed: false,
        };
        Self { rows: Mutex::new(Some(Box::new(rows))), failure }
    }
}

#[pymethods]
impl Stream {
    #[pyo3(signature = (requested_schema = None))]
    fn __arrow_c_stream__<'py>(
        &self,
        py: Python<'py>,
        requested_schema: Option<Bound<PyAny>>,
    ) -> PyResult<Bound<'py, PyCapsule>> {
        // The interface lets a producer keep its own types.
        drop(requested_schema);
        capsule::export(
            py,
            self.rows.lock().take().ok_or_else(|| usage("the rows have been taken"))?,
        )
    }

    /// The error that ended the rows. Arrow's interface carries only its message.
    fn failure(&self) -> Option<PyErr> {
        self.failure.lock().take().map(exception)
    }
}

struct Running {
    batches: Batches,
    progress: Arc<Progress>,
    /// Only this thread may ask for the GIL: it could be held by one that waits for the rows.
    caller: ThreadId,
    summary: Slot<Summary>,
    failure: Slot<Error>,
    has_failed: bool,
}

impl Running {
    /// Waits for the next batch without the GIL, which some readers hold while they ask.
    fn wait(&mut self, py: Python) -> PyResult<()> {
        loop {
            py.check_signals()?;
            if py.detach(|| self.batches.is_ready_within(PULSE)) {
                return Ok(());
            }
        }
    }

    fn is_interrupted(&mut self) -> bool {
        std::thread::current().id() == self.caller
            && Python::attach(|py| {
                self.wait(py).map_err(|error| _ = raise_later(py, error)).is_err()
            })
    }
}

impl Iterator for Running {
    type Item = Result<RecordBatch, ArrowError>;

    fn next(&mut self) -> Option<Self::Item> {
        // Rows that were cut short must never look as if they had ended.
        let error = if self.has_failed || self.is_interrupted() {
            self.progress.cancel();
            Error::Cancelled
        } else {
            match self.batches.next() {
                Some(Ok(batch)) => return Some(Ok(batch)),
                Some(Err(error)) => error,
                None => {
                    *self.summary.lock() = self.batches.summary().cloned();
                    return None;
                }
            }
        };
        self.has_failed = true;
        let message = error.to_string().replace('\0', " ");
        self.failure.lock().get_or_insert(error);
        Some(Err(ArrowError::ExternalError(message.into())))
    }
}

impl RecordBatchReader for Running {
    fn schema(&self) -> SchemaRef {
        self.batches.schema()
    }
}

impl Drop for Running {
    /// A query that is still gathering its input would not notice that nobody waits.
    fn drop(&mut self) {
        self.progress.cancel();
    }
}
