//! Parquet as input.

use std::sync::Arc;

use parquet::arrow::ArrowWriter;
use planish::arrow_array::types::Int32Type;
use planish::arrow_array::{
    ArrayRef, DictionaryArray, Int8Array, LargeStringArray, RecordBatch, UInt64Array,
};
use serde_json::json;

use crate::support::{Folder, input, record};

const NESTED: &str =
    r#"{"a": {"b": 1, "c": "x"}, "l": [{"p": 1, "q": 2}]} {"a": null, "l": []} {"a": {"b": 0}}"#;

fn nested() -> Folder {
    let folder = input(NESTED);
    folder.run("convert in.json -o in.parquet").text();
    folder
}

#[test]
fn it_gives_the_rows_of_the_json_that_it_was_made_of() {
    let folder = nested();
    for query in [
        "SELECT * FROM FLOWFILE",
        "SELECT a.c, l.q FROM FLOWFILE",
        "SELECT a IS NULL, CARDINALITY(l) FROM FLOWFILE",
        "SELECT count(*) FROM FLOWFILE",
    ] {
        assert_eq!(
            folder.sql("in.parquet", query).rows(),
            folder.sql("in.json", query).rows(),
            "{query}"
        );
    }
    let bytes = std::fs::read(folder.path("in.parquet")).unwrap();
    assert_eq!(
        folder.pipe("flatten --format parquet", bytes).rows(),
        folder.run("flatten in.json").rows()
    );
}

#[test]
fn other_writers_types_keep_their_values() {
    let columns: [(&str, ArrayRef); 4] = [
        ("small", Arc::new(Int8Array::from(vec![-1]))),
        ("huge", Arc::new(UInt64Array::from(vec![u64::MAX]))),
        ("text", Arc::new(LargeStringArray::from(vec!["a"]))),
        ("kind", Arc::new(DictionaryArray::<Int32Type>::from_iter(["k"]))),
    ];
    let batch = RecordBatch::try_from_iter(columns).unwrap();
    let mut writer = ArrowWriter::try_new(Vec::new(), batch.schema(), None).unwrap();
    writer.write(&batch).unwrap();
    let folder = Folder::new().with("in.parquet", writer.into_inner().unwrap());
    assert_eq!(
        folder.run("convert in.parquet").rows(),
        json!([{"small": -1, "huge": u64::MAX, "text": "a", "kind": "k"}])
    );
}

#[test]
fn files_are_joined_by_the_names_of_their_columns() {
    let folder = Folder::new();
    for (name, text) in
        [("1", r#"{"a": 1}"#), ("2", r#"{"b": true, "a": 2}"#), ("3", r#"{"a": "x"}"#)]
    {
        folder.pipe(&format!("convert -o {name}.parquet"), text).text();
    }
    assert_eq!(
        folder.run("convert 1.parquet 2.parquet").rows(),
        json!([{"a": 1, "b": null}, {"a": 2, "b": true}])
    );
    folder.run("convert 1.parquet 3.parquet").fails(1, "3.parquet: `a` is Utf8 here, and Int64");
}

#[test]
fn a_row_that_fails_is_rejected_by_its_number() {
    let folder = nested().with("s.avsc", record(r#"{"name": "a", "type": "string"}"#));
    assert_eq!(
        folder.sql("in.parquet --rejects bad", "SELECT 6 / a.b AS n FROM FLOWFILE").column("n"),
        json!([6, null])
    );
    let bad = &folder.lines("bad")[0];
    assert_eq!((&bad["record"], &bad["raw"]), (&json!(3), &json!(r#"{"a":{"b":0}}"#)));
    folder.run("convert in.parquet --schema s.avsc").fails(1, "in.parquet: record 2, field `a`");
}

#[test]
fn a_damaged_file_is_an_error_or_rows_but_no_crash() {
    let folder = nested();
    let whole = std::fs::read(folder.path("in.parquet")).unwrap();
    for at in 0..whole.len() {
        let mut bytes = whole.clone();
        bytes[at] ^= 0x15;
        let outcome =
            planish::convert().bytes("in.parquet", bytes).write(folder.path("out.ndjson"));
        assert!(matches!(outcome, Ok(_) | Err(planish::Error::Read { .. })), "{at}: {outcome:?}");
    }
}
