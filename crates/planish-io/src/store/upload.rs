//! An object that is sent in parts while it is written, and appears whole or not at all.
//!
//! In S3 nothing is seen until a multipart upload is completed. In HDFS the parts make a hidden
//! file, which is then renamed.

use std::collections::VecDeque;
use std::io::{self, Write};
use std::sync::Arc;
use std::time::Duration;

use futures::StreamExt;
use object_store::path::Path;
use object_store::{MultipartUpload, ObjectStore, ObjectStoreExt, PutPayloadMut};
use parking_lot::Mutex;
use tokio::task::JoinHandle;

use super::{Location, block_on, cause, runtime};
use crate::Error;

const FIRST_PART_BYTES: usize = 8 << 20;

/// The writer waits while more than this is on its way.
const UNSENT_BYTES: usize = 32 << 20;

/// How long cleaning up may hold back a run that has failed or been told to stop.
const GRACE: Duration = Duration::from_secs(3);

/// A handle on an upload. The writer, the committer and the signal handler each have one.
#[derive(Clone)]
pub(crate) struct Upload(Arc<Shared>);

struct Shared {
    store: Arc<dyn ObjectStore>,
    destination: Path,
    /// What the file is called until it is committed, in a store that can rename.
    hidden: Option<Path>,
    stage: Mutex<Stage>,
    parts: Mutex<Parts>,
}

enum Stage {
    /// Nothing of it is in the store, or it has been committed.
    Idle,
    Open(Box<dyn MultipartUpload>),
    Hidden(Path),
}

#[derive(Default)]
struct Parts {
    count: usize,
    next: PutPayloadMut,
    on_their_way: VecDeque<JoinHandle<object_store::Result<()>>>,
}

impl Parts {
    /// S3 takes 10,000 parts, so they double with each thousand.
    fn size(&self) -> usize {
        FIRST_PART_BYTES << (self.count / 1000).min(9)
    }

    fn wait_until(&mut self, left: usize) -> io::Result<()> {
        let excess = self.on_their_way.len().saturating_sub(left);
        self.on_their_way.drain(..excess).try_for_each(|part| block_on(part)?.map_err(cause))
    }
}

impl Upload {
    /// Sends nothing yet.
    pub fn new(location: &Location) -> Result<Self, Error> {
        let destination = location.path();
        let hidden = location.is_hdfs().then(|| {
            let name = format!(".planish-{}", uuid::Uuid::new_v4().simple());
            destination.parent().unwrap_or_default().join(name)
        });
        let (stage, parts) = (Stage::Idle.into(), Mutex::default());
        Ok(Self(Arc::new(Shared { store: location.store()?, destination, hidden, stage, parts })))
    }

    /// Opens it in the store, so that a job learns at once if it may not write there.
    pub fn start(&self) -> io::Result<()> {
        let Shared { store, destination, hidden, stage, .. } = &*self.0;
        let mut stage = stage.lock();
        let (opened, below) = block_on(futures::future::join(
            store.put_multipart(hidden.as_ref().unwrap_or(destination)),
            store.list(Some(destination)).next(),
        ));
        *stage = Stage::Open(opened.map_err(cause)?);
        // One who may write need not be allowed to list.
        match below {
            Some(Ok(_)) => Err(io::Error::other("it is a folder, and an output is one file")),
            _ => Ok(()),
        }
    }

    fn send(&self, parts: &mut Parts) -> io::Result<()> {
        let Stage::Open(upload) = &mut *self.0.stage.lock() else {
            return Err(io::Error::other("the upload has ended"));
        };
        let part = upload.put_part(std::mem::take(&mut parts.next).freeze());
        parts.on_their_way.push_back(runtime().spawn(part));
        parts.count += 1;
        Ok(())
    }

    /// Sends the rest, after which it holds no memory and no connection.
    pub fn close(&self) -> io::Result<()> {
        let mut parts = self.0.parts.lock();
        if !parts.next.is_empty() {
            self.send(&mut parts)?;
        }
        parts.wait_until(0)?;
        let mut stage = self.0.stage.lock();
        if let (Stage::Open(upload), Some(hidden)) = (&mut *stage, &self.0.hidden) {
            block_on(upload.complete()).map_err(cause)?;
            *stage = Stage::Hidden(hidden.clone());
        }
        Ok(())
    }

    /// Gives the object its name, in place of any that had it.
    pub fn commit(&self) -> io::Result<()> {
        self.close()?;
        let mut stage = self.0.stage.lock();
        let done = match &mut *stage {
            Stage::Idle => return Err(io::Error::other("the upload has ended")),
            Stage::Open(upload) => block_on(upload.complete()).map(drop),
            Stage::Hidden(hidden) => block_on(self.0.store.rename(hidden, &self.0.destination)),
        };
        done.map(|()| *stage = Stage::Idle).map_err(cause)
    }

    /// Removes what has been sent, unless it was committed or the store does not answer.
    pub fn abandon(&self) {
        let Some(mut stage) = self.0.stage.try_lock_for(GRACE) else { return };
        // A writer that holds the lock is waiting for a part, and will fail.
        if let Some(parts) = self.0.parts.try_lock() {
            parts.on_their_way.iter().for_each(JoinHandle::abort);
        }
        let left = std::mem::replace(&mut *stage, Stage::Idle);
        let remove = async {
            match left {
                Stage::Idle => Ok(()),
                Stage::Open(mut upload) => upload.abort().await,
                Stage::Hidden(hidden) => self.0.store.delete(&hidden).await,
            }
        };
        _ = block_on(async { tokio::time::timeout(GRACE, remove).await });
    }
}

impl PartialEq for Upload {
    fn eq(&self, other: &Self) -> bool {
        Arc::ptr_eq(&self.0, &other.0)
    }
}

impl Write for Upload {
    fn write(&mut self, bytes: &[u8]) -> io::Result<usize> {
        let mut parts = self.0.parts.lock();
        let size = parts.size();
        let count = bytes.len().min(size - parts.next.content_length());
        parts.next.extend_from_slice(&bytes[..count]);
        if parts.next.content_length() == size {
            self.send(&mut parts)?;
            parts.wait_until((UNSENT_BYTES / size).max(1))?;
        }
        Ok(count)
    }

    /// Only the last part may be small, so the rest waits for [`Upload::close`].
    fn flush(&mut self) -> io::Result<()> {
        Ok(())
    }
}
