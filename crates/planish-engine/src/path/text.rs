//! What RecordPath's functions do with text and bytes. Positions and lengths count characters.

use std::borrow::Cow;

use encoding_rs::{Encoding, UTF_8, UTF_16BE, UTF_16LE};
use planish_schema::limits::DEFAULT_MAX_RECORD_SIZE;
use sha2::Digest;
use uuid::Uuid;

use super::constants::unusable;
use super::{Outcome, refuse};

/// Refuses to make text of so many bytes.
pub fn check_size(bytes: usize) -> Outcome<()> {
    if bytes > DEFAULT_MAX_RECORD_SIZE { refuse("text of at most 256 MiB", "more") } else { Ok(()) }
}

/// A negative position counts back from just past the end.
pub(super) fn substring(text: &str, from: i128, to: i128) -> &str {
    let length = text.chars().count() as i128;
    let [from, to] = [from, to].map(|at| if at < 0 { length + 1 + at } else { at });
    if from < 0 || from >= to.min(length) {
        return "";
    }
    let byte =
        |at: i128| text.char_indices().nth(at.min(length) as usize).map_or(text.len(), |at| at.0);
    &text[byte(from)..byte(to)]
}

/// What brings `text` to `length`.
pub(super) fn padding(text: &str, length: i128, pad: &str) -> Outcome<String> {
    let missing = length.clamp(0, i64::MAX.into()) as usize;
    let missing = missing.saturating_sub(text.chars().count());
    check_size(missing)?;
    Ok(pad.chars().cycle().take(missing).collect())
}

pub(super) fn replace(text: &str, from: &str, to: &str) -> Outcome<String> {
    if to.len() > from.len() {
        check_size(text.len() + text.matches(from).count() * (to.len() - from.len()))?;
    }
    Ok(text.replace(from, to))
}

/// In lower-case hex.
pub(super) fn digest(algorithm: &str, bytes: &[u8]) -> Outcome<String> {
    fn hex<D: Digest>(bytes: &[u8]) -> String {
        let digits = D::digest(bytes).into_iter().flat_map(|byte| [byte >> 4, byte & 15]);
        digits.filter_map(|digit| char::from_digit(digit.into(), 16)).collect()
    }
    type Hash = fn(&[u8]) -> String;
    let known: [(&[&str], Hash); 8] = [
        (&["MD5"], hex::<md5::Md5>),
        (&["SHA-1", "SHA1", "SHA"], hex::<sha1::Sha1>),
        (&["SHA-224", "SHA224"], hex::<sha2::Sha224>),
        (&["SHA-256", "SHA256"], hex::<sha2::Sha256>),
        (&["SHA-384", "SHA384"], hex::<sha2::Sha384>),
        (&["SHA-512", "SHA512"], hex::<sha2::Sha512>),
        (&["SHA-512/224"], hex::<sha2::Sha512_224>),
        (&["SHA-512/256"], hex::<sha2::Sha512_256>),
    ];
    let is_it = |name: &&str| name.eq_ignore_ascii_case(algorithm);
    let found = known.iter().find(|(names, _)| names.iter().any(is_it));
    found.map(|(_, hash)| hash(bytes)).ok_or_else(|| {
        let names = known.map(|(names, _)| names[0]).join(", ");
        unusable(format!("there is no hash `{algorithm}`, only {names}"))
    })
}

pub(super) fn namespace(text: &str) -> Outcome<Uuid> {
    text.parse().map_err(|_| unusable(format!("the namespace `{text}` is no UUID")))
}

/// A character set, as Java names it.
#[derive(Clone, Copy)]
pub(super) enum Charset {
    /// Each byte is a character, up to this one. The web's names for these two mean another set.
    UpTo(char),
    /// Big-endian, after a byte-order mark.
    Utf16,
    Other(&'static Encoding),
}

impl Charset {
    pub fn named(name: &str) -> Outcome<Self> {
        let is = |names: &[&str]| names.iter().any(|known| known.eq_ignore_ascii_case(name));
        Ok(match Encoding::for_label_no_replacement(name.as_bytes()) {
            _ if is(&["ISO-8859-1", "ISO8859_1", "latin1"]) => Self::UpTo('\u{ff}'),
            _ if is(&["US-ASCII", "ASCII"]) => Self::UpTo('\u{7f}'),
            _ if is(&["UTF-16"]) => Self::Utf16,
            Some(encoding) => Self::Other(encoding),
            None => return Err(unusable(format!("there is no character set `{name}`"))),
        })
    }

    /// `None` if the set lacks a character.
    pub fn encode(self, text: &str) -> Option<Cow<'_, [u8]>> {
        let units = || text.encode_utf16();
        Some(match self {
            Self::UpTo(last) => {
                text.chars().map(|c| (c <= last).then_some(c as u8)).collect::<Option<_>>()?
            }
            Self::Utf16 => {
                let mark = (!text.is_empty()).then_some(0xfeff);
                mark.into_iter().chain(units()).flat_map(u16::to_be_bytes).collect()
            }
            Self::Other(set) if set == UTF_16BE => units().flat_map(u16::to_be_bytes).collect(),
            Self::Other(set) if set == UTF_16LE => units().flat_map(u16::to_le_bytes).collect(),
            Self::Other(set) => Some(set.encode(text)).filter(|encoded| !encoded.2)?.0,
        })
    }

    /// `None` if the bytes are no text in the set.
    pub fn decode(self, bytes: &[u8]) -> Option<Cow<'_, str>> {
        let (set, mark) = match self {
            Self::UpTo(last) => {
                return bytes
                    .iter()
                    .map(|&byte| Some(byte.into()).filter(|&c: &char| c <= last))
                    .collect();
            }
            Self::Utf16 => {
                Encoding::for_bom(bytes).filter(|bom| bom.0 != UTF_8).unwrap_or((UTF_16BE, 0))
            }
            Self::Other(set) => (set, 0),
        };
        set.decode_without_bom_handling_and_without_replacement(&bytes[mark..])
    }
}
