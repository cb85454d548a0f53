//! Thrift IDL (`.thrift`): a file and those that it includes, each read once.

mod parser;
mod root;
#[cfg(test)]
pub(super) mod tests;
mod tokens;

use std::collections::HashMap;
use std::io;
use std::path::{Component, Path, PathBuf};

use super::Types;
use super::declared::{Body, Declarations, Definition, Origin, Place, Placed, Scope, invalid};
use super::resolve::resolve;
use crate::SchemaError;

/// Links can give one file endless names, so knowing the paths seen does not end every cycle.
const MAX_FILES: usize = 2_000;

/// Reads the IDL in `file`, fetching it and its includes with `read`.
///
/// `name` picks the struct that a message holds: `Name`, `any.package.Name`, or `file.Name` for
/// one of an included file. Without it, that is the one struct of `file` that no other refers to.
pub fn from_idl(
    file: &Path,
    name: Option<&str>,
    read: &dyn Fn(&Path) -> io::Result<String>,
) -> Result<Types, SchemaError> {
    let shown = file.display().to_string();
    let text = read(file).map_err(|error| invalid(&shown, &error.to_string()))?;
    let mut files = Files::default();
    files.add(file.to_owned(), text);
    while files.qualifiers.len() < files.paths.len() {
        files.parse_next(read)?;
    }
    let root = match name {
        Some(name) => root::named(&files, name, &shown)?,
        None => root::only(&files.declared, &shown)?,
    };
    resolve(&files.declared, root)
}

#[derive(Default)]
struct Files {
    declared: Declarations,
    /// By scope.
    paths: Vec<PathBuf>,
    /// For each scope parsed so far, what may stand before its names: its stem and namespaces.
    qualifiers: Vec<Vec<String>>,
    /// By [`without_detours`] of the path.
    scopes: HashMap<PathBuf, usize>,
}

impl Files {
    fn add(&mut self, path: PathBuf, text: String) -> usize {
        let scope = self.paths.len();
        let origin = Origin::Text { path: path.display().to_string(), text };
        self.declared.scopes.push(Scope::new(origin));
        self.scopes.insert(without_detours(&path), scope);
        self.paths.push(path);
        scope
    }

    fn parse_next(
        &mut self,
        read: &dyn Fn(&Path) -> io::Result<String>,
    ) -> Result<(), SchemaError> {
        let scope = self.qualifiers.len();
        let text = match &self.declared.scopes[scope].origin {
            Origin::Text { text, .. } => text,
            Origin::Classes(_) => "",
        };
        let document = parser::parse(text, scope)
            .map_err(|(at, cause)| self.declared.invalid(Place { scope, at }, cause))?;
        self.qualifiers.push([vec![stem(&self.paths[scope])], document.namespaces].concat());
        for (name, definition) in document.definitions {
            self.define(name, definition)?;
        }
        document.includes.iter().try_for_each(|include| self.include(include, read))
    }

    fn define(&mut self, name: String, definition: Definition) -> Result<(), SchemaError> {
        let scope = &mut self.declared.scopes[definition.place.scope];
        let is_constant = matches!(definition.body, Body::Constant(_));
        let table = if is_constant { &mut scope.constants } else { &mut scope.types };
        if table.insert(name.clone(), self.declared.definitions.len()).is_some() {
            let cause = format!("`{name}` is defined twice");
            return Err(self.declared.invalid(definition.place, cause));
        }
        self.declared.definitions.push(definition);
        Ok(())
    }

    fn include(
        &mut self,
        &Placed { place, item: ref written }: &Placed<String>,
        read: &dyn Fn(&Path) -> io::Result<String>,
    ) -> Result<(), SchemaError> {
        let path = self.paths[place.scope].parent().unwrap_or(Path::new("")).join(written);
        let prefix = stem(&path);
        let included = match self.scopes.get(&without_detours(&path)) {
            Some(&known) => known,
            None if self.paths.len() == MAX_FILES => {
                let cause = format!("more files are included than the limit of {MAX_FILES}");
                return Err(self.declared.invalid(place, cause));
            }
            None => {
                let text = read(&path).map_err(|error| {
                    self.declared.invalid(place, format!("cannot read {}: {error}", path.display()))
                })?;
                self.add(path, text)
            }
        };
        self.declared.scopes[place.scope].includes.push((prefix, included));
        Ok(())
    }
}

fn stem(path: &Path) -> String {
    path.file_stem().unwrap_or_default().to_string_lossy().into_owned()
}

/// `path` with no `.` and no `folder/..`.
fn without_detours(path: &Path) -> PathBuf {
    let mut direct = PathBuf::new();
    for part in path.components() {
        match part {
            Component::CurDir => {}
            Component::ParentDir if direct.file_name().is_some() => drop(direct.pop()),
            _ => direct.push(part),
        }
    }
    direct
}
