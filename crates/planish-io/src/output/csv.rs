//! RFC 4180 CSV with line feeds. Null is an empty cell, and empty text is `""`.

use std::io::{self, Write};
use std::ops::Range;

use arrow_array::RecordBatch;
use arrow_schema::Schema;
use fearless_simd::prelude::*;
use fearless_simd::{Level, dispatch, u8x64};
use fearless_simd_macros::simd;

use super::cells::{Cells, RowSize};
use super::{Encoder, Options, Out, Writer};

pub(super) fn start(
    mut out: Out,
    schema: &Schema,
    Options { exact_csv: exact, lacks_header, .. }: Options,
) -> io::Result<(CsvEncoder, CsvWriter)> {
    let (mut header, mut guarded) = (Vec::new(), 0);
    for field in schema.fields().iter().filter(|_| !lacks_header) {
        let start = header.len();
        header.extend_from_slice(field.name().as_bytes());
        guarded += u64::from(protect(&mut header, start, !exact));
        header.push(b',');
    }
    if header.pop().is_some() {
        header.push(b'\n');
    }
    out.write_all(&header)?;
    Ok((CsvEncoder { exact, row_size: RowSize::default() }, CsvWriter { out, guarded }))
}

pub(super) struct CsvEncoder {
    exact: bool,
    row_size: RowSize,
}

impl Encoder for CsvEncoder {
    /// The text, and how many of its cells were guarded.
    type Part = (Vec<u8>, u64);

    fn encode(&self, batch: &RecordBatch) -> io::Result<(Self::Part, usize)> {
        let columns = Cells::of(batch)?;
        let mut guarded = 0;
        let rows = batch.num_rows();
        let text = self.row_size.buffer(rows, |out| {
            guarded = dispatch!(Level::new(), simd => write_rows(simd, &columns, rows, !self.exact, out));
        });
        let size = text.capacity();
        Ok(((text, guarded), size))
    }
}

/// Returns how many cells were guarded.
#[simd]
fn write_rows<S: Simd>(
    simd: S,
    columns: &[Cells],
    rows: usize,
    guard: bool,
    out: &mut Vec<u8>,
) -> u64 {
    let mut guarded = 0;
    for row in 0..rows {
        let line = out.len();
        for cells in columns {
            if !cells.is_null(row)
                && !cells
                    .text(row)
                    .is_some_and(|(data, span)| write_harmless(simd, data, span, out))
            {
                let start = out.len();
                cells.write_text(row, out);
                if cells.is_free_text() || cells.is_nested() {
                    guarded += u64::from(protect(out, start, guard));
                }
            }
            out.push(b',');
        }
        out.truncate(line.max(out.len().saturating_sub(1)));
        // Readers skip an empty line, which would lose the row.
        if out.len() == line {
            out.extend_from_slice(b"\"\"");
        }
        out.push(b'\n');
    }
    guarded
}

/// Appends `data[span]`, in whole blocks, if it surely needs nothing of [`protect`].
#[inline(always)]
fn write_harmless<S: Simd>(simd: S, data: &[u8], span: Range<usize>, out: &mut Vec<u8>) -> bool {
    let (start, mut at) = (out.len(), span.start);
    // Whatever starts a formula comes before the letters, and is no digit.
    let is_harmless = |&first: &u8| (first > b'@') | first.is_ascii_digit();
    if !data[span.clone()].first().is_some_and(is_harmless) {
        return false;
    }
    while let Some(block) = data[at..].first_chunk() {
        out.extend_from_slice(block);
        let block = u8x64::load_array_ref(simd, block);
        let stops = block.simd_eq(b'"') | block.simd_eq(b',') | block.simd_le(b'\r');
        let plain = stops.to_bitmask().trailing_zeros() as usize;
        at += plain;
        if at >= span.end {
            out.truncate(start + span.len());
            return true;
        } else if plain < 64 {
            break;
        }
    }
    out.truncate(start);
    false
}

/// Quotes the cell `out[start..]` if it needs that, and if `guard` is set, keeps a spreadsheet from
/// running it. Returns whether it was guarded.
#[inline]
fn protect(out: &mut Vec<u8>, start: usize, guard: bool) -> bool {
    let cell = &out[start..];
    let guarded = guard && is_formula(cell);
    // Without an early exit, these loops become vector instructions.
    let has_quote = cell.iter().fold(false, |found, &byte| found | (byte == b'"'));
    let has_break =
        cell.iter().fold(false, |found, byte| found | matches!(byte, b',' | b'\n' | b'\r'));
    let needs_quotes = has_quote || has_break || cell.is_empty();
    if guarded {
        out.insert(start, b'\'');
    }
    if has_quote {
        let cell = out.split_off(start);
        for run in cell.split_inclusive(|&byte| byte == b'"') {
            out.extend_from_slice(run);
            out.extend(run.last().filter(|&&byte| byte == b'"'));
        }
    }
    if needs_quotes {
        out.insert(start, b'"');
        out.push(b'"');
    }
    guarded
}

/// Whether a spreadsheet would compute `cell`. A sign before a plain number, a telephone number or
/// a pair of coordinates is harmless.
#[inline]
fn is_formula(cell: &[u8]) -> bool {
    match (cell.first(), cell.trim_ascii_start()) {
        (Some(b'\t' | b'\r'), _) | (_, [b'=' | b'@', ..]) => true,
        (_, signed @ [b'+' | b'-', ..]) => !signed.split(|&byte| byte == b',').all(|part| {
            let part = part.trim_ascii();
            let digits = part.strip_prefix(b"+").or(part.strip_prefix(b"-")).unwrap_or(part);
            let is_number = digits.first().is_some_and(u8::is_ascii_digit)
                && str::from_utf8(digits).is_ok_and(|digits| digits.parse::<f64>().is_ok());
            is_number || digits.iter().all(|byte| byte.is_ascii_digit() || b" .()".contains(byte))
        }),
        _ => false,
    }
}

pub(super) struct CsvWriter {
    out: Out,
    guarded: u64,
}

impl Writer<(Vec<u8>, u64)> for CsvWriter {
    fn write(&mut self, (text, guarded): (Vec<u8>, u64)) -> io::Result<()> {
        self.guarded += guarded;
        self.out.write_all(&text)
    }

    fn finish(mut self) -> io::Result<Option<String>> {
        self.out.flush()?;
        let cells = if self.guarded == 1 { "cell" } else { "cells" };
        Ok((self.guarded > 0).then(|| {
            format!(
                "{} CSV {cells} that a spreadsheet would run as a formula got a leading '; \
                 --exact-csv turns that off",
                self.guarded
            )
        }))
    }
}
