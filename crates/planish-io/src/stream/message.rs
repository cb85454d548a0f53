//! A message, and its form in a block: a head of fixed size, and then its parts end to end.

/// A part of a stream whose messages are in order.
#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Partition {
    /// Of a Kafka topic.
    Numbered {
        /// The topic.
        topic: String,
        /// Its number there.
        number: i32,
    },
    /// A Kinesis shard, by its id.
    Shard(String),
}

/// One message that has a value.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct Message<'a> {
    /// What [`super::Gatherer::add_partition`] returned for its partition.
    pub partition: u32,
    /// Its offset; or in a shard, its place among the messages of one aggregate.
    pub offset: i64,
    /// Its sequence number in a shard.
    pub sequence: &'a [u8],
    /// When it was made or stored, in milliseconds.
    pub time: Option<i64>,
    /// Its key.
    pub key: Option<&'a [u8]>,
    /// Its headers, as [`push_header`] writes them.
    pub headers: &'a [u8],
    /// Its value.
    pub value: &'a [u8],
}

/// The length of a part that is null.
const NULL: u32 = u32::MAX;
const NO_TIME: i64 = i64::MIN;

/// Appends a header to those of a message.
pub fn push_header(name: &[u8], value: Option<&[u8]>, headers: &mut Vec<u8>) {
    push_part(Some(name), headers);
    push_part(value, headers);
}

#[inline(always)]
fn push_part(part: Option<&[u8]>, out: &mut Vec<u8>) {
    out.extend_from_slice(&part.map_or(NULL, |part| part.len() as u32).to_le_bytes());
    if let Some(part @ [_, ..]) = part {
        out.extend_from_slice(part);
    }
}

#[inline(always)]
fn take<const N: usize>(rest: &mut &[u8]) -> Option<[u8; N]> {
    let (bytes, after) = rest.split_first_chunk()?;
    *rest = after;
    Some(*bytes)
}

#[inline(always)]
fn take_part<'a>(rest: &mut &'a [u8]) -> Option<Option<&'a [u8]>> {
    match u32::from_le_bytes(take(rest)?) {
        NULL => Some(None),
        length => rest.split_off(..length as usize).map(Some),
    }
}

impl<'a> Message<'a> {
    /// The name and the value of each header. Names may repeat.
    pub fn headers(&self) -> impl Iterator<Item = (&'a [u8], Option<&'a [u8]>)> + use<'a> {
        let mut rest = self.headers;
        std::iter::from_fn(move || Some((take_part(&mut rest)??, take_part(&mut rest)?)))
    }

    #[inline]
    pub(super) fn write(&self, block: &mut Vec<u8>) {
        block.extend_from_slice(&self.partition.to_le_bytes());
        block.extend_from_slice(&self.offset.to_le_bytes());
        block.extend_from_slice(&self.time.unwrap_or(NO_TIME).to_le_bytes());
        for part in [Some(self.sequence), self.key, Some(self.headers), Some(self.value)] {
            push_part(part, block);
        }
    }

    /// Takes the message that `rest` starts with. Its value is its last part.
    #[inline]
    pub(super) fn read(rest: &mut &'a [u8]) -> Option<Self> {
        Some(Self {
            partition: u32::from_le_bytes(take(rest)?),
            offset: i64::from_le_bytes(take(rest)?),
            time: Some(i64::from_le_bytes(take(rest)?)).filter(|&time| time != NO_TIME),
            sequence: take_part(rest)??,
            key: take_part(rest)?,
            headers: take_part(rest)??,
            value: take_part(rest)??,
        })
    }

    /// The messages of `block`.
    pub(super) fn all(mut block: &'a [u8]) -> impl Iterator<Item = Self> {
        std::iter::from_fn(move || Self::read(&mut block))
    }
}
