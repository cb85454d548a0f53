//! Paths into a record. JSONPath (`$.a.b[0]`) and RecordPath (`/a/b[0]`) parse to one type.

mod condition;
mod cursor;
mod expr;
mod function;
mod json_filter;
mod json_literal;
mod json_path;
mod method;
mod reads;
mod record_path;

use std::fmt;
use std::str::FromStr;

pub use condition::{Condition, Relation};
use cursor::Cursor;
pub use expr::{Check, Expr, Origin, Step, Test, Wildcard};
pub use function::Function;
pub use method::{Aggregate, Method};

/// A place in a record, or something computed from such places.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub struct Path {
    text: String,
    /// What it says.
    pub expr: Expr,
    is_json_path: bool,
}

/// A path that cannot be used.
#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
#[error("{}\n{}", crate::printable(cause), crate::excerpt(text, *at))]
pub struct PathError {
    /// The path as it was given.
    pub text: String,
    /// The byte of `text` at which it goes wrong.
    pub at: usize,
    /// What is wrong.
    pub cause: String,
}

impl Path {
    /// Parses a RecordPath.
    pub fn record_path(text: &str) -> Result<Self, PathError> {
        let expr = record_path::parse(&mut Cursor::new(text))?;
        Ok(Self { text: text.to_owned(), expr, is_json_path: false })
    }

    /// Parses a JSONPath.
    pub fn json_path(text: &str) -> Result<Self, PathError> {
        let expr = json_path::parse(&mut Cursor::new(text))?;
        Ok(Self { text: text.to_owned(), expr, is_json_path: true })
    }

    /// The path that takes `steps` from the root, called `text` in messages.
    pub fn of_steps(text: impl Into<String>, steps: Vec<Step>) -> Self {
        Self { text: text.into(), expr: Expr::Steps(Origin::Root, steps), is_json_path: false }
    }

    /// `expr` in its place, under the same name in messages.
    pub fn with_expr(&self, expr: Expr) -> Self {
        Self { text: self.text.clone(), expr, ..*self }
    }

    /// The path to the top-level column `name`.
    pub fn column(name: &str) -> Self {
        Self::of_steps(name, vec![Step::Member(name.to_owned())])
    }

    /// Whether it was written as a JSONPath. Its list of matches is then empty and not null where
    /// there are none, and has a null for each name or index that is missed.
    pub fn is_json_path(&self) -> bool {
        self.is_json_path
    }

    /// The steps from the root, if the path is nothing but names, indexes and wildcards.
    pub fn plain_steps(&self) -> Option<&[Step]> {
        match &self.expr {
            Expr::Steps(_, steps) if steps.iter().all(Step::is_plain) => Some(steps),
            _ => None,
        }
    }

    /// The keys along a plain path.
    pub fn names(&self) -> impl Iterator<Item = &str> {
        self.plain_steps().unwrap_or_default().iter().filter_map(Step::name)
    }

    /// An error at the byte `at` of the path.
    pub fn error(&self, at: usize, cause: impl ToString) -> PathError {
        PathError { text: self.text.clone(), at, cause: cause.to_string() }
    }
}

impl FromStr for Path {
    type Err = PathError;

    /// A RecordPath starts with `/`, `./`, a quote or a call. Any other path is a JSONPath.
    fn from_str(text: &str) -> Result<Self, PathError> {
        let start = text.trim_start();
        let after_word = start.trim_start_matches(|c: char| c.is_ascii_alphanumeric());
        if start.starts_with(['/', '\'', '"'])
            || start.starts_with("./")
            || after_word.trim_start().starts_with('(')
        {
            Self::record_path(text)
        } else {
            Self::json_path(text)
        }
    }
}

impl fmt::Display for Path {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(&self.text)
    }
}
