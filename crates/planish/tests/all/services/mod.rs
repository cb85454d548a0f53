//! Real servers on loopback, from the folder that `.ci/install-services` fills.
//!
//! `PLANISH_SERVICES` names that folder. Without the variable, a test that needs a server is left
//! out and says so. With it, a server that is missing is a failure.

mod kinesis;
mod server;
mod store;

use std::io::Write;
use std::path::PathBuf;
use std::time::{Duration, Instant};

pub use kinesis::Kinesis;
pub use store::Store;

/// What keeps an AWS client away from the user's own account and from the metadata service.
const AWS: [(&str, &str); 7] = [
    ("AWS_ACCESS_KEY_ID", "testkey"),
    ("AWS_SECRET_ACCESS_KEY", "testsecret"),
    ("AWS_SESSION_TOKEN", ""),
    ("AWS_REGION", "us-east-1"),
    ("AWS_EC2_METADATA_DISABLED", "true"),
    ("AWS_CONFIG_FILE", "/dev/null"),
    ("AWS_SHARED_CREDENTIALS_FILE", "/dev/null"),
];

/// The variables that lead a child's client of `service` to `endpoint`.
pub fn aws_env(service: &str, endpoint: &str) -> Vec<(String, String)> {
    let common = AWS.iter().map(|(name, value)| (name.to_string(), value.to_string()));
    common.chain([(format!("AWS_ENDPOINT_URL_{service}"), endpoint.to_owned())]).collect()
}

fn installed(server: &str) -> Option<PathBuf> {
    let Some(folder) = std::env::var_os("PLANISH_SERVICES") else {
        let thread = std::thread::current();
        let test = thread.name().unwrap_or("a test");
        let line = format!("LEFT OUT: {test} needs {server}, which .ci/run installs\n");
        // Unlike `eprintln!`, this is not captured.
        std::io::stderr().write_all(line.as_bytes()).unwrap();
        return None;
    };
    let folder = PathBuf::from(folder).join(server);
    assert!(folder.join("installed").exists(), "{} is not installed", folder.display());
    Some(folder)
}

/// Waits until `is_met`. The deadline only keeps a broken test from hanging.
#[track_caller]
pub fn wait_until(what: &str, mut is_met: impl FnMut() -> bool) {
    let deadline = Instant::now() + Duration::from_secs(300);
    while !is_met() {
        assert!(Instant::now() < deadline, "gave up waiting until {what}");
        std::thread::sleep(Duration::from_millis(20));
    }
}
