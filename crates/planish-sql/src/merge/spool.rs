//! The rows of feeds, kept in memory up to a budget and on disk beyond it.

use std::fs::File;
use std::io::BufWriter;
use std::path::PathBuf;
use std::sync::Arc;

use datafusion::arrow::array::RecordBatch;
use datafusion::arrow::error::ArrowError;
use datafusion::arrow::ipc::reader::StreamReader;
use datafusion::arrow::ipc::writer::StreamWriter;
use datafusion::common::Result;
use planish_engine::Feeds;
use planish_io::{Error, Scratch};

use super::feed::Rows;

#[derive(Default)]
pub(super) struct Spool {
    pub rows: usize,
    first: Vec<RecordBatch>,
    rest: Option<PathBuf>,
}

/// Reads `count` feeds to their end.
pub(super) fn fill(
    feeds: &mut Feeds,
    count: usize,
    budget: usize,
    scratch: &Scratch,
) -> Result<Vec<Rows>, Error> {
    let unwritten = |error| Error::Write {
        name: "the temporary folder".to_owned(),
        source: std::io::Error::other(error),
    };
    let mut spools: Vec<(Spool, Option<StreamWriter<BufWriter<File>>>)> =
        (0..count).map(|_| Default::default()).collect();
    let mut held = 0;
    for fed in feeds {
        let (number, batch) = fed?;
        let (spool, writer) = &mut spools[number];
        spool.rows += batch.num_rows();
        held += batch.get_array_memory_size();
        if held <= budget {
            spool.first.push(batch);
            continue;
        }
        let mut write = || -> Result<(), ArrowError> {
            if writer.is_none() {
                let path = spool.rest.insert(scratch.path().join(format!("{number}.arrows")));
                *writer =
                    Some(StreamWriter::try_new_buffered(File::create(path)?, batch.schema_ref())?);
            }
            writer.iter_mut().try_for_each(|writer| writer.write(&batch))
        };
        write().map_err(unwritten)?;
    }
    let finish = |(spool, writer): (Spool, Option<StreamWriter<_>>)| {
        writer
            .into_iter()
            .try_for_each(|mut writer| writer.finish().and_then(|()| writer.flush()))
            .map_err(unwritten)?;
        Ok(Rows::Spooled(Arc::new(spool)))
    };
    spools.into_iter().map(finish).collect()
}

impl Spool {
    pub fn read(&self) -> Result<impl Iterator<Item = Result<RecordBatch>> + Send + use<>> {
        let open =
            |path| -> Result<_> { Ok(StreamReader::try_new_buffered(File::open(path)?, None)?) };
        let rest = self.rest.as_ref().map(open).transpose()?.into_iter().flatten();
        Ok(self.first.clone().into_iter().map(Ok).chain(rest.map(|batch| Ok(batch?))))
    }
}
