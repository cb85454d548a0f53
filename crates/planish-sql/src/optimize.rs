//! DataFusion's optimiser, kept from what would be wrong or slow.

use std::sync::Arc;

use datafusion::common::Result;
use datafusion::common::tree_node::{Transformed, TreeNode, TreeNodeRecursion};
use datafusion::execution::SessionState;
use datafusion::logical_expr::utils::{merge_schema, split_conjunction};
use datafusion::logical_expr::{Expr, Filter, LogicalPlan};
use datafusion::optimizer::{ApplyOrder, Optimizer, OptimizerConfig, OptimizerRule};

use crate::functions::{FromJson, Function};

type Rule = Arc<dyn OptimizerRule + Send + Sync>;

/// The rules that take each field from its record as early as they can.
const LEAF_RULES: [&str; 2] = ["extract_leaf_expressions", "push_down_leaf_projections"];

/// The usual rules.
pub(crate) fn rules() -> Vec<Rule> {
    let usual = Optimizer::new().rules.into_iter();
    let rules = usual.filter_map(|rule| match rule.name() {
        // A limit must count rows after the expressions that can reject them.
        "push_down_limit" => None,
        "push_down_filter" => Some(Arc::new(CarefulPushDown(rule)) as Rule),
        _ => Some(rule),
    });
    rules.collect()
}

pub(crate) fn optimize(plan: LogicalPlan, state: &SessionState) -> Result<LogicalPlan> {
    let without = |names: &[&str], plan| {
        let rules = state.optimizer().rules.iter().filter(|rule| !names.contains(&rule.name()));
        Optimizer::with_rules(rules.cloned().collect()).optimize(plan, state, |_, _| {})
    };
    // They would give each field that is taken from a parsed value a call of its own.
    let has_parsing = any_node(&plan, |node| node.expressions().iter().any(parses));
    match without(if has_parsing { &LEAF_RULES } else { &[] }, plan.clone()) {
        Ok(best) if !any_node(&best, lacks_column) => Ok(best),
        // These only save work, and lose track of their own columns in some nested joins.
        _ => without(&[&LEAF_RULES[..], &["common_sub_expression_eliminate"]].concat(), plan),
    }
}

fn any_node(plan: &LogicalPlan, test: impl Fn(&LogicalPlan) -> bool) -> bool {
    let search = plan.apply_with_subqueries(|node| {
        Ok(if test(node) { TreeNodeRecursion::Stop } else { TreeNodeRecursion::Continue })
    });
    matches!(search, Ok(TreeNodeRecursion::Stop))
}

/// Whether `node` reads a column that its inputs do not have.
fn lacks_column(node: &LogicalPlan) -> bool {
    let (given, exprs) = (merge_schema(&node.inputs()), node.expressions());
    !node.inputs().is_empty()
        && exprs.iter().flat_map(Expr::column_refs).any(|column| !given.has_column(column))
}

fn parses(expr: &Expr) -> bool {
    matches!(expr.exists(|part| Ok(FromJson::called_by(part).is_some())), Ok(true))
}

fn must_stay(Filter { predicate, input, .. }: &Filter) -> bool {
    match &**input {
        // Below, the value would be parsed once more.
        LogicalPlan::Projection(below) => predicate.column_refs().into_iter().any(|column| {
            below.schema.maybe_index_of_column(column).is_some_and(|at| parses(&below.expr[at]))
        }),
        // Below, a test of no column could not drop the total, which even no rows have.
        LogicalPlan::Aggregate(below) => {
            matches!(below.group_expr[..], [] | [Expr::GroupingSet(_)])
                && !split_conjunction(predicate).into_iter().all(Expr::any_column_refs)
        }
        _ => false,
    }
}

/// Pushes a filter down, unless it [`must_stay`].
#[derive(Debug)]
struct CarefulPushDown(Rule);

impl OptimizerRule for CarefulPushDown {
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
        match &plan {
            LogicalPlan::Filter(filter) if must_stay(filter) => Ok(Transformed::no(plan)),
            _ => self.0.rewrite(plan, config),
        }
    }
}
