//! The arguments of a call: as columns of the types that the function takes, and as one row of them.

use std::ops::Deref;
use std::sync::Arc;

use datafusion::arrow::array::{
    Array, ArrayRef, AsArray, BinaryArray, Float64Array, ListArray, StringArray,
};
use datafusion::arrow::compute::cast;
use datafusion::arrow::datatypes::{DataType, Field, Float64Type};
use datafusion::common::Result;
use planish_geo::{Geometry, Prepared};
use planish_io::columns::usual_field;
use planish_schema::Reference;

/// What a function takes at one place.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) enum Takes {
    /// A geometry, or its WKT.
    Shape,
    /// A number, or text that spells one.
    Number,
    /// A whole number of 64 bits, which a double would round.
    Id,
    Text,
    Bytes,
    Numbers,
    Shapes,
    /// Any number more of what comes before.
    More,
}

impl Takes {
    pub fn accepts(self, field: &Field) -> bool {
        use DataType::{Binary, List, Null, Utf8};
        match (self, usual_field(field).data_type()) {
            _ if *field.data_type() == Null => true,
            (Self::Shape | Self::Number | Self::Text, Utf8) => true,
            (Self::Shape | Self::Bytes, Binary) => true,
            (Self::Number, number) => number.is_numeric(),
            (Self::Id, _) => field.data_type().is_integer(),
            (Self::Numbers, List(element)) => Self::Number.accepts(element),
            (Self::Shapes, List(element)) => Self::Shape.accepts(element),
            _ => planish_schema::is_always_null(field),
        }
    }

    pub fn name(self) -> &'static str {
        match self {
            Self::Shape => "geometry",
            Self::Number => "number",
            Self::Id => "integer",
            Self::Text => "text",
            Self::Bytes => "bytes",
            Self::Numbers => "array of numbers",
            Self::Shapes => "array of points",
            Self::More => "...",
        }
    }
}

/// Why a row gives no value.
#[derive(Clone, Debug)]
pub(super) enum Stop {
    /// The value is NULL.
    Null,
    /// So it is, unless the function must be able to read its WKT.
    Unreadable(String),
    Failed(planish_geo::Error),
}

impl From<planish_geo::Error> for Stop {
    fn from(error: planish_geo::Error) -> Self {
        Self::Failed(error)
    }
}

pub(super) type Answer<T> = Result<T, Stop>;

/// A geometry that the row owns, or that all rows share.
pub(super) enum Shape<'a> {
    Own(Prepared),
    Constant(&'a Prepared),
}

impl Deref for Shape<'_> {
    type Target = Prepared;

    fn deref(&self) -> &Prepared {
        match self {
            Self::Own(own) => own,
            Self::Constant(constant) => constant,
        }
    }
}

/// The values of one argument.
pub(super) enum Column {
    Null,
    Constant(Arc<Answer<Prepared>>),
    /// With whether they are known to be geometries.
    Bytes(BinaryArray, bool),
    Text(StringArray),
    Numbers(Float64Array),
    Ids(ArrayRef),
    Lists(ListArray, Box<Column>),
}

impl Column {
    pub fn new(takes: Takes, field: &Field, array: &ArrayRef) -> Result<Self> {
        let usual = usual_field(field);
        Ok(match (takes, usual.data_type()) {
            _ if array.logical_null_count() == array.len() => Self::Null,
            (Takes::Number, _) => Self::Numbers(
                cast(array, &DataType::Float64)?.as_primitive::<Float64Type>().clone(),
            ),
            (Takes::Id, _) => Self::Ids(cast(array, &DataType::Int64)?),
            (_, list @ DataType::List(element)) => {
                let lists = cast(array, list)?.as_list::<i32>().clone();
                let takes = if takes == Takes::Numbers { Takes::Number } else { Takes::Shape };
                let elements = Self::new(takes, element, lists.values())?;
                Self::Lists(lists, elements.into())
            }
            (_, DataType::Utf8) => Self::Text(cast(array, &DataType::Utf8)?.as_string().clone()),
            _ => {
                let bytes = cast(array, &DataType::Binary)?.as_binary().clone();
                Self::Bytes(bytes, Reference::of(field).is_some())
            }
        })
    }

