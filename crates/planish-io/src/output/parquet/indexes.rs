//! A page's values as indexes, made before its place in the file is known.
//!
//! Most values are found in a recent copy of the column chunk's dictionary, which leaves the
//! writer, who works in order, only the few others to look up.

use std::sync::Arc;

use super::dictionary::{Dictionary, GUESSES, MAX_ENTRIES, Value};

pub struct Indexes {
    /// The values that have the first indexes.
    known: Arc<Dictionary>,
    /// Those that have the rest.
    new: Dictionary,
    indexes: Vec<u16>,
}

impl Indexes {
    /// `None` if there are too many distinct values.
    #[inline(always)]
    pub fn of<'v>(
        mut values: impl ExactSizeIterator<Item = Value<'v>>,
        known: Arc<Dictionary>,
    ) -> Option<Self> {
        let expected = if known.len() == 0 { values.len() } else { values.len() / 16 };
        let mut new = Dictionary::with_capacity(known.has_lengths(), expected);
        let mut indexes = vec![0; values.len()];
        let mut block = [Value::default(); GUESSES];
        for indexes in indexes.chunks_mut(GUESSES) {
            let block = &mut block[..indexes.len()];
            for (own, value) in block.iter_mut().zip(&mut values) {
                *own = value;
            }
            let mut doubts = known.guess(block, indexes);
            while doubts != 0 {
                let at = doubts.trailing_zeros() as usize;
                indexes[at] = match known.find(block[at]) {
                    Ok(index) => index,
                    Err(_) => new.intern(block[at])?.wrapping_add(known.len() as u16),
                };
                doubts &= doubts - 1;
            }
        }
        (known.len() + new.len() <= MAX_ENTRIES).then_some(Self { known, new, indexes })
    }

    pub fn memory(&self) -> usize {
        self.new.memory() + size_of_val(&*self.indexes)
    }

    pub fn len(&self) -> usize {
        self.indexes.len()
    }

    /// How many values differ from the one before.
    pub fn changes(&self) -> usize {
        1 + self.indexes.iter().zip(self.indexes.iter().skip(1)).filter(|(a, b)| a != b).count()
    }

    pub fn values(&self) -> impl Iterator<Item = Value<'_>> + Clone {
        self.indexes.iter().map(|&index| self.get(index.into()))
    }

    #[inline(always)]
    fn get(&self, index: usize) -> Value<'_> {
        match index.checked_sub(self.known.len()) {
            Some(index) => self.new.get(index),
            None => self.known.get(index),
        }
    }

    /// The indexes into `dictionary`, which gets the values that it lacks if it has room, and how
    /// many values had to be looked up for that.
    pub fn in_dictionary(&self, dictionary: &mut Arc<Dictionary>) -> Option<(Vec<u16>, usize)> {
        /// No dictionary has room for this index.
        const UNSEEN: u16 = MAX_ENTRIES as u16;
        // The copy may be of an earlier row group's dictionary, or of another file's.
        let settled = if dictionary.grew_from(&self.known) { self.known.len() } else { 0 };
        let mut ours = vec![UNSEEN; self.known.len() + self.new.len() - settled];
        let (mut indexes, mut lookups) = (self.indexes.clone(), 0);
        if ours.is_empty() {
            return Some((indexes, lookups));
        }
        for index in &mut indexes {
            let Some(unsettled) = usize::from(*index).checked_sub(settled) else { continue };
            if ours[unsettled] == UNSEEN {
                let value = self.get((*index).into());
                let found = dictionary.find(value).ok();
                ours[unsettled] = found.or_else(|| Arc::make_mut(dictionary).intern(value))?;
                lookups += 1;
            }
            *index = ours[unsettled];
        }
        Some((indexes, lookups))
    }
}
