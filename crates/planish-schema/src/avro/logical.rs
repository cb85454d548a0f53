//! Avro's names for scalar types, in one table that serves reading and writing.

use crate::Unit::{Micros, Millis, Nanos};
use crate::{Scalar, Type};

const fn timestamp(unit: crate::Unit, utc: bool) -> Type {
    Type::Scalar(Scalar::Timestamp { unit, utc })
}

/// A type, its primitive, and its logical type.
pub(super) static NAMES: [(Type, &str, Option<&str>); 20] = [
    (Type::Scalar(Scalar::Null), "null", None),
    (Type::Scalar(Scalar::Boolean), "boolean", None),
    (Type::Scalar(Scalar::Int32), "int", None),
    (Type::Scalar(Scalar::Int64), "long", None),
    (Type::Scalar(Scalar::Float32), "float", None),
    (Type::Scalar(Scalar::Float64), "double", None),
    (Type::Scalar(Scalar::Text), "string", None),
    (Type::Scalar(Scalar::Bytes), "bytes", None),
    (Type::Scalar(Scalar::BigDecimal), "bytes", Some("big-decimal")),
    (Type::Scalar(Scalar::Uuid), "string", Some("uuid")),
    (Type::Any, "string", Some("json")),
    (Type::Scalar(Scalar::Date), "int", Some("date")),
    (Type::Scalar(Scalar::Time(Millis)), "int", Some("time-millis")),
    (Type::Scalar(Scalar::Time(Micros)), "long", Some("time-micros")),
    (timestamp(Millis, true), "long", Some("timestamp-millis")),
    (timestamp(Micros, true), "long", Some("timestamp-micros")),
    (timestamp(Nanos, true), "long", Some("timestamp-nanos")),
    (timestamp(Millis, false), "long", Some("local-timestamp-millis")),
    (timestamp(Micros, false), "long", Some("local-timestamp-micros")),
    (timestamp(Nanos, false), "long", Some("local-timestamp-nanos")),
];

/// The type that a primitive stands for. As Avro requires, a logical type that is unknown, or that
/// does not go with the primitive, is ignored.
pub(super) fn primitive(name: &str, logical: Option<&str>) -> Option<Type> {
    let find = |logical| NAMES.iter().find(|row| row.1 == name && row.2 == logical);
    find(logical).or_else(|| find(None)).map(|row| row.0.clone())
}
