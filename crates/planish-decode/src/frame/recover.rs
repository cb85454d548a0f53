//! Where a record with bad syntax ends, so that its neighbours are not lost with it.
//!
//! The grammar no longer says, so this goes by layout: lines, indentation and brackets. Every
//! function returns `None` if the answer lies past the known bytes.

use memchr::{memchr, memchr2};
use planish_schema::limits::MAX_DEPTH;

use super::Text;
use super::cut::{Run, siblings};
use crate::json::scan::{is_space, skip_space};
use crate::json::syntax::{Expected, SyntaxError, key, skip};

/// How far a row of objects is followed to see whether they are records.
const LOOKAHEAD: usize = 4096;

/// The end of the bad text, and what is expected after it.
#[derive(Clone, Copy)]
pub(super) enum Resume {
    /// More of the same array.
    Element(usize),
    /// A new document.
    Document(usize),
}

struct Line {
    indent: usize,
    /// The first byte that is no space, and the end of the last.
    start: usize,
    end: usize,
}

impl Text<'_> {
    /// The next byte from `at` that is no space, and its position; zero at the end of the input.
    fn token(&self, at: usize) -> Option<(u8, usize)> {
        let at = skip_space(self.bytes, at);
        Some((self.bytes.get(at).copied().or(self.is_last.then_some(0))?, at))
    }

    fn skip(&self, at: usize) -> Option<Result<usize, SyntaxError>> {
        let outcome = skip(self.bytes, at, 0);
        let reached = outcome.unwrap_or_else(|error| error.at);
        (reached < self.bytes.len() || self.is_last).then_some(outcome)
    }

    /// `end`, less the space before it, but no less than `start`.
    pub(super) fn trimmed(&self, start: usize, end: usize) -> usize {
        end - self.bytes[start..end].iter().rev().take_while(|&&byte| is_space(byte)).count()
    }

    /// The rest of the line from `start`.
    fn line(&self, start: usize) -> Option<Line> {
        let newline = memchr(b'\n', &self.bytes[start..]).map(|length| start + length);
        let end = self.trimmed(start, newline.or(self.is_last.then_some(self.bytes.len()))?);
        Some(Line { indent: self.indent(start).unwrap_or(0), start, end })
    }

    /// The next line that is not blank; `Some(None)` at the end of the input.
    fn line_after(&self, line: &Line) -> Option<Option<Line>> {
        let start = self.token(line.end)?.1;
        if start == self.bytes.len() { Some(None) } else { self.line(start).map(Some) }
    }

    /// How far `at` is indented, if it is the first thing on its line.
    fn indent(&self, at: usize) -> Option<usize> {
        let before = &self.bytes[self.start..at];
        let indent = before.iter().rev().take_while(|byte| matches!(byte, b' ' | b'\t')).count();
        let starts_line =
            before[..before.len() - indent].last().map_or(self.is_first, |&byte| byte == b'\n');
        starts_line.then_some(indent)
    }

    fn share_line(&self, from: usize, to: usize) -> bool {
        memchr2(b'\n', b'\r', &self.bytes[from..to]).is_none()
    }
}

/// Whether the document that ends at `end` is followed by a new line or another value. If not,
/// it may be the head of something longer, which is bad as a whole.
pub(super) fn stands_alone(text: &Text, end: usize) -> Option<Result<(), SyntaxError>> {
    let blanks = text.bytes[end..].iter().take_while(|byte| matches!(byte, b' ' | b'\t')).count();
    let at = end + blanks;
    let alone = match text.bytes.get(at) {
        None => text.is_last.then_some(true)?,
        Some(b'\n' | b'\r') => true,
        _ if !matches!(text.bytes[end - 1], b'}' | b']') => false,
        Some(b'{' | b'[' | 0xef) => true,
        // A scalar between two records is a bad record of its own.
        Some(_) => match text.skip(at)? {
            Ok(after) => {
                blanks > 0
                    && text.token(after)?.0 == b'{'
                    && text.share_line(after, text.token(after)?.1)
            }
            Err(_) => false,
        },
    };
    Some(if alone { Ok(()) } else { Err(SyntaxError::new(at, Expected::LineEnd)) })
}

