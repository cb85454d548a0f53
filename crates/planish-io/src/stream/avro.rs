//! Avro messages: each is one record, bare or after Confluent's frame, which names its schema.

use std::collections::BTreeMap;
use std::sync::Arc;

use arrow_array::RecordBatch;
use arrow_schema::{ArrowError, DataType, Field, Fields, SchemaRef};
use arrow_select::interleave::interleave_record_batch;
use planish_decode::json::Json;
use planish_decode::{AvroDecoder, Cause, Records};
use planish_schema::avro::Writer;
use planish_schema::{Dynamic, Layout, Schema, Selection, is_always_null, list_of};

use super::{Inbox, Monitor};
use crate::Error;

/// The schemas that some messages were written with.
pub enum Writers {
    /// The one of messages that have no frame.
    Bare(Arc<Writer>),
    /// By their ids in a registry.
    Framed(BTreeMap<u32, Arc<Writer>>),
}

/// A zero, the id of the schema, and the record.
fn unframe(message: &[u8]) -> Option<(u32, &[u8])> {
    let (id, record) = message.strip_prefix(&[0])?.split_first_chunk()?;
    Some((u32::from_be_bytes(*id), record))
}

impl Inbox {
    /// The writers of the messages in hand. Without a registry, that is `stated`.
    pub fn writers(
        &self,
        stated: Option<&Arc<Writer>>,
        monitor: &Monitor,
    ) -> Result<Writers, Error> {
        let Some(registry) = &self.reading.registry else {
            let cause = "Avro messages do not name their fields, so they need --schema-registry or an .avsc --schema";
            return stated.cloned().map(Writers::Bare).ok_or_else(|| Error::usage(cause));
        };
        self.fill(monitor)?;
        let mut ids = std::collections::BTreeSet::new();
        self.for_each_block(|messages| {
            ids.extend(messages.iter().filter_map(|message| Some(unframe(message.value)?.0)));
            Ok(())
        })?;
        let mut writers = BTreeMap::new();
        for id in ids {
            let refuse = |error| {
                self.error(std::io::Error::other(format!("schema {id} of the registry: {error}")))
            };
            let text = registry.schema(id, monitor)?;
            let writer = text.map(|text| Writer::parse(&text).map_err(refuse)).transpose()?;
            writers.extend(writer.map(|writer| (id, writer.into())));
        }
        Ok(Writers::Framed(writers))
    }
}

impl Writers {
    fn all(&self) -> Vec<(u32, &Arc<Writer>)> {
        match self {
            Self::Bare(writer) => vec![(0, writer)],
            Self::Framed(writers) => writers.iter().map(|(id, writer)| (*id, writer)).collect(),
        }
    }

    /// A type that holds the records of them all. Where they disagree, a column is dynamic.
    pub fn schema(&self) -> Result<Arc<Schema>, Error> {
        let writers = self.all();
        if let [(_, only)] = writers[..] {
            return Ok(only.schema.clone());
        }
        let mut all = Fields::empty();
        for (_, writer) in writers {
            let layout =
                Layout::new(writer.schema.clone(), &Selection::All).map_err(Error::Limit)?;
            all = joined(&all, &layout.root.fields());
        }
        Ok(Schema::from_arrow(&all).into())
    }
}

fn joined(ours: &Fields, theirs: &Fields) -> Fields {
    let new = theirs.iter().filter(|field| ours.find(field.name()).is_none());
    let field =
        |own: &Field| theirs.find(own.name()).map_or(own.clone(), |(_, other)| join(own, other));
    ours.iter().chain(new).map(|own| field(own).with_nullable(true)).collect()
}

fn join(ours: &Field, theirs: &Field) -> Field {
    use DataType::*;
    match (ours.data_type(), theirs.data_type()) {
        _ if is_always_null(ours) => theirs.clone(),
        (a, b) if is_always_null(theirs) || (a == b && ours.metadata() == theirs.metadata()) => {
            ours.clone()
        }
        (Int32 | Int64, Int32 | Int64) => ours.clone().with_data_type(Int64),
        (Struct(a), Struct(b)) => ours.clone().with_data_type(Struct(joined(a, b))),
        (List(a), List(b)) => list_of(ours.name(), join(a, b)),
        _ => Dynamic::Mixed.field(ours.name(), true),
    }
}

/// Decodes the messages of several writers into one batch at a time, in their order.
pub struct AvroMessages {
    is_framed: bool,
    /// For each id, in order: its decoder, or why its records cannot be read.
    decoders: Vec<(u32, Result<AvroDecoder, String>)>,
    counts: Vec<usize>,
    /// For each row: its decoder, and its place among that one's rows.
    order: Vec<(usize, usize)>,
    is_full: bool,
    schema: SchemaRef,
}

impl AvroMessages {
    /// One that resolves each writer's records against `layout`.
    pub fn new(writers: &Writers, layout: &Layout) -> Self {
        let decoder =
            |(id, writer)| (id, AvroDecoder::new(writer, layout).map_err(|own| own.to_string()));
        let decoders: Vec<_> = writers.all().into_iter().map(decoder).collect();
        let (is_framed, counts) = (matches!(writers, Writers::Framed(_)), vec![0; decoders.len()]);
        Self {
            is_framed,
            decoders,
            counts,
            order: Vec::new(),
            is_full: false,
            schema: layout.arrow(),
        }
    }

    /// Takes the rows so far.
    pub fn finish(&mut self) -> Result<RecordBatch, ArrowError> {
        let empty = || RecordBatch::new_empty(self.schema.clone());
        let finish = |(_, own): &mut (_, Result<AvroDecoder, _>)| {
            own.as_mut().map_or_else(|_| Ok(empty()), AvroDecoder::finish)
        };
        let batches = self.decoders.iter_mut().map(finish).collect::<Result<Vec<_>, _>>()?;
        let order = std::mem::take(&mut self.order);
        self.counts.fill(0);
        self.is_full = false;
        match batches.iter().find(|batch| batch.num_rows() == order.len()) {
            Some(only) => Ok(only.clone()),
            None if self.schema.fields().is_empty() => {
                crate::columns::batch(&self.schema, Vec::new(), order.len())
            }
            None if order.is_empty() => Ok(empty()),
            None => interleave_record_batch(&batches.iter().collect::<Vec<_>>(), &order),
        }
    }
}

impl Records for AvroMessages {
    fn attempt(&mut self, _: &[u8], _: usize) -> Option<usize> {
        None
    }

    fn read(&mut self, _: Json) -> Result<(), (usize, Cause)> {
        Err((0, Cause::whole("Avro", "JSON")))
    }

    fn read_line(&mut self, message: &[u8]) -> Result<(), Cause> {
        let parts = if self.is_framed { unframe(message) } else { Some((0, message)) };
        let (id, record) =
            parts.ok_or_else(|| Cause::whole("a zero and the id of a schema", "other bytes"))?;
        let unknown = |_| Cause::whole("the id of a schema in the registry", id.to_string());
        let index = self.decoders.binary_search_by_key(&id, |own| own.0).map_err(unknown)?;
        let misfit = |cause: &mut String| {
            Cause::whole("a record of the schema", format!("one of schema {id}, where {cause}"))
        };
        let decoder = self.decoders[index].1.as_mut().map_err(misfit)?;
        decoder.push(record)?;
        self.is_full |= decoder.is_full();
        self.order.push((index, self.counts[index]));
        self.counts[index] += 1;
        Ok(())
    }

    fn is_full(&self) -> bool {
        self.is_full
    }
}
