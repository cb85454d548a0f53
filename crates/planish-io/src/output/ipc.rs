//! The Arrow IPC file format. Its buffers are the batches' own, so writing is a copy.

use std::io::{self, BufWriter};

use arrow_array::RecordBatch;
use arrow_ipc::writer::FileWriter;
use arrow_schema::{Schema, SchemaRef};

use super::{Encoder, Out, Writer, dynamic_as_text, text_schema, unwrap_io};

type IpcWriter = FileWriter<BufWriter<Out>>;

pub(super) fn start(out: Out, schema: &Schema) -> io::Result<(IpcEncoder, IpcWriter)> {
    let schema = text_schema(schema);
    let writer =
        FileWriter::try_new(BufWriter::with_capacity(1 << 20, out), &schema).map_err(unwrap_io)?;
    Ok((IpcEncoder(schema), writer))
}

pub(super) struct IpcEncoder(SchemaRef);

impl Encoder for IpcEncoder {
    type Part = RecordBatch;

    fn encode(&self, batch: &RecordBatch) -> io::Result<(RecordBatch, usize)> {
        Ok((
            dynamic_as_text(batch, &self.0).map_err(io::Error::other)?,
            batch.get_array_memory_size(),
        ))
    }
}

impl Writer<RecordBatch> for IpcWriter {
    fn write(&mut self, batch: RecordBatch) -> io::Result<()> {
        FileWriter::write(self, &batch).map_err(unwrap_io)
    }

    fn finish(mut self) -> io::Result<Option<String>> {
        FileWriter::finish(&mut self).map(|()| None).map_err(unwrap_io)
    }
}
