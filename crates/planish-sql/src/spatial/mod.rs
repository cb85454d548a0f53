//! The `ST_` functions of Esri's framework for Hadoop, and the join on them.
//!
//! Each scalar function is a row of [`table`], which [`call`] shows to DataFusion and runs on the
//! [`arguments`] of one row at a time.

mod aggregate;
mod arguments;
mod bodies;
mod call;
pub(crate) mod join;
mod lookup;
pub(crate) mod mark;
mod table;

use std::sync::Arc;

use datafusion::common::DataFusionError;
use datafusion::logical_expr::{AggregateUDF, ScalarUDF};
use planish_decode::Cause;

use crate::functions::refused;

pub(crate) fn scalars() -> impl Iterator<Item = Arc<ScalarUDF>> {
    table::FUNCTIONS.iter().map(|spec| Arc::new(call::Call::new(spec).into()))
}

pub(crate) fn aggregates() -> impl Iterator<Item = Arc<AggregateUDF>> {
    aggregate::Aggregate::all().map(|aggregate| Arc::new(aggregate.into()))
}

/// The error of `function`, which has `found` something that it has no answer for.
fn failure(function: &str, found: impl ToString) -> DataFusionError {
    refused(Cause::whole(format!("a value for {function}"), found.to_string()))
}
