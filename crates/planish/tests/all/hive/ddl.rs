//! `CREATE TABLE` as a schema, and as what registers Parquet files.

use serde_json::json;

use crate::support::{Folder, input};

const TABLES: &str = "ADD JAR /lib/*.jar;
    CREATE TABLE ${db}.Visits (Id tinyint COMMENT 'a; b', `At` struct<Lat:double>) PARTITIONED BY (day string) LOCATION '${root}';
    CREATE TABLE pairs (a int, b string) ROW FORMAT DELIMITED FIELDS TERMINATED BY '|';
    CREATE TABLE places (name string, shape binary) ROW FORMAT SERDE 'com.esri.hadoop.hive.serde.EsriJsonSerDe';
    SELECT anything FROM anywhere;";

#[test]
fn a_table_is_a_schema() {
    let folder = input(r#"{"ID": 1, "at": {"LAT": 2}, "x": 0} {"id": 300}"#)
        .with("t.hql", TABLES)
        .with("000000_0", "1|\"x\n")
        .with("places.json", r#"{"attributes": {"NAME": "a"}, "geometry": {"x": 1, "y": 2}}"#);
    let ran = folder.run("flatten in.json --schema t.hql --type visits --rejects bad");
    assert_eq!(ran.says("1 rejected").rows(), json!([{"id": 1, "at.lat": 2.0}]));
    assert_eq!(folder.run("convert 000000_0 --schema t.hql --type PAIRS").cells(), ["1|\"x"]);
    assert_eq!(
        folder
            .sql(
                "places.json --schema t.hql --type places",
                "SELECT name, ST_Y(shape) FROM FLOWFILE"
            )
            .cells(),
        ["a|2.0"]
    );
    folder
        .run("schema t.hql")
        .fails(2, "there are `db.visits`, `pairs`, `places`; name one with --type");
}

#[test]
fn a_bad_type_is_named_with_its_line() {
    let deep = format!("{}int{}", "array<".repeat(100_000), ">".repeat(100_000));
    for (ty, message) in [
        ("strng", "did you mean `string`?"),
        ("decimal(40,2)", "from 1 to 38 digits"),
        ("int, A int", "two columns"),
        (&deep, "256 levels"),
    ] {
        let ran =
            Folder::new().with("t.hql", format!("CREATE TABLE t (\na {ty})")).run("schema t.hql");
        ran.says("t.hql: line 2: ").fails(2, message);
    }
}

#[test]
fn plain_names_are_found_by_name() {
    let ran = input(r#"{"Select": 1, "Geo": {"from": [1.5]}, "mixed": 1} {"mixed": "a"}"#)
        .run("schema in.json --as hive");
    let columns = "  `select` bigint,\n  `geo` struct<`from`:array<double>>,\n  `mixed` string";
    assert_eq!(
        ran.text(),
        format!("CREATE EXTERNAL TABLE `in` (\n{columns}\n)\nSTORED AS PARQUET;\n")
    );
}

#[test]
fn the_printed_table_reads_flattened_parquet() {
    let folder = input(r#"{"a": {"b": 1}, "a_b": 2, "A_B": 3, "it's;${x}": [{"x.y": true}]}"#)
        .with("My Table/day=1/_x", "");
    folder.run_args(&["flatten", "in.json", "-o", "My Table/day=1/a.parquet"], b"").text();
    let ran = folder.run_args(&["schema", "My Table", "--as", "hive"], b"");
    let rows = folder.hive("", &format!("{}SELECT * FROM my_table", ran.text())).rows();
    assert_eq!(
        rows,
        json!([{"a_b": 1, "a_b_2": 2, "a_b_3": 3, "it_s___x_": [{"x_y": true}], "day": "1"}])
    );
}

#[test]
fn one_file_is_registered_by_its_folder_with_what_hive_cannot_read() {
    let folder = Folder::new().with("d/_x", "");
    folder.sql("--dialect hive -o d/Sales.parquet", "SELECT 1.5 AS price, 1 AS `a b`").text();
    let ran = folder.run("schema d/Sales.parquet --as hive");
    let text = ran.says("`price` needs Hive 4").says("as in `a b`").text();
    assert!(
        text.starts_with("CREATE EXTERNAL TABLE `sales`") && text.contains("/d'\nTBLPROPERTIES"),
        "{text}"
    );
}
