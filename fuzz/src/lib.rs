//! The fuzz targets. Each takes any bytes, as a user's file would hold them, and panics if planish
//! does or if two readings disagree. The ordinary tests include this module, and so check it.
//!
//! No target runs a job, writes a file, or opens a path or an address that its bytes name.

mod batches;
mod definitions;
mod documents;
mod records;
mod schemas;
mod shapes;

pub use definitions::{druid, expressions, flows, hive, spl};
pub use documents::{json, paths};
pub use records::{avro, csv, framing, thrift};
pub use schemas::{jar, schemas};
pub use shapes::geometry;
