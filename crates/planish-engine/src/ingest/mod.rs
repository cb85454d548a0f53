//! Runs a job on a stream: one segment after another, with a commit now and then.
//!
//! The output is the only record of progress. Whatever goes wrong (another process has committed
//! the same messages, the store is down, a commit may or may not have landed), the answer is the
//! same: drop all that is uncommitted, open the output again, and read on from what it says.

mod attempt;
mod pace;
mod typing;

use std::fmt;
use std::sync::Arc;
use std::time::{Duration, Instant};

use planish_io::stream::{Connection, Inbox, Monitor, Positions};
use planish_io::{Commit, Error};

use crate::batches::Tap;
use crate::{Job, Summary};
use pace::Pace;
use typing::Learning;

const USUAL_INTERVAL: Duration = Duration::from_secs(30);

/// How long a job that has an end waits for a store.
const PATIENCE: Duration = Duration::from_secs(300);

/// Has a stream read in rounds, one to a commit. Each is a batch of its own: its types are
/// inferred, and its rows merged, apart from the others'. Druid and NiFi work so.
#[derive(Clone)]
pub struct Rounds {
    /// How long the job stays good. It may hold the time, or the names of new files.
    pub lifetime: Duration,
    /// Builds it anew, on the same stream.
    pub renew: Arc<dyn Fn() -> Result<Job, Error> + Send + Sync>,
}

impl fmt::Debug for Rounds {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "Rounds({:?})", self.lifetime)
    }
}

struct Ingestion<'a> {
    job: Job,
    /// When the job was built, and how many records it has rejected since.
    built: (Instant, u64),
    rounds: Option<Rounds>,
    inbox: &'a Inbox,
    tap: Option<&'a Tap>,
    monitor: &'a Monitor,
    pace: Pace,
    interval: Duration,
    learning: Option<Learning>,
    /// The positions that this run has committed, and their records.
    committed: Positions,
    summary: Summary,
    /// How many attempts in a row have committed nothing.
    setbacks: u32,
    /// Whether the outputs have ever been opened, so that their address is known to be right.
    has_opened: bool,
}

/// The stream that `jobs` are to follow, if they are one job on one stream.
pub(crate) fn stream_of(jobs: &[Job]) -> Option<Arc<Inbox>> {
    let [job] = jobs else { return None };
    let mut inboxes = job.inputs().map(|input| input.inbox());
    let first = inboxes.next()??;
    let is_alone = inboxes.all(|other| other.is_some_and(|other| Arc::ptr_eq(first, other)));
    // One that has messages in hand is being read by a job that this one serves.
    (is_alone && first.segment().is_none()).then(|| first.clone())
}

pub(crate) fn run(mut job: Job, inbox: &Inbox, tap: Option<&Tap>) -> Result<Summary, Error> {
    job.append_rejects();
    let (pace, monitor) = (Pace::of(&job, inbox, tap.is_some())?, job.settings.progress.monitor());
    job.is_growing = pace.commits_early && job.sources().any(|(_, source)| source.typing.is_none());
    let mut ingestion = Ingestion {
        learning: Learning::of(&job, pace),
        rounds: job.rounds.clone(),
        built: (Instant::now(), 0),
        job,
        inbox,
        tap,
        monitor: &monitor,
        pace,
        interval: inbox.reading.commit_interval.unwrap_or(USUAL_INTERVAL),
        committed: Positions::new(),
        summary: Summary::default(),
        setbacks: 0,
        has_opened: false,
    };
    ingestion.check_types()?;
    let connection = inbox.stream.connect(&inbox.reading)?;
    monitor.status().can_stop = pace.commits_early;
    let outcome = ingestion.persist(&*connection);
    monitor.status().can_stop = false;
    inbox.put(None);
    outcome.map(|()| Summary { notices: monitor.take_notices(), ..ingestion.summary })
}

impl Ingestion<'_> {
    /// Finds what is wrong with a job of declared types before any message comes.
    fn check_types(&mut self) -> Result<(), Error> {
        if self.job.sources().any(|(_, source)| source.typing.is_none()) {
            return Ok(());
        }
        self.inbox.put(Some(Arc::default()));
        let planned = self.job.plan();
        self.inbox.put(None);
        planned.map(drop)
    }

    /// Makes attempts until one ends the job.
    fn persist(&mut self, connection: &dyn Connection) -> Result<(), Error> {
        let mut failing_since = None;
        loop {
            match self.attempt(connection) {
                Ok(Commit::Done) => return Ok(()),
                Ok(Commit::Fenced) => {
                    self.monitor.status().fenced += 1;
                    self.monitor.tell_once(
                        "another process has committed the same messages, so this one goes on after it"
                            .to_owned(),
                    );
                }
                Ok(Commit::Outdated) => {}
                Err(error) => {
                    failing_since = failing_since.filter(|_| self.setbacks > 0);
                    let since = failing_since.get_or_insert_with(Instant::now);
                    let waits = !self.inbox.reading.until_end || since.elapsed() < PATIENCE;
                    let can_wait = waits && self.has_opened && self.pace.commits_early;
                    let Some(cause) = outage(&error).filter(|_| can_wait) else {
                        return Err(error);
                    };
                    self.monitor.set_outage(&"the output", Some(cause));
                    self.monitor.back_off(self.setbacks);
                    if self.monitor.is_stopping() {
                        return Err(error);
                    }
                }
            }
            if self.monitor.is_stopping() {
                return self.job.settings.progress.check();
            }
            self.setbacks += 1;
        }
    }
}

/// The cause of `error`, if it is a store's, which may pass.
fn outage(error: &Error) -> Option<String> {
    let is_stored = |name: &str| planish_io::store::Location::parse(name).is_some();
    matches!(error, Error::Write { name, .. } if is_stored(name)).then(|| error.to_string())
}
