//! Decodes a text column again, as records of its own.

use std::sync::Arc;

use arrow_array::RecordBatch;
use arrow_array::cast::AsArray;
use arrow_schema::{DataType, Schema, SchemaRef};
use planish_decode::{Cause, ColumnDecoder};
use planish_io::{Error, columns, dynamic_as_text, text_schema};
use planish_schema::did_you_mean;

use crate::{Applied, Parse, Transform};

pub struct Parser {
    column: usize,
    decoder: ColumnDecoder,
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
        let decoder = ColumnDecoder::of_records((*step.typing.schema).clone(), step.typing.rules);
        let (decoder, mut fields) = (decoder.map_err(Error::usage)?, input.fields().to_vec());
        fields[column] = decoder.field(name).into();
        Ok(Self { column, decoder, schema: Arc::new(Schema::new(fields)) })
    }
}

impl Transform for Parser {
    fn schema(&self) -> SchemaRef {
        self.schema.clone()
    }

    fn apply(&self, batch: &RecordBatch) -> Result<Applied, Cause> {
        let texts = batch.project(&[self.column])?;
        let texts = dynamic_as_text(&texts, &text_schema(texts.schema_ref()))?;
        let mut columns = batch.columns().to_vec();
        columns[self.column] = self.decoder.decode(texts.column(0).as_string(), |_, cause| {
            let path = [self.schema.field(self.column).name(), &*cause.field].join(".");
            Err(Cause { field: path.trim_end_matches('.').to_owned(), ..cause })
        })?;
        Ok(columns::batch(&self.schema, columns, batch.num_rows())?.into())
    }
}
