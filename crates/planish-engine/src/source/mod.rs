//! Where records come from, and how their type is settled.

mod features;
mod format;
mod learn;
mod outline;

use std::sync::Arc;

use arrow_schema::SchemaRef;
use planish_decode::{CsvDialect, Framer, Rules};
use planish_io::stream::{Inbox, Part, Writers};
use planish_io::{Error, Input, Scan};
use planish_schema::avro::Writer;
use planish_schema::limits::{DEFAULT_MAX_RECORD_SIZE, MAX_RECORD_SIZE_CEILING};
use planish_schema::{Layout, Path, Schema, Selection, TimeFormats};

use crate::{Settings, Table};
pub use format::InputFormat;
pub use learn::Inferred;
use learn::map_notices;
pub use outline::Outline;

/// Some records.
#[derive(Clone, Debug)]
pub struct Source {
    /// The inputs, in order.
    pub inputs: Vec<Input>,
    /// A table whose files take their place when the job starts. It needs a type, in any format.
    pub table: Option<Table>,
    /// What they hold.
    pub format: InputFormat,
    /// Where the records are in each JSON document, if they are not the documents themselves.
    pub records: Option<Path>,
    /// Their type. Without one, it is inferred from all of them. Parquet and Avro have their own.
    pub typing: Option<Typing>,
    /// What inference goes by in place of these records, which are a share of many.
    pub outline: Option<Arc<Outline>>,
    /// Whether every field is checked, and not only those that some step reads.
    pub is_validated: bool,
    /// The patterns by which inference takes strings for dates and times.
    pub times: TimeFormats,
    /// If it is set, inference keeps integers and fractions apart, and keeps as they are the objects
    /// that this selects whole. Both are then dynamic columns.
    pub verbatim: Option<Selection>,
    /// How CSV is spelt, unless that is to be guessed.
    pub csv: Option<CsvDialect>,
    /// The schema that bare Avro messages were written with.
    pub writer: Option<Arc<Writer>>,
    /// The size of the largest good record, in bytes.
    pub max_record_size: usize,
}

/// A type, and how values are made to fit it.
#[derive(Clone, Debug, PartialEq)]
pub struct Typing {
    /// The type.
    pub schema: Arc<Schema>,
    /// The coercions.
    pub rules: Rules,
}

impl Source {
    /// The JSON documents of `inputs`, with an inferred type.
    pub fn new(inputs: Vec<Input>) -> Self {
        Self {
            inputs,
            table: None,
            format: InputFormat::Json,
            records: None,
            typing: None,
            outline: None,
            is_validated: false,
            verbatim: None,
            csv: None,
            writer: None,
            times: TimeFormats::default(),
            max_record_size: DEFAULT_MAX_RECORD_SIZE,
        }
    }

    /// Copies each pipe to a temporary file, so that the source can be read more than once.
    pub fn make_repeatable(&mut self, settings: &Settings) -> Result<(), Error> {
        self.inputs.iter_mut().try_for_each(|input| input.make_repeatable(&settings.progress))
    }

    /// What a record is.
    pub(crate) fn framer(&self, lenient: bool) -> Result<Framer, Error> {
        let Self { format, records, max_record_size, typing, .. } = self;
        if !(1..=MAX_RECORD_SIZE_CEILING).contains(max_record_size) {
            return Err(Error::usage(
                "the limit on a record's size must be between 1 byte and 1 GiB",
            ));
        }
        match format {
            InputFormat::Json => {
                Framer::new(records.as_ref(), *max_record_size, lenient).map_err(Error::usage)
            }
            _ if records.is_some() => {
                Err(Error::usage(format!("{format} has no path to its records")))
            }
            _ if let Some(dialect) = format.features() => {
                Ok(Framer::features(dialect, *max_record_size, lenient))
            }
            _ if format.has_own_type() && typing.is_some() && self.table.is_none() => {
                Err(Error::usage(format!(
                    "{format} has its own type, which only a later step can change"
                )))
            }
            InputFormat::AvroMessages if self.inbox().is_none() => Err(Error::usage(
                "only a stream has Avro messages, and a file must be an Avro container",
            )),
            InputFormat::AvroMessages => Ok(Framer::whole_messages(*max_record_size, lenient)),
            InputFormat::Parquet | InputFormat::Avro if self.inbox().is_some() => {
                Err(Error::usage(format!("a message cannot be a {format} file")))
            }
            InputFormat::Thrift => (typing.as_ref())
                .and_then(|typing| Framer::thrift(&typing.schema, *max_record_size, lenient))
                .ok_or_else(|| {
                    Error::usage(
                        "Thrift messages do not name their fields, so they need a .thrift or \
                     .jar --schema",
                    )
                }),
            InputFormat::Lines if typing.is_none() => Err(Error::usage("lines need a schema")),
            InputFormat::Lines => Ok(Framer::lines(*max_record_size, lenient)),
            _ if let Some(dialect) = &self.csv => {
                Ok(Framer::stated_csv(dialect.clone(), *max_record_size, lenient))
            }
            _ => Ok(Framer::csv(*max_record_size, lenient)),
        }
    }

    /// A pass over the inputs, for a table of `width` columns.
    pub(crate) fn scan<'a>(
        &'a self,
        framer: &'a Framer,
        settings: &'a Settings,
        width: usize,
    ) -> Scan<'a> {
        // A narrow table's chunk stays in a core's cache; a wide one needs more rows to a batch.
        let chunk_size = (width * (8 << 10)).clamp(1 << 20, 16 << 20);
        Scan {
            inputs: &self.inputs,
            framer,
            threads: settings.threads(),
            chunk_size: settings.chunk_size.map_or(chunk_size, usize::from),
            max_chunks: u64::MAX,
            progress: &settings.progress,
        }
    }

    pub(crate) fn inbox(&self) -> Option<&Inbox> {
        self.inputs.first()?.inbox().map(Arc::as_ref)
    }

    /// The schemas of its messages, if they are Avro.
    pub(crate) fn writers(&self, settings: &Settings) -> Result<Option<Writers>, Error> {
        let inbox = self.inbox().filter(|_| self.format == InputFormat::AvroMessages);
        inbox
            .map(|inbox| inbox.writers(self.writer.as_ref(), &settings.progress.monitor()))
            .transpose()
    }

    /// The columns of `layout`, and after them those that tell of each record's message. Also
    /// returns what the latter hold. A record's own field wins a clash of names.
    pub(crate) fn with_envelope(&self, layout: &Layout) -> Result<(SchemaRef, Vec<Part>), Error> {
        let Some(inbox) = self.inbox() else {
            return Ok((layout.arrow(), Vec::new()));
        };
        let (own, mut columns) =
            (&layout.schema[layout.schema.root].fields, inbox.envelope_columns()?);
        columns.retain(|(column, _)| own.iter().all(|field| field.name != *column.name()));
        let (fields, parts): (Vec<_>, _) =
            columns.into_iter().map(|(field, part)| (field.into(), part)).unzip();
        Ok((arrow_schema::Schema::new([&layout.root.fields()[..], &fields].concat()).into(), parts))
    }
}
