//! The short cuts for SPL's types, against the standard library's reading of the same text.

use chrono::{DateTime, SecondsFormat};
use planish::Rules;
use planish::arrow_array::StringArray;
use planish_decode::ColumnDecoder;
use planish_io::Cells;
use proptest::collection::vec;
use proptest::prelude::*;
use proptest::sample::{Index, select};
use serde_json::{Map, Value, json};

use super::seeded;

const TYPE: &str =
    "T = int8 i8, uint16 u16, uint32 u32, uint64 u64, float32 f, decimal32 d, timestamp t,
    rstring[4] short, enum{a, bb} e, set<int32>[3] ints, set<rstring> texts, list<int8>[2] l,
    map<rstring, int8>[2] m, tuple<int8 x, enum{a} y> n, optional<tuple<int8 x>> o;";

fn defaults() -> Value {
    json!({"i8": 0, "u16": 0, "u32": 0, "u64": 0, "f": 0.0, "d": 0, "t": "1970-01-01T00:00:00Z", "short": "",
        "e": "a", "ints": [], "texts": [], "l": [], "m": {}, "n": {"x": 0, "y": "a"}, "o": null})
}

/// Some JSON, and the value that it should give; `None` if it is bad.
type Case = (String, Option<Value>);

fn integer<T: std::str::FromStr + Into<Value>>(bits: u32) -> impl Strategy<Value = Case> {
    let edges = select(vec![0, 1_i128 << (bits - 1), -1 << (bits - 1), 1 << bits]);
    let near = (edges, -2..2_i128).prop_map(|(edge, step)| edge + step);
    (
        prop_oneof![1 => near, 4 => 0..1_i128 << (bits - 1)],
        select(&["{}", "{}", "{}", "\"{}\"", "{}.0"]),
    )
        .prop_map(|(n, form)| {
            (form.replace("{}", &n.to_string()), n.to_string().parse::<T>().ok().map(T::into))
        })
}

/// A number of up to `digits` digits on each side of the point.
fn fraction(digits: u32) -> impl Strategy<Value = String> {
    let part = move || (0..10_i64.pow(digits), 0..digits).prop_map(|(n, cut)| n / 10_i64.pow(cut));
    (select(&["", "-"]), part(), part(), 1..=digits as usize)
        .prop_map(|(sign, whole, part, width)| format!("{sign}{whole}.{part:0width$}"))
}

fn seconds(text: &str) -> Option<Value> {
    let (whole, part) = text.split_once('.')?;
    let part = Some(part.trim_end_matches('0')).filter(|part| part.len() <= 9)?;
    let instant = DateTime::from_timestamp_nanos(format!("{whole}{part:0<9}").parse().ok()?);
    Some(instant.to_rfc3339_opts(SecondsFormat::AutoSi, true).into())
}

fn string(fits: fn(&str) -> bool) -> impl Strategy<Value = Case> {
    vec(select(&["a", "b", "\\u0062", "é", "😀"]), 0..4).prop_map(move |pieces| {
        let text = format!("\"{}\"", pieces.concat());
        let value = serde_json::from_str::<String>(&text).ok().filter(|value| fits(value));
        (text, value.map(Value::from))
    })
}

fn or_null(case: impl Strategy<Value = Case>) -> impl Strategy<Value = Case> {
    prop_oneof![6 => case, 1 => Just(("null".to_owned(), Some(Value::Null)))]
}

fn array(
    element: impl Strategy<Value = Case>,
    is_set: bool,
    bound: usize,
) -> impl Strategy<Value = Case> {
    vec(or_null(element), 0..5).prop_map(move |elements| {
        let (texts, values): (Vec<_>, Vec<_>) = elements.into_iter().unzip();
        let kept = values.into_iter().try_fold(Vec::new(), |mut kept, value| {
            let value = value?;
            if !(value.is_null() || is_set && kept.contains(&value)) {
                kept.push(value);
            }
            Some(kept)
        });
        (format!("[{}]", texts.join(",")), kept.filter(|kept| kept.len() <= bound).map(Value::from))
    })
}

