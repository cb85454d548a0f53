//! Other systems' definitions as jobs. A module for each system only builds them; what it does not
//! support, it refuses by name before any data is read.

mod druid;
pub mod hive;
mod nifi;
mod spl;

use std::path::{Path, PathBuf};

use planish_engine::{Job, Output, Settings};
use planish_io::stream::Reading;
use planish_io::{Error, Input, read_text};
use planish_stream::Existing;

/// What the user sets besides the definition.
#[derive(Clone, Debug)]
pub struct Setup {
    /// Takes the place of the definition's source.
    pub inputs: Option<Vec<Input>>,
    /// A `.thrift` or `.jar` file that takes the place of a Druid spec's `thriftJar`.
    pub schema: Option<PathBuf>,
    /// Where rows go if the definition has no sink that can be used.
    pub output: Output,
    /// Whether they go there even if it has.
    pub replaces_sinks: bool,
    /// Where bad records go.
    pub rejects: Option<Output>,
    /// How a stream is read. What it leaves open, the definition says.
    pub reading: Reading,
    /// The columns that partition a Delta table, after the definition's own.
    pub partition_by: Vec<String>,
    /// What is done with such a table if it exists, whatever the definition says.
    pub existing: Option<Existing>,
    /// Values for the definition's parameters, which win over its own.
    pub parameters: Vec<(String, String)>,
    /// The size of the largest good record, in bytes.
    pub max_record_size: usize,
    /// How the jobs are run.
    pub settings: Settings,
}

/// A definition that has been read.
pub struct Definition {
    name: String,
    system: System,
}

enum System {
    Nifi(nifi::Flow),
    Druid(druid::Spec),
    Spl(spl::Application),
}

impl Definition {
    /// Reads a NiFi template or flow definition, a Druid ingestion spec, or SPL (`.spl`).
    pub fn read(path: &Path) -> Result<Self, Error> {
        Self::parse(path, read_text(path)?)
    }

    /// The same, for the `text` of that file.
    pub fn parse(path: &Path, text: String) -> Result<Self, Error> {
        let name = path.display().to_string();
        let system = match druid::Spec::parse(&text) {
            _ if path.extension().is_some_and(|end| end.eq_ignore_ascii_case("spl")) => {
                System::Spl(spl::Application::new(path, text))
            }
            Some(spec) => System::Druid(spec),
            None => System::Nifi(nifi::Flow::parse(&text).map_err(|error| within(&name, error))?),
        };
        Ok(Self { name, system })
    }

    /// The jobs that it stands for, to be run together by [`Job::run_all`].
    pub fn jobs(&self, setup: &Setup) -> Result<Vec<Job>, Error> {
        let jobs = match &self.system {
            System::Nifi(flow) => nifi::jobs(flow, setup),
            System::Spl(application) => application.job(setup).map(|job| vec![job]),
            System::Druid(spec) => spec.job(setup).map(|job| vec![job]),
        };
        jobs.map_err(|error| within(&self.name, error))
    }

    /// The jobs as trees. No source or sink is touched.
    pub fn explain(&self, setup: &Setup) -> Result<String, Error> {
        let text = match &self.system {
            System::Nifi(flow) => nifi::explain(flow, setup),
            System::Spl(application) => application.explain(setup),
            System::Druid(spec) => spec.explain(setup),
        };
        text.map_err(|error| within(&self.name, error))
    }
}

/// Says where a fault of the definition lies.
fn within(place: &str, error: Error) -> Error {
    match error {
        Error::Usage(cause) => {
            Error::Usage(format!("{}: {cause}", planish_schema::printable(place)))
        }
        other => other,
    }
}
