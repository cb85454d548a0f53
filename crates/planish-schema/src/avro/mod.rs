//! Avro schemas (`.avsc`), read and written.
//!
//! Two attributes, which other Avro tools ignore, let an inferred schema survive the round trip:
//! `"logicalType": "json"` marks a string that holds any JSON, and a field's `"key"` gives its
//! real name where that is no valid Avro name.

mod default;
mod logical;
mod parse;
mod print;
mod wire;

pub use parse::parse;
pub use print::print;
pub use wire::{Encoding, Wire, WireRecord, Writer};
