//! Questions to the brokers, and what is done while they do not answer.

use std::cell::{Cell, RefCell};
use std::time::{Duration, Instant};

use planish_io::Error;
use planish_io::stream::Gatherer;
use rdkafka::consumer::{BaseConsumer, Consumer};
use rdkafka::error::{KafkaError, RDKafkaErrorCode as Code};
use rdkafka::{Offset, TopicPartitionList};

use super::client::{self, Context, Trouble};
use super::offsets::{Held, Id};
use super::{Names, Topics};
use crate::patience;

pub(super) struct Cluster<'a> {
    pub consumer: BaseConsumer<Context>,
    /// How often to look for new partitions.
    pub refresh_interval: Duration,
    topics: &'a Topics,
    has_end: bool,
    /// Whether the brokers have ever answered, so that the address is known to be right.
    has_answered: Cell<bool>,
    failing_since: Cell<Option<Instant>>,
    trouble: RefCell<Option<Trouble>>,
}

/// Why a question has no answer.
pub(super) enum Failure {
    Kafka(KafkaError),
    Topic(String, Code),
}

impl From<KafkaError> for Failure {
    fn from(error: KafkaError) -> Self {
        Self::Kafka(error)
    }
}

/// Whether the library, or a later question, may get past it with nothing lost.
pub(super) fn may_pass(code: Code) -> bool {
    use Code::*;
    matches!(
        code,
        AllBrokersDown
            | BrokerNotAvailable
            | BrokerTransportFailure
            | CoordinatorLoadInProgress
            | CoordinatorNotAvailable
            | FencedLeaderEpoch
            | KafkaStorageError
            | LeaderNotAvailable
            | NetworkException
            | NotCoordinator
            | NotLeaderForPartition
            | OffsetNotAvailable
            | OperationTimedOut
            | ReplicaNotAvailable
            | RequestTimedOut
            | Resolve
            | TimedOutQueue
            | UnknownLeaderEpoch
            | UnknownPartition
            | UnknownTopic
            | UnknownTopicOrPartition
            | WaitingForCoordinator
    )
}

impl<'a> Cluster<'a> {
    /// How long one question may take.
    pub const TIMEOUT: Duration = Duration::from_secs(3);

    pub fn new(topics: &'a Topics, has_end: bool, has_answered: bool) -> Result<Self, Error> {
        let millis = topics.settings.get("topic.metadata.refresh.interval.ms");
        let millis = millis.and_then(|millis| millis.parse().ok()).unwrap_or(10_000);
        Ok(Self {
            consumer: client::create(&topics.brokers, &topics.settings, None, Context::default())?,
            refresh_interval: Duration::from_millis(millis),
            topics,
            has_end,
            has_answered: has_answered.into(),
            failing_since: None.into(),
            trouble: None.into(),
        })
    }

    /// Whether the client has lost a broker since the last question.
    pub fn is_troubled(&self) -> bool {
        client::serve_events(&self.consumer);
        let new = self.consumer.context().take_trouble();
        let is_new = new.is_some();
        if is_new {
            self.trouble.replace(new);
        }
        is_new
    }

    /// The offsets of those partitions of the topics that are `wanted`.
    pub fn held(&self, wanted: impl Fn(&Id) -> bool) -> Result<Held, Failure> {
        let ids: Vec<_> = self.partitions()?.into_iter().filter(wanted).collect();
        let offsets = |end| {
            let mut list = TopicPartitionList::new();
            ids.iter()
                .try_for_each(|(topic, number)| list.add_partition_offset(topic, *number, end))?;
            let found = self.consumer.offsets_for_times(list, Self::TIMEOUT)?;
            let offset =
                |own: &rdkafka::topic_partition_list::TopicPartitionListElem| match own.offset() {
                    Offset::Offset(offset) => own.error().map(|()| offset),
                    _ => own.error().and(Err(KafkaError::MetadataFetch(Code::LeaderNotAvailable))),
                };
            let by_id = |(topic, number): &Id| {
                let missing = KafkaError::MetadataFetch(Code::UnknownPartition);
                offset(&found.find_partition(topic, *number).ok_or(missing)?)
            };
            ids.iter().map(by_id).collect::<Result<Vec<_>, _>>()
        };
        if ids.is_empty() {
            return Ok(Held::new());
        }
        let ranges = offsets(Offset::Beginning)?.into_iter().zip(offsets(Offset::End)?);
        Ok(ids.iter().cloned().zip(ranges.map(|(start, end)| start..end)).collect())
    }

    fn partitions(&self) -> Result<Vec<Id>, Failure> {
        let (asked, pattern) = match &self.topics.names {
            Names::Listed(names) => (names.iter().map(|name| Some(&**name)).collect(), None),
            Names::Pattern(_, pattern) => (vec![None], Some(pattern)),
        };
        // Kafka's own topics start with two underscores.
        let is_named = |name: &str| {
            pattern.is_none_or(|own| !name.starts_with("__") && own.is_match(name).unwrap_or(false))
        };
        let mut ids = Vec::new();
        for name in asked {
            let metadata = self.consumer.fetch_metadata(name, Self::TIMEOUT)?;
            for topic in metadata.topics().iter().filter(|topic| is_named(topic.name())) {
                if let Some(error) = topic.error() {
                    return Err(Failure::Topic(topic.name().to_owned(), error.into()));
                }
                ids.extend(
                    topic.partitions().iter().map(|own| (topic.name().to_owned(), own.id())),
                );
            }
        }
        Ok(ids)
    }

    /// Asks until there is an answer. `None` if the job has stopped first.
    pub fn insist<T>(
        &self,
        out: &Gatherer,
        ask: impl Fn() -> Result<T, Failure>,
    ) -> Result<Option<T>, Error> {
        for failures in (0..).take_while(|_| out.wants_more()) {
            if let Some(answer) = self.once(out, ask())? {
                return Ok(Some(answer));
            }
            out.monitor.back_off(failures.min(4));
        }
        Ok(None)
    }

    /// The answer; or `None` if there is none, but may be one later.
    pub fn once<T>(&self, out: &Gatherer, answer: Result<T, Failure>) -> Result<Option<T>, Error> {
        self.is_troubled();
        let failure = match answer {
            Ok(answer) => {
                self.has_answered.set(true);
                self.failing_since.set(None);
                self.trouble.take();
                out.monitor.set_outage(self.topics, None);
                return Ok(Some(answer));
            }
            Err(failure) => failure,
        };
        let is_first = !self.has_answered.get();
        let (cause, is_final) = match (failure, &*self.trouble.borrow()) {
            (Failure::Topic(name, Code::UnknownTopicOrPartition | Code::UnknownTopic), _) => {
                (format!("there is no topic `{name}`"), is_first)
            }
            (Failure::Topic(name, code), _) => (format!("`{name}`: {code}"), !may_pass(code)),
            (_, Some(Trouble { cause, is_refusal })) => (cause.clone(), *is_refusal && is_first),
            (Failure::Kafka(error), None) => {
                (error.to_string(), error.rdkafka_error_code().is_some_and(|code| !may_pass(code)))
            }
        };
        let since = self.failing_since.get().unwrap_or(Instant::now() - Self::TIMEOUT);
        self.failing_since.set(Some(since));
        if is_final || patience(self.has_end, !is_first).is_some_and(|most| since.elapsed() > most)
        {
            return Err(self.topics.error(cause));
        }
        out.monitor.set_outage(self.topics, Some(cause));
        Ok(None)
    }
}
