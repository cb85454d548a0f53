//! The three aggregates. A group's result has an inferred kind, and is NULL if its SRIDs differ.

use datafusion::arrow::array::{ArrayRef, AsArray};
use datafusion::arrow::datatypes::{DataType, Field, FieldRef};
use datafusion::common::{Result, ScalarValue, plan_err};
use datafusion::logical_expr::function::{AccumulatorArgs, StateFieldsArgs};
use datafusion::logical_expr::utils::format_state_name;
use datafusion::logical_expr::{Accumulator, AggregateUDFImpl, Signature, Volatility};
use planish_geo::{Error, Geometry};
use planish_schema::Reference;

use super::arguments::{Column, Stop, Takes};
use super::failure;

/// Geometries are combined once they have this many vertices, or twice as many as the last result.
const HELD_VERTICES: usize = 1 << 16;

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
enum Operation {
    Union,
    ConvexHull,
    Intersection,
}

#[derive(Debug, PartialEq, Eq, Hash)]
pub(super) struct Aggregate {
    operation: Operation,
    name: String,
    signature: Signature,
}

impl Operation {
    fn name(self) -> String {
        format!("ST_Aggr_{self:?}")
    }

    fn apply(self, all: &[&Geometry]) -> Result<Geometry, Error> {
        match self {
            Self::Union => Geometry::union(all),
            Self::ConvexHull => Geometry::convex_hull(all),
            Self::Intersection => {
                let first = all[0].clone().with_inferred_kind();
                all[1..].iter().try_fold(first, |common, next| common.intersection(next))
            }
        }
    }
}

impl Aggregate {
    pub fn all() -> impl Iterator<Item = Self> {
        [Operation::Union, Operation::ConvexHull, Operation::Intersection].into_iter().map(
            |operation| Self {
                operation,
                name: operation.name().to_lowercase(),
                signature: Signature::any(1, Volatility::Immutable),
            },
        )
    }
}

impl AggregateUDFImpl for Aggregate {
    fn name(&self) -> &str {
        &self.name
    }

    fn signature(&self) -> &Signature {
        &self.signature
    }

    fn return_type(&self, _: &[DataType]) -> Result<DataType> {
        Ok(DataType::Binary)
    }

    fn return_field(&self, arguments: &[FieldRef]) -> Result<FieldRef> {
        if !Takes::Shape.accepts(&arguments[0]) {
            return plan_err!("{} takes (geometry)", self.operation.name());
        }
        Ok(Reference::of(&arguments[0]).unwrap_or_default().field(&self.name, true).into())
    }

    fn state_fields(&self, arguments: StateFieldsArgs) -> Result<Vec<FieldRef>> {
        let field = |part, ty| Field::new(format_state_name(arguments.name, part), ty, true).into();
        Ok(vec![field("shape", DataType::Binary), field("is_mixed", DataType::Boolean)])
    }

    fn accumulator(&self, _: AccumulatorArgs) -> Result<Box<dyn Accumulator>> {
        let operation = self.operation;
        Ok(Box::new(Group { operation, held: Vec::new(), vertices: 0, is_mixed: false }))
    }
}

#[derive(Debug)]
struct Group {
    operation: Operation,
    /// The result so far, and the geometries since.
    held: Vec<Geometry>,
    vertices: usize,
    /// Whether two SRIDs have been met.
    is_mixed: bool,
}

impl Group {
    fn combine(&mut self) -> Result<(), Error> {
        if !self.held.is_empty() {
            self.held = vec![self.operation.apply(&Vec::from_iter(&self.held))?];
            self.vertices = self.held[0].vertex_count();
        }
        Ok(())
    }

    fn add(&mut self, geometry: Geometry) -> Result<(), Error> {
        self.is_mixed |= self.held.first().is_some_and(|first| first.srid != geometry.srid);
        if self.is_mixed {
            self.held.clear();
            return Ok(());
        }
        self.vertices += geometry.vertex_count() + 1;
        self.held.push(geometry);
        let is_due = self.vertices > HELD_VERTICES.max(2 * self.held[0].vertex_count());
        if is_due { self.combine() } else { Ok(()) }
    }
}

impl Accumulator for Group {
    fn update_batch(&mut self, values: &[ArrayRef]) -> Result<()> {
        let field = Field::new("", values[0].data_type().clone(), true);
        let column = Column::new(Takes::Shape, &field, &values[0])?;
        let added = (0..values[0].len()).try_for_each(|row| match column.geometry(row) {
            Ok(geometry) => self.add(geometry),
            Err(Stop::Null | Stop::Unreadable(_)) => Ok(()),
            Err(Stop::Failed(error)) => Err(error),
        });
        added.map_err(|error| failure(&self.operation.name(), error))
    }

    fn evaluate(&mut self) -> Result<ScalarValue> {
        self.combine().map_err(|error| failure(&self.operation.name(), error))?;
        Ok(ScalarValue::Binary(
            self.held.first().filter(|_| !self.is_mixed).map(Geometry::to_bytes),
        ))
    }

    fn size(&self) -> usize {
        size_of::<Self>() + 2 * size_of::<Geometry>() * self.held.len() + 16 * self.vertices
    }

    fn state(&mut self) -> Result<Vec<ScalarValue>> {
        Ok(vec![self.evaluate()?, self.is_mixed.into()])
    }

    fn merge_batch(&mut self, states: &[ArrayRef]) -> Result<()> {
        self.is_mixed |= states[1].as_boolean().has_true();
        self.update_batch(states)
    }
}
