//! Bytes in, Arrow batches and faults out. Nothing here does I/O or starts a thread.
//!
//! A [`Framer`] walks JSON or CSV, finds the records in it and hands each to a [`Records`]: a
//! [`Decoder`], which fills columns under a table of [`Rules`], or an [`Inferrer`], which learns a
//! schema. Both try a record in one optimistic pass first. Whatever that pass does not expect
//! (a duplicate key, a value that does not fit, bad syntax) makes it give up without a trace, and
//! a plain second reading decides. A [`ThriftDecoder`] and an [`AvroDecoder`] fill the same
//! columns.

mod avro;
mod binary;
mod builder;
mod coerce;
mod conform;
mod decoder;
mod fault;
mod feature;
mod frame;
mod infer;
pub mod json;
mod keys;
mod number;
mod rules;
mod run;
mod temporal;
mod thrift;

pub use avro::{AvroDecoder, BadDatum, Mismatch};
pub use binary::Flaw;
pub use coerce::base64;
pub use decoder::{ColumnDecoder, Decoder, DefaultError, TypeError};
pub use fault::{Cause, Fault, Span};
pub use fearless_simd::Level;
pub use feature::{FeatureDecoder, FeatureInferrer, Heading, read_geometry};
pub use frame::{
    CsvDialect, Cut, Findings, Framer, Halt, MessageReading, Records, RecordsPathError, Seams,
    State, Survey, Text, Wanted,
};
pub use infer::{Inferrer, type_of_numbers};
pub use number::Number;
pub use rules::{Blanks, Floats, Rules};
pub use thrift::{Protocol, ThriftDecoder};
