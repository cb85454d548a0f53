//! A copy of what can be read only once.

use std::io::{self, BufReader, Read, Seek, SeekFrom};
use std::sync::Arc;

use parking_lot::Mutex;
use tempfile::SpooledTempFile;

/// A copy of up to this size stays in memory.
const IN_MEMORY: usize = 1 << 20;

/// A position in a file that has no name. Each clone has its own.
#[derive(Clone, Debug)]
pub(super) struct Spool {
    file: Arc<Mutex<SpooledTempFile>>,
    position: u64,
}

impl Spool {
    /// Also returns the size.
    pub fn copy(pipe: impl Read) -> io::Result<(Self, u64)> {
        let mut file = SpooledTempFile::new(IN_MEMORY);
        let size = io::copy(&mut BufReader::with_capacity(1 << 20, pipe), &mut file);
        let size = size.map_err(|error| {
            io::Error::new(error.kind(), format!("cannot copy it to a temporary file: {error}"))
        })?;
        Ok((Self { file: Arc::new(file.into()), position: 0 }, size))
    }

    fn with_file<T>(
        &mut self,
        act: impl FnOnce(&mut SpooledTempFile) -> io::Result<T>,
    ) -> io::Result<T> {
        let mut file = self.file.lock();
        file.seek(SeekFrom::Start(self.position))?;
        let outcome = act(&mut file)?;
        self.position = file.stream_position()?;
        Ok(outcome)
    }
}

impl Read for Spool {
    fn read(&mut self, buffer: &mut [u8]) -> io::Result<usize> {
        self.with_file(|file| file.read(buffer))
    }
}

impl Seek for Spool {
    fn seek(&mut self, to: SeekFrom) -> io::Result<u64> {
        self.with_file(|file| file.seek(to))
    }
}
