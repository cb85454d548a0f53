//! `planish._engine`: the library's types as Python's. The functions that users call, and their
//! documentation, are in `python/planish`.

mod capsule;
mod errors;
mod input;
mod options;
mod schema;
mod splits;
mod stream;
mod summary;
mod task;
mod wait;

use std::ffi::OsString;
use std::io::Write;

use pyo3::prelude::*;

/// As in the command: batches are freed on other threads than made them.
#[global_allocator]
static ALLOCATOR: mimalloc::MiMalloc = mimalloc::MiMalloc;

/// Runs the command line, and returns its exit status.
#[pyfunction]
fn main(py: Python, args: Vec<OsString>) -> u8 {
    let status = py.detach(|| planish::cli::main(args));
    // Rust does this itself only at the end of its own programs.
    _ = std::io::stdout().flush();
    status
}

#[pymodule]
mod _engine {
    #[pymodule_export]
    use super::{
        input::Input,
        main,
        schema::{Schema, is_schema_file},
        splits::{
            has_files, merged, needs_outline, only, outline, outlined, sparing_rejects, splits,
        },
        stream::Stream,
        summary::Summary,
        task::Task,
    };

    #[pymodule_export]
    #[expect(non_upper_case_globals)]
    const __version__: &str = env!("CARGO_PKG_VERSION");
}
