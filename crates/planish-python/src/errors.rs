//! The library's errors as Python's exceptions.

use planish::{Error, Reject};
use pyo3::prelude::*;

mod class {
    pyo3::import_exception!(planish._errors, BadRecordError);
    pyo3::import_exception!(planish._errors, Error);
    pyo3::import_exception!(planish._errors, StorageError);
    pyo3::import_exception!(planish._errors, UsageError);
}

pub fn exception(error: Error) -> PyErr {
    let message = error.to_string();
    match error {
        Error::Usage(_) => class::UsageError::new_err(message),
        Error::Read { .. } | Error::Write { .. } => class::StorageError::new_err(message),
        Error::BadRecord(bad) => Python::attach(|py| {
            let exception = class::BadRecordError::new_err(message);
            describe(exception.value(py), bad.reject).err().unwrap_or(exception)
        }),
        _ => class::Error::new_err(message),
    }
}

pub fn usage(cause: impl ToString) -> PyErr {
    exception(Error::usage(cause))
}

fn describe(exception: &Bound<PyAny>, reject: Reject) -> PyResult<()> {
    let Reject { input, record, position, offset, cause, bytes, .. } = reject;
    exception.setattr("input", input)?;
    exception.setattr("record", record)?;
    exception.setattr("line", position.map(|at| at.line))?;
    exception.setattr("column", position.map(|at| at.column))?;
    exception.setattr("offset", offset)?;
    exception.setattr("field", Some(cause.field).filter(|field| !field.is_empty()))?;
    exception.setattr("expected", cause.expected)?;
    exception.setattr("found", cause.found)?;
    exception.setattr("raw", bytes)
}
