//! Fills columns in one pass over text that has not been checked, checking it on the way.
//!
//! Every function takes the position of a value and returns the position after it. `None` gives up
//! on the record and says nothing of why: the plain reading finds that out.

use std::hash::BuildHasher;
use std::ops::Range;

use fearless_simd::prelude::*;
use fearless_simd_macros::simd;
use planish_schema::Collection;

use super::{Context, Form, Node, Object, Reading, checked, plain};
use crate::Rules;
use crate::builder::{Bytes, NULL, TRUE, VALID, Values, cell};
use crate::conform::Fit;
use crate::json::Json;
use crate::json::digits::{ShortNumber, short_float, short_number};
use crate::json::scan::{byte_at, read_string, skip_space, window};
use crate::json::syntax::{each_item, skip, skip_value};
use crate::keys::Key;

#[inline(always)]
pub(super) fn record<S: Simd>(
    simd: S,
    root: &mut Node,
    context: &mut Context,
    bytes: &[u8],
    at: usize,
    row: usize,
) -> Option<usize> {
    (byte_at(bytes, at) == b'{' && root.reading.form == Form::Direct)
        .then(|| object(simd, root, context, bytes, at, row))?
}

/// What became of a value.
enum Read {
    Done(usize),
    /// It is not spelt as the column's values usually are, and nothing was stored.
    Unusual,
    Failed,
}

impl From<Option<usize>> for Read {
    #[inline(always)]
    fn from(end: Option<usize>) -> Self {
        end.map_or(Self::Failed, Self::Done)
    }
}

#[inline(always)]
fn value<S: Simd>(
    simd: S,
    node: &mut Node,
    context: &mut Context,
    bytes: &[u8],
    at: usize,
    row: usize,
) -> Read {
    let mark = cell(&mut node.marks, row);
    if *mark != 0 {
        // A duplicate key.
        return Read::Failed;
    }
    *mark = VALID;
    let first = byte_at(bytes, at);
    if node.reading.form == Form::Direct {
        match &mut node.values {
            Values::Bytes(text) if first == b'"' => {
                return text
                    .append(
                        row,
                        #[inline(always)]
                        |out| read_string(simd, bytes, at, out),
                    )
                    .ok()
                    .into();
            }
            Values::Int64(values) => {
                if let Some((integer, end)) = integer_at(bytes, at, node.reading.range) {
                    *cell(values, row) = integer;
                    return Read::Done(end);
                }
            }
            Values::Int32(values) => {
                if let Some((integer, end)) = integer_at(bytes, at, node.reading.range) {
                    *cell(values, row) = integer as i32;
                    return Read::Done(end);
                }
            }
            Values::Float64(values) => {
                if let Some(number) = short_float(bytes, at)
                    && let Some((float, end)) = double(number, &context.rules)
                {
                    *cell(values, row) = float;
                    return Read::Done(end);
                }
            }
            Values::Boolean => {
                // Without a branch on the value, which could not be predicted.
                let word = u64::from_le_bytes(window(bytes, at));
                let is_true = word as u32 == u32::from_le_bytes(*b"true");
                if is_true | (word << 24 == u64::from_le_bytes(*b"\0\0\0false")) {
                    *mark |= TRUE * u8::from(is_true);
                    return Read::Done(at + 5 - usize::from(is_true));
                }
            }
            Values::Struct(..) if first == b'{' => {
                return object(simd, node, context, bytes, at, row).into();
            }
            Values::List(..) if first == b'[' => {
                return list(simd, node, context, bytes, at, row).into();
            }
            Values::Map(..) if first == b'{' => {
                return map(simd, node, context, bytes, at, row).into();
            }
            _ => {}
        }
    }
    if node.reading.takes_null && window(bytes, at) == *b"null" {
        node.marks[row] = NULL;
        return Read::Done(at + 4);
    }
    checked::value(simd, node, context, bytes, at, row).map_or(Read::Unusual, Read::Done)
}

