//! The columns of a table or of a record in it, by family, and the names of new ones.

use std::collections::{HashMap, HashSet};
use std::sync::Arc;

use arrow_array::{ArrayRef, StringArray};
use arrow_schema::{DataType, Field, FieldRef, Fields};
use planish_schema::{list_of, map_of};

use super::Limits;
use crate::{Cells, Error};

/// The key, in a column's metadata, of the name of the field that fills it.
pub const SOURCE: &str = "planish.source";

#[derive(Clone, Debug, Default)]
pub(super) struct Columns {
    columns: Vec<Column>,
    families: HashMap<String, Vec<usize>>,
    names: HashSet<String>,
    /// The names in lower case.
    folded: HashSet<String>,
}

#[derive(Clone, Debug)]
struct Column {
    name: String,
    source: String,
    shape: Shape,
}

#[derive(Clone, Debug)]
pub(super) enum Shape {
    Scalar(DataType),
    List(Box<Shape>),
    Map(Box<Shape>),
    Record(Columns),
}

/// Names new columns, and notes what the user should be told of them.
#[derive(Clone, Debug)]
pub(super) struct Namer {
    pub limits: Limits,
    /// How many columns have been added, at any depth.
    pub added: usize,
    pub notices: Vec<String>,
    /// The fields of the batch in hand. Each has the first right to its own name.
    pub reserved: Fields,
}

impl Namer {
    pub fn new(limits: Limits) -> Self {
        Self { limits, added: 0, notices: Vec::new(), reserved: Fields::empty() }
    }

    pub fn note_depth(&mut self, source: &str) {
        let depth = self.limits.depth;
        let notice = format!("`{source}` nests over {depth} deep, so it is stored as JSON text");
        if !self.notices.contains(&notice) {
            self.notices.push(notice);
        }
    }

    /// A column that nests too deep, as text.
    pub fn as_json_text(
        &mut self,
        field: &Field,
        array: &ArrayRef,
    ) -> Result<(FieldRef, ArrayRef), Error> {
        self.note_depth(field.name());
        let cells = Cells::exact(field, array).map_err(Error::usage)?;
        let text = |row| {
            let mut json = Vec::new();
            cells.json(row, &mut json);
            String::from_utf8(json).ok().filter(|_| array.is_valid(row))
        };
        let texts: StringArray = (0..array.len()).map(text).collect();
        Ok((Field::new(field.name(), DataType::Utf8, true).into(), Arc::new(texts)))
    }
}

impl Columns {
    pub fn of(fields: &Fields) -> Self {
        let mut columns = Self::default();
        for field in fields {
            let source = field.metadata().get(SOURCE).unwrap_or(field.name());
            let shape = Shape::of(field.data_type(), &Self::of, &DataType::clone);
            columns.push(Column { name: field.name().clone(), source: source.clone(), shape });
        }
        columns
    }

    pub fn is_empty(&self) -> bool {
        self.columns.is_empty()
    }

    /// The columns that the field `source` fills, oldest first.
    pub fn family(&self, source: &str) -> &[usize] {
        self.families.get(source).map_or(&[], Vec::as_slice)
    }

    pub fn name(&self, index: usize) -> &str {
        &self.columns[index].name
    }

    pub fn shape(&self, index: usize) -> &Shape {
        &self.columns[index].shape
    }

    pub fn shape_mut(&mut self, index: usize) -> &mut Shape {
        &mut self.columns[index].shape
    }

    /// The number of leaves.
    pub fn width(&self) -> usize {
        self.columns.iter().map(|column| column.shape.width()).sum()
    }

    pub fn field(&self, index: usize, with_sources: bool) -> Field {
        let Column { name, source, shape } = &self.columns[index];
        let metadata =
            (with_sources && name != source).then(|| (SOURCE.to_owned(), source.clone()));
        Field::new(name, shape.data_type(with_sources), true)
            .with_metadata(metadata.into_iter().collect())
    }

    pub fn fields(&self, with_sources: bool) -> Fields {
        (0..self.columns.len()).map(|index| self.field(index, with_sources)).collect()
    }

    /// The first column of the family of `source`, which is text if it must be added.
    pub fn first_or_text(&mut self, source: &str, namer: &mut Namer) -> usize {
        let first = self.family(source).first().copied();
        first.unwrap_or_else(|| self.add(source, Shape::TEXT, namer))
    }

