//! The Kinesis Producer Library's aggregates: a magic number, a protobuf message, and its MD5.

use md5::{Digest, Md5};
use prost::Message;

const MAGIC: [u8; 4] = [0xF3, 0x89, 0x9A, 0xC2];

/// Many messages in one record.
#[derive(Message)]
pub(super) struct Aggregate {
    #[prost(string, repeated, tag = "1")]
    keys: Vec<String>,
    #[prost(message, repeated, tag = "3")]
    entries: Vec<Entry>,
}

#[derive(Message)]
struct Entry {
    #[prost(uint64, tag = "1")]
    key: u64,
    #[prost(bytes = "vec", tag = "3")]
    data: Vec<u8>,
}

impl Aggregate {
    /// `None` if `record` is a plain message. So is one whose digest is wrong, as in AWS's client.
    pub fn parse(record: &[u8]) -> Option<Self> {
        let (body, digest) = record.strip_prefix(&MAGIC)?.split_last_chunk::<16>()?;
        (Md5::digest(body)[..] == digest[..]).then(|| Self::decode(body).ok())?
    }

    /// The partition key and the value of each message.
    pub fn messages(&self) -> impl Iterator<Item = (Option<&str>, &[u8])> {
        let key =
            |entry: &Entry| self.keys.get(usize::try_from(entry.key).ok()?).map(String::as_str);
        self.entries.iter().map(move |entry| (key(entry), &entry.data[..]))
    }
}
