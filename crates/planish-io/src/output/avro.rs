//! Avro container files, with a block of Snappy for each batch.

use std::collections::HashMap;
use std::hash::{BuildHasher, RandomState};
use std::io::{self, Write};

use arrow_array::RecordBatch;
use arrow_avro::reader::ReaderBuilder;
use arrow_avro::schema::SCHEMA_METADATA_KEY;
use arrow_avro::writer::WriterBuilder;
use arrow_avro::writer::format::AvroBinaryFormat;
use arrow_schema::{ArrowError, Schema, SchemaRef};

use super::{Encoder, Out, dynamic_as_text, text_schema};
use crate::avro::container::{Codec, Header, snappy};
use crate::columns;

pub(super) struct AvroEncoder {
    header: Header,
    text: SchemaRef,
    /// The same columns as the library has them, under names that Avro allows.
    legal: SchemaRef,
}

pub(super) fn start(mut out: Out, schema: &Schema) -> io::Result<(AvroEncoder, Out)> {
    let text = text_schema(schema);
    let random = RandomState::new();
    let header = Header {
        schema: planish_schema::avro::print(&planish_schema::Schema::from_arrow(text.fields())),
        codec: Codec::Snappy,
        marker: std::array::from_fn(|index| random.hash_one(index) as u8),
    };
    let start = header.to_bytes();
    let fields =
        ReaderBuilder::new().build(&start[..]).map_err(io::Error::other)?.schema().fields().clone();
    let metadata = HashMap::from([(SCHEMA_METADATA_KEY.to_owned(), header.schema.clone())]);
    out.write_all(&start)?;
    Ok((
        AvroEncoder { header, text, legal: Schema::new_with_metadata(fields, metadata).into() },
        out,
    ))
}

impl AvroEncoder {
    fn block(&self, batch: &RecordBatch) -> Result<Vec<u8>, ArrowError> {
        let text = dynamic_as_text(batch, &self.text)?;
        let legal = text
            .columns()
            .iter()
            .zip(self.legal.fields())
            .map(|(array, to)| columns::by_position(array, to.data_type(), &columns::fit));
        let legal =
            columns::batch(&self.legal, legal.collect::<Result<_, _>>()?, batch.num_rows())?;
        let mut encoder =
            WriterBuilder::new((*self.legal).clone()).build_encoder::<AvroBinaryFormat>()?;
        encoder.encode(&legal)?;
        let mut block = Vec::new();
        if batch.num_rows() > 0 {
            self.header.write_block(
                batch.num_rows(),
                &snappy(encoder.flush().bytes())?,
                &mut block,
            );
        }
        Ok(block)
    }
}

impl Encoder for AvroEncoder {
    type Part = Vec<u8>;

    fn encode(&self, batch: &RecordBatch) -> io::Result<(Vec<u8>, usize)> {
        let block = self.block(batch).map_err(io::Error::other)?;
        let size = block.len();
        Ok((block, size))
    }
}
