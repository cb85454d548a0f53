//! Parquet files as one table. Only the selected leaves are read, a row group to a thread.

use std::io::{self, BufReader, Read, Seek, SeekFrom};
use std::sync::Arc;

use arrow_array::StructArray;
use arrow_schema::{DataType, Fields, Schema, SchemaRef};
use bytes::Bytes;
use parking_lot::Mutex;
use parquet::arrow::ProjectionMask;
use parquet::arrow::arrow_reader::{ArrowReaderMetadata, ParquetRecordBatchReaderBuilder};
use parquet::file::metadata::ColumnChunkMetaData;
use parquet::file::reader::{ChunkReader, Length};

use super::stored::{StoredRows, guarded, merged_fields};
use super::{Input, Progress, Seekable};
use crate::columns::{batch, fit_struct};
use crate::{Error, geoparquet};

/// About how many bytes a batch holds.
const BATCH_BYTES: i64 = 2 << 20;

/// The columns that the files have between them, by name.
pub fn parquet_fields(inputs: &[Input]) -> Result<Fields, Error> {
    let mut geometries = Vec::new();
    let fields = merged_fields(inputs, |input| match &input.part {
        Some(part) => {
            geometries.extend_from_slice(&part.geometries);
            Ok(Schema::new(part.fields.clone()).into())
        }
        None => {
            let (_, metadata) = open(input)?;
            geometries.extend(geoparquet::columns_in(metadata.metadata()));
            Ok(metadata.schema().clone())
        }
    })?;
    Ok(geoparquet::marked(&fields, &geometries))
}

/// One row group.
pub struct RowGroup<'a> {
    /// Its file.
    pub input: &'a Input,
    /// How many rows of the file come before it.
    first_row: u64,
    file: Stored,
    metadata: ArrowReaderMetadata,
    index: usize,
}

/// The row groups of the files, in order. A file is opened when its turn comes.
pub fn row_groups<'a>(
    inputs: &'a [Input],
    progress: &'a Progress,
) -> impl Iterator<Item = Result<RowGroup<'a>, Error>> + Send {
    progress.start(inputs);
    inputs
        .iter()
        .flat_map(|input| {
            let (file, metadata) = match open(input) {
                Ok(opened) => opened,
                Err(error) => return vec![Err(error)],
            };
            let mut rows = 0_u64;
            let groups =
                metadata.metadata().row_groups().iter().enumerate().map(|(index, group)| {
                    let first_row = rows;
                    rows = rows.saturating_add(group.num_rows() as u64);
                    Ok(RowGroup {
                        input,
                        first_row,
                        file: file.clone(),
                        metadata: metadata.clone(),
                        index,
                    })
                });
            groups.collect()
        })
        .inspect(|group| group.iter().for_each(|group| progress.add(group.size())))
}

impl<'a> RowGroup<'a> {
    /// How many bytes of its file it takes.
    pub fn size(&self) -> u64 {
        self.metadata.metadata().row_group(self.index).compressed_size() as u64
    }

    /// The columns of its file.
    pub fn fields(&self) -> Fields {
        self.metadata.schema().fields().clone()
    }

    /// Its rows, with the columns of `schema` alone.
    pub fn read(
        self,
        schema: SchemaRef,
    ) -> Result<impl Iterator<Item = Result<StoredRows<'a>, Error>> + Send, Error> {
        let mut reader = guarded(self.input, "Parquet", || {
            let mut leaves = Vec::new();
            let whole = DataType::Struct(self.metadata.schema().fields().clone());
            select(&whole, Some(&DataType::Struct(schema.fields().clone())), &mut leaves);
            let group = self.metadata.metadata().row_group(self.index);
            let chosen = (0..).zip(leaves).filter(|leaf| leaf.1).map(|leaf| leaf.0);
            // A dictionary stores once what a batch repeats.
            let size = |chunk: &ColumnChunkMetaData| {
                chunk.uncompressed_size().max(chunk.unencoded_byte_array_data_bytes().unwrap_or(0))
            };
            let bytes: i64 = chosen.clone().map(|leaf| size(group.column(leaf))).sum();
            let rows = BATCH_BYTES / (bytes / group.num_rows().max(1)).max(1);
            let columns = chosen.clone().map(|leaf| group.column(leaf).byte_range());
            ParquetRecordBatchReaderBuilder::new_with_metadata(
                self.file.with_fetched(self.input, columns)?,
                self.metadata.clone(),
            )
            .with_row_groups(vec![self.index])
            .with_projection(ProjectionMask::leaves(self.metadata.parquet_schema(), chosen))
            .with_batch_size(rows.clamp(1, 16 << 10) as usize)
            .build()
        })?;
        let Self { input, mut first_row, .. } = self;
        let mut geometries = geoparquet::columns_in(self.metadata.metadata());
        geometries.extend(input.part.iter().flat_map(|part| part.geometries.clone()));
        let mut next = move || {
            let Some(read) = reader.next().transpose()? else { return Ok(None) };
            let read = input
                .part
                .iter()
                .try_fold(StructArray::from(read), |rows, part| part.completed(rows))?;
            let rows = fit_struct(&read, schema.fields())?;
            let (first, count) = (first_row, arrow_array::Array::len(&rows));
            first_row += count as u64;
            batch(&schema, geoparquet::decoded(&rows, &geometries)?, count)
                .map(|batch| Some(StoredRows::new(input, first, batch)))
        };
        Ok(std::iter::from_fn(move || guarded(input, "Parquet", &mut next).transpose()))
    }
}

