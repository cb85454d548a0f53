//! The sinks of a run. Several jobs may share one, and no file appears until all jobs have ended.
//! A stream's are committed again and again.

use std::collections::HashMap;
use std::sync::{Arc, OnceLock};

use arrow_array::{BinaryArray, RecordBatch, StringArray};
use arrow_schema::{Fields, SchemaRef};
use parking_lot::Mutex;
use planish_io::drift::{Drift, Drifting, Limits, Settled, Table};
use planish_io::stream::Positions;
use planish_io::{
    Commit, Delivery, Error, Format, Input, PendingFile, Purpose, Sink, Target, Transaction,
};

use crate::{Job, Output};

/// A sink that is opened when it is first needed.
pub(crate) struct Lazy {
    output: Output,
    schema: SchemaRef,
    sink: OnceLock<Box<dyn Sink>>,
    file: Mutex<Option<PendingFile>>,
    /// The table or the topic, if it is one.
    service: Option<Arc<dyn Transaction>>,
    /// What keeps each column of a stream with no schema to one type.
    columns: Option<Arc<Drifting>>,
}

#[derive(Default)]
pub(crate) struct Outputs {
    open: Vec<Lazy>,
    finished: Vec<PendingFile>,
    /// For each target, how many jobs have yet to write to it.
    users: HashMap<Target, usize>,
    services: Vec<(Target, Arc<dyn Transaction>)>,
    /// For a stream: how its types may change.
    stream: Option<Drift>,
    columns: HashMap<Target, Arc<Drifting>>,
}

/// A transaction as a sink. Its commit comes later.
struct Serving(Arc<dyn Transaction>);

impl Sink for Serving {
    fn prepare(&self, batch: &RecordBatch) -> Result<Delivery<'_>, Error> {
        self.0.prepare(batch)
    }

    fn finish(self: Box<Self>) -> Result<Vec<String>, Error> {
        Ok(Vec::new())
    }
}

impl Output {
    /// Refuses to mix two tables in a format that has one set of columns.
    pub fn check_same(&self, ours: &SchemaRef, theirs: &SchemaRef) -> Result<(), Error> {
        if ours == theirs
            || self.format.takes_any_columns()
            || matches!(self.target, Target::Service(_))
        {
            return Ok(());
        }
        let (name, format) = (self.target.name(), self.format);
        Err(Error::usage(format!(
            "{name} would get rows with different columns, which {format} cannot hold; JSON can"
        )))
    }

    fn is_table(&self) -> bool {
        matches!(&self.target, Target::Service(service) if service.is_table())
    }
}

