//! Druid's values out of typed columns and into them. Only a column of mixed kinds holds JSON.

use std::sync::Arc;

use datafusion::arrow::array::*;
use datafusion::arrow::buffer::{NullBuffer, OffsetBuffer};
use datafusion::arrow::datatypes::{DataType, Field, TimeUnit};
use datafusion::common::Result;
use planish_decode::json::{Json, write};
use planish_io::Cells;
use planish_io::columns::fit;
use planish_schema::{Dynamic, is_always_null, list_of};

use super::value::{Outcome, Value, utf8, write_parts};

/// What is known of a column's values before any is seen.
#[derive(Clone, Debug, PartialEq)]
pub(super) enum Kind {
    Null,
    Boolean,
    Long,
    Float,
    Double,
    Text,
    /// Milliseconds, in a column of timestamps.
    Time,
    List(Box<Kind>),
    Object,
    Any,
}

impl Kind {
    pub fn of(field: &Field) -> Self {
        match field.data_type() {
            _ if Dynamic::of(field).is_some() => Self::Any,
            _ if is_always_null(field) => Self::Null,
            DataType::Null => Self::Null,
            DataType::Boolean => Self::Boolean,
            DataType::Float32 => Self::Float,
            DataType::Float64 => Self::Double,
            DataType::Decimal128(..) => Self::Any,
            DataType::List(element) => Self::of(element).list(),
            DataType::Struct(_) | DataType::Map(..) => Self::Object,
            other if other.is_integer() || other.is_temporal() => Self::Long,
            _ => Self::Text,
        }
    }

    pub fn list(self) -> Self {
        Self::List(self.into())
    }

    pub fn is_scalar(&self) -> bool {
        !matches!(self, Self::List(_) | Self::Object | Self::Any)
    }

    /// The kind of [`Value::items`].
    pub fn item(&self) -> Self {
        if let Self::List(item) = self { item.plain() } else { self.plain() }
    }

    /// As an expression sees it.
    pub fn plain(&self) -> Self {
        match self {
            Self::Boolean | Self::Time => Self::Long,
            Self::Float => Self::Double,
            Self::List(item) => item.plain().list(),
            other => other.clone(),
        }
    }

    /// The kind that holds the values of all `kinds` unchanged.
    pub fn common<'a>(kinds: impl IntoIterator<Item = &'a Self>) -> Self {
        kinds.into_iter().fold(Self::Null, |all, kind| match (all, kind.plain()) {
            (Self::Null, one) | (one, Self::Null) => one,
            (all, kind) if all == kind => all,
            _ => Self::Any,
        })
    }

    pub fn field(&self, name: &str) -> Field {
        let data_type = match self {
            Self::Null => DataType::Null,
            Self::Boolean => DataType::Boolean,
            Self::Long => DataType::Int64,
            Self::Float => DataType::Float32,
            Self::Double => DataType::Float64,
            Self::Text => DataType::Utf8,
            Self::Time => DataType::Timestamp(TimeUnit::Millisecond, Some("UTC".into())),
            Self::List(item) => return list_of(name, item.field("")),
            Self::Object | Self::Any => return Dynamic::Declared.field(name, true),
        };
        Field::new(name, data_type, true)
    }
}

/// A column, with its type looked up once for the whole batch.
pub(super) struct Reader<'a> {
    view: View<'a>,
    nulls: Option<NullBuffer>,
}

