//! Reads the partitions of some topics, and looks out for new ones.

use std::collections::HashMap;
use std::ops::Range;
use std::sync::OnceLock;
use std::time::{Duration, Instant};

use planish_io::Error;
use planish_io::stream::{
    Connection, Gatherer, Message, Partition, Positions, Reading, push_header,
};
use rdkafka::error::RDKafkaErrorCode as Code;

use super::Topics;
use super::cluster::Cluster;
use super::feed::{Feed, Fetched, Handle};
use super::group::Group;
use super::offsets::{self, Held, Id};

/// How long a wait for messages lasts before anything else is looked at.
const TICK: Duration = Duration::from_millis(20);

pub(super) struct Source {
    topics: Topics,
    reading: Reading,
    group: Option<Group>,
    /// What the partitions held when the job started.
    at_start: OnceLock<Held>,
}

/// A partition that is being read.
struct Cursor {
    id: Id,
    /// Its number in messages.
    index: u32,
    next: i64,
    /// What the segments so far have said of `next`.
    reported: Option<i64>,
    /// Where reading stops.
    end: i64,
    /// Whether nothing of it has ever been read, so that nothing can have been lost.
    is_new: bool,
}

struct Reader<'a, 'g> {
    source: &'a Source,
    out: &'a mut Gatherer<'g>,
    cursors: HashMap<Handle, Cursor, foldhash::fast::FixedState>,
    /// Positions of other shares that are yet to be reported.
    pinned: Positions,
    headers: Vec<u8>,
    /// The partitions that the broker says have no message at their position.
    astray: Vec<Handle>,
}

impl Source {
    pub fn new(topics: Topics, reading: Reading) -> Result<Self, Error> {
        let group = |id| Group::new(&topics.brokers, &topics.settings, id);
        let group = topics.settings.get("group.id").map(group).transpose()?;
        Ok(Self { topics, reading, group, at_start: OnceLock::new() })
    }

    fn is_ours(&self, id: &Id) -> bool {
        let has_one_topic =
            matches!(&self.topics.names, super::Names::Listed(names) if names.len() == 1);
        offsets::is_ours(id, has_one_topic, &self.reading)
    }
}

impl Connection for Source {
    fn read(&self, stored: Option<&Positions>, out: &mut Gatherer) -> Result<(), Error> {
        let cluster =
            Cluster::new(&self.topics, self.reading.until_end, self.at_start.get().is_some())?;
        let Some(held) = cluster.insist(out, || cluster.held(|_| true))? else { return Ok(()) };
        let at_start = self.at_start.get_or_init(|| held.clone());
        let stored = match (stored, &self.group) {
            (None, Some(group)) => {
                cluster.insist(out, || Ok(group.positions(held.keys(), Cluster::TIMEOUT)?))?
            }
            (stored, _) => Some(stored.cloned().unwrap_or_default()),
        };
        let Some(stored) = stored else { return Ok(()) };
        let pinned = offsets::pinned(at_start, &stored, &self.reading);
        if !pinned.is_empty() {
            out.hurry();
        }
        if held.is_empty() {
            out.monitor.tell_once(format!("no topic matches {} now", self.topics));
        } else if !held.keys().any(|id| self.is_ours(id)) {
            out.monitor.tell_once(format!("this share has none of the {} partitions", held.len()));
        }

        let mut feed = Feed::new(&cluster.consumer);
        let (cursors, headers, astray) = Default::default();
        let mut reader = Reader { source: self, out, cursors, pinned, headers, astray };
        let outcome = reader
            .add(&held, &stored, &mut feed)
            .and_then(|()| reader.follow(&cluster, &stored, &mut feed));
        // What has been read so far is good, whatever has failed.
        outcome.and(reader.end_segment())
    }

    fn acknowledge(&self, positions: &Positions) -> Result<(), Error> {
        let failed =
            |error| self.topics.error(format!("the group's offsets were not stored: {error}"));
        self.group.iter().try_for_each(|group| group.commit(positions).map_err(failed))
    }
}

/// Whether a batch that has failed its check is a transaction's marker, by its size, with no checksum
/// at all. librdkafka's own broker writes them so. It takes one offset, and holds no data.
fn is_unsigned_marker(error: &Fetched) -> bool {
    let text = error.value().map(String::from_utf8_lossy);
    text.is_some_and(|text| text.contains("(66 bytes) failed CRC32C check (original 0x0 "))
}

impl Reader<'_, '_> {
    /// Starts on those of `held` that are in the share.
    fn add(&mut self, held: &Held, stored: &Positions, feed: &mut Feed) -> Result<(), Error> {
        let Source { reading, at_start, .. } = self.source;
        for (id, offsets) in held.iter().filter(|(id, _)| self.source.is_ours(id)) {
            let end = match at_start.get().and_then(|held| held.get(id)) {
                _ if !reading.until_end => i64::MAX,
                Some(first) => first.end,
                None => continue,
            };
            let key = offsets::key(id);
            let reported = stored.get(&key).copied();
            let known = reported.or(self.pinned.get(&key).copied());
            let partition = Partition::Numbered { topic: id.0.clone(), number: id.1 };
            let (index, next) = (self.out.add_partition(partition), known.unwrap_or(offsets.start));
            let cursor =
                Cursor { id: id.clone(), index, next, reported, end, is_new: known.is_none() };
            self.start(cursor, offsets, feed)?;
        }
        Ok(())
    }

