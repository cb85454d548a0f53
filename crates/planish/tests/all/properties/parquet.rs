//! planish's Parquet encoder against the `parquet` crate's reader and writer.

use std::collections::VecDeque;
use std::fs::File;
use std::num::NonZeroUsize;
use std::sync::Arc;

use arrow_array::{ArrayRef, Int64Array, RecordBatch, StringArray};
use parquet::arrow::ArrowWriter;
use parquet::arrow::arrow_reader::ParquetRecordBatchReaderBuilder;
use parquet::file::metadata::ParquetMetaData;
use planish::job::{Options, Output, Target};
use planish::{Format, Task};
use planish_io::ParquetEncoder;
use proptest::collection::vec;
use proptest::prelude::*;

use super::decoding::rows;
use super::generate::{record, schema};
use super::seeded;
use crate::support::{self, Folder, logical};

/// The null count and the exact bounds of each column of a file with one row group.
fn statistics(file: &ParquetMetaData) -> Vec<String> {
    let columns = file.row_groups().iter().flat_map(|group| group.columns());
    let describe = |column: &parquet::file::metadata::ColumnChunkMetaData| {
        let all = column.statistics().unwrap();
        let exact = (all.min_is_exact() && all.max_is_exact())
            .then(|| (all.min_bytes_opt(), all.max_bytes_opt()));
        format!("{} {:?} {exact:?}", column.column_path(), all.null_count_opt())
    };
    columns.map(describe).collect()
}

/// Checks the file that `task` writes, and returns its bytes.
fn check(task: &Task, chunk_size: usize, threads: usize) -> Vec<u8> {
    let folder = Folder::new();
    let task = task.clone().rejects(folder.path("bad"));
    let batches = task.batches().unwrap();
    let mut theirs = ArrowWriter::try_new(Vec::new(), batches.schema(), None).unwrap();
    let want: Vec<_> = batches.map(Result::unwrap).collect();
    want.iter().for_each(|batch| theirs.write(batch).unwrap());

    let output = Output {
        target: Target::File(folder.path("out")),
        format: Format::Parquet,
        options: Options::default(),
    };
    let (mut job, _) = task.job(Some(output)).unwrap();
    (job.settings.chunk_size, job.settings.threads) =
        (NonZeroUsize::new(chunk_size), NonZeroUsize::new(threads));
    job.run().unwrap();
    let reader =
        ParquetRecordBatchReaderBuilder::try_new(File::open(folder.path("out")).unwrap()).unwrap();
    assert_eq!(statistics(reader.metadata()), statistics(&theirs.close().unwrap()));
    let got: Vec<_> = reader.build().unwrap().map(Result::unwrap).collect();
    assert!(rows(&got) == rows(&want));
    std::fs::read(folder.path("out")).unwrap()
}

proptest! {
    #![proptest_config(seeded(150))]

    #[test]
    fn nested_columns_read_back_with_their_statistics(
        records in vec(record(), 1..40),
        is_declared in any::<bool>(),
        chunk_size in 100..3000_usize,
    ) {
        let mut task = planish::convert().bytes("memory", records.join("\n") + "\n{\"long\":1}");
        if is_declared {
            task = task.schema(planish::avro::parse(&schema().to_string(), None).unwrap());
        }
        check(&task, chunk_size, 2);
    }
}

