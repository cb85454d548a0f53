//! Avro container files as one table. Only the selected columns are decoded, some blocks to a thread.

use std::collections::HashSet;
use std::io::{self, BufRead, BufReader, Read};
use std::sync::Arc;

use arrow_array::{RecordBatch, StructArray};
use arrow_avro::reader::ReaderBuilder;
use arrow_schema::{ArrowError, Fields, SchemaRef};
use planish_schema::{Layout, RecordId, Scalar, Schema, Selection, Slot, Type, avro};

use super::stored::{guarded, merged_fields};
use super::{Input, Progress};
use crate::avro::container::{Block, Codec, Header};
use crate::avro::relabel::relabel;
use crate::columns::{batch, fit_struct};
use crate::{Error, dynamic_as_text, text_schema};

/// About how many stored bytes a thread takes at a time.
const PART_BYTES: usize = 512 << 10;

/// What a file says of itself.
struct Description {
    header: Header,
    layout: Layout,
}

fn describe(input: &Input, file: &mut impl Read) -> Result<Description, Error> {
    guarded(input, "Avro", || {
        let header = Header::read(file).map_err(worded)?;
        let schema = avro::parse(&header.schema, None).map_err(|error| error.to_string())?;
        let layout =
            Layout::new(schema.into(), &Selection::All).map_err(|error| error.to_string())?;
        let mut fields = layout.schema.records.iter().flat_map(|record| &record.fields);
        if let Some(field) = fields.find(|field| has_endless_array(&layout.schema, &field.slot.ty))
        {
            return Err(format!(
                "`{}` has an array whose items take no bytes, which is not supported",
                field.name
            ));
        }
        Ok(Description { header, layout })
    })
}

/// Nothing bounds the number of items that take no bytes, so a damaged count would hang the library.
fn has_endless_array(schema: &Schema, ty: &Type) -> bool {
    match ty {
        Type::List(item) => {
            takes_no_bytes(schema, item, &mut HashSet::new()) || has_endless_array(schema, &item.ty)
        }
        Type::Map(value) => has_endless_array(schema, &value.ty),
        Type::Union(branches) => branches.iter().any(|branch| has_endless_array(schema, branch)),
        _ => false,
    }
}

fn takes_no_bytes(schema: &Schema, slot: &Slot, seen: &mut HashSet<RecordId>) -> bool {
    match (&slot.ty, slot.nullable) {
        (Type::Scalar(Scalar::Null), _) | (Type::Scalar(Scalar::Fixed(0)), false) => true,
        (Type::Record(id), false) => {
            !seen.insert(*id)
                || schema[*id].fields.iter().all(|field| takes_no_bytes(schema, &field.slot, seen))
        }
        _ => false,
    }
}

fn worded(error: io::Error) -> String {
    match error.kind() {
        io::ErrorKind::UnexpectedEof => "it is cut short".to_owned(),
        _ => error.to_string(),
    }
}

/// The files' schema, or if they differ, the columns that they have between them.
pub fn avro_schema(inputs: &[Input]) -> Result<Arc<Schema>, Error> {
    let layout = |input: &Input| {
        describe(input, &mut BufReader::new(input.bytes()?)).map(|file| file.layout)
    };
    let mut layouts = inputs.iter().map(layout);
    if let Some(first) = layouts.next().transpose()?
        && layouts.all(|other| other.is_ok_and(|other| other.schema == first.schema))
    {
        return Ok(first.schema);
    }
    Ok(Schema::from_arrow(&merged_fields(inputs, |input| Ok(layout(input)?.arrow()))?).into())
}

/// Some blocks of one file.
pub struct Blocks<'a> {
    /// The file.
    pub input: &'a Input,
    /// How many rows of it come before them.
    pub first_row: u64,
    file: Arc<Description>,
    blocks: Vec<Block>,
}

