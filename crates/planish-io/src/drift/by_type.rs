//! Gives a whole array to a column whose type holds all that the array's can.

use std::sync::Arc;

use arrow_array::cast::AsArray;
use arrow_array::{Array, ArrayRef, ListArray, MapArray, StructArray};
use arrow_schema::{ArrowError, DataType, Field};
use planish_schema::is_always_null;

use super::columns::{Columns, Namer, Shape};
use super::{Table, parts};
use crate::columns::fit;

/// Whether some value has told the type of `field`, or of a member of it.
pub(super) fn has_type(field: &Field) -> bool {
    match field.data_type() {
        DataType::Struct(members) => members.iter().any(|member| has_type(member)),
        _ => !is_always_null(field),
    }
}

pub(super) fn has_empty_text(array: &ArrayRef) -> bool {
    array.as_string_opt::<i32>().is_some_and(|texts| texts.iter().any(|text| text == Some("")))
}

impl Table {
    /// Whether `shape` takes the values of `field`, whose form in an output is `plain`. A record
    /// takes new members, but no value for a sibling.
    pub(super) fn fits(&self, shape: &Shape, field: &Field, plain: &Field) -> bool {
        use DataType::*;
        let inner = || parts(field.data_type()).iter().zip(parts(plain.data_type()));
        match (shape, plain.data_type()) {
            _ if is_always_null(field) => true,
            (Shape::Record(columns), Struct(_)) => inner().all(|(field, plain)| {
                let first = columns.family(field.name()).first();
                first.is_none_or(|&first| self.fits(columns.shape(first), field, plain))
            }),
            (Shape::List(element), List(_)) => inner().all(|own| self.fits(element, own.0, own.1)),
            (Shape::Map(value), Map(..)) => inner().all(|(field, plain)| {
                self.fits(value, &parts(field.data_type())[1], &parts(plain.data_type())[1])
            }),
            (Shape::Scalar(theirs), ours) => match (theirs, &(self.namer.limits.stored)(ours)) {
                (Int64 | Float64, Int32) | (Float64, Float32) => true,
                (&Decimal128(digits, scale), &Decimal128(own_digits, own_scale)) => {
                    scale >= own_scale && digits as i8 - scale >= own_digits as i8 - own_scale
                }
                (theirs, ours) => theirs == ours,
            },
            _ => false,
        }
    }
}

/// Renames the members of records as the table does, and adds those that it lacks.
pub(super) struct Adopter<'a> {
    pub namer: &'a mut Namer,
    /// Whether a member that has never had a value is left out.
    pub prunes: bool,
}

impl Adopter<'_> {
    /// `shape` must fit `field`, of which `array` is the form in an output.
    pub fn adopt(
        &mut self,
        shape: &mut Shape,
        field: &Field,
        array: &ArrayRef,
    ) -> Result<ArrayRef, ArrowError> {
        let inner = parts(field.data_type());
        let holder = |name, array: &ArrayRef| Field::new(name, array.data_type().clone(), true);
        Ok(match (shape, array.data_type()) {
            (Shape::Record(columns), DataType::Struct(_)) => {
                Arc::new(self.record(columns, field, array.as_struct())?)
            }
            (Shape::List(element), DataType::List(_)) => {
                let (_, offsets, values, nulls) = array.as_list::<i32>().clone().into_parts();
                let values = self.adopt(element, &inner[0], &values)?;
                let element = holder("element", &values).into();
                Arc::new(ListArray::try_new(element, offsets, values, nulls)?)
            }
            (Shape::Map(value), DataType::Map(..)) => {
                let map = array.as_map();
                let values = self.adopt(value, &parts(inner[0].data_type())[1], map.values())?;
                let pair =
                    vec![holder("key", map.keys()).with_nullable(false), holder("value", &values)];
                let entries =
                    StructArray::try_new(pair.into(), vec![map.keys().clone(), values], None)?;
                let entry = Field::new("key_value", entries.data_type().clone(), false).into();
                let (offsets, nulls) = (map.offsets().clone(), map.nulls().cloned());
                Arc::new(MapArray::try_new(entry, offsets, entries, nulls, false)?)
            }
            (shape, _) => fit(array, &shape.data_type(false))?,
        })
    }

    fn record(
        &mut self,
        columns: &mut Columns,
        field: &Field,
        array: &StructArray,
    ) -> Result<StructArray, ArrowError> {
        // A record cannot be stored with no member.
        let prunes = self.prunes && (has_type(field) || !columns.is_empty());
        let (mut fields, mut arrays) = (Vec::new(), Vec::new());
        for (member, values) in parts(field.data_type()).iter().zip(array.columns()) {
            let index = match columns.family(member.name()).first() {
                Some(&index) => index,
                None if prunes && !has_type(member) => continue,
                None => {
                    let shape = Shape::for_type(values.data_type(), &self.namer.limits);
                    columns.add(member.name(), shape, self.namer)
                }
            };
            let values = self.adopt(columns.shape_mut(index), member, values)?;
            fields.push(Field::new(columns.name(index), values.data_type().clone(), true));
            arrays.push(values);
        }
        StructArray::try_new_with_length(fields.into(), arrays, array.nulls().cloned(), array.len())
    }
}
