//! Keeps the optimiser from copying a call of `from_json` to each place that uses its value.

use std::sync::Arc;

use datafusion::common::Result;
use datafusion::common::tree_node::{Transformed, TreeNode, TreeNodeRecursion};
use datafusion::logical_expr::{Expr, LogicalPlan};
use datafusion::optimizer::{ApplyOrder, Optimizer, OptimizerConfig, OptimizerRule};

use crate::functions::{FromJson, Function};

type Rule = Arc<dyn OptimizerRule + Send + Sync>;

/// `usual`, as it should be for `plan`.
pub(crate) fn optimizer(usual: &Optimizer, plan: &LogicalPlan) -> Result<Optimizer> {
    let search = plan.apply_with_subqueries(|node| {
        let is_found = node.expressions().iter().any(parses);
        Ok(if is_found { TreeNodeRecursion::Stop } else { TreeNodeRecursion::Continue })
    })?;
    let rules = usual.rules.iter().filter_map(|rule| match rule.name() {
        _ if search != TreeNodeRecursion::Stop => Some(rule.clone()),
        // They would give each field that is taken from the value a call of its own.
        "extract_leaf_expressions" | "push_down_leaf_projections" => None,
        "push_down_filter" => Some(Arc::new(NotPastParsing(rule.clone())) as Rule),
        _ => Some(rule.clone()),
    });
    Ok(Optimizer::with_rules(rules.collect()))
}

fn parses(expr: &Expr) -> bool {
    matches!(expr.exists(|part| Ok(FromJson::called_by(part).is_some())), Ok(true))
}

/// Pushes a filter down, but not below the parsing of a value that it reads.
#[derive(Debug)]
struct NotPastParsing(Rule);

impl OptimizerRule for NotPastParsing {
    fn name(&self) -> &str {
        self.0.name()
    }

    fn apply_order(&self) -> Option<ApplyOrder> {
        self.0.apply_order()
    }

    fn rewrite(
        &self,
        plan: LogicalPlan,
        config: &dyn OptimizerConfig,
    ) -> Result<Transformed<LogicalPlan>> {
        if let LogicalPlan::Filter(filter) = &plan
            && let LogicalPlan::Projection(below) = &*filter.input
            && filter.predicate.column_refs().into_iter().any(|column| {
                below.schema.maybe_index_of_column(column).is_some_and(|at| parses(&below.expr[at]))
            })
        {
            return Ok(Transformed::no(plan));
        }
        self.0.rewrite(plan, config)
    }
}
