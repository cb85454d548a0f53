//! What can be done with rows, as plain data, and what each such step reads of them.

use std::sync::Arc;

use planish_io::{Error, Format, Options, Target};
use planish_schema::{Path, Selection, TimeFormats};

use crate::path::Selector;
use crate::{Compute, Merge, Query, Store, Typing};

/// Something that is done with rows. A row that a step fails on makes its source record bad, with
/// all of that record's rows.
#[derive(Clone, Debug)]
pub enum Step {
    /// Makes nested rows flat.
    Flatten(Flatten),
    /// Decodes a text column again.
    Parse(Parse),
    /// Gives the rows another type, as if they were written as JSON and read under it.
    Conform(Typing),
    /// Sets a field.
    Update(Update),
    /// Gives a row to each element of an array of records.
    Fork(Fork),
    /// Spells values as NiFi's JSON does: times by these patterns or as milliseconds, and bytes as
    /// numbers.
    Spell(TimeFormats),
    /// Drops the first `skip` rows, and all after the next `fetch`. Reading stops there, unless
    /// another step needs more.
    Limit {
        /// How many rows are dropped.
        skip: u64,
        /// How many are kept.
        fetch: u64,
    },
    /// SQL, with an input for each table. It is compiled into the next two kinds.
    Query(Arc<dyn Query>),
    /// Expressions over each row.
    Compute(Arc<dyn Compute>),
    /// Work on many rows at once, after which none can be traced to a record.
    Merge(Arc<dyn Merge>),
    /// Writes the rows of all its inputs. Nothing comes out of this step.
    Write(Output),
    /// The same, to new files of a table. They appear when the job ends.
    Store(Arc<Store>),
}

/// One column for each leaf, or for each named field.
#[derive(Clone, Debug, Default)]
pub struct Flatten {
    /// Arrays that get a row for each element. Paths nest where one is inside another, and
    /// otherwise multiply.
    pub explode: Vec<Path>,
    /// The only columns, by name; or none, for every leaf.
    pub fields: Vec<(String, Path)>,
    /// Whether an exploded array with no element drops its row.
    pub drops_empty: bool,
}

/// Replaces a column of JSON text with a struct.
#[derive(Clone, Debug)]
pub struct Parse {
    /// The name of a top-level text column.
    pub column: String,
    /// The type of the object in each text.
    pub typing: Typing,
}

/// Sets every match of `target`, and adds its last field if that is missing.
#[derive(Clone, Debug)]
pub struct Update {
    /// What is set.
    pub target: Path,
    /// The new value. In it, `.` is the match that is being set.
    pub value: Path,
    /// Whether the value is a string that a numeric or boolean field should read as its own type.
    pub is_literal: bool,
}

/// A row for each record in an array.
#[derive(Clone, Debug)]
pub struct Fork {
    /// The array.
    pub path: Path,
    /// Whether the row is the element, and not the whole record with that one element left.
    pub extracts: bool,
    /// Whether an extracted element also gets the fields of the records above it.
    pub with_parents: bool,
}

/// A sink.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Output {
    /// Where it writes.
    pub target: Target,
    /// In what form.
    pub format: Format,
    /// The form's settings.
    pub options: Options,
}

impl Step {
    /// What the step reads of its input, if `wanted` is read of its output.
    pub(crate) fn reads(&self, wanted: &Selection) -> Selection {
        match self {
            Self::Flatten(flatten) if !flatten.fields.is_empty() => flatten.reads(wanted),
            Self::Conform(Typing { schema, rules }) if rules.extra_fields => {
                let fields = schema[schema.root].fields.iter();
                let keys = fields.flat_map(|field| field.aliases.iter().chain([&field.name]));
                Selection::Only(keys.map(|key| (key.clone(), Selection::All)).collect())
            }
            Self::Limit { .. } | Self::Spell(_) => wanted.clone(),
            Self::Compute(compute) => compute.reads(wanted),
            Self::Query(query) => query.reads(),
            _ => Selection::All,
        }
    }

    /// Refuses what is wrong with its paths, whatever the data holds.
    pub(crate) fn check(&self) -> Result<(), Error> {
        let paths = match self {
            Self::Flatten(Flatten { explode, fields, .. }) => {
                if let Some(path) = explode.iter().find(|path| path.plain_steps().is_none()) {
                    let cause = "its path can only have names, indexes and wildcards";
                    return Err(Error::usage(format!("cannot explode `{path}`: {cause}")));
                }
                fields.iter().map(|(_, path)| path).collect()
            }
            Self::Update(update) => vec![&update.target, &update.value],
            _ => Vec::new(),
        };
        Ok(paths.into_iter().try_for_each(Selector::check)?)
    }
}

impl Flatten {
    fn reads(&self, wanted: &Selection) -> Selection {
        let (mut selection, nothing) = (Selection::nothing(), Selection::nothing());
        self.explode.iter().for_each(|path| selection.add(path.names(), &nothing));
        for (name, path) in &self.fields {
            let wanted = wanted.member(name).unwrap_or(&nothing);
            match self.is_located(path) {
                true => selection.add(path.names(), wanted),
                false => selection.merge(&path.reads(&Selection::All)),
            }
        }
        selection
    }

    /// Whether `path` leads to one place in each row: it is plain, and has a wildcard only where an
    /// array is exploded.
    pub(crate) fn is_located(&self, path: &Path) -> bool {
        let Some(steps) = path.plain_steps() else { return false };
        let is_exploded = |at: usize| {
            let names: Vec<_> = steps[..at].iter().filter_map(|step| step.name()).collect();
            self.explode.iter().any(|array| {
                array.names().take(names.len()).eq(names.iter().copied())
                    && (array.names().count() == names.len()
                        || array
                            .plain_steps()
                            .is_some_and(|own| own.get(at).is_some_and(|step| step.is_each())))
            })
        };
        (0..steps.len()).all(|at| !steps[at].is_each() || is_exploded(at))
    }
}
