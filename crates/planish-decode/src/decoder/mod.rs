//! JSON records to Arrow batches under a schema.
//!
//! The layout is compiled once into a tree of column builders. [`fast`] fills them in one pass
//! over the text, and [`plain`] is its twin, which gets whatever the fast pass gives up on.
//! [`track`] is a short cut for records that are spelt like earlier ones.

mod checked;
mod column;
mod compile;
mod fast;
mod plain;
mod row;
mod track;

use std::cell::Cell;

use arrow_array::RecordBatch;
use arrow_schema::{ArrowError, SchemaRef};
use fearless_simd::{Level, Simd, dispatch};
use planish_schema::{Layout, RecordId, Scalar, Slot, Type, named, same_but_for_case};

pub use column::{ColumnDecoder, TypeError};
pub use compile::DefaultError;

use crate::builder::{Builder, MAX_CELLS, VALID, Values, cell};
use crate::coerce::Datum;
use crate::conform::Conformer;
use crate::frame::{RowReader, Stretch};
use crate::json::Json;
use crate::json::scan::{BLOCK, skip_space};
use crate::keys::Keys;
use crate::{Cause, Records, Rules, Wanted, frame};

type Node = Builder<Reading, Box<Object>>;

/// How a column's values are read.
struct Reading {
    form: Form,
    /// Whether a literal null is simply stored.
    takes_null: bool,
    /// Whether it is an element that is left out if it is null.
    drops_null: bool,
    /// Whether it is a field whose default is what a zeroed buffer holds, so that an absent or null
    /// value need only be marked valid at the end of the batch.
    is_zeroed: bool,
    /// For integers: the least and the greatest that the type has, as far as 64 bits go.
    range: (i64, i64),
    /// 1 for any other field that must not be left absent: it is required or has a default.
    needed: u8,
    /// How many containers are around a value.
    depth: usize,
    /// How many leaf columns an element has, for a list or a map.
    element_width: usize,
    slot: Slot,
}

/// The types whose usual spelling has a fast path, and then the rest.
#[derive(Clone, Copy, PartialEq, Eq)]
enum Form {
    /// The value is stored as it stands: text, a number, a boolean or a container.
    Direct,
    /// Checked or converted by [`crate::coerce`] or [`crate::conform`].
    Coerced,
    /// Stored as JSON.
    Dynamic,
}

/// How the members of an object find their columns.
struct Object {
    /// The columns' names, in order; then their aliases; then the other keys that have been met.
    keys: Keys,
    /// The column of each key after the names, unless it is skipped.
    aliases: Vec<Option<usize>>,
    /// How large `keys` may grow.
    room: usize,
    /// The sum of the columns' [`Reading::needed`].
    needed: usize,
    record: RecordId,
    /// The field of each column.
    fields: Vec<usize>,
    extra: Extra,
}

/// Which keys outside the schema make a record bad.
enum Extra {
    None,
    All,
    /// Those that the job asks for, when the schema is inferred: they call for a wider one.
    Asked(Vec<String>),
    /// The same, in any case.
    Near(Vec<String>),
}

impl Extra {
    fn includes(&self, key: &[u8]) -> bool {
        match self {
            Self::None => false,
            Self::All => true,
            Self::Asked(names) => names.iter().any(|name| name.as_bytes() == key),
            Self::Near(names) => {
                names.iter().any(|name| same_but_for_case(name, &String::from_utf8_lossy(key)))
            }
        }
    }
}

/// What every column's reading shares.
struct Context {
    conformer: Conformer,
    rules: Rules,
    /// Values in the batch so far.
    cells: Cell<usize>,
    /// Scratch space for finding a map's duplicate keys.
    hashes: Vec<u64>,
}

impl Context {
    #[inline(always)]
    fn count(&self, cells: usize) {
        self.cells.update(|so_far| so_far + cells);
    }
}

/// Decodes records into one batch at a time.
pub struct Decoder {
    root: Node,
    track: track::Track,
    context: Context,
    schema: SchemaRef,
    level: Level,
    width: usize,
    rows: usize,
    has_misfits: bool,
}

