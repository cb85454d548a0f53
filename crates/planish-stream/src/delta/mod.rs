//! Delta Lake tables, on delta-rs and its kernel.
//!
//! planish writes the Parquet files itself, on the threads that decode. It also decides itself
//! whether a commit may go ahead, since delta-rs takes the same positions twice.

mod files;
mod geometry;
mod log;
mod partition;
mod read;
mod schema;
mod stats;
mod syncing;
mod writer;

use std::fmt;
use std::sync::Arc;

use arrow_schema::SchemaRef;
use planish_io::{Error, Input, Purpose, RowCheck, Service, Target, Transaction};

pub use read::table_files;

use crate::Existing;

/// A table to write to.
#[derive(Clone, Debug)]
pub struct DeltaSink {
    folder: Target,
    partition_by: Vec<String>,
    existing: Existing,
}

impl DeltaSink {
    /// With no `partition_by`, a table that exists keeps its own.
    pub fn new(
        folder: Target,
        partition_by: Vec<String>,
        existing: Existing,
    ) -> Result<Self, Error> {
        match &folder {
            Target::File(path) if path.exists() && !path.is_dir() => Err(Error::usage(format!(
                "{} is a file, and a Delta table is a folder",
                path.display()
            ))),
            Target::File(_) | Target::Remote(_) => Ok(Self { folder, partition_by, existing }),
            _ => Err(Error::usage("a Delta table is a folder; name one with -o")),
        }
    }

    fn refuse(&self, cause: impl fmt::Display) -> Error {
        Error::usage(format!("{self}: {cause}"))
    }
}

impl fmt::Display for DeltaSink {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(&self.folder.name())
    }
}

impl Service for DeltaSink {
    fn is_table(&self) -> bool {
        true
    }

    fn holds(&self, input: &Input) -> bool {
        match (&self.folder, input.path(), input.location()) {
            (Target::File(folder), Some(path), _) => {
                let both = folder.canonicalize().ok().zip(path.canonicalize().ok());
                input.is_part_of_table()
                    && both.is_some_and(|(folder, path)| path.starts_with(folder))
            }
            (Target::Remote(folder), _, Some(own)) => {
                own.url().authority() == folder.url().authority()
                    && input.is_part_of_table()
                    && own.path().prefix_matches(&folder.path())
            }
            _ => false,
        }
    }

    fn check_for(&self, schema: &SchemaRef) -> Option<RowCheck> {
        schema::needs_check(schema.fields()).then_some(schema::check_times)
    }

    fn open(&self, purpose: Purpose) -> Result<Arc<dyn Transaction>, Error> {
        Ok(Arc::new(writer::Writer::open(self.clone(), purpose)?))
    }
}
