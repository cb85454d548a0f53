//! Avro container files, as input and as output.

use serde_json::json;

use crate::support::{Folder, input, record};

/// A file with no codec, whose blocks each have so many records in these bytes.
fn container(fields: &str, blocks: &[(u8, &[u8])]) -> Vec<u8> {
    let (schema, marker) = (record(fields), [7; 16]);
    let length = [(schema.len() << 1) as u8 | 0x80, (schema.len() >> 6) as u8];
    let mut file =
        [b"Obj\x01\x02\x16avro.schema", &length[..], schema.as_bytes(), &[0], &marker].concat();
    for (rows, bytes) in blocks {
        file.extend([&[rows * 2, bytes.len() as u8 * 2], *bytes, &marker].concat());
    }
    file
}

const N: &str = r#"{"name": "n", "type": "long"}"#;

#[test]
fn what_is_written_is_read_back_under_its_own_names() {
    let text = r#"{"id": 1, "a b": {"é": [1.5, null], "c": "x"}, "big": 123456789012345678901234, "none": null}
        {"id": null, "a b": null, "ok": true}"#;
    let folder = input(text);
    for command in ["convert", "flatten"] {
        folder.run(&format!("{command} in.json -o out.avro")).says("2 rows");
        assert_eq!(
            folder.run("convert out.avro").rows(),
            folder.run(&format!("{command} in.json")).rows()
        );
    }
    assert_eq!(
        folder.sql("out.avro", "SELECT count(*) AS n FROM FLOWFILE").column("n"),
        json!([2])
    );
}

#[test]
fn unions_enums_and_times_keep_their_values() {
    let fields = r#"{"name": "u", "type": ["null", "long", "string"]},
        {"name": "e", "type": {"type": "enum", "name": "E", "symbols": ["A", "B"]}},
        {"name": "t", "type": {"type": "long", "logicalType": "timestamp-millis"}}"#;
    let file =
        container(fields, &[(2, b"\x02\x0e\x02\x00\x04\x027\x00\x02"), (1, b"\x00\x00\x00")]);
    let ran = Folder::new().with("a.avro", file).run("convert a.avro");
    assert_eq!(ran.column("u"), json!([7, "7", null]));
    assert_eq!(ran.column("e"), json!(["B", "A", "A"]));
    assert_eq!(ran.column("t")[1], "1970-01-01T00:00:00.001Z");
}

