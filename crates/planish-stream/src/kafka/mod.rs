//! Kafka, on librdkafka. A process reads the partitions of its share directly, and joins no group.

mod client;
mod cluster;
mod feed;
mod group;
mod offsets;
mod sink;
mod source;

use std::fmt;

use fancy_regex::Regex;
use planish_io::Error;
use planish_io::stream::{Connection, Reading, Settings, Stream};

pub use sink::TopicSink;

/// Some topics of one cluster.
#[derive(Clone, Debug)]
pub struct Topics {
    brokers: String,
    names: Names,
    /// The settings of a definition, and then the user's.
    settings: Settings,
}

#[derive(Clone, Debug)]
enum Names {
    Listed(Vec<String>),
    /// As it was written, and compiled for whole names.
    Pattern(String, Regex),
}

impl Topics {
    /// `names` is a list with commas; or with `is_pattern`, a regular expression for whole names.
    pub fn new(
        brokers: &str,
        names: &str,
        is_pattern: bool,
        settings: Settings,
    ) -> Result<Self, Error> {
        let names = match is_pattern {
            true => Regex::new(&format!(r"\A(?:{names})\z"))
                .map(|pattern| Names::Pattern(names.to_owned(), pattern))
                .map_err(|error| Error::usage(format!("the topic pattern `{names}`: {error}")))?,
            false => {
                let mut names = names.split(',').map(topic_name).collect::<Result<Vec<_>, _>>()?;
                names.sort();
                names.dedup();
                Names::Listed(names)
            }
        };
        Ok(Self { brokers: broker_list(brokers)?, names, settings })
    }

    fn error(&self, cause: impl ToString) -> Error {
        Error::Read { name: self.to_string(), source: std::io::Error::other(cause.to_string()) }
    }
}

/// What is there in place of a host may be a password, so it is not shown.
fn broker_list(brokers: &str) -> Result<String, Error> {
    let brokers: Vec<_> = brokers.split(',').map(str::trim).collect();
    match brokers.iter().any(|broker| broker.is_empty() || broker.contains('@')) {
        true => Err(Error::usage(
            "expected Kafka's brokers as HOST:PORT, with commas; a user name and a password go in --kafka",
        )),
        false => Ok(brokers.join(",")),
    }
}

fn topic_name(name: &str) -> Result<String, Error> {
    let name = name.trim();
    let is_legal = |own: char| own.is_ascii_alphanumeric() || "._-".contains(own);
    match (1..=249).contains(&name.len()) && name.chars().all(is_legal) {
        true => Ok(name.to_owned()),
        // What follows a question mark may be a secret.
        false => Err(Error::usage(format!(
            "`{}` is no topic: a name has only letters, digits, `.`, `_` and `-`",
            name.split_inclusive('?').next().unwrap_or_default()
        ))),
    }
}

impl fmt::Display for Topics {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match &self.names {
            Names::Listed(names) => write!(f, "kafka://{}/{}", self.brokers, names.join(",")),
            Names::Pattern(written, _) => write!(f, "kafka://{}/{written}", self.brokers),
        }
    }
}

impl Stream for Topics {
    fn service(&self) -> &'static str {
        "kafka"
    }

    fn keeps_positions(&self) -> bool {
        self.settings.get("group.id").is_some()
    }

    fn connect(&self, reading: &Reading) -> Result<Box<dyn Connection>, Error> {
        Ok(Box::new(source::Source::new(self.clone(), reading.clone())?))
    }
}
