//! IBM Streams' SPL: its types, and the outline of a program around them.
//!
//! [`Program`] reads definitions and the heads of invocations, and passes over all else. So any
//! program can serve as a schema, and only the types that are used have to be supported.

mod cursor;
mod lower;
mod print;
mod program;
mod resolve;
mod translate;
mod types;
mod written;

use std::sync::Arc;

pub use cursor::{Cursor, Name, Token};
pub use print::print;
pub use program::{Composite, Invocation, Program};
pub use resolve::Resolver;
pub use types::{Attribute, Tuple, Type};

use crate::{Schema, SchemaError};

/// Reads the tuple type `name` of a program. Without a name it is the output of the program's one
/// JSONToTuple, or else the one tuple type that no other has in it.
pub fn parse(text: &str, name: Option<&str>) -> Result<Schema, SchemaError> {
    Ok(Resolver::new(&Program::parse(text)?).root(name)?.into())
}

/// Reads one type, or a list of attributes, as the only field of a record.
pub fn parse_type(text: &str) -> Result<Schema, SchemaError> {
    let program = Program::of_type(text)?;
    let ty = Resolver::new(&program).definition(0, 0)?.ty;
    Ok(Arc::new(Tuple::new(vec![Attribute::new("value", ty)])).into())
}
