//! What a path says, whichever syntax it was written in. Each part yields a list of matches.

use super::{Condition, Function, Method};

/// Something that yields matches.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub enum Expr {
    /// Steps, each of which maps every match so far.
    Steps(Origin, Vec<Step>),
    /// A whole number.
    Integer(i64),
    /// A string, and the byte of the path at which it stands.
    Text(String, usize),
    /// Any other literal, as compact JSON.
    Json(String),
    /// A function with its arguments.
    Call(Function, Vec<Expr>),
    /// A boolean for each match of the test's left side.
    Test(Box<Test>),
}

/// Where steps start.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Origin {
    /// At the record.
    Root,
    /// At the value that is being tested or set; elsewhere, at the record.
    Current,
}

/// One move from a value to other values.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub enum Step {
    /// A record's field or a map's value: JSONPath's `.name`.
    Member(String),
    /// A record's field only: RecordPath's `/name`.
    Field(String),
    /// A map's value only: RecordPath's `['name']`.
    Key(String),
    /// An element, from 0; -1 is the last.
    Index(i64),
    /// Every part.
    Each(Wildcard),
    /// Several values of a map.
    Keys(Vec<String>),
    /// Elements from one index to another, both included.
    Ranges(Vec<[i64; 2]>),
    /// The fields of this name, or of any, at every depth.
    Descendants(Option<String>),
    /// The value of the first key of this name in a document's text, at any depth. Only the path
    /// of a source's records can have it.
    First(String),
    /// What holds the value.
    Parent,
    /// The value, if it passes.
    Where(Box<Test>),
    /// Elements in the order given: JSONPath's `[3,0]`.
    Indexes(Vec<i64>),
    /// Each of these members: JSONPath's `['a','b']` before another step.
    Members(Vec<String>),
    /// One object of these members, which are distinct: the same as the last step.
    Pick(Vec<String>),
    /// A step, taken from the value and from all that lies within it: JSONPath's `..`.
    Scan(Box<Step>),
    /// The elements of an array that pass, or an object if it does: JSONPath's `[?(…)]`.
    Filter(Box<Condition>),
    /// A function of the value, with further arguments: JSONPath's `.sum()`.
    Method(Method, Vec<Expr>),
}

/// Which parts a wildcard stands for.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Wildcard {
    /// An array's elements or a map's values: RecordPath's `[*]`.
    Elements,
    /// A record's fields: RecordPath's `/*`.
    Fields,
    /// Either: JSONPath's `*`.
    Any,
}

/// A comparison or a filter.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub struct Test {
    /// What is tested.
    pub left: Expr,
    /// How.
    pub check: Check,
    /// Against what, unless the check needs nothing.
    pub right: Option<Expr>,
    /// Whether the verdict on each match is turned round.
    pub is_negated: bool,
}

/// What a test asks of a value. Each is named as RecordPath names it.
#[allow(missing_docs)]
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Check {
    Equal,
    NotEqual,
    Less,
    LessOrEqual,
    Greater,
    GreaterOrEqual,
    Contains,
    StartsWith,
    EndsWith,
    MatchesRegex,
    ContainsRegex,
    IsEmpty,
    IsBlank,
}

impl Step {
    /// The key that the step follows, if it follows one.
    pub fn name(&self) -> Option<&str> {
        match self {
            Self::Member(name) | Self::Field(name) | Self::Key(name) | Self::First(name) => {
                Some(name)
            }
            _ => None,
        }
    }

    /// Whether it is a name or an index, and so leads to one place.
    pub fn is_fixed(&self) -> bool {
        self.name().is_some() || matches!(self, Self::Index(_))
    }

    /// Whether it gives one value for one, and so makes no list.
    pub fn is_definite(&self) -> bool {
        self.is_fixed() || matches!(self, Self::Parent | Self::Pick(_) | Self::Method(..))
    }

    /// The expressions that it evaluates on the way.
    pub fn operands(&self) -> Vec<&Expr> {
        match self {
            Self::Where(test) => test.sides().collect(),
            Self::Filter(condition) => condition.operands(),
            Self::Method(_, arguments) => arguments.iter().collect(),
            Self::Scan(step) => step.operands(),
            _ => Vec::new(),
        }
    }

    /// The same, to be changed.
    pub fn operands_mut(&mut self) -> Vec<&mut Expr> {
        match self {
            Self::Where(test) => test.sides_mut().collect(),
            Self::Filter(condition) => condition.operands_mut(),
            Self::Method(_, arguments) => arguments.iter_mut().collect(),
            Self::Scan(step) => step.operands_mut(),
            _ => Vec::new(),
        }
    }

    fn condition(&self) -> Option<&Condition> {
        match self {
            Self::Filter(condition) => Some(condition),
            Self::Scan(step) => step.condition(),
            _ => None,
        }
    }

    /// Whether it is a wildcard.
    pub fn is_each(&self) -> bool {
        matches!(self, Self::Each(_))
    }

    pub(super) fn is_plain(&self) -> bool {
        self.is_fixed() || self.is_each()
    }
}

impl Test {
    /// The one or two sides.
    pub fn sides(&self) -> impl Iterator<Item = &Expr> {
        std::iter::once(&self.left).chain(&self.right)
    }

    /// The same, to be changed.
    pub fn sides_mut(&mut self) -> impl Iterator<Item = &mut Expr> {
        std::iter::once(&mut self.left).chain(&mut self.right)
    }
}

impl Expr {
    fn steps(&self) -> &[Step] {
        if let Self::Steps(_, steps) = self { steps } else { &[] }
    }

    /// Whether none of its own steps makes a list.
    pub fn is_definite(&self) -> bool {
        self.steps().iter().all(Step::is_definite)
    }

    /// The conditions of its own filters.
    pub fn conditions(&self) -> impl Iterator<Item = &Condition> {
        self.steps().iter().filter_map(Step::condition)
    }

    /// The tests that are directly part of it.
    pub fn tests(&self) -> impl Iterator<Item = &Test> {
        let own = if let Self::Test(test) = self { Some(&**test) } else { None };
        let in_steps = self.steps().iter().filter_map(|step| match step {
            Step::Where(test) => Some(&**test),
            _ => None,
        });
        own.into_iter().chain(in_steps)
    }

    /// It, and every expression within it.
    pub fn all(&self) -> Vec<&Self> {
        let mut all = vec![self];
        let mut next = 0;
        while let Some(&expr) = all.get(next) {
            match expr {
                Self::Call(_, arguments) => all.extend(arguments),
                Self::Test(test) => all.extend(test.sides()),
                _ => all.extend(expr.steps().iter().flat_map(Step::operands)),
            }
            next += 1;
        }
        all
    }
}
