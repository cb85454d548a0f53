//! JSONPath in `--field`: each step, operator and function, and what is refused.

use serde_json::{Value, json};

use crate::support::{Ran, input};

const RECORD: &str = r#"{"floor": 10, "v": ["a", "b", "c", "d", "e"], "w": [2, 4, 4, 4, 5, 5, 7, 9],
    "none": [], "grid": [[1], [2, 3]], "sizes": {"s": 10, "m": 20}, "@at": 1, "😀": 2,
    "tree": {"kids": [{"id": 2, "kids": [{"id": 3}]}, {"id": 4}], "id": 1},
    "stock": [
        {"sku": "nut", "qty": 4, "kg": 1.5, "bin": "A1", "tags": ["x", "y"], "ok": true, "at": {"r": 1}},
        {"sku": "bolt", "qty": 12, "bin": "B/2", "tags": [], "ok": false, "at": {"r": 2}},
        {"sku": "Nail", "qty": 30, "kg": 2.5, "bin": "12", "tags": ["y"]}]}"#;

fn field(records: &str, options: &[&str], path: &str) -> Ran {
    let field = format!("x={path}");
    input(records).run_args(&[&["flatten", "in.json", "--field", &field], options].concat(), b"")
}

/// Each path alone, when only its leaves are decoded, and beside one that reads everything.
#[track_caller]
fn assert_gives(records: &str, examples: &[(&str, Value)]) {
    for (path, want) in examples {
        for options in [&[][..], &["--field", "all=$.length()"]] {
            assert_eq!(&field(records, options, path).column("x")[0], want, "{path} {options:?}");
        }
    }
}

#[test]
fn a_definite_path_gives_one_value_or_null() {
    let examples = [
        ("sizes.s", json!(10)),
        ("@.sizes.['m']", json!(20)),
        ("@at", json!(1)),
        (r"$['\ud83d\ude00']", json!(2)),
        ("$.v.0", json!(null)),
        ("$.v[9]", json!(null)),
        ("$.stock.sku", json!(null)),
        ("$.sizes['m', 'nope', 's', 'm']", json!({"m": 20, "s": 10})),
        ("$.sizes['no', 'nope']", json!({})),
        ("$.v['a','b']", json!(null)),
    ];
    assert_gives(RECORD, &examples);
}

#[test]
fn index_lists_and_slices_give_lists() {
    let examples = [
        ("$.v[3, 0, 9, -1]", json!(["d", "a", null, "e"])),
        ("$.v[1:3]", json!(["b", "c"])),
        ("$.v[:1]", json!(["a"])),
        ("$.v[-2:]", json!(["d", "e"])),
        ("$.v[:-3]", json!(["a", "b"])),
        ("$.v[-3:-1]", json!(["c", "d"])),
        ("$.v[3:99:2]", json!(["d", "e"])),
        ("$.v[0:-1]", json!([])),
        ("$.v[:0]", json!([])),
        ("$.v[:-9223372036854775808]", json!([])),
        ("$.nope[0,1]", json!([])),
    ];
    assert_gives(RECORD, &examples);
}

#[test]
fn a_wildcard_pads_for_a_missing_name_or_index() {
    let examples = [
        ("$.stock[*].kg", json!([1.5, null, 2.5])),
        ("$.grid[*][1]", json!([null, 3])),
        ("$.grid[*][*]", json!([1, 2, 3])),
        ("$.sizes.*", json!([10, 20])),
        ("$.stock[*].at.r", json!([1, 2])),
        (
            "$.stock[1:]['sku','qty']",
            json!([{"sku": "bolt", "qty": 12}, {"sku": "Nail", "qty": 30}]),
        ),
        ("$['sizes','tree'].id", json!([null, 1])),
        ("$.v[*].name", json!([])),
        ("$.none[*]", json!([])),
        ("$.nope[*].a", json!([])),
    ];
    assert_gives(RECORD, &examples);
}

#[test]
fn a_scan_takes_own_members_first_and_never_pads() {
    let examples = [
        ("$..id", json!([1, 2, 3, 4])),
        ("$..kg", json!([1.5, 2.5])),
        ("$..kids[0].id", json!([2, 3])),
        ("$.grid..*", json!([[1], [2, 3], 1, 2, 3])),
        ("$.grid..[1]", json!([[2, 3], 3])),
        ("$..[?(@.id > 2)].id", json!([3, 4])),
        ("$..['sku','kg']", json!([{"sku": "nut", "kg": 1.5}, {"sku": "Nail", "kg": 2.5}])),
        ("$..nope", json!([])),
    ];
    assert_gives(RECORD, &examples);
}