/// Appends, for each leaf of `stored`, whether `wanted` needs it.
fn select(stored: &DataType, wanted: Option<&DataType>, leaves: &mut Vec<bool>) {
    use DataType::*;
    let first = leaves.len();
    match (stored, wanted) {
        (Struct(fields), _) => fields.iter().for_each(|field| {
            let below = match wanted {
                Some(Struct(wanted)) => wanted.find(field.name()).map(|found| found.1.data_type()),
                whole => whole,
            };
            select(field.data_type(), below, leaves);
        }),
        (
            List(inner)
            | LargeList(inner)
            | ListView(inner)
            | LargeListView(inner)
            | FixedSizeList(inner, _)
            | Map(inner, _),
            _,
        ) => {
            let below =
                if let Some(List(element)) = wanted { Some(element.data_type()) } else { wanted };
            select(inner.data_type(), below, leaves);
        }
        _ => leaves.push(wanted.is_some()),
    }
    // Only a leaf can tell whether what holds it is null.
    if wanted.is_some() && !leaves[first..].contains(&true) {
        leaves.iter_mut().skip(first).take(1).for_each(|leaf| *leaf = true);
    }
}

fn open(input: &Input) -> Result<(Stored, ArrowReaderMetadata), Error> {
    let file = input.seekable().map_err(|error| input.error(error))?;
    let file = Stored {
        file: Arc::new(Mutex::new(file)),
        fetched: Arc::default(),
        at: 0,
        size: input.size().unwrap_or(0),
    };
    let metadata =
        guarded(input, "Parquet", || ArrowReaderMetadata::load(&file, Default::default()))?;
    Ok((file, metadata))
}

/// A position in a file that several threads read.
#[derive(Clone)]
struct Stored {
    file: Arc<Mutex<Box<dyn Seekable>>>,
    /// Parts of an object that are in memory, each after its position, in order.
    fetched: Arc<[(u64, Bytes)]>,
    at: u64,
    size: u64,
}

impl Stored {
    /// A store is slow to answer, so all `parts` (a start and a length) are asked for at once, and
    /// not a page at a time.
    fn with_fetched(
        &self,
        input: &Input,
        parts: impl Iterator<Item = (u64, u64)>,
    ) -> io::Result<Self> {
        let Some(object) = input.object().filter(|object| !object.is_small()) else {
            return Ok(self.clone());
        };
        let mut ranges: Vec<_> =
            parts.map(|(start, length)| start..start.saturating_add(length)).collect();
        ranges.sort_by_key(|range| range.start);
        let fetched = ranges.iter().map(|range| range.start).zip(object.ranges(&ranges)?).collect();
        Ok(Self { fetched, ..self.clone() })
    }

    /// What is in memory from the position on.
    fn at_hand(&self) -> Option<&[u8]> {
        let (start, bytes) =
            self.fetched[..self.fetched.partition_point(|part| part.0 <= self.at)].last()?;
        bytes.get((self.at - start) as usize..).filter(|rest| !rest.is_empty())
    }
}

impl Read for Stored {
    fn read(&mut self, buffer: &mut [u8]) -> io::Result<usize> {
        let count = match self.at_hand() {
            Some(mut bytes) => bytes.read(buffer)?,
            None => {
                let mut file = self.file.lock();
                file.seek(SeekFrom::Start(self.at))?;
                file.read(buffer)?
            }
        };
        self.at += count as u64;
        Ok(count)
    }
}

impl Length for Stored {
    fn len(&self) -> u64 {
        self.size
    }
}

impl ChunkReader for Stored {
    type T = BufReader<Self>;

    fn get_read(&self, at: u64) -> parquet::errors::Result<Self::T> {
        Ok(BufReader::new(Self { at, ..self.clone() }))
    }

    fn get_bytes(&self, at: u64, length: usize) -> parquet::errors::Result<Bytes> {
        if at.saturating_add(length as u64) > self.size {
            return Err(io::Error::from(io::ErrorKind::UnexpectedEof).into());
        }
        let mut bytes = vec![0; length];
        Self { at, ..self.clone() }.read_exact(&mut bytes)?;
        Ok(bytes.into())
    }
}
