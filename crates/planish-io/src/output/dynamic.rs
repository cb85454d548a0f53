//! Dynamic columns as plain text and geometries as WKB, for outputs whose columns have one type.

use std::sync::Arc;

use arrow_array::builder::BinaryBuilder;
use arrow_array::cast::AsArray;
use arrow_array::{Array, ArrayRef, RecordBatch, StringArray, make_array};
use arrow_schema::{ArrowError, DataType, Field, FieldRef, Schema, SchemaRef};
use planish_decode::json::Json;
use planish_schema::{Dynamic, Reference};

use crate::geoparquet;

/// `schema` as outputs have it: with text for each dynamic column, GeoArrow's WKB for each of
/// geometry, and none of the engine's marks.
pub fn text_schema(schema: &Schema) -> SchemaRef {
    Arc::new(Schema::new(schema.fields().iter().map(text_field).collect::<Vec<_>>()))
}

fn text_field(field: &FieldRef) -> FieldRef {
    let data_type = match field.data_type() {
        DataType::Struct(fields) => DataType::Struct(fields.iter().map(text_field).collect()),
        DataType::List(element) => DataType::List(text_field(element)),
        DataType::Map(entry, sorted) => DataType::Map(text_field(entry), *sorted),
        _ if let Some(reference) = Reference::of(field) => {
            return Arc::new(geoparquet::wkb_field(field, &reference));
        }
        _ if field.metadata().is_empty() => return field.clone(),
        other => other.clone(),
    };
    Arc::new(Field::new(field.name(), data_type, field.is_nullable()))
}

/// `batch` in `schema`, which is its [`text_schema`]: strings as they are, the rest as JSON.
pub fn dynamic_as_text(batch: &RecordBatch, schema: &SchemaRef) -> Result<RecordBatch, ArrowError> {
    let fields = batch.schema_ref().fields().iter().zip(schema.fields());
    let columns = fields.zip(batch.columns()).map(|((from, to), array)| convert(array, from, to));
    crate::columns::batch(schema, columns.collect::<Result<_, _>>()?, batch.num_rows())
}

fn convert(array: &ArrayRef, from: &FieldRef, to: &FieldRef) -> Result<ArrayRef, ArrowError> {
    if from == to {
        return Ok(array.clone());
    }
    if Reference::of(from).is_some() {
        return geoparquet::to_wkb(array, |_| {});
    }
    if Dynamic::of(from).is_some() {
        let json = array.as_string::<i32>();
        let mut texts = BinaryBuilder::with_capacity(json.len(), json.values().len());
        json.iter().for_each(|cell| {
            texts.append_option(cell.map(|cell| Json::checked(cell.as_bytes()).text()))
        });
        return Ok(Arc::new(StringArray::try_from_binary(texts.finish())?));
    }
    let data = array.to_data();
    let fields = parts(from.data_type()).iter().zip(parts(to.data_type()));
    let converted = fields
        .zip(data.child_data())
        .map(|((from, to), child)| Ok(convert(&make_array(child.clone()), from, to)?.to_data()))
        .collect::<Result<_, ArrowError>>()?;
    Ok(make_array(
        data.into_builder().data_type(to.data_type().clone()).child_data(converted).build()?,
    ))
}

/// The fields of a struct, the element of a list, or the entry of a map.
pub(crate) fn parts(data_type: &DataType) -> &[FieldRef] {
    match data_type {
        DataType::Struct(fields) => fields,
        DataType::List(inner) | DataType::Map(inner, _) => std::slice::from_ref(inner),
        _ => &[],
    }
}
