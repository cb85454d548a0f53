//! Single expressions that DataFusion computes or simplifies wrongly.

use std::sync::Arc;

use datafusion::arrow::array::{ArrayRef, AsArray};
use datafusion::arrow::datatypes::{
    DataType, Decimal128Type, Field, FieldRef, IntervalMonthDayNanoType, IntervalUnit,
};
use datafusion::common::tree_node::{Transformed, TreeNode};
use datafusion::common::{DFSchema, Result, ScalarValue};
use datafusion::logical_expr::{Between, BinaryExpr, Cast, Expr, Operator, lit, when};
use planish_io::columns::fit;

use crate::functions::{Arithmetic, Function, field_of};

/// One node, whose children are mended.
pub(crate) fn expr(mut expr: Expr, schema: &DFSchema) -> Result<Expr> {
    let type_of = |expr: &Expr| {
        field_of(expr, schema).map_or(DataType::Null, |field| field.data_type().clone())
    };
    let is_span = |own| matches!(type_of(own), DataType::Duration(_) | DataType::Interval(_));
    // -0.0 is 0.0 to `=` but not to a hash, and adding zero drops the sign.
    let unsigned = |float: &Expr| Arithmetic(Operator::Plus).call(vec![float.clone(), lit(0.0)]);
    let compares_spans = match &expr {
        Expr::BinaryExpr(BinaryExpr { left, op, right }) => {
            op.negate().is_some() && is_span(left) && is_span(right)
        }
        Expr::Between(Between { expr, low, high, .. }) => {
            is_span(expr) && is_span(low) && is_span(high)
        }
        _ => false,
    };
    if compares_spans {
        return Ok(expr.map_children(|span| Ok(Transformed::yes(Length.call(vec![span]))))?.data);
    }
    match &mut expr {
        // Two lists for one value are merged as if it could not be NULL.
        Expr::BinaryExpr(BinaryExpr { left, op: Operator::And | Operator::Or, right })
            if listed(left).is_some_and(|value| Some(value) == listed(right)) =>
        {
            **right = Opaque.call(vec![(**right).clone()])
        }
        // Beside a literal the cast is dropped, and the rounding with it.
        Expr::Cast(Cast { expr: value, field }) if rounds(&type_of(value), field.data_type()) => {
            return Ok(Opaque.call(vec![expr]));
        }
        Expr::InList(test) if type_of(&test.expr) == DataType::Float64 => {
            *test.expr = unsigned(&test.expr)
        }
        Expr::AggregateFunction(call) if call.params.distinct && call.func.name() == "count" => {
            let floats = call.params.args.iter_mut().filter(|value| type_of(value).is_floating());
            floats.for_each(|float| *float = unsigned(float));
        }
        // The default would be cut to the type of the value.
        Expr::WindowFunction(call)
            if let ("lag" | "lead", [value, _, default]) =
                (call.fun.name(), &call.params.args[..])
                && type_of(value).is_numeric()
                && type_of(default).is_floating() =>
        {
            call.params.args[0] = when(lit(true), value.clone()).otherwise(default.clone())?
        }
        // These would take an integer through a float.
        Expr::ScalarFunction(call)
            if let (
                "floor" | "ceil" | "trunc",
                [whole] | [whole, Expr::Literal(ScalarValue::Int64(Some(0..)), _)],
            ) = (call.name(), &call.args[..])
                && type_of(whole).is_integer() =>
        {
            return Ok(whole.clone());
        }
        _ => {}
    }
    Ok(expr)
}

/// The value that `test` looks for in a list, if it does.
fn listed(test: &Expr) -> Option<&Expr> {
    match test {
        Expr::Not(inner) => listed(inner),
        Expr::InList(list) => Some(&list.expr),
        _ => None,
    }
}

fn rounds(from: &DataType, to: &DataType) -> bool {
    use DataType::{Decimal128, Timestamp};
    match (from, to) {
        (Decimal128(_, from), Decimal128(_, to)) => to < from,
        (Decimal128(_, 1..), to) => to.is_integer(),
        (Timestamp(from, _), Timestamp(to, _)) => to < from,
        _ => false,
    }
}

/// Its argument, which the optimiser cannot see into.
#[derive(Debug, PartialEq, Eq, Hash)]
struct Opaque;

impl Function for Opaque {
    fn name(&self) -> String {
        "exactly".to_owned()
    }

    fn field(&self, arguments: &[FieldRef]) -> Result<Field> {
        Ok((*arguments[0]).clone())
    }

    fn invoke(&self, arguments: &[ArrayRef], _: &[FieldRef], _: &Field) -> Result<ArrayRef> {
        Ok(arguments[0].clone())
    }
}

/// A span of time in nanoseconds, with 30 days to a month. Arrow compares the days first, and so
/// takes 36 hours for less than a day.
#[derive(Debug, PartialEq, Eq, Hash)]
struct Length;

impl Function for Length {
    fn name(&self) -> String {
        "nanoseconds".to_owned()
    }

    fn field(&self, _: &[FieldRef]) -> Result<Field> {
        Ok(Field::new("", DataType::Decimal128(38, 0), true))
    }

    fn invoke(&self, arguments: &[ArrayRef], _: &[FieldRef], result: &Field) -> Result<ArrayRef> {
        const DAY: i128 = 86_400_000_000_000;
        let spans = fit(&arguments[0], &DataType::Interval(IntervalUnit::MonthDayNano))?;
        let lengths =
            spans.as_primitive::<IntervalMonthDayNanoType>().unary::<_, Decimal128Type>(|span| {
                (i128::from(span.months) * 30 + i128::from(span.days)) * DAY
                    + i128::from(span.nanoseconds)
            });
        Ok(Arc::new(lengths.with_data_type(result.data_type().clone())))
    }
}
