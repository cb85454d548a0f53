//! Columns under construction, whatever format they are read from.
//!
//! Every buffer is zeroed and indexed by row. So a field that a record lacks costs nothing, a
//! field that it has twice is noticed by one load, and a bad record is undone by clearing its row.
//! Strings and lists store lengths, which become offsets when the batch is finished.

use std::ops::Range;
use std::sync::Arc;

use arrow_array::{
    Array, ArrayRef, BinaryArray, BooleanArray, ListArray, MapArray, RecordBatch,
    RecordBatchOptions, StringArray, StructArray, make_array, new_null_array,
};
use arrow_buffer::{ArrowNativeType, BooleanBuffer, Buffer, NullBuffer, OffsetBuffer};
use arrow_schema::{ArrowError, DataType, FieldRef, SchemaRef};

use crate::binary::{Outcome, utf8};
use crate::coerce::Datum;

/// A batch ends at about this many values, null or not. It bounds the memory that a few bytes of
/// very sparse input can claim.
pub const MAX_CELLS: usize = 2 << 20;

/// The bits of a row's mark.
pub const VALID: u8 = 1;
pub const NULL: u8 = 2;
pub const TRUE: u8 = 4;

/// One column. A format keeps what it needs to read a value in `C`, and a struct in `R`.
pub struct Builder<C, R> {
    /// Zero for each row that has not been given a value, not even null.
    pub marks: Vec<u8>,
    pub values: Values<C, R>,
    pub field: FieldRef,
    pub reading: C,
    /// A column of nulls, sliced for each batch in which this one is absent.
    nulls: Option<ArrayRef>,
}

// An explicit tag makes the dispatch on it a single load.
#[repr(u8)]
pub enum Values<C, R> {
    /// Held in the marks.
    Boolean,
    Int32(Vec<i32>),
    Int64(Vec<i64>),
    Float32(Vec<f32>),
    Float64(Vec<f64>),
    Decimal(Vec<i128>),
    Bytes(Bytes),
    Struct(Vec<Builder<C, R>>, R),
    List(Lengths, Box<Builder<C, R>>),
    Map(Lengths, Bytes, Box<Builder<C, R>>),
}

/// Strings, end to end. They must be appended in the order of their rows.
#[derive(Default)]
pub struct Bytes {
    pub lengths: Vec<u32>,
    pub data: Vec<u8>,
}

/// The number of elements in each row, and in all.
#[derive(Default)]
pub struct Lengths {
    pub rows: Vec<u32>,
    pub total: usize,
}

/// The entry for `row`, growing `buffer` with zeros if need be.
#[inline(always)]
pub fn cell<T: Copy + Default>(buffer: &mut Vec<T>, row: usize) -> &mut T {
    #[cold]
    fn grow<T: Copy + Default>(buffer: &mut Vec<T>, row: usize) -> &mut T {
        buffer.resize(buffer.capacity().max(row + row / 2 + 16), T::default());
        &mut buffer[row]
    }
    if row < buffer.len() { &mut buffer[row] } else { grow(buffer, row) }
}

/// The entries of `rows` that exist.
fn cells<'a, T>(buffer: &'a mut [T], rows: &Range<usize>) -> &'a mut [T] {
    let end = rows.end.min(buffer.len());
    &mut buffer[rows.start.min(end)..end]
}

/// Takes the first `length` entries, and leaves room for a batch like this one.
fn take<T: Copy + Default>(buffer: &mut Vec<T>, length: usize) -> Vec<T> {
    let mut taken = std::mem::replace(buffer, Vec::with_capacity(length + length / 8 + 64));
    taken.resize(length, T::default());
    taken
}

/// Clears the lengths of `rows`, and returns their sum.
fn clear_lengths(lengths: &mut [u32], rows: &Range<usize>) -> usize {
    cells(lengths, rows).iter_mut().map(|length| std::mem::take(length) as usize).sum()
}

