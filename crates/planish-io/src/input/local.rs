//! A file on this machine, which another program may write while it is read.
//!
//! It may grow, as a log does. If it is cut short or written anew, reading on would lose records or
//! mix two files, so it fails.

use std::fs::{File, Metadata};
use std::io::{self, Read, Seek, SeekFrom};
use std::path::Path;
use std::time::SystemTime;

use super::Seekable;

/// How many of the last bytes read must be the same after a write.
const SAMPLE: usize = 1 << 10;

struct Watched {
    file: File,
    stamp: Stamp,
    at: u64,
    /// The end of the last read, and the bytes before it.
    sample: (u64, Vec<u8>),
}

/// A size, and the time of the last write.
type Stamp = (u64, Option<SystemTime>);

fn stamp(metadata: &Metadata) -> Stamp {
    (metadata.len(), metadata.modified().ok())
}

pub(super) fn open(path: &Path) -> io::Result<Box<dyn Seekable>> {
    let file = File::open(path)?;
    let metadata = file.metadata()?;
    Ok(if metadata.is_file() {
        Box::new(Watched { file, stamp: stamp(&metadata), at: 0, sample: Default::default() })
    } else {
        Box::new(file)
    })
}

impl Watched {
    fn check(&mut self) -> io::Result<()> {
        let now = stamp(&self.file.metadata()?);
        if now != self.stamp && (now.0 < self.stamp.0 || !self.has_sample()?) {
            return Err(io::Error::other("it changed while it was read"));
        }
        self.stamp = now;
        Ok(())
    }

    fn has_sample(&mut self) -> io::Result<bool> {
        let (end, sample) = &self.sample;
        let mut found = Vec::new();
        self.file.seek(SeekFrom::Start(end - sample.len() as u64))?;
        (&self.file).take(sample.len() as u64).read_to_end(&mut found)?;
        self.file.seek(SeekFrom::Start(self.at))?;
        Ok(found == *sample)
    }
}

impl Read for Watched {
    fn read(&mut self, buffer: &mut [u8]) -> io::Result<usize> {
        let count = self.file.read(buffer)?;
        self.at += count as u64;
        self.check()?;
        if count > 0 {
            self.sample.0 = self.at;
            buffer[count.saturating_sub(SAMPLE)..count].clone_into(&mut self.sample.1);
        }
        Ok(count)
    }
}

impl Seek for Watched {
    fn seek(&mut self, to: SeekFrom) -> io::Result<u64> {
        self.at = self.file.seek(to)?;
        Ok(self.at)
    }
}
