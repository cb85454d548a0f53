//! Thrift messages to Arrow batches under a schema.
//!
//! [`wire`] reads the binary and compact protocols, [`shapes`] checks structs against their types,
//! and [`fill`] stores the fields that a job reads. The JSON protocol and default values are first
//! written as binary by [`encode`], so every rule is applied in one place.

mod encode;
mod fill;
mod shapes;
mod spell;
mod wire;

use std::sync::Arc;

use arrow_array::RecordBatch;
use arrow_schema::{ArrowError, SchemaRef};
use planish_schema::Layout;

pub(crate) use shapes::Shapes;
pub use wire::Protocol;
use wire::{Binary, Code, Compact, Reader};

pub(crate) use crate::binary::Flaw;
use crate::binary::Outcome;
use crate::builder::MAX_CELLS;
use crate::json::Json;
use crate::{Cause, Records};

/// Decodes messages into one batch at a time.
pub struct ThriftDecoder {
    root: fill::Node,
    pub(crate) shapes: Arc<Shapes>,
    schema: SchemaRef,
    width: usize,
    rows: usize,
    /// Values in the batch so far.
    cells: usize,
}

impl ThriftDecoder {
    /// Compiles a decoder, if the layout's schema is of Thrift types.
    pub fn new(layout: &Layout) -> Option<Self> {
        let shapes = Arc::new(Shapes::new(&layout.schema)?);
        Some(Self {
            root: fill::root(layout, &shapes),
            shapes,
            schema: layout.arrow(),
            width: layout.root.width().max(1),
            rows: 0,
            cells: 0,
        })
    }

    /// Takes the rows so far.
    pub fn finish(&mut self) -> Result<RecordBatch, ArrowError> {
        self.cells = 0;
        self.root.finish_batch(&self.schema, std::mem::take(&mut self.rows))
    }

    #[inline]
    fn decode<const P: bool>(&mut self, mut reader: Reader<P>) -> Outcome<usize> {
        let mut filler = fill::Filler { shapes: &self.shapes, cells: &mut self.cells };
        filler.value(&mut reader, Code::Struct, &mut self.root, self.rows)?;
        Ok(reader.at)
    }
}

impl Records for ThriftDecoder {
    fn attempt(&mut self, _: &[u8], _: usize) -> Option<usize> {
        None
    }

    fn read(&mut self, record: Json) -> Result<(), (usize, Cause)> {
        let binary = encode::message(&self.shapes.types, record);
        let end = binary.and_then(|binary| self.decode(Binary::new(&binary, 0)));
        end.map(drop).map_err(|flaw| (0, flaw.cause()))
    }

    fn read_thrift(&mut self, protocol: Protocol, bytes: &[u8], start: usize) -> Outcome<usize> {
        match protocol {
            Protocol::Binary => self.decode(Binary::new(bytes, start)),
            Protocol::Compact => self.decode(Compact::new(bytes, start)),
        }
    }

    fn keep(&mut self) {
        self.rows += 1;
        self.cells += self.width;
    }

    fn abandon(&mut self) {
        self.root.undo(self.rows..self.rows + 1);
    }

    fn clear(&mut self) {
        self.root.undo(0..std::mem::take(&mut self.rows));
        self.cells = 0;
    }

    fn is_full(&self) -> bool {
        self.cells >= MAX_CELLS
    }
}

impl Protocol {
    /// The end of the message at `start`, by its syntax alone.
    pub(crate) fn skip(self, bytes: &[u8], start: usize) -> Outcome<usize> {
        fn end<const P: bool>(mut reader: Reader<P>) -> Outcome<usize> {
            reader.skip(Code::Struct).map(|()| reader.at)
        }
        match self {
            Self::Binary => end(Binary::new(bytes, start)),
            Self::Compact => end(Compact::new(bytes, start)),
        }
    }
}
