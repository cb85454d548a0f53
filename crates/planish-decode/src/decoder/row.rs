//! Fills columns from the cells of a row of CSV.

use std::ops::Range;

use fearless_simd::prelude::*;

use super::{Context, Form, Node, Object, fast};
use crate::builder::{VALID, Values, cell};
use crate::frame::{Places, RowReader};

struct Row<'a> {
    children: &'a mut [Node],
    object: &'a Object,
    context: &'a mut Context,
    row: usize,
}

/// Reads the row of text at `at` into `row`, and returns its end.
#[inline(always)]
pub(super) fn record<S: Simd>(
    simd: S,
    root: &mut Node,
    context: &mut Context,
    reader: &mut RowReader,
    bytes: &[u8],
    (at, row): (usize, usize),
) -> Option<usize> {
    *cell(&mut root.marks, row) = VALID;
    let Values::Struct(children, object) = &mut root.values else { return None };
    let end = reader.read(simd, bytes, at, &mut Row { children, object, context, row })?;
    if object.needed > 0 {
        fast::fill_defaults(children, object, context, row)?;
    }
    Some(end)
}

impl Places for Row<'_> {
    #[inline(always)]
    fn is_numeric(&self, place: usize) -> bool {
        let node = &self.children[place];
        node.reading.form == Form::Direct
            && matches!(node.values, Values::Int32(_) | Values::Int64(_) | Values::Float64(_))
    }

    #[inline(always)]
    fn is_boolean(&self, place: usize) -> bool {
        let node = &self.children[place];
        node.reading.form == Form::Direct && matches!(node.values, Values::Boolean)
    }

    #[inline(always)]
    fn value<S: Simd>(&mut self, simd: S, place: usize, bytes: &[u8], at: usize) -> Option<usize> {
        let child = &mut self.children[place];
        fast::member(simd, child, self.object, place, self.context, bytes, (at, self.row))
    }

    #[inline(always)]
    fn text(&mut self, place: usize, bytes: &[u8], span: Range<usize>) -> bool {
        let node = &mut self.children[place];
        let mark = cell(&mut node.marks, self.row);
        match &mut node.values {
            Values::Bytes(values) if node.reading.form == Form::Direct && *mark == 0 => {
                *mark = VALID;
                values.push_within(self.row, bytes, span);
                true
            }
            _ => false,
        }
    }
}
