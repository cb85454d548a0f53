//! Waiting for the engine without the GIL, and with an ear for Ctrl-C.
//!
//! Python runs signal handlers only when its main thread asks. So the work goes to another thread,
//! and the caller's thread asks between short waits.

use std::ffi::c_ulong;
use std::sync::mpsc::{RecvTimeoutError, channel};
use std::time::Duration;

use planish::{Error, Task};
use planish_io::STACK_SIZE;
use pyo3::prelude::*;

use crate::errors::exception;
use crate::summary::warn;

/// How often signals are looked for.
pub const PULSE: Duration = Duration::from_millis(50);

/// How long a cancelled job is given to remove its files. One that is stuck in a read ends later.
const GRACE: Duration = Duration::from_secs(5);

/// Has `work` run a copy of `task` that can be cancelled apart from any other.
pub fn run<T: Send + 'static>(
    py: Python,
    task: &Task,
    work: impl FnOnce(Task) -> Result<T, Error> + Send + 'static,
) -> PyResult<T> {
    let (task, (sender, receiver)) = (task.afresh(), channel());
    let progress = task.progress();
    let builder = std::thread::Builder::new().name("planish".to_owned()).stack_size(STACK_SIZE);
    let thread = builder.spawn(move || _ = sender.send(work(task)))?;
    let outcome = py.detach(move || {
        let mut interruption = None;
        loop {
            match receiver.recv_timeout(PULSE) {
                Ok(outcome) => return interruption.map_or(Ok(outcome), Err),
                Err(RecvTimeoutError::Disconnected) => {
                    std::panic::resume_unwind(thread.join().expect_err("it has sent nothing"))
                }
                Err(RecvTimeoutError::Timeout) => {}
            }
            // A stream may never end, so its notices cannot wait for that.
            let notices = progress.monitor().take_notices();
            match Python::attach(|py| py.check_signals().and_then(|()| warn(py, &notices))) {
                Ok(()) => {}
                // As on the command line, the first signal has a stream commit what it has read.
                Err(raised) if progress.monitor().stop() => interruption = Some(raised),
                Err(raised) => {
                    progress.cancel();
                    _ = receiver.recv_timeout(GRACE);
                    return Err(raised);
                }
            }
        }
    });
    outcome?.map_err(exception)
}

/// Has this thread raise the type of `error` when it next runs Python. No exception can pass through
/// another library's call for a batch, and Ctrl-C must not end as an error that a loop might swallow.
#[expect(unsafe_code)]
pub fn raise_later(py: Python, error: PyErr) -> PyResult<()> {
    let thread: c_ulong = py.import("threading")?.call_method0("get_ident")?.extract()?;
    // SAFETY: the GIL is held, and Python takes its own reference to the type.
    unsafe { pyo3::ffi::PyThreadState_SetAsyncExc(thread as _, error.get_type(py).as_ptr()) };
    Ok(())
}
