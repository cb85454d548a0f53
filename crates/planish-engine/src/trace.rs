//! From a batch's rows back to the input, whatever kind of input it is.

use std::fmt::Display;

use arrow_array::StructArray;
use arrow_schema::Field;
use planish_decode::{Cause, Fault, Span};
use planish_io::{BadRecord, Cells, Error, Origins, Reject, StoredRows};

/// Where the records of a batch came from.
#[derive(Clone, Copy)]
pub(crate) enum Trace<'a> {
    Text(&'a Origins<'a>),
    /// A file that stores its own type.
    Stored(&'a StoredRows<'a>),
    /// A query made them of many records.
    Merged,
}

/// The error of a row that was made of many records.
pub fn failure_after_merge(cause: impl Display) -> Error {
    Error::Query(format!(
        "{cause} (after rows were merged, so no one record can be rejected for it)"
    ))
}

impl Trace<'_> {
    /// The records that were bad when they were read, in order.
    pub fn faults(&self) -> &[Fault] {
        match self {
            Self::Text(origins) => origins.faults(),
            Self::Stored(StoredRows { bad: Some((fault, _)), .. }) => std::slice::from_ref(fault),
            _ => &[],
        }
    }

    /// The place of the good record `record` among all, good or bad.
    pub fn ordinal(&self, record: usize) -> u64 {
        self.blame(record, Cause::whole("", "")).span.ordinal
    }

    /// The fault of the good record `record`, which a step has found wanting.
    pub fn blame(&self, record: usize, cause: Cause) -> Fault {
        match self {
            Self::Text(origins) => origins.blame(record, cause),
            _ => Fault { span: Span { start: 0, end: 0, ordinal: record as u64 }, at: 0, cause },
        }
    }

    /// `None` if no one record is to blame.
    pub fn reject(&self, fault: &Fault) -> Option<Reject> {
        let Self::Stored(StoredRows { input, first, batch, bad }) = self else {
            return if let Self::Text(origins) = self { Some(origins.reject(fault)) } else { None };
        };
        let (row, mut bytes) = (fault.span.ordinal, Vec::new());
        if let Some((_, own)) = bad.as_ref().filter(|(own, _)| own.span == fault.span) {
            bytes.clone_from(own);
        } else {
            let record = StructArray::from(batch.slice(row as usize, 1));
            let field = Field::new_struct("", record.fields().clone(), false);
            Cells::exact(&field, &record).ok()?.json(0, &mut bytes);
        }
        let (input, cause) = (input.name().to_owned(), fault.cause.clone());
        Some(Reject {
            input,
            record: first + row + 1,
            position: None,
            offset: None,
            message: None,
            cause,
            bytes,
        })
    }

    /// The error of a job that stops at `fault`.
    pub fn error(&self, fault: &Fault, can_be_rejected: bool) -> Error {
        if let Self::Text(origins) = self {
            return origins.error(fault, can_be_rejected);
        }
        match (self.reject(fault), &fault.cause) {
            (Some(reject), _) => {
                let mut record = BadRecord::new(reject, &[], 0);
                record.can_be_rejected = can_be_rejected;
                Error::BadRecord(record.into())
            }
            (None, cause) if cause.field.is_empty() => failure_after_merge(cause),
            (None, cause) => failure_after_merge(format!("field `{}`: {cause}", cause.field)),
        }
    }
}