/// An object, whose members that are not null are put over those of `base`.
fn object(
    member: impl Strategy<Value = (&'static str, Case)>,
    base: Value,
) -> impl Strategy<Value = Case> {
    vec(member, 0..4).prop_map(move |members| {
        let texts: Vec<_> =
            members.iter().map(|(key, (text, _))| format!("\"{key}\":{text}")).collect();
        let last: std::collections::HashMap<_, _> =
            members.into_iter().map(|(key, case)| (key, case.1)).collect();
        let value = last.into_iter().try_fold(base.clone(), |mut all, (key, value)| {
            match value? {
                Value::Null => {}
                value => all[key] = value,
            }
            Some(all)
        });
        (format!("{{{}}}", texts.join(",")), value)
    })
}

fn record() -> impl Strategy<Value = Case> {
    let read = |digits, read: fn(&str) -> Option<Value>| {
        fraction(digits).prop_map(move |text| (text.clone(), read(&text)))
    };
    let single = |text: &str| format!("{:?}", text.parse::<f32>().ok()?).parse().ok();
    let decimal = |text: &str| {
        let digits = text.replace(['-', '.'], "").trim_matches('0').len();
        text.parse::<f64>().ok().filter(|_| digits <= 7).map(Value::from)
    };
    let entries = object((select(&["a", "b", "c"]), or_null(integer::<i8>(8))), Map::new().into());
    let map = entries
        .prop_map(|(text, map)| (text, map.filter(|map| map.as_object().unwrap().len() <= 2)));
    let tuple = |base| object((Just("x"), or_null(integer::<i8>(8))), base);
    let members = [
        ("i8", integer::<i8>(8).boxed()),
        ("u16", integer::<u16>(16).boxed()),
        ("u32", integer::<u32>(32).boxed()),
        ("u64", integer::<u64>(64).boxed()),
        ("f", read(10, single).boxed()),
        ("d", read(5, decimal).boxed()),
        ("t", read(10, seconds).boxed()),
        ("short", string(|text| text.len() <= 4).boxed()),
        ("e", string(|text| ["a", "bb"].contains(&text)).boxed()),
        ("ints", array(integer::<i32>(2), true, 3).boxed()),
        ("texts", array(string(|_| true), true, usize::MAX).boxed()),
        ("l", array(integer::<i8>(8), false, 2).boxed()),
        ("m", map.boxed()),
        ("n", tuple(defaults()["n"].clone()).boxed()),
        ("o", tuple(json!({"x": 0})).boxed()),
    ];
    let members = members.map(|(key, case)| (Just(key), or_null(case)));
    let whole = object(prop::strategy::Union::new(members), defaults());
    // A text that is cut short must not be mended by the next.
    (whole, any::<Index>(), 0..12).prop_map(|((text, value), at, damage)| {
        let cut = text.floor_char_boundary(at.index(text.len()));
        if damage == 0 { (text[..cut].to_owned(), None) } else { (text, value) }
    })
}

/// A decimal is an integer in JSON if it has no fraction.
fn with_float_decimal(mut row: Value) -> Value {
    row["d"] = row["d"].as_f64().into();
    row
}

proptest! {
    #![proptest_config(seeded(300))]

    #[test]
    fn a_column_of_texts_gives_what_the_standard_library_reads(cases in vec(record(), 1..12)) {
        let decoder = ColumnDecoder::of_records(planish::spl::parse(TYPE, None).unwrap(), Rules::SPL).unwrap();
        let texts = StringArray::from_iter_values(cases.iter().map(|case| &case.0));
        let want: Vec<_> = cases.iter().filter_map(|case| case.1.clone()).map(with_float_decimal).collect();
        // The second time, the spelling has been learnt.
        for _ in 0..2 {
            let mut bad = Vec::new();
            let values = decoder.decode(&texts, |row, _| { bad.push(row); Ok(()) }).unwrap();
            prop_assert_eq!(bad, Vec::from_iter((0..cases.len()).filter(|&row| cases[row].1.is_none())));
            let rows = Cells::to_json(&decoder.field(""), &values).unwrap();
            let rows = rows.iter().map(|row| with_float_decimal(row.unwrap().parse().unwrap()));
            prop_assert_eq!(&rows.collect::<Vec<_>>(), &want);
        }
    }
}
