//! A job's rows as an iterator of Arrow batches. The job runs ahead on threads of its own.

use std::io::ErrorKind;
use std::sync::OnceLock;
use std::sync::mpsc::{Receiver, SyncSender, sync_channel};
use std::thread::JoinHandle;

use arrow_array::{RecordBatch, RecordBatchIterator, RecordBatchReader};
use arrow_schema::{ArrowError, SchemaRef};
use planish_io::{Delivery, Error, STACK_SIZE, Sink, dynamic_as_text, text_schema};

use crate::job::Work;
use crate::run::run;
use crate::{Job, Output, Port, Step, Summary};

/// The rows of a running job, in input order. An error is the last item.
///
/// The job's files appear once the iterator has ended without an error. Dropping it earlier
/// cancels the job.
pub struct Batches {
    schema: SchemaRef,
    running: Option<(Receiver<RecordBatch>, Running)>,
    summary: Option<Summary>,
}

type Running = JoinHandle<Result<Summary, Error>>;

/// An output that goes to the caller.
pub(crate) struct Tap {
    /// An empty batch, which tells the schema, and then the rows.
    sender: SyncSender<RecordBatch>,
    schema: OnceLock<SchemaRef>,
}

struct Channel {
    schema: SchemaRef,
    sender: SyncSender<RecordBatch>,
}

impl Job {
    /// Starts the job, and returns the rows of `port` as soon as their schema is known. Dynamic
    /// columns are text there, as in any other output.
    pub fn batches(mut self, port: Port) -> Result<Batches, Error> {
        self.push(Work::Tap, vec![port]);
        Self::start(vec![self])
    }

    /// Runs `jobs` as [`Job::run_all`] does, but returns the rows that they would write to `output`.
    pub fn batches_of(mut jobs: Vec<Self>, output: &Output) -> Result<Batches, Error> {
        let works = jobs.iter_mut().flat_map(|job| &mut job.nodes).map(|node| &mut node.work);
        let writes =
            works.filter(|work| matches!(work, Work::Step(Step::Write(own)) if own == output));
        if writes.map(|work| *work = Work::Tap).count() == 0 {
            return Err(Error::usage("the job gives no rows"));
        }
        Self::start(jobs)
    }

    fn start(jobs: Vec<Self>) -> Result<Batches, Error> {
        let (sender, receiver) = sync_channel(0);
        let builder = std::thread::Builder::new().name("planish".to_owned()).stack_size(STACK_SIZE);
        let job = builder
            .spawn(move || run(jobs, Some(&Tap { sender, schema: OnceLock::new() })))
            .map_err(|source| Error::Write { name: "<batches>".to_owned(), source })?;
        match receiver.recv() {
            Ok(empty) => Ok(Batches {
                schema: empty.schema(),
                running: Some((receiver, job)),
                summary: None,
            }),
            Err(_) => Err(join(job).expect_err("a job that ends well has opened its tap")),
        }
    }
}

fn join(job: Running) -> Result<Summary, Error> {
    job.join().unwrap_or_else(|panic| std::panic::resume_unwind(panic))
}

impl Batches {
    /// The columns of every batch.
    pub fn schema(&self) -> SchemaRef {
        self.schema.clone()
    }

    /// What the job did, once the iterator has ended without an error.
    pub fn summary(&self) -> Option<&Summary> {
        self.summary.as_ref()
    }

    /// The batches in the form that other Arrow libraries take.
    pub fn into_reader(self) -> impl RecordBatchReader + Send {
        let schema = self.schema();
        RecordBatchIterator::new(
            self.map(|batch| batch.map_err(|error| ArrowError::ExternalError(error.into()))),
            schema,
        )
    }
}

impl Iterator for Batches {
    type Item = Result<RecordBatch, Error>;

    fn next(&mut self) -> Option<Self::Item> {
        if let Ok(batch) = self.running.as_ref()?.0.recv() {
            return Some(Ok(batch));
        }
        join(self.running.take()?.1).map(|summary| self.summary = Some(summary)).err().map(Err)
    }
}

impl Drop for Batches {
    fn drop(&mut self) {
        if let Some((receiver, job)) = self.running.take() {
            drop(receiver);
            _ = job.join();
        }
    }
}

impl Tap {
    pub fn open(&self, schema: &SchemaRef) -> Result<Box<dyn Sink>, Error> {
        let schema = text_schema(schema);
        let first = self.schema.get_or_init(|| {
            _ = self.sender.send(RecordBatch::new_empty(schema.clone()));
            schema.clone()
        });
        check_same(first, &schema)?;
        Ok(Box::new(Channel { schema, sender: self.sender.clone() }))
    }
}

pub(crate) fn check_same(ours: &SchemaRef, theirs: &SchemaRef) -> Result<(), Error> {
    (ours == theirs)
        .then_some(())
        .ok_or_else(|| Error::usage("the batches would have different columns"))
}

impl Sink for Channel {
    fn prepare(&self, batch: &RecordBatch) -> Result<Delivery<'_>, Error> {
        let batch = dynamic_as_text(batch, &self.schema)?;
        let closed =
            |_| Error::Write { name: "<batches>".to_owned(), source: ErrorKind::BrokenPipe.into() };
        Ok(Delivery::new(batch.get_array_memory_size(), move || {
            self.sender.send(batch).map_err(closed)
        }))
    }

    fn finish(self: Box<Self>) -> Result<Vec<String>, Error> {
        Ok(Vec::new())
    }
}
