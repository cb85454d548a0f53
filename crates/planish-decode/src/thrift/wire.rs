//! The binary and compact protocols. No length is trusted beyond the bytes that are there.

use planish_schema::limits::MAX_THRIFT_DEPTH;
use planish_schema::thrift::Wire;

use crate::binary::{self, Flaw, Outcome, unzigzag, utf8, varint};
use crate::builder::Bytes;

/// A way to write Thrift as bytes.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Protocol {
    /// `TBinaryProtocol`.
    Binary,
    /// `TCompactProtocol`.
    Compact,
}

/// What a message says that a value is.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Code {
    Bool,
    /// A compact field's header is its whole value.
    True,
    False,
    I8,
    I16,
    I32,
    I64,
    Double,
    Bytes,
    List,
    Set,
    Map,
    Struct,
    Uuid,
}

/// Each code with its number in binary and in compact, and its tag in JSON.
const CODES: [(Code, u8, u8, &str); 12] = [
    (Code::Bool, 2, 1, "tf"),
    (Code::I8, 3, 3, "i8"),
    (Code::I16, 6, 4, "i16"),
    (Code::I32, 8, 5, "i32"),
    (Code::I64, 10, 6, "i64"),
    (Code::Double, 4, 7, "dbl"),
    (Code::Bytes, 11, 8, "str"),
    (Code::List, 15, 9, "lst"),
    (Code::Set, 14, 10, "set"),
    (Code::Map, 13, 11, "map"),
    (Code::Struct, 12, 12, "rec"),
    (Code::Uuid, 16, 13, "uid"),
];

/// The codes of fields by their numbers, in binary and in compact.
static BY_NUMBER: [[Option<Code>; 256]; 2] = {
    let (mut tables, mut index) = ([[None; 256]; 2], 0);
    while index < CODES.len() {
        let (code, binary, compact, _) = CODES[index];
        (tables[0][binary as usize], tables[1][compact as usize]) = (Some(code), Some(code));
        index += 1;
    }
    (tables[1][1], tables[1][2]) = (Some(Code::True), Some(Code::False));
    tables
};

impl Code {
    pub fn of(ty: &Wire) -> Self {
        match ty {
            Wire::Bool => Self::Bool,
            Wire::I8 => Self::I8,
            Wire::I16 => Self::I16,
            Wire::I32 | Wire::Enum(_) => Self::I32,
            Wire::I64 => Self::I64,
            Wire::Double => Self::Double,
            Wire::Text | Wire::Binary => Self::Bytes,
            Wire::Uuid => Self::Uuid,
            Wire::Struct(_) => Self::Struct,
            Wire::List(_) => Self::List,
            Wire::Set(_) => Self::Set,
            Wire::Map(..) => Self::Map,
        }
    }

    pub fn of_tag(tag: &[u8]) -> Option<Self> {
        CODES.iter().find(|known| known.3.as_bytes() == tag).map(|known| known.0)
    }

    pub fn binary_number(self) -> u8 {
        CODES.iter().find(|known| known.0 == self.plain()).map_or(0, |known| known.1)
    }

    #[inline(always)]
    fn plain(self) -> Self {
        if matches!(self, Self::True | Self::False) { Self::Bool } else { self }
    }

    #[inline(always)]
    pub fn is(self, declared: Self) -> bool {
        self == declared || self.plain() == declared
    }

    #[inline(always)]
    pub fn expect(self, declared: Self) -> Outcome {
        if self.is(declared) { Ok(()) } else { Err(Flaw::new(declared, self)) }
    }
}

impl std::fmt::Display for Code {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        match self.plain() {
            Self::Bytes => f.write_str("string or binary"),
            other => f.write_str(&format!("{other:?}").to_lowercase()),
        }
    }
}

/// A position in a message.
#[derive(Clone, Copy)]
pub struct Reader<'a, const COMPACT: bool> {
    bytes: &'a [u8],
    pub at: usize,
    depth: usize,
}

pub type Binary<'a> = Reader<'a, false>;
pub type Compact<'a> = Reader<'a, true>;

