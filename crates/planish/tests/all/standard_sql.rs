//! Queries to which DataFusion alone would give another answer than the standard.

use serde_json::{Value, json};

use crate::support::{Folder, Ran};

const T: &str = r#"
{"id": 1, "k": 1, "n": 5, "o": {"k": 2}, "x": -0.0}
{"id": 2, "k": 1, "n": 9, "o": {"k": 2}, "x": 0.0}
{"id": 3, "k": 2, "n": 1, "o": {"k": 3}, "x": 1.24}
{"id": 4, "k": null, "n": 7, "o": null, "x": null}
"#;

fn run(dialect: &str, query: &str) -> Ran {
    let folder = Folder::new().with("t.json", T).with("u.csv", "K,w\n1,10\n3,30\n,40\n");
    folder.sql(&format!("--table t=t.json --table u=u.csv --dialect {dialect}"), query)
}

/// `rows` are those of `query` in each of `dialects`, each as the list of its values.
#[track_caller]
fn check_in(dialects: &[&str], query: &str, rows: Value) {
    for dialect in dialects {
        let values = |row: &Value| Value::from_iter(row.as_object().unwrap().values().cloned());
        let got: Value =
            run(dialect, query).rows().as_array().unwrap().iter().map(values).collect();
        assert_eq!(got, rows, "{dialect}: {query}");
    }
}

#[track_caller]
fn check(query: &str, rows: Value) {
    check_in(&["standard", "hive"], query, rows)
}

#[track_caller]
fn check_standard(query: &str, rows: Value) {
    check_in(&["standard"], query, rows)
}

#[test]
fn a_subquery_keeps_an_order_whose_key_it_leaves_out() {
    check("SELECT sum(id) FROM (SELECT id FROM t ORDER BY n DESC LIMIT 2) z", json!([[6]]));
    check("SELECT id FROM t WHERE id IN (SELECT id FROM t ORDER BY n LIMIT 1)", json!([[3]]));
    check(
        "SELECT id FROM (SELECT id FROM t ORDER BY n DESC LIMIT 2) z ORDER BY id",
        json!([[2], [4]]),
    );
    check_standard(
        "SELECT id FROM (SELECT id FROM t ORDER BY n OFFSET 2) ORDER BY id",
        json!([[2], [4]]),
    );
    check_standard(
        "SELECT array_agg(id) FROM (SELECT id FROM t ORDER BY n)",
        json!([[[3, 1, 4, 2]]]),
    );
}

#[test]
fn the_key_of_using_comes_from_whichever_side_has_the_row() {
    let join =
        |kind| format!("FROM (SELECT id, k FROM t WHERE id IN (2, 3)) z {kind} JOIN u USING (k)");
    check(&format!("SELECT k {} WHERE w = 30", join("RIGHT")), json!([[3]]));
    check(
        &format!("SELECT * {} WHERE k > 0 ORDER BY k", join("FULL")),
        json!([[2, 1, 10], [3, 2, null], [null, 3, 30]]),
    );
    check(
        &format!(
            "SELECT k, z.k, c {} FULL JOIN (SELECT 3 k, 7 c) v USING (k) WHERE c = 7",
            join("FULL")
        ),
        json!([[3, null, 7]]),
    );
    check_standard(
        "SELECT * EXCLUDE (b) REPLACE (-a AS a) FROM (SELECT 1 k, 2 a) NATURAL FULL JOIN (SELECT 3 k, 4 b) ORDER BY k",
        json!([[1, -2], [3, null]]),
    );
    run("standard", "SELECT 1 FROM t JOIN u USING (id)").fails(2, "there is no column `id`");
}

#[test]
fn a_test_of_no_column_drops_a_total_too() {
    let none = "(SELECT max(w) FROM u) < 0";
    check(&format!("SELECT * FROM (SELECT count(*) c FROM t) z WHERE {none}"), json!([]));
    check_standard(&format!("SELECT k FROM t GROUP BY ROLLUP (k) HAVING {none}"), json!([]));
}

#[test]
fn intersect_all_and_except_all_count_copies() {
    let both =
        |operator| format!("SELECT * FROM (SELECT k FROM t {operator} ALL SELECT k FROM u) z");
    check(&both("INTERSECT"), json!([[1], [null]]));
    check(&(both("EXCEPT") + " ORDER BY k"), json!([[1], [2]]));
}

#[test]
fn in_is_null_where_a_null_might_have_matched() {
    check("SELECT id FROM t WHERE k NOT IN (SELECT k FROM u) OR id = 1", json!([[1]]));
    check("SELECT id FROM t WHERE k NOT IN (SELECT k FROM u WHERE w = id * 10)", json!([[2], [3]]));
    check(
        "SELECT k IN (SELECT k FROM u), k IN (SELECT k FROM u WHERE w < 40), \
         k IN (SELECT k FROM u WHERE w < 0) FROM t WHERE id > 1",
        json!([[true, true, false], [null, false, false], [null, null, false]]),
    );
    check(
        "SELECT count(*) FROM t WHERE k NOT IN (1, 5, 6, 7) OR k NOT IN (2, 3, 4, 8)",
        json!([[3]]),
    );
}

