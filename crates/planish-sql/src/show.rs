//! Expressions and plans much as a person would write them.

use std::collections::HashMap;
use std::fmt;

use datafusion::common::Column;
use datafusion::common::tree_node::{Transformed, TreeNode};
use datafusion::logical_expr::{Expr, LogicalPlan, SortExpr};

use crate::functions::{Arithmetic, FromJson, Function, PathCall, Rank, Summand, Total, Unrank};

/// Whether the planner made the name of a column up.
pub(crate) fn is_internal(name: &str) -> bool {
    name.starts_with("__") || name.ends_with(')')
}

pub(crate) fn show(expr: &Expr) -> String {
    spell(expr, &HashMap::new())
}

/// `meanings` has what some columns stand for.
fn spell(expr: &Expr, meanings: &HashMap<String, String>) -> String {
    let shown = expr.clone().transform_up(|expr| {
        let text = match &expr {
            _ if let Some((call, [value])) = PathCall::called_by(&expr) => {
                call.show(&value.to_string())
            }
            _ if let Some((call, [text])) = FromJson::called_by(&expr) => {
                call.show(&text.to_string())
            }
            _ if let Some((Arithmetic(operator), [left, right])) = Arithmetic::called_by(&expr) => {
                format!("({left} {operator} {right})")
            }
            _ if let Some((_, [value])) = Summand::called_by(&expr) => value.to_string(),
            _ if let Some((_, [value])) = Rank::called_by(&expr) => value.to_string(),
            _ if let Some((_, [value])) = Unrank::called_by(&expr) => value.to_string(),
            _ if let Some((_, [value])) = Total::called_by(&expr) => value.to_string(),
            Expr::Column(column) if let Some(meaning) = meanings.get(column.name()) => {
                meaning.clone()
            }
            Expr::Alias(alias) if is_internal(&alias.name) => alias.expr.to_string(),
            Expr::Literal(value, _) if value.data_type().is_string() && !value.is_null() => {
                format!("'{value}'")
            }
            Expr::Literal(value, _) => value.to_string(),
            _ => return Ok(Transformed::no(expr)),
        };
        Ok(Transformed::yes(Expr::Column(Column::new_unqualified(text))))
    });
    shown.map_or_else(|_| expr.to_string(), |shown| shown.data.to_string())
}

/// Writes a line for each node of `plan`, from its inputs to its result.
pub(crate) fn write_plan(
    plan: &LogicalPlan,
    meanings: &mut HashMap<String, String>,
    f: &mut fmt::Formatter,
) -> fmt::Result {
    let mut subqueries = Vec::new();
    _ = plan.apply_subqueries(|subquery| {
        subqueries.push(subquery.clone());
        Ok(datafusion::common::tree_node::TreeNodeRecursion::Continue)
    });
    subqueries.iter().chain(plan.inputs()).try_for_each(|input| write_plan(input, meanings, f))?;
    let list = |exprs: &[Expr]| {
        exprs.iter().map(|expr| spell(expr, meanings)).collect::<Vec<_>>().join(", ")
    };
    let all = plan.expressions();
    match plan {
        LogicalPlan::SubqueryAlias(_) | LogicalPlan::Subquery(_) => Ok(()),
        LogicalPlan::Projection(_) if all.iter().all(|expr| matches!(expr, Expr::Column(_))) => {
            Ok(())
        }
        LogicalPlan::TableScan(scan) => writeln!(f, "take {}", scan.table_name),
        LogicalPlan::Projection(_) => writeln!(f, "compute {}", list(&all)),
        LogicalPlan::Filter(_) => writeln!(f, "keep rows where {}", list(&all)),
        LogicalPlan::Sort(sort) => {
            let key =
                |key: &SortExpr| spell(&key.expr, meanings) + if key.asc { "" } else { " DESC" };
            writeln!(f, "sort by {}", sort.expr.iter().map(key).collect::<Vec<_>>().join(", "))
        }
        LogicalPlan::Window(_) => writeln!(f, "over windows, compute {}", list(&all)),
        LogicalPlan::Aggregate(all) if all.group_expr.is_empty() => {
            writeln!(f, "aggregate {}", list(&all.aggr_expr))
        }
        LogicalPlan::Aggregate(all) => {
            writeln!(f, "group by {}: {}", list(&all.group_expr), list(&all.aggr_expr))
        }
        LogicalPlan::Join(join) => {
            let keys = join.on.iter().map(|(left, right)| left.clone().eq(right.clone()));
            writeln!(
                f,
                "join ({}) on [{}]",
                join.join_type,
                list(&keys.chain(join.filter.clone()).collect::<Vec<_>>())
            )
        }
        other => writeln!(f, "{}", other.display()),
    }?;
    for expr in &all {
        let name = expr.qualified_name().1;
        if is_internal(&name) && !matches!(expr, Expr::Column(_)) {
            meanings.insert(name, spell(expr, meanings));
        }
    }
    Ok(())
}
