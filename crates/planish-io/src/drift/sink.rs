//! A table that many threads fit their batches to. It grows only in input order, so that a column
//! takes its type from its first value, whatever the number of threads.

use std::sync::Arc;

use arrow_array::RecordBatch;
use parking_lot::{Mutex, RwLock};

use super::Table;
use crate::{Delivery, Error, Sink};

/// A [`Table`] that is being written.
pub struct Drifting {
    table: RwLock<Arc<Table>>,
    notices: Mutex<Vec<String>>,
}

impl Drifting {
    /// Starts with the columns of `table`.
    pub fn new(table: Table) -> Self {
        Self { table: RwLock::new(table.into()), notices: Mutex::default() }
    }

    /// Its columns so far.
    pub fn table(&self) -> Arc<Table> {
        self.table.read().clone()
    }

    /// Starts over with those of `table`. No batch may be on its way.
    pub fn replace(&self, table: Table) {
        *self.table.write() = table.into();
    }

    /// What the user should be told of them, since the last call.
    pub fn take_notices(&self) -> Vec<String> {
        std::mem::take(&mut self.notices.lock())
    }

    /// Has `write` prepare `rows`, once they have the table's columns.
    pub fn prepare<'a>(
        &'a self,
        rows: &RecordBatch,
        write: impl FnOnce(&Table, RecordBatch) -> Result<Delivery<'a>, Error> + Send + 'a,
    ) -> Result<Delivery<'a>, Error> {
        let (mut draft, rows) = (Table::clone(&self.table()), rows.clone());
        let added = draft.namer.added;
        let settled = draft.settle(&rows)?;
        if draft.namer.added == added {
            return write(&draft, settled);
        }
        Ok(Delivery::new(rows.get_array_memory_size(), move || {
            let settled = self.grow(&rows)?;
            write(&self.table(), settled)?.run()
        }))
    }

    /// Adds the columns that `rows` need now.
    pub fn grow(&self, rows: &RecordBatch) -> Result<RecordBatch, Error> {
        let mut table = Table::clone(&self.table());
        let settled = table.settle(rows)?;
        self.notices.lock().append(&mut table.namer.notices);
        *self.table.write() = table.into();
        Ok(settled)
    }
}

/// A sink whose rows each name their columns, behind a table that keeps each column to one type.
pub struct Settled {
    /// The table.
    pub table: Arc<Drifting>,
    /// The sink.
    pub sink: Box<dyn Sink>,
}

impl Sink for Settled {
    fn prepare(&self, batch: &RecordBatch) -> Result<Delivery<'_>, Error> {
        self.table.prepare(batch, |_, rows| self.sink.prepare(&rows))
    }

    fn finish(self: Box<Self>) -> Result<Vec<String>, Error> {
        self.sink.finish()
    }
}
