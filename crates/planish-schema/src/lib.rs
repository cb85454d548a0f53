//! What records look like, and how to point into them. Nothing here reads data.
//!
//! A [`Schema`] is the one type model behind every schema language; [`avro`] translates to and
//! from it. A [`Path`] names a place in a record, and the paths of a job add up to a
//! [`Selection`]. A [`Layout`] is a schema cut down to a selection and mapped to Arrow: the form
//! from which decoders are compiled.

pub mod avro;
mod dynamic;
mod layout;
pub mod limits;
mod path;
mod selection;
mod text;
mod tree;
mod types;

pub use dynamic::Dynamic;
pub use layout::{Column, ColumnKind, Layout, Members, SchemaError, is_always_null};
pub use path::{Path, PathError, Step};
pub use selection::Selection;
pub use text::{did_you_mean, printable};
pub use types::{Enum, Fallback, Field, Record, RecordId, Scalar, Schema, Slot, Type, Unit};
