//! Rows that are equal in time and in every dimension as one, by DataFusion's aggregate.

use std::sync::Arc;

use datafusion::arrow::datatypes::{DataType, Schema, SchemaRef};
use datafusion::common::{Column, DFSchema, Result};
use datafusion::functions_aggregate::expr_fn::{first_value, last_value, max, min, sum};
use datafusion::logical_expr::{Aggregate, Expr, ExprFunctionExt, LogicalPlan, Projection, cast};

use super::column::Kind;
use super::dimension::Storage;
use super::metric::{Aggregator, Metric};
use super::operation::Typed;
use super::value::{Value, refuse};
use crate::functions::{Function, Summand};
use crate::merge::{self, MergePlan};

/// The columns of `rows` are so many `keys`, the `metrics`, and the time of each first or last one.
pub(super) fn plan(rows: &SchemaRef, keys: usize, metrics: &[Metric]) -> Result<MergePlan> {
    let column = |at: usize| Expr::from(Column::new_unqualified(rows.field(at).name()));
    let width = keys + metrics.len();
    let mut times = (width..rows.fields().len()).map(column);
    let (mut aggregates, mut results) = (Vec::new(), Vec::from_iter((0..keys).map(column)));
    for (at, metric) in (keys..).zip(metrics) {
        let (value, mut result) = (column(at), column(at));
        let aggregate = match (metric.aggregator, metric.storage) {
            (Aggregator::Sum, Storage::Long) => {
                result = total(&metric.name);
                sum(Summand.call(vec![value]))
            }
            (Aggregator::Sum, _) => sum(cast(value, DataType::Float64)),
            (Aggregator::Min, _) => min(value),
            (Aggregator::Max, _) => max(value),
            (end, _) => {
                let time = times.next().unwrap_or_else(|| column(0));
                let order = vec![time.clone().sort(true, false)];
                let pick = if end == Aggregator::First { first_value } else { last_value };
                pick(value, order.clone()).order_by(order).filter(time.is_not_null()).build()?
            }
        };
        aggregates.push(aggregate.alias(&metric.name));
        results.push(result.alias(&metric.name));
    }
    let feed = merge::feed(0, &Arc::new(DFSchema::try_from(rows.clone())?))?;
    let groups = Aggregate::try_new(feed.into(), (0..keys).map(column).collect(), aggregates)?;
    let plan = Projection::try_new(results, LogicalPlan::Aggregate(groups).into())?;
    let schema = Schema::new(rows.fields()[..width].to_vec());
    MergePlan::new(LogicalPlan::Projection(plan), 1, schema.into(), false)
}

/// A sum that was made in a wider type, as a long.
fn total(name: &str) -> Expr {
    let expected = format!("a sum that 64 bits hold in the metric `{name}`");
    let narrow =
        Typed::column(name, Kind::Any).then("long", Kind::Long, move |values| match values[0] {
            Value::Double(_) => refuse(&expected, "an overflow"),
            _ => Ok(std::mem::take(&mut values[0])),
        });
    narrow.expr
}