/// Whether the `[` at `start` opens an array, and not a line of text such as `[INFO] ready`.
pub(super) fn opens_records(text: &Text, start: usize) -> Option<Result<(), SyntaxError>> {
    let (first, at) = text.token(start + 1)?;
    if first == b'{' || at == text.bytes.len() || !text.share_line(start, at) {
        return Some(Ok(()));
    }
    let end = match text.skip(at)? {
        _ if first == b']' => at,
        Ok(end) => end,
        Err(error) => return Some(Err(error)),
    };
    match text.token(end)? {
        (b',', _) => Some(Ok(())),
        (b']', closing) => stands_alone(text, closing + 1),
        (_, other) => Some(Err(SyntaxError::new(other, Expected::ElementSeparator))),
    }
}

/// The end of a bad document: its line, or all its lines if it is indented.
pub(super) fn after_document(text: &Text, start: usize) -> Option<usize> {
    let bytes = text.bytes;
    if let Some(end) = balanced(text, start)?
        && let (b'{', next) = text.token(end)?
        && text.share_line(start, next)
    {
        return Some(end);
    }
    let first = text.line(start)?;
    if !matches!(bytes[start], b'{' | b'[') {
        return Some(first.end);
    }
    let Some(mut last) = text.line_after(&first)? else { return Some(first.end) };
    let is_whole_object = bytes[last.start] == b'{' && bytes[last.end - 1] == b'}';
    let continues = bytes[last.start] == b'"' && bytes[first.start..first.end] == *b"{";
    if !continues && (last.indent <= first.indent || is_whole_object) {
        return Some(first.end);
    }
    while let Some(line) = text.line_after(&last)? {
        let is_closed =
            last.indent <= first.indent && bytes[last.start..last.end] == *b"}" && !continues;
        if is_closed || (line.indent <= first.indent && matches!(bytes[line.start], b'{' | b'[')) {
            break;
        }
        last = line;
    }
    Some(last.end)
}

/// The end of a bad feature that no document wraps. Those on one line may have commas between them.
pub(super) fn after_feature(text: &Text, start: usize, error: usize) -> Option<Resume> {
    let end = match balanced(text, start)? {
        Some(end) => end,
        None if text.indent(start).is_some() => after_document(text, start)?,
        None => {
            let (Resume::Element(end) | Resume::Document(end)) =
                after_element(text, start, error, false)?;
            end
        }
    };
    Some(Resume::Document(end))
}

/// The end of a wrapping document that goes wrong at `error`: the next starts a line.
pub(super) fn after_wrapper(text: &Text, start: usize, error: usize) -> Option<usize> {
    let mut line = text.line(start)?;
    while let Some(next) = text.line_after(&line)? {
        if next.indent == 0 && matches!(text.bytes[next.start], b'{' | b'[') {
            break;
        }
        line = next;
    }
    let starts_next =
        error == start && text.indent(start) == Some(0) && text.bytes.get(start) == Some(&b'{');
    Some(if starts_next { start } else { line.end })
}

/// What follows an element when neither `,` nor `]` does.
pub(super) fn after_missing_comma(text: &Text, start: usize) -> Option<Resume> {
    let at_margin = text.indent(start) == Some(0);
    Some(match text.token(start)?.0 {
        _ if start == text.bytes.len() => Resume::Document(start),
        b'[' if at_margin => Resume::Document(start),
        b'{' => match text.skip(start)? {
            Ok(end) if at_margin && !matches!(text.token(end)?.0, b',' | b']') => {
                Resume::Document(start)
            }
            _ => Resume::Element(start),
        },
        _ => return after_element(text, start, start, false),
    })
}

