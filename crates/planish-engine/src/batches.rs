//! A job's rows as Arrow batches: all at once, or from an iterator while the job runs ahead on
//! threads of its own.

use std::io::ErrorKind;
use std::sync::Arc;
use std::sync::mpsc::{Receiver, RecvTimeoutError, SyncSender, sync_channel};
use std::thread::JoinHandle;
use std::time::Duration;

use arrow_array::{RecordBatch, RecordBatchIterator, RecordBatchReader};
use arrow_schema::{ArrowError, SchemaRef};
use parking_lot::Mutex;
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
    /// The next batch, if it has been waited for.
    ready: Option<RecordBatch>,
    summary: Option<Summary>,
}

/// All the rows of a job that has ended.
#[derive(Clone, Debug)]
pub struct Collected {
    /// The columns of every batch.
    pub schema: SchemaRef,
    /// The rows, in input order.
    pub batches: Vec<RecordBatch>,
    /// What the job did.
    pub summary: Summary,
}

type Running = JoinHandle<Result<Summary, Error>>;

/// An output that goes to the caller: an empty batch, which tells the schema, and then the rows.
pub(crate) struct Tap {
    taker: Taker,
    schema: Mutex<Option<SchemaRef>>,
}

#[derive(Clone)]
enum Taker {
    Iterator(SyncSender<RecordBatch>),
    /// No row is seen until the job has ended, so it may still start over.
    Memory(Arc<Mutex<Vec<RecordBatch>>>),
}

struct Channel {
    schema: SchemaRef,
    taker: Taker,
}

/// Jobs that hand their rows to the caller. Dynamic columns are text there, as in any other output.
#[derive(Clone, Debug)]
pub struct Tapped(Vec<Job>);

impl Job {
    /// The job, with the rows of `port` for the caller.
    pub fn tap(mut self, port: Port) -> Tapped {
        self.push(Work::Tap, vec![port]);
        Tapped(vec![self])
    }

    /// Starts the job, and returns the rows of `port`. See [`Tapped::batches`].
    pub fn batches(self, port: Port) -> Result<Batches, Error> {
        self.tap(port).batches()
    }

    /// `jobs`, to be run as by [`Job::run_all`], with the rows that they would write to `output` for
    /// the caller.
    pub fn tap_all(mut jobs: Vec<Self>, output: &Output) -> Result<Tapped, Error> {
        let works = jobs.iter_mut().flat_map(|job| &mut job.nodes).map(|node| &mut node.work);
        let writes =
            works.filter(|work| matches!(work, Work::Step(Step::Write(own)) if own == output));
        if writes.map(|work| *work = Work::Tap).count() == 0 {
            return Err(Error::usage("the job gives no rows"));
        }
        Ok(Tapped(jobs))
    }
}

impl Tapped {
    /// Runs the jobs to their end. Unlike [`Tapped::batches`], this mostly needs no pass for
    /// inference.
    pub fn collect(self) -> Result<Collected, Error> {
        let held = Arc::<Mutex<Vec<_>>>::default();
        let summary = run(self.0, Some(&Tap::new(Taker::Memory(held.clone()))))?;
        let mut batches = std::mem::take(&mut *held.lock());
        Ok(Collected { schema: batches.remove(0).schema(), batches, summary })
    }

    /// Starts the jobs, and returns their rows as soon as the schema is known.
    pub fn batches(self) -> Result<Batches, Error> {
        let (sender, receiver) = sync_channel(0);
        let builder = std::thread::Builder::new().name("planish".to_owned()).stack_size(STACK_SIZE);
        let job = builder
            .spawn(move || run(self.0, Some(&Tap::new(Taker::Iterator(sender)))))
            .map_err(|source| Error::Write { name: "<batches>".to_owned(), source })?;
        match receiver.recv() {
            Ok(empty) => Ok(Batches {
                schema: empty.schema(),
                running: Some((receiver, job)),
                ready: None,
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

    /// Whether `next` would return at once, after a wait of at most `patience`.
    pub fn is_ready_within(&mut self, patience: Duration) -> bool {
        let (None, Some((receiver, _))) = (&self.ready, &self.running) else { return true };
        receiver.recv_timeout(patience).map(|batch| self.ready = Some(batch))
            != Err(RecvTimeoutError::Timeout)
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
        if let Some(batch) = self.ready.take().or_else(|| self.running.as_ref()?.0.recv().ok()) {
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
    fn new(taker: Taker) -> Self {
        Self { taker, schema: Mutex::default() }
    }

    pub fn open(&self, schema: &SchemaRef) -> Result<Box<dyn Sink>, Error> {
        let schema = text_schema(schema);
        let mut first = self.schema.lock();
        let first = first.get_or_insert_with(|| {
            _ = self.taker.take(RecordBatch::new_empty(schema.clone()));
            schema.clone()
        });
        check_same(first, &schema)?;
        Ok(Box::new(Channel { schema, taker: self.taker.clone() }))
    }

    /// Whether all that it is given from now on can be discarded.
    pub fn is_staged(&self) -> bool {
        matches!(self.taker, Taker::Memory(_)) && self.schema.lock().is_none()
    }

    /// Forgets all that it has been given.
    pub fn discard(&self) {
        if let Taker::Memory(batches) = &self.taker {
            batches.lock().clear();
            *self.schema.lock() = None;
        }
    }
}

impl Taker {
    fn take(&self, batch: RecordBatch) -> Result<(), Error> {
        match self {
            Self::Iterator(sender) => sender.send(batch).map_err(|_| Error::Write {
                name: "<batches>".to_owned(),
                source: ErrorKind::BrokenPipe.into(),
            })?,
            Self::Memory(batches) => batches.lock().push(batch),
        }
        Ok(())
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
        Ok(Delivery::new(batch.get_array_memory_size(), move || self.taker.take(batch)))
    }

    fn finish(self: Box<Self>) -> Result<Vec<String>, Error> {
        Ok(Vec::new())
    }
}
