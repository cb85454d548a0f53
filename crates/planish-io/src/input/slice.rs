//! A range of a large file as an input of its own, so that many machines can share the file.
//!
//! Each end of the range moves on to the next seam. So the slices of a file that is divided at any
//! bytes hold every record once.

use std::io::{self, BufReader, Read, Seek, SeekFrom};
use std::ops::Range;

use planish_decode::{Framer, Seams};

use super::{Input, Place, compression};
use crate::avro::container::Header;
use crate::{Error, store};

/// How much is searched for a seam at a time.
const WINDOW: u64 = 128 << 10;

/// A file with no seam this early is taken to have none, like one huge array.
const FIRST_SEAM_BY: u64 = 16 << 20;

const REACH: u64 = Seams::REACH as u64;

/// What marks the records of a file.
#[derive(Clone, Copy)]
pub enum Marks<'a> {
    /// Text, whose records this finds.
    Text(&'a Framer),
    /// The marker after each block of an Avro file.
    Avro,
}

/// The bytes of a file that an input stands for.
#[derive(Clone, Debug)]
pub(super) struct Slice {
    pub file: Input,
    /// The length of the file's header, which is read first.
    head: u64,
    range: Range<u64>,
}

impl Slice {
    pub fn open(&self) -> io::Result<Box<dyn Read + Send>> {
        let head = self.file.open_range(0..self.head)?;
        Ok(Box::new(head.chain(self.file.open_range(self.range.clone())?)))
    }
}

enum Finder<'a> {
    Text(Seams<'a>),
    Avro { marker: [u8; 16], head: u64 },
}

impl Input {
    /// Whether [`Input::slice`] can divide it. What is compressed, or in UTF-16, it cannot.
    pub fn is_divisible(&self, marks: Marks) -> Result<bool, Error> {
        let first_seam = || match self.finder(marks)? {
            Some(finder) => self.seam(&finder, 1..FIRST_SEAM_BY),
            None => Ok(None),
        };
        first_seam().map(|seam| seam.is_some()).map_err(|error| self.error(error))
    }

    /// The records from the first seam in `bytes` to the first after it. Their numbers and lines
    /// count from there, and its name says so.
    pub fn slice(&self, bytes: Range<u64>, marks: Marks) -> Result<Self, Error> {
        let size = self.size.unwrap_or(0);
        if bytes == (0..size) {
            return Ok(self.clone());
        }
        let find = || {
            let finder = self.finder(marks)?.ok_or(io::Error::other("it cannot be divided"))?;
            let start = if bytes.start == 0 { Some(0) } else { self.seam(&finder, bytes.clone())? };
            let range = match start {
                Some(start) => start..self.seam(&finder, bytes.end..size)?.unwrap_or(size),
                None => size..size,
            };
            let head =
                if let Finder::Avro { head, .. } = finder { head.min(range.start) } else { 0 };
            Ok(Slice { file: self.clone(), head, range })
        };
        let slice = find().map_err(|error| self.error(error))?;
        let name = match slice.range.start {
            0 => self.name.clone(),
            start => format!("{} from byte {start}", self.name),
        };
        let size = Some(slice.head + slice.range.end - slice.range.start);
        Ok(Self { name, size, place: Place::Slice(slice.into()), part: None })
    }

    /// Where in its file it starts.
    pub(crate) fn start(&self) -> u64 {
        if let Place::Slice(slice) = &self.place { slice.range.start } else { 0 }
    }

    fn open_range(&self, range: Range<u64>) -> io::Result<impl Read + Send + use<>> {
        let mut file = match &self.place {
            Place::Remote(object) => Box::new(store::Reader::up_to(object.clone(), range.end)),
            _ => self.seekable()?,
        };
        file.seek(SeekFrom::Start(range.start))?;
        Ok(file.take(range.end - range.start))
    }

    fn read_range(&self, range: Range<u64>) -> io::Result<Vec<u8>> {
        let mut bytes = Vec::new();
        self.open_range(range)?.read_to_end(&mut bytes).map(|_| bytes)
    }

    fn finder<'a>(&self, marks: Marks<'a>) -> io::Result<Option<Finder<'a>>> {
        let Marks::Text(framer) = marks else {
            let mut file = BufReader::new(self.seekable()?);
            let Header { marker, .. } = Header::read(&mut file)?;
            return Ok(Some(Finder::Avro { marker, head: file.stream_position()? }));
        };
        let head = self.read_range(0..WINDOW)?;
        let is_utf16 = matches!(head[..], [0xff, 0xfe, ..] | [0xfe, 0xff, ..]);
        let text = head.strip_prefix("\u{feff}".as_bytes()).unwrap_or(&head);
        let is_plain = !is_utf16 && compression::of(&head).is_none();
        Ok(framer.seams(text).filter(|_| is_plain).map(Finder::Text))
    }

    /// The first seam `within` these positions.
    fn seam(&self, finder: &Finder, within: Range<u64>) -> io::Result<Option<u64>> {
        let end = within.end.min(self.size.unwrap_or(0));
        for start in (within.start..end).step_by(WINDOW as usize) {
            let (from, stop) = (start.saturating_sub(REACH), end.min(start + WINDOW));
            let bytes = self.read_range(from..stop + REACH)?;
            let is_seam = |at: &u64| {
                let (before, after) = bytes.split_at(bytes.len().min((at - from) as usize));
                let before = &before[before.len().saturating_sub(Seams::REACH)..];
                match finder {
                    Finder::Text(seams) => {
                        seams.is_between(before, &after[..after.len().min(Seams::REACH)])
                    }
                    Finder::Avro { marker, head } => at >= head && before.ends_with(marker),
                }
            };
            if let Some(seam) = (start..stop).find(is_seam) {
                return Ok(Some(seam));
            }
        }
        Ok(None)
    }
}
