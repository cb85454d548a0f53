//! Columns of WKB as geometries, each with the SRID of its file.

use arrow_array::{ArrayRef, StructArray};
use arrow_schema::{ArrowError, DataType, Field, FieldRef, Fields};
use parquet::file::metadata::ParquetMetaData;
use planish_geo::Geometry;
use planish_schema::Reference;
use serde_json::Value;

use super::{KEY, crs, rewritten};

/// The columns of geometry that a file describes. One with collections stays plain bytes.
pub(crate) fn columns_in(file: &ParquetMetaData) -> Vec<(String, Reference)> {
    let mut pairs = file.file_metadata().key_value_metadata().into_iter().flatten();
    let text = pairs.find(|pair| pair.key == KEY).and_then(|pair| pair.value.as_deref());
    let metadata: Value = serde_json::from_str(text.unwrap_or_default()).unwrap_or_default();
    let columns = metadata["columns"].as_object().into_iter().flatten();
    let readable = columns.filter(|(_, column)| {
        column["encoding"] == "WKB" && !column["geometry_types"].to_string().contains("Collection")
    });
    readable.map(|(name, column)| (name.clone(), crs::read(column.get("crs")))).collect()
}

/// `fields`, with a mark on each that some of the files' `columns` describe.
pub(crate) fn marked(fields: &Fields, columns: &[(String, Reference)]) -> Fields {
    let mark = |field: &FieldRef| -> Field {
        let mut own = columns.iter().filter(|at| at.0 == *field.name()).map(|at| &at.1);
        match own.next().filter(|_| *field.data_type() == DataType::Binary) {
            Some(first) if own.all(|other| other == first) => first,
            Some(_) => &Reference::Unknown,
            None => return (**field).clone(),
        }
        .field(field.name(), field.is_nullable())
    };
    fields.iter().map(mark).collect()
}

/// The arrays of `rows`, which come from a file with these `columns`, with the marked ones decoded.
pub(crate) fn decoded(
    rows: &StructArray,
    columns: &[(String, Reference)],
) -> Result<Vec<ArrayRef>, ArrowError> {
    let decode = |(field, array): (&FieldRef, &ArrayRef)| {
        if Reference::of(field).is_none() {
            return Ok(array.clone());
        }
        let srid = columns.iter().find(|at| at.0 == *field.name()).map_or(0, |at| at.1.id());
        rewritten(array, |wkb, out| {
            let geometry = Geometry::from_wkb(wkb).ok_or("a collection, a curve or damaged WKB")?;
            geometry.with_srid(srid).write_bytes(out);
            Ok(())
        })
    };
    rows.fields().iter().zip(rows.columns()).map(decode).collect()
}
