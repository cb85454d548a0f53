//! Thrift types: what a message's field numbers stand for.

mod types;

pub use types::{Constant, Enumeration, Member, Need, Struct, Types, View, Wire};
