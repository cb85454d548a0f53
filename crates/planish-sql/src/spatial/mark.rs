//! Keeps a geometry one where DataFusion passes its bytes on without the mark on their field.

use std::sync::Arc;

use datafusion::arrow::array::ArrayRef;
use datafusion::arrow::datatypes::{DataType, Field, FieldRef};
use datafusion::common::{DFSchema, Result};
use datafusion::logical_expr::{Expr, LogicalPlan, Projection, Union};
use planish_engine::nested::parts;
use planish_schema::{Reference, list_of, map_of};

use crate::functions::{Function, field_of};

/// The functions whose value is made of their arguments' values, as they are.
const CHOICES: &str = "coalesce nullif nvl nvl2 greatest least make_array array_element array_distinct \
    array_sort map map_values value_of without_nulls array_agg min max";

fn is_choice(name: &str) -> bool {
    CHOICES.split_whitespace().any(|own| own == name)
}

/// The values within the lists and maps of `field`.
fn innermost(field: &FieldRef) -> &FieldRef {
    match field.data_type() {
        DataType::List(_) | DataType::Map(..) => innermost(&parts(field.data_type())[0]),
        _ => field,
    }
}

/// Its argument, with this mark on its [`innermost`] values.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
struct Marked(Reference);

impl Function for Marked {
    fn name(&self) -> String {
        format!("geometry_{}", self.0.id())
    }

    fn field(&self, arguments: &[FieldRef]) -> Result<Field> {
        Ok(match arguments[0].data_type() {
            list @ DataType::List(_) => list_of("", self.field(parts(list))?),
            map @ DataType::Map(..) => map_of("", self.field(parts(map))?),
            _ => self.0.field("", true),
        })
    }

    fn invoke(&self, arguments: &[ArrayRef], _: &[FieldRef], out: &Field) -> Result<ArrayRef> {
        Ok(planish_io::columns::fit(&arguments[0], out.data_type())?)
    }
}

/// The mark for a mixture of the values of `fields`, if some are geometries.
fn common(fields: impl Iterator<Item = FieldRef>) -> Option<Reference> {
    let all: Vec<_> = fields.filter_map(|field| Reference::of(innermost(&field))).collect();
    let mut known = all.iter().filter(|reference| **reference != Reference::Unknown);
    let first = known.next().filter(|&first| known.all(|other| other == first));
    (!all.is_empty()).then(|| first.cloned().unwrap_or_default())
}

/// `expr`, marked if it chooses among geometries.
pub(crate) fn choice(expr: Expr, schema: &DFSchema) -> Expr {
    let options: Vec<&Expr> = match &expr {
        Expr::Case(case) => {
            case.when_then_expr.iter().map(|arm| &*arm.1).chain(case.else_expr.as_deref()).collect()
        }
        Expr::ScalarFunction(call) if is_choice(call.name()) => call.args.iter().collect(),
        _ => return expr,
    };
    match mark_among(options, schema) {
        Some(mark) => mark.call(vec![expr]),
        None => expr,
    }
}

fn mark_among<'a>(values: impl IntoIterator<Item = &'a Expr>, schema: &DFSchema) -> Option<Marked> {
    common(values.into_iter().filter_map(|value| field_of(value, schema).ok())).map(Marked)
}

/// `plan`, with a mark on each aggregate that gathers geometries or picks one.
pub(crate) fn aggregates(plan: LogicalPlan) -> Result<LogicalPlan> {
    let (calls, input) = match &plan {
        LogicalPlan::Aggregate(own) => (&own.aggr_expr, own.input.schema()),
        LogicalPlan::Window(own) => (&own.window_expr, own.input.schema()),
        _ => return Ok(plan),
    };
    let mark = |call: &Expr| match call.clone().unalias() {
        Expr::AggregateFunction(own) if is_choice(own.func.name()) => {
            mark_among(&own.params.args, input)
        }
        Expr::WindowFunction(own) if is_choice(own.fun.name()) => {
            mark_among(&own.params.args, input)
        }
        _ => None,
    };
    let mut marks = Vec::from_iter(calls.iter().map(mark));
    marks.splice(..0, (calls.len()..plan.schema().fields().len()).map(|_| None));
    if marks.iter().all(Option::is_none) { Ok(plan) } else { with_marks(plan.into(), &marks) }
}

/// `plan`, with one of `marks` for each column.
fn with_marks(plan: Arc<LogicalPlan>, marks: &[Option<Marked>]) -> Result<LogicalPlan> {
    let columns = plan.schema().columns().into_iter().zip(marks).map(|(own, mark)| match mark {
        Some(mark) => {
            mark.clone().call(vec![own.clone().into()]).alias_qualified(own.relation, own.name)
        }
        None => own.into(),
    });
    Projection::try_new(columns.collect(), plan).map(LogicalPlan::Projection)
}

/// `union`, with one mark on each column of geometry in all its inputs.
pub(crate) fn union(union: Union) -> Result<Union> {
    let column =
        |at: usize| union.inputs.iter().map(move |input| input.schema().fields()[at].clone());
    let marks =
        Vec::from_iter((0..union.schema.fields().len()).map(|at| common(column(at)).map(Marked)));
    if marks.iter().all(Option::is_none) {
        return Ok(union);
    }
    let inputs = union.inputs.into_iter().map(|input| with_marks(input, &marks).map(Arc::new));
    Union::try_new_with_loose_types(inputs.collect::<Result<_>>()?)
}