#[test]
fn files_with_other_fields_are_one_table() {
    let wider = format!(r#"{N}, {{"name": "s", "type": "string"}}"#);
    let folder = Folder::new()
        .with("in/a.avro", container(N, &[(1, b"\x02")]))
        .with("in/b.avro", container(&wider, &[(1, b"\x04\x02x")]));
    assert_eq!(folder.run("convert in").rows(), json!([{"n": 1, "s": null}, {"n": 2, "s": "x"}]));
    let query = "SELECT 4 / (n - 1) AS q FROM FLOWFILE";
    assert_eq!(folder.sql("in --rejects bad", query).column("q"), json!([4]));
    assert_eq!(folder.lines("bad")[0]["input"], "in/a.avro");
}

#[test]
fn the_file_that_can_read_the_others_gives_the_schema() {
    let old = r#"{"name": "count", "type": "int"}, {"name": "x", "type": ["float", "null"]}"#;
    let new = r#"{"name": "x", "type": ["null", "double"]}, {"name": "n", "aliases": ["count"], "type": "long"},
        {"name": "p", "default": [{"tag": "t"}], "type": {"type": "array", "items": {"type": "record", "name": "P",
            "fields": [{"name": "tag", "type": "string"}, {"name": "u", "type": ["int", "string"], "default": 7}]}}}"#;
    let folder = Folder::new()
        .with("in/a.avro", container(new, &[(1, b"\x00\x04\x00")]))
        .with("in/b.avro", container(old, &[(1, b"\x02\x00\x00\x00\xc0\x3f")]));
    assert_eq!(
        folder.run("convert in").rows(),
        json!([{"x": null, "n": 2, "p": []}, {"x": 1.5, "n": 1, "p": [{"tag": "t", "u": 7}]}])
    );
}

#[test]
fn recursive_types_and_values_of_no_bytes_are_read() {
    let fields = r#"{"name": "next", "type": ["null", "r"]},
        {"name": "none", "type": {"type": "array", "items": "null"}},
        {"name": "unit", "type": {"type": "record", "name": "U", "fields": []}}"#;
    // The second array is in two blocks, one of which states its size.
    let file = container(fields, &[(1, b"\x02\x00\x00\x01\x00\x02\x00")]);
    assert_eq!(
        Folder::new().with("a.avro", file).run("convert a.avro").rows(),
        json!([{"next": {"next": null, "none": [], "unit": {}}, "none": [null, null], "unit": {}}])
    );
    let blank = container(r#"{"name": "none", "type": "null", "doc": "always"}"#, &[(3, b"")]);
    Folder::new().with("a.avro", blank).run("convert a.avro").says("3 rows");
}

#[test]
fn decimals_keep_their_digits() {
    let decimal =
        |name, rest| format!(r#"{{"name": "{name}", "type": {{"logicalType": {rest}}}}}"#);
    let fields = [
        decimal(
            "a",
            r#""decimal", "type": "fixed", "name": "F", "size": 2, "precision": 4, "scale": 2"#,
        ),
        decimal("b", r#""decimal", "type": "bytes", "precision": 60, "scale": 1"#),
        decimal("c", r#""big-decimal", "type": "bytes""#),
    ];
    let record = [&b"\xff\x6a\x24\xfe"[..], &[0; 17], b"\x06\x02\x19\x04"].concat();
    let file = container(&fields.join(","), &[(1, &record)]);
    assert_eq!(
        Folder::new().with("a.avro", file).run("convert a.avro").text(),
        "{\"a\":-1.50,\"b\":-17422457186352049329324779900506532426547.2,\"c\":0.25}\n"
    );
}

#[test]
fn a_value_that_does_not_fit_makes_only_its_record_bad() {
    let fields = r#"{"name": "s", "type": "string"}, {"name": "none", "type": {"type": "array", "items": "null"}}"#;
    let records = b"\x02a\x00\x02\xff\x00\x02b\xfe\xfe\xfe\xfe\x7f\x00\x02c\x00";
    let folder = Folder::new().with("a.avro", container(fields, &[(4, records)]));
    folder.run("convert a.avro").fails(1, "record 2, field `s`: expected UTF-8");
    assert_eq!(folder.run("convert a.avro --rejects bad").column("s"), json!(["a", "c"]));
    let bad = folder.lines("bad");
    assert_eq!((&bad[0]["raw_base64"], &bad[1]["record"]), (&json!("Av8A"), &json!(3)));
    folder.sql("a.avro", "SELECT count(*) FROM FLOWFILE").says("4 good");
}

#[test]
fn a_damaged_file_is_refused() {
    let whole = container(N, &[(1, b"\x02"), (1, b"\x04")]);
    let list = r#"{"name": "n", "type": {"type": "array", "items": "long"}}"#;
    let endless = r#"{"name": "n", "type": "r"}"#;
    let damaged = [
        (container(list, &[(1, b"\xfe\xfe\xfe\xfe\x7f\x00")]), "a block is damaged"),
        (container(endless, &[(1, b"\x00")]), "found a deeper level"),
        (whole[..whole.len() - 3].to_vec(), "after record 1, it is cut short"),
        ([&whole[..whole.len() - 1], b"x"].concat(), "does not end with the file's marker"),
        (container(N, &[(1, b"\x02\x04\x06\x08")]), "the wrong number of records"),
        (container(N, &[(3, b"\x02")]), "the wrong number of records"),
        (b"{\"n\": 1}".to_vec(), "does not start as a container file does"),
    ];
    for (file, cause) in damaged {
        Folder::new().with("a.avro", file).run("convert a.avro -o out.json").fails(1, cause);
    }
}
