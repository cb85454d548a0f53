//! The flags of streams and of Delta tables.

use std::path::PathBuf;
use std::time::Duration;

use clap::Args;
use planish_io::stream::{Settings, Share, Start};
use planish_stream::Existing;

use crate::task::{Secret, Streaming};
use crate::{Error, Task};

#[derive(Args)]
#[command(next_help_heading = "Streams")]
pub struct Streams {
    /// Where to start if no position is stored: earliest or latest [default: earliest, or a definition's own]
    #[arg(long, value_name = "END")]
    from: Option<Start>,

    /// Stop at the end that is seen at the start
    #[arg(long)]
    until_end: bool,

    /// Commit this often, such as 500ms or 2m [default: 30s]
    #[arg(long, value_name = "TIME", value_parser = duration)]
    commit_interval: Option<Duration>,

    /// Read every Nth partition or shard: 0/2 in one process and 1/2 in another
    #[arg(long, value_name = "I/N")]
    share: Option<Share>,

    /// If retention has deleted unread records, go on at the earliest, and do not stop
    #[arg(long)]
    skip_lost: bool,

    /// Add columns for each message's place, time, key and headers
    #[arg(long)]
    metadata: bool,

    /// A setting of librdkafka, such as security.protocol=SASL_SSL
    #[arg(long, value_name = "KEY=VALUE")]
    kafka: Vec<String>,

    /// Read such settings from a properties file, which keeps passwords out of the process list
    #[arg(long, value_name = "FILE")]
    kafka_config: Option<PathBuf>,

    /// Read Confluent-framed Avro, with the schemas of this registry
    #[arg(long, value_name = "URL")]
    schema_registry: Option<String>,

    /// Serve Prometheus metrics at /metrics, and health at /health
    #[arg(long, value_name = "ADDR")]
    metrics: Option<String>,
}

#[derive(Args)]
#[command(next_help_heading = "Delta tables")]
pub struct Tables {
    /// Partition a new table by this column
    #[arg(long, value_name = "COLUMN", value_delimiter = ',')]
    partition_by: Vec<String>,

    /// Add the rows to a table that exists
    #[arg(long, conflicts_with = "overwrite")]
    append: bool,

    /// Replace the rows and the columns of a table that exists
    #[arg(long)]
    overwrite: bool,
}

/// Reads a time as the options do: `2m`, or a number of seconds.
pub fn duration(text: &str) -> Result<Duration, String> {
    let seconds = || Duration::try_from_secs_f64(text.parse().ok()?).ok();
    let time = humantime::parse_duration(text).ok().or_else(seconds);
    time.filter(|time| !time.is_zero())
        .ok_or_else(|| "expected a time above zero, such as 30s".to_owned())
}

impl Streams {
    pub fn streaming(&self) -> Result<Streaming, Error> {
        // Not by the parser, which would show the text, and that may be a password.
        let setting = |text: &String| {
            text.split_once('=').map(|(key, value)| (key.trim().to_owned(), value.to_owned()))
        };
        let kafka = self.kafka.iter().map(setting).collect::<Option<_>>();
        let kafka = kafka.ok_or_else(|| {
            Error::usage("--kafka takes KEY=VALUE, such as security.protocol=SSL")
        })?;
        Ok(Streaming {
            from: self.from,
            until_end: self.until_end,
            commit_interval: self.commit_interval,
            share: self.share.unwrap_or_default(),
            skip_lost: self.skip_lost,
            metadata: self.metadata,
            kafka: Settings(kafka),
            kafka_config: self.kafka_config.clone(),
            schema_registry: self.schema_registry.clone().map(Secret),
            metrics: self.metrics.clone(),
        })
    }
}

impl Tables {
    pub fn apply(&self, task: Task) -> Task {
        let existing = [(self.append, Existing::Append), (self.overwrite, Existing::Overwrite)];
        let task =
            existing.into_iter().filter(|own| own.0).fold(task, |task, own| task.existing(own.1));
        self.partition_by.iter().fold(task, Task::partition_by)
    }
}
