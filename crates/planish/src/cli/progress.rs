//! A progress bar on standard error, for work that takes long enough to wonder about.

use std::sync::mpsc::{RecvTimeoutError, channel};
use std::time::Duration;

use indicatif::{ProgressBar, ProgressStyle};

use crate::Progress;

const DELAY: Duration = Duration::from_millis(500);
const INTERVAL: Duration = Duration::from_millis(100);

/// Runs `work`, and draws `progress` meanwhile. The bar is gone when this returns.
pub fn show<T>(progress: &Progress, work: impl FnOnce() -> T) -> T {
    let (finished, wait) = channel::<()>();
    std::thread::scope(|scope| {
        scope.spawn(move || {
            let (mut bar, mut pause) = (None, DELAY);
            while wait.recv_timeout(pause) == Err(RecvTimeoutError::Timeout) {
                pause = INTERVAL;
                draw(bar.get_or_insert_with(ProgressBar::no_length), progress);
            }
            bar.inspect(ProgressBar::finish_and_clear);
        });
        let outcome = work();
        drop(finished);
        outcome
    })
}

fn draw(bar: &ProgressBar, progress: &Progress) {
    let template = match progress.total() {
        Some(_) => {
            "{wide_bar} {binary_bytes} of {binary_total_bytes}, {binary_bytes_per_sec}, {eta} left"
        }
        None => "{spinner} {binary_bytes}, {binary_bytes_per_sec}",
    };
    bar.set_style(ProgressStyle::with_template(template).expect("the templates are valid"));
    bar.set_length(progress.total().unwrap_or(0));
    // Inference can take a pass of its own.
    if progress.read() < bar.position() {
        bar.reset();
    }
    bar.set_position(progress.read());
}
