//! Nested rows as flat ones.
//!
//! The rows and the elements of each exploded array are *levels*. Every output column lies in one
//! level, at a fixed way down from it. It is taken out there whole, which for a struct's field
//! copies nothing, and only then repeated to match the exploded rows.

mod access;
mod compile;
mod computed;
mod explode;
mod names;

use std::sync::Arc;

use arrow_array::{ArrayRef, StructArray};
use arrow_schema::SchemaRef;
use planish_io::Stopped;
use planish_io::columns::batch;

use crate::rows::Rows;
use access::Access;
pub use access::elements;
pub(crate) use access::position;
use explode::{Explosion, Lists};

/// A way down from a level. Level 0 is the rows, and level `n` the elements of the array
/// `exploded[n - 1]`.
#[derive(Clone, Debug, Default, PartialEq)]
struct Location {
    level: usize,
    way: Vec<Access>,
}

pub(crate) struct Flattener {
    exploded: Vec<Location>,
    columns: Vec<Location>,
    drops_empty: bool,
    pub schema: SchemaRef,
}

impl Flattener {
    /// Passes the flat form of `rows` to `emit`, in batches of bounded size.
    pub fn run(
        &self,
        rows: &Rows,
        emit: &mut dyn FnMut(Rows) -> Result<(), Stopped>,
    ) -> Result<(), Stopped> {
        let mut levels: Vec<ArrayRef> = vec![Arc::new(StructArray::from(rows.batch.clone()))];
        let mut lists = Vec::new();
        for Location { level, way } in &self.exploded {
            let (offsets, elements) = access::elements(&access::follow(&levels[*level], way)?)?;
            lists.push(Lists { parent: *level, offsets });
            levels.push(elements);
        }
        let column = |Location { level, way }: &Location| {
            Ok((*level, access::follow(&levels[*level], way)?))
        };
        let columns: Vec<_> = self.columns.iter().map(column).collect::<Result<_, Stopped>>()?;
        if lists.is_empty() {
            let columns = columns.into_iter().map(|(_, array)| array).collect();
            return emit(Rows {
                batch: batch(&self.schema, columns, rows.batch.num_rows())?,
                ..rows.clone()
            });
        }
        Explosion::new(&self.schema, rows, &lists, &columns, self.drops_empty).run(emit)
    }
}
