//! What a table's SerDe and file format mean for reading and writing it.

use std::sync::Arc;

use planish_decode::{CsvDialect, Rules};
use planish_engine::{Encoding, InputFormat, Source, Typing};
use planish_io::{Error, Format};
use planish_schema::hive::{Delimiters, Table};
use planish_schema::{Scalar, Type};

/// Properties that change what a file's bytes mean, each with the one value that is supported.
const FIXED: [(&str, &str); 5] = [
    ("skip.footer.line.count", "0"),
    ("serialization.encoding", "UTF-8"),
    ("serialization.last.column.takes.rest", "false"),
    ("dots.in.keys", "false"),
    ("timestamp.formats", ""),
];

/// The form of a table's files.
#[derive(Clone, Debug)]
pub(super) enum Storage {
    /// With the number of lines that each file starts with.
    Delimited(Delimiters, u64),
    Json,
    Esri,
    GeoJson,
    Parquet,
    Avro,
    /// One that planish cannot read, with its name. While only the script's own rows are in it, no
    /// one can tell that they are kept as Parquet.
    Foreign(String),
}

fn last_part(class: &str) -> &str {
    class.rsplit('.').next().unwrap_or(class)
}

impl Storage {
    pub fn of(table: &Table) -> Result<Self, String> {
        let format = &table.format;
        let is_other = |(name, only): &&(&str, &str)| {
            format.property(name).is_some_and(|own| !own.eq_ignore_ascii_case(only))
        };
        if let Some((name, _)) = FIXED.iter().find(is_other) {
            return Err(format!("the property `{name}` is not supported"));
        }
        let skipped = format
            .property("skip.header.line.count")
            .unwrap_or("0")
            .trim()
            .parse::<u16>()
            .map(u64::from);
        let skipped = skipped
            .map_err(|_| "skip.header.line.count must be a number up to 65535".to_owned())?;
        let (class, stored) = (
            format.serde.as_deref().unwrap_or_default(),
            format.stored_as.as_deref().unwrap_or("TEXTFILE"),
        );
        let is_text = matches!(last_part(stored), "TEXTFILE" | "TextInputFormat")
            || stored.ends_with("JsonInputFormat");
        Ok(match (last_part(class), last_part(stored)) {
            (_, "PARQUET" | "PARQUETFILE" | "MapredParquetInputFormat") => Self::Parquet,
            (_, "AVRO" | "AVROFILE" | "AvroContainerInputFormat") => Self::Avro,
            (_, "JSONFILE") => Self::Json,
            _ if !is_text => Self::Foreign(last_part(stored).to_owned()),
            ("EsriJsonSerDe", _) => Self::Esri,
            ("GeoJsonSerDe", _) => Self::GeoJson,
            // Others had a class of that name too, for plain JSON.
            ("JsonSerde", _)
                if class.contains("esri")
                    || !class.contains('.')
                    || stored.ends_with("JsonInputFormat") =>
            {
                Self::Esri
            }
            ("JsonSerde" | "JsonSerDe", _) => Self::Json,
            ("OpenCSVSerde", _) => Self::Delimited(Delimiters::quoted(format)?, skipped),
            ("" | "LazySimpleSerDe", _) => Self::Delimited(Delimiters::plain(format)?, skipped),
            _ => return Err(format!("the SerDe `{class}` is not supported")),
        })
    }

    pub fn has_features(&self) -> bool {
        matches!(self, Self::Esri | Self::GeoJson)
    }

    /// Gives `table` the columns that its SerDe shows, or says why that cannot have them.
    pub fn settle(&self, table: &mut Table) -> Result<(), String> {
        let mut has_geometry = false;
        for column in &mut table.columns {
            let (name, ty) = (&column.field.name, &mut column.field.slot.ty);
            match (self, &*ty) {
                (Self::Delimited(Delimiters { null: None, .. }, _), _) => {
                    (*ty, column.type_name) = (Type::Scalar(Scalar::Text), "string".to_owned());
                }
                (Self::Delimited(..), _) if column.type_name.contains("uniontype<") => {
                    return Err(format!(
                        "`{name}` has a uniontype, which is not supported in delimited text"
                    ));
                }
                (Self::Json, _) => {
                    column.field.aliases.extend(
                        table.format.property(&format!("mapping.{name}")).map(str::to_owned),
                    );
                }
                (Self::Esri | Self::GeoJson, Type::Scalar(Scalar::Bytes | Scalar::Geometry(_))) => {
                    if has_geometry {
                        return Err(format!(
                            "`{name}` is a second binary column, and only one can have the geometry"
                        ));
                    }
                    has_geometry = true;
                }
                (
                    Self::Esri | Self::GeoJson,
                    Type::List(_) | Type::Map(_) | Type::Record(_) | Type::Union(_),
                ) => {
                    return Err(format!(
                        "`{name}` is {}, and a feature's attributes are primitive",
                        column.type_name
                    ));
                }
                _ => {}
            }
        }
        Ok(())
    }

    /// Whether `DESCRIBE` has its columns from the SerDe, and so has no comments.
    pub fn hides_comments(&self) -> bool {
        matches!(self, Self::Json | Self::Delimited(Delimiters { null: None, .. }, _))
            || self.has_features()
    }

    /// Refuses files of a form that planish cannot read.
    pub fn check_known(&self) -> Result<(), Error> {
        match self {
            Self::Foreign(name) => {
                Err(Error::usage(format!("files that are stored as {name} are not supported")))
            }
            _ => Ok(()),
        }
    }

    /// A source of `table`'s rows, with no files yet.
    pub fn source(&self, table: &Table) -> Source {
        let (format, rules) = match self {
            Self::Delimited(..) => (InputFormat::Csv, Rules::DELIMITED),
            Self::Json => (InputFormat::Json, Rules::READER),
            Self::Esri => (InputFormat::Esri, Rules::ESRI),
            Self::GeoJson => (InputFormat::GeoJson, Rules::ESRI),
            Self::Parquet | Self::Foreign(_) => (InputFormat::Parquet, Rules::READER),
            Self::Avro => (InputFormat::Avro, Rules::READER),
        };
        let csv = match self {
            Self::Delimited(delimiters, skipped) => Some(CsvDialect::hive(
                table.schema(&table.columns).into(),
                delimiters.clone(),
                *skipped,
            )),
            _ => None,
        };
        let schema = Arc::new(table.schema(table.columns.iter().chain(&table.partitions)));
        Source { format, typing: Some(Typing { schema, rules }), csv, ..Source::new(Vec::new()) }
    }

    pub fn encoding(&self) -> Encoding {
        Encoding::Format(match self {
            Self::Delimited(delimiters, skipped) => {
                return Encoding::Delimited {
                    delimiters: delimiters.clone(),
                    header_lines: *skipped,
                };
            }
            Self::Json => Format::Ndjson,
            Self::Esri => Format::UnenclosedEsri,
            Self::GeoJson => Format::UnenclosedGeoJson,
            Self::Parquet | Self::Foreign(_) => Format::Parquet,
            Self::Avro => Format::Avro,
        })
    }
}
