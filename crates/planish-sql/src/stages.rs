//! A plan as one part or several, each of which can read the rows of those before it as a table.

use std::collections::HashSet;
use std::sync::Arc;

use datafusion::arrow::datatypes::{Field, Schema, SchemaRef};
use datafusion::common::tree_node::TreeNodeRecursion;
use datafusion::common::{Column, Result};
use datafusion::logical_expr::{Expr, LogicalPlan, LogicalPlanBuilder};
use datafusion::optimizer::optimize_projections::OptimizeProjections;
use datafusion::optimizer::{OptimizerContext, OptimizerRule};
use planish_engine::{Compiled, Merge};
use planish_io::columns::usual_field;

use crate::names::unused;
use crate::session::Table;
use crate::spatial;
use crate::split::split;

/// `plan` as steps. `sizes` are those of its tables.
pub(crate) fn compile(plan: LogicalPlan, sizes: &[u64]) -> Result<Compiled> {
    let mut taken = HashSet::new();
    let usual = |field: &Arc<Field>| {
        usual_field(field).with_name(unused(field.name(), &mut taken)).with_nullable(true)
    };
    let result = Schema::new(plan.schema().fields().iter().map(usual).collect::<Vec<_>>());
    let mut stages = Stages { sizes, earlier: Vec::new() };
    let plan = spatial::join::plan(plan, &mut stages)?;
    let plan = if plan.transformed { pruned(plan.data)? } else { plan.data };
    Ok(Compiled { earlier: stages.earlier, ..split(plan, result.into(), false)? })
}

/// `plan` without the columns that a rewritten join would take for nothing.
fn pruned(plan: LogicalPlan) -> Result<LogicalPlan> {
    Ok(OptimizeProjections::new().rewrite(plan, &OptimizerContext::new())?.data)
}

/// The number of the table of each reading in `plan`.
pub(crate) fn scanned_tables(plan: &LogicalPlan) -> Vec<usize> {
    let mut tables = Vec::new();
    _ = plan.apply_with_subqueries(|plan| {
        if let LogicalPlan::TableScan(scan) = plan {
            tables.extend(Table::number_of(scan));
        }
        Ok(TreeNodeRecursion::Continue)
    });
    tables
}

/// The parts that have been taken out of a plan.
pub(crate) struct Stages<'a> {
    sizes: &'a [u64],
    earlier: Vec<Compiled>,
}

impl Stages<'_> {
    /// How many bytes of input `plan` reads.
    pub fn size_of(&self, plan: &LogicalPlan) -> u64 {
        let tables = scanned_tables(plan).into_iter();
        tables.filter_map(|table| self.sizes.get(table).copied()).fold(0, u64::saturating_add)
    }

    /// Makes `plan` a part of its own. Returns its number as a table, and its columns, which are
    /// named by their places.
    pub fn add(&mut self, plan: LogicalPlan, is_held: bool) -> Result<(usize, SchemaRef)> {
        let numbered = |(field, place): (&Arc<Field>, usize)| {
            (**field).clone().with_name(format!("{}#{place}", field.name())).with_nullable(true)
        };
        let columns = Vec::from_iter(plan.schema().fields().iter().zip(1..).map(numbered));
        let columns = Arc::new(Schema::new(columns));
        self.earlier.push(split(pruned(plan)?, columns.clone(), is_held)?);
        Ok((self.sizes.len() + self.earlier.len() - 1, columns))
    }

    /// Gives the rows of `table` to `merge`.
    pub fn merge(&mut self, table: usize, merge: Arc<dyn Merge>) {
        self.earlier.push(Compiled::new(vec![(table, Vec::new())], Some(merge)));
    }

    /// A plan with the rows of `plan`, which come only once all parts so far have ended.
    pub fn hold(&mut self, plan: LogicalPlan) -> Result<LogicalPlan> {
        let names = plan.schema().columns();
        let (number, schema) = self.add(plan, true)?;
        let renamed = schema.fields().iter().zip(names).map(|(field, own)| {
            Expr::from(Column::new_unqualified(field.name()))
                .alias_qualified(own.relation, own.name)
        });
        let table = Arc::new(Table { number, schema: schema.clone() });
        LogicalPlanBuilder::scan("held", table, None)?.project(renamed)?.build()
    }
}
