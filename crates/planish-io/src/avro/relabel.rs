//! Between the library's columns and planish's, which have the same shape under other names.

use std::sync::Arc;

use arrow_array::builder::BinaryBuilder;
use arrow_array::cast::AsArray;
use arrow_array::{Array, ArrayRef, StringArray, make_array};
use arrow_schema::{ArrowError, DataType, Field, FieldRef};
use planish_decode::json::write;
use planish_schema::Dynamic;

use crate::Cells;
use crate::columns::{fit, usual_field};

/// `array` as a column of `to`, whose parts stand for its own by their positions.
pub fn relabel(array: &ArrayRef, to: &Field) -> Result<ArrayRef, ArrowError> {
    let parts: &[FieldRef] = match (array.data_type(), to.data_type()) {
        _ if Dynamic::of(to).is_some() => return as_json(array),
        (from, to) if from == to => return Ok(array.clone()),
        (DataType::FixedSizeBinary(16), DataType::Utf8) => {
            let spell = |bytes: &[u8], out: &mut Vec<u8>| {
                write::uuid(std::array::from_fn(|at| bytes[at]), out)
            };
            return texts(array, |row, out| spell(array.as_fixed_size_binary().value(row), out));
        }
        (DataType::Struct(_), DataType::Struct(fields)) => fields,
        (DataType::List(_), DataType::List(part)) | (DataType::Map(..), DataType::Map(part, _)) => {
            std::slice::from_ref(part)
        }
        (_, to) => return fit(array, to),
    };
    let data = array.to_data();
    let children = data.child_data().iter().zip(parts);
    let children =
        children.map(|(child, to)| Ok(relabel(&make_array(child.clone()), to)?.to_data()));
    let children = children.collect::<Result<_, ArrowError>>()?;
    data.into_builder()
        .data_type(to.data_type().clone())
        .child_data(children)
        .build()
        .map(make_array)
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