    /// Adds a column to the family of `source`, and returns its position.
    pub fn add(&mut self, source: &str, shape: Shape, namer: &mut Namer) -> usize {
        let forbidden = namer.limits.forbidden;
        let first = self.family(source).first().map(|&first| &self.columns[first]);
        let wanted = match first {
            Some(first) => format!("{}__{}", first.name, shape.name()),
            None if source.is_empty() && !forbidden.is_empty() => "_".to_owned(),
            None => source.replace(forbidden, "_"),
        };
        let is_taken = |name: &String| match forbidden {
            _ if (name != source || first.is_some()) && namer.reserved.find(name).is_some() => true,
            [] => self.names.contains(name),
            _ => self.folded.contains(&name.to_lowercase()),
        };
        let numbered = (2..).map(|number| format!("{wanted}_{number}"));
        let name = std::iter::once(wanted.clone()).chain(numbered).find(|name| !is_taken(name));
        let name = name.unwrap_or_default();
        namer.added += 1;
        namer.notices.extend(match first {
            Some(Column { name: first, shape, .. }) => Some(format!(
                "`{source}` has a value that the {} column `{first}` cannot hold; such values go to `{name}`",
                shape.name()
            )),
            None if name != wanted => Some(format!(
                "`{source}` is stored as `{name}`, since another column is called `{wanted}` in some case"
            )),
            None if name != source => {
                Some(format!("`{source}` is stored as `{name}`, since no column can have that name"))
            }
            None => None,
        });
        self.push(Column { name, source: source.to_owned(), shape })
    }

    fn push(&mut self, column: Column) -> usize {
        self.families.entry(column.source.clone()).or_default().push(self.columns.len());
        self.names.insert(column.name.clone());
        self.folded.insert(column.name.to_lowercase());
        self.columns.push(column);
        self.columns.len() - 1
    }
}

impl Shape {
    pub const TEXT: Self = Self::Scalar(DataType::Utf8);

    /// That of a new column for such values. Its records have no member yet.
    pub fn for_type(data_type: &DataType, limits: &Limits) -> Self {
        Self::of(data_type, &|_| Columns::default(), &limits.stored)
    }

    fn of(
        data_type: &DataType,
        members: &dyn Fn(&Fields) -> Columns,
        stored: &dyn Fn(&DataType) -> DataType,
    ) -> Self {
        let inner = |field: &Field| Self::of(field.data_type(), members, stored).into();
        match data_type {
            DataType::Struct(fields) => Self::Record(members(fields)),
            DataType::List(element) => Self::List(inner(element)),
            DataType::Map(entry, _) => Self::Map(inner(&super::parts(entry.data_type())[1])),
            scalar => Self::Scalar(stored(scalar)),
        }
    }

    pub fn data_type(&self, with_sources: bool) -> DataType {
        let inner = |shape: &Self| Field::new("", shape.data_type(with_sources), true);
        match self {
            Self::Scalar(data_type) => data_type.clone(),
            Self::List(element) => list_of("", inner(element)).data_type().clone(),
            Self::Map(value) => map_of("", inner(value)).data_type().clone(),
            Self::Record(columns) => DataType::Struct(columns.fields(with_sources)),
        }
    }

    fn width(&self) -> usize {
        match self {
            Self::Scalar(_) => 1,
            Self::List(inner) | Self::Map(inner) => inner.width(),
            Self::Record(columns) => columns.width(),
        }
    }

    /// What a sibling of this shape is named for.
    fn name(&self) -> String {
        let name = match self {
            Self::List(_) => "list",
            Self::Map(_) => "map",
            Self::Record(_) => "record",
            Self::Scalar(DataType::Utf8) => "text",
            Self::Scalar(DataType::Binary) => "bytes",
            Self::Scalar(DataType::Decimal128(..)) => "decimal",
            Self::Scalar(DataType::Date32) => "date",
            Self::Scalar(DataType::Timestamp(..)) => "timestamp",
            Self::Scalar(DataType::Time32(_) | DataType::Time64(_)) => "time",
            Self::Scalar(other) => return other.to_string().to_lowercase(),
        };
        name.to_owned()
    }
}
