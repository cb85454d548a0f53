//! CSV against the `csv` crate, with a chunk ending anywhere.

use std::num::NonZeroUsize;

use csv::{QuoteStyle, Terminator, WriterBuilder};
use planish::job::{Options, Output, Target};
use planish::{Format, InputFormat};
use proptest::collection::vec;
use proptest::prelude::*;
use proptest::sample::select;
use serde_json::{Value, json};

use super::seeded;
use crate::support::{Folder, record};

fn cell() -> impl Strategy<Value = String> {
    vec(select(&["a", "é", " ", "\"", "\n", "\r\n", ",", ";", "\t", "007", "\\"]), 0..5)
        .prop_map(|pieces| pieces.concat())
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
}
