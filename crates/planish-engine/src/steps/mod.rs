//! The steps that work on each row and need no path.

mod check;
mod conform;
pub mod fork;
pub mod nested;
mod parse;
mod spell;
pub mod times;

pub use check::Checker;
pub use conform::Conformer;
pub use parse::Parser;
pub use spell::Speller;

use planish_decode::Cause;

/// For a failure that is no fault of a value.
fn failed(error: impl ToString) -> Cause {
    Cause::whole("rows that a batch can hold", error.to_string())
}
