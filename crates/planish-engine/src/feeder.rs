//! The channel through which rows reach a merge.

use std::sync::atomic::{AtomicBool, Ordering::Relaxed};
use std::sync::mpsc::{Receiver, SyncSender, sync_channel};

use arrow_array::RecordBatch;
use parking_lot::Mutex;
use planish_io::{Delivery, Error, Sink};

use crate::Feeds;

/// Batches are sent so many at a time, or so many bytes. Waking the merge's thread for each took a
/// fifth of the time of a group-and-sum.
const BUNDLE: usize = 16;
const BUNDLE_BYTES: usize = 2 << 20;

pub(crate) enum Message {
    Rows(usize, Vec<RecordBatch>),
    /// Nothing. It is taken only once the rows before it have been.
    Pause,
    /// A feed has ended, well or not.
    End(bool),
}

/// The sink of a feed.
pub(crate) struct Feeder<'a> {
    number: usize,
    sender: SyncSender<Message>,
    /// The batches that have not been sent, and their size.
    bundle: Mutex<(Vec<RecordBatch>, usize)>,
    /// Set once the merge wants no more.
    is_done: &'a AtomicBool,
}

pub(crate) fn channel() -> (SyncSender<Message>, Receiver<Message>) {
    sync_channel(0)
}

impl<'a> Feeder<'a> {
    pub fn new(number: usize, sender: SyncSender<Message>, is_done: &'a AtomicBool) -> Self {
        Self { number, sender, bundle: Mutex::default(), is_done }
    }

    /// Leaves this thread's core to the merge while that works on the bundle. Otherwise the merge
    /// would stop a thread in the middle of a chunk, and all the others would wait for that chunk.
    fn send_bundle(&self) -> bool {
        let (batches, _) = std::mem::take(&mut *self.bundle.lock());
        [Message::Rows(self.number, batches), Message::Pause]
            .into_iter()
            .all(|message| self.sender.send(message).is_ok())
    }

    pub fn end(&self, is_well: bool) {
        if is_well {
            self.send_bundle();
        }
        _ = self.sender.send(Message::End(is_well));
    }
}

impl Sink for Feeder<'_> {
    fn prepare(&self, batch: &RecordBatch) -> Result<Delivery<'_>, Error> {
        let (batch, bytes) = (batch.clone(), batch.get_array_memory_size());
        Ok(Delivery::new(bytes, move || {
            let mut bundle = self.bundle.lock();
            bundle.0.push(batch);
            bundle.1 += bytes;
            let is_full = bundle.0.len() >= BUNDLE || bundle.1 >= BUNDLE_BYTES;
            drop(bundle);
            self.is_done.fetch_or(is_full && !self.send_bundle(), Relaxed);
            Ok(())
        }))
    }

    fn finish(self: Box<Self>) -> Result<Vec<String>, Error> {
        Ok(Vec::new())
    }
}

/// The batches of `count` feeds, which end only once `wait` has returned.
pub(crate) fn feeds(
    receiver: Receiver<Message>,
    mut count: usize,
    wait: impl Fn() + Send + 'static,
) -> Feeds {
    let bundles = std::iter::from_fn(move || {
        while count > 0 {
            match receiver.recv() {
                Ok(Message::Rows(number, batches)) => {
                    return Some(batches.into_iter().map(|batch| Ok((number, batch))).collect());
                }
                Ok(Message::Pause) => {}
                Ok(Message::End(true)) => count -= 1,
                Ok(Message::End(false)) | Err(_) => {
                    count = 0;
                    return Some(vec![Err(Error::Query("its input has failed".to_owned()))]);
                }
            }
        }
        wait();
        None
    });
    Box::new(bundles.flatten())
}
