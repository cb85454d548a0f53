//! Druid ingestion specs.

use serde_json::{Value, json};

use crate::support::{Folder, Ran, input};

/// A spec that reads `in.json`, with the time in `t` or else at 0, and no rollup unless `schema` says.
fn spec(format: Value, schema: Value) -> String {
    let mut all = json!({
        "timestampSpec": {"column": "t", "missingValue": "1970"},
        "granularitySpec": {"rollup": false},
    });
    all.as_object_mut().unwrap().extend(schema.as_object().unwrap().clone());
    let source = json!({"type": "local", "files": ["in.json"]});
    json!({"dataSchema": all, "ioConfig": {"inputSource": source, "inputFormat": format}})
        .to_string()
}

fn folder(records: &str, schema: Value) -> Folder {
    input(records).with("spec.json", spec(json!({"type": "json"}), schema))
}

fn ingest(records: &str, schema: Value) -> Ran {
    folder(records, schema).run("run spec.json --to ndjson")
}

fn transforming(expressions: &[&str]) -> Value {
    let each = |entry: fn(String, &str) -> Value| -> Value {
        expressions.iter().enumerate().map(|(at, text)| entry(format!("e{at}"), text)).collect()
    };
    json!({
        "transformSpec": {"transforms": each(|name, text| json!({"name": name, "expression": text}))},
        "dimensionsSpec": {"dimensions": each(|name, _| json!({"name": name, "type": "auto"}))},
    })
}

