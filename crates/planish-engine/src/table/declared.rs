//! A Parquet or Avro file's own columns as those that a table declares.

use arrow_array::ArrayRef;
use arrow_schema::{ArrowError, DataType, Field, Fields};
use planish_io::columns::{fit, usual_field};
use planish_schema::hive::type_name;
use planish_schema::{Column, ColumnKind, Members, is_always_null, list_of, map_of, named};

/// No file has a column of this name, so it is read as NULL.
const ABSENT: &str = "\0";

/// For each of `members`, the one of `stored` that holds it, cut down to what is read.
pub(super) fn view(
    members: &Members,
    stored: &Fields,
    by_position: bool,
    is_stored: &dyn Fn(&str) -> bool,
) -> Result<Fields, String> {
    let member = |(position, column): &(usize, Column)| {
        let name = column.field.name();
        let found = match by_position {
            true => stored.get(*position),
            false => named(name, stored.iter().map(|field| (field.name().as_str(), field)))
                .first()
                .copied(),
        };
        match found.filter(|_| is_stored(name)) {
            Some(field) => part(column, &usual_field(field), by_position)
                .map_err(|cause| format!("in `{name}`, {cause}")),
            None => Ok(Field::new(ABSENT, column.field.data_type().clone(), true)),
        }
    };
    members.columns.iter().map(member).collect()
}

fn part(column: &Column, stored: &Field, by_position: bool) -> Result<Field, String> {
    let (name, wanted) = (stored.name(), column.field.data_type());
    let is_number =
        |ty: &DataType| ty.is_numeric() || matches!(ty, DataType::Time32(_) | DataType::Time64(_));
    let is_text = |ty: &DataType| matches!(ty, DataType::Utf8 | DataType::Binary);
    let is_time = |ty: &DataType| matches!(ty, DataType::Date32 | DataType::Timestamp(..));
    Ok(match (&column.kind, stored.data_type()) {
        _ if is_always_null(stored) => Field::new(name, wanted.clone(), true),
        (ColumnKind::Struct(members), DataType::Struct(fields)) => {
            Field::new_struct(name, view(members, fields, by_position, &|_| true)?, true)
        }
        (ColumnKind::List(inner), DataType::List(element)) => {
            list_of(name, part(inner, element, by_position)?)
        }
        (ColumnKind::Map(inner), DataType::Map(entry, _))
            if let DataType::Struct(pair) = entry.data_type() =>
        {
            map_of(name, part(inner, &pair[1], by_position)?)
        }
        (_, own)
            if own == wanted
                || [is_number, is_text, is_time].iter().any(|is| is(own) && is(wanted)) =>
        {
            Field::new(name, own.clone(), true)
        }
        (_, own) => {
            return Err(format!(
                "the file has {}, and the table {}",
                type_name(own),
                type_name(wanted)
            ));
        }
    })
}

/// `array` as a `to`, unless that would change a value.
pub(super) fn exactly(array: &ArrayRef, to: &DataType) -> Result<ArrayRef, ArrowError> {
    let converted = fit(array, to)?;
    if *fit(&converted, array.data_type())? != **array {
        return Err(ArrowError::CastError(format!(
            "a value has more digits than {} holds",
            type_name(to)
        )));
    }
    Ok(converted)
}
