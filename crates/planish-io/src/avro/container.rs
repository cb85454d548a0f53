//! Avro's object container: a header, and then blocks of records with a marker after each.

use std::io::{self, Read};

use planish_schema::limits::DEFAULT_MAX_RECORD_SIZE;

const MAGIC: [u8; 4] = *b"Obj\x01";

/// The size of the largest block, compressed or not.
const MAX_BLOCK: usize = DEFAULT_MAX_RECORD_SIZE;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Codec {
    Null,
    Deflate,
    Snappy,
    Zstandard,
}

const CODECS: [(Codec, &str); 4] = [
    (Codec::Null, "null"),
    (Codec::Deflate, "deflate"),
    (Codec::Snappy, "snappy"),
    (Codec::Zstandard, "zstandard"),
];

#[derive(Clone, Debug)]
pub struct Header {
    /// As JSON.
    pub schema: String,
    pub codec: Codec,
    pub marker: [u8; 16],
}

/// Some records, as they are stored.
pub struct Block {
    pub rows: usize,
    pub bytes: Vec<u8>,
}

fn array<const N: usize>(file: &mut impl Read) -> io::Result<[u8; N]> {
    let mut bytes = [0; N];
    file.read_exact(&mut bytes).map(|()| bytes)
}

fn long(file: &mut impl Read) -> io::Result<i64> {
    let mut zigzag = 0;
    for shift in (0..64).step_by(7) {
        let [byte] = array(file)?;
        zigzag |= u64::from(byte & 0x7f) << shift;
        if byte < 0x80 {
            return Ok((zigzag >> 1) as i64 ^ -((zigzag & 1) as i64));
        }
    }
    Err(io::Error::other("a number is longer than 64 bits"))
}

fn size(size: impl TryInto<usize>) -> io::Result<usize> {
    let size = size.try_into().ok().filter(|&size| size <= MAX_BLOCK);
    size.ok_or_else(|| io::Error::other("a block is damaged, or over the limit of 256 MiB"))
}

/// Memory grows with the bytes that are there, whatever length is claimed.
fn bytes(file: &mut impl Read) -> io::Result<Vec<u8>> {
    let length = size(long(file)?)?;
    let mut bytes = Vec::with_capacity(length.min(1 << 20));
    match file.take(length as u64).read_to_end(&mut bytes)? == length {
        true => Ok(bytes),
        false => Err(io::ErrorKind::UnexpectedEof.into()),
    }
}

fn write_count(count: usize, out: &mut Vec<u8>) {
    let mut zigzag = count << 1;
    while zigzag >= 0x80 {
        out.push(zigzag as u8 | 0x80);
        zigzag >>= 7;
    }
    out.push(zigzag as u8);
}

fn write_bytes(bytes: &[u8], out: &mut Vec<u8>) {
    write_count(bytes.len(), out);
    out.extend_from_slice(bytes);
}

impl Header {
    pub fn read(file: &mut impl Read) -> io::Result<Self> {
        if array(file)? != MAGIC {
            return Err(io::Error::other("it does not start as a container file does"));
        }
        let (mut schema, mut codec) = (String::new(), "null".to_owned());
        while let count @ (..=-1 | 1..) = long(file)? {
            // A negative count has the entries' size after it.
            if count < 0 {
                long(file)?;
            }
            for _ in 0..count.unsigned_abs() {
                let (key, value) = (bytes(file)?, bytes(file)?);
                match &key[..] {
                    b"avro.schema" => {
                        schema = String::from_utf8(value).map_err(io::Error::other)?
                    }
                    b"avro.codec" => codec = String::from_utf8_lossy(&value).into(),
                    _ => {}
                }
            }
        }
        let known = CODECS.iter().find(|known| known.1 == codec);
        let known = known
            .ok_or_else(|| io::Error::other(format!("its codec `{codec}` is not supported")))?;
        Ok(Self { schema, codec: known.0, marker: array(file)? })
    }

    pub fn to_bytes(&self) -> Vec<u8> {
        let codec = CODECS.iter().find(|known| known.0 == self.codec).map_or("", |known| known.1);
        let mut out = MAGIC.to_vec();
        write_count(2, &mut out);
        for text in ["avro.schema", &self.schema, "avro.codec", codec] {
            write_bytes(text.as_bytes(), &mut out);
        }
        write_count(0, &mut out);
        out.extend(self.marker);
        out
    }

    pub fn read_block(&self, file: &mut impl Read) -> io::Result<Block> {
        let block = Block { rows: size(long(file)?)?, bytes: bytes(file)? };
        match array(file)? == self.marker {
            true => Ok(block),
            false => Err(io::Error::other("a block does not end with the file's marker")),
        }
    }

    pub fn write_block(&self, rows: usize, stored: &[u8], out: &mut Vec<u8>) {
        write_count(rows, out);
        write_bytes(stored, out);
        out.extend(self.marker);
    }
}

/// Snappy's blocks end with a checksum of the records.
pub fn snappy(records: &[u8]) -> io::Result<Vec<u8>> {
    let mut stored = snap::raw::Encoder::new().compress_vec(records)?;
    stored.extend(crc32fast::hash(records).to_be_bytes());
    Ok(stored)
}

impl Codec {
    /// The records of a block.
    pub fn decompress(self, stored: Vec<u8>) -> io::Result<Vec<u8>> {
        let inflate = |plain: &mut dyn Read| {
            let mut records = Vec::new();
            plain
                .take(MAX_BLOCK as u64 + 1)
                .read_to_end(&mut records)
                .and_then(size)
                .map(|_| records)
        };
        match self {
            Self::Null => Ok(stored),
            Self::Deflate => {
                inflate(&mut sirocco::inflate::Reader::new(sirocco::Format::Deflate, &stored[..]))
            }
            Self::Zstandard => inflate(&mut zstd::Decoder::with_buffer(&stored[..])?),
            Self::Snappy => {
                let (body, checksum) =
                    stored.split_last_chunk().ok_or(io::ErrorKind::UnexpectedEof)?;
                size(snap::raw::decompress_len(body)?)?;
                let records = snap::raw::Decoder::new().decompress_vec(body)?;
                match crc32fast::hash(&records).to_be_bytes() == *checksum {
                    true => Ok(records),
                    false => Err(io::Error::other("a block does not match its checksum")),
                }
            }
        }
    }
}
