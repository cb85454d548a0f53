//! From what a user names to the files that it means.

use std::ffi::OsStr;
use std::fs::Metadata;
use std::io::ErrorKind;
use std::path::{Path, PathBuf};

use super::{Input, Place};
use crate::store::{Location, Object};
use crate::{Error, Target};

/// The inputs that `pattern` names: standard input for `-`, a file, the files under a folder, or
/// the matches of a glob, here or in S3 or HDFS. Files come in the order of their names.
pub fn locate(pattern: &Path) -> Result<Vec<Input>, Error> {
    let text = pattern.to_string_lossy();
    let refuse = |cause: &dyn std::fmt::Display| Error::usage(format!("{text}: {cause}"));
    if text == "-" {
        return Ok(vec![Input {
            name: "<stdin>".to_owned(),
            place: Place::Stdin,
            size: None,
            part: None,
        }]);
    }
    let mut inputs = Vec::new();
    match pattern.metadata() {
        _ if let Some(location) = Location::parse(&text) => {
            inputs.extend(Object::all(&location?)?.into_iter().map(remote));
        }
        Ok(metadata) => add(pattern.to_owned(), &metadata, &mut inputs)?,
        // The rest of a URL may hold a password.
        Err(_) if let Some((scheme, _)) = text.split_once("://") => {
            return Err(Error::usage(format!("{scheme}:// inputs are not supported")));
        }
        Err(_) if text.contains(['*', '?', '[']) => {
            let options = glob::MatchOptions {
                require_literal_leading_dot: true,
                ..glob::MatchOptions::new()
            };
            for path in glob::glob_with(&text, options).map_err(|error| refuse(&error))? {
                let path = path.map_err(|error| refuse(&error))?;
                let metadata = path.metadata().map_err(|error| unreadable(&path, error))?;
                add(path, &metadata, &mut inputs)?;
            }
            // `**/*` matches a folder, and then its files again.
            inputs.sort_by(|a, b| a.path().cmp(&b.path()));
            inputs.dedup_by(|a, b| a.path() == b.path());
        }
        Err(error) => return Err(refuse(&error)),
    }
    if inputs.is_empty() {
        return Err(refuse(&"there is no file to read"));
    }
    Ok(inputs)
}

impl Target {
    /// The files that reading this folder would take. A folder that is missing has none.
    pub fn files(&self) -> Result<Vec<Input>, Error> {
        let mut inputs = Vec::new();
        match self {
            Self::File(folder) => match folder.metadata() {
                Ok(metadata) if metadata.is_dir() => add(folder.clone(), &metadata, &mut inputs)?,
                Err(error) if error.kind() != ErrorKind::NotFound => {
                    return Err(unreadable(folder, error));
                }
                _ => {}
            },
            Self::Remote(folder) => inputs.extend(Object::below(folder)?.into_iter().map(remote)),
            _ => {}
        }
        Ok(inputs)
    }
}

impl Input {
    /// The file or object that it is, if it is one.
    pub fn target(&self) -> Option<Target> {
        self.path()
            .map(|path| Target::File(path.to_owned()))
            .or(self.location().map(Target::Remote))
    }
}

fn remote(object: Object) -> Input {
    let (name, size) = (object.location().to_string(), Some(object.size()));
    Input { name, size, place: Place::Remote(object), part: None }
}

fn add(path: PathBuf, metadata: &Metadata, inputs: &mut Vec<Input>) -> Result<(), Error> {
    if !metadata.is_dir() {
        let size = metadata.is_file().then_some(metadata.len());
        inputs.push(Input {
            name: path.display().to_string(),
            place: Place::Path(path),
            size,
            part: None,
        });
        return Ok(());
    }
    files_under(&path)?.into_iter().try_for_each(|(path, metadata)| add(path, &metadata, inputs))
}

/// The files at any depth under `folder` that are not hidden, in the order of their names.
fn files_under(folder: &Path) -> Result<Vec<(PathBuf, Metadata)>, Error> {
    let entries = walkdir::WalkDir::new(folder).min_depth(1).follow_links(true).sort_by_file_name();
    let mut files = Vec::new();
    for entry in entries.into_iter().filter_entry(|entry| !is_bookkeeping(entry.file_name())) {
        let (metadata, path) = entry
            .and_then(|entry| Ok((entry.metadata()?, entry.into_path())))
            .map_err(|error| unreadable(folder, error.into()))?;
        files.extend(metadata.is_file().then_some((path, metadata)));
    }
    Ok(files)
}

/// Hadoop and Spark hide their markers and half-written files behind these.
pub(crate) fn is_bookkeeping(name: &OsStr) -> bool {
    matches!(name.as_encoded_bytes().first(), Some(b'.' | b'_'))
}

fn unreadable(path: &Path, source: std::io::Error) -> Error {
    Error::Read { name: path.display().to_string(), source }
}
