//! The decoder against serde_json, on every instruction set that this processor has.

use planish::arrow_array::RecordBatch;
use planish::{Format, Rules, job::Target};
use planish_decode::{Decoder, Level};
use planish_schema::{Layout, Selection};
use proptest::collection::vec;
use proptest::prelude::*;
use serde_json::Value;

use super::generate::{damaged_record, record, relatives, schema};
use super::seeded;
use crate::support::{Folder, parse_lines};

pub fn levels() -> Vec<Level> {
    let best = Level::new();
    let mut levels = vec![best, Level::baseline()];
    #[cfg(target_arch = "x86_64")]
    levels.extend(
        [best.as_sse4_2().map(Level::Sse4_2), best.as_avx2().map(Level::Avx2)].iter().flatten(),
    );
    levels.dedup_by_key(|level| std::mem::discriminant(level));
    levels
}

/// `value` as strict rules read it under the Avro type `ty`; `None` if it does not fit.
fn conform(value: &Value, ty: &Value) -> Option<Value> {
    Some(match (ty["type"].as_str().or(ty.as_str()), value) {
        (None, Value::Null) => Value::Null,
        (None, _) => conform(value, &ty[1])?,
        (Some("string"), Value::String(_)) | (Some("boolean"), Value::Bool(_)) => value.clone(),
        (Some("long"), _) => value.as_i64()?.into(),
        (Some("double"), _) => {
            let is_exact = value.as_i64().is_some_and(|integer| integer.unsigned_abs() <= 1 << 53);
            value.as_f64().filter(|_| value.is_f64() || is_exact)?.into()
        }
        (Some("array"), Value::Array(items)) => {
            items.iter().map(|item| conform(item, &ty["items"])).collect::<Option<_>>()?
        }
        (Some("map"), Value::Object(entries)) => {
            let entry =
                |(key, value): (&String, _)| Some((key.clone(), conform(value, &ty["values"])?));
            entries.iter().map(entry).collect::<Option<_>>()?
        }
        (Some("record"), Value::Object(_)) => {
            let field = |field: &Value| {
                let name = field["name"].as_str()?;
                Some((name.to_owned(), conform(&value[name], &field["type"])?))
            };
            ty["fields"].as_array()?.iter().map(field).collect::<Option<_>>()?
        }
        _ => return None,
    })
}

/// The row that `text` should give, if any. Damage can spell numbers that serde_json rounds or
/// refuses and planish does not, and nothing is said of those.
pub fn expected(text: &[u8]) -> Result<Option<Value>, TestCaseError> {
    expected_under(text, &schema())
}

fn expected_under(text: &[u8], schema: &Value) -> Result<Option<Value>, TestCaseError> {
    let numbers = text.split(|byte| !b"0123456789-eE".contains(byte));
    let is_odd = |number: &[u8]| {
        let exponent =
            number.iter().position(|byte| byte | 0x20 == b'e').map(|at| &number[at + 1..]);
        let magnitude =
            exponent.and_then(|digits| str::from_utf8(digits).unwrap().parse::<i64>().ok());
        magnitude.is_some_and(|power| power.abs() > 300)
            || number == b"-0"
            || (exponent.is_none()
                && number.len() > 19
                && number.starts_with(b"-")
                && str::from_utf8(number).unwrap().parse::<i64>().is_err())
    };
    if numbers.clone().any(is_odd) {
        return Err(TestCaseError::reject("a number at the edge of a type"));
    }
    Ok(serde_json::from_slice(text).ok().and_then(|value| conform(&value, schema)))
}

/// The rows as arrow-json spells them.
pub fn rows(batches: &[RecordBatch]) -> Vec<Value> {
    let builder = arrow_json::WriterBuilder::new().with_explicit_nulls(true);
    let mut writer = builder.build::<_, arrow_json::writer::LineDelimited>(Vec::new());
    batches.iter().for_each(|batch| writer.write(batch).unwrap());
    parse_lines(&writer.into_inner())
}

/// Whether `got` holds all that `want` does, where mixed kinds have become text.
fn keeps(want: &Value, got: &Value) -> bool {
    match (want, got) {
        (Value::Object(ours), Value::Object(theirs)) => {
            ours.keys().chain(theirs.keys()).all(|key| keeps(&want[key], &got[key]))
        }
        (Value::Array(want), Value::Array(got)) => {
            want.len() == got.len() && want.iter().zip(got).all(|(want, got)| keeps(want, got))
        }
        (Value::Number(want), Value::Number(got)) if want.is_f64() || got.is_f64() => {
            want.as_f64() == got.as_f64()
        }
        (Value::String(_), _) => want == got,
        (_, Value::String(text)) => {
            serde_json::from_str::<Value>(text).is_ok_and(|got| got == *want)
        }
        _ => want == got,
    }
}

proptest! {
    #![proptest_config(seeded(400))]

    #[test]
    fn a_record_is_read_as_serde_json_reads_it_or_leaves_no_trace(records in vec(damaged_record(), 1..8)) {
        let want = records.iter().map(|record| expected(record)).collect::<Result<Vec<_>, _>>()?;
        let declared = planish::avro::parse(&schema().to_string(), None).unwrap();
        let layout = Layout::new(declared.into(), &Selection::All).unwrap();
        for level in levels() {
            let mut decoder = Decoder::new(&layout, Rules::STRICT).unwrap().with_level(level);
            // The second batch has the keys' order learnt.
            for _ in 0..2 {
                for (record, want) in records.iter().zip(&want) {
                    prop_assert_eq!(decoder.push(record).is_ok(), want.is_some(), "{}", record.escape_ascii());
                }
                let got = rows(&[decoder.finish().unwrap()]);
                prop_assert_eq!(got, Vec::from_iter(want.iter().flatten().cloned()), "{:?}", level);
            }
        }
    }

    #[test]
    fn records_that_share_their_spelling_are_read_alike_whichever_fields_are_skipped(
        records in relatives(),
        kept in any::<[u8; 2]>(),
    ) {
        let mut part = schema();
        for (fields, kept) in ["/fields/6/type/1/fields", "/fields"].into_iter().zip(kept) {
            let mut bits = (0..).map(|bit| bit == 0 || kept >> bit & 1 == 1);
            part.pointer_mut(fields).unwrap().as_array_mut().unwrap().retain(|_| bits.next().unwrap());
        }
        let layout = Layout::new(planish::avro::parse(&part.to_string(), None).unwrap().into(), &Selection::All).unwrap();
        let judged: Vec<_> = records.iter().filter_map(|record| Some((record, expected_under(record, &part).ok()?))).collect();
        for level in levels() {
            let mut decoder = Decoder::new(&layout, Rules::STRICT).unwrap().with_level(level);
            for (record, want) in &judged {
                prop_assert_eq!(decoder.push(record).is_ok(), want.is_some(), "{}", record.escape_ascii());
            }
            let want = Vec::from_iter(judged.iter().filter_map(|(_, want)| want.clone()));
            prop_assert_eq!(rows(&[decoder.finish().unwrap()]), want, "{:?}", level);
        }
    }

    #[test]
    fn inference_and_json_output_lose_nothing(records in vec(record(), 1..8)) {
        let (folder, text) = (Folder::new(), records.join("\n"));
        let task = planish::convert().bytes("memory", &*text);
        task.write_to(Target::File(folder.path("out")), Format::Ndjson).unwrap();
        let (want, got) = (Value::from(parse_lines(text.as_bytes())), folder.lines("out").into());
        prop_assert!(keeps(&want, &got), "{want}\n{got}");
    }
}
