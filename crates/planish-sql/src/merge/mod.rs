//! The part of a plan that DataFusion executes: joins, aggregates, sorts and all above them.
//!
//! A single feed is streamed. Several are spooled first, since a join reads them in an order of its
//! own while one pass may fill them all. Their sizes are then known, and the plan can be run again:
//! a hash join cannot use the disk, so one that runs out of memory is done over by sorting.

mod feed;
mod order;
mod pool;
mod sorted_joins;
mod spool;

use std::fmt;
use std::sync::Arc;

use datafusion::arrow::array::RecordBatch;
use datafusion::arrow::datatypes::SchemaRef;
use datafusion::common::tree_node::{Transformed, TreeNodeRecursion};
use datafusion::common::{DataFusionError, Result};
use datafusion::execution::SessionStateBuilder;
use datafusion::execution::disk_manager::{DiskManagerBuilder, DiskManagerMode};
use datafusion::execution::runtime_env::RuntimeEnvBuilder;
use datafusion::logical_expr::expr::Sort;
use datafusion::logical_expr::{Expr, LogicalPlan};
use datafusion::physical_plan::ExecutionPlanProperties;
use futures::stream::{BoxStream, StreamExt, TryStreamExt};
use parking_lot::Mutex;
use planish_engine::{Feeds, Merge, Merged};
use planish_io::columns::{batch, fit};
use planish_io::{Error, Scratch};
use tokio::runtime::Runtime;

use crate::error::failure;
use crate::mend::{fence_limits, pin_sort};
use crate::session::STATE;
use feed::Rows;
pub(crate) use feed::feed;
use sorted_joins::SortedJoins;

#[derive(Debug)]
pub(crate) struct MergePlan {
    plan: LogicalPlan,
    feeds: usize,
    is_spooled: bool,
    schema: SchemaRef,
}

impl MergePlan {
    /// If it `is_held`, no row comes out before the feeds have ended.
    pub fn new(plan: LogicalPlan, feeds: usize, schema: SchemaRef, is_held: bool) -> Result<Self> {
        let mut is_spooled = is_held || feeds > 1;
        plan.apply_with_subqueries(|plan| {
            is_spooled |= matches!(plan, LogicalPlan::RecursiveQuery(_) | LogicalPlan::Join(_));
            Ok(TreeNodeRecursion::Continue)
        })?;
        Ok(Self { plan: order::keep(plan)?, feeds, is_spooled, schema })
    }

    async fn start(
        &self,
        rows: &[Rows],
        memory: usize,
        scratch: &Scratch,
        sorts_joins: bool,
    ) -> Result<BoxStream<'static, Result<RecordBatch>>> {
        let disk = DiskManagerBuilder::default()
            .with_mode(DiskManagerMode::Directories(vec![scratch.path().to_owned()]))
            .with_max_temp_directory_size(u64::MAX);
        let runtime = RuntimeEnvBuilder::new()
            .with_memory_pool(Arc::new(pool::Pool::new(memory)))
            .with_disk_manager_builder(disk);
        let mut config = STATE.config().clone();
        config = config.with_batch_size((memory >> 14).clamp(512, 8192));
        let reserved = &mut config.options_mut().execution.sort_spill_reservation_bytes;
        *reserved = (*reserved).min(memory / 16);
        let mut rules = Vec::from_iter(STATE.physical_optimizers().iter().map(fence_limits));
        rules.splice(..0, sorts_joins.then(|| Arc::new(SortedJoins) as _));
        let state = SessionStateBuilder::new()
            .with_config(config)
            .with_runtime_env(runtime.build_arc()?)
            .with_physical_optimizer_rules(rules)
            .build();

        let ready = |node| feed::connect(node, rows).map(pin_sort).map(Transformed::yes);
        let plan = self.plan.clone().transform_up_with_subqueries(ready)?.data;
        let plan = state.query_planner().create_physical_plan(&plan, &state).await?;
        // The parts of a UNION ALL follow one another.
        let (parts, context) = (0..plan.output_partitioning().partition_count(), state.task_ctx());
        Ok(futures::stream::iter(parts)
            .map(move |part| plan.execute(part, context.clone()))
            .try_flatten()
            .boxed())
    }
}

impl Merge for MergePlan {
    fn schema(&self) -> SchemaRef {
        self.schema.clone()
    }

    fn is_blocking(&self) -> bool {
        // The optimiser drops a sort by constants, and stops a DISTINCT early under a limit.
        let is_keyed = |key: &Sort| matches!(key.expr, Expr::Column(_));
        let nodes: Vec<_> =
            std::iter::successors(Some(&self.plan), |plan| plan.inputs().first().copied())
                .collect();
        let lowest = nodes.into_iter().rev().find_map(|plan| match plan {
            LogicalPlan::Aggregate(aggregate) if !aggregate.aggr_expr.is_empty() => Some(true),
            LogicalPlan::Sort(sort) => Some(
                sort.expr.iter().all(is_keyed) && matches!(*sort.input, LogicalPlan::TableScan(_)),
            ),
            LogicalPlan::Limit(_) => Some(false),
            _ => None,
        });
        self.is_spooled || lowest == Some(true)
    }

    fn run(&self, feeds: Feeds, memory_limit: usize) -> Result<Merged, Error> {
        let unusable = |source| Error::Write { name: "the temporary folder".to_owned(), source };
        let scratch = Scratch::new().map_err(unusable)?;
        let runtime = tokio::runtime::Builder::new_current_thread().build().map_err(unusable)?;
        let feeds = Arc::new(Mutex::new(feeds));
        let (rows, memory) = match self.is_spooled {
            true => (
                spool::fill(&mut feeds.lock(), self.feeds, memory_limit / 4, &scratch)?,
                memory_limit - memory_limit / 4,
            ),
            false => (vec![Rows::Streamed(feeds.clone())], memory_limit),
        };
        let begin = |sorts_joins| {
            runtime.block_on(async {
                let mut batches = self.start(&rows, memory, &scratch, sorts_joins).await?;
                Ok((batches.try_next().await?, batches))
            })
        };
        let is_full = |error: &DataFusionError| {
            matches!(error.find_root(), DataFusionError::ResourcesExhausted(_))
        };
        let begun = begin(false).or_else(|error| {
            if self.is_spooled && is_full(&error) { begin(true) } else { Err(error) }
        });
        let (first, rest) = begun.map_err(failure)?;
        let batches = futures::stream::iter(first.map(Ok)).chain(rest).boxed();
        Ok(Box::new(Running { batches, schema: self.schema.clone(), runtime, _scratch: scratch }))
    }
}

/// The fields are dropped in this order.
struct Running {
    batches: BoxStream<'static, Result<RecordBatch>>,
    schema: SchemaRef,
    runtime: Runtime,
    _scratch: Scratch,
}

impl Iterator for Running {
    type Item = Result<RecordBatch, Error>;

    fn next(&mut self) -> Option<Self::Item> {
        let rows = self.runtime.block_on(self.batches.next())?.and_then(|rows| {
            let columns = rows
                .columns()
                .iter()
                .zip(self.schema.fields())
                .map(|(column, field)| fit(column, field.data_type()));
            Ok(batch(&self.schema, columns.collect::<Result<_, _>>()?, rows.num_rows())?)
        });
        if rows.is_err() {
            self.batches = futures::stream::empty().boxed();
        }
        Some(rows.map_err(failure))
    }
}

impl fmt::Display for MergePlan {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        crate::show::write_plan(&self.plan, &mut Default::default(), f)
    }
}
