//! Prometheus counters, lag and health, over HTTP.

use std::fmt::Write;
use std::sync::Arc;
use std::thread::JoinHandle;
use std::time::UNIX_EPOCH;

use planish_io::Error;
use planish_io::stream::{Monitor, Status};
use tiny_http::{Header, Response, Server};

/// Answers `/metrics` and `/health` until it is dropped.
pub struct Metrics {
    server: Arc<Server>,
    thread: Option<JoinHandle<()>>,
}

impl Metrics {
    /// `address` is `HOST:PORT`, or a port alone for this machine only.
    pub fn serve(address: &str, monitor: Arc<Monitor>) -> Result<Self, Error> {
        let port = address.trim_start_matches(':').parse::<u16>();
        let full = port.map_or(address.to_owned(), |port| format!("127.0.0.1:{port}"));
        let refuse = |cause: &dyn std::fmt::Display| {
            Error::usage(format!("cannot serve metrics at {address}: {cause}"))
        };
        let server = Arc::new(Server::http(full).map_err(|error| refuse(&error))?);
        monitor.tell(format!("metrics are at http://{}/metrics", server.server_addr()));
        let requests = server.clone();
        let answer = move || {
            for request in requests.incoming_requests() {
                let status = monitor.status().clone();
                let (code, body) = match request.url().split('?').next() {
                    Some("/metrics" | "/") => (200, exposition(&status)),
                    Some("/health" | "/healthz") if status.outages.is_empty() => {
                        (200, "ok\n".to_owned())
                    }
                    Some("/health" | "/healthz") => (
                        503,
                        status
                            .outages
                            .iter()
                            .map(|(name, cause)| format!("{name}: {cause}\n"))
                            .collect(),
                    ),
                    _ => (404, "there are /metrics and /health\n".to_owned()),
                };
                let kind =
                    Header::from_bytes("Content-Type", "text/plain; version=0.0.4; charset=utf-8");
                let response =
                    kind.into_iter().fold(Response::from_string(body), Response::with_header);
                _ = request.respond(response.with_status_code(code));
            }
        };
        let thread = std::thread::Builder::new().name("planish-metrics".to_owned()).spawn(answer);
        Ok(Self { server, thread: Some(thread.map_err(|error| refuse(&error))?) })
    }
}

impl Drop for Metrics {
    fn drop(&mut self) {
        self.server.unblock();
        _ = self.thread.take().map(JoinHandle::join);
    }
}

fn exposition(status: &Status) -> String {
    let mut text = String::new();
    let mut family = |name: &str, help: &str, samples: Vec<(String, f64)>| {
        let kind = if name.ends_with("_total") { "counter" } else { "gauge" };
        _ = writeln!(text, "# HELP planish_{name} {help}\n# TYPE planish_{name} {kind}");
        samples
            .iter()
            .for_each(|(labels, value)| _ = writeln!(text, "planish_{name}{labels} {value}"));
    };
    let last_commit = status.last_commit.and_then(|time| time.duration_since(UNIX_EPOCH).ok());
    for (name, help, value) in [
        (
            "records_total",
            "Records read and committed, bad ones and tombstones too.",
            status.records,
        ),
        ("rejected_total", "Bad records set aside.", status.rejected),
        ("rows_total", "Rows committed.", status.rows),
        ("bytes_total", "Bytes of the messages committed.", status.bytes),
        ("commits_total", "Commits.", status.commits),
        ("fenced_total", "Commits given up because another process had made them.", status.fenced),
        (
            "last_commit_timestamp_seconds",
            "When the last commit was.",
            last_commit.map_or(0, |own| own.as_secs()),
        ),
        (
            "healthy",
            "0 while a broker or a store cannot be reached.",
            status.outages.is_empty().into(),
        ),
    ] {
        family(name, help, vec![(String::new(), value as f64)]);
    }
    let quoted = |text: &str| text.replace('\\', r"\\").replace('"', "\\\"").replace('\n', r"\n");
    let offsets = status.offsets_behind.iter().map(|((topic, number), lag)| {
        (format!(r#"{{topic="{}",partition="{number}"}}"#, quoted(topic)), *lag as f64)
    });
    family(
        "lag_offsets",
        "Offsets of a Kafka partition that are yet to be read.",
        offsets.collect(),
    );
    let times = status
        .time_behind
        .iter()
        .map(|(shard, lag)| (format!(r#"{{shard="{}"}}"#, quoted(shard)), lag.as_secs_f64()));
    family("lag_seconds", "How far behind a Kinesis shard is read.", times.collect());
    text
}
