//! Steps of a path, taken for a whole column at once.

use std::sync::Arc;

use arrow_array::builder::BinaryBuilder;
use arrow_array::cast::AsArray;
use arrow_array::{Array, ArrayRef, StringArray, UInt32Array, new_null_array};
use arrow_buffer::OffsetBuffer;
use arrow_schema::{ArrowError, DataType};
use arrow_select::take::take;
use planish_decode::json::{Json, Kind};

use crate::steps::nested;

/// A step, checked against the type of the column that it is taken on.
#[derive(Clone, Debug, PartialEq)]
pub(super) enum Access {
    /// A struct's field.
    Child(usize),
    /// A list's element; negative from the end.
    Element(i64),
    /// A map's value.
    Entry(String),
    /// The same two in a dynamic column, which give a dynamic column.
    JsonElement(i64),
    JsonMember(String),
    /// A step that the type has no answer to, which gives a text column of nulls.
    Nothing,
}

pub(super) fn follow(array: &ArrayRef, way: &[Access]) -> Result<ArrayRef, ArrowError> {
    way.iter().try_fold(array.clone(), |array, access| access.take(&tidy(array)?))
}

/// `array` with nothing in its null lists and maps. The decoder leaves them so; a query may not.
fn tidy(array: ArrayRef) -> Result<ArrayRef, ArrowError> {
    let lists = array.as_list_opt::<i32>().map(|list| list.offsets());
    let offsets = lists.or_else(|| Some(array.as_map_opt()?.offsets()));
    let hides_some = offsets.zip(array.nulls()).is_some_and(|(offsets, nulls)| {
        offsets.lengths().zip(nulls).any(|(length, is_valid)| length > 0 && !is_valid)
    });
    if !hides_some {
        return Ok(array);
    }
    let rows: UInt32Array =
        (0..array.len()).map(|row| array.is_valid(row).then_some(row as u32)).collect();
    take(&array, &rows, None)
}

/// Where `index` falls among `length` elements.
pub(crate) fn position(index: i64, length: usize) -> Option<usize> {
    let position = if index < 0 { index.checked_add_unsigned(length as u64)? } else { index };
    usize::try_from(position).ok().filter(|&position| position < length)
}

impl Access {
    fn take(&self, array: &ArrayRef) -> Result<ArrayRef, ArrowError> {
        let pick = |values: &ArrayRef,
                    offsets: &[i32],
                    choose: &dyn Fn(usize, usize) -> Option<usize>| {
            let chosen = offsets.windows(2).map(|ends| choose(ends[0] as usize, ends[1] as usize));
            take(values, &chosen.map(|at| at.map(|at| at as u32)).collect::<UInt32Array>(), None)
        };
        match self {
            Self::Child(index) => nested::field_of(array, *index),
            Self::Element(index) => {
                let list = array.as_list::<i32>();
                pick(list.values(), list.value_offsets(), &|start, end| {
                    Some(start + position(*index, end - start)?)
                })
            }
            Self::Entry(key) => {
                let (map, keys) = (array.as_map(), array.as_map().keys().as_string::<i32>());
                pick(map.values(), map.value_offsets(), &|start, end| {
                    (start..end).find(|&at| keys.value(at) == key)
                })
            }
            Self::JsonElement(index) => dynamic(cells(array).map(|json| {
                let elements: Vec<_> = json?.elements().collect();
                Some(elements[position(*index, elements.len())?])
            })),
            Self::JsonMember(key) => dynamic(cells(array).map(|json| json?.get(key))),
            Self::Nothing => Ok(new_null_array(&DataType::Utf8, array.len())),
        }
    }
}

fn cells(array: &ArrayRef) -> impl Iterator<Item = Option<Json<'_>>> {
    array.as_string::<i32>().iter().map(|cell| cell.map(|cell| Json::checked(cell.as_bytes())))
}

fn dynamic<'a>(values: impl Iterator<Item = Option<Json<'a>>>) -> Result<ArrayRef, ArrowError> {
    let mut column = BinaryBuilder::new();
    values.for_each(|value| {
        column.append_option(value.filter(|json| json.kind() != Kind::Null).map(Json::bytes))
    });
    Ok(Arc::new(StringArray::try_from_binary(column.finish())?))
}

/// The elements of every row, and where each row's start. A map's elements are its entries. In a
/// dynamic column, a value that is no array is its own one element.
pub fn elements(array: &ArrayRef) -> Result<(OffsetBuffer<i32>, ArrayRef), ArrowError> {
    let array = &tidy(array.clone())?;
    if let Some(list) = array.as_list_opt::<i32>() {
        return Ok((list.offsets().clone(), list.values().clone()));
    }
    if let Some(map) = array.as_map_opt() {
        return Ok((map.offsets().clone(), Arc::new(map.entries().clone())));
    }
    let mut all = Vec::new();
    let offsets = OffsetBuffer::from_lengths(cells(array).map(|cell| {
        let before = all.len();
        match cell {
            Some(json) if json.kind() == Kind::Array => all.extend(json.elements()),
            other => all.extend(other),
        }
        all.len() - before
    }));
    Ok((offsets, dynamic(all.into_iter().map(Some))?))
}
