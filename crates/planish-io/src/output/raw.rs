//! Bad records as they stood in the input, or lines of text, one after another.

use std::io::{self, Write};

use arrow_array::RecordBatch;
use arrow_array::cast::AsArray;

use super::{Encoder, Out, Writer};

pub(super) struct RawEncoder;

impl Encoder for RawEncoder {
    type Part = Vec<u8>;

    fn encode(&self, rows: &RecordBatch) -> io::Result<(Vec<u8>, usize)> {
        let mut out = Vec::new();
        write_rows(rows, &mut out, |out| out.push(b'\n'))?;
        let size = out.capacity();
        Ok((out, size))
    }
}

/// Appends the bytes of each row, and calls `end_row` after them.
pub(super) fn write_rows(
    rows: &RecordBatch,
    out: &mut Vec<u8>,
    mut end_row: impl FnMut(&mut Vec<u8>),
) -> io::Result<()> {
    let texts = rows.column_by_name("raw").or(rows.columns().first());
    let texts = texts.and_then(|texts| texts.as_string_opt::<i32>());
    let texts = texts.ok_or_else(|| io::Error::other("only text has a raw form"))?;
    let bytes = rows.column_by_name("raw_base64").and_then(|raw| raw.as_binary_opt::<i32>());
    for (row, text) in texts.iter().enumerate() {
        out.extend_from_slice(
            text.map(str::as_bytes).or_else(|| Some(bytes?.value(row))).unwrap_or_default(),
        );
        end_row(out);
    }
    Ok(())
}

impl Writer<Vec<u8>> for Out {
    fn write(&mut self, bytes: Vec<u8>) -> io::Result<()> {
        self.write_all(&bytes)
    }

    fn finish(mut self) -> io::Result<Option<String>> {
        self.flush().map(|()| None)
    }
}
