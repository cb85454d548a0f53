//! What the binary formats share: numbers of varying length, text, and what is wrong with a message.

use crate::Cause;

pub(crate) type Outcome<T = ()> = Result<T, Box<Flaw>>;

/// Why a message cannot be read.
#[derive(Debug)]
pub struct Flaw {
    /// Whether more bytes could mend it.
    pub(crate) is_cut_short: bool,
    cause: Cause,
}

impl Flaw {
    #[cold]
    pub(crate) fn new(expected: impl ToString, found: impl ToString) -> Box<Self> {
        let cause = Cause::whole(expected.to_string(), found.to_string());
        Box::new(Self { is_cut_short: false, cause })
    }

    #[cold]
    pub(crate) fn cut_short() -> Box<Self> {
        let flaw = Self::new("the rest of the message", "the end of the input");
        Box::new(Self { is_cut_short: true, ..*flaw })
    }

    /// The same, seen from the struct or map that has the value under `name`.
    #[cold]
    pub(crate) fn under(mut self: Box<Self>, name: &str) -> Box<Self> {
        let field = &mut self.cause.field;
        let dot = if field.is_empty() || field.starts_with('[') { "" } else { "." };
        *field = format!("{name}{dot}{field}");
        self
    }

    #[cold]
    pub(crate) fn at_index(self: Box<Self>, index: usize) -> Box<Self> {
        self.under(&format!("[{index}]"))
    }

    pub(crate) fn cause(&self) -> Cause {
        self.cause.clone()
    }
}

/// The `count` bytes at `at`, which moves past them.
#[inline(always)]
pub(crate) fn take<'a>(bytes: &'a [u8], at: &mut usize, count: usize) -> Outcome<&'a [u8]> {
    let taken = bytes.get(*at..at.wrapping_add(count)).ok_or_else(Flaw::cut_short)?;
    *at += count;
    Ok(taken)
}

/// As [`take`], for a number of bytes that is known beforehand.
#[inline(always)]
pub(crate) fn array<const N: usize>(bytes: &[u8], at: &mut usize) -> Outcome<[u8; N]> {
    take(bytes, at, N).map(|bytes| std::array::from_fn(|index| bytes[index]))
}

/// Reads the number at `at`, and moves that past it. Up to eight bytes take no branch, since their
/// number is seldom the same twice.
#[inline(always)]
pub(crate) fn varint(bytes: &[u8], at: &mut usize) -> Outcome<u64> {
    let word = bytes.get(*at..*at + 8).and_then(<[u8]>::first_chunk);
    let word = word.map_or(u64::MAX, |word| u64::from_le_bytes(*word));
    let ends = !word & 0x8080_8080_8080_8080;
    if ends == 0 {
        let (value, end) = long_varint(bytes, *at)?;
        *at = end;
        return Ok(value);
    }
    *at += ends.trailing_zeros() as usize / 8 + 1;
    let word = word & (ends ^ (ends - 1));
    let word = (word & 0x7f00_7f00_7f00_7f00) >> 1 | word & 0x007f_007f_007f_007f;
    let word = (word & 0x3fff_0000_3fff_0000) >> 2 | word & 0x0000_3fff_0000_3fff;
    Ok((word & 0x0fff_ffff_0000_0000) >> 4 | word & 0x0fff_ffff)
}

fn long_varint(bytes: &[u8], at: usize) -> Outcome<(u64, usize)> {
    let mut value = 0;
    for index in 0..10 {
        let byte = *bytes.get(at + index).ok_or_else(Flaw::cut_short)?;
        value |= u64::from(byte & 0x7f) << (7 * index);
        if byte < if index == 9 { 2 } else { 0x80 } {
            return Ok((value, at + index + 1));
        }
    }
    Err(Flaw::new("a number of up to 64 bits", "a longer one"))
}

/// The signed number that has its sign in the lowest bit of `zigzag`.
#[inline(always)]
pub(crate) fn unzigzag(zigzag: u64) -> i64 {
    (zigzag >> 1) as i64 ^ -((zigzag & 1) as i64)
}

/// `bytes`, if they are UTF-8.
#[inline(always)]
pub(crate) fn utf8(bytes: &[u8]) -> Outcome<&[u8]> {
    fn checked(bytes: &[u8]) -> Outcome<&[u8]> {
        let bad = |at: usize| Flaw::new("UTF-8", format!("the byte {:#04x}", bytes[at]));
        simdutf8::compat::from_utf8(bytes)
            .map(str::as_bytes)
            .map_err(|error| bad(error.valid_up_to()))
    }
    if bytes.is_ascii() { Ok(bytes) } else { checked(bytes) }
}
