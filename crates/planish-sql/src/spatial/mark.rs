//! Keeps a geometry one where DataFusion passes its bytes on without the mark on their field.

use datafusion::arrow::array::ArrayRef;
use datafusion::arrow::datatypes::{Field, FieldRef};
use datafusion::common::{DFSchema, Result};
use datafusion::logical_expr::{Expr, LogicalPlan, Projection, Union};
use planish_schema::{Reference, list_of};

use crate::functions::{Function, field_of};

/// The functions whose value is one of their arguments, or a list of them.
const CHOICES: [&str; 7] = ["coalesce", "nullif", "nvl", "nvl2", "greatest", "least", "make_array"];

/// Its argument, with this mark on its field or on its elements.
#[derive(Debug, PartialEq, Eq, Hash)]
struct Marked(Reference);

impl Function for Marked {
    fn name(&self) -> String {
        format!("geometry_{}", self.0.id())
    }

    fn field(&self, arguments: &[FieldRef]) -> Result<Field> {
        let marked = self.0.field("", true);
        Ok(if arguments[0].data_type().is_list() { list_of("", marked) } else { marked })
    }

    fn invoke(&self, arguments: &[ArrayRef], _: &[FieldRef], out: &Field) -> Result<ArrayRef> {
        Ok(planish_io::columns::fit(&arguments[0], out.data_type())?)
    }
}

/// The mark for a mixture of the values of `fields`, if some are geometries.
fn common(fields: impl Iterator<Item = FieldRef>) -> Option<Reference> {
    let all: Vec<_> = fields.filter_map(|field| Reference::of(&field)).collect();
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
        Expr::ScalarFunction(call) if CHOICES.contains(&call.name()) => call.args.iter().collect(),
        _ => return expr,
    };
    match common(options.into_iter().filter_map(|option| field_of(option, schema).ok())) {
        Some(reference) => Marked(reference).call(vec![expr]),
        None => expr,
    }
}

/// `union`, with one mark on each column of geometry in all its inputs.
pub(crate) fn union(union: Union) -> Result<Union> {
    let column =
        |at: usize| union.inputs.iter().map(move |input| input.schema().fields()[at].clone());
    let marks = Vec::from_iter((0..union.schema.fields().len()).map(|at| common(column(at))));
    if marks.iter().all(Option::is_none) {
        return Ok(union);
    }
    let inputs = union.inputs.into_iter().map(|input| {
        let columns =
            input.schema().columns().into_iter().zip(&marks).map(|(own, mark)| match mark {
                Some(mark) => Marked(mark.clone())
                    .call(vec![own.clone().into()])
                    .alias_qualified(own.relation, own.name),
                None => own.into(),
            });
        Ok(LogicalPlan::Projection(Projection::try_new(columns.collect(), input)?).into())
    });
    Union::try_new_with_loose_types(inputs.collect::<Result<_>>()?)
}
