//! Subqueries in the forms that DataFusion turns into the right joins.
//!
//! Its join for `IN` knows no NULL, but for a plain `NOT IN`. It has none for `IN` or `EXISTS` in a
//! select list. And it correlates only by columns, where our keys are often fields.

use std::ops::RangeFrom;
use std::sync::Arc;

use datafusion::common::tree_node::{Transformed, TreeNode};
use datafusion::common::{Column, DFSchema, Result, ScalarValue, plan_err};
use datafusion::functions_aggregate::expr_fn::count;
use datafusion::logical_expr::expr::{Exists, InSubquery};
use datafusion::logical_expr::expr_rewriter::NamePreserver;
use datafusion::logical_expr::utils::{conjunction, merge_schema, split_conjunction_owned};
use datafusion::logical_expr::{
    BinaryExpr, Expr, Filter, LogicalPlan, LogicalPlanBuilder, Operator, exists, lit,
    scalar_subquery,
};

use crate::functions::field_of;
use crate::split::is_row_wise;

/// The types of `plan` must be settled.
pub(crate) fn subqueries(plan: LogicalPlan) -> Result<LogicalPlan> {
    let mut numbers = 1..;
    let mended = plan.transform_up_with_subqueries(|mut plan| {
        if !plan.expressions().iter().all(is_row_wise) {
            let (schema, names) = (merge_schema(&plan.inputs()), NamePreserver::new(&plan));
            let filters = matches!(plan, LogicalPlan::Filter(_) | LogicalPlan::Join(_));
            let mut mender = Mender { schema: &schema, filters, numbers: &mut numbers };
            let mend = |expr: Expr| {
                let name = names.save(&expr);
                let new = if filters { mender.condition(expr, true) } else { mender.value(expr) };
                Ok(new?.update_data(|new| name.restore(new)))
            };
            plan = plan.map_expressions(mend)?.map_data(LogicalPlan::recompute_schema)?.data;
        }
        Ok(Transformed::yes(match plan {
            LogicalPlan::Filter(filter) if filter.predicate.contains_outer() => {
                correlate_by_columns(filter, &mut numbers)?
            }
            other => other,
        }))
    });
    Ok(mended?.data)
}

struct Mender<'a> {
    schema: &'a DFSchema,
    /// Whether the expression is the condition of a filter or a join.
    filters: bool,
    /// For names that differ from all others.
    numbers: &'a mut RangeFrom<usize>,
}

fn fresh_name(numbers: &mut RangeFrom<usize>) -> String {
    format!("(key {})", numbers.next().unwrap_or_default())
}

fn is_correlated(plan: &LogicalPlan) -> bool {
    !plan.all_out_ref_exprs().is_empty()
}

/// Whether `plan` is an aggregate that gives one row even of no rows.
fn is_total(plan: &LogicalPlan) -> bool {
    match plan {
        LogicalPlan::Projection(projection) => is_total(&projection.input),
        LogicalPlan::Aggregate(aggregate) => aggregate.group_expr.is_empty(),
        _ => false,
    }
}

/// DataFusion would run these once for all outer rows, and not once for each.
fn check_correlation(plan: &LogicalPlan) -> Result<()> {
    let spans_rows = |node: &LogicalPlan| {
        let spans = matches!(node, LogicalPlan::Limit(_) | LogicalPlan::Window(_));
        Ok((spans || is_total(node)) && is_correlated(node))
    };
    if plan.exists(spans_rows)? {
        return plan_err!(
            "an IN or EXISTS that reads the outer row cannot have a limit, a window, or HAVING \
             with no GROUP BY; write it as a join"
        );
    }
    Ok(())
}

