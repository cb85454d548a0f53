//! `planish sql --dialect hive`.

use serde_json::{Value, json};

use crate::support::{Folder, Ran, input};

const ORDERS: &str = r#"
{"Id": 1, "Shop": "a", "n": 2, "price": "1.5", "tags": ["x", "y"], "items": [{"sku": "p", "qty": 1}], "raw": "{\"k\": 7}"}
{"Id": 2, "Shop": "b", "n": null, "price": "free", "tags": [], "items": [{"sku": "q", "qty": 2}, {"sku": "r", "qty": 3}]}
{"Id": 3, "Shop": "a", "n": 5, "price": "4", "tags": ["x", null], "extra": {"Key": 9}}
"#;

fn hive(query: &str) -> Ran {
    input(ORDERS).sql("in.json --dialect hive", query)
}

fn is_same(want: &Value, got: &Value) -> bool {
    match (want, got) {
        (Value::Number(want), Value::Number(got)) => want.as_f64() == got.as_f64(),
        (Value::Array(want), Value::Array(got)) => {
            want.len() == got.len() && want.iter().zip(got).all(|(want, got)| is_same(want, got))
        }
        _ => want == got,
    }
}

/// Each line has an expression and the value that Hive 2.3.9 gave it.
#[test]
fn expressions_have_the_values_that_hive_gives_them() {
    let lines = include_str!("../../cases/hive-expressions.tsv").lines();
    let (exprs, values): (Vec<_>, Vec<_>) =
        lines.map(|line| line.split_once('\t').unwrap()).unzip();
    let row = Folder::new().sql("--dialect hive", &format!("SELECT {}", exprs.join(",\n"))).rows()
        [0]
    .take();
    assert_eq!(row.as_object().unwrap().len(), exprs.len());
    for ((expr, value), got) in exprs.iter().zip(values).zip(row.as_object().unwrap().values()) {
        assert!(
            is_same(&serde_json::from_str(value).unwrap(), got),
            "{expr}: expected {value}, got {got}"
        );
    }
}

#[test]
fn doubles_and_decimals_round_as_their_digits_do() {
    // Multiples of a large prime, with ties among them, as millionths.
    let all: Vec<i64> = (-2000..2000_i64)
        .map(|n| n * 982_451_653 % 10_i64.pow(3 + n.rem_euclid(9) as u32) / 50 * 50)
        .collect();
    let folder = input(all.iter().map(|n| format!("{{\"x\": \"{n}e-6\"}}\n")).collect::<String>());
    for places in [0, 2, 4] {
        let unit = 10_i64.pow(6 - places);
        let rounded = all
            .iter()
            .map(|n| ((n + n.signum() * unit / 2) / unit) as f64 / 10_f64.powi(places as i32));
        let query = format!(
            "SELECT round(x, {places}) a, double(round(CAST(x AS decimal(20,6)), {places})) b FROM flowfile"
        );
        let (ran, want) = (folder.sql("in.json --dialect hive", &query), Value::from_iter(rounded));
        assert_eq!([ran.column("a"), ran.column("b")], [want.clone(), want]);
    }
}

#[test]
fn no_integer_wraps() {
    let ran = hive(
        "SELECT 2147483647 + 1, CAST(300 AS tinyint), CAST(1e10 AS int), CAST('false' AS boolean), tinyint(-int(3))",
    );
    assert_eq!(ran.cells(), ["2147483648|null|null|false|-3"]);
    hive("SELECT 9223372036854775807 + n FROM flowfile").fails(1, "an overflow");
}

