//! `FROM t CROSS JOIN UNNEST(x)`, which DataFusion cannot run as a join, as an unnesting of `t`.

use datafusion::common::tree_node::{Transformed, TreeNode, TreeNodeRecursion};
use datafusion::common::{
    Column, NullHandling, Result, ScalarValue, TableReference, UnnestOptions, plan_err,
};
use datafusion::logical_expr::{Expr, JoinType, LogicalPlan, LogicalPlanBuilder, Projection};

use crate::functions::{Function, One};

pub(crate) fn plan(plan: LogicalPlan) -> Result<LogicalPlan> {
    let planned = plan.transform_down_with_subqueries(|plan| {
        let unnested = match &plan {
            LogicalPlan::Projection(own) if let Some(list) = list_of(own)? => {
                unnest((*own.input).clone(), own, None, list, NullHandling::Drop)?
            }
            LogicalPlan::Join(join)
                if let Some((table, own)) = lateral(&join.right)
                    && let Some(list) = list_of(own)? =>
            {
                let is_true = |filter: &&Expr| {
                    matches!(filter, Expr::Literal(ScalarValue::Boolean(Some(true)), _))
                };
                let filter = join.filter.as_ref().filter(|filter| !is_true(filter));
                let empties = match (join.join_type, filter) {
                    (JoinType::Inner, _) if join.on.is_empty() => NullHandling::Drop,
                    (JoinType::Left, None) if join.on.is_empty() => {
                        NullHandling::PreserveAndExpandEmpty
                    }
                    _ => {
                        return plan_err!(
                            "UNNEST can only be in an inner join, or in a LEFT JOIN ... ON TRUE"
                        );
                    }
                };
                let list = list.transform_up(|expr| match expr {
                    Expr::OuterReferenceColumn(_, column)
                        if join.left.schema().has_column(&column) =>
                    {
                        Ok(Transformed::yes(column.into()))
                    }
                    other => Ok(Transformed::no(other)),
                })?;
                let rows = LogicalPlanBuilder::from(unnest(
                    (*join.left).clone(),
                    own,
                    Some(table),
                    list.data,
                    empties,
                )?);
                filter.cloned().into_iter().try_fold(rows, LogicalPlanBuilder::filter)?.build()?
            }
            _ => return Ok(Transformed::no(plan)),
        };
        Ok(Transformed::yes(unnested))
    });
    Ok(planned?.data)
}

/// The name and the columns of a lateral table.
fn lateral(plan: &LogicalPlan) -> Option<(&TableReference, &Projection)> {
    let LogicalPlan::SubqueryAlias(table) = plan else { return None };
    let input = if let LogicalPlan::Subquery(inner) = &*table.input {
        &inner.subquery
    } else {
        &table.input
    };
    if let LogicalPlan::Projection(columns) = &**input {
        Some((&table.alias, columns))
    } else {
        None
    }
}

/// The list, if these are the columns of an `UNNEST`.
fn list_of(columns: &Projection) -> Result<Option<Expr>> {
    let mut list = None;
    for column in columns.expr.iter().take(1) {
        column.apply(|expr| {
            list = One::called_by(expr).map(|(_, arguments)| arguments[0].clone());
            Ok(if list.is_some() { TreeNodeRecursion::Stop } else { TreeNodeRecursion::Continue })
        })?;
    }
    Ok(list)
}

/// The columns of `input`, and for each element of `list`, `columns` as those of `table`.
fn unnest(
    input: LogicalPlan,
    columns: &Projection,
    table: Option<&TableReference>,
    list: Expr,
    empties: NullHandling,
) -> Result<LogicalPlan> {
    let element =
        Column::new_unqualified(format!("({})", table.map_or("element", TableReference::table)));
    let kept: Vec<_> = input.schema().columns().into_iter().map(Expr::Column).collect();
    let mut all = kept.clone();
    for (expr, field) in columns.expr.iter().zip(columns.schema.fields()) {
        let expr = expr.clone().unalias().transform_down(|expr| match One::called_by(&expr) {
            Some(_) => Ok(Transformed::yes(element.clone().into())),
            None => Ok(Transformed::no(expr)),
        })?;
        all.push(expr.data.alias_qualified(table.cloned(), field.name()));
    }
    LogicalPlanBuilder::from(input)
        .project(kept.into_iter().chain([list.alias(element.name())]))?
        .unnest_column_with_options(element, UnnestOptions::new().with_null_handling(empties))?
        .project(all)?
        .build()
}
