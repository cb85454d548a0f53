//! What Apache Druid does with each record, as DataFusion expressions and one aggregate.
//!
//! An [`Ingestion`] is a spec's data schema as plain data. Given the columns of the decoded records,
//! each name is resolved by a [`scope`], each expression and filter becomes a tree of calls
//! ([`operation`]), and those become the steps of a job. A column that needs no conversion is passed
//! on as it is.

mod column;
mod dimension;
mod expression;
mod field;
mod filter;
mod functions;
mod granularity;
mod ingestion;
mod jq;
mod lambda;
mod metric;
mod operation;
mod pattern;
mod rollup;
mod scope;
mod survey;
mod syntax;
mod timestamp;
mod value;
mod watch;

pub use dimension::{Dimension, Discovery, MultiValue, Storage};
pub use field::Extractor;
pub use filter::{Filter, Limit, Order, Test};
pub(crate) use functions::{Template, wrong_count};
pub use granularity::{Granularity, Period};
pub use ingestion::{Ingestion, TIME};
pub use jq::Jq;
pub use metric::{Aggregator, Metric};
pub use pattern::Pattern;
pub use syntax::Expression;
pub use timestamp::{TimeFormat, Timestamp, iso_millis};
pub(crate) use value::Value;
