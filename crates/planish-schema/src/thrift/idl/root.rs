//! Picks the struct that a message holds.

use super::Files;
use crate::SchemaError;
use crate::thrift::declared::{Body, Declarations, DefinitionId, invalid, unknown};
use crate::thrift::resolve::outermost;

/// The struct called `name`: in the file that the part before the last dot points to, else in the
/// main file, else in the one file that has it.
pub(super) fn named(files: &Files, name: &str, file: &str) -> Result<DefinitionId, SchemaError> {
    let definitions = &files.declared.definitions;
    let (qualifier, last) = name.rsplit_once('.').unwrap_or(("", name));
    let scope = |id: DefinitionId| definitions[id].place.scope;
    let found: Vec<_> =
        structs(&files.declared).filter(|&id| definitions[id].name == last).collect();
    let qualified =
        found.iter().find(|&&id| files.qualifiers[scope(id)].iter().any(|q| q == qualifier));
    let in_main = found.iter().find(|&&id| scope(id) == 0);
    match (qualified.or(in_main), found.as_slice()) {
        (Some(&id), _) | (None, &[id]) => Ok(id),
        (None, []) => {
            let known: Vec<_> =
                structs(&files.declared).map(|id| definitions[id].name.clone()).collect();
            let mut cause = unknown("struct", last, known.clone());
            if !cause.ends_with('?') && !known.is_empty() {
                cause += &format!("; there are {}", listed(known));
            }
            Err(invalid(file, &cause))
        }
        (None, several) => {
            let full = |&id: &DefinitionId| format!("{}.{last}", files.qualifiers[scope(id)][0]);
            Err(ambiguous(file, several.iter().map(full).collect()))
        }
    }
}

/// The one struct of the main file that no other refers to.
pub(super) fn only(declared: &Declarations, file: &str) -> Result<DefinitionId, SchemaError> {
    let own = structs(declared).filter(|&id| declared.definitions[id].place.scope == 0);
    let own: Vec<_> = own.collect();
    let candidates = match outermost(declared, &own)?.as_slice() {
        &[id] => return Ok(id),
        [] if own.is_empty() => structs(declared).collect(),
        [] => own,
        several => several.to_vec(),
    };
    if candidates.is_empty() {
        return Err(invalid(file, "it defines no struct"));
    }
    let names = candidates.iter().map(|&id| declared.definitions[id].name.clone());
    Err(ambiguous(file, names.collect()))
}

fn structs(declared: &Declarations) -> impl Iterator<Item = DefinitionId> {
    let ids = 0..declared.definitions.len();
    ids.filter(|&id| matches!(declared.definitions[id].body, Body::Struct { .. }))
}

fn ambiguous(file: &str, candidates: Vec<String>) -> SchemaError {
    invalid(
        file,
        &format!("a message could be any of {}; name one with --type", listed(candidates)),
    )
}

fn listed(names: Vec<String>) -> String {
    const SHOWN: usize = 30;
    let shown: Vec<_> = names.iter().take(SHOWN).map(|name| format!("`{name}`")).collect();
    match names.len().saturating_sub(SHOWN) {
        0 => shown.join(", "),
        more => format!("{} and {more} more", shown.join(", ")),
    }
}
