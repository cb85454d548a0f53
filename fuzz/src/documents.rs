//! JSON a record at a time, and paths into it.

use std::sync::{Arc, LazyLock};

use arrow_array::{Array, ArrayRef, RecordBatch, StructArray};
use arrow_schema::Field;
use planish_decode::json::Json;
use planish_decode::{Decoder, Inferrer, Level, Records, Rules};
use planish_engine::path::{Selector, Use, Want};
use planish_schema::{Layout, Path, Selection};
use serde_json::Value;

use super::batches::{DECLARED, assert_same, pick, rows, whole};

/// Each line is JSON if serde_json says so, comes out of inference as it went in, and is read by
/// the fast pass as by the plain one.
pub fn json(bytes: &[u8]) {
    let lines: Vec<_> = bytes.split(|&byte| byte == b'\n').collect();
    let objects: Vec<_> = lines.iter().filter_map(|line| object(line)).collect();
    let level = pick(bytes, &[Level::new(), Level::new(), Level::baseline()]);
    let rules = pick(bytes, &[Rules::STRICT, Rules::LAX, Rules::READER, Rules::DELIMITED]);
    decode(&DECLARED[0], rules, level, &lines);
    decode(&DECLARED[1], pick(bytes, &[Rules::SPL, Rules::STRICT_SPL]), level, &lines);

    let Some(layout) = infer(&lines) else { return };
    let read = decode(&layout, Rules::INFERRED, level, &lines);
    assert_eq!(read.len(), objects.len(), "a record does not fit its own schema");
    for (object, row) in objects.iter().zip(read) {
        if let Ok(want) = serde_json::from_slice(object.bytes()) {
            let got = serde_json::from_str(&row).unwrap();
            assert!(keeps(&want, &got), "{want} became {got}");
        }
    }
}

/// The object that `line` is. serde_json agrees on its syntax, but for its own limits and `NaN`.
fn object(line: &[u8]) -> Option<Json<'_>> {
    let text = str::from_utf8(line).ok()?;
    let ours = Json::parse(line, 0);
    match serde_json::from_str::<Value>(text).map_err(|error| error.to_string()) {
        Err(cause) if cause.contains("out of range") || cause.contains("recursion limit") => {}
        Err(_) if text.contains("NaN") || text.contains("Infinity") => {}
        theirs => assert_eq!(ours.is_some(), theirs.is_ok(), "{theirs:?}"),
    }
    ours.filter(|value| value.bytes().starts_with(b"{"))
}

fn infer(lines: &[&[u8]]) -> Option<Layout> {
    let mut inferrer = Inferrer::new(Selection::All.into());
    lines.iter().filter_map(|line| object(line)).for_each(|own| inferrer.read(own).unwrap());
    inferrer.settle(0).ok()?;
    whole(inferrer.finish().0)
}

/// The rows of the good lines. They are read many times, so that their spelling gets learnt.
fn decode(layout: &Layout, rules: Rules, level: Level, lines: &[&[u8]]) -> Vec<String> {
    let new = || Decoder::new(layout, rules).unwrap().with_level(level);
    let (mut plain, mut fast) = (new(), new());
    let mut push_plainly = |line: &&[u8]| {
        let is_good = object(line).is_some_and(|record| plain.read(record).is_ok());
        if is_good {
            plain.keep()
        } else {
            plain.abandon()
        };
        is_good
    };
    let verdicts: Vec<_> = lines.iter().map(&mut push_plainly).collect();
    let want = rows(&plain.finish().unwrap());
    for _ in 0..3 {
        assert_eq!(Vec::from_iter(lines.iter().map(|line| fast.push(line).is_ok())), verdicts);
        assert_same(&rows(&fast.finish().unwrap()), &want);
    }
    want
}

/// Whether `got` holds all that `want` does, where mixed kinds may have become text.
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
        (_, Value::String(text)) => serde_json::from_str(text).is_ok_and(|got| keeps(want, &got)),
        _ => want == got,
    }
}

/// The same records under their declared type and their inferred one.
static SAMPLES: LazyLock<[ArrayRef; 2]> = LazyLock::new(|| {
    let lines: Vec<_> = include_str!("../samples/every.json").lines().map(str::as_bytes).collect();
    [&DECLARED[0], &infer(&lines).unwrap()].map(|layout| {
        let mut decoder = Decoder::new(layout, Rules::READER).unwrap();
        lines.iter().for_each(|line| decoder.push(line).unwrap());
        Arc::new(StructArray::from(decoder.finish().unwrap())) as ArrayRef
    })
});

/// A path that compiles gives each record a value of the type that it has promised.
pub fn paths(bytes: &[u8]) {
    let Ok(text) = str::from_utf8(bytes) else { return };
    let wants = [None, None, None, Some(Want::Text), Some(Want::Int32), Some(Want::Float64)];
    let usage = Use { want: pick(bytes, &wants), ..Use::default() };
    let select = |path: &Path, records: &ArrayRef| {
        let input = Field::new("record", records.data_type().clone(), true);
        let selector = Selector::new(path, input.into(), usage)?;
        if let Ok(column) = selector.select(records) {
            assert_eq!(column.len(), records.len());
            let schema = arrow_schema::Schema::new(vec![selector.field("value")]);
            rows(&RecordBatch::try_new(schema.into(), vec![column]).unwrap());
        }
        Ok(())
    };
    for path in [Path::json_path(text), Path::record_path(text)] {
        let outcome = path.and_then(|path| SAMPLES.iter().try_for_each(|own| select(&path, own)));
        _ = outcome.map_err(|error| error.to_string());
    }
}
