//! What Ctrl-C and a request to terminate do.

use std::sync::{Arc, Once};

use parking_lot::Mutex;
use planish_io::stream::Monitor;

use crate::Progress;

/// The shell's statement that is running.
static STATEMENT: Mutex<Option<Arc<Progress>>> = Mutex::new(None);

/// That of the job that is running.
static MONITOR: Mutex<Option<Arc<Monitor>>> = Mutex::new(None);

/// From now on a signal has the stream of `monitor` commit and end. If there is none that can, or at
/// the second signal, it removes unfinished files and ends the process.
pub fn handle(monitor: Arc<Monitor>) {
    *MONITOR.lock() = Some(monitor);
    static SET: Once = Once::new();
    // Without the handler a job still runs, and a signal only leaves a hidden file behind.
    SET.call_once(|| {
        _ = ctrlc::set_handler(|| match STATEMENT.lock().take() {
            _ if MONITOR.lock().as_ref().is_some_and(|monitor| monitor.stop()) => {}
            Some(statement) => statement.cancel(),
            None => {
                crate::discard_pending_files();
                std::process::exit(130);
            }
        })
    });
}

/// While `work` runs, the first signal only cancels it.
pub fn cancelling<T>(progress: Arc<Progress>, work: impl FnOnce() -> T) -> T {
    *STATEMENT.lock() = Some(progress);
    let outcome = work();
    STATEMENT.lock().take();
    outcome
}
