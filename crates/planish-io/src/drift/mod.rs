//! Fits rows of any types to one table whose columns can only be added to.
//!
//! Each field of the rows has a *family* of columns: the first that it was given, and siblings
//! named for their types. A value goes to the first of them that holds it exactly. Since columns
//! are only ever appended, that choice never changes, whichever thread or process makes it.
//!
//! Whole arrays are matched by type ([`by_type`]). Only a field whose type has drifted is taken
//! value by value, through JSON ([`by_value`]).

mod by_type;
mod by_value;
mod columns;
mod sink;

use std::sync::Arc;

use arrow_array::{ArrayRef, RecordBatch, new_null_array};
use arrow_schema::{DataType, Field, FieldRef, Fields, Schema, SchemaRef};
use planish_schema::limits::MAX_COLUMNS;
use planish_schema::{Dynamic, SchemaError};

pub use columns::SOURCE;
use columns::{Columns, Namer, Shape};
pub use sink::{Drifting, Settled};

use crate::columns::{batch, fit};
use crate::output::parts;
use crate::{Error, dynamic_as_text, text_schema};

/// How the types of a job's rows may change.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Drift {
    /// They are declared. A field may be new to the table, but not of another type.
    None,
    /// They are inferred from many records at once.
    Inferred,
    /// Each value speaks for itself, as in a stream with no schema, and a column waits for its
    /// first. With `is_flat`, an object among other values gives a column for each leaf.
    ByValue {
        /// Whether the job flattens.
        is_flat: bool,
    },
}

/// What a kind of table can hold.
#[derive(Clone, Copy, Debug)]
pub struct Limits {
    /// The characters that no name may have. If there are any, names must differ in more than case.
    pub forbidden: &'static [char],
    /// How deep a column may nest. What is deeper is JSON text.
    pub depth: usize,
    /// The type in which it stores a scalar.
    pub stored: fn(&DataType) -> DataType,
}

impl Limits {
    /// Those of JSON.
    pub const NONE: Self = Self { forbidden: &[], depth: usize::MAX, stored: DataType::clone };
}

/// A table's columns so far.
#[derive(Clone, Debug)]
pub struct Table {
    root: Columns,
    drift: Drift,
    namer: Namer,
    /// The fields whose first column partitions the table, and so cannot hold empty text.
    keys: Vec<String>,
    schema: SchemaRef,
}

impl Table {
    /// A table that has `fields`, each of which may name its [`SOURCE`].
    pub fn new(fields: &Fields, keys: Vec<String>, limits: Limits, drift: Drift) -> Self {
        let root = Columns::of(fields);
        let schema = Schema::new(root.fields(false)).into();
        Self { root, drift, namer: Namer::new(limits), keys, schema }
    }

    /// Its columns.
    pub fn schema(&self) -> &SchemaRef {
        &self.schema
    }

    /// A number that grows whenever it does.
    pub fn generation(&self) -> usize {
        self.namer.added
    }

    /// Its columns, with the [`SOURCE`] of each that is not named after it.
    pub fn fields_with_sources(&self) -> Fields {
        self.root.fields(true)
    }

    /// The positions of the columns that partition it. A table with no column has none.
    pub fn key_columns(&self) -> Vec<usize> {
        self.keys.iter().filter_map(|key| self.root.family(key).first().copied()).collect()
    }

    /// The fields that are to partition it, but have no column yet.
    pub fn missing_keys(&self) -> impl Iterator<Item = &String> {
        self.keys.iter().filter(|key| self.root.family(key).is_empty())
    }

