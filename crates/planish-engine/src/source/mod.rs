//! Where records come from, and how their type is settled.

mod features;
mod outline;

use std::fmt;
use std::str::FromStr;
use std::sync::Arc;

use arrow_schema::SchemaRef;
use planish_decode::{CsvDialect, Framer, Inferrer, Records, Rules};
use planish_geo::Dialect;
use planish_io::stream::{Inbox, Part, Writers};
use planish_io::{
    Error, Input, Origins, Outlet, Scan, Stopped, Worker, avro_schema, parquet_fields,
};
use planish_schema::avro::Writer;
use planish_schema::limits::{DEFAULT_MAX_RECORD_SIZE, MAX_RECORD_SIZE_CEILING};
use planish_schema::{Layout, Path, Scalar, Schema, Selection, TimeFormats, Type};

use crate::{Settings, Table};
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

/// A form of input.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
#[non_exhaustive]
pub enum InputFormat {
    /// Objects: one a line, concatenated, indented or in an array.
    #[default]
    Json,
    /// Features of Esri JSON, enclosed in documents or not.
    Esri,
    /// The same of GeoJSON.
    GeoJson,
    /// Rows under a header, with commas, semicolons, tabs or bars between the cells.
    Csv,
    /// Parquet.
    Parquet,
    /// Avro container files.
    Avro,
    /// A stream's Avro records, in Confluent's frames or else bare.
    AvroMessages,
    /// Thrift messages, in any protocol or in base64. They need a Thrift schema.
    Thrift,
    /// Text with a record on each line, for a schema whose one field is text.
    Lines,
}

/// A type, and how values are made to fit it.
#[derive(Clone, Debug, PartialEq)]
pub struct Typing {
    /// The type.
    pub schema: Arc<Schema>,
    /// The coercions.
    pub rules: Rules,
}

/// A schema that was learnt from records.
#[derive(Clone, Debug)]
pub struct Inferred {
    /// The schema.
    pub schema: Arc<Schema>,
    /// What the user should be told about it.
    pub notices: Vec<String>,
}

impl InputFormat {
    /// What users call the formats.
    pub const NAMES: &[(&str, Self)] = &[
        ("json", Self::Json),
        ("esri", Self::Esri),
        ("geojson", Self::GeoJson),
        ("csv", Self::Csv),
        ("tsv", Self::Csv),
        ("parquet", Self::Parquet),
        ("avro", Self::Avro),
        ("thrift", Self::Thrift),
    ];

    /// The kind of features that its records are, if they are.
    pub fn features(self) -> Option<Dialect> {
        match self {
            Self::Esri => Some(Dialect::Esri),
            Self::GeoJson => Some(Dialect::GeoJson),
            _ => None,
        }
    }

    /// Whether a file stores the type of its records.
    pub fn has_own_type(self) -> bool {
        matches!(self, Self::Parquet | Self::Avro)
    }
}

impl FromStr for InputFormat {
    type Err = String;

    fn from_str(name: &str) -> Result<Self, String> {
        let row = Self::NAMES.iter().find(|row| row.0.eq_ignore_ascii_case(name));
        row.map(|row| row.1).ok_or_else(|| format!("no input format is called `{name}`"))
    }
}

impl fmt::Display for InputFormat {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(match self {
            Self::Json => "JSON",
            Self::Esri => "Esri JSON",
            Self::GeoJson => "GeoJSON",
            Self::Csv => "CSV",
            Self::Parquet => "Parquet",
            Self::Avro | Self::AvroMessages => "Avro",
            Self::Thrift => "Thrift",
            Self::Lines => "lines",
        })
    }
}

impl Inferred {
    /// The schema, with the rules under which its own records are read.
    pub fn typing(&self) -> Typing {
        Typing { schema: self.schema.clone(), rules: Rules::INFERRED }
    }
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

