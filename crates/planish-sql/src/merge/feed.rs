//! A feed as a table of DataFusion's.

use std::fmt;
use std::sync::Arc;

use async_trait::async_trait;
use datafusion::arrow::array::{RecordBatch, UInt64Array};
use datafusion::arrow::compute::SortOptions;
use datafusion::arrow::datatypes::{DataType, Field, Schema, SchemaRef};
use datafusion::catalog::{Session, TableProvider};
use datafusion::common::stats::Precision;
use datafusion::common::tree_node::TreeNodeRecursion;
use datafusion::common::{DFSchemaRef, DataFusionError, Result, Statistics};
use datafusion::datasource::provider_as_source;
use datafusion::execution::TaskContext;
use datafusion::logical_expr::{Expr, LogicalPlan, TableScan, TableSource, TableType};
use datafusion::physical_expr::expressions::Column;
use datafusion::physical_expr::{EquivalenceProperties, PhysicalExpr, PhysicalSortExpr};
use datafusion::physical_plan::execution_plan::{Boundedness, EmissionType};
use datafusion::physical_plan::stream::RecordBatchStreamAdapter;
use datafusion::physical_plan::{
    DisplayAs, DisplayFormatType, ExecutionPlan, Partitioning, PlanProperties,
    SendableRecordBatchStream, StatisticsArgs,
};
use parking_lot::Mutex;
use planish_engine::Feeds;

use super::order::ROW_NUMBER;
use super::spool::Spool;

/// The rows of one feed.
#[derive(Clone)]
pub(super) enum Rows {
    Streamed(Arc<Mutex<Feeds>>),
    Spooled(Arc<Spool>),
}

/// A feed in a plan that is not running.
struct Placeholder {
    number: usize,
    /// Whether the last column counts the rows.
    is_numbered: bool,
    schema: SchemaRef,
}

impl TableSource for Placeholder {
    fn schema(&self) -> SchemaRef {
        self.schema.clone()
    }
}

/// The node that stands for the feed `number`, whose columns are those of `schema`.
pub(crate) fn feed(number: usize, schema: &DFSchemaRef) -> Result<LogicalPlan> {
    Ok(LogicalPlan::TableScan(TableScan {
        table_name: format!("input{}", number + 1).into(),
        source: Arc::new(Placeholder {
            number,
            is_numbered: false,
            schema: schema.inner().clone(),
        }),
        projection: None,
        projected_schema: schema.clone(),
        filters: Vec::new(),
        fetch: None,
        statistics_requests: Default::default(),
    }))
}

/// `scan` with a last column that counts its rows, if it is a feed.
pub(super) fn numbered(scan: &TableScan) -> Result<Option<LogicalPlan>> {
    let Some(&Placeholder { number, .. }) = placeholder(scan) else { return Ok(None) };
    let count = Schema::new(vec![Field::new(ROW_NUMBER, DataType::UInt64, false)]);
    let schema = Arc::new(scan.projected_schema.join(&count.try_into()?)?);
    let source =
        Arc::new(Placeholder { number, is_numbered: true, schema: schema.inner().clone() });
    Ok(Some(LogicalPlan::TableScan(TableScan { source, projected_schema: schema, ..scan.clone() })))
}

fn placeholder(scan: &TableScan) -> Option<&Placeholder> {
    (&*scan.source as &dyn std::any::Any).downcast_ref()
}

/// `node`, reading its rows if it is a feed.
pub(super) fn connect(mut node: LogicalPlan, rows: &[Rows]) -> Result<LogicalPlan> {
    if let LogicalPlan::TableScan(scan) = &mut node
        && let Some(Placeholder { number, is_numbered, schema }) = placeholder(scan)
    {
        let order = is_numbered.then(|| {
            let counts = Arc::new(Column::new(ROW_NUMBER, schema.fields().len() - 1));
            [PhysicalSortExpr::new(counts, SortOptions { descending: false, nulls_first: false })]
        });
        let properties = PlanProperties::new(
            EquivalenceProperties::new_with_orderings(schema.clone(), order),
            Partitioning::UnknownPartitioning(1),
            EmissionType::Incremental,
            Boundedness::Bounded,
        );
        scan.source = provider_as_source(Arc::new(Feed {
            rows: rows[*number].clone(),
            is_numbered: *is_numbered,
            properties: properties.into(),
        }));
    }
    Ok(node)
}

