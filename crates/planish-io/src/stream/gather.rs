//! Gathers messages into blocks, which one thread takes at a time, and those into segments.

use std::fs::File;
use std::io::{self, Read, Seek, SeekFrom, Write};
use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering::Relaxed};
use std::time::{Duration, Instant};

use bytes::Bytes;
use parking_lot::Mutex;

use super::{Message, Monitor, Partition, Positions};
use crate::Error;

/// As a file's chunk: it stays in a core's cache from decoding to encoding.
const BLOCK_SIZE: usize = 1 << 20;

/// What a segment has beyond this is kept in a temporary file.
const MAX_IN_MEMORY: u64 = 32 << 20;

/// Some messages, and the positions that follow them.
#[derive(Debug, Default)]
pub struct Segment {
    blocks: Vec<Block>,
    spill: Option<Mutex<File>>,
    pub(super) partitions: Arc<Vec<Partition>>,
    /// The size of its blocks.
    pub size: u64,
    /// How many messages were left out because they have no value.
    pub tombstones: u64,
    /// The positions that have changed since the segment before.
    pub moved: Positions,
    /// Whether they must be committed at once, since they could not be found again.
    pub is_urgent: bool,
}

#[derive(Debug)]
enum Block {
    InMemory(Bytes),
    Spilled { start: u64, length: usize },
}

/// When a segment ends.
#[derive(Clone, Copy, Debug)]
pub struct Cut {
    /// At this size.
    pub size: u64,
    /// At this age.
    pub age: Duration,
}

/// Takes the messages of a stream.
pub struct Gatherer<'a> {
    /// What the run reports to.
    pub monitor: &'a Monitor,
    cut: Cut,
    /// Set when no more is wanted.
    is_over: &'a AtomicBool,
    deliver: &'a mut (dyn FnMut(Segment) + Send),
    keeps_keys: bool,
    segment: Segment,
    block: Vec<u8>,
    started: Instant,
    /// The age at which this segment ends.
    age: Duration,
}

impl Cut {
    /// Only at the stream's end.
    pub const NEVER: Self = Self { size: u64::MAX, age: Duration::MAX };
}

impl Segment {
    /// Whether it has no message.
    pub fn is_empty(&self) -> bool {
        self.blocks.is_empty()
    }

    pub(super) fn blocks(&self) -> impl Iterator<Item = io::Result<Bytes>> {
        self.blocks.iter().map(|block| match (block, &self.spill) {
            (Block::InMemory(bytes), _) => Ok(bytes.clone()),
            (&Block::Spilled { start, length }, Some(file)) => {
                let (mut file, mut bytes) = (file.lock(), vec![0; length]);
                file.seek(SeekFrom::Start(start))?;
                file.read_exact(&mut bytes).map(|()| bytes.into())
            }
            (Block::Spilled { .. }, None) => Err(io::ErrorKind::NotFound.into()),
        })
    }

    fn add(&mut self, block: Vec<u8>) -> io::Result<()> {
        let length = block.len();
        self.size += length as u64;
        if self.size <= MAX_IN_MEMORY {
            self.blocks.push(Block::InMemory(block.into()));
            return Ok(());
        }
        let file = match &mut self.spill {
            Some(file) => file.get_mut(),
            none => none.insert(tempfile::tempfile()?.into()).get_mut(),
        };
        self.blocks.push(Block::Spilled { start: file.stream_position()?, length });
        file.write_all(&block)
    }
}

impl<'a> Gatherer<'a> {
    /// Hands each segment to `deliver`. With `keeps_keys`, messages need their time, their key and
    /// their headers.
    pub fn new(
        monitor: &'a Monitor,
        cut: Cut,
        keeps_keys: bool,
        is_over: &'a AtomicBool,
        deliver: &'a mut (dyn FnMut(Segment) + Send),
    ) -> Self {
        let (segment, block) = Default::default();
        Self {
            monitor,
            cut,
            is_over,
            deliver,
            keeps_keys,
            segment,
            block,
            started: Instant::now(),
            age: cut.age,
        }
    }

    /// Has the first segment end at this age already.
    pub fn end_first_within(&mut self, age: Duration) {
        if self.cut.age < Duration::MAX {
            self.age = self.age.min(age);
        }
    }

    /// Whether anything reads the time, the key or the headers of a message.
    pub fn keeps_keys(&self) -> bool {
        self.keeps_keys
    }

    /// Whether reading should go on.
    pub fn wants_more(&self) -> bool {
        !self.is_over.load(Relaxed) && !self.monitor.is_stopping()
    }

    /// Returns the number by which messages refer to `partition`.
    pub fn add_partition(&mut self, partition: Partition) -> u32 {
        let partitions = Arc::make_mut(&mut self.segment.partitions);
        partitions.push(partition);
        partitions.len() as u32 - 1
    }

    /// Takes the next message of its partition. Returns whether that has filled a block.
    #[inline]
    pub fn push(&mut self, message: &Message) -> Result<bool, Error> {
        if self.block.capacity() == 0 {
            self.block.reserve_exact(BLOCK_SIZE + BLOCK_SIZE / 16);
        }
        message.write(&mut self.block);
        if self.block.len() < BLOCK_SIZE { Ok(false) } else { self.end_block().map(|()| true) }
    }

    /// Counts a message that has no value.
    pub fn skip_tombstone(&mut self) {
        self.segment.tombstones += 1;
    }

    /// Has the next positions committed at once.
    pub fn hurry(&mut self) {
        self.segment.is_urgent = true;
    }

    /// Whether the segment should be ended.
    pub fn is_due(&self) -> bool {
        (self.segment.is_urgent && self.cut.age < Duration::MAX)
            || self.segment.size >= self.cut.size
            || self.started.elapsed() >= self.age
    }

    /// Ends the segment. `moved` are the positions that have changed since the last, to just after
    /// the messages so far. This waits while the job is busy, which is what bounds memory.
    pub fn end_segment(&mut self, moved: Positions) -> Result<(), Error> {
        self.end_block()?;
        let next = Segment { partitions: self.segment.partitions.clone(), ..Segment::default() };
        (self.deliver)(Segment { moved, ..std::mem::replace(&mut self.segment, next) });
        (self.started, self.age) = (Instant::now(), self.cut.age);
        Ok(())
    }

    fn end_block(&mut self) -> Result<(), Error> {
        if self.block.is_empty() {
            return Ok(());
        }
        let failed = |source| Error::Write { name: "a temporary file".to_owned(), source };
        self.segment.add(std::mem::take(&mut self.block)).map_err(failed)
    }
}
