//! The sinks of a run. Several jobs may share one, and no file appears until all jobs have ended.

use std::collections::HashMap;
use std::sync::OnceLock;

use arrow_array::RecordBatch;
use arrow_schema::SchemaRef;
use parking_lot::Mutex;
use planish_io::{Delivery, Error, Format, Input, PendingFile, Sink, Target};

use crate::{Job, Output};

/// A sink that is opened when it is first needed.
pub(crate) struct Lazy {
    output: Output,
    schema: SchemaRef,
    sink: OnceLock<Box<dyn Sink>>,
    file: Mutex<Option<PendingFile>>,
}

#[derive(Default)]
pub(crate) struct Outputs {
    open: Vec<Lazy>,
    finished: Vec<PendingFile>,
    /// For each target, how many jobs have yet to write to it.
    users: HashMap<Target, usize>,
}

impl Output {
    /// Refuses to mix two tables in a format that has one set of columns.
    pub(crate) fn check_same(&self, ours: &SchemaRef, theirs: &SchemaRef) -> Result<(), Error> {
        if ours == theirs || self.format.takes_any_columns() {
            return Ok(());
        }
        let (name, format) = (self.target.name(), self.format);
        Err(Error::usage(format!(
            "{name} would get rows with different columns, which {format} cannot hold; JSON can"
        )))
    }
}

impl Lazy {
    fn open(&self) -> Result<&dyn Sink, Error> {
        let mut file = self.file.lock();
        if let Some(sink) = self.sink.get() {
            return Ok(&**sink);
        }
        let Output { target, format, options } = &self.output;
        let sink;
        (sink, *file) = format.open(target, &self.schema, *options)?;
        Ok(&**self.sink.get_or_init(|| sink))
    }
}

impl Sink for Lazy {
    fn prepare(&self, batch: &RecordBatch) -> Result<Delivery<'_>, Error> {
        self.open()?.prepare(batch)
    }

    fn finish(self: Box<Self>) -> Result<Vec<String>, Error> {
        self.sink.into_inner().map_or(Ok(Vec::new()), Sink::finish)
    }
}

impl Outputs {
    /// Refuses an output that is also an input, or that a job has twice.
    pub fn new(jobs: &[Job]) -> Result<Self, Error> {
        let inputs: Vec<Input> = jobs.iter().flat_map(Job::inputs).cloned().collect();
        let mut outputs = Self::default();
        for job in jobs {
            let targets: Vec<_> = job.outputs().map(|output| &output.target).collect();
            for (index, Output { target, format, .. }) in job.outputs().enumerate() {
                let users = outputs.users.entry(target.clone()).or_default();
                target.check_apart(if *users == 0 { &inputs } else { &[] }, &targets[..index])?;
                if format.is_binary() && target.is_terminal() {
                    return Err(Error::usage(
                        "binary output is not written to a terminal; name a file with -o",
                    ));
                }
                *users += 1;
            }
        }
        Ok(outputs)
    }

    /// Whether no earlier job has left a sink open.
    pub fn is_fresh(&self) -> bool {
        self.open.is_empty()
    }

    /// Whether rows may have been seen already.
    pub fn has_published(&self) -> bool {
        self.open.iter().any(|lazy| lazy.sink.get().is_some() && !lazy.output.target.is_staged())
    }

    /// Forgets all that the open sinks have been given.
    pub fn discard(&mut self) {
        self.open.clear();
    }

    /// Makes sure that there is a sink for `output`. A file that will exist is created at once, so
    /// that a job does not read for an hour and then find that it cannot write.
    pub fn prepare(&mut self, output: &Output, schema: &SchemaRef) -> Result<(), Error> {
        if let Some(shared) = self.get(output) {
            return output.check_same(&shared.schema, schema);
        }
        let lazy = Lazy {
            output: output.clone(),
            schema: schema.clone(),
            sink: OnceLock::new(),
            file: None.into(),
        };
        if output.target.is_staged() && !output.options.skip_empty {
            lazy.open()?;
        }
        self.open.push(lazy);
        Ok(())
    }

    pub fn get(&self, output: &Output) -> Option<&Lazy> {
        self.open.iter().find(|lazy| lazy.output.target == output.target)
    }

    pub fn copy(
        &mut self,
        input: &Input,
        Output { target, options, .. }: &Output,
    ) -> Result<(), Error> {
        let (mut out, file) = target.open(options.create_folder)?;
        let copied = std::io::copy(&mut input.bytes()?, &mut out).and_then(|_| out.flush());
        copied.map_err(|source| Error::Write { name: target.name(), source })?;
        self.finished.extend(file.map(PendingFile::close).transpose()?);
        Ok(())
    }

    /// Ends the sinks that no job after `job` writes to. Returns what the user should be told.
    pub fn release(&mut self, job: &Job) -> Result<Vec<String>, Error> {
        for output in job.outputs() {
            self.users.entry(output.target.clone()).and_modify(|users| *users -= 1);
        }
        let mut notices = Vec::new();
        // On standard output, one job's lines can simply follow another's.
        let is_over = |Lazy { output, .. }: &mut Lazy| {
            self.users[&output.target] == 0
                || (matches!(output.format, Format::Table | Format::Raw | Format::Ndjson)
                    && output.target == Target::Stdout)
        };
        let unused: Vec<_> = self.open.extract_if(.., is_over).collect();
        for lazy in unused {
            if !lazy.output.options.skip_empty {
                lazy.open()?;
            }
            let file = lazy.file.lock().take();
            notices.extend(Box::new(lazy).finish()?);
            self.finished.extend(file.map(PendingFile::close).transpose()?);
        }
        Ok(notices)
    }

    /// Last added, first committed: rejects are in place before the rows that lack them.
    pub fn commit(self) -> Result<(), Error> {
        self.finished.into_iter().rev().try_for_each(PendingFile::commit)
    }
}
