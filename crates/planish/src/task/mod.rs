//! The usual job, from one source to one output, described as a user would and built into a graph.

mod hive;
mod inputs;
mod jobs;
mod run;
mod split;
mod streams;

use std::collections::HashMap;
use std::num::NonZeroUsize;
use std::path::PathBuf;
use std::sync::Arc;

use parking_lot::Mutex;
use planish_dialects::hive::Session;
use planish_engine::{Outline, Settings};
use planish_io::{Input, Options, read_text};
use planish_schema::limits::DEFAULT_MAX_RECORD_SIZE;
use planish_sql::Dialect;
use planish_stream::Existing;

use crate::{Error, InputFormat, Progress, Rules, Schema};
pub(crate) use hive::is_hive_script;
pub use inputs::Origin;
pub(crate) use inputs::extension;
use jobs::Table;
pub use split::Split;
pub use streams::{Secret, Streaming};

/// Starts a task that gives one column for each leaf, named by its dotted path.
pub fn flatten() -> Task {
    Task::new(Mode::Flatten, Rules::READER)
}

/// Starts a task that types the records and keeps their nesting.
pub fn convert() -> Task {
    Task::new(Mode::Convert, Rules::READER)
}

/// Starts a task like [`convert`] that needs a schema, and takes only values of their field's kind.
pub fn validate() -> Task {
    Task::new(Mode::Validate, Rules::STRICT)
}

/// Starts a task that runs SQL: a query, or several with semicolons between. The task's inputs are
/// the table `FLOWFILE`, and [`Task::table`] adds others.
pub fn sql(text: impl Into<String>) -> Task {
    Task::new(Mode::Sql(text.into()), Rules::READER)
}

/// As [`sql`], with the statements in a file.
pub fn sql_file(path: impl Into<PathBuf>) -> Result<Task, Error> {
    let path = path.into();
    Ok(Task { definition: Some(path.clone()), ..sql(read_text(&path)?) })
}

/// Starts a task that runs a NiFi template or flow definition, a Druid ingestion spec or SPL.
/// Inputs replace its source, and [`Task::schema_file`] a spec's `thriftJar`.
/// [`Task::run`] delivers to its own sinks, and [`Task::write`] replaces them.
pub fn run(definition: impl Into<PathBuf>) -> Task {
    Task { definition: Some(definition.into()), ..Task::new(Mode::Run, Rules::READER) }
}

#[derive(Clone, Debug, PartialEq, Eq)]
enum Mode {
    Flatten,
    Convert,
    Validate,
    Sql(String),
    Run,
}

/// What to read and how. Nothing is opened or checked until the task is run.
#[derive(Clone, Debug)]
#[must_use]
pub struct Task {
    mode: Mode,
    origins: Vec<Origin>,
    /// The parts of `origins` that are read, unless all are.
    split: Option<Split>,
    outline: Option<Arc<Outline>>,
    tables: Vec<(String, Origin)>,
    /// Whether the format, the schema and the records' path hold for `tables` too.
    describes_tables: bool,
    known_tables: Option<Arc<Mutex<HashMap<String, Table>>>>,
    dialect: Dialect,
    /// What a shell's HiveQL has declared so far.
    session: Option<Arc<Mutex<Session>>>,
    /// The file of a script or a flow.
    definition: Option<PathBuf>,
    parameters: Vec<(String, String)>,
    format: Option<InputFormat>,
    records: Option<String>,
    schema: Option<Arc<Schema>>,
    /// The text of `schema`, if that was Avro's.
    avro_text: Option<String>,
    schema_file: Option<(PathBuf, Option<String>)>,
    rules: Rules,
    explode: Vec<String>,
    fields: Vec<(String, String)>,
    rejects: Option<PathBuf>,
    spares_rejects: bool,
    options: Options,
    streaming: Streaming,
    partition_by: Vec<String>,
    existing: Option<Existing>,
    max_record_size: usize,
    settings: Settings,
}

impl Task {
    fn new(mode: Mode, rules: Rules) -> Self {
        Self {
            mode,
            origins: Vec::new(),
            split: None,
            outline: None,
            tables: Vec::new(),
            describes_tables: false,
            known_tables: None,
            dialect: Dialect::default(),
            session: None,
            definition: None,
            parameters: Vec::new(),
            format: None,
            records: None,
            schema: None,
            avro_text: None,
            schema_file: None,
            rules,
            explode: Vec::new(),
            fields: Vec::new(),
            rejects: None,
            spares_rejects: false,
            options: Options::default(),
            streaming: Streaming::default(),
            partition_by: Vec::new(),
            existing: None,
            max_record_size: DEFAULT_MAX_RECORD_SIZE,
            settings: Settings::default(),
        }
    }

    /// Adds a file, a folder, a glob, a URL, a Delta table, or `-` for standard input.
    pub fn input(mut self, pattern: impl Into<PathBuf>) -> Self {
        self.origins.push(Origin::Pattern(pattern.into()));
        self
    }

    /// Adds an input that is in memory, called `name` in messages.
    pub fn bytes(self, name: impl Into<String>, bytes: impl Into<Vec<u8>>) -> Self {
        self.origin(Origin::Held(Input::from_bytes(name, bytes.into())))
    }

