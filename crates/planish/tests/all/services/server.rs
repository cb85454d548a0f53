//! One server's process.

use std::fs::File;
use std::net::TcpListener;
use std::process::{Child, Command, Stdio};

use tempfile::NamedTempFile;

use super::wait_until;

/// Loopback ports that are free now, and all different.
pub fn free_ports<const N: usize>() -> [u16; N] {
    let listeners = [(); N].map(|()| TcpListener::bind("127.0.0.1:0").unwrap());
    listeners.each_ref().map(|listener| listener.local_addr().unwrap().port())
}

/// It is killed when this is dropped.
pub struct Server {
    command: Command,
    child: Option<Child>,
    log: NamedTempFile,
}

impl Server {
    pub fn spawn(command: Command) -> Self {
        let mut server = Self { command, child: None, log: NamedTempFile::new().unwrap() };
        server.respawn();
        server
    }

    /// Starts it again after [`Server::kill`].
    pub fn respawn(&mut self) {
        let log = File::create(&self.log).unwrap();
        self.command.stdin(Stdio::null()).stdout(log.try_clone().unwrap()).stderr(log);
        self.child = Some(self.command.spawn().unwrap());
    }

    /// Waits until `is_ready`, which is given the log.
    pub fn wait(&mut self, is_ready: impl Fn(&str) -> bool) {
        wait_until("a server is ready", || {
            let ended = self.child.as_mut().unwrap().try_wait().unwrap();
            let log = String::from_utf8_lossy(&std::fs::read(&self.log).unwrap()).into_owned();
            assert!(ended.is_none(), "{:?} has ended:\n{log}", self.command.get_program());
            is_ready(&log)
        });
    }

    pub fn kill(&mut self) {
        if let Some(mut child) = self.child.take() {
            _ = child.kill().and_then(|()| child.wait());
        }
    }
}

impl Drop for Server {
    fn drop(&mut self) {
        self.kill();
    }
}
