//! Streams with no schema, whose fields come and change.

use serde_json::{Value, json};

use super::broker::Broker;
use super::rows;
use crate::support::Folder;

/// The table that `command` makes of `records`. It must be the same whether they come in one run
/// or each in its own.
#[track_caller]
fn table(command: &str, records: &[&str]) -> Value {
    let (broker, folder) = (Broker::new(1), Folder::new());
    let run = |table| {
        folder
            .run(&format!("{command} {} -o {table} --to delta --until-end", broker.url("t")))
            .text()
            .len()
    };
    for (id, record) in records.iter().enumerate() {
        broker.send([record.replacen('{', &format!("{{\"id\": {id}, "), 1)]);
        run("apart");
    }
    run("together");
    let mut together = rows(&folder, "together");
    assert_eq!(rows(&folder, "apart"), together);
    together
        .as_array_mut()
        .unwrap()
        .iter_mut()
        .for_each(|row| _ = row.as_object_mut().unwrap().remove("id"));
    together
}

#[test]
fn a_value_goes_to_the_first_column_that_holds_it_exactly() {
    let records = [
        r#"{"p": null, "f": 0.5, "t": "a"}"#,
        r#"{"p": 1, "f": 2, "t": 5}"#,
        r#"{"p": 1.5, "f": 9007199254740993, "t": ["a"]}"#,
        r#"{"p": 2.0, "f": true, "t": "5"}"#,
    ];
    let wanted = json!([
        {"f": 0.5, "t": "a"},
        {"p": 1, "f": 2.0, "t__int64": 5},
        {"p__float64": 1.5, "f__int64": 9007199254740993_i64, "t__list": ["a"]},
        {"p": 2, "f__boolean": true, "t": "5"},
    ]);
    assert_eq!(table("flatten", &records), wanted);
}

#[test]
fn one_odd_value_does_not_change_where_the_others_go() {
    let records = [
        r#"{"c": {"city": "Oslo"}}"#,
        r#"{"c": "none"}"#,
        r#"{"c": {"city": "Brno", "at": {"zip": 7}}}"#,
    ];
    let flat = json!([{"c.city": "Oslo"}, {"c": "none"}, {"c.city": "Brno", "c.at.zip": 7}]);
    assert_eq!(table("flatten", &records), flat);
    let nested = json!([{"c": {"city": "Oslo"}}, {"c__text": "none"}, {"c": {"city": "Brno", "at": {"zip": 7}}}]);
    assert_eq!(table("convert", &records), nested);
}

#[test]
fn records_in_lists_grow_and_drift_too() {
    let records = [
        r#"{"l": [{"a": 1, "n": null}], "e": [1]}"#,
        r#"{"l": [{"a": "x", "n": 2}], "e": [1, 0.5]}"#,
        r#"{"l": [], "e": ["a", 1]}"#,
    ];
    let wanted = json!([
        {"l": [{"a": 1}], "e": [1]},
        {"l": [{"a__text": "x", "n": 2}], "e__list": [1.0, 0.5]},
        {"l": [], "e__list_2": ["a", "1"]},
    ]);
    assert_eq!(table("flatten", &records), wanted);
}

#[test]
fn no_two_fields_share_a_column() {
    let records = [
        r#"{"a b": 1, "x": 1, "a_b": 0}"#,
        r#"{"a_b": 2, "X": 2, "x__text": "own"}"#,
        r#"{"a b": 3, "x": "drift", "": 4}"#,
    ];
    let wanted = json!([{"a_b_2": 1, "x": 1, "a_b": 0}, {"a_b": 2, "X_2": 2, "x__text": "own"}, {"a_b_2": 3, "x__text_2": "drift", "_": 4}]);
    assert_eq!(table("flatten", &records), wanted);
}

#[test]
fn what_nests_too_deep_for_the_log_is_text() {
    let deep = format!("{}1{}", r#"{"a":"#.repeat(60), "}".repeat(60));
    assert_eq!(
        table("convert", &[&format!(r#"{{"d": {deep}}}"#), r#"{"d": 1}"#]),
        json!([{"d": deep}, {"d__int64": 1}])
    );
}

#[test]
fn a_field_that_comes_after_many_segments_loses_no_row_and_doubles_none() {
    let (broker, folder) = (Broker::new(8), Folder::new());
    for partition in 0..8 {
        let record = |id: i64| match id % 15_000 {
            14_000 => json!({"id": id, "p": 0.5, format!("late{id}"): 1, "pad": "x".repeat(200)}),
            _ => json!({"id": id, "p": 1, "pad": "x".repeat(200)}),
        };
        let first = i64::from(partition) * 15_000;
        broker.send_to("t", partition, (first..first + 15_000).map(|id| record(id).to_string()));
    }
    folder
        .run(&format!("flatten {} -o table --to delta --until-end", broker.url("t")))
        .says("120000 rows out");
    let query = "SELECT count(DISTINCT id) AS ids, sum(p) AS p, sum(p__float64) AS f, sum(late119000) AS l FROM FLOWFILE";
    assert_eq!(
        folder.sql("table", query).rows(),
        json!([{"ids": 120_000, "p": 119_992, "f": 4.0, "l": 1}])
    );
}
