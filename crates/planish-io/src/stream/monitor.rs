//! What another thread can see of a running stream, and how it stops one.

use std::collections::{BTreeMap, HashSet};
use std::fmt;
use std::sync::atomic::{AtomicBool, Ordering::Relaxed};
use std::time::{Duration, Instant, SystemTime};

use parking_lot::{Mutex, MutexGuard};

/// How many notices are remembered, so as not to be repeated.
const MAX_REMEMBERED: usize = 10_000;

type Listener = Box<dyn Fn(&str) + Send>;

/// A running stream's counts and notices.
#[derive(Default)]
pub struct Monitor {
    status: Mutex<Status>,
    notices: Mutex<Notices>,
    is_stopping: AtomicBool,
}

/// How a stream is doing. The counts are of what has been committed.
#[derive(Clone, Debug, Default)]
#[non_exhaustive]
pub struct Status {
    /// Whether a job is running that commits what it has read if it is stopped.
    pub can_stop: bool,
    /// Records, tombstones among them.
    pub records: u64,
    /// Bad records.
    pub rejected: u64,
    /// Rows written.
    pub rows: u64,
    /// Bytes of messages.
    pub bytes: u64,
    /// Commits.
    pub commits: u64,
    /// When the last was.
    pub last_commit: Option<SystemTime>,
    /// Commits that were given up because another process had made them.
    pub fenced: u64,
    /// For each Kafka topic and partition, how many offsets are unread.
    pub offsets_behind: BTreeMap<(String, i32), i64>,
    /// For each Kinesis shard, how far behind it is read.
    pub time_behind: BTreeMap<String, Duration>,
    /// What cannot be reached now, and why.
    pub outages: BTreeMap<String, String>,
}

#[derive(Default)]
struct Notices {
    listener: Option<Listener>,
    unheard: Vec<String>,
    told: HashSet<String>,
}

impl Monitor {
    /// How it is doing. Hold this only briefly.
    pub fn status(&self) -> MutexGuard<'_, Status> {
        self.status.lock()
    }

    /// Has notices told to `listener` as they arise, and not in the summary.
    pub fn listen(&self, listener: impl Fn(&str) + Send + 'static) {
        self.notices.lock().listener = Some(Box::new(listener));
    }

    /// Tells the user something that has happened.
    pub fn tell(&self, notice: String) {
        let Notices { listener, unheard, .. } = &mut *self.notices.lock();
        match listener {
            Some(listener) => listener(&notice),
            None => unheard.extend((unheard.len() < MAX_REMEMBERED).then_some(notice)),
        }
    }

    /// Tells the user something that holds, unless it has been told.
    pub fn tell_once(&self, notice: String) {
        let mut notices = self.notices.lock();
        if notices.told.len() == MAX_REMEMBERED {
            notices.told.clear();
        }
        if notices.told.insert(notice.clone()) {
            drop(notices);
            self.tell(notice);
        }
    }

    /// The notices that no listener has had.
    pub fn take_notices(&self) -> Vec<String> {
        std::mem::take(&mut self.notices.lock().unheard)
    }

    /// Notes that `service` cannot be reached, and why; or with `None`, that it can.
    pub fn set_outage(&self, service: &dyn fmt::Display, cause: Option<String>) {
        let name = service.to_string();
        let notice = match cause {
            Some(cause) => (self.status().outages.insert(name.clone(), cause.clone()).is_none())
                .then(|| format!("{name}: {cause}; trying again")),
            None => self.status().outages.remove(&name).map(|_| format!("{name} is back")),
        };
        notice.into_iter().for_each(|notice| self.tell(notice));
    }

    /// Asks a stream to commit what it has read and end well. Returns whether one will: a job
    /// that writes a file cannot, and nor can one that has been asked before.
    pub fn stop(&self) -> bool {
        self.status().can_stop && !self.is_stopping.swap(true, Relaxed)
    }

    pub(crate) fn cancel(&self) {
        self.is_stopping.store(true, Relaxed);
    }

    /// Whether the job has been stopped or cancelled.
    pub fn is_stopping(&self) -> bool {
        self.is_stopping.load(Relaxed)
    }

    /// Waits after so many `failures` in a row, the longer the more, or until the job is stopped.
    pub fn back_off(&self, failures: u32) {
        let until = Instant::now() + Self::pause(failures);
        while !self.is_stopping() && Instant::now() < until {
            std::thread::sleep(Duration::from_millis(20));
        }
    }

    /// From 0.1 s up to 10 s, and uneven, so that processes that failed together try again apart.
    pub fn pause(failures: u32) -> Duration {
        let most = (100 << failures.min(7)).min(10_000);
        Duration::from_millis(most - uuid::Uuid::new_v4().as_u64_pair().1 % (most / 2))
    }
}

impl fmt::Debug for Monitor {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.status().fmt(f)
    }
}
