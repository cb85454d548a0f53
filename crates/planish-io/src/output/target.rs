//! Files that appear whole or not at all.

use std::collections::BTreeSet;
use std::io::{self, IsTerminal};
use std::path::{Path, PathBuf};

use parking_lot::Mutex;
use same_file::Handle;
use tempfile::{TempDir, TempPath};

use super::Out;
use crate::{Error, Input};

/// The temporary files and folders that exist now, for [`discard_pending_files`].
static PENDING: Mutex<BTreeSet<PathBuf>> = Mutex::new(BTreeSet::new());

/// Where an output goes.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub enum Target {
    /// Standard output.
    Stdout,
    /// A file, or a device or named pipe.
    File(PathBuf),
}

/// A file that is being written under a temporary name. Dropping this removes it.
pub struct PendingFile {
    temporary: Option<TempPath>,
    destination: PathBuf,
}

/// A temporary folder, which goes when this is dropped or the process is told to stop.
#[derive(Debug)]
pub struct Scratch(TempDir);

impl Scratch {
    /// Makes one in the system's place for them.
    pub fn new() -> io::Result<Self> {
        let mut pending = PENDING.lock();
        let folder = TempDir::with_prefix("planish-")?;
        pending.insert(folder.path().to_owned());
        Ok(Self(folder))
    }

    /// Where it is.
    pub fn path(&self) -> &Path {
        self.0.path()
    }
}

impl Drop for Scratch {
    fn drop(&mut self) {
        PENDING.lock().remove(self.path());
    }
}

/// Removes every unfinished file, and keeps any more from being started or committed. For a
/// process that is about to exit on a signal.
pub fn discard_pending_files() {
    let pending = PENDING.lock();
    pending
        .iter()
        .for_each(|path| _ = std::fs::remove_file(path).or_else(|_| std::fs::remove_dir_all(path)));
    std::mem::forget(pending);
}

impl Target {
    /// What messages call it.
    pub fn name(&self) -> String {
        match self {
            Self::Stdout => "<stdout>".to_owned(),
            Self::File(path) => path.display().to_string(),
        }
    }

    /// Whether a person is watching it.
    pub fn is_terminal(&self) -> bool {
        *self == Self::Stdout && io::stdout().is_terminal()
    }

    pub(super) fn terminal_width(&self) -> Option<usize> {
        let width =
            || terminal_size::terminal_size_of(io::stdout()).map_or(80, |size| size.0.0.into());
        self.is_terminal().then(width)
    }

    /// Whether rows stay unseen until the job commits, so that it may still start over.
    pub fn is_staged(&self) -> bool {
        matches!(self, Self::File(path) if path.metadata().map_or(true, |metadata| metadata.is_file()))
    }

    /// Refuses to replace one of `inputs`, or to share a file with one of `others`.
    pub fn check_apart(&self, inputs: &[Input], others: &[&Self]) -> Result<(), Error> {
        let name = self.name();
        if let Self::File(path) = self
            && path.is_dir()
        {
            return Err(Error::usage(format!("{name} is a folder, and an output is one file")));
        }
        let handle = self.regular_file();
        if let Some(input) =
            inputs.iter().find(|input| handle.as_ref().is_some_and(|handle| input.is(handle)))
        {
            return Err(Error::usage(format!(
                "the output {name} is also the input {}",
                input.name()
            )));
        }
        let is_same = |other: &&Self| match (self, *other) {
            (Self::File(ours), Self::File(theirs)) if handle.is_none() => {
                self.is_staged() && resolve(ours) == resolve(theirs)
            }
            _ => self == *other || (handle.is_some() && handle == other.regular_file()),
        };
        if others.iter().any(is_same) {
            return Err(Error::usage(format!("two outputs are both {name}")));
        }
        Ok(())
    }

    fn regular_file(&self) -> Option<Handle> {
        let handle = match self {
            Self::Stdout => Handle::stdout(),
            Self::File(path) if path.is_file() => Handle::from_path(path),
            Self::File(_) => return None,
        };
        handle
            .ok()
            .filter(|handle| handle.as_file().metadata().is_ok_and(|metadata| metadata.is_file()))
    }

    /// Opens it for writing, with the file to commit if it is staged.
    pub fn open(&self, creates_folder: bool) -> Result<(Out, Option<PendingFile>), Error> {
        let open = || -> io::Result<(Out, _)> {
            Ok(match self {
                Self::Stdout => (Box::new(io::stdout()), None),
                Self::File(path) if self.is_staged() => {
                    path.parent()
                        .filter(|_| creates_folder)
                        .map_or(Ok(()), std::fs::create_dir_all)?;
                    let (file, pending) = PendingFile::create(resolve(path))?;
                    (Box::new(file), Some(pending))
                }
                Self::File(path) => {
                    (Box::new(std::fs::File::options().write(true).open(path)?), None)
                }
            })
        };
        open().map_err(|source| Error::Write { name: self.name(), source })
    }
}

/// The file that `path` leads to, so that a link is written through and not replaced.
fn resolve(path: &Path) -> PathBuf {
    let beside = || {
        let absolute = std::path::absolute(path).ok()?;
        Some(absolute.parent()?.canonicalize().ok()?.join(absolute.file_name()?))
    };
    path.canonicalize().ok().or_else(beside).unwrap_or_else(|| path.to_owned())
}

impl PendingFile {
    fn create(destination: PathBuf) -> io::Result<(std::fs::File, Self)> {
        let mut pending = PENDING.lock();
        let folder = destination.parent().unwrap_or(Path::new("."));
        // The dot keeps it out of a folder that is being read, by planish or by Hadoop.
        let create = |path: &Path| std::fs::File::create_new(path);
        let (file, temporary) =
            tempfile::Builder::new().prefix(".planish-").make_in(folder, create)?.into_parts();
        if let Ok(old) = destination.metadata() {
            file.set_permissions(old.permissions())?;
        }
        pending.insert(temporary.to_path_buf());
        Ok((file, Self { temporary: Some(temporary), destination }))
    }

    /// Gives the file its name, in place of any that had it.
    pub fn commit(mut self) -> Result<(), Error> {
        let Some(temporary) = self.temporary.take() else { return Ok(()) };
        let mut pending = PENDING.lock();
        pending.remove(&*temporary);
        let name = self.destination.display().to_string();
        temporary
            .persist(&self.destination)
            .map_err(|failure| Error::Write { name, source: failure.error })
    }
}

impl Drop for PendingFile {
    fn drop(&mut self) {
        if let Some(temporary) = self.temporary.take() {
            PENDING.lock().remove(&*temporary);
        }
    }
}
