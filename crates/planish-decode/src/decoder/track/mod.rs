//! Reads a record along the track that earlier ones have left.
//!
//! Between one scalar and the next, records of one writer repeat the same bytes, brackets and all:
//! `},{"sku":"`. Such a run always leads from one place in the record's tree to the same other, so
//! once it is known to be well formed it needs no parsing, and no stack. A record is then a flat
//! loop of one compare and one scalar, whether the job reads that scalar or not. On the benchmark's
//! orders this takes half the time of [`super::fast`], which gets whatever leaves the track.

mod learn;

use fearless_simd::prelude::*;
use fearless_simd_macros::simd;

use super::{Context, Node, fast};
use crate::builder::{VALID, Values, cell};
use crate::json::scan::{byte_at, load, skip_string};
use crate::json::syntax::{skip_scalar, skip_value};
use crate::run::Run;

/// After so many records, it is judged whether enough of them stay on the track.
const TRIAL: u32 = 512;

/// For how many records it is then left alone if they do not.
const REST: u32 = 64 * TRIAL;

/// The first state: before the record.
const START: usize = 0;

#[derive(Default)]
pub(super) struct Track {
    /// For each place, the ways on from before its value and from after it. Of two that start alike, the
    /// longer comes first.
    states: Vec<Vec<Way>>,
    places: learn::Places,
    records: u32,
    misses: u32,
    resting: u32,
}

#[derive(Clone)]
struct Way {
    run: Run,
    then: Then,
    to: usize,
    /// The columns that it leads down through, if it opens a container that is read or ends at a
    /// value that is. A list's elements are its column 0.
    columns: Box<[u32]>,
    /// How many of the first of those were open before.
    open: usize,
    /// The needed fields that it meets, less those that the records which it opens have.
    needed: isize,
}

/// What follows a run.
#[derive(Clone, Copy, PartialEq, Eq)]
enum Then {
    /// A string that is not read, whose opening quote the run ends with.
    Text,
    /// Another scalar that is not read.
    Scalar,
    /// Any value that is not read, inside so many containers.
    Value(u16),
    /// The value of the last of the way's columns.
    Column,
    /// The same, where the track goes into containers. One here is a way that has not been learnt.
    Null,
    /// Another run.
    Nothing,
    End,
}

impl Track {
    /// Whether the next record is worth trying on it.
    #[inline(always)]
    pub fn is_in_use(&mut self) -> bool {
        if self.resting > 0 {
            self.resting -= 1;
            return false;
        }
        self.records += 1;
        if self.records == TRIAL {
            self.resting = if self.misses > TRIAL / 4 { REST } else { 0 };
            (self.records, self.misses) = (0, 0);
        }
        true
    }

    /// As [`fast::record`].
    #[inline(always)]
    pub fn follow<S: Simd>(
        &self,
        simd: S,
        root: &mut Node,
        context: &mut Context,
        bytes: &[u8],
        mut at: usize,
        row: usize,
    ) -> Option<usize> {
        let (mut state, mut needed) = (START, 0);
        // The innermost container that was last filled, its depth, and its row.
        let (mut node, mut depth, mut inner_row) = (&mut *root, 0, row);
        loop {
            let block = load(simd, bytes, at);
            let mut ways = self.states.get(state)?.iter();
            let way = loop {
                let way = ways.next()?;
                if way.run.is_at(simd, block, bytes, at) {
                    break way;
                }
            };
            (state, at, needed) = (way.to, at + way.run.length, needed + way.needed);
            if let Some((&last, above)) = way.columns.split_last() {
                if way.open < depth {
                    (node, depth, inner_row) = (&mut *root, 0, row);
                }
                let has_value = matches!(way.then, Then::Column | Then::Null);
                let containers = if has_value { above } else { &way.columns };
                while let Some(&index) = containers.get(depth) {
                    (node, inner_row) = enter(node, index, inner_row, depth >= way.open, context)?;
                    depth += 1;
                }
                if has_value {
                    let Values::Struct(children, object) = &mut node.values else { return None };
                    let (index, place) = (last as usize, (at, inner_row));
                    let child = children.get_mut(index)?;
                    if way.then == Then::Null && byte_at(bytes, at) != b'n' {
                        return None;
                    }
                    at = fast::member(simd, child, object, index, context, bytes, place)?;
                    continue;
                }
            }
            at = match way.then {
                Then::Text => skip_string(simd, bytes, at - 1).ok()?,
                Then::Scalar => skip_scalar(simd, bytes, at, byte_at(bytes, at)).ok()?,
                Then::Column | Then::Null | Then::Nothing => at,
                Then::Value(depth) => skip_any(simd, bytes, at, depth.into())?,
                // Absent fields that have defaults are left to the general reading.
                Then::End => return (needed == 0).then_some(at),
            };
        }
    }
}

#[simd]
#[inline(never)]
fn skip_any<S: Simd>(simd: S, bytes: &[u8], at: usize, depth: usize) -> Option<usize> {
    skip_value(simd, bytes, at, depth).ok()
}

/// The container that is the column `index` of `node`, and its row. It is added if it `is_new`.
#[inline(always)]
fn enter<'n>(
    node: &'n mut Node,
    index: u32,
    row: usize,
    is_new: bool,
    context: &Context,
) -> Option<(&'n mut Node, usize)> {
    let (inner, row) = match &mut node.values {
        Values::Struct(children, _) => (children.get_mut(index as usize)?, row),
        Values::List(lengths, elements) => {
            if is_new {
                context.count(node.reading.element_width);
                lengths.push(row);
            }
            (&mut **elements, lengths.total - 1)
        }
        _ => return None,
    };
    // A mark that is set already is a duplicate key's.
    (!is_new || std::mem::replace(cell(&mut inner.marks, row), VALID) == 0).then_some((inner, row))
}
