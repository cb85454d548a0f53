//! `from_json` and `to_json`.

use serde_json::{Value, json};

use crate::support::{Folder, Ran, input};

/// A table whose column `doc` has `texts`.
fn table(texts: &[Option<&str>]) -> Folder {
    input(texts.iter().map(|text| json!({"doc": text}).to_string()).collect::<String>())
}

fn parse(texts: &[Option<&str>], ty: &str) -> Ran {
    table(texts).sql("in.json", &format!("SELECT from_json(doc, '{ty}') AS j FROM FLOWFILE"))
}

#[test]
fn a_type_brings_the_rules_of_its_language() {
    let texts = [Some(r#"{"a": "1", "b": [null, 2]}"#), Some("{}"), Some(" null "), None];
    for ty in ["tuple<int8 a, list<int32> b>", "int8 a, list<int32> b"] {
        let want = json!([{"a": 1, "b": [2]}, {"a": 0, "b": []}, null, null]);
        assert_eq!(parse(&texts, ty).column("j"), want);
    }
    for ty in ["struct<a:tinyint, b:array<int>>", "a TINYINT, b ARRAY<INT>"] {
        let want = json!([{"a": 1, "b": [null, 2]}, {"a": null, "b": null}, null, null]);
        assert_eq!(parse(&texts, ty).column("j"), want);
    }
}

#[test]
fn a_text_may_hold_any_kind_of_value() {
    for (ty, text, want) in [
        ("array<struct<a:int>>", r#"[{"a": 1}, {}]"#, json!([{"a": 1}, {"a": null}])),
        ("map<rstring, int8>", r#"{"a": 1, "a": 2}"#, json!({"a": 2})),
        ("int32", "12", json!(12)),
        ("decimal64", "1.50", json!(1.5)),
        ("string", r#""é""#, json!("é")),
    ] {
        let ran = parse(&[Some(text), Some(text), Some("null")], ty);
        assert_eq!(ran.column("j"), json!([want, want, null]), "{ty}");
    }
}

#[test]
fn a_text_that_does_not_fit_makes_its_record_bad() {
    let texts = [
        r#"{"a": 1}"#,
        r#"{"a": 300}"#,
        r#"{"a":"#,
        "2}",
        "",
        "[]",
        r#"{"a": 3} {}"#,
        r#"{"a": 4}"#,
    ];
    let (folder, query) =
        (table(&texts.map(Some)), "SELECT from_json(doc, 'int8 a').a AS a FROM FLOWFILE");
    folder
        .sql("in.json", query)
        .says("record 2")
        .fails(1, "expected int8 at `a` in the text of from_json");
    assert_eq!(
        folder.sql("in.json --rejects bad", query).says("6 rejected").column("a"),
        json!([1, 4])
    );
}

#[test]
fn parsed_values_are_like_any_others() {
    let folder = table(&[Some(r#"{"k": "x", "v": [1, 2]}"#), Some(r#"{"k": "x", "v": [4]}"#)]);
    folder.run("convert in.json -o in.parquet").text();
    let parsed = "WITH p AS (SELECT from_json(doc, 'k string, v array<int>') AS j FROM FLOWFILE)";
    let query =
        format!("{parsed} SELECT j.k, sum(n) AS total FROM p, UNNEST(j.v) AS u(n) GROUP BY j.k");
    assert_eq!(folder.sql("in.parquet", &query).rows(), json!([{"k": "x", "total": 7}]));
    let plan = folder
        .sql("in.parquet", &format!("EXPLAIN {parsed} SELECT j.k, j.v FROM p WHERE j.k > 'a'"));
    assert_eq!(plan.text().matches("from_json(").count(), 1, "{}", plan.text());
}

#[test]
fn to_json_keeps_each_value_of_its_own_kind() {
    let folder = input(r#"{"v": 1.5, "o": {"v": "1.5", "l": [1, "a\n"]}} {"v": "1.5"}"#);
    let ran = folder.sql(
        "in.json",
        "SELECT to_json(v) AS v, to_json(o) AS o, to_json(NULL) AS n FROM FLOWFILE",
    );
    assert_eq!(ran.column("v"), json!(["1.5", "\"1.5\""]));
    assert_eq!(ran.column("o"), json!([r#"{"v":"1.5","l":[1,"a\n"]}"#, null]));
    assert_eq!(ran.column("n"), json!([null, null]));
}

#[test]
fn constants_need_no_table() {
    let ran = Folder::new().sql(
        "",
        r#"SELECT to_json(from_json('{"d": 2.50}', 'decimal32 d, list<decimal32> l')) AS j"#,
    );
    assert_eq!(ran.column("j"), Value::from(vec![r#"{"d":2.5,"l":[]}"#]));
}

#[test]
fn hive_has_both_and_a_geometry_is_its_wkt() {
    let query = r#"SELECT from_json('{"a": 1}', "a int").a AS a, to_json(st_point(1, 2)) AS g"#;
    let rows = Folder::new().sql("--dialect hive", query).rows();
    assert_eq!(rows, json!([{"a": 1, "g": r#""POINT (1 2)""#}]));
}

#[test]
fn a_wrong_call_is_refused_before_data_is_read() {
    let folder = input(r#"{"doc": "{}", "n": 1}"#);
    for (call, message) in [
        ("from_json(doc, 'tuple<in32 a>')", "there is no type `in32`"),
        ("from_json(doc, doc)", "takes a text, and a type in quotes"),
        ("from_json(doc)", "takes a text, and a type in quotes"),
        ("from_json(n, 'int8')", "from_json reads text"),
        ("to_json(doc, n)", "to_json takes one value"),
    ] {
        folder.sql("in.json", &format!("SELECT {call} FROM FLOWFILE")).fails(2, message);
    }
}
