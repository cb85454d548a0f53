//! A row of the table as a function of DataFusion's.

use std::hash::{Hash, Hasher};
use std::sync::Arc;

use datafusion::arrow::array::{
    Array, ArrayRef, BinaryArray, BooleanArray, Float64Array, Int32Array, Int64Array, StringArray,
};
use datafusion::arrow::buffer::{NullBuffer, OffsetBuffer};
use datafusion::arrow::datatypes::{DataType, Field, FieldRef};
use datafusion::common::{Result, ScalarValue};
use datafusion::logical_expr::simplify::{ExprSimplifyResult, SimplifyContext};
use datafusion::logical_expr::{
    ColumnarValue, Expr, ReturnFieldArgs, ScalarFunctionArgs, ScalarUDF, ScalarUDFImpl, Signature,
    Volatility,
};
use planish_geo::{Coord, Geometry, Prepared};
use planish_schema::Reference;

use super::arguments::{Answer, Column, Row, Stop, Takes};
use super::failure;
use super::table::{Body, Spec};
use crate::error::{Mistake, Place};
use crate::functions::{field_of, typed_by_fields};

#[derive(Debug)]
pub(super) struct Call {
    spec: &'static Spec,
    name: String,
    signature: Signature,
    /// For each argument that is a constant geometry, that geometry.
    constants: Vec<Option<Arc<Answer<Prepared>>>>,
}

/// The constants are among the call's arguments too.
impl PartialEq for Call {
    fn eq(&self, other: &Self) -> bool {
        self.name == other.name && self.constants.len() == other.constants.len()
    }
}

impl Eq for Call {}

impl Hash for Call {
    fn hash<H: Hasher>(&self, state: &mut H) {
        self.name.hash(state);
    }
}

fn prepare(field: &Field, value: &ScalarValue) -> Result<Arc<Answer<Prepared>>> {
    let column = Column::new(Takes::Shape, field, &value.to_array()?)?;
    Ok(Arc::new(column.geometry(0).map(Prepared::from)))
}

impl Call {
    pub fn new(spec: &'static Spec) -> Self {
        let signature = Signature::variadic_any(Volatility::Immutable);
        Self { spec, name: spec.name.to_lowercase(), signature, constants: Vec::new() }
    }

    /// The function of the table that `expr` calls, if it does, and the arguments.
    pub fn called_by(expr: &Expr) -> Option<(&'static Spec, &[Expr])> {
        let Expr::ScalarFunction(call) = expr else { return None };
        let own = (&**call.func.inner() as &dyn std::any::Any).downcast_ref::<Self>()?;
        Some((own.spec, &call.args))
    }

    /// What is taken at each place, by the first of the function's forms that `fields` fit.
    fn form(&self, fields: &[FieldRef]) -> Result<Vec<Takes>> {
        let spread = |form: &&[Takes]| match form {
            [fixed @ .., last, Takes::More] if fields.len() > fixed.len() => {
                fixed.iter().chain(std::iter::repeat(last)).take(fields.len()).copied().collect()
            }
            _ => form.to_vec(),
        };
        let fits = |form: &Vec<Takes>| {
            form.len() == fields.len()
                && form.iter().zip(fields).all(|(at, field)| at.accepts(field))
        };
        self.spec.forms.iter().map(spread).find(fits).ok_or_else(|| {
            let spell =
                |form: &&[Takes]| Vec::from_iter(form.iter().map(|at| at.name())).join(", ");
            let forms = Vec::from_iter(self.spec.forms.iter().map(spell)).join(") or (");
            let cause = format!("{} takes ({forms})", self.spec.name);
            Mistake { cause, place: Place::Token(self.spec.name.to_owned()) }.into()
        })
    }

