//! One row of CSV as cells, by RFC 4180 with any line end.

use std::borrow::Cow;

use memchr::{memchr, memchr2, memchr3};

use crate::{Cause, Text};

/// A cell takes 24 bytes here, and may take one in the input.
const MAX_CELLS: usize = 1 << 20;

/// How cells are told apart.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) struct Syntax {
    pub separator: u8,
    /// Whether spaces after a separator belong to it, as in `a, b, c`.
    pub skips_space: bool,
    pub has_quotes: bool,
    /// What keeps the separator or quote after it from ending a cell.
    pub escape: Option<u8>,
}

/// A cell's place, without the quotes around it.
#[derive(Clone, Copy, Debug)]
pub(super) struct Cell {
    pub start: usize,
    pub end: usize,
    pub is_quoted: bool,
}

pub(super) struct Split {
    /// Where the row's line end is. A row with a flaw ends with its first line.
    pub end: usize,
    pub flaw: Option<(usize, Cause)>,
}

impl Cell {
    pub fn is_blank(self, bytes: &[u8]) -> bool {
        bytes[self.start..self.end].trim_ascii().is_empty()
    }

    #[inline]
    pub fn text(self, bytes: &[u8]) -> Cow<'_, [u8]> {
        let spelt = &bytes[self.start..self.end];
        if !self.is_quoted || memchr(b'"', spelt).is_none() {
            return spelt.into();
        }
        let mut rest = spelt.iter().copied().peekable();
        std::iter::from_fn(|| {
            rest.next().inspect(|&byte| _ = rest.next_if(|&next| [byte, next] == *b"\"\""))
        })
        .collect()
    }
}

/// The start of the line after the one that ends at `end`.
pub(super) fn after_line_end(bytes: &[u8], end: usize) -> usize {
    end + if bytes[end..].starts_with(b"\r\n") { 2 } else { 1 }
}

impl Syntax {
    /// The offset of the first byte of `bytes` that `find` finds, and that is not escaped.
    #[inline(always)]
    fn first(self, bytes: &[u8], find: impl Fn(&[u8]) -> Option<usize>) -> Option<usize> {
        let mut at = find(bytes)?;
        while let Some(escape) = self.escape
            && !matches!(bytes[at], b'\n' | b'\r')
            && bytes[..at].iter().rev().take_while(|&&byte| byte == escape).count() % 2 == 1
        {
            at += 1 + find(&bytes[at + 1..])?;
        }
        Some(at)
    }

    /// Fills `cells` from the row at `start`, unless its end lies past the known bytes.
    pub fn split(self, text: &Text, start: usize, cells: &mut Vec<Cell>) -> Option<Split> {
        let bytes = text.bytes;
        let or_end = |from: usize, found: Option<usize>| {
            found.map(|offset| from + offset).or(text.is_last.then_some(bytes.len()))
        };
        let flawed = |at, cause| {
            let end = or_end(start, memchr2(b'\n', b'\r', &bytes[start..]))?;
            Some(Split { end, flaw: Some((end.min(at), cause)) })
        };
        cells.clear();
        let mut at = start;
        loop {
            let after_spaces =
                |at: usize| at + bytes[at..].iter().take_while(|&&byte| byte == b' ').count();
            if self.skips_space && at > start {
                at = after_spaces(at);
            }
            if self.has_quotes && bytes.get(at) == Some(&b'"') {
                let mut end = at + 1;
                loop {
                    end = or_end(end, self.first(&bytes[end..], |rest| memchr(b'"', rest)))?;
                    match bytes.get(end + 1) {
                        Some(b'"') => end += 2,
                        _ if end == bytes.len() => {
                            return flawed(at, Cause::whole("a closing quote", "none"));
                        }
                        _ => break,
                    }
                }
                cells.push(Cell { start: at + 1, end, is_quoted: true });
                at = after_spaces(end + 1);
            } else {
                let ends = |rest: &[u8]| memchr3(self.separator, b'\n', b'\r', rest);
                let end = or_end(at, self.first(&bytes[at..], ends))?;
                cells.push(Cell { start: at, end, is_quoted: false });
                at = end;
            }
            match bytes.get(at) {
                Some(&byte) if byte == self.separator && cells.len() == MAX_CELLS => {
                    return flawed(at, Cause::whole("at most 1,048,576 cells in a row", "more"));
                }
                Some(&byte) if byte == self.separator => at += 1,
                Some(b'\n' | b'\r') => return Some(Split { end: at, flaw: None }),
                None => return text.is_last.then_some(Split { end: at, flaw: None }),
                Some(_) => {
                    let expected = "a separator after a closing quote, or the quote doubled";
                    return flawed(at, Cause::whole(expected, "more text"));
                }
            }
        }
    }
}
