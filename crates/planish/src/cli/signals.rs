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
    SET.call_once(|| {
        // Past `ulimit -f` a write then fails as on a full disk, and the unfinished file is removed.
        #[cfg(unix)]
        ignore(libc::SIGXFSZ);
        #[cfg(unix)]
        let is_under_nohup = ignore(libc::SIGHUP);
        // Without the handler a job still runs, and a signal only leaves a hidden file behind.
        _ = ctrlc::set_handler(stop);
        #[cfg(unix)]
        if is_under_nohup {
            ignore(libc::SIGHUP);
        }
    });
}

fn stop() {
    match STATEMENT.lock().take() {
        _ if MONITOR.lock().as_ref().is_some_and(|monitor| monitor.stop()) => {}
        Some(statement) => statement.cancel(),
        None => {
            crate::discard_pending_files();
            std::process::exit(130);
        }
    }
}

/// Returns whether `signal` was ignored already.
#[cfg(unix)]
#[allow(unsafe_code)]
fn ignore(signal: libc::c_int) -> bool {
    // SAFETY: no handler is installed, so no code of ours runs in a signal's context.
    unsafe { libc::signal(signal, libc::SIG_IGN) == libc::SIG_IGN }
}

/// While `work` runs, the first signal only cancels it.
pub fn cancelling<T>(progress: Arc<Progress>, work: impl FnOnce() -> T) -> T {
    *STATEMENT.lock() = Some(progress);
    let outcome = work();
    STATEMENT.lock().take();
    outcome
}
