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

#[test]
fn lines_that_each_open_a_level_are_each_one_bad_record() {
    let folder = input("{\"a\":\n".repeat(1000) + "1\n{\"n\":1}");
    assert_eq!(folder.run("flatten in.json --rejects bad").text(), "{\"n\":1}\n");
    assert_eq!(folder.lines("bad").len(), 1001);
}

#[test]
fn a_schema_is_shown_no_deeper_than_records_nest() {
    let chain = (0..20_000).map(|n| format!("struct T{n} {{ 1: T{} next }}\n", n + 1));
    let folder = Folder::new().with("s.thrift", String::from_iter(chain) + "struct T20000 {}");
    assert!(folder.run("schema s.thrift").text().ends_with("(past the limit of 256 levels)\n"));
    let avro = folder.run("schema s.thrift --as avro");
    assert!(avro.text().contains("\"T255\"") && !avro.text().contains("\"T256\""));
}

#[test]
fn a_query_that_is_too_dear_to_plan_is_refused() {
    let nested = |open: &str, inner: &str, close: &str, levels| {
        format!("SELECT {}{inner}{} AS x FROM FLOWFILE", open.repeat(levels), close.repeat(levels))
    };
    let twice = |n| format!(", t{} AS (SELECT a FROM t{n} UNION ALL SELECT a FROM t{n})", n + 1);
    let with = |count| {
        format!("WITH t0 AS (SELECT 1 AS a){} SELECT 1", String::from_iter((0..count).map(twice)))
    };
    let once =
        |n| format!(", t{} AS (SELECT DISTINCT max(a) AS a FROM t{n} WHERE a > 0 LIMIT 5)", n + 1);
    let chain = |count| {
        format!(
            "WITH t0 AS (SELECT a FROM FLOWFILE){} SELECT a AS x FROM t{count}",
            String::from_iter((0..count).map(once))
        )
    };
    let folder = input("{\"a\": 1}");
    for dialect in ["in.json", "in.json --dialect hive"] {
        for (query, message) in [
            (nested("NOT (", "a a", ")", 40), "may be 16 deep"),
            (nested("coalesce(", "a", ", 2)", 40), "may be 12 deep"),
            (nested("(", "a", " BETWEEN 1 AND 2)", 40), "may be 12 deep"),
            (nested("CASE WHEN ", "a", " > 0 THEN a END", 30), "may be 12 deep"),
            (with(40), "at most 4096 tables"),
            (chain(900), "at most 64 queries"),
        ] {
            folder.sql(dialect, &query).fails(2, message);
        }
        for query in [
            nested("CAST(", "a", " AS int)", 16),
            nested("coalesce(a, ", "2", ")", 20),
            chain(63),
            nested("CASE WHEN a = 2 THEN 2 ELSE ", "a", " END", 20),
        ] {
            assert_eq!(folder.sql(dialect, &query).text(), "{\"x\":1}\n");
        }
    }
}

#[test]
fn a_buffer_that_is_too_small_to_compute_is_a_bad_record() {
    for shape in ["POINT (1 1)", "POLYGON ((2e-300 2e-300, 3e-300 2e-300, 0 0, 2e-300 2e-300))"] {
        input(format!("{{\"wkt\": \"{shape}\"}}"))
            .sql("in.json", "SELECT ST_Buffer(ST_GeomFromText(wkt), 1e-300) FROM FLOWFILE")
            .fails(1, "too degenerate");
    }
}
