//! Functions of nested values.

use planish_decode::json::{Json, write};
use planish_schema::Path;

use super::numbers::{cast, named_kind};
use super::{Call, Found, wrong_count};
use crate::druid::column::Kind;
use crate::druid::field::select;
use crate::druid::operation::{Typed, on_rows};
use crate::druid::value::{Value, utf8, write_parts};

pub(super) fn find(call: &Call) -> Found {
    let count = call.arguments.len();
    match call.name {
        "json_value" if count <= 3 => {
            let kind = call.option(2)?.as_deref().map(named_kind).transpose()?;
            let found = at_path(call)?;
            let own = if found.kind.is_scalar() { found.kind.plain() } else { Kind::Any };
            Ok(Some(found.then(call.name, kind.clone().unwrap_or(own), move |v| {
                v[0].count_booleans();
                match &kind {
                    Some(list @ Kind::List(_)) => Ok(cast(&v[0], list).unwrap_or_default()),
                    _ if !v[0].is_scalar() => Ok(Value::Null),
                    Some(kind) => cast(&v[0], kind),
                    None => Ok(std::mem::take(&mut v[0])),
                }
            })))
        }
        "json_query" if count == 2 => at_path(call).map(Some),
        "json_keys" if count == 2 => {
            Ok(Some(at_path(call)?.then(call.name, Kind::Text.list(), |v| {
                let keys: Vec<Value> = match &v[0] {
                    Value::Object(json) => {
                        let members = Json::checked(json).distinct_members().into_iter();
                        members.map(|(key, _)| utf8(key).into_owned().into()).collect()
                    }
                    Value::Array(all) => (0..all.len()).map(|at| at.to_string().into()).collect(),
                    _ => return Ok(Value::Null),
                };
                Ok(keys.into())
            })))
        }
        "json_object" if count.is_multiple_of(2) => call.lenient(.., Kind::Object, |v| {
            let mut json = Vec::new();
            write_parts(*b"{}", v.as_chunks().0, &mut json, |[key, value], out| {
                write::string(key.str().as_bytes(), out);
                out.push(b':');
                value.write_json(out);
            });
            Ok(Value::Object(json.into()))
        }),
        "parse_json" | "try_parse_json" => {
            let tries = call.name != "parse_json";
            call.strict(1..=1, Kind::Any, move |v| match Json::parse(v[0].str().as_bytes(), 0) {
                Some(json) => Ok(Value::of_json(json).into_owned()),
                None if tries => Ok(Value::Null),
                None => v[0].misfit("JSON"),
            })
        }
        // Booleans stay what they are here.
        "to_json_string" if count == 1 => {
            Ok(Some(on_rows(call.name, call.arguments.clone(), Kind::Text, |v| {
                Ok((!v[0].is_null()).then(|| utf8(v[0].json().into())).into())
            })))
        }
        "json_value" | "json_query" | "json_keys" | "json_object" | "to_json_string" => {
            Err(wrong_count(call.name, count))
        }
        _ => Ok(None),
    }
}

/// The value in the first argument at the path in the second.
fn at_path(call: &Call) -> Result<Typed, String> {
    let text = call.constant(1)?;
    let is_fixed = |path: &Path| {
        path.plain_steps().is_some_and(|steps| steps.iter().all(|step| step.is_fixed()))
    };
    let path = Path::json_path(&text).ok().filter(is_fixed);
    let path = path.ok_or_else(|| format!("the path `{text}` can only have names and indexes"))?;
    let json = call.arguments[0].clone().then("json", Kind::Any, |v| Ok(std::mem::take(&mut v[0])));
    select(json.expr, Kind::Any.field(""), &path)
}
