//! The fuzz targets, on the examples and on pieces of them.

use std::path::Path;

#[path = "../../../../../fuzz/src/lib.rs"]
mod targets;

use targets::*;

#[test]
fn every_target_takes_every_example_whole_and_cut_short() {
    let all = [
        avro,
        csv,
        druid,
        expressions,
        flows,
        framing,
        geometry,
        hive,
        jar,
        json,
        paths,
        schemas,
        spl,
        thrift,
    ];
    let root = Path::new(env!("CARGO_MANIFEST_DIR")).join("../..");
    for folder in ["examples", "fuzz/samples"] {
        for file in root.join(folder).read_dir().unwrap() {
            let bytes = std::fs::read(file.unwrap().path()).unwrap();
            for length in [bytes.len(), bytes.len() / 2] {
                all.iter().for_each(|target| target(&bytes[..length]));
            }
        }
    }
}
