//! Columns whose values differ in type from row to row.

use std::collections::HashMap;

use arrow_schema::{DataType, Field};

const KEY: &str = "planish.dynamic";

/// Why a column is dynamic. Such a column is Arrow text that holds each value's compact JSON, so
/// that `1.5` and `"1.5"` stay apart until a sink needs one type.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Dynamic {
    /// Inference met several kinds. Every output has the values as text.
    Mixed,
    /// The schema declares a type that Arrow lacks. JSON output has the values themselves, and
    /// other outputs have text.
    Declared,
}

impl Dynamic {
    /// Whether `field` is dynamic, and why.
    pub fn of(field: &Field) -> Option<Self> {
        match field.metadata().get(KEY)?.as_str() {
            "mixed" => Some(Self::Mixed),
            _ => Some(Self::Declared),
        }
    }

    /// An Arrow field for such a column.
    pub fn field(self, name: impl Into<String>, nullable: bool) -> Field {
        let reason = match self {
            Self::Mixed => "mixed",
            Self::Declared => "declared",
        };
        Field::new(name, DataType::Utf8, nullable)
            .with_metadata(HashMap::from([(KEY.to_owned(), reason.to_owned())]))
    }
}
