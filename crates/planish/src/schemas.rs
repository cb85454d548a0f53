//! Schemas that users declare, and the forms in which they are printed.

use std::path::{Path, PathBuf};
use std::str::FromStr;

use arrow_schema::Fields;
use clap::ValueEnum;
use planish_io::columns::usual_field;
use planish_io::{Input, Target, locate, read_text, thrift};
use planish_schema::hive;

use crate::task::{extension, is_hive_script};
use crate::{Error, Schema, avro, spl};

/// Whether the extension of `path` is one that [`read_schema`] knows.
pub fn is_schema_file(path: &Path) -> bool {
    matches!(extension(path, 0).as_deref(), Some("avsc" | "spl" | "thrift" | "jar"))
        || is_hive_script(path)
}

/// Reads an Avro schema, Hive DDL (`.hql`), SPL (`.spl`), Thrift IDL (`.thrift`) or a `.jar` of Thrift
/// classes. `type_name` picks a record type other than the outermost.
pub fn read_schema(path: &Path, type_name: Option<&str>) -> Result<Schema, Error> {
    let refuse =
        |cause: &dyn std::fmt::Display| Error::usage(format!("{}: {cause}", path.display()));
    match extension(path, 0).as_deref() {
        Some("thrift") => thrift::from_idl(path, type_name).map(Schema::from),
        Some("jar") => thrift::from_jar(Some(path), type_name).map(Schema::from),
        Some("spl") => spl::parse(&read_text(path)?, type_name).map_err(|error| refuse(&error)),
        _ if is_hive_script(path) => {
            hive_table(path, type_name).map(|table| table.schema(&table.columns))
        }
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
    /// Hive's CREATE TABLE, for Parquet files
    Hive,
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
            Self::Hive => hive_ddl(schema, None)?.text,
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

/// The table called `name` of the Hive script at `path`, or its only one.
pub(crate) fn hive_table(path: &Path, name: Option<&str>) -> Result<hive::Table, Error> {
    let table = hive::Table::find(&read_text(path)?, name);
    table.map_err(|error| Error::usage(format!("{}: {error}", path.display())))
}

/// The statement that registers Parquet files of `schema`. If `input` is such a file, or a folder of
/// them, the table has that folder and its partitions.
pub(crate) fn hive_ddl(schema: &Schema, input: Option<&Path>) -> Result<hive::Ddl, Error> {
    let stem = input.and_then(Path::file_name).map(|name| name.to_string_lossy());
    let own = schema[schema.root].name.as_deref().and_then(|name| name.rsplit('.').next());
    let name = own.or(stem.as_deref().and_then(|stem| stem.split('.').next())).unwrap_or_default();
    let (folder, below) = input.map(parquet_folder).transpose()?.flatten().unzip();
    let levels = below.iter().flat_map(|below| below.parent().into_iter().flatten());
    let partitions: Vec<_> =
        levels.filter_map(|level| Some(level.to_str()?.split_once('=')?.0)).collect();
    hive::to_ddl(schema.clone().into(), name, folder.as_deref(), &partitions).map_err(Error::usage)
}

/// The whole path or URL of the folder that holds `input`'s Parquet files, and the first one's path
/// from there. The folder of a Delta table also has files that are no longer part of it.
fn parquet_folder(input: &Path) -> Result<Option<(String, PathBuf)>, Error> {
    let is_parquet = |file: &Input| {
        matches!(extension(file.name().as_ref(), 0).as_deref(), Some("parquet" | "pq"))
    };
    let Ok(target @ (Target::File(_) | Target::Remote(_))) = Target::parse(input) else {
        return Ok(None);
    };
    let (files, name) = (locate(input)?, target.name());
    let Some(Ok(below)) = files
        .first()
        .filter(|file| is_parquet(file))
        .map(|file| Path::new(file.name()).strip_prefix(&name))
    else {
        return Ok(None);
    };
    if below != "" && !target.join("_delta_log").files()?.is_empty() {
        return Err(Error::usage(format!(
            "{name} is a Delta table, which Hive cannot read as plain Parquet"
        )));
    }
    let whole = match &target {
        Target::File(path) => std::path::absolute(path).map_err(Error::usage)?,
        _ => name.replacen("s3://", "s3a://", 1).into(),
    };
    let folder = whole.ancestors().nth(usize::from(below == "")).unwrap_or(&whole);
    Ok(Some((folder.display().to_string(), below.to_owned())))
}
