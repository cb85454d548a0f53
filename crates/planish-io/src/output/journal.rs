//! A stream's rejects: lines that are only ever added to, by any number of processes.

use std::fs::File;
use std::io::{self, Read, Seek, SeekFrom, Write};
use std::path::Path;

/// What each line of rejects starts with.
const OPENING: &[u8] = b"{\"input\":";

/// The name of one more object of rejects. Names sort by time.
pub(super) fn part_name() -> String {
    let millis = std::time::UNIX_EPOCH.elapsed().unwrap_or_default().as_millis();
    format!("{millis}-{}.ndjson", uuid::Uuid::new_v4())
}

/// A file that takes whole lines. They are durable once it is flushed.
pub(super) struct Journal {
    file: File,
    is_flushed: bool,
}

impl Journal {
    pub fn open(path: &Path) -> io::Result<Self> {
        let file = File::options().read(true).append(true).create(true).open(path)?;
        Ok(Self { file, is_flushed: true })
    }

    /// A process that was killed may have left half a line. Its record was not committed, so it
    /// will be rejected again. Any other last line is kept, and ended.
    fn mend(&mut self) -> io::Result<()> {
        let size = self.file.metadata()?.len();
        let (mut start, mut window) = (size, Vec::new());
        while start > 0 {
            let from = start.saturating_sub(4096);
            self.read(from, start - from, &mut window)?;
            let newline = memchr::memrchr(b'\n', &window);
            start = newline.map_or(from, |at| from + at as u64 + 1);
            if newline.is_some() {
                break;
            }
        }
        self.read(start, OPENING.len() as u64, &mut window)?;
        match () {
            _ if start == size => Ok(()),
            _ if OPENING.starts_with(&window) => self.file.set_len(start),
            _ => self.file.write_all(b"\n"),
        }
    }

    fn read(&mut self, from: u64, length: u64, out: &mut Vec<u8>) -> io::Result<()> {
        out.clear();
        self.file.seek(SeekFrom::Start(from))?;
        (&self.file).take(length).read_to_end(out).map(drop)
    }
}

impl Write for Journal {
    fn write(&mut self, lines: &[u8]) -> io::Result<usize> {
        self.is_flushed = false;
        self.file.lock()?;
        let written = self.mend().and_then(|()| self.file.write_all(lines));
        self.file.unlock().and(written).map(|()| lines.len())
    }

    fn flush(&mut self) -> io::Result<()> {
        if std::mem::replace(&mut self.is_flushed, true) { Ok(()) } else { self.file.sync_data() }
    }
}
