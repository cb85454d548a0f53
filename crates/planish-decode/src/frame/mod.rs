//! Finds the records in JSON text: one a line, concatenated, indented, in an array, or inside a
//! wrapping document. [`csv`] does the same for rows, and [`thrift`] for messages.
//!
//! Framing can pause between any two records and go on from a [`State`], so text may come in
//! chunks. Where a record ends depends on syntax alone, never on a schema or on where the chunks
//! were cut: whenever the answer lies past the end of the chunk, the framer asks for more.

mod csv;
mod cut;
mod lines;
mod message;
mod record;
mod recover;
mod seam;
mod stretch;
mod thrift;
mod walk;

use std::sync::Arc;

use planish_geo::Dialect;
use planish_schema::{Path, Schema, Step};

pub(crate) use csv::Places;
pub use csv::{CsvDialect, RowReader, Wanted};
pub use cut::Cut;
pub use message::MessageReading;
pub(crate) use record::{one_value, read_message};
pub use seam::Seams;
pub use stretch::Stretch;

use crate::json::Json;
use crate::json::scan::byte_at;
use crate::json::syntax::skip;
use crate::thrift::{Flaw, Protocol, Shapes};
use crate::{Cause, Fault, Heading, Span};

/// How many faults are gathered before they must be taken.
const MAX_FAULTS: usize = 4096;

/// What is done with each record. A reading is followed by either `keep` or `abandon`.
pub trait Records {
    /// Reads the object at `start` in one optimistic pass, and returns its end. It must give up
    /// on all that is not well formed, and may give up on anything.
    fn attempt(&mut self, bytes: &[u8], start: usize) -> Option<usize>;

    /// As [`Self::attempt`], for the record that `stretch` has in hand when this returns. Those
    /// before it have been kept.
    fn attempt_stretch(&mut self, bytes: &[u8], stretch: &mut Stretch) -> Option<usize> {
        self.attempt(bytes, stretch.start())
    }

    /// Reads a well-formed object, or says at which of its bytes it is bad, and why.
    fn read(&mut self, record: Json) -> Result<(), (usize, Cause)>;

    /// Under which key and in what form the CSV column `name` of `header` is read, if it is.
    fn column(&self, _name: &str, _header: &[String]) -> Option<(String, Wanted)> {
        None
    }

    /// Where the cells that are read under `key` go, if they can go there directly.
    fn place_of(&self, _key: &str) -> Option<usize> {
        None
    }

    /// As [`Self::attempt`], for the row of CSV at `start`. Its end is that of its last cell.
    fn attempt_row(&mut self, _: &mut RowReader, _bytes: &[u8], _start: usize) -> Option<usize> {
        None
    }

    /// Reads the Thrift message at `start`, and returns its end.
    fn read_thrift(
        &mut self,
        protocol: Protocol,
        bytes: &[u8],
        start: usize,
    ) -> Result<usize, Box<Flaw>> {
        protocol.skip(bytes, start)
    }

    /// Reads a line of UTF-8, or a whole message, that is a record as it stands, or leaves no trace of it.
    fn read_line(&mut self, _: &[u8]) -> Result<(), Cause> {
        Ok(())
    }

    /// Is told what the document around the next features says of them.
    fn set_heading(&mut self, _: Heading) {}

    /// Makes the last reading count.
    fn keep(&mut self) {}

    /// Takes back the last reading, however far it got.
    fn abandon(&mut self) {}

    /// Takes back every record that has been kept but not yet taken.
    fn clear(&mut self) {}

    /// Whether the records so far should be taken before more are read.
    fn is_full(&self) -> bool {
        false
    }
}

/// Reads nothing of a record but its extent.
pub struct Survey;

impl Records for Survey {
    fn attempt(&mut self, bytes: &[u8], start: usize) -> Option<usize> {
        (byte_at(bytes, start) == b'{').then(|| skip(bytes, start, 0).ok())?
    }

    fn read(&mut self, _: Json) -> Result<(), (usize, Cause)> {
        Ok(())
    }
}

/// A chunk of one input.
#[derive(Clone, Copy)]
pub struct Text<'a> {
    /// The buffer, up to the last byte that is known.
    pub bytes: &'a [u8],
    /// Where the chunk starts in the buffer.
    pub start: usize,
    /// Where the next chunk takes over. Bytes past it are only there to be looked ahead at.
    pub stop: usize,
    /// Whether the input starts at `start`.
    pub is_first: bool,
    /// Whether the input ends where `bytes` does.
    pub is_last: bool,
}

/// What has been found in some chunks of one buffer.
#[derive(Debug, Default)]
pub struct Findings {
    /// The good records that have not been taken.
    pub spans: Vec<Span>,
    /// The bad records that have not been taken.
    pub faults: Vec<Fault>,
    /// How many records of either kind there have been.
    pub count: u64,
    /// What the user should be told.
    pub notes: Vec<&'static str>,
    /// The members of documents that tell of their features, each from its key to its value's end.
    pub headings: Vec<std::ops::Range<usize>>,
    /// Whether the input has no lines.
    pub is_binary: bool,
}

impl Findings {
    /// Forgets everything, and counts from zero again.
    pub fn restart(&mut self) {
        self.spans.clear();
        self.faults.clear();
        self.notes.clear();
        self.headings.clear();
        self.count = 0;
        self.is_binary = false;
    }

    fn note(&mut self, note: &'static str) {
        if !self.notes.contains(&note) {
            self.notes.push(note);
        }
    }
}

/// Why framing paused.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Halt {
    /// It reached the chunk's stop, or the end of the input.
    Reached,
    /// The next record runs past the known bytes.
    Starved,
    /// The records or faults so far must be taken first.
    Full,
    /// It found a bad record, and is not lenient.
    Failed,
    /// The last fault leaves nothing after it readable, lenient or not.
    Refused,
}

