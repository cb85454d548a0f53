//! A schema as columns: finite, cut down to what is read, and with an Arrow type at every node.

use std::sync::Arc;

use arrow_schema::{DataType, FieldRef, Fields, SchemaRef};

use crate::limits::{MAX_COLUMNS, MAX_DEPTH};
use crate::marks::{always_null, as_empty_object, as_wide_record, map_of};
use crate::{Dynamic, RecordId, Scalar, Schema, Selection, Slot, Type};

/// A schema that cannot be used.
#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
pub enum SchemaError {
    /// The definition breaks the rules of its language.
    #[error("{place}: {cause}")]
    Invalid {
        /// The field, or the line and column.
        place: String,
        /// What is wrong there.
        cause: String,
    },
    /// There are over [`MAX_COLUMNS`] leaves.
    #[error("the table would have more than the limit of 50,000 columns")]
    TooManyColumns,
    /// Types nest deeper than [`MAX_DEPTH`].
    #[error("types are nested deeper than the limit of {MAX_DEPTH} levels")]
    TooDeep,
}

/// The columns of a table of records.
#[derive(Clone, Debug)]
pub struct Layout {
    /// The whole schema, which dynamic columns are checked against.
    pub schema: Arc<Schema>,
    /// The top-level columns.
    pub root: Members,
}

/// The columns of one record type.
#[derive(Clone, Debug)]
pub struct Members {
    /// The record type.
    pub record: RecordId,
    /// The fields that are read, each with its position among the record's.
    pub columns: Vec<(usize, Column)>,
    /// The keys that the job asks for, unless it asks for all.
    pub asked: Option<Vec<String>>,
}

/// One node of the column tree.
#[derive(Clone, Debug)]
pub struct Column {
    /// The name and the Arrow type.
    pub field: FieldRef,
    /// The declared type.
    pub slot: Slot,
    /// How the values are held.
    pub kind: ColumnKind,
}

/// How a column holds its values.
#[derive(Clone, Debug)]
pub enum ColumnKind {
    /// In the scalar's Arrow type.
    Scalar(Scalar),
    /// As JSON text.
    Dynamic(Dynamic),
    /// In a column for each field.
    Struct(Members),
    /// In a column of all the elements.
    List(Box<Column>),
    /// In a column of keys, and this one of values.
    Map(Box<Column>),
}

impl Layout {
    /// Lays out the selected part of `schema`.
    pub fn new(schema: Arc<Schema>, selection: &Selection) -> Result<Self, SchemaError> {
        let mut builder = Builder { schema: &schema, open: Vec::new(), leaves: 0 };
        let root = builder.members(schema.root, selection, 1)?;
        Ok(Self { schema, root })
    }

    /// The schema of the decoded batches.
    pub fn arrow(&self) -> SchemaRef {
        Arc::new(arrow_schema::Schema::new(self.root.fields()))
    }
}

impl Members {
    /// The Arrow fields of the columns.
    pub fn fields(&self) -> Fields {
        self.columns.iter().map(|(_, column)| column.field.clone()).collect()
    }

    /// The number of leaf columns.
    pub fn width(&self) -> usize {
        self.columns.iter().map(|(_, column)| column.width()).sum()
    }
}

impl Column {
    /// The number of leaf columns.
    pub fn width(&self) -> usize {
        match &self.kind {
            ColumnKind::Scalar(_) | ColumnKind::Dynamic(_) => 1,
            ColumnKind::Struct(members) => members.width(),
            ColumnKind::List(inner) | ColumnKind::Map(inner) => inner.width(),
        }
    }
}

struct Builder<'a> {
    schema: &'a Schema,
    /// The records being laid out. Meeting one again is recursion.
    open: Vec<RecordId>,
    leaves: usize,
}

impl Builder<'_> {
    fn members(
        &mut self,
        record: RecordId,
        selection: &Selection,
        depth: usize,
    ) -> Result<Members, SchemaError> {
        self.open.push(record);
        let mut columns = Vec::new();
        for (index, field) in self.schema[record].fields.iter().enumerate() {
            if let Some(below) = selection.member(&field.name) {
                let column =
                    self.column(&field.name, &field.slot, field.slot.nullable, below, depth)?;
                columns.push((index, column));
            }
        }
        self.open.pop();
        let asked = match selection {
            Selection::All => None,
            Selection::Only(members) => Some(members.keys().cloned().collect()),
        };
        Ok(Members { record, columns, asked })
    }

    /// `depth` counts the containers around the value.
    fn column(
        &mut self,
        name: &str,
        slot: &Slot,
        nullable: bool,
        selection: &Selection,
        depth: usize,
    ) -> Result<Column, SchemaError> {
        let typed = |data_type| arrow_schema::Field::new(name, data_type, nullable);
        let dynamic = |why: Dynamic| (why.field(name, nullable), ColumnKind::Dynamic(why));
        if depth >= MAX_DEPTH && matches!(slot.ty, Type::Record(_) | Type::List(_) | Type::Map(_)) {
            return Err(SchemaError::TooDeep);
        }
        // Elements and values are nullable whatever the schema says: lax rules let nulls in.
        let (field, kind) = match &slot.ty {
            Type::Scalar(scalar) => match scalar.to_arrow() {
                Some(_) if *scalar == Scalar::Null => {
                    (always_null(name), ColumnKind::Scalar(Scalar::Null))
                }
                // To a path it is an object, and to an output text.
                Some(_) if *scalar == Scalar::EmptyObject => {
                    let field = as_empty_object(Dynamic::Mixed.field(name, nullable));
                    (field, ColumnKind::Scalar(scalar.clone()))
                }
                Some(_) if let Scalar::Geometry(reference) = scalar => {
                    (reference.field(name, nullable), ColumnKind::Scalar(scalar.clone()))
                }
                Some(data_type) => (typed(data_type), ColumnKind::Scalar(scalar.clone())),
                None => dynamic(Dynamic::Declared),
            },
            Type::Any => dynamic(Dynamic::Mixed),
            Type::Union(_) => dynamic(Dynamic::Declared),
            Type::Record(id) if self.open.contains(id) => dynamic(Dynamic::Declared),
            // Parquet has no group without columns.
            Type::Record(id)
                if self.schema[*id].fields.is_empty() && *selection == Selection::All =>
            {
                dynamic(Dynamic::Declared)
            }
            Type::Record(id) => {
                let members = self.members(*id, selection, depth + 1)?;
                (typed(DataType::Struct(members.fields())), ColumnKind::Struct(members))
            }
            Type::List(element) => {
                let element = self.column("element", element, true, selection, depth + 1)?;
                (typed(DataType::List(element.field.clone())), ColumnKind::List(element.into()))
            }
            Type::Map(value) => {
                let value = self.column("value", value, true, &Selection::All, depth + 1)?;
                let map = map_of(name, (*value.field).clone()).with_nullable(nullable);
                let field = if self.schema.is_inferred { as_wide_record(map) } else { map };
                (field, ColumnKind::Map(value.into()))
            }
        };
        self.leaves += usize::from(matches!(kind, ColumnKind::Scalar(_) | ColumnKind::Dynamic(_)));
        if self.leaves > MAX_COLUMNS {
            return Err(SchemaError::TooManyColumns);
        }
        Ok(Column { field: Arc::new(field), slot: slot.clone(), kind })
    }
}