fn take_offsets(lengths: &mut Vec<u32>, rows: usize) -> OffsetBuffer<i32> {
    cell(lengths, rows);
    let offsets = OffsetBuffer::from_lengths(lengths[..rows].iter().map(|&length| length as usize));
    lengths[..rows].fill(0);
    offsets
}

/// The `bit` of each mark, packed.
fn pack(marks: &[u8], bit: u8) -> BooleanBuffer {
    let (words, rest) = marks.as_chunks::<8>();
    let mut last = [0; 8];
    last[..rest.len()].copy_from_slice(rest);
    let gather = |word: &[u8; 8]| {
        let bits = u64::from_le_bytes(*word) >> bit.trailing_zeros() & 0x0101_0101_0101_0101;
        (bits.wrapping_mul(0x0102_0408_1020_4080) >> 56) as u8
    };
    let packed: Vec<u8> = words.iter().chain([&last]).map(gather).collect();
    BooleanBuffer::new(packed.into(), 0, marks.len())
}

impl Bytes {
    /// Makes what `write` appends the value of `row`, or takes it back if `write` fails.
    #[inline(always)]
    pub fn append<T, E>(
        &mut self,
        row: usize,
        write: impl FnOnce(&mut Vec<u8>) -> Result<T, E>,
    ) -> Result<T, E> {
        let start = self.data.len();
        let outcome = write(&mut self.data);
        match outcome {
            Ok(_) => *cell(&mut self.lengths, row) = (self.data.len() - start) as u32,
            Err(_) => self.data.truncate(start),
        }
        outcome
    }

    #[inline]
    pub fn push(&mut self, row: usize, value: &[u8]) {
        self.data.extend_from_slice(value);
        *cell(&mut self.lengths, row) = value.len() as u32;
    }

    /// Pushes `bytes[span]`. With the bytes that follow, a short value is copied without a call or
    /// a branch on its length.
    #[inline(always)]
    pub fn push_within(&mut self, row: usize, bytes: &[u8], span: Range<usize>) {
        let end = self.data.len() + span.len();
        match bytes[span.start..].first_chunk::<64>() {
            Some(block) if span.len() <= 64 => self.data.extend_from_slice(block),
            _ => self.data.extend_from_slice(&bytes[span.clone()]),
        }
        self.data.truncate(end);
        *cell(&mut self.lengths, row) = span.len() as u32;
    }

    /// Pushes the first `length` of `bytes`, which a binary format says are UTF-8.
    #[inline(always)]
    pub fn push_text(&mut self, row: usize, bytes: &[u8], length: usize) -> Outcome {
        const HIGH_BITS: [[u8; 64]; 2] = [[0x80; 64], [0; 64]];
        let mask = HIGH_BITS.as_flattened().get(64_usize.wrapping_sub(length)..);
        let is_ascii = match (bytes.first_chunk::<64>(), mask.and_then(<[u8]>::first_chunk::<64>)) {
            (Some(block), Some(mask)) => {
                block.iter().zip(mask).fold(0, |all, (a, b)| all | a & b) == 0
            }
            _ => false,
        };
        if !is_ascii {
            utf8(&bytes[..length])?;
        }
        self.push_within(row, bytes, 0..length);
        Ok(())
    }

    fn undo(&mut self, rows: &Range<usize>) {
        self.data.truncate(self.data.len() - clear_lengths(&mut self.lengths, rows));
    }

    fn finish(
        &mut self,
        rows: usize,
        nulls: Option<NullBuffer>,
        text: bool,
    ) -> Result<ArrayRef, ArrowError> {
        let size = self.data.len();
        if size > i32::MAX as usize {
            return Err(ArrowError::OffsetOverflowError(size));
        }
        let offsets = take_offsets(&mut self.lengths, rows);
        let data = Buffer::from_vec(take(&mut self.data, size));
        if !text {
            return Ok(Arc::new(BinaryArray::try_new(offsets, data, nulls)?));
        }
        debug_assert!(StringArray::try_new(offsets.clone(), data.clone(), nulls.clone()).is_ok());
        // SAFETY: the offsets are the sums of the lengths of what was appended, and there is one
        // for each row. A row is only kept once its record has been checked as UTF-8, and a value
        // is whole tokens of that record, whole characters from escapes, or text from the schema.
        // Thrift's strings are checked one by one.
        #[allow(unsafe_code)]
        Ok(Arc::new(unsafe { StringArray::new_unchecked(offsets, data, nulls) }))
    }
}

