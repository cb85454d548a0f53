//! Gathers pages into row groups, in order, and writes the file.

use std::io::{self, BufWriter, Write};
use std::sync::Arc;
use std::sync::atomic::Ordering::Relaxed;

use parquet::basic::{Compression, Encoding, Type};
use parquet::column::page::{self as format, CompressedPage, PageWriter};
use parquet::errors::ParquetError;
use parquet::file::metadata::{
    ColumnChunkMetaData, FileMetaData, ParquetMetaData, ParquetMetaDataWriter, RowGroupMetaData,
};
use parquet::file::writer::{SerializedPageWriter, TrackedWrite};
use parquet::schema::types::ColumnDescPtr;

use super::bounds::Bounds;
use super::dictionary::{Dictionary, MAX_ENTRIES};
use super::page::{Body, Compressed, Page, compress};
use super::{Columns, Pages, hybrid, levels};
use crate::geoparquet::Survey;
use crate::output::{Out, Writer, unwrap_io};

/// A row group is held in memory until it has this many bytes, compressed, or this many rows.
const GROUP_BYTES: usize = 24 << 20;
const GROUP_ROWS: usize = 1 << 20;

const USUAL_VALUE_SIZE: usize = 4;

type File = TrackedWrite<BufWriter<Out>>;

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

/// One leaf's part of the row group under way.
struct ColumnChunk {
    column: ColumnDescPtr,
    pages: Vec<DataPage>,
    dictionary: Dictionary,
    /// Whether a page has been plain. Readers expect no return to the dictionary after that.
    has_fallen_back: bool,
    /// Null rows that have no page yet. A rare field gets one page for many batches.
    waiting_nulls: usize,
    /// How many values have differed from the one before. Runs are no reason for a dictionary:
    /// Snappy takes care of those.
    changes: usize,
    /// How many values the dictionary has been asked for.
    indexed: usize,
    nulls: u64,
    bounds: Bounds,
}

