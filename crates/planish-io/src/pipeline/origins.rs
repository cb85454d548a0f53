//! From a row back to its record: its input, its number, its line and its bytes.
//!
//! A clean run only notes where each record starts and ends. Lines are counted and bytes copied
//! when a record is rejected.

use std::cell::Cell;

use arrow_array::ArrayRef;
use planish_decode::{Cause, Fault, Findings};

use super::chunk::{Chunk, Piece, Place};
use crate::stream::{Mail, Part};
use crate::{BadRecord, Error, Input, Position, Reject, Stopped};

/// The source of the records that a worker is about to take.
pub struct Origins<'a> {
    found_in: FoundIn<'a>,
    findings: &'a Findings,
}

enum FoundIn<'a> {
    Text(Text<'a>),
    Messages(&'a Mail<'a>),
}

struct Text<'a> {
    inputs: &'a [Input],
    chunk: &'a Chunk,
    is_binary: bool,
    /// The last position that lines were counted to, so that many rejects take one pass.
    counted: Cell<Option<(usize, usize, Place)>>,
}

impl<'a> Origins<'a> {
    pub(super) fn new(inputs: &'a [Input], chunk: &'a Chunk, findings: &'a Findings) -> Self {
        let text = Text { inputs, chunk, is_binary: findings.is_binary, counted: Cell::new(None) };
        Self { found_in: FoundIn::Text(text), findings }
    }

    pub(crate) fn of_messages(mail: &'a Mail<'a>, findings: &'a Findings) -> Self {
        Self { found_in: FoundIn::Messages(mail), findings }
    }

    /// The records that were bad when they were read, in order.
    pub fn faults(&self) -> &[Fault] {
        &self.findings.faults
    }

    /// Each file that the good records are of, in order, and how many of them are.
    pub fn runs(&self) -> Vec<(&Input, usize)> {
        let FoundIn::Text(text) = &self.found_in else { return Vec::new() };
        let mut spans = &self.findings.spans[..];
        let runs = text.chunk.pieces.iter().rev().map(|piece| {
            let own;
            (spans, own) =
                spans.split_at(spans.partition_point(|span| span.ordinal < piece.first_ordinal));
            (&text.inputs[piece.input], own.len())
        });
        let mut runs: Vec<_> = runs.collect();
        runs.reverse();
        runs
    }

    /// Stops at the first bad record, unless `lenient`.
    pub fn check(&self, lenient: bool) -> Result<(), Stopped> {
        let first = self.faults().first().filter(|_| !lenient);
        first.map_or(Ok(()), |fault| Err(self.error(fault, true).into()))
    }

    /// The members of documents that tell of their features, as they stand in the input.
    pub fn headings(&self) -> Vec<&[u8]> {
        let buffer = match &self.found_in {
            FoundIn::Text(text) => &text.chunk.buffer,
            FoundIn::Messages(mail) => mail.block(),
        };
        self.findings.headings.iter().map(|member| &buffer[member.clone()]).collect()
    }

    /// A column for each of `parts`, which tells of the message of each good record.
    pub fn envelope(&self, parts: &[Part]) -> Vec<ArrayRef> {
        let ordinals = self.findings.spans.iter().map(|span| span.ordinal);
        match &self.found_in {
            FoundIn::Messages(mail) if !parts.is_empty() => mail.columns(parts.iter(), ordinals),
            _ => Vec::new(),
        }
    }

    /// The fault of the good record `row`, which a later step has found wanting.
    pub fn blame(&self, row: usize, cause: Cause) -> Fault {
        let span = self.findings.spans[row];
        Fault { span, at: span.start, cause }
    }

    /// The fault with its place in the input and its record's bytes.
    pub fn reject(&self, fault: &Fault) -> Reject {
        match &self.found_in {
            FoundIn::Text(text) => text.reject(fault),
            FoundIn::Messages(mail) => mail.reject(fault),
        }
    }

    /// The error of a job that stops at `fault`.
    pub fn error(&self, fault: &Fault, can_be_rejected: bool) -> Error {
        let mut record = match &self.found_in {
            FoundIn::Text(text) => text.bad_record(fault),
            FoundIn::Messages(mail) => BadRecord::new(mail.reject(fault), &[], 0),
        };
        record.can_be_rejected = can_be_rejected;
        Error::BadRecord(record.into())
    }
}

impl Text<'_> {
    fn piece_of(&self, fault: &Fault) -> (usize, &Piece) {
        let pieces = &self.chunk.pieces;
        let index = pieces.partition_point(|piece| piece.first_ordinal <= fault.span.ordinal) - 1;
        (index, &pieces[index])
    }

    fn reject(&self, fault: &Fault) -> Reject {
        let (index, piece) = self.piece_of(fault);
        let buffer = &self.chunk.buffer;
        let (from, place) = match self.counted.get() {
            Some((same, at, place)) if same == index && at <= fault.at => (at, place),
            _ => (piece.start, piece.place),
        };
        let place = place.after(&buffer[from..fault.at]);
        self.counted.set(Some((index, fault.at, place)));
        let input = &self.inputs[piece.input];
        Reject {
            input: input.name().to_owned(),
            record: piece.place.records + fault.span.ordinal - piece.first_ordinal + 1,
            position: (!self.is_binary).then(|| Position {
                line: place.newlines + 1,
                column: place.offset - place.line_start + 1,
            }),
            offset: Some(
                input.start() + piece.place.offset + (fault.span.start - piece.start) as u64,
            ),
            message: None,
            cause: fault.cause.clone(),
            bytes: buffer[fault.span.range()].to_vec(),
        }
    }

    fn bad_record(&self, fault: &Fault) -> BadRecord {
        let piece = self.piece_of(fault).1;
        let text = &self.chunk.buffer[piece.start..piece.end];
        BadRecord::new(self.reject(fault), text, fault.at - piece.start)
    }
}
