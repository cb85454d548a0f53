//! Repeats rows for the elements of their arrays.
//!
//! One record can multiply into billions of rows, so they are made and passed on a batch at a time.

use std::ops::Range;

use arrow_array::cast::AsArray;
use arrow_array::{Array, ArrayRef, UInt32Array};
use arrow_buffer::{BooleanBuffer, NullBuffer, OffsetBuffer};
use arrow_schema::{ArrowError, DataType, SchemaRef};
use arrow_select::take::take;
use planish_io::Stopped;
use planish_io::columns::batch;

use crate::rows::Rows;

/// A batch is passed on at about this size, or this many rows.
const BATCH_BYTES: usize = 4 << 20;
const BATCH_ROWS: usize = 32 << 10;

/// The position of a row that has no element at some level.
const NONE: u32 = u32::MAX;

/// An exploded array: the level that holds it, and the elements of each item of that level.
pub(super) struct Lists {
    pub parent: usize,
    pub offsets: OffsetBuffer<i32>,
}

/// For each level so far, the position in it of each output row.
type Positions = Vec<Vec<u32>>;

type Emit<'e> = dyn FnMut(Rows) -> Result<(), Stopped> + 'e;

pub(super) struct Explosion<'a> {
    schema: &'a SchemaRef,
    rows: &'a Rows,
    lists: &'a [Lists],
    /// Each column with its level.
    columns: &'a [(usize, ArrayRef)],
    max_rows: usize,
    drops_empty: bool,
}

impl<'a> Explosion<'a> {
    pub fn new(
        schema: &'a SchemaRef,
        rows: &'a Rows,
        lists: &'a [Lists],
        columns: &'a [(usize, ArrayRef)],
        drops_empty: bool,
    ) -> Self {
        // In a chain of nested arrays, the innermost values are the only ones not repeated.
        let is_chain = lists.iter().enumerate().all(|(index, lists)| lists.parent == index);
        let repeated = columns.iter().filter(|(level, _)| !is_chain || *level < lists.len());
        let row_size =
            8 * columns.len() + repeated.map(|(_, array)| largest_value(array)).sum::<usize>();
        let max_rows = (BATCH_BYTES / row_size.max(1)).clamp(1, BATCH_ROWS);
        Self { schema, rows, lists, columns, max_rows, drops_empty }
    }

    pub fn run(mut self, emit: &mut Emit) -> Result<(), Stopped> {
        self.expand(vec![(0..self.rows.batch.num_rows() as u32).collect()], emit)
    }

    /// Adds the next level to `positions`, a bounded number of rows at a time.
    fn expand(&mut self, positions: Positions, emit: &mut Emit) -> Result<(), Stopped> {
        let Some(Lists { parent, offsets }) = self.lists.get(positions.len() - 1) else {
            return emit(self.gather(positions)?);
        };
        // For each new row: the row that it repeats, and its element.
        let (mut sources, mut elements) = (Vec::new(), Vec::new());
        let pass_on =
            |this: &mut Self, sources: &mut Vec<u32>, elements: &mut Vec<u32>, emit: &mut Emit| {
                let repeat = |level: &Vec<u32>| {
                    sources.iter().map(|&source| level[source as usize]).collect()
                };
                let next = positions.iter().map(repeat).chain([std::mem::take(elements)]).collect();
                sources.clear();
                this.expand(next, emit)
            };
        for (row, &list) in positions[*parent].iter().enumerate() {
            let record = |row: usize| self.rows.record(positions[0][row] as usize);
            if sources.len() >= self.max_rows && record(row) != record(row - 1) {
                pass_on(self, &mut sources, &mut elements, emit)?;
            }
            let ends = offsets.get(list as usize..).and_then(<[i32]>::first_chunk);
            let [mut next, end] = ends.map_or([0, 0], |ends: &[i32; 2]| ends.map(|at| at as u32));
            while next < end || !self.drops_empty {
                if sources.len() >= 2 * self.max_rows {
                    pass_on(self, &mut sources, &mut elements, emit)?;
                }
                if next == end {
                    elements.push(NONE);
                } else {
                    let stop = end.min(next + (2 * self.max_rows - sources.len()) as u32);
                    elements.extend(next..stop);
                    next = stop;
                }
                sources.resize(elements.len(), row as u32);
                if next == end {
                    break;
                }
            }
        }
        pass_on(self, &mut sources, &mut elements, emit)
    }

    fn gather(&self, positions: Positions) -> Result<Rows, ArrowError> {
        let records =
            positions[0].iter().map(|&row| self.rows.record(row as usize) as u32).collect();
        let count = positions[0].len();
        let picks: Vec<_> = positions.into_iter().map(Pick::new).collect();
        let columns = self.columns.iter().map(|(level, array)| match &picks[*level] {
            Pick::Slice(start) => Ok(array.slice(*start, count)),
            Pick::Take(positions) => take(array, positions, None),
        });
        let batch = batch(self.schema, columns.collect::<Result<_, _>>()?, count)?;
        Ok(Rows { batch, records: Some(records) })
    }
}

/// How the rows of a batch are picked from a level.
enum Pick {
    Slice(usize),
    Take(UInt32Array),
}

impl Pick {
    fn new(positions: Vec<u32>) -> Self {
        let has_gaps = positions.contains(&NONE);
        if !has_gaps && positions.is_sorted_by(|a, b| a + 1 == *b) {
            return Self::Slice(positions.first().map_or(0, |&first| first as usize));
        }
        let valid = || BooleanBuffer::collect_bool(positions.len(), |row| positions[row] != NONE);
        let nulls = has_gaps.then(|| NullBuffer::new(valid()));
        Self::Take(UInt32Array::new(positions.into(), nulls))
    }
}

fn largest_value(array: &ArrayRef) -> usize {
    match array.data_type().primitive_width() {
        Some(width) => width,
        None => (0..array.len()).map(|row| size(array, row..row + 1)).max().unwrap_or(0),
    }
}

/// About how many bytes `rows` of `array` take.
fn size(array: &dyn Array, rows: Range<usize>) -> usize {
    let inner = |offsets: &[i32]| offsets[rows.start] as usize..offsets[rows.end] as usize;
    let below = match array.data_type() {
        DataType::Utf8 => inner(array.as_string::<i32>().value_offsets()).len(),
        DataType::Binary => inner(array.as_binary::<i32>().value_offsets()).len(),
        DataType::List(_) => {
            size(array.as_list::<i32>().values(), inner(array.as_list::<i32>().value_offsets()))
        }
        DataType::Map(..) => size(array.as_map().entries(), inner(array.as_map().value_offsets())),
        DataType::Struct(_) => {
            array.as_struct().columns().iter().map(|child| size(child, rows.clone())).sum()
        }
        _ => 0,
    };
    below + 8 * rows.len()
}