    /// What `body` gives for each row.
    fn values<T, A: FromIterator<Option<T>>>(
        &self,
        columns: &[(Column, bool)],
        rows: usize,
        mut body: impl FnMut(&Row) -> Answer<T>,
    ) -> Result<A> {
        let value = |row| match body(&Row { columns, row }) {
            Ok(value) => Ok(Some(value)),
            Err(Stop::Unreadable(text)) if matches!(self.spec.body, Body::Test(..)) => {
                Err(unreadable(self.spec.name, &text))
            }
            Err(Stop::Null | Stop::Unreadable(_)) => Ok(None),
            Err(Stop::Failed(error)) => Err(failure(self.spec.name, error)),
        };
        (0..rows).map(value).collect()
    }

    /// What `write` appends for each row.
    fn written(
        &self,
        columns: &[(Column, bool)],
        rows: usize,
        write: impl Fn(&Row, &mut Vec<u8>) -> Answer<()>,
    ) -> Result<BinaryArray> {
        let mut data = Vec::new();
        let lengths: Vec<_> = self.values(columns, rows, |row| {
            let start = data.len();
            write(row, &mut data).map(|()| data.len() - start)
        })?;
        if data.len() > i32::MAX as usize {
            return Err(failure(self.spec.name, "over 2 GiB in one batch"));
        }
        let nulls = NullBuffer::from_iter(lengths.iter().map(Option::is_some));
        let offsets = OffsetBuffer::from_lengths(lengths.iter().map(|length| length.unwrap_or(0)));
        Ok(BinaryArray::try_new(offsets, data.into(), Some(nulls))?)
    }

    fn evaluate(&self, columns: &[(Column, bool)], rows: usize) -> Result<ArrayRef> {
        Ok(match (self.spec.body, columns) {
            (Body::Point(_), [(Column::Numbers(x), false), (Column::Numbers(y), false)])
                if let Some(points) = flat_points(x, y) =>
            {
                Arc::new(points)
            }
            (Body::Shape(body) | Body::Labelled(body) | Body::Point(body), _) => {
                Arc::new(self.written(columns, rows, |row, out| {
                    body(row).map(|shape| shape.write_bytes(out))
                })?)
            }
            (Body::Bytes(write), _) => Arc::new(self.written(columns, rows, write)?),
            (Body::Text(write), _) => {
                Arc::new(StringArray::try_from_binary(self.written(columns, rows, write)?)?)
            }
            (Body::Number(body), _) => {
                Arc::new(self.values::<_, Float64Array>(columns, rows, body)?)
            }
            (Body::Count(body), _) => Arc::new(self.values::<_, Int32Array>(columns, rows, body)?),
            (Body::Id(body), _) => Arc::new(self.values::<_, Int64Array>(columns, rows, body)?),
            (Body::Truth(body), _) => {
                Arc::new(self.values::<_, BooleanArray>(columns, rows, body)?)
            }
            (Body::Test(relation, wanted), _) => {
                let test = |row: &Row| match (row.shape(0), row.shape(1)) {
                    (Ok(first), Ok(second)) => Ok(first.is(relation, &second)? == wanted),
                    (Err(stop @ (Stop::Unreadable(_) | Stop::Failed(_))), _)
                    | (_, Err(stop @ (Stop::Unreadable(_) | Stop::Failed(_)))) => Err(stop),
                    _ => Ok(false),
                };
                Arc::new(self.values::<_, BooleanArray>(columns, rows, test)?)
            }
        })
    }
}

/// The error of a `function` that must be able to read `text`.
pub(super) fn unreadable(function: &str, text: &str) -> datafusion::common::DataFusionError {
    failure(function, format!("`{}`, which is not WKT", text.chars().take(60).collect::<String>()))
}

