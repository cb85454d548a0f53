//! JSON's syntax, with no knowledge of schemas: checking it, viewing it and writing it.
//!
//! The grammar is RFC 8259 plus bare `NaN`, `Infinity` and `-Infinity`, less escapes of lone
//! surrogates, which no UTF-8 string can hold. UTF-8 itself is checked by the framer.

pub(crate) mod digits;
mod escapes;
pub(crate) mod scan;
pub(crate) mod syntax;
mod value;
pub mod write;

pub use value::{Json, Kind};
