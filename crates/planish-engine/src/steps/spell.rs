//! Values as NiFi's JSON writer spells them.

use std::sync::Arc;

use arrow_array::cast::AsArray;
use arrow_array::{
    Array, ArrayRef, Int32Array, Int64Array, ListArray, RecordBatch, StringArray, StructArray,
};
use arrow_buffer::OffsetBuffer;
use arrow_schema::{DataType, Field, Schema, SchemaRef};
use planish_decode::Cause;
use planish_io::{Error, columns};
use planish_schema::{Dynamic, TimeFormats, Zone};

use super::nested::{self, Column};
use super::{failed, times};
use crate::{Applied, Transform};

pub struct Speller {
    formats: TimeFormats,
    schema: SchemaRef,
}

impl Speller {
    pub fn new(formats: &TimeFormats, input: &SchemaRef) -> Result<Self, Error> {
        let none = record(&RecordBatch::new_empty(input.clone()));
        let (_, spelt) = spell(none, formats).map_err(Error::usage)?;
        Ok(Self {
            formats: formats.clone(),
            schema: Schema::new(spelt.as_struct().fields().clone()).into(),
        })
    }
}

fn record(batch: &RecordBatch) -> Column {
    let field = Field::new_struct("", batch.schema_ref().fields().clone(), false);
    (field, Arc::new(StructArray::from(batch.clone())))
}

pub(super) fn spell(column: Column, formats: &TimeFormats) -> Result<Column, Cause> {
    let (field, array) = &column;
    let pattern = match field.data_type() {
        _ if Dynamic::of(field).is_some() => {
            return Ok((Dynamic::Declared.field(field.name(), field.is_nullable()), column.1));
        }
        DataType::Date32 => &formats.date,
        DataType::Time32(_) | DataType::Time64(_) => &formats.time,
        DataType::Timestamp(..) => &formats.timestamp,
        DataType::Binary => return Ok(retyped(field, numbers(array)?)),
        _ => {
            let parts = nested::split(&column).into_iter().map(|part| spell(part, formats));
            return nested::join(column, parts.collect::<Result<_, _>>()?).map_err(failed);
        }
    };
    let instants = (0..array.len())
        .map(|row| array.is_valid(row).then(|| times::instant(array, row)).flatten());
    if let Some(pattern) = pattern {
        let texts = instants.map(|instant| Some(pattern.display(instant?, Zone::UTC).to_string()));
        return Ok(retyped(field, Arc::new(texts.collect::<StringArray>())));
    }
    if let Some(fine) =
        instants.clone().flatten().find(|at| at.timestamp_subsec_nanos() % 1_000_000 > 0)
    {
        let cause = Cause::whole(
            "whole milliseconds, or a writer with a format for more",
            fine.to_string(),
        );
        return Err(Cause { field: field.name().clone(), ..cause });
    }
    let millis: Int64Array = instants.map(|instant| Some(instant?.timestamp_millis())).collect();
    Ok(retyped(field, Arc::new(millis)))
}

fn retyped(field: &Field, array: ArrayRef) -> Column {
    (field.clone().with_data_type(array.data_type().clone()), array)
}

/// Java's bytes are signed.
fn numbers(array: &ArrayRef) -> Result<ArrayRef, Cause> {
    let values = array.as_binary::<i32>();
    let offsets =
        OffsetBuffer::from_lengths(values.iter().map(|bytes| bytes.map_or(0, <[u8]>::len)));
    let numbers = values.iter().flatten().flatten().map(|&byte| i32::from(byte as i8));
    let element = Field::new("element", DataType::Int32, true).into();
    let list = ListArray::try_new(
        element,
        offsets,
        Arc::new(Int32Array::from_iter_values(numbers)),
        array.nulls().cloned(),
    );
    Ok(Arc::new(list.map_err(failed)?))
}

impl Transform for Speller {
    fn schema(&self) -> SchemaRef {
        self.schema.clone()
    }

    fn apply(&self, batch: &RecordBatch) -> Result<Applied, Cause> {
        let (_, spelt) = spell(record(batch), &self.formats)?;
        let columns = spelt.as_struct().columns().to_vec();
        columns::batch(&self.schema, columns, batch.num_rows()).map(Applied::from).map_err(failed)
    }
}
