//! The elements of arrays and the entries of maps, typed or dynamic.

use std::sync::Arc;

use datafusion::arrow::array::{Array, ArrayRef, AsArray, Int64Array, ListArray, StructArray};
use datafusion::arrow::compute::{is_null, nullif};
use datafusion::arrow::datatypes::{DataType, Field, FieldRef, Fields};
use datafusion::common::{Result, plan_err};
use planish_engine::path::elements;
use planish_io::columns::{fit, usual_field};
use planish_schema::{Dynamic, is_always_null, list_of};

use super::{Function, nullable};

/// One element of `container`.
fn element(container: &Field, function: &str) -> Result<Field> {
    let container = usual_field(container);
    match container.data_type() {
        DataType::List(element) | DataType::Map(element, _) => Ok((**element).clone()),
        _ if Dynamic::of(&container).is_some() || is_always_null(&container) => Ok(container),
        other => plan_err!("{function} needs an array or a map, and has {other}"),
    }
}

/// What `UNNEST` unnests: a list of structs whose fields, `0`, `1` and so on, are its columns.
#[derive(Debug, PartialEq, Eq, Hash)]
pub(crate) struct Elements {
    /// With 1, the column is the whole element. With more, they are its fields.
    pub width: usize,
    has_ordinal: bool,
}

impl Elements {
    pub fn new(width: usize, has_ordinal: bool) -> Self {
        Self { width, has_ordinal }
    }

    fn columns(&self, container: &Field) -> Result<Fields> {
        let element = element(container, "UNNEST")?;
        let columns = match element.data_type() {
            _ if self.width == 1 || is_always_null(&element) => vec![element; self.width],
            DataType::Struct(fields) if fields.len() == self.width => {
                fields.iter().map(|field| (**field).clone()).collect()
            }
            _ => {
                return plan_err!(
                    "UNNEST has {} names, but its elements have not as many fields",
                    self.width
                );
            }
        };
        let columns =
            columns.into_iter().chain(self.has_ordinal.then(|| nullable(DataType::Int64)));
        Ok(columns
            .enumerate()
            .map(|(index, column)| column.with_name(index.to_string()).with_nullable(true))
            .collect())
    }
}

impl Function for Elements {
    fn name(&self) -> String {
        let width = if self.width > 1 { format!("_in_{}", self.width) } else { String::new() };
        format!("{}elements{width}", if self.has_ordinal { "numbered_" } else { "" })
    }

    fn field(&self, arguments: &[FieldRef]) -> Result<Field> {
        Ok(list_of("", Field::new_struct("", self.columns(&arguments[0])?, true)))
    }

    fn invoke(&self, arguments: &[ArrayRef], fields: &[FieldRef], _: &Field) -> Result<ArrayRef> {
        let (offsets, values) =
            elements(&fit(&arguments[0], usual_field(&fields[0]).data_type())?)?;
        let mut columns = match values.as_struct_opt() {
            Some(records) if self.width > 1 => records.flatten().1,
            _ => vec![values.clone(); self.width],
        };
        if self.has_ordinal {
            let counts = offsets.lengths().flat_map(|length| 1..=length as i64);
            let all = std::iter::repeat_n(0, offsets[0] as usize)
                .chain(counts)
                .chain(std::iter::repeat(0));
            columns.push(Arc::new(Int64Array::from_iter_values(
                all.take(values.len()).collect::<Vec<_>>(),
            )));
        }
        let rows = StructArray::try_new(self.columns(&fields[0])?, columns, None)?;
        let element = Field::new("element", rows.data_type().clone(), true);
        Ok(Arc::new(ListArray::try_new(element.into(), offsets, Arc::new(rows), None)?))
    }
}

/// Stands for each of some [`Elements`] in turn, until [`crate::unnest`] has planned that.
#[derive(Debug, PartialEq, Eq, Hash)]
pub(crate) struct One;

impl Function for One {
    fn name(&self) -> String {
        "one".to_owned()
    }

    fn field(&self, arguments: &[FieldRef]) -> Result<Field> {
        element(&arguments[0], "UNNEST")
    }

    fn invoke(&self, _: &[ArrayRef], _: &[FieldRef], _: &Field) -> Result<ArrayRef> {
        plan_err!("UNNEST is not supported in this place")
    }
}

/// The number of an array's own elements, or of a map's entries.
#[derive(Debug, PartialEq, Eq, Hash)]
pub(crate) struct Cardinality;

impl Function for Cardinality {
    fn name(&self) -> String {
        "cardinality".to_owned()
    }

    fn field(&self, arguments: &[FieldRef]) -> Result<Field> {
        let [container] = arguments else { return plan_err!("CARDINALITY takes one argument") };
        element(container, "CARDINALITY").map(|_| nullable(DataType::Int64))
    }

    fn invoke(&self, arguments: &[ArrayRef], fields: &[FieldRef], _: &Field) -> Result<ArrayRef> {
        let (offsets, _) = elements(&fit(&arguments[0], usual_field(&fields[0]).data_type())?)?;
        let lengths = Int64Array::from_iter_values(offsets.lengths().map(|length| length as i64));
        Ok(nullif(&lengths, &is_null(&arguments[0])?)?)
    }
}
