//! A [`Job`] says what is to be done with records, and this crate does it.
//!
//! Front ends only build a job. To run one, the engine settles the schema, compiles each step
//! against it into a plan, and has every thread push its own batches through that plan.

mod batches;
mod flatten;
mod infer;
mod job;
mod parse;
mod plan;
mod rows;
mod run;

pub use batches::Batches;
pub use infer::Inferred;
pub use job::{Flatten, Job, Output, Parse, Port, Ports, Source, Step, Typing};
pub use run::Summary;
