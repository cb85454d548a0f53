//! SQL over planish's tables, planned and in part run by DataFusion.
//!
//! A [`Sql`] is a parsed query. Given its tables' columns, it goes through these stages:
//!
//! 1. [`names`] finds what each name stands for, and spells the query as DataFusion needs it.
//! 2. DataFusion plans it, with the operators and functions of a dialect ([`operators`],
//!    [`functions`]), and after [`analyze`], [`unnest`] and [`mend`] optimises it.
//! 3. [`split`] cuts the plan. What works on one row at a time becomes steps of the job
//!    ([`compute`]), which run on the decoding threads and can blame a record. Only the rest is
//!    executed by DataFusion ([`merge`]).

mod analyze;
mod compute;
pub mod druid;
mod error;
mod functions;
pub mod hive;
mod mend;
mod merge;
mod names;
mod operators;
mod optimize;
mod session;
mod show;
mod spatial;
mod split;
mod stages;
mod statement;
mod unnest;

pub use statement::{Dialect, Sql, Statement, is_complete, parse};
