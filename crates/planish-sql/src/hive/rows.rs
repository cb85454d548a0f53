//! Functions written as closures: of whole columns, or of one row at a time.

use std::fmt;
use std::hash::{Hash, Hasher};
use std::sync::Arc;

use chrono::{DateTime, NaiveDate, Utc};
use datafusion::arrow::array::{
    Array, ArrayRef, AsArray, BinaryArray, BooleanArray, Date32Array, Float64Array, Int32Array,
    Int64Array, ListBuilder, MapBuilder, StringArray, StringBuilder, TimestampMicrosecondArray,
};
use datafusion::arrow::datatypes::{DataType, Field, FieldRef};
use datafusion::common::{Result, plan_datafusion_err};
use datafusion::logical_expr::Expr;
use planish_decode::Cause;
use planish_io::columns::fit;
use planish_schema::{Scalar, list_of, map_of};

use super::call::Call;
use super::convert::data_type;
use crate::functions::{Function, refused};

/// Arrow addresses a column's text with 31 bits.
const MAX_BATCH_BYTES: usize = 1 << 30;

type Body = dyn Fn(&[ArrayRef]) -> Result<ArrayRef> + Send + Sync;

struct Kernel {
    name: String,
    result: DataType,
    body: Box<Body>,
}

/// A call of `body`. Two that have the same `name` and `result` must do the same.
pub(super) fn on_columns(
    name: impl Into<String>,
    arguments: Vec<Expr>,
    result: DataType,
    body: impl Fn(&[ArrayRef]) -> Result<ArrayRef> + Send + Sync + 'static,
) -> Expr {
    Kernel { name: name.into(), result, body: Box::new(body) }.call(arguments)
}

/// The values of one row. Each is `None` if it is NULL.
#[derive(Clone, Copy)]
pub(super) struct Row<'a> {
    columns: &'a [Column<'a>],
    at: usize,
}