impl Decoder {
    /// Compiles a decoder for the best instruction set of this processor.
    pub fn new(layout: &Layout, rules: Rules) -> Result<Self, DefaultError> {
        let conformer = Conformer::new(layout.schema.clone());
        compile::check_defaults(&conformer)?;
        Ok(Self {
            root: compile::root(layout, &conformer, &rules),
            track: Default::default(),
            context: Context { conformer, rules, cells: Cell::new(0), hashes: Vec::new() },
            schema: layout.arrow(),
            level: Level::new(),
            width: layout.root.width().max(1),
            rows: 0,
            has_misfits: false,
        })
    }

    /// Uses the instruction set `level`. The rows are the same with any.
    #[must_use]
    pub fn with_level(self, level: Level) -> Self {
        Self { level, ..self }
    }

    /// Adds a row for `message`, which must be one record and nothing else.
    pub fn push(&mut self, message: &[u8]) -> Result<(), Cause> {
        if !self.attempt_short(message) {
            frame::read_message(message, self)?;
        }
        self.keep();
        Ok(())
    }

    /// Vector code is slow at a buffer's end, so a short message is read from a padded copy. That
    /// saves a quarter of the time at 200 bytes, and nothing at 600.
    #[inline]
    fn attempt_short(&mut self, message: &[u8]) -> bool {
        const SHORT: usize = 384;
        const PADDING: usize = 2 * BLOCK;
        if message.len() > SHORT {
            return false;
        }
        let mut padded = [0; SHORT + PADDING];
        padded[..message.len()].copy_from_slice(message);
        let is_read =
            simdutf8::basic::from_utf8(&padded[..message.len().next_multiple_of(PADDING)]).is_ok()
                && self
                    .attempt(&padded, 0)
                    .is_some_and(|end| skip_space(&padded, end) == message.len());
        if !is_read {
            self.abandon();
        }
        is_read
    }

    #[inline(always)]
    fn attempt_one<S: Simd>(&mut self, simd: S, bytes: &[u8], start: usize) -> Option<usize> {
        let Self { root, track, context, rows, .. } = self;
        *cell(&mut root.marks, *rows) = VALID;
        let is_tracked = track.is_in_use();
        if is_tracked {
            let cells = context.cells.get();
            if let Some(end) = track.follow(simd, root, context, bytes, start, *rows) {
                return Some(end);
            }
            root.undo(*rows..*rows + 1);
            root.marks[*rows] = VALID;
            context.cells.set(cells);
        }
        let end = fast::record(simd, root, context, bytes, start, *rows)?;
        if is_tracked {
            track.learn(root, &bytes[start..end]);
        }
        Some(end)
    }

    /// Whether a well-formed record has broken the schema since the last batch was taken.
    pub fn has_misfits(&self) -> bool {
        self.has_misfits
    }

    /// Takes the rows so far.
    pub fn finish(&mut self) -> Result<RecordBatch, ArrowError> {
        let rows = self.end_batch();
        self.root.finish_batch(&self.schema, rows)
    }

    /// Makes the columns ready to be taken, and returns the number of their rows.
    fn end_batch(&mut self) -> usize {
        let rows = std::mem::take(&mut self.rows);
        self.context.cells.set(0);
        self.has_misfits = false;
        mark_zeros(&mut self.root, rows);
        rows
    }
}

/// Gives their defaults to the zeroed fields below the first `rows` rows of `node`.
fn mark_zeros(node: &mut Node, rows: usize) {
    match &mut node.values {
        Values::Struct(children, _) => {
            for child in children {
                if child.reading.is_zeroed {
                    cell(&mut child.marks, rows);
                    let marks = child.marks[..rows].iter_mut().zip(&node.marks);
                    marks.for_each(|(own, parent)| *own |= parent & VALID);
                }
                mark_zeros(child, rows);
            }
        }
        Values::List(lengths, items) | Values::Map(lengths, _, items) => {
            mark_zeros(items, lengths.total);
        }
        _ => {}
    }
}

impl Records for Decoder {
    #[inline]
    fn attempt(&mut self, bytes: &[u8], start: usize) -> Option<usize> {
        self.attempt_stretch(bytes, &mut Stretch::single(start))
    }

