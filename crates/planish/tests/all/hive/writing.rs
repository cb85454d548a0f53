//! The statements that write tables.

use super::COMMAS;
use crate::services::Store;
use crate::support::Folder;

fn files(list: &[(&str, &str)]) -> Vec<(String, String)> {
    list.iter().map(|&(folder, text)| (folder.to_owned(), text.to_owned())).collect()
}

#[test]
fn overwriting_removes_only_the_tables_data_files() {
    let folder =
        Folder::new().with("d/old", "1\n2\n").with("d/_SUCCESS", "mark").with("d/.hidden", "dot");
    let table = "CREATE EXTERNAL TABLE t (a int) LOCATION 'd';";
    let ran = folder.hive("", &format!("{table} INSERT OVERWRITE TABLE t SELECT a * 10 FROM t; INSERT INTO t VALUES (3); SELECT * FROM t"));
    assert_eq!(ran.cells(), ["10", "20", "3"]);

    let folder = folder.with("d/sub/kept", "deep");
    folder
        .hive("", &format!("{table} INSERT OVERWRITE TABLE t SELECT 1 WHERE false; DROP TABLE t"))
        .text();
    assert_eq!(folder.contents("d"), files(&[("d", "dot"), ("d", "mark"), ("d/sub", "deep")]));
    let script = "CREATE TABLE t (a int) LOCATION 'job'; INSERT OVERWRITE TABLE t SELECT 1";
    folder.hive("", script).fails(2, "would remove the script itself");
}

#[test]
fn a_failed_insert_leaves_the_old_files_alone() {
    let folder = Folder::new().with("in/a", "1\n2.5\n300\nx\n").with("d/old", "9\n");
    let script = "CREATE TABLE s (a string) LOCATION 'in'; CREATE TABLE t (n tinyint) LOCATION 'd';
        INSERT OVERWRITE TABLE t SELECT a FROM s";
    folder.hive("", script).fails(1, "in/a");
    assert_eq!(folder.contents("d"), files(&[("d", "9\n")]));
    folder.hive("--rejects bad.ndjson", script).says("4 records in: 1 good, 3 rejected");
    assert_eq!(folder.contents("d"), files(&[("d", "1\n")]));
}

#[test]
fn the_rejects_of_a_stored_table_outlast_a_later_failure() {
    let folder = Folder::new().with("d/a", "1\nx\n1\n").with("bad.ndjson", "old\n");
    let script = "CREATE TABLE t (a int) LOCATION 'd'; INSERT OVERWRITE TABLE t SELECT a FROM t;
        SELECT 9223372036854775807 + sum(a) FROM t";
    folder.hive("--rejects bad.ndjson", script).fails(1, "line 2: ");
    assert_eq!(folder.contents("d"), files(&[("d", "1\n1\n")]));
    assert_eq!(
        folder.lines("bad.ndjson").iter().map(|line| &line["raw"]).collect::<Vec<_>>(),
        ["x"]
    );
}

#[test]
fn every_format_gives_back_what_was_stored() {
    let columns = "s string, n decimal(5,2), f float, t timestamp, d date, b binary, a array<struct<x:int,y:string>>, m map<string,boolean>";
    let values = r"'a,b\\', 1.005, 0.1, '9999-12-31 23:59:59.5', '2020-02-29', CAST('hi' AS binary), array(struct(1, ''), struct(NULL, 'z')), map('k', true)";
    for format in [
        &format!(r"{COMMAS} ESCAPED BY '\\'"),
        "TBLPROPERTIES ('skip.header.line.count' = '2')",
        "ROW FORMAT SERDE 'org.apache.hive.hcatalog.data.JsonSerDe'",
        "STORED AS PARQUET",
        "STORED AS AVRO",
        "STORED AS ORC",
    ] {
        let script = format!(
            "CREATE TABLE t ({columns}) {format}; INSERT INTO t SELECT {values}; INSERT INTO t (n) VALUES (2); SELECT * FROM t"
        );
        let whole = r#"a,b\|1.01|0.1|9999-12-31T23:59:59.500Z|2020-02-29|aGk=|[{"x":1,"y":""},{"x":null,"y":"z"}]|{"k":true}"#;
        assert_eq!(
            Folder::new().hive("", &script).cells(),
            [whole, "null|2.0|null|null|null|null|null|null"],
            "{format}"
        );
    }
}

