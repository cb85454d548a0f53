//! Finds the records in one message of a stream. Nearly always it is one record and nothing else,
//! but it may hold whatever a file can.

use std::ops::Range;

use super::{Findings, Framer, Halt, Records, State, Syntax, Text, lines, thrift};
use crate::{Cause, Fault, Span, ThriftDecoder};

/// A message that is being read.
pub struct MessageReading<'a> {
    framer: &'a Framer,
    /// A buffer, and the message's place in it.
    bytes: &'a [u8],
    range: Range<usize>,
    /// Where reading has paused, if it has.
    paused: Option<(usize, State)>,
}

impl Framer {
    /// Starts on the message that lies at `range` in `bytes`.
    #[inline]
    pub fn message<'a>(&'a self, bytes: &'a [u8], range: Range<usize>) -> MessageReading<'a> {
        MessageReading { framer: self, bytes, range, paused: None }
    }
}

impl ThriftDecoder {
    /// Adds a row for `message`, which must be one record, in any protocol, and nothing else.
    pub fn push(&mut self, message: &[u8]) -> Result<(), Cause> {
        let (shapes, mut findings) = (self.shapes.clone(), Findings::default());
        let mut verdict = thrift::message(&shapes, message, self, &mut findings);
        // The only note on a message is of bytes that were ignored.
        if !findings.notes.is_empty() {
            verdict = Err(Cause::whole("one record", "more bytes after it"));
        }
        verdict.map(|()| self.keep()).inspect_err(|_| self.abandon())
    }
}

impl MessageReading<'_> {
    /// Reads on. After [`Halt::Full`], what has been found must be taken, and this called again.
    #[inline]
    pub fn read(&mut self, records: &mut dyn Records, findings: &mut Findings) -> Halt {
        let (framer, Range { start, end }) = (self.framer, self.range.clone());
        if framer.pause(records, findings).is_some() {
            return Halt::Full;
        }
        let message = &self.bytes[start..end];
        let verdict = match &framer.syntax {
            _ if self.paused.is_some() => None,
            _ if message.len() > framer.max_record_size => {
                Some(Err(Cause::too_large(framer.max_record_size)))
            }
            Syntax::Thrift(shapes) => Some(thrift::message(shapes, message, records, findings)),
            Syntax::Lines => {
                let invalid =
                    simdutf8::compat::from_utf8(message).err().map(|error| error.valid_up_to());
                Some(lines::take(framer, message, invalid, records))
            }
            Syntax::Whole => Some(records.read_line(message)),
            _ if message.trim_ascii().is_empty() => {
                Some(Err(Cause::whole("a record", "an empty message")))
            }
            Syntax::Json if framer.steps.is_empty() && self.is_one_record(records) => Some(Ok(())),
            _ => None,
        };
        let Some(verdict) = verdict else { return self.read_as_file(records, findings) };
        let span = Span { start, end, ordinal: findings.count };
        findings.count += 1;
        match verdict {
            Ok(()) => {
                records.keep();
                findings.spans.push(span);
            }
            Err(cause) => {
                records.abandon();
                findings.faults.push(Fault { span, at: start, cause });
            }
        }
        Halt::Reached
    }

    /// The bytes after the message are left in sight, since vector code is slow at a buffer's end.
    #[inline]
    fn is_one_record(&self, records: &mut dyn Records) -> bool {
        let message = self.bytes[self.range.clone()].trim_ascii_end();
        let is_one = message[0] == b'{'
            && simdutf8::basic::from_utf8(message).is_ok()
            && records.attempt(self.bytes, self.range.start)
                == Some(self.range.start + message.len());
        if !is_one {
            records.abandon();
        }
        is_one
    }

    fn read_as_file(&mut self, records: &mut dyn Records, findings: &mut Findings) -> Halt {
        let Range { start, end } = self.range;
        let text =
            Text { bytes: &self.bytes[..end], start, stop: end, is_first: true, is_last: true };
        let (at, state) = self.paused.get_or_insert((start, State::default()));
        match self.framer.read(&text, at, state, records, findings) {
            Halt::Full => Halt::Full,
            // No bad message keeps the next from being read.
            Halt::Refused => {
                findings.faults.last_mut().into_iter().for_each(|fault| fault.span.end = end);
                Halt::Reached
            }
            _ => Halt::Reached,
        }
    }
}
