//! An object as a file, with several ranges on their way while it is read from start to end.

use std::collections::VecDeque;
use std::io::{self, Read, Seek, SeekFrom};
use std::ops::Range;

use bytes::Bytes;

use super::Object;
use super::object::{Fetch, REQUEST_BYTES, REQUESTS_AHEAD};

/// The first request after a jump, which may be all that is wanted: a header or a footer.
const GLANCE_BYTES: u64 = 256 << 10;

pub(crate) struct Reader {
    object: Object,
    position: u64,
    /// Nothing from here on is asked for.
    end: u64,
    /// The last reply: each of its pieces, after the position at which that ends.
    held: Vec<(u64, Bytes)>,
    /// The requests for what follows, with no gaps between them.
    ahead: VecDeque<(Range<u64>, Fetch)>,
}

impl Reader {
    pub fn new(object: Object) -> Self {
        let ahead = object.fetch_early().map(|whole| (0..object.size(), whole));
        Self { ahead: ahead.into_iter().collect(), ..Self::up_to(object, u64::MAX) }
    }

    /// For a range of it.
    pub fn up_to(object: Object, end: u64) -> Self {
        let end = end.min(object.size());
        Self { object, position: 0, end, held: Vec::new(), ahead: VecDeque::new() }
    }

    /// What has come of the bytes from the position on.
    fn at_hand(&self) -> Option<&[u8]> {
        let index = self.held.partition_point(|(end, _)| *end <= self.position);
        let (end, piece) = self.held.get(index)?;
        Some(&piece[piece.len().checked_sub((end - self.position) as usize)?..])
    }

    fn ask(&mut self, start: u64, bytes: u64) {
        let range = start..self.end.min(start + bytes);
        self.ahead.push_back((range.clone(), self.object.fetch(range)));
    }

    /// Waits for the reply that holds the position.
    fn receive(&mut self) -> io::Result<()> {
        let is_in_order = self.held.last().is_some_and(|(end, _)| *end == self.position);
        self.held.clear();
        if !self.ahead.front().is_some_and(|(range, _)| range.contains(&self.position)) {
            self.ahead.clear();
            self.ask(self.position, if is_in_order { REQUEST_BYTES } else { GLANCE_BYTES });
        }
        while is_in_order
            && self.ahead.len() <= REQUESTS_AHEAD
            && let Some((last, _)) = self.ahead.back()
            && last.end < self.end
        {
            self.ask(last.end, REQUEST_BYTES);
        }
        if let Some((Range { start: mut end, .. }, fetch)) = self.ahead.pop_front() {
            for piece in fetch.wait()? {
                end += piece.len() as u64;
                self.held.push((end, piece));
            }
        }
        Ok(())
    }
}

impl Read for Reader {
    fn read(&mut self, buffer: &mut [u8]) -> io::Result<usize> {
        if self.position >= self.end {
            return Ok(0);
        }
        if self.at_hand().is_none() {
            self.receive()?;
        }
        let count = self.at_hand().ok_or(io::ErrorKind::UnexpectedEof)?.read(buffer)?;
        self.position += count as u64;
        Ok(count)
    }
}

impl Seek for Reader {
    fn seek(&mut self, to: SeekFrom) -> io::Result<u64> {
        let position = match to {
            SeekFrom::Start(position) => Some(position),
            SeekFrom::End(offset) => self.object.size().checked_add_signed(offset),
            SeekFrom::Current(offset) => self.position.checked_add_signed(offset),
        };
        self.position = position.ok_or(io::ErrorKind::InvalidInput)?;
        Ok(self.position)
    }
}
