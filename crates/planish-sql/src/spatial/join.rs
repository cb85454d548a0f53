//! A join on an `ST_` predicate as steps, which run on every core.
//!
//! The smaller side is read first, into an index. Each row of the other then gets the list of its
//! matches there, is unnested by it, and takes the columns of each match.

use std::sync::{Arc, OnceLock};

use datafusion::common::tree_node::{Transformed, TreeNode};
use datafusion::common::{Column, NullHandling, Result, ScalarValue, UnnestOptions};
use datafusion::logical_expr::utils::{conjunction, split_conjunction};
use datafusion::logical_expr::{
    BinaryExpr, Expr, Join, JoinType, LogicalPlan, LogicalPlanBuilder, Operator, lit,
};
use planish_geo::Relation;

use super::call::Call;
use super::lookup::{Lookup, Pick, Probe};
use super::table::Body;
use crate::functions::{Cardinality, Function};
use crate::split::{is_row_wise, table_below};
use crate::stages::{Stages, scanned_tables};

/// A table of up to this many bytes is as good to index as a smaller one.
const SMALL: u64 = 1 << 20;

/// Points take about this many times more room in an index than shapes, for each byte of input.
const POINT_WEIGHT: u64 = 8;

/// Where in the whole plan a node stands.
#[derive(Clone, Copy)]
struct Place {
    /// Whether the order of its rows shows in the result.
    is_ordered: bool,
    is_indexed: bool,
}

/// A condition that an index can answer.
struct Condition {
    function: &'static str,
    /// From the geometry of the left side to that of the right.
    relation: Relation,
    keys: [Expr; 2],
}

/// `plan` without its spatial joins, whose indexed sides are added to `stages`.
pub(crate) fn plan(plan: LogicalPlan, stages: &mut Stages) -> Result<Transformed<LogicalPlan>> {
    let scans = scanned_tables(&plan);
    Planner { stages, scans, count: 0 }.node(plan, Place { is_ordered: true, is_indexed: false })
}

struct Planner<'a, 's> {
    stages: &'a mut Stages<'s>,
    scans: Vec<usize>,
    /// How many indexes there are so far.
    count: usize,
}

impl Planner<'_, '_> {
    fn node(&mut self, plan: LogicalPlan, place: Place) -> Result<Transformed<LogicalPlan>> {
        let is_ordered = match &plan {
            LogicalPlan::Join(join) if let Some((condition, rest)) = condition_of(join) => {
                return self.join(join, condition, rest, place).map(Transformed::yes);
            }
            // Its tables change from one round to the next.
            LogicalPlan::RecursiveQuery(_) => return Ok(Transformed::no(plan)),
            LogicalPlan::Aggregate(_) | LogicalPlan::Sort(_) => false,
            _ => place.is_ordered,
        };
        let mut below = |input| self.node(input, Place { is_ordered, ..place });
        let plan =
            plan.map_subqueries(&mut below)?.transform_sibling(|at| at.map_children(below))?;
        if plan.transformed { plan.map_data(LogicalPlan::recompute_schema) } else { Ok(plan) }
    }