    /// Returns `rows` with the table's columns, after adding those that they need.
    fn settle(&mut self, rows: &RecordBatch) -> Result<RecordBatch, Error> {
        let (added, mut filled) = (self.namer.added, Filled::default());
        self.namer.reserved = rows.schema_ref().fields().clone();
        for (field, array) in rows.schema_ref().fields().iter().zip(rows.columns()) {
            self.place(field, array, &mut filled)?;
        }
        for key in self.keys.iter().filter(|_| rows.num_rows() > 0) {
            self.root.first_or_text(key, &mut self.namer);
        }
        if self.namer.added > added {
            if self.root.width() > MAX_COLUMNS {
                return Err(Error::Limit(SchemaError::TooManyColumns));
            }
            self.schema = Schema::new(self.root.fields(false)).into();
        }
        let column = |(index, field): (usize, &FieldRef)| match filled.get(index) {
            Some(array) => fit(array, field.data_type()),
            None => Ok(new_null_array(field.data_type(), rows.num_rows())),
        };
        let columns = self.schema.fields().iter().enumerate().map(column);
        Ok(batch(&self.schema, columns.collect::<Result<_, _>>()?, rows.num_rows())?)
    }

    fn place(
        &mut self,
        field: &FieldRef,
        array: &ArrayRef,
        filled: &mut Filled,
    ) -> Result<(), Error> {
        let (source, is_by_value) = (field.name(), self.waits_for_values());
        if is_by_value && (array.null_count() == array.len() || !by_type::has_type(field)) {
            return Ok(());
        }
        if (is_by_value && any_field(field, &|own| Dynamic::of(own) == Some(Dynamic::Mixed)))
            || (self.keys.contains(source) && by_type::has_empty_text(array))
        {
            return self.place_by_value(field, array, filled);
        }
        let (plain, values) = match depth(field.data_type()) > self.namer.limits.depth {
            true => self.namer.as_json_text(field, array)?,
            false => as_plain(field, array)?,
        };
        let family = self.root.family(source);
        let mut free = family.iter().copied().filter(|&index| filled.get(index).is_none());
        let first = free.clone().next();
        let fitting = free.find(|&index| self.fits(self.root.shape(index), field, &plain));
        let index = match (fitting, first) {
            (Some(index), _) if fitting == first || self.drift == Drift::None => index,
            (_, Some(first)) if self.drift == Drift::None => {
                let (ours, theirs) = (plain.data_type(), self.root.shape(first).data_type(false));
                return Err(Error::usage(format!(
                    "`{source}` is {ours} in the schema, and {theirs} in the table"
                )));
            }
            (_, Some(_)) if !any_field(&plain, &is_beyond_json) => {
                return self.place_by_value(&plain, &values, filled);
            }
            (Some(index), _) => index,
            (None, _) => {
                let shape = Shape::for_type(plain.data_type(), &self.namer.limits);
                self.root.add(source, shape, &mut self.namer)
            }
        };
        let mut adopter = by_type::Adopter { namer: &mut self.namer, prunes: is_by_value };
        filled.set(index, adopter.adopt(self.root.shape_mut(index), field, &values)?);
        Ok(())
    }

    fn waits_for_values(&self) -> bool {
        matches!(self.drift, Drift::ByValue { .. })
    }
}

/// The arrays that one batch has given the table's columns so far.
#[derive(Default)]
struct Filled(Vec<Option<ArrayRef>>);

impl Filled {
    fn get(&self, column: usize) -> Option<&ArrayRef> {
        self.0.get(column)?.as_ref()
    }

    fn set(&mut self, column: usize, array: ArrayRef) {
        self.0.resize(self.0.len().max(column + 1), None);
        self.0[column] = Some(array);
    }
}

/// A column as every output has it.
fn as_plain(field: &FieldRef, array: &ArrayRef) -> Result<(FieldRef, ArrayRef), Error> {
    let own = Arc::new(Schema::new([field.clone()]));
    let plain = text_schema(&own);
    let rows = dynamic_as_text(&batch(&own, vec![array.clone()], array.len())?, &plain)?;
    Ok((plain.fields()[0].clone(), rows.column(0).clone()))
}

fn any_field(field: &Field, test: &dyn Fn(&Field) -> bool) -> bool {
    test(field) || parts(field.data_type()).iter().any(|part| any_field(part, test))
}

fn depth(data_type: &DataType) -> usize {
    parts(data_type).iter().map(|part| 1 + depth(part.data_type())).max().unwrap_or(0)
}

/// Whether JSON would lose its type.
fn is_beyond_json(field: &Field) -> bool {
    let own = field.data_type();
    own.is_temporal() || matches!(own, DataType::Binary | DataType::Map(..))
}
