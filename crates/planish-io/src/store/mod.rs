//! Object stores: S3 and HDFS.
//!
//! Their clients are asynchronous and planish's threads are not. So requests run on a small runtime
//! of their own, ahead of the thread that needs their bytes or behind the one that made them.

#[cfg(feature = "aws")]
mod aws;
mod failure;
mod listing;
mod location;
mod object;
mod process;
mod reader;
#[cfg(feature = "s3")]
mod s3;
mod upload;

use tokio::runtime::{Builder, Handle, Runtime};

#[cfg(feature = "aws")]
pub use aws::aws_config;
pub use failure::cause;
pub use location::Location;
pub(crate) use object::Object;
use process::PerProcess;
pub(crate) use reader::Reader;
pub(crate) use upload::Upload;

/// The runtime of all network clients. A job on local files never starts it.
pub fn runtime() -> &'static Runtime {
    static RUNTIME: PerProcess<Runtime> = PerProcess::new();
    RUNTIME.get(|| {
        // TLS and checksums take about a core for each GB/s.
        let threads = std::thread::available_parallelism().map_or(2, usize::from).clamp(2, 8);
        let mut builder = Builder::new_multi_thread();
        builder.worker_threads(threads).thread_name("planish-network").enable_all();
        builder.build().expect("the system has room for a few threads")
    })
}

/// Waits for `future` on [`runtime`], from any thread.
pub fn block_on<T: Send>(future: impl Future<Output = T> + Send) -> T {
    let wait = || runtime().block_on(future);
    if Handle::try_current().is_err() {
        return wait();
    }
    // Tokio does not let a thread of one runtime, such as a query's, wait on another.
    std::thread::scope(|scope| scope.spawn(wait).join())
        .unwrap_or_else(|panic| std::panic::resume_unwind(panic))
}
