//! Where rows go, and in what form.

mod avro;
mod cells;
mod csv;
mod delimited;
mod dynamic;
mod features;
mod folder;
mod ipc;
mod journal;
mod json;
mod parquet;
mod pending;
mod raw;
mod service;
mod table;
mod target;

use std::fmt;
use std::io::{self, Write};
use std::path::Path;
use std::str::FromStr;

use arrow_array::RecordBatch;
use arrow_schema::SchemaRef;
use parking_lot::Mutex;
use planish_geo::Dialect;

pub use cells::Cells;
pub use delimited::open_delimited;
pub(crate) use dynamic::parts;
pub use dynamic::{dynamic_as_text, text_schema};
pub use json::JsonStyle;
pub use parquet::{Pages, ParquetEncoder, ParquetWriter};
pub use pending::{PendingFile, Scratch, Unclaimed, discard_pending_files};
pub use service::{Commit, Purpose, RowCheck, Service, Transaction};
pub use target::Target;

use crate::{Delivery, Error};

/// Takes batches on any thread, and writes them in the order in which their deliveries are run.
pub trait Sink: Send + Sync {
    /// Does all the work on `batch` that can be done out of order.
    fn prepare(&self, batch: &RecordBatch) -> Result<Delivery<'_>, Error>;

    /// Writes what follows the last row. Returns what the user should be told.
    fn finish(self: Box<Self>) -> Result<Vec<String>, Error>;
}

/// A form of output.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum Format {
    /// One JSON object a line.
    Ndjson,
    /// One JSON array of objects.
    Json,
    /// Comma-separated values, with a header.
    Csv,
    /// Parquet, with Snappy and statistics.
    Parquet,
    /// The Arrow IPC file format.
    Arrow,
    /// An Avro container file, with Snappy.
    Avro,
    /// One document of Esri JSON, with a feature for each row.
    Esri,
    /// One feature collection of GeoJSON.
    GeoJson,
    /// A feature on each line, as the Esri JSON SerDe writes them.
    UnenclosedEsri,
    /// The same, as the GeoJSON SerDe does.
    UnenclosedGeoJson,
    /// A Delta Lake table, which is a [`Service`].
    Delta,
    /// Aligned columns for people to read.
    Table,
    /// Bad records as they stood in the input, or the lines of one text column.
    Raw,
}

/// Settings of the formats.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct Options {
    /// Leaves text in CSV as it is, even where a spreadsheet would run it as a formula.
    pub exact_csv: bool,
    /// Writes CSV without the line of names.
    pub lacks_header: bool,
    /// How JSON is laid out.
    pub json: JsonStyle,
    /// Makes no file if there is no row.
    pub skip_empty: bool,
    /// Makes the file's folder if it is missing.
    pub create_folder: bool,
    /// Adds whole lines to the file, as a stream does with its rejects. An object cannot be added
    /// to, so there the target is a folder, which gets a new one each time.
    pub appends: bool,
}

impl Format {
    /// Each format with its name and its files' extensions.
    const ALL: [(Self, &str, &[&str]); 12] = [
        (Self::Ndjson, "ndjson", &["ndjson", "jsonl"]),
        (Self::Json, "json", &["json"]),
        (Self::Csv, "csv", &["csv"]),
        (Self::Parquet, "parquet", &["parquet", "pq"]),
        (Self::Arrow, "arrow", &["arrow", "feather", "ipc"]),
        (Self::Avro, "avro", &["avro"]),
        (Self::Esri, "esri", &["esrijson"]),
        (Self::GeoJson, "geojson", &["geojson"]),
        (Self::UnenclosedEsri, "esri-unenclosed", &[]),
        (Self::UnenclosedGeoJson, "geojson-unenclosed", &[]),
        (Self::Delta, "delta", &["delta"]),
        (Self::Table, "table", &["txt"]),
    ];

