//! One leaf of one batch as a page: compressed and ready, or as indexes into its own distinct
//! values, which the writer maps to those of the column chunk.

use std::borrow::Cow;
use std::cell::RefCell;
use std::io;

use arrow_array::Array;
use arrow_array::cast::AsArray;
use arrow_buffer::{ArrowNativeType, BooleanBuffer, ToByteSlice};
use arrow_schema::DataType;
use bytes::Bytes;
use fearless_simd::{Level, dispatch};
use parquet::basic::Type;
use parquet::schema::types::ColumnDescriptor;

use super::bounds::Bounds;
use super::dictionary::{Dictionary, Value};
use super::levels::Leaf;
use crate::output::unsupported;

pub struct Page {
    /// The number of levels.
    pub count: usize,
    pub nulls: usize,
    pub bounds: Bounds,
    pub body: Body,
}

pub enum Body {
    /// Every row is null at the top.
    Nulls,
    Plain(Compressed),
    Indexed {
        levels: Vec<u8>,
        distinct: Dictionary,
        indexes: Vec<u16>,
    },
}

pub struct Compressed {
    pub bytes: Bytes,
    pub plain_size: usize,
}

impl Page {
    pub fn memory(&self) -> usize {
        size_of::<Self>()
            + match &self.body {
                Body::Nulls => 0,
                Body::Plain(compressed) => compressed.bytes.len(),
                Body::Indexed { levels, distinct, indexes } => {
                    levels.len() + distinct.memory() + 2 * indexes.len()
                }
            }
    }
}

/// Compresses what `write` appends, in buffers that stay warm in this thread's cache.
pub fn compress(write: impl FnOnce(&mut Vec<u8>)) -> io::Result<Compressed> {
    /// Buffers that one huge value has stretched are not kept.
    const MAX_KEPT: usize = 16 << 20;
    thread_local! {
        static SCRATCH: RefCell<(snap::raw::Encoder, Vec<u8>, Vec<u8>)> =
            RefCell::new((snap::raw::Encoder::new(), Vec::new(), Vec::new()));
    }
    SCRATCH.with_borrow_mut(|(snappy, plain, packed)| {
        plain.clear();
        write(plain);
        let plain_size = plain.len();
        packed.resize(packed.len().max(snap::raw::max_compress_len(plain_size)), 0);
        let size = snappy.compress(plain, packed)?;
        if plain_size > MAX_KEPT {
            *plain = Vec::new();
            packed.truncate(size);
            return Ok(Compressed { bytes: std::mem::take(packed).into(), plain_size });
        }
        Ok(Compressed { bytes: Bytes::copy_from_slice(&packed[..size]), plain_size })
    })
}

/// Encodes `leaf`, with no try at a dictionary if the column `is_diverse`.
pub fn encode(leaf: Leaf, column: &ColumnDescriptor, is_diverse: bool) -> io::Result<Page> {
    let Leaf { array, positions, count, levels } = leaf;
    let nulls = count - positions.as_ref().map_or(array.len(), Vec::len);
    let Some(levels) = levels else {
        return Ok(Page { count, nulls, bounds: Bounds::Empty, body: Body::Nulls });
    };
    let page = Encoding { array, positions: positions.as_deref(), levels, is_diverse };
    let (bounds, body) = dispatch!(Level::new(), _ => page.values(column))?;
    Ok(Page { count, nulls, bounds, body })
}

struct Encoding<'a> {
    array: &'a dyn Array,
    positions: Option<&'a [u32]>,
    levels: Vec<u8>,
    is_diverse: bool,
}

