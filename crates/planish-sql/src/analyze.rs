//! Two rewrites of a plan before it is optimised.

use std::sync::Arc;

use datafusion::arrow::datatypes::{DataType, TimeUnit};
use datafusion::common::tree_node::{Transformed, TreeNode};
use datafusion::common::{Column, DFSchema, Result};
use datafusion::logical_expr::expr_rewriter::NamePreserver;
use datafusion::logical_expr::utils::merge_schema;
use datafusion::logical_expr::{
    Cast, Expr, LogicalPlan, Operator, Projection, SortExpr, cast, lit, when,
};
use planish_engine::path::Want;
use planish_schema::is_always_null;

use crate::functions::{
    Arithmetic, AsText, Cardinality, Elements, Function, PathCall, Rank, ToJson, field_of,
    is_dynamic, is_ranked,
};
use crate::mend;
use crate::show::show;
use crate::spatial::mark;

/// Makes a dynamic value text wherever it is more than passed on or looked into, and checks the
/// conversions that DataFusion does not.
pub(crate) fn settle_types(plan: LogicalPlan) -> Result<LogicalPlan> {
    let settled = plan.transform_up_with_subqueries(|mut plan| {
        use LogicalPlan::{Distinct, RecursiveQuery, Union, Unnest};
        if matches!(plan, Distinct(_) | RecursiveQuery(_) | Union(_) | Unnest(_)) {
            plan = plan.map_children(|input| with_text(input).map(Transformed::yes))?.data;
        }
        if let Union(union) = plan {
            plan = Union(mark::union(union)?);
        }
        plan = plan
            .map_subqueries(|subquery| {
                subquery.map_children(|input| with_text(input).map(Transformed::yes))
            })?
            .data;
        let (schema, names) = (merge_schema(&plan.inputs()), NamePreserver::new(&plan));
        let passes_on = matches!(plan, LogicalPlan::Projection(_) | Unnest(_));
        if let LogicalPlan::Sort(sort) = &mut plan {
            rank_keys(&mut sort.expr, &schema);
        }
        let plan = plan.map_expressions(|expr| {
            let rewrite = |expr: Expr| {
                let name = names.save(&expr);
                let expr = expr.transform_down(|expr| rank_within(expr, &schema))?.data;
                let expr = expr.transform_up(|expr| settle(expr, &schema))?.data;
                Ok(Transformed::yes(name.restore(if passes_on {
                    expr
                } else {
                    as_text(expr, &schema)?.data
                })))
            };
            if matches!(expr, Expr::GroupingSet(_)) {
                expr.map_children(rewrite)
            } else {
                rewrite(expr)
            }
        })?;
        plan.map_data(|plan| mark::aggregates(plan.recompute_schema()?))
    });
    Ok(settled?.data)
}

fn ranks(expr: &Expr, schema: &DFSchema) -> bool {
    field_of(expr, schema).is_ok_and(|field| is_ranked(&field))
}

fn rank_keys(keys: &mut [SortExpr], schema: &DFSchema) {
    for key in keys.iter_mut().filter(|key| ranks(&key.expr, schema)) {
        key.expr = Rank { keeps_text: false }.call(vec![key.expr.clone()]);
    }
}

fn rank_within(mut expr: Expr, schema: &DFSchema) -> Result<Transformed<Expr>> {
    match &mut expr {
        Expr::WindowFunction(call) => rank_keys(&mut call.params.order_by, schema),
        Expr::AggregateFunction(call) => rank_keys(&mut call.params.order_by, schema),
        _ => {}
    }
    Ok(Transformed::yes(expr))
}

fn as_text(expr: Expr, schema: &DFSchema) -> Result<Transformed<Expr>> {
    Ok(match field_of(&expr, schema) {
        Ok(field) if is_dynamic(&field) => Transformed::yes(AsText.call(vec![expr.unalias()])),
        _ => Transformed::no(expr),
    })
}

/// `plan` with no marked column, for mixing with others.
fn with_text(plan: LogicalPlan) -> Result<LogicalPlan> {
    let is_marked = |field: &_| is_dynamic(field) || is_always_null(field);
    if !plan.schema().fields().iter().any(|field| is_marked(field)) {
        return Ok(plan);
    }
    let columns = plan.schema().iter().map(|(table, field)| match Expr::from((table, field)) {
        column if is_marked(field) => {
            AsText.call(vec![column]).alias_qualified(table.cloned(), field.name())
        }
        column => column,
    });
    Projection::try_new(columns.collect(), plan.into()).map(LogicalPlan::Projection)
}

