//! A bad record with its place in the input: as a row of the rejects, or as an error.

use std::fmt;
use std::sync::{Arc, LazyLock};

use arrow_array::{ArrayRef, BinaryArray, Int64Array, RecordBatch, StringArray};
use arrow_schema::{ArrowError, DataType, Field, Schema, SchemaRef};
use planish_decode::Cause;
use planish_schema::printable;
use unicode_width::UnicodeWidthStr;

use crate::stream::Partition;

/// A bad record.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Reject {
    /// The name of its input.
    pub input: String,
    /// Its number among that input's records, from 1.
    pub record: u64,
    /// Its place, if the input is text.
    pub position: Option<Position>,
    /// The byte at which it starts, from 0, in the input as uncompressed UTF-8 or Thrift.
    pub offset: Option<u64>,
    /// Its message, if the input is a stream. `record` then counts within that.
    pub message: Option<Box<MessagePlace>>,
    /// The field, what was expected and what was found.
    pub cause: Cause,
    /// Its bytes; or of a row of Parquet, the columns that were read, as JSON.
    pub bytes: Vec<u8>,
}

/// The place of a message in its stream.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct MessagePlace {
    /// Its partition or shard.
    pub partition: Partition,
    /// Its sequence number in a shard.
    pub sequence: String,
    /// Its offset; or in a shard, its place among the messages of one aggregate.
    pub offset: i64,
}

impl MessagePlace {
    /// Its parts, each with its name.
    fn parts(&self) -> [(&'static str, Part<'_>); 3] {
        match &self.partition {
            Partition::Numbered { topic, number } => [
                ("topic", Ok(topic)),
                ("partition", Err((*number).into())),
                ("offset", Err(self.offset)),
            ],
            Partition::Shard(id) => [
                ("shard", Ok(id)),
                ("sequence", Ok(&self.sequence)),
                ("subsequence", Err(self.offset)),
            ],
        }
    }
}

/// Text, or a number.
type Part<'a> = Result<&'a str, i64>;

/// The place of a bad record in text.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Position {
    /// The line on which it goes wrong, from 1.
    pub line: u64,
    /// The byte of that line at which it goes wrong, from 1.
    pub column: u64,
}

impl Reject {
    /// The columns of a table of rejects. The text is in `raw`, or if it is not UTF-8, in
    /// `raw_base64`.
    pub fn schema() -> SchemaRef {
        static SCHEMA: LazyLock<SchemaRef> = LazyLock::new(|| {
            let text = |name, nullable| Field::new(name, DataType::Utf8, nullable);
            let count = |name| Field::new(name, DataType::Int64, name != "record");
            Arc::new(Schema::new(vec![
                text("input", false),
                count("record"),
                count("line"),
                count("column"),
                count("offset"),
                text("field", true),
                text("expected", false),
                text("found", false),
                text("raw", true),
                Field::new("raw_base64", DataType::Binary, true),
            ]))
        });
        SCHEMA.clone()
    }

    /// `rejects` as rows. Those of a stream have their message's place for their line, column and
    /// offset.
    pub fn to_batch(rejects: &[&Self]) -> Result<RecordBatch, ArrowError> {
        let text = |cell: fn(&Self) -> Option<&str>| -> ArrayRef {
            Arc::new(rejects.iter().copied().map(cell).collect::<StringArray>())
        };
        let count = |cell: fn(&Self) -> Option<u64>| -> ArrayRef {
            Arc::new(Int64Array::from_iter(rejects.iter().map(|reject| Some(cell(reject)? as i64))))
        };
        let binary =
            rejects.iter().map(|reject| str::from_utf8(&reject.bytes).err().map(|_| &reject.bytes));
        let mut columns = vec![
            text(|reject| Some(&reject.input)),
            count(|reject| Some(reject.record)),
            count(|reject| Some(reject.position?.line)),
            count(|reject| Some(reject.position?.column)),
            count(|reject| reject.offset),
            text(|reject| Some(reject.cause.field.as_str()).filter(|field| !field.is_empty())),
            text(|reject| Some(&reject.cause.expected)),
            text(|reject| Some(&reject.cause.found)),
            text(|reject| str::from_utf8(&reject.bytes).ok()),
            Arc::new(binary.collect::<BinaryArray>()),
        ];
        let mut fields = Self::schema().fields().to_vec();
        let places: Vec<_> =
            rejects.iter().filter_map(|own| Some(own.message.as_ref()?.parts())).collect();
        for (at, (name, first)) in places.first().into_iter().flatten().enumerate() {
            let parts = places.iter().map(|place| place[at].1);
            columns[2 + at] = match first {
                Ok(_) => Arc::new(StringArray::from_iter(parts.map(Result::ok))),
                Err(_) => Arc::new(Int64Array::from_iter(parts.map(Result::err))),
            };
            fields[2 + at] = Field::new(*name, columns[2 + at].data_type().clone(), true).into();
        }
        RecordBatch::try_new(Schema::new(fields).into(), columns)
    }
}

/// The bad record that stopped a job. It displays with the place marked in the input.
#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
pub struct BadRecord {
    /// The record. Of one that is over the size limit, only the first bytes are kept.
    pub reject: Reject,
    /// Whether the job could have gone on, had something taken its bad records.
    pub can_be_rejected: bool,
    /// The text of the line before the place, and from it on.
    excerpt: [String; 2],
}

impl BadRecord {
    /// `at` is the place in `text`.
    pub fn new(reject: Reject, text: &[u8], at: usize) -> Self {
        const REACH: usize = 48;
        let is_break = |byte: &u8| matches!(byte, b'\n' | b'\r');
        let before = text[at.saturating_sub(REACH)..at].rsplit(is_break).next().unwrap_or_default();
        let after = text[at..text.len().min(at + REACH)].split(is_break).next().unwrap_or_default();
        let show =
            |bytes| printable(&String::from_utf8_lossy(bytes).replace('\t', " ")).into_owned();
        let dots = |cut| if cut { "..." } else { "" };
        let is_cut = reject.position.is_some_and(|at| (before.len() as u64) < at.column - 1);
        let excerpt = [
            format!("{}{}", dots(is_cut), show(before)),
            format!("{}{}", show(after), dots(after.len() == REACH)),
        ];
        Self { reject, can_be_rejected: true, excerpt }
    }
}

impl fmt::Display for BadRecord {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let Reject { input, record, position, offset, message, cause, .. } = &self.reject;
        let Cause { field, expected, found } = cause;
        let field = if field.is_empty() { String::new() } else { format!(", field `{field}`") };
        let spelt = |(name, part): (_, Part)| {
            format!("{name} {}", part.map_or_else(|own| own.to_string(), str::to_owned))
        };
        let place = message.iter().flat_map(|message| message.parts().map(spelt));
        let number = (message.is_none() || *record > 1).then(|| format!("record {record}"));
        let place = place.chain(number).collect::<Vec<_>>().join(", ");
        let headline = format!("{input}: {place}{field}: expected {expected}, found {found}");
        f.write_str(&printable(&headline))?;
        let Some(Position { line, column, .. }) = position else {
            return offset
                .iter()
                .try_for_each(|offset| write!(f, "\n --> the record starts at byte {offset}"));
        };
        let margin = " ".repeat(line.to_string().len());
        let [before, after] = &self.excerpt;
        writeln!(f, "\n{margin}--> line {line}, column {column}")?;
        writeln!(f, "{line} | {before}{after}")?;
        write!(f, "{margin} | {}^", " ".repeat(before.width()))
    }
}
