//! A column's values as text, a row at a time. JSON, CSV and the table all spell them this way.

use std::io;

use arrow_array::cast::AsArray;
use arrow_array::{Array, RecordBatch, StringArray};
use arrow_buffer::{ArrowNativeType, BooleanBuffer, NullBuffer, OffsetBufferBuilder, ScalarBuffer};
use arrow_schema::{ArrowError, DataType, Field, Fields, TimeUnit};
use fearless_simd::prelude::*;
use fearless_simd::{Level, dispatch};
use fearless_simd_macros::simd;
use planish_decode::json::{Json, Kind, write};
use planish_geo::Geometry;
use planish_schema::{Dynamic, Reference};

/// About how much of a geometry's WKT people are shown.
const SHOWN_WKT: usize = 72;

/// One column, with its type looked up once.
pub struct Cells<'a> {
    nulls: Option<&'a NullBuffer>,
    values: Values<'a>,
}

/// How the values that JSON has more than one way to say are spelt.
#[derive(Clone, Copy, PartialEq, Eq)]
enum Spelling {
    /// A column of mixed kinds is text, and a geometry is WKT.
    Output,
    /// Each mixed value keeps its kind.
    OwnKinds,
    /// So it does, and a geometry is its bytes.
    Exact,
}

#[repr(u8)]
enum Values<'a> {
    Text(Strings<'a>),
    Boolean(&'a BooleanBuffer),
    Int32(ScalarBuffer<i32>),
    Int64(ScalarBuffer<i64>),
    Float32(ScalarBuffer<f32>),
    Float64(ScalarBuffer<f64>),
    Decimal(ScalarBuffer<i128>, usize),
    Dynamic(Strings<'a>, Dynamic),
    Binary(Strings<'a>),
    Geometry(Strings<'a>),
    Date(ScalarBuffer<i32>),
    Time32(ScalarBuffer<i32>, u32),
    Time64(ScalarBuffer<i64>, u32),
    Timestamp(ScalarBuffer<i64>, u32, bool),
    Struct(Members<'a>),
    List(&'a [i32], Box<Cells<'a>>),
    Map(&'a [i32], Box<[Cells<'a>; 2]>),
}

#[derive(Clone, Copy)]
struct Strings<'a> {
    offsets: &'a [i32],
    data: &'a [u8],
}

impl<'a> Strings<'a> {
    #[inline(always)]
    fn get(self, row: usize) -> &'a [u8] {
        &self.data[span(self.offsets, row)]
    }
}

#[inline(always)]
fn span(offsets: &[i32], row: usize) -> std::ops::Range<usize> {
    offsets[row] as usize..offsets[row + 1] as usize
}

/// The columns of an object, each with what comes before its value: `{"a":`, `,"b":`.
pub(super) struct Members<'a>(Vec<(Prefix, Cells<'a>)>);

struct Prefix {
    /// Padded to whole blocks, which are copied without a call.
    blocks: Vec<[u8; 32]>,
    length: usize,
}

impl<'a> Members<'a> {
    pub fn new(fields: &Fields, arrays: &'a [arrow_array::ArrayRef]) -> io::Result<Self> {
        Self::with(fields, arrays, Spelling::Output)
    }

    fn with(
        fields: &Fields,
        arrays: &'a [arrow_array::ArrayRef],
        spelling: Spelling,
    ) -> io::Result<Self> {
        let member = |(index, (field, array)): (
            usize,
            (&std::sync::Arc<Field>, &'a arrow_array::ArrayRef),
        )| {
            let mut text = vec![if index == 0 { b'{' } else { b',' }];
            write::string(field.name().as_bytes(), &mut text);
            text.push(b':');
            let length = text.len();
            text.resize(length.next_multiple_of(32), 0);
            Ok((
                Prefix { blocks: text.as_chunks().0.to_vec(), length },
                Cells::new(field, array, spelling)?,
            ))
        };
        fields.iter().zip(arrays).enumerate().map(member).collect::<io::Result<_>>().map(Self)
    }

    #[inline(always)]
    pub fn write_json<S: Simd>(&self, simd: S, row: usize, out: &mut Vec<u8>) {
        if self.0.is_empty() {
            out.push(b'{');
        }
        for (prefix, cells) in &self.0 {
            let end = out.len() + prefix.length;
            prefix.blocks.iter().for_each(|block| out.extend_from_slice(block));
            out.truncate(end);
            cells.write_json(simd, row, out);
        }
        out.push(b'}');
    }
}

fn numbers<T: ArrowNativeType>(array: &dyn Array) -> ScalarBuffer<T> {
    let data = array.to_data();
    ScalarBuffer::new(data.buffers()[0].clone(), data.offset(), data.len())
}

fn digits(unit: &TimeUnit) -> u32 {
    match unit {
        TimeUnit::Second => 0,
        TimeUnit::Millisecond => 3,
        TimeUnit::Microsecond => 6,
        TimeUnit::Nanosecond => 9,
    }
}

impl<'a> Cells<'a> {
    /// The columns of `batch`.
    pub fn of(batch: &'a RecordBatch) -> io::Result<Vec<Self>> {
        let fields = batch.schema_ref().fields().iter();
        fields
            .zip(batch.columns())
            .map(|(field, array)| Self::new(field, array, Spelling::Output))
            .collect()
    }

