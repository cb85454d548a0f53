//! A consumer group's committed offsets: the positions of a job that writes no table, and for one
//! that does, a copy for lag monitors.

use std::time::Duration;

use planish_io::Error;
use planish_io::stream::{Positions, Settings};
use rdkafka::consumer::{BaseConsumer, CommitMode, Consumer};
use rdkafka::error::KafkaResult;
use rdkafka::{Offset, TopicPartitionList};

use super::client::{self, Context};
use super::offsets::{self, Id};

pub(super) struct Group(BaseConsumer<Context>);

impl Group {
    pub fn new(brokers: &str, settings: &Settings, id: &str) -> Result<Self, Error> {
        // This is how long a commit waits for the group's coordinator.
        let brief = Settings(vec![("session.timeout.ms".to_owned(), "10000".to_owned())]);
        client::create(brokers, &brief.and(settings), Some(id), Context::default()).map(Self)
    }

    pub fn positions<'a>(
        &self,
        partitions: impl Iterator<Item = &'a Id>,
        timeout: Duration,
    ) -> KafkaResult<Positions> {
        let mut list = TopicPartitionList::new();
        partitions.for_each(|(topic, number)| _ = list.add_partition(topic, *number));
        let mut positions = Positions::new();
        if list.count() > 0 {
            for own in self.0.committed_offsets(list, timeout)?.elements() {
                if let Offset::Offset(next) = own.error().map(|()| own.offset())? {
                    positions
                        .insert(offsets::key(&(own.topic().to_owned(), own.partition())), next);
                }
            }
        }
        Ok(positions)
    }

    pub fn commit(&self, positions: &Positions) -> KafkaResult<()> {
        let mut list = TopicPartitionList::new();
        for (key, &next) in positions {
            if let Some((topic, number)) = offsets::id_of(key) {
                list.add_partition_offset(&topic, number, Offset::Offset(next))?;
            }
        }
        client::serve_events(&self.0);
        self.0.commit(&list, CommitMode::Sync)
    }
}
