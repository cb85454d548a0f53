//! Passes the true end of each chunk to the thread that has the next.

use std::time::{Duration, Instant};

use parking_lot::{Condvar, Mutex};
use planish_decode::State;

use super::chunk::Place;

/// How long a thread stays awake for its turn. Most waits are shorter than falling asleep is.
const PATIENCE: Duration = Duration::from_micros(200);

/// Where a chunk ended.
#[derive(Default)]
pub(super) struct Baton {
    pub place: Place,
    pub state: State,
    /// The bytes from there to where the next chunk starts: the head of an unfinished record.
    pub unread: Vec<u8>,
    /// How many bytes that record must have before it is worth parsing again. Doubling this keeps
    /// the time for a huge record linear.
    pub wanted: usize,
}

pub(super) struct Relay {
    /// The chunk whose turn it is and its baton, or `None` once the scan has failed.
    turn: Mutex<Option<(u64, Option<Baton>)>>,
    passed: Condvar,
}

impl Relay {
    pub fn new() -> Self {
        Self { turn: Mutex::new(Some((0, Some(Baton::default())))), passed: Condvar::new() }
    }

    /// Waits for the turn of `chunk`, which must then `pass` or `end`.
    pub fn take(&self, chunk: u64) -> Option<Baton> {
        let is_early =
            |turn: &mut Option<(u64, _)>| turn.as_ref().is_some_and(|(next, _)| *next != chunk);
        let start = Instant::now();
        while is_early(&mut self.turn.lock()) && start.elapsed() < PATIENCE {
            std::thread::yield_now();
        }
        let mut turn = self.turn.lock();
        self.passed.wait_while(&mut turn, is_early);
        turn.as_mut()?.1.take()
    }

    pub fn pass(&self, baton: Baton) {
        if let Some((next, slot)) = &mut *self.turn.lock() {
            (*next, *slot) = (*next + 1, Some(baton));
        }
        self.passed.notify_all();
    }

    /// No chunk gets another turn.
    pub fn end(&self) {
        *self.turn.lock() = None;
        self.passed.notify_all();
    }
}