    /// A column whose JSON keeps each dynamic value's own kind and each geometry's bytes, for
    /// decoding it again.
    pub fn exact(field: &Field, array: &'a dyn Array) -> io::Result<Self> {
        Self::new(field, array, Spelling::Exact)
    }

    /// A value, or null, as people are shown it.
    pub fn shown(&self, row: usize) -> String {
        if self.is_null(row) {
            return "null".to_owned();
        }
        let mut text = Vec::new();
        self.write_text(row, &mut text);
        if matches!(self.values, Values::Geometry(_)) && text.len() > SHOWN_WKT {
            let vertex_end = memchr::memrchr(b',', &text[..SHOWN_WKT]);
            text.truncate(vertex_end.map_or(SHOWN_WKT, |comma| comma + 2));
            text.extend_from_slice("…".as_bytes());
        }
        planish_schema::printable(&String::from_utf8_lossy(&text)).into_owned()
    }

    /// Appends a value, or null, as JSON.
    pub fn json(&self, row: usize, out: &mut Vec<u8>) {
        dispatch!(Level::new(), simd => self.write_json(simd, row, out));
    }

    /// The JSON of each value of a column, each of its own kind. A null stays null.
    pub fn to_json(field: &Field, array: &'a dyn Array) -> Result<StringArray, ArrowError> {
        let cells = Self::new(field, array, Spelling::OwnKinds)?;
        let (mut json, mut offsets) = (Vec::new(), OffsetBufferBuilder::new(array.len()));
        dispatch!(Level::new(), simd => {
            for row in 0..array.len() {
                let start = json.len();
                if !cells.is_null(row) {
                    cells.write_json(simd, row, &mut json);
                }
                offsets.push_length(json.len() - start);
            }
        });
        if json.len() > i32::MAX as usize {
            return Err(ArrowError::OffsetOverflowError(json.len()));
        }
        StringArray::try_new(offsets.finish(), json.into(), cells.nulls.cloned())
    }

    fn new(field: &Field, array: &'a dyn Array, spelling: Spelling) -> io::Result<Self> {
        let values = match array.data_type() {
            DataType::Boolean => Values::Boolean(array.as_boolean().values()),
            DataType::Int32 => Values::Int32(numbers(array)),
            DataType::Int64 => Values::Int64(numbers(array)),
            DataType::Float32 => Values::Float32(numbers(array)),
            DataType::Float64 => Values::Float64(numbers(array)),
            DataType::Decimal128(_, scale @ 0..) => {
                Values::Decimal(numbers(array), *scale as usize)
            }
            DataType::Date32 => Values::Date(numbers(array)),
            DataType::Time32(unit) => Values::Time32(numbers(array), digits(unit)),
            DataType::Time64(unit) => Values::Time64(numbers(array), digits(unit)),
            DataType::Timestamp(unit, zone) => {
                Values::Timestamp(numbers(array), digits(unit), zone.is_some())
            }
            DataType::Utf8 => {
                let array = array.as_string::<i32>();
                let strings = Strings { offsets: array.value_offsets(), data: array.value_data() };
                Dynamic::of(field).map_or(Values::Text(strings), |why| {
                    Values::Dynamic(
                        strings,
                        if spelling == Spelling::Output { why } else { Dynamic::Declared },
                    )
                })
            }
            DataType::Binary => {
                let array = array.as_binary::<i32>();
                let strings = Strings { offsets: array.value_offsets(), data: array.value_data() };
                let is_wkt = spelling != Spelling::Exact && Reference::of(field).is_some();
                if is_wkt { Values::Geometry(strings) } else { Values::Binary(strings) }
            }
            DataType::Struct(fields) => {
                Values::Struct(Members::with(fields, array.as_struct().columns(), spelling)?)
            }
            DataType::List(element) => {
                let list = array.as_list::<i32>();
                Values::List(
                    list.value_offsets(),
                    Self::new(element, list.values(), spelling)?.into(),
                )
            }
            DataType::Map(..) => {
                let map = array.as_map();
                let (key, value) = map.entries_fields();
                let pair = [
                    Self::new(key, map.keys(), spelling)?,
                    Self::new(value, map.values(), spelling)?,
                ];
                Values::Map(map.value_offsets(), pair.into())
            }
            other => return Err(super::unsupported(other)),
        };
        Ok(Self { nulls: array.nulls().filter(|nulls| nulls.null_count() > 0), values })
    }

    #[inline(always)]
    pub(super) fn is_null(&self, row: usize) -> bool {
        self.nulls.is_some_and(|nulls| nulls.is_null(row))
    }

