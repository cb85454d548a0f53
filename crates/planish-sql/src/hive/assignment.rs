//! The step of an `INSERT` that gives a query's rows the columns of a table. Where Hive would store
//! NULL or a part of a value, the record is bad.

use std::fmt;
use std::sync::Arc;

use datafusion::arrow::array::{Array, ArrayRef, AsArray, UInt32Array};
use datafusion::arrow::compute::take;
use datafusion::arrow::datatypes::{DataType, Field, Float64Type, Int32Type, Schema, SchemaRef};
use datafusion::common::{Column as Name, DFSchema, Result, ScalarValue};
use datafusion::logical_expr::{Expr, lit};
use planish_decode::Cause;
use planish_decode::json::Json;
use planish_engine::{Compiled, Query, Step};
use planish_io::columns::by_position;
use planish_io::{Cells, Error};
use planish_schema::hive::type_name;
use planish_schema::{Column, ColumnKind, Dynamic, Scalar};

use super::call::Value;
use super::convert::{can_convert, scalars};
use super::rows::on_columns;
use crate::compute::Project;
use crate::error::{Mistake, Place};
use crate::functions::{AsText, Function, refused};

/// Each column of a table, and where its values come from.
#[derive(Clone, Debug)]
pub struct Assignment(pub Vec<(Column, Origin)>);

/// Where the values of a column come from.
#[derive(Clone, Debug)]
pub enum Origin {
    /// The query's column at this position.
    Position(usize),
    /// This text or NULL, in every row.
    Constant(Option<String>),
}

fn misfit(array: &ArrayRef, row: usize, expected: impl Into<String>) -> Result<ArrayRef> {
    let mut json = Vec::new();
    Cells::exact(&Field::new("", array.data_type().clone(), true), array)?.json(row, &mut json);
    Err(refused(Cause::whole(expected, Json::checked(&json).describe())))
}

/// As [`scalars`], but with no value made NULL, and no fraction cut off.
fn exactly(array: &ArrayRef, to: &DataType) -> Result<ArrayRef> {
    let converted = scalars(array, to)?;
    let is_cut =
        to.is_integer() && !array.data_type().is_integer() && !array.data_type().is_temporal();
    let doubles = is_cut.then(|| [array, &converted].map(|side| scalars(side, &DataType::Float64)));
    let doubles = doubles
        .map(|[before, after]| before.and_then(|before| Ok((before, after?))))
        .transpose()?;
    let is_changed = |row| {
        doubles.as_ref().is_some_and(|(before, after)| {
            let [before, after] =
                [before, after].map(|side| side.as_primitive::<Float64Type>().value(row));
            before != after
        })
    };
    match (0..array.len())
        .find(|&row| array.is_valid(row) && (converted.is_null(row) || is_changed(row)))
    {
        Some(row) => misfit(array, row, type_name(to)),
        None => Ok(converted),
    }
}

/// Whether each value of `array`, which has the Arrow type of `scalar`, is within its bounds.
pub(super) fn within_bounds(array: &ArrayRef, scalar: &Scalar) -> Option<Vec<bool>> {
    match (scalar, scalar.range()) {
        (Scalar::BoundedText(most), _) => Some(
            array
                .as_string::<i32>()
                .iter()
                .map(|text| text.is_none_or(|text| most.holds(text.as_bytes())))
                .collect(),
        ),
        (Scalar::Int8 | Scalar::Int16, Some(range)) => {
            let integers = array.as_primitive::<Int32Type>().iter();
            Some(
                integers
                    .map(|integer| integer.is_none_or(|integer| range.contains(&integer.into())))
                    .collect(),
            )
        }
        _ => None,
    }
}

fn check_bounds(array: &ArrayRef, column: &Column) -> Result<()> {
    match &column.kind {
        ColumnKind::Scalar(scalar) => {
            let outside = within_bounds(array, scalar)
                .and_then(|all| all.iter().position(|is_within| !is_within));
            outside.map_or(Ok(()), |row| misfit(array, row, scalar.to_string()).map(drop))
        }
        ColumnKind::Dynamic(_) => Ok(()),
        ColumnKind::List(element) => check_bounds(array.as_list::<i32>().values(), element),
        ColumnKind::Map(value) => check_bounds(array.as_map().values(), value),
        ColumnKind::Struct(members) => {
            let mut parts = array.as_struct().flatten().1.into_iter().zip(&members.columns);
            parts.try_for_each(|(part, (_, column))| check_bounds(&part, column))
        }
    }
}

fn has_dynamic(field: &Field) -> bool {
    match field.data_type() {
        DataType::Struct(fields) => fields.iter().any(|field| has_dynamic(field)),
        DataType::List(inner) | DataType::Map(inner, _) => has_dynamic(inner),
        _ => Dynamic::of(field).is_some(),
    }
}

fn stored(array: &ArrayRef, column: &Column) -> Result<ArrayRef> {
    // A slice of a list still has the elements of other rows, which must not count against this one.
    let rows = UInt32Array::from_iter_values(0..array.len() as u32);
    let own = if array.data_type().is_nested() { &take(array, &rows, None)? } else { array };
    let converted = by_position(own, column.field.data_type(), &exactly)?;
    check_bounds(&converted, column).map(|()| converted)
}

impl Assignment {
    fn columns(&self, input: &SchemaRef) -> Result<Vec<(String, Expr)>, Mistake> {
        let wanted =
            self.0.iter().filter(|(_, origin)| matches!(origin, Origin::Position(_))).count();
        let refuse = |cause| Err(Mistake { cause, place: Place::Unknown });
        if wanted != input.fields().len() {
            return refuse(format!(
                "the table takes {wanted} columns, and the query gives {}",
                input.fields().len()
            ));
        }
        let (schema, mut columns) = (DFSchema::try_from(input.clone())?, Vec::new());
        for (column, origin) in &self.0 {
            let (name, to, own) = (column.field.name(), column.field.data_type(), column.clone());
            let expr = match origin {
                Origin::Position(at) => Name::new_unqualified(input.field(*at).name()).into(),
                Origin::Constant(text) => {
                    lit(text.clone().map_or(ScalarValue::Null, ScalarValue::from))
                }
            };
            let value = Value::new(expr, &schema)?;
            if !can_convert(&value.ty(), to) {
                return refuse(format!(
                    "`{name}` is {}, and is given {}",
                    type_name(to),
                    type_name(&value.ty())
                ));
            }
            let label = column.slot.ty.to_string();
            let text =
                if has_dynamic(&value.field) { AsText.call(vec![value.expr]) } else { value.expr };
            columns.push((
                name.clone(),
                on_columns(label, vec![text], to.clone(), move |arrays| stored(&arrays[0], &own)),
            ));
        }
        Ok(columns)
    }
}

impl Query for Assignment {
    fn compile(&self, tables: &[SchemaRef], _: &[u64]) -> Result<Compiled, Error> {
        let columns = self.columns(&tables[0]).map_err(Error::usage)?;
        let fields: Vec<_> = self.0.iter().map(|(column, _)| column.field.clone()).collect();
        let project = Project { columns, result: Some(Schema::new(fields).into()) };
        Ok(Compiled::new(vec![(0, vec![Step::Compute(Arc::new(project))])], None))
    }
}

impl fmt::Display for Assignment {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let names: Vec<_> = self.0.iter().map(|(column, _)| column.field.name().as_str()).collect();
        write!(f, "as the columns {}", names.join(", "))
    }
}
