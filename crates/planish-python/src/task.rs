//! A task: how it is described, and the ways to run it.

use std::path::PathBuf;

use arrow_array::RecordBatch;
use planish::{Error, Format, Rules};
use planish_io::Cells;
use pyo3::prelude::*;
use pyo3::types::PyDict;

use crate::errors::exception;
use crate::input::Input;
use crate::schema::Schema;
use crate::stream::{Slot, Stream};
use crate::summary::{Summary, warn};
use crate::{options, wait};

type Pairs<T> = Vec<(String, T)>;

/// It never changes: each `with_` method gives another.
#[pyclass(frozen, module = "planish._engine")]
pub struct Task {
    pub task: planish::Task,
    /// Of the last run that ended well.
    summary: Slot<planish::Summary>,
}

impl From<planish::Task> for Task {
    fn from(task: planish::Task) -> Self {
        Self { task, summary: Slot::default() }
    }
}

#[pymethods]
impl Task {
    #[staticmethod]
    fn flatten(fields: Pairs<String>, explode: Vec<String>) -> Self {
        let task = explode.into_iter().fold(planish::flatten(), planish::Task::explode);
        fields.into_iter().fold(task, |task, (name, path)| task.field(name, path)).into()
    }

    #[staticmethod]
    fn convert() -> Self {
        planish::convert().into()
    }

    #[staticmethod]
    fn validate(strict_types: bool, extra_fields: bool) -> Self {
        let rules = if strict_types { Rules::STRICT } else { Rules::LAX };
        planish::validate().rules(Rules { extra_fields, ..rules }).into()
    }

    #[staticmethod]
    fn sql(text: String) -> Self {
        planish::sql(text).into()
    }

    #[staticmethod]
    fn sql_file(py: Python, file: PathBuf) -> PyResult<Self> {
        Ok(py.detach(|| planish::sql_file(file)).map_err(exception)?.into())
    }

    #[staticmethod]
    fn definition(file: PathBuf) -> Self {
        planish::run(file).into()
    }

    fn with_inputs(&self, inputs: Vec<Input>) -> Self {
        inputs.into_iter().fold(self.task.clone(), |task, input| task.origin(input.0)).into()
    }

    fn with_tables(&self, tables: Pairs<Vec<Input>>, are_described: bool) -> Self {
        let mut task = self.task.clone();
        for (name, inputs) in tables {
            task = inputs.into_iter().fold(task, |task, input| task.table_origin(&name, input.0));
        }
        if are_described { task.describe_tables() } else { task }.into()
    }

    /// An inferred schema that is given back is a declared one: a record that does not fit is bad.
    fn with_schema(&self, schema: &Schema) -> Self {
        let declared = planish::Schema { is_inferred: false, ..(*schema.0).clone() };
        self.task.clone().schema(declared).into()
    }

    fn with_avro_schema(&self, text: String, type_name: Option<&str>) -> PyResult<Self> {
        Ok(self.task.clone().avro_schema(text, type_name).map_err(exception)?.into())
    }

    fn with_schema_file(&self, file: PathBuf, type_name: Option<&str>) -> Self {
        self.task.clone().schema_file(file, type_name).into()
    }

    fn with_parameters(&self, parameters: Pairs<String>) -> Self {
        let set = |task: planish::Task, (name, value)| task.parameter(name, value);
        parameters.into_iter().fold(self.task.clone(), set).into()
    }

    fn with_options(&self, options: &Bound<PyDict>) -> PyResult<Self> {
        Ok(options::reading(self.task.clone(), options)?.into())
    }

    /// Whether it may change tables even when its rows are only looked at.
    #[getter]
    fn is_script(&self) -> bool {
        self.task.is_hive()
    }

    #[getter]
    fn summary(&self) -> Option<Summary> {
        self.summary.lock().clone().map(Summary)
    }

    fn stream(&self, py: Python) -> PyResult<Stream> {
        let (batches, progress) =
            wait::run(py, &self.task, |task| Ok((task.batches()?, task.progress())))?;
        Ok(Stream::of_running(batches, progress, self.summary.clone()))
    }

    fn collect(&self, py: Python) -> PyResult<Stream> {
        let table = wait::run(py, &self.task, |task| task.collect())?;
        self.note(py, table.summary)?;
        Ok(Stream::of_finished(table.schema, table.batches))
    }

    fn write(
        &self,
        py: Python,
        output: Option<PathBuf>,
        to: Option<Bound<PyAny>>,
        options: &Bound<PyDict>,
    ) -> PyResult<Summary> {
        let to: Option<Format> = to.as_ref().map(options::parsed).transpose()?;
        let output = output.or(to.map(|_| "-".into()));
        let summary = wait::run(py, &options::writing(self.task.clone(), options)?, move |task| {
            let Some(output) = output else { return task.run() };
            task.output(&output, to).and_then(|(target, format)| task.write_to(target, format))
        })?;
        self.note(py, summary.clone()).map(|()| Summary(summary))
    }

    fn infer(&self, py: Python) -> PyResult<Schema> {
        let inferred = wait::run(py, &self.task, |task| task.infer())?;
        warn(py, &inferred.notices).map(|()| Schema(inferred.schema))
    }

    fn explain(&self, py: Python) -> PyResult<String> {
        wait::run(py, &self.task, |task| task.explain(None))
    }

    /// The name and the type of each column, and the text of the first rows.
    fn preview(&self, py: Python, count: usize) -> PyResult<(Pairs<String>, Vec<Vec<String>>)> {
        wait::run(py, &self.task, move |task| {
            let (mut batches, mut rows) = (task.batches()?, Vec::new());
            while rows.len() < count
                && let Some(batch) = batches.next().transpose()?
            {
                rows.extend(as_text(&batch.slice(0, batch.num_rows().min(count - rows.len())))?);
            }
            let schema = planish::Schema::from_arrow(batches.schema().fields());
            let fields = schema[schema.root].fields.iter();
            Ok((
                fields
                    .map(|field| {
                        (planish_schema::printable(&field.name).into(), field.slot.ty.to_string())
                    })
                    .collect(),
                rows,
            ))
        })
    }
}

impl Task {
    fn note(&self, py: Python, summary: planish::Summary) -> PyResult<()> {
        let notices = self.summary.lock().insert(summary).notices.clone();
        warn(py, &notices)
    }
}

fn as_text(batch: &RecordBatch) -> Result<Vec<Vec<String>>, Error> {
    let columns = Cells::of(batch).map_err(Error::usage)?;
    let row = |row| columns.iter().map(|cells| cells.shown(row)).collect();
    Ok((0..batch.num_rows()).map(row).collect())
}
