//! What Ctrl-C and a request to terminate do.

use std::sync::{Arc, Once};

use parking_lot::Mutex;

use crate::Progress;

/// The shell's statement that is running.
static STATEMENT: Mutex<Option<Arc<Progress>>> = Mutex::new(None);

/// From now on a signal removes unfinished files before it ends the process.
pub fn clean_up_on_exit() {
    static SET: Once = Once::new();
    // Without the handler a job still runs, and a signal only leaves a hidden file behind.
    SET.call_once(|| {
        _ = ctrlc::set_handler(|| match STATEMENT.lock().take() {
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
