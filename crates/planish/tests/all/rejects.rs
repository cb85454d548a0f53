//! Bad records: how they are reported, and that their neighbours are not lost.

use serde_json::{Value, json};

use crate::support::{Folder, input, record};

fn items(text: &str) -> Folder {
    let item = r#"{"type": "record", "name": "item", "fields": [{"name": "qty", "type": "int"}]}"#;
    let field = format!(r#"{{"name": "items", "type": {{"type": "array", "items": {item}}}}}"#);
    input(text).with("s.avsc", record(&field))
}

const SECOND_IS_BAD: &str = "{\"items\": []}\n{\"items\": [{\"qty\": 1}, {\"qty\": 2.5}]}\n";

#[test]
fn the_first_stops_the_run_and_is_shown_in_its_place() {
    let ran = items(SECOND_IS_BAD).run("convert in.json --schema s.avsc");
    let message = r#"error: in.json: record 2, field `items[1].qty`: expected int32, found the number 2.5
 --> line 2, column 32
2 | {"items": [{"qty": 1}, {"qty": 2.5}]}
  |                                ^
help: --rejects FILE sets bad records aside and goes on
"#;
    assert_eq!((ran.status, &*ran.stderr), (Some(1), message));
}

#[test]
fn a_reject_has_the_same_facts_and_the_original_bytes() {
    let folder = items(SECOND_IS_BAD);
    let ran = folder.run("convert in.json --schema s.avsc --rejects bad.ndjson");
    assert_eq!(ran.rows(), json!([{"items": []}]));
    let reject = json!({
        "input": "in.json", "record": 2, "line": 2, "column": 32, "offset": 14,
        "field": "items[1].qty", "expected": "int32", "found": "the number 2.5",
        "raw": r#"{"items": [{"qty": 1}, {"qty": 2.5}]}"#, "raw_base64": null,
    });
    assert_eq!(folder.lines("bad.ndjson"), [reject]);
}

#[test]
fn bytes_that_are_not_utf8_are_kept_in_base64() {
    let folder = input(b"{\"a\":\"\xff\"}\n{\"a\":\"b\"}");
    assert_eq!(folder.run("flatten in.json --rejects bad.ndjson").column("a"), json!(["b"]));
    assert_eq!(folder.lines("bad.ndjson")[0]["raw_base64"], "eyJhIjoi/yJ9");
}

#[test]
fn neighbours_survive_bad_syntax_in_every_layout() {
    let layouts = [
        ("{\"n\":1}\nBAD\n{\"n\":2}\n", r#"{"n":{"a":"cut"#),
        ("{\"n\":1}\nBAD\n{\"n\":2}\n", r#"{"n":["#),
        ("{\"n\":1}\nBAD\n{\"n\":2}\n", "[INFO] restarted {at noon}"),
        ("{\"n\":1}\nBAD\n{\"n\":2}\n", r#"{"n":9} trailing"#),
        (r#"{"n":1}BAD{"n":2}"#, r#"{"n":tru}"#),
        ("{\n  \"n\": 1\n}\nBAD\n{\n  \"n\": 2\n}\n", "{\n  \"n\": {\n    \"a\" 1\n  }\n}"),
        (r#"[{"n":1},BAD,{"n":2}]"#, r#"{"n":[1,,2]}"#),
        (r#"[{"n":1},BAD,{"n":2}]"#, "null"),
        ("[\n  {\"n\":1},\n  BAD,\n  {\"n\":2}\n]", r#"{"n":"cut"#),
    ];
    for (layout, bad) in layouts {
        let folder = input(layout.replace("BAD", bad));
        let ran = folder.run("flatten in.json --rejects bad.ndjson");
        assert_eq!(ran.rows(), json!([{"n": 1}, {"n": 2}]), "{bad}");
        let raw: Value =
            folder.lines("bad.ndjson").iter().map(|line| line["raw"].clone()).collect();
        assert_eq!(raw, json!([bad]));
    }
}

#[test]
fn an_array_that_is_cut_off_is_not_taken_for_whole() {
    for text in [r#"[{"n":1}"#, r#"[{"n":1},"#, r#"[{"n":1},{"n""#] {
        input(text).run("flatten in.json").fails(1, "the end of the input");
    }
}

#[test]
fn a_field_that_is_not_read_is_checked_for_syntax_only() {
    let schema = record(r#"{"name": "a", "type": "int"}, {"name": "b", "type": "int"}"#);
    let folder = input("{\"a\":1,\"b\":\"x\"}\n{\"a\":2,\"b\":\"\\q\"}").with("s.avsc", schema);
    let ran = folder.run("flatten in.json --schema s.avsc --field a=/a --rejects bad.ndjson");
    assert_eq!(ran.column("a"), json!([1]));
    assert_eq!(folder.lines("bad.ndjson")[0]["field"], "b");
}

#[test]
fn an_error_cannot_restyle_the_terminal() {
    let ran = input("{\"\u{9b}2J\":\x1b[2J}").run("flatten in.json");
    ran.fails(1, r"\u{1b}[2J");
    assert!(!ran.stderr.contains(['\x1b', '\u{9b}']));
}
