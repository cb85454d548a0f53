//! The forms of input, and what users call them.

use std::fmt;
use std::str::FromStr;

use planish_geo::Dialect;

/// A form of input.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
#[non_exhaustive]
pub enum InputFormat {
    /// Objects: one a line, concatenated, indented or in an array.
    #[default]
    Json,
    /// Features of Esri JSON, enclosed in documents or not.
    Esri,
    /// The same of GeoJSON.
    GeoJson,
    /// Rows under a header, with commas, semicolons, tabs or bars between the cells.
    Csv,
    /// Parquet.
    Parquet,
    /// Avro container files.
    Avro,
    /// A stream's Avro records, in Confluent's frames or else bare.
    AvroMessages,
    /// Thrift messages, in any protocol or in base64. They need a Thrift schema.
    Thrift,
    /// Text with a record on each line, for a schema whose one field is text.
    Lines,
}

impl InputFormat {
    /// What users call the formats.
    pub const NAMES: &[(&str, Self)] = &[
        ("json", Self::Json),
        ("esri", Self::Esri),
        ("geojson", Self::GeoJson),
        ("csv", Self::Csv),
        ("tsv", Self::Csv),
        ("parquet", Self::Parquet),
        ("avro", Self::Avro),
        ("thrift", Self::Thrift),
    ];

    /// The kind of features that its records are, if they are.
    pub fn features(self) -> Option<Dialect> {
        match self {
            Self::Esri => Some(Dialect::Esri),
            Self::GeoJson => Some(Dialect::GeoJson),
            _ => None,
        }
    }

    /// Whether its values are read without the decoder of JSON.
    pub(crate) fn is_binary(self) -> bool {
        self.has_own_type() || matches!(self, Self::AvroMessages | Self::Thrift)
    }

    /// Whether a file stores the type of its records.
    pub fn has_own_type(self) -> bool {
        matches!(self, Self::Parquet | Self::Avro)
    }
}

impl FromStr for InputFormat {
    type Err = String;

    fn from_str(name: &str) -> Result<Self, String> {
        let row = Self::NAMES.iter().find(|row| row.0.eq_ignore_ascii_case(name));
        row.map(|row| row.1).ok_or_else(|| format!("no input format is called `{name}`"))
    }
}

impl fmt::Display for InputFormat {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(match self {
            Self::Json => "JSON",
            Self::Esri => "Esri JSON",
            Self::GeoJson => "GeoJSON",
            Self::Csv => "CSV",
            Self::Parquet => "Parquet",
            Self::Avro | Self::AvroMessages => "Avro",
            Self::Thrift => "Thrift",
            Self::Lines => "lines",
        })
    }
}
