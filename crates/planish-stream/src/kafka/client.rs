//! The settings of a client, and what it reports by itself.

use std::time::Duration;

use parking_lot::Mutex;
use planish_io::Error;
use planish_io::stream::Settings;
use rdkafka::config::{FromClientConfigAndContext, RDKafkaLogLevel};
use rdkafka::consumer::{BaseConsumer, ConsumerContext};
use rdkafka::error::{KafkaError, RDKafkaErrorCode};
use rdkafka::{ClientConfig, ClientContext};

/// Settings whose other values would lose records or double them.
const FIXED: [(&str, &str, &str); 5] = [
    ("enable.auto.commit", "false", "positions are stored only after their rows"),
    ("enable.auto.offset.store", "false", "positions are stored only after their rows"),
    ("auto.offset.reset", "error", "see --from and --skip-lost"),
    ("enable.partition.eof", "true", "it tells where a partition ends"),
    ("enable.idempotence", "true", "a retry must not double a message"),
];

/// What the user may change.
const USUAL: [(&str, &str); 11] = [
    ("client.id", "planish"),
    ("check.crcs", "true"),
    ("reconnect.backoff.max.ms", "5000"),
    ("topic.metadata.refresh.interval.ms", "10000"),
    // By default a full queue stops all fetching for a second.
    ("fetch.queue.backoff.ms", "2"),
    ("fetch.wait.max.ms", "50"),
    ("queued.max.messages.kbytes", "8192"),
    // A message waits out any outage.
    ("message.timeout.ms", "0"),
    ("queue.buffering.max.kbytes", "65536"),
    ("compression.type", "lz4"),
    // As Java's client, so that a key goes to the same partition.
    ("partitioner", "murmur2_random"),
];

/// A larger batch of messages is still fetched, by itself.
const FETCH_SIZE: usize = 4 << 20;

/// Keeps the last trouble that a client has met.
#[derive(Default)]
pub(super) struct Context {
    trouble: Mutex<Option<Trouble>>,
}

pub(super) struct Trouble {
    pub cause: String,
    /// Whether trying again cannot help.
    pub is_refusal: bool,
}

impl Context {
    pub fn take_trouble(&self) -> Option<Trouble> {
        self.trouble.lock().take()
    }
}

impl ClientContext for Context {
    fn log(&self, _: RDKafkaLogLevel, _: &str, _: &str) {}

    fn error(&self, error: KafkaError, reason: &str) {
        use RDKafkaErrorCode::*;
        let (code, mut trouble) = (error.rdkafka_error_code(), self.trouble.lock());
        let is_refusal =
            matches!(code, Some(Authentication | SSL | SaslAuthenticationFailed | Fatal));
        // "All brokers are down" follows the cause, and says less.
        if trouble.as_ref().is_none_or(|old| !old.is_refusal && code != Some(AllBrokersDown)) {
            let cause = reason.split(" (after ").next().unwrap_or(reason).to_owned();
            *trouble = Some(Trouble { cause, is_refusal });
        }
    }
}

impl ConsumerContext for Context {}

/// Has the context told of all that has happened. With no time at all, only one event is served.
pub(super) fn serve_events(consumer: &BaseConsumer<Context>) {
    while consumer.poll(Duration::from_millis(1)).is_some() {}
}

/// A client of `brokers`. It belongs to no group unless `group` names one.
pub(super) fn create<T: FromClientConfigAndContext<C>, C: ClientContext>(
    brokers: &str,
    settings: &Settings,
    group: Option<&str>,
    context: C,
) -> Result<T, Error> {
    let mut config = ClientConfig::new();
    config.extend(USUAL.map(|(key, value)| (key.to_owned(), value.to_owned())));
    // The library refuses to fetch less than it may send.
    let largest = settings.get("message.max.bytes").and_then(|size| size.parse().ok());
    config.set("fetch.max.bytes", FETCH_SIZE.max(largest.unwrap_or(0)).to_string());
    for (key, value) in settings.0.iter().filter(|(key, _)| key != "group.id") {
        if let Some((_, _, why)) = FIXED.iter().find(|own| own.0 == key && own.1 != value) {
            return Err(Error::usage(format!(
                "the Kafka setting `{key}` cannot be changed: {why}"
            )));
        }
        config.set(key, value);
    }
    config.extend(FIXED.map(|(key, value, _)| (key.to_owned(), value.to_owned())));
    config.extend(group.map(|id| ("group.id".to_owned(), id.to_owned())));
    config.set("bootstrap.servers", brokers).create_with_context(context).map_err(|error| {
        match error {
            // The library's own message ends with the value, which may be a password.
            KafkaError::ClientConfig(_, cause, key, _) => {
                Error::usage(format!("the Kafka setting `{key}`: {cause}"))
            }
            other => Error::usage(other),
        }
    })
}
