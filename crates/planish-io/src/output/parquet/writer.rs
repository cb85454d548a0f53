//! Gathers pages into row groups, in order, and writes the file.

use std::io::{self, BufWriter, Write};
use std::sync::Arc;

use parquet::errors::ParquetError;
use parquet::file::metadata::{
    ColumnChunkMetaData, FileMetaData, ParquetMetaData, ParquetMetaDataWriter, RowGroupMetaData,
};
use parquet::file::writer::TrackedWrite;

use super::chunk::{ColumnChunk, File};
use super::{Columns, Pages};
use crate::geoparquet::Survey;
use crate::output::{Out, Writer, unwrap_io};

/// A row group is held in memory until it has this many bytes, compressed, or this many rows.
const GROUP_BYTES: usize = 24 << 20;
const GROUP_ROWS: usize = 1 << 20;

const USUAL_VALUE_SIZE: usize = 4;

/// One Parquet file.
pub struct ParquetWriter {
    file: File,
    columns: Arc<Columns>,
    chunks: Vec<ColumnChunk>,
    rows: usize,
    /// The size of the pages in hand.
    bytes: usize,
    groups: Vec<RowGroupMetaData>,
    survey: Survey,
}

impl ParquetWriter {
    pub(super) fn new(out: Out, columns: Arc<Columns>, survey: Survey) -> io::Result<Self> {
        let mut file = TrackedWrite::new(BufWriter::with_capacity(1 << 20, out));
        file.write_all(b"PAR1")?;
        let chunks = columns.descriptor.columns().iter().cloned().map(ColumnChunk::new).collect();
        Ok(Self { file, columns, chunks, rows: 0, bytes: 0, groups: Vec::new(), survey })
    }

    fn write_group(&mut self) -> Result<(), ParquetError> {
        let start = self.file.bytes_written() as i64;
        let mut columns = Vec::with_capacity(self.chunks.len());
        for (chunk, column) in self.chunks.iter_mut().zip(self.columns.descriptor.columns()) {
            let next = ColumnChunk::new(column.clone());
            columns.push(std::mem::replace(chunk, next).write(&mut self.file)?);
        }
        let group = RowGroupMetaData::builder(self.columns.descriptor.clone())
            .set_num_rows(std::mem::take(&mut self.rows) as i64)
            .set_file_offset(start)
            .set_total_byte_size(columns.iter().map(ColumnChunkMetaData::uncompressed_size).sum())
            .set_column_metadata(columns);
        self.bytes = 0;
        self.groups.push(group.build()?);
        Ok(())
    }

    /// About how large it would be if it were closed now.
    pub fn size(&self) -> usize {
        self.file.bytes_written() + self.group_size()
    }

    fn group_size(&self) -> usize {
        self.bytes + self.chunks.iter().map(|chunk| chunk.dictionary().plain().len()).sum::<usize>()
    }

    /// Adds the next batch.
    pub fn write_pages(&mut self, pages: Pages) -> io::Result<()> {
        let Pages { leaves: pages, rows, survey } = pages;
        self.survey.merge(survey)?;
        if rows == 0 {
            return Ok(());
        }
        self.rows += rows;
        // Whether a page has come compressed depends on timing, so its own size must not count.
        let values: usize = pages.iter().map(|page| page.count - page.nulls).sum();
        let size = self.group_size() + values * USUAL_VALUE_SIZE;
        let growth = (GROUP_BYTES / size.max(1)).min(GROUP_ROWS / self.rows).max(1);
        let mut dictionaries = 0;
        for ((chunk, page), advice) in self.chunks.iter_mut().zip(pages).zip(&self.columns.advice) {
            self.bytes += chunk.add(page, growth, advice)?;
            dictionaries += chunk.dictionary().memory();
        }
        if self.bytes + dictionaries >= GROUP_BYTES || self.rows >= GROUP_ROWS {
            self.write_group().map_err(unwrap_io)?;
        }
        Ok(())
    }

    /// Ends the file. Returns its footer and its size.
    pub fn close(mut self) -> io::Result<(ParquetMetaData, usize)> {
        if self.rows > 0 {
            self.write_group().map_err(unwrap_io)?;
        }
        let rows = self.groups.iter().map(RowGroupMetaData::num_rows).sum();
        let creator = concat!("planish version ", env!("CARGO_PKG_VERSION")).to_owned();
        let file = FileMetaData::new(
            1,
            rows,
            Some(creator),
            self.survey.metadata(),
            self.columns.descriptor.clone(),
            None,
        );
        let metadata = ParquetMetaData::new(file, self.groups);
        let mut footer = Vec::new();
        ParquetMetaDataWriter::new(&mut footer, &metadata).finish()?;
        self.file.write_all(&footer)?;
        self.file.flush().map(|()| (metadata, self.file.bytes_written()))
    }
}

impl Writer<Pages> for ParquetWriter {
    fn write(&mut self, pages: Pages) -> io::Result<()> {
        self.write_pages(pages)
    }

    fn finish(self) -> io::Result<Option<String>> {
        self.close().map(|_| None)
    }
}
