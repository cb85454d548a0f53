//! The sizes past which input is refused.

/// How many objects and arrays may be open at once in a record, the record included.
pub const MAX_DEPTH: usize = 256;

/// The same for the structs and containers of a Thrift message.
pub const MAX_THRIFT_DEPTH: usize = 64;

/// How many leaf columns a table may have.
pub const MAX_COLUMNS: usize = 50_000;

/// The size of the largest record, in bytes, unless a job sets its own.
pub const DEFAULT_MAX_RECORD_SIZE: usize = 256 << 20;

/// The largest record size that a job may set. Arrow addresses a column's text with 31 bits.
pub const MAX_RECORD_SIZE_CEILING: usize = 1 << 30;
