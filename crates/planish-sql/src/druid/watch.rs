//! A step that passes rows on, and has the decoder look out for all that a spec names. A job may be
//! compiled for its first records alone, and must start again if a later one has a key they lack.

use std::fmt;

use datafusion::arrow::array::RecordBatch;
use datafusion::arrow::datatypes::SchemaRef;
use planish_decode::Cause;
use planish_engine::{Applied, Compute, Transform};
use planish_io::Error;
use planish_schema::Selection;

#[derive(Debug)]
pub(super) struct Watch(pub Selection);

struct Unchanged(SchemaRef);

impl Compute for Watch {
    fn reads(&self, _: &Selection) -> Selection {
        self.0.clone()
    }

    fn bind(&self, input: &SchemaRef) -> Result<Box<dyn Transform>, Error> {
        Ok(Box::new(Unchanged(input.clone())))
    }
}

impl Transform for Unchanged {
    fn schema(&self) -> SchemaRef {
        self.0.clone()
    }

    fn apply(&self, batch: &RecordBatch) -> Result<Applied, Cause> {
        Ok(batch.clone().into())
    }
}

impl fmt::Display for Watch {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str("watch for new keys")
    }
}
