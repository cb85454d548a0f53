//! The names that one SELECT can see.

use datafusion::sql::sqlparser::ast::Ident;
use planish_schema::{did_you_mean, named};

use super::Outcome;
use super::using::Shared;
use crate::error::Mistake;

#[derive(Default)]
pub(super) struct Scope {
    pub relations: Vec<Relation>,
    /// The columns that joins with `USING` have made one, in the order of the joins.
    pub shared: Vec<Shared>,
    /// The names that the SELECT gives its columns.
    pub aliases: Vec<String>,
    /// Whether the tables' columns are not known yet.
    pub is_open: bool,
    /// Whether a table has no column at all, as an empty file has none.
    pub has_blank_table: bool,
}

pub(super) struct Relation {
    pub name: Option<String>,
    pub columns: Vec<String>,
}

/// Whether a clause sees the SELECT's own names, and whether before those of its tables.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Aliases {
    None,
    First,
    Last,
}

/// A column, and how many parts of a dotted name stand for it. The others are its fields.
pub(super) struct Found {
    pub table: Option<String>,
    pub column: String,
    pub parts: usize,
    /// Whether it is a name that the SELECT gives.
    pub is_alias: bool,
}

/// The one of `candidates` that `ident` names.
pub(super) fn choose<'a, T>(
    kind: &str,
    ident: &Ident,
    candidates: impl Iterator<Item = (&'a str, T)> + Clone,
) -> Outcome<T> {
    only(ident, candidates.clone())?
        .ok_or_else(|| missing(kind, ident, candidates.map(|candidate| candidate.0)))
}

pub(super) fn missing<'a>(
    kind: &str,
    ident: &Ident,
    names: impl Iterator<Item = &'a str>,
) -> Mistake {
    let nearest = did_you_mean(&ident.value, names);
    Mistake::at(ident.span.start, format!("there is no {kind} `{}`{nearest}", ident.value))
}

/// As [`choose`], if any is.
fn only<'a, T>(
    ident: &Ident,
    candidates: impl Iterator<Item = (&'a str, T)>,
) -> Outcome<Option<T>> {
    let found = named(&ident.value, candidates.map(|(name, item)| (name, (name, item))));
    if let Some((other, _)) = found.iter().find(|(name, _)| *name != found[0].0) {
        let cause = format!(
            "`{}` could be `{}` or `{other}`; spell it as one of them",
            ident.value, found[0].0
        );
        return Err(Mistake::at(ident.span.start, cause));
    }
    Ok(found.into_iter().next().map(|(_, item)| item))
}

impl Relation {
    fn columns(&self) -> impl Iterator<Item = (&str, &String)> + Clone {
        self.columns.iter().map(|column| (column.as_str(), column))
    }
}

impl Scope {
    pub fn columns(&self) -> impl Iterator<Item = (&str, &String)> + Clone {
        self.relations.iter().flat_map(Relation::columns)
    }

    pub fn tables(&self) -> impl Iterator<Item = (&str, &Relation)> + Clone {
        self.relations.iter().filter_map(|relation| Some((relation.name.as_deref()?, relation)))
    }

    /// The table and column that the dotted name `idents` starts with.
    pub fn find_in_table(&self, idents: &[Ident]) -> Outcome<Option<Found>> {
        let Some(relation) = only(&idents[0], self.tables())? else { return Ok(None) };
        let found = prefix(&idents[1..], relation.columns())?;
        Ok(found.map(|(column, parts)| Found {
            table: relation.name.clone(),
            column,
            parts: parts + 1,
            is_alias: false,
        }))
    }

    /// The column or alias that it starts with.
    pub fn find(&self, idents: &[Ident], aliases: Aliases) -> Outcome<Option<Found>> {
        let own = self
            .aliases
            .iter()
            .map(|alias| (alias.as_str(), alias))
            .filter(|_| aliases != Aliases::None);
        let found =
            |is_alias| move |(column, parts)| Found { table: None, column, parts, is_alias };
        Ok(match (aliases, idents) {
            (Aliases::First, [_]) if let Some(alias) = prefix(idents, own.clone())? => {
                Some(found(true)(alias))
            }
            _ if let Some(column) = prefix(idents, self.columns())? => Some(found(false)(column)),
            _ => prefix(idents, own)?.map(found(true)),
        })
    }
}

/// The column that the first of `idents` name, and how many do. A flattened column has dots in
/// its name, and can be written without quotes.
fn prefix<'a>(
    idents: &[Ident],
    columns: impl Iterator<Item = (&'a str, &'a String)> + Clone,
) -> Outcome<Option<(String, usize)>> {
    let mut name =
        Ident { value: String::new(), ..idents.first().cloned().unwrap_or(Ident::new("")) };
    for (index, part) in idents.iter().enumerate() {
        name.value =
            if index == 0 { part.value.clone() } else { format!("{}.{}", name.value, part.value) };
        if let Some(column) = only(&name, columns.clone())? {
            return Ok(Some((column.clone(), index + 1)));
        }
    }
    Ok(None)
}
