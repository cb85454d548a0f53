//! A script's statements, and how its tables are read.

use serde_json::json;

use super::COMMAS;
use crate::support::Folder;

#[test]
fn nothing_runs_unless_all_of_a_script_can() {
    let start = "CREATE TABLE t (a int) LOCATION 'out';\nINSERT INTO t VALUES (1);\nSELECT 1;\n";
    for (last, message) in [
        ("SELECT b FROM t", "there is no column `b`"),
        ("GRANT ALL ON t TO USER me", "line 4: `GRANT` is not supported"),
        (
            "ALTER TABLE t DROP PARTITION (a = 1)",
            "line 4: `ALTER TABLE ... DROP PARTITION` is not supported",
        ),
        ("CREATE TABLE t (a int)", "line 4: `t` exists already"),
        (
            "CREATE TABLE u (a int) STORED AS ORC LOCATION 'u'",
            "line 4: files that are stored as ORC",
        ),
        (
            "CREATE TABLE u (a int) ROW FORMAT SERDE 'x.RegexSerDe'",
            "the SerDe `x.RegexSerDe` is not supported",
        ),
        ("CREATE TEMPORARY FUNCTION f AS 'my.Udf'", "line 4: the class `my.Udf`"),
        ("INSERT INTO t SELECT 1, 2", "line 4: the table takes 1 column"),
        ("LOAD DATA INPATH 'absent' INTO TABLE t", "line 4: absent"),
        ("SELECT\n'${day}'", "line 5: `${day}` has no value"),
        ("SELECT 'open", "line 4: this quote is never closed"),
    ] {
        let folder = Folder::new();
        let ran = folder.hive("", &format!("{start}{last};"));
        ran.fails(2, message);
        assert!(ran.stdout.is_empty() && !folder.path("out").exists(), "{last}");
    }
}

#[test]
fn variables() {
    let script = "ADD JAR /lib/*.jar ${unset}; SET note=it's;
        SET hivevar:a=1; SET hivevar:b=${a}0; SET sep=';';
        SET hivevar:v1=nested; -- ${unset}
        SELECT ${b}, ${hiveconf:sep}, \"${hiveconf:note}\", \"${v${a}}\", '${hiveconf:day}'";
    assert_eq!(Folder::new().hive("--param day=Mon", script).cells(), ["10|;|it's|nested|Mon"]);
    assert_eq!(Folder::new().hive("--param a=2", "SET hivevar:a=1; SELECT ${a}").cells(), ["2"]);
    Folder::new()
        .hive("--param a=${a}${a}", "SELECT ${a}")
        .fails(2, "name one another without end");
}

#[test]
fn inputs_go_to_the_table_that_needs_files() {
    let folder =
        Folder::new().with("in.csv", "1\n2\n").with("other.csv", "2\n").with("own/a", "7\n");
    let [bare, located] = ["CREATE TABLE t (a int);", "CREATE TABLE u (a int) LOCATION 'own';"];
    assert_eq!(
        folder.hive("--input in.csv", &format!("{bare}{located}SELECT t.a, u.a FROM t, u")).cells(),
        ["1|7", "2|7"]
    );
    assert_eq!(
        folder.hive("--input in.csv", &format!("{located}SELECT * FROM u")).cells(),
        ["1", "2"]
    );
    assert_eq!(folder.hive("--input in.csv", bare).cells(), ["1", "2"]);
    let two = format!("{bare}CREATE TABLE v LIKE t; SELECT a FROM t JOIN v USING (a)");
    folder.hive("--input in.csv", &two).fails(2, "could be for `t` or `v`");
    assert_eq!(folder.hive("--input in.csv --table V=other.csv", &two).cells(), ["2"]);
    folder.hive("", &format!("{bare}SELECT * FROM t")).says("`t` has no LOCATION and is empty");

    std::fs::write(
        folder.path("job/script.hql"),
        format!("{bare}SELECT sum(a) FROM t; SELECT count(*) FROM t"),
    )
    .unwrap();
    assert_eq!(folder.pipe("run job/script.hql --input -", "3\n4\n").cells(), ["7", "2"]);
}

#[test]
fn a_table_is_the_visible_files_of_its_folder() {
    let folder = Folder::new()
        .with("d/b.x", "2\n")
        .with("d/a", "1\n")
        .with("d/_SUCCESS", "x")
        .with("d/.a.crc", "x")
        .with("d/c", "");
    let script = "CREATE EXTERNAL TABLE t (a int) LOCATION 'd/'; SELECT * FROM t";
    assert_eq!(folder.hive("", script).cells(), ["1", "2"]);
    folder.hive("-o d/a --to csv", script).fails(2, "is also the input");
    folder.with("d/sub/e", "3\n").hive("", script).fails(1, "d/sub/e: it is in a subfolder");
    let ran = Folder::new().hive("", script);
    assert!(ran.says("there is no folder d/").cells().is_empty());
}

