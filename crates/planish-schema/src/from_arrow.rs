//! The type of columns that exist already.

use arrow_schema::{DataType, Fields, TimeUnit};

use crate::{
    Dynamic, Field, Record, RecordId, Reference, Scalar, Schema, Slot, Type, Unit, is_always_null,
};

impl Schema {
    /// The type of rows with these columns. A type that no layout has is taken for any JSON.
    pub fn from_arrow(fields: &Fields) -> Self {
        let mut records = Vec::new();
        let root = record(fields, &mut records);
        Self::new(records, root)
    }
}

fn record(fields: &Fields, records: &mut Vec<Record>) -> RecordId {
    let fields =
        fields.iter().map(|field| Field::new(field.name(), slot(field, records))).collect();
    records.push(Record { name: None, fields });
    RecordId(records.len() - 1)
}

fn slot(field: &arrow_schema::Field, records: &mut Vec<Record>) -> Slot {
    let ty = match field.data_type() {
        _ if Dynamic::of(field).is_some() => Type::Any,
        _ if is_always_null(field) => Type::Scalar(Scalar::Null),
        _ if let Some(reference) = Reference::of(field) => {
            Type::Scalar(Scalar::Geometry(reference))
        }
        DataType::Struct(fields) => Type::Record(record(fields, records)),
        DataType::List(element) => Type::List(slot(element, records).into()),
        DataType::Map(entry, _) if let DataType::Struct(pair) = entry.data_type() => {
            Type::Map(slot(&pair[1], records).into())
        }
        other => scalar(other).map_or(Type::Any, Type::Scalar),
    };
    Slot::new(ty, field.is_nullable())
}

fn scalar(data_type: &DataType) -> Option<Scalar> {
    let unit = |unit: &TimeUnit| match unit {
        TimeUnit::Second | TimeUnit::Millisecond => Unit::Millis,
        TimeUnit::Microsecond => Unit::Micros,
        TimeUnit::Nanosecond => Unit::Nanos,
    };
    Some(match data_type {
        DataType::Boolean => Scalar::Boolean,
        DataType::Int32 => Scalar::Int32,
        DataType::Int64 => Scalar::Int64,
        DataType::Float32 => Scalar::Float32,
        DataType::Float64 => Scalar::Float64,
        DataType::Decimal128(precision, scale) => {
            Scalar::Decimal { precision: (*precision).into(), scale: (*scale).try_into().ok()? }
        }
        DataType::Utf8 => Scalar::Text,
        DataType::Binary => Scalar::Bytes,
        DataType::Date32 => Scalar::Date,
        DataType::Time32(step) | DataType::Time64(step) => Scalar::Time(unit(step)),
        DataType::Timestamp(step, zone) => {
            Scalar::Timestamp { unit: unit(step), utc: zone.is_some() }
        }
        _ => return None,
    })
}