    /// Adds an input of any kind.
    pub fn origin(mut self, origin: Origin) -> Self {
        self.origins.push(origin);
        self
    }

    /// Adds such an input to the table `name`. For [`sql`] and Hive scripts only.
    pub fn table_origin(mut self, name: impl Into<String>, origin: Origin) -> Self {
        self.tables.push((name.into(), origin));
        self
    }

    /// Adds a file, a folder or a glob to the table `name`. For [`sql`] and Hive scripts only.
    pub fn table(mut self, name: impl Into<String>, pattern: impl Into<PathBuf>) -> Self {
        self.tables.push((name.into(), Origin::Pattern(pattern.into())));
        self
    }

    /// Has the format, the schema and the records' path hold for every table, and not only for the
    /// task's own inputs.
    pub fn describe_tables(self) -> Self {
        Self { describes_tables: true, ..self }
    }

    /// Infers each table's type only once, for this task and all that are cloned from it. They
    /// also share the tables and variables that HiveQL declares.
    pub fn keep_types(self) -> Self {
        Self { known_tables: Some(Arc::default()), session: Some(Arc::default()), ..self }
    }

    /// Sets the language of [`sql`].
    pub fn dialect(self, dialect: Dialect) -> Self {
        Self { dialect, ..self }
    }

    /// The same tables and settings for other SQL.
    pub fn with_sql(&self, text: impl Into<String>) -> Self {
        Self { mode: Mode::Sql(text.into()), ..self.afresh() }
    }

    /// The same task with a [`Task::progress`] of its own.
    pub fn afresh(&self) -> Self {
        let settings = Settings { progress: Arc::default(), ..self.settings.clone() };
        Self { settings, ..self.clone() }
    }

    /// Gives a value to a parameter of the definition, or to a variable of HiveQL.
    pub fn parameter(mut self, name: impl Into<String>, value: impl Into<String>) -> Self {
        self.parameters.push((name.into(), value.into()));
        self
    }

    /// Reads every input in this format, whatever its extension.
    pub fn format(self, format: InputFormat) -> Self {
        Self { format: Some(format), ..self }
    }

    /// Takes the records from this path in each document.
    pub fn records(self, path: impl Into<String>) -> Self {
        Self { records: Some(path.into()), ..self }
    }

    /// Declares the type of the records. Without one, it is inferred from all of them.
    pub fn schema(self, schema: impl Into<Arc<Schema>>) -> Self {
        Self { schema: Some(schema.into()), schema_file: None, avro_text: None, ..self }
    }

    /// Declares the type with the text of an Avro schema, which can also be that of Avro messages.
    pub fn avro_schema(self, text: String, type_name: Option<&str>) -> Result<Self, Error> {
        let schema = crate::avro::parse(&text, type_name).map_err(Error::usage)?;
        Ok(Self { avro_text: Some(text), ..self.schema(schema) })
    }

    /// Declares the type with a file, as [`read_schema`](crate::read_schema) reads it.
    pub fn schema_file(self, path: impl Into<PathBuf>, type_name: Option<&str>) -> Self {
        Self { schema_file: Some((path.into(), type_name.map(str::to_owned))), ..self }
    }

    /// Sets what a declared type takes besides values of its own kind. See [`Rules::for_schema`].
    pub fn rules(self, rules: Rules) -> Self {
        Self { rules, ..self }
    }

    /// Gives a row to each element of the array at `path`. For [`flatten`] only.
    pub fn explode(mut self, path: impl Into<String>) -> Self {
        self.explode.push(path.into());
        self
    }

    /// Adds a column from `path`, and leaves out all that are not so named. For [`flatten`] only.
    pub fn field(mut self, name: impl Into<String>, path: impl Into<String>) -> Self {
        self.fields.push((name.into(), path.into()));
        self
    }

    /// Writes bad records to this NDJSON file and goes on, where the first would stop the task.
    pub fn rejects(self, path: impl Into<PathBuf>) -> Self {
        Self { rejects: Some(path.into()), ..self }
    }

    /// Makes the rejects file only if there is a bad record.
    pub fn sparing_rejects(self) -> Self {
        Self { spares_rejects: true, ..self }
    }

    /// Leaves text in CSV as it is, even where a spreadsheet would run it as a formula.
    pub fn exact_csv(self, exact_csv: bool) -> Self {
        Self { options: Options { exact_csv, ..self.options }, ..self }
    }

    /// Sets the size of the largest good record, in bytes: 256 MiB by default, 1 GiB at most.
    pub fn max_record_size(self, max_record_size: usize) -> Self {
        Self { max_record_size, ..self }
    }

    /// Uses at most so many threads, and not one for each core.
    pub fn threads(mut self, threads: NonZeroUsize) -> Self {
        self.settings.threads = Some(threads);
        self
    }

    /// Has a query's sorts, joins and aggregates use the disk beyond so many bytes: 1 GiB by default.
    pub fn memory_limit(mut self, bytes: usize) -> Self {
        self.settings.memory_limit = bytes;
        self
    }

    /// How far the task has got, for another thread to watch or cancel while it runs.
    pub fn progress(&self) -> Arc<Progress> {
        self.settings.progress.clone()
    }
}
