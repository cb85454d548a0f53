//! `planish sql`.

use serde_json::{Value, json};

use crate::support::{Folder, input, record};

const ORDERS: &str = r#"
{"id": 1, "user": {"name": "Mira", "age": 34}, "lines": [{"sku": "pen", "qty": 2}, {"sku": "ink", "qty": 7}], "m": 7, "t": "10"}
{"id": 2, "user": {"name": "Tomas", "age": 0}, "lines": [], "m": "n/a", "t": "9"}
{"id": 3, "user": null, "lines": [{"sku": "pad", "qty": 0}, {"sku": "pen", "qty": 1}], "m": {"k": [1, "2"]}, "t": "2.5"}
"#;

fn orders() -> Folder {
    input(ORDERS).with("cities.csv", "ID,city\n3,Brno\n1,Oslo\n")
}

/// The rows of `query`, each as the list of its values.
#[track_caller]
fn values(query: &str) -> Value {
    let rows = orders().sql("in.json --table c=cities.csv", query).rows();
    let values = |row: &Value| Value::from_iter(row.as_object().unwrap().values().cloned());
    rows.as_array().unwrap().iter().map(values).collect()
}

/// `count` records, over several chunks.
fn many(count: u64) -> String {
    let line = |n: u64| format!("{{\"n\":{n},\"k\":{},\"pad\":\"{:060}\"}}\n", n * 7919 % count, n);
    (0..count).map(line).collect()
}

