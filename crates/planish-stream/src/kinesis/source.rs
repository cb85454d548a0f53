//! Reads the shards of a stream side by side, each after its parents.

use std::collections::BTreeMap;
use std::sync::OnceLock;
use std::time::{Duration, Instant};

use aws_sdk_kinesis::Client;
use aws_sdk_kinesis::operation::get_records::GetRecordsOutput;
use aws_sdk_kinesis::types::Record;
use futures::StreamExt;
use futures::stream::FuturesUnordered;
use planish_io::Error;
use planish_io::store::{block_on, runtime};
use planish_io::stream::{Connection, Gatherer, Message, Monitor, Positions, Reading};
use tokio::sync::Semaphore;

use super::aggregate::Aggregate;
use super::lineage::Lineage;
use super::position::{Place, Position};
use super::shard::{self, Description, Failure, Read};
use super::{DataStream, now};
use crate::patience;

const TICK: Duration = Duration::from_millis(20);

/// A shard takes five reads a second, from all its readers together.
const BUSY_PAUSE: Duration = Duration::from_millis(200);
const IDLE_PAUSE: Duration = Duration::from_secs(1);

/// How often the shards are listed. Another share's parent may end without this process knowing.
const LISTING_INTERVAL: Duration = Duration::from_secs(10);

/// How far this machine's clock may be behind the service's.
const CLOCK_SLACK: i64 = 60_000;

pub(super) struct Source {
    client: Client,
    stream: DataStream,
    reading: Reading,
    /// When the job started.
    started: i64,
    /// Set once the service has answered, so that the address is known to be right.
    answered: OnceLock<()>,
}

struct Reader<'a, 'g> {
    source: &'a Source,
    out: &'a mut Gatherer<'g>,
    /// Since when each shard, or under `None` the listing, has been failing.
    failing: BTreeMap<Option<String>, Instant>,
}

impl Source {
    pub fn new(client: Client, stream: DataStream, reading: Reading) -> Self {
        Self { client, stream, reading, started: now(), answered: OnceLock::new() }
    }
}

impl Connection for Source {
    fn read(&self, stored: Option<&Positions>, out: &mut Gatherer) -> Result<(), Error> {
        let mut reader = Reader { source: self, out, failing: BTreeMap::new() };
        let Some(description) = reader.describe()? else { return Ok(()) };
        let stored = stored.cloned().unwrap_or_default();
        let lineage =
            Lineage::new(&self.stream.name, &self.reading, stored, self.started, &description);
        let mut lineage = lineage.map_err(|cause| self.stream.error(cause))?;
        if lineage.is_pinned {
            reader.out.hurry();
        }
        let outcome = reader.follow(&mut lineage, description);
        // What has been read so far is good, whatever has failed.
        outcome.and(reader.out.end_segment(lineage.take_moved()))
    }
}

impl Reader<'_, '_> {
    fn follow(&mut self, lineage: &mut Lineage, first: Description) -> Result<(), Error> {
        let Source { client, stream, reading, .. } = self.source;
        let (slots, mut listed) = (Semaphore::new(8), Instant::now());
        let (mut reads, mut description) = (FuturesUnordered::new(), Some(first));
        while self.out.wants_more() {
            if let Some(description) = description.take() {
                let ready =
                    lineage.update(&description, self.out).map_err(|cause| stream.error(cause))?;
                for (shard, position) in ready {
                    let read = Read {
                        shard,
                        position,
                        iterator: None,
                        pause: Duration::ZERO,
                        failures: 0,
                    };
                    reads.push(read.run(client, &stream.name, &slots));
                }
                listed = Instant::now();
            }
            lineage.notices.drain(..).for_each(|notice| self.out.monitor.tell_once(notice));
            if reads.is_empty() && reading.until_end {
                break;
            }
            let next = async {
                match tokio::time::timeout(TICK, reads.next()).await {
                    Ok(None) => tokio::time::sleep(TICK).await,
                    Ok(done) => return done,
                    Err(_) => {}
                }
                None
            };
            let mut has_children = false;
            if let Some((read, reply)) = runtime().block_on(next) {
                let shard = read.shard.clone();
                reads.extend(
                    self.take(read, reply, lineage)?
                        .map(|read| read.run(client, &stream.name, &slots)),
                );
                has_children = lineage.is_finished(&shard);
            }
            if self.out.is_due() {
                self.out.end_segment(lineage.take_moved())?;
            }
            if has_children || (!reading.until_end && listed.elapsed() > LISTING_INTERVAL) {
                description = self.describe()?;
            }
        }
        Ok(())
    }

