//! Finds Thrift messages: back to back in one protocol, or in base64, one a line.

use memchr::{memchr, memchr_iter, memchr2, memmem};

use super::record::read_message;
use super::{Cut, Findings, Framer, Halt, Records, State, Text, csv, walk};
use crate::thrift::{Protocol, Shapes};
use crate::{Cause, Fault, Span};

/// How much of an input tells whether it is text.
const HEAD: usize = 256;

/// How an input's messages are written.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) enum Encoding {
    Bytes(Protocol),
    Json,
    Base64,
}

/// Every binary or compact message ends with a zero.
fn is_text(bytes: &[u8]) -> bool {
    bytes.iter().take(HEAD).all(|byte| *byte >= b' ' || b"\t\r\n".contains(byte))
}

fn is_json(bytes: &[u8]) -> bool {
    let rest = bytes.trim_ascii_start().strip_prefix(b"{").map(<[u8]>::trim_ascii_start);
    is_text(bytes) && matches!(rest, Some([b'"' | b'}', ..]))
}

/// The encoding of the message that `bytes` start with, unless more of them must be seen.
pub(super) fn detect(shapes: &Shapes, bytes: &[u8], is_whole: bool) -> Option<Encoding> {
    let is_base64 = |byte: &u8| byte.is_ascii_alphanumeric() || b"+/= \t".contains(byte);
    let first_line =
        || bytes.trim_ascii_start().iter().take(HEAD).take_while(|&&byte| !b"\r\n".contains(&byte));
    match () {
        _ if !is_whole && bytes.len() < HEAD => None,
        _ if is_json(bytes) => Some(Encoding::Json),
        _ if is_text(bytes) && first_line().all(is_base64) => Some(Encoding::Base64),
        _ => protocol(shapes, bytes, is_whole).map(Encoding::Bytes),
    }
}

fn protocol(shapes: &Shapes, bytes: &[u8], is_whole: bool) -> Option<Protocol> {
    if bytes.first().is_some_and(|&first| first > 0x10) {
        return Some(Protocol::Compact);
    }
    // An empty message is the same in both, so the first that is not decides.
    let start = bytes.iter().position(|&byte| byte > 0).or(is_whole.then_some(0))?;
    let trials =
        [Protocol::Binary, Protocol::Compact].map(|one| (one, shapes.recognise(one, bytes, start)));
    for (protocol, trial) in trials {
        match trial {
            Ok(_) => return Some(protocol),
            Err(flaw) if flaw.is_cut_short && !is_whole => return None,
            Err(_) => {}
        }
    }
    // It is bad in either. In binary, the second byte is zero for every id from 0 to 255.
    let is_binary = match bytes[start..] {
        [] | [0x11..=0xff, ..] => false,
        [_, 0, ..] => true,
        _ => match Protocol::Binary.skip(bytes, start) {
            Err(flaw) if flaw.is_cut_short && !is_whole => return None,
            outcome => outcome.is_ok(),
        },
    };
    Some(if is_binary { Protocol::Binary } else { Protocol::Compact })
}

/// Nothing marks where a message starts. But a run of good ones that reaches the end of `bytes`
/// is seldom out of step by its last.
pub(super) fn find_cut(shapes: &Shapes, bytes: &[u8], window: usize) -> Option<Cut> {
    const TRIALS: usize = 256;
    let from = bytes.len().saturating_sub(window).max(bytes.len() / 2);
    let cut = |at| Cut { at, has_state: true };
    if is_text(&bytes[from..]) && memchr(0, &bytes[from..]).is_none() {
        let between = memmem::rfind(&bytes[from..], b"}{\"").map(|at| cut(from + at + 1));
        let after_line = || csv::find_cut(bytes);
        // Reading of JSON pauses just after a message.
        let after_message = |line: Cut| match bytes[..line.at].trim_ascii_end() {
            text @ [.., b'}'] if text.len() > bytes.len() / 2 => cut(text.len()),
            _ => line,
        };
        return between.or_else(|| after_line().map(after_message));
    }
    let run = |protocol, start| {
        let (mut at, mut count) = (start, 0);
        loop {
            match shapes.recognise(protocol, bytes, at) {
                Ok(end) => (at, count) = (end, count + 1),
                Err(flaw) => return (flaw.is_cut_short && count > 1).then(|| cut(at)),
            }
        }
    };
    let mut starts = memchr_iter(0, &bytes[from..]).map(|at| from + at + 1).take(TRIALS);
    starts.find_map(|at| run(Protocol::Compact, at).or_else(|| run(Protocol::Binary, at)))
}