#[test]
fn every_scalar_type_reads_back_when_dictionaries_overflow() {
    let types = [
        "\"int\"".to_owned(),
        "\"float\"".to_owned(),
        "\"string\"".to_owned(),
        logical("bytes", "decimal", r#", "precision": 9, "scale": 2"#),
        logical("bytes", "decimal", r#", "precision": 18, "scale": 2"#),
        logical("bytes", "decimal", r#", "precision": 30, "scale": 2"#),
        logical("int", "date", ""),
        logical("long", "local-timestamp-micros", ""),
    ];
    let field = |(index, ty)| format!(r#"{{"name": "c{index}", "type": ["null", {ty}]}}"#);
    let fields = Vec::from_iter(types.iter().enumerate().map(field)).join(",");
    // Few values, then a stretch of nulls, then more distinct values than a dictionary holds.
    let line = |row: i32| {
        let value = match row {
            ..5_000 => (row % 7).to_string(),
            5_000..15_000 => "null".to_owned(),
            _ => (row - 50_000).to_string(),
        };
        format!(
            "{{{}}}\n",
            Vec::from_iter((0..types.len()).map(|index| format!("\"c{index}\":{value}"))).join(",")
        )
    };
    let task = planish::convert()
        .bytes("memory", String::from_iter((0..90_000).map(line)))
        .schema(planish::avro::parse(&support::record(&fields), None).unwrap());
    assert!(check(&task, 100_000, 1) == check(&task, 100_000, 4));
}

#[test]
fn a_wide_table_keeps_a_dictionary_only_where_it_pays() {
    let mut random = fastrand::Rng::with_seed(1);
    let mut line = |_| {
        let cell =
            |at| format!("\"c{at}\":{}", random.u32(..if at % 2 == 0 { 20 } else { 50_000 }));
        format!("{{{}}}\n", Vec::from_iter((0..600).map(cell)).join(","))
    };
    let task = planish::convert().bytes("memory", String::from_iter((0..500).map(&mut line)));
    let folder = Folder::new().with("t.parquet", check(&task, 2_000_000, 2));
    let file = std::fs::File::open(folder.path("t.parquet")).unwrap();
    let footer =
        parquet::file::metadata::ParquetMetaDataReader::new().parse_and_finish(&file).unwrap();
    let columns = footer.row_group(0).columns().iter();
    let have = Vec::from_iter(columns.map(|column| column.dictionary_page_offset().is_some()));
    assert_eq!(have, [true, false].repeat(300));
}

/// The bytes of two files that take turns at `batches`, which are each encoded `lag` turns early.
fn two_files(batches: &[RecordBatch], lag: usize) -> [Vec<u8>; 2] {
    let (folder, encoder) = (Folder::new(), ParquetEncoder::new(&batches[0].schema()).unwrap());
    let create = |name| encoder.writer(Box::new(File::create(folder.path(name)).unwrap())).unwrap();
    let (mut writers, mut waiting) = (["a", "b"].map(create), VecDeque::new());
    for turn in 0..batches.len() + lag {
        waiting.extend(batches.get(turn).map(|batch| encoder.encode_pages(batch).unwrap()));
        if let Some(turn) = turn.checked_sub(lag) {
            writers[turn / 3 % 2].write_pages(waiting.pop_front().unwrap()).unwrap();
        }
    }
    writers.into_iter().for_each(|writer| _ = writer.close().unwrap());
    ["a", "b"].map(|name| std::fs::read(folder.path(name)).unwrap())
}

#[test]
fn a_file_is_the_same_however_stale_the_dictionary_that_encoders_have() {
    let mut random = fastrand::Rng::with_seed(1);
    let mut batch = |turn: i64| {
        let rows = 3000 * turn..3000 * (turn + 1);
        let drifting = rows.clone().map(|_| turn * 20 + random.i64(0..700)).collect::<Vec<_>>();
        let texts = drifting.iter().map(|n| format!("{}{n}", "long ".repeat(*n as usize % 8)));
        let runs = rows.clone().map(|row| if turn < 20 { row / 3 } else { random.i64(..) });
        let columns: [(_, ArrayRef); 4] = [
            ("texts", Arc::new(StringArray::from_iter_values(texts))),
            ("drifting", Arc::new(Int64Array::from(drifting))),
            ("runs", Arc::new(Int64Array::from_iter_values(runs))),
            ("counting", Arc::new(Int64Array::from_iter_values(rows))),
        ];
        RecordBatch::try_from_iter(columns).unwrap()
    };
    let batches = Vec::from_iter((0..24).map(&mut batch));
    let files = two_files(&batches, 0);
    assert!([1, 5, 24].into_iter().all(|lag| two_files(&batches, lag) == files));
    for (first, file) in files.into_iter().enumerate() {
        let folder = Folder::new().with("file", file);
        let reader =
            ParquetRecordBatchReaderBuilder::try_new(File::open(folder.path("file")).unwrap());
        let got = reader.unwrap().with_batch_size(3000).build().unwrap().map(Result::unwrap);
        let want = batches.chunks(3).skip(first).step_by(2).flatten();
        assert!(got.map(|batch| batch.columns().to_vec()).eq(want.map(RecordBatch::columns)));
    }
}
