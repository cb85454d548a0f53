//! Thrift types from the Java classes generated for them, with no JVM.

mod code;
mod declare;
mod file;
mod pare;
mod signature;
#[cfg(test)]
mod tests;

use std::collections::hash_map::Entry;
use std::io;

use self::declare::{Kind, declare, kind};
use self::signature::simple_name;
use super::Types;
use super::declared::{Body, Declarations, Definition, Origin, Place, Scope, invalid_class};
use super::resolve::resolve;
use crate::SchemaError;

/// Reads the struct whose Java class is `name`, such as `a.b.C`, and the classes that it uses.
///
/// `load` is asked for entries such as `a/b/C.class`, and gives `None` for one that is not there.
pub fn from_classes(
    name: &str,
    load: &mut dyn FnMut(&str) -> io::Result<Option<Vec<u8>>>,
) -> Result<Types, SchemaError> {
    let mut scope = Scope::new(Origin::Classes(Vec::new()));
    let (mut names, mut definitions) = (Vec::new(), Vec::new());
    let mut wanted = vec![name.replace('.', "/")];
    while let Some(class) = wanted.pop() {
        let Entry::Vacant(entry) = scope.types.entry(class.clone()) else { continue };
        let place = Place { scope: 0, at: *entry.insert(definitions.len()) };
        let body = read(&class, place, load, &mut wanted)
            .map_err(|cause| invalid_class(&class, &cause))?;
        definitions.push(Definition { place, name: simple_name(&class).to_owned(), body });
        names.push(class);
    }
    if !matches!(definitions[0].body, Body::Struct { .. }) {
        return Err(invalid_class(name, "it is an enum, not a struct"));
    }
    scope.origin = Origin::Classes(names);
    resolve(&Declarations { scopes: vec![scope], definitions }, 0)
}

/// Whether `bytes` are the class file of a Thrift struct, exception or union.
pub fn is_struct_class(bytes: &[u8]) -> bool {
    let Ok(bytes) = file::pare(bytes) else { return false };
    file::outline(&bytes)
        .is_ok_and(|class| matches!(kind(&class), Some(Kind::Struct | Kind::Union)))
}

fn read(
    class: &str,
    place: Place,
    load: &mut dyn FnMut(&str) -> io::Result<Option<Vec<u8>>>,
    wanted: &mut Vec<String>,
) -> Result<Body, String> {
    // The caller may look in a folder, which a name out of a class file must not lead out of.
    if class.split('/').any(|part| part.is_empty() || part.contains(['.', '\\', ':'])) {
        return Err("this is not the name of a class".to_owned());
    }
    let entry = format!("{class}.class");
    let bytes = load(&entry).map_err(|error| format!("cannot read {entry}: {error}"))?;
    let bytes = bytes.ok_or_else(|| format!("{entry} was not found"))?;
    declare(&file::parse(&file::pare(&bytes)?)?, place, wanted)
}
