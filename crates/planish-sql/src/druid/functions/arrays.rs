//! Functions of arrays. A single value counts as an array of one.

use super::{Call, Found};
use crate::druid::column::Kind;
use crate::druid::value::Value;

pub(super) fn find(call: &Call) -> Found {
    let item = call.kind(0).item();
    let joined = Kind::common([&item, &call.kind(1).item()]).list();
    let first = i64::from(call.name.contains("ordinal"));
    match call.name {
        "array" => call.lenient(.., call.common_kind().list(), |v| Ok(v.to_vec().into())),
        "array_length" => {
            call.strict(1..=1, Kind::Long, |v| Ok((v[0].items().len() as i64).into()))
        }
        "array_offset" | "array_ordinal" => call.strict(2..=2, item, move |v| {
            let index = usize::try_from(v[1].whole()?.saturating_sub(first)).ok();
            Ok(index.and_then(|index| v[0].items().get(index)).cloned().into())
        }),
        "array_offset_of" | "array_ordinal_of" => call.strict_in(1, 2..=2, Kind::Long, move |v| {
            let found = v[0].items().iter().position(|own| own.is_same(&v[1]));
            Ok(found.map(|index| index as i64 + first).into())
        }),
        "array_contains" => call.strict_in(1, 2..=2, Kind::Boolean, |v| {
            Ok(or_null(&v[1]).iter().all(|wanted| has(&v[0], wanted)).into())
        }),
        "array_overlap" => call.strict(2..=2, Kind::Boolean, |v| {
            Ok(v[1].items().iter().any(|wanted| has(&v[0], wanted)).into())
        }),
        "array_append" | "array_concat" => call.strict_in(1, 2..=2, joined, {
            let adds_null = call.name == "array_append";
            move |v| {
                let more = if adds_null { or_null(&v[1]) } else { v[1].items() };
                Ok([v[0].items(), more].concat().into())
            }
        }),
        "array_slice" => call.strict(2..=3, item.list(), |v| {
            let items = v[0].items();
            let end = v.get(2).map_or(Ok(items.len() as i64), Value::whole)?;
            let range = usize::try_from(v[1].whole()?).ok().zip(usize::try_from(end).ok());
            Ok(range.and_then(|(start, end)| items.get(start..end)).map(<[_]>::to_vec).into())
        }),
        "array_to_string" => call.strict(2..=2, Kind::Text, |v| {
            let texts = v[0].items().iter().map(|item| item.text().unwrap_or("null".into()));
            Ok(texts.collect::<Vec<_>>().join(&v[1].str()).into())
        }),
        "string_to_array" => call.strict(2..=2, Kind::Text.list(), |v| {
            let (text, separator) = (v[0].str(), v[1].str());
            let parts = text.split(&*separator).skip(separator.is_empty().into());
            let mut parts: Vec<_> = parts.collect();
            // As Java's `split` does.
            while !text.is_empty() && parts.pop_if(|last| last.is_empty()).is_some() {}
            Ok(Value::Array(parts.into_iter().map(|part| part.to_owned().into()).collect()))
        }),
        _ => Ok(None),
    }
}

fn has(array: &Value, wanted: &Value) -> bool {
    array.items().iter().any(|own| own.is_same(wanted))
}

/// The items of `value`, where null is one.
fn or_null<'v, 'a>(value: &'v Value<'a>) -> &'v [Value<'a>] {
    if value.is_null() { std::slice::from_ref(value) } else { value.items() }
}
