//! Projections and filters as steps of a job. They name their columns, so they can be compiled for
//! a table that has only the leaves that they read.

use std::fmt;
use std::sync::Arc;

use datafusion::arrow::array::{Array, ArrayRef, AsArray, BooleanArray, RecordBatch};
use datafusion::arrow::compute::{and, filter_record_batch, prep_null_mask_filter};
use datafusion::arrow::datatypes::{DataType, Schema, SchemaRef};
use datafusion::common::tree_node::{Transformed, TreeNode, TreeNodeRecursion};
use datafusion::common::{DFSchema, Result, ScalarValue};
use datafusion::logical_expr::physical_planning_context::PhysicalPlanningContext;
use datafusion::logical_expr::utils::{conjunction, split_binary, split_conjunction};
use datafusion::logical_expr::{BinaryExpr, Case, Expr, Operator, lit};
use datafusion::physical_expr::{PhysicalExpr, create_physical_expr};
use planish_decode::Cause;
use planish_engine::{Applied, Compute, Transform};
use planish_io::Error;
use planish_io::columns::{batch, fit};
use planish_schema::Selection;

use crate::error::{Mistake, cause};
use crate::functions::{Cardinality, Elements, Function, PathCall, Record, field_of};
use crate::session::STATE;
use crate::show::{is_internal, show};

#[derive(Debug)]
pub(crate) struct Project {
    pub columns: Vec<(String, Expr)>,
    /// The names and types that the columns must come out with, if a sink or a merge is next.
    pub result: Option<SchemaRef>,
}

#[derive(Debug)]
pub(crate) struct Filter(pub Expr);

/// Adds what `expr` reads of a row, if `wanted` is read of its value.
fn read(expr: &Expr, wanted: &Selection, selection: &mut Selection) {
    let nothing = Selection::nothing();
    match expr {
        Expr::Column(column) => selection.add([column.name()], wanted),
        Expr::IsNull(value) | Expr::IsNotNull(value) => read(value, &nothing, selection),
        _ if let Some((call, [value])) = PathCall::called_by(expr) => read(
            value,
            &call.path.reads(if call.converts() { &Selection::All } else { wanted }),
            selection,
        ),
        _ if let Some((Elements { width: 1, .. }, [list])) = Elements::called_by(expr) => {
            read(list, wanted.member("0").unwrap_or(&nothing), selection)
        }
        _ if let Some((Record(names), columns)) = Record::called_by(expr) => {
            for (name, column) in names.iter().zip(columns) {
                read(column, wanted.member(name).unwrap_or(&nothing), selection);
            }
        }
        _ if let Some((_, [list])) = Cardinality::called_by(expr) => {
            read(list, &nothing, selection)
        }
        _ => {
            _ = expr.apply_children(|child| {
                read(child, &Selection::All, selection);
                Ok(TreeNodeRecursion::Continue)
            })
        }
    }
}

/// An expression, compiled.
pub(crate) struct Bound {
    quick: Arc<dyn PhysicalExpr>,
    /// For when that fails: the right side of AND and OR only sees rows that the left leaves open.
    guarded: Option<Arc<dyn PhysicalExpr>>,
    shown: String,
}

impl Bound {
    pub fn new(expr: &Expr, schema: &DFSchema) -> Result<Self> {
        let compile = |expr| {
            create_physical_expr(
                expr,
                schema,
                STATE.execution_props(),
                &PhysicalPlanningContext::default(),
            )
        };
        let guarded = expr.clone().transform_down(|expr| guard(expr, 0))?;
        let guarded = guarded.transformed.then(|| compile(&guarded.data)).transpose()?;
        Ok(Self { quick: compile(expr)?, guarded, shown: show(expr) })
    }

    /// Its value in the rows that are `alive`, or in all.
    pub fn evaluate(
        &self,
        rows: &RecordBatch,
        alive: Option<&BooleanArray>,
    ) -> Result<ArrayRef, Cause> {
        let run = |expr: &Arc<dyn PhysicalExpr>| {
            alive
                .map_or_else(|| expr.evaluate(rows), |alive| expr.evaluate_selection(rows, alive))?
                .into_array(rows.num_rows())
        };
        let outcome =
            run(&self.quick).or_else(|error| self.guarded.as_ref().map_or(Err(error), run));
        outcome.map_err(|error| cause(&error, &self.shown))
    }
}

/// A chain of AND or of OR as a CASE, which stops at the first part that settles it.
fn guard(expr: Expr, depth: usize) -> Result<Transformed<Expr>> {
    let Expr::BinaryExpr(BinaryExpr { op: op @ (Operator::And | Operator::Or), .. }) = &expr else {
        return Ok(Transformed::no(expr));
    };
    // Each level doubles the size.
    if depth > 6 {
        return Ok(Transformed::new(expr, false, TreeNodeRecursion::Jump));
    }
    let (settled, parts) = (*op == Operator::Or, split_binary(&expr, *op));
    let guarded = parts
        .iter()
        .map(|&part| Ok(part.clone().transform_down(|part| guard(part, depth + 1))?.data));
    let guarded = guarded.collect::<Result<Vec<_>>>()?;
    let settles =
        guarded.iter().map(|part| (part.clone().eq(lit(settled)).into(), lit(settled).into()));
    let is_unknown = guarded
        .iter()
        .map(|part| (part.clone().is_null().into(), lit(ScalarValue::Boolean(None)).into()));
    let case = Case::new(None, settles.chain(is_unknown).collect(), Some(lit(!settled).into()));
    Ok(Transformed::new(Expr::Case(case), true, TreeNodeRecursion::Jump))
}

