//! What the engine notes on an Arrow field besides its type. No output has these marks.

use std::collections::HashMap;
use std::sync::Arc;

use arrow_schema::{DataType, Field, Schema, SchemaRef};

const DYNAMIC: &str = "planish.dynamic";
const ALWAYS_NULL: &str = "planish.null";
const EMPTY_OBJECT: &str = "planish.empty";
const GEOMETRY: &str = "planish.geometry";
const GROWING: &str = "planish.growing";
const WIDE_RECORD: &str = "planish.record";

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
        match field.metadata().get(DYNAMIC)?.as_str() {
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
            .with_metadata(HashMap::from([(DYNAMIC.to_owned(), reason.to_owned())]))
    }
}

/// The reference system of a geometry column: that of the values which name none themselves. Such a
/// column is Arrow binary, in the layout of Esri's framework.
#[derive(Clone, Debug, Default, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub enum Reference {
    /// Nothing names it.
    #[default]
    Unknown,
    /// EPSG's number for it, or Esri's.
    Id(i32),
    /// Its definition, in WKT or PROJJSON.
    Defined(Arc<str>),
}

impl Reference {
    /// The system with the SRID `id`, of which 0 is none.
    pub fn from_id(id: i32) -> Self {
        if id == 0 { Self::Unknown } else { Self::Id(id) }
    }

    /// Its SRID.
    pub fn id(&self) -> i32 {
        if let Self::Id(id) = self { *id } else { 0 }
    }

    /// The system of `field`, if that holds geometries.
    pub fn of(field: &Field) -> Option<Self> {
        let mark = field.metadata().get(GEOMETRY).filter(|_| field.data_type().is_binary())?;
        Some(mark.parse().map_or_else(|_| Self::Defined(mark.as_str().into()), Self::from_id))
    }

    /// An Arrow field for such a column.
    pub fn field(&self, name: impl Into<String>, nullable: bool) -> Field {
        let mark = match self {
            Self::Defined(definition) => definition.to_string(),
            numbered => numbered.id().to_string(),
        };
        Field::new(name, DataType::Binary, nullable)
            .with_metadata(HashMap::from([(GEOMETRY.to_owned(), mark)]))
    }
}

/// A column that is text only because it has no value to take a type from.
pub fn always_null(name: impl Into<String>) -> Field {
    Field::new(name, DataType::Utf8, true).with_metadata(mark(ALWAYS_NULL))
}

/// Whether `field` is such a column.
pub fn is_always_null(field: &Field) -> bool {
    field.metadata().contains_key(ALWAYS_NULL)
}

pub(crate) fn as_empty_object(mut dynamic: Field) -> Field {
    dynamic.metadata_mut().extend(mark(EMPTY_OBJECT));
    dynamic
}

/// Whether `field` is dynamic only because an object with no fields has no type in any output.
pub fn is_empty_object(field: &Field) -> bool {
    field.metadata().contains_key(EMPTY_OBJECT)
}

pub(crate) fn as_wide_record(map: Field) -> Field {
    map.with_metadata(mark(WIDE_RECORD))
}

/// Whether `field` is a map only because inference met so many keys. To a path it is a record.
pub fn is_wide_record(field: &Field) -> bool {
    field.metadata().contains_key(WIDE_RECORD)
}

/// The columns so far of a table that may get more, as a stream's with no schema does.
pub fn growing(columns: &Schema) -> SchemaRef {
    columns.clone().with_metadata(mark(GROWING)).into()
}

/// Whether `columns` are such.
pub fn is_growing(columns: &Schema) -> bool {
    columns.metadata().contains_key(GROWING)
}

fn mark(key: &str) -> HashMap<String, String> {
    HashMap::from([(key.to_owned(), String::new())])
}

/// A list column, with its parts named as in every layout.
pub fn list_of(name: impl Into<String>, element: Field) -> Field {
    Field::new_list(name, element.with_name("element").with_nullable(true), true)
}

/// A map column, likewise.
pub fn map_of(name: impl Into<String>, value: Field) -> Field {
    let key = Field::new("key", DataType::Utf8, false);
    Field::new_map(
        name,
        "key_value",
        key,
        value.with_name("value").with_nullable(true),
        false,
        true,
    )
}
