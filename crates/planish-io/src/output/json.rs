//! NDJSON, and one JSON array with a row on each line.

use std::io::{self, Write};

use arrow_array::RecordBatch;
use fearless_simd::{Level, dispatch};
use planish_decode::json::{Json, Kind};

use super::cells::{Members, RowSize};
use super::{Encoder, Out, Writer};

/// How JSON rows are laid out, where a definition says so.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct JsonStyle {
    /// Leaves out the members that are null.
    pub skips_nulls: bool,
    /// Gives each member a line of its own.
    pub is_indented: bool,
}

pub(super) fn start(
    out: Out,
    as_array: bool,
    style: JsonStyle,
) -> io::Result<(JsonEncoder, JsonWriter)> {
    Ok((
        JsonEncoder { as_array, style, row_size: RowSize::default() },
        JsonWriter { out, as_array, is_empty: true },
    ))
}

pub(super) struct JsonEncoder {
    as_array: bool,
    style: JsonStyle,
    row_size: RowSize,
}

impl Encoder for JsonEncoder {
    type Part = Vec<u8>;

    fn encode(&self, batch: &RecordBatch) -> io::Result<(Vec<u8>, usize)> {
        let (before, after): (&[u8], &[u8]) =
            if self.as_array { (b",\n", b"") } else { (b"", b"\n") };
        let mut written = Ok(());
        let text = self.row_size.buffer(batch.num_rows(), |out| {
            written = write_rows(batch, before, self.style, out, |out| out.extend(after.first()));
        });
        written?;
        let size = text.capacity();
        Ok((text, size))
    }
}

/// Appends `before` and then each row, and calls `end_row` after it.
#[inline(always)]
pub(super) fn write_rows(
    batch: &RecordBatch,
    before: &[u8],
    style: JsonStyle,
    out: &mut Vec<u8>,
    mut end_row: impl FnMut(&mut Vec<u8>),
) -> io::Result<()> {
    let members = Members::new(batch.schema_ref().fields(), batch.columns())?;
    dispatch!(Level::new(), simd => {
        for row in 0..batch.num_rows() {
            if !before.is_empty() {
                out.extend_from_slice(before);
            }
            let start = out.len();
            members.write_json(simd, row, out);
            if style != JsonStyle::default() {
                let compact = out.split_off(start);
                style.write(Json::checked(&compact), 0, out);
            }
            end_row(out);
        }
    });
    Ok(())
}

impl JsonStyle {
    fn write(self, value: Json, depth: usize, out: &mut Vec<u8>) {
        let (opening, closing) = match value.kind() {
            Kind::Object => (b'{', b'}'),
            Kind::Array => (b'[', b']'),
            _ => return out.extend_from_slice(value.bytes()),
        };
        let new_line = |depth: usize, out: &mut Vec<u8>| {
            if self.is_indented {
                out.push(b'\n');
                out.resize(out.len() + 2 * depth, b' ');
            }
        };
        let members =
            value.members().filter(|(_, of)| !self.skips_nulls || of.kind() != Kind::Null);
        let members = members.map(|(key, member)| (Some(key), member));
        out.push(opening);
        for (key, item) in members.chain(value.elements().map(|element| (None, element))) {
            new_line(depth + 1, out);
            if let Some(key) = key {
                out.extend_from_slice(key.bytes());
                out.extend_from_slice(if self.is_indented { b": " } else { b":" });
            }
            self.write(item, depth + 1, out);
            out.push(b',');
        }
        if out.pop_if(|last| *last == b',').is_some() {
            new_line(depth, out);
        }
        out.push(closing);
    }
}

pub(super) struct JsonWriter {
    out: Out,
    as_array: bool,
    is_empty: bool,
}

impl Writer<Vec<u8>> for JsonWriter {
    fn write(&mut self, mut text: Vec<u8>) -> io::Result<()> {
        if self.as_array && self.is_empty && !text.is_empty() {
            // The comma before the first row becomes the opening bracket.
            (text[0], self.is_empty) = (b'[', false);
        }
        self.out.write_all(&text)
    }

    fn finish(mut self) -> io::Result<Option<String>> {
        if self.as_array {
            self.out.write_all(if self.is_empty { b"[]\n" } else { b"\n]\n" })?;
        }
        self.out.flush().map(|()| None)
    }
}