#[test]
fn a_subquery_may_go_by_a_field_and_counts_no_rows_as_zero() {
    let count = "(SELECT count(*) FROM t i WHERE i.o.k = t.k)";
    check(&format!("SELECT {count} FROM t"), json!([[0], [0], [2], [0]]));
    check(
        &format!("SELECT id FROM t WHERE 0 IN {count} AND EXISTS {count}"),
        json!([[1], [2], [4]]),
    );
    let second = "SELECT id FROM t WHERE EXISTS (SELECT 1 FROM u WHERE u.k = t.k LIMIT 1 OFFSET 1)";
    run("standard", second).fails(2, "cannot have a limit");
}

#[test]
fn numbers_keep_their_digits() {
    check(
        "SELECT count(DISTINCT x), count(CASE WHEN x IN (0, 2, 3, 4) THEN 1 END) FROM t",
        json!([[2, 2]]),
    );
    check_standard(
        "SELECT lag(n, 1, 0.5) OVER (ORDER BY id) FROM t LIMIT 2",
        json!([[0.5], [5.0]]),
    );
    check_standard("SELECT trunc(9007199254740993, 0)", json!([[9007199254740993_i64]]));
    check_standard(
        "SELECT id FROM t WHERE CAST(CAST(x AS DECIMAL(6, 2)) AS DECIMAL(6, 1)) = 1.2",
        json!([[3]]),
    );
    check_in(&["hive"], "SELECT percentile(n * 1024, 1 / 1024) FROM t", json!([[1036.0]]));
    check_standard(
        "SELECT percentile_cont(0.0009765625) WITHIN GROUP (ORDER BY n * 1024 DESC) FROM t",
        json!([[9210.0]]),
    );
}

#[test]
fn spans_of_time_compare_by_their_length() {
    let february = "TIMESTAMP '2024-03-01 00:00:00' - TIMESTAMP '2024-02-01 00:00:00'";
    check_standard(
        &format!(
            "SELECT {february} > INTERVAL '28' DAY, INTERVAL '36' HOUR BETWEEN INTERVAL '1' DAY AND \
             INTERVAL '2' DAY, DATE '2024-01-01' + INTERVAL '12' HOUR"
        ),
        json!([[true, true, "2024-01-01T12:00:00"]]),
    );
}

#[test]
fn a_field_of_an_empty_array_is_an_empty_array() {
    let folder = Folder::new().with("t.json", r#"{"a": [{"b": 1}]} {"a": []} {}"#);
    assert_eq!(
        folder.sql("t.json", "SELECT a.b FROM FLOWFILE").column("b"),
        json!([[1], [], null])
    );
}

#[test]
fn a_failure_after_a_merge_stops_the_run_even_with_rejects() {
    let folder = Folder::new().with("t.json", T).with("out.csv", "old");
    for query in [
        "SELECT 1 / (count(*) - 2) FROM FLOWFILE GROUP BY k",
        "SELECT 1 / (a.id - b.id) FROM FLOWFILE a JOIN FLOWFILE b USING (k)",
    ] {
        let ran = folder.sql("t.json -o out.csv --rejects bad.ndjson", query);
        ran.says("a division by zero").fails(1, "no one record can be rejected");
        assert_eq!(folder.names(), ["out.csv", "t.json"]);
        assert_eq!(folder.read("out.csv"), "old");
    }
}

#[test]
fn a_comment_ends_with_any_line_end() {
    check("SELECT id FROM t -- the last\rWHERE id = 4\r", json!([[4]]));
}

#[test]
fn is_distinct_from_binds_more_tightly_than_and() {
    check("SELECT id FROM t WHERE k IS DISTINCT FROM 1 AND id > 3 OR id = 1", json!([[1], [4]]));
    check("SELECT id FROM t WHERE NOT k + 1 IS NOT DISTINCT FROM 1 + 1 AND id < 4", json!([[3]]));
}

#[test]
fn records_with_null_fields_match_in_a_join() {
    let records = r#"{"o": {"a": 0, "b": null}} {"o": {"a": 0, "b": 1}} {"o": {"a": 1, "b": 1}} "#;
    let query = "SELECT o FROM FLOWFILE INTERSECT ALL (SELECT o FROM FLOWFILE LIMIT 3)";
    Folder::new().with("t.json", records.repeat(9)).sql("t.json", query).says("3 rows out");
}
