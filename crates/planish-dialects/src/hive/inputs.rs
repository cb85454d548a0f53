//! Which of a script's tables the user's inputs are for.

use planish_io::Error;

use super::statement::{Destination, Statement};

/// `name` without its database.
pub(super) fn bare(name: &str) -> &str {
    name.rsplit('.').next().unwrap_or(name)
}

/// The one table that has no files and gets no rows; or if there is none such, the only one that
/// the script reads from files. Those that are `named` have the user's files already. There is none
/// if the script reads the inputs by their own name, or declares no table.
pub(super) fn table_for_inputs<'a>(
    statements: &'a [(usize, Statement)],
    named: &[String],
) -> Result<Option<&'a str>, Error> {
    let (mut sources, mut written, mut loaded, mut is_read) =
        (Vec::new(), Vec::new(), Vec::new(), false);
    for (_, statement) in statements {
        is_read |=
            statement.queries().iter().any(|token| token.text.eq_ignore_ascii_case("flowfile"));
        match statement {
            Statement::CreateTable(table, query) if query.is_empty() => {
                sources.push((bare(&table.name), table.location.is_some()))
            }
            Statement::Describe(name) => is_read |= name == "flowfile",
            Statement::Load { table, .. } | Statement::Alter(table, _) => loaded.push(bare(table)),
            Statement::Insert(inserts) => {
                written.extend(inserts.iter().filter_map(|insert| match &insert.destination {
                    Destination::Table { name, .. } => Some(bare(name)),
                    Destination::Directory(..) => None,
                }))
            }
            _ => {}
        }
    }
    sources.retain(|(name, _)| {
        !written.contains(name) && named.iter().all(|own| !own.eq_ignore_ascii_case(name))
    });
    let is_empty = |(name, has_location): &(&str, bool)| !has_location && !loaded.contains(name);
    if sources.iter().any(is_empty) {
        sources.retain(is_empty);
    }
    let mut names: Vec<_> = sources.into_iter().map(|(name, _)| name).collect();
    names.sort_unstable();
    names.dedup();
    match names[..] {
        _ if is_read
            || !statements.iter().any(|(_, own)| matches!(own, Statement::CreateTable(..))) =>
        {
            Ok(None)
        }
        [only] => Ok(Some(only)),
        [] => Err(Error::usage(
            "no table of the script takes the input; a query can read it as FLOWFILE",
        )),
        _ => Err(Error::usage(format!(
            "the input could be for `{}`; name its table with --table NAME=INPUT",
            names.join("` or `")
        ))),
    }
}