#[test]
fn a_name_matches_exactly_and_then_in_any_case() {
    let folder = input(r#"{"id": 1, "ID": 2, "User": {"Name": "a"}, "a.b": 3}"#);
    let rows =
        folder.sql("in.json", "SELECT id, ID, user.name, a.b, 1 + 1, id FROM flowfile").rows();
    assert_eq!(rows, json!([{"id": 1, "ID": 2, "name": "a", "b": 3, "EXPR$4": 2, "id0": 1}]));
    folder.sql("in.json", "SELECT Id FROM FLOWFILE").fails(2, "`Id` could be `id` or `ID`");
}

#[test]
fn a_bad_query_is_refused_with_its_place_and_the_nearest_name() {
    let unread = input("no JSON");
    unread
        .sql("in.json", "SELECT 1\nFROM FLOWFIL")
        .fails(2, "did you mean `FLOWFILE`?\n --> line 2, column 6\n  FROM FLOWFIL\n       ^");
    unread.sql("in.json", "SELECT uper(a) FROM FLOWFILE").fails(2, "did you mean `upper`?");
    unread.sql("in.json", "SELECT RPATH(a, '/b[') FROM FLOWFILE").fails(2, "  /b[\n     ^");
    unread
        .sql("in.json", "SELECT a FROM FLOWFILE WHERE")
        .fails(2, "expected an expression, found the end");
    unread.sql("in.json", "SELECT 1; DROP TABLE FLOWFILE").fails(2, "only queries");
    unread.sql("in.json", &format!("SELECT 1{}", " + 1".repeat(20_000))).fails(2, "operators deep");
    orders().sql("in.json", "SELECT idd FROM FLOWFILE").fails(2, "did you mean `id`?");
    orders()
        .sql("in.json", "SELECT user.nmae FROM FLOWFILE")
        .fails(2, "did you mean `name`?\n --> line 1, column 13");
}

#[test]
fn integers_never_wrap() {
    let folder = input(r#"{"n": 9223372036854775807} {"n": 1} {"n": -9223372036854775808}"#);
    assert_eq!(folder.sql("in.json", "SELECT sum(n) AS s FROM FLOWFILE").column("s"), json!([0]));
    for expr in
        ["n + 1", "n * 2", "-n", "n - 1", "abs(n)", "n / -1", "CAST(n AS INT)", "1.0 / (n - n)"]
    {
        folder.sql("in.json", &format!("SELECT {expr} AS x FROM FLOWFILE")).fails(1, "field `x`");
    }
    folder.sql("in.json", "SELECT sum(n) FROM FLOWFILE WHERE n > 0").fails(1, "overflow");
}

#[test]
fn text_and_decimals_are_numbers_without_loss() {
    assert_eq!(
        values("SELECT t * 2, t > 9, m = 7 FROM FLOWFILE"),
        json!([[20.0, true, true], [18.0, false, false], [5.0, false, false]])
    );
    let folder = input(r#"{"d": 12345678901234567890.5, "t": "9007199254740993"}"#);
    let ran =
        folder.sql("in.json", "SELECT d * 1.1 AS a, d > 12345678901234567890.4 AS b FROM FLOWFILE");
    assert_eq!(ran.text(), "{\"a\":13580246791358024679.55,\"b\":true}\n");
    folder.sql("in.json", "SELECT t + 0 FROM FLOWFILE").fails(1, "a number that a double holds");
}

#[test]
fn a_mixed_column_keeps_its_kinds_for_paths_and_is_text_elsewhere() {
    assert_eq!(
        values("SELECT m.k[2], CARDINALITY(m.k) FROM FLOWFILE WHERE id = 3"),
        json!([["2", 2]])
    );
    assert_eq!(
        values(
            "SELECT upper(m) FROM FLOWFILE WHERE id = 2 UNION ALL SELECT m FROM FLOWFILE WHERE id = 2"
        ),
        json!([["N/A"], ["n/a"]])
    );
    assert_eq!(
        values("SELECT f.m FROM FLOWFILE f LEFT JOIN c ON c.id = f.id WHERE c.city IS NULL"),
        json!([["n/a"]])
    );
}

#[test]
fn unnest_gives_elements_fields_and_ordinals() {
    assert_eq!(
        values(
            "SELECT id, l.sku, n FROM FLOWFILE, UNNEST(lines) WITH ORDINALITY AS u(l, n) WHERE l.qty > 1"
        ),
        json!([[1, "pen", 1], [1, "ink", 2]])
    );
    assert_eq!(
        values(
            "SELECT id, s FROM FLOWFILE LEFT JOIN UNNEST(lines) AS u(s, q) ON TRUE WHERE id > 1"
        ),
        json!([[2, null], [3, "pad"], [3, "pen"]])
    );
    assert_eq!(
        values(
            "SELECT e FROM (SELECT array_agg(id) AS ids FROM FLOWFILE) CROSS JOIN UNNEST(ids) AS u(e)"
        ),
        json!([[1], [2], [3]])
    );
}

#[test]
fn rows_keep_their_order_through_joins_subqueries_and_windows() {
    let want = json!([[1, "Oslo"], [2, null], [3, "Brno"]]);
    assert_eq!(values("SELECT f.id, city FROM FLOWFILE f LEFT JOIN c ON c.id = f.id"), want);
    assert_eq!(
        values("SELECT id, (SELECT max(city) FROM c WHERE c.id = f.id) FROM FLOWFILE f"),
        want
    );
    assert_eq!(
        values("SELECT row_number() OVER (ORDER BY id DESC) FROM FLOWFILE"),
        json!([[3], [2], [1]])
    );
    assert_eq!(
        values("SELECT id FROM FLOWFILE OFFSET 1 ROWS FETCH FIRST 1 ROWS ONLY"),
        json!([[2]])
    );
}

#[test]
fn a_condition_guards_what_follows_it() {
    assert_eq!(
        values("SELECT id FROM FLOWFILE WHERE user.age <> 0 AND 68 / user.age = 2"),
        json!([[1]])
    );
    assert_eq!(
        values("SELECT user.age = 0 OR 68 / user.age = 2 FROM FLOWFILE"),
        json!([[true], [true], [null]])
    );
    assert_eq!(
        values("SELECT sum(68 / user.age) FILTER (WHERE user.age > 0) FROM FLOWFILE"),
        json!([[2]])
    );
}

#[test]
fn a_path_may_come_from_a_column() {
    let folder =
        input(r#"{"r": {"a": 1, "b": "x"}, "p": "/a"} {"r": {"a": 2, "b": "y"}, "p": "/b"}"#);
    assert_eq!(
        folder.sql("in.json", "SELECT RPATH(r, p) AS v FROM FLOWFILE").column("v"),
        json!([1, "y"])
    );
}

#[test]
fn an_expression_that_fails_rejects_its_record_alone_and_whole() {
    let folder = orders();
    for (query, want) in [
        ("SELECT 14 / l.qty AS x FROM FLOWFILE, UNNEST(lines) AS u(l)", json!([7, 2])),
        ("SELECT sum(14 / l.qty) AS x FROM FLOWFILE, UNNEST(lines) AS u(l)", json!([9])),
        (
            "SELECT id AS x FROM FLOWFILE ORDER BY RPATH_INT(lines[1], 'divide(8, /qty)')",
            json!([1, 2]),
        ),
        (
            "SELECT id AS x FROM FLOWFILE WHERE id IN (SELECT id FROM FLOWFILE WHERE CAST(t AS INT) > 0) OR id > 0",
            json!([1, 2]),
        ),
    ] {
        let ran = folder.sql("in.json --rejects bad", query);
        assert_eq!(ran.says("3 records in: 2 good, 1 rejected").column("x"), want, "{query}");
        assert_eq!(
            Vec::from_iter(folder.lines("bad").iter().map(|bad| bad["raw"].clone())),
            [ORDERS.lines().last().unwrap()]
        );
        folder.sql("in.json", query).fails(1, "in.json: record 3");
    }
}

#[test]
fn a_failure_after_rows_are_merged_stops_the_run_and_leaves_no_file() {
    let folder = orders();
    folder
        .sql("in.json --rejects bad -o out.csv", "SELECT 1 / (count(*) - 3) FROM FLOWFILE")
        .fails(1, "division by zero");
    assert_eq!(folder.names(), ["cities.csv", "in.json"]);
}

#[test]
fn only_the_named_leaves_are_decoded() {
    let inner = r#"{"type": "record", "name": "i", "fields": [{"name": "b", "type": "int"}, {"name": "c", "type": "int"}]}"#;
    let folder = input(r#"{"a": {"b": 1, "c": "no int"}}"#)
        .with("s.avsc", record(&format!(r#"{{"name": "a", "type": {inner}}}"#)));
    for query in [
        "SELECT a.b AS x FROM FLOWFILE",
        "SELECT max(RPATH_INT(f.a, '/b')) AS x FROM FLOWFILE f, FLOWFILE g",
    ] {
        assert_eq!(folder.sql("in.json --schema s.avsc", query).column("x"), json!([1]));
        let plan = folder.sql("in.json --schema s.avsc", &format!("EXPLAIN {query}"));
        assert!(plan.text().contains("leaves: a.b\n"), "{}", plan.text());
    }
}

#[test]
fn a_limit_stops_the_reading_under_a_schema() {
    let text = format!("{{\"n\":1}}\nbad\n{{\"n\":2}}\n{{\"n\":0}}\nbad\n{}", many(100_000));
    let folder = input(text).with("s.avsc", record(r#"{"name": "n", "type": "long"}"#));
    let ran = folder
        .sql("in.json --schema s.avsc --rejects bad", "SELECT 2 / n AS x FROM FLOWFILE LIMIT 2");
    assert_eq!(ran.says("3 records in: 2 good, 1 rejected; 2 rows out").column("x"), json!([2, 1]));
    folder.sql("in.json --schema s.avsc", "SELECT n FROM FLOWFILE LIMIT 1").says("1 record in");
    folder.sql("in.json --schema s.avsc", "SELECT n FROM FLOWFILE LIMIT 2").fails(1, "record 2");
    let ran = folder.sql(
        "in.json --schema s.avsc --rejects bad",
        "SELECT n FROM FLOWFILE LIMIT 2 OFFSET 50003",
    );
    assert_eq!(ran.column("n"), json!([50_000, 50_001]));
}

#[test]
fn a_late_record_has_its_say_in_types_and_names() {
    let folder = input(many(60_000) + r#"{"n": 0.5, "K": 1, "late": {"x": 4}}"#);
    let first = |query| folder.sql("in.json", query).column("x")[0].take();
    assert_eq!(first("SELECT sum(n) AS x FROM FLOWFILE"), json!(1_799_970_000.5));
    assert_eq!(first("SELECT sum(late.x) AS x FROM FLOWFILE"), json!(4));
    assert_eq!(first("SELECT count(K) AS x FROM FLOWFILE"), json!(1));
}

#[test]
fn sorts_joins_and_aggregates_give_the_same_rows_on_disk() {
    let folder = input(many(120_000));
    for query in [
        "SELECT n, pad FROM FLOWFILE ORDER BY k",
        "SELECT pad, count(*) AS c FROM FLOWFILE GROUP BY pad ORDER BY pad",
        "SELECT a.n, b.pad AS p, a.pad FROM FLOWFILE a JOIN FLOWFILE b ON a.k = b.n",
    ] {
        let (roomy, tight) =
            (folder.sql("in.json", query), folder.sql("in.json --memory-limit 8MiB", query));
        assert!(roomy.says("120000 rows out").text() == tight.text(), "{query}");
        let mut no_disk =
            folder.command(&["sql", "in.json", "--memory-limit", "8MiB", "-e", query]);
        assert_eq!(
            no_disk.env("TMPDIR", folder.path("missing")).output().unwrap().status.code(),
            Some(1)
        );
    }
}

#[test]
fn an_empty_input_has_any_column() {
    assert_eq!(
        input("").sql("in.json", "SELECT count(a.b) AS n FROM FLOWFILE").column("n"),
        json!([0])
    );
}

#[test]
fn a_script_reads_a_pipe_once_and_is_never_its_own_output() {
    let folder = Folder::new()
        .with("q.sql", "-- two\r\nSELECT max(a) AS x FROM FLOWFILE;\r\nSELECT ';' AS x;");
    assert_eq!(folder.pipe("sql -f q.sql", r#"{"a": 1} {"a": 2}"#).column("x"), json!([2, ";"]));
    folder.run("sql -f q.sql -o q.sql --to csv").fails(2, "also the input");
}

#[test]
fn the_shell_takes_statements_over_several_lines_and_goes_on_after_an_error() {
    let ran = orders().pipe("sql in.json", "SELECT count(*) AS n\nFROM FLOWFILE;\nSELECT nope FROM FLOWFILE;\nSHOW TABLES;\nSELECT 'a;\nb' AS n");
    ran.fails(2, "no column `nope`");
    assert_eq!(ran.stdout, b"{\"n\":3}\nFLOWFILE\n{\"n\":\"a;\\nb\"}\n");
}

#[test]
fn patterns_are_the_standards() {
    let query = r"SELECT 'Ann' SIMILAR TO '(A|B)%', 'Ann' SIMILAR TO 'A', 'Ann' NOT SIMILAR TO 'A.n',
        'a_1' SIMILAR TO '[a-c]!_[^x]+' ESCAPE '!', 'a\b' LIKE 'a\b', 'A%' LIKE 'A!%' ESCAPE '!',
        'Ab' LIKE 'A!%' ESCAPE '!', 'a\b' LIKE 'a' || '\_'";
    assert_eq!(values(query), json!([[true, false, true, true, true, true, false, true]]));
}

#[test]
fn casts_and_dates_are_as_nifi_has_them() {
    let query = "SELECT CAST(1500 AS TIMESTAMP) = TIMESTAMP '1970-01-01 00:00:01.5',
        CAST(TIMESTAMP '9999-12-31 00:00:00' AS BIGINT), EXTRACT(DOW FROM DATE '2022-07-17'),
        CAST('Ann' AS VARCHAR(2)), FLOOR(9007199254740993), CEILING(1.5), 1.000000000000000001e2 > 100";
    let expected =
        json!([[true, 253_402_214_400_000_i64, 1, "An", 9_007_199_254_740_993_i64, 2.0, true]]);
    assert_eq!(values(query), expected);
}

#[test]
fn text_is_compared_with_any_number_by_its_digits() {
    let query = "SELECT t > id, id * 5 > t, id > '1.5' FROM FLOWFILE";
    assert_eq!(
        values(query),
        json!([[true, false, false], [true, true, true], [false, true, true]])
    );
}

#[test]
fn a_union_of_numbers_is_ordered_by_size() {
    let union = r#"["null", "long", "double", "string"]"#;
    let folder = input(r#"{"n": 10, "k": 9} {"n": -9.5, "k": -10} {"n": 100, "k": 1e2} {"n": null} {"n": 0} {"n": -9.55} {"n": 9.5}"#)
        .with("s.avsc", record(&format!(r#"{{"name": "n", "type": {union}}}, {{"name": "k", "type": {union}, "default": null}}"#)));
    let column = |query: &str| folder.sql("in.json --schema s.avsc", query).column("n");
    assert_eq!(
        column("SELECT n FROM FLOWFILE ORDER BY n"),
        json!([-9.55, -9.5, 0, 9.5, 10, 100, null])
    );
    assert_eq!(column("SELECT min(n) || ' ' || max(n) AS n FROM FLOWFILE"), json!(["-9.55 100"]));
    assert_eq!(column("SELECT n FROM FLOWFILE WHERE n > k"), json!([10, -9.5]));
    let first =
        "SELECT first_value(n) OVER (ORDER BY n DESC NULLS LAST) AS n FROM FLOWFILE LIMIT 1";
    assert_eq!(column(first), json!(["100"]));
}

#[test]
fn an_outer_table_may_not_be_named_as_an_inner_column() {
    let query =
        "SELECT id FROM FLOWFILE t WHERE EXISTS (SELECT 1 FROM FLOWFILE u WHERE u.id < t.id)";
    orders().sql("in.json", query).fails(2, "`t` is a column and an outer table");
}
