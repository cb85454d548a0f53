//! A column of JSON texts to a column of their values.

use std::fmt;
use std::sync::Mutex;

use arrow_array::cast::AsArray;
use arrow_array::{Array, ArrayRef, StringArray};
use arrow_schema::Field;
use fearless_simd::dispatch;
use planish_schema::{Layout, Schema, SchemaError, Selection, Type};

use super::{Decoder, DefaultError, fast, plain};
use crate::builder::{VALID, Values, cell};
use crate::json::scan::{BLOCK, skip_space};
use crate::{Cause, Records, Rules, frame};

/// A type that no decoder can be made for.
#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
pub enum TypeError {
    /// It has no layout.
    #[error(transparent)]
    Schema(#[from] SchemaError),
    /// One of its defaults does not fit.
    #[error(transparent)]
    Default(#[from] DefaultError),
}

/// Decodes columns of text, on any number of threads at once.
pub struct ColumnDecoder {
    layout: Layout,
    rules: Rules,
    /// Whether a text is the value of the root's one field, and not the root.
    is_wrapped: bool,
    /// Whether the text `null` is a null.
    takes_null: bool,
    /// Decoders that keep their buffers, and what they have learnt of the spelling, between columns.
    idle: Mutex<Vec<Decoder>>,
}

impl ColumnDecoder {
    /// For texts that are each a record of `schema`.
    pub fn of_records(schema: Schema, rules: Rules) -> Result<Self, TypeError> {
        let layout = Layout::new(schema.into(), &Selection::All)?;
        let idle = vec![Decoder::new(&layout, rules)?].into();
        Ok(Self { layout, rules, is_wrapped: false, takes_null: false, idle })
    }

    /// For texts that are each `null`, or a value of the one field that `schema`'s root has.
    pub fn of_values(mut schema: Schema, rules: Rules) -> Result<Self, TypeError> {
        let field = &mut schema.records[schema.root.0].fields[0];
        (field.slot.nullable, field.default) = (true, None);
        // Only a root has a track.
        let record = if let Type::Record(id) = field.slot.ty { Some(id) } else { None };
        let record = record.filter(|&id| !schema[id].fields.is_empty());
        schema.root = record.unwrap_or(schema.root);
        Ok(Self {
            is_wrapped: record.is_none(),
            takes_null: true,
            ..Self::of_records(schema, rules)?
        })
    }

    /// The column of values.
    pub fn field(&self, name: &str) -> Field {
        match self.layout.root.fields() {
            fields if self.is_wrapped => (*fields[0]).clone().with_name(name),
            fields => Field::new_struct(name, fields, true),
        }
    }

    /// The values of `texts`, with a null for a null. A bad text has none: it is given to `on_bad`
    /// with its row, and that may end the decoding.
    pub fn decode(
        &self,
        texts: &StringArray,
        mut on_bad: impl FnMut(usize, Cause) -> Result<(), Cause>,
    ) -> Result<ArrayRef, Cause> {
        let idle = self.idle.lock().ok().and_then(|mut idle| idle.pop());
        let mut decoder = idle.unwrap_or_else(|| {
            Decoder::new(&self.layout, self.rules).expect("the first was made of the same")
        });
        let (data, offsets) = (texts.value_data(), texts.value_offsets());
        let outcome = (0..texts.len()).try_for_each(|row| {
            let (start, end) = (offsets[row] as usize, offsets[row + 1] as usize);
            if texts.is_valid(row)
                && let Err(cause) = self.read(&mut decoder, data, start, end)
            {
                return on_bad(row, cause);
            }
            decoder.keep();
            Ok(())
        });
        let rows = decoder.end_batch();
        let records = decoder.root.finish(rows)?;
        if let Ok(mut idle) = self.idle.lock() {
            idle.push(decoder);
        }
        outcome?;
        Ok(if self.is_wrapped { records.as_struct().column(0).clone() } else { records })
    }

    /// Reads `data[start..end]` into the next row, or leaves that as it was.
    #[inline]
    fn read(
        &self,
        decoder: &mut Decoder,
        data: &[u8],
        start: usize,
        end: usize,
    ) -> Result<(), Cause> {
        // With the next texts in sight, the last bytes are read in whole blocks too. A value that
        // runs on into them has the wrong end.
        let (text, seen) = (&data[..end], &data[..data.len().min(end + 2 * BLOCK)]);
        let at = skip_space(text, start);
        let is_whole = |last| skip_space(text, last) == end;
        if self.takes_null && text[at..].starts_with(b"null") && is_whole(at + 4) {
            return Ok(());
        }
        let last = if self.is_wrapped {
            decoder.attempt_value(text, at)
        } else {
            decoder.attempt(seen, at)
        };
        if last.is_some_and(is_whole) {
            return Ok(());
        }
        decoder.abandon();
        let text = &text[start..];
        if self.is_wrapped { decoder.read_value(text) } else { frame::read_message(text, decoder) }
    }
}

/// The twins of [`Records::attempt`] and [`Records::read`], for the root's one field.
impl Decoder {
    fn attempt_value(&mut self, bytes: &[u8], at: usize) -> Option<usize> {
        let Self { root, context, rows, level, .. } = self;
        *cell(&mut root.marks, *rows) = VALID;
        let Values::Struct(children, object) = &mut root.values else { return None };
        let child = &mut children[0];
        dispatch!(*level, simd => fast::member(simd, child, object, 0, context, bytes, (at, *rows)))
    }

    fn read_value(&mut self, text: &[u8]) -> Result<(), Cause> {
        let Self { root, context, rows, .. } = self;
        let value = frame::one_value(text)?;
        *cell(&mut root.marks, *rows) = VALID;
        let Values::Struct(children, object) = &mut root.values else { return Ok(()) };
        let found = (value, Some(value));
        let outcome =
            plain::fill_field(&mut children[0], object, 0, context, found, &context.rules, *rows);
        outcome.map_err(|misfit| misfit.locate(value.bytes()).1).inspect_err(|_| self.abandon())
    }
}

impl fmt::Debug for ColumnDecoder {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "a decoder of {}", self.field("").data_type())
    }
}
