//! The types as Thrift declares them, and the [`Schema`] that they amount to.

use std::sync::Arc;

use crate::{Field, Record, RecordId, Scalar, Schema, Slot, Type};

/// A struct, with every struct that it refers to.
#[derive(Clone, Debug, PartialEq)]
pub struct Types {
    /// Indexed by [`RecordId`], like the records of their schema.
    pub structs: Vec<Struct>,
    /// The type of a whole message.
    pub root: RecordId,
}

/// A struct, an exception or a union.
#[derive(Clone, Debug, PartialEq)]
pub struct Struct {
    /// The name, without a namespace.
    pub name: String,
    /// Whether a value has exactly one of the members.
    pub is_union: bool,
    /// In declared order. No two have one id or one name.
    pub members: Vec<Member>,
}

/// One field of a struct.
#[derive(Clone, Debug, PartialEq)]
pub struct Member {
    /// What a message calls it.
    pub id: i16,
    /// What a table calls it.
    pub name: String,
    /// What it holds.
    pub ty: Wire,
    /// Whether a message must have it. A union's members are all optional.
    pub need: Need,
    /// What stands in for an absent value. It fits `ty`.
    pub default: Option<Constant>,
}

/// The keyword before a field's type.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Need {
    /// `required`.
    Required,
    /// `optional`.
    Optional,
    /// Neither.
    Unstated,
}

/// A type, with typedefs resolved.
#[derive(Clone, Debug, PartialEq)]
pub enum Wire {
    /// `bool`.
    Bool,
    /// `i8`, or `byte`.
    I8,
    /// `i16`.
    I16,
    /// `i32`.
    I32,
    /// `i64`.
    I64,
    /// `double`.
    Double,
    /// `string`.
    Text,
    /// `binary`.
    Binary,
    /// `uuid`.
    Uuid,
    /// An `i32` with names.
    Enum(Arc<Enumeration>),
    /// A struct, an exception or a union.
    Struct(RecordId),
    /// `list`.
    List(Box<Wire>),
    /// `set`.
    Set(Box<Wire>),
    /// `map`: the keys and the values.
    Map(Box<Wire>, Box<Wire>),
}

/// The names of some numbers.
#[derive(Clone, Debug, PartialEq)]
pub struct Enumeration {
    /// The name, without a namespace.
    pub name: String,
    /// In declared order.
    pub values: Vec<(i32, String)>,
}

/// A default value.
#[derive(Clone, Debug, PartialEq)]
pub enum Constant {
    /// Of an integer or an enum, or 1 or 0 of a bool.
    Integer(i64),
    /// Of a double.
    Double(f64),
    /// Of a string or a binary, or the 16 of a uuid.
    Bytes(Vec<u8>),
    /// Of a list or a set.
    List(Vec<Constant>),
    /// Of a map.
    Map(Vec<(Constant, Constant)>),
    /// Of a struct: its members, by their positions.
    Struct(Vec<(usize, Constant)>),
}

/// How the values of a message appear in a record.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub enum View {
    /// A bool is a boolean, an enum its name, and binary bytes.
    #[default]
    Plain,
    /// As Druid has them: a bool is 1 or 0, an enum its number, and binary UTF-8 text.
    Druid,
}

impl From<Types> for Schema {
    fn from(types: Types) -> Self {
        types.into_schema(View::Plain)
    }
}

impl Types {
    /// The records that Druid makes of such messages. It fills Java objects, in which a number
    /// cannot be absent unless it is optional.
    pub fn into_druid_schema(mut self) -> Schema {
        for member in self.structs.iter_mut().flat_map(|own| &mut own.members) {
            let zero = match member.ty {
                Wire::Bool | Wire::I8 | Wire::I16 | Wire::I32 | Wire::I64 => Constant::Integer(0),
                Wire::Double => Constant::Double(0.0),
                _ => continue,
            };
            let default = member.default.take().unwrap_or(zero);
            member.default = (member.need != Need::Optional).then_some(default);
        }
        self.into_schema(View::Druid)
    }

    fn into_schema(self, view: View) -> Schema {
        let field = |member: &Member| {
            let nullable = member.need != Need::Required;
            Field::new(&member.name, Slot::new(member.ty.to_type(view), nullable))
        };
        let record = |own: &Struct| Record {
            name: Some(own.name.clone()),
            fields: own.members.iter().map(field).collect(),
        };
        let schema = Schema::new(self.structs.iter().map(record).collect(), self.root);
        Schema { thrift: Some(self.into()), thrift_view: view, ..schema }
    }
}

impl Wire {
    fn to_type(&self, view: View) -> Type {
        let inner = |wire: &Self| Slot::new(wire.to_type(view), false).into();
        Type::Scalar(match self {
            Self::Bool | Self::Enum(_) if view == View::Druid => Scalar::Int64,
            Self::Binary if view == View::Druid => Scalar::Text,
            Self::Bool => Scalar::Boolean,
            Self::I8 | Self::I16 | Self::I32 => Scalar::Int32,
            Self::I64 => Scalar::Int64,
            Self::Double => Scalar::Float64,
            // A message may hold a number that the enum lacks, which is kept as its digits.
            Self::Text | Self::Enum(_) => Scalar::Text,
            Self::Binary => Scalar::Bytes,
            Self::Uuid => Scalar::Uuid,
            Self::Struct(id) => return Type::Record(*id),
            Self::List(element) | Self::Set(element) => return Type::List(inner(element)),
            Self::Map(_, value) => return Type::Map(inner(value)),
        })
    }
}
