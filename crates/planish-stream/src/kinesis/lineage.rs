//! Which shards may be read now, and the position of each. Nothing here talks to the service.
//!
//! A split or a merge closes its parents. To keep each key's records in order, a child waits until
//! those of them that are in this share are finished.

use std::collections::BTreeMap;

use aws_sdk_kinesis::types::Shard;
use chrono::DateTime;
use planish_io::stream::{Gatherer, Partition, Positions, Reading, Start};

use super::now;
use super::position::{Place, Position};
use super::shard::Description;

/// How stale the stored time of an idle shard may get. Retention is a day or more.
const MAX_STALENESS: i64 = 15 * 60_000;

pub(super) struct Lineage<'a> {
    /// What the names of the stream's positions start with.
    prefix: String,
    reading: &'a Reading,
    stored: Positions,
    moved: Positions,
    shards: BTreeMap<String, Followed>,
    created: i64,
    retention: i64,
    /// Whether the positions are those of a first start from the latest, and must be committed now.
    pub is_pinned: bool,
    pub notices: Vec<String>,
}

/// A shard of this share.
struct Followed {
    /// As the segments so far have it.
    position: Position,
    /// Up to when it has been read, while that is within the retention period.
    current: Option<i64>,
    /// Its number in messages, once it is being read.
    index: Option<u32>,
}

impl<'a> Lineage<'a> {
    pub fn new(
        stream: &str,
        reading: &'a Reading,
        mut stored: Positions,
        started: i64,
        description: &Description,
    ) -> Result<Self, String> {
        let (prefix, Description { created, retention, shards }) =
            (format!("kinesis/{stream}"), description);
        // Each life of a stream has positions of its own.
        let life = format!("{prefix}/{created}");
        let lives = || stored.keys().filter(|key| key.starts_with(&format!("{prefix}/")));
        let is_first = !lives().any(|key| key.starts_with(&format!("{life}/")));
        let mut notices = Vec::new();
        if is_first && lives().next().is_some() {
            let loss = "the stream has been deleted and made anew since it was last read";
            reading.after_loss.ok_or_else(|| format!("{loss}; --skip-lost reads the new one"))?;
            notices.push(loss.to_owned());
        }
        // All shards are pinned, other shares' too: after this, one with no position is new.
        let (is_pinned, mut moved) =
            (is_first && reading.from == Some(Start::Latest), Positions::new());
        for shard in shards.iter().filter(|_| is_pinned) {
            Position { place: Place::AtTime, time: started }
                .store(&format!("{life}/{}", shard.shard_id), &mut moved);
        }
        stored.extend(moved.clone());
        let (shards, created, retention) = (BTreeMap::new(), *created, *retention);
        Ok(Self {
            prefix: life,
            reading,
            stored,
            moved,
            shards,
            created,
            retention,
            is_pinned,
            notices,
        })
    }

    /// The positions that have changed since the last call.
    pub fn take_moved(&mut self) -> Positions {
        std::mem::take(&mut self.moved)
    }

    pub fn is_finished(&self, shard: &str) -> bool {
        self.shards.get(shard).is_some_and(|own| own.position.place == Place::Finished)
    }

    fn is_ours(&self, shard: &str) -> bool {
        let number = shard.rsplit('-').next().and_then(|digits| digits.parse().ok());
        self.reading.share.has(number.unwrap_or_else(|| crc32fast::hash(shard.as_bytes()).into()))
    }