/// The usual case of `ST_Point`, a column at a time; `None` unless every number is finite.
fn flat_points(x: &Float64Array, y: &Float64Array) -> Option<BinaryArray> {
    let is_finite =
        |all: &Float64Array| all.values().iter().fold(true, |is, at| is & at.is_finite());
    if !is_finite(x) || !is_finite(y) {
        return None;
    }
    let pairs = x.values().iter().zip(y.values());
    let points: Vec<_> = pairs.map(|(&x, &y)| Geometry::point_bytes(Coord { x, y })).collect();
    let offsets = OffsetBuffer::from_repeated_length(Geometry::POINT_SIZE, x.len());
    let nulls = NullBuffer::union(x.nulls(), y.nulls());
    BinaryArray::try_new(offsets, points.into_flattened().into(), nulls).ok()
}

impl ScalarUDFImpl for Call {
    typed_by_fields!();

    fn return_field_from_args(&self, arguments: ReturnFieldArgs) -> Result<FieldRef> {
        self.form(arguments.arg_fields)?;
        let data_type = match (self.spec.body, arguments.scalar_arguments) {
            (Body::Labelled(_), [_, srid]) => {
                let srid = srid.and_then(|srid| srid.to_string().parse().ok());
                return Ok(Reference::from_id(srid.unwrap_or(0)).field(&self.name, true).into());
            }
            (Body::Shape(_) | Body::Labelled(_) | Body::Point(_), _) => {
                let inherited = arguments.arg_fields.iter().find_map(|field| Reference::of(field));
                return Ok(inherited.unwrap_or_default().field(&self.name, true).into());
            }
            (Body::Bytes(_), _) => DataType::Binary,
            (Body::Text(_), _) => DataType::Utf8,
            (Body::Number(_), _) => DataType::Float64,
            (Body::Count(_), _) => DataType::Int32,
            (Body::Id(_), _) => DataType::Int64,
            (Body::Truth(_) | Body::Test(..), _) => DataType::Boolean,
        };
        Ok(Field::new(&self.name, data_type, true).into())
    }

    fn invoke_with_args(&self, call: ScalarFunctionArgs) -> Result<ColumnarValue> {
        let mut columns = Vec::new();
        for (index, takes) in self.form(&call.arg_fields)?.into_iter().enumerate() {
            let field = &call.arg_fields[index];
            columns.push(match (&call.args[index], self.constants.get(index)) {
                (ColumnarValue::Array(array), _) => (Column::new(takes, field, array)?, false),
                (_, Some(Some(constant))) => (Column::Constant(constant.clone()), true),
                (ColumnarValue::Scalar(value), _) if takes == Takes::Shape => {
                    (Column::Constant(prepare(field, value)?), true)
                }
                (ColumnarValue::Scalar(value), _) => {
                    (Column::new(takes, field, &value.to_array()?)?, true)
                }
            });
        }
        if columns.iter().all(|(_, is_scalar)| *is_scalar) {
            let value = self.evaluate(&columns, 1)?;
            return ScalarValue::try_from_array(&value, 0).map(ColumnarValue::Scalar);
        }
        self.evaluate(&columns, call.number_rows).map(ColumnarValue::Array)
    }

    /// Parses the constant geometries among the arguments, once for all batches and threads.
    fn simplify(
        &self,
        arguments: Vec<Expr>,
        context: &SimplifyContext,
    ) -> Result<ExprSimplifyResult> {
        let fields = arguments.iter().map(|argument| field_of(argument, context.schema()));
        let fields = fields.collect::<Result<Vec<_>>>()?;
        let mut constants = Vec::new();
        for ((takes, argument), field) in self.form(&fields)?.iter().zip(&arguments).zip(&fields) {
            let value = argument.as_literal().filter(|_| *takes == Takes::Shape);
            let value = value.filter(|_| self.constants.is_empty());
            constants.push(value.map(|value| prepare(field, value)).transpose()?);
        }
        Ok(match constants.iter().any(Option::is_some) {
            true => {
                let bound = ScalarUDF::from(Self { constants, ..Self::new(self.spec) });
                ExprSimplifyResult::Simplified(bound.call(arguments))
            }
            false => ExprSimplifyResult::Original(arguments),
        })
    }
}
