//! Names for a schema language that allows few characters, and no name twice.

use std::collections::{HashMap, HashSet};

/// `name` in ASCII letters, digits and `_`, with no digit first.
pub(crate) fn identifier(name: &str) -> String {
    let mut plain = name.replace(|c: char| !c.is_ascii_alphanumeric(), "_");
    if !plain.starts_with(|c: char| !c.is_ascii_digit()) {
        plain.insert(0, '_');
    }
    plain
}

/// Numbers the names that were handed out before.
#[derive(Default)]
pub(crate) struct Distinct {
    pub taken: HashSet<String>,
    /// The last number tried after each stem.
    numbers: HashMap<String, usize>,
}

impl Distinct {
    pub fn new(taken: HashSet<String>) -> Self {
        Self { taken, ..Self::default() }
    }

    pub fn fresh(&mut self, stem: &str) -> String {
        let last = self.numbers.entry(stem.to_owned()).or_insert(1);
        let mut name = stem.to_owned();
        while !self.taken.insert(name.clone()) {
            *last += 1;
            name = format!("{stem}_{last}");
        }
        name
    }
}