/// Reads messages from `at`. The first of an input settles the encoding of all.
pub(super) fn read(
    framer: &Framer,
    shapes: &Shapes,
    text: &Text,
    at: &mut usize,
    state: &mut State,
    records: &mut dyn Records,
    findings: &mut Findings,
) -> Halt {
    let bytes = text.bytes;
    state.encoding = state.encoding.or_else(|| detect(shapes, &bytes[*at..], text.is_last));
    let protocol = match state.encoding {
        None => return Halt::Starved,
        Some(Encoding::Json) => {
            return walk::Walk::new(framer, text, at, state, records, findings).run();
        }
        Some(Encoding::Bytes(protocol)) => Some(protocol),
        Some(Encoding::Base64) => None,
    };
    findings.is_binary |= protocol.is_some();
    loop {
        if let Some(halt) = framer.pause(records, findings) {
            return halt;
        }
        let start = *at;
        if start >= if text.is_last { bytes.len() } else { text.stop } {
            return Halt::Reached;
        }
        let (end, verdict) = if let Some(protocol) = protocol {
            match records.read_thrift(protocol, bytes, start) {
                Ok(end) => (end, Ok(())),
                Err(flaw) => {
                    records.abandon();
                    let end = match bad_end(framer, protocol, text, start) {
                        Ok(end) => end,
                        Err(Halt::Refused) => {
                            let span = Span { start, end: start + 1, ordinal: findings.count };
                            findings.faults.push(Fault { span, at: start, cause: flaw.cause() });
                            return Halt::Refused;
                        }
                        Err(halt) => return halt,
                    };
                    (end, Err(flaw.cause()))
                }
            }
        } else {
            let line = memchr2(b'\n', b'\r', &bytes[start..]).map(|length| start + length + 1);
            let Some(end) = line.or(text.is_last.then_some(bytes.len())) else {
                return Halt::Starved;
            };
            if bytes[start..end].trim_ascii().is_empty() {
                *at = end;
                continue;
            }
            (end, base64(shapes, bytes[start..end].trim_ascii(), records, findings))
        };
        *at = end;
        let span = Span { start, end, ordinal: findings.count };
        findings.count += 1;
        match verdict {
            Ok(()) if end - start <= framer.max_record_size => {
                records.keep();
                findings.spans.push(span);
            }
            _ => {
                records.abandon();
                let cause =
                    verdict.err().unwrap_or_else(|| Cause::too_large(framer.max_record_size));
                findings.faults.push(Fault { span, at: start, cause });
            }
        }
    }
}

/// Where a bad message ends. If its syntax is broken, nothing after it can be found, so it takes
/// the rest of the input, unless that is too much to hold.
fn bad_end(framer: &Framer, protocol: Protocol, text: &Text, start: usize) -> Result<usize, Halt> {
    let known = text.bytes.len();
    match protocol.skip(text.bytes, start) {
        Ok(end) => Ok(end),
        Err(flaw) if flaw.is_cut_short && !text.is_last => Err(Halt::Starved),
        Err(_) if !framer.lenient => Ok(known),
        Err(_) if known - start > framer.max_record_size => Err(Halt::Refused),
        Err(_) if text.is_last => Ok(known),
        Err(_) => Err(Halt::Starved),
    }
}

fn base64(
    shapes: &Shapes,
    line: &[u8],
    records: &mut dyn Records,
    findings: &mut Findings,
) -> Result<(), Cause> {
    let message =
        crate::base64(line).ok_or_else(|| Cause::whole("a line of base64", "other text"))?;
    decoded(shapes, &message, records, findings)
}

/// Reads a message of a stream, which is one struct in any encoding.
#[inline]
pub(super) fn message(
    shapes: &Shapes,
    bytes: &[u8],
    records: &mut dyn Records,
    findings: &mut Findings,
) -> Result<(), Cause> {
    match bytes.last() {
        None => Err(Cause::whole("a record", "an empty message")),
        Some(1..) if detect(shapes, bytes, true) == Some(Encoding::Base64) => {
            base64(shapes, bytes.trim_ascii(), records, findings)
        }
        _ => decoded(shapes, bytes, records, findings),
    }
}

#[inline]
fn decoded(
    shapes: &Shapes,
    message: &[u8],
    records: &mut dyn Records,
    findings: &mut Findings,
) -> Result<(), Cause> {
    if message.last() != Some(&0) && is_json(message) {
        return read_message(message, records);
    }
    let protocol = protocol(shapes, message, true).unwrap_or(Protocol::Compact);
    if records.read_thrift(protocol, message, 0).map_err(|flaw| flaw.cause())? < message.len() {
        findings.note("bytes after the end of a message were ignored");
    }
    Ok(())
}
