//! A bare librdkafka consumer, which `bench/streams.py` measures planish against:
//! `discard_messages BROKERS TOPIC,TOPIC COUNT` reads so many messages, and does nothing with them.

use std::time::Duration;

use rdkafka::consumer::{BaseConsumer, Consumer};
use rdkafka::{ClientConfig, Offset, TopicPartitionList};

#[global_allocator]
static ALLOCATOR: mimalloc::MiMalloc = mimalloc::MiMalloc;

fn main() -> Result<(), Box<dyn std::error::Error>> {
    let [_, brokers, topics, count] = &std::env::args().collect::<Vec<_>>()[..] else {
        return Err("expected BROKERS TOPIC,TOPIC COUNT".into());
    };
    let mut config = ClientConfig::new();
    config
        .set("bootstrap.servers", brokers)
        .set("group.id", "bare")
        .set("enable.auto.commit", "false");
    // As planish has them. By default it would pause for a second whenever its queue is full.
    config.set("fetch.queue.backoff.ms", "2").set("fetch.wait.max.ms", "50");
    let consumer: BaseConsumer = config.create()?;
    let mut partitions = TopicPartitionList::new();
    for topic in consumer.fetch_metadata(None, Duration::from_secs(30))?.topics() {
        for partition in
            topic.partitions().iter().filter(|_| topics.split(',').any(|own| own == topic.name()))
        {
            partitions.add_partition_offset(topic.name(), partition.id(), Offset::Offset(0))?;
        }
    }
    consumer.assign(&partitions)?;
    consumer.iter().take(count.parse()?).try_for_each(|message| message.map(drop))?;
    // Leaving its group would only add to its time.
    std::process::exit(0)
}
