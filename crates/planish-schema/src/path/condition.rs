//! What a JSONPath filter asks. Unlike a RecordPath test, each side is one value, and null is one.

use super::Expr;

/// What stands in `[?(…)]`.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub enum Condition {
    /// `&&`. A chain is one list, so that its length adds no depth.
    All(Vec<Condition>),
    /// `||`.
    Any(Vec<Condition>),
    /// `!`.
    Not(Box<Condition>),
    /// The path leads somewhere.
    Exists(Expr),
    /// The two sides stand in this relation.
    Compare(Relation, Box<[Expr; 2]>),
}

/// An operator of a filter. `!=`, `!==` and `nin` are the negations of three of them.
#[allow(missing_docs)]
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Relation {
    Equal,
    /// Equal, with strings and numbers kept apart.
    Identical,
    Less,
    LessOrEqual,
    Greater,
    GreaterOrEqual,
    /// The right side is a regular expression, as text.
    Matches,
    In,
    Contains,
    Size,
    Empty,
    AnyOf,
    NoneOf,
    SubsetOf,
}

impl Condition {
    /// The conditions within it that combine no others.
    pub fn leaves(&self) -> Vec<&Self> {
        match self {
            Self::All(parts) | Self::Any(parts) => parts.iter().flat_map(Self::leaves).collect(),
            Self::Not(inner) => inner.leaves(),
            Self::Exists(_) | Self::Compare(..) => vec![self],
        }
    }

    pub(super) fn operands(&self) -> Vec<&Expr> {
        match self {
            Self::All(parts) | Self::Any(parts) => parts.iter().flat_map(Self::operands).collect(),
            Self::Not(inner) => inner.operands(),
            Self::Exists(path) => vec![path],
            Self::Compare(_, sides) => sides.iter().collect(),
        }
    }

    pub(super) fn operands_mut(&mut self) -> Vec<&mut Expr> {
        match self {
            Self::All(parts) | Self::Any(parts) => {
                parts.iter_mut().flat_map(Self::operands_mut).collect()
            }
            Self::Not(inner) => inner.operands_mut(),
            Self::Exists(path) => vec![path],
            Self::Compare(_, sides) => sides.iter_mut().collect(),
        }
    }
}