    pub fn geometry(&self, row: usize) -> Answer<Geometry> {
        match self {
            Self::Bytes(bytes, _) if bytes.is_valid(row) => {
                Ok(Geometry::from_bytes(bytes.value(row))?)
            }
            Self::Text(texts) if texts.is_valid(row) => {
                let text = texts.value(row);
                Geometry::from_wkt(text).ok_or_else(|| Stop::Unreadable(text.to_owned()))
            }
            _ => Err(Stop::Null),
        }
    }

    fn number(&self, row: usize) -> Answer<f64> {
        match self {
            Self::Numbers(numbers) if numbers.is_valid(row) => Ok(numbers.value(row)),
            _ => Err(Stop::Null),
        }
    }
}

/// One row of the arguments. A null one stops it.
pub(super) struct Row<'a> {
    /// Each with whether it has only one row, which stands for all.
    pub columns: &'a [(Column, bool)],
    pub row: usize,
}

impl<'a> Row<'a> {
    pub fn len(&self) -> usize {
        self.columns.len()
    }

    fn at(&self, index: usize) -> (&'a Column, usize) {
        let (column, is_scalar) = &self.columns[index];
        (column, if *is_scalar { 0 } else { self.row })
    }

    pub fn shape(&self, index: usize) -> Answer<Shape<'a>> {
        match self.at(index) {
            (Column::Constant(constant), _) => {
                (**constant).as_ref().map(Shape::Constant).map_err(Stop::clone)
            }
            (column, row) => Ok(Shape::Own(column.geometry(row)?.into())),
        }
    }

    pub fn number(&self, index: usize) -> Answer<f64> {
        let (column, row) = self.at(index);
        column.number(row)
    }

    pub fn integer(&self, index: usize) -> Answer<i32> {
        let number = self.number(index)?;
        Some(number as i32).filter(|&whole| f64::from(whole) == number).ok_or(Stop::Null)
    }

    /// `None` if the argument is of another type.
    pub fn id(&self, index: usize) -> Option<Answer<i64>> {
        let (Column::Ids(ids), row) = self.at(index) else { return None };
        let ids = ids.as_primitive::<datafusion::arrow::datatypes::Int64Type>();
        Some(ids.is_valid(row).then(|| ids.value(row)).ok_or(Stop::Null))
    }

    pub fn text(&self, index: usize) -> Answer<&'a str> {
        match self.at(index) {
            (Column::Text(texts), row) if texts.is_valid(row) => Ok(texts.value(row)),
            _ => Err(Stop::Null),
        }
    }

    /// The bytes, and whether they are a geometry's.
    pub fn bytes(&self, index: usize) -> Answer<(&'a [u8], bool)> {
        match self.at(index) {
            (Column::Bytes(bytes, is_shape), row) if bytes.is_valid(row) => {
                Ok((bytes.value(row), *is_shape))
            }
            _ => Err(Stop::Null),
        }
    }

    pub fn is_list(&self, index: usize) -> bool {
        matches!(self.at(index).0, Column::Lists(..))
    }

    pub fn numbers(&self, index: usize) -> Answer<Vec<f64>> {
        self.elements(index, Column::number)
    }

    pub fn geometries(&self, index: usize) -> Answer<Vec<Geometry>> {
        self.elements(index, Column::geometry)
    }

    fn elements<T>(&self, index: usize, read: fn(&Column, usize) -> Answer<T>) -> Answer<Vec<T>> {
        match self.at(index) {
            (Column::Lists(lists, elements), row) if lists.is_valid(row) => {
                let offsets = lists.value_offsets();
                (offsets[row]..offsets[row + 1]).map(|at| read(elements, at as usize)).collect()
            }
            _ => Err(Stop::Null),
        }
    }
}
