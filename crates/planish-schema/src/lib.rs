//! What records look like, and how to point into them. Nothing here reads data.
//!
//! A [`Schema`] is the one type model behind every schema language; [`avro`] translates to and
//! from it. A [`Path`] names a place in a record, and the paths of a job add up to a
//! [`Selection`]. A [`Layout`] is a schema cut down to a selection and mapped to Arrow: the form
//! from which decoders are compiled.

pub mod avro;
mod date_pattern;
mod distinct;
mod from_arrow;
pub mod hive;
mod layout;
pub mod limits;
mod marks;
pub mod path;
mod scalar;
mod selection;
pub mod spl;
mod text;
pub mod thrift;
mod tree;
mod types;

pub use date_pattern::{DatePattern, TimeFormats, Zone, iso_time};
pub use layout::{Column, ColumnKind, Layout, Members, SchemaError};
pub use marks::{
    Dynamic, Reference, always_null, growing, is_always_null, is_empty_object, is_growing,
    is_wide_record, list_of, map_of,
};
pub use path::{Path, PathError, Step};
pub use scalar::{Enum, Length, Scalar, Unit};
pub use selection::Selection;
pub use text::{did_you_mean, excerpt, named, printable, same_but_for_case};
pub use types::{Collection, Fallback, Field, Record, RecordId, Schema, Slot, Type};
