//! Plans each hash join as a sort and a merge, which can use the disk.

use std::sync::Arc;

use datafusion::arrow::compute::SortOptions;
use datafusion::common::Result;
use datafusion::common::config::ConfigOptions;
use datafusion::common::tree_node::{Transformed, TreeNode};
use datafusion::physical_optimizer::PhysicalOptimizerRule;
use datafusion::physical_plan::ExecutionPlan;
use datafusion::physical_plan::joins::{HashJoinExec, SortMergeJoinExec};

/// It must come before the rule that adds the sorts.
#[derive(Debug)]
pub(super) struct SortedJoins;

impl PhysicalOptimizerRule for SortedJoins {
    fn optimize(
        &self,
        plan: Arc<dyn ExecutionPlan>,
        _: &ConfigOptions,
    ) -> Result<Arc<dyn ExecutionPlan>> {
        let sorted = plan.transform_up(|plan| {
            // Only a hash join knows what a null means to NOT IN.
            let join = plan
                .downcast_ref::<HashJoinExec>()
                .filter(|join| !join.null_aware && join.projection.is_none());
            let Some(HashJoinExec { left, right, on, filter, join_type, null_equality, .. }) = join
            else {
                return Ok(Transformed::no(plan));
            };
            let order = vec![SortOptions::default(); on.len()];
            let join = SortMergeJoinExec::try_new(
                left.clone(),
                right.clone(),
                on.clone(),
                filter.clone(),
                *join_type,
                order,
                *null_equality,
            )?;
            Ok(Transformed::yes(Arc::new(join) as _))
        });
        Ok(sorted?.data)
    }

    fn name(&self) -> &str {
        "sorted_joins"
    }

    fn schema_check(&self) -> bool {
        true
    }
}
