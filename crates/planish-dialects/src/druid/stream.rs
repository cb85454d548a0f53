//! The topics or the stream of a supervisor spec, and the columns of its `kafka` or `kinesis` format.

use std::sync::Arc;
use std::time::Duration;

use planish_io::stream::{Envelope, Inbox, Part as Holds, Reading, Settings, Start, Stream};
use planish_io::{Error, Format, Input};
use planish_stream::DataStream;

use super::part::Part;
use crate::Setup;

const PROVIDER: &str = "druid.dynamic.config.provider";

/// The stream of `io`, or `named` in its place, read as the spec says.
pub(super) fn input(
    io: &Part,
    tuning: &Part,
    named: Option<Arc<dyn Stream>>,
    setup: &Setup,
) -> Result<Input, Error> {
    let stream = match named {
        Some(stream) => stream,
        None if io.at("stream").is_set() => kinesis(io)?,
        None => kafka(io, setup)?,
    };
    let is_earliest = io.at("useEarliestOffset").flag(false)?
        || io.at("useEarliestSequenceNumber").flag(false)?;
    let start =
        setup.reading.from.unwrap_or(if is_earliest { Start::Earliest } else { Start::Latest });
    let resets = tuning.at("resetOffsetAutomatically").flag(false)?;
    let mut reading = Reading {
        from: Some(start),
        after_loss: setup.reading.after_loss.or(resets.then_some(start)),
        ..setup.reading.clone()
    };
    let format = io.at("inputFormat");
    let decoder =
        format.at("valueFormat").if_set().unwrap_or(format.clone()).at("avroBytesDecoder");
    if reading.registry.is_none() && decoder.at("type").text()? == Some("schema_registry") {
        let urls = decoder.at("urls").names()?;
        let url = urls.first().map_or_else(|| decoder.at("url").needed_text(), |url| Ok(url))?;
        let config = properties(&decoder.object("config")?)?;
        let user =
            config.iter().find(|own| own.0.ends_with("basic.auth.user.info")).map(|own| &*own.1);
        reading.registry = Some(planish_stream::registry(url, user, reading.until_end)?);
    }
    Ok(Input::from_stream(Inbox::new(stream, reading, envelope(&format)?)))
}

fn kafka(io: &Part, setup: &Setup) -> Result<Arc<dyn Stream>, Error> {
    let (consumer, pattern) = (io.object("consumerProperties")?, io.at("topicPattern"));
    let mut java = Settings(properties(&consumer)?);
    // Druid keeps no position in a group. Beside a table, one only tells lag monitors.
    java.0.retain(|own| {
        own.0 != "group.id" || !setup.replaces_sinks || setup.output.format == Format::Delta
    });
    let brokers = setup.reading.kafka.get("bootstrap.servers").or(java.get("bootstrap.servers"));
    let brokers = brokers.ok_or_else(|| consumer.at("bootstrap.servers").missing())?;
    let names = match (io.at("topic").text()?, pattern.text()?) {
        (Some(_), Some(_)) => return Err(pattern.error("it cannot go with `topic`")),
        (topic, pattern) => topic.or(pattern).ok_or_else(|| io.at("topic").missing())?,
    };
    let settings = planish_stream::from_java(java.0.clone())?.and(&setup.reading.kafka);
    planish_stream::topics(brokers, names, pattern.is_set(), &settings)
}

/// The members of `all`, with those that its provider supplies. No value is shown in an error.
fn properties(all: &Part) -> Result<Vec<(String, String)>, Error> {
    let keys = |part: &Part| {
        part.value.as_object().into_iter().flat_map(|own| own.keys().cloned()).collect::<Vec<_>>()
    };
    let from_environment = |name: Part| {
        std::env::var(name.needed_text()?).map_err(|_| name.error("that variable is not set"))
    };
    let mut found = Vec::new();
    for key in keys(all).into_iter().filter(|key| key != PROVIDER) {
        let own = all.at(&key);
        let value = match own.at("type").text()? {
            Some("environment") => Some(from_environment(own.at("variable"))?),
            Some(_) => own.at("password").scalar()?,
            None => own.scalar()?,
        };
        found.extend(value.map(|value| (key, value)));
    }
    let provider = all.object(PROVIDER)?;
    match provider.at("type").text()? {
        Some("environment") => {
            for key in keys(&provider.object("variables")?) {
                found.push((key.clone(), from_environment(provider.at("variables").at(&key))?));
            }
        }
        Some("mapString") => found.extend(properties(&provider.object("config")?)?),
        Some(_) => return Err(provider.at("type").unsupported()),
        None => {}
    }
    Ok(found)
}

fn kinesis(io: &Part) -> Result<Arc<dyn Stream>, Error> {
    let text = |key| io.at(key).text().map(|text| text.map(str::to_owned));
    let external_id = text("awsExternalId")?;
    planish_stream::data_stream(DataStream {
        name: io.at("stream").needed_text()?.to_owned(),
        endpoint: text("endpoint")?,
        role: text("awsAssumedRoleArn")?.map(|role| (role, external_id)),
        pause: Duration::from_millis(io.at("fetchDelayMillis").count()?.unwrap_or(0)),
    })
}

fn envelope(format: &Part) -> Result<Envelope, Error> {
    let name =
        |key, usual: &str| Ok::<_, Error>(format.at(key).text()?.unwrap_or(usual).to_owned());
    let mut envelope = Envelope::default();
    let mut add =
        |key, usual, holds| name(key, usual).map(|name| envelope.columns.push((name, holds)));
    match format.at("type").text()? {
        Some("kinesis") => {
            add("timestampColumnName", "kinesis.timestamp", Holds::Millis)?;
            add("partitionKeyColumnName", "kinesis.partitionKey", Holds::KeyText)?;
        }
        Some("kafka") => {
            add("timestampColumnName", "kafka.timestamp", Holds::Millis)?;
            add("topicColumnName", "kafka.topic", Holds::Topic)?;
            if let Some(key) = format.object("keyFormat")?.if_set() {
                add("keyColumnName", "kafka.key", key_part(&key)?)?;
            }
            if let Some(headers) = format.object("headerFormat")?.if_set() {
                let encoding = headers.at("encoding");
                if encoding
                    .text()?
                    .is_some_and(|own| !["UTF-8", "US-ASCII"].contains(&&*own.to_uppercase()))
                {
                    return Err(encoding.unsupported());
                }
                envelope.header_prefix = Some(name("headerColumnPrefix", "kafka.header.")?);
            }
        }
        _ => {}
    }
    Ok(envelope)
}

/// The first field of the key's first row.
fn key_part(format: &Part) -> Result<Holds, Error> {
    let separator = match format.at("type").needed_text()? {
        "json" => return Ok(Holds::KeyMember),
        "csv" => b',',
        "tsv" => format.at("delimiter").text()?.and_then(|own| own.bytes().next()).unwrap_or(b'\t'),
        _ => return Err(format.at("type").unsupported()),
    };
    Ok(Holds::KeyUpTo(vec![separator, b'\n', b'\r']))
}
