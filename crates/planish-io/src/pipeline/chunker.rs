//! Reads the inputs one after another, into chunks that end at a guess of a record's end.

use std::io::{self, Read};

use super::Scan;
use super::chunk::{Chunk, Opening, Piece, Place};

/// The least text that is searched for a cut.
const MIN_WINDOW: usize = 2048;

pub(super) struct Chunker<'s> {
    scan: Scan<'s>,
    chunks: u64,
    /// The input being read, or the next.
    input: usize,
    open: Option<Open<'s>>,
    /// The bytes after the last cut.
    tail: Vec<u8>,
}

struct Open<'s> {
    reader: Box<dyn Read + Send + 's>,
    /// Where the tail starts.
    offset: u64,
    opening: Opening,
}

impl<'s> Chunker<'s> {
    pub fn new(scan: Scan<'s>) -> Self {
        Self { scan, chunks: 0, input: 0, open: None, tail: Vec::new() }
    }

    pub fn is_exhausted(&self) -> bool {
        self.input == self.scan.inputs.len()
    }

    /// Refills `chunk`, unless there is no more to read. Records are about `record_size` bytes.
    pub fn next(&mut self, chunk: &mut Chunk, record_size: usize) -> bool {
        if self.is_exhausted() || self.chunks == self.scan.max_chunks {
            return false;
        }
        chunk.number = self.chunks;
        self.chunks += 1;
        chunk.pieces.clear();
        if chunk.buffer.len() != self.scan.chunk_size {
            chunk.buffer = vec![0; self.scan.chunk_size];
        }
        let mut filled = 0;
        while !self.is_exhausted() && filled <= self.scan.chunk_size / 2 {
            match self.piece(&mut chunk.buffer, filled, record_size) {
                Ok(piece) => {
                    filled = piece.end;
                    chunk.pieces.push(piece);
                }
                Err(error) => {
                    chunk.error = Some(self.scan.inputs[self.input].error(error));
                    self.input = self.scan.inputs.len();
                }
            }
        }
        true
    }

    /// Reads into `buffer` from `start`, until it is full or the input ends.
    fn piece(&mut self, buffer: &mut [u8], start: usize, record_size: usize) -> io::Result<Piece> {
        let Open { mut reader, offset, opening } = match self.open.take() {
            Some(open) => open,
            None => {
                let reader =
                    self.scan.inputs[self.input].open(self.scan.framer, self.scan.progress)?;
                Open { reader, offset: 0, opening: Opening::Input }
            }
        };
        let mut end = start + self.tail.len();
        buffer[start..end].copy_from_slice(&self.tail);
        self.tail.clear();
        let mut is_last = false;
        while end < buffer.len() && !is_last {
            match reader.read(&mut buffer[end..]) {
                Ok(count) => (end, is_last) = (end + count, count == 0),
                Err(error) if error.kind() == io::ErrorKind::Interrupted => {}
                Err(error) => return Err(error),
            }
        }

        let place = Place { offset, ..Place::default() };
        let mut piece = Piece {
            input: self.input,
            start,
            stop: end,
            end,
            is_last,
            opening,
            place,
            first_ordinal: 0,
        };
        if is_last {
            self.input += 1;
            return Ok(piece);
        }
        let text = &buffer[start..];
        let window = MIN_WINDOW + 2 * record_size;
        let framer = self.scan.framer;
        let cut = framer.find_cut(text, window).or_else(|| framer.find_cut(text, 16 * window));
        piece.stop = cut.map_or(end, |cut| start + cut.at);
        let opening = match cut {
            Some(cut) if cut.has_state => Opening::WithState,
            Some(_) => Opening::BetweenDocuments,
            None => Opening::Unknown,
        };
        self.tail.extend_from_slice(&buffer[piece.stop..]);
        self.open = Some(Open { reader, offset: offset + (piece.stop - start) as u64, opening });
        Ok(piece)
    }
}
