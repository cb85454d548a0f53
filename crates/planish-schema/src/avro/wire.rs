//! A schema as its writer's bytes follow it. The model forgets the order of a union's branches, and
//! whether a decimal is `bytes` or `fixed`.

use std::sync::Arc;

use crate::{RecordId, Scalar, Schema, Slot, Type};

/// The schema that some data was written with.
#[derive(Clone, Debug)]
pub struct Writer {
    /// Its types.
    pub schema: Arc<Schema>,
    /// How each of the schema's records is written.
    pub records: Vec<WireRecord>,
}

/// How a record is written.
#[derive(Clone, Debug, Default)]
pub struct WireRecord {
    /// Its fields, one after another.
    pub fields: Vec<Wire>,
    /// Whether they take no bytes at all.
    pub is_empty: bool,
}

/// How a value is written.
#[derive(Clone, Debug)]
pub enum Wire {
    /// A value with no parts.
    Leaf(Encoding, Scalar),
    /// A string that the model takes for any JSON.
    Json,
    /// A record.
    Record(RecordId),
    /// Blocks of items.
    Array(Box<Wire>),
    /// Blocks of keys, each with its value.
    Map(Box<Wire>),
    /// The number of a branch, and then a value of that.
    Union(Vec<Wire>),
}

/// How a value with no parts is written.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Encoding {
    /// As an `int` or a `long`.
    Varint,
    /// In so many bytes.
    Fixed(usize),
    /// As a length, and then so many bytes.
    Sized,
}

impl Wire {
    /// A type that is not defined as `fixed`.
    pub(super) fn of(ty: Type) -> Self {
        let Type::Scalar(scalar) = ty else { return Self::Json };
        let encoding = match scalar {
            Scalar::Null => Encoding::Fixed(0),
            Scalar::Boolean => Encoding::Fixed(1),
            Scalar::Float32 => Encoding::Fixed(4),
            Scalar::Float64 => Encoding::Fixed(8),
            Scalar::Int32
            | Scalar::Int64
            | Scalar::Enum(_)
            | Scalar::Date
            | Scalar::Time(_)
            | Scalar::Timestamp { .. } => Encoding::Varint,
            _ => Encoding::Sized,
        };
        Self::Leaf(encoding, scalar)
    }

    /// Whether it is the type `null`.
    pub fn is_null(&self) -> bool {
        matches!(self, Self::Leaf(_, Scalar::Null))
    }

    /// Whether a value takes no bytes, given how the records are written.
    pub fn is_empty(&self, records: &[WireRecord]) -> bool {
        match self {
            Self::Leaf(encoding, _) => *encoding == Encoding::Fixed(0),
            Self::Record(id) => records[id.0].is_empty,
            _ => false,
        }
    }

    /// Its type in the model.
    pub fn slot(&self) -> Slot {
        let ty = match self {
            Self::Leaf(_, scalar) => Type::Scalar(scalar.clone()),
            Self::Json => Type::Any,
            Self::Record(id) => Type::Record(*id),
            Self::Array(item) => Type::List(item.slot().into()),
            Self::Map(value) => Type::Map(value.slot().into()),
            Self::Union(branches) => return union(branches.iter().map(Self::slot)),
        };
        Slot::new(ty, self.is_null())
    }
}

fn union(branches: impl Iterator<Item = Slot>) -> Slot {
    let (mut types, mut nullable) = (Vec::new(), false);
    for branch in branches {
        nullable |= branch.nullable;
        match branch.ty {
            Type::Scalar(Scalar::Null) => {}
            Type::Union(inner) => types.extend(inner),
            ty => types.push(ty),
        }
    }
    let ty = match types.len() {
        0 => Type::Scalar(Scalar::Null),
        1 => types.remove(0),
        _ => Type::Union(types),
    };
    Slot::new(ty, nullable)
}
