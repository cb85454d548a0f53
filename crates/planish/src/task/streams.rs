//! What a task says of streams, of tables and of topics.

use std::path::{Path, PathBuf};
use std::time::Duration;

use planish_engine::{Job, Output};
use planish_io::stream::{Envelope, Reading, Settings, Share, Start};
use planish_io::{Input, Target, read_text};
use planish_stream::{Existing, Metrics};

use super::inputs::Origin;
use super::{Mode, Task};
use crate::{Error, Format, Summary};

/// How a stream is read. Each field is the command's flag of that name.
#[derive(Clone, Debug, Default)]
pub struct Streaming {
    /// Where to start if no position is stored. By default at the earliest record, or where a
    /// definition says.
    pub from: Option<Start>,
    /// Stops at the end that is seen at the start.
    pub until_end: bool,
    /// How long rows may wait for their commit. By default, 30 seconds.
    pub commit_interval: Option<Duration>,
    /// Reads only these partitions or shards.
    pub share: Share,
    /// Goes on at the earliest record if unread ones have been deleted, where that would stop it.
    pub skip_lost: bool,
    /// Adds columns for each message's place, time, key and headers.
    pub metadata: bool,
    /// Settings of librdkafka, for reading and for writing. They win over the file's.
    pub kafka: Settings,
    /// A properties file of such settings, as Kafka's own tools take it.
    pub kafka_config: Option<PathBuf>,
    /// The URL of the registry for Confluent-framed Avro.
    pub schema_registry: Option<Secret>,
    /// Where to serve Prometheus metrics while the task runs: `HOST:PORT`, or a port.
    pub metrics: Option<String>,
}

/// Text that may hold a password, and is never shown.
#[derive(Clone)]
pub struct Secret(pub String);

impl std::fmt::Debug for Secret {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        f.write_str("..")
    }
}

impl Task {
    /// Says how a `kafka://` or `kinesis://` input is read.
    pub fn streaming(self, streaming: Streaming) -> Self {
        Self { streaming, ..self }
    }

    /// Partitions a new Delta table by this column, after any named before.
    pub fn partition_by(mut self, column: impl Into<String>) -> Self {
        self.partition_by.push(column.into());
        self
    }

    /// Says what a batch job does with a Delta table that exists. By default it fails.
    pub fn existing(self, existing: Existing) -> Self {
        Self { existing: Some(existing), ..self }
    }

    /// What `name` and `format` stand for as an output: a file, a URL, a Delta table's folder, a
    /// `kafka://` topic, or standard output for `-`. With no format, that follows from the name.
    pub fn output(&self, name: &Path, format: Option<Format>) -> Result<(Target, Format), Error> {
        let target = planish_stream::target(name, &self.kafka_settings()?)?;
        let format = match (format, &target) {
            (Some(format), _) => format,
            (None, Target::Stdout) => Format::printed(),
            (None, Target::Service(_)) => Format::Ndjson,
            (None, Target::File(path)) if path.join("_delta_log").is_dir() => Format::Delta,
            (None, _) => Format::of_path(target.name().as_ref())?,
        };
        Ok((target, format))
    }

    pub(super) fn output_to(&self, target: Target, format: Format) -> Result<Output, Error> {
        // A Druid spec names a table of its own.
        let target =
            match format == Format::Delta && (self.mode != Mode::Run || target != Target::Stdout) {
                true => planish_stream::table(
                    target,
                    self.partition_by.clone(),
                    self.existing.unwrap_or_default(),
                )?,
                false => target,
            };
        Ok(Output { target, format, options: self.options })
    }

    fn kafka_settings(&self) -> Result<Settings, Error> {
        let text =
            self.streaming.kafka_config.as_deref().map(read_text).transpose()?.unwrap_or_default();
        Ok(planish_stream::from_properties(&text)?.and(&self.streaming.kafka))
    }

    pub(super) fn reading(&self) -> Result<Reading, Error> {
        let Streaming { from, until_end, commit_interval, share, skip_lost, .. } = self.streaming;
        let registry = self.streaming.schema_registry.as_ref();
        let registry =
            registry.map(|url| planish_stream::registry(&url.0, None, until_end)).transpose()?;
        let (kafka, after_loss) = (self.kafka_settings()?, skip_lost.then_some(Start::Earliest));
        Ok(Reading { from, until_end, commit_interval, share, after_loss, kafka, registry })
    }

    pub(super) fn inputs(&self, origins: &[Origin]) -> Result<Vec<Input>, Error> {
        let (reading, mut inputs) = (self.reading()?, Vec::new());
        let envelope = |service: &str| {
            if self.streaming.metadata { Envelope::full(service) } else { Envelope::default() }
        };
        for origin in origins {
            match origin {
                Origin::Pattern(pattern) => {
                    inputs.extend(planish_stream::locate(pattern, &reading, envelope)?)
                }
                Origin::Held(input) => inputs.push(input.clone()),
                Origin::Messages(messages) => inputs.push(messages.input(reading.clone())),
            }
        }
        Ok(inputs)
    }

    /// The task as it is run for `output`. A topic keeps no positions, so a consumer group does.
    /// Its name differs for other rows, which would otherwise pass over each other's messages.
    pub(super) fn for_output(&self, output: &Output) -> Result<Self, Error> {
        let mut task = self.clone();
        if let Target::Service(topic) = &output.target
            && !topic.is_table()
            && self.kafka_settings()?.get("group.id").is_none()
        {
            let query = if let Mode::Sql(text) = &self.mode { text.as_str() } else { "" };
            let definition = self.definition.iter().filter_map(|path| path.file_name()?.to_str());
            let paths =
                self.fields.iter().map(|field| &field.1).chain(&self.explode).chain(&self.records);
            let words: Vec<_> =
                [query].into_iter().chain(definition).chain(paths.map(String::as_str)).collect();
            let (name, checksum) =
                (topic.to_string(), crc32fast::hash(words.join("\n").as_bytes()));
            let group =
                format!("planish-{}-{checksum:08x}", name.rsplit('/').next().unwrap_or_default());
            task.streaming.kafka.0.push(("group.id".to_owned(), group));
        }
        Ok(task)
    }

    /// Runs `jobs`, unless a setting that they have no use for shows that they are not what is meant.
    pub(super) fn run_jobs(&self, jobs: Vec<Job>) -> Result<Summary, Error> {
        let Streaming { from, share, metadata, schema_registry, metrics, .. } = &self.streaming;
        let has_stream = jobs.iter().flat_map(Job::inputs).any(|input| input.inbox().is_some());
        let has_table =
            jobs.iter().flat_map(Job::outputs).any(|output| output.format == Format::Delta);
        let unused = [
            ("--from is for a stream", !has_stream && from.is_some()),
            ("--share is for a stream", !has_stream && *share != Share::default()),
            ("--metadata is for a stream", !has_stream && *metadata),
            ("--schema-registry is for a stream", !has_stream && schema_registry.is_some()),
            ("--partition-by is for a Delta table", !has_table && !self.partition_by.is_empty()),
            (
                "--append and --overwrite are for a Delta table",
                !has_table && self.existing.is_some(),
            ),
        ];
        if let Some((cause, _)) = unused.iter().find(|own| own.1) {
            return Err(Error::usage(format!("{cause}, and this job has none")));
        }
        let serve = |address| Metrics::serve(address, self.progress().monitor());
        let _metrics = metrics.as_deref().map(serve).transpose()?;
        Job::run_all(jobs)
    }
}
