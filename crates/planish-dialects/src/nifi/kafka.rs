//! The topics of ConsumeKafka and PublishKafka.

use std::time::Duration;

use planish_io::stream::{Envelope, Inbox, Reading, Settings, Start};
use planish_io::{Error, Format, Input, Target};

use super::flow::Flow;
use super::properties::Properties;
use super::services::service;

const SERVICE: [&str; 1] = ["Kafka Connection Service"];

/// NiFi's own default for how long offsets stay uncommitted.
const ROUND: Duration = Duration::from_secs(1);

/// The brokers of a processor, and the settings that reach them. The user's win.
fn connection(flow: &Flow, own: &Properties) -> Result<(String, Settings), Error> {
    let client = if own.get(&SERVICE)?.is_some() { service(flow, own, &SERVICE)? } else { *own };
    let has_sasl = client.get(&["security.protocol"])?.is_some_and(|own| own.starts_with("SASL"));
    let is_passed = |key: &str| match key.split_once('.') {
        _ if ["ssl.context.service", "sasl.token.auth"].contains(&key) => false,
        // An export has a mechanism whether or not it is used.
        Some(("sasl", _)) => has_sasl,
        Some((family, _)) => {
            ["client", "compression", "isolation", "security", "ssl"].contains(&family)
        }
        None => false,
    };
    let mut java = Vec::new();
    for (key, _) in client.dynamic(&[]).filter(|(key, _)| is_passed(key)) {
        if own.setup.reading.kafka.get(key).is_none() {
            java.extend(client.get(&[key])?.map(|value| (key.clone(), value)));
        }
    }
    if !own.flag(&["honor-transactions"], true)? {
        java.push(("isolation.level".to_owned(), "read_uncommitted".to_owned()));
    }
    let settings = planish_stream::from_java(java)?.and(&own.setup.reading.kafka);
    let brokers = match settings.get("bootstrap.servers") {
        Some(brokers) => brokers.to_owned(),
        None => client.or(&["bootstrap.servers"], "localhost:9092")?.unwrap_or_default(),
    };
    Ok((brokers, settings))
}

pub(super) fn consumed(flow: &Flow, own: &Properties) -> Result<Input, Error> {
    let (brokers, mut settings) = connection(flow, own)?;
    // A trial run must not move the offsets that NiFi itself goes on from.
    if let Some(group) = own.get(&["group.id", "Group ID"])?.filter(|_| !own.setup.replaces_sinks) {
        settings.0.insert(0, ("group.id".to_owned(), group));
    }
    let is_pattern =
        own.choice(&["topic_type", "Topic Format"], &["names", "pattern"])? == "pattern";
    let from = match own.choice(&["auto.offset.reset"], &["latest", "earliest"])? {
        "latest" => Start::Latest,
        _ => Start::Earliest,
    };
    let topics = own.needed(&["topic", "Topics"])?;
    let stream = planish_stream::topics(&brokers, &topics, is_pattern, &settings);
    let Reading { from: chosen, commit_interval, .. } = own.setup.reading;
    let reading = Reading {
        from: chosen.or(Some(from)),
        commit_interval: commit_interval
            .or((own.setup.output.format != Format::Delta).then_some(ROUND)),
        ..own.setup.reading.clone()
    };
    let stream = stream.map_err(|error| own.at("topic", error))?;
    Ok(Input::from_stream(Inbox::new(stream, reading, Envelope::default())))
}

pub(super) fn published(flow: &Flow, own: &Properties, topic: &str) -> Result<Target, Error> {
    for key in ["kafka-key", "partition", "attribute-name-regex"] {
        if own.get(&[key])?.is_some() {
            return own.refuse(key, "it is not supported");
        }
    }
    own.choice(&["publish-strategy"], &["USE_VALUE"])?;
    let (brokers, mut settings) = connection(flow, own)?;
    if let Some(size) = super::sources::size(own, "max.request.size")? {
        settings.0.insert(
            0,
            ("message.max.bytes".to_owned(), size.clamp(1000, 1_000_000_000).to_string()),
        );
    }
    let key = own.get(&["message-key-field"])?;
    planish_stream::topic(&brokers, topic, key.as_deref(), &settings)
        .map_err(|error| own.at("topic", error))
}