#[inline(always)]
fn integer_at(bytes: &[u8], at: usize, range: (i64, i64)) -> Option<(i64, usize)> {
    integer(short_number::<false>(bytes, at)?, range)
}

#[inline(always)]
pub(super) fn integer(number: ShortNumber, (least, greatest): (i64, i64)) -> Option<(i64, usize)> {
    let integer = number.signed();
    ((least <= integer) & (integer <= greatest)).then_some((integer, number.end))
}

/// A double that the rules surely take: an integer up to 2^53, or a fraction of up to 17
/// significant digits.
#[inline(always)]
pub(super) fn double(number: ShortNumber, rules: &Rules) -> Option<(f64, usize)> {
    let is_taken = match number.scale {
        0 => rules.integer_floats && number.digits <= 1 << 53,
        _ => number.digits < 10_u64.pow(17),
    };
    is_taken.then(|| (number.to_f64(), number.end))
}

/// Finds the end of an unusual value, and has `fill` store it the plain way.
#[inline(never)]
fn unusual(bytes: &[u8], at: usize, depth: usize, fill: impl FnOnce(Json) -> Fit) -> Option<usize> {
    let end = skip(bytes, at, depth).ok()?;
    fill(Json::checked(&bytes[at..end])).ok().map(|()| end)
}

#[simd]
fn object<S: Simd>(
    simd: S,
    node: &mut Node,
    context: &mut Context,
    bytes: &[u8],
    at: usize,
    row: usize,
) -> Option<usize> {
    let Values::Struct(children, object) = &mut node.values else { return None };
    let depth = node.reading.depth + 1;
    let (mut key, mut at, mut needed) = (Key::OPENING, at + 1, 0);
    loop {
        let Object { keys, aliases, extra, room, record, fields, .. } = &mut **object;
        (key, at) = keys.next(simd, bytes, at, key, |keys, name| {
            let field = context.conformer.field_of(*record, name);
            if field.is_none() && extra.includes(name) {
                return None;
            }
            // It may be a column's name in another case.
            let column = field.and_then(|field| fields.binary_search(&field).ok());
            match keys.admit(name, *room) {
                Key::UNKNOWN => column.is_none().then_some(Key::UNKNOWN),
                key => {
                    aliases.push(column);
                    Some(key)
                }
            }
        })?;
        let mut index = key.index();
        if index >= children.len() {
            if key == Key::CLOSING {
                break;
            }
            let Some(&Some(aliased)) = object.aliases.get(index - children.len()) else {
                at = skip_value(simd, bytes, skip_space(bytes, at), depth).ok()?;
                continue;
            };
            index = aliased;
        }
        let child = &mut children[index];
        needed += usize::from(child.reading.needed);
        at = member(simd, child, object, index, context, bytes, (skip_space(bytes, at), row))?;
    }
    if needed != object.needed {
        fill_defaults(children, object, context, row)?;
    }
    Some(at)
}

/// Reads the value at `at` into `row` of `child`, which is the column `index` of `object`.
#[inline(always)]
pub(super) fn member<S: Simd>(
    simd: S,
    child: &mut Node,
    object: &Object,
    index: usize,
    context: &mut Context,
    bytes: &[u8],
    (at, row): (usize, usize),
) -> Option<usize> {
    match value(simd, child, context, bytes, at, row) {
        Read::Done(end) => Some(end),
        Read::Failed => None,
        Read::Unusual => unusual(bytes, at, child.reading.depth, |found| {
            plain::fill_field(
                child,
                object,
                index,
                context,
                (found, Some(found)),
                &context.rules,
                row,
            )
        }),
    }
}

#[inline(never)]
pub(super) fn fill_defaults(
    children: &mut [Node],
    object: &Object,
    context: &Context,
    row: usize,
) -> Option<()> {
    let absent = (Json::checked(b"{}"), None);
    for (index, child) in children.iter_mut().enumerate() {
        if child.reading.needed == 1 && *cell(&mut child.marks, row) == 0 {
            plain::fill_field(child, object, index, context, absent, &context.rules, row).ok()?;
        }
    }
    Some(())
}

