//! Sources, sinks, and the parallel pipeline between them.
//!
//! A [`Scan`] cuts [`Input`]s into chunks and has one [`Worker`] on each thread take a chunk all
//! the way: decode it, shape it, and encode it for a [`Sink`], while it is still in that core's
//! cache. What remains to be done in input order, such as the write itself, is a [`Delivery`].

mod error;
mod input;
mod output;
mod pipeline;
mod reject;

pub use error::Error;
pub use input::{Input, Progress, locate, read_text};
pub use output::{
    Format, Options, PendingFile, Sink, Target, discard_pending_files, dynamic_as_text, text_schema,
};
pub use pipeline::{Delivery, Origins, Outlet, Scan, Stopped, Worker};
pub use reject::{BadRecord, Reject};
