//! IBM Streams' SPL applications, as far as they read, parse and write JSON. One is one job.

mod beacon;
mod clauses;
mod expression;
mod graph;
mod json_to_tuple;
mod operators;
mod outline;
mod tuple_to_json;
mod value;

use std::path::{Path, PathBuf};

use planish_engine::Job;
use planish_io::{Error, Input, locate};
use planish_schema::SchemaError;
use planish_schema::spl::Program;

use crate::Setup;

/// A fault of the definition, with its line.
type Checked<T> = Result<T, SchemaError>;

pub(crate) struct Application {
    path: PathBuf,
    text: String,
}

impl Application {
    pub fn new(path: &Path, text: String) -> Self {
        Self { path: path.to_owned(), text }
    }

    pub fn job(&self, setup: &Setup) -> Result<Job, Error> {
        self.build(setup, locate)
    }

    pub fn explain(&self, setup: &Setup) -> Result<String, Error> {
        let sketch = |file: &Path| Ok(vec![Input::from_bytes(file.to_string_lossy(), Vec::new())]);
        self.build(setup, sketch)?.explain()
    }

    fn build(&self, setup: &Setup, locate: graph::Locate) -> Result<Job, Error> {
        if let Some((name, _)) = setup.parameters.first() {
            return Err(Error::usage(format!("it takes no parameter, such as `{name}`")));
        }
        if setup.schema.is_some() {
            return Err(Error::usage("it declares its own types, so it takes no --schema"));
        }
        let program = Program::parse(&self.text).map_err(Error::usage)?;
        graph::build(&program, &self.path, setup, locate).map_err(Error::usage)
    }
}

/// The nearest folder at or above the file `path` that has an `info.xml`, or else its own.
fn toolkit_folder(path: &Path) -> String {
    let path = path.canonicalize().unwrap_or(path.to_owned());
    let mut folders = path.ancestors().skip(1);
    let folder = folders.find(|folder| folder.join("info.xml").is_file()).or(path.parent());
    folder.unwrap_or(&path).to_string_lossy().into_owned()
}