    fn attempt_stretch(&mut self, bytes: &[u8], stretch: &mut Stretch) -> Option<usize> {
        dispatch!(self.level, simd => loop {
            let end = self.attempt_one(simd, bytes, stretch.start())?;
            if self.context.cells.get() + self.width >= MAX_CELLS || !stretch.goes_on(bytes, end) {
                return Some(end);
            }
            self.keep();
        })
    }

    fn read(&mut self, record: Json) -> Result<(), (usize, Cause)> {
        let outcome =
            plain::fill(&mut self.root, &self.context, record, &self.context.rules, self.rows);
        self.has_misfits |= outcome.is_err();
        outcome.map_err(|misfit| misfit.locate(record.bytes()))
    }

    fn read_line(&mut self, line: &[u8]) -> Result<(), Cause> {
        /// A line stands for all the values that a later step may make of it.
        const CELLS: usize = 256;
        if let Values::Struct(columns, _) = &mut self.root.values
            && let [column] = &mut columns[..]
        {
            match &column.reading.slot.ty {
                Type::Scalar(scalar) if checked::takes_text(scalar, line) => {
                    column.set(self.rows, Datum::Bytes(line.into()));
                }
                ty => {
                    return Err(Cause::whole(
                        ty.to_string(),
                        format!("a line of {} bytes", line.len()),
                    ));
                }
            }
        }
        self.context.count(CELLS);
        Ok(())
    }

    fn column(&self, name: &str, header: &[String]) -> Option<(String, Wanted)> {
        let Values::Struct(_, object) = &self.root.values else { return None };
        let conformer = &self.context.conformer;
        let fields = &conformer.schema[object.record].fields;
        // People retype headers, so a declared field is found in any case.
        let in_other_case = || {
            let near = named(name, fields.iter().map(|field| &*field.name).zip(0..));
            let is_free = |&index: &usize| {
                named(&fields[index].name, header.iter().map(|cell| (&**cell, cell))) == [name]
            };
            near.into_iter().find(is_free).filter(|_| !conformer.schema.is_inferred)
        };
        let exact = conformer.field_of(object.record, name.as_bytes());
        let Some(index) = exact.or_else(in_other_case) else {
            return object
                .extra
                .includes(name.as_bytes())
                .then(|| (name.to_owned(), Wanted::Value));
        };
        let Slot { ty, nullable, .. } = &fields[index].slot;
        let wanted = match ty {
            Type::Scalar(
                Scalar::Text
                | Scalar::BoundedText(_)
                | Scalar::Uuid
                | Scalar::Enum(_)
                | Scalar::Bytes
                | Scalar::Fixed(_),
            ) => Wanted::Text { nullable: *nullable || fields[index].default.is_some() },
            Type::Record(_) | Type::List(_) | Type::Map(_) => Wanted::Nested,
            _ => Wanted::Value,
        };
        let key = if exact.is_some() { name } else { &fields[index].name };
        object.fields.binary_search(&index).is_ok().then(|| (key.to_owned(), wanted))
    }

    fn place_of(&self, key: &str) -> Option<usize> {
        let Values::Struct(_, object) = &self.root.values else { return None };
        // An alias gives way to its field's name, which only a whole object can tell.
        let place = object.keys.find(key.as_bytes()).filter(|&place| place < object.fields.len());
        place.filter(|_| self.root.reading.form == Form::Direct)
    }

    fn attempt_row(&mut self, reader: &mut RowReader, bytes: &[u8], start: usize) -> Option<usize> {
        let Self { root, context, rows, level, .. } = self;
        dispatch!(*level, simd => row::record(simd, root, context, reader, bytes, (start, *rows)))
    }

    #[inline]
    fn keep(&mut self) {
        self.rows += 1;
        self.context.count(self.width);
    }

    fn abandon(&mut self) {
        self.root.undo(self.rows..self.rows + 1);
    }

    fn clear(&mut self) {
        self.root.undo(0..std::mem::take(&mut self.rows));
        self.context.cells.set(0);
        self.has_misfits = false;
    }

    #[inline]
    fn is_full(&self) -> bool {
        self.context.cells.get() >= MAX_CELLS
    }
}
