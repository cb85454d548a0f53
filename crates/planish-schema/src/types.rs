//! The type model. Records live in one table and are referred to by number, so a recursive type
//! is an ordinary reference.

use std::fmt;
use std::ops::Index;
use std::sync::Arc;

use crate::{Scalar, TimeFormats};

/// A record type, with every record type that it refers to.
#[derive(Clone, Debug, PartialEq)]
pub struct Schema {
    /// Every record type, indexed by [`RecordId`].
    pub records: Vec<Record>,
    /// The type of a whole record.
    pub root: RecordId,
    /// How its dates and times are spelt in text.
    pub times: TimeFormats,
    /// Whether it was learnt from records, so that its maps are only objects with many keys.
    pub is_inferred: bool,
    /// The SPL type that it stands for, if it was read from one. That brings its own coercions.
    pub spl: Option<Arc<crate::spl::Tuple>>,
    /// Whether a key fills its field in any case. A null then leaves an earlier value as it is.
    pub ignores_case: bool,
    /// The top-level field that a GeoJSON feature's `id` fills, unless a property does.
    pub feature_id: Option<String>,
    /// What a field's name may start with that its key in the input does not.
    pub ignored_prefix: String,
    /// The Thrift types that it stands for, if it was read from some.
    pub thrift: Option<Arc<crate::thrift::Types>>,
    /// How it shows their values.
    pub thrift_view: crate::thrift::View,
}

impl Schema {
    /// A declared schema.
    pub fn new(records: Vec<Record>, root: RecordId) -> Self {
        Self {
            records,
            root,
            times: TimeFormats::default(),
            is_inferred: false,
            spl: None,
            ignores_case: false,
            feature_id: None,
            ignored_prefix: String::new(),
            thrift: None,
            thrift_view: Default::default(),
        }
    }

    /// The key that fills `field`, which is one of the schema's.
    pub fn key_of<'a>(&self, field: &'a Field) -> &'a str {
        field.name.strip_prefix(&self.ignored_prefix).unwrap_or(&field.name)
    }
}

/// A position in [`Schema::records`].
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct RecordId(pub usize);

impl Index<RecordId> for Schema {
    type Output = Record;

    fn index(&self, id: RecordId) -> &Record {
        &self.records[id.0]
    }
}

/// A type with named fields.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct Record {
    /// The full name, if the type was declared with one.
    pub name: Option<String>,
    /// The fields, in column order.
    pub fields: Vec<Field>,
}

/// One field of a record.
#[derive(Clone, Debug, PartialEq)]
pub struct Field {
    /// The key in the input, and the name in the output.
    pub name: String,
    /// Other keys that fill the field when its own is absent, best first.
    pub aliases: Vec<String>,
    /// What the field holds.
    pub slot: Slot,
    /// What stands in for an absent value.
    pub default: Option<Fallback>,
}

/// The default value of a field.
#[derive(Clone, Debug, PartialEq)]
pub struct Fallback {
    /// As JSON that a record could hold.
    pub json: String,
    /// As the Avro schema spells it.
    pub avro: serde_json::Value,
}

impl Field {
    /// A field with no alias and no default.
    pub fn new(name: impl Into<String>, slot: Slot) -> Self {
        Self { name: name.into(), aliases: Vec::new(), slot, default: None }
    }
}

/// A place for a value: a field, a list's element or a map's value.
#[derive(Clone, Debug, PartialEq)]
pub struct Slot {
    /// The type of the values that are not null.
    pub ty: Type,
    /// Whether null is a value too.
    pub nullable: bool,
    /// For an element or a map's value: what is asked of all of them together.
    pub collection: Collection,
}

impl Slot {
    /// A slot that takes `ty`, and null if it is `nullable`.
    pub fn new(ty: Type, nullable: bool) -> Self {
        Self { ty, nullable, collection: Collection::default() }
    }

    /// A slot that takes `ty` or null.
    pub fn nullable(ty: Type) -> Self {
        Self::new(ty, true)
    }
}

/// What a list or a map asks of its elements besides their type. The default asks nothing.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct Collection {
    /// Whether nulls and repeats are left out.
    pub is_set: bool,
    /// How many there may be.
    pub bound: Option<usize>,
    /// What a map's keys must spell, if not just any text. They are held as text all the same.
    pub key: Option<Scalar>,
}

/// The type of a value.
#[derive(Clone, Debug, PartialEq)]
pub enum Type {
    /// A value with no parts.
    Scalar(Scalar),
    /// Any JSON at all: what inference makes of mixed kinds.
    Any,
    /// An object with known keys.
    Record(RecordId),
    /// An array.
    List(Box<Slot>),
    /// An object whose keys are data.
    Map(Box<Slot>),
    /// One of two or more types, none of them null or a union.
    Union(Vec<Type>),
}

impl fmt::Display for Type {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Scalar(scalar) => scalar.fmt(f),
            Self::Any => f.write_str("text (mixed)"),
            Self::Record(_) => f.write_str("record"),
            Self::List(inner) | Self::Map(inner) => {
                let Collection { is_set, bound, key } = &inner.collection;
                match (self, key) {
                    (Self::Map(_), Some(key)) => write!(f, "map from {key} to ")?,
                    (Self::Map(_), None) => f.write_str("map of ")?,
                    _ => f.write_str(if *is_set { "set of " } else { "list of " })?,
                }
                if let Some(bound) = bound {
                    write!(f, "up to {bound} ")?;
                }
                inner.ty.fmt(f)
            }
            Self::Union(branches) => {
                let names: Vec<_> = branches.iter().map(Type::to_string).collect();
                f.write_str(&names.join(" or "))
            }
        }
    }
}
