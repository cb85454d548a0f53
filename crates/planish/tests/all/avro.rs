//! Avro schemas over JSON, and the `schema` command.

use serde_json::json;

use crate::support::{Folder, input, record};

/// What `convert` makes of `value` in a field of type `ty`; `None` if the record is rejected.
fn convert(ty: &str, value: &str) -> Option<String> {
    let schema = record(&format!(r#"{{"name": "v", "type": {ty}}}"#));
    let folder = input(format!("{{\"v\":{value}}}")).with("s.avsc", schema);
    let ran = folder.run("convert in.json --schema s.avsc --rejects bad.ndjson");
    Some(ran.text().strip_prefix("{\"v\":")?.strip_suffix("}\n")?.to_owned())
}

fn logical(primitive: &str, name: &str) -> String {
    format!(r#"{{"type": "{primitive}", "logicalType": "{name}", "precision": 5, "scale": 2}}"#)
}

#[test]
fn logical_types_are_read_exactly_or_refused() {
    let uuid = r#""123e4567-e89b-12d3-a456-426614174000""#;
    let cases = [
        ("bytes", "decimal", "1.5", Some("1.50")),
        ("bytes", "decimal", r#""-999.99""#, Some("-999.99")),
        ("bytes", "decimal", "1.505", None),
        ("bytes", "decimal", "1000", None),
        (
            "bytes",
            "big-decimal",
            "1234567890.123456789012345678901234567890123",
            Some("1234567890.123456789012345678901234567890123"),
        ),
        ("int", "date", "19187", Some(r#""2022-07-14""#)),
        ("int", "date", "1657756800000", Some(r#""2022-07-14""#)),
        ("int", "date", r#""2022-02-30""#, None),
        ("int", "time-millis", "3600001", Some(r#""01:00:00.001""#)),
        ("long", "time-micros", r#""23:59:59.000001""#, Some(r#""23:59:59.000001""#)),
        ("long", "timestamp-millis", "-1", Some(r#""1969-12-31T23:59:59.999Z""#)),
        (
            "long",
            "timestamp-millis",
            r#""2024-06-01 10:00:00+05:30""#,
            Some(r#""2024-06-01T04:30:00Z""#),
        ),
        ("long", "timestamp-millis", r#""2024-06-01T10:00:00.0001Z""#, None),
        ("long", "timestamp-micros", "1000000", Some(r#""1970-01-01T00:00:01Z""#)),
        ("long", "local-timestamp-nanos", "1", Some(r#""1970-01-01T00:00:00.000000001""#)),
        ("long", "local-timestamp-millis", r#""2024-06-01T10:00:00Z""#, None),
        ("string", "uuid", uuid, Some(uuid)),
        ("string", "uuid", r#""123""#, None),
        ("long", "no-such-type", "7", Some("7")),
    ];
    for (primitive, name, value, want) in cases {
        assert_eq!(convert(&logical(primitive, name), value).as_deref(), want, "{name} {value}");
    }
}

#[test]
fn bytes_are_base64_or_numbers() {
    let fixed = r#"{"type": "fixed", "name": "two", "size": 2}"#;
    assert_eq!(convert(fixed, "[-1, 0]").unwrap(), r#""/wA=""#);
    assert_eq!(convert(r#""bytes""#, r#""/wA""#).unwrap(), r#""/wA=""#);
    assert_eq!(convert(fixed, "[1]"), None);
}

#[test]
fn a_union_keeps_a_value_that_is_of_some_branch() {
    let union = r#"["int", "string", {"type": "array", "items": "double"}]"#;
    assert_eq!(convert(union, r#""007""#).unwrap(), r#""007""#);
    assert_eq!(convert(union, "7").unwrap(), "7");
    assert_eq!(convert(union, "[1]").unwrap(), "[1.0]");
    assert_eq!(convert(r#"["int", "boolean"]"#, r#""x""#), None);
}

#[test]
fn a_recursive_type_is_checked_all_the_way_down() {
    let fields =
        r#"{"name": "n", "type": "int", "default": 0}, {"name": "next", "type": ["null", "r"]}"#;
    let folder = input(r#"{"next": {"n": "2", "next": {}}} {"next": {"next": {"n": "x"}}}"#)
        .with("s.avsc", record(fields));
    let ran = folder.run("convert in.json --schema s.avsc --rejects bad.ndjson");
    assert_eq!(ran.rows(), json!([{"n": 0, "next": {"n": 2, "next": {"n": 0, "next": null}}}]));
    assert_eq!(folder.lines("bad.ndjson")[0]["field"], "next.next.n");
}

#[test]
fn a_bad_schema_is_refused_before_data_is_read() {
    let cases = [
        (
            record(r#"{"name": "a", "type": "strng"}"#),
            "field `a`: unknown type `strng`; did you mean `string`?",
        ),
        (record(r#"{"name": "a", "type": "int", "default": "x"}"#), "the default of field `a`"),
        (record(r#"{"name": "a"}"#), "`type` is missing"),
        ("{\"type\": ".to_owned(), "not valid JSON"),
        ("\"int\"".to_owned(), "must be described by a record"),
    ];
    for (schema, message) in cases {
        input("not JSON")
            .with("s.avsc", schema)
            .run("flatten in.json --schema s.avsc")
            .fails(2, message);
    }
}

#[test]
fn type_picks_a_record_from_the_schema() {
    let inner =
        r#"{"type": "record", "name": "a.b.inner", "fields": [{"name": "n", "type": "int"}]}"#;
    let folder = input(r#"{"n": 1}"#)
        .with("s.avsc", record(&format!(r#"{{"name": "i", "type": {inner}}}"#)));
    assert_eq!(
        folder.run("convert in.json --schema s.avsc --type inner").rows(),
        json!([{"n": 1}])
    );
}

const VARIED: &str =
    r#"{"id": 1, "a b": {"x": [1.5]}, "big": 123456789012345678901, "m": 1} {"m": "one"}"#;

#[test]
fn the_inferred_schema_is_shown_as_a_tree() {
    let tree = "\
record
├─ id: int64
├─ a b: record
│  └─ x: list of float64
├─ big: decimal(38,0)
└─ m: text (mixed)
";
    assert_eq!(input(VARIED).run("schema in.json").text(), tree);
}

#[test]
fn the_inferred_avro_schema_reads_the_same_rows() {
    let folder = input(VARIED);
    folder.run("schema in.json --as avro -o s.avsc").text();
    let declared = folder.run("flatten in.json --schema s.avsc");
    assert_eq!(declared.text(), folder.run("flatten in.json").text());
}

#[test]
fn an_avro_schema_survives_being_printed() {
    let fields = r#"
        {"name": "e", "type": {"type": "enum", "name": "colour", "symbols": ["red"]}, "default": "red"},
        {"name": "again", "type": {"type": "map", "values": "colour"}, "aliases": ["old"]},
        {"name": "u", "type": ["null", "int", {"type": "fixed", "name": "f", "size": 2}, "r"]}"#;
    let folder = Folder::new().with("s.avsc", record(fields));
    folder.run("schema s.avsc --as avro -o printed.avsc").text();
    assert_eq!(folder.run("schema printed.avsc").text(), folder.run("schema s.avsc").text());
}
