//! What both JSON operators start an output tuple from: the input's attributes that have the same
//! name and type, and defaults for the rest.

use std::sync::Arc;

use arrow_array::{ArrayRef, RecordBatch, UInt32Array};
use arrow_schema::{ArrowError, SchemaRef};
use arrow_select::take::take;
use planish_decode::{Cause, Decoder, Rules};
use planish_schema::spl::{Tuple, Type};
use planish_schema::{Layout, Schema, Selection};

use super::Checked;
use super::clauses::Clauses;

#[derive(Clone, Debug)]
pub(super) struct Outline {
    /// For each output attribute, the input's that is copied to it.
    pub copies: Vec<Option<usize>>,
    /// One tuple.
    defaults: RecordBatch,
}

impl Outline {
    pub fn new(clauses: &Clauses, input: &Tuple, output: &Arc<Tuple>) -> Checked<Self> {
        let copies = output.attributes.iter().map(|to| {
            let (index, from) = input.find(&to.name)?;
            let is_wrapped = matches!(&to.ty, Type::Optional(inner) if **inner == from.ty);
            (from.ty == to.ty || is_wrapped).then_some(index)
        });
        let layout = Layout::new(Schema::from(output.clone()).into(), &Selection::All)?;
        let mut decoder =
            Decoder::new(&layout, Rules::SPL).map_err(|error| clauses.refuse(error))?;
        decoder.push(b"{}").map_err(|cause| clauses.refuse(cause))?;
        let defaults = decoder.finish().map_err(|error| clauses.refuse(error))?;
        Ok(Self { copies: copies.collect(), defaults })
    }

    pub fn schema(&self) -> SchemaRef {
        self.defaults.schema()
    }

    /// The output attribute `index` of each tuple of `input`.
    pub fn column(&self, index: usize, input: &RecordBatch) -> Result<ArrayRef, ArrowError> {
        match self.copies[index] {
            Some(from) => Ok(input.column(from).clone()),
            None => take(
                self.defaults.column(index),
                &UInt32Array::from_value(0, input.num_rows()),
                None,
            ),
        }
    }

    /// The output tuples, given each attribute's column.
    pub fn tuples(
        &self,
        column: impl FnMut(usize) -> Result<ArrayRef, ArrowError>,
    ) -> Result<RecordBatch, Cause> {
        let columns = (0..self.copies.len()).map(column).collect::<Result<_, _>>()?;
        Ok(RecordBatch::try_new(self.schema(), columns)?)
    }
}
