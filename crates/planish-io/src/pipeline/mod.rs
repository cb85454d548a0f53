//! Reads inputs on every core, with the results of a serial read.
//!
//! Each thread loops over four stages:
//!
//! 1. **Read** the next chunk, cut at a guess of where a record ends ([`chunker`]).
//! 2. **Decode** it at once, trusting the guess.
//! 3. **Check**, in input order, that the chunk before ended just there ([`relay`]). If not, the
//!    rows are dropped and the chunk is read again from where that one did end.
//! 4. **Deliver** what the worker makes of the rows, in input order ([`sequence`]).

mod chunk;
mod chunker;
mod origins;
mod parts;
mod relay;
mod sequence;
mod thread;

use std::sync::atomic::AtomicUsize;

use parking_lot::Mutex;
use planish_decode::{Framer, Records, State};

pub use origins::Origins;
pub use parts::run_parts;
pub use sequence::{Delivery, Outlet, Stopped};

use crate::{Error, Input, Progress};

/// The stack of a thread that works on rows. Decoding recurses as deep as records nest.
pub const STACK_SIZE: usize = 8 << 20;

/// What one thread does with the records that it reads. Its deliveries may borrow for `'a`.
pub trait Worker<'a>: Send {
    /// What reads the records.
    fn records(&mut self) -> &mut dyn Records;

    /// Is told what the user should know about how `input` was read.
    fn note(&mut self, _input: &Input, _note: &str) {}

    /// Takes the records read since the last call. `origins` says where each came from, and holds
    /// the bad ones.
    fn take(&mut self, origins: &Origins, outlet: &Outlet<'_, 'a>) -> Result<(), Stopped>;
}

/// One pass over some inputs.
#[derive(Clone, Copy)]
pub struct Scan<'a> {
    /// The inputs, in order.
    pub inputs: &'a [Input],
    /// What a record is.
    pub framer: &'a Framer,
    /// The most threads to use.
    pub threads: usize,
    /// How many bytes a thread takes at a time.
    pub chunk_size: usize,
    /// Stops after so many chunks, if there are more.
    pub max_chunks: u64,
    /// Is told how far the pass has got.
    pub progress: &'a Progress,
}

/// What the threads of a scan share.
struct Shared<'s, 'a> {
    scan: Scan<'s>,
    chunker: Mutex<chunker::Chunker<'s>>,
    relay: relay::Relay,
    sequence: sequence::Sequence<'a>,
    /// The state at the last cut that had one, which is the guess for the next.
    cut_state: Mutex<Option<State>>,
    /// The size of the largest record lately.
    record_size: AtomicUsize,
}

impl Scan<'_> {
    /// Runs the pass with a worker from `new_worker` on each thread. Returns the workers, and
    /// whether they reached the end of the inputs. The error is the first in input order.
    pub fn run<'a, W: Worker<'a>>(
        self,
        new_worker: impl Fn() -> Result<W, Error> + Sync,
    ) -> Result<(Vec<W>, bool), Error> {
        self.progress.start(self.inputs);
        if let Some(inbox) = self.inputs.first().and_then(Input::inbox) {
            return Ok((crate::stream::scan(self, inbox, new_worker)?, true));
        }
        let shared = Shared {
            scan: self,
            chunker: Mutex::new(chunker::Chunker::new(self)),
            relay: relay::Relay::new(),
            sequence: sequence::Sequence::default(),
            cut_state: Mutex::new(None),
            record_size: AtomicUsize::new(0),
        };
        let workers = on_threads(self.threads, |on_more_input| {
            let mut worker = new_worker()?;
            thread::work(&shared, &mut worker, on_more_input);
            Ok(worker)
        });
        let workers: Result<_, Error> = workers.into_iter().collect();
        shared.sequence.finish()?;
        Ok((workers?, shared.chunker.into_inner().is_exhausted()))
    }
}

/// Runs `work` on this thread, and on more once it calls its argument: a small input is done before
/// another thread could start. If the system has none to give, the job goes on with those it has.
fn on_threads<T: Send>(threads: usize, work: impl Fn(&mut dyn FnMut()) -> T + Sync) -> Vec<T> {
    std::thread::scope(|scope| {
        let mut helpers = Vec::new();
        let first = work(&mut || {
            let spawn = |_| {
                let builder = std::thread::Builder::new().stack_size(STACK_SIZE);
                builder.spawn_scoped(scope, || work(&mut || {})).ok()
            };
            helpers.extend((1..threads).map_while(spawn));
        });
        let join = |helper: std::thread::ScopedJoinHandle<_>| {
            helper.join().unwrap_or_else(|panic| std::panic::resume_unwind(panic))
        };
        std::iter::once(first).chain(helpers.into_iter().map(join)).collect()
    })
}
