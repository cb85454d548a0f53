//! One leaf's part of the row group under way: its pages, its dictionary and its statistics.

use std::io::{self, BufWriter};
use std::sync::Arc;

use parking_lot::Mutex;
use parquet::basic::{Compression, Encoding};
use parquet::column::page::{self as format, CompressedPage, PageWriter};
use parquet::errors::ParquetError;
use parquet::file::metadata::ColumnChunkMetaData;
use parquet::file::writer::{SerializedPageWriter, TrackedWrite};
use parquet::schema::types::ColumnDescPtr;

use super::bounds::Bounds;
use super::compress::{Compressed, Packing, compress};
use super::dictionary::{Dictionary, MAX_ENTRIES};
use super::indexes::Indexes;
use super::page::{Advice, Body, Page};
use super::{hybrid, levels};
use crate::output::Out;

pub type File = TrackedWrite<BufWriter<Out>>;

pub struct ColumnChunk {
    column: ColumnDescPtr,
    pages: Vec<DataPage>,
    dictionary: Arc<Dictionary>,
    /// How many values the encoders' copy of it has, and how many they have missed since.
    shared: usize,
    missed: usize,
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

impl ColumnChunk {
    pub fn new(column: ColumnDescPtr) -> Self {
        Self {
            dictionary: Dictionary::empty(&column),
            column,
            pages: Vec::new(),
            shared: 0,
            missed: 0,
            waiting_nulls: 0,
            changes: 0,
            indexed: 0,
            nulls: 0,
            bounds: Bounds::Empty,
        }
    }

    pub fn dictionary(&self) -> &Dictionary {
        &self.dictionary
    }

    /// Returns how many bytes are held for the page. The group may yet grow `growth` times as large.
    pub fn add(&mut self, page: Page, growth: usize, advice: &Mutex<Advice>) -> io::Result<usize> {
        self.nulls += page.nulls as u64;
        self.bounds.merge(page.bounds);
        let (body, is_indexed) = match page.body {
            Body::Nulls => {
                self.waiting_nulls += page.count;
                return Ok(0);
            }
            Body::Plain(body) => (body, false),
            Body::Unpacked { plain, stride } => (fall_back(&plain, stride, advice)?, false),
            Body::Indexed { mut levels, indexes } => match self.index(&indexes, growth, advice) {
                Some(indexes) => {
                    let width = self.index_width();
                    levels.push(width as u8);
                    let body = compress(|out| {
                        out.extend_from_slice(&levels);
                        hybrid::encode(&indexes, width, out);
                    });
                    (body?, true)
                }
                None => {
                    let stride = self.append_plain(&indexes, &mut levels);
                    (fall_back(&levels, stride, advice)?, false)
                }
            },
        };
        self.add_waiting_nulls(is_indexed)?;
        let size = body.bytes.len() + size_of::<DataPage>();
        self.pages.push(DataPage { body, count: page.count, is_indexed });
        Ok(size)
    }

    /// The indexes of a page's values in the dictionary, unless that no longer pays.
    fn index(&mut self, page: &Indexes, growth: usize, advice: &Mutex<Advice>) -> Option<Vec<u16>> {
        if matches!(*advice.lock(), Advice::Plain(_)) {
            return None;
        }
        let before = self.dictionary.len();
        let found = page.in_dictionary(&mut self.dictionary);
        self.changes += page.changes();
        self.indexed += page.len();
        let Some((indexes, lookups)) = found.filter(|_| self.repeats_enough(growth)) else {
            Arc::make_mut(&mut self.dictionary).close_at(before);
            return None;
        };
        // Sharing it costs a copy when it next grows, and a miss costs what copying eight values does.
        self.missed += lookups;
        let size = self.dictionary.len();
        let is_settling = 4 * (size - before) < page.len();
        if is_settling && self.shared < size && 8 * self.missed >= size {
            (self.shared, self.missed) = (size, 0);
            if let Advice::Index(known) = &mut *advice.lock() {
                *known = self.dictionary.clone();
            }
        }
        Some(indexes)
    }

    /// Appends a page's values in the plain encoding, and returns the size of the first.
    fn append_plain(&mut self, page: &Indexes, out: &mut Vec<u8>) -> usize {
        let prefix = if self.dictionary.has_lengths() { 4 } else { 0 };
        if prefix > 0 {
            self.bounds.merge(Bounds::of_bytes(page.values()));
        }
        for value in page.values() {
            out.extend_from_slice(&(value.bytes.len() as u32).to_le_bytes()[..prefix]);
            out.extend_from_slice(value.bytes);
        }
        page.values().next().map_or(1, |first| prefix + first.bytes.len())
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

    pub fn write(mut self, file: &mut File) -> Result<ColumnChunkMetaData, ParquetError> {
        if self.dictionary.has_lengths() {
            let values = (0..self.dictionary.len()).map(|index| self.dictionary.get(index));
            self.bounds.merge(Bounds::of_bytes(values));
        }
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

/// Compresses a plain page. Readers expect no return to the dictionary after one, so the first
/// settles how the column goes on.
fn fall_back(plain: &[u8], stride: usize, advice: &Mutex<Advice>) -> io::Result<Compressed> {
    let so_far = advice.lock().clone();
    let packing = match so_far {
        Advice::Plain(packing) => packing,
        Advice::Index(_) => Packing::choose(plain, stride)?,
    };
    *advice.lock() = Advice::Plain(packing);
    packing.compress(stride, |out| out.extend_from_slice(plain))
}
