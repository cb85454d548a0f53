//! kinesis-local, an emulator of Kinesis.

use std::net::TcpStream;
use std::process::Command;

use super::installed;
use super::server::{Server, free_ports};

pub struct Kinesis {
    _server: Server,
    pub endpoint: String,
}

impl Kinesis {
    /// `None` if the test is to be left out.
    pub fn start() -> Option<Self> {
        let package = installed("kinesis")?.join("node_modules/kinesis-local");
        let [port, tls_port] = free_ports();
        let mut command = Command::new("node");
        command
            .args(["--eval", include_str!("kinesis.js")])
            .current_dir(package)
            .env("SHARD_LIMIT", "1000");
        command.env("KINESIS_MOCK_PLAIN_PORT", port.to_string());
        command.env("KINESIS_MOCK_TLS_PORT", tls_port.to_string());
        for change in ["CREATE_STREAM", "DELETE_STREAM", "SPLIT_SHARD", "MERGE_SHARDS"] {
            command.env(format!("{change}_DURATION"), "10ms");
        }
        let mut server = Server::spawn(command);
        server.wait(|_| TcpStream::connect(("127.0.0.1", port)).is_ok());
        Some(Self { _server: server, endpoint: format!("http://127.0.0.1:{port}") })
    }
}
