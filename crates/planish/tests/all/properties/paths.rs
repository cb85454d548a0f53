//! Paths on columns against a plain evaluation on serde_json's values, and pushdown against none.

use planish::{Error, Task};
use proptest::collection::vec;
use proptest::prelude::*;
use proptest::sample::select;
use serde_json::Value;

use super::decoding::{expected, rows};
use super::generate::{record, schema};
use super::seeded;

const FIELDS: [&str; 9] =
    ["/text", "/long", "/double", "/flag", "/texts", "/map", "/child", "/children", "/other"];

fn path() -> impl Strategy<Value = String> {
    let others = [
        "/*",
        "//long",
        "//*",
        "[*]",
        "[0]",
        "[-1]",
        "[0..1]",
        "['x']",
        "['x','z']",
        "/..",
        "/a",
        "[./long > 0]",
        "[/flag != 1]",
        "[isEmpty(./text)]",
    ];
    let step = prop_oneof![
        select(&FIELDS[..]).prop_map(str::to_owned),
        select(others.to_vec()).prop_map(str::to_owned)
    ];
    let steps = (select(&FIELDS[..]), vec(step, 0..4))
        .prop_map(|(first, rest)| format!("{first}{}", rest.concat()));
    let calls = [
        "count(%)",
        "fieldName(%)",
        "escapeJson(%)",
        "arrayOf(%)",
        "arrayOf(%, &)",
        "coalesce(%, &)",
        "replaceNull(%, 0)",
        "join('-', %, &)",
        "recordOf('a', %, 'b', &)",
        "mapOf('a', %)",
        "anchored(%, &)",
        "add(%, &)",
        "toNumber(%)",
        "format(%, 'yyyy')",
        "unescapeJson(escapeJson(%))",
        "toBytes(%, 'UTF-8')",
        "padLeft(%, 3)",
        "contains(%, &)",
    ];
    steps.prop_recursive(2, 6, 2, move |inner| {
        (select(calls.to_vec()), inner.clone(), inner)
            .prop_map(|(call, a, b)| call.replace('%', &a).replace('&', &b))
    })
}

/// The values of the column `x`, or the number of the record that is refused.
fn column(task: &Task) -> Result<Vec<Value>, u64> {
    match task.batches().and_then(Iterator::collect::<Result<Vec<_>, _>>) {
        Ok(batches) => Ok(rows(&batches).into_iter().map(|row| row["x"].clone()).collect()),
        Err(Error::BadRecord(bad)) => {
            assert!(!bad.reject.cause.expected.contains("column"), "{bad}");
            Err(bad.reject.record)
        }
        Err(other) => panic!("{other}"),
    }
}

/// The matches of one step, in a value of the type [`schema`].
fn step(value: &Value, step: &str, is_map: bool) -> Vec<Value> {
    match (step, value) {
        ("[*]", Value::Array(elements)) => elements.clone(),
        ("[-1]", Value::Array(elements)) => elements.last().into_iter().cloned().collect(),
        ("[*]", Value::Object(entries)) if is_map => entries.values().cloned().collect(),
        ("[*]" | "[-1]", _) => Vec::new(),
        ("[./long > 0]", _) => {
            Vec::from_iter((!is_map && value["long"].as_i64() > Some(0)).then(|| value.clone()))
        }
        (name, _) => vec![if is_map { Value::Null } else { value[&name[1..]].clone() }],
    }
}

proptest! {
    #![proptest_config(seeded(400))]

    #[test]
    fn a_path_gives_the_same_from_its_leaves_as_from_the_whole_record(
        records in vec(record(), 1..6),
        path in path(),
        is_declared in any::<bool>(),
    ) {
        let good = records.iter().filter(|record| matches!(expected(record.as_bytes()), Ok(Some(_))));
        let mut task = planish::flatten().bytes("memory", good.cloned().collect::<String>() + "{\"long\":1}").field("x", &path);
        if is_declared {
            task = task.schema(planish::avro::parse(&schema().to_string(), None).unwrap());
        }
        let whole = task.clone().field("all", "count(/*)");
        prop_assert_eq!(column(&task), column(&whole), "{}", path);
    }

    #[test]
    fn steps_match_what_they_match_in_a_tree_of_values(
        records in vec(record(), 1..6),
        first in select(&["/children", "/child", "/map", "/texts"]),
        rest in vec(select(&["[*]", "[-1]", "/long", "/texts", "/map", "[./long > 0]"]), 0..4),
    ) {
        let good: Vec<_> = records.iter().filter_map(|text| Some((text, expected(text.as_bytes()).ok()??))).collect();
        let want = good.iter().map(|(_, record)| {
            let (mut matches, mut is_map) = (vec![record.clone()], false);
            for name in std::iter::once(&first).chain(&rest) {
                matches = matches.iter().flat_map(|value| step(value, name, is_map)).collect();
                is_map = *name == "/map" || (is_map && name.starts_with("[."));
            }
            Value::from(matches)
        });
        let text: String = good.iter().map(|(text, _)| text.as_str()).collect();
        let task = planish::flatten().bytes("memory", text).schema(planish::avro::parse(&schema().to_string(), None).unwrap());
        prop_assert_eq!(column(&task.field("x", format!("arrayOf({first}{})", rest.concat()))), Ok(want.collect()));
    }
}
