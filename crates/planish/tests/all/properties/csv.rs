//! CSV against the `csv` crate, with a chunk ending anywhere.

use std::num::NonZeroUsize;

use csv::{QuoteStyle, Terminator, WriterBuilder};
use planish::job::{Options, Output, Target};
use planish::{Format, InputFormat};
use proptest::collection::vec;
use proptest::prelude::*;
use proptest::sample::select;
use serde_json::{Value, json};

use super::framing::run;
use super::seeded;
use crate::support::{Folder, record};

fn cell() -> impl Strategy<Value = String> {
    vec(select(&["a", "é", " ", "\"", "\n", "\r\n", ",", ";", "\t", "007", "\\"]), 0..5)
        .prop_map(|pieces| pieces.concat())
}

fn number() -> impl Strategy<Value = String> {
    let odd =
        ["", "-", "007", "1.", "1e3", "-0", "2x", "3 ", "\"4\"", "true", "NaN", "9007199254740993"];
    prop_oneof![
        8 => (-99..99).prop_map(|whole: i32| whole.to_string()),
        8 => (-180.0..180.0).prop_map(|fraction: f64| fraction.to_string()),
        1 => select(odd.to_vec()).prop_map(str::to_owned),
    ]
}

proptest! {
    #![proptest_config(seeded(60))]

    #[test]
    fn what_the_csv_crate_writes_is_read_back(
        cells in vec([cell(), cell()], 1..20),
        copies in select(&[1, 700]),
        separator in select(b",;\t|"),
        quoting in select(&[QuoteStyle::Always, QuoteStyle::Necessary]),
        end in select(&[Terminator::CRLF, Terminator::Any(b'\n')]),
        chunk_size in 50..5000_usize,
        threads in 1..4_usize,
    ) {
        let mut writer = WriterBuilder::new().delimiter(separator).quote_style(quoting).terminator(end).from_writer(Vec::new());
        writer.write_record(["n", "a", "b"]).unwrap();
        let mut want = Vec::<Value>::new();
        for (n, [a, b]) in cells.iter().cycle().take(copies * cells.len()).enumerate() {
            writer.write_record([&n.to_string(), a, b]).unwrap();
            want.push(json!({"n": n, "a": a, "b": b}));
        }
        let schema = record(r#"{"name":"n","type":"int"},{"name":"a","type":"string"},{"name":"b","type":"string"}"#);
        let task = planish::convert().bytes("memory", writer.into_inner().unwrap()).format(InputFormat::Csv);
        let folder = Folder::new();
        let output = Output { target: Target::File(folder.path("out")), format: Format::Ndjson, options: Options::default() };
        let (mut job, _) = task.schema(planish::avro::parse(&schema, None).unwrap()).job(Some(output)).unwrap();
        (job.settings.chunk_size, job.settings.threads) = (NonZeroUsize::new(chunk_size), NonZeroUsize::new(threads));
        job.run().unwrap();
        prop_assert!(folder.lines("out") == want);
    }

    #[test]
    fn what_is_written_is_read_back_by_the_csv_crate(rows in vec((0..140_usize, cell(), any::<bool>()), 1..40)) {
        let rows = Vec::from_iter(rows.into_iter().map(|(length, cell, flag)| ("x".repeat(length) + &cell, flag)));
        let lines = rows.iter().map(|(text, flag)| format!("{}\n", json!({"text": text, "flag": flag})));
        let (folder, task) = (Folder::new(), planish::convert().bytes("memory", String::from_iter(lines)));
        task.exact_csv(true).write(folder.path("out.csv")).unwrap();
        let read = csv::Reader::from_path(folder.path("out.csv")).unwrap().into_records().map(Result::unwrap);
        prop_assert_eq!(Vec::from_iter(read.map(|row| (row[0].to_owned(), row[1].parse().unwrap()))), rows);
    }

    /// With a space after each comma, the rows go by way of objects.
    #[test]
    fn cells_that_go_straight_to_their_columns_are_read_as_in_objects(
        rows in vec([number(), number()], 1..30),
        is_declared in any::<bool>(),
        // Inference has learnt from the first 64 KiB when it meets the rest.
        usual in prop_oneof![5 => Just(40), 1 => Just(4000)],
    ) {
        let schema = record(r#"{"name":"a","type":["null","double"]},{"name":"b","type":"int","default":7}"#);
        let read = |gap: &str| {
            let lines = rows.iter().map(|row| row.join(gap) + "\n");
            let head = format!("a{gap}b\n") + &format!("1234567.125{gap}1234567\n").repeat(usual);
            let mut task = planish::convert().bytes("memory", head + &String::from_iter(lines));
            if is_declared {
                task = task.schema(planish::avro::parse(&schema, None).unwrap());
            }
            let [rows, rejects] = run(&task.format(InputFormat::Csv), true, 4096, 2).unwrap();
            (rows, rejects.lines().count())
        };
        prop_assert!(read(",") == read(", "));
    }
}

#[test]
fn a_chunk_may_end_inside_a_line_end_of_hives_text() {
    let ddl = "CREATE TABLE t (a string, n int) ROW FORMAT DELIMITED FIELDS TERMINATED BY ','
        TBLPROPERTIES ('skip.header.line.count' = '1')";
    let folder = Folder::new().with("t.hql", ddl);
    let task =
        planish::convert().bytes("memory", "name,number\r\nfirst,1\r\nsecond,2\r\nthird,3\r\n");
    let task = task.format(InputFormat::Csv).schema_file(folder.path("t.hql"), None);
    for chunk_size in 1..50 {
        let [rows, _] = run(&task, false, chunk_size, 1).unwrap();
        assert_eq!(rows.lines().count(), 3, "{chunk_size}: {rows}");
    }
}