    fn join(
        &mut self,
        join: &Join,
        Condition { function, mut relation, mut keys }: Condition,
        rest: Option<Expr>,
        place: Place,
    ) -> Result<LogicalPlan> {
        let mut sides = [&join.left, &join.right].map(|side| (**side).clone());
        let [left, right] = [0, 1].map(|side| {
            let is_point = Call::called_by(&keys[side])
                .is_some_and(|(spec, _)| matches!(spec.body, Body::Point(_)));
            self.stages.size_of(&sides[side]).saturating_mul(if is_point {
                POINT_WEIGHT
            } else {
                1
            })
        });
        let indexes_left = match join.join_type {
            JoinType::Inner => left < right && (right > SMALL || !place.is_ordered),
            other => other == JoinType::Right,
        };
        if !indexes_left {
            sides.reverse();
            keys.reverse();
            relation = relation.converse();
        }
        let ([indexed, probing], [indexed_key, probing_key]) = (sides, keys);
        let indexed = self.node(indexed, Place { is_indexed: true, ..place })?.data;
        let probing = self.node(probing, place)?.data;

        let indexed_columns = indexed.schema().columns();
        let indexed = with_column(indexed, indexed_key.alias("__geometry"))?.build()?;
        let (rows, columns) = self.stages.add(indexed, false)?;
        self.count += 1;
        let number = self.count;
        let lookup =
            Arc::new(Lookup { number, function, relation, columns, built: OnceLock::new() });
        self.stages.merge(rows, lookup.clone());

        // Rows that are read before the index is complete must wait for it.
        let is_read_later = |table: usize| {
            !place.is_indexed && self.scans.iter().filter(|&&own| own == table).count() == 1
        };
        let probing = match table_below(&probing)?.is_some_and(is_read_later) {
            true => probing,
            false => self.stages.hold(probing)?,
        };
        let matches = Probe(lookup.clone()).call(vec![probing_key]);
        let empties = match join.join_type {
            JoinType::Inner => NullHandling::Drop,
            JoinType::Left | JoinType::Right => NullHandling::PreserveAndExpandEmpty,
            semi_or_anti => {
                let has_any = Cardinality.call(vec![matches]).gt(lit(0_i64));
                let keeps = if semi_or_anti == JoinType::LeftSemi { has_any } else { !has_any };
                return LogicalPlanBuilder::from(probing).filter(keeps)?.build();
            }
        };

        let row = Column::new_unqualified(format!("__match{number}"));
        let pairs = with_column(probing, matches.alias(row.name()))?.unnest_column_with_options(
            row.clone(),
            UnnestOptions::new().with_null_handling(empties),
        )?;
        let own = join.schema.columns();
        let value = |column: &Column| match indexed_columns.iter().position(|at| at == column) {
            Some(index) => (Pick(lookup.clone(), index).call(vec![row.clone().into()]))
                .alias_qualified(column.relation.clone(), column.name()),
            None => column.clone().into(),
        };
        let mut joined = pairs.project(own.iter().map(value).chain([row.clone().into()]))?;
        if let Some(rest) = rest {
            joined = joined.filter(rest)?;
        }
        if indexes_left && place.is_ordered && join.join_type == JoinType::Inner {
            joined = joined.sort([Expr::from(row).sort(true, false)])?;
        }
        joined.project(own.into_iter().map(Expr::from))?.build()
    }
}

fn with_column(plan: LogicalPlan, column: Expr) -> Result<LogicalPlanBuilder> {
    let own = plan.schema().columns().into_iter().map(Expr::from);
    LogicalPlanBuilder::from(plan).project(own.chain([column]))
}

/// The part of the join's condition that an index can answer, and the rest. A join on equal keys is
/// left to a hash table.
fn condition_of(join: &Join) -> Option<(Condition, Option<Expr>)> {
    use JoinType::{Inner, Left, LeftAnti, LeftSemi, Right};
    let mut parts = split_conjunction(join.filter.as_ref().filter(|_| join.on.is_empty())?);
    let across = |part: &Expr| {
        let (function, relation, [a, b]) = predicate(part)?;
        let is_of = |key: &Expr, side: &LogicalPlan| {
            let columns = key.column_refs();
            !columns.is_empty() && columns.iter().all(|column| side.schema().has_column(column))
        };
        let fits = |(_, left, right): &(_, &Expr, &Expr)| {
            is_of(left, &join.left) && is_of(right, &join.right)
        };
        let (relation, left, right) =
            [(relation, a, b), (relation.converse(), b, a)].into_iter().find(fits)?;
        (is_row_wise(part) && !part.is_volatile()).then(|| Condition {
            function,
            relation,
            keys: [left.clone(), right.clone()],
        })
    };
    let (index, condition) =
        parts.iter().enumerate().find_map(|(at, part)| Some((at, across(part)?)))?;
    parts.remove(index);
    // Whether an outer row has a match must be known from the index alone.
    let is_supported = match join.join_type {
        Inner => true,
        Left | Right | LeftSemi | LeftAnti => parts.is_empty(),
        _ => false,
    };
    is_supported.then(|| (condition, conjunction(parts.into_iter().cloned())))
}

/// `expr` as a relation that can only hold between geometries that are near each other.
fn predicate(expr: &Expr) -> Option<(&'static str, Relation, &[Expr; 2])> {
    let (call, limit) = match expr {
        Expr::BinaryExpr(BinaryExpr { left, op, right }) => {
            let (call, op, limit) = match left.as_literal() {
                Some(limit) => (right, op.swap()?, limit),
                None => (left, *op, right.as_literal()?),
            };
            match (op, limit) {
                (Operator::LtEq, ScalarValue::Float64(Some(most))) => (&**call, Some(*most)),
                (Operator::Lt, ScalarValue::Float64(Some(most))) => {
                    (&**call, Some(most.next_down()))
                }
                _ => return None,
            }
        }
        call => (call, None),
    };
    let (spec, arguments) = Call::called_by(call)?;
    let relation = match (spec.name, spec.body, limit) {
        (_, Body::Test(relation, true), None) => relation,
        ("ST_EnvIntersects", _, None) => Relation::BoxesMeet,
        ("ST_Distance", _, Some(most)) if most.is_finite() => Relation::Near(most),
        _ => return None,
    };
    Some((spec.name, relation, arguments.try_into().ok()?))
}
