//! Keeps the order of the first table's rows through joins, subqueries and windows.
//!
//! Its feed gets a column of row numbers, and the result is sorted by that. The feed is known to be
//! in that order, so the optimiser drops the sort wherever the plan keeps it anyway, as a join with
//! a smaller table does.

use std::sync::Arc;

use datafusion::common::tree_node::{Transformed, TreeNode};
use datafusion::common::{Column, Result};
use datafusion::logical_expr::{Expr, JoinType, LogicalPlan, LogicalPlanBuilder, Projection};

use super::feed;

pub(super) const ROW_NUMBER: &str = "__row";

pub(super) fn keep(plan: LogicalPlan) -> Result<LogicalPlan> {
    if matches!(
        plan,
        LogicalPlan::Limit(_) | LogicalPlan::Projection(_) | LogicalPlan::SubqueryAlias(_)
    ) {
        return Ok(plan.map_children(|input| keep(input).map(Transformed::yes))?.data);
    }
    let mut reorders = false;
    let Some(numbered) = numbered(&plan, &mut reorders)?.filter(|_| reorders) else {
        return Ok(plan);
    };
    let own = plan.schema().columns().into_iter().map(Expr::Column).collect();
    let sorted =
        LogicalPlanBuilder::from(numbered).sort([row_number().sort(true, false)])?.build()?;
    Projection::try_new(own, sorted.into()).map(LogicalPlan::Projection)
}

fn row_number() -> Expr {
    Column::new_unqualified(ROW_NUMBER).into()
}

/// `plan` with the row numbers as one more column, if each of its rows has one.
fn numbered(plan: &LogicalPlan, reorders: &mut bool) -> Result<Option<LogicalPlan>> {
    use JoinType::{Inner, Left, LeftAnti, LeftMark, LeftSemi};
    let mut plan = plan.clone();
    let input = match &mut plan {
        LogicalPlan::TableScan(scan) => return feed::numbered(scan),
        LogicalPlan::Filter(filter) => &mut filter.input,
        LogicalPlan::SubqueryAlias(alias) => &mut alias.input,
        LogicalPlan::Projection(projection) => &mut projection.input,
        LogicalPlan::Window(window) => {
            *reorders = true;
            &mut window.input
        }
        LogicalPlan::Join(join)
            if matches!(join.join_type, Inner | Left | LeftAnti | LeftMark | LeftSemi) =>
        {
            *reorders = true;
            &mut join.left
        }
        _ => return Ok(None),
    };
    let Some(new) = numbered(input, reorders)? else { return Ok(None) };
    *input = Arc::new(new);
    if let LogicalPlan::Projection(Projection { mut expr, input, .. }) = plan {
        expr.push(input.schema().qualified_field_with_unqualified_name(ROW_NUMBER)?.into());
        return Ok(Some(LogicalPlan::Projection(Projection::try_new(expr, input)?)));
    }
    plan.recompute_schema().map(Some)
}
