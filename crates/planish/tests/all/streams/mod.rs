//! Kafka, Kinesis and Delta Lake.

mod avro;
mod broker;
mod crash;
mod definitions;
mod delta;
mod drift;
mod kafka;
mod kinesis;
mod shards;

use std::io::{BufRead, BufReader};
use std::process::{Child, Command};
use std::sync::Arc;

use parking_lot::Mutex;
use serde_json::Value;

use crate::services::wait_until;
use crate::support::{Folder, Ran};

/// A planish that runs until it is told to stop. Dropping this kills it.
pub struct Running {
    child: Child,
    stderr: Arc<Mutex<String>>,
    stdout: Arc<Mutex<String>>,
    readers: Vec<std::thread::JoinHandle<()>>,
}

impl Running {
    pub fn start(folder: &Folder, line: &str) -> Self {
        Self::of(folder.command(&line.split_whitespace().collect::<Vec<_>>()))
    }

    pub fn of(mut command: Command) -> Self {
        let mut child = command.spawn().unwrap();
        let (stdout, stderr) = (Arc::<Mutex<String>>::default(), Arc::<Mutex<String>>::default());
        let follow = |pipe: Box<dyn std::io::Read + Send>, text: Arc<Mutex<String>>| {
            let lines = BufReader::new(pipe).lines().map_while(Result::ok);
            std::thread::spawn(move || lines.for_each(|line| *text.lock() += &(line + "\n")))
        };
        let readers = vec![
            follow(Box::new(child.stdout.take().unwrap()), stdout.clone()),
            follow(Box::new(child.stderr.take().unwrap()), stderr.clone()),
        ];
        Self { child, stderr, stdout, readers }
    }

    /// Waits until `is_met`, while the process must go on.
    #[track_caller]
    pub fn wait(&mut self, what: &str, mut is_met: impl FnMut(&Self) -> bool) {
        wait_until(what, || {
            self.check_alive();
            is_met(self)
        });
    }

    #[track_caller]
    pub fn check_alive(&mut self) {
        assert_eq!(self.child.try_wait().unwrap(), None, "{}", self.stderr.lock());
    }

    pub fn has_said(&self, words: &str) -> bool {
        self.stderr.lock().contains(words)
    }

    pub fn printed(&self) -> usize {
        self.stdout.lock().lines().count()
    }

    /// The status and the body that its `--metrics` server gives, once that has started.
    pub fn get(&self, path: &str) -> Option<(u16, String)> {
        let address = self
            .stderr
            .lock()
            .split_once("metrics are at ")?
            .1
            .split_once("/metrics")?
            .0
            .to_owned();
        planish_io::store::block_on(async {
            let reply = reqwest::get(format!("{address}{path}")).await.ok()?;
            Some((reply.status().as_u16(), reply.text().await.ok()?))
        })
    }

    /// The sum of a metric over its labels.
    pub fn metric(&self, name: &str) -> Option<f64> {
        let (_, text) = self.get("/metrics")?;
        let samples = text.lines().filter(|line| line.starts_with(&format!("planish_{name}")));
        samples
            .map(|line| line.rsplit(' ').next().unwrap().parse::<f64>().unwrap())
            .reduce(|a, b| a + b)
    }

    pub fn signal(&self, name: &str) {
        let kill = format!("kill -{name} {}", self.child.id());
        assert!(Command::new("sh").args(["-c", &kill]).status().unwrap().success());
    }

    /// Waits for its end.
    pub fn end(mut self) -> Ran {
        wait_until("planish ends", || self.child.try_wait().unwrap().is_some());
        self.readers.drain(..).for_each(|reader| reader.join().unwrap());
        let status = self.child.wait().unwrap().code();
        Ran {
            status,
            stdout: self.stdout.lock().clone().into(),
            stderr: self.stderr.lock().clone(),
        }
    }

    pub fn terminate(self) -> Ran {
        self.signal("TERM");
        self.end()
    }
}

impl Drop for Running {
    fn drop(&mut self) {
        _ = self.child.kill();
        _ = self.child.wait();
    }
}

/// The rows of a table, without their nulls, in the order of `id`.
#[track_caller]
pub fn rows(folder: &Folder, table: &str) -> Value {
    let Value::Array(mut rows) = folder.run(&format!("convert {table}")).rows() else {
        unreachable!()
    };
    rows.iter_mut().for_each(drop_nulls);
    rows.sort_by_key(|row| row["id"].as_i64());
    rows.into()
}

fn drop_nulls(value: &mut Value) {
    match value {
        Value::Array(items) => items.iter_mut().for_each(drop_nulls),
        Value::Object(members) => members.retain(|_, member| {
            drop_nulls(member);
            !member.is_null()
        }),
        _ => {}
    }
}

#[track_caller]
pub fn ids(folder: &Folder, table: &str) -> Vec<i64> {
    rows(folder, table).as_array().unwrap().iter().map(|row| row["id"].as_i64().unwrap()).collect()
}

pub fn upto(count: i64) -> Vec<i64> {
    (0..count).collect()
}

/// The actions of a version of a local table.
pub fn entry(folder: &Folder, table: &str, version: u64) -> Vec<Value> {
    folder.lines(&entry_name(table, version))
}

pub fn entry_name(table: &str, version: u64) -> String {
    format!("{table}/_delta_log/{version:020}.json")
}
