//! GeoParquet 1.1: top-level columns of WKB, which the file's metadata describes.

mod crs;
mod read;
mod write;

use std::sync::Arc;

use arrow_array::builder::BinaryBuilder;
use arrow_array::cast::AsArray;
use arrow_array::{Array, ArrayRef};
use arrow_schema::ArrowError;

pub(crate) use read::{columns_in, decoded, marked};
pub(crate) use write::{Survey, to_wkb, wkb_field};

/// The key of that metadata.
const KEY: &str = "geo";

/// A binary column with what `write` makes of each value. Its error says what the value is.
fn rewritten(
    array: &dyn Array,
    mut write: impl FnMut(&[u8], &mut Vec<u8>) -> Result<(), String>,
) -> Result<ArrayRef, ArrowError> {
    let values = array.as_binary::<i32>();
    let size = values.value_offsets()[values.len()] - values.value_offsets()[0];
    let (mut all, mut one) =
        (BinaryBuilder::with_capacity(values.len(), size as usize), Vec::new());
    for value in values {
        one.clear();
        let written = value.map(|bytes| write(bytes, &mut one)).transpose();
        let refused =
            |found| ArrowError::ExternalError(format!("a geometry column has {found}").into());
        all.append_option(written.map_err(refused)?.map(|()| &one));
    }
    Ok(Arc::new(all.finish()))
}