    fn start(
        &mut self,
        mut cursor: Cursor,
        held: &Range<i64>,
        feed: &mut Feed,
    ) -> Result<(), Error> {
        let Source { topics, reading, .. } = self.source;
        let next = if cursor.is_new { held.start } else { cursor.next };
        let resumed = offsets::resume(&cursor.id, next, held, reading);
        let (next, notice) = resumed.map_err(|cause| topics.error(cause))?;
        notice.into_iter().for_each(|notice| self.out.monitor.tell(notice));
        cursor.next = next;
        let handle =
            feed.start(&cursor.id.0, cursor.id.1, next).map_err(|code| topics.error(code))?;
        self.cursors.insert(handle, cursor);
        Ok(())
    }

    fn follow(
        &mut self,
        cluster: &Cluster,
        stored: &Positions,
        feed: &mut Feed,
    ) -> Result<(), Error> {
        let (until_end, mut looked) = (self.source.reading.until_end, Instant::now());
        let mut measured = looked;
        while self.out.wants_more() {
            if until_end && self.cursors.values().all(|cursor| cursor.next >= cursor.end) {
                break;
            }
            let mut outcome = Ok(());
            feed.drain(TICK, |fetched| {
                if outcome.is_ok() {
                    outcome = self.take(&fetched);
                }
            });
            outcome?;
            if self.out.is_due() {
                self.end_segment()?;
            }
            self.astray.dedup();
            while let Some(handle) = self.astray.pop() {
                self.recover(handle, cluster, feed)?;
            }
            let is_due = measured.elapsed() > Duration::from_millis(200);
            if is_due {
                measured = Instant::now();
                self.measure(feed);
            }
            if (is_due && cluster.is_troubled()) || looked.elapsed() > cluster.refresh_interval {
                let is_unknown = |id: &Id| {
                    !until_end
                        && self.source.is_ours(id)
                        && self.cursors.values().all(|own| own.id != *id)
                };
                let new = cluster.once(self.out, cluster.held(is_unknown))?;
                looked = if new.is_some() { Instant::now() } else { looked };
                self.add(&new.unwrap_or_default(), stored, feed)?;
            }
        }
        Ok(())
    }

    #[inline]
    fn take(&mut self, fetched: &Fetched) -> Result<(), Error> {
        let Some(cursor) = self.cursors.get_mut(&fetched.handle()) else { return Ok(()) };
        let offset = fetched.offset();
        match fetched.error() {
            _ if cursor.next >= cursor.end => {}
            // Offsets have gaps, so the last before the end may never come.
            None if offset >= cursor.end => cursor.next = cursor.end,
            Some(Code::PartitionEOF) => cursor.next = offset.clamp(cursor.next, cursor.end),
            None if offset < cursor.next => {}
            None => {
                (cursor.next, cursor.is_new) = (offset + 1, false);
                let Some(value) = fetched.value() else {
                    self.out.skip_tombstone();
                    return Ok(());
                };
                let mut message =
                    Message { partition: cursor.index, offset, value, ..Message::default() };
                if self.out.keeps_keys() {
                    self.headers.clear();
                    fetched
                        .for_each_header(|name, value| push_header(name, value, &mut self.headers));
                    (message.time, message.key, message.headers) =
                        (fetched.time(), fetched.key(), &self.headers);
                }
                if self.out.push(&message)? && self.out.is_due() {
                    self.end_segment()?;
                }
            }
            Some(Code::AutoOffsetReset | Code::OffsetOutOfRange | Code::LogTruncation) => {
                self.astray.push(fetched.handle())
            }
            Some(Code::BadMessage) if is_unsigned_marker(fetched) => {
                // The library fetches it again and again if nothing follows it.
                self.astray.extend((offset < cursor.next).then(|| fetched.handle()));
                cursor.next = cursor.next.max(offset + 1).min(cursor.end);
            }
            Some(code) if super::cluster::may_pass(code) => {}
            // The library would go on after the messages that it cannot read.
            Some(code) => {
                let Cursor { id: (topic, number), next, .. } = cursor;
                let cause =
                    fetched.value().map_or(code.to_string().into(), String::from_utf8_lossy);
                let cause = format!("partition {number} of `{topic}`, at offset {next}: {cause}");
                return Err(self.source.topics.error(cause));
            }
        }
        Ok(())
    }

    fn recover(&mut self, handle: Handle, cluster: &Cluster, feed: &mut Feed) -> Result<(), Error> {
        let Some(id) = self.cursors.get(&handle).map(|cursor| cursor.id.clone()) else {
            return Ok(());
        };
        let held = cluster.insist(self.out, || cluster.held(|own| *own == id))?;
        let held = held.and_then(|mut held| held.remove(&id));
        match held.and_then(|held| Some((held, self.cursors.remove(&handle)?))) {
            Some((held, cursor)) => self.start(cursor, &held, feed),
            None => Ok(()),
        }
    }

    fn measure(&mut self, feed: &mut Feed) {
        for (&handle, Cursor { id, next, end, .. }) in &self.cursors {
            if let Some(known) = feed.known_end(&id.0, id.1) {
                self.out.monitor.status().offsets_behind.insert(id.clone(), (known - next).max(0));
            }
            if next >= end {
                feed.stop(handle);
            }
        }
    }

    fn end_segment(&mut self) -> Result<(), Error> {
        let mut moved = std::mem::take(&mut self.pinned);
        for Cursor { id, next, reported, .. } in self.cursors.values_mut() {
            if reported.replace(*next) != Some(*next) {
                moved.insert(offsets::key(id), *next);
            }
        }
        self.out.end_segment(moved)
    }
}