#[test]
fn values_of_several_types_are_not_rounded() {
    let script = "CREATE TABLE t (a double, b string); INSERT INTO t VALUES (0.5, 1), (1e-20, 'x'), (NULL, 2.50); SELECT * FROM t";
    assert_eq!(Folder::new().hive("", script).cells(), ["0.5|1", "1e-20|x", "null|2.5"]);
}

#[test]
fn delimited_text_refuses_what_would_read_back_otherwise() {
    for (value, message) in [
        ("'a,b'", "',' without ESCAPED BY"),
        (r"'a\nb'", "a line end"),
        (r"'\\N'", r"the text `\N`"),
    ] {
        let folder = Folder::new();
        folder
            .hive("", &format!("INSERT OVERWRITE DIRECTORY 'd' {COMMAS} SELECT {value} AS note"))
            .fails(1, message);
        assert!(folder.contents("d").is_empty());
    }
}

#[test]
fn only_the_partitions_that_are_written_are_replaced() {
    let folder = Folder::new()
        .with("d/k=a/n=01/old", "0\n")
        .with("d/k=b/n=2/old", "8\n")
        .with("d/k=c/n=3/old", "9\n");
    let script = "CREATE TABLE t (v int) PARTITIONED BY (k string, n int) LOCATION 'd';
        INSERT OVERWRITE TABLE t PARTITION (k, n) VALUES (1, 'a', 1), (2, '../x', NULL), (3, 'a', 1);
        INSERT INTO t PARTITION (k = 'b', n) SELECT 4, 2;
        INSERT OVERWRITE TABLE t PARTITION (k = 'c', n = 3) SELECT 5 WHERE false";
    folder.hive("", script).text();
    let odd = "d/k=..%2Fx/n=__HIVE_DEFAULT_PARTITION__";
    assert_eq!(
        folder.contents("d"),
        files(&[(odd, "2\n"), ("d/k=a/n=1", "1\n3\n"), ("d/k=b/n=2", "4\n"), ("d/k=b/n=2", "8\n")])
    );
}

#[test]
fn many_partitions_keep_all_their_rows_in_order() {
    let folder =
        Folder::new().with("in/a", (0..40_000).map(|n| format!("{n}\n")).collect::<String>());
    // Wide enough for the rows that wait to go through a temporary file.
    let script = "CREATE TABLE s (n int) LOCATION 'in';
        CREATE TABLE t (n int, wide string) PARTITIONED BY (k int) STORED AS PARQUET;
        INSERT INTO t SELECT n, space(2000), n % 100 FROM s;
        SELECT count(*), sum(n), count(DISTINCT k), sum(if(n = before + 100 AND n % 100 = k, 0, 1))
        FROM (SELECT n, k, lag(n) OVER () before FROM t) numbered";
    assert_eq!(folder.hive("", script).cells(), ["40000|799980000|100|100"]);
}

#[test]
fn several_inserts_read_their_table_once() {
    let folder = Folder::new().with("d/a", "1\n2\n3\n");
    let script = "CREATE TABLE t (a int) LOCATION 'd';
        FROM t INSERT OVERWRITE TABLE t SELECT a WHERE a > 1 INSERT OVERWRITE LOCAL DIRECTORY 'sum' SELECT sum(a)";
    folder.hive("", script).says("3 records in");
    assert_eq!(
        [folder.contents("d"), folder.contents("sum")],
        [files(&[("d", "2\n3\n")]), files(&[("sum", "6\n")])]
    );
}

