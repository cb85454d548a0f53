//! Columns from elsewhere, such as a Parquet file or a query, in the few types that planish's
//! steps and sinks know. No value changes: what a type cannot hold is an error.

use std::sync::Arc;

use arrow_array::cast::AsArray;
use arrow_array::{
    Array, ArrayRef, ListArray, MapArray, RecordBatch, RecordBatchOptions, StructArray,
    new_null_array,
};
use arrow_cast::{CastOptions, cast_with_options};
use arrow_schema::{ArrowError, DataType, Field, Fields, SchemaRef, TimeUnit};
use planish_schema::{Dynamic, always_null, list_of, map_of};

use crate::output::parts;

/// A batch that has its number of rows even with no column.
pub fn batch(
    schema: &SchemaRef,
    columns: Vec<ArrayRef>,
    rows: usize,
) -> Result<RecordBatch, ArrowError> {
    let options = RecordBatchOptions::new().with_row_count(Some(rows));
    RecordBatch::try_new_with_options(schema.clone(), columns, &options)
}

/// `field` in the known type that holds all its values.
pub fn usual_field(field: &Field) -> Field {
    use DataType::*;
    let retyped = |data_type: &DataType| field.clone().with_data_type(data_type.clone());
    let at_least_millis =
        |unit: &TimeUnit| if *unit == TimeUnit::Second { TimeUnit::Millisecond } else { *unit };
    retyped(&match field.data_type() {
        Null => return always_null(field.name()),
        Dictionary(_, values) => return usual_field(&retyped(values)),
        RunEndEncoded(_, values) => return usual_field(&retyped(values.data_type())),
        Union(..) => return Dynamic::Declared.field(field.name(), true),
        Int8 | Int16 | UInt8 | UInt16 => Int32,
        UInt32 => Int64,
        UInt64 => Decimal128(20, 0),
        Float16 => Float32,
        Decimal32(digits, scale)
        | Decimal64(digits, scale)
        | Decimal128(digits, scale)
        | Decimal256(digits, scale) => match digits.saturating_add_signed(-*scale.min(&0)) {
            digits @ ..=38 => Decimal128(digits, *scale.max(&0)),
            _ => return Dynamic::Declared.field(field.name(), field.is_nullable()),
        },
        LargeUtf8 | Utf8View | Duration(_) | Interval(_) => Utf8,
        LargeBinary | BinaryView | FixedSizeBinary(_) => Binary,
        Date64 => Date32,
        Time32(unit) => Time32(at_least_millis(unit)),
        Timestamp(unit, zone) => {
            Timestamp(at_least_millis(unit), zone.as_ref().map(|_| "UTC".into()))
        }
        Struct(fields) => Struct(fields.iter().map(|field| usual_field(field)).collect()),
        List(element)
        | LargeList(element)
        | ListView(element)
        | LargeListView(element)
        | FixedSizeList(element, _) => list_of("", usual_field(element)).data_type().clone(),
        Map(entry, _) if let Struct(pair) = entry.data_type() => {
            map_of("", usual_field(&pair[1])).data_type().clone()
        }
        known => known.clone(),
    })
}

/// `array` as a `to`. A struct's fields are found by name, and those that it lacks are null.
pub fn fit(array: &ArrayRef, to: &DataType) -> Result<ArrayRef, ArrowError> {
    let cast = |to: &DataType| {
        cast_with_options(array, to, &CastOptions { safe: false, ..CastOptions::default() })
    };
    Ok(match (array.data_type(), to) {
        (from, to) if from == to => array.clone(),
        (DataType::Null, _) => new_null_array(to, array.len()),
        _ if array.null_count() == array.len() => new_null_array(to, array.len()),
        (DataType::Struct(_), DataType::Struct(fields)) => {
            Arc::new(fit_struct(array.as_struct(), fields)?)
        }
        (DataType::List(_), DataType::List(_)) | (DataType::Map(..), DataType::Map(..)) => {
            refilled(array, to, fit)?
        }
        _ => cast(to)?,
    })
}

/// The lists or maps of `array` as a `to`, around what `convert` makes of their contents.
fn refilled<E: From<ArrowError>>(
    array: &ArrayRef,
    to: &DataType,
    convert: impl Fn(&ArrayRef, &DataType) -> Result<ArrayRef, E>,
) -> Result<ArrayRef, E> {
    let (holder, nulls) = (parts(to)[0].clone(), array.nulls().cloned());
    let Some(map) = array.as_map_opt() else {
        let list = array.as_list::<i32>();
        let elements = convert(list.values(), holder.data_type())?;
        return Ok(Arc::new(ListArray::try_new(holder, list.offsets().clone(), elements, nulls)?));
    };
    let pair = parts(holder.data_type());
    let columns = vec![
        convert(map.keys(), pair[0].data_type())?,
        convert(map.values(), pair[1].data_type())?,
    ];
    let entries = StructArray::try_new(pair.into(), columns, None)?;
    Ok(Arc::new(MapArray::try_new(holder, map.offsets().clone(), entries, nulls, false)?))
}

/// As [`fit`], for a struct.
pub fn fit_struct(from: &StructArray, to: &Fields) -> Result<StructArray, ArrowError> {
    let column = |(index, field): (usize, &Arc<Field>)| {
        let is_in_place = from.fields().get(index).is_some_and(|own| own.name() == field.name());
        match if is_in_place { Some(from.column(index)) } else { from.column_by_name(field.name()) }
        {
            Some(column) => fit(column, field.data_type()),
            None => Ok(new_null_array(field.data_type(), from.len())),
        }
    };
    let columns = to.iter().enumerate().map(column).collect::<Result<_, _>>()?;
    StructArray::try_new_with_length(to.clone(), columns, from.nulls().cloned(), from.len())
}

/// `array` as a `to`, which has the same containers. A struct's fields go by position, and `leaf`
/// converts the rest.
pub fn by_position<E: From<ArrowError>>(
    array: &ArrayRef,
    to: &DataType,
    leaf: &impl Fn(&ArrayRef, &DataType) -> Result<ArrayRef, E>,
) -> Result<ArrayRef, E> {
    if array.data_type() != to && array.logical_null_count() == array.len() {
        return Ok(new_null_array(to, array.len()));
    }
    let array =
        fit(array, usual_field(&Field::new("", array.data_type().clone(), true)).data_type())?;
    let nulls = array.nulls().cloned();
    Ok(match to {
        _ if array.data_type() == to => array,
        DataType::List(_) | DataType::Map(..) => {
            refilled(&array, to, |part, to| by_position(part, to, leaf))?
        }
        DataType::Struct(fields) => {
            let columns = array.as_struct().columns().iter().zip(fields);
            let columns =
                columns.map(|(column, field)| by_position(column, field.data_type(), leaf));
            let columns = columns.collect::<Result<_, _>>()?;
            Arc::new(StructArray::try_new_with_length(fields.clone(), columns, nulls, array.len())?)
        }
        _ => leaf(&array, to)?,
    })
}
