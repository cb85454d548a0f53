//! What is wrong with a bad record, as data. Positions are relative to the text that was read.

use std::ops::Range;

use arrow_schema::ArrowError;

use crate::json::Json;
use crate::json::scan::is_space;
use crate::json::syntax::{Expected, skip};

/// Where a record lies in the text, and its number among those read since the count began.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Span {
    /// Its first byte.
    pub start: usize,
    /// The byte after its last.
    pub end: usize,
    /// How many records, good or bad, came before it.
    pub ordinal: u64,
}

impl Span {
    /// The record's bytes, as a range.
    pub fn range(&self) -> Range<usize> {
        self.start..self.end
    }
}

/// Why a record is bad.
#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
#[error("expected {expected}, found {found}")]
pub struct Cause {
    /// The path of the field at fault, such as `items[2].price`; empty for the record as a whole.
    pub field: String,
    /// What should have been there.
    pub expected: String,
    /// What was there.
    pub found: String,
}

/// A bad record.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Fault {
    /// The record.
    pub span: Span,
    /// The byte at which it goes wrong.
    pub at: usize,
    /// How.
    pub cause: Cause,
}

/// A well-formed value that its type does not take.
#[derive(Debug)]
pub(crate) struct Misfit {
    /// Where the value is in memory, which tells its place in the record without borrowing that.
    address: usize,
    length: usize,
    expected: String,
    flaw: Flaw,
}

#[derive(Debug)]
pub(crate) enum Flaw {
    /// The value itself is wrong.
    Value,
    /// The value is an object without this field.
    Lacks(String),
    /// The value stands under a key that is no field.
    Extra,
    /// The value has so many items.
    Count(usize),
}

impl Misfit {
    pub fn new(value: Json, expected: impl ToString) -> Self {
        let (address, length) = (value.bytes().as_ptr().addr(), value.bytes().len());
        Self { address, length, expected: expected.to_string(), flaw: Flaw::Value }
    }

    pub fn with(self, flaw: Flaw) -> Self {
        Self { flaw, ..self }
    }

    /// The position in `record` and the cause.
    pub fn locate(self, record: &[u8]) -> (usize, Cause) {
        let at = self.address.wrapping_sub(record.as_ptr().addr());
        let value = record.get(at..).and_then(|rest| rest.get(..self.length));
        let (at, value) = value.map_or((0, record), |value| (at, value));
        let mut field = field_at(record, at);
        let found = match self.flaw {
            Flaw::Value => Json::checked(value).describe(),
            Flaw::Extra => "an extra field".to_owned(),
            Flaw::Count(count) => format!("{count} of them"),
            Flaw::Lacks(name) => {
                field = if field.is_empty() { name } else { format!("{field}.{name}") };
                "no value".to_owned()
            }
        };
        (at, Cause { field, expected: self.expected, found })
    }
}

/// A failure that is no fault of a value.
impl From<ArrowError> for Cause {
    fn from(error: ArrowError) -> Self {
        Self::whole("rows that a batch can hold", error.to_string())
    }
}

impl Cause {
    /// A cause that lies in no one field.
    pub fn whole(expected: impl Into<String>, found: impl Into<String>) -> Self {
        Self { field: String::new(), expected: expected.into(), found: found.into() }
    }

    /// The cause of a record of more than `limit` bytes.
    pub fn too_large(limit: usize) -> Self {
        let limit = match limit.trailing_zeros() {
            20.. => format!("{} MiB", limit >> 20),
            10.. => format!("{} KiB", limit >> 10),
            _ => format!("{limit} bytes"),
        };
        Self::whole(
            format!("a record within the size limit of {limit}"),
            "a larger one; if it is a document that wraps the records, name their path with \
             --records, or else raise --max-record-size",
        )
    }

    /// The cause of a record in `text` that breaks off at `end`, where the next one follows.
    pub(crate) fn cut_short(text: &[u8], end: usize) -> Self {
        let found = match text[end..].iter().find(|&&byte| byte != b' ') {
            Some(b'\n' | b'\r') => "the end of the line",
            Some(_) => "the next record",
            None => "the end of the input",
        };
        Self { field: field_at(text, end), ..Self::whole("the rest of the record", found) }
    }

    /// The cause of a syntax error at `at` in `text`, which starts with the record.
    pub(crate) fn syntax(text: &[u8], at: usize, expected: Expected) -> Self {
        let rest = &text[at.min(text.len())..];
        let word = rest.iter().take(24).take_while(|byte| byte.is_ascii_alphanumeric()).count();
        let first = rest[..rest.len().min(4)].utf8_chunks().next();
        let found = match (first.and_then(|chunk| chunk.valid().chars().next()), rest.first()) {
            (_, None) => "the end of the input".to_owned(),
            _ if expected == Expected::LessNesting => "a deeper level".to_owned(),
            (Some('\n' | '\r'), _) => "the end of the line".to_owned(),
            _ if word > 0 => format!("`{}`", String::from_utf8_lossy(&rest[..word])),
            (Some(character), _) if !character.is_control() => format!("`{character}`"),
            (_, Some(byte)) => format!("the byte {byte:#04x}"),
        };
        Self { field: field_at(text, at), expected: expected.describe().to_owned(), found }
    }
}

/// The path of the value that holds byte `at` of `record`, which is well formed up to there.
pub(crate) fn field_at(record: &[u8], at: usize) -> String {
    /// A path has no use beyond what fits on a line.
    const MAX_STEPS: usize = 16;
    enum Place<'a> {
        Member(Option<Json<'a>>),
        Element(usize),
    }
    let head = &record[..at.min(record.len())];
    let (mut places, mut at) = (Vec::new(), 0);
    while at < head.len() {
        let start = at;
        at += 1;
        match (head[start], places.last_mut()) {
            (byte, _) if is_space(byte) => {}
            (b'{', _) => places.push(Place::Member(None)),
            (b'[', _) => places.push(Place::Element(0)),
            (b'}' | b']', _) => _ = places.pop(),
            (b',', Some(Place::Member(key))) => *key = None,
            (b',', Some(Place::Element(index))) => *index += 1,
            (b'"', place) => {
                let Ok(end) = skip(head, start, 0) else { break };
                if let Some(Place::Member(key @ None)) = place {
                    *key = Some(Json::checked(&head[start..end]));
                }
                at = end;
            }
            _ => {}
        }
    }
    let mut path = String::new();
    for place in places.iter().take(MAX_STEPS) {
        match place {
            Place::Member(None) => {}
            Place::Member(Some(key)) => {
                path += if path.is_empty() { "" } else { "." };
                path += &String::from_utf8_lossy(&key.text());
            }
            Place::Element(index) => path += &format!("[{index}]"),
        }
    }
    path + if places.len() > MAX_STEPS { "..." } else { "" }
}
