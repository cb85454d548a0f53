//! Each limit is refused by name, and what is just within it works.

use crate::support::{Folder, input};

fn nested(open: &str, close: &str, levels: usize) -> String {
    format!("{{\"a\":{}1{}}}\n", open.repeat(levels - 1), close.repeat(levels - 1))
}

fn columns(count: usize) -> String {
    let members: Vec<_> = (0..count).map(|index| format!("\"c{index}\":{index}")).collect();
    format!("{{{}}}\n", members.join(","))
}

#[test]
fn records_nest_256_deep_and_no_deeper() {
    for (open, close) in [("{\"a\":", "}"), ("[", "]")] {
        let deepest = nested(open, close, 256);
        assert_eq!(input(&deepest).run("convert in.json").text(), deepest);
        input(&deepest).run("flatten in.json -o out.parquet").says("1 row out");
        for levels in [257, 1_000_000] {
            let ran = input(nested(open, close, levels)).run("flatten in.json");
            ran.fails(1, "the depth limit of 256 levels");
        }
    }
}

#[test]
fn a_schema_nests_no_deeper_than_records() {
    let array = r#"{"type": "array", "items": "#;
    let ty = format!("{}\"int\"{}", array.repeat(300), "}".repeat(300));
    let schema = crate::support::record(&format!(r#"{{"name": "a", "type": {ty}}}"#));
    let ran = input("{}").with("s.avsc", schema).run("flatten in.json --schema s.avsc");
    ran.fails(2, "the limit of 256 levels");
}

#[test]
fn a_table_has_50_000_columns_and_no_more() {
    let widest = columns(50_000);
    assert_eq!(input(&widest).run("flatten in.json").text(), widest);
    let folder = input(columns(50_001));
    folder.run("flatten in.json").fails(1, "the limit of 50,000 columns");
    assert_eq!(folder.run("flatten in.json --field c=$.c7").text(), "{\"c\":7}\n");
}

#[test]
fn a_record_over_the_size_limit_points_to_records() {
    let wrapper = format!("{{\"rows\":[{}{{}}]}}\n", "{\"n\":1},".repeat(200));
    let folder = input(&wrapper);
    let ran = folder.run("flatten in.json --max-record-size 1KiB");
    ran.says("size limit of 1 KiB").fails(1, "--records");
    folder.run("flatten in.json --max-record-size 1KiB --records $.rows").says("201 rows out");

    let folder = input(wrapper.clone() + "{\"n\":2}");
    let ran = folder.run("flatten in.json --max-record-size 1KiB --rejects bad.ndjson");
    assert_eq!(ran.text(), "{\"n\":2}\n");
    assert_eq!(folder.lines("bad.ndjson")[0]["raw"], wrapper.trim_end());
}

#[test]
fn a_record_without_end_is_refused_before_the_input_ends() {
    let endless = format!("{{\"n\":1}}\n{{\"a\":\"{}", "x".repeat(32 << 20));
    let ran = Folder::new().pipe("flatten --max-record-size 1MiB", endless);
    ran.says("record 2").fails(1, "size limit of 1 MiB");
}

#[test]
fn a_record_may_span_many_chunks() {
    let text =
        format!("{{\"s\":\"a\"}}\n{{\"s\":\"{}\"}}\n{{\"s\":\"z\"}}\n", "}{".repeat(3 << 20));
    assert!(input(&text).run("flatten in.json").text() == text);
}
