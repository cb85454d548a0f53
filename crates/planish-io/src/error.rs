//! Every way in which a job can fail.

use std::io;

use arrow_schema::ArrowError;
use planish_schema::{PathError, SchemaError, printable};

use crate::BadRecord;

/// Why a job failed.
#[derive(Debug, thiserror::Error)]
#[non_exhaustive]
pub enum Error {
    /// The job cannot be done as it is described. No row has been written.
    #[error("{0}")]
    Usage(String),
    /// A record is bad, and nothing takes bad records.
    #[error(transparent)]
    BadRecord(Box<BadRecord>),
    /// A query has failed on rows that it had merged, so no one record is to blame.
    #[error("{}", printable(.0))]
    Query(String),
    /// The caller has stopped the job.
    #[error("cancelled")]
    Cancelled,
    /// The data calls for a table that is past a limit.
    #[error("{0}; name the fields that are needed with --field, or give a schema")]
    Limit(SchemaError),
    /// An input cannot be read.
    #[error("{}: {source}", printable(name))]
    Read {
        /// The input.
        name: String,
        /// The cause.
        source: io::Error,
    },
    /// An output cannot be written.
    #[error("{}: {source}", printable(name))]
    Write {
        /// The output.
        name: String,
        /// The cause.
        source: io::Error,
    },
    /// A batch cannot be built.
    #[error(transparent)]
    Arrow(#[from] ArrowError),
}

impl From<PathError> for Error {
    fn from(error: PathError) -> Self {
        Self::Usage(format!("bad path: {error}"))
    }
}

impl Error {
    /// A usage error whose message quotes users' text.
    pub fn usage(message: impl ToString) -> Self {
        Self::Usage(printable(&message.to_string()).into_owned())
    }

    /// A closed pipe is no failure, unless it `loses_rows` that were meant for a file or a table.
    #[must_use]
    pub fn cutting_short(self, loses_rows: bool) -> Self {
        match self {
            Self::Write { ref name, .. } if loses_rows && self.is_closed_pipe() => Self::Write {
                name: name.clone(),
                source: io::Error::other("it was closed before the other outputs were written"),
            },
            other => other,
        }
    }

    /// Whether whoever was reading the output has stopped.
    pub fn is_closed_pipe(&self) -> bool {
        matches!(self, Self::Write { source, .. } if source.kind() == io::ErrorKind::BrokenPipe)
    }
}
