//! The types that have no parts, and the Arrow type that holds each.

use std::fmt;
use std::ops::RangeInclusive;
use std::sync::Arc;

use arrow_schema::{DataType, TimeUnit};

use crate::Reference;

/// A type with no parts.
#[derive(Clone, Debug, PartialEq)]
pub enum Scalar {
    /// Nothing but null.
    Null,
    /// Nothing but `{}`, kept as that text.
    EmptyObject,
    /// `true` or `false`.
    Boolean,
    /// A signed 8-bit integer.
    Int8,
    /// A signed 16-bit integer.
    Int16,
    /// A signed 32-bit integer.
    Int32,
    /// A signed 64-bit integer.
    Int64,
    /// An unsigned 8-bit integer.
    UInt8,
    /// An unsigned 16-bit integer.
    UInt16,
    /// An unsigned 32-bit integer.
    UInt32,
    /// An unsigned 64-bit integer.
    UInt64,
    /// An IEEE 754 single.
    Float32,
    /// An IEEE 754 double.
    Float64,
    /// An exact number.
    Decimal {
        /// How many digits it has in all.
        precision: u32,
        /// How many of them follow the point.
        scale: u32,
    },
    /// An exact number with no fixed scale.
    BigDecimal,
    /// The same, within the limits of an IEEE 754 decimal.
    FloatingDecimal {
        /// How many significant digits it may have.
        digits: u32,
        /// The highest power of ten that the first of them may stand for.
        max_exponent: u32,
    },
    /// Unicode text.
    Text,
    /// Text of at most some length.
    BoundedText(Length),
    /// Text in the 8-4-4-4-12 form.
    Uuid,
    /// One of some symbols, kept as text.
    Enum(Arc<Enum>),
    /// Any bytes.
    Bytes,
    /// So many bytes exactly.
    Fixed(usize),
    /// A shape, as bytes in the layout of Esri's framework.
    Geometry(Reference),
    /// A day of the calendar.
    Date,
    /// A time of day.
    Time(Unit),
    /// A date and a time.
    Timestamp {
        /// The smallest step.
        unit: Unit,
        /// Whether it is an instant, and not a reading of some local clock.
        utc: bool,
    },
}

/// A length of text.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Length {
    /// In bytes of UTF-8.
    Bytes(usize),
    /// In code points.
    Characters(usize),
}

impl Length {
    /// Whether the UTF-8 `text` is no longer than this.
    #[inline]
    pub fn holds(self, text: &[u8]) -> bool {
        match self {
            Self::Bytes(most) | Self::Characters(most) if text.len() <= most => true,
            Self::Bytes(_) => false,
            Self::Characters(most) => text.iter().filter(|&&byte| byte >> 6 != 2).count() <= most,
        }
    }
}

/// A named set of symbols.
#[derive(Clone, Debug, PartialEq)]
pub struct Enum {
    /// The full name.
    pub name: String,
    /// The symbols, in declared order.
    pub symbols: Vec<String>,
}

/// The resolution of a time.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Unit {
    /// Milliseconds.
    Millis,
    /// Microseconds.
    Micros,
    /// Nanoseconds.
    Nanos,
}

impl Unit {
    /// How many digits of a second's fraction the unit keeps.
    pub fn digits(self) -> u32 {
        match self {
            Self::Millis => 3,
            Self::Micros => 6,
            Self::Nanos => 9,
        }
    }

    fn to_arrow(self) -> TimeUnit {
        match self {
            Self::Millis => TimeUnit::Millisecond,
            Self::Micros => TimeUnit::Microsecond,
            Self::Nanos => TimeUnit::Nanosecond,
        }
    }
}

impl Scalar {
    /// The most digits that a decimal column holds.
    pub const MAX_PRECISION: u32 = 38;

    /// The values of an integer type.
    pub fn range(&self) -> Option<RangeInclusive<i128>> {
        let signed = |bits: u32| -(1 << (bits - 1))..=(1 << (bits - 1)) - 1;
        let unsigned = |bits: u32| 0..=(1 << bits) - 1;
        Some(match self {
            Self::Int8 => signed(8),
            Self::Int16 => signed(16),
            Self::Int32 => signed(32),
            Self::Int64 => signed(64),
            Self::UInt8 => unsigned(8),
            Self::UInt16 => unsigned(16),
            Self::UInt32 => unsigned(32),
            Self::UInt64 => unsigned(64),
            _ => return None,
        })
    }

