//! Between the library's columns and planish's, which have the same shape under other names.

use std::sync::Arc;

use arrow_array::builder::BinaryBuilder;
use arrow_array::cast::AsArray;
use arrow_array::{Array, ArrayRef, ListArray, MapArray, StringArray, StructArray};
use arrow_schema::{ArrowError, DataType, Field};
use planish_decode::json::write;
use planish_schema::Dynamic;

use crate::Cells;
use crate::columns::{fit, usual_field};

/// `array` as a column of `to`, whose parts stand for its own by their positions.
pub fn relabel(array: &ArrayRef, to: &Field) -> Result<ArrayRef, ArrowError> {
    Ok(match (array.data_type(), to.data_type()) {
        _ if Dynamic::of(to).is_some() => as_json(array)?,
        (from, to) if from == to => array.clone(),
        (DataType::FixedSizeBinary(16), DataType::Utf8) => texts(array, |row, out| {
            let bytes = array.as_fixed_size_binary().value(row);
            write::uuid(std::array::from_fn(|at| bytes[at]), out)
        })?,
        (DataType::Struct(_), DataType::Struct(fields)) => {
            let columns =
                array.as_struct().columns().iter().zip(fields).map(|(own, to)| relabel(own, to));
            Arc::new(StructArray::try_new(
                fields.clone(),
                columns.collect::<Result<_, _>>()?,
                array.nulls().cloned(),
            )?)
        }
        (DataType::List(_), DataType::List(element)) => {
            let (_, offsets, values, nulls) = array.as_list::<i32>().clone().into_parts();
            Arc::new(ListArray::try_new(
                element.clone(),
                offsets,
                relabel(&values, element)?,
                nulls,
            )?)
        }
        (DataType::Map(..), DataType::Map(entry, _)) => {
            let (_, offsets, entries, nulls, _) = array.as_map().clone().into_parts();
            let entries = relabel(&(Arc::new(entries) as ArrayRef), entry)?.as_struct().clone();
            Arc::new(MapArray::try_new(entry.clone(), offsets, entries, nulls, false)?)
        }
        (_, to) => fit(array, to)?,
    })
}

fn as_json(array: &ArrayRef) -> Result<ArrayRef, ArrowError> {
    if let Some(union) = array.as_union_opt() {
        let branch = |(id, _)| Ok((id, as_json(union.child(id))?));
        let branches = union.fields().iter().map(branch).collect::<Result<Vec<_>, ArrowError>>()?;
        let value = |row| {
            let (_, branch) = branches.iter().find(|branch| branch.0 == union.type_id(row))?;
            let at = union.value_offset(row);
            branch.is_valid(at).then(|| branch.as_string::<i32>().value(at))
        };
        return Ok(Arc::new((0..union.len()).map(value).collect::<StringArray>()));
    }
    let field = usual_field(&Field::new("", array.data_type().clone(), true));
    // The digits of a decimal too long for a column are its JSON.
    if Dynamic::of(&field).is_some() {
        return fit(array, &DataType::Utf8);
    }
    let values = relabel(array, &field)?;
    let cells = Cells::exact(&field, &values)?;
    texts(&values, |row, out| cells.json(row, out))
}

/// What `write` appends for each row of `array` that is not null.
fn texts(array: &ArrayRef, write: impl Fn(usize, &mut Vec<u8>)) -> Result<ArrayRef, ArrowError> {
    let (mut column, mut text) = (BinaryBuilder::new(), Vec::new());
    for row in 0..array.len() {
        text.clear();
        column.append_option(array.is_valid(row).then(|| write(row, &mut text)).map(|()| &text));
    }
    Ok(Arc::new(StringArray::try_from_binary(column.finish())?))
}
