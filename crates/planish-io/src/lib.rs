//! Sources, sinks, and the parallel pipeline between them.
//!
//! A [`Scan`] cuts [`Input`]s into chunks and has one [`Worker`] on each thread take a chunk all
//! the way: decode it, shape it, and encode it for a [`Sink`], while it is still in that core's
//! cache. What remains to be done in input order, such as the write itself, is a [`Delivery`].

mod avro;
pub mod columns;
pub mod drift;
mod error;
mod geoparquet;
mod input;
mod output;
mod pipeline;
mod reject;
pub mod store;
pub mod stream;
pub mod thrift;

pub use error::Error;
pub use input::{
    Blocks, Input, Marks, Progress, RowGroup, StoredRows, TablePart, as_utf8, avro_blocks,
    avro_schema, avro_schema_text, locate, parquet_fields, read_text, read_whole, row_groups,
};
pub use output::{
    Cells, Commit, Format, JsonStyle, Options, Pages, ParquetEncoder, ParquetWriter, PendingFile,
    Purpose, RowCheck, Scratch, Service, Sink, Target, Transaction, Unclaimed,
    discard_pending_files, dynamic_as_text, encode_rows, open_delimited, text_schema,
};
pub use pipeline::{Delivery, Origins, Outlet, STACK_SIZE, Scan, Stopped, Worker, run_parts};
pub use reject::{BadRecord, MessagePlace, Position, Reject};