#[test]
fn each_operator_keeps_the_elements_that_pass() {
    let conditions = [
        ("@.qty == '4'", "nut"),
        ("@.qty==4.0", "nut"),
        ("@.bin == 12", "Nail"),
        ("@.bin === 12 || @.qty === 4.0", "nut"),
        ("@.qty !== '4'", "nut bolt Nail"),
        ("@.kg != 1.5", "bolt Nail"),
        ("@.kg == null", "bolt"),
        ("@.ok == false", "bolt"),
        ("@.tags == ['y']", "Nail"),
        ("@.at == {'r': 2}", "bolt"),
        ("@.qty < $.floor", "nut"),
        ("12 <= @.qty", "bolt Nail"),
        ("@.kg > -1e1", "nut Nail"),
        ("@.sku >= \"bolt\"", "nut bolt"),
        ("@.qty > '1' || @.bin > 1", ""),
        ("@.sku =~ /n.*/i", "nut Nail"),
        ("@.sku =~ /ol/", ""),
        (r"@.bin =~ /B\/\d/", "bolt"),
        ("@.sku in ['nut', 'Nail']", "nut Nail"),
        ("@.qty NIN [4, 30]", "bolt"),
        ("'x' in @.tags", "nut"),
        ("@.qty in $.w[*]", "nut"),
        ("@.sku contains 'ol' || @.tags contains 'x'", "nut bolt"),
        ("@.sku size 3 || @.tags size 1", "nut Nail"),
        ("@.tags empty true", "bolt"),
        ("@.tags empty false", "nut Nail"),
        ("@.tags anyof ['x', 'z']", "nut"),
        ("@.tags noneof ['x']", "bolt Nail"),
        ("@.tags subsetof ['y']", "bolt Nail"),
        ("@.tags.length() > 1", "nut"),
        ("@.ok", "nut bolt"),
        ("!@.kg", "bolt"),
        ("@.tags[1]", "nut"),
        ("@.tags[?(@ == 'y')]", "nut Nail"),
        ("@.qty == 4 || @.qty > 5 && @.ok == false", "nut bolt"),
        ("(@.qty == 4 || @.qty > 5) && !(@.ok == false)", "nut Nail"),
    ];
    for (condition, skus) in conditions {
        let want = json!(Vec::from_iter(skus.split_whitespace()));
        assert_gives(RECORD, &[(&format!("$.stock[?({condition})].sku"), want)]);
    }
}

#[test]
fn a_filter_tests_scalar_elements_or_an_object_itself() {
    let examples = [
        ("$.w[?(@ > 5)]", json!([7, 9])),
        ("$.w[?(@ > 5)][0]", json!([])),
        ("$.sizes[?(@.s == 10)].m", json!([20])),
        ("$[?(@.floor > 10)].floor", json!([])),
        ("$.floor[?(@ == 10)]", json!([])),
    ];
    assert_gives(RECORD, &examples);
}

#[test]
fn functions_apply_to_each_match_and_total_their_arguments() {
    let examples = [
        ("$.w.length()", json!(8)),
        ("$.sizes.size()", json!(2)),
        ("$.v[0].length()", json!(null)),
        ("$.nope.length()", json!(null)),
        ("$.w.sum()", json!(40.0)),
        ("$.w.min()", json!(2.0)),
        ("$.w.max()", json!(9.0)),
        ("$.w.avg()", json!(5.0)),
        ("$.w.stddev()", json!(2.0)),
        ("$.v.sum()", json!(null)),
        ("$.sizes.keys()", json!(["s", "m"])),
        ("$.w.first()", json!(2)),
        ("$.grid.last()", json!([2, 3])),
        ("$.none.first()", json!(null)),
        ("$.v.concat()", json!("abcde")),
        ("$.concat($.v[0], '-', $.floor)", json!("a-10")),
        ("$.stock[*].tags.length()", json!([2, 0, 1])),
        ("$.grid[*].sum()", json!([1.0, 5.0])),
        ("$.sum($.stock[*].qty)", json!(46.0)),
        ("$.max($.w, 9.5)", json!(9.5)),
        ("$..kg.sum()", json!(4.0)),
    ];
    assert_gives(RECORD, &examples);
}

