//! The parts of a record that a job reads.

use std::collections::BTreeMap;

/// The parts of a value that are read. Lists are transparent: a selection applies to each element.
#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Selection {
    /// All of it.
    All,
    /// Only these members of an object.
    Only(BTreeMap<String, Selection>),
}

impl Selection {
    /// Selects no member.
    pub fn nothing() -> Self {
        Self::Only(BTreeMap::new())
    }

    /// Adds the value that `names` lead to, as far as `below` selects it.
    pub fn add<'a>(&mut self, names: impl IntoIterator<Item = &'a str>, below: &Selection) {
        let mut at = self;
        for name in names {
            let Self::Only(members) = at else { return };
            at = members.entry(name.to_owned()).or_insert_with(Self::nothing);
        }
        match below {
            Self::All => *at = Self::All,
            Self::Only(members) => members.iter().for_each(|(name, below)| {
                at.add([name.as_str()], below);
            }),
        }
    }

    /// Adds all that `other` selects.
    pub fn merge(&mut self, other: &Selection) {
        self.add([], other);
    }

    /// What is read of the member `name`, if anything.
    pub fn member(&self, name: &str) -> Option<&Selection> {
        match self {
            Self::All => Some(self),
            Self::Only(members) => members.get(name),
        }
    }
}
