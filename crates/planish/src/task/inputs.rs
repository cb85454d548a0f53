//! From the inputs that a user names to a source.

use std::path::{Path, PathBuf};

use planish_engine::InputFormat;
use planish_io::Input;
use planish_io::stream::Messages;

use crate::Error;

/// Something for a task to read.
#[derive(Clone, Debug)]
pub enum Origin {
    /// What [`Task::input`](super::Task::input) takes.
    Pattern(PathBuf),
    /// An input that need not be looked for.
    Held(Input),
    /// Messages, each of which is read apart from the others.
    Messages(Messages),
}

/// The extension of `path` in lower case, with `skip` others after it.
pub(crate) fn extension(path: &Path, skip: usize) -> Option<String> {
    let name = path.file_name()?.to_string_lossy().to_ascii_lowercase();
    name.split_once('.')?.1.rsplit('.').nth(skip).map(str::to_owned)
}

/// The format that the names of `inputs` stand for. `usual` is that of a name that says nothing.
pub(super) fn format_of(inputs: &[Input], usual: InputFormat) -> Result<InputFormat, Error> {
    let mut first: Option<(InputFormat, &str)> = None;
    for input in inputs {
        let name = input.name();
        let is_compressed = matches!(extension(name.as_ref(), 0).as_deref(), Some("gz" | "zst"));
        let format = match extension(name.as_ref(), is_compressed.into()).as_deref() {
            _ if input.is_part_of_table() => InputFormat::Parquet,
            _ if let Some(inbox) = input.inbox() => {
                inbox.reading.registry.as_ref().map_or(usual, |_| InputFormat::Avro)
            }
            Some("csv" | "tsv") => InputFormat::Csv,
            Some("parquet" | "pq") => InputFormat::Parquet,
            Some("avro") => InputFormat::Avro,
            Some("geojson" | "geojsonl" | "geojsons") => InputFormat::GeoJson,
            Some("esrijson") => InputFormat::Esri,
            Some("arrow") => {
                return Err(Error::usage(format!("{name}: .arrow input is not supported")));
            }
            Some("json" | "ndjson" | "jsonl") => InputFormat::Json,
            _ => usual,
        };
        let (own, other) = *first.get_or_insert((format, name));
        if own != format {
            return Err(Error::usage(format!(
                "{other} is {own} and {name} is {format}, but one table has one format; see --format"
            )));
        }
    }
    Ok(first.map_or(usual, |first| first.0))
}
