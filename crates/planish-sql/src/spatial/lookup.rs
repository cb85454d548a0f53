//! The indexed side of a spatial join: the merge that builds it, and the two functions by which the
//! rows of the other side find their matches in it and take their columns.

use std::fmt;
use std::hash::{Hash, Hasher};
use std::sync::{Arc, OnceLock};

use datafusion::arrow::array::{Array, ArrayRef, Int32Array, ListArray, RecordBatch};
use datafusion::arrow::buffer::{Buffer, OffsetBuffer};
use datafusion::arrow::compute::{concat_batches, take};
use datafusion::arrow::datatypes::{DataType, Field, FieldRef, Schema, SchemaRef};
use datafusion::common::{Result, internal_datafusion_err};
use planish_engine::{Feeds, Merge, Merged};
use planish_geo::{Geometry, Index, Matches, Relation};
use planish_io::Error;
use planish_schema::list_of;

use super::arguments::{Column, Stop, Takes};
use super::call::unreadable;
use super::failure;
use crate::functions::Function;

/// About how many bytes a geometry takes in the index, besides twice its own.
const ENTRY_SIZE: usize = 400;

#[derive(Debug)]
pub(crate) struct Lookup {
    /// Tells it from the query's others.
    pub number: usize,
    /// The function that the join was written with.
    pub function: &'static str,
    /// What must hold from an indexed geometry to a probing one.
    pub relation: Relation,
    /// The columns of the indexed rows. The last is the geometry.
    pub columns: SchemaRef,
    pub built: OnceLock<(RecordBatch, Index)>,
}

impl PartialEq for Lookup {
    fn eq(&self, other: &Self) -> bool {
        self.number == other.number
    }
}

impl Eq for Lookup {}

impl Hash for Lookup {
    fn hash<H: Hasher>(&self, state: &mut H) {
        self.number.hash(state);
    }
}

impl Lookup {
    fn built(&self) -> Result<&(RecordBatch, Index)> {
        self.built.get().ok_or_else(|| internal_datafusion_err!("the index is not built yet"))
    }

    /// As the function itself would read it.
    fn geometry(&self, column: &Column, row: usize) -> Result<Option<Geometry>> {
        match column.geometry(row) {
            Ok(geometry) => Ok(Some(geometry)),
            Err(Stop::Unreadable(text)) if self.relation.is_topological() => {
                Err(unreadable(self.function, &text))
            }
            Err(Stop::Null | Stop::Unreadable(_)) => Ok(None),
            Err(Stop::Failed(error)) => Err(failure(self.function, error)),
        }
    }

    fn build(&self, batches: &[RecordBatch]) -> Result<(RecordBatch, Index)> {
        let (key, mut geometries) = (self.columns.fields().len() - 1, Vec::new());
        let mut others = Vec::new();
        for batch in batches {
            let column = Column::new(Takes::Shape, self.columns.field(key), batch.column(key))?;
            for row in 0..batch.num_rows() {
                geometries.push(self.geometry(&column, row)?);
            }
            others.push(batch.project(&Vec::from_iter(0..key))?);
        }
        let schema = Schema::new(&self.columns.fields()[..key]);
        Ok((concat_batches(&schema.into(), &others)?, Index::new(self.relation, geometries)))
    }
}

impl Merge for Lookup {
    fn schema(&self) -> SchemaRef {
        Schema::empty().into()
    }

    fn is_blocking(&self) -> bool {
        true
    }

    fn is_lookup(&self) -> bool {
        true
    }

    fn run(&self, feeds: Feeds, memory_limit: usize) -> Result<Merged, Error> {
        let (mut batches, mut size) = (Vec::new(), 0);
        for fed in feeds {
            let (_, batch) = fed?;
            size += 2 * batch.get_array_memory_size() + ENTRY_SIZE * batch.num_rows();
            if size > memory_limit {
                let cause = "the indexed table of a spatial join needs more memory than \
                             --memory-limit allows";
                return Err(Error::Query(cause.to_owned()));
            }
            batches.push(batch);
        }
        _ = self.built.set(self.build(&batches).map_err(crate::error::failure)?);
        Ok(Box::new(std::iter::empty()))
    }
}

impl fmt::Display for Lookup {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        writeln!(f, "build R-tree {} for {}", self.number, self.function)
    }
}

/// The numbers of the indexed rows that a geometry matches.
#[derive(Debug, PartialEq, Eq, Hash)]
pub(super) struct Probe(pub Arc<Lookup>);

fn row_number() -> Field {
    Field::new("element", DataType::Int32, true)
}

impl Function for Probe {
    fn name(&self) -> String {
        format!("probe_rtree_{}", self.0.number)
    }

    fn field(&self, _: &[FieldRef]) -> Result<Field> {
        Ok(list_of("", row_number()))
    }

    fn invoke(&self, arguments: &[ArrayRef], fields: &[FieldRef], _: &Field) -> Result<ArrayRef> {
        let (lookup, (_, index)) = (&self.0, self.0.built()?);
        let matches = match Column::new(Takes::Shape, &fields[0], &arguments[0])? {
            Column::Bytes(bytes, _) => index.probe(bytes.iter()),
            other => {
                let bytes =
                    |row| Ok(lookup.geometry(&other, row)?.as_ref().map(Geometry::to_bytes));
                let all = (0..arguments[0].len()).map(bytes).collect::<Result<Vec<_>>>()?;
                index.probe(all.iter().map(Option::as_deref))
            }
        };
        let Matches { rows, ends } = matches.map_err(|error| failure(lookup.function, error))?;
        if rows.len() > i32::MAX as usize {
            return Err(failure(lookup.function, "over 2^31 matches in one batch"));
        }
        let rows = Int32Array::new(Buffer::from_vec(rows).into(), None);
        let offsets =
            OffsetBuffer::new([0].into_iter().chain(ends).map(|end| end as i32).collect());
        Ok(Arc::new(ListArray::try_new(row_number().into(), offsets, Arc::new(rows), None)?))
    }
}

/// A column of the indexed row that has a number.
#[derive(Debug, PartialEq, Eq, Hash)]
pub(super) struct Pick(pub Arc<Lookup>, pub usize);

impl Function for Pick {
    fn name(&self) -> String {
        format!("rtree_{}_column_{}", self.0.number, self.1 + 1)
    }

    fn field(&self, _: &[FieldRef]) -> Result<Field> {
        Ok(self.0.columns.field(self.1).clone())
    }

    fn invoke(&self, arguments: &[ArrayRef], _: &[FieldRef], _: &Field) -> Result<ArrayRef> {
        Ok(take(self.0.built()?.0.column(self.1), &arguments[0], None)?)
    }
}