impl Lazy {
    fn open(&self) -> Result<&dyn Sink, Error> {
        let mut file = self.file.lock();
        if let Some(sink) = self.sink.get() {
            return Ok(&**sink);
        }
        let Output { target, format, options } = &self.output;
        let mut sink: Box<dyn Sink>;
        (sink, *file) = match &self.service {
            Some(service) => (Box::new(Serving(service.clone())) as _, None),
            None => format.open(target, &self.schema, *options)?,
        };
        if let Some(table) = self.columns.clone() {
            sink = Box::new(Settled { table, sink });
        }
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
            for (index, Output { target, format, options }) in job.outputs().enumerate() {
                let users = outputs.users.entry(target.clone()).or_default();
                let file = if options.appends && matches!(target, Target::Remote(_)) {
                    &target.join("part")
                } else {
                    target
                };
                file.check_apart(if *users == 0 { &inputs } else { &[] }, &targets[..index])?;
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

    /// Those of a job that follows a stream.
    pub fn for_stream(job: &Job, drift: Drift) -> Result<Self, Error> {
        let mut outputs = Self { stream: Some(drift), ..Self::new(std::slice::from_ref(job))? };
        outputs.start(job, drift).map(|()| outputs)
    }

    /// Opens the job's tables and topics, so that one which may not be written is refused before
    /// any data is read.
    pub fn start(&mut self, job: &Job, drift: Drift) -> Result<(), Error> {
        for Output { target, format, options } in job.outputs() {
            if let (Target::Service(service), None) = (target, self.service(target)) {
                let (threads, monitor) = (job.settings.threads(), job.settings.progress.monitor());
                let (format, options, is_stream) = (*format, *options, self.stream.is_some());
                let opened = service.open(Purpose {
                    format,
                    options,
                    drift,
                    is_stream,
                    threads,
                    monitor,
                })?;
                self.services.push((target.clone(), opened));
            }
        }
        Ok(())
    }

    fn service(&self, target: &Target) -> Option<Arc<dyn Transaction>> {
        self.services.iter().find(|own| own.0 == *target).map(|own| own.1.clone())
    }

    /// The positions that a table among them has, if there is one.
    pub fn positions(&self) -> Option<Positions> {
        self.services.iter().find_map(|(_, service)| service.positions())
    }

    /// Whether nothing has been written that a job could not take back.
    pub fn is_fresh(&self) -> bool {
        self.open.is_empty() && self.stream.is_none()
    }

    /// Whether rows may have been seen already.
    pub fn has_published(&self) -> bool {
        self.open.iter().any(|lazy| lazy.sink.get().is_some() && !lazy.output.target.is_staged())
    }

    /// Forgets all that the open sinks have been given.
    pub fn discard(&mut self) {
        for lazy in self.open.drain(..) {
            self.services.retain(|own| own.0 != lazy.output.target);
        }
    }

    /// Makes sure that there is a sink for `output`. A file that will exist is created at once, so
    /// that a job does not read for an hour and then find that it cannot write.
    pub fn prepare(&mut self, output: &Output, schema: &SchemaRef) -> Result<(), Error> {
        let service = self.service(&output.target);
        service.iter().try_for_each(|service| service.expect(schema))?;
        if let Some(shared) = self.get(output) {
            return output.check_same(&shared.schema, schema);
        }
        let settles =
            output.format.takes_any_columns() && !output.options.appends && !output.is_table();
        let drift = self.stream.filter(|drift| settles && matches!(drift, Drift::ByValue { .. }));
        let columns = drift.map(|drift| {
            let new = || {
                Drifting::new(Table::new(&Fields::empty(), Vec::new(), Limits::NONE, drift)).into()
            };
            self.columns.entry(output.target.clone()).or_insert_with(new).clone()
        });
        let (sink, file) = Default::default();
        let lazy =
            Lazy { output: output.clone(), schema: schema.clone(), sink, file, service, columns };
        if output.target.is_staged() && !output.options.skip_empty {
            lazy.open()?;
        }
        self.open.push(lazy);
        Ok(())
    }

    pub fn get(&self, output: &Output) -> Option<&Lazy> {
        self.open.iter().find(|lazy| lazy.output.target == output.target)
    }

    /// A stream's messages stay messages in a topic, and are lines in a file. A file is one message.
    pub fn copy(&mut self, input: &Input, output: &Output) -> Result<(), Error> {
        let Output { target, options, .. } = output;
        if let Some(inbox) = input.inbox() {
            return inbox.for_each_block(|messages| {
                self.write_raw(output, messages.iter().map(|own| own.value))
            });
        }
        let failed = |source| Error::Write { name: target.name(), source };
        if self.service(target).is_some() {
            let mut message = Vec::new();
            std::io::copy(&mut input.bytes()?, &mut message).map_err(failed)?;
            return self.write_raw(output, [&message[..]].into_iter());
        }
        let (mut out, file) = target.open(options.create_folder)?;
        std::io::copy(&mut input.bytes()?, &mut out).and_then(|_| out.flush()).map_err(failed)?;
        self.finished.extend(file.map(PendingFile::close).transpose()?);
        Ok(())
    }

    fn write_raw<'a>(
        &mut self,
        output: &Output,
        values: impl ExactSizeIterator<Item = &'a [u8]>,
    ) -> Result<(), Error> {
        let (texts, bytes) =
            (StringArray::new_null(values.len()), BinaryArray::from_iter_values(values));
        let rows = RecordBatch::try_from_iter([
            ("raw", Arc::new(texts) as _),
            ("raw_base64", Arc::new(bytes) as _),
        ])?;
        self.prepare(output, rows.schema_ref())?;
        self.get(output).map_or(Ok(()), |sink| sink.prepare(&rows)?.run())
    }

    /// Ends the sinks that no job after `job` writes to. Returns what the user should be told.
    pub fn release(&mut self, job: &Job) -> Result<Vec<String>, Error> {
        for output in job.outputs() {
            self.users.entry(output.target.clone()).and_modify(|users| *users -= 1);
        }
        let users = std::mem::take(&mut self.users);
        // On standard output, one job's lines can simply follow another's.
        let notices = self.end(|Output { target, format, .. }| {
            users[target] == 0
                || (matches!(format, Format::Table | Format::Raw | Format::Ndjson)
                    && *target == Target::Stdout)
        });
        self.users = users;
        notices
    }

    fn end(&mut self, is_over: impl Fn(&Output) -> bool) -> Result<Vec<String>, Error> {
        let mut notices = Vec::new();
        for lazy in self.open.extract_if(.., |lazy| is_over(&lazy.output)).collect::<Vec<_>>() {
            if !lazy.output.options.skip_empty {
                lazy.open()?;
            }
            let file = lazy.file.lock().take();
            notices.extend(Box::new(lazy).finish()?);
            self.finished.extend(file.map(PendingFile::close).transpose()?);
        }
        Ok(notices)
    }

    /// Follows a stream's segment. With `shows_rows`, a table for people is drawn now.
    pub fn pause(&mut self, shows_rows: bool) -> Result<Vec<String>, Error> {
        let is_drawn = |output: &Output| shows_rows && output.format == Format::Table;
        self.open.retain(|lazy| lazy.sink.get().is_some() || !is_drawn(&lazy.output));
        let mut notices = self.end(is_drawn)?;
        notices.extend(self.columns.values().flat_map(|columns| columns.take_notices()));
        notices.extend(self.services.iter().flat_map(|(_, service)| service.take_notices()));
        Ok(notices)
    }

    /// Commits a stream's files, and then its table or topics, with the positions that have `moved`.
    pub fn commit_stream(
        &mut self,
        moved: &Positions,
        is_last: bool,
    ) -> Result<(Commit, Vec<String>), Error> {
        let mut notices = self.end(|output| is_last || output.target.is_staged())?;
        // Last added, first committed: rejects are in place before the rows that lack them.
        self.finished.drain(..).rev().try_for_each(PendingFile::commit)?;
        self.services.sort_by_key(|(target, _)| target.is_staged());
        for (_, service) in &self.services {
            match service.commit(moved)? {
                Commit::Done => notices.extend(service.take_notices()),
                refused => return Ok((refused, notices)),
            }
        }
        Ok((Commit::Done, notices))
    }

    /// Commits all. Returns what the user should be told.
    pub fn commit(mut self) -> Result<Vec<String>, Error> {
        match self.commit_stream(&Positions::new(), true)? {
            (Commit::Done, notices) => Ok(notices),
            _ => Err(Error::Query(
                "another writer has changed the table's columns meanwhile, so no row was added"
                    .to_owned(),
            )),
        }
    }
}