enum View<'a> {
    Boolean(&'a BooleanArray),
    Long(Int64Array),
    Double(&'a Float64Array),
    Text(&'a StringArray),
    Json(&'a StringArray),
    List(&'a [i32], Box<Reader<'a>>),
    Struct(Vec<(&'a str, Reader<'a>)>),
    Map(&'a [i32], &'a StringArray, Box<Reader<'a>>),
    /// A rare type, known by its JSON.
    Other(Box<Cells<'a>>),
    Null,
}

impl<'a> Reader<'a> {
    pub fn new(kind: &Kind, array: &'a ArrayRef) -> Result<Self> {
        let part = |field: &Field, array| Self::new(&Kind::of(field), array);
        let view = match array.data_type() {
            DataType::Null => View::Null,
            DataType::Boolean => View::Boolean(array.as_boolean()),
            DataType::Float64 => View::Double(array.as_primitive()),
            DataType::Utf8 if kind.is_scalar() => View::Text(array.as_string()),
            DataType::Utf8 => View::Json(array.as_string()),
            DataType::List(item) => {
                let list = array.as_list::<i32>();
                View::List(list.value_offsets(), part(item, list.values())?.into())
            }
            DataType::Struct(fields) => {
                let columns = fields.iter().zip(array.as_struct().columns());
                let members = columns.map(|(field, all)| Ok((&**field.name(), part(field, all)?)));
                View::Struct(members.collect::<Result<_>>()?)
            }
            DataType::Map(..) if let Some(keys) = array.as_map().keys().as_string_opt() => {
                let map = array.as_map();
                let values = part(map.entries_fields().1, map.values())?;
                View::Map(map.value_offsets(), keys, values.into())
            }
            other if other.is_integer() || other.is_temporal() => {
                View::Long(fit(array, &DataType::Int64)?.as_primitive().clone())
            }
            other => View::Other(Cells::exact(&Field::new("", other.clone(), true), array)?.into()),
        };
        Ok(Self { view, nulls: array.logical_nulls() })
    }

    #[inline]
    fn is_null(&self, row: usize) -> bool {
        self.nulls.as_ref().is_some_and(|nulls| nulls.is_null(row))
    }

    #[inline]
    pub fn get(&self, row: usize) -> Value<'a> {
        match &self.view {
            _ if self.is_null(row) => Value::Null,
            View::Boolean(values) => Value::Boolean(values.value(row)),
            View::Long(values) => Value::Long(values.value(row)),
            View::Double(values) => Value::Double(values.value(row)),
            View::Text(texts) => Value::Text(texts.value(row).into()),
            _ => self.get_nested(row),
        }
    }

    fn get_nested(&self, row: usize) -> Value<'a> {
        let range = |offsets: &[i32]| offsets[row] as usize..offsets[row + 1] as usize;
        let member = |(name, values, at): (&str, &Self, usize), out: &mut Vec<u8>| {
            write::string(name.as_bytes(), out);
            out.push(b':');
            values.get(at).write_json(out);
        };
        let mut json = Vec::new();
        match &self.view {
            View::Json(texts) => return Value::of_json(Json::checked(texts.value(row).as_bytes())),
            View::List(offsets, items) => {
                return Value::Array(range(offsets).map(|at| items.get(at)).collect());
            }
            // A struct's null field is one that the record lacks.
            View::Struct(members) => {
                let present = members.iter().filter(|(_, values)| !values.is_null(row));
                let present = present.map(|(name, values)| (*name, values, row));
                write_parts(*b"{}", present, &mut json, member);
            }
            View::Map(offsets, keys, values) => {
                let entries = range(offsets).map(|at| (keys.value(at), &**values, at));
                write_parts(*b"{}", entries, &mut json, member);
            }
            View::Other(cells) => {
                cells.json(row, &mut json);
                return Value::of_json(Json::checked(&json)).into_owned();
            }
            _ => return Value::Null,
        }
        Value::Object(json.into())
    }
}

/// A column that is being filled.
pub(super) enum Writer {
    Null(usize),
    Boolean(BooleanBuilder),
    Long(Int64Builder),
    Float(Float32Builder),
    Double(Float64Builder),
    Text(StringBuilder),
    Json(StringBuilder),
    List(Vec<Option<usize>>, Box<Writer>),
}

impl Writer {
    pub fn new(kind: &Kind, rows: usize) -> Self {
        match kind {
            Kind::Null => Self::Null(0),
            Kind::Boolean => Self::Boolean(BooleanBuilder::with_capacity(rows)),
            Kind::Long | Kind::Time => Self::Long(Int64Builder::with_capacity(rows)),
            Kind::Float => Self::Float(Float32Builder::with_capacity(rows)),
            Kind::Double => Self::Double(Float64Builder::with_capacity(rows)),
            Kind::Text => Self::Text(StringBuilder::with_capacity(rows, rows * 8)),
            Kind::Object | Kind::Any => Self::Json(StringBuilder::with_capacity(rows, rows * 8)),
            Kind::List(item) => Self::List(Vec::with_capacity(rows), Self::new(item, rows).into()),
        }
    }

    /// Appends `value`, widened to the column's kind.
    #[inline]
    pub fn push(&mut self, value: &Value) -> Outcome<()> {
        match (self, value) {
            (Self::Null(count), _) => *count += 1,
            (Self::Boolean(all), _) => all.append_option(value.truth()),
            (Self::Long(all), Value::Long(long)) => all.append_value(*long),
            (Self::Long(all), Value::Null) => all.append_null(),
            (Self::Long(all), _) => all.append_value(value.whole()?),
            (Self::Float(all), _) => all.append_option(value.double().map(|double| double as f32)),
            (Self::Double(all), _) => all.append_option(value.double()),
            (Self::Text(all) | Self::Json(all), Value::Null) => all.append_null(),
            (Self::Text(all), Value::Text(text)) => append(all, text)?,
            (Self::Text(all), _) => append(all, &value.str())?,
            (Self::Json(all), _) => append(all, &utf8(value.json().into()))?,
            (Self::List(lengths, items), _) => {
                lengths.push((!value.is_null()).then_some(value.items().len()));
                value.items().iter().try_for_each(|item| items.push(item))?;
            }
        }
        Ok(())
    }

    /// `to` is the type of the field of the writer's kind.
    pub fn finish(self, to: &DataType) -> Result<ArrayRef> {
        let array: ArrayRef = match self {
            Self::Null(count) => Arc::new(NullArray::new(count)),
            Self::Boolean(mut all) => Arc::new(all.finish()),
            Self::Long(mut all) => Arc::new(all.finish()),
            Self::Float(mut all) => Arc::new(all.finish()),
            Self::Double(mut all) => Arc::new(all.finish()),
            Self::Text(mut all) | Self::Json(mut all) => Arc::new(all.finish()),
            Self::List(lengths, items) => {
                let DataType::List(item) = to else {
                    return datafusion::common::internal_err!("{to} is no list");
                };
                let nulls = lengths.iter().map(Option::is_some).collect();
                let offsets = OffsetBuffer::from_lengths(lengths.iter().map(|n| n.unwrap_or(0)));
                let items = items.finish(item.data_type())?;
                Arc::new(ListArray::try_new(item.clone(), offsets, items, Some(nulls))?)
            }
        };
        Ok(fit(&array, to)?)
    }
}

/// The builder would panic beyond the reach of its offsets.
fn append(column: &mut StringBuilder, text: &str) -> Outcome<()> {
    if column.values_slice().len() + text.len() > i32::MAX as usize {
        return super::value::refuse("at most 2 GiB of text in a batch", "more");
    }
    column.append_value(text);
    Ok(())
}
