//! A job as plain data: a source, and steps that each take the outputs of earlier ones.

use std::num::NonZeroUsize;
use std::sync::Arc;

use planish_decode::{Framer, Rules};
use planish_io::{Error, Format, Input, Options, Progress, Scan, Target};
use planish_schema::limits::{DEFAULT_MAX_RECORD_SIZE, MAX_RECORD_SIZE_CEILING};
use planish_schema::{Path, Schema, Selection};

/// A graph of steps. It has no cycle, because a step can only name outputs that exist already.
///
/// The source and each step have a good and a bad output, and an output may feed any number of
/// steps. A bad record stops the job unless something takes the bad output that it reaches.
#[derive(Clone, Debug)]
pub struct Job {
    /// Where the records come from.
    pub source: Source,
    pub(crate) steps: Vec<(Vec<Port>, Step)>,
    /// The most threads to use. By default, one for each core.
    pub threads: Option<NonZeroUsize>,
    /// How many bytes of input a thread takes at a time. By default, what suits the table's width.
    /// The rows are the same for any size.
    pub chunk_size: Option<NonZeroUsize>,
    /// Is told how far the job has got.
    pub progress: Arc<Progress>,
}

/// Records in JSON.
#[derive(Clone, Debug)]
pub struct Source {
    /// The inputs, in order.
    pub inputs: Vec<Input>,
    /// Where the records are in each document, if they are not the documents themselves.
    pub records: Option<Path>,
    /// Their type. Without one, it is inferred from all of them.
    pub typing: Option<Typing>,
    /// The size of the largest good record, in bytes.
    pub max_record_size: usize,
}

/// A declared type, and how values are made to fit it.
#[derive(Clone, Debug)]
pub struct Typing {
    /// The type.
    pub schema: Arc<Schema>,
    /// The coercions.
    pub rules: Rules,
}

/// Something that is done with rows.
#[derive(Clone, Debug)]
pub enum Step {
    /// Makes nested rows flat.
    Flatten(Flatten),
    /// Decodes a text column again.
    Parse(Parse),
    /// Writes the rows. Nothing comes out of this step.
    Write(Output),
}

/// One column for each leaf, or for each named field.
#[derive(Clone, Debug, Default)]
pub struct Flatten {
    /// Arrays that get a row for each element. Paths nest where one is inside another, and
    /// otherwise multiply.
    pub explode: Vec<Path>,
    /// The only columns, by name; or none, for every leaf.
    pub fields: Vec<(String, Path)>,
}

/// Replaces a column of JSON text with a struct. A text that does not fit makes its source record
/// bad, with all of that record's rows.
#[derive(Clone, Debug)]
pub struct Parse {
    /// The name of a top-level text column.
    pub column: String,
    /// The type of the object in each text.
    pub typing: Typing,
}

/// A sink.
#[derive(Clone, Debug)]
pub struct Output {
    /// Where it writes.
    pub target: Target,
    /// In what form.
    pub format: Format,
    /// The form's settings.
    pub options: Options,
}

/// An output of the source or of a step.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Port {
    /// 0 for the source, then the steps in the order in which they were added.
    pub(crate) node: usize,
    pub(crate) is_bad: bool,
}

/// The two outputs of the source or of a step.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Ports {
    /// The rows.
    pub good: Port,
    /// A row for each bad record, with the columns of [`planish_io::Reject::schema`]. Only a sink
    /// can take it.
    pub bad: Port,
}

impl Ports {
    pub(crate) const fn of(node: usize) -> Self {
        Self { good: Port { node, is_bad: false }, bad: Port { node, is_bad: true } }
    }
}

impl Source {
    /// The documents of `inputs`, with an inferred type.
    pub fn new(inputs: Vec<Input>) -> Self {
        Self { inputs, records: None, typing: None, max_record_size: DEFAULT_MAX_RECORD_SIZE }
    }
}