    /// Learns the type of the good records, whatever type is declared. A bad record is an error
    /// unless `lenient`.
    pub fn infer(&mut self, settings: &Settings, lenient: bool) -> Result<Inferred, Error> {
        if lenient || self.format.has_own_type() {
            self.make_repeatable(settings)?;
        }
        let (inferred, _) = self.learn(settings, lenient, &Selection::All, false)?;
        Layout::new(inferred.schema.clone(), &Selection::All).map_err(Error::Limit)?;
        Ok(inferred)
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

    /// The schema of the selected parts of the records, or with `samples` of the first records.
    /// Also returns whether all were seen.
    pub(crate) fn learn(
        &self,
        settings: &Settings,
        lenient: bool,
        selection: &Selection,
        samples: bool,
    ) -> Result<(Inferred, bool), Error> {
        if self.format.has_own_type() {
            let schema = match self.format {
                InputFormat::Avro if let Some(outline) = &self.outline => {
                    avro_schema(&outline.avro_files())?
                }
                InputFormat::Avro => avro_schema(&self.inputs)?,
                _ => Schema::from_arrow(&parquet_fields(&self.inputs)?).into(),
            };
            return Ok((Inferred { schema, notices: Vec::new() }, true));
        }
        if let Some(writers) = self.writers(settings)? {
            return Ok((Inferred { schema: writers.schema()?, notices: Vec::new() }, true));
        }
        if let Some(dialect) = self.format.features() {
            return Ok((self.learn_features(dialect, settings, lenient, selection, false)?, true));
        }
        if let (InputFormat::Thrift, Some(typing)) = (self.format, &self.typing) {
            return Ok((Inferred { schema: typing.schema.clone(), notices: Vec::new() }, true));
        }
        let (inferrer, is_complete) = self.inferrer(settings, lenient, selection, samples)?;
        Ok((self.concluded(inferrer.finish_with(self.verbatim.as_ref())), is_complete))
    }

    /// What has learnt from the records, and whether it has seen all.
    pub(crate) fn inferrer(
        &self,
        settings: &Settings,
        lenient: bool,
        selection: &Selection,
        samples: bool,
    ) -> Result<(Inferrer, bool), Error> {
        let (framer, selection) = (self.framer(lenient)?, Arc::new(selection.clone()));
        if let Some(outline) = &self.outline {
            let mut inferrer = Inferrer::new(selection);
            return outline.teach(&mut inferrer).map(|()| (inferrer, true));
        }
        let mut scan = self.scan(&framer, settings, 0);
        if samples {
            let size: u64 = self.inputs.iter().filter_map(Input::size).sum();
            scan.max_chunks = (size / scan.chunk_size as u64 / 128).clamp(2, 64);
        }
        let inferrer = || Inferrer::new(selection.clone()).with_times(&self.times);
        let (learners, is_complete) = scan.run(|| Ok(Learner { inferrer: inferrer(), lenient }))?;
        let mut merged = inferrer();
        learners.into_iter().for_each(|learner| merged.merge(learner.inferrer));
        Ok((merged, is_complete))
    }

    pub(crate) fn concluded(&self, (mut schema, maps): (Schema, Vec<String>)) -> Inferred {
        if self.format == InputFormat::Csv && self.csv.is_none() {
            // A cell has no kind of its own, so a column of several is simply text.
            let types = schema
                .records
                .iter_mut()
                .flat_map(|record| &mut record.fields)
                .map(|field| &mut field.slot.ty);
            types.filter(|ty| **ty == Type::Any).for_each(|ty| *ty = Type::Scalar(Scalar::Text));
        }
        let notices = map_notices(maps).collect();
        Inferred { schema: schema.into(), notices }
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

/// What the user is told of the objects at `paths`, which became maps.
fn map_notices(paths: Vec<String>) -> impl Iterator<Item = String> {
    let notice =
        |path| format!("`{path}` has over 1,000 distinct keys, so it is one column, a map");
    paths.into_iter().map(notice)
}

struct Learner {
    inferrer: Inferrer,
    lenient: bool,
}

impl Worker<'_> for Learner {
    fn records(&mut self) -> &mut dyn Records {
        &mut self.inferrer
    }

    fn take(&mut self, origins: &Origins, outlet: &Outlet) -> Result<(), Stopped> {
        self.inferrer.settle(outlet.chunk()).map_err(Error::Limit)?;
        origins.check(self.lenient)
    }
}
