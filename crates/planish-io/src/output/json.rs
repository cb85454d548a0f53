//! NDJSON, and one JSON array with a row on each line.

use std::io::{self, Write};

use arrow_array::RecordBatch;
use fearless_simd::{Level, dispatch};

use super::cells::{Members, RowSize};
use super::{Encoder, Out, Writer};

pub(super) fn start(out: Out, as_array: bool) -> io::Result<(JsonEncoder, JsonWriter)> {
    Ok((
        JsonEncoder { as_array, row_size: RowSize::default() },
        JsonWriter { out, as_array, is_empty: true },
    ))
}

pub(super) struct JsonEncoder {
    as_array: bool,
    row_size: RowSize,
}

impl Encoder for JsonEncoder {
    type Part = Vec<u8>;

    fn encode(&self, batch: &RecordBatch) -> io::Result<(Vec<u8>, usize)> {
        let members = Members::new(batch.schema_ref().fields(), batch.columns())?;
        let text = self.row_size.buffer(batch.num_rows(), |out| {
            dispatch!(Level::new(), simd => {
                for row in 0..batch.num_rows() {
                    if self.as_array {
                        out.extend_from_slice(b",\n");
                    }
                    members.write_json(simd, row, out);
                    if !self.as_array {
                        out.push(b'\n');
                    }
                }
            });
        });
        let size = text.capacity();
        Ok((text, size))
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