impl Encoding<'_> {
    #[inline(always)]
    fn values(self, column: &ColumnDescriptor) -> io::Result<(Bounds, Body)> {
        let data = self.array.to_data();
        match (column.physical_type(), self.array.data_type()) {
            (physical, DataType::Decimal128(..)) => {
                let values = self.dense(data.buffer::<i128>(0));
                let size = match physical {
                    Type::INT32 => 4,
                    Type::INT64 => 8,
                    _ => column.type_length() as usize,
                };
                let mut plain = Vec::with_capacity(size * values.len());
                for value in &*values {
                    match physical {
                        Type::FIXED_LEN_BYTE_ARRAY => {
                            plain.extend_from_slice(&value.to_be_bytes()[16 - size..])
                        }
                        _ => plain.extend_from_slice(&value.to_le_bytes()[..size]),
                    }
                }
                Ok((Bounds::of_integers(&values), self.fixed(&plain, size)?))
            }
            (Type::BOOLEAN, _) => {
                let all = self.array.as_boolean().values();
                let values = match self.positions {
                    Some(at) => {
                        BooleanBuffer::collect_bool(at.len(), |index| all.value(at[index] as usize))
                    }
                    None => all.clone(),
                };
                let trues = values.count_set_bits();
                let extremes = [trues == values.len(), trues > 0];
                let bounds =
                    Bounds::of_integers(&extremes[..if values.is_empty() { 0 } else { 2 }]);
                let packed = values.sliced();
                Ok((
                    bounds,
                    self.plain(|out| out.extend_from_slice(&packed[..values.len().div_ceil(8)]))?,
                ))
            }
            (Type::INT32, wide) if wide.primitive_width() == Some(4) => {
                let values = self.dense(data.buffer::<i32>(0));
                Ok((Bounds::of_integers(&values), self.fixed(values.to_byte_slice(), 4)?))
            }
            (Type::INT64, wide) if wide.primitive_width() == Some(8) => {
                let values = self.dense(data.buffer::<i64>(0));
                Ok((Bounds::of_integers(&values), self.fixed(values.to_byte_slice(), 8)?))
            }
            (Type::FLOAT, _) => {
                let values = self.dense(data.buffer::<f32>(0));
                let bounds = Bounds::of_floats(values.iter().map(|&value| value.into()));
                Ok((bounds, self.fixed(values.to_byte_slice(), 4)?))
            }
            (Type::DOUBLE, _) => {
                let values = self.dense(data.buffer::<f64>(0));
                Ok((
                    Bounds::of_floats(values.iter().copied()),
                    self.fixed(values.to_byte_slice(), 8)?,
                ))
            }
            (Type::BYTE_ARRAY, DataType::Utf8 | DataType::Binary) => {
                let (offsets, bytes) = (data.buffer::<i32>(0), data.buffers()[1].as_slice());
                let span = |at: usize| (offsets[at] as usize, offsets[at + 1] as usize);
                match self.positions {
                    Some(positions) => {
                        self.strings(bytes, positions.iter().map(|&at| span(at as usize)))
                    }
                    None => self.strings(bytes, (0..data.len()).map(span)),
                }
            }
            (_, other) => Err(unsupported(other)),
        }
    }

    /// The values to write, without gaps.
    #[inline(always)]
    fn dense<'v, T: ArrowNativeType>(&self, all: &'v [T]) -> Cow<'v, [T]> {
        match self.positions {
            Some(positions) => positions.iter().map(|&at| all[at as usize]).collect(),
            None => Cow::Borrowed(&all[..self.array.len()]),
        }
    }

    #[inline(always)]
    fn plain(self, write: impl FnOnce(&mut Vec<u8>)) -> io::Result<Body> {
        compress(
            #[inline(always)]
            |out| {
                out.extend_from_slice(&self.levels);
                write(out);
            },
        )
        .map(Body::Plain)
    }

    /// Values of `size` bytes each, which are in the plain encoding already.
    #[inline(always)]
    fn fixed(self, plain: &[u8], size: usize) -> io::Result<Body> {
        let values = (0..plain.len() / size)
            .map(|index| Value::within(plain, index * size, (index + 1) * size));
        match self.index(values, false) {
            Some((distinct, indexes)) => {
                Ok(Body::Indexed { levels: self.levels, distinct, indexes })
            }
            None => self.plain(|out| out.extend_from_slice(plain)),
        }
    }

    #[inline(always)]
    fn strings(
        self,
        data: &[u8],
        spans: impl ExactSizeIterator<Item = (usize, usize)> + Clone,
    ) -> io::Result<(Bounds, Body)> {
        fn sortable(value: Value<'_>) -> (u128, &[u8]) {
            (value.head.swap_bytes(), value.bytes)
        }
        let values = spans.clone().map(|(start, end)| Value::within(data, start, end));
        if let Some((distinct, indexes)) = self.index(values.clone(), true) {
            let bounds =
                Bounds::of_bytes((0..distinct.len()).map(|index| sortable(distinct.get(index))));
            return Ok((bounds, Body::Indexed { levels: self.levels, distinct, indexes }));
        }
        let body = self.plain(
            #[inline(always)]
            |out| {
                for (start, end) in spans {
                    out.extend_from_slice(&((end - start) as u32).to_le_bytes());
                    let stop = out.len() + end - start;
                    // A copy of a fixed size needs no call, and no branch on the length.
                    match data[start..].first_chunk::<48>() {
                        Some(block) if end - start <= 48 => out.extend_from_slice(block),
                        _ => out.extend_from_slice(&data[start..end]),
                    }
                    out.truncate(stop);
                }
            },
        )?;
        Ok((Bounds::of_bytes(values.map(sortable)), body))
    }

    /// The distinct values and the index of each value, unless there are too many.
    #[inline(always)]
    fn index<'v>(
        &self,
        values: impl ExactSizeIterator<Item = Value<'v>>,
        has_lengths: bool,
    ) -> Option<(Dictionary, Vec<u16>)> {
        if self.is_diverse {
            return None;
        }
        let mut distinct = Dictionary::with_capacity(has_lengths, values.len());
        let mut indexes = vec![0; values.len()];
        for (index, value) in indexes.iter_mut().zip(values) {
            *index = distinct.intern(value)?;
        }
        Some((distinct, indexes))
    }
}
