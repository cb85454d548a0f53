//! JSON text, in every spelling that the decoder has a separate path for.

use proptest::collection::vec;
use proptest::prelude::*;
use proptest::sample::{Index, select};

/// Strings long enough to cross a vector, with escapes, and with text that looks like structure.
fn string() -> impl Strategy<Value = String> {
    let pieces = select(&[
        "a",
        "é",
        "日本",
        "😀",
        " ",
        "0123456789abcdef",
        "\\n",
        "\\\"",
        "\\\\",
        "\\/",
        "\\u00e9",
        "\\u007f\\u0080\\u07FF\\u0800",
        "\\u65e5\\ud7ff\\ue000",
        "\\ud83d\\ude00",
        "\\u0000",
        "},{\\\"",
        "}{",
        "]",
        "null",
    ]);
    vec(pieces, 0..9).prop_map(|pieces| format!("\"{}\"", pieces.concat()))
}

fn integer() -> impl Strategy<Value = String> {
    (any::<i64>(), 0..64_u32).prop_map(|(bits, shift)| (bits >> shift).to_string())
}

fn fraction() -> impl Strategy<Value = String> {
    prop_oneof![
        (any::<i32>(), any::<u32>(), 0..32_u32).prop_map(|(whole, part, shift)| format!(
            "{}.{}",
            whole >> 12,
            part >> shift
        )),
        prop::num::f64::NORMAL.prop_map(|float| format!("{float:e}")),
        (-1e3..1e3).prop_map(|float: f64| format!("{float:?}")),
        (-1e-3..1e-3).prop_map(|float: f64| format!("{float}")),
    ]
}

fn boolean() -> impl Strategy<Value = String> {
    any::<bool>().prop_map(|truth| truth.to_string())
}

fn space() -> impl Strategy<Value = &'static str> {
    prop_oneof![8 => Just(""), 1 => Just(" "), 1 => Just("\t  ")]
}

fn array(element: impl Strategy<Value = String>) -> impl Strategy<Value = String> {
    (vec(element, 0..4), space())
        .prop_map(|(items, gap)| format!("[{gap}{}]", items.join(&format!("{gap},"))))
}

fn object(member: impl Strategy<Value = (&'static str, String)>) -> impl Strategy<Value = String> {
    let member = (member, space())
        .prop_map(|((key, value), gap)| format!("{gap}\"{key}\"{gap}:{gap}{value}"));
    vec(member, 0..6).prop_map(|members| format!("{{{}}}", members.join(",")))
}

/// Any value. Its keys are few, so that they repeat.
fn value() -> impl Strategy<Value = String> {
    let keys = ["a", "b", "\\u0062", "", "a key that is longer than one vector", "é"];
    let scalar = prop_oneof![string(), integer(), fraction(), boolean(), Just("null".to_owned())];
    scalar.prop_recursive(3, 12, 4, move |inner| {
        prop_oneof![array(inner.clone()), object((select(keys.to_vec()), inner))]
    })
}

/// The fields of [`SCHEMA`], nearly always with a value that fits.
fn member(inner: BoxedStrategy<String>) -> impl Strategy<Value = (&'static str, String)> {
    let usually = |fitting: BoxedStrategy<String>| prop_oneof![20 => fitting, 2 => Just("null".to_owned()), 1 => value()];
    let entry = (select(&["x", "y", "\\u0078", "z"]), integer());
    prop_oneof![
        (Just("text"), usually(string().boxed())),
        (Just("long"), usually(integer().boxed())),
        (Just("double"), usually(fraction().boxed())),
        (Just("flag"), usually(boolean().boxed())),
        (Just("texts"), usually(array(string()).boxed())),
        (Just("map"), usually(object(entry).boxed())),
        (Just("child"), usually(inner.clone())),
        (Just("children"), usually(array(inner).boxed())),
        (select(&["other", "\\u006fther", "texts2"]), value()),
    ]
}

/// A record on one line.
pub fn record() -> impl Strategy<Value = String> {
    object(member(object(member(Just("null".to_owned()).boxed())).boxed()))
}

/// The Avro schema that [`record`] aims at.
pub fn schema() -> serde_json::Value {
    use serde_json::{Value, json};
    let record = |name: &str, more: Vec<(&str, Value)>| {
        let fields = [
            ("text", json!("string")),
            ("long", json!("long")),
            ("double", json!("double")),
            ("flag", json!("boolean")),
            ("texts", json!({"type": "array", "items": "string"})),
            ("map", json!({"type": "map", "values": "long"})),
        ];
        let field = |(name, ty)| json!({"name": name, "type": ["null", ty]});
        json!({"type": "record", "name": name, "fields": Vec::from_iter(fields.into_iter().chain(more).map(field))})
    };
    let children = json!({"type": "array", "items": record("element", vec![])});
    record("root", vec![("child", record("child", vec![])), ("children", children)])
}

/// `record`, now and then with a byte changed, added or lost, or cut short.
pub fn damaged(record: impl Strategy<Value = String>) -> impl Strategy<Value = Vec<u8>> {
    let bytes = select(&b"{}[]\",:\\0-.eu \t\x00\x80\xff"[..]);
    (record, any::<Index>(), bytes, 0..12).prop_map(|(record, at, byte, damage)| {
        let mut record = record.into_bytes();
        let at = at.index(record.len());
        match damage {
            0 => record[at] = byte,
            1 => record.insert(at, byte),
            2 => _ = record.remove(at),
            3 => record.truncate(at + 1),
            _ => {}
        }
        record
    })
}

pub fn damaged_record() -> impl Strategy<Value = Vec<u8>> {
    damaged(record())
}

/// Some records; then damaged copies of them, and the head of one joined to the tail of another.
pub fn relatives() -> impl Strategy<Value = Vec<Vec<u8>>> {
    vec(record(), 1..4).prop_flat_map(|records| {
        let one = || select(records.clone());
        let comma = |record: &str, at: Index| {
            let commas: Vec<_> = record.match_indices([',', '}']).map(|found| found.0).collect();
            *at.get(&commas)
        };
        let spliced = (one(), any::<Index>(), one(), any::<Index>())
            .prop_map(move |(a, i, b, j)| format!("{}{}", &a[..comma(&a, i)], &b[comma(&b, j)..]));
        vec(damaged(prop_oneof![one(), spliced]), 12).prop_map(move |relatives| {
            records.iter().map(|record| record.clone().into_bytes()).chain(relatives).collect()
        })
    })
}
