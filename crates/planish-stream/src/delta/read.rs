//! A table as the Parquet files of its latest version.

use std::path::Path;
use std::sync::Arc;

use arrow_schema::{ArrowError, Field, Fields, Schema};
use parquet::arrow::ArrowWriter;
use planish_io::columns::usual_field;
use planish_io::{Error, Input, TablePart, Target, text_schema};
use planish_schema::Reference;

use super::log::Log;
use super::{partition, schema};

/// A failure must not pass for "no": read as a folder, a table would give its removed rows too.
fn has_log(folder: &Target) -> Result<bool, Error> {
    match folder.join("_delta_log").files() {
        Ok(entries) => Ok(!entries.is_empty()),
        // It is one file, which HDFS does not list below, and S3 may let a user read but not list.
        Err(_) if folder.exists().is_ok_and(|is_a_file| is_a_file) => Ok(false),
        Err(Error::Read { source, .. } | Error::Write { source, .. }) => {
            Err(Error::Read { name: folder.name(), source })
        }
        Err(other) => Err(other),
    }
}

/// The files of the table in `folder`, oldest first; or `None` if there is no table.
pub fn table_files(folder: &Target) -> Result<Option<Vec<Input>>, Error> {
    let name = folder.name();
    let as_read = |error| match error {
        Error::Write { name, source } => Error::Read { name, source },
        other => other,
    };
    if matches!(folder, Target::Remote(_)) && !has_log(folder)? {
        return Ok(None);
    }
    let mut log = Log::new(folder)?;
    log.refresh().map_err(as_read)?;
    let Some(state) = &log.state else { return Ok(None) };
    let refuse = |cause: &str| Error::usage(format!("{name}: {cause}"));
    let own = schema::fields(&state.metadata).map_err(|cause| refuse(&cause))?;
    let geometry = |field: &Arc<Field>| Some((field.name().clone(), Reference::of(field)?));
    let geometries: Vec<_> = own.iter().filter_map(geometry).collect();
    let fields: Fields =
        text_schema(&Schema::new(own)).fields().iter().map(|own| usual_field(own)).collect();
    let is_key = |field: &&Arc<Field>| state.metadata.partition_columns().contains(field.name());

    let mut files = if fields.is_empty() { Vec::new() } else { log.files().map_err(as_read)? };
    files.sort_by_cached_key(|file| (file.modification_time(), file.path().into_owned()));
    let (mut places, mut parts) = (Vec::new(), Vec::new());
    for file in files {
        if file.deletion_vector_descriptor().is_some() {
            return Err(refuse(
                "deletion vectors are not supported; REORG TABLE with PURGE applies them",
            ));
        }
        let (values, path) = (file.partition_values_map(), file.path());
        let constant = |field: &Arc<Field>| {
            let text = values.get(field.name()).and_then(Option::as_deref);
            Ok((field.name().clone(), partition::parse(text, field.data_type())?))
        };
        let constants = fields.iter().filter(is_key).map(constant).collect::<Result<_, Error>>()?;
        let place = match path.strip_prefix("file://") {
            Some(local) => Target::File(local.into()),
            None if path.contains("://") => Target::parse(Path::new(&*path))?,
            None => folder.join(&path),
        };
        places.push((place, file.size() as u64));
        parts.push(TablePart { fields: fields.clone(), geometries: geometries.clone(), constants });
    }
    let mut inputs = Input::stored_at(&places)?;
    if inputs.is_empty() {
        // A file with no row still tells the columns.
        let empty = ArrowWriter::try_new(Vec::new(), Schema::empty().into(), None)
            .and_then(ArrowWriter::into_inner);
        inputs.push(Input::from_bytes(&name, empty.map_err(ArrowError::from)?));
        parts.push(TablePart { fields, geometries, constants: Vec::new() });
    }
    Ok(Some(inputs.into_iter().zip(parts).map(|(input, part)| input.in_table(part)).collect()))
}