/// One node, whose children are settled.
fn settle(expr: Expr, schema: &DFSchema) -> Result<Transformed<Expr>> {
    let type_of =
        |expr| field_of(expr, schema).map_or(DataType::Null, |field| field.data_type().clone());
    let converted =
        |value: &Expr, want| PathCall::converting(show(value), want).call(vec![value.clone()]);
    let knows_json = matches!(expr, Expr::Alias(_) | Expr::IsNull(_) | Expr::IsNotNull(_))
        || PathCall::called_by(&expr).is_some()
        || AsText::called_by(&expr).is_some()
        || ToJson::called_by(&expr).is_some()
        || Rank::called_by(&expr).is_some_and(|(_, values)| ranks(&values[0], schema))
        || Elements::called_by(&expr).is_some()
        || Cardinality::called_by(&expr).is_some();
    let is_varying_path = matches!(&expr, Expr::ScalarFunction(call) if crate::functions::rpath_want(call.name()).is_some());
    let expr = match expr {
        _ if knows_json => return Ok(Transformed::no(expr)),
        Expr::ScalarFunction(mut call) if is_varying_path => {
            call.args[1] = as_text(call.args[1].clone(), schema)?.data;
            Expr::ScalarFunction(call)
        }
        _ => expr.map_children(|child| as_text(child, schema))?.data,
    };
    Ok(Transformed::yes(match &expr {
        Expr::Negative(value) if type_of(value).is_integer() => {
            Arithmetic(Operator::Minus).call(vec![lit(0_i64), (**value).clone()])
        }
        Expr::Cast(Cast { expr: value, field }) => match (&type_of(value), field.data_type()) {
            (DataType::Float64 | DataType::Utf8, DataType::Float32) => {
                converted(value, Want::Float32)
            }
            (nested, DataType::Utf8) if nested.is_nested() => converted(value, Want::Text),
            // As a number, a time is milliseconds.
            (number, to @ DataType::Timestamp(_, zone))
            | (DataType::Timestamp(_, zone), to @ number)
                if number.is_integer() =>
            {
                let millis = DataType::Timestamp(TimeUnit::Millisecond, zone.clone());
                cast(cast((**value).clone(), millis), to.clone())
            }
            _ => mend::expr(expr, schema)?,
        },
        _ => mark::choice(mend::expr(expr, schema)?, schema),
    }))
}

/// Moves the expressions within aggregates, sorts and windows to a projection below them. There
/// they work on single rows, so a failure can be blamed on its record.
pub(crate) fn hoist(plan: LogicalPlan) -> Result<LogicalPlan> {
    let hoisted = plan.transform_up_with_subqueries(|plan| {
        if !matches!(
            plan,
            LogicalPlan::Aggregate(_) | LogicalPlan::Sort(_) | LogicalPlan::Window(_)
        ) {
            return Ok(Transformed::no(plan));
        }
        let (columns, names) = (plan.schema().columns(), NamePreserver::new(&plan));
        let mut hoisted = Vec::new();
        let plan = plan
            .map_expressions(|expr| {
                let name = names.save(&expr);
                Ok(hoist_within(expr, &mut hoisted)?.update_data(|expr| name.restore(expr)))
            })?
            .data;
        if hoisted.is_empty() {
            return Ok(Transformed::no(plan));
        }
        let plan = plan
            .map_children(|input| {
                let computed =
                    hoisted.iter().map(|expr: &Expr| expr.clone().alias(hoisted_name(expr)));
                let all = input
                    .schema()
                    .columns()
                    .into_iter()
                    .map(Expr::Column)
                    .chain(computed)
                    .collect();
                Ok(Transformed::yes(LogicalPlan::Projection(Projection::try_new(
                    all,
                    input.into(),
                )?)))
            })?
            .data
            .recompute_schema()?;
        let own = columns.into_iter().map(Expr::Column).collect();
        Ok(Transformed::yes(LogicalPlan::Projection(Projection::try_new(own, Arc::new(plan))?)))
    });
    Ok(hoisted?.data)
}

/// It differs from the name that the node above gives its own column.
fn hoisted_name(expr: &Expr) -> String {
    format!("({})", show(expr))
}

fn hoist_within(expr: Expr, hoisted: &mut Vec<Expr>) -> Result<Transformed<Expr>> {
    match expr {
        Expr::Column(_) | Expr::Literal(..) | Expr::GroupingSet(_) => Ok(Transformed::no(expr)),
        _ if expr.contains_outer() => Ok(Transformed::no(expr)),
        Expr::AggregateFunction(mut call) => {
            // The filter may be there to keep an argument from failing.
            if let Some(filter) = &call.params.filter {
                for argument in call
                    .params
                    .args
                    .iter_mut()
                    .filter(|argument| !matches!(argument, Expr::Column(_) | Expr::Literal(..)))
                {
                    *argument = when((**filter).clone(), argument.clone()).end()?;
                }
            }
            Expr::AggregateFunction(call).map_children(|child| hoist_within(child, hoisted))
        }
        Expr::Alias(_) | Expr::WindowFunction(_) => {
            expr.map_children(|child| hoist_within(child, hoisted))
        }
        _ if !expr.any_column_refs() => Ok(Transformed::no(expr)),
        _ => {
            let name = hoisted_name(&expr);
            match hoisted.iter().find(|other| hoisted_name(other) == name) {
                Some(other) if *other != expr => return Ok(Transformed::no(expr)),
                Some(_) => {}
                None => hoisted.push(expr),
            }
            Ok(Transformed::yes(Expr::Column(Column::new_unqualified(name))))
        }
    }
}
