//! A task in shares, for Spark. Splits and outlines are JSON text there, so that it can ship them.

use std::path::PathBuf;

use planish::job::Target;
use planish::{Error, Outline};
use pyo3::prelude::*;
use serde::Serialize;
use serde::de::DeserializeOwned;

use crate::errors::exception;
use crate::task::Task;
use crate::{options, wait};

fn text(value: impl Serialize) -> Result<String, Error> {
    serde_json::to_string(&value).map_err(Error::usage)
}

fn value<T: DeserializeOwned>(text: &str) -> Result<T, Error> {
    serde_json::from_str(text).map_err(Error::usage)
}

#[pyfunction]
pub fn splits(py: Python, task: &Task, size: &Bound<PyAny>, wanted: u64) -> PyResult<Vec<String>> {
    let size = options::size(size)? as u64;
    wait::run(py, &task.task, move |task| task.splits(size, wanted)?.iter().map(text).collect())
}

#[pyfunction]
pub fn only(task: &Task, split: &str) -> PyResult<Task> {
    Ok(task.task.clone().only(value(split).map_err(exception)?).into())
}

#[pyfunction]
pub fn needs_outline(py: Python, task: &Task) -> PyResult<bool> {
    wait::run(py, &task.task, |task| task.needs_outline())
}

#[pyfunction]
pub fn outline(py: Python, task: &Task) -> PyResult<String> {
    wait::run(py, &task.task, move |task| text(task.outline()?))
}

#[pyfunction]
pub fn merged(py: Python, outlines: Vec<String>) -> PyResult<String> {
    let merge = || {
        let outlines: Result<Vec<_>, _> = outlines.iter().map(|outline| value(outline)).collect();
        text(Outline::merge(outlines?)?)
    };
    py.detach(merge).map_err(exception)
}

#[pyfunction]
pub fn outlined(task: &Task, outline: &str) -> PyResult<Task> {
    Ok(task.task.clone().outlined(value(outline).map_err(exception)?).into())
}

#[pyfunction]
pub fn sparing_rejects(task: &Task) -> Task {
    task.task.clone().sparing_rejects().into()
}

/// Whether a folder, local or remote, has a file that reading it would take.
#[pyfunction]
pub fn has_files(py: Python, folder: PathBuf) -> PyResult<bool> {
    py.detach(|| Ok(!Target::parse(&folder)?.files()?.is_empty())).map_err(exception)
}