impl Lengths {
    /// Adds an element to `row`, which must be the last, and returns its position among all.
    #[inline(always)]
    pub fn push(&mut self, row: usize) -> usize {
        *cell(&mut self.rows, row) += 1;
        self.total += 1;
        self.total - 1
    }

    /// Returns the elements that `rows` had.
    fn undo(&mut self, rows: &Range<usize>) -> Range<usize> {
        let end = self.total;
        self.total -= clear_lengths(&mut self.rows, rows);
        self.total..end
    }
}

impl<C, R> Values<C, R> {
    /// Empty values for a type with no parts.
    pub fn scalar(data_type: &DataType) -> Self {
        match (data_type, data_type.primitive_width()) {
            (DataType::Boolean, _) => Self::Boolean,
            (DataType::Float32, _) => Self::Float32(Vec::new()),
            (DataType::Float64, _) => Self::Float64(Vec::new()),
            (_, Some(4)) => Self::Int32(Vec::new()),
            (_, Some(8)) => Self::Int64(Vec::new()),
            (_, Some(_)) => Self::Decimal(Vec::new()),
            (_, None) => Self::Bytes(Bytes::default()),
        }
    }
}

impl<C, R> Builder<C, R> {
    pub fn new(field: FieldRef, values: Values<C, R>, reading: C) -> Self {
        Self { marks: Vec::new(), values, field, reading, nulls: None }
    }

    /// Sets `row` to a scalar of the column's type.
    pub fn set(&mut self, row: usize, datum: Datum) {
        let mut mark = VALID;
        match (&mut self.values, datum) {
            (Values::Boolean, Datum::Boolean(value)) => mark |= if value { TRUE } else { 0 },
            (Values::Int32(values), Datum::Int32(value)) => *cell(values, row) = value,
            (Values::Int64(values), Datum::Int64(value)) => *cell(values, row) = value,
            (Values::Float32(values), Datum::Float32(value)) => *cell(values, row) = value,
            (Values::Float64(values), Datum::Float64(value)) => *cell(values, row) = value,
            (Values::Decimal(values), Datum::Decimal(value)) => *cell(values, row) = value,
            (Values::Bytes(values), Datum::Bytes(value)) => values.push(row, &value),
            (_, Datum::Null) => mark = NULL,
            (_, datum) => {
                unreachable!("{datum:?} was coerced for another type than {}", self.field)
            }
        }
        *cell(&mut self.marks, row) = mark;
    }

    /// Clears `rows`, which must be the last, however far their reading got.
    pub fn undo(&mut self, rows: Range<usize>) {
        let marks = cells(&mut self.marks, &rows);
        if marks.iter().all(|&mark| mark == 0) {
            return;
        }
        marks.fill(0);
        match &mut self.values {
            Values::Boolean => {}
            // Whatever lies under a null is written to some outputs, so it must not be a reject's.
            Values::Int32(values) => cells(values, &rows).fill(0),
            Values::Int64(values) => cells(values, &rows).fill(0),
            Values::Float32(values) => cells(values, &rows).fill(0.0),
            Values::Float64(values) => cells(values, &rows).fill(0.0),
            Values::Decimal(values) => cells(values, &rows).fill(0),
            Values::Bytes(values) => values.undo(&rows),
            Values::Struct(children, _) => {
                children.iter_mut().for_each(|child| child.undo(rows.clone()));
            }
            Values::List(lengths, elements) => elements.undo(lengths.undo(&rows)),
            Values::Map(lengths, keys, values) => {
                let entries = lengths.undo(&rows);
                keys.undo(&entries);
                values.undo(entries);
            }
        }
    }

