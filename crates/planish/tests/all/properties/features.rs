//! Features are the same in every layout and wherever a chunk ends, and their ordinates are the
//! doubles that were written.

use planish::{InputFormat, Task};
use proptest::collection::vec;
use proptest::prelude::*;
use proptest::sample::select;
use serde_json::{Value, json};

use super::framing::run;
use super::seeded;
use crate::support::parse_lines;

/// What comes before, between and after the features.
const LAYOUTS: &[[&str; 3]] = &[
    ["", "\n", "\n"],
    ["", "", ""],
    ["[", ",", "]"],
    [r#"{"fields":[{"name":"n","type":"esriFieldTypeInteger"}],"features":["#, ",\n", "]}"],
    [r#"{"a":[{"b":1},{"c":{"features":["#, ",", r#"],"hasZ":false}}],"d":[{},{}]}"#],
    [r#"{"features":["#, "]}\n{\"features\":[", "]}"],
];

fn feature() -> impl Strategy<Value = Value> {
    let ordinate =
        || prop_oneof![-180.0..180.0, prop::num::f64::NORMAL, (-99..99).prop_map(f64::from)];
    (0..9, select(&["", "}", r#"{"attributes":{}},"#]), vec([ordinate(), ordinate()], 2..5)).prop_map(
        |(n, note, path)| json!({"attributes": {"n": n, "note": note}, "geometry": {"paths": [path]}}),
    )
}

fn text(features: &[Value], [head, gap, tail]: [&str; 3]) -> Vec<u8> {
    [head, &Vec::from_iter(features.iter().map(Value::to_string)).join(gap), tail].concat().into()
}

fn task(text: Vec<u8>) -> Task {
    planish::sql("SELECT n, note, ST_AsJson(geometry) AS shape FROM FLOWFILE")
        .bytes("memory", text)
        .format(InputFormat::Esri)
}

#[test]
fn a_heading_counts_in_a_chunk_that_has_no_feature() {
    let text = r#"{"features": [{"attributes": {"n": 1}}], "remark": "that takes up some chunks",
        "fields": [{"name": "n", "type": "esriFieldTypeDouble"}], "more": "of the same, and more"}"#;
    let task = planish::convert().bytes("memory", text).format(InputFormat::Esri);
    for chunk_size in 1..200 {
        let [rows, _] = run(&task, false, chunk_size, 1).unwrap();
        assert!(rows.contains("1.0"), "{chunk_size}: {rows}");
    }
}

proptest! {
    #![proptest_config(seeded(150))]

    #[test]
    fn every_feature_is_read_exactly(
        features in vec(feature(), 1..8),
        layout in select(LAYOUTS),
        chunk_size in 1..600_usize,
        threads in 1..4_usize,
    ) {
        let [rows, _] = run(&task(text(&features, layout)), false, chunk_size, threads).unwrap();
        let rows = parse_lines(rows.as_bytes());
        prop_assert_eq!(rows.len(), features.len());
        for (row, feature) in rows.iter().zip(&features) {
            let shape: Value = serde_json::from_str(row["shape"].as_str().unwrap()).unwrap();
            let path = |shape: &Value| serde_json::from_value::<Vec<[f64; 2]>>(shape["paths"][0].clone()).unwrap();
            prop_assert_eq!(path(&shape), path(&feature["geometry"]));
            prop_assert_eq!(&json!({"n": row["n"], "note": row["note"]}), &feature["attributes"]);
        }
    }

    #[test]
    fn damaged_features_give_what_a_serial_read_does(
        features in vec(feature(), 1..8),
        layout in select(LAYOUTS),
        damage in vec((any::<prop::sample::Index>(), select(b"{}[],:\"1 \n\xff")), 1..4),
        chunk_size in 1..600_usize,
        threads in 1..4_usize,
    ) {
        let mut text = text(&features, layout);
        damage.iter().for_each(|(place, byte)| *place.get_mut(&mut text) = *byte);
        let task = planish::convert().bytes("memory", text).format(InputFormat::Esri);
        prop_assert_eq!(run(&task, true, chunk_size, threads), run(&task, true, 1 << 20, 1));
    }
}