#[test]
fn names_are_lower_case_or_numbered() {
    let rows = hive("SELECT f.ID, Shop AS `The Shop`, n * 2, extra.key, value FROM (SELECT *, 0 value FROM FLOWFILE) f WHERE id = 3").rows();
    assert_eq!(rows, json!([{"id": 3, "the shop": "a", "_c2": 10, "key": 9, "value": 0}]));
    assert_eq!(
        hive("SELECT _c1 FROM (SELECT id, n + 1 FROM flowfile) t").cells(),
        ["3", "null", "6"]
    );
    assert!(hive("SELECT * FROM flowfile").text().starts_with(r#"{"id":1,"shop":"a","#));
}

#[test]
fn null_is_the_smallest_value() {
    assert_eq!(hive("SELECT n FROM flowfile ORDER BY n").cells(), ["null", "2", "5"]);
    assert_eq!(
        hive("SELECT n FROM flowfile DISTRIBUTE BY shop SORT BY n DESC").cells(),
        ["5", "2", "null"]
    );
    assert_eq!(hive("SELECT n FROM flowfile CLUSTER BY n LIMIT 1, 1").cells(), ["2"]);
    let ranks = "SELECT row_number() OVER (ORDER BY n), rank() OVER (DISTRIBUTE BY shop SORT BY n DESC), \
        lag(n, 1, 0.5) OVER (ORDER BY id), last_value(n, true) OVER (ORDER BY id) FROM flowfile ORDER BY id";
    assert_eq!(hive(ranks).cells(), ["2|2|0.5|2", "1|1|2.0|2", "3|1|null|5"]);
}

#[test]
fn text_is_a_number_where_it_can_be() {
    assert_eq!(
        hive("SELECT id, price * 2 FROM flowfile WHERE price > 1").cells(),
        ["1|3.0", "3|8.0"]
    );
    let joined = "SELECT a.id FROM flowfile a JOIN flowfile b ON a.id + 1 = b.price";
    assert_eq!(hive(joined).cells(), ["3"]);
    assert_eq!(
        hive("SELECT 0.5 x UNION ALL SELECT 1e-20 UNION ALL SELECT NULL ORDER BY x").cells(),
        ["null", "1e-20", "0.5"]
    );
}

#[test]
fn aggregates() {
    let query = "SELECT shop, count(1), sum(price), avg(n), avg(CAST(id AS decimal(4,1)) / 3), collect_list(n), collect_set(shop), \
        count(DISTINCT shop, n), percentile(n, 0.5), stddev(n) FROM flowfile GROUP BY shop HAVING count(*) > 0 ORDER BY shop";
    assert_eq!(
        hive(query).cells(),
        [
            r#"a|2|5.5|3.5|0.6666665|[2,5]|["a"]|2|3.5|1.5"#,
            r#"b|1|null|null|0.666667|[]|["b"]|0|null|null"#
        ]
    );
    let rolled =
        "SELECT upper(shop) s, sum(id) FROM flowfile GROUP BY upper(shop) WITH ROLLUP ORDER BY s";
    assert_eq!(hive(rolled).cells(), ["null|6", "A|4", "B|2"]);
    let cube = "SELECT grouping__id, percentile(id, array(0, 1)) FROM flowfile GROUP BY shop, n WITH CUBE HAVING GROUPING__ID > 2";
    assert_eq!(hive(cube).rows(), json!([{"grouping__id": 3, "_c1": [1.0, 3.0]}]));
    let sets = "SELECT shop, count(*) n FROM flowfile GROUP BY shop GROUPING SETS (shop, ()) ORDER BY shop";
    assert_eq!(hive(sets).cells(), ["null|3", "a|2", "b|1"]);
}

#[test]
fn lateral_views() {
    for (from, rows) in [
        (
            "id, t FROM flowfile LATERAL VIEW explode(tags) v AS t",
            &["1|x", "1|y", "3|x", "3|null"][..],
        ),
        (
            "id, v.col.sku FROM flowfile LATERAL VIEW OUTER explode(items) v",
            &["1|p", "2|q", "2|r", "3|null"],
        ),
        ("v.* FROM flowfile LATERAL VIEW posexplode(items.sku) v", &["0|p", "0|q", "1|r"]),
        ("s, q FROM flowfile LATERAL VIEW inline(items) v AS s, q WHERE q > 1", &["q|2", "r|3"]),
        (
            "k, z FROM flowfile LATERAL VIEW json_tuple(raw, 'k', 'z') v AS k, z",
            &["7|null", "null|null", "null|null"],
        ),
        (
            "t, b.id FROM flowfile a LATERAL VIEW explode(tags) v AS t JOIN flowfile b ON a.n = b.id",
            &["x|2", "y|2"],
        ),
        (
            "t, s FROM flowfile LATERAL VIEW explode(tags) v AS t LATERAL VIEW explode(items.sku) w AS s",
            &["x|p", "y|p"],
        ),
        ("explode(split(price, '\\\\.')) AS part FROM flowfile WHERE id = 1", &["1", "5"]),
        ("explode(str_to_map('a:1,b:2')) AS (k, v)", &["a|1", "b|2"]),
        ("stack(2, 'a', 1, 'b')", &["a|1", "b|null"]),
    ] {
        assert_eq!(hive(&format!("SELECT {from}")).cells(), rows, "{from}");
    }
}

#[test]
fn elements_count_from_zero() {
    let query = "SELECT tags[0], tags[id - 1], items[1].sku, extra['Key'], map('a', id)[shop], size(items) FROM flowfile";
    assert_eq!(
        hive(query).cells(),
        ["x|x|null|null|1|1", "null|null|r|null|null|2", "x|null|null|9|3|-1"]
    );
}

#[test]
fn joins_and_subqueries() {
    let semi = "SELECT a.id FROM flowfile a LEFT SEMI JOIN flowfile b ON a.id = b.n";
    assert_eq!(hive(semi).cells(), ["2"]);
    let nested = "WITH Big AS (SELECT id FROM flowfile WHERE n / 2 > 1) \
        SELECT /*+ MAPJOIN(a) */ id FROM flowfile a WHERE id IN (SELECT id FROM big) \
        OR EXISTS (SELECT 1 FROM flowfile b WHERE b.n = a.id) ORDER BY 1";
    assert_eq!(hive(nested).cells(), ["2", "3"]);
}

#[test]
fn what_is_not_supported_is_refused_by_name_and_line() {
    for (query, message) in [
        (
            "SELECT\nxpath_int(raw, 'a') FROM flowfile",
            "the function `xpath_int` is not supported\n --> line 2, column 1",
        ),
        ("SELECT subsrt(raw, 1) FROM flowfile", "did you mean `substr`?"),
        ("SELECT substr(raw) FROM flowfile", "`substr` cannot take 1 argument"),
        ("SELECT TRANSFORM (id) USING 'cat' FROM flowfile", "TRANSFORM is not supported"),
        ("SELECT * FROM flowfile TABLESAMPLE (10 PERCENT)", "TABLESAMPLE is not supported"),
        ("SELECT id, explode(tags) FROM flowfile", "must be alone in its SELECT"),
        ("SELECT tags + 1 FROM flowfile", "array<string> is no number"),
        ("SELECT CAST(id AS strng) FROM flowfile", "did you mean `string`?"),
        ("SELECT split(raw, '(') FROM flowfile", "the regular expression is not valid"),
        ("SELECT * FROM orders", "there is no table `orders`"),
    ] {
        hive(query).fails(2, message);
    }
}

#[test]
fn a_deep_query_is_refused_and_one_within_the_limit_runs() {
    assert_eq!(
        hive(&format!("SELECT id{} FROM flowfile LIMIT 1", " + 1".repeat(190))).cells(),
        ["191"]
    );
    hive(&format!("SELECT id{} FROM flowfile", " + 1".repeat(5000))).fails(2, "operators deep");
    hive(&format!("SELECT {}1{}", "abs(".repeat(5000), ")".repeat(5000))).fails(2, "too deep");
    hive(&format!("SELECT {}1{}", "nullif(".repeat(30), ", 2)".repeat(30))).fails(2, "too deep");
}

#[test]
fn a_shell_keeps_what_its_statements_declare() {
    let script = "SET hivevar:least=2;\nCREATE TABLE big AS\nSELECT id FROM flowfile WHERE id > ${least};\n\
        CREATE TABLE bad AS SELECT 9223372036854775807 + id FROM flowfile;\nSELECT id, ';' FROM big; SHOW TABLES;\n";
    let ran = input(ORDERS).pipe("sql in.json --dialect hive", script);
    ran.fails(1, "an overflow");
    let printed = String::from_utf8(ran.stdout).unwrap();
    assert_eq!(
        printed,
        "{\"id\":3,\"_c1\":\";\"}\n{\"tab_name\":\"big\"}\n{\"tab_name\":\"flowfile\"}\n"
    );
}
