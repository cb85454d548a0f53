//! Where bytes come from, and how they become UTF-8 text.

mod avro;
mod compression;
mod local;
mod locate;
mod parquet;
mod slice;
mod spool;
mod stored;
mod table;
mod text;

use std::fmt::Debug;
use std::fs::File;
use std::io::{self, Cursor, Read, Seek};
use std::path::{Path, PathBuf};
use std::sync::Arc;
use std::sync::atomic::{AtomicBool, AtomicU64, Ordering::Relaxed};

pub use avro::{Blocks, avro_blocks, avro_schema, avro_schema_text};
use bytes::Bytes;
pub(crate) use locate::is_bookkeeping;
pub use locate::locate;
pub use parquet::{RowGroup, parquet_fields, row_groups};
use planish_decode::Framer;
pub use slice::Marks;
use slice::Slice;
use spool::Spool;
pub use stored::StoredRows;
pub use table::TablePart;
pub use text::{as_utf8, read_whole};

use crate::Error;
use crate::store::{self, Location, Object};
use crate::stream::{Inbox, Monitor};

/// One stream of bytes.
#[derive(Clone, Debug)]
pub struct Input {
    name: String,
    place: Place,
    size: Option<u64>,
    part: Option<Arc<TablePart>>,
}

#[derive(Clone, Debug)]
enum Place {
    Stdin,
    Path(PathBuf),
    Remote(Object),
    Slice(Box<Slice>),
    Memory(Bytes),
    /// A copy of a pipe, in a file that has no name.
    Spooled(Spool),
    Generated(Arc<dyn Generator>),
    Stream(Arc<Inbox>),
}

/// Bytes that are made as they are read.
trait Generator: Debug + Send + Sync {
    fn start(&self) -> Box<dyn Read + Send>;
}

impl<T: Read + Clone + Debug + Send + Sync + 'static> Generator for T {
    fn start(&self) -> Box<dyn Read + Send> {
        Box::new(self.clone())
    }
}

/// How far a job has got through its inputs, for another thread to watch or cancel.
#[derive(Debug, Default)]
pub struct Progress {
    read: AtomicU64,
    total: AtomicU64,
    is_cancelled: AtomicBool,
    monitor: Arc<Monitor>,
}

impl Progress {
    /// The bytes read in this pass over the inputs, as they are stored.
    pub fn read(&self) -> u64 {
        self.read.load(Relaxed)
    }

    /// The size of all inputs, unless one is a pipe.
    pub fn total(&self) -> Option<u64> {
        Some(self.total.load(Relaxed)).filter(|&total| total > 0)
    }

    /// Makes the job end soon with [`Error::Cancelled`].
    pub fn cancel(&self) {
        self.is_cancelled.store(true, Relaxed);
        self.monitor.cancel();
    }

    /// What can be seen of the job's stream, if it reads one.
    pub fn monitor(&self) -> Arc<Monitor> {
        self.monitor.clone()
    }

    /// Fails once the job has been cancelled.
    pub fn check(&self) -> Result<(), Error> {
        if self.is_cancelled.load(Relaxed) { Err(Error::Cancelled) } else { Ok(()) }
    }

    fn add(&self, bytes: u64) {
        self.read.fetch_add(bytes, Relaxed);
    }

    pub(crate) fn start(&self, inputs: &[Input]) {
        self.read.store(0, Relaxed);
        self.total.store(inputs.iter().map(Input::size).sum::<Option<_>>().unwrap_or(0), Relaxed);
    }
}

pub(crate) trait Seekable: Read + Seek + Send {}

impl<T: Read + Seek + Send> Seekable for T {}

impl Input {
    /// Bytes in memory, called `name` in messages.
    pub fn from_bytes(name: impl Into<String>, bytes: impl Into<Bytes>) -> Self {
        let bytes = bytes.into();
        Self {
            name: name.into(),
            size: Some(bytes.len() as u64),
            place: Place::Memory(bytes),
            part: None,
        }
    }

    /// A copy of all that `pipe` gives, in a temporary file if it is large.
    pub fn from_reader(name: impl Into<String>, pipe: impl Read) -> Result<Self, Error> {
        let name = name.into();
        let (copy, size) =
            Spool::copy(pipe).map_err(|source| Error::Read { name: name.clone(), source })?;
        Ok(Self { name, size: Some(size), place: Place::Spooled(copy), part: None })
    }

    /// What a clone of `generator` gives, which is never held whole.
    pub fn generated(
        name: impl Into<String>,
        generator: impl Read + Clone + Debug + Send + Sync + 'static,
    ) -> Self {
        Self {
            name: name.into(),
            size: None,
            place: Place::Generated(Arc::new(generator)),
            part: None,
        }
    }

    /// The messages of a stream.
    pub fn from_stream(inbox: Inbox) -> Self {
        Self {
            name: inbox.stream.to_string(),
            place: Place::Stream(inbox.into()),
            size: None,
            part: None,
        }
    }

