//! `INTERSECT ALL` and `EXCEPT ALL`. DataFusion plans them as joins that keep or drop every copy of
//! a row. With the copies numbered, each has at most one match.

use std::sync::Arc;

use datafusion::common::tree_node::Transformed;
use datafusion::common::{Column, NullEquality, Result};
use datafusion::functions_window::expr_fn::row_number;
use datafusion::logical_expr::{Expr, ExprFunctionExt, LogicalPlan, LogicalPlanBuilder};

pub(crate) fn count_copies(plan: LogicalPlan) -> Result<LogicalPlan> {
    let counted = plan.transform_up_with_subqueries(|plan| match plan {
        // Until the plan is optimised, only a set operation matches NULL with NULL.
        LogicalPlan::Join(mut join)
            if join.null_equality == NullEquality::NullEqualsNull
                && !matches!(*join.left, LogicalPlan::Distinct(_)) =>
        {
            let own = join.schema.columns();
            let keys = (numbered(&mut join.left, "(left)")?, numbered(&mut join.right, "(right)")?);
            join.on.push(keys);
            let joined = LogicalPlanBuilder::from(LogicalPlan::Join(join).recompute_schema()?);
            joined.project(own.into_iter().map(Expr::from))?.build().map(Transformed::yes)
        }
        other => Ok(Transformed::no(other)),
    });
    Ok(counted?.data)
}

/// Adds a column that counts each row's copies so far, and returns it.
fn numbered(rows: &mut Arc<LogicalPlan>, name: &str) -> Result<Expr> {
    let all = rows.schema().columns().into_iter().map(Expr::from).collect();
    let number = row_number().partition_by(all).build()?.alias(name);
    *rows = LogicalPlanBuilder::from(rows.clone()).window([number])?.build()?.into();
    Ok(Column::new_unqualified(name).into())
}
