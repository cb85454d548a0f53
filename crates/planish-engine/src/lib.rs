//! A [`Job`] says what is to be done with records, and this crate does it.
//!
//! Front ends only build a job. To run one, the engine settles each source's schema, compiles the
//! steps against it into a plan, and has every thread push its own batches through that plan. SQL
//! lives elsewhere, and joins in through the traits [`Query`], [`Compute`] and [`Merge`].

mod batches;
mod execute;
mod explain;
mod feeder;
mod flatten;
mod ingest;
mod job;
mod outputs;
mod pass;
pub mod path;
mod plan;
mod query;
mod rows;
mod run;
mod source;
mod step;
mod steps;
mod stored;
mod table;
mod trace;

pub use batches::{Batches, Collected, Tapped};
pub use ingest::Rounds;
pub use job::{Job, Port, Ports, Settings};
pub use query::{Applied, Compiled, Compute, Feeds, Merge, Merged, Query, Transform};
pub use run::Summary;
pub use source::{Inferred, InputFormat, Outline, Source, Typing};
pub use step::{Flatten, Fork, Output, Parse, Step, Update};
pub use steps::nested;
pub use table::{Encoding, Store, Table};
pub use trace::failure_after_merge;
