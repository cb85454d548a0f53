//! Dates, times and timestamps as instants.

use arrow_array::ArrayRef;
use arrow_array::cast::AsArray;
use arrow_array::types::*;
use arrow_schema::{DataType, TimeUnit};
use chrono::{DateTime, Utc};

/// The value in `row`, if the column is temporal. A time of day lies on 1970-01-01.
pub fn instant(array: &ArrayRef, row: usize) -> Option<DateTime<Utc>> {
    fn value<T: ArrowPrimitiveType<Native: Into<i64>>>(array: &ArrayRef, row: usize) -> i64 {
        array.as_primitive::<T>().value(row).into()
    }
    let (millis, micros) = (DateTime::from_timestamp_millis, DateTime::from_timestamp_micros);
    let nanos = |count| Some(DateTime::from_timestamp_nanos(count));
    match array.data_type() {
        DataType::Date32 => millis(value::<Date32Type>(array, row) * 86_400_000),
        DataType::Time32(TimeUnit::Millisecond) => {
            millis(value::<Time32MillisecondType>(array, row))
        }
        DataType::Time64(TimeUnit::Microsecond) => {
            micros(value::<Time64MicrosecondType>(array, row))
        }
        DataType::Time64(TimeUnit::Nanosecond) => nanos(value::<Time64NanosecondType>(array, row)),
        DataType::Timestamp(TimeUnit::Millisecond, _) => {
            millis(value::<TimestampMillisecondType>(array, row))
        }
        DataType::Timestamp(TimeUnit::Microsecond, _) => {
            micros(value::<TimestampMicrosecondType>(array, row))
        }
        DataType::Timestamp(TimeUnit::Nanosecond, _) => {
            nanos(value::<TimestampNanosecondType>(array, row))
        }
        _ => None,
    }
}
