//! Reads a row straight into its columns, with no object in between. Like every optimistic pass, it
//! gives up on whatever it does not expect.

use std::ops::Range;

use fearless_simd::prelude::*;

use super::split::{Cell, Syntax};
use super::{Column, Spelling, Wanted};
use crate::Records;
use crate::json::scan::{BLOCK, byte_at, load, window};

/// The columns of one row, by the places that [`Records::place_of`] has given.
pub(crate) trait Places {
    /// Whether the column holds numbers.
    fn is_numeric(&self, place: usize) -> bool;

    /// Whether it holds booleans.
    fn is_boolean(&self, place: usize) -> bool;

    /// Reads the JSON value at `at`, and returns its end.
    fn value<S: Simd>(&mut self, simd: S, place: usize, bytes: &[u8], at: usize) -> Option<usize>;

    /// Stores `bytes[span]` as it is, if the column takes any text.
    fn text(&mut self, _place: usize, _bytes: &[u8], _span: Range<usize>) -> bool {
        false
    }
}

/// How the cells of one file's rows reach their columns.
pub struct RowReader<'a> {
    syntax: Syntax,
    spelling: Spelling<'a>,
    /// Whether a number and a text without a backslash stand for themselves.
    is_literal: bool,
    /// For each cell that is read, its place and its form.
    cells: Vec<Option<(usize, Wanted)>>,
    json: Vec<u8>,
}

impl<'a> RowReader<'a> {
    /// `None` if the rows must go by way of objects.
    pub(super) fn new(
        spelling: Spelling<'a>,
        columns: &[Column],
        records: &dyn Records,
    ) -> Option<Self> {
        let (syntax, mut cells) = (spelling.header.syntax, vec![None; spelling.header.names.len()]);
        for column in columns {
            cells[column.index] = Some((records.place_of(&column.key)?, column.wanted));
        }
        let can_be_in_number =
            syntax.separator.is_ascii_alphanumeric() || b"+-.".contains(&syntax.separator);
        let is_literal = spelling.is_literal() && !can_be_in_number;
        (!syntax.skips_space && syntax.escape.is_none()).then_some(Self {
            syntax,
            spelling,
            is_literal,
            cells,
            json: Vec::new(),
        })
    }

    /// Reads the row at `at`, and returns where its line end is.
    #[inline(always)]
    pub(crate) fn read<S: Simd>(
        &mut self,
        simd: S,
        bytes: &[u8],
        mut at: usize,
        places: &mut impl Places,
    ) -> Option<usize> {
        let (mut is_blank, separator) = (true, self.syntax.separator);
        for index in 0..self.cells.len() {
            if index > 0 {
                at = (byte_at(bytes, at) == separator).then_some(at + 1)?;
            }
            let start @ [first, ..] = window::<4>(bytes, at);
            if let Some((place, Wanted::Value)) = self.cells[index]
                && self.is_literal
                && if first.is_ascii_digit() | (first == b'-') {
                    places.is_numeric(place)
                } else {
                    ((start == *b"true") | (start == *b"fals")) && places.is_boolean(place)
                }
            {
                (at, is_blank) = (places.value(simd, place, bytes, at)?, false);
                continue;
            }
            let cell = match first {
                b'"' if self.syntax.has_quotes => Cell {
                    start: at + 1,
                    end: find(simd, bytes, at + 1, [b'"'; 3])?,
                    is_quoted: true,
                },
                _ => {
                    let end = find(simd, bytes, at, [separator, b'\n', b'\r'])?;
                    Cell { start: at, end, is_quoted: false }
                }
            };
            let text = &bytes[cell.start..cell.end];
            at = cell.end + usize::from(cell.is_quoted);
            is_blank &= text.first().is_none_or(u8::is_ascii_whitespace);
            let Some((place, wanted)) = self.cells[index] else { continue };
            let is_literal = self.is_literal && text.first().is_some_and(|&first| first != b'\\');
            if !(is_literal
                && matches!(wanted, Wanted::Text { .. })
                && places.text(place, bytes, cell.start..cell.end))
            {
                self.json.clear();
                self.spelling.write(text, cell.is_quoted, index, wanted, &mut self.json);
                let length = self.json.len();
                self.json.extend_from_slice(&[b' '; BLOCK]);
                places.value(simd, place, &self.json, 0).filter(|&end| end == length)?;
            }
        }
        (matches!(byte_at(bytes, at), b'\n' | b'\r') && !is_blank).then_some(at)
    }
}

/// The first of `stops` from `at` on.
#[inline(always)]
fn find<S: Simd>(simd: S, bytes: &[u8], mut at: usize, stops: [u8; 3]) -> Option<usize> {
    while at < bytes.len() {
        let block = load(simd, bytes, at);
        let found = (block.simd_eq(stops[0]) | block.simd_eq(stops[1]) | block.simd_eq(stops[2]))
            .to_bitmask();
        if found != 0 {
            return Some(at + found.trailing_zeros() as usize).filter(|&end| end < bytes.len());
        }
        at += BLOCK;
    }
    None
}
