//! Definitions as their source states them: names are not yet looked up, nor values checked.

use std::collections::HashMap;

use super::{Need, Wire};
use crate::{SchemaError, did_you_mean, printable};

/// How deep a type or a value may nest. A step through a typedef or a constant counts as a level.
const MAX_NESTING: usize = 64;

/// Refuses to go below `depth` levels if that is the limit.
pub(super) fn check_nesting(depth: usize) -> Result<(), String> {
    if depth > MAX_NESTING {
        return Err(format!("this is nested deeper than the limit of {MAX_NESTING} levels"));
    }
    Ok(())
}

/// Everything that was read.
#[derive(Default)]
pub(super) struct Declarations {
    /// The first is the one that the user named.
    pub scopes: Vec<Scope>,
    pub definitions: Vec<Definition>,
}

/// A position in [`Declarations::definitions`].
pub(super) type DefinitionId = usize;

/// One file of IDL, or all the classes.
pub(super) struct Scope {
    pub origin: Origin,
    pub types: HashMap<String, DefinitionId>,
    pub constants: HashMap<String, DefinitionId>,
    /// The scopes that it sees, each under a prefix.
    pub includes: Vec<(String, usize)>,
}

impl Scope {
    pub fn new(origin: Origin) -> Self {
        Self { origin, types: HashMap::new(), constants: HashMap::new(), includes: Vec::new() }
    }
}

/// What [`Place::at`] points into.
pub(super) enum Origin {
    /// The bytes of a file.
    Text { path: String, text: String },
    /// The names of classes.
    Classes(Vec<String>),
}

/// Where something is written, which also says what its names mean.
#[derive(Clone, Copy)]
pub(super) struct Place {
    pub scope: usize,
    pub at: usize,
}

#[derive(Clone)]
pub(super) struct Placed<T> {
    pub place: Place,
    pub item: T,
}

pub(super) struct Definition {
    pub place: Place,
    pub name: String,
    pub body: Body,
}

pub(super) enum Body {
    Struct { is_union: bool, fields: Vec<DeclaredField> },
    Enum(Vec<EnumValue>),
    Typedef(Placed<TypeName>),
    Constant(Placed<Literal>),
}

pub(super) struct DeclaredField {
    pub place: Place,
    pub id: i16,
    pub name: Name,
    pub ty: Placed<TypeName>,
    pub need: Need,
    pub default: Option<Placed<Literal>>,
}

pub(super) struct EnumValue {
    pub number: i32,
    pub name: Name,
}

/// The name of a field or of an enum's value.
pub(super) struct Name {
    /// What defaults call it.
    pub written: String,
    /// What tables call it. It differs where the real name is not legal in IDL.
    pub real: String,
}

impl From<&str> for Name {
    fn from(name: &str) -> Self {
        Self { written: name.to_owned(), real: name.to_owned() }
    }
}

pub(super) enum TypeName {
    Base(Wire),
    Named(String),
    List(Box<Placed<TypeName>>),
    Set(Box<Placed<TypeName>>),
    Map(Box<Placed<TypeName>>, Box<Placed<TypeName>>),
}

pub(super) enum Literal {
    Integer(i64),
    Double(f64),
    Text(String),
    /// A constant, or a value of an enum.
    Named(String),
    List(Vec<Placed<Literal>>),
    /// A map, or a struct by the names of its fields.
    Map(Vec<(Placed<Literal>, Placed<Literal>)>),
    /// A struct by the Java setters of its fields, less their `set`.
    Setters(Vec<(String, Placed<Literal>)>),
}

/// Types and constants are named apart.
pub(super) type Table = fn(&Scope) -> &HashMap<String, DefinitionId>;
pub(super) const TYPES: Table = |scope| &scope.types;
pub(super) const CONSTANTS: Table = |scope| &scope.constants;

impl Declarations {
    /// The definition that `name` means at `place`.
    pub fn find(&self, table: Table, name: &str, place: Place) -> Option<DefinitionId> {
        let scope = &self.scopes[place.scope];
        let included = || {
            let (prefix, name) = name.rsplit_once('.')?;
            let mut includes = scope.includes.iter().filter(|(other, _)| other == prefix);
            includes.find_map(|&(_, included)| table(&self.scopes[included]).get(name))
        };
        table(scope).get(name).or_else(included).copied()
    }

    /// Every name that [`Self::find`] knows at `place`.
    pub fn visible(&self, table: Table, place: Place) -> Vec<String> {
        let scope = &self.scopes[place.scope];
        let included = scope.includes.iter().flat_map(|(prefix, included)| {
            table(&self.scopes[*included]).keys().map(move |name| format!("{prefix}.{name}"))
        });
        table(scope).keys().cloned().chain(included).collect()
    }

    pub fn invalid(&self, place: Place, cause: impl AsRef<str>) -> SchemaError {
        match &self.scopes[place.scope].origin {
            Origin::Text { path, text } => {
                let before = &text[..place.at];
                let line = before.matches('\n').count() + 1;
                let column = before.chars().rev().take_while(|&c| c != '\n').count() + 1;
                invalid(&format!("{path}, line {line}, column {column}"), cause.as_ref())
            }
            Origin::Classes(names) => invalid_class(&names[place.at], cause.as_ref()),
        }
    }
}

pub(super) fn invalid(place: &str, cause: &str) -> SchemaError {
    SchemaError::Invalid { place: printable(place).into(), cause: printable(cause).into() }
}

pub(super) fn invalid_class(class: &str, cause: &str) -> SchemaError {
    let place = format!("class {}", class.replace('/', "."));
    invalid(&place, &format!("{cause}; give the Thrift IDL with --schema"))
}

/// Says that there is no `kind` called `name`, and which of `known` may have been meant.
pub(super) fn unknown(kind: &str, name: &str, mut known: Vec<String>) -> String {
    // Comparing two names takes the product of their lengths.
    const LONGEST_COMPARED: usize = 200;
    known.retain(|other| name.len().max(other.len()) <= LONGEST_COMPARED);
    known.sort_unstable();
    let suffix = format!(".{name}");
    let hint = match known.iter().find(|other| other.ends_with(&suffix)) {
        Some(prefixed) => did_you_mean(prefixed, [prefixed.as_str()]),
        None => did_you_mean(name, known.iter().map(String::as_str)),
    };
    format!("there is no {kind} `{name}`{hint}")
}
