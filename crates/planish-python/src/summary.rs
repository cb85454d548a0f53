//! What a job did.

use std::ffi::CString;

use pyo3::prelude::*;

/// What a job did. Every record is good, rejected or filtered.
#[pyclass(frozen, module = "planish")]
pub struct Summary(pub planish::Summary);

#[pymethods]
impl Summary {
    /// How many records were read.
    #[getter]
    fn records(&self) -> u64 {
        self.0.records
    }

    /// How many of them were bad.
    #[getter]
    fn rejected(&self) -> u64 {
        self.0.rejected
    }

    /// How many a filter dropped, if the job counts them.
    #[getter]
    fn filtered(&self) -> Option<u64> {
        self.0.filtered
    }

    /// How many rows the good ones gave.
    #[getter]
    fn rows(&self) -> u64 {
        self.0.rows
    }

    /// What the command line would print as notes.
    #[getter]
    fn notices(&self) -> Vec<String> {
        self.0.notices.clone()
    }

    fn __repr__(&self) -> String {
        self.0.to_string()
    }
}

/// Shows each notice as a warning, at the line that called the package.
pub fn warn(py: Python, notices: &[String]) -> PyResult<()> {
    notices.iter().try_for_each(|notice| {
        let category = py.import("planish._errors")?.getattr("Notice")?;
        let message = CString::new(&*planish_schema::printable(notice))?;
        PyErr::warn(py, &category, &message, 2)
    })
}