fn bound<T>(input: &SchemaRef, bind: impl FnOnce(&DFSchema) -> Result<T>) -> Result<T, Error> {
    let outcome = DFSchema::try_from(input.clone()).and_then(|schema| bind(&schema));
    outcome.map_err(|error| Mistake::from(error).marked("", |_| None))
}

struct BoundProject {
    columns: Vec<Bound>,
    schema: SchemaRef,
}

impl Compute for Project {
    fn reads(&self, wanted: &Selection) -> Selection {
        let (mut selection, nothing) = (Selection::nothing(), Selection::nothing());
        for (name, expr) in &self.columns {
            let wanted = if self.result.is_some() {
                &Selection::All
            } else {
                wanted.member(name).unwrap_or(&nothing)
            };
            read(expr, wanted, &mut selection);
        }
        selection
    }

    fn bind(&self, input: &SchemaRef) -> Result<Box<dyn Transform>, Error> {
        bound(input, |input| {
            let field = |(name, expr): &(String, Expr)| {
                Ok((*field_of(expr, input)?).clone().with_name(name).with_nullable(true))
            };
            let schema = match &self.result {
                Some(result) => result.clone(),
                None => {
                    Schema::new(self.columns.iter().map(field).collect::<Result<Vec<_>>>()?).into()
                }
            };
            let columns = self
                .columns
                .iter()
                .map(|(_, expr)| Bound::new(expr, input))
                .collect::<Result<_>>()?;
            Ok(Box::new(BoundProject { columns, schema }) as _)
        })
    }
}

impl Transform for BoundProject {
    fn schema(&self) -> SchemaRef {
        self.schema.clone()
    }

    fn apply(&self, rows: &RecordBatch) -> Result<Applied, Cause> {
        let columns = self.columns.iter().zip(self.schema.fields()).map(|(column, field)| {
            let values = column.evaluate(rows, None);
            let values = values.and_then(|values| {
                fit(&values, field.data_type()).map_err(|error| cause(&error.into(), &column.shown))
            });
            let is_named = !is_internal(field.name()) && *field.name() != column.shown;
            values.map_err(|cause| Cause {
                field: if is_named { field.name().clone() } else { String::new() },
                ..cause
            })
        });
        let result = batch(&self.schema, columns.collect::<Result<_, _>>()?, rows.num_rows());
        result.map(Applied::from).map_err(|error| cause(&error.into(), "SELECT"))
    }
}

struct BoundFilter {
    whole: Expr,
    conditions: Vec<Bound>,
    schema: SchemaRef,
}

impl Compute for Filter {
    fn reads(&self, wanted: &Selection) -> Selection {
        let mut selection = wanted.clone();
        read(&self.0, &Selection::All, &mut selection);
        selection
    }

    fn bind(&self, input: &SchemaRef) -> Result<Box<dyn Transform>, Error> {
        let conditions = bound(input, |schema| {
            split_conjunction(&self.0).into_iter().map(|part| Bound::new(part, schema)).collect()
        })?;
        Ok(Box::new(BoundFilter { whole: self.0.clone(), conditions, schema: input.clone() }))
    }
}

impl Transform for BoundFilter {
    fn schema(&self) -> SchemaRef {
        self.schema.clone()
    }

    fn might_keep(&self, part: &RecordBatch) -> Option<BooleanArray> {
        let is_within = |condition: &&Expr| {
            !condition.is_volatile()
                && condition
                    .column_refs()
                    .iter()
                    .all(|column| part.column_by_name(column.name()).is_some())
        };
        let within =
            conjunction(split_conjunction(&self.whole).into_iter().filter(is_within).cloned())?;
        Filter(within).bind(part.schema_ref()).ok()?.apply(part).ok()?.kept
    }

    /// A row that one condition drops cannot fail another, in whatever order the optimiser has left
    /// them: those that fail are tried again on the rows that the others keep.
    fn apply(&self, rows: &RecordBatch) -> Result<Applied, Cause> {
        let failed = |error: datafusion::arrow::error::ArrowError| cause(&error.into(), "WHERE");
        let mut kept = BooleanArray::from(vec![true; rows.num_rows()]);
        let (mut pending, mut is_retry): (Vec<_>, _) = (self.conditions.iter().collect(), false);
        while !pending.is_empty() && kept.has_true() {
            let mut failing = Vec::new();
            for &condition in &pending {
                match condition.evaluate(rows, is_retry.then_some(&kept)) {
                    Ok(verdicts) => {
                        let verdicts = fit(&verdicts, &DataType::Boolean).map_err(failed)?;
                        kept = and(&kept, verdicts.as_boolean()).map_err(failed)?;
                        kept = if kept.nulls().is_some() {
                            prep_null_mask_filter(&kept)
                        } else {
                            kept
                        };
                    }
                    Err(cause) => failing.push((condition, cause)),
                }
            }
            if failing.len() == pending.len() {
                return Err(failing.swap_remove(0).1);
            }
            (pending, is_retry) =
                (failing.into_iter().map(|(condition, _)| condition).collect(), true);
        }
        Ok(Applied::keeping(filter_record_batch(rows, &kept).map_err(failed)?, kept))
    }
}

impl fmt::Display for Project {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str("compute")?;
        self.columns.iter().try_for_each(|(name, expr)| match show(expr) {
            shown if shown == *name => write!(f, "\n{shown}"),
            shown => write!(f, "\n{name} = {shown}"),
        })
    }
}

impl fmt::Display for Filter {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "keep rows where {}", show(&self.0))
    }
}