/// The end of an array's element that goes wrong at `error`. `is_wrapped` says that the array
/// is not a whole document.
pub(super) fn after_element(
    text: &Text,
    start: usize,
    error: usize,
    is_wrapped: bool,
) -> Option<Resume> {
    let bytes = text.bytes;
    match bytes.get(start) {
        None => return Some(Resume::Document(start)),
        Some(b',' | b']') => return Some(Resume::Element(start)),
        Some(_) => {}
    }
    if let Some(end) = balanced(text, start)?
        && matches!(text.token(end)?.0, b',' | b']')
    {
        return Some(Resume::Element(end));
    }
    if let Some(indent) = text.indent(start) {
        return after_indented_element(text, start, indent);
    }

    let first_key = |object| {
        let at = skip_space(bytes, object + 1);
        key(bytes, at).ok().map(|(end, _)| &bytes[at..end])
    };
    // A record that is cut inside a string goes wrong just after the next one's `,{"`.
    let line_end =
        memchr(b'\n', &bytes[start..error.min(bytes.len())]).map(|length| start + length);
    let mut from = line_end.unwrap_or(error.saturating_sub(4)).max(start + 1).min(bytes.len());
    while let Some(found) = memchr2(b'{', b'[', &bytes[from..]) {
        let candidate = from + found;
        let before = text.trimmed(start, candidate);
        from = candidate + 1;
        if bytes[before - 1] != b',' || bytes[candidate] == b'[' {
            if text.indent(candidate) == Some(0) {
                return Some(Resume::Document(before));
            }
            continue;
        }
        let is_alike = first_key(candidate) == first_key(start);
        let is_record = match siblings(bytes, candidate, candidate + LOOKAHEAD) {
            Run::Open(reached) => (reached < bytes.len() || text.is_last).then_some(true)?,
            Run::Broken { whole } => whole > 0 && is_alike,
            Run::Closed(end) => {
                from = end;
                if is_wrapped {
                    is_alike
                } else {
                    !matches!(text.token(end)?.0, b',' | b'}' | b']')
                }
            }
        };
        if is_record {
            return Some(Resume::Element(text.trimmed(start, before - 1).max(start + 1)));
        }
    }
    text.is_last.then(|| Resume::Document(text.trimmed(start, bytes.len())))
}

/// An element that starts its line ends before the next line that is indented no further and
/// starts another or closes the array.
fn after_indented_element(text: &Text, start: usize, indent: usize) -> Option<Resume> {
    let mut last = text.line(start)?;
    while let Some(line) = text.line_after(&last)? {
        let end = (last.end - usize::from(text.bytes[last.end - 1] == b',')).max(start + 1);
        match text.bytes[line.start] {
            b'{' if line.indent == indent => return Some(Resume::Element(end)),
            b']' if line.indent <= indent => return Some(Resume::Element(end)),
            b'{' | b'[' if line.indent == 0 => break,
            _ => last = line,
        }
    }
    Some(Resume::Document(last.end))
}

/// The end of the container at `start` by its brackets and quotes alone; `Some(None)` if those
/// are what is damaged.
fn balanced(text: &Text, start: usize) -> Option<Option<usize>> {
    let bytes = text.bytes;
    let (mut open, mut previous, mut at) = (Vec::new(), b':', start);
    loop {
        let byte;
        (byte, at) = text.token(at)?;
        let in_object = open.last() == Some(&b'}');
        match byte {
            // Else each line of `{"a":` would be followed to the end of the input.
            b'{' | b'[' if open.len() > MAX_DEPTH => return Some(None),
            b'{' | b'[' if previous == b':' || (!in_object && matches!(previous, b'[' | b',')) => {
                open.push(byte + 2);
            }
            b'}' | b']' if open == [byte] => return Some(Some(at + 1)),
            b'}' | b']' if open.last() == Some(&byte) => _ = open.pop(),
            b'{' | b'[' | b'}' | b']' => return Some(None),
            _ if open.is_empty() || at == bytes.len() => return Some(None),
            b'"' => match text.skip(at)? {
                Ok(end) if matches!(text.token(end)?.0, b':' | b',' | b'}' | b']') => at = end - 1,
                _ => return Some(None),
            },
            _ => {}
        }
        (previous, at) = (byte, at + 1);
    }
}