    /// Takes in a listing. Returns the shards to start on, each with its position.
    pub fn update(
        &mut self,
        description: &Description,
        out: &mut Gatherer,
    ) -> Result<Vec<(String, Position)>, String> {
        if description.created != self.created {
            return Err("the stream has been deleted and made anew".to_owned());
        }
        self.retention = description.retention;
        let is_listed = |id: &str| description.shards.iter().any(|shard| shard.shard_id == id);
        let known = self
            .stored
            .keys()
            .filter_map(|key| key.strip_prefix(&self.prefix)?[1..].strip_suffix("/state"));
        let listed = description.shards.iter().map(|shard| &*shard.shard_id);
        let new =
            known.chain(listed).filter(|id| self.is_ours(id) && !self.shards.contains_key(*id));
        for id in new.map(str::to_owned).collect::<std::collections::BTreeSet<_>>() {
            self.add(id.clone(), is_listed(&id))?;
        }

        let is_ready = |shard: &&Shard| {
            let mut parents =
                [&shard.parent_shard_id, &shard.adjacent_parent_shard_id].into_iter().flatten();
            self.shards.get(&shard.shard_id).is_some_and(|own| own.index.is_none())
                && !self.is_finished(&shard.shard_id)
                && parents
                    .all(|parent| !self.shards.contains_key(parent) || self.is_finished(parent))
        };
        let ready: Vec<_> =
            description.shards.iter().filter(is_ready).map(|own| own.shard_id.clone()).collect();
        let start = |id: String| {
            let shard = self.shards.get_mut(&id)?;
            shard.index = Some(out.add_partition(Partition::Shard(id.clone())));
            Some((id, shard.position.clone()))
        };
        Ok(ready.into_iter().filter_map(start).collect())
    }

    fn add(&mut self, id: String, is_listed: bool) -> Result<(), String> {
        let name = format!("{}/{id}", self.prefix);
        let stored = Position::load(&name, &self.stored);
        let mut position = stored.clone().unwrap_or(Position { place: Place::Oldest, time: now() });
        if position.place != Place::Finished
            && (!is_listed || position.time < now() - self.retention)
        {
            position.place = match (self.lose(&id, position.time)?, is_listed) {
                (_, false) => Place::Finished,
                // The service starts at the oldest record if that one is gone.
                (Start::Earliest, _) if matches!(position.place, Place::After(_)) => position.place,
                (Start::Earliest, _) => Place::Oldest,
                (Start::Latest, _) => Place::AtTime,
            };
            position.time = now();
        }
        if stored.as_ref() != Some(&position) {
            position.store(&name, &mut self.moved);
        }
        self.shards.insert(id, Followed { position, current: None, index: None });
        Ok(())
    }

    /// Where to go on, if the user lets the job go on after a loss.
    fn lose(&mut self, shard: &str, since: i64) -> Result<Start, String> {
        let spell =
            |time| DateTime::from_timestamp_millis(time).unwrap_or_default().format("%FT%TZ");
        let (since, until) = (spell(since), spell(since.max(now() - self.retention)));
        let loss = format!(
            "what {shard} got from {since} to {until} was deleted by retention before it was read"
        );
        let start =
            self.reading.after_loss.ok_or_else(|| format!("{loss}; --skip-lost goes on"))?;
        self.notices.push(loss);
        Ok(start)
    }

    /// Checks that retention has not overtaken the reading of `shard`. Returns its number in messages.
    pub fn admit(&mut self, shard: &str) -> Result<u32, String> {
        let Followed { current, index, .. } = self.shards[shard];
        if let Some(current) = current.filter(|&current| current < now() - self.retention) {
            self.lose(shard, current)?;
        }
        Ok(index.unwrap_or_default())
    }

    /// Notes that `shard` has been read up to `position`, which is all that came before `current`.
    pub fn advance(&mut self, shard: &str, position: &Position, current: i64) {
        let Some(own) = self.shards.get_mut(shard) else { return };
        // The service deletes late, so a first read may be of records older than the period.
        let margin = if own.current.is_some() { 0 } else { MAX_STALENESS };
        own.current = Some(current).filter(|&current| current > now() - self.retention + margin);
        if position.place != own.position.place || position.time - own.position.time > MAX_STALENESS
        {
            // The time differs at each change, so that a twin is fenced whichever numbers it stores.
            own.position =
                Position { time: position.time.max(own.position.time + 1), ..position.clone() };
            own.position.store(&format!("{}/{shard}", self.prefix), &mut self.moved);
        }
    }
}
