//! Decodes a text column again, as records of its own.

use std::sync::Arc;

use arrow_array::cast::AsArray;
use arrow_array::{BooleanArray, StructArray, UInt32Array};
use arrow_schema::{ArrowError, DataType, Field, Schema, SchemaRef};
use arrow_select::filter::filter_record_batch;
use arrow_select::take::take;
use planish_decode::json::Json;
use planish_decode::{Cause, Decoder, Rules};
use planish_io::Error;
use planish_schema::{Dynamic, Layout, Selection, did_you_mean};

use crate::Parse;
use crate::rows::{Rows, batch};

pub(crate) struct Parser {
    column: usize,
    layout: Layout,
    rules: Rules,
    pub schema: SchemaRef,
}

impl Parser {
    pub fn new(step: &Parse, input: &Schema) -> Result<Self, Error> {
        let name = &step.column;
        let Some((column, field)) = input.column_with_name(name) else {
            let names = input.fields().iter().map(|field| field.name().as_str());
            return Err(Error::usage(format!(
                "there is no column `{name}` to parse{}",
                did_you_mean(name, names)
            )));
        };
        if *field.data_type() != DataType::Utf8 {
            return Err(Error::usage(format!(
                "the column `{name}` cannot be parsed: it is not text"
            )));
        }
        let layout =
            Layout::new(step.typing.schema.clone(), &Selection::All).map_err(Error::usage)?;
        let mut fields = input.fields().to_vec();
        fields[column] = Arc::new(Field::new_struct(name, layout.root.fields(), true));
        Ok(Self { column, layout, rules: step.typing.rules, schema: Arc::new(Schema::new(fields)) })
    }

    pub fn decoder(&self) -> Result<Decoder, Error> {
        Decoder::new(&self.layout, self.rules).map_err(Error::usage)
    }

    /// The rows of the records whose texts are all good, and the other records with their causes.
    pub fn run(
        &self,
        decoder: &mut Decoder,
        rows: &Rows,
    ) -> Result<(Rows, Vec<(usize, Cause)>), ArrowError> {
        let field = rows.batch.schema_ref().field(self.column);
        let is_dynamic = Dynamic::of(field).is_some();
        let (mut decoded, mut bad) = (0.., Vec::<(usize, Cause)>::new());
        let texts = rows.batch.column(self.column).as_string::<i32>();
        let positions = texts.iter().enumerate().map(|(row, text)| {
            let text = text?.as_bytes();
            let text = if is_dynamic { Json::checked(text).text() } else { text.into() };
            let Err(mut cause) = decoder.push(&text) else { return decoded.next() };
            if bad.last().is_none_or(|(record, _)| *record != rows.record(row)) {
                cause.field =
                    [field.name(), &*cause.field].join(".").trim_end_matches('.').to_owned();
                bad.push((rows.record(row), cause));
            }
            None
        });
        let positions: UInt32Array = positions.collect();

        let mut columns = rows.batch.columns().to_vec();
        columns[self.column] = take(&StructArray::from(decoder.finish()?), &positions, None)?;
        let all = batch(&self.schema, columns, positions.len())?;
        if bad.is_empty() {
            return Ok((Rows { batch: all, ..rows.clone() }, bad));
        }
        let is_good = |&row: &usize| {
            bad.binary_search_by_key(&rows.record(row), |(record, _)| *record).is_err()
        };
        let keep: BooleanArray = (0..positions.len()).map(|row| is_good(&row)).collect();
        let records =
            (0..positions.len()).filter(is_good).map(|row| rows.record(row) as u32).collect();
        Ok((
            Rows {
                batch: filter_record_batch(&all, &keep)?,
                records: Some(records),
                is_partial: rows.is_partial,
            },
            bad,
        ))
    }
}
