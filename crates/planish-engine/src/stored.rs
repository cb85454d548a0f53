//! Passes over files that store their own type.

use std::iter::once;

use planish_io::{
    Error, Input, Outlet, RowGroup, Stopped, StoredRows, avro_blocks, row_groups, run_parts,
};
use planish_schema::{Layout, Schema, Selection};

use crate::Settings;
use crate::pass::Pass;
use crate::table::Reading;
use crate::trace::Trace;

pub(crate) struct StoredPass<'s, 'a> {
    pub pass: Pass<'a>,
    pub inputs: &'s [Input],
    pub layout: &'s Layout,
    pub table: Option<&'s Reading<'s>>,
    pub settings: &'s Settings,
}

/// What a thread takes of a Parquet file at a time.
enum Part<'s> {
    Group(RowGroup<'s>),
    Rows(StoredRows<'s>),
}

impl<'s, 'a> StoredPass<'s, 'a> {
    /// A row group is read from start to end, so it goes to one thread. But if it is more than a
    /// thread's share of the input, they take turns at reading it, and each goes on with its batch.
    pub fn parquet(&self) -> Result<(), Error> {
        let (threads, schema) = (self.settings.threads(), self.layout.arrow());
        let share = self.inputs.iter().filter_map(Input::size).sum::<u64>() / threads as u64;
        let read = |group: RowGroup<'s>| {
            let view = self.table.map(|table| table.view(group.input, &group.fields()));
            group.read(view.transpose()?.unwrap_or_else(|| schema.clone()))
        };
        let parts = row_groups(self.inputs, &self.settings.progress).flat_map(|group| {
            let parts: Box<dyn Iterator<Item = _> + Send> = match group {
                Ok(group) if group.size() > share => match read(group) {
                    Ok(batches) => Box::new(batches.map(|rows| rows.map(Part::Rows))),
                    Err(error) => Box::new(once(Err(error))),
                },
                group => Box::new(once(group.map(Part::Group))),
            };
            parts
        });
        run_parts(parts, threads, |part, outlet| match part {
            Part::Group(group) => read(group)?.try_for_each(|rows| self.take(rows?, outlet)),
            Part::Rows(rows) => self.take(rows, outlet),
        })
    }

    pub fn avro(&self) -> Result<(), Error> {
        let parts = avro_blocks(self.inputs, &self.settings.progress);
        run_parts(parts, self.settings.threads(), |blocks, outlet| {
            let view = self.table.map(|table| {
                let view = table.view(blocks.input, &blocks.fields())?;
                Layout::new(Schema::from_arrow(view.fields()).into(), &Selection::All)
                    .map_err(Error::Limit)
            });
            let mut batches = blocks.read(view.transpose()?.as_ref().unwrap_or(self.layout))?;
            batches.try_for_each(|rows| self.take(rows?, outlet))
        })
    }

    fn take(&self, mut rows: StoredRows, outlet: &Outlet<'_, 'a>) -> Result<(), Stopped> {
        if let Some(table) = self.table {
            rows.batch = table.declared(rows.input, &rows.batch)?;
        }
        self.pass.take(rows.batch.clone(), Trace::Stored(&rows), outlet)
    }
}
