//! The `planish` command.

use std::process::ExitCode;

/// Each batch is allocated on one thread and often freed on another. glibc's allocator hands such
/// memory back to the kernel, and fresh pages cost more than the decoding that fills them.
#[global_allocator]
static ALLOCATOR: mimalloc::MiMalloc = mimalloc::MiMalloc;

fn main() -> ExitCode {
    planish::cli::main(std::env::args_os()).into()
}