    /// The wider type in which these values are held, if there is one. Avro, Delta Lake and Spark
    /// have no unsigned integers, so a narrow type only limits what is let into a common one.
    pub fn widened(&self) -> &Self {
        match self {
            Self::Int8 | Self::Int16 | Self::UInt8 | Self::UInt16 => &Self::Int32,
            Self::UInt32 => &Self::Int64,
            Self::UInt64 => &Self::Decimal { precision: 20, scale: 0 },
            Self::FloatingDecimal { .. } => &Self::BigDecimal,
            Self::BoundedText(_) => &Self::Text,
            Self::Geometry(_) => &Self::Bytes,
            _ => self,
        }
    }

    /// The Arrow type that holds these values, or `None` where the column must be dynamic.
    pub fn to_arrow(&self) -> Option<DataType> {
        Some(match *self {
            Self::Boolean => DataType::Boolean,
            Self::Int32 => DataType::Int32,
            Self::Int64 => DataType::Int64,
            Self::Float32 => DataType::Float32,
            Self::Float64 => DataType::Float64,
            Self::Decimal { precision, scale } if precision <= Self::MAX_PRECISION => {
                DataType::Decimal128(precision as u8, scale as i8)
            }
            Self::Decimal { .. } | Self::BigDecimal => return None,
            Self::Null | Self::EmptyObject | Self::Text | Self::Uuid | Self::Enum(_) => {
                DataType::Utf8
            }
            Self::Bytes | Self::Fixed(_) | Self::Geometry(_) => DataType::Binary,
            Self::Date => DataType::Date32,
            Self::Time(Unit::Millis) => DataType::Time32(TimeUnit::Millisecond),
            Self::Time(unit) => DataType::Time64(unit.to_arrow()),
            Self::Timestamp { unit, utc } => {
                DataType::Timestamp(unit.to_arrow(), utc.then(|| "UTC".into()))
            }
            Self::Int8
            | Self::Int16
            | Self::UInt8
            | Self::UInt16
            | Self::UInt32
            | Self::UInt64
            | Self::FloatingDecimal { .. }
            | Self::BoundedText(_) => return self.widened().to_arrow(),
        })
    }
}

impl fmt::Display for Unit {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(match self {
            Self::Millis => "millis",
            Self::Micros => "micros",
            Self::Nanos => "nanos",
        })
    }
}

impl fmt::Display for Scalar {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Null => f.write_str("null"),
            Self::EmptyObject => f.write_str("empty object"),
            Self::Boolean => f.write_str("boolean"),
            Self::Int8 => f.write_str("int8"),
            Self::Int16 => f.write_str("int16"),
            Self::Int32 => f.write_str("int32"),
            Self::Int64 => f.write_str("int64"),
            Self::UInt8 => f.write_str("uint8"),
            Self::UInt16 => f.write_str("uint16"),
            Self::UInt32 => f.write_str("uint32"),
            Self::UInt64 => f.write_str("uint64"),
            Self::Float32 => f.write_str("float32"),
            Self::Float64 => f.write_str("float64"),
            Self::Decimal { precision, scale } => write!(f, "decimal({precision},{scale})"),
            Self::BigDecimal => f.write_str("decimal"),
            Self::FloatingDecimal { digits, .. } => write!(f, "decimal of up to {digits} digits"),
            Self::Text => f.write_str("text"),
            Self::BoundedText(Length::Bytes(most)) => write!(f, "text of up to {most} bytes"),
            Self::BoundedText(Length::Characters(most)) => {
                write!(f, "text of up to {most} characters")
            }
            Self::Uuid => f.write_str("uuid"),
            Self::Enum(names) => {
                const SHOWN: usize = 12;
                let more = if names.symbols.len() > SHOWN { ", ..." } else { "" };
                let shown = &names.symbols[..names.symbols.len().min(SHOWN)];
                write!(f, "enum({}{more})", shown.join(", "))
            }
            Self::Bytes => f.write_str("bytes"),
            Self::Fixed(size) => write!(f, "bytes({size})"),
            Self::Geometry(Reference::Id(id)) => write!(f, "geometry({id})"),
            Self::Geometry(_) => f.write_str("geometry"),
            Self::Date => f.write_str("date"),
            Self::Time(unit) => write!(f, "time({unit})"),
            Self::Timestamp { unit, utc: true } => write!(f, "timestamp({unit})"),
            Self::Timestamp { unit, utc: false } => write!(f, "local timestamp({unit})"),
        }
    }
}
