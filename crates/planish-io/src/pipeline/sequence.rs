//! Runs deliveries in input order, on whichever thread finds them ready.
//!
//! No thread is set aside for writing, and none waits for its turn unless too much is queued.

use std::collections::VecDeque;

use parking_lot::{Condvar, Mutex, MutexGuard};

use crate::Error;

/// How many bytes may wait for their turn before threads stop making more.
const MAX_QUEUED: usize = 24 << 20;

/// The part of some work that must happen in input order.
pub struct Delivery<'a> {
    bytes: usize,
    /// Returns whether the pass goes on.
    run: Box<dyn FnOnce() -> Result<bool, Error> + Send + 'a>,
}

impl<'a> Delivery<'a> {
    /// Work that holds on to about `bytes` of memory until it is run.
    pub fn new(bytes: usize, run: impl FnOnce() -> Result<(), Error> + Send + 'a) -> Self {
        Self { bytes, run: Box::new(|| run().map(|()| true)) }
    }

    /// Work that ends the pass, with no error, if it returns `false`.
    pub fn deciding(goes_on: impl FnOnce() -> bool + Send + 'a) -> Self {
        Self { bytes: 0, run: Box::new(|| Ok(goes_on())) }
    }

    /// Does the work now.
    pub fn run(self) -> Result<(), Error> {
        (self.run)().map(drop)
    }
}

/// Why a worker stops before the inputs end.
#[derive(Debug)]
pub enum Stopped {
    /// It has failed. The error counts unless an earlier chunk has one too.
    Failed(Error),
    /// An earlier chunk has failed, or has given all that was wanted.
    Overtaken,
}

impl<E: Into<Error>> From<E> for Stopped {
    fn from(error: E) -> Self {
        Self::Failed(error.into())
    }
}

/// Takes the deliveries of one chunk.
pub struct Outlet<'s, 'a> {
    sequence: &'s Sequence<'a>,
    chunk: u64,
}

#[derive(Default)]
pub(super) struct Sequence<'a> {
    queues: Mutex<Queues<'a>>,
    delivered: Condvar,
}

#[derive(Default)]
struct Queues<'a> {
    /// The chunk that `chunks` starts with.
    head: u64,
    chunks: VecDeque<Queue<'a>>,
    bytes: usize,
    is_delivering: bool,
    is_stopped: bool,
    error: Option<Error>,
}

#[derive(Default)]
struct Queue<'a> {
    deliveries: VecDeque<Delivery<'a>>,
    is_closed: bool,
}

impl<'a> Queues<'a> {
    fn of(&mut self, chunk: u64) -> &mut Queue<'a> {
        let index = (chunk - self.head) as usize;
        self.chunks.resize_with(self.chunks.len().max(index + 1), Queue::default);
        &mut self.chunks[index]
    }
}

impl<'a> Sequence<'a> {
    pub fn outlet(&self, chunk: u64) -> Outlet<'_, 'a> {
        Outlet { sequence: self, chunk }
    }

    /// Drops what is queued, and wakes whoever waits.
    pub fn stop(&self) {
        self.queues.lock().is_stopped = true;
        self.delivered.notify_all();
    }

    pub fn finish(self) -> Result<(), Error> {
        self.queues.into_inner().error.map_or(Ok(()), Err)
    }

    fn deliver(&self, queues: &mut MutexGuard<Queues<'a>>) {
        if std::mem::replace(&mut queues.is_delivering, true) {
            return;
        }
        while !queues.is_stopped
            && let Some(first) = queues.chunks.front_mut()
        {
            if let Some(delivery) = first.deliveries.pop_front() {
                let bytes = delivery.bytes;
                let outcome = MutexGuard::unlocked(queues, delivery.run);
                queues.is_stopped |= !matches!(outcome, Ok(true));
                queues.error = outcome.err();
                queues.bytes -= bytes;
                self.delivered.notify_all();
            } else if first.is_closed {
                queues.chunks.pop_front();
                queues.head += 1;
            } else {
                break;
            }
        }
        queues.is_delivering = false;
        self.delivered.notify_all();
    }
}

impl<'a> Outlet<'_, 'a> {
    /// The number of the chunk, which tells how early in the inputs it is.
    pub fn chunk(&self) -> u64 {
        self.chunk
    }

    /// Has `delivery` run after all that is earlier in the inputs.
    pub fn send(&self, delivery: Delivery<'a>) -> Result<(), Stopped> {
        let mut queues = self.sequence.queues.lock();
        queues.bytes += delivery.bytes;
        queues.of(self.chunk).deliveries.push_back(delivery);
        self.sequence.deliver(&mut queues);
        self.sequence.delivered.wait_while(&mut queues, |queues| {
            !queues.is_stopped
                && queues.bytes > MAX_QUEUED
                && !queues.of(self.chunk).deliveries.is_empty()
        });
        if queues.is_stopped { Err(Stopped::Overtaken) } else { Ok(()) }
    }

    /// Waits until all that is earlier in the inputs has been delivered.
    pub fn wait_for_turn(&self) -> Result<(), Stopped> {
        let mut queues = self.sequence.queues.lock();
        self.sequence.delivered.wait_while(&mut queues, |queues| {
            !queues.is_stopped && (queues.head < self.chunk || queues.is_delivering)
        });
        if queues.is_stopped { Err(Stopped::Overtaken) } else { Ok(()) }
    }

    /// Ends the chunk as its work ended. Returns whether the thread should take another.
    pub(super) fn close(self, outcome: Result<(), Stopped>) -> Result<(), Stopped> {
        if let Err(stopped) = outcome {
            if let Stopped::Failed(error) = stopped {
                _ = self.send(Delivery::new(0, || Err(error)));
            }
            return Err(Stopped::Overtaken);
        }
        let mut queues = self.sequence.queues.lock();
        queues.of(self.chunk).is_closed = true;
        self.sequence.deliver(&mut queues);
        if queues.is_stopped { Err(Stopped::Overtaken) } else { Ok(()) }
    }
}
