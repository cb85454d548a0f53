//! One pass over a table: which of its files are needed, and their partition columns.

use std::collections::HashMap;

use arrow_array::{BooleanArray, RecordBatch, UInt32Array};
use arrow_schema::{ArrowError, Fields, SchemaRef};
use arrow_select::take::take;
use planish_io::{Error, Input, columns};
use planish_schema::Layout;

use super::{declared, unreadable};
use crate::job::Work;
use crate::plan::{Operator, Plan};
use crate::{Job, Source};

pub(crate) struct Reading<'a> {
    /// The source, less the files of partitions that no step would keep a row of.
    pub source: Source,
    layout: &'a Layout,
    schema: SchemaRef,
    by_position: bool,
    /// A row of partition values for each file, and that row by the file's name.
    values: &'a RecordBatch,
    rows: HashMap<&'a str, u32>,
}

impl Job {
    /// Finds the files that the job's tables have now.
    pub(crate) fn list_tables(&mut self) -> Result<(), Error> {
        for node in &mut self.nodes {
            if let Work::Source(source) = &mut node.work
                && let Some(table) = &mut source.table
            {
                source.inputs = table.inputs()?;
            }
        }
        Ok(())
    }
}

impl<'a> Reading<'a> {
    /// `None` unless `source`, which is at `stage`, is a table.
    pub fn new(source: &'a Source, layout: &'a Layout, plan: &Plan, stage: usize) -> Option<Self> {
        let table = source.table.as_ref()?;
        let values = table.values.as_ref()?;
        let might_keep = |&next: &usize| match &plan.stages[next].operator {
            Operator::Transform(transform) => transform.might_keep(values),
            _ => None,
        };
        let verdicts: Option<Vec<BooleanArray>> =
            plan.stages[stage].next.iter().map(might_keep).collect();
        let is_needed =
            |row: usize| verdicts.as_ref().is_none_or(|all| all.iter().any(|kept| kept.value(row)));
        let needed = source.inputs.iter().enumerate().filter(|(row, _)| is_needed(*row));
        Some(Self {
            source: Source {
                inputs: needed.map(|(_, input)| input.clone()).collect(),
                ..source.clone()
            },
            layout,
            schema: layout.arrow(),
            by_position: table.by_position,
            values,
            rows: source.inputs.iter().map(Input::name).zip(0..).collect(),
        })
    }

    /// `batch` with its partition columns filled. `runs` has each file that it has rows of, and
    /// their number.
    pub fn complete(
        &self,
        batch: RecordBatch,
        runs: &[(&Input, usize)],
    ) -> Result<RecordBatch, ArrowError> {
        let values = |name: &str| self.values.column_by_name(name);
        if !self.schema.fields().iter().any(|field| values(field.name()).is_some()) {
            return Ok(batch);
        }
        let rows = runs
            .iter()
            .flat_map(|&(input, count)| std::iter::repeat_n(self.rows[input.name()], count));
        let rows = UInt32Array::from(rows.collect::<Vec<_>>());
        let columns = self.schema.fields().iter().zip(batch.columns()).map(|(field, column)| {
            values(field.name())
                .map_or_else(|| Ok(column.clone()), |values| take(values, &rows, None))
        });
        columns::batch(&self.schema, columns.collect::<Result<_, _>>()?, batch.num_rows())
    }

    /// The columns to ask of a file that has the `stored` ones.
    pub fn view(&self, input: &Input, stored: &Fields) -> Result<SchemaRef, Error> {
        let is_stored = |name: &str| self.values.column_by_name(name).is_none();
        let fields = declared::view(&self.layout.root, stored, self.by_position, &is_stored);
        Ok(arrow_schema::Schema::new(fields.map_err(|cause| unreadable(input.name(), cause))?)
            .into())
    }

    /// Rows of that view, in the table's columns.
    pub fn declared(&self, input: &Input, batch: &RecordBatch) -> Result<RecordBatch, Error> {
        let columns = batch.columns().iter().zip(self.schema.fields()).map(|(column, field)| {
            columns::by_position(column, field.data_type(), &declared::exactly).map_err(|error| {
                unreadable(input.name(), format!("the column `{}`: {error}", field.name()))
            })
        });
        let batch =
            columns::batch(&self.schema, columns.collect::<Result<_, _>>()?, batch.num_rows())?;
        let rows = batch.num_rows();
        Ok(self.complete(batch, &[(input, rows)])?)
    }
}
