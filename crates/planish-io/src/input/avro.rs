//! Avro container files as one table. Only the selected leaves are decoded, some blocks to a thread.

use std::collections::HashSet;
use std::io::{self, BufRead, BufReader, Read};
use std::sync::Arc;

use arrow_schema::Fields;
use planish_decode::AvroDecoder;
use planish_schema::avro::Writer;
use planish_schema::{Layout, Schema, Selection};

use super::stored::{StoredRows, guarded, merged_fields};
use super::{Input, Progress};
use crate::Error;
use crate::avro::container::{Block, Codec, Header};

/// About how many stored bytes a thread takes at a time.
const PART_BYTES: usize = 512 << 10;

/// A batch ends after about so many bytes of records. Compressed blocks may hold far more.
const BATCH_BYTES: usize = 8 * PART_BYTES;

const MISCOUNTED: &str = "a block has the wrong number of records";

/// What a file says of itself.
struct Description {
    header: Header,
    writer: Arc<Writer>,
    layout: Layout,
}

fn read_header(input: &Input, file: &mut impl Read) -> Result<Header, Error> {
    guarded(input, "Avro", || Header::read(file).map_err(worded))
}

fn header_of(input: &Input) -> Result<Header, Error> {
    read_header(input, &mut BufReader::new(input.bytes()?))
}

fn describe(input: &Input, header: Header) -> Result<Description, Error> {
    guarded(input, "Avro", || {
        let writer = Arc::new(Writer::parse(&header.schema).map_err(|error| error.to_string())?);
        let layout = Layout::new(writer.schema.clone(), &Selection::All);
        Ok::<_, String>(Description {
            header,
            writer,
            layout: layout.map_err(|error| error.to_string())?,
        })
    })
}

fn worded(error: io::Error) -> String {
    match error.kind() {
        io::ErrorKind::UnexpectedEof => "it is cut short".to_owned(),
        _ => error.to_string(),
    }
}

/// The schema of the last file that can read all of every other, as Avro resolves them. If none can,
/// the columns that they have between them.
pub fn avro_schema(inputs: &[Input]) -> Result<Arc<Schema>, Error> {
    let open = |input: &Input| describe(input, header_of(input)?);
    let (mut files, mut seen) = (Vec::new(), HashSet::new());
    for input in inputs.iter().rev() {
        let header = header_of(input)?;
        if seen.insert(header.schema.clone()) {
            files.push(describe(input, header)?);
        }
    }
    let reads = |reader: &Description, file: &Description| {
        AvroDecoder::new(&file.writer, &reader.layout).is_ok_and(|decoder| decoder.is_lossless())
    };
    let reads_all = |reader: &&Description| {
        files.iter().all(|file| std::ptr::eq(*reader, file) || reads(reader, file))
    };
    if let Some(reader) = files.iter().find(reads_all) {
        return Ok(reader.layout.schema.clone());
    }
    Ok(Schema::from_arrow(&merged_fields(inputs, |input| Ok(open(input)?.layout.arrow()))?).into())
}

/// The schema of a file, as it is written there.
pub fn avro_schema_text(input: &Input) -> Result<String, Error> {
    Ok(describe(input, header_of(input)?)?.header.schema)
}

impl Input {
    /// An Avro file with no records, whose schema is this text.
    pub fn empty_avro(name: &str, schema: &str) -> Self {
        let header = Header { schema: schema.to_owned(), codec: Codec::Null, marker: [0; 16] };
        Self::from_bytes(name, header.to_bytes())
    }
}

/// Some blocks of one file.
pub struct Blocks<'a> {
    /// The file.
    pub input: &'a Input,
    /// How many rows of it come before them.
    first_row: u64,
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
                    let file = Arc::new(describe(input, read_header(input, &mut stored)?)?);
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

impl<'a> Blocks<'a> {
    /// The columns of their file.
    pub fn fields(&self) -> Fields {
        self.file.layout.root.fields()
    }

    /// Their rows, in the columns of `layout`.
    pub fn read(
        self,
        layout: &Layout,
    ) -> Result<impl Iterator<Item = Result<StoredRows<'a>, Error>> + use<'a>, Error> {
        let Self { input, first_row, file, blocks } = self;
        let decoder = guarded(input, "Avro", || AvroDecoder::new(&file.writer, layout))?;
        let (blocks, block) = (blocks.into_iter(), Block { rows: 0, bytes: Vec::new() });
        let mut reading = Reading { input, file, decoder, blocks, block, at: 0, done: first_row };
        Ok(std::iter::from_fn(move || {
            let rows = guarded(input, "Avro", || {
                reading.next().map_err(|cause| format!("after record {}, {cause}", reading.done))
            });
            rows.transpose()
        }))
    }
}

struct Reading<'a> {
    input: &'a Input,
    file: Arc<Description>,
    decoder: AvroDecoder,
    blocks: std::vec::IntoIter<Block>,
    /// The block in hand, with the number of records that it has from `at` on.
    block: Block,
    at: usize,
    /// How many records of the file have been read.
    done: u64,
}

impl<'a> Reading<'a> {
    fn next(&mut self) -> Result<Option<StoredRows<'a>>, String> {
        let (first, mut size, mut bad) = (self.done, 0, None);
        while bad.is_none() && size < BATCH_BYTES && !self.decoder.is_full() && self.has_record()? {
            let (bytes, start) = (&self.block.bytes, self.at);
            self.at = match self.decoder.read(bytes, start) {
                Ok(end) => end,
                Err(_) if start == bytes.len() => return Err(MISCOUNTED.to_owned()),
                Err(datum) => {
                    let end =
                        datum.end.ok_or_else(|| format!("a block is damaged: {}", datum.cause))?;
                    bad = Some((datum.cause, bytes[start..end].to_vec()));
                    end
                }
            };
            (size, self.done) = (size + self.at - start, self.done + 1);
            self.block.rows -= 1;
        }
        let batch = self.decoder.finish().map_err(|error| error.to_string())?;
        let rows = StoredRows::new(self.input, first, batch);
        Ok((self.done > first).then(|| bad.into_iter().fold(rows, StoredRows::before)))
    }

    /// Moves on to the next block that has a record, if the one in hand has no more.
    fn has_record(&mut self) -> Result<bool, String> {
        while self.block.rows == 0 {
            if self.at < self.block.bytes.len() {
                return Err(MISCOUNTED.to_owned());
            }
            let Some(Block { rows, bytes }) = self.blocks.next() else { return Ok(false) };
            let bytes = self.file.header.codec.decompress(bytes).map_err(worded)?;
            (self.block, self.at) = (Block { rows, bytes }, 0);
        }
        Ok(true)
    }
}
