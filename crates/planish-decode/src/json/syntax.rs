//! Checks a value and finds its end. This is the one judge of what is well formed.

use fearless_simd::prelude::*;
use fearless_simd::{Level, dispatch};
use fearless_simd_macros::simd;
use planish_schema::limits::MAX_DEPTH;

use super::digits::{skip_digits, usual_number};
use super::scan::{byte_at, skip_space, skip_string};

/// Where text stops being JSON. At the end of the text, it is only unfinished.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct SyntaxError {
    pub at: usize,
    pub expected: Expected,
}

impl SyntaxError {
    #[inline(always)]
    pub fn new(at: usize, expected: Expected) -> Self {
        Self { at, expected }
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Expected {
    Value,
    Key,
    Colon,
    MemberSeparator,
    ElementSeparator,
    Digit,
    StringEnd,
    Escape,
    HexDigit,
    Surrogate,
    LessNesting,
    LineEnd,
}

impl Expected {
    pub fn describe(self) -> &'static str {
        match self {
            Self::Value => "a JSON value",
            Self::Key => "a key in double quotes",
            Self::Colon => "`:`",
            Self::MemberSeparator => "`,` or `}`",
            Self::ElementSeparator => "`,` or `]`",
            Self::Digit => "a digit",
            Self::StringEnd => "a closing quote or an escape",
            Self::Escape => "an escape such as `\\n` or `\\\\`",
            Self::HexDigit => "a hex digit",
            Self::Surrogate => "both halves of a surrogate pair",
            Self::LessNesting => "nesting within the depth limit of 256 levels",
            Self::LineEnd => "the end of the line or another record",
        }
    }
}

/// [`skip_value`] for callers that are not compiled for an instruction set.
pub fn skip(bytes: &[u8], at: usize, depth: usize) -> Result<usize, SyntaxError> {
    dispatch!(Level::new(), simd => skip_value(simd, bytes, at, depth))
}

/// [`skip_key`] for the same callers.
pub fn key(bytes: &[u8], at: usize) -> Result<(usize, usize), SyntaxError> {
    dispatch!(Level::new(), simd => skip_key(simd, bytes, at))
}

/// Checks the value that starts at `at`, inside `depth` containers, and returns its end.
#[inline(always)]
pub fn skip_value<S: Simd>(
    simd: S,
    bytes: &[u8],
    at: usize,
    depth: usize,
) -> Result<usize, SyntaxError> {
    match byte_at(bytes, at) {
        b'{' => skip_object(simd, bytes, at, depth),
        b'[' => skip_array(simd, bytes, at, depth),
        first => skip_scalar(simd, bytes, at, first),
    }
}

/// As [`skip_value`], for a value that starts with `first` and is no container.
#[inline(always)]
pub fn skip_scalar<S: Simd>(
    simd: S,
    bytes: &[u8],
    at: usize,
    first: u8,
) -> Result<usize, SyntaxError> {
    match first {
        b'"' => skip_string(simd, bytes, at),
        b'-'..=b'9' => usual_number(bytes, at).map_or_else(|| skip_unusual_number(bytes, at), Ok),
        b't' => skip_word(bytes, at, b"true"),
        b'f' => skip_word(bytes, at, b"false"),
        b'n' => skip_word(bytes, at, b"null"),
        b'N' => skip_word(bytes, at, b"NaN"),
        b'I' => skip_word(bytes, at, b"Infinity"),
        _ => Err(SyntaxError::new(at, Expected::Value)),
    }
}

#[simd]
fn skip_object<S: Simd>(
    simd: S,
    bytes: &[u8],
    at: usize,
    depth: usize,
) -> Result<usize, SyntaxError> {
    let mut at = enter(bytes, at, depth)?;
    if byte_at(bytes, at) == b'}' {
        return Ok(at + 1);
    }
    loop {
        at = skip_key(simd, bytes, at)?.1;
        at = skip_space(bytes, skip_value(simd, bytes, at, depth + 1)?);
        match byte_at(bytes, at) {
            b',' => at = skip_space(bytes, at + 1),
            b'}' => return Ok(at + 1),
            _ => return Err(SyntaxError::new(at, Expected::MemberSeparator)),
        }
    }
}

#[simd]
fn skip_array<S: Simd>(
    simd: S,
    bytes: &[u8],
    at: usize,
    depth: usize,
) -> Result<usize, SyntaxError> {
    let mut at = enter(bytes, at, depth)?;
    if byte_at(bytes, at) == b']' {
        return Ok(at + 1);
    }
    loop {
        at = skip_space(bytes, skip_value(simd, bytes, at, depth + 1)?);
        match byte_at(bytes, at) {
            b',' => at = skip_space(bytes, at + 1),
            b']' => return Ok(at + 1),
            _ => return Err(SyntaxError::new(at, Expected::ElementSeparator)),
        }
    }
}

/// Has `item` read each item of the container that opens at `at`, and returns its end. This is the
/// optimistic form of the loops above, which does not say what went wrong.
#[inline(always)]
pub fn each_item(
    bytes: &[u8],
    at: usize,
    closing: u8,
    mut item: impl FnMut(usize) -> Option<usize>,
) -> Option<usize> {
    let mut at = skip_space(bytes, at + 1);
    if byte_at(bytes, at) == closing {
        return Some(at + 1);
    }
    loop {
        at = skip_space(bytes, item(at)?);
        match byte_at(bytes, at) {
            b',' => at = skip_space(bytes, at + 1),
            byte => return (byte == closing).then_some(at + 1),
        }
    }
}

/// Steps over an opening bracket and the space after it.
#[inline(always)]
fn enter(bytes: &[u8], at: usize, depth: usize) -> Result<usize, SyntaxError> {
    if depth >= MAX_DEPTH {
        return Err(SyntaxError::new(at, Expected::LessNesting));
    }
    Ok(skip_space(bytes, at + 1))
}

/// Checks the key at `at` and its colon. Returns the key's end and the value's start.
#[inline(always)]
pub fn skip_key<S: Simd>(simd: S, bytes: &[u8], at: usize) -> Result<(usize, usize), SyntaxError> {
    if byte_at(bytes, at) != b'"' {
        return Err(SyntaxError::new(at, Expected::Key));
    }
    let key_end = skip_string(simd, bytes, at)?;
    let colon = skip_space(bytes, key_end);
    if byte_at(bytes, colon) != b':' {
        return Err(SyntaxError::new(colon, Expected::Colon));
    }
    Ok((key_end, skip_space(bytes, colon + 1)))
}

#[cold]
fn skip_unusual_number(bytes: &[u8], at: usize) -> Result<usize, SyntaxError> {
    match byte_at(bytes, at) {
        b'.' | b'/' => Err(SyntaxError::new(at, Expected::Value)),
        _ => skip_number(bytes, at),
    }
}

#[inline(always)]
pub fn skip_number(bytes: &[u8], start: usize) -> Result<usize, SyntaxError> {
    let first = start + usize::from(byte_at(bytes, start) == b'-');
    let mut at = match skip_digits(bytes, first) {
        Ok(end) if byte_at(bytes, first) == b'0' => end.min(first + 1),
        Ok(end) => end,
        Err(_) if byte_at(bytes, first) == b'I' => return skip_word(bytes, first, b"Infinity"),
        Err(error) => return Err(error),
    };
    if byte_at(bytes, at) == b'.' {
        at = skip_digits(bytes, at + 1)?;
    }
    if byte_at(bytes, at) | 0x20 == b'e' {
        let sign = matches!(byte_at(bytes, at + 1), b'+' | b'-');
        at = skip_digits(bytes, at + 1 + usize::from(sign))?;
    }
    Ok(at)
}

#[inline(always)]
fn skip_word(bytes: &[u8], at: usize, word: &[u8]) -> Result<usize, SyntaxError> {
    let rest = &bytes[at..];
    if rest.starts_with(word) {
        return Ok(at + word.len());
    }
    Err(SyntaxError::new(if word.starts_with(rest) { bytes.len() } else { at }, Expected::Value))
}
