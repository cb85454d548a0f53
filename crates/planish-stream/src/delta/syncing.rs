//! A local data file that goes to the disk while it is written, so that the sync before a commit has
//! little left to wait for.

use std::fs::File;
use std::io::{self, Write};
use std::thread::{Builder, JoinHandle};

/// How much is written before a sync is started.
const STEP: usize = 8 << 20;

pub(super) struct Syncing {
    file: File,
    unsynced: usize,
    running: Option<JoinHandle<io::Result<()>>>,
}

impl Syncing {
    pub fn new(file: File) -> Self {
        Self { file, unsynced: 0, running: None }
    }
}

impl Write for Syncing {
    fn write(&mut self, bytes: &[u8]) -> io::Result<usize> {
        if self.unsynced >= STEP && self.running.as_ref().is_none_or(JoinHandle::is_finished) {
            self.flush()?;
            let file = self.file.try_clone()?;
            self.running = Some(Builder::new().spawn(move || file.sync_data())?);
            self.unsynced = 0;
        }
        self.file.write(bytes).inspect(|count| self.unsynced += count)
    }

    /// The system reports a failed write to one sync only, so none may go unheard.
    fn flush(&mut self) -> io::Result<()> {
        self.running.take().map_or(Ok(()), |running| {
            running.join().unwrap_or_else(|panic| std::panic::resume_unwind(panic))
        })
    }
}