impl Mender<'_> {
    /// For where NULL is as good as false. If `is_required`, no row passes unless it holds.
    fn condition(&mut self, expr: Expr, is_required: bool) -> Result<Transformed<Expr>> {
        match &expr {
            Expr::BinaryExpr(BinaryExpr { op: op @ (Operator::And | Operator::Or), .. }) => {
                let is_required = is_required && *op == Operator::And;
                expr.map_children(|part| self.condition(part, is_required))
            }
            Expr::InSubquery(InSubquery { expr: value, subquery, negated })
                if !is_correlated(&subquery.subquery)
                    && is_row_wise(value)
                    && (is_required || !negated) =>
            {
                Ok(Transformed::no(expr))
            }
            _ => self.value(expr),
        }
    }

    fn value(&mut self, expr: Expr) -> Result<Transformed<Expr>> {
        expr.transform_up(|expr| {
            let (test, negated) = match expr {
                Expr::InSubquery(InSubquery { expr, subquery, negated }) => {
                    (self.is_among(*expr, subquery.subquery)?, negated)
                }
                Expr::Exists(Exists { subquery, negated }) => {
                    (self.has_row(subquery.subquery)?, negated)
                }
                other => return Ok(Transformed::no(other)),
            };
            Ok(Transformed::yes(if negated { !test } else { test }))
        })
    }

    fn has_row(&self, rows: Arc<LogicalPlan>) -> Result<Expr> {
        match &*rows {
            _ if is_total(&rows) => return Ok(lit(true)),
            LogicalPlan::Limit(limit)
                if limit.skip.is_none() && limit.fetch.as_deref() != Some(&lit(0_i64)) =>
            {
                return self.has_row(limit.input.clone());
            }
            _ => check_correlation(&rows)?,
        }
        if self.filters && is_correlated(&rows) {
            return Ok(exists(rows));
        }
        let total = LogicalPlanBuilder::from(rows).aggregate(None::<Expr>, [count(lit(1_i64))])?;
        Ok(scalar_subquery(total.build()?.into()).gt(lit(0_i64)))
    }

    /// True if some row has `value`, and else NULL if some row might.
    fn is_among(&mut self, value: Expr, rows: Arc<LogicalPlan>) -> Result<Expr> {
        if is_total(&rows) {
            return Ok(value.eq(scalar_subquery(rows)));
        }
        check_correlation(&rows)?;
        let outer = value.clone().transform_up(|part| match &part {
            Expr::Column(own) => {
                let field = field_of(&part, self.schema)?;
                Ok(Transformed::yes(Expr::OuterReferenceColumn(field, own.clone())))
            }
            _ => Ok(Transformed::no(part)),
        })?;
        let (name, only) = (fresh_name(self.numbers), rows.schema().qualified_field(0));
        let rows =
            LogicalPlanBuilder::from(rows.clone()).project([Expr::from(only).alias(&name)])?;
        let key = Expr::from(Column::new_unqualified(name));
        let some_row = |test: Expr| self.has_row(rows.clone().filter(test)?.build()?.into());
        let is_open =
            some_row(key.clone().is_null())?.or(value.is_null().and(some_row(lit(true))?));
        Ok(some_row(key.eq(outer.data))?.or(is_open.and(lit(ScalarValue::Boolean(None)))))
    }
}

/// Gives a column of its own to each expression that `filter` compares with the outer row.
fn correlate_by_columns(filter: Filter, numbers: &mut RangeFrom<usize>) -> Result<LogicalPlan> {
    let (mut correlated, plain): (Vec<_>, Vec<_>) =
        split_conjunction_owned(filter.predicate.clone())
            .into_iter()
            .partition(Expr::contains_outer);
    let own = Vec::from_iter(filter.input.schema().columns().into_iter().map(Expr::from));
    let mut keyed = own.clone();
    for part in &mut correlated {
        let Expr::BinaryExpr(BinaryExpr { left, op, right }) = part else { continue };
        for side in [left, right].into_iter().filter(|_| !op.is_logic_operator()) {
            if is_row_wise(side) && side.any_column_refs() && side.try_as_col().is_none() {
                let name = fresh_name(numbers);
                let key = std::mem::replace(&mut **side, Column::new_unqualified(&name).into());
                keyed.push(key.alias(name));
            }
        }
    }
    if keyed.len() == own.len() {
        return Ok(LogicalPlan::Filter(filter));
    }
    let keep =
        |rows, tests| conjunction(tests).into_iter().try_fold(rows, LogicalPlanBuilder::filter);
    keep(keep(filter.input.into(), plain)?.project(keyed)?, correlated)?.project(own)?.build()
}
