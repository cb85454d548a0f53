//! Kafka, Kinesis and Delta Lake, as the streams and services of `planish-io`.
//!
//! Each is a cargo feature. The functions here exist in every build, and refuse by name what the
//! build lacks.

#[cfg(feature = "delta")]
mod delta;
mod java;
#[cfg(feature = "kafka")]
mod kafka;
#[cfg(feature = "kinesis")]
mod kinesis;
mod metrics;
#[cfg(feature = "kafka")]
mod registry;

use std::path::Path;
use std::sync::Arc;
use std::time::Duration;

use planish_io::stream::{Envelope, Inbox, Reading, Registry, Settings, Stream};
use planish_io::{Error, Input, Target};

pub use java::{from_java, from_properties};
pub use metrics::Metrics;

/// What a batch job does with a Delta table that exists. A stream goes on from its positions.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub enum Existing {
    /// It fails, so that running it twice doubles no row.
    #[default]
    Refuse,
    /// It adds its rows.
    Append,
    /// It replaces the rows and the columns.
    Overwrite,
    /// It replaces the partitions that it writes to.
    ReplacePartitions,
}

/// A Kinesis data stream. What is not set here comes from AWS's usual variables and files.
#[derive(Clone, Debug, Default)]
pub struct DataStream {
    /// Its name.
    pub name: String,
    /// A URL, or the host of one that has TLS.
    pub endpoint: Option<String>,
    /// The role to assume, and its external id.
    pub role: Option<(String, Option<String>)>,
    /// The least time between two reads of a shard.
    pub pause: Duration,
}

/// `$with` in a build that has the feature, and otherwise a refusal.
macro_rules! needs {
    ($feature:literal, $what:literal, [$($unused:expr),*], $with:expr) => {{
        #[cfg(feature = $feature)]
        let outcome = $with;
        #[cfg(not(feature = $feature))]
        let outcome = {
            $(_ = &$unused;)*
            Err(Error::usage(concat!($what, " needs the cargo feature `", $feature, "`, which this build lacks")))
        };
        outcome
    }};
}

/// As [`planish_io::locate`]; but `kafka://` and `kinesis://` name a stream, with the columns that
/// `envelope` gives for its service, and a Delta table stands for the files of its latest version.
pub fn locate(
    pattern: &Path,
    reading: &Reading,
    envelope: impl FnOnce(&str) -> Envelope,
) -> Result<Vec<Input>, Error> {
    let text = pattern.to_string_lossy();
    let stream = match (after_scheme(&text, "kafka"), after_scheme(&text, "kinesis")) {
        (Some(address), _) => {
            let (brokers, names) = kafka_address(address)?;
            let wildcards = || fancy_regex::escape(names).replace(r"\*", ".*").replace(',', "|");
            match names {
                _ if names.starts_with('^') => topics(brokers, names, true, &reading.kafka),
                _ if names.contains('*') => topics(brokers, &wildcards(), true, &reading.kafka),
                _ => topics(brokers, names, false, &reading.kafka),
            }
        }
        (_, Some(name)) => data_stream(DataStream {
            name: name.trim_end_matches('/').to_owned(),
            ..DataStream::default()
        }),
        _ => return table_files(pattern)?.map_or_else(|| planish_io::locate(pattern), Ok),
    }?;
    let envelope = envelope(stream.service());
    Ok(vec![Input::from_stream(Inbox::new(stream, reading.clone(), envelope))])
}

/// Whether `pattern` names a stream.
pub fn is_stream(pattern: &Path) -> bool {
    ["kafka", "kinesis"]
        .iter()
        .any(|scheme| after_scheme(&pattern.to_string_lossy(), scheme).is_some())
}

fn table_files(pattern: &Path) -> Result<Option<Vec<Input>>, Error> {
    let is_glob = pattern.to_string_lossy().contains(['*', '?', '[']);
    let folder = match Target::parse(pattern) {
        Ok(local @ Target::File(_)) if pattern.join("_delta_log").is_dir() => local,
        Ok(remote @ Target::Remote(_)) if cfg!(feature = "delta") && !is_glob => remote,
        _ => return Ok(None),
    };
    needs!("delta", "a Delta table", [folder], delta::table_files(&folder))
}