impl<'a, const COMPACT: bool> Reader<'a, COMPACT> {
    pub fn new(bytes: &'a [u8], at: usize) -> Self {
        Self { bytes, at, depth: 0 }
    }

    /// A reader of a default value that stands in here.
    pub fn of_default<'b>(&self, bytes: &'b [u8]) -> Binary<'b> {
        Reader { bytes, at: 0, depth: self.depth }
    }

    /// Reads a struct or a container with `read`.
    #[inline(always)]
    pub fn nested<T>(&mut self, read: impl FnOnce(&mut Self) -> Outcome<T>) -> Outcome<T> {
        if self.depth == MAX_THRIFT_DEPTH {
            return Err(too_deep());
        }
        self.depth += 1;
        let value = read(self)?;
        self.depth -= 1;
        Ok(value)
    }

    #[inline(always)]
    fn take(&mut self, count: usize) -> Outcome<&'a [u8]> {
        binary::take(self.bytes, &mut self.at, count)
    }

    #[inline(always)]
    pub fn array<const N: usize>(&mut self) -> Outcome<[u8; N]> {
        binary::array(self.bytes, &mut self.at)
    }

    #[inline(always)]
    fn byte(&mut self) -> Outcome<u8> {
        let byte = *self.bytes.get(self.at).ok_or_else(Flaw::cut_short)?;
        self.at += 1;
        Ok(byte)
    }

    #[inline(always)]
    fn varint(&mut self) -> Outcome<u64> {
        varint(self.bytes, &mut self.at)
    }

    /// Any integer, or 1 or 0 for a bool.
    #[inline(always)]
    pub fn integer(&mut self, code: Code) -> Outcome<i64> {
        Ok(match code {
            Code::I16 | Code::I32 | Code::I64 if COMPACT => {
                let zigzag = self.varint()?;
                if zigzag >> 16 > 0 && code == Code::I16 || zigzag >> 32 > 0 && code == Code::I32 {
                    return Err(Flaw::new(code, "a larger number"));
                }
                unzigzag(zigzag)
            }
            Code::I16 => i16::from_be_bytes(self.array()?).into(),
            Code::I32 => i32::from_be_bytes(self.array()?).into(),
            Code::I64 => i64::from_be_bytes(self.array()?),
            Code::I8 => (self.byte()? as i8).into(),
            Code::Bool => (self.byte()? == 1).into(),
            _ => (code == Code::True).into(),
        })
    }

    #[inline(always)]
    pub fn double(&mut self) -> Outcome<f64> {
        self.array().map(if COMPACT { f64::from_le_bytes } else { f64::from_be_bytes })
    }

    /// A number of bytes or of elements, each of which takes a byte at least.
    #[inline(always)]
    fn length(&mut self) -> Outcome<usize> {
        let length = match self.bytes.get(self.at) {
            Some(&short) if COMPACT && short < 0x80 => self.byte().map(u64::from)?,
            _ if COMPACT => self.varint()?,
            _ => u32::from_be_bytes(self.array()?).into(),
        };
        if length > (self.bytes.len() - self.at) as u64 {
            return Err(overlong(length));
        }
        Ok(length as usize)
    }

    #[inline(always)]
    pub fn bytes(&mut self) -> Outcome<&'a [u8]> {
        self.length().and_then(|length| self.take(length))
    }

    #[inline(always)]
    pub fn text_into(&mut self, texts: &mut Bytes, row: usize) -> Outcome {
        let length = self.bytes()?.len();
        texts.push_text(row, &self.bytes[self.at - length..], length)
    }

    #[inline(always)]
    pub fn text(&mut self) -> Outcome<&'a [u8]> {
        self.bytes().and_then(utf8)
    }

    #[inline(always)]
    fn code(number: u8) -> Outcome<Code> {
        BY_NUMBER[usize::from(COMPACT)][usize::from(number)].ok_or_else(|| no_type(number))
    }

    /// The code of a struct's next field, if it has one. `id` is moved on from the last field's.
    #[inline(always)]
    pub fn field(&mut self, id: &mut i16) -> Outcome<Option<Code>> {
        let header = self.byte()?;
        if header == 0 {
            return Ok(None);
        }
        let code = Self::code(if COMPACT { header & 15 } else { header })?;
        *id = match header >> 4 {
            delta @ 1.. if COMPACT => id.wrapping_add(delta.into()),
            _ => self.integer(Code::I16)? as i16,
        };
        Ok(Some(code))
    }

    /// The code and the number of a list's or a set's elements.
    #[inline(always)]
    pub fn list(&mut self) -> Outcome<(Code, usize)> {
        let header = self.byte()?;
        let code = Self::code(if COMPACT { header & 15 } else { header })?.plain();
        Ok((code, if COMPACT && header < 0xf0 { (header >> 4).into() } else { self.length()? }))
    }

    /// The codes of a map's keys and values, and the number of pairs. An empty one may have no codes.
    pub fn map(&mut self) -> Outcome<(Code, Code, usize)> {
        let (numbers, count) = if COMPACT {
            let count = self.length()?;
            let both = if count > 0 { self.byte()? } else { 0 };
            ([both >> 4, both & 15], count)
        } else {
            (self.array()?, self.length()?)
        };
        if count == 0 {
            return Ok((Code::Bool, Code::Bool, 0));
        }
        Ok((Self::code(numbers[0])?.plain(), Self::code(numbers[1])?.plain(), count))
    }

    /// Passes a value, of which only the syntax is checked.
    #[inline(always)]
    pub fn skip(&mut self, code: Code) -> Outcome {
        if self.skip_scalar(code)? {
            return Ok(());
        }
        self.at = Self::skip_nested(self.bytes, self.at, self.depth, code)?;
        Ok(())
    }

    /// Returns whether it is a scalar, and so has been passed.
    #[inline(always)]
    fn skip_scalar(&mut self, code: Code) -> Outcome<bool> {
        match code {
            Code::Bytes => _ = self.bytes()?,
            Code::I16 | Code::I32 | Code::I64 if COMPACT => _ = self.varint()?,
            Code::True | Code::False => {}
            Code::Bool | Code::I8 => _ = self.take(1)?,
            Code::I16 => _ = self.take(2)?,
            Code::I32 => _ = self.take(4)?,
            Code::I64 | Code::Double => _ = self.take(8)?,
            Code::Uuid => _ = self.take(16)?,
            Code::Struct | Code::List | Code::Set | Code::Map => return Ok(false),
        }
        Ok(true)
    }

    #[inline(always)]
    fn skip_fields(&mut self) -> Outcome {
        while let Some(code) = self.field(&mut 0)? {
            self.skip(code)?;
        }
        Ok(())
    }

    /// It takes the reader in parts, so that they stay in registers.
    fn skip_nested(bytes: &'a [u8], at: usize, depth: usize, code: Code) -> Outcome<usize> {
        Self { bytes, at, depth }.nested(
            #[inline(always)]
            |reader| {
                match code {
                    Code::Struct => reader.skip_fields()?,
                    Code::Map => {
                        let (key, value, count) = reader.map()?;
                        for _ in 0..count {
                            reader.skip(key).and_then(|()| reader.skip(value))?;
                        }
                    }
                    _ => match reader.list()? {
                        (Code::Struct, count) => {
                            for _ in 0..count {
                                reader.nested(Self::skip_fields)?;
                            }
                        }
                        (element, count) => (0..count).try_for_each(|_| reader.skip(element))?,
                    },
                }
                Ok(reader.at)
            },
        )
    }
}

#[cold]
pub fn too_deep() -> Box<Flaw> {
    Flaw::new(format!("nesting within the limit of {MAX_THRIFT_DEPTH} levels"), "a deeper level")
}

#[cold]
fn no_type(number: u8) -> Box<Flaw> {
    Flaw::new("the number of a Thrift type", number)
}

#[cold]
fn overlong(length: u64) -> Box<Flaw> {
    let mut flaw = Flaw::new("a length within the rest of the input", length);
    flaw.is_cut_short = i32::try_from(length).is_ok();
    flaw
}
