//! The usual job, from one source to one output, described as a user would and built into a graph.

use std::num::NonZeroUsize;
use std::path::{Path, PathBuf};
use std::sync::Arc;

use planish_engine::{Flatten, Job, Output, Port, Source, Step, Typing};
use planish_io::{Input, Options, Target, locate, read_text};
use planish_schema::limits::DEFAULT_MAX_RECORD_SIZE;

use crate::{Batches, Error, Format, Inferred, Progress, Rules, Schema, Summary, avro};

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

/// Reads an Avro schema file. `type_name` picks a record type other than the outermost.
pub fn read_schema(path: &Path, type_name: Option<&str>) -> Result<Schema, Error> {
    let refuse =
        |cause: &dyn std::fmt::Display| Error::usage(format!("{}: {cause}", path.display()));
    if let Some(language @ ("thrift" | "jar" | "spl" | "hql")) = extension(path, 0).as_deref() {
        return Err(refuse(&format!(".{language} schemas are not supported; give an Avro schema")));
    }
    avro::parse(&read_text(path)?, type_name).map_err(|error| refuse(&error))
}

/// The extension of `path` in lower case, with `skip` others after it.
fn extension(path: &Path, skip: usize) -> Option<String> {
    let name = path.file_name()?.to_string_lossy().to_ascii_lowercase();
    name.split_once('.')?.1.rsplit('.').nth(skip).map(str::to_owned)
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
enum Mode {
    Flatten,
    Convert,
    Validate,
}

#[derive(Clone, Debug)]
enum Origin {
    Pattern(PathBuf),
    Bytes(Input),
}

/// What to read and how. Nothing is opened or checked until the task is run.
#[derive(Clone, Debug)]
#[must_use]
pub struct Task {
    mode: Mode,
    origins: Vec<Origin>,
    is_json: bool,
    records: Option<String>,
    schema: Option<Arc<Schema>>,
    schema_file: Option<(PathBuf, Option<String>)>,
    rules: Rules,
    explode: Vec<String>,
    fields: Vec<(String, String)>,
    rejects: Option<PathBuf>,
    options: Options,
    max_record_size: usize,
    threads: Option<NonZeroUsize>,
    progress: Arc<Progress>,
}

impl Task {
    fn new(mode: Mode, rules: Rules) -> Self {
        Self {
            mode,
            origins: Vec::new(),
            is_json: false,
            records: None,
            schema: None,
            schema_file: None,
            rules,
            explode: Vec::new(),
            fields: Vec::new(),
            rejects: None,
            options: Options::default(),
            max_record_size: DEFAULT_MAX_RECORD_SIZE,
            threads: None,
            progress: Arc::default(),
        }
    }

    /// Adds a file, a folder, a glob, or `-` for standard input.
    pub fn input(mut self, pattern: impl Into<PathBuf>) -> Self {
        self.origins.push(Origin::Pattern(pattern.into()));
        self
    }

    /// Adds an input that is in memory, called `name` in messages.
    pub fn bytes(mut self, name: impl Into<String>, bytes: impl Into<Vec<u8>>) -> Self {
        self.origins.push(Origin::Bytes(Input::from_bytes(name, bytes.into())));
        self
    }

    /// Reads every file as JSON, even one whose extension names another format.
    pub fn as_json(self) -> Self {
        Self { is_json: true, ..self }
    }

    /// Takes the records from this path in each document.
    pub fn records(self, path: impl Into<String>) -> Self {
        Self { records: Some(path.into()), ..self }
    }

    /// Declares the type of the records. Without one, it is inferred from all of them.
    pub fn schema(self, schema: impl Into<Arc<Schema>>) -> Self {
        Self { schema: Some(schema.into()), schema_file: None, ..self }
    }

    /// Declares the type with a file, as [`read_schema`] reads it.
    pub fn schema_file(self, path: impl Into<PathBuf>, type_name: Option<&str>) -> Self {
        Self { schema_file: Some((path.into(), type_name.map(str::to_owned))), ..self }
    }

    /// Sets what a declared type takes besides values of its own kind.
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

    /// Leaves text in CSV as it is, even where a spreadsheet would run it as a formula.
    pub fn exact_csv(self, exact_csv: bool) -> Self {
        Self { options: Options { exact_csv }, ..self }
    }

    /// Sets the size of the largest good record, in bytes: 256 MiB by default, 1 GiB at most.
    pub fn max_record_size(self, max_record_size: usize) -> Self {
        Self { max_record_size, ..self }
    }

    /// Uses at most so many threads, and not one for each core.
    pub fn threads(self, threads: NonZeroUsize) -> Self {
        Self { threads: Some(threads), ..self }
    }

    /// How far the task has got, for another thread to watch while it runs.
    pub fn progress(&self) -> Arc<Progress> {
        self.progress.clone()
    }

    /// Runs the task, and yields its rows.
    pub fn batches(&self) -> Result<Batches, Error> {
        let (job, rows) = self.job(None)?;
        job.batches(rows)
    }

    /// Runs the task, and writes a file in the format that its extension names.
    pub fn write(&self, path: impl AsRef<Path>) -> Result<Summary, Error> {
        let path = path.as_ref();
        let format = Format::of_path(path).ok_or_else(|| {
            let names = Format::names().collect::<Vec<_>>().join(", ");
            Error::usage(format!(
                "{}: the extension names no format; choose one with --to: {names}",
                path.display()
            ))
        })?;
        self.write_to(Target::File(path.to_owned()), format)
    }

    /// Runs the task, and writes `format` to `target`.
    pub fn write_to(&self, target: Target, format: Format) -> Result<Summary, Error> {
        self.job(Some(Output { target, format, options: self.options }))?.0.run()
    }

    /// Learns the type of the records. Bad ones have no say, and are written to the rejects file.
    pub fn infer(&self) -> Result<Inferred, Error> {
        let (mut job, _) =
            Self { mode: Mode::Convert, explode: Vec::new(), fields: Vec::new(), ..self.clone() }
                .job(None)?;
        let mut inferred = job.infer()?;
        if let Some(rejects) = &self.rejects {
            job.source.typing =
                Some(Typing { schema: inferred.schema.clone(), rules: Rules::INFERRED });
            let Summary { records, rejected, .. } = job.run()?;
            let notice = format!(
                "{rejected} of {records} records are bad, and are in {}",
                rejects.display()
            );
            inferred.notices.extend((rejected > 0).then_some(notice));
        }
        Ok(inferred)
    }

    /// The task as a graph, and the output of it that has the rows.
    pub fn job(&self, output: Option<Output>) -> Result<(Job, Port), Error> {
        let path = |text: &String| {
            text.parse().map_err(|error| Error::Usage(format!("bad path: {error}")))
        };
        let shape = Flatten {
            explode: self.explode.iter().map(path).collect::<Result<_, _>>()?,
            fields: self
                .fields
                .iter()
                .map(|(name, text)| Ok((name.clone(), path(text)?)))
                .collect::<Result<_, Error>>()?,
        };
        if self.mode != Mode::Flatten && (!shape.explode.is_empty() || !shape.fields.is_empty()) {
            return Err(Error::usage("only flatten can explode arrays or pick fields"));
        }
        let schema = match &self.schema_file {
            Some((file, type_name)) => Some(Arc::new(read_schema(file, type_name.as_deref())?)),
            None => self.schema.clone(),
        };
        if self.mode == Mode::Validate && schema.is_none() {
            return Err(Error::usage("validate needs a schema"));
        }
        let mut job = Job::new(Source {
            records: self.records.as_ref().map(path).transpose()?,
            typing: schema.map(|schema| Typing { schema, rules: self.rules }),
            max_record_size: self.max_record_size,
            inputs: self.inputs()?,
        });
        (job.threads, job.progress) = (self.threads, self.progress.clone());

        let mut rows = Job::SOURCE.good;
        if self.mode == Mode::Flatten {
            rows = job.add(&[rows], Step::Flatten(shape)).good;
        }
        let rejects = self.rejects.clone().map(|path| Output {
            target: Target::File(path),
            format: Format::Ndjson,
            options: Options::default(),
        });
        let definitions = self
            .schema_file
            .as_ref()
            .map(|(file, _)| locate(file))
            .transpose()?
            .unwrap_or_default();
        for (port, output) in [(rows, output), (Job::SOURCE.bad, rejects)] {
            if let Some(output) = output {
                output.target.check_apart(&definitions, &[])?;
                job.add(&[port], Step::Write(output));
            }
        }
        Ok((job, rows))
    }

    fn inputs(&self) -> Result<Vec<Input>, Error> {
        if self.origins.is_empty() {
            return Err(Error::usage("the task has no input"));
        }
        let mut inputs = Vec::new();
        for origin in &self.origins {
            match origin {
                Origin::Pattern(pattern) => inputs.extend(locate(pattern)?),
                Origin::Bytes(input) => inputs.push(input.clone()),
            }
        }
        for path in inputs.iter().filter_map(Input::path).filter(|_| !self.is_json) {
            let is_compressed = matches!(extension(path, 0).as_deref(), Some("gz" | "zst"));
            if let Some(format @ ("geojson" | "csv" | "tsv" | "parquet" | "avro" | "arrow")) =
                extension(path, is_compressed.into()).as_deref()
            {
                return Err(Error::usage(format!(
                    "{}: .{format} input is not supported; --format json reads it as plain JSON",
                    path.display()
                )));
            }
        }
        Ok(inputs)
    }
}
