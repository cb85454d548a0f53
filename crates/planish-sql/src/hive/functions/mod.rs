//! Hive's operators and built-in functions. Each family has a table of them, whose entries say what
//! expression a call becomes.

mod codes;
mod collections;
mod conditions;
mod json;
mod numbers;
mod text;
mod time;

use std::ops::RangeInclusive;

use datafusion::common::{Result, plan_err};
use datafusion::logical_expr::Expr;

use super::call::Call;
pub(super) use crate::druid::wrong_count;

/// Some names with spaces between, how many arguments they take, and what a call becomes.
type Entry = (&'static str, RangeInclusive<usize>, fn(&Call) -> Result<Expr>);

/// Any number of arguments.
const MANY: usize = usize::MAX;

/// What queries can call.
const NAMED: [&[Entry]; 7] = [
    codes::FUNCTIONS,
    collections::FUNCTIONS,
    conditions::FUNCTIONS,
    json::FUNCTIONS,
    numbers::FUNCTIONS,
    text::FUNCTIONS,
    time::FUNCTIONS,
];

/// What operators, clauses and aggregates are translated with.
const INTERNAL: [&[Entry]; 4] =
    [collections::INTERNAL, conditions::INTERNAL, json::INTERNAL, numbers::INTERNAL];

fn find(name: &str, families: &[&'static [Entry]]) -> Option<&'static Entry> {
    families.iter().copied().flatten().find(|entry| entry.0.split(' ').any(|own| own == name))
}

/// How many arguments the function `name` takes, if there is one.
pub(super) fn counts(name: &str) -> Option<RangeInclusive<usize>> {
    find(name, &NAMED).map(|entry| entry.1.clone())
}

pub(super) fn names() -> impl Iterator<Item = &'static str> {
    NAMED.into_iter().flatten().flat_map(|entry| entry.0.split(' '))
}

pub(super) fn expand(call: &Call) -> Result<Expr> {
    match find(call.name, &NAMED).or_else(|| find(call.name, &INTERNAL)) {
        Some((_, counts, expand)) if counts.contains(&call.arguments.len()) => expand(call),
        Some(_) => plan_err!("{}", wrong_count(call.name, call.arguments.len())),
        None => plan_err!("this is not supported"),
    }
}

/// A call of one of DataFusion's own functions.
fn standard(name: &str, arguments: Vec<Expr>) -> Result<Expr> {
    match crate::session::STATE.scalar_functions().get(name) {
        Some(function) => Ok(function.call(arguments)),
        None => plan_err!("there is no function `{name}`"),
    }
}
