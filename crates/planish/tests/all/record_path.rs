//! RecordPath in `--field`: each function, and what is refused.

use std::collections::BTreeSet;

use planish_schema::path::Function;
use serde_json::{Value, json};

use crate::support::{Ran, input};

const RECORD: &str = r#"{"s": "Fjord Å", "n": 7, "f": 2.5, "z": null, "big": 9223372036854775807,
    "xs": [{"k": "a", "n": 1}, {"k": "b"}], "ms": 1657791005250, "mixed": [1, "1"], "re": "o(r)"}"#;

fn field(path: &str) -> Ran {
    input(RECORD).run_args(&["flatten", "in.json", "--field", &format!("x={path}")], b"")
}

/// The digests and UUIDs are those of Python's `hashlib` and `uuid`.
fn examples() -> Vec<(&'static str, Value)> {
    vec![
        ("add(/n, /f)", json!(9.5)),
        ("add(/z, 1)", json!(null)),
        ("subtract(/n, '10')", json!(-3)),
        ("multiply(/n, /n)", json!(49)),
        ("divide(-7, 2)", json!(-3)),
        ("toNumber('1e2')", json!(100.0)),
        ("toNumber(toDate('1970-01-02', 'yyyy-MM-dd'))", json!(86_400_000)),
        ("anchored(/xs, /k)", json!(["a", "b"])),
        ("arrayOf(/xs[*]/n)", json!([1, null])),
        ("arrayOf(/xs[9])", json!([])),
        ("arrayOf(/n, /s)", json!([7, "Fjord Å"])),
        ("base64Encode(toBytes('hi', 'UTF-16'))", json!("L3Y4QWFBQnA=")),
        ("base64Decode('aGk')", json!("hi")),
        ("coalesce(/z, /nope, /f, 0)", json!(2.5)),
        (
            "concat(/z, /f, multiply(/f, 4000000), /xs[1])",
            json!(r#"null2.51.0E7{"k":"b","n":null}"#),
        ),
        ("count(//n)", json!(2)),
        ("escapeJson(/mixed)", json!(r#"[1,"1"]"#)),
        ("fieldName(/xs[0])", json!("xs")),
        (
            "format(/ms, \"EEEE, d MMMM yyyy 'at' h:mm a Z\", 'America/New_York')",
            json!("Thursday, 14 July 2022 at 5:30 AM -0400"),
        ),
        ("hash(/n, 'MD5')", json!("8f14e45fceea167a5a36dedd4bea2543")),
        ("hash(/s, 'SHA-1')", json!("929acc707703964e795c2bd477f5abbdb59f3932")),
        (
            "hash(/s, 'SHA-256')",
            json!("6b2a0ce8140c9defebc9e309262d3c07fbe88e010ded702578f31f31a79c7956"),
        ),
        ("join(/n, /xs[*]/k, /mixed)", json!("a7b7171")),
        ("mapOf(/xs[0]/k, /f, 'z', /z)", json!({"a": "2.5", "z": "null"})),
        ("padLeft(/s, 9, 'xy')", json!("xyFjord Å")),
        ("padRight(/z, 3)", json!(null)),
        ("recordOf('n', /n, 'first', /xs[0])", json!({"n": 7, "first": {"k": "a", "n": 1}})),
        ("recordOf(/s, /n)", json!({"Fjord Å": 7})),
        ("replace(/s, 'r', '$1')", json!("Fjo$1d Å")),
        ("replaceNull(/xs[*]/n, 0)", json!([1, 0])),
        ("replaceRegex(/s, /re, '$10\\$')", json!("Fjr0$d Å")),
        ("replaceRegex(/s, '(?<=j)\\w+|\\w$', '_')", json!("Fj_ Å")),
        ("substring(/s, -3, -1)", json!(" Å")),
        ("substring(/s, 9, 12)", json!("")),
        ("substringAfter(/s, '')", json!("Fjord Å")),
        ("substringAfterLast('a.b.c', '.')", json!("c")),
        ("substringBefore(/z, 'a')", json!(null)),
        ("substringBeforeLast('a.b.c', '.')", json!("a.b")),
        ("toBytes('Å', 'ISO-8859-1')", json!("xQ==")),
        (
            "toDate('2024-03-31 02:30', 'yyyy-MM-dd HH:mm', 'Europe/Berlin')",
            json!("2024-03-31T01:30:00Z"),
        ),
        ("toDate('Jul 4 24 12:05 am', 'MMM d yy hh:mm[:ss] a')", json!("2024-07-04T00:05:00Z")),
        ("toDate(/n, 'yyyy')", json!(7)),
        ("toLowerCase(/s)", json!("fjord å")),
        ("toString(toBytes(/s, 'UTF-16LE'), 'UTF-16LE')", json!("Fjord Å")),
        ("toUpperCase(/xs[*]/k)", json!(["A", "B"])),
        ("trim(' \\ta ')", json!("a")),
        ("unescapeJson('[1.50, {\"a\": null}]', 'true')", json!([1.5, {"a": null}])),
        ("uuid5(/s)", json!("96c4d3c3-f7b1-5ed5-a586-53b44e56c601")),
        (
            "uuid5(/s, '6ba7b810-9dad-11d1-80b4-00c04fd430c8')",
            json!("08003ff6-acf9-5f5b-aa67-4c5f415b4d3e"),
        ),
        ("/xs[*]/n!=2", json!([true, false])),
        ("/big > '9223372036854775806.5'", json!(true)),
        ("/xs[*][1 = ./n]/k", json!("a")),
    ]
}

#[test]
fn each_function_gives_its_value() {
    let fields =
        examples().into_iter().enumerate().map(|(at, (path, _))| format!("--field={at}={path}"));
    let fields: Vec<_> = fields.collect();
    let args: Vec<_> =
        ["flatten", "in.json"].into_iter().chain(fields.iter().map(String::as_str)).collect();
    let row = input(RECORD).run_args(&args, b"").rows()[0].take();
    for (at, (path, want)) in examples().into_iter().enumerate() {
        assert_eq!(row[at.to_string()], want, "{path}");
    }
}

#[test]
fn no_function_lacks_an_example() {
    let called: BTreeSet<_> =
        examples().iter().filter_map(|example| Some(example.0.split_once('(')?.0)).collect();
    assert_eq!(called, Function::ALL.iter().map(|function| function.name()).collect());
}

#[test]
fn a_value_that_a_function_cannot_take_makes_the_record_bad() {
    field("add(/big, 1)")
        .fails(1, "record 1, field `x`: expected a result within 64 bits in `add(/big, 1)`");
    field("add(/s, 1)").fails(1, "expected a number for add");
    field("toBytes(/s, 'US-ASCII')").fails(1, "text that the character set has");
    field("padLeft(/s, 9999999999)").fails(1, "at most 256 MiB");
    field("/xs[*][./k != 'c']/k").fails(1, "expected one match in `/xs[*][./k != 'c']/k`, found 2");
}

#[test]
fn a_bad_path_is_refused_with_its_place_before_data_is_read() {
    let refused = |path: &str| {
        input("no JSON").run_args(&["flatten", "in.json", "--field", &format!("x={path}")], b"")
    };
    refused("toUppercase(/s)").fails(2, "did you mean `toUpperCase`?\n  toUppercase(/s)\n  ^");
    refused("substring(/s, 1)").fails(2, "`substring` takes 3 arguments");
    refused("/f[. > 2.5]").fails(2, "needs quotes: '2.5'\n  /f[. > 2.5]\n         ^");
    refused("/xs[./n]").fails(2, "expected a comparison");
    refused("replaceRegex(/s, '(', '')").fails(2, "regular expression is not valid");
    refused("replaceRegex(/s, 'a', '$1')").fails(2, "a group after each `$`");
    refused("toDate(/s, 'YYYY')").fails(2, "write `y`");
    refused("toDate(/s, 'yyyy', 'Europe/Berlim')").fails(2, "did you mean `Europe/Berlin`?");
    refused("hash(/s, 'CRC')").fails(2, "there is no hash `CRC`");
    refused(&format!("{}/s{}", "trim(".repeat(5000), ")".repeat(5000))).fails(2, "nest at most 64");
}

#[test]
fn a_function_sees_the_exploded_element_of_its_row() {
    let args = [
        "flatten",
        "in.json",
        "--explode",
        "/xs",
        "--field",
        "x=concat(/n, /xs/k, /xs[*]/k, /xs[0]/k)",
    ];
    assert_eq!(input(RECORD).run_args(&args, b"").column("x"), json!(["7aaa", "7bba"]));
}