#[test]
fn loading_copies_and_never_moves() {
    let folder = Folder::new().with("new/a", "1\n").with("d/a", "0\n").with("d/b", "5\n");
    let script = "CREATE TABLE t (a int) LOCATION 'd'; LOAD DATA INPATH 'new' INTO TABLE t; SELECT sum(a) FROM t;
        CREATE TABLE p (a int) PARTITIONED BY (k int); LOAD DATA INPATH 'new/a' INTO TABLE p PARTITION (k = 7); SELECT * FROM p;
        CREATE TABLE u LIKE t; LOAD DATA INPATH 'new' INTO TABLE u; INSERT OVERWRITE TABLE u SELECT a + 1 FROM u; SELECT * FROM u";
    assert_eq!(folder.hive("", script).cells(), ["6", "1|7", "2"]);
    folder
        .hive(
            "",
            "CREATE TABLE t (a int) LOCATION 'd'; LOAD DATA INPATH 'd/b' OVERWRITE INTO TABLE t",
        )
        .text();
    assert_eq!(
        [folder.contents("new"), folder.contents("d")],
        [files(&[("new", "1\n")]), files(&[("d", "5\n")])]
    );
}

#[test]
fn rows_that_have_no_folder_are_shown_or_mentioned() {
    let folder = Folder::new().with("d/old", "1\n");
    assert_eq!(
        folder
            .hive("", "CREATE TABLE t AS SELECT 1 a; CREATE TABLE u AS SELECT a + 1 FROM t")
            .cells(),
        ["2"]
    );
    folder
        .hive("", "CREATE TABLE t AS SELECT 1 a; SELECT 2")
        .says("`t` has no LOCATION, so its rows are not kept");
    folder
        .hive(
            "-o out.csv",
            "CREATE TABLE t (a int) LOCATION 'd'; INSERT OVERWRITE TABLE t SELECT 2",
        )
        .text();
    assert_eq!(
        (folder.read("out.csv"), folder.contents("d")),
        ("a\n2\n".to_owned(), files(&[("d", "1\n")]))
    );
    folder.hive("-o out.csv", "CREATE TABLE t (a int)").fails(2, "has no rows for out.csv");
    folder.hive("", "CREATE TABLE t LOCATION 'd' AS SELECT 1").fails(2, "d is not empty");
    folder
        .hive("-o out.csv", "SELECT 1 a;\nSELECT 2 b")
        .fails(2, "line 2: out.csv would get rows with different columns");
}

#[test]
fn a_stored_geometry_keeps_its_system_and_wkb_is_not_taken_for_one() {
    let shape = "ST_GeomFromText('polygon ((0 0, 2 0, 2 2, 0 0))', 4326)";
    for format in [
        "",
        "STORED AS PARQUET",
        "ROW FORMAT SERDE 'EsriJsonSerDe'",
        "ROW FORMAT SERDE 'GeoJsonSerDe'",
    ] {
        let script = format!(
            "CREATE TABLE t (g binary) {format}; INSERT INTO t SELECT {shape}; SELECT ST_Area(g), ST_SRID(g) FROM t"
        );
        assert_eq!(Folder::new().hive("", &script).cells(), ["2.0|4326"], "{format}");
    }
    Folder::new()
        .hive("", &format!("SELECT ST_Area(ST_AsBinary({shape}))"))
        .fails(1, "no geometry");
}

fn check_tables_in(store: &Store) {
    let script = format!(
        "CREATE TABLE t (v int) PARTITIONED BY (k string) STORED AS PARQUET LOCATION '{}/warehouse/t';
        INSERT INTO t PARTITION (k) VALUES (1, 'a:b'), (2, 'c');
        INSERT OVERWRITE TABLE t PARTITION (k = 'a:b') SELECT sum(v) FROM t; SELECT * FROM t",
        store.url
    );
    assert_eq!(Folder::new().env(&store.env).hive("", &script).cells(), ["3|a:b", "2|c"]);
}

#[test]
fn tables_in_s3() {
    Store::minio().iter().for_each(check_tables_in);
}

#[test]
fn tables_in_hdfs() {
    Store::hadoop().iter().for_each(check_tables_in);
}
