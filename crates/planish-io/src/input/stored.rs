//! What the formats that store their own type share.

use std::io;
use std::panic::{AssertUnwindSafe, catch_unwind};

use arrow_array::RecordBatch;
use arrow_schema::{DataType, Field, Fields, SchemaRef};
use planish_decode::{Cause, Fault, Span};
use planish_schema::{is_always_null, list_of, map_of};

use super::Input;
use crate::columns::usual_field;
use crate::{Error, text_schema};

/// Some rows of a file that stores its own type.
pub struct StoredRows<'a> {
    /// The file.
    pub input: &'a Input,
    /// How many of its records come before them.
    pub first: u64,
    /// The rows.
    pub batch: RecordBatch,
    /// The record after them, if it is bad, with its bytes.
    pub bad: Option<(Fault, Vec<u8>)>,
}

impl<'a> StoredRows<'a> {
    pub(super) fn new(input: &'a Input, first: u64, batch: RecordBatch) -> Self {
        Self { input, first, batch, bad: None }
    }

    /// The same rows, before a bad record.
    pub(super) fn before(self, (cause, bytes): (Cause, Vec<u8>)) -> Self {
        let span = Span { start: 0, end: 0, ordinal: self.batch.num_rows() as u64 };
        Self { bad: Some((Fault { span, at: 0, cause }, bytes)), ..self }
    }
}

/// The columns that the files have between them, by name.
pub fn merged_fields(
    inputs: &[Input],
    mut schema_of: impl FnMut(&Input) -> Result<SchemaRef, Error>,
) -> Result<Fields, Error> {
    let mut all: Option<Fields> = None;
    for input in inputs {
        let schema = text_schema(&*schema_of(input)?);
        let fields: Fields = schema.fields().iter().map(|field| usual_field(field)).collect();
        let merged = all.map_or(Ok(fields.clone()), |all| merge_fields(&all, &fields));
        all = Some(merged.map_err(|cause| input.error(io::Error::other(cause)))?);
    }
    Ok(all.unwrap_or_default())
}

fn merge_fields(ours: &Fields, theirs: &Fields) -> Result<Fields, String> {
    if ours == theirs {
        return Ok(ours.clone());
    }
    let new = theirs.iter().filter(|field| ours.find(field.name()).is_none());
    let merged = ours.iter().chain(new).map(|field| {
        match (ours.find(field.name()), theirs.find(field.name())) {
            (Some((_, ours)), Some((_, theirs))) => merge(ours, theirs),
            _ => Ok((**field).clone().with_nullable(true)),
        }
    });
    merged.collect()
}

fn merge(ours: &Field, theirs: &Field) -> Result<Field, String> {
    use DataType::*;
    let data_type = match (ours.data_type(), theirs.data_type()) {
        _ if is_always_null(ours) => return Ok(theirs.clone().with_nullable(true)),
        (same, other) if same == other || is_always_null(theirs) => same.clone(),
        (Int32 | Int64, Int32 | Int64) => Int64,
        (Int32 | Float32 | Float64, Int32 | Float32 | Float64) => Float64,
        (Struct(a), Struct(b)) => Struct(merge_fields(a, b)?),
        (List(a), List(b)) => list_of("", merge(a, b)?).data_type().clone(),
        (Map(a, _), Map(b, _)) if let (Struct(a), Struct(b)) = (a.data_type(), b.data_type()) => {
            map_of("", merge(&a[1], &b[1])?).data_type().clone()
        }
        (a, b) => return Err(format!("`{}` is {b} here, and {a} in an earlier file", ours.name())),
    };
    Ok(Field::new(ours.name(), data_type, ours.is_nullable() || theirs.is_nullable()))
}

/// The libraries panic on some damaged files.
pub fn guarded<T, E: ToString>(
    input: &Input,
    format: &str,
    read: impl FnOnce() -> Result<T, E>,
) -> Result<T, Error> {
    let cause = match catch_unwind(AssertUnwindSafe(read)) {
        Ok(Ok(value)) => return Ok(value),
        Ok(Err(error)) => error.to_string(),
        Err(_) => "its parts do not agree".to_owned(),
    };
    Err(input.error(io::Error::other(format!("it cannot be read as {format}: {cause}"))))
}
