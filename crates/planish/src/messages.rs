//! Decoding for programs that have their own source of messages, and their own threads.

use std::sync::Arc;

use arrow_array::RecordBatch;
use arrow_schema::{ArrowError, SchemaRef};
use planish_decode::{Decoder, ThriftDecoder};
use planish_io::{dynamic_as_text, text_schema};
use planish_schema::limits::DEFAULT_MAX_RECORD_SIZE;
use planish_schema::{Layout, Selection};

use crate::{Cause, Error, Rules, Schema};

/// Turns messages, each of one record, into Arrow batches. It is built once from a schema, does no
/// I/O and starts no thread.
///
/// A message is JSON; or, under a Thrift schema, Thrift in any protocol.
///
/// ```
/// let schema = planish::spl::parse("type Room = rstring name, uint8 floor;", None)?;
/// let mut decoder = planish::MessageDecoder::new(schema)?;
///
/// decoder.push(br#"{"name": "lobby"}"#)?;
/// let cause = decoder.push(br#"{"name": "cellar", "floor": -1}"#).unwrap_err();
/// assert_eq!((&*cause.field, &*cause.expected), ("floor", "uint8"));
///
/// assert_eq!(decoder.flush()?.num_rows(), 1);
/// # Ok::<(), Box<dyn std::error::Error>>(())
/// ```
pub struct MessageDecoder {
    decoding: Decoding,
    schema: SchemaRef,
    rows: usize,
}

enum Decoding {
    Json(Box<Decoder>),
    Thrift(Box<ThriftDecoder>),
}

impl MessageDecoder {
    /// A decoder that takes what [`crate::convert`] takes under `schema`.
    pub fn new(schema: impl Into<Arc<Schema>>) -> Result<Self, Error> {
        let schema = schema.into();
        let rules = Rules::READER.for_schema(&schema);
        Self::with_rules(schema, rules)
    }

    /// A decoder that coerces JSON by `rules`.
    pub fn with_rules(schema: impl Into<Arc<Schema>>, rules: Rules) -> Result<Self, Error> {
        let layout = Layout::new(schema.into(), &Selection::All).map_err(Error::usage)?;
        let decoding = match ThriftDecoder::new(&layout) {
            Some(decoder) => Decoding::Thrift(decoder.into()),
            None => Decoding::Json(Decoder::new(&layout, rules).map_err(Error::usage)?.into()),
        };
        Ok(Self { decoding, schema: text_schema(&layout.arrow()), rows: 0 })
    }

    /// The columns of every batch.
    pub fn schema(&self) -> SchemaRef {
        self.schema.clone()
    }

    /// Adds a row for `message`. A bad one adds nothing, and the rows before it are kept.
    pub fn push(&mut self, message: &[u8]) -> Result<(), Cause> {
        match &mut self.decoding {
            _ if message.len() > DEFAULT_MAX_RECORD_SIZE => {
                return Err(Cause::whole("a message of up to 256 MiB", "a larger one"));
            }
            Decoding::Json(decoder) => decoder.push(message)?,
            Decoding::Thrift(decoder) => decoder.push(message)?,
        }
        self.rows += 1;
        Ok(())
    }

    /// How many rows are waiting.
    pub fn len(&self) -> usize {
        self.rows
    }

    /// Whether none is.
    pub fn is_empty(&self) -> bool {
        self.rows == 0
    }

    /// Takes the rows so far. A batch can hold 2 GiB of text in each column.
    pub fn flush(&mut self) -> Result<RecordBatch, ArrowError> {
        self.rows = 0;
        let batch = match &mut self.decoding {
            Decoding::Json(decoder) => decoder.finish()?,
            Decoding::Thrift(decoder) => decoder.finish()?,
        };
        dynamic_as_text(&batch, &self.schema)
    }
}
