//! Where an output goes, and what it may not replace.

use std::io::{self, IsTerminal};
use std::path::{Path, PathBuf};
use std::sync::Arc;

use same_file::Handle;

use super::{Out, PendingFile, Service};
use crate::store::Location;
use crate::{Error, Input};

/// Where an output goes.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub enum Target {
    /// Standard output.
    Stdout,
    /// A file, or a device or named pipe.
    File(PathBuf),
    /// An object in S3 or HDFS.
    Remote(Location),
    /// A table or a topic.
    Service(Arc<dyn Service>),
}

impl Target {
    /// What a user means by `name`: a URL, a path, or standard output for `-`.
    pub fn parse(name: &Path) -> Result<Self, Error> {
        let text = name.to_string_lossy();
        match (Location::parse(&text), text.split_once("://")) {
            (Some(location), _) => location.map(Self::Remote),
            // The rest of a URL may hold a password.
            (_, Some((scheme, _))) => {
                Err(Error::usage(format!("{scheme}:// outputs are not supported")))
            }
            _ if text == "-" => Ok(Self::Stdout),
            _ => Ok(Self::File(name.to_owned())),
        }
    }

    /// What messages call it.
    pub fn name(&self) -> String {
        match self {
            Self::Stdout => "<stdout>".to_owned(),
            Self::File(path) => path.display().to_string(),
            Self::Remote(location) => location.to_string(),
            Self::Service(service) => service.to_string(),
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
        match self {
            Self::Stdout => false,
            Self::File(path) => path.metadata().map_or(true, |metadata| metadata.is_file()),
            Self::Remote(_) => true,
            Self::Service(service) => service.is_table(),
        }
    }

    /// Refuses to replace one of `inputs`, or to share a file with one of `others`.
    pub fn check_apart(&self, inputs: &[Input], others: &[&Self]) -> Result<(), Error> {
        let name = self.name();
        if matches!(self, Self::File(path) if path.is_dir())
            || matches!(self, Self::Remote(location) if location.is_folder())
        {
            return Err(Error::usage(format!("{name} is a folder, and an output is one file")));
        }
        let handle = self.regular_file();
        let is_read = |input: &&Input| match self {
            Self::Remote(location) => input.object().is_some_and(|object| object.is_at(location)),
            Self::Service(service) => service.holds(input),
            _ => handle.as_ref().is_some_and(|handle| input.is(handle)),
        };
        if let Some(input) = inputs.iter().find(is_read) {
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
            _ => return None,
        };
        handle
            .ok()
            .filter(|handle| handle.as_file().metadata().is_ok_and(|metadata| metadata.is_file()))
    }

    /// Opens it for writing, with the file to commit if it is staged.
    pub fn open(&self, creates_folder: bool) -> Result<(Out, Option<PendingFile>), Error> {
        let failed = |source| Error::Write { name: self.name(), source };
        Ok(match self {
            Self::Stdout => (Box::new(io::stdout()), None),
            Self::File(path) if self.is_staged() => {
                let folder = path.parent().filter(|_| creates_folder);
                folder.map_or(Ok(()), std::fs::create_dir_all).map_err(failed)?;
                let (file, pending) = PendingFile::create(resolve(path)).map_err(failed)?;
                (Box::new(file), Some(pending))
            }
            Self::File(path) => {
                (Box::new(std::fs::File::options().write(true).open(path).map_err(failed)?), None)
            }
            Self::Remote(location) => {
                let (upload, pending) = PendingFile::upload(location)?;
                (Box::new(upload), Some(pending))
            }
            Self::Service(service) => {
                return Err(Error::usage(format!("{service} takes only rows")));
            }
        })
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