/// Where in the structure around the records a position lies. The default is between documents.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct State {
    open: Vec<walk::Container>,
    header: Option<Arc<csv::Header>>,
    encoding: Option<thrift::Encoding>,
    /// Among features it is always set, so that a state there is never the default.
    heading: Option<Heading>,
}

impl State {
    /// Whether this is between two documents.
    fn is_top_level(&self) -> bool {
        self.open.is_empty()
    }
}

/// A path that records cannot be streamed from.
#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
#[error(
    "records are read as a stream, so their path `{0}` can only have names, wildcards and \
         indexes from the start"
)]
pub struct RecordsPathError(String);

/// The settings that decide what a record is.
#[derive(Clone, Debug)]
pub struct Framer {
    /// From a document to its records.
    steps: Vec<Step>,
    syntax: Syntax,
    /// The size of the largest good record, in bytes.
    pub max_record_size: usize,
    /// Whether to go on after a bad record.
    pub lenient: bool,
}

#[derive(Clone, Debug)]
enum Syntax {
    Json,
    Features(Dialect),
    Csv(Option<CsvDialect>),
    Thrift(Arc<Shapes>),
    Lines,
    /// Only of messages.
    Whole,
}

impl Framer {
    /// Takes the values at `records` in each document for the records, or else the documents. An
    /// array there stands for its elements.
    pub fn new(
        records: Option<&Path>,
        max_record_size: usize,
        lenient: bool,
    ) -> Result<Self, RecordsPathError> {
        let steps = |path: &Path| {
            let from_start =
                |steps: &&[Step]| !steps.iter().any(|at| matches!(at, Step::Index(..0)));
            let steps = path.plain_steps().filter(from_start);
            steps.map(<[_]>::to_vec).ok_or_else(|| RecordsPathError(path.to_string()))
        };
        let steps = records.map(steps).transpose()?.unwrap_or_default();
        Ok(Self { steps, syntax: Syntax::Json, max_record_size, lenient })
    }

    /// Takes features for the records, whether or not documents enclose them.
    pub fn features(dialect: Dialect, max_record_size: usize, lenient: bool) -> Self {
        Self { steps: Vec::new(), syntax: Syntax::Features(dialect), max_record_size, lenient }
    }

    /// Takes the rows under a header for the records.
    pub fn csv(max_record_size: usize, lenient: bool) -> Self {
        Self { steps: Vec::new(), syntax: Syntax::Csv(None), max_record_size, lenient }
    }

    /// Takes the rows of CSV that is spelt as `dialect` says for the records.
    pub fn stated_csv(dialect: CsvDialect, max_record_size: usize, lenient: bool) -> Self {
        Self { syntax: Syntax::Csv(Some(dialect)), ..Self::csv(max_record_size, lenient) }
    }

    /// Takes each line of text for a record.
    pub fn lines(max_record_size: usize, lenient: bool) -> Self {
        Self { steps: Vec::new(), syntax: Syntax::Lines, max_record_size, lenient }
    }

    /// Takes each message of a stream for a record, as it stands.
    pub fn whole_messages(max_record_size: usize, lenient: bool) -> Self {
        Self { steps: Vec::new(), syntax: Syntax::Whole, max_record_size, lenient }
    }

    /// Takes Thrift messages for the records, if `schema` is of Thrift types.
    pub fn thrift(schema: &Schema, max_record_size: usize, lenient: bool) -> Option<Self> {
        let syntax = Syntax::Thrift(Shapes::new(schema)?.into());
        Some(Self { steps: Vec::new(), syntax, max_record_size, lenient })
    }

    /// Whether its records may be other than text.
    pub fn takes_binary(&self) -> bool {
        matches!(self.syntax, Syntax::Thrift(_) | Syntax::Whole)
    }

    /// Guesses where `bytes` can be cut between two records. `window` should span a few of them.
    pub fn find_cut(&self, bytes: &[u8], window: usize) -> Option<Cut> {
        match &self.syntax {
            Syntax::Json => cut::find_cut(bytes, window),
            Syntax::Features(_) => {
                cut::find_cut(bytes, window).map(|cut| Cut { has_state: true, ..cut })
            }
            Syntax::Csv(_) => csv::find_cut(bytes),
            Syntax::Lines | Syntax::Whole => lines::find_cut(bytes),
            Syntax::Thrift(shapes) => thrift::find_cut(shapes, bytes, window),
        }
    }

    /// Why no further record may be read for now, in any syntax.
    #[inline(always)]
    fn pause(&self, records: &dyn Records, findings: &Findings) -> Option<Halt> {
        if !findings.faults.is_empty() && !self.lenient {
            return Some(Halt::Failed);
        }
        (records.is_full() || findings.faults.len() >= MAX_FAULTS).then_some(Halt::Full)
    }

    /// Reads `text` from `at`, where it is in `state`. Both are moved on to where it pauses.
    pub fn read(
        &self,
        text: &Text,
        at: &mut usize,
        state: &mut State,
        records: &mut dyn Records,
        findings: &mut Findings,
    ) -> Halt {
        match &self.syntax {
            Syntax::Json | Syntax::Features(_) => {
                walk::Walk::new(self, text, at, state, records, findings).run()
            }
            Syntax::Lines | Syntax::Whole => lines::read(self, text, at, records, findings),
            Syntax::Csv(dialect) => {
                csv::read(self, dialect.as_ref(), text, at, state, records, findings)
            }
            Syntax::Thrift(shapes) => {
                thrift::read(self, shapes, text, at, state, records, findings)
            }
        }
    }
}