struct DataPage {
    body: Compressed,
    count: usize,
    is_indexed: bool,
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
        for chunk in &mut self.chunks {
            let next = ColumnChunk::new(chunk.column.clone());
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
        self.bytes + self.chunks.iter().map(|chunk| chunk.dictionary.plain().len()).sum::<usize>()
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
        for ((chunk, page), is_diverse) in
            self.chunks.iter_mut().zip(pages).zip(&self.columns.is_diverse)
        {
            let mut overflowed = is_diverse.load(Relaxed);
            self.bytes += chunk.add(page, growth, &mut overflowed)?;
            dictionaries += chunk.dictionary.memory();
            is_diverse.store(overflowed, Relaxed);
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

impl ColumnChunk {
    fn new(column: ColumnDescPtr) -> Self {
        Self {
            dictionary: Dictionary::with_capacity(column.physical_type() == Type::BYTE_ARRAY, 0),
            column,
            pages: Vec::new(),
            has_fallen_back: false,
            waiting_nulls: 0,
            changes: 0,
            indexed: 0,
            nulls: 0,
            bounds: Bounds::Empty,
        }
    }

    /// Returns how many bytes are held for the page. The group may yet grow `growth` times as large.
    fn add(&mut self, page: Page, growth: usize, is_diverse: &mut bool) -> io::Result<usize> {
        self.nulls += page.nulls as u64;
        self.bounds.merge(page.bounds);
        let (body, is_indexed) = match page.body {
            Body::Nulls => {
                self.waiting_nulls += page.count;
                return Ok(0);
            }
            Body::Plain(body) => (body, false),
            Body::Indexed { levels, distinct, mut indexes } => {
                let mut ours = None;
                if !self.has_fallen_back && !*is_diverse {
                    let known = self.dictionary.len();
                    let intern = |index| self.dictionary.intern(distinct.get(index));
                    ours = (0..distinct.len()).map(intern).collect::<Option<Vec<_>>>();
                    self.changes += 1 + indexes
                        .iter()
                        .zip(indexes.iter().skip(1))
                        .filter(|(a, b)| a != b)
                        .count();
                    self.indexed += indexes.len();
                    ours = ours.filter(|_| self.repeats_enough(growth));
                    if ours.is_none() {
                        self.dictionary.close_at(known);
                    }
                    *is_diverse = ours.is_none();
                }
                let body = compress(|out| {
                    out.extend_from_slice(&levels);
                    let Some(ours) = &ours else {
                        let values =
                            indexes.iter().map(|&index| distinct.plain_value(index.into()));
                        return values.for_each(|value| out.extend_from_slice(value));
                    };
                    indexes.iter_mut().for_each(|index| *index = ours[usize::from(*index)]);
                    let width = self.index_width();
                    out.push(width as u8);
                    hybrid::encode(&indexes, width, out);
                })?;
                (body, ours.is_some())
            }
        };
        self.add_waiting_nulls(is_indexed)?;
        self.has_fallen_back |= !is_indexed;
        let size = body.bytes.len() + size_of::<DataPage>();
        self.pages.push(DataPage { body, count: page.count, is_indexed });
        Ok(size)
    }

    /// Whether the dictionary may yet pay: whether the values repeat as often as draws from a set
    /// that is half as large as the column chunk will be, or four times what a dictionary holds.
    fn repeats_enough(&self, growth: usize) -> bool {
        let set = (self.indexed * growth / 2).clamp(1 << 10, 4 * MAX_ENTRIES);
        let (draws, set) = (self.changes as f64, set as f64);
        let distinct = -set * (-draws / set).exp_m1();
        draws - distinct < 2.0 || self.dictionary.len() as f64 <= distinct.ceil()
    }

    fn index_width(&self) -> u32 {
        hybrid::width_of(self.dictionary.len().saturating_sub(1)).max(1)
    }

    fn add_waiting_nulls(&mut self, is_indexed: bool) -> io::Result<()> {
        let count = std::mem::take(&mut self.waiting_nulls);
        if count > 0 {
            let body = compress(|out| {
                out.extend(levels::of_nulls(
                    count,
                    self.column.max_rep_level(),
                    self.column.max_def_level(),
                ));
                out.extend(is_indexed.then_some(self.index_width() as u8));
            })?;
            self.pages.push(DataPage { body, count, is_indexed });
        }
        Ok(())
    }

    fn write(mut self, file: &mut File) -> Result<ColumnChunkMetaData, ParquetError> {
        self.add_waiting_nulls(self.pages.last().is_some_and(|page| page.is_indexed))?;
        let start = file.bytes_written() as i64;
        let mut writer = SerializedPageWriter::new(file);
        let (mut encodings, mut dictionary_size) = (vec![Encoding::PLAIN, Encoding::RLE], 0);
        let (mut compressed, mut plain, mut count) = (0, 0, 0);
        if self.pages.iter().any(|page| page.is_indexed) {
            let body = compress(|out| out.extend_from_slice(self.dictionary.plain()))?;
            let page = format::Page::DictionaryPage {
                buf: body.bytes,
                num_values: self.dictionary.len() as u32,
                encoding: Encoding::PLAIN,
                is_sorted: false,
            };
            let written = writer.write_page(CompressedPage::new(page, body.plain_size))?;
            (compressed, plain) = (written.compressed_size, written.uncompressed_size);
            dictionary_size = compressed as i64;
            encodings.push(Encoding::RLE_DICTIONARY);
        }
        for DataPage { body, count: levels, is_indexed } in self.pages {
            let page = format::Page::DataPage {
                buf: body.bytes,
                num_values: levels as u32,
                encoding: if is_indexed { Encoding::RLE_DICTIONARY } else { Encoding::PLAIN },
                def_level_encoding: Encoding::RLE,
                rep_level_encoding: Encoding::RLE,
                statistics: None,
            };
            let written = writer.write_page(CompressedPage::new(page, body.plain_size))?;
            compressed += written.compressed_size;
            plain += written.uncompressed_size;
            count += levels;
        }
        ColumnChunkMetaData::builder(self.column.clone())
            .set_compression(Compression::SNAPPY)
            .set_encodings(encodings)
            .set_num_values(count as i64)
            .set_total_compressed_size(compressed as i64)
            .set_total_uncompressed_size(plain as i64)
            .set_dictionary_page_offset((dictionary_size > 0).then_some(start))
            .set_data_page_offset(start + dictionary_size)
            .set_statistics(self.bounds.into_statistics(&self.column, self.nulls))
            .build()
    }
}
