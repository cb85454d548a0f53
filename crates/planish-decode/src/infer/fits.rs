//! Checks in one pass that a record is well formed and would not widen the shape. Like the fast
//! decoder, each function returns the end of its value, or `None` to give up.

use fearless_simd::prelude::*;
use fearless_simd_macros::simd;
use planish_schema::Selection;

use super::numbers::Numbers;
use super::shape::{Member, Object, Shape};
use crate::coerce::by_pattern;
use crate::frame::Places;
use crate::json::digits::short_number;
use crate::json::scan::{byte_at, skip_space, skip_string};
use crate::json::syntax::{each_item, skip, skip_key, skip_value};
use crate::json::{Json, Kind};
use crate::keys::Key;

/// How many keys an object may hold before it stops learning to predict those not selected.
const ROOM: usize = 512;

#[inline(always)]
pub(super) fn record<S: Simd>(
    simd: S,
    root: &mut Object,
    selection: &Selection,
    bytes: &[u8],
    at: usize,
) -> Option<usize> {
    (byte_at(bytes, at) == b'{').then(|| object(simd, root, selection, bytes, at, 1))?
}

/// A cell of CSV has no parts to select.
impl Places for Object {
    #[inline(always)]
    fn is_numeric(&self, place: usize) -> bool {
        matches!(self.members.get(place), Some(Some(Member { shape: Shape::Number(_), .. })))
    }

    #[inline(always)]
    fn is_boolean(&self, place: usize) -> bool {
        matches!(self.members.get(place), Some(Some(Member { shape: Shape::Boolean, .. })))
    }

    #[inline(always)]
    fn value<S: Simd>(&mut self, simd: S, place: usize, bytes: &[u8], at: usize) -> Option<usize> {
        value(
            simd,
            &mut self.members.get_mut(place)?.as_mut()?.shape,
            &Selection::All,
            bytes,
            at,
            1,
        )
    }
}

#[inline(always)]
fn value<S: Simd>(
    simd: S,
    shape: &mut Shape,
    selection: &Selection,
    bytes: &[u8],
    at: usize,
    depth: usize,
) -> Option<usize> {
    match (shape, byte_at(bytes, at)) {
        (Shape::String, b'"') => skip_string(simd, bytes, at).ok(),
        (Shape::Time(scalar, times), b'"') => skip_string(simd, bytes, at).ok().filter(|&end| {
            by_pattern(&Json::checked(&bytes[at..end]).text(), scalar, times).is_some()
        }),
        (Shape::Number(numbers), first) if first != b'n' => match short_number::<true>(bytes, at) {
            Some(number) if numbers.surely_cover(number) => Some(number.end),
            _ => long_number(numbers, bytes, at),
        },
        (Shape::Object(inner), b'{') => object(simd, inner, selection, bytes, at, depth + 1),
        (Shape::List(element), b'[') => list(simd, element, selection, bytes, at, depth + 1),
        (Shape::Map(values), b'{') => map(simd, values, bytes, at, depth + 1),
        (Shape::Boolean, b't' | b'f') | (Shape::Mixed, _) | (_, b'n') => {
            skip_value(simd, bytes, at, depth).ok()
        }
        _ => None,
    }
}

#[inline(never)]
fn long_number(numbers: &Numbers, bytes: &[u8], at: usize) -> Option<usize> {
    let end = (Kind::of(byte_at(bytes, at)) == Kind::Number).then(|| skip(bytes, at, 0).ok())??;
    (numbers.and(Numbers::of(&bytes[at..end])) == *numbers).then_some(end)
}

#[simd]
fn object<S: Simd>(
    simd: S,
    object: &mut Object,
    selection: &Selection,
    bytes: &[u8],
    at: usize,
    depth: usize,
) -> Option<usize> {
    let (mut key, mut at) = (Key::OPENING, at + 1);
    loop {
        (key, at) = object.keys.next(simd, bytes, at, key, |keys, name| {
            let is_selected = selection.member(&String::from_utf8_lossy(name)).is_some();
            (!is_selected).then(|| keys.admit(name, ROOM))
        })?;
        at = match object.members.get_mut(key.index()) {
            Some(Some(member)) => {
                let below = match (selection, &member.shape) {
                    (Selection::Only(_), Shape::Object(_) | Shape::List(_)) => {
                        selection.member(str::from_utf8(object.keys.name(key.index())).ok()?)?
                    }
                    _ => selection,
                };
                value(simd, &mut member.shape, below, bytes, skip_space(bytes, at), depth)?
            }
            _ if key == Key::CLOSING => return Some(at),
            _ => skip_value(simd, bytes, skip_space(bytes, at), depth).ok()?,
        };
    }
}

#[simd]
fn list<S: Simd>(
    simd: S,
    element: &mut Shape,
    selection: &Selection,
    bytes: &[u8],
    at: usize,
    depth: usize,
) -> Option<usize> {
    each_item(
        bytes,
        at,
        b']',
        #[inline(always)]
        |at| value(simd, element, selection, bytes, at, depth),
    )
}

#[simd]
fn map<S: Simd>(
    simd: S,
    values: &mut Shape,
    bytes: &[u8],
    at: usize,
    depth: usize,
) -> Option<usize> {
    each_item(
        bytes,
        at,
        b'}',
        #[inline(always)]
        |at| value(simd, values, &Selection::All, bytes, skip_key(simd, bytes, at).ok()?.1, depth),
    )
}
