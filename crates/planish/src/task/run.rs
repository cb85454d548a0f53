//! The ways to run a task.

use std::path::Path;

use planish_dialects::Definition;
use planish_engine::{Job, Output, Source, Step, Tapped};
use planish_io::Target;

use super::{Mode, Task};
use crate::{Batches, Collected, Error, Format, Inferred, Summary};

impl Task {
    /// Runs the task, and yields its rows.
    pub fn batches(&self) -> Result<Batches, Error> {
        self.tapped()?.batches()
    }

    /// Runs the task, and returns all its rows. Where the type is inferred, this is the faster way.
    pub fn collect(&self) -> Result<Collected, Error> {
        self.tapped()?.collect()
    }

    fn tapped(&self) -> Result<Tapped, Error> {
        if self.is_hive() {
            return self.with_hive_jobs(self.printed(), |jobs| Job::tap_all(jobs, &self.printed()));
        }
        if self.mode == Mode::Run {
            let (definition, output) = (self.read_definition()?, self.printed());
            return Job::tap_all(definition.jobs(&self.setup(output.clone(), true)?)?, &output);
        }
        self.job(None).map(|(job, rows)| job.tap(rows))
    }

    /// Runs the task, and writes a file in the format that its extension names, or a topic.
    pub fn write(&self, path: impl AsRef<Path>) -> Result<Summary, Error> {
        let (target, format) = self.output(path.as_ref(), None)?;
        self.write_to(target, format)
    }

    /// Runs the task, and writes `format` to `target`.
    pub fn write_to(&self, target: Target, format: Format) -> Result<Summary, Error> {
        let output = self.output_to(target, format)?;
        self.for_output(&output)?.execute(output, true)
    }

    /// Runs the task. A definition delivers to its own sinks. Other rows go to standard output: as
    /// a table on a terminal, and as NDJSON in a pipe.
    pub fn run(&self) -> Result<Summary, Error> {
        self.execute(self.printed(), false)
    }

    /// What [`Task::run`] would do, or with `output` [`Task::write_to`], as a tree.
    pub fn explain(&self, output: Option<(Target, Format)>) -> Result<String, Error> {
        let is_chosen = output.is_some();
        let output =
            output.map_or(Ok(self.printed()), |(target, format)| self.output_to(target, format))?;
        match self.mode {
            _ if self.is_hive() => self
                .with_hive_jobs(output, |jobs| jobs.into_iter().map(Job::explain_plan).collect()),
            Mode::Run => self.read_definition()?.explain(&self.setup(output, is_chosen)?),
            _ => self
                .jobs(Some(output), false)?
                .into_iter()
                .map(|(job, _)| job.explain_plan())
                .collect(),
        }
    }

    /// Learns the type of the records. Bad ones have no say, and are written to the rejects file.
    pub fn infer(&self) -> Result<Inferred, Error> {
        let mut source = self.own_table()?.source;
        let mut inferred = source.infer(&self.settings, self.rejects.is_some())?;
        if let Some(rejects) = self.rejects_output()?.filter(|_| !source.format.has_own_type()) {
            let (mut job, name) = (self.new_job(), rejects.target.name());
            let bad = job.read(Source { typing: Some(inferred.typing()), ..source }).bad;
            job.add(&[bad], Step::Write(rejects));
            let Summary { records, rejected, .. } = job.run()?;
            let notice = format!("{rejected} of {records} records are bad, and are in {name}");
            inferred.notices.extend((rejected > 0).then_some(notice));
        }
        Ok(inferred)
    }

    pub(super) fn printed(&self) -> Output {
        Output { target: Target::Stdout, format: Format::printed(), options: self.options }
    }

    fn read_definition(&self) -> Result<Definition, Error> {
        if !self.tables.is_empty() {
            return Err(Error::usage("only a Hive script has tables to name"));
        }
        if self.schema.is_some()
            || self.schema_file.as_ref().is_some_and(|(_, type_name)| type_name.is_some())
            || self.records.is_some()
            || self.format.is_some()
        {
            return Err(Error::usage("a definition says itself how its input is read"));
        }
        Definition::read(self.definition.as_deref().unwrap_or("".as_ref()))
    }

    /// `is_chosen` says that the user has named the output.
    fn execute(&self, output: Output, is_chosen: bool) -> Result<Summary, Error> {
        if self.is_hive() {
            return self.with_hive_jobs(output, |jobs| self.run_jobs(jobs));
        }
        self.run_jobs(match self.mode {
            Mode::Run => self.read_definition()?.jobs(&self.setup(output, is_chosen)?)?,
            _ => self.jobs(Some(output), !is_chosen)?.into_iter().map(|(job, _)| job).collect(),
        })
    }
}
