//! Cuts a plan in two: above each table, as much as works on one row at a time; and the rest.

use std::collections::HashSet;
use std::sync::Arc;

use datafusion::arrow::datatypes::{DataType, SchemaRef};
use datafusion::common::tree_node::{Transformed, TreeNode, TreeNodeRecursion};
use datafusion::common::{Column, DFSchema, NullHandling, Result};
use datafusion::logical_expr::{Expr, FetchType, LogicalPlan, SkipType, Unnest};
use planish_engine::{Compiled, Flatten, Step};
use planish_schema::Path;

use crate::compute::{Filter, Project};
use crate::merge::{self, MergePlan};
use crate::names::unused;
use crate::session::Table;
use crate::show::{is_internal, show};

/// The steps from a table to some node of the plan.
struct Chain {
    table: usize,
    steps: Vec<Step>,
    /// A projection that is still to be added, so that it can be given the final types.
    last: Option<Vec<(String, Expr)>>,
    /// For each column of the node, what the steps call it.
    names: Vec<String>,
}

/// `plan` as steps whose rows have the columns of `result`. If it `is_held`, they end in a merge
/// that keeps them until its feeds have ended.
pub(crate) fn split(plan: LogicalPlan, result: SchemaRef, is_held: bool) -> Result<Compiled> {
    if let Some(chain) = Chain::of(&plan)?.filter(|_| !is_held) {
        return Ok(Compiled::new(vec![chain.finish(result)], None));
    }
    let mut feeds = Vec::new();
    let rest = plan.transform_down_with_subqueries(|plan| {
        let Some(chain) = Chain::of(&plan)? else { return Ok(Transformed::no(plan)) };
        feeds.push(chain.finish(plan.schema().inner().clone()));
        Ok(Transformed::new(
            merge::feed(feeds.len() - 1, plan.schema())?,
            true,
            TreeNodeRecursion::Jump,
        ))
    })?;
    let merge = MergePlan::new(rest.data, feeds.len(), result, is_held)?;
    Ok(Compiled::new(feeds, Some(Arc::new(merge))))
}

/// The table that `plan` reads, if all of it can be steps.
pub(crate) fn table_below(plan: &LogicalPlan) -> Result<Option<usize>> {
    Ok(Chain::of(plan)?.map(|chain| chain.table))
}

/// Whether `expr` can be computed from its row alone.
pub(crate) fn is_row_wise(expr: &Expr) -> bool {
    use Expr::*;
    let looks_elsewhere = |expr: &Expr| {
        Ok(matches!(
            expr,
            Exists(_)
                | InSubquery(_)
                | ScalarSubquery(_)
                | SetComparison(_)
                | OuterReferenceColumn(..)
        ))
    };
    matches!(expr.exists(looks_elsewhere), Ok(false))
}

impl Chain {
    fn of(plan: &LogicalPlan) -> Result<Option<Self>> {
        let input = match plan {
            LogicalPlan::TableScan(scan) => {
                let table = Table::number_of(scan);
                let names = scan
                    .projected_schema
                    .fields()
                    .iter()
                    .map(|field| field.name().clone())
                    .collect();
                return Ok(table.map(|table| Self { table, steps: Vec::new(), last: None, names }));
            }
            LogicalPlan::SubqueryAlias(alias) => return Self::of(&alias.input),
            LogicalPlan::Projection(_)
            | LogicalPlan::Filter(_)
            | LogicalPlan::Limit(_)
            | LogicalPlan::Unnest(_) => plan.inputs()[0],
            _ => return Ok(None),
        };
        let Some(mut chain) =
            Self::of(input)?.filter(|_| plan.expressions().iter().all(is_row_wise))
        else {
            return Ok(None);
        };
        let step = match plan {
            LogicalPlan::Projection(projection) => {
                let mut taken = HashSet::new();
                let mut columns = Vec::new();
                for (expr, field) in projection.expr.iter().zip(plan.schema().fields()) {
                    let expr = chain.renamed(expr, input.schema())?;
                    let name =
                        if is_internal(field.name()) { show(&expr) } else { field.name().clone() };
                    columns.push((unused(&name, &mut taken), expr));
                }
                let names = columns.iter().map(|(name, _)| name.clone()).collect();
                chain.flush(None);
                return Ok(Some(Self { last: Some(columns), names, ..chain }));
            }
            LogicalPlan::Filter(filter) => {
                Step::Compute(Arc::new(Filter(chain.renamed(&filter.predicate, input.schema())?)))
            }
            LogicalPlan::Limit(limit) => match (limit.get_skip_type()?, limit.get_fetch_type()?) {
                (SkipType::Literal(skip), FetchType::Literal(fetch)) => Step::Limit {
                    skip: skip as u64,
                    fetch: fetch.map_or(u64::MAX, |fetch| fetch as u64),
                },
                _ => return Ok(None),
            },
            LogicalPlan::Unnest(unnest) if let Some(flatten) = chain.explosion(unnest) => {
                Step::Flatten(flatten)
            }
            _ => return Ok(None),
        };
        chain.flush(None);
        chain.steps.push(step);
        Ok(Some(chain))
    }

    /// `expr`, with the steps' names for the columns of `schema`.
    fn renamed(&self, expr: &Expr, schema: &DFSchema) -> Result<Expr> {
        let renamed = expr.clone().unalias_nested().data.transform_up(|expr| match expr {
            Expr::Column(column) => Ok(Transformed::yes(
                Column::new_unqualified(&self.names[schema.index_of_column(&column)?]).into(),
            )),
            other => Ok(Transformed::no(other)),
        });
        Ok(renamed?.data)
    }

    /// The engine's way to do `unnest`, if that is of one list.
    fn explosion(&self, unnest: &Unnest) -> Option<Flatten> {
        let [(index, list)] = &unnest.list_type_columns[..] else { return None };
        let is_list = matches!(unnest.input.schema().field(*index).data_type(), DataType::List(_));
        let is_plain = is_list && list.depth == 1 && unnest.struct_type_columns.is_empty();
        (is_plain && unnest.options.null_handling != NullHandling::Preserve).then(|| Flatten {
            explode: vec![Path::column(&self.names[*index])],
            fields: self.names.iter().map(|name| (name.clone(), Path::column(name))).collect(),
            drops_empty: unnest.options.null_handling == NullHandling::Drop,
        })
    }

    fn flush(&mut self, result: Option<SchemaRef>) {
        self.steps.extend(
            self.last.take().map(|columns| Step::Compute(Arc::new(Project { columns, result }))),
        );
    }

    /// The table and the steps, whose rows have exactly the columns of `result`.
    fn finish(mut self, result: SchemaRef) -> (usize, Vec<Step>) {
        let as_is = |name: &String| (name.clone(), Expr::Column(Column::new_unqualified(name)));
        self.last.get_or_insert_with(|| self.names.iter().map(as_is).collect());
        self.flush(Some(result));
        (self.table, self.steps)
    }
}
