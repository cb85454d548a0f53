//! Arrow's PyCapsule interface, by which libraries hand each other columns without a copy.
//!
//! A capsule's name says which struct of Arrow's C interface it points to. Whoever takes the struct
//! leaves a released one in its place, which the capsule then drops without harm.
#![expect(unsafe_code)]

use std::ffi::CStr;

use arrow_array::ffi::{FFI_ArrowArray, FFI_ArrowSchema, from_ffi};
use arrow_array::ffi_stream::FFI_ArrowArrayStream;
use arrow_array::{ArrayRef, RecordBatchReader, make_array};
use arrow_schema::ArrowError;
use pyo3::prelude::*;
use pyo3::types::PyCapsule;

use crate::errors::usage;

const ARRAY: &CStr = c"arrow_array";
const SCHEMA: &CStr = c"arrow_schema";
const STREAM: &CStr = c"arrow_array_stream";

pub fn export(py: Python, rows: Box<dyn RecordBatchReader + Send>) -> PyResult<Bound<PyCapsule>> {
    PyCapsule::new_with_value(py, FFI_ArrowArrayStream::new(rows), STREAM)
}

fn pointer<T>(capsule: &Bound<PyAny>, name: &CStr) -> PyResult<*mut T> {
    Ok(capsule.cast::<PyCapsule>()?.pointer_checked(Some(name))?.as_ptr().cast())
}

fn take_schema(capsule: &Bound<PyAny>) -> PyResult<FFI_ArrowSchema> {
    let schema = pointer(capsule, SCHEMA)?;
    // SAFETY: the name vouches for the type, and the capsule keeps the struct alive.
    Ok(unsafe { FFI_ArrowSchema::from_raw(schema) })
}

/// The schema of what has `__arrow_c_schema__`.
pub fn schema(owner: &Bound<PyAny>) -> PyResult<arrow_schema::Schema> {
    (&take_schema(&owner.call_method0("__arrow_c_schema__")?)?).try_into().map_err(usage)
}

/// The chunks of what has `__arrow_c_array__` or `__arrow_c_stream__`.
pub fn column(owner: &Bound<PyAny>) -> PyResult<Vec<ArrayRef>> {
    if !owner.hasattr("__arrow_c_array__")? {
        let capsule = owner.call_method0("__arrow_c_stream__")?;
        let stream = pointer(&capsule, STREAM)?;
        // SAFETY: as in `take_schema`.
        let stream = unsafe { FFI_ArrowArrayStream::from_raw(stream) };
        return owner.py().detach(|| chunks(stream)).map_err(usage);
    }
    let (schema, array): (Bound<PyAny>, Bound<PyAny>) =
        owner.call_method0("__arrow_c_array__")?.extract()?;
    let (schema, array) = (take_schema(&schema)?, pointer(&array, ARRAY)?);
    // SAFETY: as in `take_schema`, and the interface has the two capsules describe one array.
    let data = unsafe { from_ffi(FFI_ArrowArray::from_raw(array), &schema) };
    Ok(vec![make_array(data.map_err(usage)?)])
}

/// The library's own reader takes only streams of tables.
fn chunks(mut stream: FFI_ArrowArrayStream) -> Result<Vec<ArrayRef>, ArrowError> {
    let failed = || ArrowError::CDataInterface("the column's stream has failed".to_owned());
    let (get_schema, get_next) =
        stream.release.and(stream.get_schema.zip(stream.get_next)).ok_or_else(failed)?;
    let (mut schema, mut chunks) = (FFI_ArrowSchema::empty(), Vec::new());
    // SAFETY: the stream is not released, and these are its own callbacks.
    let mut status = unsafe { get_schema(&mut stream, &mut schema) };
    while status == 0 {
        let mut array = FFI_ArrowArray::empty();
        // SAFETY: as above.
        status = unsafe { get_next(&mut stream, &mut array) };
        match status {
            0 if array.is_released() => return Ok(chunks),
            // SAFETY: every array of a stream has its schema.
            0 => chunks.push(make_array(unsafe { from_ffi(array, &schema) }?)),
            _ => {}
        }
    }
    Err(failed())
}