#[test]
fn delimited_text() {
    let read = |columns: &str, format: &str, text: &str| {
        let script = format!("CREATE TABLE t ({columns}) {format} LOCATION 'd'; SELECT * FROM t");
        Folder::new().with("d/a", text).hive("", &script)
    };
    let nested = "a array<int>, m map<string,array<string>>, s struct<x:int,y:string>";
    let ran = read(nested, "", "1\x02\\N\x01k\x03u\x04v\x02j\x017\n\x01\\N\n");
    assert_eq!(
        ran.cells(),
        [r#"[1,null]|{"k":["u","v"],"j":null}|{"x":7,"y":null}"#, "[]|null|null"]
    );
    let escaped = format!(r"{COMMAS} ESCAPED BY '\\' NULL DEFINED AS 'NA'");
    assert_eq!(
        read("a string, b int", &escaped, "x\\,y\\\\,+07\r\nNA,NA\r\n\r\n").cells(),
        [r"x,y\|7", "null|null", "|null"]
    );
    read("a string, b int", COMMAS, "x;1\n").says("some lines lack the delimiter");
    let quoted = "ROW FORMAT SERDE 'org.apache.hadoop.hive.serde2.OpenCSVSerde' WITH SERDEPROPERTIES ('separatorChar' = '\\;')";
    assert_eq!(
        read("a string, b int", quoted, "\"x;\"\"y\";007\n").rows(),
        json!([{"a": "x;\"y", "b": "007"}])
    );
    for (ty, text) in [
        ("int", "2.9"),
        ("int", " 1"),
        ("tinyint", "200"),
        ("date", "20200101"),
        ("varchar(2)", "abc"),
        ("boolean", "1"),
    ] {
        read(&format!("id int, v {ty}"), COMMAS, &format!("1,{text}\n")).fails(1, "`v`");
    }
}

#[test]
fn json_keys_match_in_any_case() {
    let folder = Folder::new().with(
        "d/a.json",
        r#"{"ID": 1, "Geo": {"LAT": 2.5}, "ts": "2020-01-02 03:04:05", "other": []}"#,
    );
    let script = "CREATE TABLE t (id int, geo struct<lat:double>, `time` timestamp)
        ROW FORMAT SERDE 'org.openx.data.jsonserde.JsonSerDe' WITH SERDEPROPERTIES ('mapping.time' = 'ts') LOCATION 'd';
        SELECT id, geo.lat, hour(`time`) FROM t";
    assert_eq!(folder.hive("", script).cells(), ["1|2.5|3"]);
}

#[test]
fn parquet_and_avro_columns_are_found_in_any_case_and_never_changed() {
    for format in ["parquet", "avro"] {
        let folder = Folder::new()
            .with("in.json", r#"{"ID": 3000000000, "Tags": [{"K": 1, "v": "x"}], "f": 0.5}"#)
            .with("d/_x", "");
        folder.run(&format!("convert in.json -o d/a.{format}")).text();
        let read = |columns: &str| {
            folder.hive(
                "",
                &format!(
                    "CREATE TABLE t ({columns}) STORED AS {format} LOCATION 'd'; SELECT * FROM t"
                ),
            )
        };
        assert_eq!(
            read("tags array<struct<z:int,k:int>>, id bigint, absent date").cells(),
            [r#"[{"z":null,"k":1}]|3000000000|null"#]
        );
        read("id int").fails(1, "the column `id`");
        read("f bigint").fails(1, "more digits than bigint holds");
        read("tags string").fails(1, "in `tags`, the file has array<struct");
    }
}

#[test]
fn partitions_come_from_folders_and_only_those_needed_are_read() {
    let folder = Folder::new()
        .with("d/day=2020-01-01/n=01/a", "1\n2\n")
        .with("d/day=a%2Fb/n=__HIVE_DEFAULT_PARTITION__/a", "3\n")
        .with("d/day=broken/n=2/a", "x\n")
        .with("late/a", "4\n");
    let table = "CREATE TABLE t (v int) PARTITIONED BY (day string, n int) LOCATION 'd'; MSCK REPAIR TABLE t;
        ALTER TABLE t ADD IF NOT EXISTS PARTITION (n = 9, day = 'z') LOCATION 'late';";
    let ran = folder.hive("", &format!("{table} SELECT * FROM t WHERE day <> 'broken' AND v > 1"));
    assert_eq!(ran.cells(), ["4|z|9", "2|2020-01-01|1", "3|a/b|null"]);
    folder.hive("", &format!("{table} SELECT sum(v) FROM t")).fails(1, "day=broken");
    folder
        .with("d/day=c/n=x/a", "1\n")
        .hive("", &format!("{table} SELECT * FROM t"))
        .fails(2, "partition column `n`");
}

#[test]
fn views_databases_and_descriptions() {
    let script = "CREATE DATABASE IF NOT EXISTS geo; USE geo;
        CREATE TABLE t AS SELECT 1 AS A, 2.50 b, array('x') c, ST_SetSRID(ST_Point(1, 2), 4326) g;
        CREATE VIEW v (n, srid) AS SELECT a + 1, ST_SRID(g) FROM t;
        USE default; ALTER TABLE geo.t SET TBLPROPERTIES ('note' = 'x');
        WITH t AS (SELECT 9 n) SELECT v.*, t.n FROM geo.v, t; DESCRIBE geo.t; DESC geo.v;
        USE geo; DROP DATABASE geo CASCADE; SHOW TABLES";
    let described =
        ["a|int|", "b|decimal(2,1)|", "c|array<string>|", "g|binary|", "n|bigint|", "srid|int|"];
    assert_eq!(Folder::new().hive("", script).cells(), [&["2|4326|9"][..], &described].concat());
    let chain: String =
        (1..40).map(|n| format!("CREATE VIEW v{n} AS SELECT a FROM v{};", n - 1)).collect();
    Folder::new()
        .hive("", &format!("CREATE VIEW v0 AS SELECT 1 a; {chain}"))
        .fails(2, "at most 32 deep");
}

#[test]
fn explaining_touches_no_table() {
    let folder = Folder::new();
    let script = "CREATE TABLE t (a int, b int) LOCATION 's3://bucket/in'; CREATE TABLE u (a int) LOCATION 'out';
        INSERT OVERWRITE TABLE u SELECT a FROM t";
    let ran = folder.hive("--explain", script);
    for line in [
        "read CSV from the folder s3://bucket/in",
        "leaves: a\n",
        "replace the files of the folder out",
    ] {
        assert!(ran.text().contains(line), "{}", ran.text());
    }
    assert!(!folder.path("out").exists());
}
