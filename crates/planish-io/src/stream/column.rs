//! Messages that a caller has at hand, such as a column of a table. They are read as a file is: whole,
//! and as often as need be.

use std::fmt;
use std::sync::Arc;
use std::sync::atomic::AtomicBool;

use super::{
    Connection, Cut, Envelope, Gatherer, Inbox, Message, Monitor, Part, Reading, Segment, Stream,
};
use crate::{Error, Input};

/// A copy of some messages. A record's number is the place of its message, from 1.
#[derive(Clone, Debug)]
pub struct Messages {
    segment: Arc<Segment>,
    /// If it is set, a column of this name has the place of each record's message, from 0.
    pub place_column: Option<String>,
}

impl Messages {
    /// A null has a place, and no record.
    pub fn new<'a>(values: impl Iterator<Item = Option<&'a [u8]>>) -> Result<Self, Error> {
        let (monitor, is_over, mut all) =
            (Monitor::default(), AtomicBool::default(), Arc::default());
        let mut keep = |segment| all = Arc::new(segment);
        let mut out = Gatherer::new(&monitor, Cut::NEVER, false, &is_over, &mut keep);
        for (offset, value) in (0..).zip(values) {
            match value {
                Some(value) => _ = out.push(&Message { offset, value, ..Message::default() })?,
                None => out.skip_tombstone(),
            }
        }
        out.end_segment(Default::default())?;
        Ok(Self { segment: all, place_column: None })
    }

    /// The messages as an input. Of `reading`, only the registry of schemas counts.
    pub fn input(&self, reading: Reading) -> Input {
        let columns = self.place_column.iter().map(|name| (name.clone(), Part::Offset)).collect();
        let inbox = Inbox::new(
            Arc::new(self.clone()),
            reading,
            Envelope { columns, ..Envelope::default() },
        );
        inbox.put(Some(self.segment.clone()));
        Input::from_stream(inbox)
    }
}

impl fmt::Display for Messages {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str("<messages>")
    }
}

impl Stream for Messages {
    fn service(&self) -> &'static str {
        "message"
    }

    fn connect(&self, _: &Reading) -> Result<Box<dyn Connection>, Error> {
        Err(Error::usage("a column of messages cannot be followed as a stream"))
    }
}