    /// As [`Self::finish`], for the struct that is a whole record.
    pub fn finish_batch(
        &mut self,
        schema: &SchemaRef,
        rows: usize,
    ) -> Result<RecordBatch, ArrowError> {
        self.marks.clear();
        let Values::Struct(columns, _) = &mut self.values else {
            unreachable!("the root is a record")
        };
        let arrays =
            columns.iter_mut().map(|column| column.finish(rows)).collect::<Result<_, _>>()?;
        let options = RecordBatchOptions::new().with_row_count(Some(rows));
        RecordBatch::try_new_with_options(schema.clone(), arrays, &options)
    }

    /// Takes the first `rows` rows, which must be all that there are.
    pub fn finish(&mut self, rows: usize) -> Result<ArrayRef, ArrowError> {
        let data_type = self.field.data_type();
        if cells(&mut self.marks, &(0..rows)).iter().all(|&mark| mark & VALID == 0) {
            self.marks.clear();
            let nulls = self.nulls.take().filter(|nulls| nulls.len() >= rows);
            let nulls = nulls.unwrap_or_else(|| new_null_array(data_type, rows));
            return Ok(self.nulls.insert(nulls).slice(0, rows));
        }
        cell(&mut self.marks, rows);
        let marks = &mut self.marks[..rows];
        let nulls =
            Some(NullBuffer::new(pack(marks, VALID))).filter(|nulls| nulls.null_count() > 0);
        let array: ArrayRef = match (&mut self.values, data_type) {
            (Values::Boolean, _) => Arc::new(BooleanArray::new(pack(marks, TRUE), nulls)),
            (Values::Int32(values), _) => primitive(data_type, take(values, rows), nulls)?,
            (Values::Int64(values), _) => primitive(data_type, take(values, rows), nulls)?,
            (Values::Float32(values), _) => primitive(data_type, take(values, rows), nulls)?,
            (Values::Float64(values), _) => primitive(data_type, take(values, rows), nulls)?,
            (Values::Decimal(values), _) => primitive(data_type, take(values, rows), nulls)?,
            (Values::Bytes(values), _) => {
                values.finish(rows, nulls, *data_type == DataType::Utf8)?
            }
            (Values::Struct(children, _), _) => {
                let fields = children.iter().map(|child| child.field.clone()).collect();
                let arrays: Result<_, _> =
                    children.iter_mut().map(|child| child.finish(rows)).collect();
                Arc::new(StructArray::try_new_with_length(fields, arrays?, nulls, rows)?)
            }
            (Values::List(lengths, elements), _) => {
                let values = elements.finish(std::mem::take(&mut lengths.total))?;
                let offsets = take_offsets(&mut lengths.rows, rows);
                Arc::new(ListArray::try_new(elements.field.clone(), offsets, values, nulls)?)
            }
            (Values::Map(lengths, keys, values), DataType::Map(entry, _)) => {
                let count = std::mem::take(&mut lengths.total);
                let arrays = vec![keys.finish(count, None, true)?, values.finish(count)?];
                let DataType::Struct(fields) = entry.data_type() else {
                    unreachable!("map entries")
                };
                let entries = StructArray::try_new(fields.clone(), arrays, None)?;
                let offsets = take_offsets(&mut lengths.rows, rows);
                Arc::new(MapArray::try_new(entry.clone(), offsets, entries, nulls, false)?)
            }
            (Values::Map(..), _) => unreachable!("map values in a {data_type} column"),
        };
        marks.fill(0);
        Ok(array)
    }
}

fn primitive<T: ArrowNativeType>(
    data_type: &DataType,
    values: Vec<T>,
    nulls: Option<NullBuffer>,
) -> Result<ArrayRef, ArrowError> {
    let data = arrow_data::ArrayData::builder(data_type.clone()).len(values.len()).nulls(nulls);
    Ok(make_array(data.add_buffer(Buffer::from_vec(values)).build()?))
}
