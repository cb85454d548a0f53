//! An object to read, as it was when it was listed.

use std::collections::BTreeMap;
use std::fmt;
use std::io;
use std::ops::Range;
use std::sync::Arc;

use bytes::Bytes;
use futures::{StreamExt, TryStreamExt, stream};
use object_store::{GetOptions, ObjectMeta, ObjectStore};
use parking_lot::Mutex;
use tokio::task::JoinHandle;

use super::failure::retrying;
use super::{Location, block_on, cause, runtime};
use crate::Error;

/// The most that one request asks for. An object of up to this size is *small*.
pub(super) const REQUEST_BYTES: u64 = 4 << 20;

/// How many such requests may be ahead of a reader.
pub(super) const REQUESTS_AHEAD: usize = 8;

/// How many small objects may be, within the same memory.
const OBJECTS_AHEAD: usize = 32;

/// Every request for its bytes names its version or ETag, so that two versions are never mixed.
#[derive(Clone)]
pub(crate) struct Object {
    listing: Arc<Listing>,
    index: usize,
}

/// The objects of one URL, which are likely to be read in their order.
struct Listing {
    origin: Location,
    store: Arc<dyn ObjectStore>,
    objects: Vec<ObjectMeta>,
    /// The small objects after the last that was opened, by index.
    ahead: Mutex<BTreeMap<usize, Fetch>>,
}

/// A request that is on its way. Dropping this cancels it.
pub(super) struct Fetch(JoinHandle<object_store::Result<Vec<Bytes>>>);

impl Fetch {
    /// The bytes, in the pieces in which they came.
    pub fn wait(mut self) -> io::Result<Vec<Bytes>> {
        block_on(&mut self.0)?.map_err(cause)
    }
}

impl Drop for Fetch {
    fn drop(&mut self) {
        self.0.abort();
    }
}

impl Object {
    /// The objects that `pattern` names, in the order of their names.
    pub fn all(pattern: &Location) -> Result<Vec<Self>, Error> {
        Self::listed(pattern, pattern.expand()?)
    }

    /// Those at any depth in `folder` that are not hidden.
    pub fn below(folder: &Location) -> Result<Vec<Self>, Error> {
        Self::listed(folder, folder.below()?)
    }

    /// Objects of one store that never change, each with its size.
    pub fn known(objects: &[(&Location, u64)]) -> Result<Vec<Self>, Error> {
        let describe = |(location, size): &(&Location, u64)| ObjectMeta {
            location: location.path(),
            last_modified: Default::default(),
            size: *size,
            e_tag: None,
            version: None,
        };
        let Some((first, _)) = objects.first() else { return Ok(Vec::new()) };
        Self::listed(first, objects.iter().map(describe).collect())
    }

    fn listed(origin: &Location, objects: Vec<ObjectMeta>) -> Result<Vec<Self>, Error> {
        let (origin, store) = (origin.clone(), origin.store()?);
        let listing = Listing { origin, store, objects, ahead: Mutex::default() };
        let listing = Arc::new(listing);
        let object = |index| Self { listing: listing.clone(), index };
        Ok((0..listing.objects.len()).map(object).collect())
    }

    fn meta(&self) -> &ObjectMeta {
        &self.listing.objects[self.index]
    }

    pub fn location(&self) -> Location {
        self.listing.origin.at(self.meta().location.clone())
    }

    pub fn size(&self) -> u64 {
        self.meta().size
    }

    pub fn is_small(&self) -> bool {
        self.size() <= REQUEST_BYTES
    }

    /// Whether `other` names it. A name node may have several names.
    pub fn is_at(&self, other: &Location) -> bool {
        let has_same_tag =
            || other.describe().is_ok_and(|own| own.is_some_and(|own| own == *self.meta()));
        other.path() == self.meta().location
            && (self.location() == *other || (other.is_hdfs() && has_same_tag()))
    }

    /// Asks for the small objects that follow it, and if it is small itself, for all of it.
    pub(super) fn fetch_early(&self) -> Option<Fetch> {
        let mut ahead = self.listing.ahead.lock();
        let mut before = std::mem::take(&mut *ahead);
        let end = self.listing.objects.len().min(self.index + 1 + OBJECTS_AHEAD);
        let mut room = REQUEST_BYTES * REQUESTS_AHEAD as u64;
        for object in (self.index..end).map(|index| Self { index, ..self.clone() }) {
            if !object.is_small() || object.size() > room {
                break;
            }
            room -= object.size();
            let fetch = before.remove(&object.index);
            ahead.insert(object.index, fetch.unwrap_or_else(|| object.fetch(0..object.size())));
        }
        ahead.remove(&self.index)
    }

    pub(super) fn fetch(&self, range: Range<u64>) -> Fetch {
        Fetch(runtime().spawn(self.get(range)))
    }

    /// The bytes of each of `ranges`, in few requests that run side by side.
    pub fn ranges(&self, ranges: &[Range<u64>]) -> io::Result<Vec<Bytes>> {
        if ranges.iter().any(|range| range.start > range.end || range.end > self.size()) {
            return Err(io::ErrorKind::UnexpectedEof.into());
        }
        let whole = |range: Range<u64>| async move {
            let mut bytes = Vec::with_capacity((range.end - range.start) as usize);
            let part = |start: u64| self.get(start..range.end.min(start + REQUEST_BYTES));
            let starts = range.clone().step_by(REQUEST_BYTES as usize);
            let mut parts = stream::iter(starts).map(part).buffered(REQUESTS_AHEAD);
            while let Some(pieces) = parts.try_next().await? {
                pieces.iter().for_each(|piece| bytes.extend_from_slice(piece));
            }
            Ok(bytes.into())
        };
        let gap = object_store::OBJECT_STORE_COALESCE_DEFAULT;
        block_on(object_store::coalesce_ranges(ranges, whole, gap)).map_err(cause)
    }

    fn get(
        &self,
        range: Range<u64>,
    ) -> impl Future<Output = object_store::Result<Vec<Bytes>>> + use<> {
        // It holds no listing, so that dropping the listing cancels what it has asked for.
        let (location, store) = (self.location(), self.listing.store.clone());
        let options = GetOptions::new()
            .with_if_match(self.meta().e_tag.clone())
            .with_version(self.meta().version.clone())
            .with_range(Some(range.clone()));
        async move {
            if range.is_empty() {
                return Ok(Vec::new());
            }
            let get = || async {
                let reply = store.get_opts(&location.path(), options.clone()).await?;
                reply.into_stream().try_collect().await
            };
            retrying(&location, get).await
        }
    }
}

impl fmt::Debug for Object {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.meta().fmt(f)
    }
}