#[inline(always)]
fn element<S: Simd>(
    simd: S,
    node: &mut Node,
    context: &mut Context,
    bytes: &[u8],
    at: usize,
    row: usize,
) -> Option<usize> {
    match value(simd, node, context, bytes, at, row) {
        Read::Done(end) => Some(end),
        Read::Failed => None,
        Read::Unusual => unusual(bytes, at, node.reading.depth, |found| {
            plain::fill_element(node, context, found, &context.rules, row)
        }),
    }
}

#[simd]
fn list<S: Simd>(
    simd: S,
    node: &mut Node,
    context: &mut Context,
    bytes: &[u8],
    at: usize,
    row: usize,
) -> Option<usize> {
    let Values::List(lengths, elements) = &mut node.values else { return None };
    let before = lengths.total;
    let end = each_item(
        bytes,
        at,
        b']',
        #[inline(always)]
        |at| {
            if elements.reading.drops_null && window(bytes, at) == *b"null" {
                return Some(at + 4);
            }
            element(simd, elements, context, bytes, at, lengths.push(row))
        },
    )?;
    let added = before..lengths.total;
    context.count(added.len() * node.reading.element_width);
    let Collection { is_set, bound, .. } = elements.reading.slot.collection;
    (bound.is_none_or(|bound| added.len() <= bound)
        && (!is_set || is_a_set(&elements.values, added, &mut context.hashes)))
    .then_some(end)
}

#[simd]
fn map<S: Simd>(
    simd: S,
    node: &mut Node,
    context: &mut Context,
    bytes: &[u8],
    at: usize,
    row: usize,
) -> Option<usize> {
    let Values::Map(lengths, keys, values) = &mut node.values else { return None };
    let before = lengths.total;
    let end = each_item(
        bytes,
        at,
        b'}',
        #[inline(always)]
        |at| {
            let entry = lengths.push(row);
            if byte_at(bytes, at) != b'"' {
                return None;
            }
            let key_end = keys
                .append(
                    entry,
                    #[inline(always)]
                    |out| read_string(simd, bytes, at, out),
                )
                .ok()?;
            let colon = skip_space(bytes, key_end);
            if byte_at(bytes, colon) != b':' {
                return None;
            }
            element(simd, values, context, bytes, skip_space(bytes, colon + 1), entry)
        },
    )?;
    let added = before..lengths.total;
    context.count(added.len() * node.reading.element_width);
    (values.reading.slot.collection.bound.is_none_or(|bound| added.len() <= bound)
        && are_distinct(hashes_of(keys, added), &mut context.hashes))
    .then_some(end)
}

/// Whether the last `rows` of `elements` surely all differ.
#[inline(never)]
fn is_a_set(
    elements: &Values<Reading, Box<Object>>,
    rows: Range<usize>,
    scratch: &mut Vec<u64>,
) -> bool {
    match elements {
        _ if rows.len() < 2 => true,
        Values::Bytes(texts) => are_distinct(hashes_of(texts, rows), scratch),
        Values::Int32(values) => are_distinct(values[rows].iter().map(|&n| n as u64), scratch),
        Values::Int64(values) => are_distinct(values[rows].iter().map(|&n| n as u64), scratch),
        _ => false,
    }
}

/// The hashes of the last `rows` of `texts`. Two texts that share one cost a plain reading, no more.
fn hashes_of(texts: &Bytes, rows: Range<usize>) -> impl Iterator<Item = u64> {
    let mut end = texts.data.len();
    texts.lengths.get(rows).unwrap_or_default().iter().rev().map(move |&length| {
        end -= length as usize;
        foldhash::fast::FixedState::default().hash_one(&texts.data[end..end + length as usize])
    })
}

fn are_distinct(values: impl Iterator<Item = u64>, scratch: &mut Vec<u64>) -> bool {
    scratch.clear();
    scratch.extend(values);
    scratch.sort_unstable();
    scratch.is_sorted_by(|a, b| a < b)
}
