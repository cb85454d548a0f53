//! A record type.

use std::path::PathBuf;
use std::sync::Arc;

use planish::SchemaForm;
use pyo3::prelude::*;

use crate::errors::exception;
use crate::{capsule, options};

/// The type of some records. It prints as a tree, and can be given to a command as its `schema`.
#[pyclass(frozen, eq, module = "planish")]
#[derive(PartialEq)]
pub struct Schema(pub Arc<planish::Schema>);

#[pymethods]
impl Schema {
    /// Reads a schema file. `type` picks a record type other than the outermost.
    #[staticmethod]
    #[pyo3(signature = (file, r#type = None))]
    fn read(py: Python, file: PathBuf, r#type: Option<&str>) -> PyResult<Self> {
        Ok(Self(py.detach(|| planish::read_schema(&file, r#type)).map_err(exception)?.into()))
    }

    /// Takes the type of an Arrow schema's rows.
    #[staticmethod]
    fn from_arrow(schema: &Bound<PyAny>) -> PyResult<Self> {
        Ok(Self(planish::arrow_type(capsule::schema(schema)?.fields()).into()))
    }

    /// The schema in one of the forms of `planish schema --as`, such as "avro".
    fn to(&self, form: &Bound<PyAny>) -> PyResult<String> {
        options::parsed::<SchemaForm>(form)?.print(&self.0).map_err(exception)
    }

    fn __repr__(&self) -> String {
        self.0.to_string().trim_end().to_owned()
    }
}

/// Whether the extension of `file` is that of a schema.
#[pyfunction]
pub fn is_schema_file(file: PathBuf) -> bool {
    planish::is_schema_file(&file)
}
