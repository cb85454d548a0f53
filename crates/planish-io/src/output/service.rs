//! Outputs that are not one file: a table, or a topic. Their rows count once they are committed.

use std::fmt;
use std::hash::{Hash, Hasher};
use std::sync::Arc;

use arrow_array::RecordBatch;
use arrow_schema::SchemaRef;
use planish_decode::Cause;

use super::{Format, Options};
use crate::drift::Drift;
use crate::stream::{Monitor, Positions};
use crate::{Delivery, Error, Input};

/// Such an output, before it is opened. It displays as its address, with no secret.
pub trait Service: fmt::Debug + fmt::Display + Send + Sync {
    /// Whether it is a table: it fits rows of any types to its columns, and keeps positions.
    fn is_table(&self) -> bool;

    /// Whether `input` is a part of it.
    fn holds(&self, input: &Input) -> bool;

    /// What finds the rows that it could not store exactly, if rows of `schema` can be such.
    fn check_for(&self, _schema: &SchemaRef) -> Option<RowCheck> {
        None
    }

    /// Starts writing to it.
    fn open(&self, purpose: Purpose) -> Result<Arc<dyn Transaction>, Error>;
}

/// Fails if any row of a batch will not do.
pub type RowCheck = fn(&RecordBatch) -> Result<(), Cause>;

/// What a service is opened for.
#[derive(Clone)]
pub struct Purpose {
    /// The form of the rows.
    pub format: Format,
    /// That form's settings.
    pub options: Options,
    /// How their types may change.
    pub drift: Drift,
    /// Whether they come of a stream, which goes on from what it has stored.
    pub is_stream: bool,
    /// The most threads to use.
    pub threads: usize,
    /// Is told of outages.
    pub monitor: Arc<Monitor>,
}

/// The rows since the last commit. Dropping it gives them up, as far as that can be done.
pub trait Transaction: Send + Sync {
    /// The positions that it had when it was opened, if it keeps any.
    fn positions(&self) -> Option<Positions> {
        None
    }

    /// Is told the columns of the rows to come, of which there may be none.
    fn expect(&self, schema: &SchemaRef) -> Result<(), Error>;

    /// As [`super::Sink::prepare`].
    fn prepare(&self, batch: &RecordBatch) -> Result<Delivery<'_>, Error>;

    /// Makes the rows durable, together with the positions that they have `moved` to. After
    /// [`Commit::Done`] it takes further rows.
    fn commit(&self, moved: &Positions) -> Result<Commit, Error>;

    /// What the user should be told, since the last call.
    fn take_notices(&self) -> Vec<String> {
        Vec::new()
    }
}

/// How a commit has ended.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Commit {
    /// Well.
    Done,
    /// Another process has moved some of the same positions.
    Fenced,
    /// Another process has given the table columns that these rows do not agree with.
    Outdated,
}

impl PartialEq for dyn Service {
    fn eq(&self, other: &Self) -> bool {
        self.to_string() == other.to_string()
    }
}

impl Eq for dyn Service {}

impl Hash for dyn Service {
    fn hash<H: Hasher>(&self, state: &mut H) {
        self.to_string().hash(state);
    }
}