    /// The names of the formats.
    pub fn names() -> impl Iterator<Item = &'static str> {
        Self::ALL.iter().map(|row| row.1)
    }

    /// The format that the extension of `path` stands for, in any case.
    pub fn of_path(path: &Path) -> Result<Self, Error> {
        let extension = path.extension().unwrap_or_default().to_string_lossy().to_ascii_lowercase();
        Self::ALL.iter().find(|row| row.2.contains(&&*extension)).map(|row| row.0).ok_or_else(
            || {
                let names = Self::names().collect::<Vec<_>>().join(", ");
                Error::usage(format!(
                    "{}: the extension names no format; choose one with --to: {names}",
                    path.display()
                ))
            },
        )
    }

    /// What standard output gets unless a format is chosen: a table on a terminal, or else NDJSON.
    pub fn printed() -> Self {
        if Target::Stdout.is_terminal() { Self::Table } else { Self::Ndjson }
    }

    /// Whether each row names its own columns, so that rows of several tables can be mixed.
    pub fn takes_any_columns(self) -> bool {
        matches!(self, Self::Ndjson | Self::Json)
    }

    /// Whether it states the reference system of a column of geometry.
    pub fn keeps_reference(self) -> bool {
        matches!(self, Self::Parquet | Self::Arrow | Self::Esri | Self::GeoJson | Self::Delta)
    }

    /// Whether it is no text, and so not fit for a terminal.
    pub fn is_binary(self) -> bool {
        matches!(self, Self::Parquet | Self::Arrow | Self::Avro)
    }

    /// Starts writing a table of `schema` to `target`. A file takes its name only when the
    /// [`PendingFile`] is committed.
    pub fn open(
        self,
        target: &Target,
        schema: &SchemaRef,
        options: Options,
    ) -> Result<(Box<dyn Sink>, Option<PendingFile>), Error> {
        let name = target.name();
        let (out, pending) = match target {
            Target::File(path) if options.appends && target.is_staged() => {
                let journal = journal::Journal::open(path);
                (
                    Box::new(journal.map_err(|source| Error::Write { name: name.clone(), source })?)
                        as Out,
                    None,
                )
            }
            Target::Remote(_) if options.appends => {
                target.join(&journal::part_name()).open(true)?
            }
            _ => target.open(options.create_folder)?,
        };
        let sink = match self {
            Self::Ndjson => Staged::start(name, json::start(out, false, options.json)),
            Self::Json => Staged::start(name, json::start(out, true, options.json)),
            Self::Csv => Staged::start(name, csv::start(out, schema, options)),
            Self::Parquet => Staged::start(name, parquet::start(out, schema)),
            Self::Arrow => Staged::start(name, ipc::start(out, schema)),
            Self::Avro => Staged::start(name, avro::start(out, schema)),
            Self::Esri | Self::UnenclosedEsri => Staged::start(
                name,
                Ok(features::start(out, schema, Dialect::Esri, self == Self::Esri)),
            ),
            Self::GeoJson | Self::UnenclosedGeoJson => Staged::start(
                name,
                Ok(features::start(out, schema, Dialect::GeoJson, self == Self::GeoJson)),
            ),
            Self::Table => Staged::start(name, table::start(out, schema, target.terminal_width())),
            Self::Delta => Err(Error::usage("a Delta table is a folder; name one with -o")),
            Self::Raw => Staged::start(name, Ok((raw::RawEncoder, out))),
        }?;
        Ok((sink, pending))
    }
}

impl fmt::Display for Format {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(Self::ALL.iter().find(|row| row.0 == *self).map_or("raw", |row| row.1))
    }
}

impl FromStr for Format {
    type Err = String;

    fn from_str(name: &str) -> Result<Self, String> {
        let row = Self::ALL.iter().find(|row| row.1.eq_ignore_ascii_case(name));
        row.map(|row| row.0).ok_or_else(|| format!("no output format is called `{name}`"))
    }
}

/// Each row of `batch` as a message: the bytes of all, and where each ends. `format` is
/// [`Format::Raw`], or else JSON.
pub fn encode_rows(
    batch: &RecordBatch,
    format: Format,
    style: JsonStyle,
) -> io::Result<(Vec<u8>, Vec<usize>)> {
    let (mut bytes, mut ends) = (Vec::new(), Vec::with_capacity(batch.num_rows()));
    let end_row = |bytes: &mut Vec<u8>| ends.push(bytes.len());
    match format {
        Format::Raw => raw::write_rows(batch, &mut bytes, end_row)?,
        _ => json::write_rows(batch, b"", style, &mut bytes, end_row)?,
    }
    Ok((bytes, ends))
}

type Out = Box<dyn Write + Send>;

/// The half of a format that works on many batches at once.
trait Encoder: Send + Sync + 'static {
    type Part: Send;

    /// Returns the part, and about how much memory it holds.
    fn encode(&self, batch: &RecordBatch) -> io::Result<(Self::Part, usize)>;
}

/// The half of a format that takes the parts in order.
trait Writer<Part>: Send + 'static {
    fn write(&mut self, part: Part) -> io::Result<()>;

    /// Returns a notice for the user, if there is one.
    fn finish(self) -> io::Result<Option<String>>;
}

/// A sink made of the two halves.
struct Staged<E, W> {
    name: String,
    encoder: E,
    writer: Mutex<W>,
}

impl<E: Encoder, W: Writer<E::Part>> Staged<E, W> {
    fn start(name: String, halves: io::Result<(E, W)>) -> Result<Box<dyn Sink>, Error> {
        match halves {
            Ok((encoder, writer)) => {
                Ok(Box::new(Self { name, encoder, writer: Mutex::new(writer) }))
            }
            Err(source) => Err(Error::Write { name, source }),
        }
    }
}

impl<E: Encoder, W: Writer<E::Part>> Sink for Staged<E, W> {
    fn prepare(&self, batch: &RecordBatch) -> Result<Delivery<'_>, Error> {
        let failed = |source| Error::Write { name: self.name.clone(), source };
        let (part, bytes) = self.encoder.encode(batch).map_err(failed)?;
        Ok(Delivery::new(bytes, move || self.writer.lock().write(part).map_err(failed)))
    }

    fn finish(self: Box<Self>) -> Result<Vec<String>, Error> {
        let Self { name, writer, .. } = *self;
        let notice =
            writer.into_inner().finish().map_err(|source| Error::Write { name, source })?;
        Ok(notice.into_iter().collect())
    }
}

fn unsupported(data_type: &arrow_schema::DataType) -> io::Error {
    io::Error::new(
        io::ErrorKind::Unsupported,
        format!("a column of type {data_type} cannot be written"),
    )
}

/// Keeps the kind of an I/O error that a library has wrapped, so that a closed pipe stays one.
fn unwrap_io(error: impl std::error::Error + Send + Sync + 'static) -> io::Error {
    match error.source().and_then(|source| source.downcast_ref::<io::Error>()) {
        Some(inner) => io::Error::new(inner.kind(), inner.to_string()),
        None => io::Error::other(error),
    }
}
