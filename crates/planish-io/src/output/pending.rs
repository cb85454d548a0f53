//! Files that appear whole or not at all, and their removal if the process is told to stop.

use std::collections::BTreeSet;
use std::fs::File;
use std::io;
use std::path::{Path, PathBuf};

use parking_lot::Mutex;
use tempfile::{TempDir, TempPath};

use crate::Error;
use crate::store::{Location, Upload};

/// All that is unfinished now, for [`discard_pending_files`].
static PENDING: Mutex<Pending> =
    Mutex::new(Pending { paths: BTreeSet::new(), uploads: Vec::new() });

struct Pending {
    paths: BTreeSet<PathBuf>,
    uploads: Vec<Upload>,
}

/// Removes every unfinished file, and keeps any more from being started or committed. For a
/// process that is about to exit on a signal.
pub fn discard_pending_files() {
    let pending = PENDING.lock();
    for path in &pending.paths {
        _ = std::fs::remove_file(path).or_else(|_| std::fs::remove_dir_all(path));
    }
    pending.uploads.iter().for_each(Upload::abandon);
    std::mem::forget(pending);
}

/// A temporary folder, which goes when this is dropped or the process is told to stop.
#[derive(Debug)]
pub struct Scratch(TempDir);

impl Scratch {
    /// Makes one in the system's place for them.
    pub fn new() -> io::Result<Self> {
        let mut pending = PENDING.lock();
        let folder = TempDir::with_prefix("planish-")?;
        pending.paths.insert(folder.path().to_owned());
        Ok(Self(folder))
    }

    /// Where it is.
    pub fn path(&self) -> &Path {
        self.0.path()
    }
}

impl Drop for Scratch {
    fn drop(&mut self) {
        PENDING.lock().paths.remove(self.path());
    }
}

/// A file under its final name that nothing refers to yet, such as a table's before its commit.
/// Until this is dropped, the file is removed if the process is told to stop.
#[derive(Debug)]
pub struct Unclaimed(PathBuf);

impl Unclaimed {
    /// Makes the file, which must be new, and its folder.
    pub fn create(path: &Path) -> io::Result<(File, Self)> {
        let mut pending = PENDING.lock();
        path.parent().map_or(Ok(()), std::fs::create_dir_all)?;
        let file = File::create_new(path)?;
        pending.paths.insert(path.to_owned());
        Ok((file, Self(path.to_owned())))
    }
}

impl Drop for Unclaimed {
    fn drop(&mut self) {
        PENDING.lock().paths.remove(&self.0);
    }
}

/// A file that is being written, and cannot be seen under its name yet. Dropping this removes it.
pub struct PendingFile {
    name: String,
    unseen: Option<Unseen>,
}

enum Unseen {
    Local { temporary: TempPath, destination: PathBuf },
    Remote(Upload),
}

impl PendingFile {
    pub(super) fn create(destination: PathBuf) -> io::Result<(File, Self)> {
        let mut pending = PENDING.lock();
        let folder = destination.parent().unwrap_or(Path::new("."));
        // The dot keeps it out of a folder that is being read, by planish or by Hadoop.
        let create = |path: &Path| File::create_new(path);
        let (file, temporary) =
            tempfile::Builder::new().prefix(".planish-").make_in(folder, create)?.into_parts();
        if let Ok(old) = destination.metadata() {
            file.set_permissions(old.permissions())?;
        }
        pending.paths.insert(temporary.to_path_buf());
        let name = destination.display().to_string();
        Ok((file, Self { name, unseen: Some(Unseen::Local { temporary, destination }) }))
    }

    pub(super) fn upload(destination: &Location) -> Result<(Upload, Self), Error> {
        let upload = Upload::new(destination)?;
        PENDING.lock().uploads.push(upload.clone());
        let unseen = Some(Unseen::Remote(upload.clone()));
        let file = Self { name: destination.to_string(), unseen };
        upload.start().map_err(|error| file.error(error))?;
        Ok((upload, file))
    }

    /// Says that all has been written, so that a file need hold no buffer while it waits for others.
    pub fn close(self) -> Result<Self, Error> {
        if let Some(Unseen::Remote(upload)) = &self.unseen {
            upload.close().map_err(|error| self.error(error))?;
        }
        Ok(self)
    }

    /// Gives the file its name, in place of any that had it.
    pub fn commit(mut self) -> Result<(), Error> {
        let done = match self.unseen.take() {
            Some(Unseen::Local { temporary, destination }) => {
                let mut pending = PENDING.lock();
                pending.paths.remove(&*temporary);
                temporary.persist(destination).map_err(|failure| failure.error)
            }
            Some(Unseen::Remote(upload)) => {
                let done = upload.commit();
                release(&upload);
                done
            }
            None => Ok(()),
        };
        done.map_err(|error| self.error(error))
    }

    fn error(&self, source: io::Error) -> Error {
        Error::Write { name: self.name.clone(), source }
    }
}

impl Drop for PendingFile {
    fn drop(&mut self) {
        match self.unseen.take() {
            Some(Unseen::Local { temporary, .. }) => _ = PENDING.lock().paths.remove(&*temporary),
            Some(Unseen::Remote(upload)) => release(&upload),
            None => {}
        }
    }
}

fn release(upload: &Upload) {
    upload.abandon();
    PENDING.lock().uploads.retain(|other| other != upload);
}