    /// Asks until there is an answer. `None` if the job has stopped first.
    fn describe(&mut self) -> Result<Option<Description>, Error> {
        let Source { client, stream, .. } = self.source;
        for failures in 0.. {
            if !self.out.wants_more() {
                break;
            }
            match block_on(shard::describe(client, &stream.name)) {
                Ok(description) => {
                    self.succeed(None);
                    return Ok(Some(description));
                }
                Err(failure) => self.fail(None, failure)?,
            }
            self.out.monitor.back_off(failures);
        }
        Ok(None)
    }

    fn succeed(&mut self, shard: Option<String>) {
        _ = self.source.answered.set(());
        self.failing.remove(&shard);
        if self.failing.is_empty() {
            self.out.monitor.set_outage(&self.source.stream, None);
        }
    }

    /// Fails, unless it is worth trying again.
    fn fail(&mut self, shard: Option<String>, failure: Failure) -> Result<(), Error> {
        let Source { stream, reading, answered, .. } = self.source;
        let most = patience(reading.until_end, answered.get().is_some());
        let cause = match failure {
            Failure::Throttled | Failure::Expired => return Ok(()),
            Failure::Refusal(cause) => return Err(stream.error(cause)),
            Failure::Outage(cause) => cause,
        };
        let since = self.failing.entry(shard).or_insert_with(Instant::now);
        if most.is_some_and(|most| since.elapsed() > most) {
            return Err(stream.error(cause));
        }
        self.out.monitor.set_outage(stream, Some(cause));
        Ok(())
    }

    /// Takes a reply. Returns the shard's next read, unless it needs none.
    fn take(
        &mut self,
        mut read: Read,
        reply: Result<GetRecordsOutput, Failure>,
        lineage: &mut Lineage,
    ) -> Result<Option<Read>, Error> {
        let Source { stream, reading, started, .. } = self.source;
        let reply = match reply {
            Ok(reply) => reply,
            Err(failure) => {
                read.iterator.take_if(|_| matches!(failure, Failure::Expired));
                self.fail(Some(read.shard.clone()), failure)?;
                let pause = BUSY_PAUSE.max(Monitor::pause(read.failures));
                return Ok(Some(Read { pause, failures: read.failures + 1, ..read }));
            }
        };
        self.succeed(Some(read.shard.clone()));
        let partition = lineage.admit(&read.shard).map_err(|cause| stream.error(cause))?;
        reply.records.iter().try_for_each(|record| self.push(partition, record))?;

        let (last, behind) = (reply.records.last(), reply.millis_behind_latest.unwrap_or(0));
        let place = match (last, read.position.place) {
            _ if reply.next_shard_iterator.is_none() => Place::Finished,
            (Some(last), _) => Place::After(last.sequence_number.clone()),
            (None, same) => same,
        };
        // A place that is a time trails far behind this machine's clock, which may be wrong.
        let time = match place {
            Place::AtTime => read.position.time.max(now() - behind - 60 * CLOCK_SLACK),
            _ => now() - behind,
        };
        let position = Position { place, time };
        lineage.advance(&read.shard, &position, now() - behind);
        let lag = Duration::from_millis(behind.max(0) as u64);
        self.out.monitor.status().time_behind.insert(read.shard.clone(), lag);

        // An empty reply may precede more records. Only `behind` tells that there are none.
        let is_past = |slack| last.and_then(arrival).is_some_and(|time| time > started + slack);
        let is_at_end = (behind == 0 && (last.is_none() || is_past(0))) || is_past(CLOCK_SLACK);
        if position.place == Place::Finished {
            self.out.monitor.status().time_behind.remove(&read.shard);
            return Ok(None);
        }
        let is_idle = behind == 0 && last.is_none();
        let pause = stream.pause.max(if is_idle { IDLE_PAUSE } else { BUSY_PAUSE });
        let next = Read {
            shard: read.shard,
            position,
            iterator: reply.next_shard_iterator,
            pause,
            failures: 0,
        };
        Ok((!(reading.until_end && is_at_end)).then_some(next))
    }

    fn push(&mut self, partition: u32, record: &Record) -> Result<(), Error> {
        let (data, sequence) = (record.data.as_ref(), record.sequence_number.as_bytes());
        if sequence.is_empty() || !sequence.iter().all(u8::is_ascii_digit) {
            return Err(self.source.stream.error("a sequence number is no number"));
        }
        let mut push = |offset, key: Option<&str>, value| {
            let (time, key) = (arrival(record), key.map(str::as_bytes));
            self.out
                .push(&Message { partition, offset, sequence, time, key, headers: &[], value })
                .map(drop)
        };
        match &Aggregate::parse(data) {
            Some(aggregate) => (0..)
                .zip(aggregate.messages())
                .try_for_each(|(at, (key, value))| push(at, key, value)),
            None => push(0, record.partition_key(), data),
        }
    }
}

fn arrival(record: &Record) -> Option<i64> {
    record.approximate_arrival_timestamp?.to_millis().ok()
}
