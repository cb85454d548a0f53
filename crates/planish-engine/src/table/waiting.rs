//! Rows whose partitions' files are written last, one after another. An open Parquet file takes
//! megabytes, so only a few can be written at once.

use std::collections::BTreeMap;
use std::fs::File;
use std::io::{BufReader, BufWriter, Seek, SeekFrom};

use arrow_array::RecordBatch;
use arrow_ipc::reader::StreamReader;
use arrow_ipc::writer::StreamWriter;
use arrow_schema::ArrowError;
use arrow_select::concat::concat_batches;

/// How many bytes of rows stay in memory before they go to a temporary file.
const MAX_HELD: usize = 32 << 20;

#[derive(Default)]
pub(super) struct Waiting {
    /// By the partition's path.
    partitions: BTreeMap<String, Rows>,
    held_bytes: usize,
    file: Option<File>,
}

/// A partition's rows in order: where the earlier ones are in the file, and the later ones.
#[derive(Default)]
struct Rows {
    offsets: Vec<u64>,
    held: Vec<RecordBatch>,
}

impl Rows {
    fn take_held(&mut self) -> Result<Option<RecordBatch>, ArrowError> {
        let held = std::mem::take(&mut self.held);
        held.first().map(|first| concat_batches(first.schema_ref(), &held)).transpose()
    }
}

impl Waiting {
    pub fn add(&mut self, partition: String, batch: RecordBatch) -> Result<(), ArrowError> {
        self.held_bytes += batch.get_array_memory_size();
        self.partitions.entry(partition).or_default().held.push(batch);
        if self.held_bytes <= MAX_HELD {
            return Ok(());
        }
        let file = self.file.take().map_or_else(tempfile::tempfile, Ok)?;
        let mut out = BufWriter::new(&*self.file.insert(file));
        for rows in self.partitions.values_mut() {
            let Some(batch) = rows.take_held()? else { continue };
            rows.offsets.push(out.stream_position()?);
            let mut writer = StreamWriter::try_new(&mut out, batch.schema_ref())?;
            writer.write(&batch)?;
            writer.finish()?;
        }
        self.held_bytes = 0;
        Ok(out.into_inner().map(drop).map_err(|error| error.into_error())?)
    }

    pub fn partitions(&self) -> impl ExactSizeIterator<Item = &String> {
        self.partitions.keys()
    }

    /// Takes out the rows of `partition`.
    pub fn take(
        &mut self,
        partition: &str,
    ) -> impl Iterator<Item = Result<RecordBatch, ArrowError>> {
        let (mut rows, file) =
            (self.partitions.remove(partition).unwrap_or_default(), self.file.as_ref());
        let held = rows.take_held().transpose();
        let read = move |offset| {
            let mut file = file?;
            let reader = file
                .seek(SeekFrom::Start(offset))
                .map_err(ArrowError::from)
                .and_then(|_| StreamReader::try_new(BufReader::new(file), None));
            reader.and_then(|mut reader| reader.next().transpose()).transpose()
        };
        rows.offsets.into_iter().filter_map(read).chain(held)
    }
}