#[test]
fn a_mixed_value_keeps_its_nulls_and_its_kinds() {
    let records = r#"{"m": [{"a": null, "n": 1}, {"n": "2"}, 3, "4", [5]]} {"m": 1}"#;
    let examples = [
        ("$.m[?(@.a)].length()", json!([2])),
        ("$.m[0].keys()", json!(["a", "n"])),
        ("$.m[:2]['a','n']", json!([{"a": null, "n": 1}, {"n": "2"}])),
        ("$.m.sum()", json!(3.0)),
        ("$..n.sum()", json!(1.0)),
    ];
    assert_gives(records, &examples);
}

#[test]
fn an_exploded_array_is_whole_to_a_filter_or_a_function() {
    let column = |path| field(RECORD, &["--explode", "$.stock"], path).column("x");
    assert_eq!(column("$.stock[*].sku"), json!(["nut", "bolt", "Nail"]));
    assert_eq!(column("$.stock[*].tags.length()"), json!([2, 0, 1]));
    assert_eq!(column("$.stock[*].tags[*]"), json!([["x", "y"], [], ["y"]]));
    assert_eq!(column("$.stock[*][?(@.qty > 20)].qty"), json!([[], [], [30]]));
    assert_eq!(column("$.stock[?(@.qty > 20)].qty"), json!([[30], [30], [30]]));
    assert_eq!(column("$.stock.length()"), json!([3, 3, 3]));
}

#[test]
fn records_and_explode_take_only_plain_steps() {
    for path in ["$..stock", "$.v[1:]", "$.v[0,1]", "$.stock[?(@.ok)]", "$['v','w']", "$.v.last()"]
    {
        for option in ["--records", "--explode"] {
            input(RECORD).run_args(&["flatten", "in.json", option, path], b"").fails(2, path);
        }
    }
}

#[test]
fn a_bad_path_is_marked_before_data_is_read() {
    let paths = [
        ("$.", 2, "expected a name"),
        ("$...a", 3, "expected a name"),
        ("$.a[b]", 4, "expected an index"),
        ("$.a[:]", 4, "a slice needs a start or an end"),
        ("$.a[(@.length-1)]", 4, "expected an index"),
        ("$.a[1,'b']", 6, "expected an index"),
        ("$.a b", 3, "['a b']"),
        ("$.a.lenght()", 4, "did you mean `length`?"),
        ("$.a.first().b", 11, "must be the last step"),
        ("$.a.keys(1)", 9, "takes no arguments"),
        ("$.a[?(@.b = 1)]", 10, "write `==`"),
        ("$.a[?(@.b like 1)]", 10, "no operator `like`"),
        ("$.a[?(@.b == c)]", 13, "expected a value"),
        ("$.a[?(1)]", 7, "expected an operator"),
        ("$.a[?(@.b == 1]", 14, "expected `)`"),
        ("$.a[?(@.b =~ /x)]", 13, "never closed"),
        ("$..[?(!(@.b =~ /(/))]", 15, "regular expression is not valid"),
    ];
    for (path, at, cause) in paths {
        let ran = field("no JSON", &[], path);
        ran.says(cause).fails(2, &format!("\n  {path}\n  {}^", " ".repeat(at)));
    }
}

#[test]
fn depth_is_limited_and_the_limits_can_be_reached() {
    for opening in ["(", "!", "@[?(", "@.sum(", "@ in ["] {
        let tail = if opening == "@ in [" { "[" } else { opening };
        field(RECORD, &[], &format!("$[?({opening}{}", tail.repeat(5000))).fails(2, "64 deep");
    }
    let long = "[*]".repeat(200);
    field(RECORD, &[], &format!("${long}[?(${long})]")).fails(2, "at most 256 steps");

    let nested = format!("${}{}.floor", "[?(@".repeat(64), ")]".repeat(64));
    let chained = format!("$.w[?({}@ == 9)]", "@ == 0 || ".repeat(5000));
    assert_gives(RECORD, &[(&nested, json!([10])), (&chained, json!([9]))]);
    let deep = format!(r#"{{"a": {}{{"n": 1}}{}}}"#, "[".repeat(250), "]".repeat(250));
    let through = format!("$.a{}.n", "[0:]".repeat(250));
    assert_gives(&deep, &[("$..n", json!([1])), (&through, json!([1]))]);
}
