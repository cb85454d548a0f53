//! From a row back to its record: its input, its number, its line and its bytes.
//!
//! A clean run only notes where each record starts and ends. Lines are counted and bytes copied
//! when a record is rejected.

use std::cell::Cell;

use planish_decode::{Cause, Fault, Findings};

use super::chunk::{Chunk, Piece, Place};
use crate::{BadRecord, Error, Input, Position, Reject, Stopped};

/// The source of the records that a worker is about to take.
pub struct Origins<'a> {
    inputs: &'a [Input],
    chunk: &'a Chunk,
    findings: &'a Findings,
    /// The last position that lines were counted to, so that many rejects take one pass.
    counted: Cell<Option<(usize, usize, Place)>>,
}

impl<'a> Origins<'a> {
    pub(super) fn new(inputs: &'a [Input], chunk: &'a Chunk, findings: &'a Findings) -> Self {
        Self { inputs, chunk, findings, counted: Cell::new(None) }
    }

    /// The records that were bad when they were read, in order.
    pub fn faults(&self) -> &[Fault] {
        &self.findings.faults
    }

    /// Stops at the first of them, unless `lenient`.
    pub fn check(&self, lenient: bool) -> Result<(), Stopped> {
        let first = self.faults().first().filter(|_| !lenient);
        first.map_or(Ok(()), |fault| Err(self.error(fault, true).into()))
    }

    /// The members of documents that tell of their features, as they stand in the input.
    pub fn headings(&self) -> Vec<&[u8]> {
        self.findings.headings.iter().map(|member| &self.chunk.buffer[member.clone()]).collect()
    }

    /// The fault of the good record `row`, which a later step has found wanting.
    pub fn blame(&self, row: usize, cause: Cause) -> Fault {
        let span = self.findings.spans[row];
        Fault { span, at: span.start, cause }
    }

    fn piece_of(&self, fault: &Fault) -> (usize, &Piece) {
        let pieces = &self.chunk.pieces;
        let index = pieces.partition_point(|piece| piece.first_ordinal <= fault.span.ordinal) - 1;
        (index, &pieces[index])
    }

    /// The fault with its place in the input and its record's bytes.
    pub fn reject(&self, fault: &Fault) -> Reject {
        let (index, piece) = self.piece_of(fault);
        let buffer = &self.chunk.buffer;
        let (from, place) = match self.counted.get() {
            Some((same, at, place)) if same == index && at <= fault.at => (at, place),
            _ => (piece.start, piece.place),
        };
        let place = place.after(&buffer[from..fault.at]);
        self.counted.set(Some((index, fault.at, place)));
        Reject {
            input: self.inputs[piece.input].name().to_owned(),
            record: piece.place.records + fault.span.ordinal - piece.first_ordinal + 1,
            position: (!self.findings.is_binary).then(|| Position {
                line: place.newlines + 1,
                column: place.offset - place.line_start + 1,
            }),
            offset: Some(piece.place.offset + (fault.span.start - piece.start) as u64),
            cause: fault.cause.clone(),
            bytes: buffer[fault.span.range()].to_vec(),
        }
    }

    /// The error of a job that stops at `fault`.
    pub fn error(&self, fault: &Fault, can_be_rejected: bool) -> Error {
        let piece = self.piece_of(fault).1;
        let text = &self.chunk.buffer[piece.start..piece.end];
        let mut record = BadRecord::new(self.reject(fault), text, fault.at - piece.start);
        record.can_be_rejected = can_be_rejected;
        Error::BadRecord(record.into())
    }
}
