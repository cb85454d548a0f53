//! Column names, `--explode` and `--field`.

use serde_json::json;

use crate::support::input;

const ORDER: &str =
    r#"{"id": 1, "items": [{"sku": "a", "parts": [1, 2]}, {"sku": "b"}], "tags": ["x", "y"]}"#;

#[test]
fn nested_paths_explode_in_any_order() {
    let ran = input(ORDER).run("flatten in.json --explode $.items[*].parts --explode /items");
    assert_eq!(ran.column("items.sku"), json!(["a", "a", "b"]));
    assert_eq!(ran.column("items.parts"), json!([1, 2, null]));
}

#[test]
fn paths_side_by_side_multiply() {
    let ran = input(ORDER).run("flatten in.json --explode $.items --explode $.tags");
    assert_eq!(ran.column("items.sku"), json!(["a", "a", "b", "b"]));
    assert_eq!(ran.column("tags"), json!(["x", "y", "x", "y"]));
}

#[test]
fn one_record_may_give_more_rows_than_a_batch_holds() {
    let numbers: Vec<_> = (0..400).collect();
    let folder = input(json!({"a": numbers, "b": numbers}).to_string());
    let rows = numbers.iter().flat_map(|a| numbers.iter().map(move |b| format!("{a},{b}\n")));
    let ran = folder.run("flatten in.json --explode $.a --explode $.b --to csv");
    assert!(ran.text() == format!("a,b\n{}", String::from_iter(rows)));
}

#[test]
fn fields_follow_names_and_indexes_in_both_syntaxes() {
    let line = "flatten in.json --field a=$.items[-1].sku --field b=/items[0]/parts[1] --field c=$.tags[5]";
    assert_eq!(input(ORDER).run(line).rows(), json!([{"a": "b", "b": 2, "c": null}]));
}

#[test]
fn a_path_goes_on_into_a_mixed_value() {
    let folder = input(r#"{"v": {"k": "1.5"}} {"v": [7]} {"v": {"k": 2}}"#);
    let ran = folder.run("flatten in.json --field k=$.v.k --field e=$.v[0]");
    assert_eq!(
        (ran.column("k"), ran.column("e")),
        (json!(["1.5", null, "2"]), json!([null, "7", null]))
    );
}

#[test]
fn a_path_that_no_record_has_gets_a_notice() {
    input(ORDER).run("flatten in.json --field a=$.di").says("note: `$.di` is null in every row");
}

#[test]
fn what_is_no_array_cannot_be_exploded() {
    input(ORDER).run("flatten in.json --explode $.id").fails(2, "`id` is a single value");
    input(ORDER).run("flatten in.json --explode $.itmes").fails(2, "did you mean `items`?");
}

#[test]
fn a_bad_path_is_marked() {
    let ran = input(ORDER).run("flatten in.json --field a=$.items[0");
    ran.fails(2, "expected `]`\n  $.items[0\n           ^");
}

#[test]
fn two_columns_cannot_share_a_name() {
    input(ORDER).run("flatten in.json --field a=/id --field a=/tags").fails(2, "both named `a`");
}