#[derive(Clone)]
struct Feed {
    rows: Rows,
    is_numbered: bool,
    properties: Arc<PlanProperties>,
}

#[async_trait]
impl TableProvider for Feed {
    fn schema(&self) -> SchemaRef {
        self.properties.eq_properties.schema().clone()
    }

    fn table_type(&self) -> TableType {
        TableType::Base
    }

    async fn scan(
        &self,
        _: &dyn Session,
        _: Option<&Vec<usize>>,
        _: &[Expr],
        _: Option<usize>,
    ) -> Result<Arc<dyn ExecutionPlan>> {
        Ok(Arc::new(self.clone()))
    }
}

impl ExecutionPlan for Feed {
    fn name(&self) -> &str {
        "Feed"
    }

    fn properties(&self) -> &Arc<PlanProperties> {
        &self.properties
    }

    fn children(&self) -> Vec<&Arc<dyn ExecutionPlan>> {
        Vec::new()
    }

    fn apply_expressions(
        &self,
        _: &mut dyn FnMut(&Arc<dyn PhysicalExpr>) -> Result<TreeNodeRecursion>,
    ) -> Result<TreeNodeRecursion> {
        Ok(TreeNodeRecursion::Continue)
    }

    fn with_new_children(
        self: Arc<Self>,
        _: Vec<Arc<dyn ExecutionPlan>>,
    ) -> Result<Arc<dyn ExecutionPlan>> {
        Ok(self)
    }

    /// Waiting for a batch blocks the thread, which has nothing else to do meanwhile.
    fn execute(&self, _: usize, _: Arc<TaskContext>) -> Result<SendableRecordBatchStream> {
        let batches: Box<dyn Iterator<Item = Result<RecordBatch>> + Send> = match self.rows.clone()
        {
            Rows::Spooled(spool) => Box::new(spool.read()?),
            Rows::Streamed(feeds) => Box::new(std::iter::from_fn(move || {
                Some(
                    feeds
                        .lock()
                        .next()?
                        .map(|(_, batch)| batch)
                        .map_err(|error| DataFusionError::External(error.into())),
                )
            })),
        };
        let (schema, is_numbered, mut count) = (TableProvider::schema(self), self.is_numbered, 0);
        let batches = batches.map(move |batch| {
            let batch = batch?;
            if !is_numbered {
                return Ok(batch);
            }
            let first = count;
            count += batch.num_rows() as u64;
            let counts = Arc::new(UInt64Array::from_iter_values(first..count));
            Ok(RecordBatch::try_new(schema.clone(), [batch.columns(), &[counts]].concat())?)
        });
        let batches = futures::stream::iter(batches);
        Ok(Box::pin(RecordBatchStreamAdapter::new(TableProvider::schema(self), batches)))
    }

    fn statistics_from_inputs(
        &self,
        _: &[Arc<Statistics>],
        _: &StatisticsArgs,
    ) -> Result<Arc<Statistics>> {
        let unknown = Statistics::new_unknown(&TableProvider::schema(self));
        Ok(Arc::new(match &self.rows {
            // A join that probes with this feed keeps its order. That saves a sort, which is worth
            // building on a side that is somewhat larger.
            Rows::Spooled(spool) if self.is_numbered => {
                unknown.with_num_rows(Precision::Inexact(4 * spool.rows))
            }
            Rows::Spooled(spool) => unknown.with_num_rows(Precision::Exact(spool.rows)),
            Rows::Streamed(_) => unknown,
        }))
    }
}

impl DisplayAs for Feed {
    fn fmt_as(&self, _: DisplayFormatType, f: &mut fmt::Formatter) -> fmt::Result {
        f.write_str(self.name())
    }
}

impl fmt::Debug for Feed {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        f.write_str(self.name())
    }
}
