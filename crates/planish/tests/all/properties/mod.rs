//! Seeded property tests, which hold each fast path equal to another library's result.

mod avro;
mod csv;
mod decoding;
mod features;
mod framing;
mod fuzzed;
mod generate;
mod parquet;
mod paths;
mod scalars;
mod spatial;
mod spl;
mod thrift;

use proptest::test_runner::{Config, RngSeed};

/// `PROPTEST_CASES` and `PROPTEST_RNG_SEED` search further.
fn seeded(cases: u32) -> Config {
    let config = Config {
        cases,
        rng_seed: RngSeed::Fixed(1),
        failure_persistence: None,
        ..Config::default()
    };
    proptest::test_runner::contextualize_config(config)
}