/// The blocks of the files, in order. A file is opened when its turn comes.
pub fn avro_blocks<'a>(
    inputs: &'a [Input],
    progress: &'a Progress,
) -> impl Iterator<Item = Result<Blocks<'a>, Error>> + Send {
    progress.start(inputs);
    inputs.iter().flat_map(move |input| {
        let (mut opened, mut first_row) = (None, 0);
        let mut next = move || {
            let (stored, file) = match &mut opened {
                Some(opened) => opened,
                None => {
                    let stored =
                        input.stored_bytes(progress).map_err(|error| input.error(error))?;
                    let mut stored = BufReader::new(stored);
                    let file = Arc::new(describe(input, &mut stored)?);
                    opened.insert((stored, file))
                }
            };
            let mut part = Blocks { input, first_row, file: file.clone(), blocks: Vec::new() };
            let mut size = 0;
            while size < PART_BYTES
                && !stored.fill_buf().map_err(|error| input.error(error))?.is_empty()
            {
                let block = guarded(input, "Avro", || {
                    let place = |cause| format!("after record {first_row}, {cause}");
                    file.header.read_block(stored).map_err(worded).map_err(place)
                })?;
                size += block.bytes.len() + file.header.marker.len();
                first_row += block.rows as u64;
                part.blocks.push(block);
            }
            Ok((size > 0).then_some(part))
        };
        std::iter::from_fn(move || next().transpose())
    })
}

impl Blocks<'_> {
    /// The columns of their file.
    pub fn fields(&self) -> Fields {
        self.file.layout.root.fields()
    }

    /// Their rows, with the columns of `schema` alone.
    pub fn read(&self, schema: &SchemaRef) -> impl Iterator<Item = Result<RecordBatch, Error>> {
        let (mut blocks, mut done) = (self.blocks.iter().peekable(), self.first_row);
        std::iter::from_fn(move || {
            blocks.peek()?;
            Some(guarded(self.input, "Avro", || {
                let first = done + 1;
                let mut decode = || {
                    let mut records = Vec::with_capacity(2 * PART_BYTES);
                    // Compressed blocks may hold far more than their size.
                    while let Some(block) = blocks.next_if(|_| records.len() < 8 * PART_BYTES) {
                        done += block.rows as u64;
                        self.file.header.codec.decompress(&block.bytes, &mut records)?;
                    }
                    self.decode(&records, (done + 1 - first) as usize, schema)
                };
                decode().map_err(|error| format!("in records {first} to {done}: {error}"))
            }))
        })
    }

    fn decode(
        &self,
        records: &[u8],
        rows: usize,
        schema: &SchemaRef,
    ) -> Result<RecordBatch, ArrowError> {
        let miscounted =
            || ArrowError::ParseError("a block has the wrong number of records".to_owned());
        if rows > records.len() || (rows == 0 && !records.is_empty()) {
            return Err(miscounted());
        }
        let own = self.file.layout.arrow();
        let is_wanted = |&at: &usize| schema.fields().find(own.field(at).name()).is_some();
        let mut wanted: Vec<_> = (0..own.fields().len()).filter(is_wanted).collect();
        // The library counts rows by their columns.
        wanted.extend(wanted.is_empty().then_some(0));

        // The library goes round for ever on bytes that are left after a block's last record. So
        // the block claims a second batch, which must not be there.
        let header = Header { codec: Codec::Null, ..self.file.header.clone() };

        let mut reader = ReaderBuilder::new().with_batch_size(rows.max(1));
        // A projection makes every field slower.
        if wanted.len() < own.fields().len() {
            reader = reader.with_projection(wanted.clone());
        }
        let mut reader = reader.build(header.file(2 * rows, records)).map_err(|error| {
            ArrowError::SchemaError(format!(
                "a recursive type, or another that is not supported ({error})"
            ))
        })?;
        let Some(read) = reader.next().transpose()? else {
            return Ok(RecordBatch::new_empty(schema.clone()));
        };
        if read.num_rows() != rows || reader.next().is_some() {
            return Err(miscounted());
        }

        let own = Arc::new(own.project(&wanted)?);
        let columns = read.columns().iter().zip(own.fields()).map(|(array, to)| relabel(array, to));
        let mut read = batch(&own, columns.collect::<Result<_, _>>()?, rows)?;
        if text_schema(schema) == *schema {
            read = dynamic_as_text(&read, &text_schema(&own))?;
        }
        batch(
            schema,
            fit_struct(&StructArray::from(read), schema.fields())?.columns().to_vec(),
            rows,
        )
    }
}
