//! Where DataFusion's result would not be the standard's, a plan that gives the right one. Each
//! rewrite says what it mends, so that it can go when DataFusion no longer needs it.

mod bags;
pub(crate) mod distinct_from;
mod exprs;
mod sorts;
mod subqueries;

pub(crate) use bags::count_copies;
pub(crate) use exprs::expr;
pub(crate) use sorts::{fence_limits, pin_sort};
pub(crate) use subqueries::subqueries;
