//! A pass over parts that need no framing, such as a Parquet file's row groups or a query's batches.

use parking_lot::Mutex;

use super::sequence::Sequence;
use super::{Outlet, Stopped, on_threads};
use crate::Error;

/// Has up to `threads` threads `work` on the parts, and runs their deliveries in the parts' order.
pub fn run_parts<'a, P>(
    parts: impl Iterator<Item = Result<P, Error>> + Send,
    threads: usize,
    work: impl Fn(P, &Outlet<'_, 'a>) -> Result<(), Stopped> + Sync,
) -> Result<(), Error> {
    let (parts, sequence) = (Mutex::new((0..).zip(parts.fuse())), Sequence::default());
    on_threads(threads, |on_more_input| {
        let _guard = OnPanic(|| sequence.stop());
        loop {
            let Some((number, part)) = parts.lock().next() else { return };
            // One part may be long, so the others do not wait for it to end.
            if number == 0 {
                on_more_input();
            }
            let outlet = sequence.outlet(number);
            let outcome = part.map_err(Stopped::Failed).and_then(|part| work(part, &outlet));
            if outlet.close(outcome).is_err() {
                return;
            }
        }
    });
    sequence.finish()
}

/// Keeps the other threads from waiting for one that has died.
pub(super) struct OnPanic<F: Fn()>(pub F);

impl<F: Fn()> Drop for OnPanic<F> {
    fn drop(&mut self) {
        if std::thread::panicking() {
            self.0();
        }
    }
}
