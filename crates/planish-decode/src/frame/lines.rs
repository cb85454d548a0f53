//! Takes each line of text for a record, even an empty one.

use memchr::{memchr, memrchr};

use super::record::Utf8;
use super::{Cut, Findings, Framer, Halt, Records, Text};
use crate::{Cause, Fault, Span};

pub(super) fn find_cut(bytes: &[u8]) -> Option<Cut> {
    let half = bytes.len() / 2;
    Some(Cut { at: half + memrchr(b'\n', &bytes[half..])? + 1, has_state: false })
}

/// Reads lines from `at`. A line ends with LF or CRLF, or with the input.
pub(super) fn read(
    framer: &Framer,
    text: &Text,
    at: &mut usize,
    records: &mut dyn Records,
    findings: &mut Findings,
) -> Halt {
    let bytes = text.bytes;
    let mut utf8 = Utf8::new(bytes, *at);
    loop {
        if let Some(halt) = framer.pause(records, findings) {
            return halt;
        }
        let start = *at;
        if start >= if text.is_last { bytes.len() } else { text.stop } {
            return Halt::Reached;
        }
        let line = match memchr(b'\n', &bytes[start..]) {
            Some(length) => &bytes[start..start + length],
            None if text.is_last => &bytes[start..],
            None => return Halt::Starved,
        };
        *at = bytes.len().min(start + line.len() + 1);
        let line = line.strip_suffix(b"\r").unwrap_or(line);
        let span = Span { start, end: start + line.len(), ordinal: findings.count };
        findings.count += 1;
        let invalid = utf8.first_invalid(bytes, span.range());
        match take(framer, line, invalid.map(|at| at - start), records) {
            Ok(()) => {
                records.keep();
                findings.spans.push(span);
            }
            Err(cause) => findings.faults.push(Fault { span, at: invalid.unwrap_or(start), cause }),
        }
    }
}

/// Has `records` read `line`, whose first byte that is not UTF-8 is `invalid`.
#[inline]
pub(super) fn take(
    framer: &Framer,
    line: &[u8],
    invalid: Option<usize>,
    records: &mut dyn Records,
) -> Result<(), Cause> {
    match invalid {
        _ if line.len() > framer.max_record_size => Err(Cause::too_large(framer.max_record_size)),
        Some(at) => Err(Cause::whole("UTF-8", format!("the byte {:#04x}", line[at]))),
        None => records.read_line(line),
    }
}
