//! HiveQL as far as it declares types: its tokens, a script's statements and variables, its types,
//! and `CREATE TABLE` both ways. Queries and the other statements are read from the same tokens.

mod delimiters;
mod print;
mod script;
mod table;
mod tokens;
mod types;

pub use delimiters::Delimiters;
pub use print::{Ddl, to_ddl, type_name};
pub use script::{Script, Variables, is_complete};
pub use table::{Format, Table};
pub use tokens::{Cursor, Fault, Kind, Token, tokens};
pub use types::{Column, TIMESTAMP, parse_columns, parse_type};
