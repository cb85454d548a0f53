//! A topic as an output: one message for each row, from an idempotent producer.

use std::fmt;
use std::sync::Arc;
use std::time::{Duration, Instant};

use arrow_array::RecordBatch;
use arrow_schema::SchemaRef;
use parking_lot::Mutex;
use planish_io::stream::{Positions, Settings};
use planish_io::{
    Cells, Commit, Delivery, Error, Format, Input, Purpose, Service, Transaction, encode_rows,
};
use rdkafka::ClientContext;
use rdkafka::config::RDKafkaLogLevel;
use rdkafka::error::{KafkaError, RDKafkaErrorCode};
use rdkafka::producer::{BaseProducer, BaseRecord, DeliveryResult, Producer, ProducerContext};

use super::client::{self, Context};
use super::{broker_list, topic_name};
use crate::patience;

const TICK: Duration = Duration::from_millis(5);

/// How long messages may wait before that counts as an outage.
const SILENCE: Duration = Duration::from_secs(3);

/// A topic to write to.
#[derive(Clone, Debug)]
pub struct TopicSink {
    brokers: String,
    topic: String,
    /// The column whose text is each message's key.
    key: Option<String>,
    settings: Settings,
}

#[derive(Default)]
struct Reports {
    client: Context,
    /// When a message was last delivered, if one has been.
    heard: Mutex<Option<Instant>>,
    failure: Mutex<Option<KafkaError>>,
}

struct Publisher {
    sink: TopicSink,
    purpose: Purpose,
    producer: BaseProducer<Reports>,
}

impl TopicSink {
    /// `key` names the column whose text is each message's key.
    pub fn new(
        brokers: &str,
        topic: &str,
        key: Option<&str>,
        settings: Settings,
    ) -> Result<Self, Error> {
        let key = key.map(str::to_owned);
        Ok(Self { brokers: broker_list(brokers)?, topic: topic_name(topic)?, key, settings })
    }

    fn error(&self, cause: impl ToString) -> Error {
        Error::Write { name: self.to_string(), source: std::io::Error::other(cause.to_string()) }
    }
}

impl fmt::Display for TopicSink {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "kafka://{}/{}", self.brokers, self.topic)
    }
}

impl Service for TopicSink {
    fn is_table(&self) -> bool {
        false
    }

    fn holds(&self, input: &Input) -> bool {
        input.name() == self.to_string()
    }

    fn open(&self, purpose: Purpose) -> Result<Arc<dyn Transaction>, Error> {
        if !matches!(purpose.format, Format::Ndjson | Format::Json | Format::Raw) {
            return Err(Error::usage(format!("{self} takes JSON, and not {}", purpose.format)));
        }
        let producer = client::create(&self.brokers, &self.settings, None, Reports::default())?;
        Ok(Arc::new(Publisher { sink: self.clone(), purpose, producer }))
    }
}

impl ClientContext for Reports {
    fn log(&self, _: RDKafkaLogLevel, _: &str, _: &str) {}

    fn error(&self, error: KafkaError, reason: &str) {
        self.client.error(error, reason);
    }
}

impl ProducerContext for Reports {
    type DeliveryOpaque = ();

    fn delivery(&self, outcome: &DeliveryResult, (): ()) {
        match outcome {
            Ok(_) => *self.heard.lock() = Some(Instant::now()),
            Err((error, _)) => _ = self.failure.lock().get_or_insert(error.clone()),
        }
    }
}

impl Publisher {
    /// Serves the producer until `is_done`, which is how a broker's outage holds the job back.
    fn wait(&self, mut is_done: impl FnMut() -> bool) -> Result<(), Error> {
        let (Purpose { monitor, is_stream, .. }, reports) =
            (&self.purpose, self.producer.context());
        let (started, mut cause) = (Instant::now(), "no broker takes the messages".to_owned());
        loop {
            // A message that is no longer in flight has reported how it fared.
            let is_done = is_done();
            if let Some(error) = reports.failure.lock().clone() {
                return Err(self.sink.error(error));
            }
            if is_done {
                monitor.set_outage(&self.sink, None);
                return Ok(());
            }
            self.producer.poll(TICK);
            let heard = *reports.heard.lock();
            if let Some(trouble) = reports.client.take_trouble() {
                cause = trouble.cause;
                if trouble.is_refusal && heard.is_none() {
                    return Err(self.sink.error(cause));
                }
            }
            let silence = heard.map_or(started, |heard| heard.max(started)).elapsed();
            let most = patience(!is_stream || heard.is_none(), heard.is_some());
            if most.is_some_and(|most| silence > most)
                || (silence > SILENCE && monitor.is_stopping())
            {
                return Err(self.sink.error(cause));
            }
            if silence > SILENCE {
                monitor.set_outage(&self.sink, Some(cause.clone()));
            }
        }
    }

    fn send(&self, mut record: BaseRecord<[u8], [u8]>) -> Result<(), Error> {
        loop {
            match self.producer.send(record) {
                Ok(()) => return Ok(()),
                Err((KafkaError::MessageProduction(RDKafkaErrorCode::QueueFull), again)) => {
                    let before = self.producer.in_flight_count();
                    self.wait(|| self.producer.in_flight_count() < before.max(1))?;
                    record = again;
                }
                Err((error, _)) => return Err(self.sink.error(error)),
            }
        }
    }

    fn keys(&self, batch: &RecordBatch) -> Result<Vec<Option<Vec<u8>>>, Error> {
        let key = self.sink.key.as_ref().and_then(|key| batch.schema_ref().column_with_name(key));
        let Some((index, field)) = key else { return Ok(Vec::new()) };
        let column = batch.column(index);
        let cells = Cells::exact(field, column).map_err(|error| self.sink.error(error))?;
        let text = |row| {
            let mut text = Vec::new();
            column.is_valid(row).then(|| cells.write_text(row, &mut text)).map(|()| text)
        };
        Ok((0..batch.num_rows()).map(text).collect())
    }
}

impl Transaction for Publisher {
    fn expect(&self, schema: &SchemaRef) -> Result<(), Error> {
        let is_missing = |key: &&String| schema.column_with_name(key).is_none();
        match self.sink.key.as_ref().filter(is_missing) {
            // A stream's column may come later.
            Some(key) if self.purpose.is_stream => self
                .purpose
                .monitor
                .tell_once(format!("there is no column `{key}` yet to be the key")),
            Some(key) => {
                return Err(Error::usage(format!("there is no column `{key}` to be the key")));
            }
            None => {}
        }
        Ok(())
    }

    fn prepare(&self, batch: &RecordBatch) -> Result<Delivery<'_>, Error> {
        let encoded = encode_rows(batch, self.purpose.format, self.purpose.options.json);
        let ((bytes, ends), keys) =
            (encoded.map_err(|error| self.sink.error(error))?, self.keys(batch)?);
        Ok(Delivery::new(bytes.len(), move || {
            let starts = std::iter::once(&0).chain(&ends);
            for (row, (&start, &end)) in starts.zip(&ends).enumerate() {
                let mut record = BaseRecord::to(&self.sink.topic).payload(&bytes[start..end]);
                record.key = keys.get(row).and_then(Option::as_deref);
                self.send(record)?;
            }
            self.producer.poll(Duration::ZERO);
            self.wait(|| true)
        }))
    }

    fn commit(&self, _: &Positions) -> Result<Commit, Error> {
        self.wait(|| self.producer.in_flight_count() == 0).map(|()| Commit::Done)
    }
}
