//! Decodes a text column again, as records of its own.

use std::sync::Arc;

use arrow_array::cast::AsArray;
use arrow_array::{RecordBatch, StructArray, UInt32Array};
use arrow_schema::{DataType, Field, Schema, SchemaRef};
use arrow_select::take::take;
use planish_decode::json::Json;
use planish_decode::{Cause, Decoder, Rules};
use planish_io::{Error, columns};
use planish_schema::{Dynamic, Layout, Selection, did_you_mean};

use super::failed;
use crate::{Applied, Parse, Transform};

pub struct Parser {
    column: usize,
    layout: Layout,
    rules: Rules,
    schema: SchemaRef,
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
        Decoder::new(&layout, step.typing.rules).map_err(Error::usage)?;
        let mut fields = input.fields().to_vec();
        fields[column] = Arc::new(Field::new_struct(name, layout.root.fields(), true));
        Ok(Self { column, layout, rules: step.typing.rules, schema: Arc::new(Schema::new(fields)) })
    }
}

impl Transform for Parser {
    fn schema(&self) -> SchemaRef {
        self.schema.clone()
    }

    fn apply(&self, batch: &RecordBatch) -> Result<Applied, Cause> {
        let field = batch.schema_ref().field(self.column);
        let is_dynamic = Dynamic::of(field).is_some();
        let mut decoder = Decoder::new(&self.layout, self.rules).map_err(failed)?;
        let texts = batch.column(self.column).as_string::<i32>();
        for text in texts.iter().flatten().map(str::as_bytes) {
            let text = if is_dynamic { Json::checked(text).text() } else { text.into() };
            decoder.push(&text).map_err(|cause| {
                let path = [field.name(), &*cause.field].join(".");
                Cause { field: path.trim_end_matches('.').to_owned(), ..cause }
            })?;
        }
        let mut decoded = 0..;
        let positions: UInt32Array =
            texts.iter().map(|text| text.and_then(|_| decoded.next())).collect();
        let records = StructArray::from(decoder.finish().map_err(failed)?);
        let mut columns = batch.columns().to_vec();
        columns[self.column] = take(&records, &positions, None).map_err(failed)?;
        columns::batch(&self.schema, columns, batch.num_rows()).map(Applied::from).map_err(failed)
    }
}
