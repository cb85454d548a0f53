//! librdkafka's mock cluster, which speaks Kafka's protocol on loopback.

use std::time::Duration;

use rdkafka::ClientConfig;
use rdkafka::mocking::MockCluster;
use rdkafka::producer::{BaseProducer, BaseRecord, DefaultProducerContext, Producer};
use serde_json::json;

pub struct Broker {
    pub producer: BaseProducer,
    pub cluster: MockCluster<'static, DefaultProducerContext>,
}

impl Broker {
    /// One with the topic `t`.
    pub fn new(partitions: i32) -> Self {
        let cluster = MockCluster::new(1).unwrap();
        cluster.create_topic("t", partitions, 1).unwrap();
        Self { producer: Self::producer(&cluster, &[]), cluster }
    }

    pub fn producer(
        cluster: &MockCluster<DefaultProducerContext>,
        settings: &[(&str, &str)],
    ) -> BaseProducer {
        let mut config = ClientConfig::new();
        config
            .set("bootstrap.servers", cluster.bootstrap_servers())
            .set("enable.idempotence", "true");
        config.set("reconnect.backoff.max.ms", "200");
        settings.iter().for_each(|(key, value)| _ = config.set(*key, *value));
        config.create().unwrap()
    }

    pub fn url(&self, topic: &str) -> String {
        format!("kafka://{}/{topic}", self.cluster.bootstrap_servers())
    }

    pub fn queue(&self, record: BaseRecord<[u8], [u8]>) {
        self.producer.send(record).map_err(|failure| failure.0).unwrap();
    }

    pub fn flush(&self) {
        self.producer.flush(Duration::from_secs(120)).unwrap();
    }

    pub fn send_to<T: AsRef<[u8]>>(
        &self,
        topic: &str,
        partition: i32,
        values: impl IntoIterator<Item = T>,
    ) {
        for value in values {
            self.queue(BaseRecord::to(topic).partition(partition).payload(value.as_ref()));
        }
        self.flush();
    }

    /// Sends to the first partition of `t`.
    pub fn send<T: AsRef<[u8]>>(&self, values: impl IntoIterator<Item = T>) {
        self.send_to("t", 0, values);
    }

    /// Sends a record for each id, to the partition of `t` that is its remainder.
    pub fn send_ids(&self, ids: std::ops::Range<i64>, partitions: i64) {
        for id in ids {
            let value = json!({"id": id}).to_string();
            self.queue(
                BaseRecord::to("t").partition((id % partitions) as i32).payload(value.as_bytes()),
            );
        }
        self.flush();
    }
}
