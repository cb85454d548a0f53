//! Text in UTF-8, or in UTF-16 with a byte-order mark, as UTF-8. Nothing is replaced: invalid UTF-8
//! passes, so that its record is bad, and invalid UTF-16 is an error.

use std::io::{self, BufRead, BufReader, Cursor, Read};

use encoding_rs::{Decoder, DecoderResult, Encoding, UTF_8};

/// What users take for text by mistake, by its first bytes.
const FOREIGN: [(&[u8], &str); 10] = [
    (b"\xff\xfe\0\0", "it is in UTF-32; save it as UTF-8"),
    (b"\0\0\xfe\xff", "it is in UTF-32; save it as UTF-8"),
    (b"PAR1\x15", "it is Parquet; name it .parquet, or add --format parquet"),
    (b"Obj\x01", "it is Avro; name it .avro, or add --format avro"),
    (b"ARROW1\0", "it is an Arrow file, which is not supported as an input"),
    (b"PK\x03\x04", "it is a zip archive or a workbook; unpack it, or save it as CSV"),
    (b"\xd0\xcf\x11\xe0", "it is an Office document; save it as CSV"),
    (b"\xfd7zXZ\0", "it is compressed with xz, and only gzip and zstd are read"),
    (b"7z\xbc\xaf", "it is compressed with 7z, and only gzip and zstd are read"),
    (b"\x04\x22\x4d\x18", "it is compressed with lz4, and only gzip and zstd are read"),
];

/// Why what starts with `head` cannot be read as text, if that shows.
fn foreign(head: &[u8]) -> Option<&'static str> {
    match head {
        [b'B', b'Z', b'h', _, b'1', b'A', b'Y', b'&'] => {
            Some("it is compressed with bzip2, and only gzip and zstd are read")
        }
        [1..=255, 0, 1..=255, 0, 1..=255, 0, 1..=255, 0]
        | [0, 1..=255, 0, 1..=255, 0, 1..=255, 0, 1..=255] => {
            Some("it is in UTF-16 with no byte-order mark; save it as UTF-8")
        }
        _ => FOREIGN.iter().find(|(magic, _)| head.starts_with(magic)).map(|found| found.1),
    }
}

/// The text of `bytes` as UTF-8, with no byte-order mark. If they `may_be_binary`, as Thrift is,
/// nothing is refused for how it starts.
pub fn as_utf8<'a>(
    mut bytes: impl Read + Send + 'a,
    may_be_binary: bool,
) -> io::Result<Box<dyn Read + Send + 'a>> {
    let mut head = Vec::with_capacity(8);
    bytes.by_ref().take(8).read_to_end(&mut head)?;
    if let Some(cause) = foreign(&head).filter(|_| !may_be_binary) {
        return Err(io::Error::new(io::ErrorKind::InvalidData, cause));
    }
    let (encoding, mark) = Encoding::for_bom(&head).unwrap_or((UTF_8, 0));
    let text = Cursor::new(head.split_off(mark)).chain(bytes);
    if encoding == UTF_8 {
        return Ok(Box::new(text));
    }
    Ok(Box::new(Utf16 {
        units: BufReader::with_capacity(64 << 10, text),
        decoder: Some(encoding.new_decoder_without_bom_handling()),
        decoded: Cursor::default(),
        line: 1,
    }))
}

/// All of `bytes` as a string.
pub fn read_whole(bytes: impl Read + Send) -> io::Result<String> {
    let mut text = Vec::new();
    as_utf8(bytes, false)?.read_to_end(&mut text)?;
    String::from_utf8(text).map_err(|error| {
        let (valid, rest) = error.as_bytes().split_at(error.utf8_error().valid_up_to());
        malformed(1 + line_ends(valid), "UTF-8", &format!("the byte {:#04x}", rest[0]))
    })
}

fn line_ends(text: &[u8]) -> usize {
    memchr::memchr_iter(b'\n', text).count()
}

fn malformed(line: usize, expected: &str, found: &str) -> io::Error {
    let cause = format!("line {line}: expected {expected}, found {found}");
    io::Error::new(io::ErrorKind::InvalidData, cause)
}

struct Utf16<R> {
    units: R,
    /// `None` after the end.
    decoder: Option<Decoder>,
    decoded: Cursor<Vec<u8>>,
    /// The line on which `decoded` ends.
    line: usize,
}

impl<R: BufRead> Read for Utf16<R> {
    fn read(&mut self, buffer: &mut [u8]) -> io::Result<usize> {
        while let Some(decoder) = &mut self.decoder
            && self.decoded.fill_buf()?.is_empty()
        {
            let (units, mut text) = (self.units.fill_buf()?, String::with_capacity(128 << 10));
            let is_last = units.is_empty();
            let (outcome, count) =
                decoder.decode_to_string_without_replacement(units, &mut text, is_last);
            self.units.consume(count);
            self.line += line_ends(text.as_bytes());
            if let DecoderResult::Malformed(..) = outcome {
                return Err(malformed(self.line, "UTF-16", "half of a character"));
            }
            self.decoder.take_if(|_| is_last);
            self.decoded = Cursor::new(text.into_bytes());
        }
        self.decoded.read(buffer)
    }
}