#[test]
fn expressions_follow_druid() {
    let cases = [
        ("-2 ^ 2 + 2 ^ 3 ^ 2 + -7 / 2 + -7 % 2", json!(512)),
        ("1 || 0 && 0", json!(0)),
        ("[1, 2.5, null]", json!([1.0, 2.5, null])),
        ("n + s", json!(9.0)),
        ("yes + absent", json!(null)),
        ("if(zero != 0, n / zero, -1)", json!(-1)),
        ("zero != 0 && n / zero > 1", json!(0)),
        ("case_simple(s, 'x', 1, '2', 'two')", json!("two")),
        ("nvl(absent, yes)", json!(1)),
        ("round(1.005, 2)", json!(1.01)),
        ("round(-25, -1)", json!(-30)),
        ("greatest(n, null, 2.5)", json!(7.0)),
        ("cast('7.9', 'LONG')", json!(7)),
        ("concat(lpad(s, 4, 'ab'), substring('hello', 1, -1), strlen('😀'))", json!("aba2ello2")),
        ("format('%05d|%-3s|%,.1f', n, s, 1234.25)", json!("00007|2  |1,234.3")),
        (r"regexp_replace('a1', '(\\d)', '<$1>')", json!("a<1>")),
        ("like('5%', '_!%', '!')", json!(1)),
        ("map((x) -> x * n, filter(x -> x > 1, list))", json!([21, 14])),
        ("fold((x, sum) -> sum + x, list, n)", json!(13)),
        ("any(x -> all(y -> x >= y, list), list)", json!(1)),
        ("array_slice(array_append(list, 9), 2)", json!([2, 9])),
        ("json_value(o, '$.a[1]', 'STRING')", json!("2.5")),
        ("json_keys(o, '$')", json!(["z", "a"])),
        ("to_json_string(json_object('k', o))", json!(r#"{"k":{"z":null,"a":[1,2.5]}}"#)),
        ("timestamp_format(timestamp_ceil(__time, 'P1M'))", json!("2024-04-01T00:00:00.000Z")),
        ("timestamp_shift(__time, 'P1D', 1, 'Europe/Oslo') - __time", json!(23 * 3_600_000)),
        (
            "timestamp_format(timestamp_floor(__time, 'P1W'), 'xxxx-ww E d')",
            json!("2024-13 Mon 25"),
        ),
    ];
    let record = r#"{"t": "2024-03-30T12:00Z", "n": 7, "s": "2", "zero": 0, "yes": true,
        "list": [3, 1, 2], "o": {"z": null, "a": [1, 2.5]}}"#;
    let rows = ingest(record, transforming(&cases.each_ref().map(|case| case.0))).rows();
    for (at, (text, expected)) in cases.iter().enumerate() {
        assert_eq!(rows[0][format!("e{at}")], *expected, "{text}");
    }
}

#[test]
fn timestamps_are_read_in_each_format() {
    for (format, value, expected) in [
        ("auto", json!("2024-065 1:2:3,4567+01"), "2024-03-05T00:02:03.456Z"),
        ("auto", json!("2024-W10-2T10 PST"), "2024-03-05T18:00:00Z"),
        ("iso", json!("2024"), "2024-01-01T00:00:00Z"),
        ("POSIX", json!(86400.9), "1970-01-02T00:00:00Z"),
        ("ruby", json!("1.123"), "1970-01-01T00:00:01.123Z"),
        ("YYYYMMdd", json!(20240305), "2024-03-05T00:00:00Z"),
        ("dd MMM hh:mm.SSS a Z", json!("29 february 1:5.2 pm +01:00"), "2000-02-29T12:05:00.200Z"),
    ] {
        let schema = json!({"timestampSpec": {"column": "t", "format": format}});
        let ran = ingest(&json!({"t": value}).to_string(), schema);
        assert_eq!(ran.column("__time"), json!([expected]), "{format}");
    }
    ingest(r#"{"t": "2024-02-30"}"#, json!({})).fails(1, "expected a timestamp in `t`");
}

#[test]
fn filters_have_three_values() {
    let records = r#"{"id": 1, "v": 9} {"id": 2, "v": "10"} {"id": 3} {"id": 4, "v": ["a", "B"]}"#;
    let nine = json!({"type": "selector", "dimension": "v", "value": "9.0"});
    for (filter, kept) in [
        (json!({"type": "not", "field": nine}), "24"),
        (json!({"type": "or", "fields": [nine, {"type": "null", "column": "v"}]}), "13"),
        (json!({"type": "bound", "dimension": "v", "upper": "5"}), "2"),
        (
            json!({"type": "range", "column": "id", "matchValueType": "LONG", "lower": 3, "lowerOpen": true}),
            "4",
        ),
        (
            json!({"type": "search", "dimension": "v", "query": {"type": "contains", "value": "b"}}),
            "4",
        ),
        (json!({"type": "false"}), ""),
    ] {
        let schema =
            json!({"transformSpec": {"filter": filter}, "dimensionsSpec": {"dimensions": ["id"]}});
        let kept: Value = kept.chars().map(String::from).collect();
        assert_eq!(ingest(records, schema).column("id"), kept, "{filter}");
    }
}

#[test]
fn rollup_accounts_for_every_record() {
    let records = r#"{"t": 5, "v": 1} {"t": 9, "v": "1,000"} {"t": 2, "v": 3} {"t": 1, "v": "x"} {"t": 3, "v": 0}"#;
    let small = json!({"type": "expression", "expression": "__time > 2"});
    let folder = folder(
        records,
        json!({
            "granularitySpec": {"queryGranularity": "hour"},
            "transformSpec": {"filter": {"type": "expression", "expression": "__time != 3"}},
            "metricsSpec": [
                {"type": "floatSum", "name": "sum", "fieldName": "v"},
                {"type": "stringLast", "name": "last", "fieldName": "v", "maxStringBytes": 3},
                {"type": "filtered", "filter": small, "aggregator": {"type": "count", "name": "n"}},
                {"type": "filtered", "name": "first", "filter": small,
                    "aggregator": {"type": "longFirst", "fieldName": "v"}},
            ],
        }),
    );
    let ran = folder.run("run spec.json --to ndjson --rejects bad.json");
    let time = "1970-01-01T00:00:00Z";
    assert_eq!(
        ran.rows(),
        json!([{"__time": time, "sum": 1004.0, "last": "1,0", "n": 2, "first": 1}])
    );
    ran.says("5 records in: 3 good, 1 rejected, 1 filtered; 2 rolled up; 1 row out");
    assert_eq!(folder.lines("bad.json")[0]["field"], "sum");
}

#[test]
fn a_dimension_is_a_list_only_if_some_row_has_two_values() {
    let ran =
        ingest(r#"{"a": ["x"], "b": "y", "c": {}} {"a": [], "b": [2, 10], "c": 1.0}"#, json!({}));
    assert_eq!(ran.column("a"), json!(["x", null]));
    assert_eq!(ran.column("b"), json!([["y"], ["10", "2"]]));
    assert_eq!(ran.column("c"), json!([null, "1.0"]));
}

#[test]
fn a_late_record_can_bring_a_key_or_an_integer() {
    for (last, dimensions, name, expected) in [
        (r#"{"x": 7}"#, json!(["x"]), "x", "7"),
        (r#"{"late": 1}"#, json!(["x", "late"]), "late", "1"),
        (r#"{"late": 1}"#, json!([]), "late", "1"),
    ] {
        let records = format!("{{\"x\": 0.5, \"t\": \"{:200}\"}}\n", 0).repeat(20_000) + last;
        let schema = json!({"dimensionsSpec": {"dimensions": dimensions}, "granularitySpec": {}});
        assert_eq!(ingest(&records, schema).column(name)[1], expected);
    }
}

#[test]
fn delimited_text_is_read_as_the_older_form_says() {
    let parse = json!({"format": "tsv", "delimiter": ";", "listDelimiter": "|", "skipHeaderRows": 1,
        "columns": ["timestamp", "code", "tags"], "timestampSpec": {"format": "posix"}});
    let spec = json!({"type": "kafka", "dataSchema": {"dataSource": "codes", "parser": {"type": "string", "parseSpec": parse}}});
    let folder = Folder::new().with("spec.json", spec.to_string());
    let ran = folder.pipe("run spec.json --to ndjson --input -", "a title\n1;007;b|\"a\n2;1.50\n");
    assert_eq!(ran.column("code"), json!(["007", "1.50"]));
    assert_eq!(ran.column("tags"), json!([["\"a", "b"], null]));
    assert!(folder.run("run spec.json --explain").text().contains("rollup: on"));
}

#[test]
fn avro_is_flattened_by_path_and_jq() {
    let fields = json!([{"type": "path", "name": "ks", "expr": "$.a[*].k"},
        {"type": "jq", "name": "half", "expr": r#".a[] | select(.k | test("^Y"; "i")) | .n / 2"#}]);
    let format = json!({"type": "avro_ocf", "flattenSpec": {"fields": fields}});
    let folder = input(r#"{"a": [{"k": "z", "n": 1}, {"k": "y", "n": 8}]}"#)
        .with("spec.json", spec(json!({"type": "kafka", "valueFormat": format}), json!({})));
    folder.run("convert in.json -o in.avro").text();
    let ran = folder.run("run spec.json --to ndjson --input in.avro");
    assert_eq!((ran.column("ks"), ran.column("half")), (json!([["y", "z"]]), json!(["4"])));
}

#[test]
fn thrift_is_seen_as_druid_sees_it() {
    let idl = "union U { 1: i32 a } struct M { 1: bool on, 2: i32 n, 3: optional U unread }";
    let format = json!({"type": "thrift", "thriftClass": "a.b.M", "thriftJar": "absent.jar"});
    // Compact: a true; then a false, and a union whose member has the id 2.
    let folder = input(b"\x11\0\x12\x2c\x25\x02\0\0")
        .with("m.thrift", idl)
        .with("spec.json", spec(format, json!({})));
    let ran = folder.run("run spec.json --to ndjson --schema m.thrift --rejects bad.json");
    assert_eq!(ran.rows(), json!([{"__time": "1970-01-01T00:00:00Z", "on": "1", "n": "0"}]));
    assert_eq!(folder.lines("bad.json")[0]["field"], "unread");
}

#[test]
fn what_is_not_supported_is_refused_before_data_is_read() {
    let (deep, long) = ("(".repeat(100_000), "1+".repeat(100_000) + "1");
    for (schema, message) in [
        (
            json!({"metricsSpec": [{"type": "thetaSketch", "name": "m"}]}),
            "`thetaSketch` is not supported",
        ),
        (
            json!({"dimensionsSpec": {"spatialDimensions": [{}]}}),
            "spatialDimensions is not supported",
        ),
        (
            json!({"dimensionsSpec": {"dimensions": ["a", "a"]}}),
            "more than one column is named `a`",
        ),
        (json!({"timestampSpec": {"format": "yyyyX"}}), "cannot have `X`"),
        (transforming(&["lookup(a, 'b')"]), "`lookup` is not supported"),
        (transforming(&["strlen()"]), "cannot take 0 arguments"),
        (transforming(&[&deep]), "limit of 100 levels"),
        (transforming(&[&long]), "limit of 100 levels"),
    ] {
        ingest("no JSON", schema).fails(2, message);
    }
    let deepest = format!("{}n{}", "abs(".repeat(98), ")".repeat(98));
    assert_eq!(ingest(r#"{"n": -1}"#, transforming(&[&deepest])).column("e0"), json!([1]));
}

#[test]
fn a_fallback_is_computed_only_where_it_is_needed() {
    let schema = || transforming(&["nvl(n, 6 / d)", "coalesce(absent, n, 6 / d, 1 / 0)"]);
    let ran = ingest(r#"{"n": 7, "d": 0} {"d": 2}"#, schema());
    assert_eq!([ran.column("e0"), ran.column("e1")], [json!([7, 3]), json!([7, 3])]);
    ingest(r#"{"d": 0}"#, schema()).fails(1, "record 1");
}

#[test]
fn only_a_key_with_a_value_is_discovered() {
    let records = r#"{"a": "x", "none": null, "mixed": {"k": 1}, "empty": []} {"mixed": [[1]]}"#;
    let rows = ingest(records, json!({"dimensionsSpec": {}})).rows();
    let names: Vec<_> = rows[0].as_object().unwrap().keys().collect();
    assert_eq!(names, ["__time", "a", "empty"]);
}

#[test]
fn a_null_member_is_there_to_a_path() {
    let field = |name, expr| json!({"type": "path", "name": name, "expr": expr});
    let fields = [field("has", "$.l[?(@.x)].n"), field("size", "$.o.length()")];
    let spec = spec(json!({"type": "json", "flattenSpec": {"fields": fields}}), json!({}));
    let records = r#"{"l": [{"n": 1, "x": null}, {"n": 2}, {"n": 3, "x": 0}], "o": {"a": null}}"#;
    let ran = input(records).with("spec.json", spec).run("run spec.json --to ndjson");
    assert_eq!([ran.column("has"), ran.column("size")], [json!([["1", "3"]]), json!(["1"])]);
}

#[test]
fn too_many_bad_records_stop_the_run_at_once() {
    let mut spec: Value =
        serde_json::from_str(&spec(json!({"type": "json"}), transforming(&["1"]))).unwrap();
    spec["tuningConfig"] = json!({"maxParseExceptions": 1});
    let folder = input("x\nx\n".to_owned() + &"{\"pad\": \"........\"}\n".repeat(200_000));
    let ran = folder
        .with("spec.json", spec.to_string())
        .run("run spec.json --to ndjson --rejects /dev/null");
    ran.fails(1, "more records are bad than maxParseExceptions allows, which is 1");
    assert!(crate::support::parse_lines(&ran.stdout).len() < 100_000);
}
