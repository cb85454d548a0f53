//! The functions of JSONPath, which are written as a path's last step.

/// A function of JSONPath.
#[allow(missing_docs)]
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Method {
    Length,
    Aggregate(Aggregate),
    Concat,
    Keys,
    First,
    Last,
}

/// A function that makes one double of many numbers.
#[allow(missing_docs)]
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Aggregate {
    Sum,
    Min,
    Max,
    Average,
    Deviation,
}

impl Method {
    pub(super) const NAMED: [(&str, Self); 11] = [
        ("avg", Self::Aggregate(Aggregate::Average)),
        ("concat", Self::Concat),
        ("first", Self::First),
        ("keys", Self::Keys),
        ("last", Self::Last),
        ("length", Self::Length),
        ("max", Self::Aggregate(Aggregate::Max)),
        ("min", Self::Aggregate(Aggregate::Min)),
        ("size", Self::Length),
        ("stddev", Self::Aggregate(Aggregate::Deviation)),
        ("sum", Self::Aggregate(Aggregate::Sum)),
    ];

    pub(super) fn takes_arguments(self) -> bool {
        matches!(self, Self::Length | Self::Aggregate(_) | Self::Concat)
    }
}