enum Column<'a> {
    Text(&'a StringArray),
    Bytes(&'a BinaryArray),
    Long(&'a Int64Array),
    Double(&'a Float64Array),
    Date(&'a Date32Array),
    Time(&'a TimestampMicrosecondArray),
}

macro_rules! getters {
    ($($name:ident: $variant:ident => $type:ty, $read:expr;)*) => {$(
        #[inline]
        pub fn $name(self, index: usize) -> Option<$type> {
            let Column::$variant(column) = self.columns.get(index)? else { return None };
            column.is_valid(self.at).then(|| column.value(self.at)).and_then($read)
        }
    )*};
}

impl<'a> Row<'a> {
    getters! {
        text: Text => &'a str, Some;
        bytes: Bytes => &'a [u8], Some;
        long: Long => i64, Some;
        double: Double => f64, Some;
        date: Date => NaiveDate, NaiveDate::from_epoch_days;
        time: Time => DateTime<Utc>, DateTime::from_timestamp_micros;
    }
}

impl<'a> Column<'a> {
    fn of(array: &'a ArrayRef) -> Self {
        match array.data_type() {
            DataType::Utf8 => Self::Text(array.as_string()),
            DataType::Binary => Self::Bytes(array.as_binary()),
            DataType::Int64 => Self::Long(array.as_primitive()),
            DataType::Float64 => Self::Double(array.as_primitive()),
            DataType::Date32 => Self::Date(array.as_primitive()),
            _ => Self::Time(array.as_primitive()),
        }
    }
}

/// What a function gives for a row.
pub(super) trait Cell: Sized {
    fn data_type() -> DataType;

    fn column(cells: impl Iterator<Item = Option<Self>>) -> ArrayRef;

    /// How many bytes of text it has.
    fn size(&self) -> usize {
        0
    }
}

macro_rules! cells {
    ($($type:ty => $scalar:expr, $array:ty, $store:expr $(, $size:expr)?;)*) => {$(
        impl Cell for $type {
            fn data_type() -> DataType {
                data_type(&$scalar)
            }

            fn column(cells: impl Iterator<Item = Option<Self>>) -> ArrayRef {
                Arc::new(cells.map(|cell| cell.map($store)).collect::<$array>())
            }

            $(fn size(&self) -> usize {
                $size(self)
            })?
        }
    )*};
}

cells! {
    bool => Scalar::Boolean, BooleanArray, std::convert::identity;
    i32 => Scalar::Int32, Int32Array, std::convert::identity;
    i64 => Scalar::Int64, Int64Array, std::convert::identity;
    f64 => Scalar::Float64, Float64Array, std::convert::identity;
    String => Scalar::Text, StringArray, std::convert::identity, String::len;
    Vec<u8> => Scalar::Bytes, BinaryArray, std::convert::identity, Vec::len;
    NaiveDate => Scalar::Date, Date32Array, |date| date.to_epoch_days();
}

impl Cell for DateTime<Utc> {
    fn data_type() -> DataType {
        data_type(&planish_schema::hive::TIMESTAMP)
    }

    fn column(cells: impl Iterator<Item = Option<Self>>) -> ArrayRef {
        let micros: TimestampMicrosecondArray =
            cells.map(|time| Some(time?.timestamp_micros())).collect();
        Arc::new(micros.with_data_type(Self::data_type()))
    }
}

impl Cell for Vec<String> {
    fn data_type() -> DataType {
        list_of("", Field::new("", DataType::Utf8, true)).data_type().clone()
    }

    fn column(cells: impl Iterator<Item = Option<Self>>) -> ArrayRef {
        let mut lists = ListBuilder::new(StringBuilder::new());
        lists.extend(cells.map(|list| Some(list?.into_iter().map(Some))));
        Arc::new(lists.finish())
    }
}

impl Cell for Vec<(String, Option<String>)> {
    fn data_type() -> DataType {
        map_of("", Field::new("", DataType::Utf8, true)).data_type().clone()
    }

    fn column(cells: impl Iterator<Item = Option<Self>>) -> ArrayRef {
        let mut maps = MapBuilder::new(None, StringBuilder::new(), StringBuilder::new());
        for entries in cells {
            for (key, value) in entries.iter().flatten() {
                maps.keys().append_value(key);
                maps.values().append_option(value.as_ref());
            }
            maps.append(entries.is_some()).expect("each key has a value");
        }
        Arc::new(maps.finish())
    }
}

/// A value, or why the row is bad; or else NULL.
pub(super) type Tried<T> = Option<Result<T, Box<Cause>>>;

fn each_row<T: Cell>(
    arrays: &[ArrayRef],
    mut body: impl FnMut(Row) -> Tried<T>,
) -> Result<ArrayRef> {
    let columns: Vec<_> = arrays.iter().map(Column::of).collect();
    let (mut failure, mut bytes) = (None, 0);
    let cells = (0..arrays[0].len()).map(|at| {
        let cell = failure.is_none().then(|| body(Row { columns: &columns, at }))??;
        bytes += cell.as_ref().map_or(0, T::size);
        let too_large =
            || Cause::whole("results of at most 1 GiB for a batch of rows", "more").into();
        let cell = if bytes > MAX_BATCH_BYTES { Err(too_large()) } else { cell };
        cell.map_err(|cause| failure = Some(cause)).ok()
    });
    let column = T::column(cells);
    failure.map_or_else(|| Ok(fit(&column, &T::data_type())?), |cause| Err(refused(*cause)))
}

impl Call<'_> {
    /// The arguments as `types`, the last of which holds for any further ones.
    pub fn all(&self, types: &[Scalar]) -> Result<Vec<Expr>> {
        (0..self.arguments.len())
            .map(|at| self.get(at, types[at.min(types.len() - 1)].clone()))
            .collect()
    }

    /// The call as `body` of each row, whose values have `types`.
    pub fn rows<T: Cell>(
        &self,
        types: &[Scalar],
        body: impl Fn(Row) -> Option<T> + Send + Sync + 'static,
    ) -> Result<Expr> {
        self.try_rows(types, move |row| body(row).map(Ok))
    }

    /// The same for a `body` that can fail.
    pub fn try_rows<T: Cell>(
        &self,
        types: &[Scalar],
        body: impl Fn(Row) -> Tried<T> + Send + Sync + 'static,
    ) -> Result<Expr> {
        Ok(on_columns(self.name, self.all(types)?, T::data_type(), move |arrays| {
            each_row(arrays, &body)
        }))
    }

    /// The same for a `body` that gives a part of its text, which need not be copied twice.
    pub fn parts(&self, types: &[Scalar], body: fn(Row<'_>) -> Option<&str>) -> Result<Expr> {
        Ok(on_columns(self.name, self.all(types)?, DataType::Utf8, move |arrays| {
            let columns: Vec<_> = arrays.iter().map(Column::of).collect();
            let parts = (0..arrays[0].len()).map(|at| body(Row { columns: &columns, at }));
            Ok(Arc::new(parts.collect::<StringArray>()))
        }))
    }

    /// The same with a pattern, which is what `compile` makes of the text at `index`. A literal one
    /// is checked at once.
    pub fn with_pattern<P: 'static, T: Cell>(
        &self,
        types: &[Scalar],
        index: usize,
        compile: fn(&str) -> Result<P, String>,
        body: impl Fn(&P, Row) -> Tried<T> + Send + Sync + 'static,
    ) -> Result<Expr> {
        self.arguments[index]
            .text()
            .map(compile)
            .transpose()
            .map_err(|cause| plan_datafusion_err!("{cause}"))?;
        Ok(on_columns(self.name, self.all(types)?, T::data_type(), move |arrays| {
            let mut last: Option<(String, P)> = None;
            each_row(arrays, |row| {
                let text = row.text(index)?;
                if last.as_ref().is_none_or(|(own, _)| own != text) {
                    match compile(text) {
                        Ok(pattern) => last = Some((text.to_owned(), pattern)),
                        Err(cause) => {
                            return Some(Err(Cause::whole(
                                "a usable pattern",
                                format!("`{text}`: {cause}"),
                            )
                            .into()));
                        }
                    }
                }
                body(&last.as_ref()?.1, row)
            })
        }))
    }
}

impl Function for Kernel {
    fn name(&self) -> String {
        self.name.clone()
    }

    fn field(&self, _: &[FieldRef]) -> Result<Field> {
        Ok(Field::new("", self.result.clone(), true))
    }

    fn invoke(&self, arguments: &[ArrayRef], _: &[FieldRef], _: &Field) -> Result<ArrayRef> {
        (self.body)(arguments)
    }
}

impl fmt::Debug for Kernel {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(&self.name)
    }
}

impl PartialEq for Kernel {
    fn eq(&self, other: &Self) -> bool {
        (&self.name, &self.result) == (&other.name, &other.result)
    }
}

impl Eq for Kernel {}

impl Hash for Kernel {
    fn hash<H: Hasher>(&self, state: &mut H) {
        self.name.hash(state);
    }
}
