//! Avro's binary encoding. No length or count is trusted beyond the bytes that are there.

use planish_schema::avro::{Encoding, Wire, Writer};
use planish_schema::limits::MAX_DEPTH;

use crate::binary::{self, Flaw, Outcome, unzigzag, utf8, varint};
use crate::json::syntax::Expected;

/// How many values that take no bytes a record may have. Nothing else bounds their number.
const MAX_EMPTY_VALUES: u64 = 1 << 20;

/// A position in some records.
#[derive(Clone, Copy)]
pub struct Reader<'a> {
    pub bytes: &'a [u8],
    pub at: usize,
}

/// The reading of one record.
pub struct Walk<'w> {
    pub writer: &'w Writer,
    /// How many values its lists and maps have had.
    pub cells: usize,
    empty_values: u64,
}

impl<'a> Reader<'a> {
    #[inline(always)]
    pub fn long(&mut self) -> Outcome<i64> {
        varint(self.bytes, &mut self.at).map(unzigzag)
    }

    /// As [`Self::long`], for one that nearly always takes one byte.
    #[inline(always)]
    fn short(&mut self) -> Outcome<i64> {
        match self.bytes.get(self.at) {
            Some(&byte) if byte < 0x80 => {
                self.at += 1;
                Ok(unzigzag(byte.into()))
            }
            _ => self.long(),
        }
    }

    #[inline(always)]
    pub fn int(&mut self) -> Outcome<i32> {
        let long = self.long()?;
        long.try_into().map_err(|_| Flaw::new("an int", long))
    }

    #[inline(always)]
    pub fn boolean(&mut self) -> Outcome<bool> {
        match self.array()? {
            [byte @ (0 | 1)] => Ok(byte == 1),
            [byte] => Err(Flaw::new("a boolean", format!("the byte {byte:#04x}"))),
        }
    }

    #[inline(always)]
    pub fn take(&mut self, count: usize) -> Outcome<&'a [u8]> {
        binary::take(self.bytes, &mut self.at, count)
    }

    #[inline(always)]
    pub fn array<const N: usize>(&mut self) -> Outcome<[u8; N]> {
        binary::array(self.bytes, &mut self.at)
    }

    #[inline(always)]
    pub fn sized(&mut self) -> Outcome<&'a [u8]> {
        let length = self.short()?;
        self.take(length.try_into().map_err(|_| Flaw::new("a length", length))?)
    }

    #[inline(always)]
    pub fn text(&mut self) -> Outcome<&'a [u8]> {
        self.sized().and_then(utf8)
    }

    /// Which of `count` branches or symbols is meant.
    #[inline(always)]
    pub fn choice(&mut self, count: usize, of: &'static str) -> Outcome<usize> {
        #[cold]
        fn unknown(count: usize, of: &str, index: i64) -> Box<Flaw> {
            Flaw::new(format!("the number of one of {count} {of}"), index)
        }
        let index = self.short()?;
        if (index as u64) < count as u64 {
            Ok(index as usize)
        } else {
            Err(unknown(count, of, index))
        }
    }

    /// The number of items in the next block of an array or a map; zero at its end.
    #[inline(always)]
    pub fn block(&mut self) -> Outcome<u64> {
        let count = self.short()?;
        // A negative count has the block's size after it.
        if count < 0 {
            self.long()?;
        }
        Ok(count.unsigned_abs())
    }

    /// The type of the next value, if it is a `wire`: for a union, its branch.
    pub fn branch<'w>(&mut self, mut wire: &'w Wire) -> Outcome<&'w Wire> {
        while let Wire::Union(branches) = wire {
            wire = &branches[self.choice(branches.len(), "branches")?];
        }
        Ok(wire)
    }
}

impl<'w> Walk<'w> {
    pub fn new(writer: &'w Writer) -> Self {
        Self { writer, cells: 0, empty_values: 0 }
    }

    /// Notes that `count` more values have taken no bytes.
    pub fn count_empty(&mut self, count: u64) -> Outcome {
        self.empty_values = self.empty_values.saturating_add(count);
        if self.empty_values > MAX_EMPTY_VALUES {
            let limit = format!("at most {MAX_EMPTY_VALUES} values that take no bytes");
            return Err(Flaw::new(limit, "more"));
        }
        Ok(())
    }

    /// Passes a value inside `depth` containers, of which only the extent is checked.
    #[inline(always)]
    pub fn skip(&self, reader: &mut Reader, wire: &Wire, depth: usize) -> Outcome {
        let wire = match wire {
            Wire::Union(branches) => &branches[reader.choice(branches.len(), "branches")?],
            only => only,
        };
        match wire {
            Wire::Leaf(Encoding::Varint, _) => _ = reader.long()?,
            Wire::Leaf(Encoding::Fixed(size), _) => _ = reader.take(*size)?,
            Wire::Leaf(Encoding::Sized, _) | Wire::Json => _ = reader.sized()?,
            _ => reader.at = self.skip_nested(*reader, wire, depth)?,
        }
        Ok(())
    }

    /// Returns the value's end.
    fn skip_nested(&self, mut reader: Reader, wire: &Wire, depth: usize) -> Outcome<usize> {
        let (depth, records) = (deeper(depth)?, &self.writer.records);
        match wire {
            _ if wire.is_empty(records) => {}
            Wire::Record(id) => {
                for field in &records[id.0].fields {
                    self.skip(&mut reader, field, depth)?;
                }
            }
            Wire::Array(item) | Wire::Map(item) => {
                let has_keys = matches!(wire, Wire::Map(_));
                while let count @ 1.. = reader.block()? {
                    for _ in 0..if has_keys || !item.is_empty(records) { count } else { 0 } {
                        if has_keys {
                            reader.sized()?;
                        }
                        self.skip(&mut reader, item, depth)?;
                    }
                }
            }
            _ => self.skip(&mut reader, wire, depth)?,
        }
        Ok(reader.at)
    }
}

/// The depth within a container that is inside `depth` others.
pub fn deeper(depth: usize) -> Outcome<usize> {
    if depth == MAX_DEPTH {
        return Err(Flaw::new(Expected::LessNesting.describe(), "a deeper level"));
    }
    Ok(depth + 1)
}