    /// The stream that it is, if it is one.
    pub fn inbox(&self) -> Option<&Arc<Inbox>> {
        if let Place::Stream(inbox) = &self.place { Some(inbox) } else { None }
    }

    /// What messages call it.
    pub fn name(&self) -> &str {
        &self.name
    }

    /// The file that it is, if it is one.
    pub fn path(&self) -> Option<&Path> {
        if let Place::Path(path) = &self.place { Some(path) } else { None }
    }

    /// Where it is in S3 or HDFS, if it is there.
    pub fn location(&self) -> Option<Location> {
        self.object().map(Object::location)
    }

    pub(crate) fn object(&self) -> Option<&Object> {
        if let Place::Remote(object) = &self.place { Some(object) } else { None }
    }

    /// Its size as stored; `None` for a pipe, which can be read only once.
    pub fn size(&self) -> Option<u64> {
        self.size
    }

    /// Whether it is the open file `other`.
    pub(crate) fn is(&self, other: &same_file::Handle) -> bool {
        let handle = match &self.place {
            Place::Stdin => same_file::Handle::stdin(),
            Place::Slice(slice) => return slice.file.is(other),
            // Opening a pipe would wait for its writer.
            Place::Path(path) if self.size.is_some() => same_file::Handle::from_path(path),
            _ => return false,
        };
        handle.is_ok_and(|handle| handle == *other)
    }

    /// Copies a pipe to a temporary file, so that it can be read again.
    pub fn make_repeatable(&mut self, progress: &Progress) -> Result<(), Error> {
        if self.size.is_none() && self.inbox().is_none() {
            let pipe = self.stored_bytes(progress).map_err(|error| self.error(error))?;
            *self = Self::from_reader(&self.name, pipe)?;
        }
        Ok(())
    }

    pub(crate) fn error(&self, source: io::Error) -> Error {
        Error::Read { name: self.name.clone(), source }
    }

    fn stored_bytes<'a>(&self, progress: &'a Progress) -> io::Result<impl Read + Send + use<'a>> {
        let inner: Box<dyn Read + Send> = match &self.place {
            Place::Stdin => Box::new(io::stdin()),
            Place::Slice(slice) => slice.open()?,
            Place::Generated(generator) => generator.start(),
            _ => self.seekable()?,
        };
        Ok(Counted { inner, progress })
    }

    /// Opens it as it is stored. It must be no pipe.
    pub fn bytes(&self) -> Result<impl Read + use<>, Error> {
        let bytes = match &self.place {
            Place::Slice(slice) => slice.open(),
            _ => self.seekable().map(|file| file as _),
        };
        bytes.map_err(|error| self.error(error))
    }

    fn seekable(&self) -> io::Result<Box<dyn Seekable>> {
        Ok(match &self.place {
            Place::Stdin | Place::Slice(_) | Place::Generated(_) | Place::Stream(_) => {
                return Err(io::ErrorKind::NotSeekable.into());
            }
            Place::Path(path) => local::open(path)?,
            Place::Remote(object) => Box::new(store::Reader::new(object.clone())),
            Place::Memory(bytes) => Box::new(Cursor::new(bytes.clone())),
            Place::Spooled(copy) => Box::new(copy.clone()),
        })
    }

    /// Opens it as uncompressed UTF-8.
    pub(crate) fn open<'a>(
        &self,
        framer: &Framer,
        progress: &'a Progress,
    ) -> io::Result<Box<dyn Read + Send + 'a>> {
        as_utf8(compression::decompress(self.stored_bytes(progress)?)?, framer.takes_binary())
    }
}

/// Reads a whole definition, such as a schema, in any encoding that inputs may have.
pub fn read_text(path: &Path) -> Result<String, Error> {
    let text = read_whole(open_definition(path)?);
    text.map_err(|error| Error::usage(format!("{}: {error}", path.display())))
}

/// Opens the one file or object that `path` names.
pub(crate) fn open_definition(path: &Path) -> Result<Box<dyn Seekable>, Error> {
    let file: io::Result<Box<dyn Seekable>> =
        match Location::parse(&path.to_string_lossy()).transpose()? {
            None => File::open(path).map(|file| Box::new(file) as _),
            Some(location) => match &Object::all(&location)?[..] {
                [only] if only.is_at(&location) => Ok(Box::new(store::Reader::new(only.clone()))),
                _ => Err(io::Error::other("there is no such file")),
            },
        };
    file.map_err(|error| Error::usage(format!("{}: {error}", path.display())))
}

struct Counted<'a> {
    inner: Box<dyn Read + Send>,
    progress: &'a Progress,
}

impl Read for Counted<'_> {
    fn read(&mut self, buffer: &mut [u8]) -> io::Result<usize> {
        let count = self.inner.read(buffer)?;
        self.progress.add(count as u64);
        Ok(count)
    }
}
