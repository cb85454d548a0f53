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
fn a_damaged_file_is_refused() {
    let whole = container(N, &[(1, b"\x02"), (1, b"\x04")]);
    let nulls = r#"{"name": "n", "type": {"type": "array", "items": "null"}}"#;
    let damaged = [
        (container(nulls, &[(1, b"\xfe\xfe\xfe\xfe\x07\x00")]), "items take no bytes"),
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
