//! Learns a schema from every record.
//!
//! Nearly all records teach nothing, so each is first only checked against the shape so far. The
//! others are set aside, and learnt from once the caller knows that they really are records.
//! Several inferrers can share an input: merging them gives what one would have learnt alone.

mod fits;
mod numbers;
mod shape;

use std::sync::Arc;

use fearless_simd::{Level, dispatch};
use planish_schema::{Schema, SchemaError, Selection, TimeFormats};

use crate::frame::RowReader;
use crate::json::Json;
use crate::{Cause, Records, Wanted};
pub use numbers::type_of_numbers;
use shape::{Learner, Moment, Object};

/// Learns the schema of the selected parts of records.
#[derive(Clone)]
pub struct Inferrer {
    root: Object,
    selection: Arc<Selection>,
    /// The records that did not fit, end to end, and the length of each.
    pending: (Vec<u8>, Vec<usize>),
    learner: Learner,
}

impl Inferrer {
    /// An inferrer that knows nothing yet.
    pub fn new(selection: Arc<Selection>) -> Self {
        Self {
            root: Object::default(),
            selection,
            pending: Default::default(),
            learner: Learner::default(),
        }
    }

    /// Takes strings that one of these patterns fits for dates and times.
    #[must_use]
    pub fn with_times(mut self, times: &TimeFormats) -> Self {
        self.learner.times = Arc::new(times.clone());
        self
    }

    /// Learns from the records kept since the last call. `chunk` says how early in the input they
    /// are, which decides the order of fields; it must not decrease.
    pub fn settle(&mut self, chunk: u64) -> Result<(), SchemaError> {
        let (text, lengths) = std::mem::take(&mut self.pending);
        let mut rest = text.as_slice();
        self.learner.now = self.learner.now.max(Moment { chunk, tick: 0 });
        for length in lengths {
            if self.attempt(rest, 0).is_none() {
                self.learner.learn_record(
                    &mut self.root,
                    Json::checked(&rest[..length]),
                    &self.selection,
                )?;
            }
            rest = &rest[length..];
        }
        Ok(())
    }

    /// Adds what `other` has learnt.
    pub fn merge(&mut self, other: Self) {
        self.root.merge(other.root);
    }

    /// What it has learnt, as text for another process. Dates and times cannot be saved.
    pub fn save(&self) -> serde_json::Result<String> {
        serde_json::to_string(&self.root)
    }

    /// Adds what another has saved, of records that come after all those that it knows.
    pub fn load(&mut self, saved: &str) -> serde_json::Result<()> {
        let mut text = serde_json::Deserializer::from_str(saved);
        // The records' own limit bounds it.
        text.disable_recursion_limit();
        let mut other: Object = serde::Deserialize::deserialize(&mut text)?;
        self.learner.now.chunk = other.postpone(self.learner.now.chunk + 1);
        self.root.merge(other);
        Ok(())
    }

    /// The schema, and the paths of the objects that had so many keys that they became maps.
    pub fn finish(self) -> (Schema, Vec<String>) {
        self.finish_with(None)
    }

    /// The same. With `verbatim`, a column is dynamic if it has both integers and fractions, or an
    /// object that `verbatim` selects whole: so no value's kind and no member's place is lost.
    pub fn finish_with(self, verbatim: Option<&Selection>) -> (Schema, Vec<String>) {
        self.conclude(verbatim, verbatim.is_none())
    }

    /// The same, with a dynamic column only where it has both integers and fractions.
    pub fn finish_keeping_integers(self) -> (Schema, Vec<String>) {
        self.conclude(Some(&Selection::nothing()), true)
    }

    fn conclude(self, verbatim: Option<&Selection>, has_maps: bool) -> (Schema, Vec<String>) {
        let (schema, maps) = shape::to_schema(self.root, &self.selection, verbatim, has_maps);
        (Schema { times: (*self.learner.times).clone(), ..schema }, maps)
    }
}

impl Records for Inferrer {
    fn attempt(&mut self, bytes: &[u8], start: usize) -> Option<usize> {
        let Self { root, selection, .. } = self;
        dispatch!(Level::new(), simd => fits::record(simd, root, selection, bytes, start))
    }

    fn read(&mut self, record: Json) -> Result<(), (usize, Cause)> {
        self.pending.0.extend_from_slice(record.bytes());
        self.pending.1.push(record.bytes().len());
        Ok(())
    }

    fn column(&self, name: &str, _: &[String]) -> Option<(String, Wanted)> {
        self.selection.member(name).map(|_| (name.to_owned(), Wanted::Value))
    }

    fn place_of(&self, key: &str) -> Option<usize> {
        self.root.keys.find(key.as_bytes())
    }

    fn attempt_row(&mut self, reader: &mut RowReader, bytes: &[u8], start: usize) -> Option<usize> {
        dispatch!(Level::new(), simd => reader.read(simd, bytes, start, &mut self.root))
    }

    fn clear(&mut self) {
        self.pending = Default::default();
    }
}
