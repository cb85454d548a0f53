//! A stream as an input: the segment that a job is to read next.

use std::sync::Arc;
use std::sync::atomic::AtomicBool;

use parking_lot::RwLock;

use super::{Cut, Envelope, Gatherer, Message, Monitor, Reading, Segment, Stream};
use crate::Error;

/// A stream, how it is read, and its messages in hand. Every clone of the input shares it.
#[derive(Debug)]
pub struct Inbox {
    /// The stream.
    pub stream: Arc<dyn Stream>,
    /// How it is read.
    pub reading: Reading,
    /// The columns that tell of each record's message.
    pub envelope: Envelope,
    segment: RwLock<Option<Arc<Segment>>>,
}

impl Inbox {
    /// One with no message yet.
    pub fn new(stream: Arc<dyn Stream>, reading: Reading, envelope: Envelope) -> Self {
        Self { stream, reading, envelope, segment: RwLock::default() }
    }

    /// The messages in hand, if it has been given any.
    pub fn segment(&self) -> Option<Arc<Segment>> {
        self.segment.read().clone()
    }

    /// Replaces them.
    pub fn put(&self, segment: Option<Arc<Segment>>) {
        *self.segment.write() = segment;
    }

    /// The error of something that needs the stream's end.
    pub fn is_endless(&self, what: &str) -> Error {
        Error::usage(format!("{what}, and {} has no end; add --until-end", self.stream))
    }

    /// Takes in all that the stream has, unless it holds some messages already. No position is
    /// read or stored.
    pub fn fill(&self, monitor: &Monitor) -> Result<(), Error> {
        if self.segment().is_some() {
            return Ok(());
        }
        if !self.reading.until_end {
            return Err(self.is_endless("every record must be read first"));
        }
        let (mut all, is_over) = (None, AtomicBool::new(false));
        let mut keep = |segment| all = Some(Arc::new(segment));
        let keeps_keys = !self.envelope.is_empty();
        let mut out = Gatherer::new(monitor, Cut::NEVER, keeps_keys, &is_over, &mut keep);
        self.stream.connect(&self.reading)?.read(Some(&Default::default()), &mut out)?;
        if monitor.is_stopping() {
            return Err(Error::Cancelled);
        }
        self.put(all.or_else(|| Some(Arc::default())));
        Ok(())
    }

    /// Calls `visit` with the messages in hand, some at a time.
    pub fn for_each_block(
        &self,
        mut visit: impl FnMut(&[Message]) -> Result<(), Error>,
    ) -> Result<(), Error> {
        let segment = self.segment().unwrap_or_default();
        segment.blocks().try_for_each(|block| {
            visit(&Message::all(&block.map_err(|source| self.error(source))?).collect::<Vec<_>>())
        })
    }

    pub(super) fn error(&self, source: std::io::Error) -> Error {
        Error::Read { name: self.stream.to_string(), source }
    }
}
