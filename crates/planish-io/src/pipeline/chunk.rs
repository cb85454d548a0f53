//! A thread's share of the input, and a position in it.

use planish_decode::{Findings, Framer, Halt, Records, State, Text};

use crate::Error;

/// Some text in one buffer: a slice of a large input, or many small ones. Only the first piece
/// can continue an input, and only the last can leave one unfinished.
#[derive(Default)]
pub(super) struct Chunk {
    pub number: u64,
    pub buffer: Vec<u8>,
    pub pieces: Vec<Piece>,
    /// What the framer has remarked on, by piece.
    pub notes: Vec<(usize, &'static str)>,
    /// What made reading stop after the pieces.
    pub error: Option<Error>,
}

/// The text of one input within a chunk.
#[derive(Clone, Debug)]
pub(super) struct Piece {
    pub input: usize,
    /// Positions in the buffer. The bytes from `stop` to `end` start the next chunk too.
    pub start: usize,
    pub stop: usize,
    pub end: usize,
    pub is_last: bool,
    pub opening: Opening,
    /// What lies before `start`. For a piece that continues an input, all but the offset is known
    /// only after the check.
    pub place: Place,
    /// How many records the chunk has before this piece.
    pub first_ordinal: u64,
}

/// What is known or guessed of where a piece starts.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) enum Opening {
    Input,
    BetweenDocuments,
    /// Inside an array, or under a header.
    WithState,
    Unknown,
}

/// A position in an input.
#[derive(Clone, Copy, Debug, Default)]
pub(super) struct Place {
    pub offset: u64,
    pub records: u64,
    pub newlines: u64,
    /// The offset at which the position's line starts.
    pub line_start: u64,
}

impl Place {
    /// The position after `text`, which starts here. Records are not counted.
    pub fn after(mut self, text: &[u8]) -> Self {
        let newlines = memchr::memchr_iter(b'\n', text).count();
        if newlines > 0 {
            self.line_start =
                self.offset + memchr::memrchr(b'\n', text).map_or(0, |at| at as u64 + 1);
        }
        self.newlines += newlines as u64;
        self.offset += text.len() as u64;
        self
    }
}

/// Where the reading of a chunk has got to.
#[derive(Clone, Debug)]
pub(super) struct Cursor {
    pub piece: usize,
    pub at: usize,
    pub state: State,
}

impl Chunk {
    /// A cursor at the start of the chunk, which is in `state` there.
    pub fn cursor(&self, state: State) -> Cursor {
        Cursor { piece: 0, at: self.pieces[0].start, state }
    }

    /// Reads on from `cursor` until the chunk ends or the framer pauses.
    pub fn read(
        &mut self,
        framer: &Framer,
        cursor: &mut Cursor,
        records: &mut dyn Records,
        findings: &mut Findings,
    ) -> Halt {
        loop {
            let Piece { start, stop, end, is_last, place, .. } = self.pieces[cursor.piece];
            let text = Text {
                bytes: &self.buffer[..end],
                start,
                stop,
                is_first: place.offset == 0,
                is_last,
            };
            let halt = framer.read(&text, &mut cursor.at, &mut cursor.state, records, findings);
            self.notes.extend(findings.notes.drain(..).map(|note| (cursor.piece, note)));
            let Some(next) =
                self.pieces.get_mut(cursor.piece + 1).filter(|_| halt == Halt::Reached)
            else {
                return halt;
            };
            next.first_ordinal = findings.count;
            *cursor = Cursor { piece: cursor.piece + 1, at: next.start, state: State::default() };
        }
    }

    /// Makes the chunk start at `place`, where the one before ended: earlier, with the bytes
    /// `unread` that that one left, or later.
    pub fn start_at(&mut self, place: Place, mut unread: Vec<u8>) {
        let (shift, end) = (unread.len(), self.pieces[self.pieces.len() - 1].end);
        let skipped = place.offset.saturating_sub(self.pieces[0].place.offset) as usize;
        if shift > 0 {
            unread.extend_from_slice(&self.buffer[..end]);
            self.buffer = unread;
            for piece in &mut self.pieces {
                (piece.start, piece.stop, piece.end) =
                    (piece.start + shift, piece.stop + shift, piece.end + shift);
            }
        }
        self.pieces[0].start = skipped;
    }
}
