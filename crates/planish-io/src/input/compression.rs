//! Compressed input: every member of a gzip file, and every frame of a zstd one.

use std::io::{self, BufRead, BufReader, Cursor, Read};

use sirocco::Format;
use sirocco::inflate::Reader;

pub(super) enum Compression {
    Gzip,
    Zstd,
}

/// The compression of what starts with `magic`.
pub(super) fn of(magic: &[u8]) -> Option<Compression> {
    match magic {
        [0x1f, 0x8b, ..] => Some(Compression::Gzip),
        // The second is a skippable frame, which parallel compressors write first.
        [0x28, 0xb5, 0x2f, 0xfd, ..] | [0x50..=0x5f, 0x2a, 0x4d, 0x18, ..] => {
            Some(Compression::Zstd)
        }
        _ => None,
    }
}

/// The plain bytes of `stored`. Its first bytes tell its compression, whatever it is called.
pub(super) fn decompress<'a>(
    mut stored: impl Read + Send + 'a,
) -> io::Result<Box<dyn Read + Send + 'a>> {
    let mut magic = Vec::with_capacity(4);
    stored.by_ref().take(4).read_to_end(&mut magic)?;
    let stored = Cursor::new(magic.clone()).chain(stored);
    let buffered = |stored| BufReader::with_capacity(256 << 10, stored);
    Ok(match of(&magic) {
        Some(Compression::Gzip) => Box::new(Named("gzip", Members::new(buffered(stored)))),
        Some(Compression::Zstd) => {
            Box::new(Named("zstd", zstd::Decoder::with_buffer(buffered(stored))?))
        }
        None => Box::new(stored),
    })
}

/// A decompressor, with the name of its format for errors.
struct Named<R>(&'static str, R);

impl<R: Read> Read for Named<R> {
    fn read(&mut self, buffer: &mut [u8]) -> io::Result<usize> {
        self.1.read(buffer).map_err(|error| match error.raw_os_error() {
            Some(_) => error,
            None => io::Error::new(
                error.kind(),
                format!("the {} data is damaged or cut short: {error}", self.0),
            ),
        })
    }
}

/// The gzip member being read, until the file ends.
struct Members<R>(Option<Reader<R>>);

impl<R: BufRead> Members<R> {
    fn new(file: R) -> Self {
        Self(Some(Reader::new(Format::Gzip, file)))
    }
}

impl<R: BufRead> Read for Members<R> {
    fn read(&mut self, buffer: &mut [u8]) -> io::Result<usize> {
        while let Some(member) = &mut self.0 {
            let count = member.read(buffer)?;
            if count > 0 || buffer.is_empty() {
                return Ok(count);
            }
            let has_more = !member.get_mut().fill_buf()?.is_empty();
            let done = self.0.take().filter(|_| has_more);
            self.0 = done.and_then(|done| Self::new(done.into_inner()).0);
        }
        Ok(0)
    }
}
