//! kinesis-local, an emulator of Kinesis.

use std::net::TcpStream;
use std::process::Command;

use super::server::{Server, free_ports};
use super::{aws_env, installed};

/// It has no option for its address, and would listen on every interface.
const ON_LOOPBACK: &str = "
    const { prototype } = require('net').Server, { listen } = prototype;
    prototype.listen = function (at, ...rest) {
        const done = rest.filter(argument => typeof argument == 'function');
        return listen.call(this, { port: at.port ?? at, host: '127.0.0.1' }, ...done);
    };
    require('./main.js');";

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
        command.args(["--eval", ON_LOOPBACK]).current_dir(package).env("SHARD_LIMIT", "1000");
        command.env("KINESIS_MOCK_PLAIN_PORT", port.to_string());
        command.env("KINESIS_MOCK_TLS_PORT", tls_port.to_string());
        for change in ["CREATE_STREAM", "DELETE_STREAM", "SPLIT_SHARD", "MERGE_SHARDS"] {
            command.env(format!("{change}_DURATION"), "10ms");
        }
        let mut server = Server::spawn(command);
        server.wait(|_| TcpStream::connect(("127.0.0.1", port)).is_ok());
        Some(Self { _server: server, endpoint: format!("http://127.0.0.1:{port}") })
    }

    /// The variables that lead a child to it.
    pub fn env(&self) -> Vec<(String, String)> {
        aws_env("KINESIS", &self.endpoint)
    }
}
