//! Passes rows on, unless a sink could not hold them.

use arrow_array::RecordBatch;
use arrow_schema::SchemaRef;
use planish_decode::Cause;
use planish_io::RowCheck;

use crate::{Applied, Transform};

pub struct Checker {
    pub schema: SchemaRef,
    pub check: RowCheck,
}

impl Transform for Checker {
    fn schema(&self) -> SchemaRef {
        self.schema.clone()
    }

    fn apply(&self, batch: &RecordBatch) -> Result<Applied, Cause> {
        (self.check)(batch).map(|()| batch.clone().into())
    }
}
