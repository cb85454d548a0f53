//! One input of a task.

use std::io::{self, Cursor, Read};
use std::path::PathBuf;

use arrow_array::ArrayRef;
use arrow_array::cast::AsArray;
use arrow_schema::DataType;
use bytes::Bytes;
use planish::{Origin, job};
use planish_io::columns::fit;
use planish_io::stream::Messages;
use pyo3::exceptions::PyTypeError;
use pyo3::prelude::*;
use pyo3::pybacked::PyBackedBytes;
use pyo3::types::PyIterator;

use crate::capsule;
use crate::errors::{exception, usage};

#[pyclass(frozen, from_py_object, module = "planish._engine")]
#[derive(Clone)]
pub struct Input(pub Origin);

#[pymethods]
impl Input {
    #[staticmethod]
    fn pattern(pattern: PathBuf) -> Self {
        Self(Origin::Pattern(pattern))
    }

    #[staticmethod]
    fn bytes(bytes: PyBackedBytes) -> Self {
        Self(Origin::Held(job::Input::from_bytes("<bytes>", Bytes::from_owner(bytes))))
    }

    #[staticmethod]
    fn copy(name: String, pieces: Bound<PyIterator>) -> PyResult<Self> {
        let mut pipe = Pipe { pieces, piece: Cursor::default(), raised: None };
        let copied = job::Input::from_reader(name, &mut pipe).map_err(exception);
        pipe.raised.map_or(copied, Err).map(|input| Self(Origin::Held(input)))
    }

    #[staticmethod]
    #[pyo3(signature = (column, place_column = None))]
    fn messages(column: &Bound<PyAny>, place_column: Option<String>) -> PyResult<Self> {
        let chunks = capsule::column(column)?;
        let mut messages = column.py().detach(|| {
            let chunks: Vec<_> = chunks.iter().map(as_binary).collect::<PyResult<_>>()?;
            Messages::new(chunks.iter().flat_map(|chunk| chunk.as_binary::<i64>()))
                .map_err(exception)
        })?;
        messages.place_column = place_column;
        Ok(Self(Origin::Messages(messages)))
    }
}

/// A table of one column stands for that column.
fn as_binary(chunk: &ArrayRef) -> PyResult<ArrayRef> {
    let values = if let DataType::Dictionary(_, values) = chunk.data_type() {
        values
    } else {
        chunk.data_type()
    };
    match values {
        DataType::Struct(columns) if columns.len() == 1 && chunk.null_count() == 0 => {
            as_binary(chunk.as_struct().column(0))
        }
        DataType::Struct(_) => {
            Err(PyTypeError::new_err("the messages must be one column of the table"))
        }
        values if values.is_string() || values.is_binary() || values.is_null() => {
            fit(chunk, &DataType::LargeBinary).map_err(usage)
        }
        other => Err(PyTypeError::new_err(format!(
            "a column of messages is text or binary, not {other}"
        ))),
    }
}

/// An iterator of `bytes` as a reader, which keeps the exception that ends it.
struct Pipe<'py> {
    pieces: Bound<'py, PyIterator>,
    piece: Cursor<Vec<u8>>,
    raised: Option<PyErr>,
}

impl Read for Pipe<'_> {
    fn read(&mut self, buffer: &mut [u8]) -> io::Result<usize> {
        while self.piece.position() == self.piece.get_ref().len() as u64 {
            let Some(next) = self.pieces.next() else { return Ok(0) };
            match next.and_then(|piece| piece.extract()) {
                Ok(piece) => self.piece = Cursor::new(piece),
                Err(error) => {
                    self.raised = Some(error);
                    return Err(io::ErrorKind::Other.into());
                }
            }
        }
        self.piece.read(buffer)
    }
}
