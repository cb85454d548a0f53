//! A view of JSON text that is known to be well formed. It builds no tree.

use std::borrow::Cow;

use fearless_simd::{Level, dispatch};

use super::scan::{byte_at, is_space, read_string, skip_space};
use super::syntax::{skip, skip_number};

/// The text of one well-formed value, with no space around it.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Json<'a>(&'a [u8]);

/// The kinds of JSON value.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Kind {
    /// `null`
    Null,
    /// `true` or `false`
    Boolean,
    /// A number, `NaN` or an infinity.
    Number,
    /// A string.
    String,
    /// An array.
    Array,
    /// An object.
    Object,
}

impl Kind {
    /// The kind of the value that starts with `byte`.
    #[inline(always)]
    pub(crate) fn of(byte: u8) -> Self {
        match byte {
            b'"' => Self::String,
            b'{' => Self::Object,
            b'[' => Self::Array,
            b't' | b'f' => Self::Boolean,
            b'n' => Self::Null,
            _ => Self::Number,
        }
    }
}

impl<'a> Json<'a> {
    /// Views text that has been checked, such as a cell of a dynamic column. Other text gives
    /// meaningless answers, but no panic.
    #[inline]
    pub fn checked(bytes: &'a [u8]) -> Self {
        Self(bytes)
    }

    /// Checks that `text` is one value that may lie `depth` levels down, and nothing else.
    pub fn parse(text: &'a [u8], depth: usize) -> Option<Self> {
        let start = skip_space(text, 0);
        let end = skip(text, start, depth).ok()?;
        (skip_space(text, end) == text.len()).then(|| Self(&text[start..end]))
    }

    /// Whether `text` is one number, and nothing else.
    pub fn is_number(text: &[u8]) -> bool {
        text == b"NaN" || text == b"Infinity" || skip_number(text, 0) == Ok(text.len())
    }

    /// The text as it is spelt.
    #[inline]
    pub fn bytes(self) -> &'a [u8] {
        self.0
    }

    /// What kind of value this is.
    #[inline]
    pub fn kind(self) -> Kind {
        Kind::of(byte_at(self.0, 0))
    }

    /// A string's characters, or any other value's compact JSON.
    #[inline]
    pub fn text(self) -> Cow<'a, [u8]> {
        let mut text = Vec::new();
        match self.0 {
            [b'"', inner @ .., b'"'] if !inner.contains(&b'\\') => return inner.into(),
            [b'"', ..] => {
                _ = dispatch!(Level::new(), simd => read_string(simd, self.0, 0, &mut text))
            }
            [b'{' | b'[', ..] => self.write_compact(&mut text),
            scalar => return scalar.into(),
        }
        text.into()
    }

    /// Appends the value without the space between its tokens, each spelt as it is.
    pub fn write_compact(self, out: &mut Vec<u8>) {
        let bytes = self.0;
        let (mut copied, mut at) = (0, 0);
        while at < bytes.len() {
            if bytes[at] == b'"' {
                at = skip(bytes, at, 0).unwrap_or(bytes.len());
            } else if is_space(bytes[at]) {
                out.extend_from_slice(&bytes[copied..at]);
                at = skip_space(bytes, at);
                copied = at;
            } else {
                at += 1;
            }
        }
        out.extend_from_slice(&bytes[copied..]);
    }

    /// The values directly inside a container; an object's keys are among them.
    fn parts(self, kind: Kind) -> impl Iterator<Item = Self> {
        let bytes = self.0;
        let mut separator = if self.kind() == kind { 0 } else { bytes.len() };
        std::iter::from_fn(move || {
            let start = skip_space(bytes, separator + 1);
            let end = skip(bytes, start, 0).ok()?;
            separator = skip_space(bytes, end);
            Some(Self(&bytes[start..end]))
        })
    }

    /// An array's elements. Other kinds have none.
    pub fn elements(self) -> impl Iterator<Item = Self> {
        self.parts(Kind::Array)
    }

    /// An object's keys and values as they stand, duplicates included. Other kinds have none.
    pub fn members(self) -> impl Iterator<Item = (Self, Self)> {
        let mut parts = self.parts(Kind::Object);
        std::iter::from_fn(move || Some((parts.next()?, parts.next()?)))
    }

    /// An object's keys in order of first appearance, each with its last value.
    pub fn distinct_members(self) -> Vec<(Cow<'a, [u8]>, Self)> {
        let mut positions = hashbrown::HashMap::new();
        let mut members = Vec::new();
        for (key, value) in self.members() {
            let key = key.text();
            let position = *positions.entry(key.clone()).or_insert(members.len());
            match members.get_mut(position) {
                Some((_, earlier)) => *earlier = value,
                None => members.push((key, value)),
            }
        }
        members
    }

    /// The last value under `key`.
    pub fn get(self, key: &str) -> Option<Self> {
        let named = self.members().filter(|(name, _)| name.text() == key.as_bytes());
        named.last().map(|(_, value)| value)
    }

    /// The value as a message names it.
    pub fn describe(self) -> String {
        const SHOWN: usize = 60;
        let spelling = || {
            let head = String::from_utf8_lossy(&self.0[..self.0.len().min(SHOWN)]);
            if self.0.len() > SHOWN {
                format!("{}...", head.trim_end_matches(char::REPLACEMENT_CHARACTER))
            } else {
                head.into_owned()
            }
        };
        match self.kind() {
            Kind::Null | Kind::Boolean => spelling(),
            Kind::Number => format!("the number {}", spelling()),
            Kind::String => format!("the string {}", spelling()),
            Kind::Array => "an array".to_owned(),
            Kind::Object => "an object".to_owned(),
        }
    }
}
