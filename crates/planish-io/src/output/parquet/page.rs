//! One leaf of one batch as a page: compressed and ready, or in a form that the writer finishes.

use std::borrow::Cow;
use std::io;
use std::sync::Arc;

use arrow_array::Array;
use arrow_array::cast::AsArray;
use arrow_buffer::{ArrowNativeType, BooleanBuffer, ToByteSlice};
use arrow_schema::DataType;
use fearless_simd::{Level, dispatch};
use parquet::basic::Type;
use parquet::schema::types::ColumnDescriptor;

use super::bounds::Bounds;
use super::compress::{Compressed, Packing};
use super::dictionary::{Dictionary, Value};
use super::indexes::Indexes;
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
    /// In the plain encoding, with values about `stride` bytes apart.
    Unpacked {
        plain: Vec<u8>,
        stride: usize,
    },
    /// The bounds of strings are left to the writer.
    Indexed {
        levels: Vec<u8>,
        indexes: Indexes,
    },
}

/// What the writer has learnt of a leaf, in order. Encoders read it only to save work: the file is
/// the same however late they hear.
#[derive(Clone)]
pub enum Advice {
    /// A dictionary pays so far, and has these values or more.
    Index(Arc<Dictionary>),
    /// There are too many values for one.
    Plain(Packing),
}

impl Page {
    pub fn memory(&self) -> usize {
        size_of::<Self>()
            + match &self.body {
                Body::Nulls => 0,
                Body::Plain(compressed) => compressed.bytes.len(),
                Body::Unpacked { plain, .. } => plain.len(),
                Body::Indexed { levels, indexes } => levels.len() + indexes.memory(),
            }
    }
}

pub fn encode(leaf: Leaf, column: &ColumnDescriptor, advice: Advice) -> io::Result<Page> {
    let Leaf { array, positions, count, levels } = leaf;
    let nulls = count - positions.as_ref().map_or(array.len(), Vec::len);
    let Some(levels) = levels else {
        return Ok(Page { count, nulls, bounds: Bounds::Empty, body: Body::Nulls });
    };
    let page = Encoding { array, positions: positions.as_deref(), levels, advice };
    let (bounds, body) = dispatch!(Level::new(), _ => page.values(column))?;
    Ok(Page { count, nulls, bounds, body })
}

struct Encoding<'a> {
    array: &'a dyn Array,
    positions: Option<&'a [u32]>,
    levels: Vec<u8>,
    advice: Advice,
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
                    self.plain(1, |out| {
                        out.extend_from_slice(&packed[..values.len().div_ceil(8)])
                    })?,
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
    fn plain(self, stride: usize, write: impl FnOnce(&mut Vec<u8>)) -> io::Result<Body> {
        let Advice::Plain(packing) = self.advice else {
            let mut plain = self.levels;
            write(&mut plain);
            return Ok(Body::Unpacked { plain, stride });
        };
        let body = packing.compress(
            stride,
            #[inline(always)]
            |out| {
                out.extend_from_slice(&self.levels);
                write(out);
            },
        );
        body.map(Body::Plain)
    }

    /// Values of `size` bytes each, which are in the plain encoding already.
    #[inline(always)]
    fn fixed(self, plain: &[u8], size: usize) -> io::Result<Body> {
        let values = (0..plain.len() / size)
            .map(|index| Value::within(plain, index * size, (index + 1) * size));
        match self.index(values) {
            Some(indexes) => Ok(Body::Indexed { levels: self.levels, indexes }),
            None => self.plain(size, |out| out.extend_from_slice(plain)),
        }
    }

    #[inline(always)]
    fn strings(
        self,
        data: &[u8],
        spans: impl ExactSizeIterator<Item = (usize, usize)> + Clone,
    ) -> io::Result<(Bounds, Body)> {
        let values = spans.clone().map(|(start, end)| Value::within(data, start, end));
        if let Some(indexes) = self.index(values.clone()) {
            return Ok((Bounds::Empty, Body::Indexed { levels: self.levels, indexes }));
        }
        let stride = spans.clone().next().map_or(1, |(start, end)| 4 + end - start);
        let body = self.plain(
            stride,
            #[inline(always)]
            |out| {
                /// A copy of this fixed size needs no call, and no branch on the length.
                const BLOCK: usize = 64;
                let (mut at, size) =
                    (out.len(), spans.clone().map(|(a, b)| 4 + b - a).sum::<usize>());
                out.resize(at + size + BLOCK, 0);
                let room = &mut out[..];
                for (start, end) in spans {
                    let (length, cell) = room[at..].split_at_mut(4);
                    length.copy_from_slice(&((end - start) as u32).to_le_bytes());
                    match data[start..].first_chunk::<BLOCK>() {
                        Some(block) if end - start <= BLOCK => cell[..BLOCK].copy_from_slice(block),
                        _ => cell[..end - start].copy_from_slice(&data[start..end]),
                    }
                    at += 4 + end - start;
                }
                out.truncate(at);
            },
        )?;
        Ok((Bounds::of_bytes(values), body))
    }

    /// The values as indexes, unless there are too many.
    #[inline(always)]
    fn index<'v>(
        &self,
        values: impl ExactSizeIterator<Item = Value<'v>> + Clone,
    ) -> Option<Indexes> {
        let Advice::Index(known) = &self.advice else { return None };
        let mut known = known.clone();
        loop {
            // What is known may only be in the way: a new row group starts with no values.
            let (has_lengths, is_last_try) = (known.has_lengths(), known.len() == 0);
            match Indexes::of(values.clone(), known) {
                None if !is_last_try => known = Dictionary::with_capacity(has_lengths, 0).into(),
                indexes => return indexes,
            }
        }
    }
}
