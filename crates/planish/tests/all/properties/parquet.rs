//! planish's Parquet encoder against the `parquet` crate's reader and writer.

use std::fs::File;
use std::num::NonZeroUsize;

use parquet::arrow::ArrowWriter;
use parquet::arrow::arrow_reader::ParquetRecordBatchReaderBuilder;
use parquet::file::metadata::ParquetMetaData;
use planish::job::{Options, Output, Target};
use planish::{Format, Task};
use proptest::collection::vec;
use proptest::prelude::*;

use super::decoding::rows;
use super::generate::{record, schema};
use super::seeded;
use crate::support::{self, Folder};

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
    let logical = |primitive, name, more| {
        format!(r#"{{"type": "{primitive}", "logicalType": "{name}"{more}}}"#)
    };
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