    /// If the column is text, all of it and where the value lies.
    #[inline(always)]
    pub(super) fn text(&self, row: usize) -> Option<(&[u8], std::ops::Range<usize>)> {
        let Values::Text(strings) = &self.values else { return None };
        Some((strings.data, span(strings.offsets, row)))
    }

    /// Whether the values are users' own text, which may hold anything.
    pub(super) fn is_free_text(&self) -> bool {
        matches!(
            self.values,
            Values::Text(_) | Values::Dynamic(..) | Values::Binary(_) | Values::Geometry(_)
        )
    }

    /// Whether the values are written as JSON even in text.
    pub(super) fn is_nested(&self) -> bool {
        matches!(self.values, Values::Struct(_) | Values::List(..) | Values::Map(..))
    }

    /// Appends a value that is not null as it stands in a table's cell.
    #[inline(always)]
    pub fn write_text(&self, row: usize, out: &mut Vec<u8>) {
        match &self.values {
            Values::Text(strings) => out.extend_from_slice(strings.get(row)),
            Values::Dynamic(strings, _) => {
                out.extend_from_slice(&Json::checked(strings.get(row)).text())
            }
            Values::Boolean(values) => write::boolean(values.value(row), out),
            Values::Int32(values) => write::integer(values[row], out),
            Values::Int64(values) => write::integer(values[row], out),
            Values::Float32(values) => write::float(values[row], out),
            Values::Float64(values) => write::float(values[row], out),
            Values::Decimal(values, scale) => write::decimal(values[row], *scale, out),
            Values::Binary(strings) => write::base64(strings.get(row), out),
            Values::Geometry(strings) => match Geometry::from_bytes(strings.get(row)) {
                Ok(geometry) => geometry.write_wkt(out),
                Err(_) => write::base64(strings.get(row), out),
            },
            Values::Date(days) => write::date(days[row].into(), out),
            Values::Time32(values, digits) => write::time(values[row].into(), *digits, out),
            Values::Time64(values, digits) => write::time(values[row], *digits, out),
            Values::Timestamp(values, digits, utc) => {
                write::timestamp(values[row], *digits, *utc, out)
            }
            Values::Struct(_) | Values::List(..) | Values::Map(..) => {
                dispatch!(Level::new(), simd => self.write_other_json(simd, row, out));
            }
        }
    }

    #[inline(always)]
    fn write_json<S: Simd>(&self, simd: S, row: usize, out: &mut Vec<u8>) {
        match &self.values {
            _ if self.is_null(row) => out.extend_from_slice(b"null"),
            Values::Text(strings) => {
                let span = span(strings.offsets, row);
                write::string_within(simd, strings.data, span.start, span.end, out);
            }
            Values::Int32(values) => write::integer(values[row], out),
            Values::Int64(values) => write::integer(values[row], out),
            Values::Float64(values) => write::json_float(values[row], out),
            Values::Boolean(values) => write::boolean(values.value(row), out),
            _ => self.write_other_json(simd, row, out),
        }
    }

    #[simd]
    fn write_other_json<S: Simd>(&self, simd: S, row: usize, out: &mut Vec<u8>) {
        let close = |bracket, out: &mut Vec<u8>| {
            out.pop_if(|last| *last == b',');
            out.push(bracket);
        };
        match &self.values {
            Values::Struct(members) => members.write_json(simd, row, out),
            Values::List(offsets, elements) => {
                out.push(b'[');
                for element in span(offsets, row) {
                    elements.write_json(simd, element, out);
                    out.push(b',');
                }
                close(b']', out);
            }
            Values::Map(offsets, pair) => {
                out.push(b'{');
                let mut key = Vec::new();
                for entry in span(offsets, row) {
                    key.clear();
                    pair[0].write_text(entry, &mut key);
                    write::string(&key, out);
                    out.push(b':');
                    pair[1].write_json(simd, entry, out);
                    out.push(b',');
                }
                close(b'}', out);
            }
            Values::Dynamic(strings, why) => match strings.get(row) {
                json if *why == Dynamic::Mixed && Json::checked(json).kind() != Kind::String => {
                    write::string(json, out);
                }
                json => out.extend_from_slice(json),
            },
            Values::Float32(values) => write::json_float(values[row], out),
            Values::Decimal(..) => self.write_text(row, out),
            _ => write::quoted(out, |out| self.write_text(row, out)),
        }
    }
}

/// About how many bytes the last batch took as text, for each of its rows.
#[derive(Default)]
pub(super) struct RowSize(std::sync::atomic::AtomicUsize);

impl RowSize {
    /// The text that `write` gives for `rows` rows, in a buffer that seldom has to grow.
    pub fn buffer(&self, rows: usize, write: impl FnOnce(&mut Vec<u8>)) -> Vec<u8> {
        use std::sync::atomic::Ordering::Relaxed;
        let estimate = self.0.load(Relaxed).saturating_mul(rows).min(16 << 20);
        let mut out = Vec::with_capacity(estimate + estimate / 8 + 256);
        write(&mut out);
        self.0.store(out.len() / rows.max(1), Relaxed);
        out
    }
}
