//! Streams of messages, whatever service holds them.
//!
//! A [`Stream`] is read from some [`Positions`] by a [`Connection`], which hands each message to a
//! [`Gatherer`]. That cuts them into [`Segment`]s, each with the positions that follow it. A job
//! then reads one segment at a time out of the stream's [`Inbox`], as it would a file.

mod avro;
mod column;
mod envelope;
mod gather;
mod inbox;
mod message;
mod monitor;
mod scan;

use std::collections::BTreeMap;
use std::fmt;
use std::str::FromStr;
use std::sync::Arc;
use std::time::Duration;

pub use avro::{AvroMessages, Writers};
pub use column::Messages;
pub use envelope::{Envelope, Part};
pub use gather::{Cut, Gatherer, Segment};
pub use inbox::Inbox;
pub use message::{Message, Partition, push_header};
pub use monitor::{Monitor, Status};
pub(crate) use scan::{Mail, scan};

use crate::Error;

/// How far a stream has been read, as named numbers. Only the stream knows what they mean. Where
/// several make up one position, they change together.
pub type Positions = BTreeMap<String, i64>;

/// Messages that keep coming. It displays as its address, with no secret.
pub trait Stream: fmt::Debug + fmt::Display + Send + Sync {
    /// The service's name, which starts the names of an [`Envelope`]'s columns.
    fn service(&self) -> &'static str;

    /// Whether the service is to keep the positions, where no output does.
    fn keeps_positions(&self) -> bool {
        false
    }

    /// Prepares to read it.
    fn connect(&self, reading: &Reading) -> Result<Box<dyn Connection>, Error>;
}

/// One run's use of a stream.
pub trait Connection: Send + Sync {
    /// Reads on from `stored`, or without it from what the service keeps, until `out` wants no
    /// more or the end is reached. That end is the same for every call.
    fn read(&self, stored: Option<&Positions>, out: &mut Gatherer) -> Result<(), Error>;

    /// Tells the service that all before `positions` has been delivered.
    fn acknowledge(&self, _positions: &Positions) -> Result<(), Error> {
        Ok(())
    }
}

/// The writers' schemas of Confluent-framed Avro.
pub trait Registry: fmt::Debug + Send + Sync {
    /// The Avro schema that has the number `id`, if one has.
    fn schema(&self, id: u32, monitor: &Monitor) -> Result<Option<String>, Error>;
}

/// How a stream is read.
#[derive(Clone, Debug, Default)]
pub struct Reading {
    /// Where to start if no position is stored. By default, at the earliest record.
    pub from: Option<Start>,
    /// Whether to stop at the end that is seen at the start.
    pub until_end: bool,
    /// How long rows may wait for their commit. By default, 30 seconds.
    pub commit_interval: Option<Duration>,
    /// The partitions or shards that this process reads.
    pub share: Share,
    /// Where to go on if unread records are gone. By default that stops the job.
    pub after_loss: Option<Start>,
    /// Settings of the Kafka client.
    pub kafka: Settings,
    /// Where the schemas of Avro messages are.
    pub registry: Option<Arc<dyn Registry>>,
}

/// Settings of a client, in order. Their values may be secrets, and are never shown.
#[derive(Clone, Default, PartialEq, Eq)]
pub struct Settings(pub Vec<(String, String)>);

/// An end of a partition.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub enum Start {
    /// Its oldest record.
    #[default]
    Earliest,
    /// Just after its newest.
    Latest,
}

/// Every `count`th partition or shard.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Share {
    remainder: u32,
    count: u32,
}

impl Settings {
    /// The last value of `key`.
    pub fn get(&self, key: &str) -> Option<&str> {
        self.0.iter().rfind(|(own, _)| own == key).map(|(_, value)| &**value)
    }

    /// These, and then `later`, which win.
    #[must_use]
    pub fn and(mut self, later: &Self) -> Self {
        self.0.extend_from_slice(&later.0);
        self
    }
}

impl fmt::Debug for Settings {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_list().entries(self.0.iter().map(|(key, _)| key)).finish()
    }
}

impl Share {
    /// Whether the partition with this number is one of them.
    pub fn has(self, number: u64) -> bool {
        number % u64::from(self.count) == u64::from(self.remainder)
    }
}

impl Default for Share {
    fn default() -> Self {
        Self { remainder: 0, count: 1 }
    }
}

impl FromStr for Share {
    type Err = String;

    /// People count from 0 or from 1. Either way covers every partition, since `N/N` is `0/N`.
    fn from_str(text: &str) -> Result<Self, String> {
        let number = |digits: &str| digits.trim().parse::<u32>().ok();
        match text.split_once('/').and_then(|(index, count)| number(index).zip(number(count))) {
            Some((index, count @ 1..)) if index <= count => {
                Ok(Self { remainder: index % count, count })
            }
            _ => Err("expected I/N with I at most N, such as 0/2 and 1/2".to_owned()),
        }
    }
}

impl FromStr for Start {
    type Err = String;

    fn from_str(text: &str) -> Result<Self, String> {
        match &*text.to_ascii_lowercase() {
            "earliest" => Ok(Self::Earliest),
            "latest" => Ok(Self::Latest),
            _ => Err("expected earliest or latest".to_owned()),
        }
    }
}
