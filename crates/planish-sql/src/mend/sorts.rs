//! Once a subquery's sort key is projected away, DataFusion's physical optimiser takes its rows to
//! be in no order. It then drops the sort, or moves a later one below the `LIMIT`.

use std::fmt;
use std::sync::Arc;

use datafusion::common::Result;
use datafusion::common::config::ConfigOptions;
use datafusion::common::tree_node::{Transformed, TreeNode, TreeNodeRecursion};
use datafusion::execution::TaskContext;
use datafusion::logical_expr::{Limit, LogicalPlan};
use datafusion::physical_expr::PhysicalExpr;
use datafusion::physical_optimizer::PhysicalOptimizerRule;
use datafusion::physical_plan::limit::GlobalLimitExec;
use datafusion::physical_plan::{
    DisplayAs, DisplayFormatType, ExecutionPlan, PlanProperties, SendableRecordBatchStream,
};

type Plan = Arc<dyn ExecutionPlan>;
type Rule = Arc<dyn PhysicalOptimizerRule + Send + Sync>;

/// `node`, under a limit that lets every row pass if it is a sort. Such a sort is never dropped.
pub(crate) fn pin_sort(node: LogicalPlan) -> LogicalPlan {
    match node {
        LogicalPlan::Sort(_) => {
            LogicalPlan::Limit(Limit { skip: None, fetch: None, input: node.into() })
        }
        other => other,
    }
}

/// `rule`, kept from moving a sort below a limit if it is the one that moves sorts.
pub(crate) fn fence_limits(rule: &Rule) -> Rule {
    if rule.name() == "EnsureRequirements" { Arc::new(Fenced(rule.clone())) } else { rule.clone() }
}

#[derive(Debug)]
struct Fenced(Rule);

impl PhysicalOptimizerRule for Fenced {
    fn optimize(&self, plan: Plan, config: &ConfigOptions) -> Result<Plan> {
        let fenced = plan.transform_up(|node| match node.is::<GlobalLimitExec>() {
            true => Ok(Transformed::yes(Arc::new(Fence(node)) as Plan)),
            false => Ok(Transformed::no(node)),
        })?;
        let open = self.0.optimize(fenced.data, config)?.transform_up(|node| {
            let inner = node.downcast_ref::<Fence>().map(|fence| fence.0.clone());
            Ok(inner.map_or(Transformed::no(node), Transformed::yes))
        })?;
        Ok(open.data)
    }

    fn name(&self) -> &str {
        self.0.name()
    }

    fn schema_check(&self) -> bool {
        true
    }
}

/// The rows of its input. It does not say that it keeps their order, so no sort passes it.
#[derive(Debug)]
struct Fence(Plan);

impl ExecutionPlan for Fence {
    fn name(&self) -> &str {
        "Fence"
    }

    fn properties(&self) -> &Arc<PlanProperties> {
        self.0.properties()
    }

    fn children(&self) -> Vec<&Plan> {
        vec![&self.0]
    }

    fn apply_expressions(
        &self,
        _: &mut dyn FnMut(&Arc<dyn PhysicalExpr>) -> Result<TreeNodeRecursion>,
    ) -> Result<TreeNodeRecursion> {
        Ok(TreeNodeRecursion::Continue)
    }

    fn with_new_children(self: Arc<Self>, mut children: Vec<Plan>) -> Result<Plan> {
        Ok(Arc::new(Self(children.swap_remove(0))))
    }

    fn execute(&self, part: usize, context: Arc<TaskContext>) -> Result<SendableRecordBatchStream> {
        self.0.execute(part, context)
    }
}

impl DisplayAs for Fence {
    fn fmt_as(&self, _: DisplayFormatType, f: &mut fmt::Formatter) -> fmt::Result {
        f.write_str(self.name())
    }
}
