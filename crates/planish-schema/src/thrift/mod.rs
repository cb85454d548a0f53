//! Thrift types: what a message's field numbers stand for.
//!
//! They are read from IDL ([`from_idl`]) or from the Java classes generated from it
//! ([`from_classes`]). Both readers only collect declarations; one resolver turns those into
//! [`Types`], so the two agree. [`to_idl`] writes any schema as IDL.

mod classes;
mod declared;
mod defaults;
mod idl;
mod names;
mod print;
mod resolve;
mod translate;
mod types;

pub use classes::{from_classes, is_struct_class};
pub use idl::from_idl;
pub use print::to_idl;
pub use types::{Constant, Enumeration, Member, Need, Struct, Types, View, Wire};