/// As [`Target::parse`]; but `kafka://BROKERS/TOPIC`, perhaps with `?key=COLUMN`, is a topic.
pub fn target(name: &Path, kafka: &Settings) -> Result<Target, Error> {
    let text = name.to_string_lossy();
    let Some(address) = after_scheme(&text, "kafka") else { return Target::parse(name) };
    let (brokers, rest) = kafka_address(address)?;
    let (name, key) =
        rest.split_once("?key=").map_or((rest, None), |(name, key)| (name, Some(key)));
    topic(brokers, name, key, kafka)
}

/// Kafka topics to read. `names` is a list with commas; or with `is_pattern`, a regular expression
/// for whole names.
pub fn topics(
    brokers: &str,
    names: &str,
    is_pattern: bool,
    settings: &Settings,
) -> Result<Arc<dyn Stream>, Error> {
    needs!("kafka", "Kafka", [brokers, names, is_pattern, settings], {
        kafka::Topics::new(brokers, names, is_pattern, settings.clone())
            .map(|own| Arc::new(own) as _)
    })
}

/// A Kafka topic to write to. `key` names the column whose text is each message's key.
pub fn topic(
    brokers: &str,
    name: &str,
    key: Option<&str>,
    settings: &Settings,
) -> Result<Target, Error> {
    needs!("kafka", "Kafka", [brokers, name, key, settings], {
        kafka::TopicSink::new(brokers, name, key, settings.clone())
            .map(|own| Target::Service(Arc::new(own)))
    })
}

/// A Kinesis stream to read.
pub fn data_stream(stream: DataStream) -> Result<Arc<dyn Stream>, Error> {
    needs!("kinesis", "Kinesis", [stream], stream.check().map(|()| Arc::new(stream) as _))
}

/// The schema registry at `url`. `user` is `NAME:PASSWORD`, if the URL does not hold them.
/// `has_end` says that the job has one, and so does not wait for ever.
pub fn registry(url: &str, user: Option<&str>, has_end: bool) -> Result<Arc<dyn Registry>, Error> {
    needs!("kafka", "a schema registry", [url, user, has_end], {
        registry::SchemaRegistry::new(url, user, has_end).map(|own| Arc::new(own) as _)
    })
}

/// The Delta table in `folder`, to write to. With no `partition_by`, one that exists keeps its own.
pub fn table(
    folder: Target,
    partition_by: Vec<String>,
    existing: Existing,
) -> Result<Target, Error> {
    needs!("delta", "a Delta table", [folder, partition_by, existing], {
        delta::DeltaSink::new(folder, partition_by, existing)
            .map(|own| Target::Service(Arc::new(own)))
    })
}

fn after_scheme<'a>(text: &'a str, scheme: &str) -> Option<&'a str> {
    text.split_once("://").filter(|parts| parts.0.eq_ignore_ascii_case(scheme)).map(|parts| parts.1)
}

fn kafka_address(address: &str) -> Result<(&str, &str), Error> {
    let parts =
        address.split_once('/').map(|(brokers, rest)| (brokers, rest.trim_end_matches('/')));
    parts.filter(|parts| !parts.1.is_empty()).ok_or_else(|| {
        Error::usage("expected kafka://BROKERS/TOPIC, such as kafka://localhost:9092/events")
    })
}

/// How long a service that does not answer is waited for. One that never has may be misspelt, and
/// a job with no end waits for ever.
#[cfg(any(feature = "kafka", feature = "kinesis"))]
fn patience(has_end: bool, has_answered: bool) -> Option<Duration> {
    has_end.then(|| Duration::from_secs(if has_answered { 300 } else { 20 }))
}

/// The first line of what lies at the bottom of `error`. The layers above it quote whole requests.
#[cfg(any(feature = "delta", feature = "kafka", feature = "kinesis"))]
fn root_cause(error: &dyn std::error::Error) -> String {
    let chain = std::iter::successors(Some(error), |&error| error.source());
    chain.last().unwrap_or(error).to_string().lines().next().unwrap_or_default().to_owned()
}
