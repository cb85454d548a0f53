//! Runs the behaviour cases in `tests/cases`, whose format the README there describes.

use base64::prelude::{BASE64_STANDARD, Engine};
use chrono::DateTime;
use serde_json::Value;

use crate::support::{Folder, parse_lines};

#[test]
fn esri() {
    run_all(include_str!("../cases/esri.jsonl"));
}

#[test]
fn json() {
    run_all(include_str!("../cases/json.jsonl"));
}

#[test]
fn spl() {
    run_all(include_str!("../cases/spl.jsonl"));
}

#[test]
fn sql() {
    run_all(include_str!("../cases/sql.jsonl"));
}

fn run_all(cases: &str) {
    let cases = parse_lines(cases.as_bytes());
    assert!(!cases.is_empty());
    let failure =
        |case: &Value| Some(format!("{}: {}\n  {}", case["id"], case["rule"], run(case).err()?));
    let failures: Vec<_> = cases.iter().filter_map(failure).collect();
    assert!(failures.is_empty(), "{}", failures.join("\n"));
}

fn texts(list: &Value) -> Vec<&str> {
    list.as_array().unwrap().iter().map(|text| text.as_str().unwrap()).collect()
}

fn run(case: &Value) -> Result<(), String> {
    let mut folder = Folder::new().with("rejects.out", "");
    for (name, content) in case["files"].as_object().into_iter().flatten() {
        folder = match content["base64"].as_str() {
            Some(encoded) => folder.with(name, BASE64_STANDARD.decode(encoded).unwrap()),
            None => folder.with(name, content.as_str().unwrap()),
        };
    }
    let mut args = [texts(&case["args"]), vec!["--to", "ndjson"]].concat();
    args.extend(case.get("rejects").iter().flat_map(|_| ["--rejects", "rejects.out"]));
    let ran = folder.run_args(&args, b"");

    if let Some(words) = case.get("error") {
        let is_named = texts(words).iter().all(|word| ran.stderr.contains(word));
        let verdict = (matches!(ran.status, Some(1 | 2)) && is_named).then_some(());
        return verdict.ok_or(format!("expected an error with {words}, got: {}", ran.stderr));
    }
    if ran.status != Some(0) {
        return Err(ran.stderr);
    }
    let rejected = folder.lines("rejects.out").len() as u64;
    if rejected != case["rejects"].as_u64().unwrap_or(0) {
        return Err(format!("{rejected} rejects, expected {}", case["rejects"]));
    }
    let mut rows = parse_lines(&ran.stdout);
    for want in case["rows"].as_array().unwrap() {
        let reach = if case["ordered"] == false { rows.len() } else { 1 };
        let found =
            rows.iter().take(reach).position(|got| same(want, got, case["literal"] == true));
        rows.remove(found.ok_or(format!("expected {want}, got {:?}", rows.first()))?);
    }
    rows.first().map_or(Ok(()), |row| Err(format!("an extra row: {row}")))
}

fn same(want: &Value, got: &Value, literal: bool) -> bool {
    let instant = |text: &str| {
        DateTime::parse_from_rfc3339(text)
            .or(DateTime::parse_from_rfc3339(&format!("{text}Z")))
            .ok()
    };
    match (want, got) {
        (Value::Object(ours), Value::Object(theirs)) => {
            ours.keys().chain(theirs.keys()).all(|key| same(&want[key], &got[key], literal))
        }
        (Value::Array(want), Value::Array(got)) => {
            want.len() == got.len() && want.iter().zip(got).all(|(w, g)| same(w, g, literal))
        }
        (Value::String(want), Value::String(got)) if !literal && instant(want).is_some() => {
            instant(want) == instant(got)
        }
        (Value::Number(want), Value::Number(got)) if want.is_f64() || got.is_f64() => {
            let tolerance = if want.is_f64() { 1e-9 } else { 0.0 };
            let (want, got) = (want.as_f64().unwrap(), got.as_f64().unwrap());
            (want - got).abs() <= tolerance * want.abs()
        }
        _ => want == got,
    }
}
