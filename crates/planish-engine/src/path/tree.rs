//! A view of nested columns, with each type looked up once for the whole batch.

use std::cell::Cell;

use arrow_array::cast::AsArray;
use arrow_array::types::{Float64Type, Int32Type, Int64Type};
use arrow_array::{Array, ArrayRef, BinaryArray, BooleanArray, StringArray};
use arrow_buffer::NullBuffer;
use arrow_schema::{DataType, Field};
use foldhash::HashMap;
use planish_io::Cells;
use planish_schema::{Dynamic, is_wide_record};

use super::{Outcome, unbuilt};

/// Among more fields than this, a name is found by its hash.
const FEW_FIELDS: usize = 8;

/// One column.
pub(super) struct Node<'a> {
    pub field: &'a Field,
    pub array: &'a ArrayRef,
    pub view: View<'a>,
    /// A struct's fields, or the one column of a list's elements or a map's values.
    pub children: Vec<Node<'a>>,
    pub cells: Cells<'a>,
    nulls: Option<&'a NullBuffer>,
    positions: HashMap<&'a str, usize>,
    /// The address of the path's name that last found it, which is quicker to compare.
    found_by: Cell<usize>,
}

pub(super) enum View<'a> {
    Struct,
    List(&'a [i32]),
    Map {
        offsets: &'a [i32],
        keys: &'a StringArray,
        is_record: bool,
    },
    Json(&'a StringArray),
    Text(&'a StringArray),
    Binary(&'a BinaryArray),
    Boolean(&'a BooleanArray),
    Int32(&'a [i32]),
    Int64(&'a [i64]),
    Float64(&'a [f64]),
    /// A date, a time or a timestamp.
    Temporal,
    /// A number that is known by its digits.
    Digits,
}

impl<'a> Node<'a> {
    pub fn new(field: &'a Field, array: &'a ArrayRef) -> Outcome<Self> {
        let mut children = Vec::new();
        let view = match array.data_type() {
            DataType::Struct(fields) => {
                for (field, column) in fields.iter().zip(array.as_struct().columns()) {
                    children.push(Self::new(field, column)?);
                }
                View::Struct
            }
            DataType::List(element) => {
                children.push(Self::new(element, array.as_list::<i32>().values())?);
                View::List(array.as_list::<i32>().value_offsets())
            }
            DataType::Map(..) => {
                let map = array.as_map();
                children.push(Self::new(map.entries_fields().1, map.values())?);
                let (offsets, keys) = (map.value_offsets(), map.keys().as_string());
                View::Map { offsets, keys, is_record: is_wide_record(field) }
            }
            DataType::Utf8 if Dynamic::of(field).is_some() => View::Json(array.as_string()),
            DataType::Utf8 => View::Text(array.as_string()),
            DataType::Binary => View::Binary(array.as_binary()),
            DataType::Boolean => View::Boolean(array.as_boolean()),
            DataType::Int32 => View::Int32(array.as_primitive::<Int32Type>().values()),
            DataType::Int64 => View::Int64(array.as_primitive::<Int64Type>().values()),
            DataType::Float64 => View::Float64(array.as_primitive::<Float64Type>().values()),
            other if other.is_temporal() => View::Temporal,
            _ => View::Digits,
        };
        let names = children.iter().map(|child| child.field.name().as_str()).zip(0..);
        let positions = names.filter(|_| children.len() > FEW_FIELDS).collect();
        let cells = Cells::exact(field, array).map_err(unbuilt)?;
        Ok(Self {
            field,
            array,
            view,
            children,
            cells,
            nulls: array.nulls(),
            positions,
            found_by: Cell::new(0),
        })
    }

    #[inline]
    pub fn is_null(&self, row: usize) -> bool {
        self.nulls.is_some_and(|nulls| nulls.is_null(row))
    }

    /// A struct's field. `name` must outlive the node.
    #[inline]
    pub fn child(&self, name: &str) -> Option<&Self> {
        if self.children.len() > FEW_FIELDS {
            return self.positions.get(name).map(|&index| &self.children[index]);
        }
        let address = name.as_ptr().addr();
        self.children.iter().find(|child| child.found_by.get() == address).or_else(|| {
            let child = self.children.iter().find(|child| child.field.name() == name);
            child.inspect(|child| child.found_by.set(address))
        })
    }

    pub fn descendant(&self, indexes: &[usize]) -> &Self {
        indexes.iter().fold(self, |node, &index| &node.children[index])
    }
}
