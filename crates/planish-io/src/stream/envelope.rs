//! Columns that tell of each record's message: its place, its time, its key and its headers.

use std::borrow::Cow;
use std::sync::Arc;

use arrow_array::{
    ArrayRef, BinaryArray, Int64Array, ListArray, StringArray, StructArray,
    TimestampMillisecondArray,
};
use arrow_buffer::OffsetBuffer;
use arrow_schema::{DataType, Field};
use planish_decode::json::{Json, Kind};

use super::{Inbox, Message, Partition};
use crate::Error;

/// Which of them there are.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct Envelope {
    /// Each with its name.
    pub columns: Vec<(String, Part)>,
    /// If it is set, each header in hand is a column too, whose name starts with this.
    pub header_prefix: Option<String>,
}

/// What such a column holds.
#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Part {
    /// The Kafka topic.
    Topic,
    /// The number of its partition.
    Partition,
    /// The id of the Kinesis shard.
    Shard,
    /// The sequence number there.
    Sequence,
    /// See [`Message::offset`].
    Offset,
    /// The time.
    Time,
    /// The time, as a number of milliseconds.
    Millis,
    /// The key, if it is UTF-8.
    KeyText,
    /// The key, if it is not.
    KeyBytes,
    /// The key as text, up to the first of these bytes.
    KeyUpTo(Vec<u8>),
    /// The first member of a key that is a JSON object, as text.
    KeyMember,
    /// The headers, each with its `name`, and its value as `text` or else as `bytes`.
    Headers,
    /// The last header of this name, as text.
    Header(Vec<u8>),
}

impl Envelope {
    /// All that `service` tells of a message.
    pub fn full(service: &str) -> Self {
        let own: &[_] = match service {
            "kinesis" => &[
                ("shard", Part::Shard),
                ("sequence", Part::Sequence),
                ("subsequence", Part::Offset),
                ("timestamp", Part::Time),
                ("key", Part::KeyText),
            ],
            _ => &[
                ("topic", Part::Topic),
                ("partition", Part::Partition),
                ("offset", Part::Offset),
                ("timestamp", Part::Time),
                ("key", Part::KeyText),
                ("key_bytes", Part::KeyBytes),
                ("headers", Part::Headers),
            ],
        };
        let named = |(name, part): &(&str, Part)| (format!("{service}.{name}"), part.clone());
        Self { columns: own.iter().map(named).collect(), header_prefix: None }
    }

    /// Whether there is no such column.
    pub fn is_empty(&self) -> bool {
        *self == Self::default()
    }
}

impl Inbox {
    /// The envelope's columns for the messages in hand.
    pub fn envelope_columns(&self) -> Result<Vec<(Field, Part)>, Error> {
        let mut columns = self.envelope.columns.clone();
        if let Some(prefix) = &self.envelope.header_prefix {
            let mut names = std::collections::BTreeSet::new();
            self.for_each_block(|messages| {
                for (name, _) in messages.iter().flat_map(Message::headers) {
                    if !names.contains(name) {
                        names.insert(name.to_vec());
                    }
                }
                Ok(())
            })?;
            let column = |name: Vec<u8>| (format!("{prefix}{}", lossy(&name)), Part::Header(name));
            columns.extend(names.into_iter().map(column));
        }
        let field = |(name, part): (String, Part)| {
            (Field::new(name, part.column(&[], &[]).data_type().clone(), true), part)
        };
        Ok(columns.into_iter().map(field).collect())
    }
}

fn lossy(bytes: &[u8]) -> Cow<'_, str> {
    String::from_utf8_lossy(bytes)
}

fn texts<T: AsRef<str>>(values: impl Iterator<Item = Option<T>>) -> ArrayRef {
    Arc::new(values.collect::<StringArray>())
}

fn as_text(value: Option<&[u8]>) -> Option<&str> {
    str::from_utf8(value?).ok()
}

fn other_bytes<'a>(values: impl Iterator<Item = Option<&'a [u8]>>) -> ArrayRef {
    Arc::new(BinaryArray::from_iter(values.map(|value| value.filter(|_| as_text(value).is_none()))))
}

impl Part {
    /// A row for each of `messages`.
    pub(super) fn column(&self, messages: &[Message], partitions: &[Partition]) -> ArrayRef {
        let each = messages.iter();
        let places = each.clone().map(|message| match &partitions[message.partition as usize] {
            Partition::Numbered { topic, number } => (topic, i64::from(*number)),
            Partition::Shard(id) => (id, 0),
        });
        let times = each.clone().map(|message| message.time);
        match self {
            Self::Topic | Self::Shard => texts(places.map(|place| Some(place.0))),
            Self::Partition => Arc::new(Int64Array::from_iter_values(places.map(|place| place.1))),
            Self::Sequence => texts(each.map(|message| as_text(Some(message.sequence)))),
            Self::Offset => Arc::new(Int64Array::from_iter_values(each.map(|own| own.offset))),
            Self::Time => {
                Arc::new(TimestampMillisecondArray::from_iter(times).with_timezone("UTC"))
            }
            Self::Millis => Arc::new(Int64Array::from_iter(times)),
            Self::KeyText => texts(each.map(|message| as_text(message.key))),
            Self::KeyBytes => other_bytes(each.map(|message| message.key)),
            Self::KeyUpTo(ends) => {
                texts(each.map(|message| {
                    message.key?.split(|byte| ends.contains(byte)).next().map(lossy)
                }))
            }
            Self::KeyMember => texts(each.map(|message| {
                let (_, value) = Json::parse(message.key?.trim_ascii(), 0)?.members().next()?;
                (value.kind() != Kind::Null).then(|| lossy(&value.text()).into_owned())
            })),
            Self::Header(name) => texts(each.map(|message| {
                message.headers().filter(|header| header.0 == name).last()?.1.map(lossy)
            })),
            Self::Headers => headers(messages),
        }
    }
}

fn headers(messages: &[Message]) -> ArrayRef {
    let all = || messages.iter().flat_map(Message::headers);
    let member = |name, array: ArrayRef| {
        (Arc::new(Field::new(name, array.data_type().clone(), true)), array)
    };
    let entries = StructArray::from(vec![
        member("name", texts(all().map(|header| Some(lossy(header.0))))),
        member("text", texts(all().map(|header| as_text(header.1)))),
        member("bytes", other_bytes(all().map(|header| header.1))),
    ]);
    let element = Field::new("element", DataType::Struct(entries.fields().clone()), true);
    let lengths = messages.iter().map(|message| message.headers().count());
    let offsets = OffsetBuffer::from_lengths(lengths);
    Arc::new(ListArray::new(element.into(), offsets, Arc::new(entries), None))
}
