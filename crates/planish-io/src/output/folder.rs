//! A target as a folder, or as one of a folder's files, wherever it is.

use std::io;

use object_store::ObjectStoreExt;

use super::Target;
use crate::Error;
use crate::store::{block_on, cause};

impl Target {
    /// What is called `name` in this folder.
    pub fn join(&self, name: &str) -> Self {
        match self {
            Self::File(folder) => Self::File(folder.join(name)),
            Self::Remote(folder) => Self::Remote(folder.join(name)),
            other => other.clone(),
        }
    }

    /// Whether writing it would replace a file.
    pub fn exists(&self) -> Result<bool, Error> {
        Ok(match self {
            Self::File(path) => path.exists(),
            Self::Remote(location) => location.describe()?.is_some(),
            _ => false,
        })
    }

    /// Deletes this file.
    pub fn remove(&self) -> Result<(), Error> {
        let removed = match self {
            Self::File(path) => std::fs::remove_file(path),
            Self::Remote(location) => {
                block_on(location.store()?.delete(&location.path())).map_err(cause)
            }
            _ => Err(io::ErrorKind::Unsupported.into()),
        };
        removed.map_err(|source| Error::Write { name: self.name(), source })
    }
}
