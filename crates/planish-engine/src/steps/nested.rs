//! Takes nested columns apart, and puts them together again.

use std::sync::Arc;

use arrow_array::cast::AsArray;
use arrow_array::{Array, ArrayRef, BooleanArray, ListArray, MapArray, StructArray};
use arrow_schema::{ArrowError, DataType, Field, FieldRef, Fields};
use arrow_select::nullif::nullif;

/// A column, with its name and its marks.
pub type Column = (Field, ArrayRef);

/// A struct's fields, or the one column of a list's elements or a map's values.
pub fn parts(data_type: &DataType) -> &[FieldRef] {
    match data_type {
        DataType::Struct(fields) => fields,
        DataType::List(element) => std::slice::from_ref(element),
        DataType::Map(entry, _) => &parts(entry.data_type())[1..],
        _ => &[],
    }
}

/// A struct's field, null wherever the struct is. The decoder leaves it so, and then it is shared.
pub fn field_of(array: &ArrayRef, index: usize) -> Result<ArrayRef, ArrowError> {
    let column = array.as_struct().column(index);
    match array.nulls() {
        Some(outer)
            if outer.null_count() > 0 && !column.nulls().is_some_and(|own| own.contains(outer)) =>
        {
            nullif(column, &BooleanArray::new(!outer.inner(), None))
        }
        _ => Ok(column.clone()),
    }
}

/// The columns that [`parts`] names.
pub fn split((field, array): &Column) -> Vec<Column> {
    let arrays = match field.data_type() {
        DataType::Struct(_) => array.as_struct().columns(),
        DataType::List(_) => std::slice::from_ref(array.as_list::<i32>().values()),
        DataType::Map(..) => std::slice::from_ref(array.as_map().values()),
        _ => &[],
    };
    parts(field.data_type())
        .iter()
        .map(|part| (**part).clone())
        .zip(arrays.iter().cloned())
        .collect()
}

/// The same container around other parts.
pub fn join((field, array): Column, parts: Vec<Column>) -> Result<Column, ArrowError> {
    let (mut fields, mut arrays): (Vec<_>, Vec<_>) = parts.into_iter().unzip();
    let nulls = array.nulls().cloned();
    let joined: ArrayRef = match field.data_type() {
        DataType::Struct(_) => {
            Arc::new(StructArray::try_new_with_length(fields.into(), arrays, nulls, array.len())?)
        }
        DataType::List(_) => {
            let offsets = array.as_list::<i32>().offsets().clone();
            Arc::new(ListArray::try_new(fields.remove(0).into(), offsets, arrays.remove(0), nulls)?)
        }
        DataType::Map(entry, _) => {
            let map = array.as_map();
            let pair = Fields::from(vec![map.entries_fields().0.clone(), fields.remove(0)]);
            let entries =
                StructArray::try_new(pair, vec![map.keys().clone(), arrays.remove(0)], None)?;
            let entry = (**entry).clone().with_data_type(entries.data_type().clone());
            Arc::new(MapArray::try_new(entry.into(), map.offsets().clone(), entries, nulls, false)?)
        }
        _ => array,
    };
    Ok((field.with_data_type(joined.data_type().clone()), joined))
}

/// `whole` with `new` in the place that `way` leads to. A number past a struct's last field adds one.
pub fn with_part(whole: Column, way: &[usize], new: Column) -> Result<Column, ArrowError> {
    let Some((&index, below)) = way.split_first() else { return Ok(new) };
    let mut parts = split(&whole);
    match parts.get_mut(index) {
        Some(part) => *part = with_part(part.clone(), below, new)?,
        None => parts.push(new),
    }
    join(whole, parts)
}
