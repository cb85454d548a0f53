//! From what a user names to the files that it means.

use std::ffi::OsStr;
use std::fs::Metadata;
use std::path::{Path, PathBuf};

use super::{Input, Place};
use crate::Error;

/// The inputs that `pattern` names: standard input for `-`, a file, the files under a folder, or
/// the matches of a glob. Files come in the order of their names.
pub fn locate(pattern: &Path) -> Result<Vec<Input>, Error> {
    let text = pattern.to_string_lossy();
    let refuse = |cause: &dyn std::fmt::Display| Error::usage(format!("{text}: {cause}"));
    if text == "-" {
        return Ok(vec![Input { name: "<stdin>".to_owned(), place: Place::Stdin, size: None }]);
    }
    let mut inputs = Vec::new();
    match pattern.metadata() {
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

fn add(path: PathBuf, metadata: &Metadata, inputs: &mut Vec<Input>) -> Result<(), Error> {
    if !metadata.is_dir() {
        let size = metadata.is_file().then_some(metadata.len());
        inputs.push(Input { name: path.display().to_string(), place: Place::Path(path), size });
        return Ok(());
    }
    let entries = walkdir::WalkDir::new(&path).min_depth(1).follow_links(true).sort_by_file_name();
    for entry in entries.into_iter().filter_entry(|entry| !is_bookkeeping(entry.file_name())) {
        let (entry, metadata) = entry
            .and_then(|entry| Ok((entry.clone(), entry.metadata()?)))
            .map_err(|error| unreadable(&path, error.into()))?;
        if metadata.is_file() {
            add(entry.into_path(), &metadata, inputs)?;
        }
    }
    Ok(())
}

/// Hadoop and Spark hide their markers and half-written files behind these.
fn is_bookkeeping(name: &OsStr) -> bool {
    matches!(name.as_encoded_bytes().first(), Some(b'.' | b'_'))
}

fn unreadable(path: &Path, source: std::io::Error) -> Error {
    Error::Read { name: path.display().to_string(), source }
}
