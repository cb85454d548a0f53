//! Hive's delimited text. Hive writes a value that holds a delimiter as it is, and reads back other
//! rows; here such a value is an error.

use std::io;

use arrow_array::cast::AsArray;
use arrow_array::{Array, ArrayRef, RecordBatch};
use arrow_buffer::NullBuffer;
use arrow_schema::{DataType, Field, Schema};
use planish_schema::hive::Delimiters;

use super::cells::RowSize;
use super::{Cells, Encoder, PendingFile, Sink, Staged, Target};
use crate::Error;

/// Starts writing delimited text to `target`, whose folder is made if it is missing. The names of
/// the columns fill the `header_lines` that a reader passes over, where Hive would lose rows.
pub fn open_delimited(
    target: &Target,
    schema: &Schema,
    delimiters: &Delimiters,
    header_lines: u64,
) -> Result<(Box<dyn Sink>, Option<PendingFile>), Error> {
    let (mut out, pending) = target.open(true)?;
    let encoder = DelimitedEncoder { delimiters: delimiters.clone(), row_size: RowSize::default() };
    let names: Vec<_> =
        schema.fields().iter().map(|field| field.name().replace(['\n', '\r'], " ")).collect();
    let header = names.join(&char::from(delimiters.separators[0]).to_string());
    let written = (0..header_lines)
        .try_for_each(|line| writeln!(out, "{}", if line == 0 { &header } else { "" }));
    Ok((Staged::start(target.name(), written.map(|()| (encoder, out)))?, pending))
}

struct DelimitedEncoder {
    delimiters: Delimiters,
    row_size: RowSize,
}

struct Column<'a> {
    nulls: Option<&'a NullBuffer>,
    values: Values<'a>,
}

enum Values<'a> {
    Plain(Cells<'a>),
    Timestamp(Cells<'a>),
    Struct(Vec<Column<'a>>),
    /// An element is one column, and a map's entry two.
    Repeated(&'a [i32], Vec<Column<'a>>),
}

impl<'a> Column<'a> {
    fn all(arrays: &'a [ArrayRef]) -> io::Result<Vec<Self>> {
        arrays.iter().map(Self::new).collect()
    }

    fn new(array: &'a ArrayRef) -> io::Result<Self> {
        let cells = || Cells::exact(&Field::new("", array.data_type().clone(), true), array);
        let values = match array.data_type() {
            DataType::Struct(_) => Values::Struct(Self::all(array.as_struct().columns())?),
            DataType::List(_) => {
                let list = array.as_list::<i32>();
                Values::Repeated(list.value_offsets(), vec![Self::new(list.values())?])
            }
            DataType::Map(..) => Values::Repeated(
                array.as_map().value_offsets(),
                Self::all(array.as_map().entries().columns())?,
            ),
            DataType::Timestamp(..) => Values::Timestamp(cells()?),
            _ => Values::Plain(cells()?),
        };
        Ok(Self { nulls: array.nulls(), values })
    }
}

impl DelimitedEncoder {
    /// Appends the value of `column`, whose parts the separator at `level` stands between. Fails
    /// with what cannot be spelt.
    fn write(
        &self,
        column: &Column,
        row: usize,
        level: usize,
        out: &mut Vec<u8>,
    ) -> Result<(), String> {
        let start = out.len();
        match &column.values {
            _ if column.nulls.is_some_and(|nulls| nulls.is_null(row)) => {
                out.extend_from_slice(
                    self.delimiters.null.as_deref().unwrap_or_default().as_bytes(),
                );
                return Ok(());
            }
            Values::Plain(cells) => cells.write_text(row, out),
            Values::Timestamp(cells) => {
                cells.write_text(row, out);
                out.pop_if(|last| *last == b'Z');
                out[start..].iter_mut().filter(|byte| **byte == b'T').for_each(|byte| *byte = b' ');
            }
            Values::Struct(fields) => {
                return self.join(fields.iter(), level, out, |field, out| {
                    self.write(field, row, level + 1, out)
                });
            }
            Values::Repeated(offsets, parts) => {
                return self.join(
                    offsets[row] as usize..offsets[row + 1] as usize,
                    level,
                    out,
                    |at, out| match &parts[..] {
                        [element] => self.write(element, at, level + 1, out),
                        _ => self.join(parts.iter(), level + 1, out, |part, out| {
                            self.write(part, at, level + 2, out)
                        }),
                    },
                );
            }
        }
        self.protect(out, start, level)
    }

    fn join<T>(
        &self,
        parts: impl Iterator<Item = T>,
        level: usize,
        out: &mut Vec<u8>,
        write: impl Fn(T, &mut Vec<u8>) -> Result<(), String>,
    ) -> Result<(), String> {
        let separator = self.delimiters.separators.get(level).ok_or("containers so deep")?;
        parts.enumerate().try_for_each(|(index, part)| {
            out.extend((index > 0).then_some(separator));
            write(part, out)
        })
    }

    /// Makes `out[start..]` read back as itself, where `level` separators are in force.
    fn protect(&self, out: &mut Vec<u8>, start: usize, level: usize) -> Result<(), String> {
        let Delimiters { separators, escape, null } = &self.delimiters;
        let is_special = |byte: &u8| match null {
            Some(_) => separators[..level].contains(byte) || Some(*byte) == *escape,
            None => *byte == b'"' || Some(*byte) == *escape,
        };
        let ends_line = |byte: &u8| matches!(byte, b'\n' | b'\r');
        if out[start..].iter().any(|byte| is_special(byte) || ends_line(byte)) {
            for byte in out.split_off(start) {
                match if null.is_none() && byte == b'"' { Some(b'"') } else { *escape } {
                    _ if ends_line(&byte) => return Err("a line end".to_owned()),
                    None if is_special(&byte) => {
                        return Err(format!("{:?} without ESCAPED BY", char::from(byte)));
                    }
                    escape => out.extend(escape.filter(|_| is_special(&byte))),
                }
                out.push(byte);
            }
        }
        match null {
            // An empty marker is there to make empty text NULL.
            Some(null) if !null.is_empty() && *null.as_bytes() == out[start..] => {
                return Err(format!("the text `{null}`"));
            }
            Some(_) => {}
            None => {
                out.insert(start, b'"');
                out.push(b'"');
            }
        }
        Ok(())
    }
}

impl Encoder for DelimitedEncoder {
    type Part = Vec<u8>;

    fn encode(&self, batch: &RecordBatch) -> io::Result<(Vec<u8>, usize)> {
        let (columns, mut outcome) = (Column::all(batch.columns())?, Ok(()));
        let text = self.row_size.buffer(batch.num_rows(), |out| {
            outcome = (0..batch.num_rows()).try_for_each(|row| {
                self.join(columns.iter().zip(batch.schema_ref().fields()), 0, out, |(column, field), out| {
                    self.write(column, row, 1, out).map_err(|what| {
                        format!("a value of `{}` has {what}, which delimited text cannot hold; STORED AS PARQUET can", field.name())
                    })
                })?;
                out.push(b'\n');
                Ok::<_, String>(())
            });
        });
        let size = text.capacity();
        outcome.map(|()| (text, size)).map_err(io::Error::other)
    }
}
