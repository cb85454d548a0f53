//! SPL's types. Two are equal if they are built alike, whatever they are called.

use std::sync::Arc;

use crate::{Scalar, Unit};

/// The type of an attribute.
#[derive(Clone, Debug, PartialEq)]
pub enum Type {
    /// A type that the model has as it is. Its text is `rstring`.
    Scalar(Scalar),
    /// `ustring`, which reads as `rstring` does but is another type.
    Ustring,
    /// The members of an `enum`.
    Enum(Arc<[String]>),
    /// A `list` or a `set`.
    List {
        /// What it holds.
        element: Arc<Type>,
        /// Which of the two it is.
        is_set: bool,
        /// How many it may hold.
        bound: Option<usize>,
    },
    /// A `map`.
    Map {
        /// Its keys, which have no parts.
        key: Arc<Type>,
        /// Its values.
        value: Arc<Type>,
        /// How many it may hold.
        bound: Option<usize>,
    },
    /// A value or null.
    Optional(Arc<Type>),
    /// A `tuple`.
    Tuple(Arc<Tuple>),
}

/// A type with attributes.
#[derive(Clone, Debug)]
pub struct Tuple {
    /// What it was defined as. No other tuple type of the program has the same.
    pub name: Option<String>,
    /// There is at least one.
    pub attributes: Vec<Attribute>,
}

/// One attribute of a tuple.
#[derive(Clone, Debug)]
pub struct Attribute {
    /// Its name.
    pub name: String,
    /// Its type.
    pub ty: Type,
    /// The key that it stands for, if SPL does not allow that as a name.
    pub(super) key: Option<String>,
    /// What is printed beside it.
    pub(super) remark: String,
}

const fn decimal(digits: u32, max_exponent: u32) -> Type {
    Type::Scalar(Scalar::FloatingDecimal { digits, max_exponent })
}

/// The types that one word names.
pub(super) static PRIMITIVES: [(&str, Type); 18] = [
    ("boolean", Type::Scalar(Scalar::Boolean)),
    ("int8", Type::Scalar(Scalar::Int8)),
    ("int16", Type::Scalar(Scalar::Int16)),
    ("int32", Type::Scalar(Scalar::Int32)),
    ("int64", Type::Scalar(Scalar::Int64)),
    ("uint8", Type::Scalar(Scalar::UInt8)),
    ("uint16", Type::Scalar(Scalar::UInt16)),
    ("uint32", Type::Scalar(Scalar::UInt32)),
    ("uint64", Type::Scalar(Scalar::UInt64)),
    ("float32", Type::Scalar(Scalar::Float32)),
    ("float64", Type::Scalar(Scalar::Float64)),
    ("decimal32", decimal(7, 96)),
    ("decimal64", decimal(16, 384)),
    ("decimal128", decimal(34, 6144)),
    ("rstring", Type::RSTRING),
    ("ustring", Type::Ustring),
    ("timestamp", Type::Scalar(Scalar::Timestamp { unit: Unit::Nanos, utc: true })),
    ("blob", Type::Scalar(Scalar::Bytes)),
];

impl Type {
    /// `rstring`.
    pub const RSTRING: Self = Self::Scalar(Scalar::Text);

    /// The type that the word `name` is, if it is one.
    pub fn primitive(name: &str) -> Option<&'static Self> {
        PRIMITIVES.iter().find(|row| row.0 == name).map(|row| &row.1)
    }

    /// Whether it is `rstring` or `ustring`.
    pub fn is_string(&self) -> bool {
        matches!(self, Self::Scalar(Scalar::Text) | Self::Ustring)
    }

    /// The type of its values that are not null.
    pub fn required(&self) -> &Self {
        if let Self::Optional(inner) = self { inner.required() } else { self }
    }
}

impl Tuple {
    /// A tuple type with no name.
    pub fn new(attributes: Vec<Attribute>) -> Self {
        Self { name: None, attributes }
    }

    /// The attribute called `name`, and its position.
    pub fn find(&self, name: &str) -> Option<(usize, &Attribute)> {
        self.attributes.iter().enumerate().find(|(_, attribute)| attribute.name == name)
    }
}

impl Attribute {
    /// An attribute that is read from the key `name`.
    pub fn new(name: impl Into<String>, ty: Type) -> Self {
        Self { name: name.into(), ty, key: None, remark: String::new() }
    }
}

impl PartialEq for Tuple {
    fn eq(&self, other: &Self) -> bool {
        self.attributes == other.attributes
    }
}

impl PartialEq for Attribute {
    fn eq(&self, other: &Self) -> bool {
        (&self.name, &self.ty) == (&other.name, &other.ty)
    }
}
