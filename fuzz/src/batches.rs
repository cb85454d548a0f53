//! The types that targets decode under, and the checks on what comes out.

use std::fmt::Debug;
use std::sync::{Arc, LazyLock};

use arrow_array::RecordBatch;
use planish_io::{Format, JsonStyle, encode_rows};
use planish_schema::{Layout, Schema, Selection, avro, spl};

/// Every type of Avro's and of SPL's. The names are short, so that the search finds them.
pub static DECLARED: LazyLock<[Layout; 2]> = LazyLock::new(|| {
    let avro = avro::parse(include_str!("../samples/every.avsc"), None);
    let spl = spl::parse(include_str!("../samples/every.spl"), Some("Every"));
    [avro, spl].map(|schema| whole(schema.unwrap()).unwrap())
});

/// The layout of all of `schema`, unless that is past a limit.
pub fn whole(schema: impl Into<Arc<Schema>>) -> Option<Layout> {
    Layout::new(schema.into(), &Selection::All).ok()
}

/// Each row as JSON, once the arrays have passed Arrow's full validation.
pub fn rows(batch: &RecordBatch) -> Vec<String> {
    batch.columns().iter().for_each(|column| column.to_data().validate_full().unwrap());
    let (bytes, ends) = encode_rows(batch, Format::Ndjson, JsonStyle::default()).unwrap();
    let text = String::from_utf8(bytes).unwrap();
    let starts = [0].into_iter().chain(ends.clone());
    starts.zip(ends).map(|(start, end)| text[start..end].to_owned()).collect()
}

/// Shows only the first difference.
#[track_caller]
pub fn assert_same<T: PartialEq + Debug>(ours: &[T], theirs: &[T]) {
    (0..=ours.len()).for_each(|index| assert_eq!(ours.get(index), theirs.get(index)));
}

/// One of `choices`, by the bytes. No byte is set aside for it, so that an input is a plain file.
pub fn pick<T: Copy>(bytes: &[u8], choices: &[T]) -> T {
    choices[bytes.iter().map(|&byte| usize::from(byte)).sum::<usize>() % choices.len()]
}
