//! The values of the columns that partition a table, as its log spells them.

use std::collections::HashMap;
use std::fmt::Write;
use std::sync::Arc;

use arrow_array::{ArrayRef, StringArray};
use arrow_cast::display::{ArrayFormatter, FormatOptions};
use arrow_row::{RowConverter, SortField};
use arrow_schema::{ArrowError, DataType};
use planish_io::columns::fit;

/// A value of each such column.
pub(super) type Key = Vec<Option<String>>;

/// With a zone, so that no reader takes a time for one of its own.
const SPELLING: FormatOptions = FormatOptions::new()
    .with_display_error(false)
    .with_timestamp_tz_format(Some("%Y-%m-%dT%H:%M:%S%.6fZ"))
    .with_timestamp_format(Some("%Y-%m-%d %H:%M:%S%.6f"));

/// The log holds the whole value, and a file system takes 255 bytes to a name.
const MAX_NAME: usize = 100;

/// Floats and bytes are spelt differently by different readers.
pub(super) fn can_be_key(data_type: &DataType) -> bool {
    !data_type.is_nested() && !data_type.is_floating() && *data_type != DataType::Binary
}

/// Each key that `columns` have, with its rows.
pub(super) fn split(columns: &[ArrayRef]) -> Result<Vec<(Key, Vec<u32>)>, ArrowError> {
    let fields = columns.iter().map(|column| SortField::new(column.data_type().clone()));
    let rows = RowConverter::new(fields.collect())?.convert_columns(columns)?;
    let (mut groups, mut known) =
        (Vec::new(), HashMap::<_, _, foldhash::fast::RandomState>::default());
    for (index, row) in rows.iter().enumerate() {
        let group = *known.entry(row).or_insert(groups.len());
        if group == groups.len() {
            let key = columns.iter().map(|column| spell(column, index));
            groups.push((key.collect::<Result<_, _>>()?, Vec::new()));
        }
        groups[group].1.push(index as u32);
    }
    Ok(groups)
}

pub(super) fn spell(column: &ArrayRef, row: usize) -> Result<Option<String>, ArrowError> {
    let spell = || ArrayFormatter::try_new(column, &SPELLING)?.value(row).try_to_string();
    column.is_valid(row).then(spell).transpose()
}

/// A value in the log, as one row.
pub(super) fn parse(value: Option<&str>, data_type: &DataType) -> Result<ArrayRef, ArrowError> {
    let text = StringArray::from(vec![value.filter(|text| !text.is_empty())]);
    fit(&(Arc::new(text) as ArrayRef), data_type)
}

/// `name=value/` for each column, in characters that mean nothing to a path or a URL.
pub(super) fn folder(names: &[String], key: &Key) -> String {
    let escaped = |text: &str| {
        let mut name = String::new();
        for byte in text.bytes() {
            match byte {
                _ if name.len() >= MAX_NAME => break,
                b'0'..=b'9' | b'A'..=b'Z' | b'a'..=b'z' | b'-' | b'_' | b'.' => {
                    name.push(byte.into())
                }
                _ => _ = write!(name, "%{byte:02X}"),
            }
        }
        name
    };
    let part = |(name, value): (&String, &Option<String>)| {
        format!(
            "{}={}/",
            escaped(name),
            escaped(value.as_deref().unwrap_or("__HIVE_DEFAULT_PARTITION__"))
        )
    };
    names.iter().zip(key).map(part).collect()
}
