//! Values that a forked process must make anew.

use parking_lot::Mutex;

/// A lazy static for what owns threads or connections. Python's `multiprocessing` forks, and a child
/// that used its parent's runtime would wait for ever on threads that it does not have.
pub(super) struct PerProcess<T: 'static>(Mutex<Option<(u32, &'static T)>>);

impl<T> PerProcess<T> {
    pub const fn new() -> Self {
        Self(Mutex::new(None))
    }

    pub fn get(&self, make: impl FnOnce() -> T) -> &'static T {
        let (mut held, process) = (self.0.lock(), std::process::id());
        held.take_if(|(owner, _)| *owner != process);
        held.get_or_insert_with(|| (process, Box::leak(Box::new(make())))).1
    }
}
