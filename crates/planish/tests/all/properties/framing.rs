//! Wherever chunks are cut and however many threads read them, the result is that of a serial read.

use std::num::NonZeroUsize;

use planish::job::{Options, Output, Target};
use planish::{Format, Rules, Task};
use proptest::collection::vec;
use proptest::prelude::*;
use proptest::sample::select;

use super::decoding::expected;
use super::generate::{damaged_record, record, schema};
use super::seeded;
use crate::support::{Folder, parse_lines};

/// What comes before, between and after the records, and the path to them.
type Layout = ([&'static str; 3], Option<&'static str>);

const LAYOUTS: &[Layout] = &[
    (["", "\n", "\n"], None),
    (["", "\r\n\r\n", ""], None),
    (["", "", ""], None),
    (["[", ",", "]"], None),
    (["[\n  ", ",\n  ", "\n]\n"], None),
    (
        ["{\"skip\":[{\"a\":1},{\"a\":2}],\"in\":{\"rows\":[", ",", "],\"n\":[{},{}]}}"],
        Some("$.in.rows"),
    ),
    (["{\"rows\":[", "]}\n{\"n\":1,\"rows\":[", "]}"], Some("$.rows")),
];

/// Also indents the records that are well formed, where the layout has an indent.
fn task(records: &[Vec<u8>], ([head, gap, tail], path): Layout, is_declared: bool) -> Task {
    let indent = |record: &Vec<u8>| match serde_json::from_slice::<serde_json::Value>(record) {
        Ok(value) if gap.ends_with(' ') => format!("{value:#}").replace('\n', "\n  ").into_bytes(),
        _ => record.clone(),
    };
    let body = Vec::from_iter(records.iter().map(indent)).join(gap.as_bytes());
    let mut task =
        planish::convert().bytes("memory", [head.as_bytes(), &body, tail.as_bytes()].concat());
    if is_declared {
        task = task
            .schema(planish::avro::parse(&schema().to_string(), None).unwrap())
            .rules(Rules::STRICT);
    }
    path.into_iter().fold(task, Task::records)
}

/// The rows and the rejects, or the error.
pub fn run(
    task: &Task,
    is_lenient: bool,
    chunk_size: usize,
    threads: usize,
) -> Result<[String; 2], String> {
    let folder = Folder::new().with("bad", "");
    let task = if is_lenient { task.clone().rejects(folder.path("bad")) } else { task.clone() };
    let output = Output {
        target: Target::File(folder.path("out")),
        format: Format::Ndjson,
        options: Options::default(),
    };
    let (mut job, _) = task.job(Some(output)).unwrap();
    (job.settings.chunk_size, job.settings.threads) =
        (NonZeroUsize::new(chunk_size), NonZeroUsize::new(threads));
    match job.run() {
        Ok(_) => Ok([folder.read("out"), folder.read("bad")]),
        Err(planish::Error::BadRecord(bad)) => {
            Err(format!("record {}, offset {}", bad.reject.record, bad.reject.offset.unwrap()))
        }
        Err(other) => panic!("{other}"),
    }
}

#[test]
fn a_chunk_may_end_at_any_byte() {
    let records =
        [r#"{"long":1}"#, "12", r#"{"long":2,"long":3}"#, r#"{"long":tru}"#, r#"{"text":"}"}"#];
    for &layout in LAYOUTS {
        let task = task(&records.map(Vec::from), layout, true);
        let serial = run(&task, true, 1 << 20, 1);
        (1..150).for_each(|chunk_size| assert_eq!(run(&task, true, chunk_size, 1), serial));
    }
}

#[test]
fn a_chunk_may_end_between_a_missing_comma_and_a_bad_record() {
    let bad = format!("{{\"text\": \"{}\" [", "x".repeat(60));
    let task =
        planish::convert().bytes("memory", format!("[{{}}\n{bad}\n{{\"n\": 1}},\n{{\"n\": 2}}]"));
    let serial = run(&task, true, 1 << 20, 1);
    (1..100).for_each(|chunk_size| assert_eq!(run(&task, true, chunk_size, 1), serial));
}

#[test]
fn a_thrift_message_that_stops_the_run_does_so_from_any_chunk() {
    let folder = Folder::new().with("s.thrift", "struct S { 1: i64 n }");
    let messages = [&b"\x16\x02\0".repeat(100)[..], b"\x1f", &b"\x16\x02\0".repeat(200)].concat();
    let task = planish::convert().bytes("memory", messages).max_record_size(400);
    let task = task.schema_file(folder.path("s.thrift"), None);
    for chunk_size in (10..1000).step_by(10) {
        assert_eq!(run(&task, true, chunk_size, 1), Err("record 101, offset 300".to_owned()));
    }
}

#[test]
fn thrifts_protocol_is_told_alike_from_any_chunk() {
    let folder = Folder::new().with("s.thrift", "struct S { 1: i64 n }");
    // Empty messages and then a compact one, and a long binary one whose field has the wrong type.
    let late = [&[0; 300][..], b"\x16\x02\0"].concat();
    let folder = folder.with("t.thrift", "struct S { 3329: i64 n, 1: required i64 m }");
    let bad = [&b"\x0b\x0d\x01\0\0\x01\x2c"[..], &[b'x'; 300], b"\0\x0a\0\x01", &[0; 9]].concat();
    for (schema, messages) in [("s.thrift", late), ("t.thrift", bad)] {
        let task =
            planish::convert().bytes("memory", messages).schema_file(folder.path(schema), None);
        let serial = run(&task, true, 1 << 20, 1);
        (250..320).for_each(|chunk_size| assert_eq!(run(&task, true, chunk_size, 1), serial));
    }
}

proptest! {
    #![proptest_config(seeded(300))]

    #[test]
    fn good_records_are_all_found_in_every_layout(
        records in vec(record().prop_map(String::into_bytes), 0..12),
        layout in select(LAYOUTS),
        chunk_size in 1..600_usize,
        threads in 1..5_usize,
    ) {
        let want = records.iter().map(|record| expected(record)).collect::<Result<Vec<_>, _>>()?;
        let [rows, rejects] = run(&task(&records, layout, true), true, chunk_size, threads).unwrap();
        prop_assert_eq!(rejects.lines().count(), want.iter().filter(|row| row.is_none()).count());
        prop_assert_eq!(parse_lines(rows.as_bytes()), Vec::from_iter(want.into_iter().flatten()));
    }

    #[test]
    fn a_damaged_line_takes_no_other_line_with_it(
        records in vec(damaged_record(), 1..12),
        chunk_size in 1..600_usize,
        threads in 1..5_usize,
    ) {
        // These open an array of records, or an indented document, which may rightly span lines.
        prop_assume!(records.iter().all(|record| record.starts_with(b"{") && record.len() > 1));
        let want = records.iter().map(|record| expected(record)).collect::<Result<Vec<_>, _>>()?;
        let [rows, _] = run(&task(&records, LAYOUTS[0], true), true, chunk_size, threads).unwrap();
        let mut got = parse_lines(rows.as_bytes()).into_iter();
        for row in want.into_iter().flatten() {
            prop_assert!(got.any(|other| other == row), "{row} is lost");
        }
    }

    #[test]
    fn damaged_input_gives_what_a_serial_read_does(
        records in vec(damaged_record(), 0..12),
        layout in select(LAYOUTS),
        (is_declared, is_lenient) in (any::<bool>(), prop::bool::weighted(0.8)),
        chunk_size in 1..600_usize,
        threads in 1..5_usize,
    ) {
        let task = task(&records, layout, is_declared);
        prop_assert_eq!(run(&task, is_lenient, chunk_size, threads), run(&task, is_lenient, 1 << 20, 1));
    }
}
