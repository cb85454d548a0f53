//! Schemas that users declare, and the forms in which they are printed.

use std::path::Path;
use std::str::FromStr;

use arrow_schema::Fields;
use clap::ValueEnum;
use planish_io::columns::usual_field;
use planish_io::{read_text, thrift};

use crate::task::extension;
use crate::{Error, Schema, avro, spl};

/// Whether the extension of `path` is one that [`read_schema`] knows.
pub fn is_schema_file(path: &Path) -> bool {
    matches!(extension(path, 0).as_deref(), Some("avsc" | "spl" | "thrift" | "jar"))
}

/// Reads an Avro schema, SPL (`.spl`), Thrift IDL (`.thrift`) or a `.jar` of Thrift classes. `type_name`
/// picks a record type other than the outermost.
pub fn read_schema(path: &Path, type_name: Option<&str>) -> Result<Schema, Error> {
    let refuse =
        |cause: &dyn std::fmt::Display| Error::usage(format!("{}: {cause}", path.display()));
    match extension(path, 0).as_deref() {
        Some("thrift") => thrift::from_idl(path, type_name).map(Schema::from),
        Some("jar") => thrift::from_jar(Some(path), type_name).map(Schema::from),
        Some("spl") => spl::parse(&read_text(path)?, type_name).map_err(|error| refuse(&error)),
        Some(language @ "hql") => Err(refuse(&format!(".{language} schemas are not supported"))),
        _ => avro::parse(&read_text(path)?, type_name).map_err(|error| refuse(&error)),
    }
}

/// The type of rows with these Arrow columns. Narrow and large types give way to the usual ones.
pub fn arrow_type(fields: &Fields) -> Schema {
    Schema::from_arrow(&fields.iter().map(|field| usual_field(field)).collect())
}

/// A way to print a schema.
#[derive(Clone, Copy, Debug, PartialEq, Eq, ValueEnum)]
#[non_exhaustive]
pub enum SchemaForm {
    /// A line for each field
    Tree,
    /// An Avro schema
    Avro,
    /// SPL types
    Spl,
    /// Thrift IDL
    Thrift,
}

impl SchemaForm {
    /// Fails if the form has no way to say some type.
    pub fn print(self, schema: &Schema) -> Result<String, Error> {
        Ok(match self {
            Self::Tree => schema.to_string(),
            Self::Avro => avro::print(schema),
            Self::Spl => spl::print(schema).map_err(Error::usage)?,
            Self::Thrift => planish_schema::thrift::to_idl(schema).map_err(Error::usage)?,
        })
    }
}

impl FromStr for SchemaForm {
    type Err = String;

    fn from_str(name: &str) -> Result<Self, String> {
        ValueEnum::from_str(name, true).map_err(|_| format!("no form of schema is called `{name}`"))
    }
}
