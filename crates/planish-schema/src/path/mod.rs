//! Paths into a record. JSONPath (`$.a.b[0]`) and RecordPath (`/a/b[0]`) parse to one type.

mod cursor;
mod json_path;
mod record_path;

use std::fmt;
use std::str::FromStr;

use crate::limits::MAX_DEPTH;
use cursor::Cursor;

/// A place in a record.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Path {
    text: String,
    steps: Vec<Step>,
}

/// One move from a value to a part of it.
#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Step {
    /// A record's field or a map's value: JSONPath's `.name`.
    Member(String),
    /// A record's field only: RecordPath's `/name`.
    Field(String),
    /// A map's value only: RecordPath's `['name']`.
    Key(String),
    /// An element, from 0; -1 is the last.
    Index(i64),
    /// Every element or member: `[*]`.
    Each,
}

impl Step {
    /// The key that the step follows, if it follows one.
    pub fn name(&self) -> Option<&str> {
        match self {
            Self::Member(name) | Self::Field(name) | Self::Key(name) => Some(name),
            Self::Index(_) | Self::Each => None,
        }
    }
}

/// A path that does not parse.
#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
#[error("{cause}\n  {}\n  {:>column$}", crate::printable(text), "^", column = self.column())]
pub struct PathError {
    /// The path as it was given.
    pub text: String,
    /// The byte of `text` at which it goes wrong.
    pub at: usize,
    /// What is wrong.
    pub cause: String,
}

impl PathError {
    fn column(&self) -> usize {
        crate::printable(&self.text[..self.at]).chars().count() + 1
    }
}

impl Path {
    /// The steps from the record's root.
    pub fn steps(&self) -> &[Step] {
        &self.steps
    }

    /// The keys along the path.
    pub fn names(&self) -> impl Iterator<Item = &str> {
        self.steps.iter().filter_map(Step::name)
    }
}

impl FromStr for Path {
    type Err = PathError;

    /// A path that starts with `/` is a RecordPath, and any other a JSONPath.
    fn from_str(text: &str) -> Result<Self, PathError> {
        let mut cursor = Cursor::new(text);
        cursor.skip_space();
        let steps = if cursor.rest().starts_with('/') {
            record_path::steps(&mut cursor)?
        } else {
            json_path::steps(&mut cursor)?
        };
        if steps.len() > MAX_DEPTH {
            return Err(cursor.error(format!("a path may have at most {MAX_DEPTH} steps")));
        }
        Ok(Self { text: text.to_owned(), steps })
    }
}

impl fmt::Display for Path {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(&self.text)
    }
}
