//! A spec's `dataSource` as a Delta table, with a partition for each time chunk.

use planish_engine::Output;
use planish_io::{Error, Format, Target};
use planish_stream::Existing;

use super::part::Part;
use crate::Setup;

/// The column that holds the start of each row's time chunk, if the rows go to a table. It is
/// named for the granularity, so that chunks of one size never replace those of another.
pub(super) fn chunk_column(schema: &Part, setup: &Setup) -> Result<Option<String>, Error> {
    let part = schema.object("granularitySpec")?.at("segmentGranularity");
    let name = match part.value.as_object() {
        Some(own) if own.len() > 1 => {
            let settings =
                ["period", "duration", "timeZone", "origin"].map(|key| part.at(key).scalar());
            settings
                .into_iter()
                .filter_map(Result::transpose)
                .collect::<Result<Vec<_>, _>>()?
                .join("_")
        }
        Some(_) => part.at("type").needed_text()?.to_owned(),
        None => part.text()?.unwrap_or("day").to_owned(),
    };
    let name = name.to_lowercase().replace(|own: char| !own.is_ascii_alphanumeric(), "_");
    Ok((is_written(setup) && !["all", "none"].contains(&&*name)).then(|| format!("__{name}")))
}

fn is_written(setup: &Setup) -> bool {
    !setup.replaces_sinks || setup.output.format == Format::Delta
}

/// Where the rows go.
pub(super) fn output(
    schema: &Part,
    io: &Part,
    is_stream: bool,
    setup: &Setup,
) -> Result<Output, Error> {
    if !is_written(setup) {
        return Ok(setup.output.clone());
    }
    let folder = match (&setup.output.target, schema.at("dataSource")) {
        (Target::Stdout, name) => match name.needed_text()? {
            own if own.is_empty() || own.starts_with('.') || own.contains(['/', '\\']) => {
                return Err(name.error("it must be a name with no slash, and no dot at its start"));
            }
            own => Target::File(own.into()),
        },
        (named, _) => Target::parse(named.name().as_ref())?,
    };
    if io.at("dropExisting").flag(false)? && setup.existing.is_none() {
        return Err(io
            .at("dropExisting")
            .error("it is not supported; --overwrite replaces the whole table"));
    }
    let existing = match setup.existing {
        Some(existing) => existing,
        // Files under a supervisor's spec are no time chunks of their own, and have no positions.
        None if is_stream => Existing::Refuse,
        None if io.at("appendToExisting").flag(false)? => Existing::Append,
        None => Existing::ReplacePartitions,
    };
    let keys = chunk_column(schema, setup)?.into_iter().chain(setup.partition_by.clone()).collect();
    Ok(Output {
        target: planish_stream::table(folder, keys, existing)?,
        format: Format::Delta,
        ..setup.output.clone()
    })
}
