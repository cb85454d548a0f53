//! Keyword arguments, named as the command line's options are. `None` leaves an option as it is.

use std::path::PathBuf;
use std::str::FromStr;
use std::time::Duration;

use planish::{Existing, Secret, Streaming, Task};
use planish_io::stream::Settings;
use pyo3::exceptions::PyTypeError;
use pyo3::prelude::*;
use pyo3::types::{PyBool, PyDict};

use crate::errors::usage;

type Value<'a, 'py> = &'a Bound<'py, PyAny>;

/// The options of reading.
pub fn reading(task: Task, options: &Bound<PyDict>) -> PyResult<Task> {
    let mut streaming = Streaming::default();
    let task = fold(task, options, |task, name, value| {
        Ok(Some(match name {
            "dialect" => task.dialect(parsed(value)?),
            "format" => task.format(parsed(value)?),
            "max_record_size" => task.max_record_size(size(value)?),
            "memory_limit" => task.memory_limit(size(value)?),
            "records" => task.records(value.extract::<String>()?),
            "rejects" => task.rejects(value.extract::<PathBuf>()?),
            "threads" => task.threads(value.extract()?),
            _ => return Ok(of_stream(&mut streaming, name, value)?.then_some(task)),
        }))
    });
    Ok(task?.streaming(streaming))
}

/// Returns whether `name` is an option of streams.
fn of_stream(streaming: &mut Streaming, name: &str, value: Value) -> PyResult<bool> {
    match name {
        "commit_interval" => streaming.commit_interval = Some(interval(value)?),
        "kafka" => streaming.kafka = settings(value.cast()?)?,
        "kafka_config" => streaming.kafka_config = value.extract()?,
        "metadata" => streaming.metadata = value.extract()?,
        "metrics" => streaming.metrics = Some(value.str()?.extract()?),
        "schema_registry" => streaming.schema_registry = Some(Secret(value.extract()?)),
        "share" => streaming.share = parsed(value)?,
        "skip_lost" => streaming.skip_lost = value.extract()?,
        // `from` is a word of Python's.
        "start" => streaming.from = Some(parsed(value)?),
        "until_end" => streaming.until_end = value.extract()?,
        _ => return Ok(false),
    }
    Ok(true)
}

/// The options of writing.
pub fn writing(task: Task, options: &Bound<PyDict>) -> PyResult<Task> {
    let mut is_chosen = false;
    fold(task, options, |task, name, value| {
        Ok(Some(match name {
            "append" | "overwrite" if !value.extract()? => task,
            "append" | "overwrite" if std::mem::replace(&mut is_chosen, true) => {
                return Err(usage("a table is either appended to or overwritten"));
            }
            "append" => task.existing(Existing::Append),
            "overwrite" => task.existing(Existing::Overwrite),
            "exact_csv" => task.exact_csv(value.extract()?),
            "partition_by" if let Ok(column) = value.extract::<String>() => {
                task.partition_by(column)
            }
            "partition_by" => {
                value.extract::<Vec<String>>()?.into_iter().fold(task, Task::partition_by)
            }
            _ => return Ok(None),
        }))
    })
}

/// `apply` returns `None` for a name that it does not know.
fn fold(
    task: Task,
    options: &Bound<PyDict>,
    mut apply: impl FnMut(Task, &str, Value) -> PyResult<Option<Task>>,
) -> PyResult<Task> {
    let py = options.py();
    options.iter().filter(|(_, value)| !value.is_none()).try_fold(task, |task, (name, value)| {
        let named = |error: PyErr| {
            PyErr::from_type(error.get_type(py), format!("`{name}`: {}", error.value(py)))
        };
        let applied = apply(task, name.extract()?, &value).map_err(named)?;
        applied.ok_or_else(|| PyTypeError::new_err(format!("unexpected keyword argument `{name}`")))
    })
}

pub fn parsed<T: FromStr<Err: ToString>>(value: Value) -> PyResult<T> {
    value.extract::<&str>()?.parse().map_err(usage)
}

/// A number of bytes, or text such as `512MiB`.
pub fn size(value: Value) -> PyResult<usize> {
    planish::cli::size(value.str()?.to_str()?).map_err(usage)
}

/// A number of seconds, or text such as `2m`.
fn interval(value: Value) -> PyResult<Duration> {
    planish::cli::duration(value.str()?.to_str()?).map_err(usage)
}

fn settings(settings: &Bound<PyDict>) -> PyResult<Settings> {
    let setting = |(key, value): (Bound<PyAny>, Bound<PyAny>)| {
        let text: String = value.str()?.extract()?;
        Ok((
            key.extract()?,
            if value.is_instance_of::<PyBool>() { text.to_lowercase() } else { text },
        ))
    };
    settings.iter().map(setting).collect::<PyResult<_>>().map(Settings)
}