impl Job {
    /// The outputs of the source.
    pub const SOURCE: Ports = Ports::of(0);

    /// A job with no step yet.
    pub fn new(source: Source) -> Self {
        Self {
            source,
            steps: Vec::new(),
            threads: None,
            chunk_size: None,
            progress: Arc::default(),
        }
    }

    /// Adds `step`, fed by `inputs`, which must all have the same columns.
    pub fn add(&mut self, inputs: &[Port], step: Step) -> Ports {
        self.steps.push((inputs.to_vec(), step));
        Ports::of(self.steps.len())
    }

    pub(crate) fn outputs(&self) -> impl Iterator<Item = &Output> {
        self.steps.iter().filter_map(|(_, step)| {
            if let Step::Write(output) = step { Some(output) } else { None }
        })
    }

    fn consumers(&self, port: Port) -> impl Iterator<Item = &Step> {
        self.steps.iter().filter(move |(inputs, _)| inputs.contains(&port)).map(|(_, step)| step)
    }

    /// Refuses what is wrong whatever the data holds, and returns what a record is.
    pub(crate) fn check(&self) -> Result<Framer, Error> {
        for (index, (inputs, step)) in self.steps.iter().enumerate() {
            let has_rows = |port: &Port| {
                port.node <= index
                    && (port.node == 0 || !matches!(self.steps[port.node - 1].1, Step::Write(_)))
            };
            if inputs.is_empty() || !inputs.iter().all(has_rows) {
                return Err(Error::usage(
                    "a step must take the outputs of the source or of earlier steps",
                ));
            }
            if inputs.iter().any(|port| port.is_bad) && !matches!(step, Step::Write(_)) {
                return Err(Error::usage("only a sink can take bad records"));
            }
        }
        let targets: Vec<_> = self.outputs().map(|output| &output.target).collect();
        for (index, target) in targets.iter().enumerate() {
            target.check_apart(&self.source.inputs, &targets[..index])?;
        }
        let Source { records, max_record_size, .. } = &self.source;
        if !(1..=MAX_RECORD_SIZE_CEILING).contains(max_record_size) {
            return Err(Error::usage(
                "the limit on a record's size must be between 1 byte and 1 GiB",
            ));
        }
        let lenient = self.consumers(Self::SOURCE.bad).next().is_some();
        Framer::new(records.as_ref(), *max_record_size, lenient).map_err(Error::usage)
    }

    /// The parts of a record that some step reads. `tap` is an output that the caller reads.
    pub(crate) fn selection(&self, tap: Option<Port>) -> Selection {
        let mut selection = Selection::nothing();
        let mut consumers = self.consumers(Self::SOURCE.good).peekable();
        if consumers.peek().is_none() || tap == Some(Self::SOURCE.good) {
            return Selection::All;
        }
        for step in consumers {
            match step {
                Step::Flatten(Flatten { explode, fields }) if !fields.is_empty() => {
                    explode
                        .iter()
                        .for_each(|path| selection.add(path.names(), &Selection::nothing()));
                    fields
                        .iter()
                        .for_each(|(_, path)| selection.add(path.names(), &Selection::All));
                }
                _ => return Selection::All,
            }
        }
        selection
    }

    /// A pass over the inputs, for a table of `width` columns.
    pub(crate) fn scan<'a>(&'a self, framer: &'a Framer, width: usize) -> Scan<'a> {
        // A narrow table's chunk stays in a core's cache; a wide one needs more rows to a batch.
        let chunk_size = (width * (8 << 10)).clamp(1 << 20, 16 << 20);
        Scan {
            inputs: &self.source.inputs,
            framer,
            threads: self
                .threads
                .or_else(|| std::thread::available_parallelism().ok())
                .map_or(1, usize::from),
            chunk_size: self.chunk_size.map_or(chunk_size, usize::from),
            max_chunks: u64::MAX,
            progress: &self.progress,
        }
    }
}
